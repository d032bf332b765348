"""A column with what the policy says of it, and the one judgement of which of its values are sound."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from itertools import pairwise

import numpy as np

from fairspec.core.expressions import Blank, Column, Expr, Operand, Text, call, case
from fairspec.core.tables import BoolArray, IntArray
from fairspec.data.cells import Cells
from fairspec.data.names import MARKERS, is_numeral, meaning
from fairspec.diagnostics import listing
from fairspec.guards import codes
from fairspec.guards.table import MISSING_CODE, MISSING_MARKER, NEAR_TWINS
from fairspec.language.words import spell

# Each range of ordinary numbers is known by a number in it that is no code.
_VERY_NEGATIVE, _NEGATIVE, _UP_TO_ONE, _SMALL = -codes.SIZES[0], -2, 0, 2
# These two states are no number at all.
_NO_NUMBER, _EMPTY = 3, 4


class Flaw(IntEnum):
    """Why a value cannot be taken as it stands. All are negative, so that a code or a verdict can share an array."""

    NONE = 0
    BLANK = -1
    MALFORMED = -2
    MARKER = -3
    CODE = -4
    UNDECLARED = -5
    TWIN = -6


@dataclass(frozen=True)
class Field:
    """The sets hold folded text. `declared` are all the values that the policy lists for the column, anywhere."""

    column: Column
    values: tuple[str, ...] | None = None
    """From a `column` statement: any other value is an error."""
    unknown: frozenset[str] = frozenset()
    declared: frozenset[str] = frozenset()

    @property
    def text(self) -> Text:
        return Text(self.column)

    def declaration(self, values: Iterable[str]) -> str:
        """Return the statement that lists these as the column's values."""
        return f"column {spell(self.column.name)} {{ values = [{', '.join(map(spell, values))}] }}"

    def flaw(self, text: str, accepted: Collection[str]) -> Flaw:
        """Judge a value's `meaning`."""
        if not text or text in self.unknown:
            return Flaw.BLANK
        if text in self.declared:
            return Flaw.NONE
        if self.values is not None:
            return Flaw.UNDECLARED
        return Flaw.MARKER if text in MARKERS and MISSING_MARKER.is_on(accepted) else Flaw.NONE

    def refuse(self, cells: Cells, flaw_c: IntArray, among_c: BoolArray, expected: str = "a number") -> None:
        """Stop at the first kind of flaw among some cells."""
        name = spell(self.column.name)
        as_unknown = f"declare it with `column {name} {{ unknown = [...] }}`, which makes it a blank"
        among = {flaw: among_c & (flaw_c == flaw) for flaw in Flaw}
        column = self.column

        cells.object_to(among[Flaw.MARKER], MISSING_MARKER, column, "seems to mark a missing value", as_unknown)
        problem = "has a number that seems to be a code for a missing value"
        cells.object_to(among[Flaw.CODE], MISSING_CODE, column, problem, as_unknown)

        hint = f"rewrite it as one or, if it stands for a missing value, {as_unknown}"
        cells.refuse(among[Flaw.MALFORMED], "bad-value", column, f"is not {expected}", hint)

        problem = "has a value that its `column` statement does not list"
        cells.refuse(among[Flaw.UNDECLARED], "unknown-value", column, problem, f"it lists {listing(self.values or ())}")

        hint = f"spell them alike or, if they do differ, list both in `column {name} {{ values = [...] }}`"
        cells.object_to(
            among[Flaw.TWIN], NEAR_TWINS, column, "has another spelling of a value that the policy names", hint
        )

        cells.refuse(among[Flaw.BLANK], "blank", column, "is blank", self.leaving_out)

    @property
    def leaving_out(self) -> str:
        return f"to leave such rows out, add `{spell(self.column.name)} != blank` to each rule's `where`, or to --where"


