"""Which rows of a sheet or a delimited file are people, and which are its title, header and notes.

A message here shows no cell: it may be a person's, from a column that the policy does not read.
"""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

from fairspec.core.text import fold
from fairspec.diagnostics import InputError, error, listing
from fairspec.sdk.sources import Request

Row = Sequence[str]
SEARCHED_ROWS = 50  # for the header
SAMPLED_ROWS = 250  # show what each column's values are like
_TITLE_ROWS = 4  # as many lines of a title may happen to look like data
_TELLING_ROWS = 8  # fewer do not show that a column's values repeat
_TELLING_NAMES = 5  # so many columns are never all named after one of their own values
_IDLE = ' \t\ufeff"'
_NUMBER = re.compile(r"[-+]?[.,]?[0-9][0-9.,:/ %e-]*")
_NOTE = re.compile(r"\W*(sources?|(foot)?notes?)\b.*\w|[*†‡#].*\w|\(?\d+ (rows?|records?)\b|(\S+ +){4}", re.IGNORECASE)


def find_header(rows: Sequence[Row], wanted: Collection[str]) -> tuple[tuple[int, int], int]:
    """Return a rank and the first row with it: the most wanted names or, with none, the most filled cells."""
    names = set(map(fold, wanted))

    def rank(row: Row) -> tuple[int, int]:
        filled = [cell for cell in map(fold, row) if cell]
        found = len(names.intersection(filled))
        # pandas leaves the first name blank, over its index.
        return found, 0 if found else len(filled) + (len(filled) == len(row) - 1 > 1 and not row[0])

    ranks = [rank(row) for row in rows[:SEARCHED_ROWS]] or [(0, 0)]
    return max(ranks), ranks.index(max(ranks))


def _plain(row: Row) -> list[str]:
    """Quicker than `fold`, and enough to tell values alike."""
    return [cell.strip(_IDLE).lower() for cell in row]


def _filled(row: Row) -> int:
    return len([cell for cell in row if cell.strip(_IDLE)])


@dataclass(frozen=True)
class Sample:
    """Some rows, as each column's values."""

    rows: Sequence[Row]

    @cached_property
    def _values(self) -> list[Counter[str]]:
        width = max(map(len, self.rows), default=0)
        padded = [[*_plain(row), *[""] * (width - len(row))] for row in self.rows]
        return [Counter(filter(None, column)) for column in zip(*padded)]

    def has(self, at: int, cell: str) -> bool:
        return at < len(self._values) and _plain([cell])[0] in self._values[at]

    def is_numeric(self, at: int) -> bool:
        return at < len(self._values) and bool(self._values[at]) and all(map(_NUMBER.fullmatch, self._values[at]))

    def _repeats(self, at: int) -> bool:
        return at < len(self._values) and self._values[at].total() >= max(_TELLING_ROWS, 4 * len(self._values[at]))

    def resembles(self, row: Row, share: float = 0.5) -> bool:
        """Whether this share of a row's cells could be among these."""
        cells = [(at, cell) for at, cell in enumerate(_plain(row)) if cell]
        fitting = [self.has(at, cell) or bool(_NUMBER.fullmatch(cell) and self.is_numeric(at)) for at, cell in cells]
        return len(cells) > 1 and sum(fitting) >= share * len(cells)

    def is_named_by(self, row: Row) -> bool:
        """Whether a row has only words that are not among these, and some are where no new word would be."""
        cells = [(at, cell) for at, cell in enumerate(_plain(row)) if cell]
        if any(_NUMBER.fullmatch(cell) or self.has(at, cell) for at, cell in cells):
            return False
        odd = {cell for at, cell in cells if self.is_numeric(at) or self._repeats(at)}
        return sum(any(map(str.isalpha, cell)) for cell in odd) > 1


@dataclass(frozen=True)
class Layout:
    name: str
    header: Row
    start: int
    """How many rows come before the data."""
    sample: Sample

    @cached_property
    def _names(self) -> set[str]:
        return set(filter(None, _plain(self.header)))

    def is_header(self, row: Row, where: str) -> bool:
        """Whether a row is the header again, and so is to be skipped. A header that differs is an error."""
        cells = _plain(row)
        found = len(self._names.intersection(cells))
        if found < 2 or 2 * found <= sum(map(bool, cells)):
            return False
        others = Sample([other for other in self.sample.rows if _plain(other) not in (cells, _plain(self.header))])
        same = cells[: len(self.header)] == _plain(self.header)
        # Under `female,selected`, or where the header is in truth the first person, people share its cells.
        if others.resembles(self.header) and others.resembles(row, 1 if same else 0.5):
            return False
        if same and (found >= _TELLING_NAMES or any(map(others.is_numeric, range(len(cells))))):
            return True
        message = f"{self.name}: {where} is a second header{'' if same else ', with other columns or another order'}"
        hint = "remove it; if it is a person, rename a column" if same else "join the tables by their columns' names"
        raise error("second-header", message, hint=hint)

    def refuse_note(self, row: Row, where: str) -> None:
        """The last row may be a remark, which may say that rows were left out. So it is not skipped."""
        cells = [(at, cell.strip()) for at, cell in enumerate(row) if cell.strip()]
        if len(cells) == 1 < len(self._names) and _NOTE.match(cells[0][1]) and not self.sample.has(*cells[0]):
            raise error("footnote", f"{self.name}: {where} seems to be a footnote", hint="remove it from the file")


