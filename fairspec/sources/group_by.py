"""Several queries as one group-by.

Crossing all their keys is quickest while that gives few cells, and each query's tally is then summed from those.
Past that, the keys are packed into several grouping sets, so that cells add up and do not multiply.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np

from fairspec.core import limits
from fairspec.core.expressions import Expr, Signature, leaves
from fairspec.core.tables import BoolArray, FloatArray
from fairspec.core.tallies import Coded, Tally
from fairspec.sources.sql import Statement

_FEW_CELLS = 50_000  # about as costly to fetch as one more grouping set is on ten million rows
_MOST_KEYS = 64  # in all the grouping sets of a statement, which is Spark's limit
KeySet = tuple[Expr, ...]


def pack(sets: Sequence[Sequence[Expr]], variety: Mapping[Expr, int] | None) -> tuple[KeySet, ...]:
    """Return sets of keys such that each of `sets` is within one. With no `variety`, cross no more than that takes."""
    packed: list[dict[Expr, None]] = []
    for keys in sorted(sets, key=len, reverse=True):
        for known in packed:
            crossed = known | dict.fromkeys(keys)
            if len(crossed) == len(known) or (variety and prod(max(1, variety[key]) for key in crossed) <= _FEW_CELLS):
                known |= crossed
                break
        else:
            packed.append(dict.fromkeys(keys))
    return tuple(map(tuple, packed))


def in_passes(sets: Iterable[KeySet]) -> Iterator[list[KeySet]]:
    """Divide sets of keys among statements, each of which groups by its sets' keys and by one more for each set."""
    some: list[KeySet] = []
    for keys in sets:
        if some and len(set(keys).union(*some)) + len(some) >= _MOST_KEYS:
            yield some
            some = []
        some.append(keys)
    if some:
        yield some


class Grouping:
    """The statement that sums some terms by each set of keys, and the reading of its columns.

    They are the number of a row's set, every key, the terms, and the signatures. Those are hashed once for each cell.
    """

    def __init__(self, sets: Sequence[KeySet], sums: Sequence[Expr], signatures: Sequence[Signature]) -> None:
        self.sets, self.sums, self.signatures = sets, sums, list(dict.fromkeys(signatures))
        self.names = {key: f"k{at}" for at, key in enumerate(dict.fromkeys(key for keys in sets for key in keys))}
        self.expressions = [*self.names, *sums]
        self.width = 1 + len(self.expressions) + len(self.signatures)

    def _grouped(self, sql: Statement, rows: int | None = None) -> str:
        members = [[self.names[key] for key in keys] for keys in self.sets]
        # A constant key for each set says which set a row is of: it is NULL in the others.
        marks = [f"m{at}" for at in range(len(self.sets))]
        fields = [f"{at} AS {mark}" for at, mark in enumerate(marks)]
        fields += [f"{sql(key)} AS {name}" for key, name in self.names.items()]
        fields += [f"{sql(term)} AS t{at}" for at, term in enumerate(self.sums) if at]
        if self.sets[1:]:
            listed = ", ".join(f"({', '.join([mark, *keys])})" for mark, keys in zip(marks, members))
            which, by = f"coalesce({', '.join(marks)})", f"GROUPING SETS ({listed})"
        else:
            which, by = "0", ", ".join(members[0]) or marks[0]
        totals = ["count(*) AS t0", *(f"sum(t{at}) AS t{at}" for at in range(1, len(self.sums)))]
        outputs = [f"{which} AS part", *self.names.values(), *totals]
        keyed = f"SELECT {', '.join(fields)} FROM {sql.rows(limit=rows)} {sql.dialect.barrier}"
        return f"SELECT {', '.join(outputs)} FROM ({keyed}) AS keyed GROUP BY {by}"

    def sizes_sql(self, sql: Statement, rows: int | None) -> str:
        """Return the statement that gives the number of each set, and how many cells it has in the first `rows`."""
        return f"SELECT part, count(*) FROM ({self._grouped(sql, rows)}) AS cells GROUP BY part"

    def sql(self, sql: Statement) -> str:
        hashes = [sql.dialect.signature([self.names[key] for key in one.keys] or ["0"]) for one in self.signatures]
        signed = ", ".join(["*", *(f"{one} AS h{at}" for at, one in enumerate(hashes))])
        return f"SELECT {signed} FROM ({self._grouped(sql)}) AS cells LIMIT {limits.COMBINATIONS + 1}"

    def tallies(self, found: Sequence[Values]) -> list[Tally]:
        """Return each set's tally. Its axes are its keys, and the signatures of those."""
        columns = iter(found[1:])
        values = dict(zip(self.names, columns))
        totals = dict(zip(self.sums, columns))
        hashes = dict(zip(self.signatures, columns))
        tallies = []
        for at, keys in enumerate(self.sets):
            own_r = found[0].value_r == at
            axes = {key: values[key].coded(own_r) for key in keys}
            axes |= {one: column.coded(own_r) for one, column in hashes.items() if set(one.keys) <= set(keys)}
            tally = Tally(axes, {term: total.numbers(own_r) for term, total in totals.items()}).onto(*axes)
            signed = axes.get(Signature(keys))
            assert signed is None or len(signed.values) == len(tally), "two cells share a 63-bit hash"
            tallies.append(tally)
        return tallies

    def widest(self, found: Sequence[Values]) -> str:
        """Return the name of the column whose key has the most values."""
        sizes = {key: len(set(values.value_r[values.known_r].tolist())) for key, values in zip(self.names, found[1:])}
        return next(leaves(max(sizes, key=sizes.__getitem__))).column.name


@dataclass(frozen=True)
class Values:
    """One column of a result, whose rows are r. Where a value is not known, it is NULL."""

    value_r: np.ndarray
    known_r: BoolArray

    @classmethod
    def of(cls, values: Sequence[Any]) -> Values:
        return cls(np.fromiter(values, object, len(values)), np.array([value is not None for value in values], bool))

    @classmethod
    def columns(cls, rows: Sequence[Sequence[Any]], width: int) -> list[Values]:
        return [cls.of(column) for column in list(zip(*rows)) or [()] * width]

    def numbers(self, chosen_r: np.ndarray) -> FloatArray:
        return np.nan_to_num(np.where(self.known_r[chosen_r], self.value_r[chosen_r], 0).astype(float), copy=False)

    def coded(self, chosen_r: BoolArray) -> Coded:
        value_c, known_c = self.value_r[chosen_r], self.known_r[chosen_r]
        if value_c.dtype == object:
            return Coded.of(np.where(known_c, value_c, np.array(None)).tolist())
        values, code_k = np.unique(value_c[known_c], return_inverse=True)
        code_c = np.full(len(value_c), len(values), np.intp)
        code_c[known_c] = code_k
        return Coded(code_c, values.tolist() + [None] * (not known_c.all()))
