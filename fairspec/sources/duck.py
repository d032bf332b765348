"""DuckDB, the engine for everything but Spark."""

from __future__ import annotations

import glob
import json
import os
import re
import threading
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import duckdb
import numpy as np

from fairspec.core.dialects import Dialect
from fairspec.core.expressions import Kind
from fairspec.core.streams import Stream
from fairspec.core.tables import BoolArray
from fairspec.core.text import fold
from fairspec.diagnostics import InputError, error
from fairspec.sdk.sources import Request
from fairspec.sources.engine import Extension, SqlSource
from fairspec.sources.group_by import Values
from fairspec.sources.local import LocalStream, threaded

if TYPE_CHECKING:
    from pyarrow import RecordBatch

Connection = duckdb.DuckDBPyConnection
BATCH_ROWS = 1 << 17  # of a file that is being rewritten: enough to hide the cost of a query, and a few MB
_KINDS: dict[str, Kind] = {
    **dict.fromkeys(["TINYINT", "SMALLINT", "INTEGER", "BIGINT", "UTINYINT", "USMALLINT", "UINTEGER"], "integer"),
    **{"VARCHAR": "text", "FLOAT": "float32", "DOUBLE": "float64", "TIMESTAMP WITH TIME ZONE": "instant"},
    **dict.fromkeys(["DATE", "TIMESTAMP", "TIMESTAMP_S", "TIMESTAMP_MS", "TIMESTAMP_NS"], "date"),
}
_SETTINGS = {
    "autoinstall_known_extensions": "false",
    "autoload_known_extensions": "false",
    "temp_directory": "",  # or DuckDB spills into the current folder
    "enable_external_file_cache": "false",  # or it keeps the files that it reads in memory
    "allocator_flush_threshold": "16MB",  # these two hand memory back after a scan
    "allocator_bulk_deallocation_flush_threshold": "16MB",
    "pandas_analyze_sample": str(2**62),  # or it types an object column from a sample, and rounds the rest
}
_STARTING = threading.Lock()


@cache
def _database(process: int) -> Connection:
    """Starting a database takes longer than counting a million rows, so each process keeps one."""
    return start_database()


def start_database() -> Connection:
    # A local file gains nothing from reading ahead, which holds whole row groups. It is new in DuckDB 2.
    newer = {} if duckdb.__version__.startswith("1.") else {"read_ahead_depth": "0"}
    database = duckdb.connect(config={**_SETTINGS, **newer})
    return database.execute("SET GLOBAL TimeZone = 'UTC'; SET GLOBAL Calendar = 'gregorian'")  # not the machine's


def connect() -> Connection:
    with _STARTING:
        return _database(os.getpid()).cursor().execute("SET enable_progress_bar = false")


def kind_of(stored: object) -> Kind:
    return _KINDS.get(str(stored), "other")


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def numbered(count: int) -> list[str]:
    return [f"c{column}" for column in range(count)]


def by_position(source: str, count: int) -> str:
    """Return a query that names the columns of `source` c0, c1, …."""
    return f"FROM ({source}) AS named({', '.join(numbered(count))})"


def exactly(path: Path) -> str:
    """Return an SQL literal that DuckDB takes as this one local file, never as a pattern or an address."""
    return literal(glob.escape(str(path.absolute())))


def legible(columns: Sequence[Any], positions: Iterable[int]) -> Any:
    """Return some Arrow columns as a table, named by position, in types that DuckDB has."""
    import pyarrow as pa

    def cast(column: Any) -> Any:
        if pa.types.is_float16(column.type):
            return column.cast(pa.float32())
        return column.cast(pa.string()) if pa.types.is_decimal256(column.type) else column

    return pa.table({f"c{at}": cast(columns[at]) for at in positions})


@contextmanager
def stoppable() -> Iterator[None]:
    """DuckDB answers a signal with an error of its own."""
    try:
        yield
    except (duckdb.Error, OSError, RuntimeError) as fault:
        if isinstance(fault, duckdb.InterruptException) or re.match(r"(?i)(query )?interrupt", str(fault)):
            raise KeyboardInterrupt from None
        raise


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Turn DuckDB's complaints about a file into an input error, which quotes none of the file."""
    try:
        with stoppable():
            yield
    except (duckdb.BinderException, duckdb.ParserException, duckdb.InternalException):
        raise
    except (duckdb.Error, OSError) as fault:
        cause = re.sub(r"""(["'])(.+?)\1""", _file_or_quote, str(fault).split("Error: ", 1)[-1])
        cause = re.split(r"""["'{\n]|Input:""", cause)[0]  # what follows may be data
        raise error("unreadable", f"cannot read {name}: {cause[:400].strip(' :')}") from None


