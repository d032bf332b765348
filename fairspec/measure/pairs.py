"""Groups that share their cases, as under `paired by`. Axes: r is a series, g a group and p a pair of groups.

Each case's difference is summed before it is squared, so whatever a case has in common under both groups cancels.

Rates have a score interval: Tango's for a difference, and Tang's for a ratio. Those are written for one row a case in
each group. Other designs get the table of plain pairs that has their variance, so for n cases and a difference d

    the share of pairs that disagree = n · variance + d²

Other figures have Student's t on the cases' differences.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import special

from fairspec.core.tables import FloatArray
from fairspec.core.tallies import Axis, Sum, Tally
from fairspec.core.wording import people
from fairspec.diagnostics import listing
from fairspec.guards import Concern
from fairspec.guards.table import UNPAIRED
from fairspec.measure.adjustments import Adjustment, Unadjusted
from fairspec.measure.contenders import Listed, Pairs
from fairspec.measure.series import Series, quotient
from fairspec.measure.significance import Tests, normal_test
from fairspec.measure.spreads import Spreads
from fairspec.measure.uncertainty import Uncertainty

_HALVINGS = 40  # of the range in which a bound lies
_WIDEST_LOG_RATIO = 50.0
_CANCELLED = 1e-9  # a variance this small beside its two parts is what rounding leaves of none


class Paired(Unadjusted):
    """The figures are each group's own. Only their sampling error differs from that of separate samples."""

    def bounds(self, span: tuple[float, float], uncertainty: Uncertainty) -> tuple[FloatArray, FloatArray]:
        """A crude variance has room for any covariance. That is needed only where `reaches` gives no answer."""
        if self._covariance_rgg is None or (self.crude.value == 0).any():
            return super().bounds(span, uncertainty)
        own_e = self._covariance_rgg.diagonal(axis1=1, axis2=2).ravel().clip(min=0)
        return replace(self.crude, variance=own_e).bounds(span, uncertainty)

    def every_pair(self) -> Pairs:
        """The search for the widest of many pairs takes their errors to be independent, so all are listed."""
        return Adjustment.every_pair(self)

    @cached_property
    def _covariance_rgg(self) -> FloatArray | None:
        if any(series.tally.persons is None for series in self.every):
            return None
        value_rg, among_rg = (figure_e.reshape(self.shape) for figure_e in (self.crude.value, self.crude.among))
        return np.array([_covariance(*parts) for parts in zip(self.every, value_rg, among_rg)])

    def _variance(self, pairs: Listed, relative: bool) -> FloatArray:
        """Return that of each pair's difference or, if `relative`, of the logarithm of its ratio."""
        assert self._covariance_rgg is not None
        crude = self.crude
        r, high, low = crude.series[pairs.high_p], crude.group[pairs.high_p], crude.group[pairs.low_p]
        scale_e = quotient(np.ones(len(crude.value)), crude.value) if relative else np.ones(len(crude.value))
        a, b = scale_e[pairs.high_p], scale_e[pairs.low_p]
        apart = a * a * self._covariance_rgg[r, high, high] + b * b * self._covariance_rgg[r, low, low]
        variance = apart - 2 * a * b * self._covariance_rgg[r, high, low]
        return np.where(variance > _CANCELLED * apart, variance, 0)

    def _cases(self, pairs: Listed) -> FloatArray:
        return np.maximum(np.minimum(self.crude.people[pairs.high_p], self.crude.people[pairs.low_p]), 1)

    def _table(self, pairs: Listed, relative: bool) -> "_Table":
        first, second = self.crude.value[pairs.high_p], self.crude.value[pairs.low_p]
        cases = self._cases(pairs)
        scatter = cases * self._variance(pairs, relative)
        return _Table(first, second, cases, scatter * first * second if relative else scatter + (first - second) ** 2)

    def reaches(self, pairs: Listed, relative: bool, uncertainty: Uncertainty) -> tuple[FloatArray, FloatArray] | None:
        ends_p = np.concatenate([pairs.high_p, pairs.low_p])
        if self._covariance_rgg is None or (relative and (self.crude.value[ends_p] <= 0).any()):
            return None
        cases = self._cases(pairs)
        z = uncertainty.deviates(cases)
        if self.is_rate:
            reach = _Table.ratio_reach if relative else _Table.difference_reach
            return reach(self._table(pairs.reversed(), relative), z), reach(self._table(pairs, relative), z)
        freedom = np.maximum(cases - 1, 1)
        error = np.sqrt(self._variance(pairs, relative) * cases / freedom)
        student = -special.stdtrit(freedom, special.ndtr(-z))
        either = np.where(error > 0, student * error, self._unseen(pairs, relative) * z * z / cases)
        return either, either

    def _unseen(self, pairs: Listed, relative: bool) -> FloatArray:
        """Where no case differs, one that the sample missed is allowed two standard deviations of the number."""
        deviation_e = np.sqrt(self.crude.variance * self.crude.people)
        if relative:
            deviation_e = quotient(deviation_e, self.crude.value)
        return np.where(deviation_e[pairs.high_p] > 0, 2 * deviation_e[pairs.high_p], np.inf)

    def test(self, pairs: Listed) -> Tests:
        """For rates it is McNemar's test, and for other figures the paired t test."""
        if self._covariance_rgg is None:
            return super().test(pairs)
        difference = self.crude.value[pairs.high_p] - self.crude.value[pairs.low_p]
        cases = self._cases(pairs)
        if self.is_rate:
            return normal_test(difference, self._table(pairs, False).difference_variance(0 * difference) / cases)
        freedom = np.maximum(cases - 1, 1)
        error = np.sqrt(self._variance(pairs, False) * cases / freedom)
        deviations = np.where(error > 0, quotient(difference, error), np.nan)
        return Tests(deviations, 2 * special.stdtr(freedom, -np.abs(deviations)))

    @cached_property
    def _rows_g(self) -> tuple[FloatArray, FloatArray]:
        """Each group's rows that share a case with no other group, and all its rows."""
        series = self.every[0]
        every_g = series.tally.dense(series.tally.sums[Sum.PEOPLE], Axis.GROUP)
        if series.tally.persons is None:
            return every_g, every_g
        rows_kg, cases_k = series.tally.persons.rows(series.group_c, len(series.groups))
        return (cases_k * (np.count_nonzero(rows_kg, axis=1) == 1)) @ rows_kg, every_g

    def remarks(self) -> Iterator[str]:
        if alone := self._rows_g[0].sum():
            yield f"Rows whose case is in no other group, which count in their own group's figure: {people(alone)}."

    def concerns(self, spreads: Spreads) -> Iterator[Concern]:
        alone_g, every_g = self._rows_g
        if names := [self.every[0].groups[g] for g in np.flatnonzero(2 * alone_g > every_g).tolist()]:
            yield UNPAIRED.found(f"most rows of {listing(names)} share their case with no other group")


