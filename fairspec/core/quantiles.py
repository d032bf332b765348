"""A request for a number's exact quantiles, and its answer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from fairspec.core.expressions import ONE, Expr

Shares = Sequence[Fraction | float]
Part = tuple[Any, ...]
"""The values of the keys `by`."""


@dataclass(frozen=True)
class Quantiles:
    """The values of `number` that have these `shares` of the `weight` below them, for each combination of `by`.

    A row counts if it has the number and a weight above 0. A share of 0 gives the minimum, and 1 the maximum.
    """

    number: Expr
    shares: Shares | Mapping[Part, Shares]
    """The same for every part, or each part's own."""
    weight: Expr = ONE
    by: tuple[Expr, ...] = ()

    def shares_of(self, part: Part) -> Shares:
        return self.shares.get(part, ()) if isinstance(self.shares, Mapping) else self.shares


@dataclass(frozen=True)
class Quantile:
    """`low` and `high` are values in the data. They differ only where the share falls exactly between two."""

    low: float
    high: float
    below: float
    """The weight of the rows under `low`."""
    at: float
    """The weight of the rows that equal `low`."""
    total: float

    @property
    def value(self) -> float:
        return self.low / 2 + self.high / 2


Found = dict[Part, list[Quantile]]
"""A quantile for each share. A part in which no row counts is absent."""
