"""pandas, Polars, Arrow and DuckDB frames."""

import re
from typing import Any

import duckdb
import narwhals as nw
import pyarrow as pa

from fairspec.data.engines.duck import BATCH_ROWS, DuckTable, by_position, connect
from fairspec.data.table import Extension
from fairspec.diagnostics import error

_NAME = "the frame"


def open_frame(frame: Any) -> DuckTable:
    if isinstance(frame, duckdb.DuckDBPyRelation):
        return RelationTable(_NAME, frame.columns, by_position(frame))
    if not any(test(frame) for test in _FRAME_TESTS):
        hint = "give a path, or a pandas, Polars, Arrow, DuckDB or Spark frame"
        raise error("unknown-format", f"a {type(frame).__name__} cannot be read as data", hint=hint)
    return FrameTable(frame)


_FRAME_TESTS = (
    nw.dependencies.is_pandas_dataframe,
    nw.dependencies.is_polars_dataframe,
    nw.dependencies.is_polars_lazyframe,
    nw.dependencies.is_pyarrow_table,
)


class FrameTable(DuckTable):
    """Only the columns that a query names reach DuckDB, so the others may hold anything."""

    def __init__(self, frame: Any) -> None:
        self.name, self.lazy = _NAME, nw.dependencies.is_polars_lazyframe(frame)
        self.frame, self.connection = frame.collect() if self.lazy else frame, connect()
        self.columns = [str(name) for name in getattr(self.frame, "column_names", self.frame.columns)]

    def query(self, sql: str) -> duckdb.DuckDBPyRelation:
        used = sorted({int(number) for number in re.findall(r"\bc(\d+)\b", sql)}) or [0]
        names = [f"c{column}" for column in used]
        if nw.dependencies.is_pandas_dataframe(self.frame):
            relation = self.connection.from_df(self.frame.iloc[:, used].set_axis(names, axis=1))
        else:
            arrow = (
                self.frame.select(used)
                if isinstance(self.frame, pa.Table)
                else self.frame[:, used].to_arrow()
            )
            batches = arrow.rename_columns(names).to_batches(BATCH_ROWS)  # DuckDB gives each thread a batch
            relation = self.connection.from_arrow(
                pa.Table.from_batches(batches) if batches else arrow.rename_columns(names)
            )
        return relation.query("source", sql)

    def extended(self, fields: str, source: str, extension: Extension, schema: Any) -> Any:
        batches = self.batches(f"SELECT {fields} FROM {source}", 4 * BATCH_ROWS)
        added = pa.Table.from_batches(map(extension, batches), schema)
        if nw.dependencies.is_pandas_dataframe(self.frame):
            return self.frame.assign(**{name: added[name].to_pandas().array for name in added.column_names})
        frame = nw.from_native(self.frame, eager_only=True)
        whole = nw.concat(
            [frame, nw.from_arrow(added, backend=frame.implementation)], how="horizontal"
        ).to_native()
        return whole.lazy() if self.lazy else whole


class RelationTable(DuckTable):
    def extended(self, fields: str, source: str, extension: Extension, schema: Any) -> Any:
        decided = super().extended(fields, source, extension, schema).read_all()  # noqa: F841 (named in the query)
        return self.relation.query("source", "SELECT * FROM decided")
