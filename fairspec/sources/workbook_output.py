"""Rows -> a workbook of one sheet. Text is never taken for a formula, and no number loses a digit."""

import math
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any

import pyarrow as pa
from xlsxwriter import Workbook
from xlsxwriter.exceptions import FileCreateError

from fairspec.diagnostics import error
from fairspec.sources.duck import Extended
from fairspec.sources.engine import SqlSource
from fairspec.sources.workbook import WorkbookSource

_FORMATS = {datetime: "yyyy-mm-dd hh:mm:ss", date: "yyyy-mm-dd", time: "hh:mm:ss", timedelta: "[h]:mm:ss"}
_SHOWN_DIGITS = 15  # a spreadsheet rounds a longer number


def _records(batches: Iterable[pa.RecordBatch]) -> Iterator[tuple[Any, ...]]:
    return (record for batch in batches for record in zip(*(column.to_pylist() for column in batch.columns)))


def write_workbook(rows: Extended, path: Path, like: SqlSource) -> None:
    records: Iterable[Sequence[tuple[Any, str | None]]]
    if isinstance(like, WorkbookSource):
        pairs = zip(zip(*like.cells()), _records(rows.added()), strict=True)
        records = ([*own, *((value, None) for value in added)] for own, added in pairs)
    else:
        records = ([(value, None) for value in record] for record in _records(rows.whole()))
    header = [(name, None) for name in rows.names]
    with tempfile.TemporaryDirectory(prefix="fairspec-", ignore_cleanup_errors=True) as folder:
        book = Workbook(path, {"constant_memory": True, "remove_timezone": True, "tmpdir": folder})
        sheet = book.add_worksheet()
        styled = cache(lambda shown: book.add_format({"num_format": shown}) if shown not in (None, "General") else None)
        try:
            for row, record in enumerate(chain([header], records)):
                for column, (value, shown) in enumerate(record):
                    if value is not None and value == value and _write_cell(sheet, row, column, value, shown, styled):
                        raise error("too-large", f"row {row:,} does not fit in a workbook", hint="write Parquet or CSV")
            book.close()
        except FileCreateError as fault:
            raise fault.args[0] from None
        finally:
            with suppress(OSError):
                sheet.row_data_fh.close()


class _Exact(float):
    """XlsxWriter would round a number to 16 digits, and a float can need 17."""

    def __format__(self, specification: str) -> str:
        return repr(float(self)).removesuffix(".0")


def _write_cell(sheet: Any, row: int, column: int, value: Any, shown: str | None, styled: Any) -> int:
    """Return XlsxWriter's code, which is 0 if the cell fits. `shown` is the format of a cell from a workbook."""
    if isinstance(value, bool):
        return sheet.write_boolean(row, column, value)
    if isinstance(value, int | float) and math.isfinite(value):
        if shown or isinstance(value, float) or abs(value) < 10**_SHOWN_DIGITS:
            return sheet.write_number(row, column, _Exact(value), styled(shown))
    elif isinstance(value, date | time | timedelta) and getattr(value, "year", 1900) >= 1900:
        usual = next(usual for kind, usual in _FORMATS.items() if isinstance(value, kind))
        return sheet.write_datetime(row, column, value, styled(shown or usual))
    return sheet.write_string(row, column, str(value), styled(shown))
