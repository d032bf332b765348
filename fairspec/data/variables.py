"""What gives each cell a name: a group, a label or a control."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Literal, Self

import numpy as np

from fairspec.core import limits
from fairspec.core.expressions import Column, Expr, bin_of, first_of
from fairspec.core.quantiles import Quantile
from fairspec.core.tables import BoolArray, IntArray
from fairspec.core.text import fold
from fairspec.data.cells import Cells
from fairspec.data.comparisons import FALSE, TRUE, Judge
from fairspec.data.conditions import Test
from fairspec.data.fields import Field, Flaw, Numbers
from fairspec.data.names import BLANK, Named, is_numeral, is_total, name_cells, skeleton, unique
from fairspec.data.sums import Summed
from fairspec.diagnostics import InputError, error, listing, suggest
from fairspec.guards import Guard
from fairspec.guards.table import MISSING_MARKER, NEAR_TWINS, SCORES_AS_LABELS, TOTALS_ROW
from fairspec.language.words import spell


class Variable(ABC):
    @property
    @abstractmethod
    def keys(self) -> tuple[Expr, ...]: ...

    @abstractmethod
    def read(self, cells: Cells, among_c: BoolArray) -> Named:
        """Return every cell's name. A value that cannot be one is an error, but only among `among_c`."""

    @property
    def column(self) -> Column | None:
        """The column that an error about it shows."""
        return None

    def peek(self, cells: Cells) -> Named:
        """Read, and refuse no cell."""
        return self.read(cells, ~cells.all_c)


@dataclass(frozen=True)
class Category(Variable):
    """A column's own values. A blank is an unknown group, and an error in any other role.

    `values` closes the list. `declare` is the policy text that would, for hints.
    """

    field: Field
    role: Literal["group", "label", "value"]
    values: Sequence[str] | None
    declare: str

    @property
    def keys(self) -> tuple[Expr, ...]:
        return (self.field.text,)

    @property
    def column(self) -> Column:
        return self.field.column

    @property
    def most(self) -> int:
        return limits.LABELS if self.role == "label" else limits.GROUPS

    def _too_many(self, source: str) -> InputError:
        message = f"{source}: column `{self.column.name}` has over {self.most:,} values, which is too many {self.role}s"
        return error("too-large", message, hint="is it an id or a measurement? Cut numbers with `bins` or a threshold")

    def read(self, cells: Cells, among_c: BoolArray) -> Named:
        named = name_cells(cells[self.field.text], cells.rows_c, self.values or (), self.field.unknown)
        if self.role != "group":
            self.field.refuse(cells, np.where(named.code_c == BLANK, Flaw.BLANK, Flaw.NONE), among_c)
        if self.values is not None:
            self._refuse_stray(cells, named, among_c & (named.code_c >= len(self.values)))
        elif among_c.any():
            self._refuse_doubtful(cells, named, among_c)
        return named

    def _refuse_stray(self, cells: Cells, named: Named, stray_c: BoolArray) -> None:
        values = self.values or ()
        if self.role == "label":
            cells.refuse(
                stray_c, "unknown-label", self.column, "has an unknown label", f"the labels are {listing(values)}"
            )
        hint = suggest(next(iter(named.among(stray_c)), ""), values)
        cells.refuse(stray_c, "unknown-value", self.column, f"has a value that is not in {self.declare}", hint)

    def _refuse_doubtful(self, cells: Cells, named: Named, among_c: BoolArray) -> None:
        """With no list of values, stop at those that are more likely a slip than a name."""
        found = named.among(among_c)
        if len(found) > self.most:
            raise self._too_many(cells.source.name)

        def refuse(suspects: Sequence[str], guard: Guard, problem: str, hint: str) -> None:
            if suspects := [name for name in suspects if fold(name) not in self.field.declared]:
                suspect_c = among_c & named.having(name in suspects for name in named.names)
                cells.object_to(suspect_c, guard, self.column, problem, hint)

        if markers := [name for name in found if self.field.flaw(fold(name), cells.accepted) == Flaw.MARKER]:
            unknown = f"`column {spell(self.column.name)} {{ unknown = [{', '.join(map(spell, markers))}] }}`"
            hint = f"declare {unknown} to make it a blank, or list it in {self.declare} as a real {self.role}"
            refuse(markers, MISSING_MARKER, "seems to mark a missing value", hint)
        if self.role == "group" or found[1:]:
            hint = f"delete it, or leave it out with `--where`; if it is a real {self.role}, list it in {self.declare}"
            refuse(list(filter(is_total, found)), TOTALS_ROW, "seems to have a row of totals", hint)
        if self.role == "label":
            hint = f"cut them, as in `yes if {spell(self.column.name)} >= 0.5 else no`, or list them in `labels`"
            fractions = [name for name in found if is_numeral(name) and not fold(name).lstrip("-").isdigit()]
            refuse(fractions, SCORES_AS_LABELS, "holds scores or measurements, not labels", hint)
        self._refuse_twins(cells, named, among_c)

    def _refuse_twins(self, cells: Cells, named: Named, among_c: BoolArray) -> None:
        seen: dict[str, str] = {}
        for name in named.among(among_c):
            if (twin := seen.setdefault(skeleton(name), name)) != name:
                pair = [among_c & named.having(other == one for other in named.names) for one in (twin, name)]
                rarer_c = min(pair, key=lambda some_c: cells.rows_c[some_c].sum())
                hint = f"spell them alike or, if they do differ, list both in {self.declare}"
                cells.object_to(rarer_c, NEAR_TWINS, self.column, f"has both `{twin}` and `{name}`", hint)


