"""`given`: like with like. Axes: g is a group, s a stratum, c a cell, and q one group's people in one stratum.

For two groups with n[a, s] and n[b, s] people, Mantel and Haenszel weigh stratum s by

    h[s] = n[a, s] · n[b, s] / (n[a, s] + n[b, s])

so each adjusted figure is a mean in which a person of group a counts h[s] / n[a, s] times. Their difference is the
group's coefficient in a regression with an intercept for each stratum, whose residuals give the variance.

A stratum with one counterpart gets a weight of about one person, however many it vouches for. So the pooled figure
speaks for a group only if most of its people have `enough_counterparts`.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fairspec.core import limits
from fairspec.core.tables import BoolArray, FloatArray, IntArray, sums_by
from fairspec.core.tallies import Axis, Coded, Sum, combine
from fairspec.core.wording import figure, named, people
from fairspec.diagnostics import error, listing
from fairspec.guards import Concern
from fairspec.guards.table import STRATA_DISAGREE
from fairspec.measure.adjustments import Adjustment
from fairspec.measure.contenders import Listed
from fairspec.measure.estimates import Estimates, estimate
from fairspec.measure.series import Series, quotient
from fairspec.measure.significance import Tests, normal_test
from fairspec.measure.spreads import Spreads
from fairspec.measure.uncertainty import Sample

_COUNTERPARTS = 10  # so many can stand for any number of people, and fewer for this many each


def enough_counterparts(own: FloatArray, theirs: FloatArray) -> BoolArray:
    """Return whether some people can be compared with so many others who are like them."""
    return (theirs > 0) & (theirs >= np.minimum(_COUNTERPARTS, own / _COUNTERPARTS))


@dataclass(frozen=True)
class Adjusted:
    """One series. The first axis is the partner, and the second the group; `estimates` is in that order too."""

    estimates: Estimates
    matched_gg: FloatArray
    """The group's people who have enough counterparts in the partner."""
    null_variance_gg: FloatArray
    """That of the difference between two equal rates: Cochran, Mantel and Haenszel's, times the design effect."""
    strata: "Strata"


class Strata:
    """A series, summed for each group in each stratum."""

    def __init__(self, series: Series) -> None:
        tally = series.tally
        controls = tally.axes[Axis.CONTROL]
        if len(series.groups) > limits.GIVEN_GROUPS:
            message = f"`given` compares at most {limits.GIVEN_GROUPS} groups, and this rule has {len(series.groups):,}"
            raise error("too-large", message, hint="merge some groups, or choose among them with `where`")
        self.part_c, first_q = combine([series.group_c, controls.code_c], len(tally))
        self.group_q = series.group_c[first_q]
        self.stratum_q = controls.code_c[first_q]
        self._strata = len(controls.values)
        self._groups = len(series.groups)
        self.series = series
        self.sample = Sample.of(tally, self.part_c, len(first_q))
        self.among_q, self.heads_q, self.people_q, _ = self.sample.unscaled
        self.mean_q = quotient(self.sample.total(series.total_c), self.among_q)

    def beside(self, partner: int, amount_q: FloatArray) -> FloatArray:
        """Return, for each part, the partner's amount in the same stratum."""
        return sums_by(self.stratum_q, amount_q * (self.group_q == partner), self._strata)[self.stratum_q]

    def scale(self, partner: int) -> FloatArray:
        """Return h / n for each part."""
        theirs_q = self.beside(partner, self.among_q)
        return quotient(theirs_q, theirs_q + self.among_q)

    def by_group(self, amount_q: FloatArray) -> FloatArray:
        return sums_by(self.group_q, amount_q, self._groups)

    def counterparts(self, reference: int | None) -> FloatArray:
        """Return, for each part, the people in its stratum whom it is compared with."""
        others_q = sums_by(self.stratum_q, self.heads_q, self._strata)[self.stratum_q] - self.heads_q
        if reference is None:
            return others_q
        return np.where(self.group_q == reference, others_q, self.beside(reference, self.heads_q))

    def estimates(self) -> Estimates:
        """Return each part's own figure."""
        parts = Coded(self.part_c, range(len(self.group_q)))
        tally = replace(self.series.tally, axes={Axis.GROUP: parts})
        return estimate(0, replace(self.series, tally=tally), self.sample)

    def pairs(self, partner: int) -> Listed:
        """Return the pairs of parts that share a stratum, with the partner's as `high`."""
        place_q = np.arange(len(self.group_q))
        theirs_q = self.beside(partner, place_q.astype(float) + 1).astype(np.intp) - 1
        return Listed(theirs_q, place_q).take((theirs_q >= 0) & (theirs_q != place_q))


