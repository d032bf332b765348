"""The kinds of file and frame that fairspec reads by itself. Each reader is imported when it is called."""

from collections.abc import Mapping
from pkgutil import resolve_name

from fairspec.hooks import hookimpl
from fairspec.sdk.sources import Reader
from fairspec.sources.suffixes import DELIMITED, FEATHER, JSON_LINES, PARQUET, WORKBOOK

_READERS = {
    "delimited:open_delimited": DELIMITED,
    "jsonlines:open_json_lines": JSON_LINES,
    "parquet:open_parquet": PARQUET,
    "arrow:read_feather": FEATHER,
    "workbook:open_workbook": WORKBOOK,
    "inputs:open_compressed": (".gz", ".bz2", ".xz"),
    "inputs:open_archive": (".zip",),
    "frames:FrameSource": ("pandas", "polars"),
    "frames:open_arrow": ("pyarrow",),
    "frames:RelationSource": ("duckdb", "_duckdb"),
    "database_files:open_database_file": (".sqlite", ".sqlite3", ".db", ".duckdb"),
    "fetched:AdbcConnection": ("adbc:",),
    "stores:Store": ("s3:", "gs:", "abfs:", "abfss:"),
    "spark:SparkSource": ("pyspark",),
}


def _late(name: str) -> Reader:
    return lambda request: resolve_name(f"fairspec.sources.{name}")(request)


@hookimpl
def fairspec_sources() -> Mapping[str, Reader]:
    return {key: _late(name) for name, keys in _READERS.items() for key in keys}