@dataclass(frozen=True)
class Bins(Variable):
    """Ranges of a number. `place` is the position of a row's range among the `names`."""

    numbers: Numbers
    place: Expr
    names: tuple[str, ...]

    @classmethod
    def between(cls, numbers: Numbers, edges: Sequence[Fraction], names: tuple[str, ...]) -> Self:
        return cls(numbers, bin_of(numbers.number, list(map(numbers.field.column.rounded, edges))), names)

    @classmethod
    def of_equal_size(cls, numbers: Numbers, cuts: Mapping[Fraction, Quantile], names: tuple[str, ...]) -> Self:
        """People with equal numbers stay together, on the side of a cut where most of them would fall."""
        tests = []
        for share, cut in cuts.items():
            are_below = cut.below + cut.at / 2 <= share * cut.total
            tests.append(numbers.number <= cut.low if are_below else numbers.number < cut.low)
        return cls(numbers, first_of(*tests), names)

    @property
    def keys(self) -> tuple[Expr, ...]:
        return self.place, *self.numbers.keys

    @property
    def column(self) -> Column:
        return self.numbers.field.column

    def read(self, cells: Cells, among_c: BoolArray) -> Named:
        flaw_c = self.numbers.flaws(cells)
        # A blank is an unknown group. A sum that lacks one part is refused, as that part is more likely 0.
        is_unknown_c = (flaw_c == Flaw.BLANK) & (not isinstance(self.numbers, Summed))
        self.numbers.field.refuse(cells, flaw_c, among_c & ~is_unknown_c)
        return Named(np.where(flaw_c < 0, BLANK, cells.codes(self.keys[0])), self.names)


@dataclass(frozen=True)
class Chained(Variable):
    """The name of the first test that holds. After them comes one more name or, in a `recode`, another variable.

    In a `recode`, a cell that a blank leaves in doubt has an unknown group.
    """

    names: tuple[str, ...]
    tests: tuple[Test, ...]
    rest: Variable | None = None

    @property
    def keys(self) -> tuple[Expr, ...]:
        return tuple(key for part in (*self.tests, self.rest) if part for key in part.keys)

    @property
    def column(self) -> Column | None:
        return self.rest.column if self.rest else None

    def read(self, cells: Cells, among_c: BoolArray) -> Named:
        step_c = np.full(len(cells), BLANK)
        left_c = cells.all_c
        for step, test in enumerate(self.tests):
            surely_c, possibly_c = test.bounds(cells)
            blank_c = [judge.verdicts(cells) == Flaw.BLANK for judge in test.judges.values() if self.rest]
            test.read(cells, among_c & left_c & ~np.logical_or.reduce([~cells.all_c, *blank_c]))
            step_c[left_c & surely_c] = step
            left_c = left_c & ~possibly_c
        rest = (
            self.rest.read(cells, among_c & left_c)
            if self.rest
            else Named(np.zeros(len(cells), np.intp), self.names[-1:])
        )
        names = unique([*self.names, *rest.names])
        return Named(np.where(left_c, rest.recoded(names), Named(step_c, self.names).recoded(names)), names)


@dataclass(frozen=True)
class OfVariable(Judge):
    """A comparison with a recoded group, which is about the group's values and not its column's."""

    variable: Variable

    @property
    def keys(self) -> tuple[Expr, ...]:
        return self.variable.keys

    def _matches(self, cells: Cells) -> IntArray:
        named = self.variable.peek(cells)
        wanted = set(map(fold, self.values))
        self._require_met(cells, [fold(value) in map(fold, named.names) for value in self.values], named.names)
        verdicts = [TRUE if fold(name) in wanted else FALSE for name in named.names]
        return np.array([*verdicts, Flaw.BLANK])[named.code_c]
