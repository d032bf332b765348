"""pandas, Polars, Arrow and DuckDB frames."""

import os
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import duckdb
import narwhals as nw
import numpy as np
import pyarrow as pa

from fairspec.core.expressions import Column, Expr, Kind, Person, Signature, Text
from fairspec.core.queries import Query
from fairspec.core.tallies import Coded, Tally
from fairspec.core.text import fold
from fairspec.diagnostics import error
from fairspec.sdk.sources import Request
from fairspec.sources.arrow import ArrowSource, ColumnarSource, for_threads, scanning
from fairspec.sources.duck import BATCH_ROWS, DuckSource, beside, connect, legible, reading
from fairspec.sources.engine import SEPARATOR_NOTE, Extension
from fairspec.sources.local import threaded

_PLAIN_KINDS: dict[str, Kind] = {
    **dict.fromkeys(["int8", "int16", "int32", "int64"], "integer"),
    **dict.fromkeys(["string", "large_string", "string_view"], "text"),
    **{"float": "float32", "double": "float64", "bool": "other"},
}  # these spare a query


def open_arrow(request: Request) -> DuckSource:
    """A dataset is streamed in each pass. A reader can be read only once, so its rows are held."""
    given = request.data
    if isinstance(given, pa.Table | pa.RecordBatch):
        return FrameSource(request)
    if hasattr(given, "scanner"):
        return ArrowSource(request, scanning(given))
    if not hasattr(given, "__arrow_c_stream__"):
        raise error("unknown-format", f"a {type(given).__name__} cannot be read as data", hint="give an Arrow table")
    return FrameSource(replace(request, data=pa.table(given)))


