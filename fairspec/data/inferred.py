"""A group that is given by probabilities, as when race is inferred from a surname and an address."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fairspec.core.expressions import Blank, Column, Expr, Number, call, first_of, lift, total
from fairspec.core.tables import BoolArray
from fairspec.core.tallies import Coded
from fairspec.data.cells import Cells
from fairspec.data.names import BLANK, Named
from fairspec.data.variables import Variable
from fairspec.diagnostics import listing

_SUM_TOLERANCE = 0.1  # six probabilities that are rounded to 0.02 can miss by 0.06
_SUM_HINT = "leave all blank where nothing is known; to give only some groups, use a map: `{ black = r_black }`"
_ALL_BLANK, _MALFORMED, _OUTSIDE, _WRONG_SUM = range(4)


@dataclass(frozen=True)
class Inferred(Variable):
    """As a variable it has one name, for everyone who has probabilities. `measure.memberships` divides them up.

    `compared` are the names that a rule compares. If `partial`, the columns may leave out some groups.
    """

    names: tuple[str, ...]
    numbers: tuple[Number, ...]
    compared: tuple[str, ...]
    partial: bool
    known: Variable | None

    @cached_property
    def shares(self) -> tuple[Expr, ...]:
        """Each group's probability; and last, if the columns are partial, what they leave."""
        return (*self.numbers, call("greatest", lift(1) - total(self.numbers), 0)) if self.partial else self.numbers

    @cached_property
    def keys(self) -> tuple[Expr, ...]:
        blank: Expr = Blank(self.numbers[0].column)
        for number in self.numbers[1:]:
            blank &= Blank(number.column)
        whole = total(self.numbers)
        outside = (call("least", *self.numbers, 0) < 0) | (call("greatest", *self.numbers, 0) > 1)
        wrong_sum = (whole - 1 if self.partial else abs(whole - 1)) > _SUM_TOLERANCE
        state = first_of(blank, whole.missing, outside, wrong_sum)
        return (state, self.likeliest, *self.known.keys) if self.known else (state,)

    @cached_property
    def likeliest(self) -> Expr:
        """The place of a row's highest probability among the `shares`."""
        return first_of(*(share >= call("greatest", *self.shares, 0) for share in self.shares))

    @property
    def column(self) -> Column:
        return self.numbers[0].column

    def read(self, cells: Cells, among_c: BoolArray) -> Named:
        state_c = cells.codes(self.keys[0])
        columns = listing(number.column.name for number in self.numbers)
        for state, problem, hint in (
            (_MALFORMED, "are not all numbers", "write 0 for no chance, and leave all blank where nothing is known"),
            (_OUTSIDE, "are not all between 0 and 1", "give shares, or write the per cent sign"),
            (_WRONG_SUM, "are far from summing to 1", _SUM_HINT),
        ):
            cells.refuse(
                among_c & (state_c == state), "bad-value", None, f"the probabilities in {columns} {problem}", hint
            )
        return Named(np.where(state_c == _ALL_BLANK, BLANK, 0), ("",))

    def true_groups(self, cells: Cells, among_c: BoolArray) -> Coded:
        """Return each cell's place among the `shares`, or one past them where the true group is not known."""
        assert self.known
        named = self.known.read(cells, among_c)
        code_c = named.recoded(self.names)
        other_c = (code_c == BLANK) & (named.code_c != BLANK)
        if not self.partial:
            hint = (
                f"the probabilities are for {listing(self.names)}; list a non-answer in the group's `unknown`, or pair "
                'each spelling with its column, as in `probabilities = { "African-American" = r_black, … }`'
            )
            cells.refuse(among_c & other_c, "unknown-value", self.known.column, "has a group with no probability", hint)
        code_c = np.where(named.code_c == BLANK, len(self.shares), np.where(other_c, len(self.names), code_c))
        return Coded(code_c, range(len(self.shares) + 1))
