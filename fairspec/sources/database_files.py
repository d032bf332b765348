"""SQLite and DuckDB files, which hold several tables."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fairspec.diagnostics import error, listing
from fairspec.sdk.databases import Database, Table, find_table, quoted
from fairspec.sdk.sources import Request
from fairspec.sources import duck
from fairspec.sources.engine import SqlSource

if TYPE_CHECKING:
    from fairspec.sources.fetched import SqliteFile

_SQLITE, _DUCKDB = b"SQLite format 3\0", b"DUCK"


def is_database(path: Path) -> bool:
    return path.is_file() and _engine(path) is not None


def _engine(path: Path) -> str | None:
    with path.open("rb") as file:
        start = file.read(len(_SQLITE))
    return "sqlite" if start == _SQLITE else "duckdb" if start[8:12] == _DUCKDB else None


def catalog_of(path: Path) -> SqliteFile | DuckFile:
    """Either kind may be named `.db`, so its first bytes tell."""
    engine = _engine(path)
    if engine is None:
        raise OSError("it is neither a SQLite nor a DuckDB database")
    if engine == "duckdb":
        return DuckFile(path)
    from fairspec.sources.fetched import SqliteFile

    return SqliteFile(path)


def open_database_file(request: Request) -> SqlSource:
    """Open a file's only table, or the one that `sheet` names."""
    from fairspec.sources.tables import open_table

    catalog = catalog_of(request.data)
    if request.sheet is None and len(catalog.tables) != 1:
        message = f"{request.name} holds these tables: {listing(list(catalog.tables)) or 'none'}"
        raise error("unknown-table", message, hint="name one as `table` in the policy's `data`, or give `init` --table")
    source = open_table(catalog, replace(request, data=request.sheet or next(iter(catalog.tables))))
    source.catalog = catalog
    return source


class DuckFile(Database):
    """It has an engine of its own, in which a view cannot reach any other file."""

    dialect = duck.DuckDialect()

    def __init__(self, path: Path) -> None:
        self.name = path.name
        self.connection = duck.start_database()
        with duck.reading(self.name):
            self.connection.execute(f"ATTACH {duck.literal(str(path.absolute()))} AS given (TYPE duckdb, READ_ONLY)")
            self.connection.execute("USE given; SET enable_external_access = false; SET enable_progress_bar = false")
        listed = self.rows("SELECT table_schema, table_name FROM information_schema.tables ORDER BY ALL")
        self.tables = {
            name if schema == "main" else f"{schema}.{name}": f"given.{quoted(schema)}.{quoted(name)}"
            for schema, name in listed
        }

    def open(self, request: Request) -> Table:
        table = find_table(replace(request, data=str(request.data).removeprefix("main.")), self.tables)
        with duck.reading(request.name):
            described = self.connection.execute(f"SELECT * FROM {table} LIMIT 0").description
        names = [name for name, *_ in described]
        kinds = [duck.kind_of(stored) for _, stored, *_ in described]
        values = [quoted(name) + (' COLLATE "binary"' if kind == "text" else "") for name, kind in zip(names, kinds)]
        return Table(table, names, values, kinds)

    def rows(self, sql: str) -> list[tuple[Any, ...]]:
        with duck.reading(self.name):
            return self.connection.execute(sql).fetchall()

    def batches(self, sql: str, rows: int) -> Iterator[Any]:
        with duck.reading(self.name):
            yield from duck.at_least_one(self.connection.sql(sql).to_arrow_reader(rows))

    def close(self) -> None:
        self.connection.close()
