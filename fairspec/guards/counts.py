"""Telling a table of counts from a table of people, by its shape alone.

A table of counts has one row for each combination of its categories, beside a column of whole numbers. Read as one
row for each person, every combination weighs the same, which hides any gap. Real people repeat one another, so
the sign is that no two rows agree on the categories, although they fill the grid or chance would have made some agree.

The first rows serve only to rule out what all the rows would rule out too, so the order of the rows changes nothing.
"""

import math
import operator
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from fairspec.core.expressions import Column
from fairspec.core.queries import Source
from fairspec.diagnostics import InputError
from fairspec.guards.survey import Columns, Survey

_NEARLY_FULL = 0.75  # of the grid; a decision that follows from the other columns fills half of it at most
_TELLING_REPEATS = 8  # where chance gives this many on average, it gives none in one table of 3,000
_SPARSEST = 500  # combinations for each row; a sparser grid has few repeats, whatever its rows are
# Looking takes further passes, over columns that the policy does not read. These bound their cost in a long table.
_LONG_ROWS = 200_000
_MOST_COLUMNS = 20

Grid = tuple[Columns, ...]
"""Its axes. Most are one column, but a state's name, code and region are together one axis."""


@dataclass(frozen=True)
class Reading:
    """How a rule reads a table."""

    rows: int
    is_even: bool
    """Whether all the rule's cells have the same number of rows."""
    categories: Columns
    """The columns by which the rule tells rows apart."""
    results: Columns
    """Those of the categories that hold the decision or the outcome."""
    summed: Columns


class CountSearch:
    """Looks for the count in one source, and remembers what it has seen."""

    def __init__(self, source: Source) -> None:
        self._survey = Survey(source)
        self._found: dict[Reading, Column | None] = {}

    def count_column(self, reading: Reading) -> Column | None:
        """Return the unread column that seems to count people, if there is one."""
        if reading.rows > _LONG_ROWS and len(self._survey.source.columns) > _MOST_COLUMNS:
            return None
        if reading not in self._found:
            try:
                self._found[reading] = _Table(self._survey, reading).count_column()
            except InputError:  # a database may withhold a column that the policy does not need
                self._found[reading] = None
        return self._found[reading]