def lay_out(rows: Sequence[Row], request: Request) -> Layout:
    """Return the layout of a table's first rows."""
    rank, at = find_header(rows, request.names or request.wanted)
    if rank == (0, 0):
        raise error("no-rows", f"{request.name} is empty")
    if request.names:
        return _named(rows, request.name, request.names, at if 2 * rank[0] > len(request.names) else None)
    layout = _layout(request.name, rows[at], rows, at + 1)
    if request.wanted and not rank[0] and layout.sample.resembles(rows[at]):
        hint = f"name all its {len(rows[at])} columns, in order, with `columns = [...]` in the policy's `data`"
        raise error("no-header", f"{request.name} seems to have no header row", hint=hint)
    _refuse_rows_above(rows[:at], layout)
    missing = set(map(fold, request.wanted)).difference(map(fold, rows[at]))
    above = [row for row in rows[max(0, at - 1) : at] if _filled(row) > 1 or "" in _plain(rows[at])]
    under_blanks = [cell for row in rows[at + 1 : at + 2] for name, cell in zip(rows[at], row) if not name.strip()]
    split = rank[0] and missing.intersection(map(fold, [*under_blanks, *(cell for row in above for cell in row)]))
    first, *others = layout.sample.rows or [[]]
    is_named_twice = Sample(others).is_named_by(first) and not layout.is_header(first, "data row 1")
    if is_named_twice and not request.wanted and all(map(str.strip, first)):
        # With no names to look for, a lower row that names every column is the header, and the upper is a title.
        return _layout(request.name, first, rows, rows.index(first, layout.start) + 1)
    if split or is_named_twice:
        hint = "keep one row, with one name for each column"
        raise error("two-row-header", f"{request.name} seems to have a header of two rows", hint=hint)
    return layout


def _layout(name: str, header: Row, rows: Sequence[Row], start: int) -> Layout:
    return Layout(name, header, start, Sample([row for row in rows[start:] if _filled(row) > 1]))


def _refuse_rows_above(above: Sequence[Row], layout: Layout) -> None:
    """A title is skipped, and the rows of an earlier export must not be taken for one."""
    sample, full = layout.sample, min(3, _filled(layout.header))
    alike = [row for row in above if _filled(row) >= _filled(layout.header) - 1 and sample.resembles(row)]
    surely = any(all(sample.has(*cell) or sample.is_numeric(cell[0]) for cell in enumerate(row)) for row in alike)
    wide = [
        row
        for row in above
        if _filled(row) > 1
        and (_filled(row) >= full or any(sample.has(at, cell) for cell in row for at in range(len(layout.header))))
    ]
    if surely or len(wide) > _TITLE_ROWS:
        message = f"{layout.name} has rows of data above its header, which is row {layout.start}"
        hint = "give all the rows one header, at the top; or remove those above if they are a title"
        raise error("second-header", message, hint=hint)


def _named(rows: Sequence[Row], name: str, names: Row, header: int | None) -> Layout:
    """The layout of a table that should have no header. `header` is a row that has most of the names anyway."""
    start = next(
        (at for at, row in enumerate(rows) if _filled(row) > 1 or len(row) == len(names) > 0 < _filled(row)), 0
    )
    start = start if header is None else header
    first = rows[start]
    if len(first) < len(names) or _filled(first[len(names) :]):
        message = f"{name} has {len(first)} columns, and the policy's `columns` names {len(names)}"
        raise error("wrong-columns", message, hint="name every column, in order")
    if header is not None:
        if moved := [own for own, cell in zip(names, first) if fold(cell) != fold(own) in map(fold, first)]:
            raise _has_header(name, f"a header, with {listing(moved)} in another place than `columns` says")
        layout = _layout(name, names, rows, start + 1)
        _refuse_rows_above(rows[:start], layout)
        return layout
    if _layout(name, names, rows, start + 1).sample.is_named_by(first):
        raise _has_header(name, "a header, with other names than `columns` gives")
    return _layout(name, names, rows, start)


def _has_header(name: str, what: str) -> InputError:
    return error("wrong-columns", f"{name} seems to have {what}", hint="remove `columns`, and use the header's names")
