"""Facts about a table's columns, each of which is asked of the source once."""

import math
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from fairspec.core import limits, numbers
from fairspec.core.expressions import ONE, Column, Expr, Number, Text
from fairspec.core.queries import Query, Source
from fairspec.core.tallies import Tally
from fairspec.diagnostics import InputError

Columns = frozenset[Column]
_COLUMNS_IN_A_PASS = 20  # each takes up to two of the 64 keys that Spark can group by
_ROWS_GLANCED_AT = 100


@dataclass(frozen=True)
class Contents:
    """What a column holds."""

    has_fractions: bool
    may_count: bool
    """Counts are whole numbers from 0 up, and not only 0 and 1. Some may be blank, or withheld as in `<5`."""
    is_row_number: bool


@dataclass
class Survey:
    source: Source
    _combinations: dict[tuple[Columns, int | None], int] = field(default_factory=dict)
    _contents: dict[Column, Contents] = field(default_factory=dict)

    @cached_property
    def columns(self) -> list[Column]:
        """The columns that can be read. A frame's others may hold anything."""
        columns = []
        for index in range(len(self.source.columns)):
            with suppress(InputError):
                columns.append(self.source.column(index))
        return columns

    def combinations(self, sets: Sequence[Columns], first_rows: int | None = None) -> list[int]:
        """Return how many combinations of values each set of columns has, in all the rows or in the first."""
        if new := [one for one in dict.fromkeys(sets) if (one, first_rows) not in self._combinations]:
            found = self.source.distinct([list(map(_key, _in_order(one))) for one in new], first_rows)
            self._combinations |= {(one, first_rows): count for one, count in zip(new, found)}
        return [self._combinations[one, first_rows] for one in sets]

    def values(self, columns: Sequence[Column]) -> dict[Column, int]:
        """Return how many values each column has."""
        return dict(zip(columns, self.combinations([frozenset([column]) for column in columns])))

    def show_fractions(self, columns: Sequence[Column]) -> Columns:
        """Return the columns that have a fraction in their first rows. Others may have one further on."""
        first = self.source.head(list(map(_key, columns)), _ROWS_GLANCED_AT) if columns else []
        by_column = zip(columns, zip(*first))
        return frozenset(column for column, values in by_column if any(_number(value) % 1 > 0 for value in values))

    def contents(self, columns: Sequence[Column]) -> dict[Column, Contents]:
        """Return what some columns hold. One with more values than a tally can have is left out."""
        values = self.values(columns)
        listable = [column for column in columns if values[column] <= limits.COMBINATIONS]
        if new := [column for column in listable if column not in self._contents]:
            at_once = min(_COLUMNS_IN_A_PASS, limits.COMBINATIONS // max(values[column] for column in new))
            for start in range(0, len(new), at_once):
                some = new[start : start + at_once]
                tallies = self.source.run([Query.of([_key(column)]) for column in some])
                self._contents |= zip(some, map(_contents, tallies))
        return {column: self._contents[column] for column in listable}


def _key(column: Column) -> Expr:
    """An engine is slow to spell a float."""
    return Number(column, ".") if column.kind in ("float32", "float64") else Text(column)


def _in_order(columns: Iterable[Column]) -> list[Column]:
    return sorted(columns, key=lambda column: column.index)


def _contents(tally: Tally) -> Contents:
    """Read the tally of one column, whose values are v."""
    (coded,) = tally.axes.values()
    number_v = coded.each(list(map(_number, coded.values)))
    rows = tally.sums[ONE].sum()
    is_number_v = np.isfinite(number_v)
    rows_v = tally.sums[ONE][is_number_v]
    number_v = number_v[is_number_v]
    has_fractions = bool((number_v % 1).any())
    is_mostly_whole = rows_v.sum() > rows / 2 and not has_fractions
    return Contents(
        has_fractions=has_fractions,
        may_count=bool(is_mostly_whole and number_v.min() >= 0 and number_v.max() > 1),
        is_row_number=bool(len(tally) == rows and number_v.sum() <= rows * (rows + 1) / 2),
    )


def _number(value: object) -> float:
    """Return NaN for a value that is no number. In `1,234`, the comma sets off thousands."""
    for mark in ".", ",":
        if (number := numbers.parse(str(value), mark)) is not None:
            return number
    return math.nan
