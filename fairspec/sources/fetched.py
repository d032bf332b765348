"""Tables that are streamed out of a database and counted here: SQLite's, and those of any ADBC driver."""

import re
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import pyarrow as pa

from fairspec.core.text import fold
from fairspec.diagnostics import error
from fairspec.sdk.databases import Catalog, find_table, quoted
from fairspec.sdk.sources import Request
from fairspec.sources.arrow import ColumnarSource, for_threads
from fairspec.sources.duck import BATCH_ROWS, legible


class FetchedSource(ColumnarSource):
    """The wanted columns are fetched together and once, so every pass sees the same rows, whatever the database does.

    `fetch` gives an Arrow table of some named columns.
    """

    ordered = False

    def __init__(self, request: Request, header: list[str], fetch: Callable[[Sequence[str]], pa.Table]) -> None:
        super().__init__(request, header)
        self._fetch = fetch
        self._held = self._fetched([at for at, name in enumerate(header) if fold(name) in self.wanted])

    def _fetched(self, columns: Sequence[int]) -> dict[int, pa.ChunkedArray]:
        return dict(zip(columns, self._fetch([self.header[at] for at in columns]).columns)) if columns else {}

    def chosen(self, columns: list[int]) -> Any:
        # Rows may come in another order each time, so a column that is not held is never set beside those that are.
        found = self._held if self._held.keys() >= set(columns) else self._fetched(columns)
        return for_threads(legible([found[at] for at in columns], range(len(columns))))


class SqliteFile(Catalog):
    def __init__(self, path: Path) -> None:
        with _as_os_error(sqlite3.Error):
            address = f"{path.absolute().as_uri()}?mode=ro"
            self.connection = sqlite3.connect(address, uri=True, isolation_level=None, check_same_thread=False)
            self.connection.execute("BEGIN")  # its first read fixes the snapshot
            listed = "SELECT name FROM sqlite_master WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*'"
            self.tables = {name: quoted(name) for (name,) in self.connection.execute(listed)}

    def open(self, request: Request) -> FetchedSource:
        table = find_table(request, self.tables)
        with _as_os_error(sqlite3.Error):
            header = [name for name, *_ in self.connection.execute(f"SELECT * FROM {table} LIMIT 0").description]
        return FetchedSource(request, header, lambda names: self._fetch(table, list(map(quoted, names))))

    def _fetch(self, table: str, columns: Sequence[str]) -> pa.Table:
        """Each value has a type of its own in SQLite, so a column's is found from all of them."""
        found = ", ".join(f"max(typeof({one}) IN ('text', 'blob')), max(typeof({one}) = 'real')" for one in columns)
        with _as_os_error(sqlite3.Error):
            flags = self.connection.execute(f"SELECT {found} FROM {table}").fetchone()
            types = [pa.string() if text else pa.float64() if real else pa.int64() for text, real in _pairs(flags)]
            schema = pa.schema(zip(columns, types))
            cursor = self.connection.execute(f"SELECT {', '.join(columns)} FROM {table}")
            batches = []
            while rows := cursor.fetchmany(BATCH_ROWS):
                batches.append(pa.record_batch(list(map(_array, zip(*rows), types)), schema=schema))
        return pa.Table.from_batches(batches, schema)

    def close(self) -> None:
        self.connection.close()


def _pairs(values: Sequence[Any]) -> Iterator[tuple[Any, Any]]:
    return zip(values[::2], values[1::2])


def _array(values: Sequence[Any], stored: pa.DataType) -> pa.Array:
    if stored == pa.string():
        values = [value if value is None else str(value) for value in values]
    return pa.array(values, stored)


class AdbcConnection(Catalog):
    """The address is `adbc:DRIVER:URI`, where the package `adbc_driver_DRIVER` takes the URI."""

    def __init__(self, request: Request) -> None:
        parts = re.fullmatch(r"(?i)adbc:([a-z]+):(.+)", request.data)
        if not parts:
            raise ValueError("its address is not of the form `adbc:DRIVER:URI`")
        package = f"adbc_driver_{parts[1].lower()}"
        if find_spec(package) is None:
            message = f"{request.name} needs an ADBC driver that is not installed"
            raise error("missing-driver", message, hint=f"install `{package.replace('_', '-')}`")
        self.faults = import_module("adbc_driver_manager").Error, pa.ArrowException
        with _as_os_error(*self.faults):
            self.connection = import_module(f"{package}.dbapi").connect(parts[2])  # in a transaction, never committed

    def open(self, request: Request) -> FetchedSource:
        table = ".".join(map(_identifier, str(request.data).split(".")))
        header = self._fetch(f"SELECT * FROM {table} WHERE 1 = 0").column_names

        def fetch(names: Sequence[str]) -> pa.Table:
            return self._fetch(f"SELECT {', '.join(map(_identifier, names))} FROM {table}")

        return FetchedSource(request, header, fetch)

    def _fetch(self, sql: str) -> pa.Table:
        with _as_os_error(*self.faults), self.connection.cursor() as cursor:
            cursor.execute(sql)
            rows = cursor.fetch_arrow_table()
        # A type that Arrow lacks, such as PostgreSQL's `numeric`, comes wrapped around its text or its bytes.
        return pa.table(list(map(_unwrapped, rows.columns)), rows.column_names)

    def close(self) -> None:
        self.connection.close()


def _unwrapped(column: pa.ChunkedArray) -> pa.ChunkedArray:
    return column.cast(column.type.storage_type) if isinstance(column.type, pa.OpaqueType) else column


def _identifier(name: str) -> str:
    if "\\" in name or "\0" in name:  # in some dialects, that could end the quotes
        raise OSError("a name that is read through ADBC cannot have a backslash or a NUL")
    return quoted(name)


@contextmanager
def _as_os_error(*faults: type[Exception]) -> Iterator[None]:
    try:
        yield
    except faults as fault:
        raise OSError(str(fault).partition("\n")[0]) from None
