"""`column NAME { sum = [...] }`: a number that is several columns added up, as total pay is."""

from dataclasses import dataclass
from functools import reduce
from typing import Self

import numpy as np

from fairspec.core.expressions import Column, Expr, Text, total
from fairspec.core.tables import BoolArray, IntArray
from fairspec.data.cells import Cells
from fairspec.data.fields import Field, Flaw, Numbers
from fairspec.diagnostics import InputError, error
from fairspec.language.words import span_of


def only_a_number(name: str) -> InputError:
    message = f"`{name}` is a sum of columns, which cannot be used here"
    hint = "a sum can follow `of` or `adjusting for`, be compared with a number, or be cut into a group's bins"
    return error("bad-column", message, span_of(name), hint)


@dataclass(frozen=True)
class _SummedField(Field):
    """Its `column` has the sum's name. An error points at the part that is at fault."""

    parts: tuple[Numbers, ...] = ()

    @property
    def text(self) -> Text:
        raise only_a_number(self.column.name)

    def refuse(self, cells: Cells, flaw_c: IntArray, among_c: BoolArray, expected: str = "a number") -> None:
        for part in self.parts:
            part.validate(cells, among_c & (flaw_c < 0))


@dataclass(frozen=True)
class Summed(Numbers):
    """It has the first flaw that any part has, so one blank part leaves the sum blank."""

    parts: tuple[Numbers, ...]

    @classmethod
    def of(cls, name: str, parts: tuple[Numbers, ...]) -> Self:
        column = Column(parts[0].field.column.index, name, "float64")
        return cls(_SummedField(column, parts=parts), total([part.known for part in parts]), parts)

    @property
    def keys(self) -> tuple[Expr, ...]:
        return tuple(key for part in self.parts for key in part.keys)

    @property
    def doubtful(self) -> Expr:
        return reduce(Expr.__or__, (part.doubtful for part in self.parts))

    def flaws(self, cells: Cells) -> IntArray:
        flaw_c = np.full(len(cells), Flaw.NONE)
        for part in self.parts:
            flaw_c = np.where(flaw_c < 0, flaw_c, part.flaws(cells))
        return flaw_c

    def validate(self, cells: Cells, among_c: BoolArray) -> None:
        for part in self.parts:
            part.validate(cells, among_c)

    def mostly_above_one(self, cells: Cells) -> bool:
        return any(part.mostly_above_one(cells) for part in self.parts)