@dataclass(frozen=True)
class _Table:
    """A table as one rule reads it."""

    survey: Survey
    reading: Reading

    def count_column(self) -> Column | None:
        if not self._unread:
            return None
        possible = self._possible_categories()
        if self._is_too_sparse(_axes(self.reading.categories)):
            return None
        if not self._unrefuted([_axes([*self.reading.categories, *possible])]):
            return None
        grids = self._unrefuted(list(dict.fromkeys(self._grids(possible))))
        for grid in map(self._pruned, filter(self._holds_rows, grids)):
            if self._is_telling(grid) and (count := self._count_beside(grid)):
                return count
        return None

    @cached_property
    def _unread(self) -> list[Column]:
        read = self.reading.categories | self.reading.summed
        return [column for column in self.survey.columns if column not in read]

    @property
    def _first_rows(self) -> int:
        """So many rows show which columns have too many values to be categories, as an id has."""
        return min(self.reading.rows, 2 * self._most_values + 1)

    @property
    def _most_values(self) -> int:
        """A category has two rows for each value."""
        return (_LONG_ROWS if self._is_costly else self.reading.rows) // 2

    @property
    def _is_costly(self) -> bool:
        """In a long table that does not look like a full grid, scores and other measurements are not tried as axes."""
        return self.reading.rows > _LONG_ROWS and not self.reading.is_even

    def _in_first(self, sets: Sequence[Columns], rows: int) -> list[int]:
        return self.survey.combinations(sets, rows if rows < self.reading.rows else None)

    def _possible_categories(self) -> list[Column]:
        """Return the unread columns that may be categories, for all that the first rows show."""
        values = dict(zip(self.survey.columns, self._in_first(_axes(self.survey.columns), self._first_rows)))
        possible = [column for column in self._unread if values[column] <= self._most_values]
        measured = self.survey.show_fractions(possible) if self._is_costly else frozenset()
        return [column for column in possible if column not in measured]

    def _unrefuted(self, grids: Sequence[Grid]) -> list[Grid]:
        """Drop the grids in which two of the first rows agree. Among so many, people do even in the sparsest grid."""
        enough = min(self.reading.rows, math.isqrt(2 * _TELLING_REPEATS * _SPARSEST * self.reading.rows))
        found = self._in_first(list(map(_columns, grids)), enough)
        return [grid for grid, combinations in zip(grids, found) if combinations == enough]

    def _grids(self, possible: Sequence[Column]) -> Iterator[Grid]:
        """Yield the grids that might hold the rows. They may have categories that the rule does not read."""
        values = self.survey.values([*self.reading.categories, *possible])
        held = self.survey.contents([column for column in possible if 1 < values[column] <= self._most_values])
        held = {column: own for column, own in held.items() if not (self._is_costly and own.has_fractions)}
        # Words are the likeliest categories, and fractions the least likely.
        likeliest = sorted(held, key=lambda one: (held[one].has_fractions, held[one].may_count, values[one]))
        words = frozenset(column for column in held if not (held[column].has_fractions or held[column].may_count))
        orders = [_axes(likeliest)]
        if len(words) > 1:
            orders.append((words, *_axes(likeliest[len(words) :])))
        for axes in orders:
            yield from self._growing(axes)
            # A count with few values passes for a category.
            for count in (column for column in likeliest if held[column].may_count):
                yield from self._growing([axis for axis in axes if count not in axis])

    def _growing(self, axes: Sequence[Columns]) -> Iterator[Grid]:
        """Add the axes one by one to the rule's own, and yield the grids whose size may be right."""
        read = _axes(self.reading.categories)
        for more in range(len(axes) + 1):
            grid = (*read, *axes[:more])
            if self._is_too_sparse(grid):
                return
            if self._size(_axes(_columns(grid))) >= self.reading.rows:
                yield grid

    def _is_too_sparse(self, grid: Grid) -> bool:
        """Whether the first rows alone give a grid too many combinations."""
        return math.prod(self._in_first(grid, self._first_rows)) > _SPARSEST * self.reading.rows

    def _size(self, grid: Grid) -> int:
        return math.prod(self.survey.combinations(grid))

    def _holds_rows(self, grid: Grid) -> bool:
        """Whether each row has a place of its own in a grid, which is not too sparse."""
        rows = self.reading.rows
        return rows <= self._size(grid) <= _SPARSEST * rows and self.survey.combinations([_columns(grid)]) == [rows]

    def _pruned(self, grid: Grid) -> Grid:
        """Drop the unread axes that the rows can do without, such as a second spelling of the decision."""
        for axis in reversed(grid):
            fewer = tuple(other for other in grid if other != axis)
            if not axis <= self.reading.categories and self._holds_rows(fewer):
                grid = fewer
        return grid

    def _is_telling(self, grid: Grid) -> bool:
        """Whether people would hardly have a place each in a grid."""
        rows, results = self.reading.rows, self.reading.results
        if sum(size > 1 for size in self.survey.combinations(grid)) < 2:
            return False
        if rows >= _NEARLY_FULL * self._size(grid):
            return True
        # A row that shares its results with an earlier row could have shared its other categories too, and conversely.
        kinds = self.survey.combinations([results, _columns(grid) - results])
        return _surprise(rows, max(kinds), min(kinds)) >= _TELLING_REPEATS

    def _count_beside(self, grid: Grid) -> Column | None:
        """Return the column outside a grid that is the likeliest to count people."""
        inside = _columns(grid)
        values = self.survey.values([column for column in self._unread if column not in inside])
        contents = self.survey.contents([column for column in values if values[column] > 1])
        counts = [column for column, held in contents.items() if held.may_count and not held.is_row_number]
        return max(counts, key=lambda column: (not self._describes(column, grid), values[column]), default=None)

    def _describes(self, column: Column, grid: Grid) -> bool:
        """Whether a column follows from one axis, as a state's number does from its name."""
        widened = self.survey.combinations([axis | {column} for axis in grid])
        return any(map(operator.eq, widened, self.survey.combinations(grid)))


def _axes(columns: Iterable[Column]) -> Grid:
    return tuple(frozenset([column]) for column in columns)


def _columns(grid: Grid) -> Columns:
    return frozenset().union(*grid)


def _surprise(rows: int, kinds: int, choices: int) -> float:
    """Return the least -ln of the chance that no two people of one kind make the same choice.

    The chance is greatest if the kinds are of equal size and the choices equally likely. A kind of m people then
    has no repeat with the chance (1 - 1/choices) (1 - 2/choices) … (1 - (m-1)/choices).
    """
    size, larger_kinds = divmod(rows, kinds)
    surprise = -kinds * sum(math.log1p(-taken / choices) for taken in range(size))
    if larger_kinds:
        surprise -= larger_kinds * math.log1p(-size / choices)
    return surprise
