"""Spark. The code that runs on a batch of rows locally runs unchanged on Spark's workers."""

import pickle
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_schema
from pyspark.sql.types import StructType

from fairspec.core.dialects import Dialect
from fairspec.core.expressions import Kind
from fairspec.core.streams import Item, Result, Stream
from fairspec.sdk.sources import Request
from fairspec.sources.engine import Extension, SqlSource
from fairspec.sources.local import LocalStream

_KINDS: dict[str, Kind] = {
    **dict.fromkeys(["tinyint", "smallint", "int", "bigint"], "integer"),
    **{"string": "text", "float": "float32", "double": "float64"},
    **{"date": "date", "timestamp_ntz": "date", "timestamp": "instant"},
}


class SparkDialect(Dialect):
    row_number = "monotonically_increasing_id()"

    def signature(self, values: Sequence[str]) -> str:
        # Spark's hash passes over a null, whichever place it is in.
        return f"xxhash64({', '.join(f'{value}, ({value}) IS NULL' for value in values)})"

    def text(self, value: str) -> str:
        return f"CAST(X'{value.encode().hex()}' AS STRING)"

    def hex_to_integer(self, digits: str) -> str:
        return f"CAST(conv({digits}, 16, 10) AS BIGINT)"

    def instant(self, text: str) -> str:
        return f"TRY_CAST({text} AS TIMESTAMP)"

    def in_utc(self, instant: str) -> str:
        return f"(TIMESTAMP_NTZ '1970-01-01 00:00:00' + INTERVAL '0.000001' SECOND * unix_micros({instant}))"

    def day(self, instant: str, zone: str) -> str:
        local = f"unix_micros(from_utc_timestamp({instant}, '{zone}'))"
        return f"date_from_unix_date(CAST(floor({local} / 86400000000) AS INT))"

    def count_values(self, value: str) -> str:
        return f"size(collect_set({value}))"  # Spark takes longer to plan an estimate than to make the set


class SparkSource(SqlSource):
    dialect = SparkDialect()
    ordered = False

    def __init__(self, request: Request) -> None:
        self.name, self.columns = request.name, request.data.columns
        self.frame = request.data.toDF(*(f"c{column}" for column in range(len(self.columns))))

    def query(self, sql: str) -> Any:
        template = sql.replace("{", "{{").replace("}", "}}")
        return self.frame.sparkSession.sql(f"WITH source AS (SELECT * FROM {{frame}}) {template}", frame=self.frame)

    def kind(self, column: int) -> Kind:
        return _KINDS.get(self.frame.dtypes[column][1], "other")

    def fetch(self, sql: str, columns: Collection[int]) -> list[tuple[Any, ...]]:
        return [tuple(row) for row in self.query(sql).collect()]

    def fetch_arrow(self, sql: str, columns: Collection[int]) -> Any:
        rows = SparkStream[pa.RecordBatch](self.query(sql), iter)  # `toArrow` is new in Spark 4
        batches = list(rows.gather(lambda batch: batch))
        return pa.Table.from_batches(batches, None if batches else to_arrow_schema(rows.frame.schema))

    def stream_sql(self, sql: str, rows: int, columns: Collection[int]) -> Stream[pa.RecordBatch]:
        return SparkStream(self.query(sql), lambda batches: _joined(batches, rows))

    def extended_sql(
        self, fields: str, source: str, extension: Extension, schema: Any, columns: Collection[int]
    ) -> Any:
        own = self.frame.columns
        added = pa.schema(field.with_name(f"a{at}") for at, field in enumerate(schema))

        def extend(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            for batch in batches:
                columns = [*batch.select(own).columns, *extension(batch).columns]
                yield pa.RecordBatch.from_arrays(columns, [*own, *added.names])

        whole = StructType([*self.frame.schema.fields, *from_arrow_schema(added).fields])
        rows = self.query(f"SELECT {fields}, {', '.join(own)} FROM {source}")
        return rows.mapInArrow(extend, whole).toDF(*self.columns, *schema.names)


@dataclass(frozen=True)
class SparkStream(Stream[Item]):
    """`pieces` turns one partition's batches of `frame` into the stream's pieces."""

    frame: Any
    pieces: Callable[[Iterable[pa.RecordBatch]], Iterable[Item]]

    def expand(self, change: Callable[[Item], Iterable[Result]]) -> Stream[Result]:
        pieces = self.pieces
        return SparkStream(self.frame, lambda batches: (new for piece in pieces(batches) for new in change(piece)))

    def gather(self, summarise: Callable[[Item], Result]) -> Iterable[Result]:
        pieces = self.pieces

        def write(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            return (pa.record_batch({"summary": [pickle.dumps(summarise(piece))]}) for piece in pieces(batches))

        return [pickle.loads(row.summary) for row in self.frame.mapInArrow(write, "summary binary").collect()]

    def brought_here(self) -> Stream[Item]:
        if not hasattr(self.frame, "toArrow"):  # it is new in Spark 4
            return self
        return LocalStream(lambda: self.pieces(self.frame.toArrow().to_batches()))


def _joined(batches: Iterable[pa.RecordBatch], rows: int) -> Iterator[pa.RecordBatch]:
    """Spark's batches are small, so join them."""
    waiting: list[pa.RecordBatch] = []
    for batch in batches:
        waiting.append(batch)
        if sum(map(len, waiting)) >= rows:
            yield pa.concat_batches(waiting)
            waiting = []
    if waiting:
        yield pa.concat_batches(waiting)