def is_balanced(every: Sequence[Series]) -> bool:
    """Whether every stratum has the same mix of groups, so that comparing within strata changes no figure."""
    return all(_has_one_mix(series.tally.onto(Axis.CONTROL, Axis.GROUP)) for series in every)


def _has_one_mix(tally: Tally) -> bool:
    weight_c = tally.sums[Sum.WEIGHT]
    stratum_c, group_c = (tally.dense(weight_c, axis)[tally.axes[axis].code_c] for axis in (Axis.CONTROL, Axis.GROUP))
    return bool(np.allclose(weight_c * weight_c.sum(), stratum_c * group_c, rtol=_CANCELLED, atol=0))


def _covariance(series: Series, value_g: FloatArray, among_g: FloatArray) -> FloatArray:
    assert series.tally.persons
    residuals = {Sum.WEIGHT: series.amount_c - value_g[series.group_c]}
    if series.slope_c is not None:
        residuals[Sum.VALUE] = series.slope_c
    return quotient(series.tally.persons.products(residuals, series.group_c, len(among_g)), np.outer(among_g, among_g))


@dataclass(frozen=True)
class _Table:
    """Two rates among some cases. `disagreeing` is the share of plain pairs that would give their variance."""

    first: FloatArray
    second: FloatArray
    cases: FloatArray
    disagreeing: FloatArray

    @cached_property
    def _possible(self) -> FloatArray:
        """Plain pairs disagree at least as often as their rates differ. Cases with many rows can vary less."""
        return self.disagreeing.clip(np.abs(self.first - self.second), 1)

    @cached_property
    def _second_only(self) -> FloatArray:
        return (self._possible - self.first + self.second) / 2

    def _lessened(self, plain: FloatArray, seen: FloatArray, scale: FloatArray | float) -> FloatArray:
        """Take off what the cases vary less than plain pairs can, but not below the variance that was seen."""
        return np.maximum(plain - scale * (self._possible - self.disagreeing), np.minimum(plain, seen))

    def difference_variance(self, gap: FloatArray) -> FloatArray:
        """Return the likeliest variance of one case's difference, if the true difference is `gap`."""
        difference = self.first - self.second
        linear = (2 - difference) * gap - self._possible
        second_only = _root(2.0, linear, -self._second_only * gap * (1 - gap))
        return self._lessened(2 * second_only + gap * (1 - gap), self.disagreeing - difference**2, 1.0)

    def ratio_variance(self, ratio: FloatArray) -> FloatArray:
        """Return the likeliest variance of one case's first − ratio · second, if that is the true ratio."""
        either = self.first + self._second_only
        linear = self.second * ratio**2 - either - self._second_only
        second_only = _root(1 + ratio, linear, self._second_only * (1 - ratio) * either)
        plain = (1 + ratio) * second_only + either * (ratio - 1)
        return self._lessened(plain, ratio * self.disagreeing, ratio)

    def difference_reach(self, z: FloatArray) -> FloatArray:
        difference = self.first - self.second

        def is_inside(reach: FloatArray) -> np.ndarray:
            return self.cases * reach**2 <= z * z * self.difference_variance(difference + reach)

        return _farthest(is_inside, 1 - difference)

    def ratio_reach(self, z: FloatArray) -> FloatArray:
        def is_inside(reach: FloatArray) -> np.ndarray:
            ratio = self.first / self.second * np.exp(reach)
            return self.cases * (self.first - ratio * self.second) ** 2 <= z * z * self.ratio_variance(ratio)

        return _farthest(is_inside, np.full(len(z), _WIDEST_LOG_RATIO))


def _root(square: FloatArray | float, linear: FloatArray, constant: FloatArray) -> FloatArray:
    """Return the greater root of a quadratic."""
    return (np.sqrt(np.maximum(linear**2 - 4 * square * constant, 0)) - linear) / (2 * square)


def _farthest(is_inside: Callable[[FloatArray], np.ndarray], outside: FloatArray) -> FloatArray:
    inside = np.zeros(len(outside))
    for _ in range(_HALVINGS):
        middle = (inside + outside) / 2
        holds = is_inside(middle)
        inside = np.where(holds, middle, inside)
        outside = np.where(holds, outside, middle)
    return outside
