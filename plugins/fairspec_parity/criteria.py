"""The built-in statistics, each declared once. `forms` makes a level, a gap and a ratio of each."""

import math
from collections import ChainMap
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar, Self

from pydantic import Field, model_validator

from fairspec.sdk.criteria import Context, Criterion, Direction, Measurement, Needs, Unit
from fairspec.sdk.rates import Cells, Label, Rate, RateGap, RateRatio
from fairspec.sdk.statistics import (
    MeanStatistic,
    QuantileStatistic,
    RateStatistic,
    Ratio,
    ScoreStatistic,
    StandardisedGap,
    forms,
)

if TYPE_CHECKING:
    from fairspec.sdk.series import Series
    from fairspec.sdk.tables import Tally


class SelectionRate(RateStatistic):
    """The share that is given a label."""

    words: ClassVar[str] = "selection rate"
    favourable_by_default: ClassVar[bool] = True

    def rate(self, cells: Cells, label: Label) -> Rate:
        return Rate(of=cells.prediction == label, among=cells.all)


class Tpr(RateStatistic):
    """The share that is given a label, among the people whose outcome it is (sensitivity)."""

    words: ClassVar[str] = "true positive rate"

    def rate(self, cells: Cells, label: Label) -> Rate:
        return Rate(of=cells.prediction == label, among=cells.outcome == label)


class Fpr(RateStatistic):
    """The share that is given a label, among the people whose outcome is another."""

    words: ClassVar[str] = "false positive rate"
    worst: ClassVar[Direction] = "<="

    def rate(self, cells: Cells, label: Label) -> Rate:
        return Rate(of=cells.prediction == label, among=cells.outcome != label)


class Fnr(RateStatistic):
    """The share that is not given a label, among the people whose outcome it is."""

    words: ClassVar[str] = "false negative rate"
    worst: ClassVar[Direction] = "<="

    def rate(self, cells: Cells, label: Label) -> Rate:
        return Rate(of=cells.prediction != label, among=cells.outcome == label)


class Tnr(RateStatistic):
    """The share that is not given a label, among the people whose outcome is another (specificity)."""

    words: ClassVar[str] = "specificity"

    def rate(self, cells: Cells, label: Label) -> Rate:
        return Rate(of=cells.prediction != label, among=cells.outcome != label)


class Precision(RateStatistic):
    """How often a label that is given is right."""

    words: ClassVar[str] = "precision"

    def rate(self, cells: Cells, label: Label) -> Rate:
        return Rate(of=cells.outcome == label, among=cells.prediction == label)


class Npv(RateStatistic):
    """How often it is right to withhold a label (negative predictive value)."""

    words: ClassVar[str] = "negative predictive value"

    def rate(self, cells: Cells, label: Label) -> Rate:
        return Rate(of=cells.outcome != label, among=cells.prediction != label)


class Accuracy(RateStatistic):
    """The share of correct predictions."""

    words: ClassVar[str] = "accuracy"
    label: None = None

    def rate(self, cells: Cells, label: Label) -> Rate:
        return Rate(of=cells.prediction == cells.outcome, among=cells.all)


class SelectionGap(RateGap):
    """The spread between groups of the share that is given a label: demographic parity."""

    words: ClassVar[str] = "selection rate"
    rate = SelectionRate.rate


class ImpactRatio(SelectionRate, RateRatio):
    """The share that is given a label in the lowest group, over that in the highest."""


class OddsGap(Tpr, RateGap):
    """The spread between groups of how often people with each outcome get each label: equalized odds."""

    words: ClassVar[str] = "rate of each decision for each outcome"

    def rates(self, labels: tuple[Label, ...]) -> Iterator[Rate]:
        for true_positives in super().rates(labels):
            for label in labels:
                yield Rate(of=Cells.prediction == label, among=true_positives.among)


class Auc(ScoreStatistic):
    """The chance that a person who had an event has a higher score than one who did not."""

    words: ClassVar[str] = "AUC"
    how_to_read: ClassVar[str] = "It is the area under the ROC curve: 0.5 is no better than a guess, and 1 is perfect."
    same_for_both_labels: ClassVar[bool] = True
    figure_unit: ClassVar[Unit] = "number"

    def series(self, tally: "Tally") -> Iterable["Series"]:
        from fairspec_parity.scores import auc

        return [auc(tally, self.label)]


