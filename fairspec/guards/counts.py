"""Telling a table of counts from a table of people, by its shape alone.

A table of counts has one row for each combination of its categories, beside a column of whole numbers. Read as one
row for each person, every combination weighs the same, which hides any gap. Real people repeat one another, so
the sign is that no two rows agree on the categories, although they fill the grid or chance would have made some agree.
"""

import math
from collections.abc import Iterator, Sequence
from functools import cache

from fairspec.core.expressions import Column, Expr, Number, Shared, Text, call, case
from fairspec.core.queries import Query, Source

_NEARLY_FULL = 0.75  # of the grid; a decision that follows from the other columns fills half of it at most
_TELLING_REPEATS = 8  # where chance gives this many on average, it gives none in one table of 3,000
_SPARSEST = 20  # combinations for each row; a sparser grid has few repeats, whatever its rows are


def count_column(
    source: Source, rows: int, categories: Sequence[Column], results: Sequence[Column], unread: Sequence[Column]
) -> Column | None:
    """Return the unread column that seems to count people, if there is one.

    `categories` are the columns by which a rule tells rows apart, and `results` are those of them that hold the
    decision or the outcome.
    """
    whole, fractions = _survey(source, rows, unread)
    if not whole:
        return None
    columns = [*categories, *unread]
    values = dict(zip(columns, source.distinct([[Text(column)] for column in columns])))

    @cache
    def combinations(*some: Column) -> int:
        return source.distinct([list(map(Text, some))])[0] if some else 1

    def is_table_of_counts(grid: Sequence[Column]) -> bool:
        size = math.prod(values[column] for column in grid)
        if sum(values[column] > 1 for column in grid) < 2 or not rows <= size <= _SPARSEST * rows:
            return False
        if combinations(*grid) < rows:
            return False
        if rows >= _NEARLY_FULL * size:
            return True
        # A row that shares its results with an earlier row could have shared its other categories too, and conversely.
        kinds = combinations(*results), combinations(*(column for column in grid if column not in results))
        return (rows - max(kinds)) / min(kinds) >= _TELLING_REPEATS

    few_valued = [column for column in unread if 1 < values[column] <= rows / 2]
    # Words are the likeliest categories, and fractions the least likely.
    few_valued.sort(key=lambda column: (column in fractions, column in whole, values[column]))
    for count in sorted(whole, key=values.__getitem__, reverse=True):
        is_row_number = values[count] == rows and whole[count] <= rows * (rows + 1) / 2
        if values[count] > 1 and not is_row_number:
            others = [column for column in few_valued if column != count]
            if any(map(is_table_of_counts, _growing(categories, others))):
                return count
    return None


def _growing(categories: Sequence[Column], others: Sequence[Column]) -> Iterator[list[Column]]:
    """The grid may have categories that the rule does not read, such as the month."""
    for more in range(len(others) + 1):
        yield [*categories, *others[:more]]


def _survey(source: Source, rows: int, columns: Sequence[Column]) -> tuple[dict[Column, float], set[Column]]:
    """Return the sum of each column that could count people, and the columns that hold fractions.

    Counts are whole numbers from 0 up, and not only 0 and 1. Some may be blank, or withheld as in `<5`.
    """
    terms = {}
    for column in columns:
        if column.kind not in ("date", "instant"):
            number = Shared(Number(column, None).otherwise(Number(column, ".")))  # the second reads `1,234`
            tests = number >= 0, number < 0, number > 1, ~call("%", number, 1).equals(0)
            terms[column] = number, *map(_rows_where, tests)
    (tally,) = source.run([Query.of([], [term for own in terms.values() for term in own])])
    counts, fractions = {}, set()
    for column, own in terms.items():
        total, from_zero, negative, above_one, fractional = (float(tally.sums[term].sum()) for term in own)
        if fractional:
            fractions.add(column)
        elif from_zero > rows / 2 and above_one and not negative:
            counts[column] = total
    return counts, fractions


def _rows_where(test: Expr) -> Expr:
    return case([(test, 1)], 0)
