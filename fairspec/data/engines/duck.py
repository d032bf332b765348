"""DuckDB, the engine for everything but Spark."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING, Any

import duckdb

from fairspec.data.table import Extension, Kind, LocalStream, Stream, Table
from fairspec.diagnostics import error

if TYPE_CHECKING:
    from pyarrow import RecordBatch

BATCH_ROWS = 1 << 17  # of a file that is being rewritten: enough to hide the cost of a query, and a few MB
_KINDS: dict[str, Kind] = {"VARCHAR": "text", "FLOAT": "float32", "DOUBLE": "float64"}
_SETTINGS = {
    "autoinstall_known_extensions": "false",
    "autoload_known_extensions": "false",
    "temp_directory": "",  # or DuckDB spills into the current folder
    "enable_external_file_cache": "false",  # or it keeps the files that it reads in memory
    "pandas_analyze_sample": str(2**62),  # or it types an object column from a sample, and rounds the rest
}


@cache
def _database(process: int) -> duckdb.DuckDBPyConnection:
    """Starting a database takes longer than counting a million rows, so each process keeps one."""
    return duckdb.connect(config=dict(_SETTINGS))


def connect() -> duckdb.DuckDBPyConnection:
    connection = _database(os.getpid()).cursor()
    connection.execute("SET enable_progress_bar = false")
    return connection


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def by_position(
    relation: duckdb.DuckDBPyRelation, positions: Sequence[int] | None = None
) -> duckdb.DuckDBPyRelation:
    """Name a relation's columns c0, c1, …, or after the given positions."""
    numbers = range(len(relation.columns)) if positions is None else positions
    return relation.project(", ".join(f"#{at + 1} AS c{number}" for at, number in enumerate(numbers)))


def kind_of(type_name: str) -> Kind:
    return (
        "integer"
        if re.fullmatch(r"U?(TINY|SMALL)INT|U?INTEGER|BIGINT", type_name)
        else _KINDS.get(type_name, "other")
    )


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Turn DuckDB's complaints about a file into an input error."""
    try:
        yield
    except (duckdb.BinderException, duckdb.ParserException, duckdb.InternalException):
        raise
    except (duckdb.Error, OSError) as fault:
        if isinstance(fault, duckdb.InterruptException) or "interrupt" in str(fault)[:40].lower():
            raise KeyboardInterrupt from None
        cause = re.split(r"\n\s*(?:Possible|file =|LINE |Try )", str(fault))[0].split("Error: ", 1)[-1]
        raise error(
            "unreadable", f"cannot read {name}: {'; '.join(filter(None, cause.splitlines()))[:400]}"
        ) from None


class DuckTable(Table):
    """A relation whose columns are named by position."""

    def __init__(self, name: str, columns: Sequence[str], relation: duckdb.DuckDBPyRelation) -> None:
        self.name, self.columns, self.relation = name, columns, relation

    def query(self, sql: str) -> duckdb.DuckDBPyRelation:
        return self.relation.query("source", sql)

    def kind(self, column: int) -> Kind:
        return kind_of(str(self.query(f"SELECT c{column} FROM source").types[0]))

    def fetch(self, sql: str) -> list[tuple[Any, ...]]:
        with reading(self.name):
            return self.query(sql).fetchall()

    def batches(self, sql: str, rows: int) -> Iterator[RecordBatch]:
        with reading(self.name):
            yield from self.query(sql).to_arrow_reader(rows)

    def stream(self, sql: str, rows: int) -> Stream[RecordBatch]:
        return LocalStream(lambda: self.batches(sql, rows))

    def hex_to_integer(self, digits: str) -> str:
        return f"CAST('0x' || {digits} AS BIGINT)"

    def originals(self) -> Iterator[RecordBatch]:
        """Yield the user's own columns, as they were given."""
        for batch in self.batches("SELECT * FROM source", BATCH_ROWS):
            yield batch.rename_columns(list(self.columns))

    def extended(self, fields: str, source: str, extension: Extension, schema: Any) -> Any:
        import pyarrow as pa

        def extend(batch: RecordBatch) -> RecordBatch:
            numbered = batch.rename_columns([f"c{column}" for column in range(batch.num_columns)])
            rows = connection.from_arrow(numbered).query("source", f"SELECT {fields} FROM {source}")
            added = extension(rows.to_arrow_table().combine_chunks().to_batches()[0])
            whole = pa.schema([*batch.schema, *schema], batch.schema.metadata)
            return pa.RecordBatch.from_arrays([*batch.columns, *added.columns], schema=whole)

        def all_of(first: RecordBatch) -> Iterator[RecordBatch]:
            yield first
            yield from batches

        connection = connect()
        batches = (extend(batch) for batch in self.originals() if batch.num_rows)
        first = next(batches)
        return pa.RecordBatchReader.from_batches(first.schema, all_of(first))
