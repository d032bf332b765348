"""One Parquet file, or many as one table."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from fairspec.data.engines.duck import BATCH_ROWS, DuckTable, by_position, connect, reading
from fairspec.data.engines.files import exactly

if TYPE_CHECKING:
    from pyarrow import RecordBatch


class ParquetTable(DuckTable):
    def __init__(self, path: Path, files: Sequence[Path]) -> None:
        # `key=value` folders are columns only when they lie below the folder that the user named.
        self.root = path if path.is_dir() else Path(os.path.commonpath([path.parent, *files]))
        self.partitioned = any("=" in str(file.parent.relative_to(self.root)) for file in files)
        connection = connect()
        listed = f"[{', '.join(map(exactly, files))}]"
        # Without `union_by_name`, every file is cast to the first one's types, which can round 0.4 to 0.
        options = f"union_by_name = true, hive_partitioning = {self.partitioned}, hive_types_autocast = false"
        relation = connection.sql(f"FROM read_parquet({listed}, {options})")
        columns = relation.columns
        if any(name.endswith("_1") for name in columns):  # DuckDB's mark on a repeated name
            stored = {
                name for (name,) in connection.sql(f"SELECT name FROM parquet_schema({listed})").fetchall()
            }
            columns = [name if name in stored else name.removesuffix("_1") for name in columns]
        super().__init__(str(path), columns, by_position(relation))

    def originals(self) -> Iterator[RecordBatch]:
        """Arrow keeps types that DuckDB would change: categories, time zones, wide decimals."""
        import pyarrow.parquet as pq

        with reading(self.name):
            first = pq.read_schema(self.files[0])
            if first.names != list(self.columns) or any(
                pq.read_schema(file) != first for file in self.files[1:]
            ):
                yield from super().originals()  # only DuckDB has joined these files into one table
                return
            for file in self.files:
                with pq.ParquetFile(file, pre_buffer=False, buffer_size=1 << 20) as parquet:
                    yield from parquet.iter_batches(BATCH_ROWS)
