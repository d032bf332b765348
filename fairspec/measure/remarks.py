"""A measurement's sentences: what was not measured, and why an interval is wide. Axes: r is a series and g a group."""

from collections.abc import Iterator, Sequence

import numpy as np

from fairspec.core.tables import BoolArray, Counts
from fairspec.core.wording import named, people
from fairspec.diagnostics import listing
from fairspec.guards.table import HEAVY_WEIGHTS
from fairspec.measure.cells import Rate
from fairspec.measure.contenders import ORIGIN
from fairspec.measure.intervals import too_skewed
from fairspec.measure.series import masks
from fairspec.measure.spreads import Spreads, Worst

_MOST_GAPS_NAMED = 5
_HEAVY = 0.05  # from where one heavy person would be this share of a group, a reader is told


def explain(spreads: Spreads) -> Iterator[str]:
    if spreads.worst and not spreads.context.census:
        yield from _widening(spreads, spreads.worst)
    yield from spreads.comparison.remarks()
    yield from _no_ratio(spreads)
    yield from spreads.adjustment.remarks()
    gaps = list(dict.fromkeys(_unmeasured(spreads)))
    yield from (f"Not measured: {gap}." for gap in gaps[:_MOST_GAPS_NAMED])
    if len(gaps) > _MOST_GAPS_NAMED:
        yield f"{len(gaps) - _MOST_GAPS_NAMED:,} more rates are not measured for some group."


def _widening(spreads: Spreads, worst: Worst) -> Iterator[str]:
    """Say why the worst pair's bracket or interval is wider than its size would suggest."""
    series = spreads.adjustment.every[spreads.series_of(worst)]
    hidden_e = spreads.adjustment.estimates.hidden(spreads.context.hide_below)
    ends = [e for e in (worst.low, worst.high) if e != ORIGIN and not hidden_e[e]]
    estimates = spreads.adjustment.estimates.take(np.array(ends, int))
    heaviness = spreads.uncertainty.heaviness

    def names(chosen: BoolArray) -> str:
        return listing(series.groups[g] for g in estimates.group[chosen])

    noisy = (estimates.noise > 0) & (estimates.value <= spreads.floor_e[ends])
    if noisy.any() and spreads.comparison.is_ratio:
        yield f"Sampling noise alone could give the figure for {names(noisy)}, so the ratio is not known."
    low_e, high_e = spreads.bounds
    unbounded = (np.isinf(low_e) | np.isinf(high_e))[ends] & (series.bounds is None)
    if (skewed := unbounded & too_skewed(estimates.skewness, estimates.people)).any():
        yield (
            f"The number is so skewed in {names(skewed)} that a sample of this size sets no bound on its mean. "
            "A `median` needs fewer people."
        )
    if (constant := unbounded & (estimates.variance == 0)).any():
        yield f"The number does not vary within {names(constant)}, so nothing shows how far a new sample could differ."
    one_heavy = heaviness / estimates.heads
    if (exposed := (one_heavy > _HEAVY) & (one_heavy * estimates.size > 2)).any():
        yield (
            f"Some people weigh {heaviness:,.0f} times their group's mean, and the interval allows for one more in "
            f"{names(exposed)}. If the sample can have missed none, {HEAVY_WEIGHTS.way_past}."
        )


def _no_ratio(spreads: Spreads) -> Iterator[str]:
    adjustment = spreads.adjustment
    sentences: dict[str, None] = {}
    for e in spreads.undefined:
        series = adjustment.every[adjustment.estimates.series[e]]
        where = (
            "" if adjustment.reference is None else f" for the reference, {named(series.groups[adjustment.reference])}"
        )
        if not where and adjustment.adjusts:
            where = " for two groups in the strata that they share"
        if (
            not where
            and (adjustment.estimates.value[adjustment.estimates.series == adjustment.estimates.series[e]] > 0).any()
        ):
            continue  # the groups at 0 have a ratio to another
        sentences[f"The {series.name} is 0{where or ' in every group'}, so there is no ratio."] = None
    return iter(sentences)


def _names(groups: Sequence[str], chosen_g: BoolArray) -> str:
    return listing(groups[g] for g in np.flatnonzero(chosen_g).tolist())


def _nobody(among: str, names: str) -> str:
    return f"there is nobody{among and f' {among}'} in {names}"


def _unmeasured(spreads: Spreads) -> Iterator[str]:
    adjustment, context = spreads.adjustment, spreads.context
    heads_rg = adjustment.crude.heads.reshape(adjustment.shape)
    people_rg = adjustment.crude.size.reshape(adjustment.shape)
    small_rg = ~adjustment.crude.enough(context.min_size).reshape(adjustment.shape) & (people_rg > 0)
    for r in np.flatnonzero(~adjustment.measured_rg.all(axis=1)).tolist():
        series = adjustment.every[r]
        among = series.among and f" {series.among}"
        if (people_rg[r] == 0).any():
            yield _nobody(series.among, _names(series.groups, people_rg[r] == 0))
        if small_rg[r].any():
            fewest = people_rg[r, small_rg[r]].min()
            count = f" (as few as {people(round(fewest, 1))})" if fewest >= context.hide_below else ""
            kind = "effective people" if (heads_rg[r, small_rg[r]] >= context.min_size).any() else "people"
            yield f"fewer than {context.min_size:,} {kind}{among} in {_names(series.groups, small_rg[r])}{count}"
    yield from adjustment.lacks()


def undefined(rates: Sequence[Rate], counts: Counts) -> list[str]:
    """Return a phrase for each rate that some group has nobody for."""
    phrases: dict[str, None] = {}
    for rate in rates:
        among_yz = masks(rate, counts.outcomes, counts.predictions)[1]
        if (empty_g := counts.count_gyz[:, among_yz].sum(axis=1) == 0).any():
            phrases[_nobody(rate.among.words and f"with {rate.among.words}", _names(counts.groups, empty_g))] = None
    return list(phrases)
