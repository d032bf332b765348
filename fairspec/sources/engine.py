"""A source whose queries run as SQL. An engine supplies the few abstract methods."""

from __future__ import annotations

import copy
import math
from abc import abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from fairspec.core import limits
from fairspec.core.dialects import Dialect
from fairspec.core.expressions import NOTHING, ONE, Column, Expr, Lookup, Signature, Text
from fairspec.core.files import ScratchFile, Stamps
from fairspec.core.quantiles import Found, Quantiles
from fairspec.core.queries import Query, Source
from fairspec.core.streams import Stream
from fairspec.core.tallies import Persons, Tally
from fairspec.diagnostics import InputError, error
from fairspec.sdk.databases import Catalog
from fairspec.sources.group_by import Grouping, KeySet, Values, in_passes, pack
from fairspec.sources.persons import Census, Profiles
from fairspec.sources.quantiles import Search, weighing
from fairspec.sources.sql import Statement

if TYPE_CHECKING:
    from pyarrow import RecordBatch

Extension = Callable[["RecordBatch"], "RecordBatch"]
"""Turns a batch of some fields into the columns that are added to those rows."""

SEPARATOR_NOTE = b"fairspec.separator"  # on an Arrow table of a delimited file's text
_CELLS_SEARCHED = 5_000
_PROBED_ROWS = 40_000  # which choose how to make a pass: that changes its speed, and never its result
_FEW_ROWS = 10_000  # which have few cells, whatever keys are crossed


@dataclass(frozen=True)
class Joined:
    """A table that has been joined to a source's own."""

    table: str
    keys: Sequence[str]
    unmatched: Expr
    """Whether a row has no match in it."""
    is_empty: bool


