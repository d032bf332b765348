"""One sheet of an Excel workbook."""

import logging
import re
import warnings
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from datetime import datetime, time, timedelta
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile

import fastexcel
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fairspec.core.tables import IntArray
from fairspec.core.text import fold
from fairspec.diagnostics import error, listing, suggest
from fairspec.sdk.sources import Request
from fairspec.sources.duck import DuckSource, beside, by_position, connect, empty, numbered
from fairspec.sources.engine import Extension
from fairspec.sources.header import SAMPLED_ROWS, Layout, find_header, lay_out
from fairspec.sources.sheets import Sheet

Cell = tuple[Any, str]
"""A value, and its number format."""

for _library in ("fastexcel", "calamine"):  # or their remarks on empty columns and charts reach standard error
    logging.getLogger(_library).addHandler(logging.NullHandler())


@dataclass(frozen=True)
class Places:
    """Where a table's values are in its sheet: column c is the sheet's `left + c`, and its row n is `row_cn[c][n]`."""

    path: Path
    sheet: str
    left: int
    row_cn: Sequence[IntArray]


def open_workbook(request: Request) -> "WorkbookSource":
    try:
        book = fastexcel.read_excel(request.data)
        name = _sheet_name(book, request)
        texts = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
        left, sheet = texts.available_columns()[0].absolute_index, Sheet.read(request.data, name)
        text_c = texts.to_arrow().columns
        row_cn = [np.arange(len(column)) for column in text_c]
        for column, first, end in sheet.merged():  # a merged cell covers its rows
            if 0 <= column - left < len(row_cn):
                row_cn[column - left][first:end] = first
        text_c = [column.take(row_n) for column, row_n in zip(text_c, row_cn)]
        layout = lay_out(_rows(text_c, np.arange(min(SAMPLED_ROWS, len(row_cn[0])))), request)
        typed = book.load_sheet(name, header_row=None, skip_rows=layout.start, schema_sample_rows=None, eager=True)
        floats = book.load_sheet(name, header_row=None, skip_rows=layout.start, dtypes="float", eager=True)
    except fastexcel.FastExcelError as fault:
        raise OSError(str(fault)) from None
    except (BadZipFile, KeyError, ParseError):
        raise OSError("it is not laid out as a workbook usually is; save it again as .xlsx") from None
    width = len(layout.header)
    kept_n = _people(text_c, layout)
    columns = []
    for own, number, text, row_n in zip(typed.columns[:width], floats.columns, text_c, row_cn):
        below_n = pa.array(row_n[kept_n] - layout.start, mask=row_n[kept_n] < layout.start)
        columns.append(_faithful(own.take(below_n), text.take(kept_n), number.take(below_n)))
    places = Places(request.data, name, left, [row_n[kept_n] for row_n in row_cn[:width]])
    stale = {column - left for column in sheet.uncalculated(layout.start)} & set(range(width))
    return WorkbookSource(request, layout.header, pa.table(columns, numbered(width)), places, stale)


def _faithful(own: pa.Array, text: pa.Array, number: pa.Array) -> pa.Array:
    """Return a column in its `own` type if that keeps every cell, and otherwise as text.

    A type loses words such as `NA`, and turns TRUE into 1 beside numbers. Text rounds a number to nine decimals, so
    those are spelled anew from `number`.
    """
    is_boolean = pc.is_in(text, pa.array(["true", "false"]))
    has_lost_cells = text.null_count < own.null_count or (pa.types.is_floating(own.type) and is_boolean.true_count)
    if not (has_lost_cells or pa.types.is_string(own.type)):
        return own
    decimals = pc.if_else(pc.match_substring_regex(text, r"^-?[0-9]+(\.[0-9]{1,9})?$"), text, None)
    is_rounded = pc.not_equal(decimals.cast(pa.float64()), number).fill_null(False)
    return pc.if_else(is_rounded, number.cast(pa.string()), text)


def _sheet_name(book: fastexcel.ExcelReader, request: Request) -> str:
    names = [name for name in book.sheet_names if request.sheet is None or fold(name) == fold(request.sheet)]
    if not names:
        hint = suggest(str(request.sheet), book.sheet_names)
        raise error("unknown-sheet", f"{request.name} has no sheet `{request.sheet}`", hint=hint)
    ranks = {}
    for name in names:
        top = book.load_sheet(name, header_row=None, skip_rows=0, n_rows=50, dtypes="string", eager=True)
        ranks[name] = find_header(_rows(top.columns, np.arange(len(top))), request.wanted)[0]
    best = [name for name in names if ranks[name] == max(ranks.values())]
    if ranks[best[0]] == (0, 0):
        raise error("no-rows", f"{request.name} is empty")
    if best[1:]:
        message = f"{request.name} has the columns on several sheets: {listing(best)}"
        raise error("ambiguous-sheet", message, hint="choose one with `sheet` in the policy's `data`")
    return best[0]


