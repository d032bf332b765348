"""The worst of a rule's pairs: its bracket, its interval, and what chance could explain.

The widest pair's upper bound needs no allowance for the number of pairs, because it is at least the bound of the one
pair that is truly widest. Its lower bound could come from any pair, so Bonferroni's correction applies.

Axes: e is an estimate and p a pair. Arrays over e end with the origin.
"""

import math
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fairspec.core.brackets import ROUNDING, Number
from fairspec.core.tables import FloatArray
from fairspec.measure.adjustments import Adjustment
from fairspec.measure.comparisons import Comparison
from fairspec.measure.contenders import ORIGIN, Ends, Listed, Pairs
from fairspec.measure.measurement import Context
from fairspec.measure.uncertainty import Uncertainty, deviate, deviates_of

_TIED = 1e-12  # relative to the figures: rounding moves a spread by far less
_MOST_TESTED = 8  # a test and a bound rank the pairs nearly alike, so the surest is among the first few


@dataclass(frozen=True)
class Worst:
    high: int
    low: int
    value: Number


class Contrasts(NamedTuple):
    """Some pairs' bounds on the scale of spreads, and their tests. A p-value is NaN where there is no test."""

    least_p: FloatArray
    most_p: FloatArray
    deviations_p: FloatArray
    p_value_p: FloatArray