class FrameSource(ColumnarSource):
    def __init__(self, request: Request) -> None:
        self.lazy = nw.dependencies.is_polars_lazyframe(request.data)
        self.frame = request.data.collect() if self.lazy else request.data
        self.pandas = nw.dependencies.is_pandas_dataframe(self.frame)
        names = self.frame.column_names if isinstance(self.frame, pa.Table | pa.RecordBatch) else self.frame.columns
        header = list(map(str, names))
        if request.names and header == list(map(str, range(len(request.names)))):  # read with no header
            header = list(request.names)
        if isinstance(self.frame, pa.Table):
            self.separator = (self.frame.schema.metadata or {}).get(SEPARATOR_NOTE, b",").decode()
        own = set(map(fold, header))
        levels = enumerate(self.frame.index.names if self.pandas else [])
        # The named levels of an index follow the columns.
        self.levels = {at: str(name) for at, name in levels if name is not None and fold(str(name)) not in own}
        self.most_rows = len(self.frame)
        self._repeats: dict[Expr, bool] = {}
        self._converted: dict[int, Any] = {}
        super().__init__(request, [*header, *self.levels.values()])

    def chosen(self, columns: list[int]) -> Any:
        return for_threads(legible(list(map(self._column, columns)), range(len(columns))))

    def kind(self, column: int) -> Kind:
        if self._is_coded(column):
            return "text"
        return _PLAIN_KINDS.get(str(self._column(column).type)) or super().kind(column)

    def _is_coded(self, column: int) -> bool:
        """Whether it holds text as positions in a list, as a categorical column does."""
        stored = self._column(column).type
        return pa.types.is_dictionary(stored) and _PLAIN_KINDS.get(str(stored.value_type)) == "text"

    def _code(self, key: Expr) -> Expr:
        """Return a key that is quicker to group by. The codes of the columns are numbered on from the header's."""
        if isinstance(key, Text) and key.column.kind == "text" and self._is_coded(key.column.index):
            return Text(Column(len(self.header) + key.column.index, key.column.name, "integer"))
        return key

    def run(self, queries: Sequence[Query]) -> list[Tally]:
        keys = {key for query in queries for key in query.by}
        if all(self._code(key) is key for key in keys) or any(isinstance(key, Signature) for key in keys):
            return super().run(queries)
        tallies = super().run([replace(query, by=tuple(map(self._code, query.by))) for query in queries])
        return [
            replace(tally, axes={key: self._decoded(key, tally) for key in query.by}).onto(*query.by)
            for query, tally in zip(queries, tallies)
        ]

    def _decoded(self, key: Expr, tally: Tally) -> Coded:
        axis = tally.axes[self._code(key)]
        if key in tally.axes or not isinstance(key, Text) or not len(tally):
            return axis
        names = self._column(key.column.index).chunk(0).dictionary
        named = Coded.of([None if code is None else names[code].as_py() for code in axis.values])
        return Coded(named.code_c[axis.code_c], named.values)

    def repeats(self, person: Expr) -> bool:
        """Whole numbers that are at hand are sorted in a sixth of the time that the engine takes to count them."""
        if self.kept or not isinstance(person, Person) or person.column.kind != "integer":
            return super().repeats(person)
        if person not in self._repeats:
            id_i = np.sort(np.asarray(self._column(person.column.index).drop_null()))
            self._repeats[person] = bool((id_i[1:] == id_i[:-1]).any())
        return self._repeats[person]

    def _column(self, column: int) -> Any:
        """Return a column in Arrow's form. Most are not copied, and none more than once."""
        if column not in self._converted:
            try:
                given = self._given(column)
                chunks = pa.chunked_array([given] if isinstance(given, pa.Array) else given)
            except pa.ArrowException:
                message = f"cannot read {self.name}: column `{self.header[column]}` has a type that Arrow lacks"
                raise error("unreadable", message, hint="convert it to text or to 64-bit numbers") from None
            self._converted[column] = chunks.unify_dictionaries() if pa.types.is_dictionary(chunks.type) else chunks
        return self._converted[column]

    def _given(self, column: int) -> Any:
        if column >= len(self.header):
            coded = self._column(column - len(self.header))
            return pa.chunked_array([chunk.indices for chunk in coded.chunks], coded.type.index_type)
        if self.pandas:
            return self._from_pandas(self._series(column))
        return self.frame.column(column) if isinstance(self.frame, pa.Table | pa.RecordBatch) else self.frame[:, column]

    def _from_pandas(self, series: Any) -> Any:
        if series.dtype in (np.float32, np.float64):  # a NaN is a blank as it is, and finding them takes time
            return pa.array(series.to_numpy())
        named = series.dtype.name == "category" and series.cat.categories.inferred_type == "string"
        if named or series.dtype.kind in "iufb" or hasattr(series.array, "__arrow_array__"):
            return pa.array(series)
        with reading(self.name):  # DuckDB finds one type for objects of several, where Arrow would fail
            return connect().from_df(series.to_frame("values")).to_arrow_table().column(0)

    def _series(self, column: int) -> Any:
        """Return a pandas column, with no index, in a type that DuckDB has."""
        import pandas as pd

        width = self.frame.shape[1]
        if column < width:
            series = self.frame.iloc[:, column].reset_index(drop=True)
        else:
            series = pd.Series(self.frame.index.get_level_values(list(self.levels)[column - width]))
        if isinstance(series.dtype, pd.IntervalDtype | pd.PeriodDtype):
            series = series.astype("category")
        if isinstance(series.dtype, pd.CategoricalDtype):  # such as `pd.cut` gives
            spans = isinstance(series.cat.categories, pd.IntervalIndex | pd.PeriodIndex)
            return series.cat.rename_categories(str) if spans else series
        return series.sparse.to_dense() if isinstance(series.dtype, pd.SparseDtype) else series

    def extended_sql(
        self, fields: str, source: str, extension: Extension, schema: Any, columns: Collection[int]
    ) -> Any:
        batches = self.batches(f"SELECT {fields} FROM {source}", 4 * BATCH_ROWS, columns)
        added = pa.Table.from_batches(threaded(extension, filter(len, batches)), schema)
        if self.pandas:
            return self.frame.assign(**{name: added[name].to_pandas().array for name in added.column_names})
        if isinstance(self.frame, pa.Table | pa.RecordBatch):
            return beside(pa.table(self.frame), added)
        whole = self.frame.hstack(nw.from_arrow(added, backend="polars").to_native())
        return whole.lazy() if self.lazy else whole


class RelationSource(DuckSource):
    """A relation runs on the user's own connection, through a view whose name none of theirs has."""

    def __init__(self, request: Request) -> None:
        super().__init__(request, request.data.columns, connect())
        self.numbered = request.data.project(", ".join(f"#{at + 1} AS c{at}" for at in range(len(self.header))))
        self.view = f"fairspec_{os.urandom(8).hex()}"
        self.table = f"FROM {self.view}"

    def __del__(self) -> None:
        with suppress(duckdb.Error):
            self.numbered.query(self.view, f"DROP VIEW {self.view}")

    def relation(self, sql: str, columns: Collection[int]) -> Any:
        return self.numbered.query(self.view, self.bound(sql, columns))

    query = relation

    def extended_sql(
        self, fields: str, source: str, extension: Extension, schema: Any, columns: Collection[int]
    ) -> Any:
        decided = super().extended_sql(fields, source, extension, schema, columns).read_all()  # noqa: F841 (queried)
        return self.numbered.query(self.view, "SELECT * FROM decided")
