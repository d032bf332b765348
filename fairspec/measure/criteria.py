"""What a criterion is.

Modules of criteria do not postpone their annotations: pydantic would evaluate each one again for every subclass.
"""

from abc import abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, Literal, Self, get_args

from pydantic import BaseModel, ConfigDict

from fairspec.core.brackets import Direction
from fairspec.diagnostics import PluginError
from fairspec.measure.measurement import Context, GroupRate, Measurement, Unit

if TYPE_CHECKING:
    from fairspec.core.tables import Counts, Totals
    from fairspec.core.tallies import Tally
    from fairspec.measure.expected import Expected

__all__ = ["AnyLabel", "Clause", "Context", "Criterion", "Form", "GroupRate", "Measurement", "Needs", "Unit"]

Form = Literal["level", "gap", "ratio"]
Value = Literal["column", "error", "absolute_error", "squared_error"]
Clause = Literal[
    "across", "against reference", "one side", "given", "adjusting for", "paired by", "any", "probabilities",
    "sequential",
]  # fmt: skip


class AnyLabel(str):
    """Several labels that count as one, as under `favourable = [a, b]`."""

    members: tuple[str, ...]

    def __new__(cls, *members: str) -> Self:
        label = super().__new__(cls, " or ".join(members))
        label.members = members
        return label

    def __getnewargs__(self) -> tuple[str, ...]:  # type: ignore[override]
        return self.members


@dataclass(frozen=True)
class Needs:
    """What a criterion's tally must hold, beside the groups and their weights."""

    decision: bool = True
    outcome: bool = False
    score: bool = False
    """The score of the criterion's label: its bins as an axis, and the score itself as the value."""
    value: Value | None = None
    """The number that is summed. An error is the numeric prediction minus the numeric outcome.

    If the data has scores, the squared error is that of the score from an outcome of 0 or 1.
    """
    column: str | None = None
    edges: tuple[float, ...] | None = None
    """If given, the score or the column is binned at these, on the axis `SCORE`. A bin holds its upper edge."""
    quantiles: tuple[float, ...] = ()
    """Shares at which each group's exact quantile of the value is wanted. `distributions_of` reads them."""

    def __post_init__(self) -> None:
        if fault := self._fault():
            raise PluginError(f"a criterion has `Needs` that cannot be met: {fault}")

    def _fault(self) -> str | None:
        """Find what a tally cannot hold, so that nothing that is asked for is silently left out."""
        if self.value not in (None, *get_args(Value)):
            return f"`value` is one of {', '.join(get_args(Value))}"
        if (self.value == "column") != bool(self.column):
            return '`column` goes with `value="column"`, and each needs the other'
        if self.score and self.value:
            return "`score` and `value` exclude each other, as the score is then the value"
        if self.edges is not None and not (self.score or self.column):
            return "`edges` cut a number, so they need `score=True` or a `column`"
        if self.edges and list(self.edges) != sorted(set(self.edges)):
            return "`edges` must rise"
        if self.quantiles and not (self.value and all(0 < share < 1 for share in self.quantiles)):
            return "`quantiles` are shares between 0 and 1, of a `value`"
        return None


class Criterion(BaseModel):
    """A number that a rule bounds. Its fields are the arguments that a policy may give.

    A field named `label` is checked against the labels and arrives spelled as in the table.
    """

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    directions: ClassVar[tuple[Direction, ...]] = ("<=",)
    grouped: ClassVar[bool] = True
    """Whether a rule must name groups with `across`. With none, the table has one group: everyone."""
    favourable_by_default: ClassVar[bool] = False
    """Whether `label`, when not given, is the policy's `favourable`."""
    iterative: ClassVar[bool] = False
    """Whether `constrain` depends on `Expected.previous`, so that a fit repeats it while utility grows."""
    unit: ClassVar[Unit] = "share"
    """A share is shown in per cent."""
    comparison: ClassVar[Form | None] = None
    worsens_with_groups: ClassVar[bool] = False
    """Whether the value is that of the worst group or pair, so that comparing one more group cannot improve it."""
    same_for_both_labels: ClassVar[bool] = False
    """Whether the scores of either of two labels give the same value, so that a rule need not choose."""
    how_to_read: ClassVar[str] = ""
    """What a report says under a table of the figures, after the docstring's first line: a scale, or an example."""

    @property
    def term(self) -> str:
        """What a report calls each group's figure, with no label and no article, such as "selection rate".

        It is the statistic's `words`, if it has any.
        """
        return getattr(self, "words", "")

    @property
    def range(self) -> tuple[float, float]:
        """The least and the greatest value, which may be infinite."""
        return 0, 1

    def range_under(self, reference: bool) -> tuple[float, float]:
        """The range in a rule with or without `against reference`."""
        return self.range

    @classmethod
    def directions_under(cls, reference: bool) -> tuple[Direction, ...]:
        """The limits that a rule may have, with or without a reference."""
        return cls.directions

    def unknown(self, context: Context, *why: str) -> Measurement:
        """Return the measurement that knows nothing."""
        return Measurement(explanation=why).within(*self.range_under(context.reference is not None))

    @property
    def needs(self) -> Needs:
        return Needs(outcome=self.reads_outcomes)

    def supports(self, clause: Clause) -> bool:
        """Whether a rule may use this. `probabilities` is a group that is given by them."""
        return clause == "across" and self.grouped

    @property
    def reads_outcomes(self) -> bool:
        return True

    @property
    def shares_labels(self) -> bool:
        """Whether outcomes and predictions must use one vocabulary."""
        return self.reads_outcomes

    @property
    def enforceable(self) -> bool:
        """Whether `constrain` can hold a repair to this criterion."""
        return type(self).constrain is not Criterion.constrain

    @abstractmethod
    def measure(self, counts: "Counts", context: Context) -> Measurement:
        """Bracket the value. Every group has people, and a grouped criterion gets two groups or more."""

    def measure_tally(self, tally: "Tally", context: Context) -> Measurement:
        """What a check calls. The tally holds what `needs` asks for; by default it is read as `Counts`."""
        return self.measure(tally.counts(), context).within(*self.range_under(context.reference is not None))

    def measure_totals(self, totals: "Totals", context: Context) -> Measurement:
        """Bracket the value from totals alone. Not called if the criterion reads no outcomes."""
        return self.unknown(context, "Totals do not say which outcomes got which predictions.")

    def undefined(self, counts: "Counts") -> Iterable[str]:
        """Yield a phrase for each lack in these outcomes that leaves the value undefined for any decisions."""
        return ()

    def constrain(self, expected: "Expected") -> None:
        """Add linear constraints to `expected.block` that keep the value within `expected.limit`."""
        raise NotImplementedError
