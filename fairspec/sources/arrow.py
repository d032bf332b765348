"""Arrow data: a Feather file, or whatever a plugin's reader gives."""

from abc import abstractmethod
from collections.abc import Callable, Collection, Iterator
from typing import Any

import pyarrow as pa

from fairspec.core.expressions import Kind
from fairspec.core.text import fold
from fairspec.sdk.sources import Request
from fairspec.sources.duck import BATCH_ROWS, Connection, DuckSource, at_least_one, connect, legible


def read_feather(request: Request) -> pa.Table:
    from pyarrow import feather

    return feather.read_table(request.data, memory_map=False)


def scanning(dataset: Any) -> Callable[[list[str] | None], pa.RecordBatchReader]:
    """Return the function from column names to a stream that `ArrowSource` takes, for an Arrow dataset."""

    def scan(names: list[str] | None) -> pa.RecordBatchReader:
        schema = dataset.schema if names is None else pa.schema(map(dataset.schema.field, names))

        def batches() -> Iterator[pa.RecordBatch]:  # a scan starts to read ahead as soon as it is made
            yield from dataset.to_batches(names, batch_readahead=2, fragment_readahead=2)

        return pa.RecordBatchReader.from_batches(schema, batches())

    return scan


class ColumnarSource(DuckSource):
    """Only the columns that a query names reach DuckDB, so the others may hold anything."""

    def __init__(self, request: Request, header: list[str]) -> None:
        super().__init__(request, header, connect())
        self._found: dict[int, Kind] = {}

    @abstractmethod
    def chosen(self, columns: list[int]) -> Any:
        """Return some columns, in a form that DuckDB scans."""

    def select(self, columns: list[int], connection: Connection, name: str) -> str:
        connection.register(name, self.chosen(columns))
        return f"FROM {name} AS named({', '.join(f'c{at}' for at in columns)})"

    def bound(self, sql: str, columns: Collection[int]) -> str:
        used = sorted(columns) or [0]  # one at least, so that there are rows
        return f"WITH source AS NOT MATERIALIZED ({self.select(used, self.connection, 'given')}) {sql}"

    def _may_compare(self, column: int) -> bool:
        return fold(self.header[column]) in self.wanted

    def kind(self, column: int) -> Kind:
        if column not in self._found:  # one query serves all the wanted columns
            asked = sorted({column, *filter(self._may_compare, self.every)} - self._found.keys())
            self._found |= zip(asked, self._kinds(asked))
        return self._found[column]


def for_threads(table: pa.Table) -> pa.Table:
    """DuckDB gives each batch to one thread."""
    return pa.Table.from_batches(table.to_batches(BATCH_ROWS), table.schema)


class ArrowSource(ColumnarSource):
    """`rows` is a table, or a function from column names to a stream."""

    def __init__(self, request: Request, rows: Any) -> None:
        self.rows = rows if callable(rows) else for_threads(pa.table(rows))
        self.ordered = not callable(rows)
        super().__init__(request, self._stream(None).schema.names)

    def _stream(self, names: list[str] | None) -> pa.RecordBatchReader:
        return pa.RecordBatchReader.from_stream(self.rows(names) if callable(self.rows) else self.rows)

    def chosen(self, columns: list[int]) -> Any:
        if not callable(self.rows):
            return legible(self.rows.columns, columns)
        return self._stream([self.header[at] for at in columns])

    def originals(self) -> Iterator[pa.RecordBatch]:
        rows = self._stream(None)
        # Much of Arrow cannot work on views of text.
        plain = [field.with_type(pa.string()) if field.type == pa.string_view() else field for field in rows.schema]
        with self.reading(self.every):
            yield from at_least_one(rows.cast(pa.schema(plain, rows.schema.metadata)))