def _file_or_quote(quoted: re.Match[str]) -> str:
    return f"`{Path(quoted[2]).name}`" if os.path.isfile(quoted[2]) else quoted[0]  # noqa: PTH113 (never raises)


_CONSTANT_TYPES = {str: "VARCHAR", date: "DATE", float: "DOUBLE", int: "BIGINT", bool: "BOOLEAN"}


class DuckDialect(Dialect):
    def unpadded(self, text: str) -> str:
        return f"trim({text})"  # the same characters, and quicker than naming them

    def signature(self, values: Sequence[str]) -> str:
        return f"CAST(hash({', '.join(values)}) >> 1 AS BIGINT)"

    def text(self, value: str) -> str:
        return f"decode(from_hex('{value.encode().hex()}'))"

    def constants(self, columns: Sequence[Sequence[Any]]) -> str:
        """Each column is one text of JSON, as DuckDB takes 25 µs to plan every constant that stands alone."""
        fields = []
        for values in columns:
            kinds = set(map(type, values))
            kind = next(name for own, name in _CONSTANT_TYPES.items() if own in kinds)
            fields.append(f"unnest(from_json({self.text(json.dumps(list(values), default=str))}, '[\"{kind}\"]'))")
        return f"SELECT {', '.join(fields)}"

    def hex_to_integer(self, digits: str) -> str:
        return f"CAST('0x' || {digits} AS BIGINT)"

    def instant(self, text: str) -> str:
        whole = rf"regexp_replace({text}, '([T ]\d+:\d+) ?([-+ZU])', '\1:00\2')"  # DuckDB 1 needs the seconds
        return f"coalesce(TRY_CAST({text} AS TIMESTAMPTZ), TRY_CAST({whole} AS TIMESTAMPTZ))"

    def in_utc(self, instant: str) -> str:
        return f"make_timestamp(epoch_us({instant}))"

    def day(self, instant: str, zone: str) -> str:
        if zone == "UTC":  # many times quicker than asking the calendar
            return f"CAST({self.in_utc(instant)} AS DATE)"
        return f"CAST(timezone({literal(zone)}, {instant}) AS DATE)"

    def count_values(self, value: str) -> str:
        return f"approx_count_distinct({value})"


@dataclass(frozen=True)
class Extended:
    """A file's rows with more columns. Each function makes one pass, in the file's order."""

    whole: Callable[[], Iterator[RecordBatch]]
    """It yields one batch at least, which may be empty."""
    added: Callable[[], Iterator[RecordBatch]]
    names: Sequence[str]
    """Of all the columns."""

    def read_all(self) -> Any:
        import pyarrow as pa

        return pa.Table.from_batches(list(self.whole()))


