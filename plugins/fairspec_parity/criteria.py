"""The rate criteria, each declared once."""

from collections.abc import Iterator
from typing import ClassVar

from fairspec.sdk.criteria import Criterion
from fairspec.sdk.rates import Cells, Label, Rate, RateGap, RateLevel, RateRatio


class TprGap(RateGap):
    """The spread between groups of P(prediction = y given outcome = y)."""

    def rate(self, cells: Cells, label: Label) -> Rate:
        return Rate(of=cells.prediction == label, among=cells.outcome == label)


class FprGap(RateGap):
    """The spread between groups of P(prediction = y given outcome ≠ y)."""

    def rate(self, cells: Cells, label: Label) -> Rate:
        return Rate(of=cells.prediction == label, among=cells.outcome != label)


class OddsGap(TprGap):
    """The spread between groups of every P(prediction = z given outcome = y): equalized odds."""

    def rates(self, labels: tuple[Label, ...]) -> Iterator[Rate]:
        for true_positives in super().rates(labels):
            for label in labels:
                yield Rate(of=Cells.prediction == label, among=true_positives.among)


class SelectionGap(RateGap):
    """The spread between groups of P(prediction = y): demographic parity."""

    def rate(self, cells: Cells, label: Label) -> Rate:
        return Rate(of=cells.prediction == label, among=cells.all)


class AccuracyGap(RateGap):
    """The spread between groups of the share of correct predictions."""

    label: None = None

    def rate(self, cells: Cells, label: Label) -> Rate:
        return Rate(of=cells.prediction == cells.outcome, among=cells.all)


class PrecisionGap(RateGap):
    """The spread between groups of P(outcome = y given prediction = y)."""

    def rate(self, cells: Cells, label: Label) -> Rate:
        return Rate(of=cells.outcome == label, among=cells.prediction == label)


class ImpactRatio(RateRatio):
    """The lowest group's P(prediction = y) over the highest group's."""

    favourable_by_default: ClassVar[bool] = True
    rate = SelectionGap.rate


class SelectionRate(RateLevel):
    """P(prediction = y) over everyone: a floor or a capacity."""

    rate = SelectionGap.rate


CRITERIA: dict[str, type[Criterion]] = {
    "tpr_gap": TprGap,
    "fpr_gap": FprGap,
    "odds_gap": OddsGap,
    "selection_gap": SelectionGap,
    "accuracy_gap": AccuracyGap,
    "precision_gap": PrecisionGap,
    "impact_ratio": ImpactRatio,
    "selection_rate": SelectionRate,
}
