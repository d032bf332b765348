"""A table with added columns -> a file, in the format that its suffix names."""

import gzip
import re
import shutil
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import IO, Any

import duckdb
import pyarrow as pa

from fairspec.core.files import ScratchFile, replacing
from fairspec.diagnostics import error, listing
from fairspec.sources.delimited import DelimitedSource, Style
from fairspec.sources.duck import Extended, connect, legible, literal, stoppable
from fairspec.sources.engine import SqlSource
from fairspec.sources.jsonlines import JsonLinesSource
from fairspec.sources.parquet import ParquetSource
from fairspec.sources.spliced_lines import csv_line, splice_delimited, splice_json
from fairspec.sources.suffixes import DELIMITED, FEATHER, JSON_LINES, PARQUET, WORKBOOK

_TEXT = (*DELIMITED, *JSON_LINES)


def _format(path: Path) -> tuple[str, bool]:
    """Return the suffix that names a file's format, and whether it is compressed."""
    inner = Path(path.stem).suffix.lower()
    return (inner, True) if path.suffix.lower() == ".gz" and inner in _TEXT else (path.suffix.lower(), False)


def refuse_bad_target(path: Path, texts: list[str]) -> None:
    """`texts` are what will be added to the user's own columns."""
    suffix, _ = _format(path)
    if suffix not in (*_TEXT, *PARQUET, *FEATHER, *WORKBOOK):
        hint = f"use {listing(['.csv', '.tsv', '.csv.gz', '.jsonl', '.parquet', '.feather', '.xlsx'])}"
        raise error("unknown-format", f"{path} is not a kind of file that can be written", hint=hint)
    formulas = [text for text in texts if re.match(r"\s*(?:[=@]|[-+].*[^0-9.])", text, re.DOTALL)]
    if formulas and suffix in DELIMITED:
        message = f"a spreadsheet would run `{formulas[0]}` in {path} as a formula"
        raise error("formula", message, hint="write Parquet, JSON Lines or xlsx, where text stays text")


def write_rows(rows: Extended, path: Path, like: SqlSource) -> None:
    """Write atomically the rows that `like.extended` gave. A file in its format keeps its style."""
    suffix, compressed = _format(path)
    with replacing(path) as scratch, stoppable():
        if suffix in PARQUET:
            _parquet(rows.whole(), scratch, isinstance(like, ParquetSource) and like.only_int96)
        elif suffix in FEATHER:
            from pyarrow import feather

            feather.write_feather(rows.read_all(), scratch)
        elif suffix in WORKBOOK:
            from fairspec.sources.workbook_output import write_workbook

            write_workbook(rows, scratch, like)
        else:
            with scratch.open("wb") as plain:
                file: Any = gzip.GzipFile("", "wb", 6, plain, mtime=0) if compressed else plain
                with file:
                    _json_lines(rows, file, like) if suffix in JSON_LINES else _delimited(rows, file, like, suffix)


def _parquet(batches: Iterator[pa.RecordBatch], path: Path, int96: bool) -> None:
    import pyarrow.parquet as pq

    first = next(batches)
    # Trying a dictionary on floats and ids doubles the time, and rarely pays.
    repeated = [
        field.name for field in first.schema if not (pa.types.is_floating(field.type) or pa.types.is_int64(field.type))
    ]
    options = {"use_dictionary": repeated, "use_deprecated_int96_timestamps": int96}
    with pq.ParquetWriter(path, first.schema, **options) as writer, ThreadPoolExecutor(1) as thread:
        writing = thread.submit(lambda: None)
        for batch in filter(len, chain([first], batches)):  # each batch is written while the next is decided
            writing.result()
            writing = thread.submit(writer.write_batch, batch)
        writing.result()


def _append(batches: Iterable[pa.RecordBatch], fields: Sequence[str], options: str, file: IO[bytes]) -> None:
    """Have DuckDB write each batch as text, and add that to the file."""
    connection, part = connect(), ScratchFile("")
    sql = f"COPY (SELECT {', '.join(fields)} FROM source) TO {literal(str(part.path))} ({options}, USE_TMP_FILE false)"
    for batch in batches:
        try:
            connection.register("source", legible(batch.columns, range(batch.num_columns))).execute(sql)
        except duckdb.IOException as fault:
            raise OSError(str(fault)) from None
        with part.path.open("rb") as text:
            shutil.copyfileobj(text, file)


def _json_lines(rows: Extended, file: IO[bytes], like: SqlSource) -> None:
    if isinstance(like, JsonLinesSource):
        return splice_json(rows, like, file)
    batches = rows.whole()
    first = next(batches)
    # DuckDB's own JSON format would rename a key that differs from another only in letter case.
    entries = [f"{literal(field.name)}, {_finite(f'c{at}', field.type)}" for at, field in enumerate(first.schema)]
    as_bare_lines = "FORMAT csv, HEADER false, QUOTE '', ESCAPE ''"
    return _append(chain([first], batches), [f"json_object({', '.join(entries)})"], as_bare_lines, file)


def _finite(value: str, kind: pa.DataType, depth: int = 0) -> str:
    """JSON has no NaN and no infinity, so they become null."""
    if pa.types.is_floating(kind):
        return f"CASE WHEN isfinite({value}) THEN {value} END"
    if pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind):
        return f"list_transform({value}, lambda x{depth}: {_finite(f'x{depth}', kind.value_type, depth + 1)})"
    if pa.types.is_struct(kind) and kind.num_fields:
        inner = {literal(field.name): field.type for field in kind}
        fields = ", ".join(f"{name}: {_finite(f'({value})[{name}]', own, depth)}" for name, own in inner.items())
        return f"CASE WHEN {value} IS NOT NULL THEN {{{fields}}} END"
    return value


def _delimited(rows: Extended, file: IO[bytes], like: SqlSource, suffix: str) -> None:
    style = Style("\t" if suffix in (".tsv", ".tab") else ",")
    if isinstance(like, DelimitedSource):
        same = suffix == (like.original.path.suffix.lower() or ".csv")
        style = like.style if same else replace(like.style, separator=style.separator)
    file.write(f"{csv_line(rows.names, style)}{style.ending}".encode("utf_8_sig" if style.marked else "utf_8"))
    if isinstance(like, DelimitedSource) and style == like.style and not like.regular.broken and like.header[1:]:
        return splice_delimited(rows, like, file)
    batches = rows.whole()
    first = next(batches)
    fields = [_delimited_field(f"c{at}", field.type, style) for at, field in enumerate(first.schema)]
    options = f"FORMAT csv, HEADER false, DELIMITER {literal(style.separator)}, NEW_LINE {literal(style.ending)}"
    return _append(chain([first], batches), fields, options, file)


def _delimited_field(value: str, kind: pa.DataType, style: Style) -> str:
    if style.separator == ";" and pa.types.is_floating(kind):  # where the comma is the decimal mark
        return f"replace({value}::STRING, '.', ',')"
    return f"to_json({value})" if pa.types.is_nested(kind) else value