class DuckSource(SqlSource):
    """`table` is a query on `connection` that gives the rows, with the columns of `header` named by position."""

    dialect = DuckDialect()

    def __init__(self, request: Request, header: Sequence[str], connection: Connection, table: str = "") -> None:
        self.name, self.header, self.connection, self.table = request.name, header, connection, table
        self.every = range(len(header))
        self.wanted = set(map(fold, request.wanted))

    @cached_property
    def columns(self) -> Sequence[str]:  # type: ignore[override]
        """A column that repeats both the name and the values of an earlier one has no name here."""
        first: dict[str, int] = {}
        twins = {at: first[name] for at, name in enumerate(map(fold, self.header)) if first.setdefault(name, at) < at}
        twins = {at: twin for at, twin in twins.items() if self.header[at].strip() and self._may_compare(at)}
        if not twins:
            return self.header
        tests = [f"bool_or(c{at}::STRING IS DISTINCT FROM c{twin}::STRING)" for at, twin in twins.items()]
        (differing,) = self.fetch(f"SELECT {', '.join(tests)} FROM source", {*twins, *twins.values()})
        alike = {at for at, differs in zip(twins, differing) if not differs}
        return ["" if at in alike else name for at, name in enumerate(self.header)]

    def _may_compare(self, column: int) -> bool:
        return True

    @contextmanager
    def reading(self, columns: Collection[int]) -> Iterator[None]:
        """Surround one pass over some columns."""
        try:
            with reading(self.name):
                yield
        except InputError:
            self.stamps.verify()
            raise
        self.stamps.verify()

    def bound(self, sql: str, columns: Collection[int]) -> str:
        """Return a query with its `source` defined."""
        return f"WITH source AS NOT MATERIALIZED ({self.table}) {sql}"

    def select(self, columns: list[int], connection: Connection, name: str) -> str:
        """Return a query for some columns on another connection, where it may register a table under `name`."""
        connection.register(
            name, self.fetch_arrow(f"SELECT {', '.join(f'c{at}' for at in columns)} FROM source", columns)
        )
        return f"FROM {name}"

    def relation(self, sql: str, columns: Collection[int]) -> duckdb.DuckDBPyRelation:
        return self.connection.sql(self.bound(sql, columns))

    def query(self, sql: str, columns: Collection[int]) -> Any:
        """Like `relation`, for rows in Python. It plans the query once where a relation plans it twice."""
        return self.connection.execute(self.bound(sql, columns))

    def _kinds(self, columns: Collection[int]) -> list[Kind]:
        with reading(self.name):
            described = self.query(
                f"SELECT {', '.join(f'c{at}' for at in columns)} FROM source LIMIT 0", columns
            ).description
        return [kind_of(stored) for _, stored, *_ in described]

    @cached_property
    def _all_kinds(self) -> list[Kind]:
        return self._kinds(self.every)

    def kind(self, column: int) -> Kind:
        return self._all_kinds[column]

    def fetch(self, sql: str, columns: Collection[int]) -> list[tuple[Any, ...]]:
        with self.reading(columns):
            return self.query(sql, columns).fetchall()

    def fetch_columns(self, sql: str, columns: Collection[int], width: int) -> list[Values]:
        if self.is_small:  # NumPy's masked arrays would take longer to import
            return super().fetch_columns(sql, columns, width)
        with self.reading(columns):
            result = self.query(sql, columns)
            days = [str(kind) == "DATE" for _, kind, *_ in result.description]
            found = list(result.fetchnumpy().values())
        return [
            Values(np.asarray(column).astype("datetime64[D]") if day else np.asarray(column), _known(column))
            for column, day in zip(found, days)
        ]

    def fetch_arrow(self, sql: str, columns: Collection[int]) -> Any:
        with self.reading(columns):
            return self.relation(sql, columns).to_arrow_table()

    def batches(self, sql: str, rows: int, columns: Collection[int]) -> Iterator[RecordBatch]:
        with self.reading(columns):
            yield from self.relation(sql, columns).to_arrow_reader(rows)

    def stream_sql(self, sql: str, rows: int, columns: Collection[int]) -> Stream[RecordBatch]:
        return LocalStream(lambda: self.batches(sql, rows, columns))

    def originals(self) -> Iterator[RecordBatch]:
        """Yield the user's own columns, as they were given. There is one batch at least, which may be empty."""
        with self.reading(self.every):
            for batch in at_least_one(self.relation("SELECT * FROM source", self.every).to_arrow_reader(BATCH_ROWS)):
                yield batch.rename_columns(list(self.header))

    def extended_sql(
        self, fields: str, source: str, extension: Extension, schema: Any, columns: Collection[int]
    ) -> Any:
        sql = f"SELECT {fields} FROM {source}"

        def extend(batch: RecordBatch) -> RecordBatch:
            if not len(batch):
                return beside(batch, empty(schema))
            with reading(self.name):
                rows = connect().register("source", legible(batch.columns, columns or [0])).sql(sql).to_arrow_table()
            return beside(batch, extension(rows.combine_chunks().to_batches()[0]))

        return Extended(
            lambda: threaded(extend, self.originals()),
            lambda: threaded(extension, filter(len, self.batches(sql, BATCH_ROWS, columns))),
            [*self.header, *schema.names],
        )


class FileSource(DuckSource):
    """Its `table` runs on any connection."""

    def select(self, columns: list[int], connection: Connection, name: str) -> str:
        return self.table


def _known(column: Any) -> BoolArray:
    """A column that has a NULL comes as a masked array."""
    return ~np.broadcast_to(getattr(column, "mask", False), len(column))


def empty(schema: Any) -> RecordBatch:
    import pyarrow as pa

    return pa.RecordBatch.from_arrays([pa.nulls(0, field.type) for field in schema], schema=schema)


def at_least_one(reader: Any) -> Iterator[RecordBatch]:
    batches = iter(reader)
    yield next(batches, empty(reader.schema))
    yield from batches


def beside(own: Any, added: Any) -> Any:
    """Join the columns of two Arrow batches, or of two tables."""
    import pyarrow as pa

    schema = pa.schema([*own.schema, *added.schema], own.schema.metadata)
    return type(own).from_arrays([*own.columns, *added.columns], schema=schema)
