"""Whether predicted risks mean what they say. Axes: c is a cell and g a group; y is 1 for an event, and s the score.

    observed / expected = Σ w · y / Σ w · s
    calibration slope   = b, in the logistic regression  logit P(y) = a + b · logit s

The slope is fitted on narrow bins of the score, each at its mean. What that could change opens a bracket.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fairspec.diagnostics import error
from fairspec.sdk.series import Sample, Series, chosen_cells, quoted, quotient
from fairspec.sdk.tables import Axis, BoolArray, FloatArray, IntArray, Sum, Tally, sums_by

_NEWTON_STEPS = 40  # a fit takes about six; one that is still moving has scores that separate the outcomes
_SETTLED = 1e-9
_LONGEST_STEP = 1.0  # in either coefficient, so that badly calibrated scores do not make Newton's method overshoot


def _sample(tally: Tally) -> Sample:
    groups = tally.axes[Axis.GROUP]
    return Sample.of(tally, groups.code_c, len(groups.values))


def _variance(series: Series, figure_g: FloatArray) -> FloatArray:
    sample = _sample(series.tally)
    return quotient(sample.scatter(series, figure_g[series.group_c]), sample.unscaled.among**2)


def observed_expected(tally: Tally, label: str) -> Series:
    sample, event_c = _sample(tally), chosen_cells(tally, Axis.OUTCOME, label)
    group_c, sizes = sample.part_c, sample.unscaled
    risk_g = quotient(sample.total(tally.sums[Sum.WEIGHT] * event_c), sizes.among)
    predicted_g = quotient(sample.total(tally.sums[Sum.VALUE]), sizes.among)
    ratio_g = quotient(risk_g, predicted_g)
    scale_c = quotient(np.ones(len(tally)), predicted_g[group_c])
    defined_c = predicted_g[group_c] > 0
    series = Series(
        f"ratio of observed to expected {quoted(label)}",
        tally.take(defined_c),
        (ratio_g[group_c] + event_c * scale_c)[defined_c],
        (-ratio_g[group_c] * scale_c)[defined_c],
        among=f"who had or were expected to have the outcome {quoted(label)}",
        size_g=np.maximum(risk_g, predicted_g) * sizes.people,
        label=label,
    )
    # A count's variance grows with its mean. With no events, it is taken to be a Poisson count's.
    poisson_g = quotient(np.ones(len(ratio_g)), predicted_g * sizes.people)
    growth_g = np.where(ratio_g > 0, quotient(_variance(series, ratio_g), ratio_g), poisson_g)

    def bounds(z_g: FloatArray) -> tuple[FloatArray, FloatArray]:
        """The score interval: every true ratio from which the observed one is within z standard errors."""
        shift_g = z_g**2 * growth_g / 2
        reach_g = np.sqrt(shift_g * (2 * ratio_g + shift_g))
        return ratio_g + shift_g - reach_g, ratio_g + shift_g + reach_g

    return replace(series, bounds=bounds)


def events_table(tally: Tally, label: str, hide_below: int) -> dict[str, Any]:
    """Return the counts behind each group's ratio, as a table for the report."""
    sample, event_c = _sample(tally), chosen_cells(tally, Axis.OUTCOME, label)
    weight_g = sample.unscaled.among
    observed_g = sample.total(tally.sums[Sum.WEIGHT] * event_c)
    expected_g = sample.total(tally.sums[Sum.VALUE])
    columns = {
        ("People", "count"): sample.heads(),
        ("Rows", "count"): sample.total(tally.sums[Sum.PEOPLE]),
        ("Events", "count"): observed_g,
        ("Expected", "count"): expected_g,
        ("Observed risk", "share"): quotient(observed_g, weight_g),
        ("Predicted risk", "share"): quotient(expected_g, weight_g),
    }
    if tally.persons is None:
        del columns["Rows", "count"]
    groups = zip(tally.axes[Axis.GROUP].values, sample.heads(), np.transpose(list(columns.values())).tolist())
    return {
        "title": "Observed and expected events",
        "note": "The expected number is the sum of the predicted risks. Where more happened, the scores are too low.",
        "columns": [{"name": name, "unit": unit} for name, unit in [("Group", "text"), *columns]],
        "rows": [[group, *figures] for group, people, figures in groups if people >= hide_below],
    }


