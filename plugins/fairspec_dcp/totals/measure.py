"""Measuring the best-case DCP."""

from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction

import numpy as np

from fairspec.sdk.criteria import ROUNDING, Context, Measurement, Number
from fairspec.sdk.tables import FloatArray, effective_size
from fairspec.sdk.wording import people
from fairspec_dcp import explain, rational
from fairspec_dcp.totals import search
from fairspec_dcp.totals.descent import descend
from fairspec_dcp.totals.sample import TotalsSample
from fairspec_dcp.work import Work

# Each end of the interval, and the noise floor, may spend this share of the budget on top of it.
_EXTRA_BUDGET = 0.05
# The lower end is searched to this share of the interval's width.
_END_TOLERANCE = 0.25
_END_STEPS = 5


def measure(sample: TotalsSample, tolerance: float, budget: float, context: Context) -> Measurement:
    """Bracket the best-case DCP. A group too small to measure may hold anyone from nobody to all of it."""
    measured_g = np.minimum(*sample.sizes) >= context.min_size - ROUNDING
    everyone = sample.margins
    margins = replace(everyone, weight_g=everyone.weight_g * measured_g)
    bound, fit = search.solve(margins, tolerance - 3 * ROUNDING, Work(context, budget))
    lower = max(0.0, min(bound, fit.value) - ROUNDING)
    upper: Number = min(1.0, fit.value + float(everyone.weight_g @ ~measured_g) + ROUNDING)
    if upper < 2 * ROUNDING and _explains_everyone(sample, fit.baseline_yz):
        upper = 0
    if context.brief:
        return Measurement(lower, upper)

    def extra() -> Work:
        return Work(replace(context, progress=lambda message: None), budget * _EXTRA_BUDGET)

    kindest, harshest = sample.extremes((1 - context.confidence) / 2)
    high = max(float(upper), descend(harshest, fit.baseline_yz, _END_STEPS, extra()).value + ROUNDING)
    low = search.solve(kindest, max(tolerance, _END_TOLERANCE * (high - lower)), extra(), fit.baseline_yz)[0]
    floor = sample.noise_floor(margins, fit.baseline_yz, extra())
    differing_gy = fit.differing_gy * (sample.outcome_gy.sum(axis=1) * measured_g)[:, None]
    names = sample.groups, sample.outcomes, sample.predictions
    size_gy = effective_size(sample.outcome_gy, sample.outcome_square_gy)
    breakdown = explain.Breakdown(*names, sample.outcome_gy, differing_gy, fit.baseline_yz, size_gy, context.hide_below)
    weighted = explain.is_weighted(sample.outcome_gy, sample.outcome_square_gy)
    explanation = [
        *breakdown.sentences(lower, weighted, by=" by the fairest classifier with these totals"),
        *_unequal_totals(sample),
        *explain.noise(floor, lower, upper),
        *breakdown.small_rows(~measured_g[:, None], context.min_size),
        *explain.open_bracket(lower, fit.value, tolerance),
    ]
    interval = max(0.0, min(lower, low - ROUNDING)), min(1.0, high)
    return Measurement(lower, upper, interval, tuple(explanation), floor.high, details=breakdown.details(lower, floor))


def as_lower_bound(best_case: Measurement) -> Measurement:
    """Return what the best case says about the DCP of the classifier itself."""
    why = "Totals can show that DCP is high, never that it is low: that needs each person's outcome and prediction."
    return replace(best_case, upper=1, interval=(best_case.interval[0], 1.0), explanation=(*best_case.explanation, why))


def _explains_everyone(sample: TotalsSample, baseline_yz: FloatArray) -> bool:
    """Return whether, in exact arithmetic, the baseline gives every group just its own prediction rates."""
    fractions = np.vectorize(Fraction, otypes=[object])
    parts = (
        fractions(sample.outcome_gy),
        np.array([rational.simplest(row) for row in baseline_yz]),
        fractions(sample.prediction_gz),
    )
    outcome_gy, exact_yz, prediction_gz = (part / part.sum(axis=1, keepdims=True) for part in parts)
    return all(
        (outcome_y @ exact_yz == prediction_z).all() for outcome_y, prediction_z in zip(outcome_gy, prediction_gz)
    )


def _unequal_totals(sample: TotalsSample) -> Iterator[str]:
    outcomes_g, predictions_g = sample.outcome_gy.sum(axis=1), sample.prediction_gz.sum(axis=1)
    if differing := (~np.isclose(outcomes_g, predictions_g, rtol=ROUNDING, atol=0)).sum():
        yield (
            f"Outcomes and predictions have different totals in {differing:,} of {len(sample.groups):,} groups "
            f"({people(outcomes_g.sum())} and {people(predictions_g.sum())} in all). "
            f"The outcome totals set each group's weight."
        )
