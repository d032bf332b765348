"""Declared rates -> linear constraints on a repair, with a margin for sampling error.

Among all groups, each rate is held near a free centre, which takes one row for each group and not for each pair:

    gap      |rate[g] − centre| ≤ limit / 2 − margin[g]
    ratio    limit · top ≤ rate[g] · exp(−margin[g])   and   rate[g] · exp(margin[g]) ≤ top
    level    rate[g] ≤ limit − margin[g],  or  rate[g] ≥ limit + margin[g]

Against a reference, and under `given`, each pair has its own row:

    gap      rate[high] − rate[low] ≤ limit − margin
    ratio    rate[low] ≥ limit · rate[high] · exp(margin)
             or, for an upper limit, rate[high] ≤ limit · rate[low] · exp(−margin)

A pair's margins cover z standard errors of its difference (of logarithms, for a ratio), where z allows for every
pair and rate. They cannot leave less than no room; a group whose margin would is a shortfall.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import permutations
from typing import Any

import numpy as np
from pyomo.core import ConstraintList, Var, inequality, quicksum, value

from fairspec.core.tables import BoolArray, FloatArray, effective_size
from fairspec.core.tallies import Tally
from fairspec.core.wording import roughly
from fairspec.measure.cells import Rate
from fairspec.measure.criteria import Form
from fairspec.measure.estimates import Estimates, crude
from fairspec.measure.expected import Expected, Shortfall
from fairspec.measure.series import Series, masks, of_rates
from fairspec.measure.strata import Strata, adjust
from fairspec.measure.uncertainty import deviate

_PSEUDO_COUNT = 2  # Agresti and Coull's: a rate seen at 0 or 1 still has sampling error


def constrain(rates: Sequence[Rate], form: Form, expected: Expected) -> None:
    counts = expected.counts
    groups = len(counts.groups)
    reference = expected.context.reference
    if form == "level":
        pairs = groups
    elif reference is not None:
        pairs = (groups - 1) * (2 if form == "gap" and expected.context.side is None else 1)
    else:
        pairs = groups * (groups - 1)
    z = deviate(expected.risk / (len(rates) * max(1, pairs))) if expected.risk else 0.0
    expected.block.rows = ConstraintList()
    expected.block.centre = Var(range(len(rates) * (reference is None and expected.tally is None)), bounds=(0, 1))
    every = of_rates(rates, Tally.of(counts) if expected.tally is None else expected.tally)
    for r, (rate, series) in enumerate(zip(rates, every)):
        rows = _Rows(expected, form, series, masks(rate, counts.outcomes, counts.predictions)[0], z)
        if form == "level":
            rows.add_levels()
        elif reference is None and expected.tally is None:
            rows.add_around(expected.block.centre[r])
        else:
            rows.add_pairs()


@dataclass(frozen=True)
class _Rows:
    """Writes one rate's constraints."""

    expected: Expected
    form: Form
    series: Series
    cells_yz: BoolArray
    z: float

    @property
    def _width(self) -> float:
        """The room that the limit leaves between two equal rates."""
        limit = value(self.expected.limit)
        if self.form != "ratio":
            return limit
        logarithm = math.log(max(limit, 1e-3))
        return max(0.0, logarithm if self.expected.direction == "<=" else -logarithm)

    def _errors(self, estimates: Estimates) -> FloatArray:
        size = np.maximum(estimates.people, 1e-9)
        smooth = (estimates.value * size + _PSEUDO_COUNT) / (size + 2 * _PSEUDO_COUNT)
        return self.z * np.sqrt(smooth * (1 - smooth) / size) / (smooth if self.form == "ratio" else 1)

    def _rates(self) -> tuple[list[int], list[Any], FloatArray]:
        """Return the groups that have the rate, its expression in each, and its error."""
        estimates = crude([self.series])
        groups = np.flatnonzero(estimates.among > 0).tolist()
        rates = [self.expected.total(g, self.cells_yz) / float(estimates.among[g]) for g in groups]
        return groups, rates, self._errors(estimates)[groups]

    def add_levels(self) -> None:
        rows = self.expected.block.rows
        limit = self.expected.limit
        _, rates, errors = self._rates()
        for rate, margin in zip(rates, (self.expected.caution * errors).tolist()):
            if self.expected.direction == "<=":
                rows.add(rate <= limit - min(margin, value(limit)))
            else:
                rows.add(rate >= limit + min(margin, 1 - value(limit)))

    def add_around(self, centre: Any) -> None:
        rows = self.expected.block.rows
        limit = self.expected.limit
        groups, rates, errors = self._rates()
        self.expected.shortfalls.extend(self._shortfalls(groups, errors))
        margins = _margins(errors, self._width)
        top = centre * math.exp(margins.max(initial=0))
        for rate, margin in zip(rates, (self.expected.caution * margins).tolist()):
            if self.form == "gap":
                rows.add(inequality(margin - limit / 2, rate - centre, limit / 2 - margin))
            else:
                rows.add(rate * math.exp(margin) - top <= 0)
                rows.add(rate * math.exp(-margin) - top * limit >= 0)

    def add_pairs(self) -> None:
        expected = self.expected
        groups = len(self.series.groups)
        rows = expected.block.rows
        limit = expected.limit
        if expected.tally is None:
            estimates = crude([self.series])
            shape = (1, groups)
            rate_of = lambda g, partner: expected.total(g, self.cells_yz) / float(estimates.among[g])  # noqa: E731
        else:
            estimates = adjust(0, self.series).estimates
            shape = (groups, groups)
            rate_of = cache(_Adjusted(Strata(self.series), expected, self.cells_yz).rate)
        among_gg, error_gg = (
            np.broadcast_to(array.reshape(shape), (groups, groups))
            for array in (estimates.among, self._errors(estimates))
        )
        shortfalls: list[Shortfall] = []
        for high, low in self._pairs():
            if not (among_gg[low, high] > 0 and among_gg[high, low] > 0):
                continue
            errors = np.array([error_gg[low, high], error_gg[high, low]])
            shortfalls += self._shortfalls([high, low], errors)
            margin = expected.caution * min(_worst_pair(errors), self._width)
            if self.form == "gap":
                rows.add(rate_of(high, low) - rate_of(low, high) <= limit - margin)
            elif expected.direction == "<=":
                rows.add(rate_of(high, low) - rate_of(low, high) * math.exp(-margin) * limit <= 0)
            else:
                rows.add(rate_of(low, high) - rate_of(high, low) * math.exp(margin) * limit >= 0)
        shortfalls.sort(key=lambda shortfall: shortfall.more_rows or math.inf)
        expected.shortfalls.extend({shortfall.group: shortfall for shortfall in shortfalls}.values())

    def _pairs(self) -> Iterator[tuple[int, int]]:
        """Yield each pair in which the first group's rate must not be too far above the second's."""
        names = list(self.series.groups)
        reference = self.expected.context.reference
        if reference is None:
            yield from permutations(range(len(names)), 2)
            return
        base = names.index(reference)
        side = self.expected.context.side
        if self.form == "ratio":
            side = "above" if self.expected.direction == "<=" else "below"
        for group in range(len(names)):
            if group != base and side != "above":
                yield base, group
            if group != base and side != "below":
                yield group, base

    def _shortfalls(self, groups: list[int], errors: FloatArray) -> Iterator[Shortfall]:
        counts = self.expected.counts
        width = self._width
        if len(errors) > 1 and _worst_pair(errors) > width:
            # Each group must come down to an equal share of the width, or to what the next worst leaves it.
            allowed = math.sqrt(width**2 - min(np.sort(errors)[-2] ** 2, width**2 / 2))
            for g, error in zip(groups, errors.tolist()):
                if error > allowed:
                    people = float(effective_size(np.array(counts.count_gyz[g].sum()), counts.square_gyz[g].sum()))
                    more = roughly(people * ((error / allowed) ** 2 - 1)) if allowed else None
                    yield Shortfall(counts.groups[g], f"the {self.series.name}", more)


@dataclass(frozen=True)
class _Adjusted:
    """A rate under `given`. Its weights depend only on who counts, which no decision changes."""

    strata: Strata
    expected: Expected
    cells_yz: BoolArray

    def rate(self, group: int, partner: int) -> Any:
        strata = self.strata
        scale_q = strata.scale(partner) * (strata.group_q == group) * (strata.among_q > 0)
        scale_q /= scale_q @ strata.among_q
        return quicksum(
            float(scale_q[q]) * self.expected.total(group, self.cells_yz, int(strata.stratum_q[q]))
            for q in np.flatnonzero(scale_q)
        )


def _worst_pair(error: FloatArray) -> float:
    return float(np.linalg.norm(np.sort(error)[-2:]))


def _margins(error: FloatArray, width: float) -> FloatArray:
    """Return margins with margin[a] + margin[b] ≥ hypot(error[a], error[b]), as far as the width allows."""
    if not (worst := _worst_pair(error)):
        return error
    margins = error**2 / (2 * worst) + worst / 4  # from the tangent to the square root at the worst pair
    return np.minimum(margins + max(0, margins.max() - width / 2), width / 2)
