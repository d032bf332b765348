"""Statistics other than rates: the mean of a number, a quantile, and any smooth function of the counts."""

import math
from abc import abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, ClassVar

from fairspec.core.brackets import Direction
from fairspec.measure.cells import Cells, Label, Selection, quoted
from fairspec.measure.criteria import Clause, Needs
from fairspec.measure.forms import Gap, Statistic
from fairspec.measure.measurement import Context, Unit

if TYPE_CHECKING:
    from fairspec.core.tables import FloatArray
    from fairspec.core.tallies import Tally
    from fairspec.measure.comparisons import Comparison
    from fairspec.measure.series import Series


class MeanStatistic(Statistic):
    """The mean of the number that `needs.value` names."""

    span: ClassVar[tuple[float, float]] = (-math.inf, math.inf)
    figure_unit: ClassVar[Unit] = "number"
    unit: ClassVar[Unit] = "number"
    worst: ClassVar[Direction] = "<="
    is_mean: ClassVar[bool] = True

    @property
    @abstractmethod
    def words(self) -> str:
        """What a sentence calls the figure, such as "mean error"."""

    @property
    def reads_outcomes(self) -> bool:
        return False

    def supports(self, clause: Clause) -> bool:
        if clause == "adjusting for":  # a ratio takes the logarithm, which an error of 0 does not have
            has_model = self.comparison == "gap" or (self.comparison == "ratio" and self.needs.column is not None)
            return has_model and type(self).series is MeanStatistic.series
        return super().supports(clause)

    def series(self, tally: "Tally") -> Iterable["Series"]:
        from fairspec.measure.series import of_values

        return [of_values(self.words, tally)]


class StandardisedGap(MeanStatistic, Gap):
    """A gap in means, over everyone's standard deviation."""

    worsens_with_groups: ClassVar[bool] = False  # one more group changes the standard deviation

    def compared(self, tally: "Tally", context: Context) -> "Comparison":
        from fairspec.measure.comparisons import StandardisedDifference

        return StandardisedDifference.over(tally, context.side)


class ScoreStatistic(Statistic):
    """Sets a label's score beside whether the outcome is that label."""

    label: Label | None = None

    @property
    def needs(self) -> Needs:
        return Needs(decision=False, outcome=True, score=True)

    @property
    def shares_labels(self) -> bool:
        return False


class QuantileStatistic(Statistic):
    """The one quantile that `needs.quantiles` names. Its interval comes from order statistics, and it has no test."""

    span: ClassVar[tuple[float, float]] = (-math.inf, math.inf)
    figure_unit: ClassVar[Unit] = "number"
    unit: ClassVar[Unit] = "number"
    worst: ClassVar[Direction] = "<="

    @property
    def reads_outcomes(self) -> bool:
        return False

    def series(self, tally: "Tally") -> Iterable["Series"]:
        from fairspec.measure.distributions import of_quantile

        (share,) = self.needs.quantiles
        return [of_quantile(self.term, share, tally)]


class CountStatistic(Statistic):
    """A smooth function of a group's counts, which stays the same when they all double.

    With no `label`, the value is that of the worst label.
    """

    label: Label | None = None
    words: ClassVar[str]
    """What a sentence calls the figure, such as "F1 score"."""

    @abstractmethod
    def figure(self, count: Callable[[Selection], "FloatArray"], cells: Cells, label: Label) -> "FloatArray":
        """Return each group's figure. `count` gives each group's people in some cells.

        A figure that is not finite, as after a division by 0, is not measured.
        """

    def series(self, tally: "Tally") -> Iterable["Series"]:
        from fairspec.measure.series import labels_of, of_function

        for label in labels_of(tally) if self.label is None else [self.label]:
            figure = partial(self.figure, cells=Cells(), label=label)
            yield replace(of_function(f"{self.words} of {quoted(label)}", figure, tally), label=label)
