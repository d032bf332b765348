"""A criterion made of two parts: a statistic, which says what is measured, and a form, which compares it.

A class that inherits from one of each is a criterion. Nothing here loads NumPy until something is measured.
"""

import math
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from typing import TYPE_CHECKING, Any, ClassVar

from fairspec.core.brackets import Direction
from fairspec.measure.criteria import Clause, Criterion, Form
from fairspec.measure.measurement import Context, Measurement, Unit

if TYPE_CHECKING:
    from fairspec.core.tables import Counts
    from fairspec.core.tallies import Tally
    from fairspec.measure.comparisons import Comparison
    from fairspec.measure.series import Series


class Statistic(Criterion):
    """A figure that each group has. Its docstring's first line names it, as in "The share that is given a label"."""

    span: ClassVar[tuple[float, float]] = (0, 1)
    """The least and the greatest figure, which may be infinite."""
    figure_unit: ClassVar[Unit] = "share"
    worst: ClassVar[Direction] = ">="
    """How a level is usually bounded. A `report` across groups gives the worst group in this direction."""
    is_mean: ClassVar[bool] = False
    """Whether the figure is a mean over people, so that `given` can pool it over strata."""
    worsens_with_groups: ClassVar[bool] = True

    @abstractmethod
    def series(self, tally: "Tally") -> Iterable["Series"]:
        """Yield the figures that are compared, such as one for each label. The value is that of the worst."""

    @abstractmethod
    def compared(self, tally: "Tally", context: Context) -> "Comparison":
        """Supplied by the form."""

    def supports(self, clause: Clause) -> bool:
        if clause in ("given", "paired by"):
            return self.grouped and self.is_mean and not self.needs.quantiles
        if clause in ("any", "probabilities"):
            return not (self.needs.score or self.needs.quantiles)
        return clause in ("across", "sequential") or (clause in ("against reference", "one side") and self.grouped)

    def measure(self, counts: "Counts", context: Context) -> Measurement:
        from fairspec.core.tallies import Tally

        return self._measure(Tally.of(counts), context)

    def measure_tally(self, tally: "Tally", context: Context) -> Measurement:
        if type(self).measure is not Statistic.measure:  # a subclass reads the counts in a way of its own
            return super().measure_tally(tally, context)
        return self._measure(tally, context)

    def _measure(self, tally: "Tally", context: Context) -> Measurement:
        from fairspec.measure.series import favourable_first
        from fairspec.measure.subjects import Subject, measure

        subject = Subject(tally, favourable_first(self.series(tally), context.favourable), self.span, self.figure_unit)
        return measure(subject, self.compared(tally, context), self.unknown(context), context)


class Level(Statistic):
    """{}: for everyone, or in each group."""

    comparison: ClassVar[Form | None] = "level"
    directions: ClassVar[tuple[Direction, ...]] = ("<=", ">=")
    grouped: ClassVar[bool] = False

    @property
    def range(self) -> tuple[float, float]:
        return self.span

    def compared(self, tally: "Tally", context: Context) -> "Comparison":
        from fairspec.measure.comparisons import HighestLevel, LowestLevel

        return HighestLevel() if (context.direction or self.worst) == "<=" else LowestLevel()


class Gap(Statistic):
    """{}: the highest group's minus the lowest."""

    comparison: ClassVar[Form | None] = "gap"

    @property
    def range(self) -> tuple[float, float]:
        return 0, self.span[1] - self.span[0]

    def compared(self, tally: "Tally", context: Context) -> "Comparison":
        from fairspec.measure.comparisons import Difference

        return Difference(context.side)


class Ratio(Statistic):
    """{}: the lowest group's over the highest."""

    comparison: ClassVar[Form | None] = "ratio"
    directions: ClassVar[tuple[Direction, ...]] = (">=",)

    @classmethod
    def directions_under(cls, reference: bool) -> tuple[Direction, ...]:
        """An upper limit is on the highest group over the reference."""
        return (*cls.directions, "<=") if reference else cls.directions

    def range_under(self, reference: bool) -> tuple[float, float]:
        return (0, math.inf) if reference else self.range

    def compared(self, tally: "Tally", context: Context) -> "Comparison":
        from fairspec.measure.comparisons import HighestQuotient, Quotient

        looks_up = context.direction == "<=" or context.side == "above"
        return HighestQuotient() if looks_up and context.reference is not None else Quotient()


def forms(name: str, statistic: type[Statistic]) -> Mapping[str, type[Criterion]]:
    """Return a statistic's three criteria: `name`, `name_gap` and `name_ratio`."""
    return _Forms(statistic, {name: Level, f"{name}_gap": Gap, f"{name}_ratio": Ratio})


class _Forms(Mapping[str, type[Criterion]]):
    """Each class is made when it is first looked up, as making them all would slow every command's start."""

    def __init__(self, statistic: type[Statistic], by_name: Mapping[str, Any]) -> None:
        self._statistic = statistic
        self._by_name = by_name

    def __getitem__(self, name: str) -> type[Criterion]:
        return _joined(self._statistic, self._by_name[name])

    def __iter__(self) -> Iterator[str]:
        return iter(self._by_name)

    def __len__(self) -> int:
        return len(self._by_name)


@cache
def _joined(statistic: type[Statistic], form: type[Statistic]) -> type[Criterion]:
    what = (statistic.__doc__ or statistic.__name__).strip().splitlines()[0].removesuffix(".")
    body = {
        "__doc__": str(form.__doc__).format(what),
        "__module__": statistic.__module__,
        # No module holds the class by name, so a pickle names its two parts.
        "__reduce__": lambda self: (_blank, (statistic, form), self.__getstate__()),
        "unit": "share" if form is Ratio else statistic.figure_unit,
    }
    return type(statistic.__name__ + form.__name__, (statistic, form), body)


def _blank(statistic: type[Statistic], form: type[Statistic]) -> Criterion:
    return object.__new__(_joined(statistic, form))
