"""One Parquet file, or many as one table."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fairspec.core.files import Stamps
from fairspec.core.text import fold
from fairspec.diagnostics import error
from fairspec.sdk.sources import Request
from fairspec.sources import folders
from fairspec.sources.duck import BATCH_ROWS, FileSource, by_position, connect, empty, exactly, literal, reading

if TYPE_CHECKING:
    from pyarrow import RecordBatch

_SPARK_SCHEMA = b"org.apache.spark.sql.parquet.row.metadata"  # Spark would see no column that this does not list
_NANOSECOND_YEARS = "BETWEEN 1678 AND 2261"


def open_parquet(request: Request) -> ParquetSource:
    files = folders.parquet_files(request.data)
    stamps = Stamps.of(files)
    partitions = folders.partitions(request.data, files)
    # Without `union_by_name`, every file is cast to the first one's types, which can round 0.4 to 0.
    scan = f"read_parquet({_listed(files)}, union_by_name = true, hive_partitioning = false)"
    with reading(request.name):
        joined = connect().sql(f"FROM {scan}")
        names = _stored_names(joined.columns, files)
        narrow = _narrow_floats(files) if files[1:] and "DOUBLE" in map(str, joined.types) else {}
    partitions = {key: values for key, values in partitions.items() if fold(key) not in map(fold, names)}
    fields = [f"#{at + 1}" for at in range(len(names))]
    for at, name in enumerate(names):
        if name in narrow and str(joined.types[at]) == "DOUBLE":  # through its digits, 0.7 in 32 bits stays 0.7
            widened = f"#{at + 1}::FLOAT::STRING::DOUBLE"
            fields[at] = f"CASE WHEN {_for_file(narrow[name])} THEN {widened} ELSE #{at + 1} END"
    fields += [_for_file(list(map(literal, values))) for values in partitions.values()]
    if "file_index" in map(fold, names) and any("file_index" in field for field in fields):
        raise error("unreadable", f"cannot read {request.name}: its files have a column `file_index`", hint="rename it")
    table = by_position(f"SELECT {', '.join(fields)} FROM {scan}", len(fields))
    source = ParquetSource(request, [*names, *partitions], table, files, partitions)
    source.files, source.stamps = files, stamps
    return source


def _listed(files: Sequence[Path]) -> str:
    return f"[{', '.join(map(exactly, files))}]"


def _for_file(values: Sequence[str]) -> str:
    return f"[{', '.join(values)}][file_index::BIGINT + 1]"


def _schemas(files: Sequence[Path], fields: str, where: str = "true") -> list[Any]:
    return connect().execute(f"SELECT DISTINCT {fields} FROM parquet_schema({_listed(files)}) WHERE {where}").fetchall()


def _stored_names(names: list[str], files: Sequence[Path]) -> list[str]:
    """Take off the number that DuckDB adds to a repeated name."""
    stems = {name: re.sub(r"_\d+$", "", name) for name in names}
    if not any(stem != name and stem.lower() in map(str.lower, names) for name, stem in stems.items()):
        return names
    stored = {name for (name,) in _schemas(files, "name")}
    return [name if name in stored else stems[name] for name in names]


def _narrow_floats(files: Sequence[Path]) -> dict[str, list[str]]:
    """Return, for each column that some file holds in 32 bits, whether each file does."""
    found = {(Path(file), name) for file, name in _schemas(files, "file_name, name", "type = 'FLOAT'")}
    return {name: [str((file.absolute(), name) in found) for file in files] for name in {name for _, name in found}}


class ParquetSource(FileSource):
    def __init__(
        self,
        request: Request,
        header: list[str],
        table: str,
        parts: Sequence[Path],
        partitions: Mapping[str, list[str]],
    ) -> None:
        super().__init__(request, header, connect(), table)
        self.parts, self.partitions = parts, partitions

    @cached_property
    def int96(self) -> list[str]:
        """The fields that are timestamps of Spark's and Hive's old kind."""
        return [name for (name,) in _schemas(self.parts, "name", "type = 'INT96'")]

    @cached_property
    def only_int96(self) -> bool:
        """Whether it has such timestamps and no others. A file is written with one kind or the other."""
        others = "logical_type LIKE 'Timestamp%' OR converted_type LIKE 'TIMESTAMP%'"
        return bool(self.int96) and not _schemas(self.parts, "name", others)

    def _int96_unit(self) -> str:
        """Nanoseconds keep every digit, but reach only some centuries; 9999-12-31 often stands for no end."""
        columns = [at for at, name in enumerate(self.header) if name in self.int96]
        if not columns or len(columns) < len(self.int96):  # some are nested
            return "us"
        tests = ", ".join(f"bool_and(year(c{at}) {_NANOSECOND_YEARS})" for at in columns)
        return "us" if False in self.fetch(f"SELECT {tests} FROM source", columns)[0] else "ns"

    def originals(self) -> Iterator[RecordBatch]:
        """Arrow keeps types that DuckDB would change: categories, time zones, wide decimals."""
        import pyarrow as pa
        import pyarrow.parquet as pq

        with self.reading(self.every):
            first = pq.read_schema(self.parts[0])
            if any(pq.read_schema(file) != first for file in self.parts[1:]):
                yield from super().originals()  # only DuckDB has joined these files into one table
                return
            options = {"pre_buffer": False, "buffer_size": 1 << 20, "coerce_int96_timestamp_unit": self._int96_unit()}
            for at, file in enumerate(self.parts):
                with pq.ParquetFile(file, **options) as parquet:
                    rows = parquet.metadata.num_rows
                    for batch in parquet.iter_batches(BATCH_ROWS) if rows else [empty(parquet.schema_arrow)]:
                        for key, values in self.partitions.items():
                            batch = batch.append_column(key, pa.repeat(values[at], len(batch)))
                        yield self._for_spark(batch)

    def _for_spark(self, batch: RecordBatch) -> RecordBatch:
        """Spark takes INT96 for a moment. Where it is written in the newer way, it must say so."""
        import pyarrow as pa

        for at, field in enumerate(batch.schema):
            if field.name in self.int96 and pa.types.is_timestamp(field.type) and not self.only_int96:
                moments = batch.column(at).cast(pa.timestamp("us", "UTC"), safe=False)
                batch = batch.set_column(at, field.name, moments)
        notes = {key: note for key, note in (batch.schema.metadata or {}).items() if key != _SPARK_SCHEMA}
        return batch.replace_schema_metadata(notes or None)
