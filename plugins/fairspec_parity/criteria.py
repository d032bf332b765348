"""The rate criteria, each declared once."""

from collections.abc import Iterator
from typing import ClassVar

from fairspec.sdk.criteria import Criterion
from fairspec.sdk.rates import Cells, Label, Rate, RateGap, RateLevel, RateRatio


class TprGap(RateGap):
    """The spread between groups of how often people get the label that is truly theirs."""

    def rate(self, cells: Cells, label: Label) -> Rate:
        return Rate(of=cells.prediction == label, among=cells.outcome == label)


class FprGap(RateGap):
    """The spread between groups of how often people get a label that is not theirs."""

    def rate(self, cells: Cells, label: Label) -> Rate:
        return Rate(of=cells.prediction == label, among=cells.outcome != label)


class OddsGap(TprGap):
    """The spread between groups of how often people with each outcome get each label: equalized odds."""

    def rates(self, labels: tuple[Label, ...]) -> Iterator[Rate]:
        for true_positives in super().rates(labels):
            for label in labels:
                yield Rate(of=Cells.prediction == label, among=true_positives.among)


class SelectionGap(RateGap):
    """The spread between groups of the share that is given a label: demographic parity."""

    def rate(self, cells: Cells, label: Label) -> Rate:
        return Rate(of=cells.prediction == label, among=cells.all)


class AccuracyGap(RateGap):
    """The spread between groups of the share of correct predictions."""

    label: None = None

    def rate(self, cells: Cells, label: Label) -> Rate:
        return Rate(of=cells.prediction == cells.outcome, among=cells.all)


class PrecisionGap(RateGap):
    """The spread between groups of how often a label that is given is right."""

    def rate(self, cells: Cells, label: Label) -> Rate:
        return Rate(of=cells.outcome == label, among=cells.prediction == label)


class ImpactRatio(RateRatio):
    """The share that is given a label in the lowest group, over that in the highest."""

    favourable_by_default: ClassVar[bool] = True
    rate = SelectionGap.rate


class SelectionRate(RateLevel):
    """The share of everyone that is given a label: a floor or a capacity."""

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