class SqlSource(Source):
    dialect: Dialect
    catalog: Catalog | None = None
    """The database or the store that it is a table of, which closes with it."""
    table_name: str | None = None
    """Its name there, without a schema or a folder."""
    joins: Sequence[Joined] = ()
    kept: Lookup | None = None
    """If it is given, the source is only the rows of the cells that this lists."""
    stamps = Stamps({})
    """Its files as they were when it was opened."""
    copies: tuple[ScratchFile, ...] = ()
    """Temporary files that must last as long as it does."""
    most_rows: float = math.inf
    """A bound that is known without a query."""

    @abstractmethod
    def fetch(self, sql: str, columns: Collection[int]) -> list[tuple[Any, ...]]:
        """Run a statement that reads these columns of `source`."""

    @abstractmethod
    def stream_sql(self, sql: str, rows: int, columns: Collection[int]) -> Stream[RecordBatch]:
        """Return a statement's rows in batches of about `rows`."""

    @abstractmethod
    def extended_sql(
        self, fields: str, source: str, extension: Extension, schema: Any, columns: Collection[int]
    ) -> Any:
        """Return the table with the extension of `SELECT fields FROM source` added, in the same order."""

    @abstractmethod
    def fetch_arrow(self, sql: str, columns: Collection[int]) -> Any:
        """Like `fetch`, for an Arrow table."""

    def fetch_columns(self, sql: str, columns: Collection[int], width: int) -> list[Values]:
        """Like `fetch`, for each of the statement's `width` columns."""
        return Values.columns(self.fetch(sql, columns), width)

    def fetch_cells(self, sql: str, columns: Collection[int], width: int) -> list[Values]:
        """Like `fetch_columns`, for a statement that sums the rows into few groups."""
        return self.fetch_columns(sql, columns, width)

    def close(self) -> None:
        if self.catalog:
            self.catalog.close()

    def statement(self, expressions: Iterable[Expr]) -> Statement:
        return Statement(self.dialect, expressions, self.kept)

    def narrowed(self, cells: Tally) -> Self:
        """Return the source of only the rows in some cells of a query's tally, of which there must be one."""
        kept = cells.lookup(np.ones(len(cells), int))
        assert isinstance(kept, Lookup)
        assert self.kept is None
        other = copy.copy(self)
        other.kept, other._censuses, other._varieties = kept, {}, {}
        return other

    def held(self, columns: Collection[int]) -> Any:
        """Return some columns as an Arrow table in memory, whose values `open_source` reads as this source does."""
        sql = self.statement([])
        fields = ", ".join(f"c{at}" for at in columns)
        table = self.fetch_arrow(f"SELECT {fields} FROM {sql.rows()}", {*columns, *sql.columns})
        named = table.rename_columns([self.columns[at] for at in columns])
        return named.replace_schema_metadata({SEPARATOR_NOTE: self.separator})

    def stream(self, fields: Mapping[str, Expr], rows: int) -> Stream[RecordBatch]:
        """Return some named fields of every row, in batches of about `rows`."""
        sql = self.statement(fields.values())
        return self.stream_sql(f"SELECT {_named(sql, fields)} FROM {sql.rows()}", rows, sql.columns)

    def extended(self, fields: Mapping[str, Expr], extension: Extension, schema: Any) -> Any:
        """Return the table with the extension of some fields added, in the same order.

        A frame gives the same kind of frame; a file gives `Extended` rows, which `write_rows` takes.
        """
        sql = self.statement(fields.values())
        return self.extended_sql(_named(sql, fields), sql.rows(), extension, schema, sql.columns)

    def head(self, fields: Sequence[Expr], rows: int) -> list[tuple[Any, ...]]:
        sql = self.statement(fields)
        return self.fetch(f"SELECT {', '.join(map(sql, fields))} FROM {sql.rows(limit=rows)}", sql.columns)

    @cached_property
    def _censuses(self) -> dict[Expr, Census]:
        return {}

    def _census(self, person: Expr) -> Census:
        if person not in self._censuses:
            sql = self.statement([person])
            self._censuses[person] = Census(*self.fetch(Census.sql(sql, person), sql.columns)[0])
        return self._censuses[person]

    def repeats(self, person: Expr) -> bool:
        return self._census(person).repeats

    @property
    def is_small(self) -> bool:
        return self.most_rows < _FEW_ROWS

    def run(self, queries: Sequence[Query]) -> list[Tally]:
        sums = tuple(dict.fromkeys([ONE, *(term for query in queries for term in query.sums)]))
        repeated = {query: query.cluster for query in queries if query.cluster and self.repeats(query.cluster)}
        tallies = self._tallies(queries, sums)
        hosts = {query: _host(query, tallies) for query in queries}
        followed: dict[tuple[KeySet, Expr], list[Expr]] = {}
        for query, person in repeated.items():
            terms = query.sums if query.followed is None else query.followed
            followed.setdefault((hosts[query], person), []).extend(terms)
        persons = {
            (keys, person): self._persons(tallies[keys], person, terms) for (keys, person), terms in followed.items()
        }
        answers = {}
        for query, keys in hosts.items():
            own = {term: tallies[keys].sums[term] for term in (ONE, *query.sums)}
            people = persons[keys, repeated[query]] if query in repeated else None
            host = Tally(tallies[keys].axes, own, people)
            answers[query] = replace(host.onto(*query.by), summed_from=host)
        return [answers[query] for query in queries]

    def _tallies(self, queries: Sequence[Query], sums: Sequence[Expr]) -> dict[KeySet, Tally]:
        """Make one pass, for tallies by some sets of keys such that each query's keys are within one."""
        sets = [_plain(query.by) for query in queries]
        self._refuse_endless([key for keys in sets for key in keys if isinstance(key, Text)])
        asked = [key for query in queries for key in query.by if isinstance(key, Signature)]
        # The first rows of a sorted table can hide how many cells the crossed keys have.
        for packed in dict.fromkeys([self._crossed(sets), pack(sets, None)]):
            grouping = Grouping(packed, sums, asked)
            sql = self.statement(grouping.expressions)
            found = self.fetch_cells(grouping.sql(sql), sql.columns, grouping.width)
            if len(found[0].value_r) <= limits.COMBINATIONS:
                return dict(zip(packed, grouping.tallies(found)))
        raise self._too_large(grouping.widest(found))

    def _refuse_endless(self, keys: Sequence[Text]) -> None:
        """Refuse a key such as an id before its values fill the memory, if the first rows alone have too many."""
        variety = {} if self.is_small else self._variety(tuple(dict.fromkeys(keys)))
        for key in keys:
            if variety.get(key, 0) > _PROBED_ROWS / 2:
                sql = self.statement([key])
                counted = f"SELECT count(DISTINCT {sql(key)}) FROM {sql.rows(limit=2 * limits.COMBINATIONS)}"
                if self.fetch(counted, sql.columns)[0][0] > limits.COMBINATIONS:
                    raise self._too_large(key.column.name)

    def _too_large(self, widest: str) -> InputError:
        message = f"{self.name}: the columns that the policy reads have over {limits.COMBINATIONS:,} combinations"
        hint = f"`{widest}` has too many values to be a group or a label: give it `bins`, or read another column"
        return error("too-large", message, hint=hint)

    def _crossed(self, sets: Sequence[KeySet]) -> tuple[KeySet, ...]:
        keys = tuple(dict.fromkeys(key for keys in sets for key in keys))
        if self.is_small:
            return (keys,)
        return pack(sets, self._variety(keys) if len(pack(sets, None)) > 1 else None)

    @cached_property
    def _varieties(self) -> dict[Expr, int]:
        return {}

    def _variety(self, keys: KeySet) -> Mapping[Expr, int]:
        """Return about how many values each key has in the first rows."""
        if new := {f"k{at}": key for at, key in enumerate(keys) if key not in self._varieties}:
            sql = self.statement(new.values())
            keyed = f"SELECT {_named(sql, new)} FROM {sql.rows(limit=_PROBED_ROWS)}"
            counts = ", ".join(map(self.dialect.count_values, new))
            (found,) = self.fetch(f"SELECT {counts} FROM ({keyed}) AS keyed", sql.columns)
            self._varieties |= zip(new.values(), found)
        return self._varieties

    def _persons(self, tally: Tally, person: Expr, followed: Sequence[Expr]) -> Persons:
        terms = [term for term in dict.fromkeys(followed) if term != ONE]
        tally = replace(tally, axes={key: tally.axes[key] for key in _plain(tuple(tally.axes))})
        profiles = Profiles(person, self._census(person), tally, terms)
        sql = self.statement(profiles.expressions)
        return profiles.read(self.fetch_columns(profiles.sql(sql), sql.columns, profiles.width))

    def examples(self, cells: Tally, column: Column | None, rows: int) -> list[tuple[int, str | None]]:
        some = cells.onto(*_plain(tuple(cells.axes)))
        some = some.take(np.arange(len(some)) < _CELLS_SEARCHED)
        within = ~some.lookup(np.ones(len(some), int)).missing
        shown = Text(column) if column else NOTHING
        sql = self.statement([within, shown])
        numbered = f"(SELECT *, {self.dialect.row_number if self.ordered else 0} AS n FROM source) AS numbered"
        text = f"CAST({sql(shown)} AS {self.dialect.text_type})"
        found = f"SELECT n, {text} AS v FROM {sql.rows(numbered)} WHERE {sql(within)}"
        return [(n, v) for n, v in self.fetch(f"{found} ORDER BY n, v LIMIT {rows}", sql.columns)]

    def distinct(self, key_sets: Sequence[Sequence[Expr]], rows: int | None = None) -> list[int]:
        sizes: list[int] = []
        for sets in in_passes(map(tuple, key_sets)):
            grouping = Grouping(sets, [ONE], [])
            sql = self.statement(grouping.expressions)
            found = dict(self.fetch(grouping.sizes_sql(sql, rows), sql.columns))
            sizes += [int(found.get(at, 0)) for at in range(len(sets))]
        return sizes

    def quantiles(self, requests: Sequence[Quantiles]) -> list[Found]:
        searches = map(Search, requests, self.run(list(map(weighing, requests))))
        return list(map(self._searched, searches))

    def _searched(self, search: Search) -> Found:
        if not search.cell_t:
            return search.read([])
        sql = self.statement(search.expressions)
        return search.read(self.fetch(search.sql(sql), sql.columns))


def _named(sql: Statement, fields: Mapping[str, Expr]) -> str:
    return ", ".join(f"{sql(field)} AS {name}" for name, field in fields.items())


def _host(query: Query, tallies: Mapping[KeySet, Tally]) -> KeySet:
    """Return the keys of the smallest tally that a query's can be summed from."""
    return min((keys for keys in tallies if set(_plain(query.by)) <= set(keys)), key=lambda keys: len(tallies[keys]))


def _plain(keys: Sequence[Expr]) -> KeySet:
    return tuple(key for key in keys if not isinstance(key, Signature))
