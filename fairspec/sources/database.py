"""A table of a database, whose queries run there."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from fairspec.core.expressions import Kind
from fairspec.core.streams import Stream
from fairspec.diagnostics import error
from fairspec.sdk.databases import Database, Table
from fairspec.sources.engine import Extension, SqlSource
from fairspec.sources.group_by import Values
from fairspec.sources.local import LocalStream

if TYPE_CHECKING:
    from pyarrow import RecordBatch

_BATCH_ROWS = 1 << 16  # a driver may make a Python object of each value


class DatabaseSource(SqlSource):
    """`select` gives a query for some columns, named by position. It names no other, since a grant may lack them."""

    ordered = False

    def __init__(
        self,
        name: str,
        database: Database,
        columns: Sequence[str],
        kinds: Sequence[Kind],
        select: Callable[[Collection[int]], str],
    ) -> None:
        self.name, self.database, self.dialect = name, database, database.dialect
        self.columns, self.kinds, self.select = columns, kinds, select

    @classmethod
    def of(cls, name: str, database: Database, table: Table) -> DatabaseSource:
        def select(columns: Collection[int]) -> str:
            fields = ", ".join(f"{table.values[at]} AS c{at}" for at in sorted(columns))
            return f"SELECT {fields or '1 AS nothing'} FROM {table.sql}"

        return cls(name, database, table.columns, table.kinds, select)

    def kind(self, column: int) -> Kind:
        return self.kinds[column]

    def _bound(self, sql: str, columns: Collection[int]) -> str:
        return f"WITH source AS NOT MATERIALIZED ({self.select(columns)}) {sql}"

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except OSError as fault:
            raise error("unreadable", f"cannot read {self.name}: {fault}") from None

    def fetch(self, sql: str, columns: Collection[int]) -> list[tuple[Any, ...]]:
        with self._reading():
            return self.database.rows(self._bound(sql, columns))

    def fetch_cells(self, sql: str, columns: Collection[int], width: int) -> list[Values]:
        with self._reading():
            return Values.columns(self.database.cells(self._bound(sql, columns)), width)

    def _batches(self, sql: str, rows: int, columns: Collection[int]) -> Iterator[RecordBatch]:
        with self._reading():
            yield from self.database.batches(self._bound(sql, columns), min(rows, _BATCH_ROWS))

    def fetch_arrow(self, sql: str, columns: Collection[int]) -> Any:
        import pyarrow as pa

        return pa.Table.from_batches(self._batches(sql, _BATCH_ROWS, columns))

    def stream_sql(self, sql: str, rows: int, columns: Collection[int]) -> Stream[RecordBatch]:
        return LocalStream(lambda: filter(len, self._batches(sql, rows, columns)))

    def extended_sql(
        self, fields: str, source: str, extension: Extension, schema: Any, columns: Collection[int]
    ) -> Any:
        raise error("read-only", f"{self.name} is only ever read", hint="load its rows, and pass the frame")
