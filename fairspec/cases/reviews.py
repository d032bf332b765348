"""Which rows of one finding a reviewer should read, and in what order. Suffixes: i is a row, and c a cell."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from fairspec.audit.criteria import with_label
from fairspec.audit.decisions import Observed
from fairspec.audit.report import Finding
from fairspec.audit.scopes import Scope
from fairspec.audit.tables import label_axes
from fairspec.cases.rows import Rows
from fairspec.core.tables import BoolArray, FloatArray, IntArray, sums_by
from fairspec.core.tallies import Axis
from fairspec.core.text import fold
from fairspec.measure.cells import members
from fairspec.measure.rates import RateStatistic
from fairspec.measure.series import masks

Columns = list[tuple[str, np.ndarray]]
"""A name and the values for each column of a table. A value that does not apply is masked."""


@dataclass(frozen=True)
class Review:
    """`rows` are those that the finding counts. `group` is reviewed beside `against`, or else beside all the others."""

    scope: Scope
    finding: Finding
    decisions: Observed | None
    rows: Rows
    group: str | None

    @cached_property
    def _group_i(self) -> np.ndarray:
        return np.array(self.scope.groups)[self.scope.group_c[self.rows.cell_i]]

    @cached_property
    def _decision_i(self) -> np.ndarray:
        assert self.decisions
        return np.array(self.decisions.labels)[self.decisions.named.code_c[self.rows.cell_i]]

    @property
    def _own_i(self) -> BoolArray:
        return self._group_i == self.group

    @property
    def _compared_i(self) -> BoolArray:
        against = self.finding.pair and self.finding.pair.against
        return self._group_i == against if against and against != self.group else ~self._own_i

    def _described(self, place_n: IntArray) -> Columns:
        """Return the columns that say who some rows are."""
        rows = self.rows.take(place_n)
        columns = [*rows.names.items(), ("group", self._group_i[place_n])]
        if self.decisions:
            columns.append(("decision", self._decision_i[place_n]))
        return [*columns, *rows.categories.items(), *rows.numbers.items()]

    def amounts(self) -> Columns:
        """The group's people, from the furthest from their expected amount to the nearest."""
        value_i, rule = self.rows.value_i, self.scope.question.rule
        assert value_i is not None
        expected_i = self._usual(value_i) if self.rows.expected_i is None else self.rows.expected_i
        difference_i = value_i - expected_i
        distance_i = {"above": difference_i, "below": -difference_i, None: abs(difference_i)}[rule.side]
        own_n = np.flatnonzero(self._own_i)
        own_n = own_n[np.argsort(-distance_i[own_n].round(9), kind="stable")]
        figures = {rule.criterion.needs.column or "error": value_i, "expected": expected_i, "difference": difference_i}
        return [*self._described(own_n), *((name, _shown(figure_i[own_n])) for name, figure_i in figures.items())]

    def _usual(self, value_i: FloatArray) -> FloatArray:
        """With no regression, what is expected is the compared group's mean in the same stratum or case."""
        question = self.scope.question
        stratum_i = self.rows.strata(*([self.rows.names[question.rule.paired_by]] if question.rule.paired_by else []))
        people_c = question.binder.amounts.people_c(self.scope.cells)
        weight_i = (self.scope.weight_c / people_c.clip(min=1))[self.rows.cell_i] * self._compared_i
        with np.errstate(invalid="ignore"):
            return (sums_by(stratum_i, weight_i * value_i) / sums_by(stratum_i, weight_i))[stratum_i]

    def matches(self) -> Columns:
        """Each refused member of the group, beside the most similar accepted member of the compared group."""
        among_c, refused_c, is_rate_of_refusals = self._sides()
        among_i, refused_i = among_c[self.rows.cell_i], refused_c[self.rows.cell_i]
        own_n = np.flatnonzero(self._own_i & among_i & refused_i)
        other_n = np.flatnonzero(self._compared_i & among_i & ~refused_i)
        match_n, distance_n = self._nearest(own_n, other_n)

        chance_i = self.rows.expected_i
        if chance_i is not None and is_rate_of_refusals:
            chance_i = 1 - chance_i
        order = np.argsort((distance_n if chance_i is None else -chance_i[own_n]).round(9), kind="stable")
        own_n, match_n, distance_n = own_n[order], match_n[order], distance_n[order]

        def described(place_n: IntArray) -> Columns:
            chances = [] if chance_i is None else [("chance_of_acceptance", _shown(chance_i[place_n]))]
            return [*self._described(place_n), *chances]

        if not (self.rows.numbers or self.rows.categories):  # nothing says who is similar
            return described(own_n)
        beside = [(f"match_{name}", np.ma.array(own, mask=match_n < 0)) for name, own in described(match_n)]
        return [*described(own_n), *beside, *([("distance", _shown(distance_n))] if self.rows.numbers else [])]

    def _sides(self) -> tuple[BoolArray, BoolArray, bool]:
        """Return the cells that count in the rate and those that were refused, and whether it is a rate of those."""
        question, pair = self.scope.question, self.finding.pair
        axes = label_axes(self.scope, self.decisions)
        outcomes, decided = axes[Axis.OUTCOME], axes[Axis.DECISION]
        criterion = with_label(question.rule.criterion, question.label, tuple(decided.values))
        assert isinstance(criterion, RateStatistic)
        rates = list(criterion.distinct_rates(tuple(decided.values)))
        rate = next((one for one in rates if pair and str(one) == pair.of), rates[0])
        of_c, among_c = (yz[outcomes.code_c, decided.code_c] for yz in masks(rate, outcomes.values, decided.values))

        favourable = members(question.label) if question.stage else question.policy.favourable
        is_favourable = [fold(label) in map(fold, favourable) for label in decided.values]
        if any(is_favourable):
            refused_c = ~decided.each(is_favourable)
            return among_c, refused_c, bool((of_c & refused_c & self.scope.counted_c).any())
        return (among_c, of_c, True) if self._has_too_many() else (among_c, ~of_c, False)

    def _has_too_many(self) -> bool:
        """With no `favourable`, the rule or else the finding says whether the group's rate is too high or too low."""
        rule, pair = self.scope.question.rule, self.finding.pair
        if rule.side:
            return rule.side == "above"
        if rule.criterion.comparison != "gap":
            return rule.direction == "<="
        own = (rate for rate in self.finding.rates if pair and (rate.of, rate.group) == (pair.of, pair.group))
        return any((rate.difference or 0) > 0 for rate in own)

    def _nearest(self, own_n: IntArray, other_n: IntArray) -> tuple[IntArray, FloatArray]:
        """Return each one's match among the others with the same categories, or -1, and how far apart they are.

        The distance is Euclidean, in standard deviations of each number.
        """
        point_ij = np.column_stack([np.zeros(len(self.rows)), *self.rows.numbers.values()])
        spread_j = point_ij.std(axis=0)
        point_ij /= np.where(spread_j > 0, spread_j, 1)
        stratum_i = self.rows.strata()
        candidates = dict(_by_stratum(stratum_i[other_n]))
        match_n, distance_n = np.full(len(own_n), -1), np.full(len(own_n), np.nan)
        for stratum, place in _by_stratum(stratum_i[own_n]):
            if stratum in candidates:
                alike = other_n[candidates[stratum]]
                alike = alike[np.lexsort(point_ij[alike].T[::-1])]
                point_mj, first_m, tied_m = np.unique(point_ij[alike], axis=0, return_index=True, return_counts=True)
                distance_n[place], nearest = KDTree(point_mj).query(point_ij[own_n[place]])
                turn = np.arange(len(place)) % tied_m[nearest]  # people who are equally near take turns
                match_n[place] = alike[first_m[nearest] + turn]
        return match_n, distance_n

    def flips(self) -> Columns:
        """All the rows of each case in which two groups got different decisions."""
        question = self.scope.question
        assert question.rule.paired_by
        name_i = self.rows.names[question.rule.paired_by]
        case_i = np.unique(name_i, return_inverse=True)[1]
        labels = [fold(label) for label in members(question.label)]
        decision_i = self._decision_i
        if labels:
            decision_i = np.isin(decision_i, [label for label in set(decision_i) if fold(label) in labels])
        flipped_i = _varies(case_i, self._group_i) & _varies(case_i, decision_i) & (name_i != "")
        if self.group:
            flipped_i &= np.isin(case_i, case_i[self._own_i])
        return self._described(np.flatnonzero(flipped_i))


def _by_stratum(stratum_n: IntArray) -> Iterator[tuple[int, IntArray]]:
    order = np.argsort(stratum_n, kind="stable")
    strata, starts = np.unique(stratum_n[order], return_index=True)
    return zip(strata.tolist(), np.split(order, starts[1:]))


def _varies(case_i: IntArray, value_i: np.ndarray) -> BoolArray:
    """Return whether each row's case has two different values."""
    first_i = np.unique(case_i, return_index=True)[1][case_i]
    return (np.bincount(case_i, value_i != value_i[first_i]) > 0)[case_i]


def _shown(figure_n: FloatArray) -> np.ndarray:
    return np.ma.masked_invalid(figure_n.round(6))
