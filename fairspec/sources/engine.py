"""A source whose queries run as SQL. An engine supplies the few abstract methods."""

from __future__ import annotations

import math
from abc import abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from fairspec.core import limits
from fairspec.core.expressions import NOTHING, ONE, Column, Expr, Person, Signature, Text
from fairspec.core.quantiles import Found, Quantiles
from fairspec.core.queries import Query, Source
from fairspec.core.saving import ScratchFile, Stamps
from fairspec.core.streams import Stream
from fairspec.core.tallies import Coded, Persons, Tally
from fairspec.diagnostics import error
from fairspec.sources.grouping import Grouping, KeySet, Values, pack
from fairspec.sources.quantiles import Search, weighing
from fairspec.sources.sql import Dialect, Statement

if TYPE_CHECKING:
    from pyarrow import RecordBatch

Extension = Callable[["RecordBatch"], "RecordBatch"]
"""Turns a batch of some fields into the columns that are added to those rows."""

SEPARATOR_NOTE = b"fairspec.separator"  # on an Arrow table of a delimited file's text
_PERSON_BATCH_ROWS = 1 << 19
_CELLS_SEARCHED = 5_000


class SqlSource(Source, Dialect):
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

    @abstractmethod
    def fetch_columns(self, sql: str, columns: Collection[int]) -> list[Values]:
        """Like `fetch`, column by column."""

    def held(self, columns: Collection[int]) -> Any:
        """Return some columns as an Arrow table in memory, whose values `open_source` reads as this source does."""
        table = self.fetch_arrow(f"SELECT {', '.join(f'c{at}' for at in columns)} FROM source", columns)
        named = table.rename_columns([self.columns[at] for at in columns])
        return named.replace_schema_metadata({SEPARATOR_NOTE: self.separator})

    def stream(self, fields: Mapping[str, Expr], rows: int) -> Stream[RecordBatch]:
        """Return some named fields of every row, in batches of about `rows`."""
        sql = Statement(self, fields.values())
        return self.stream_sql(f"SELECT {_named(sql, fields)} FROM {sql.rows()}", rows, sql.columns)

    def extended(self, fields: Mapping[str, Expr], extension: Extension, schema: Any) -> Any:
        """Return the table with the extension of some fields added, in the same order.

        A frame gives the same kind of frame; a file gives `Extended` rows, which `write_rows` takes.
        """
        sql = Statement(self, fields.values())
        return self.extended_sql(_named(sql, fields), sql.rows(), extension, schema, sql.columns)

    def head(self, fields: Sequence[Expr], rows: int) -> list[tuple[Any, ...]]:
        sql = Statement(self, fields)
        return self.fetch(f"SELECT {', '.join(map(sql, fields))} FROM {sql.rows(_first(rows))}", sql.columns)

    @cached_property
    def _repeats(self) -> dict[Expr, bool]:
        return {}

    def repeats(self, person: Expr) -> bool:
        if person not in self._repeats:
            sql = Statement(self, [person])
            counts = f"SELECT count(p) > count(DISTINCT p) FROM (SELECT {sql(person)} AS p FROM {sql.rows()}) AS ids"
            ((self._repeats[person],),) = self.fetch(counts, sql.columns)
        return self._repeats[person]

    @cached_property
    def _varieties(self) -> dict[Expr, int]:
        return {}

    def variety(self, keys: Collection[Expr]) -> Mapping[Expr, int]:
        keys = [] if self.is_small else [key for key in keys if not isinstance(key, Signature | Person)]
        if new := [key for key in dict.fromkeys(keys) if key not in self._varieties]:
            sql, fields = Statement(self, new), {f"k{at}": key for at, key in enumerate(new)}
            keyed = f"SELECT {_named(sql, fields)} FROM {sql.rows(_first(limits.PROBED_ROWS))}"
            (found,) = self.fetch(
                f"SELECT {', '.join(map(self.count_values, fields))} FROM ({keyed}) AS keyed", sql.columns
            )
            self._varieties |= zip(new, found)
        return {key: self._varieties[key] for key in keys}

    @property
    def is_small(self) -> bool:
        """Whether it has too few rows to give too many groups, or many cells."""
        return self.most_rows < min(limits.GROUPS, limits.PROBED_ROWS)

    def run(self, queries: Sequence[Query]) -> list[Tally]:
        sums = tuple(dict.fromkeys([ONE, *(term for query in queries for term in query.sums)]))
        tallies = self._tallies([_plain(query.by) for query in queries], sums)
        hosts = {query: _host(query, tallies) for query in queries}
        persons: dict[tuple[KeySet, Expr], Persons] = {}
        answers = {}
        for query, keys in hosts.items():
            tally = Tally(tallies[keys].axes, {term: tallies[keys].sums[term] for term in (ONE, *query.sums)})
            if not all(key in tally.axes for key in query.by):  # a signature of other keys than the pass crossed
                answers[query] = self.run([query])[0]
                continue
            if query.cluster and self.repeats(query.cluster):
                if (keys, query.cluster) not in persons:
                    fellows = [other for other in hosts if hosts[other] == keys and other.cluster == query.cluster]
                    persons[keys, query.cluster] = self._persons(tallies[keys], keys, query.cluster, fellows)
                tally = replace(tally, persons=persons[keys, query.cluster])
            answers[query] = tally.onto(*query.by)
        return [answers[query] for query in queries]

    def _tallies(self, sets: Sequence[KeySet], sums: Sequence[Expr]) -> dict[KeySet, Tally]:
        """Make one pass, for tallies by some sets of keys such that each of `sets` is within one."""
        # The first rows of a sorted table can hide how many cells the crossed keys have.
        for packed in dict.fromkeys([self._crossed(sets), pack(sets, None)]):
            grouping = Grouping(self, packed, sums)
            found = self.fetch_columns(grouping.sql(), grouping.statement.columns)
            if len(found[0].value_r) <= limits.COMBINATIONS:
                return dict(zip(packed, grouping.tallies(found)))
        message = f"{self.name}: the columns that the policy reads have over {limits.COMBINATIONS:,} combinations"
        hint = f"`{grouping.widest(found)}` has the most values: give it `bins`, or split the policy"
        raise error("too-large", message, hint=hint)

    def _crossed(self, sets: Sequence[KeySet]) -> tuple[KeySet, ...]:
        keys = tuple(dict.fromkeys(key for keys in sets for key in keys))
        if self.is_small:
            return (keys,)
        return pack(sets, self.variety(keys) if len(pack(sets, None)) > 1 else None)

    def _persons(self, tally: Tally, keys: KeySet, cluster: Expr, queries: Sequence[Query]) -> Persons:
        """Make one more pass, for each row's person, cells and terms."""
        terms = [term for term in tally.sums if term != ONE]
        fields = [cluster.otherwise(0), cluster.missing, Signature(keys), *(term.otherwise(0) for term in terms)]
        stream = self.stream({f"f{at}": field for at, field in enumerate(fields)}, _PERSON_BATCH_ROWS)
        batches = stream.gather(lambda batch: [column.to_numpy(zero_copy_only=False) for column in batch.columns])
        id_n, nameless_n, signature_n, *others = map(np.concatenate, zip(*batches))
        ids, person_n = np.unique(id_n, return_inverse=True)
        person_n[nameless_n] = len(ids) + np.arange(nameless_n.sum())  # with no id, a row is a person of its own
        sums = {ONE: np.broadcast_to(1.0, len(id_n)), **dict(zip(terms, others))}
        return Persons.of(_cells_of(signature_n, tally.axes[Signature(keys)]), person_n, sums)

    def examples(self, cells: Tally, column: Column | None, rows: int) -> list[tuple[int, str | None]]:
        some = cells.onto(*_plain(tuple(cells.axes)))
        some = some.take(np.arange(len(some)) < _CELLS_SEARCHED)
        within = ~some.lookup(np.ones(len(some), int)).missing
        shown = Text(column) if column else NOTHING
        sql = Statement(self, [within, shown])
        numbered = f"(SELECT *, {'row_number() OVER ()' if self.ordered else 0} AS n FROM source) AS numbered"
        found = f"SELECT n, CAST({sql(shown)} AS STRING) AS v FROM {sql.rows(numbered)} WHERE {sql(within)}"
        return [(n, v) for n, v in self.fetch(f"{found} ORDER BY n, v LIMIT {rows}", sql.columns)]

    def distinct(self, key_sets: Sequence[Sequence[Expr]]) -> list[int]:
        sql = Statement(self, (key for keys in key_sets for key in keys))
        counts = [
            f"(SELECT count(*) FROM (SELECT DISTINCT {', '.join(map(sql, keys)) or 0} FROM {sql.rows()}) AS seen)"
            for keys in key_sets
        ]
        return list(self.fetch(f"SELECT {', '.join(counts)}", sql.columns)[0]) if counts else []

    def quantiles(self, requests: Sequence[Quantiles]) -> list[Found]:
        searches = map(Search, requests, self.run(list(map(weighing, requests))))
        return [search.read(self.fetch(*search.statement(self)) if search.cell_t else []) for search in searches]

    def percentile(self, number: Expr, share: Fraction, weight: Expr, cells: Tally | None) -> float | None:
        weight = weight if cells is None else weight * cells.lookup(np.ones(len(cells), int))
        (found,) = self.quantiles([Quantiles(number, [share], weight)])
        return found[()][0].value if found else None


def _named(sql: Statement, fields: Mapping[str, Expr]) -> str:
    return ", ".join(f"{sql(field)} AS {name}" for name, field in fields.items())


def _host(query: Query, tallies: Mapping[KeySet, Tally]) -> KeySet:
    """Return the keys of the smallest tally that a query's can be summed from."""
    return min((keys for keys in tallies if set(_plain(query.by)) <= set(keys)), key=lambda keys: len(tallies[keys]))


def _first(rows: int) -> str:
    return f"(SELECT * FROM source LIMIT {rows}) AS head"


def _plain(keys: Sequence[Expr]) -> KeySet:
    return tuple(key for key in keys if not isinstance(key, Signature))


def _cells_of(signature_n: np.ndarray, signatures: Coded) -> np.ndarray:
    known = np.array(signatures.values, np.int64)
    place_n = np.searchsorted(known, signature_n).clip(max=len(known) - 1)
    if (known[place_n] != signature_n).any():
        raise error("changed", "the data changed while it was being read")
    return np.argsort(signatures.code_c)[place_n]