def adjust(r: int, series: Series, reference: int | None = None) -> Adjusted:
    strata = Strata(series)
    sample = Sample.of(series.tally, series.group_c, len(series.groups))
    estimates, sums = zip(*(_beside(r, series, sample, strata, partner) for partner in range(sample.parts)))
    matched_gg, null_gg, scatter_gg, plain_gg = np.swapaxes(sums, 0, 1)
    design_effect_gg = quotient(scatter_gg + scatter_gg.T, plain_gg + plain_gg.T)
    return Adjusted(Estimates.join(estimates), matched_gg, null_gg * design_effect_gg, strata)


def _beside(r: int, series: Series, sample: Sample, strata: Strata, partner: int) -> tuple[Estimates, list[FloatArray]]:
    """Return every group's estimate against one partner, and the sums behind the rest of `Adjusted`."""
    part_c = strata.part_c
    scale_q = strata.scale(partner)
    plain = estimate(r, series, sample, scale_q[part_c])
    weight_q = scale_q * strata.among_q
    lead_q = strata.mean_q - strata.beside(partner, strata.mean_q)
    pooled_q = strata.mean_q - scale_q * lead_q
    fitted_q = pooled_q + scale_q * quotient(strata.by_group(weight_q * lead_q), plain.among)[strata.group_q]
    # Each stratum's intercept takes one degree of freedom, which matters where strata are tiny.
    people_q = strata.people_q + strata.beside(partner, strata.people_q)
    freedom_q = quotient(people_q, people_q - 1)
    scatter_g = sample.scatter(series, fitted_q[part_c], (scale_q * np.sqrt(freedom_q))[part_c])
    estimates = replace(
        plain,
        variance=quotient(scatter_g, plain.among**2),
        heads=np.minimum(plain.heads, strata.by_group(strata.heads_q * (scale_q > 0))),
    )
    null_g = strata.by_group(weight_q * np.maximum(pooled_q * (1 - pooled_q), 0) * freedom_q)
    if_plain_c = (series.amount_c - pooled_q[part_c]) ** 2 * series.tally.sums[Sum.WEIGHT] * scale_q[part_c] ** 2
    return estimates, [
        strata.by_group(strata.among_q * enough_counterparts(strata.heads_q, strata.beside(partner, strata.heads_q))),
        quotient(null_g, plain.among**2),
        sample.scatter(series, pooled_q[part_c], scale_q[part_c]),
        sample.total(if_plain_c),
    ]


