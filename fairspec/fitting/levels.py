"""The tally that a repair of two labels is fitted from: people by cell, fold and level of the score.

Each piece of the data is counted where it lies, and the counts are then added. Its size does not grow with the rows.
Axes: i is a row, and n an entry of the tally.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from fairspec.core.tables import FloatArray, IntArray, sums_by
from fairspec.core.tallies import combine
from fairspec.repair.rounding import Levels, Rounding
from fairspec.repair.rows import Rows

MOST_LEVELS = 2_048  # a threshold then costs under 0.00001 of utility for having to lie between two of them


@dataclass(frozen=True)
class LevelTally:
    """`people_n` and `weight_n` are sums. With None, each entry has one person, or each person a weight of 1."""

    rounding: Rounding
    cell_n: IntArray
    fold_n: IntArray
    level_n: Levels
    people_n: FloatArray | None
    weight_n: FloatArray | None

    @classmethod
    def of(cls, rows: Rows, fold_i: IntArray, probabilities: bool) -> Self:
        finest = Rounding(probabilities)
        weight_i = None if rows.weight_i is None else rows.mass_i
        return cls(finest, rows.cell_i, fold_i, finest.levels(rows.score_ki), rows.count_i, weight_i)._merged()

    @classmethod
    def added(cls, parts: Sequence[Self]) -> Self:
        """The sum is the same however the rows were divided, as it needs as coarse a rounding as any of its parts."""

        def joined(name: str) -> np.ndarray:
            return np.concatenate([getattr(part, name) for part in parts])

        coarsest = min((part.rounding for part in parts), key=lambda rounding: rounding.digits)
        weight_n = None if parts[0].weight_n is None else joined("weight_n")
        level_n = coarsest.coarsened(joined("level_n"))
        return cls(coarsest, joined("cell_n"), joined("fold_n"), level_n, joined("people_n"), weight_n)._merged()

    def _merged(self) -> Self:
        rounding = self.rounding.leaving(MOST_LEVELS, self.level_n)
        level_n = rounding.coarsened(self.level_n)
        entry_n, first = combine([self.cell_n, self.fold_n, rounding.places(level_n)], len(level_n))
        people_n = np.bincount(entry_n, self.people_n).astype(float)
        weight_n = None if self.weight_n is None else sums_by(entry_n, self.weight_n)
        return type(self)(rounding, self.cell_n[first], self.fold_n[first], level_n[first], people_n, weight_n)

    def rows(self, columns: int, bin_jc: IntArray) -> Rows:
        """Return each entry as a row for many people, with the scores in the middle of its level."""
        assert self.people_n is not None
        return Rows(
            place_i=np.arange(len(self.cell_n)),
            cell_i=self.cell_n,
            score_ki=self.rounding.scores(self.level_n, columns),
            bin_ji=bin_jc[:, self.cell_n],
            count_i=self.people_n,
            weight_i=None if self.weight_n is None else self.weight_n / self.people_n,
            fold_i=self.fold_n,
        )
