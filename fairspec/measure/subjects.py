"""Series and a comparison -> a measurement."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fairspec.core.brackets import Number
from fairspec.core.tallies import Axis, Tally
from fairspec.diagnostics import listing
from fairspec.measure.adjustments import Adjustment, Unadjusted
from fairspec.measure.comparisons import Comparison
from fairspec.measure.group_rates import curves, group_rates
from fairspec.measure.measurement import Context, Measurement, Pair, Unit
from fairspec.measure.pairs import Paired, is_balanced
from fairspec.measure.regression import Regressed
from fairspec.measure.remarks import explain
from fairspec.measure.series import Series
from fairspec.measure.spreads import Spreads, Worst
from fairspec.measure.strata import Stratified
from fairspec.measure.uncertainty import Uncertainty


@dataclass(frozen=True)
class Subject:
    """What is compared: some series of a tally, and the span and unit of their figures."""

    tally: Tally
    every: Sequence[Series]
    span: tuple[float, float]
    unit: Unit


def adjustment_of(every: Sequence[Series], comparison: Comparison, context: Context) -> Adjustment:
    first = every[0]
    reference = None if context.reference is None else list(first.groups).index(context.reference)
    if context.paired and comparison.between_groups and (Axis.CONTROL not in first.tally.axes or is_balanced(every)):
        return Paired(every, context.min_size, reference)
    if context.regressions is not None:
        return Regressed(every, context.min_size, reference, context.regressions)
    if Axis.CONTROL in first.tally.axes and comparison.between_groups:
        return Stratified(every, context.min_size, reference)
    return Unadjusted(every, context.min_size, reference)


def measure(subject: Subject, comparison: Comparison, unknown: Measurement, context: Context) -> Measurement:
    """`unknown` spans the criterion's range."""
    adjustment = adjustment_of(subject.every, comparison, context)
    spreads = Spreads(adjustment, comparison, Uncertainty.of(subject.tally, context), subject.span, context)
    groups = subject.every[0].groups
    negative_e = adjustment.measured_rg.ravel() & (adjustment.crude.value < 0)
    if comparison.is_ratio and negative_e.any():
        names = listing(dict.fromkeys(groups[g] for g in adjustment.crude.group[negative_e]))
        why = f"The {subject.every[0].name} is negative for {names}, so a ratio makes no sense. Bound the gap instead."
        return replace(unknown, explanation=(why,))
    worst = spreads.worst
    lower, upper = bracket(spreads, unknown, adjustment.complete)
    found = replace(
        unknown,
        lower=lower,
        upper=upper,
        pair=_pair(spreads, worst, unknown) if worst else None,
        unmeasured=tuple(groups[g] for g in np.flatnonzero(~adjustment.measured_rg.all(axis=0)).tolist()),
        concerns=tuple(adjustment.concerns(spreads)),
    )
    if context.brief:
        return found
    found = replace(
        found,
        explanation=tuple(explain(spreads)),
        rates=tuple(group_rates(spreads, subject.unit)),
        details=_details(spreads, unknown),
    )
    if context.census:
        return replace(found, interval=(float(lower), float(upper)))
    if not (worst and found.pair):
        return found
    signed = spreads.interval(worst)
    low, high = (float(_within(end, unknown)) for end in signed)
    # A gap on one side stops at 0, but an interval that did so would misstate how sure the difference is.
    is_signed = context.side is not None and not comparison.is_ratio
    own = signed if is_signed else (min(low, found.pair.value), max(high, found.pair.value))
    return replace(
        found,
        interval=(min(low, float(lower)), max(high, float(upper))),
        pair=replace(found.pair, interval=own),
        noise_floor=spreads.noise_floor(worst),
        p_value=spreads.p_value(worst),
    )


def bracket(spreads: Spreads, unknown: Measurement, complete: bool) -> tuple[Number, Number]:
    """Unless it is `complete`, something was not measured, which could only make the value worse."""
    if spreads.worst is None:
        return unknown.lower, unknown.upper
    lower, upper = (_within(end, unknown) for end in spreads.bracket(spreads.worst))
    if complete and not spreads.undefined:
        return lower, upper
    return (lower, unknown.upper) if spreads.comparison.rising else (unknown.lower, upper)


def _within(value: Number, unknown: Measurement) -> Number:
    """A gap on one side is 0 where every group is on the other."""
    return min(max(value, unknown.lower), unknown.upper)


def _pair(spreads: Spreads, worst: Worst, unknown: Measurement) -> Pair:
    series = spreads.adjustment.every[spreads.series_of(worst)]
    group, against = spreads.groups_of(worst)
    value = float(_within(worst.value, unknown))
    return Pair(series.name, series.groups[group], None if against is None else series.groups[against], value)


def _details(spreads: Spreads, unknown: Measurement) -> dict[str, Any]:
    adjustment = spreads.adjustment
    details = curves(spreads) | spreads.comparison.details() | adjustment.details(spreads)
    if adjustment.adjusts:
        unadjusted = Unadjusted(adjustment.every, spreads.context.min_size, adjustment.reference)
        crude = replace(spreads, adjustment=unadjusted).worst
        details["crude"] = float(_within(crude.value, unknown)) if crude else None
    return details
