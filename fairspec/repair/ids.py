"""The ids from which decisions are drawn. Suffix c is the cell."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import Self

from fairspec import guards
from fairspec.core.expressions import Blank, Column, Expr, Number, Person, call, case
from fairspec.core.tables import BoolArray
from fairspec.data.binder import Binder
from fairspec.data.cells import Cells
from fairspec.guards import Concern
from fairspec.guards.table import SHARED_IDS

_LONG_ID = 1e11  # from here a spreadsheet keeps six digits
_LARGEST_WHOLE = 9e18  # a longer id is hashed, however it is written
_LEAST_ROUND = 10  # rows; one id in a million ends in six zeros by chance


class _Form(IntEnum):
    BLANK = 0
    SHORT = 1
    """Or no number at all."""
    LONG = 2
    ROUND = 3
    """Long, and ending in six zeros."""
    EXPONENT = 4
    """Round, and written as `1.2345E+15`."""


@dataclass(frozen=True)
class Ids:
    column: Column

    @property
    def person(self) -> Person:
        return Person(self.column)

    @cached_property
    def keys(self) -> tuple[Expr]:
        number = Number(self.column, None)
        # The `Person` of an id that is written in digits is its number.
        as_exponent = (number < _LARGEST_WHOLE) & ~self.person.equals(number)
        steps: list[tuple[Expr, int]] = [
            (Blank(self.column), _Form.BLANK.value),
            (number.otherwise(0) < _LONG_ID, _Form.SHORT.value),
            (call("%", number, 1e6) > 0, _Form.LONG.value),
            (as_exponent, _Form.EXPONENT.value),
        ]
        return (case(steps, _Form.ROUND.value),)

    @classmethod
    def of(cls, binder: Binder, name: str) -> Self:
        return cls(binder.column(name))

    def validate(self, cells: Cells, among_c: BoolArray, accepted: Collection[str]) -> None:
        """Refuse blank ids and rounded ones, on behalf of a policy."""
        self.refuse_blanks(cells, among_c)
        guards.refuse(self.concerns(cells, among_c), accepted)

    def refuse_blanks(self, cells: Cells, among_c: BoolArray) -> None:
        hint = "each person needs an id, from which their decision is drawn"
        cells.refuse(among_c & (cells.codes(self.keys[0]) == _Form.BLANK), "blank", self.column, "is blank", hint)

    def concerns(self, cells: Cells, among_c: BoolArray) -> Iterator[Concern]:
        form_c = cells.codes(self.keys[0])
        rounded_c = among_c & (form_c >= _Form.ROUND)
        if cells.rows_c[rounded_c].sum() < max(_LEAST_ROUND, cells.rows_c[among_c & (form_c == _Form.LONG)].sum()):
            rounded_c &= form_c == _Form.EXPONENT
        if rounded_c.any():
            problem = "has ids that a spreadsheet seems to have rounded, so that many people would share one draw"
            yield SHARED_IDS.found(cells.fault(rounded_c, self.column, problem))
