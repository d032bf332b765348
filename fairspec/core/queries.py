"""What a policy asks of its data, as plain values; and what can answer."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import MappingProxyType
from typing import Any

from fairspec.core.expressions import ONE, Column, Expr, Kind
from fairspec.core.quantiles import Found, Quantiles
from fairspec.core.streams import Stream
from fairspec.core.tallies import Tally
from fairspec.core.text import tidy


@dataclass(frozen=True)
class Query:
    """Sum some expressions for each combination of the keys `by`, which have few values each.

    Its tally is named by those expressions, always has the sum of `ONE`, and has its cells in the order of their
    values. If two rows share a `cluster`, it has `persons` too. A query filters nothing: a condition is a key, so that
    every row is accounted for.
    """

    by: tuple[Expr, ...]
    sums: tuple[Expr, ...] = ()
    cluster: Expr | None = None
    followed: tuple[Expr, ...] | None = None
    """The sums that `persons` must have, or None for all. The cost grows with the square of their number."""

    @classmethod
    def of(
        cls,
        by: Collection[Expr],
        sums: Collection[Expr] = (),
        cluster: Expr | None = None,
        followed: Collection[Expr] | None = None,
    ) -> "Query":
        """Drop what is repeated."""
        personal = None if followed is None else tuple(dict.fromkeys(followed))
        return cls(tuple(dict.fromkeys(by)), tuple(dict.fromkeys([ONE, *sums])), cluster, personal)


class Source(ABC):
    """A table that runs queries."""

    name: str
    columns: Sequence[str]
    files: Sequence[Path] = ()
    separator: str = ","
    """A delimited file's separator. Any other than a comma leaves the decimal mark in doubt."""
    ordered: bool = True
    """Whether rows have numbers that a user can look up."""
    record: Mapping[str, Any] = MappingProxyType({})
    """What a report says of where the rows came from, beside the name and the files."""

    def close(self) -> None:  # noqa: B027 (most hold nothing open)
        """Let go of a connection, and so of its snapshot. No query may follow."""

    @abstractmethod
    def kind(self, column: int) -> Kind: ...

    def column(self, index: int) -> Column:
        return Column(index, tidy(self.columns[index]), self.kind(index))

    @abstractmethod
    def head(self, fields: Sequence[Expr], rows: int) -> list[tuple[Any, ...]]:
        """Return some expressions' values on the first rows, for a preview. No verdict may depend on them."""

    @abstractmethod
    def run(self, queries: Sequence[Query]) -> list[Tally]:
        """Answer all the queries in one pass. A table with no rows gives tallies with no cells."""

    @abstractmethod
    def examples(self, cells: Tally, column: Column | None, rows: int) -> list[tuple[int, str | None]]:
        """Return the number, and the column's text, of the first rows that are in some cells of a query's tally."""

    def stream(self, fields: Mapping[str, Expr], rows: int) -> Stream[Any]:
        """Return some named fields of every row, in Arrow batches of about `rows`. Only an engine can."""
        raise NotImplementedError

    def distinct(self, key_sets: Sequence[Sequence[Expr]], rows: int | None = None) -> list[int]:
        """Return exactly how many combinations of values each set of keys has. Missing is a value.

        With `rows`, only so many of the first rows are read.
        """
        if rows is not None:
            return [len(set(self.head(keys, rows))) for keys in key_sets]
        return list(map(len, self.run(list(map(Query.of, key_sets)))))

    def quantiles(self, requests: Sequence[Quantiles]) -> list[Found]:
        """Return exact quantiles, over all the rows. Only an engine can."""
        raise NotImplementedError

    def repeats(self, person: Expr) -> bool:
        """Whether two rows have the same person. A row with none is a person of its own."""
        return False
