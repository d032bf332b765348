"""Left joins, on keys that are unique on the right, so that the first table's rows stay as they are.

The tables' columns are numbered on from one another. A pass joins only the tables that it reads.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import PurePath

from fairspec.core.expressions import Blank, Column, Kind
from fairspec.core.text import fold, tidy
from fairspec.diagnostics import error, listing, suggest
from fairspec.sdk.sources import Request
from fairspec.sources.database import DatabaseSource
from fairspec.sources.duck import DuckSource, connect
from fairspec.sources.engine import Joined, SqlSource
from fairspec.sources.sql import Statement

Keys = Sequence[tuple[str, str]]
"""Pairs of columns: one of the tables before, and one of the table that is joined."""


@dataclass(frozen=True)
class _Part:
    """A table, whose columns start at `start`. The columns of its `keys` have their numbers among all."""

    source: SqlSource
    start: int
    keys: Sequence[tuple[Column, Column]] = ()

    @property
    def columns(self) -> range:
        return range(self.start, self.start + len(self.source.columns))


class Joining:
    def __init__(self, first: SqlSource, others: Sequence[tuple[SqlSource, Keys]], wanted: Collection[str]) -> None:
        self.parts = [_Part(first, 0)]
        self.header = list(first.columns)
        for source, keys in others:
            self._add(source, keys)
        self._qualify(set(map(fold, wanted)))

    def part_of(self, column: int) -> _Part:
        return next(part for part in self.parts if column in part.columns)

    def kind(self, column: int) -> Kind:
        part = self.part_of(column)
        return part.source.kind(column - part.start)

    def _add(self, source: SqlSource, keys: Keys) -> None:
        before = range(len(self.header))
        part = _Part(source, len(self.header))
        self.parts.append(part)
        self.header += source.columns
        pairs = [(self._key(left, before), self._key(right, part.columns)) for left, right in keys]
        self.parts[-1] = replace(part, keys=pairs)
        for left, right in pairs:
            if fold(left.name) == fold(right.name):
                self.header[right.index] = ""

    def _key(self, name: str, among: range) -> Column:
        found = [at for at in among if fold(name) in (fold(self.header[at]), fold(self._full_name(at)))]
        tables = " and ".join(part.source.name for part in self.parts if part.start in among)
        if not found:
            hint = suggest(name, filter(None, (tidy(self.header[at]) for at in among)))
            raise error("unknown-column", f"there is no column `{name}` to join on in {tables}", hint=hint)
        if found[1:]:
            hint = f"write one of {listing(list(map(self._full_name, found)))}"
            raise error("repeated-column", f"several columns of {tables} are named `{name}`", hint=hint)
        return Column(found[0], tidy(self.header[found[0]]), self.kind(found[0]))

    def _full_name(self, column: int) -> str:
        """Such as `outcomes.status`, for the table `risk.outcomes` or the file `data/outcomes.csv`."""
        part = self.part_of(column)
        table = part.source.table_name or PurePath(part.source.name).name.partition(".")[0]
        return f"{table}.{tidy(part.source.columns[column - part.start])}"

    def _qualify(self, wanted: Collection[str]) -> None:
        """A name that is in several tables could mean any of them, so each of those columns has only its full name."""
        owners = {(fold(name), self.part_of(at).start) for at, name in enumerate(self.header) if name}
        for name, tables in Counter(name for name, _ in owners).items():
            if tables > 1:
                columns = [at for at, own in enumerate(self.header) if fold(own) == name]
                full_names = list(map(self._full_name, columns))
                if name in wanted:
                    message = f"several of the joined tables have a column `{self.header[columns[0]]}`"
                    choices = " or ".join(f'"{full}"' for full in full_names)
                    raise error("repeated-column", message, hint=f"say which is meant: {choices}")
                for at, full in zip(columns, full_names):
                    self.header[at] = full

    def needed(self, columns: Collection[int]) -> list[tuple[_Part, list[int]]]:
        """Return the tables that some columns need, each with its own numbers of the columns that are read."""
        read = set(columns)
        for part in reversed(self.parts):
            if read.intersection(part.columns):
                read.update(column.index for pair in part.keys for column in pair)
        own = [(part, [at - part.start for at in part.columns if at in read]) for part in self.parts]
        return [(part, numbers) for part, numbers in own if numbers or not part.start]

    def select(self, columns: Collection[int], select_own: Callable[[_Part, list[int]], str]) -> str:
        """Return a query that has some columns. `select_own` gives one for some of a table's own."""
        sql = self.parts[0].source.statement([])
        tables = []
        for part, own in self.needed(columns):
            fields = ", ".join(f"c{at} AS c{part.start + at}" for at in own) or "1 AS nothing"
            table = f"(SELECT {fields} FROM ({select_own(part, own)}) AS own) AS t{part.start}"
            tests = [f"{_key(sql, left, right)} = {_key(sql, right, left)}" for left, right in part.keys]
            tables.append(f"LEFT JOIN {table} ON {' AND '.join(tests)}" if tests else table)
        return f"SELECT * FROM {' '.join(tables)}"