@dataclass(frozen=True)
class Numbers:
    """A field that is read as numbers."""

    field: Field
    number: Expr

    @cached_property
    def _is_unknown(self) -> Expr | None:
        texts = [text for text in sorted(self.field.unknown) if is_numeral(text) and "," not in text]
        unknown = [self.field.column.rounded(float(text)) for text in texts]
        return self.number.equals(*unknown) if unknown else None

    @property
    def known(self) -> Expr:
        """The number, which is missing where the policy calls it unknown."""
        return case([(self._is_unknown, None)], self.number) if self._is_unknown else self.number

    @property
    def doubtful(self) -> Expr:
        """A quick test that holds wherever a value could be flawed. If it holds nowhere, `validate` finds nothing."""
        number = self.number
        is_whole = call("floor", number).equals(number)
        return self.known.missing | (is_whole & ((number < 0) | (number >= min(codes.POSITIVE))))

    @cached_property
    def _state(self) -> Expr:
        """A possible code itself, or else the range that the number is in, or why there is no number."""
        number = self.number
        column = self.field.column
        negative = case(
            [(number.equals(*codes.NEGATIVE), number), (number <= _VERY_NEGATIVE, _VERY_NEGATIVE)], _NEGATIVE
        )
        steps: list[tuple[Expr, Operand]] = [(self._is_unknown, _EMPTY)] if self._is_unknown else []
        steps += [(number < 0, negative), (number <= 1, _UP_TO_ONE), (number < codes.SIZES[0], _SMALL)]
        steps.append((number.equals(*codes.POSITIVE), number))
        steps += [(number < end, start) for start, end in pairwise(codes.SIZES)]
        return case([*steps, (~number.missing, codes.SIZES[-1]), (Blank(column), _EMPTY)], _NO_NUMBER)

    @cached_property
    def word(self) -> Expr | None:
        """The text of what is no number, in a column that can hold any."""
        textual = self.field.column.kind in ("text", "other")
        return case([(self.number.missing, self.field.text)]) if textual else None

    @property
    def keys(self) -> tuple[Expr, ...]:
        return (self._state,) if self.word is None else (self._state, self.word)

    def flaws(self, cells: Cells) -> IntArray:
        states = cells[self._state]
        flaw_c = states.each([self._judge(state, states.values, cells.accepted) for state in states.values])
        if self.word is not None:
            words = cells[self.word]
            found = [self.field.flaw(meaning(word), cells.accepted) for word in words.values]
            own_c = words.each([flaw if flaw in (Flaw.BLANK, Flaw.MARKER) else Flaw.MALFORMED for flaw in found])
            flaw_c = np.where(flaw_c == Flaw.MALFORMED, own_c, flaw_c)
        return flaw_c

    def _judge(self, state: float, states: Collection[float], accepted: Collection[str]) -> Flaw:
        if state in (_NO_NUMBER, _EMPTY):
            return Flaw.BLANK if state == _EMPTY else Flaw.MALFORMED
        if not MISSING_CODE.is_on(accepted) or f"{state:.0f}" in self.field.declared:
            return Flaw.NONE
        ordinary = set(states) - {_NO_NUMBER, _EMPTY, *codes.POSITIVE, *codes.NEGATIVE}
        is_code = codes.is_code(state, min(ordinary, default=0), max(ordinary, default=state))
        return Flaw.CODE if is_code else Flaw.NONE

    def mostly_above_one(self, cells: Cells) -> bool:
        state_c = cells.codes(self._state)
        above_c = (state_c >= _SMALL) & (state_c != _NO_NUMBER) & (state_c != _EMPTY)
        return bool(cells.rows_c[above_c].sum() > cells.rows_c.sum() / 2)

    def validate(self, cells: Cells, among_c: BoolArray) -> None:
        """Refuse whatever is not a sound number."""
        flaw_c, column = self.flaws(cells), self.field.column
        self.field.refuse(cells, flaw_c, among_c & (flaw_c != Flaw.BLANK))
        zero = f"`column {spell(column.name)} {{ blank_means = 0 }}`"
        hint = f"{self.field.leaving_out}; if a blank stands for 0, as for no bonus, declare {zero}"
        cells.refuse(among_c & (flaw_c == Flaw.BLANK), "blank", column, "is blank", hint)

    def refuse_codes(self, cells: Cells, among_c: BoolArray) -> None:
        """Refuse only the numbers that seem to be codes for a missing value."""
        flaw_c = self.flaws(cells)
        self.field.refuse(cells, flaw_c, among_c & (flaw_c == Flaw.CODE))
