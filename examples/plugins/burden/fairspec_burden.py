"""A fairspec plugin with one criterion: are groups wrongly denied a label equally often?"""

from fairspec.hooks import hookimpl
from fairspec.sdk.criteria import Criterion
from fairspec.sdk.rates import Cells, Label, Rate, RateGap


class BurdenGap(RateGap):
    """The spread between groups of the share of everyone who deserves a label and does not get it."""

    def rate(self, cells: Cells, label: Label) -> Rate:
        return Rate(of=(cells.outcome == label) & (cells.prediction != label), among=cells.all)


@hookimpl
def fairspec_criteria() -> dict[str, type[Criterion]]:
    return {"burden_gap": BurdenGap}