@dataclass(frozen=True)
class _Line:
    """Each group's logistic regression of the events on x, at some coefficients."""

    group_c: IntArray
    weight_c: FloatArray
    event_c: BoolArray
    x_c: FloatArray
    intercept_g: FloatArray
    slope_g: FloatArray

    def total(self, amount_c: FloatArray) -> FloatArray:
        return sums_by(self.group_c, self.weight_c * amount_c, len(self.slope_g))

    @property
    def chance_c(self) -> FloatArray:
        log_odds_c = self.intercept_g[self.group_c] + self.slope_g[self.group_c] * self.x_c
        return (1 + np.tanh(log_odds_c / 2)) / 2

    @property
    def spread_c(self) -> FloatArray:
        return self.chance_c * (1 - self.chance_c)

    @property
    def centre_g(self) -> FloatArray:
        """The x about which the errors of the two coefficients are unrelated."""
        return quotient(self.total(self.spread_c * self.x_c), self.total(self.spread_c))

    @property
    def centred_c(self) -> FloatArray:
        return self.x_c - self.centre_g[self.group_c]

    @property
    def information_g(self) -> FloatArray:
        """That on the slope: one over its variance."""
        return self.total(self.spread_c * self.centred_c**2)

    def stepped(self) -> "_Line":
        """Take one step of Newton's method."""
        residual_c = self.event_c - self.chance_c
        tilt_g = quotient(self.total(residual_c * self.centred_c), self.information_g)
        lift_g = quotient(self.total(residual_c), self.total(self.spread_c))
        damping_g = _LONGEST_STEP / np.maximum(np.maximum(abs(tilt_g), abs(lift_g)), _LONGEST_STEP)
        intercept_g = self.intercept_g + damping_g * (lift_g - tilt_g * self.centre_g)
        return replace(self, intercept_g=intercept_g, slope_g=self.slope_g + damping_g * tilt_g)


def calibration_slope(tally: Tally, label: str) -> Series:
    sample, event_c = _sample(tally), chosen_cells(tally, Axis.OUTCOME, label)
    group_c, weight_c, sizes = sample.part_c, tally.sums[Sum.WEIGHT], sample.unscaled
    x_c, blur_c = _log_odds(tally)
    line = _Line(group_c, weight_c, event_c, x_c, np.zeros(sample.parts), np.zeros(sample.parts))
    for _ in range(_NEWTON_STEPS):
        before, line = line, line.stepped()
        settled_g = (
            np.maximum(abs(line.slope_g - before.slope_g), abs(line.intercept_g - before.intercept_g)) < _SETTLED
        )
        if settled_g.all():
            break
    fitted_c = (settled_g & (line.information_g > _SETTLED * sizes.among))[group_c]

    residual_c = event_c - line.chance_c
    influence_c = residual_c * line.centred_c * quotient(sizes.among, line.information_g)[group_c]
    sensitivity_c = abs(residual_c) + abs(line.slope_g[group_c] * line.spread_c * line.centred_c)
    sides = Sample.of(tally, 2 * group_c + event_c, 2 * sample.parts)
    series = Series(
        f"calibration slope for {quoted(label)}",
        tally.take(fitted_c),
        (line.slope_g[group_c] + influence_c)[fitted_c],
        among=f"on one side or the other of outcome {quoted(label)}",
        slack_g=quotient(line.total(sensitivity_c * blur_c), line.information_g),
        size_g=sides.unscaled.people.reshape(-1, 2).min(axis=1),
        label=label,
    )
    # The robust variance allows for weights and repeated ids. In a small sample it runs low, and the model's does not.
    modelled_g = quotient(sizes.among, line.information_g * sizes.rows)
    error_g = np.sqrt(np.maximum(_variance(series, line.slope_g), modelled_g))
    return replace(series, bounds=lambda z_g: (line.slope_g - z_g * error_g, line.slope_g + z_g * error_g))


def _log_odds(tally: Tally) -> tuple[FloatArray, FloatArray]:
    """Return the log odds of each cell's mean score, and about how far its people's own lie from that."""
    bins = tally.axes[Axis.SCORE]
    least_c, greatest_c = np.array(bins.values, float).reshape(-1, 2)[bins.code_c].T
    if least_c.min() < 0 or greatest_c.max() > 1:
        hint = "turn the score into a probability, or use `auc`, which takes any scale"
        raise error("bad-score", "a calibration slope needs scores from 0 to 1, and some of these are not", hint=hint)
    weight_c = tally.sums[Sum.WEIGHT]
    mean_c = quotient(tally.sums[Sum.VALUE], weight_c).clip(least_c, greatest_c)
    variance_c = (quotient(tally.sums[Sum.VALUE_SQUARED], weight_c) - mean_c**2).clip(min=0) * (least_c < greatest_c)
    # A score of 0 or 1 has been rounded, and has no log odds. It is put halfway to the nearest score that has.
    inner_c = mean_c[(mean_c > 0) & (mean_c < 1)]
    mean_c = mean_c.clip(inner_c.min(initial=0.5) / 2, (1 + inner_c.max(initial=0.5)) / 2)
    other_c = (1 - mean_c).clip(min=np.finfo(float).eps)
    return np.log(mean_c / other_c), np.sqrt(variance_c) / (mean_c * other_c)