def _key(sql: Statement, column: Column, other: Column) -> str:
    return f"c{column.index}" if column.kind == other.kind == "integer" else sql.join_key(column)


def _checked(part: _Part) -> Joined:
    """Refuse a key that repeats, which would count the first table's rows twice."""
    source = part.source
    sql = source.statement([])
    keys = [_key(sql, replace(right, index=right.index - part.start), left) for left, right in part.keys]
    known = " AND ".join(f"{key} IS NOT NULL" for key in keys)
    by_key = f"SELECT count(*) AS n FROM source WHERE {known} GROUP BY {', '.join(keys)}"
    counts = f"SELECT count(*), count(CASE WHEN n > 1 THEN 1 END) FROM ({by_key}) AS keyed"
    ((distinct, repeated),) = source.fetch(counts, {right.index - part.start for _, right in part.keys})
    names = [right.name for _, right in part.keys]
    if repeated:
        which = "one value" if repeated == 1 else f"{repeated:,} values"
        message = f"{source.name} cannot be joined: it has several rows for {which} of {listing(names)}"
        listed = ", ".join(names)
        hint = (
            f"`GROUP BY {listed} HAVING count(*) > 1` finds them, though here `007` and `7` are one key too;"
            " keep one row for each key, or join on more columns, as in `[applicant, day]`"
        )
        raise error("repeated-key", message, hint=hint)
    return Joined(source.name, names, Blank(part.keys[0][1]), is_empty=not distinct)


class JoinedHere(DuckSource):
    """Files and frames, joined in this process."""

    ordered = False

    def __init__(self, joining: Joining) -> None:
        sources = [part.source for part in joining.parts]
        super().__init__(Request(None, sources[0].name), joining.header, connect())
        self.joining, self.columns = joining, joining.header
        self.files = [file for source in sources for file in source.files]
        self.separator = next((source.separator for source in sources if source.separator != ","), ",")

    def kind(self, column: int) -> Kind:
        return self.joining.kind(column)

    def bound(self, sql: str, columns: Collection[int]) -> str:
        def select_own(part: _Part, own: list[int]) -> str:
            assert isinstance(part.source, DuckSource)
            return part.source.select(own or [0], self.connection, f"given{part.start}")

        return f"WITH source AS NOT MATERIALIZED ({self.joining.select(columns, select_own)}) {sql}"

    @contextmanager
    def reading(self, columns: Collection[int]) -> Iterator[None]:
        with ExitStack() as stack:
            for part, own in reversed(self.joining.needed(columns)):
                assert isinstance(part.source, DuckSource)
                stack.enter_context(part.source.reading(own))
            yield


def _joined_there(joining: Joining, first: DatabaseSource) -> DatabaseSource:
    def select_own(part: _Part, own: list[int]) -> str:
        assert isinstance(part.source, DatabaseSource)
        return part.source.select(own)

    kinds = list(map(joining.kind, range(len(joining.header))))
    return DatabaseSource(
        first.name, first.database, joining.header, kinds, lambda columns: joining.select(columns, select_own)
    )


def join(first: SqlSource, others: Sequence[tuple[SqlSource, Keys]], wanted: Collection[str]) -> SqlSource:
    """Return the rows of `first`, with the columns of the others. `wanted` are the names that will be read."""
    sources = [first, *(source for source, _ in others)]
    database = getattr(first, "database", None)
    is_here = all(isinstance(source, DuckSource) for source in sources)
    if not (is_here or all(isinstance(source, DatabaseSource) and source.database is database for source in sources)):
        message = f"{' and '.join(source.name for source in sources)} are in different engines, and cannot be joined"
        raise error("bad-join", message, hint="join them first, and take `join` out of the policy's `data`")
    joining = Joining(first, others, wanted)
    joined = _joined_there(joining, first) if isinstance(first, DatabaseSource) else JoinedHere(joining)
    joined.joins = list(map(_checked, joining.parts[1:]))
    return joined
