"""How many people each row stands for: counts, survey weights and totals."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from fairspec.core.expressions import ONE, Blank, Expr, Number, call, case, first_of, lift, total
from fairspec.core.tables import BoolArray, FloatArray
from fairspec.core.tallies import THIRD, Sum
from fairspec.core.text import fold
from fairspec.data.cells import Cells

_FRACTIONAL = "is not a whole number of people"
_PROBLEMS = ("is blank", "is not a number", "is negative", _FRACTIONAL)
_LARGEST = 1e50  # so that sums of fourth powers stay finite
OTHER = "other"
"""The label of those in `total` whom no column of a `count` map counts."""


@dataclass(frozen=True, eq=False)
class Amounts:
    """`parts` count the people with each label, and `count` is then their `total`, if it is given.

    `totals` are the outcome totals and the prediction totals, if the data has that shape.
    """

    count: Number | None = None
    weight: Number | None = None
    parts: Mapping[str, Number] | None = None
    totals: tuple[Number, ...] = ()

    @cached_property
    def people(self) -> Expr:
        """How many people a row stands for. Like every amount, it is 0 on a flawed row."""
        if self.totals or self.count:
            return _sound(self.count or self.totals[0])
        return total(list(map(_sound, self.parts.values()))) if self.parts else ONE

    @cached_property
    def each(self) -> Expr:
        """The weight of one of a row's people."""
        return _sound(self.weight) if self.weight else ONE

    def terms(self, value: Expr | None = None) -> dict[Sum, Expr]:
        """Return the terms of the sums that a criterion gets."""
        weight, square = self.people * self.each, self.people * self.each * self.each
        terms = {Sum.PEOPLE: self.people, Sum.WEIGHT: weight, Sum.SQUARE: square}
        if self.weight:
            terms[Sum.FOURTH] = square * self.each * self.each
        if value is not None:
            terms |= {Sum.VALUE: weight * value, Sum.VALUE_SQUARED: weight * value * value}
            terms |= {Sum.SQUARE_VALUE: square * value, Sum.SQUARE_VALUE_SQUARED: square * value * value}
            squared = value * value
            terms |= {Sum.VALUE_CUBED: weight * value * squared, Sum.VALUE_FOURTH: weight * squared * squared}
            cube = square * self.each
            terms |= dict(zip(THIRD, (cube, cube * value, cube * value * value, cube * value * squared)))
        return terms

    @cached_property
    def sums(self) -> tuple[Expr, ...]:
        parts = [count * self.each for count in self.by_label.values()]
        return *self.terms().values(), *map(_sound, self.totals), *parts

    @cached_property
    def _flaws(self) -> dict[Number, Expr]:
        """For each column, the position of its first problem."""
        whole = [*filter(None, [self.count]), *(self.parts or {}).values()]
        return {
            number: first_of(
                Blank(number.column),
                number.missing | (abs(number) >= _LARGEST),
                number < 0,
                call("%", number, 1) > 0 if number in whole else ONE < 0,
            )
            for number in [*whole, *filter(None, [self.weight]), *self.totals]
        }

    @cached_property
    def _excess(self) -> Expr | None:
        return first_of(total(list(self.parts.values())) > self.count) if self.parts and self.count else None

    @property
    def keys(self) -> tuple[Expr, ...]:
        return *self._flaws.values(), *filter(None, [self._excess])

    def validate(self, cells: Cells, among_c: BoolArray) -> None:
        for number, key in self._flaws.items():
            for at, problem in enumerate(_PROBLEMS):
                hint = "for fractions of people, use `weight`" if problem == _FRACTIONAL else None
                cells.refuse(among_c & (cells.codes(key) == at), "bad-count", number.column, problem, hint)
        if self._excess and self.count:
            problem, hint = "is less than the people whom `count` gives", "`total` counts everyone, selected or not"
            cells.refuse(among_c & (cells.codes(self._excess) == 0), "bad-count", self.count.column, problem, hint)

    def people_c(self, cells: Cells) -> FloatArray:
        return cells.sum(self.people)

    def weight_c(self, cells: Cells) -> FloatArray:
        return cells.sum(self.people * self.each)

    def square_c(self, cells: Cells) -> FloatArray:
        return cells.sum(self.people * self.each * self.each)

    def totals_c(self, cells: Cells) -> list[FloatArray]:
        return [cells.sum(_sound(number)) for number in self.totals]

    def occupied_c(self, cells: Cells) -> BoolArray:
        return sum(self.totals_c(cells), self.weight_c(cells)) > 0

    @cached_property
    def by_label(self) -> dict[str, Expr]:
        """How many of a row's people have each label of a `count` map."""
        counts = {str(label): _sound(part) for label, part in (self.parts or {}).items()}
        if counts and self.count:
            counts = {label: count for label, count in counts.items() if fold(label) != OTHER}
            counts[OTHER] = call("greatest", self.people - total([lift(0), *counts.values()]), 0)
        return counts


def _sound(number: Number) -> Expr:
    return case([((number >= 0) & (number < _LARGEST), number)], 0)
