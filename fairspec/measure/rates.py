"""Statistics made from a rate: the share that some cells of a group's table hold of some others.

A subclass declares `rate`. Measuring it, its interval and its constraints all follow from that.
"""

from abc import abstractmethod
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, ClassVar

from fairspec.measure.cells import Cells, Label, Rate
from fairspec.measure.criteria import Clause
from fairspec.measure.forms import Gap, Level, Ratio, Statistic

if TYPE_CHECKING:
    from fairspec.core.tables import Counts
    from fairspec.core.tallies import Tally
    from fairspec.measure.expected import Expected
    from fairspec.measure.series import Series


class RateStatistic(Statistic):
    """With no `label`, the value is that of the worst label."""

    label: Label | None = None
    words: ClassVar[str] = ""
    """What a sentence calls the rate, such as "selection rate"."""
    is_mean: ClassVar[bool] = True

    @abstractmethod
    def rate(self, cells: Cells, label: Label) -> Rate:
        """Declare the rate for one label."""

    def rates(self, labels: tuple[Label, ...]) -> Iterator[Rate]:
        """Yield every rate that is compared. Override this for several rates to a label."""
        for label in labels if self.label is None else [self.label]:
            yield self.rate(Cells(), label)

    def distinct_rates(self, labels: tuple[Label, ...] = ("a", "b")) -> list[Rate]:
        """A rate may ignore the label. The default labels serve to see what a rate reads."""
        return list({str(rate): rate for rate in self.rates(labels)}.values())

    @property
    def reads_outcomes(self) -> bool:
        return any("outcome" in rate.of.reads | rate.among.reads for rate in self.rates(("a", "b")))

    @property
    def enforceable(self) -> bool:
        """A rate is linear in a repair's counts unless the decisions change its denominator."""
        return not any("prediction" in rate.among.reads for rate in self.distinct_rates())

    def supports(self, clause: Clause) -> bool:
        if clause == "adjusting for":  # a regression reads the declared rates, and no series of a subclass's own
            return self.grouped and type(self).series is RateStatistic.series
        return super().supports(clause)

    def series(self, tally: "Tally") -> Iterable["Series"]:
        from fairspec.measure.series import labels_of, of_rates

        return of_rates(self.distinct_rates(labels_of(tally)), tally)

    def undefined(self, counts: "Counts") -> Iterable[str]:
        from fairspec.measure.remarks import undefined

        return undefined(self.distinct_rates(counts.predictions), counts)

    def constrain(self, expected: "Expected") -> None:
        from fairspec.measure.constraints import constrain

        assert self.comparison
        constrain(self.distinct_rates(expected.counts.predictions), self.comparison, expected)


class RateGap(RateStatistic, Gap):
    """The highest group's rate minus the lowest."""


class RateRatio(RateStatistic, Ratio):
    """The lowest group's rate over the highest."""


class RateLevel(RateStatistic, Level):
    """One label's rate, for everyone or in each group."""

    favourable_by_default: ClassVar[bool] = True
