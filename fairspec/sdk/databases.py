"""How a plugin serves a named connection: a reader, keyed by its addresses' scheme, that returns a `Catalog`.

    @hookimpl
    def fairspec_sources():
        return {"mydb:": lambda request: MyCatalog(request.data)}

The request's `data` is the address, which comes from the environment and never from a policy. The tables of a plain
`Catalog` are read into this process. A `Database` counts and joins its own, so that only tallies leave it.

Any method may raise an `OSError`, whose text must show no rows. Where that comes from connecting or from `open`, the
address's password is taken out of it.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from fairspec.core.dialects import Dialect
from fairspec.core.expressions import Kind
from fairspec.core.text import fold
from fairspec.diagnostics import error, listing, suggest
from fairspec.sdk.sources import Request

__all__ = ["Catalog", "Database", "Dialect", "Kind", "Table", "find_table", "quoted"]

Found = TypeVar("Found")


class Catalog(ABC):
    """Tables by name. It changes none of them, and shows them as they were at one moment."""

    @abstractmethod
    def open(self, request: Request) -> Any:
        """Return Arrow data, as a reader does, for the table named `request.data`. That name is a policy's own text."""

    @abstractmethod
    def close(self) -> None: ...


@dataclass(frozen=True)
class Table:
    """A table of a `Database`."""

    sql: str
    """What follows `FROM`."""
    columns: Sequence[str]
    """Their names."""
    values: Sequence[str]
    """SQL for each column's value, in a type of its kind. Text must compare by its bytes."""
    kinds: Sequence[Kind]


class Database(Catalog):
    """A catalog that runs SQL. Its `open` returns a `Table`."""

    dialect: Dialect

    @abstractmethod
    def rows(self, sql: str) -> list[tuple[Any, ...]]:
        """Return a query's rows."""

    def cells(self, sql: str) -> list[tuple[Any, ...]]:
        """Like `rows`, for a query that sums the rows into few groups, however many its planner expects."""
        return self.rows(sql)

    @abstractmethod
    def batches(self, sql: str, rows: int) -> Iterator[Any]:
        """Yield a query's rows as Arrow batches of about `rows`. There is one at least, which may be empty."""


def quoted(name: str) -> str:
    """Return a name as a standard SQL identifier."""
    return '"' + name.replace('"', '""') + '"'


def find_table(request: Request, tables: Mapping[str, Found]) -> Found:
    """Return the table that has the requested name, or else the only one that has it in another letter case."""
    name = str(request.data)
    alike = [name] if name in tables else [known for known in tables if fold(known) == fold(name)]
    if not alike:
        raise error("unknown-table", f"there is no table {request.name}", hint=suggest(name, tables))
    if alike[1:]:
        raise error("unknown-table", f"{request.name} could be {listing(alike)}", hint="write its exact letter case")
    return tables[alike[0]]
