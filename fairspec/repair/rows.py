"""Rows as NumPy arrays. Axes: k is a score column, j an input, v a value of an inferred group, and i the row."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from fairspec.core.tables import FloatArray, IntArray

Bits = NDArray[np.uint64]


@dataclass(frozen=True)
class Rows:
    """Some rows of one batch. `place_i` is where each stood in it, and `cell_i` is its cell of the query's tally."""

    place_i: IntArray
    cell_i: IntArray
    score_ki: FloatArray
    bin_ji: IntArray
    person_i: Bits | None = None
    count_i: FloatArray | None = None
    weight_i: FloatArray | None = None
    chance_vi: FloatArray | None = None
    """For groups that are given by probabilities."""
    fold_i: IntArray | None = None

    def __len__(self) -> int:
        return len(self.cell_i)

    @property
    def arrays(self) -> dict[str, Any]:
        return {name: array for name, array in vars(self).items() if array is not None}

    def take(self, chosen: IntArray | slice) -> Self:
        if isinstance(chosen, slice):
            return replace(self, **{name: array[..., chosen] for name, array in self.arrays.items()})
        return replace(self, **{name: array.take(chosen, -1) for name, array in self.arrays.items()})

    @property
    def mass_i(self) -> FloatArray | None:
        """How much each row counts, or None if each counts once."""
        if self.count_i is None or self.weight_i is None:
            return self.weight_i if self.count_i is None else self.count_i
        return self.count_i * self.weight_i


def concatenate(pieces: Sequence[Rows]) -> Rows:
    arrays: dict[str, Any] = {name: np.hstack([getattr(piece, name) for piece in pieces]) for name in pieces[0].arrays}
    return replace(pieces[0], **arrays)