@dataclass(frozen=True)
class Spreads:
    adjustment: Adjustment
    comparison: Comparison
    uncertainty: Uncertainty
    span: tuple[float, float]
    context: Context

    @cached_property
    def pairs(self) -> Pairs:
        return self.comparison.pairs(self.adjustment)

    @cached_property
    def _figure_e(self) -> FloatArray:
        return self.comparison.scaled(self.adjustment.estimates.value, self.span)

    def of(self, pairs: Listed) -> FloatArray:
        """Return the spreads of some pairs."""
        return self._figure_e[pairs.high_p] - self._figure_e[pairs.low_p]

    @cached_property
    def _extremes(self) -> Listed:
        return self.pairs.extremes(self.adjustment.estimates)

    @cached_property
    def undefined(self) -> list[int]:
        """Return the estimates that a ratio would have to divide by, and cannot."""
        if not self.comparison.is_ratio:
            return []
        pairs = self._extremes.reversed() if self.comparison.rising else self._extremes
        nothing_e = self.adjustment.estimates.value <= 0
        # With no reference, the same two groups the other way round have a ratio, unless both are at 0.
        lost_p = nothing_e[pairs.high_p] & (nothing_e[pairs.low_p] | (self.adjustment.reference is not None))
        return sorted(set(pairs.high_p[lost_p].tolist()))

    @cached_property
    def worst(self) -> Worst | None:
        """Of series that tie but for rounding, as two labels do, it is in the first."""
        estimates = self.adjustment.estimates
        pairs = self._extremes
        if self.comparison.is_ratio:
            pairs = pairs.take(estimates.value[pairs.low_p if self.comparison.rising else pairs.high_p] > 0)
        spread_p = self.of(pairs)
        tied = pairs.take(spread_p >= spread_p.max(initial=-np.inf) - _TIED * (1 + np.abs(self._figure_e).max()))
        found = []
        for high, low in zip(tied.high_p.tolist(), tied.low_p.tolist()):
            figures = (Fraction(0) if e == ORIGIN else estimates.exact(e) for e in (high, low))
            if (value := self.comparison.exact(*figures)) is not None:
                found.append(Worst(high, low, value))
        if not found:
            return None
        found.sort(key=lambda worst: worst.value, reverse=self.comparison.rising)
        shown = min(found, key=self.series_of)
        return Worst(shown.high, shown.low, found[0].value)

    def series_of(self, worst: Worst) -> int:
        return int(self.adjustment.estimates.series[worst.low if worst.high == ORIGIN else worst.high])

    def groups_of(self, worst: Worst) -> tuple[int, int | None]:
        """Return the group that sets the value, and the one that it is set against: the reference, or the higher."""
        high, low = self.adjustment.estimates.group[[worst.high, worst.low]].tolist()
        if not self.comparison.between_groups:
            return (low if worst.high == ORIGIN else high), None
        return (high, low) if low == self.adjustment.reference else (low, high)

    @cached_property
    def floor_e(self) -> FloatArray:
        """What noise alone gives each figure. It exceeds some figure's floor as seldom as the interval errs."""
        estimates = self.adjustment.estimates
        each = self.uncertainty.shared(max(1, self.adjustment.measured_rg.sum()))
        return estimates.floor(each.deviates(np.maximum(estimates.people, 1)))

    def bracket(self, worst: Worst) -> tuple[Number, Number]:
        estimates = self.adjustment.estimates
        value_e, slack_e = estimates.value, estimates.slack
        # A ratio of figures that may be all noise could be anything.
        doubt_e = np.where(value_e <= self.floor_e, value_e, 0) if self.comparison.is_ratio else 0 * value_e
        if slack_e.any() or doubt_e.any():
            least_e = self.comparison.scaled(value_e - slack_e - doubt_e, self.span)
            most_e = self.comparison.scaled(value_e + slack_e, self.span)
            least, most = Ends(least_e, 0 * least_e), Ends(most_e, 0 * most_e)
            lower, upper = self._values(self.pairs.widest(least, most, 1), self.pairs.widest(most, least, 1))
            return lower - ROUNDING, upper + ROUNDING
        sums = np.concatenate([estimates.total, estimates.among])
        if isinstance(worst.value, Fraction) and (sums % 1 == 0).all() and np.abs(sums).max() < 2**53:
            return worst.value, worst.value
        size = 0 if self.comparison.is_ratio else abs(self.comparison.value(float(np.abs(value_e).max())))
        rounding = max(ROUNDING, _TIED * size)
        return float(worst.value) - rounding, float(worst.value) + rounding

    def _values(self, least: float, most: float) -> tuple[float, float]:
        values = self.comparison.value(float(least)), self.comparison.value(float(most))
        return values if self.comparison.rising else (values[1], values[0])

    @cached_property
    def comparisons(self) -> int:
        """Count pairs and labels. Two rates that are each other's complement, as with two labels, are one."""
        adjustment = self.adjustment
        if not self.comparison.between_groups:
            return len(self.pairs)
        crude = adjustment.crude
        mirrored_e = np.minimum(crude.total, crude.among - crude.total) if adjustment.is_rate else crude.total
        keys = np.hstack([sum_e.reshape(adjustment.shape) for sum_e in (crude.among, mirrored_e)]).astype(np.float32)
        groups = {key.tobytes(): int(measured_g.sum()) for key, measured_g in zip(keys, adjustment.measured_rg)}
        return sum(m * (m - 1) // 2 if adjustment.reference is None else max(m - 1, 0) for m in groups.values())

    @cached_property
    def simultaneous(self) -> Uncertainty:
        """That of bounds which hold for all the pairs at once."""
        return self.uncertainty.shared(max(1, self.comparisons))

    @cached_property
    def bounds(self) -> tuple[FloatArray, FloatArray]:
        """Each estimate's own interval."""
        return self.adjustment.bounds(self.span, self.uncertainty)

    @cached_property
    def _own_ends(self) -> tuple[Ends, Ends]:
        return self.comparison.ends(self.adjustment.estimates, self.bounds, self.span)

    @cached_property
    def _simultaneous_ends(self) -> tuple[Ends, Ends]:
        bounds = self.adjustment.bounds(self.span, self.simultaneous)
        return self.comparison.ends(self.adjustment.estimates, bounds, self.span)

    def _ends(self, uncertainty: Uncertainty) -> tuple[Ends, Ends]:
        """It is the finding's own, or else the `simultaneous` one."""
        return self._own_ends if uncertainty == self.uncertainty else self._simultaneous_ends

    def between(self, pairs: Listed, uncertainty: Uncertainty) -> tuple[FloatArray, FloatArray]:
        """Return the lower and the upper bound of each pair's spread."""
        spread_p = self.of(pairs)
        if (reaches := self.adjustment.reaches(pairs, self.comparison.is_ratio, uncertainty)) is None:
            least, most = self._ends(uncertainty)
            reaches = spread_p - pairs.spreads(least, most, -1), pairs.spreads(most, least, 1) - spread_p
        further_p = spread_p * self.comparison.relative_error(uncertainty)
        return spread_p - np.hypot(reaches[0], further_p), spread_p + np.hypot(reaches[1], further_p)

    def contrasts(self, pairs: Listed, uncertainty: Uncertainty) -> Contrasts:
        """Bound and test some pairs, so that an interval excludes 0 exactly when the test is significant.

        The two methods differ a little. Where that would part them, the test decides, and the end nearer to 0 moves.
        """
        least_p, most_p = self.between(pairs, uncertainty)
        if not self.adjustment.has_tests or not self.comparison.between_groups:
            return Contrasts(least_p, most_p, *np.full((2, len(pairs)), np.nan))
        spread_p = self.of(pairs)
        near_p = np.where(spread_p > 0, least_p, -most_p)  # above 0 if the interval excludes 0
        deviations_p, once_p = self.adjustment.test(pairs)
        people_e = self.adjustment.estimates.people
        people_p = np.maximum(np.minimum(people_e[pairs.high_p], people_e[pairs.low_p]), 1)
        p_value_p = np.where(np.isinf(near_p), np.nan, self.uncertainty.looks.p_values(once_p, people_p))
        significant_p = p_value_p < 2 * uncertainty.tail
        # Miettinen's bound, which is the one that the test itself gives if the spread is normal.
        by_test_p = np.abs(spread_p) * (1 - deviate(uncertainty.tail) / np.maximum(deviates_of(p_value_p), ROUNDING))
        near_p = np.where(significant_p & (near_p <= 0), np.minimum(-near_p, by_test_p), near_p)
        near_p = np.where(p_value_p >= 2 * uncertainty.tail, np.minimum(near_p, 0), near_p)
        return Contrasts(
            np.where(spread_p > 0, near_p, least_p),
            np.where(spread_p > 0, most_p, -near_p),
            np.where(np.isnan(p_value_p), np.nan, deviations_p),
            p_value_p,
        )

    @cached_property
    def _surest(self) -> Listed:
        """The pairs that could set the interval's lower end. A group on the harmful side comes before any other."""
        pairs = self.pairs.contenders(*self._ends(self.simultaneous), -1)
        harmful_p = self.of(pairs) > 0
        return pairs.take(harmful_p) if harmful_p.any() and self.comparison.between_groups else pairs

    @cached_property
    def _lower(self) -> Contrasts:
        least_p, _ = self.between(self._surest, self.simultaneous)
        return self.contrasts(self._surest.take(np.argsort(-least_p)[:_MOST_TESTED]), self.simultaneous)

    @cached_property
    def _widest(self) -> Listed:
        """The pairs that could set the interval's upper end."""
        least, most = self._ends(self.uncertainty)
        return self.pairs.contenders(most, least, 1)

    def _is_harmless(self, worst: Worst) -> bool:
        """Whether every group is on the side of the reference that does not count."""
        return bool(self._figure_e[worst.high] < self._figure_e[worst.low])

    def interval(self, worst: Worst) -> tuple[float, float]:
        if self._is_harmless(worst):  # it is then the upper end that may be near 0
            most_p = self.contrasts(self._widest, self.uncertainty).most_p
        else:
            most_p = self.between(self._widest, self.uncertainty)[1]
        return self._values(self._lower.least_p.max(), most_p.max())

    def p_value(self, worst: Worst) -> float | None:
        """Return the surest pair's, times the number of comparisons."""
        if not self._is_harmless(worst):
            p_value = np.minimum(np.fmin.reduce(self._lower.p_value_p) * self.comparisons, 1)
        elif self.comparison.is_ratio:  # the value differs from 100% only if every group differs
            p_value = self.contrasts(self._widest, self.uncertainty).p_value_p.max()
        else:
            p_value = math.nan
        return None if math.isnan(p_value) else float(p_value)

    def noise_floor(self, worst: Worst) -> float | None:
        """Return the worst pair's floor, unless another pair is past both the limit and a floor of its own."""
        if not self.adjustment.estimates.noise.any() or not self.comparison.rising or self.comparison.is_ratio:
            return None
        limit = math.inf if self.context.limit is None else self.comparison.spread(float(self.context.limit))
        past = self._surest.take(self.of(self._surest) > limit)
        excess_p = self.of(past) - self.floor_e[past.high_p]
        if float(worst.value) <= self.floor_e[worst.high] and (excess_p > 0).any():
            return float(self.floor_e[past.high_p[excess_p.argmax()]])
        return float(self.floor_e[worst.high])
