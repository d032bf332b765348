"""The statistics, each declared once. Their arithmetic loads only when something is measured."""

import math
from collections import ChainMap
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar

from pydantic import Field

from fairspec.sdk.criteria import Context, Criterion, Direction, Measurement, Needs, Unit
from fairspec.sdk.statistics import ScoreStatistic, forms

if TYPE_CHECKING:
    from fairspec.sdk.series import Series
    from fairspec.sdk.tables import Tally

_STEPS_TO_THRESHOLD = 10  # of a decision curve, which goes on to three times the threshold
# A score at a threshold is treated. This puts a bin's upper edge just under it, in 32 bits too.
_JUST_UNDER = 1 - 2e-7


class RiskStatistic(ScoreStatistic):
    """Sets the predicted risk of an event beside whether it happened. `label` is the event."""

    figure_unit: ClassVar[Unit] = "number"


class ObservedExpected(RiskStatistic):
    """The number of events that happened, divided by the number that the scores predict."""

    words: ClassVar[str] = "ratio of observed to expected events"
    how_to_read: ClassVar[str] = "Above 1 the scores underestimate the risk, and below 1 they overestimate it."
    span: ClassVar[tuple[float, float]] = (0, math.inf)
    worst: ClassVar[Direction] = "<="

    @property
    def needs(self) -> Needs:
        return replace(super().needs, edges=())

    def series(self, tally: "Tally") -> Iterable["Series"]:
        from fairspec_clinical.calibration import observed_expected

        return [observed_expected(tally, self.label or "")]

    def measure_tally(self, tally: "Tally", context: Context) -> Measurement:
        from fairspec_clinical.calibration import events_table

        found = super().measure_tally(tally, context)
        if context.brief:
            return found
        return _with_table(found, events_table(tally, self.label or "", context.hide_below))


class CalibrationSlope(RiskStatistic):
    """A measure of whether the predictions set high and low risks as far apart as they really are."""

    words: ClassVar[str] = "calibration slope"
    how_to_read: ClassVar[str] = (
        "At 1 they do: where one person's predicted odds (the risk, divided by 1 minus the risk) are twice another's, "
        "so are the real odds. At 0.8 the real odds are only 1.74 times as high (2 to the power 0.8), so the "
        "predictions exaggerate differences. Above 1 they understate them. The slope does not show whether all the "
        "predictions are too low or too high."
    )
    span: ClassVar[tuple[float, float]] = (-math.inf, math.inf)

    def series(self, tally: "Tally") -> Iterable["Series"]:
        from fairspec_clinical.calibration import calibration_slope

        return [calibration_slope(tally, self.label or "")]


class NetBenefit(RiskStatistic):
    """The events found per person by treating only those at that risk or above, less a penalty for false alarms."""

    how_to_read: ClassVar[str] = (
        "The penalty follows from the risk that the policy names. For example, to treat at 20% is to accept up to four "
        "false alarms for each event that is found, so a false alarm costs a quarter of an event. A net benefit of "
        "0.15 is as good as finding 15 events in 100 people with no false alarm. It tends to be higher where events "
        "are more common."
    )
    at: float = Field(gt=0, lt=1)
    span: ClassVar[tuple[float, float]] = (-math.inf, 1)
    is_mean: ClassVar[bool] = True

    @property
    def words(self) -> str:
        return f"net benefit at a risk of {100 * self.at:g}%"

    @property
    def _thresholds(self) -> list[float]:
        steps = range(1, 3 * _STEPS_TO_THRESHOLD + 1)
        thresholds = (self.at * (step / _STEPS_TO_THRESHOLD) for step in steps)
        return [threshold for threshold in thresholds if threshold < _JUST_UNDER or threshold == self.at]

    @property
    def needs(self) -> Needs:
        return replace(super().needs, edges=tuple(threshold * _JUST_UNDER for threshold in self._thresholds))

    def series(self, tally: "Tally") -> Iterable["Series"]:
        from fairspec_clinical.benefit import net_benefit

        return [net_benefit(tally, self.label or "", self.at, self._thresholds)]

    def measure_tally(self, tally: "Tally", context: Context) -> Measurement:
        from fairspec_clinical.benefit import least_gain, treating_everyone

        found = super().measure_tally(tally, context)
        if context.brief:
            return found
        by_score = {rate.group: rate.rate for rate in found.rates}
        table = treating_everyone(tally, self.label or "", self.at, by_score)
        return _with_table(replace(found, explanation=(*found.explanation, *least_gain(table))), table)


def _with_table(found: Measurement, table: dict[str, Any]) -> Measurement:
    return replace(found, details={**found.details, "tables": [*found.details.get("tables", ()), table]})


_STATISTICS: dict[str, Any] = {
    "observed_expected": ObservedExpected,
    "calibration_slope": CalibrationSlope,
    "net_benefit": NetBenefit,
}
_FORMS: list[Any] = [forms(name, statistic) for name, statistic in _STATISTICS.items()]
CRITERIA: Mapping[str, type[Criterion]] = ChainMap(*_FORMS)