def _rows(text_c: Sequence[pa.Array], rows: IntArray) -> list[list[str]]:
    return [[cell or "" for cell in row] for row in zip(*(column.take(rows).to_pylist() for column in text_c))]


def _people(text_c: Sequence[pa.Array], layout: Layout) -> IntArray:
    """Return the rows of data: those below the header that are neither empty nor the header again."""
    plain_c = [pc.utf8_lower(pc.utf8_trim_whitespace(column.fill_null(""))) for column in text_c]
    names = pa.array([name.strip().lower() for name in layout.header if name.strip()])
    kept_n = np.logical_or.reduce([np.asarray(pc.not_equal(column, "")) for column in plain_c])
    kept_n[: layout.start] = False
    named_n = np.sum([np.asarray(pc.is_in(column, names)) for column in plain_c], axis=0)
    suspects = np.flatnonzero(kept_n & (named_n > 1))
    for at, row in zip(suspects, _rows(text_c, suspects)):
        kept_n[at] = not layout.is_header(row, f"row {at + 1:,}")
    rows = np.flatnonzero(kept_n)
    for row in _rows(text_c, rows[-1:]):
        layout.refuse_note(row, f"row {rows[-1] + 1:,}")
    return rows


class WorkbookSource(DuckSource):
    """`stale` are the columns whose formulas have not been calculated."""

    separator = ""  # nothing tells the decimal mark of a number that was typed as text

    def __init__(
        self, request: Request, header: Sequence[str], rows: pa.Table, places: Places, stale: set[int]
    ) -> None:
        super().__init__(request, header, connect().register("sheet", rows), by_position("FROM sheet", len(header)))
        self.places, self.stale = places, stale

    @contextmanager
    def reading(self, columns: Collection[int]) -> Iterator[None]:
        if stale := sorted(self.stale.intersection(columns)):
            message = f"{self.name}: the formulas in column `{self.header[stale[0]]}` have not been calculated"
            hint = "open the workbook in a spreadsheet, recalculate it and save it"
            raise error("not-calculated", message, hint=hint)
        with super().reading(columns):
            yield

    def cells(self) -> list[list[Cell]]:
        """Return each column's cells. The quick reader that queries use knows no formats, and one type for a column."""
        import openpyxl

        places, width = self.places, len(self.header)
        with (
            self.reading(self.every),
            warnings.catch_warnings(action="ignore"),  # about styles that it drops
            closing(openpyxl.load_workbook(places.path, read_only=True, data_only=True)) as book,
        ):
            sheet = book[places.sheet]
            sheet.reset_dimensions()  # some programs state them wrongly
            rows = sheet.iter_rows(min_row=1, min_col=places.left + 1, max_col=places.left + width)
            cells = [[(cell.value, cell.number_format or "General") for cell in row] for row in rows]
        return [[cells[row][at] for row in row_n] for at, row_n in enumerate(places.row_cn)]

    def extended_sql(
        self, fields: str, source: str, extension: Extension, schema: Any, columns: Collection[int]
    ) -> Any:
        extended = super().extended_sql(fields, source, extension, schema, columns)

        def whole() -> Iterator[pa.RecordBatch]:
            own = pa.table(list(map(_as_shown, self.cells())), list(self.header))
            table = beside(own, pa.Table.from_batches(extended.added(), schema))
            yield from table.to_batches() or [empty(table.schema)]

        return replace(extended, whole=whole)


def _as_shown(cells: Sequence[Cell]) -> pa.Array:
    """Return a column in the type that its cells share, or else as text."""
    values = [_shown(*cell) for cell in cells]
    kinds = {type(value) for value in values if value is not None}
    if kinds == {int, float} and all(abs(value) < 2**53 for value in values if isinstance(value, int)):
        return pa.array(values, pa.float64())
    if len(kinds) == 1:
        return pa.array(values)
    return pa.array([None if value is None else str(value) for value in values], pa.string())


def _shown(value: Any, number_format: str) -> Any:
    if isinstance(value, datetime) and value.time() == time() and "h" not in number_format.lower():
        return value.date()
    if isinstance(value, timedelta):
        minutes, seconds = divmod(abs(value).total_seconds(), 60)
        clock = f"{int(minutes // 60)}:{int(minutes % 60):02}:{seconds:06.3f}".removesuffix(".000")
        return "-" * (value < timedelta()) + clock
    if type(value) in (int, float) and abs(value) < 2**63 and value == int(value):
        pattern = number_format.replace("\\", "")
        if value >= 0 and re.fullmatch(r"0[0 -]*0", pattern):  # a code, such as 00501 or 012-34-5678
            digits = list(f"{int(value):0{pattern.count('0')}}")
            shown = [digits.pop() if mark == "0" else mark for mark in reversed(pattern)]
            return "".join([*digits, *reversed(shown)])
        return int(value)
    return float(value) if type(value) is int else value