class Stratified(Adjustment):
    """Each group has an estimate for each partner, from the strata that they share."""

    adjusts = True

    def __init__(self, every: Sequence[Series], min_size: int, reference: int | None) -> None:
        super().__init__(every, min_size, reference)
        adjusted = [adjust(r, series) for r, series in enumerate(every)]
        self.estimates = Estimates.join([one.estimates for one in adjusted])
        self._null_variance_e = np.concatenate([one.null_variance_gg.ravel() for one in adjusted])
        self._strata = [one.strata for one in adjusted]
        among_rg = self.crude.among.reshape(self.shape)
        covered_rg = np.array([self._covered(strata) for strata in self._strata]) >= among_rg / 2
        if reference is not None:  # its spare people do not matter
            covered_rg[:, reference] = True
        self.set_aside(~covered_rg, "no-counterpart")
        # Two groups are compared where enough of each, and at least half of one, have counterparts in the other.
        matched_rgg = np.array([one.matched_gg for one in adjusted]) >= among_rg[:, None, :] / 2
        enough_rgg = self.estimates.enough(min_size).reshape(matched_rgg.shape)
        self._overlap_rgg = enough_rgg & enough_rgg.swapaxes(1, 2) & (matched_rgg | matched_rgg.swapaxes(1, 2))

    def _covered(self, strata: Strata) -> FloatArray:
        enough_q = enough_counterparts(strata.heads_q, strata.counterparts(self.reference))
        return strata.by_group(strata.among_q * enough_q)

    @property
    def _alone(self) -> float:
        """The people with no counterpart at all in their stratum."""
        return max(float(strata.among_q @ (strata.counterparts(self.reference) == 0)) for strata in self._strata)

    @property
    def complete(self) -> bool:
        return super().complete and not len(self._apart())

    def _apart(self) -> IntArray:
        """Return (series, group, partner) for each two measured groups that share too few strata."""
        group = np.arange(self.shape[1])
        if self.reference is None:
            wanted_gg = group[:, None] < group
        else:
            wanted_gg = (group[:, None] != self.reference) & (group == self.reference)
        measured_rgg = self.measured_rg[:, :, None] & self.measured_rg[:, None]
        return np.argwhere(wanted_gg & measured_rgg & ~self._overlap_rgg)

    def index(self, r: int | IntArray, group: int | IntArray, partner: int | IntArray) -> IntArray:
        return np.asarray((r * self.shape[1] + partner) * self.shape[1] + group)

    def comparable(self, r: int | IntArray, group: int | IntArray, partner: int | IntArray) -> BoolArray:
        return super().comparable(r, group, partner) & self._overlap_rgg[r, group, partner]

    def highest(self, r: int) -> int:
        """It is the higher group of the widest pair."""
        low = np.arange(self.shape[1])
        high = low[:, None]
        spread_gg = self.estimates.value[self.index(r, high, low)] - self.estimates.value[self.index(r, low, high)]
        return int(np.where(self.comparable(r, high, low), spread_gg, -np.inf).max(axis=1).argmax())

    def test(self, pairs: Listed) -> Tests:
        if not self.is_rate:
            return super().test(pairs)
        value_e = self.estimates.value
        return normal_test(value_e[pairs.high_p] - value_e[pairs.low_p], self._null_variance_e[pairs.high_p])

    def remarks(self) -> Iterator[str]:
        if alone := self._alone:
            yield (
                "People who have nobody like them in the other group, and so are counted in the table but not in the "
                f"adjusted figures: {people(alone)}."
            )

    def lacks(self) -> Iterator[str]:
        for series, why_not_g in zip(self.every, self.why_not_rg):
            if names := [name for name, why in zip(series.groups, why_not_g) if why == "no-counterpart"]:
                among = series.among and f" {series.among}"
                yield f"most people{among} in {listing(names)} have no counterpart in their stratum, or too few"
        groups = self.every[0].groups
        for _, group, partner in self._apart().tolist():
            yield f"too few people in {named(groups[group])} and {named(groups[partner])} share a stratum"

    def details(self, spreads: Spreads) -> dict[str, Any]:
        return {"no_counterpart": self._alone}

    def concerns(self, spreads: Spreads) -> Iterator[Concern]:
        """Find a stratum that is surely past the limit, allowing for their number, where the pooled value is not."""
        comparison, worst = spreads.comparison, spreads.worst
        if worst is None or spreads.context.limit is None:
            return
        limit = comparison.spread(float(spreads.context.limit))
        if comparison.spread(float(worst.value)) > limit:
            return
        every_pairs = [self._pairs_within(r, spreads) for r in range(len(self.every))]
        uncertainty = spreads.uncertainty.shared(max(1, sum(map(len, every_pairs))))
        for strata, pairs in zip(self._strata, every_pairs):
            estimates = strata.estimates()
            least, most = comparison.ends(estimates, estimates.bounds(spreads.span, uncertainty), spreads.span)
            if (least_p := pairs.spreads(least, most, -1)).max(initial=-np.inf) > limit:
                surest = least_p.argmax()
                parts = [int(pairs.low_p[surest]), int(pairs.high_p[surest])]
                yield STRATA_DISAGREE.found(_disagreement(strata, parts, spreads.context.hide_below))
                return

    def _pairs_within(self, r: int, spreads: Spreads) -> Listed:
        """Return the pairs of parts that the rule would compare in each stratum."""
        strata = self._strata[r]
        partners = range(self.shape[1]) if self.reference is None else [self.reference]
        below = Listed.join([strata.pairs(partner) for partner in partners])
        below = below.take(self.comparable(r, strata.group_q[below.low_p], strata.group_q[below.high_p]))
        return below if self.reference is None else spreads.comparison.sided(below)


def _disagreement(strata: Strata, parts: list[int], hide_below: int) -> str:
    series = strata.series
    stratum = series.tally.axes[Axis.CONTROL].values[strata.stratum_q[parts[0]]]
    names = [named(series.groups[g]) for g in strata.group_q[parts]]
    if strata.heads_q[parts].min() < hide_below:
        return f"the strata disagree: in one of them alone, {names[0]} and {names[1]} are clearly past the limit"
    low, high = (figure(mean, "share" if series.is_rate else "number") for mean in strata.mean_q[parts])
    return (
        f"the strata disagree: in {named(stratum)} alone, the {series.name} is {low} for {names[0]} and {high} for "
        f"{names[1]}, which is clearly past the limit"
    )