class CalibrationError(ScoreStatistic):
    """How far the predicted risk is, on average, from the share of people who really had an event."""

    words: ClassVar[str] = "calibration error"
    how_to_read: ClassVar[str] = (
        "People are sorted into bands of predicted risk, and the bands' errors are averaged. A band that is too high "
        "does not cancel one that is too low, so the error can be large even where the total is right. An error of 5% "
        "is 5 percentage points, and 0 is perfect. Chance alone adds a little to every band's error, so the "
        "interval's lower end is set cautiously low. An interval that reaches 0 does not show that the scores are "
        "right: only that this figure cannot prove them wrong."
    )
    bins: int = Field(10, ge=1, le=100)
    worst: ClassVar[Direction] = "<="

    @property
    def _edges(self) -> tuple[float, ...]:
        return tuple(step / self.bins for step in range(1, self.bins))

    @property
    def needs(self) -> Needs:
        return replace(super().needs, edges=self._edges)

    def series(self, tally: "Tally") -> Iterable["Series"]:
        from fairspec_parity.scores import calibration_error

        return [calibration_error(tally, self.label, self._edges)]

    def measure_tally(self, tally: "Tally", context: Context) -> Measurement:
        """The error has no sign, so say which way the worst group's scores err."""
        from fairspec_parity.scores import observed_and_predicted

        found = super().measure_tally(tally, context)
        if context.brief or found.pair is None:
            return found
        sentences = observed_and_predicted(tally, self.label, found.pair.group, found.pair.value, context.hide_below)
        return replace(found, explanation=(*found.explanation, *sentences))


class Mean(MeanStatistic):
    """The mean of a column."""

    of: str

    @property
    def words(self) -> str:
        return f"mean of `{self.of}`"

    @property
    def needs(self) -> Needs:
        return Needs(decision=False, value="column", column=self.of)


class Smd(Mean, StandardisedGap):
    """The highest group's mean of a column minus the lowest, in standard deviations of everyone."""


class Median(QuantileStatistic):
    """The median of a column."""

    of: str

    @property
    def words(self) -> str:
        return f"median of `{self.of}`"

    @property
    def needs(self) -> Needs:
        return Needs(decision=False, value="column", column=self.of, quantiles=(0.5,))


class Quantile(Median):
    """The value of a column that has a share of people below it."""

    at: float = Field(gt=0, lt=1)

    @property
    def words(self) -> str:
        return f"{100 * self.at:g}% quantile of `{self.of}`"

    @property
    def needs(self) -> Needs:
        return replace(super().needs, quantiles=(self.at,))


class MeanError(MeanStatistic):
    """The mean of the prediction minus the outcome."""

    @property
    def words(self) -> str:
        return "mean error"

    @property
    def needs(self) -> Needs:
        return Needs(decision=False, value="error")


class MeanErrorRatio(MeanError, Ratio):
    """Refused, as errors have signs: use `mean_error_gap` or `absolute_error_ratio`."""

    @model_validator(mode="after")
    def _refuse(self) -> Self:
        raise ValueError("a ratio of signed errors makes no sense: use `mean_error_gap` or `absolute_error_ratio`")


class AbsoluteError(MeanStatistic):
    """The mean distance between the prediction and the outcome."""

    span: ClassVar[tuple[float, float]] = (0, math.inf)

    @property
    def words(self) -> str:
        return "mean absolute error"

    @property
    def needs(self) -> Needs:
        return Needs(decision=False, value="absolute_error")


class SquaredError(MeanStatistic):
    """The distance from each prediction to what happened, squared and then averaged."""

    how_to_read: ClassVar[str] = (
        "For predicted risks it is called the Brier score, and what happened counts as 1 for an event and 0 for none. "
        "So a risk of 20% for a person who had an event is a distance of 0.8. Lower is better, and 0 is perfect. "
        "Predicting the average risk for everyone gives 0.25 if half have an event, and 0.09 if a tenth do."
    )
    label: Label | None = None
    span: ClassVar[tuple[float, float]] = (0, math.inf)
    same_for_both_labels: ClassVar[bool] = True

    @property
    def words(self) -> str:
        return "mean squared error"

    @property
    def needs(self) -> Needs:
        return Needs(decision=False, value="squared_error")


_STATISTICS: dict[str, Any] = {
    "selection_rate": SelectionRate,
    "tpr": Tpr,
    "fpr": Fpr,
    "fnr": Fnr,
    "tnr": Tnr,
    "precision": Precision,
    "npv": Npv,
    "accuracy": Accuracy,
    "auc": Auc,
    "calibration_error": CalibrationError,
    "mean": Mean,
    "median": Median,
    "quantile": Quantile,
    "mean_error": MeanError,
    "absolute_error": AbsoluteError,
    "squared_error": SquaredError,
}

_OWN_CLASSES: dict[str, type[Criterion]] = {
    "selection_rate_gap": SelectionGap,
    "selection_gap": SelectionGap,
    "impact_ratio": ImpactRatio,
    "odds_gap": OddsGap,
    "smd": Smd,
    "mean_error_ratio": MeanErrorRatio,
}
_FORMS: list[Any] = [forms(name, statistic) for name, statistic in _STATISTICS.items()]

CRITERIA: Mapping[str, type[Criterion]] = ChainMap(_OWN_CLASSES, *_FORMS)
