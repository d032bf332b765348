"""Probabilities and a draw -> a decision. Axes: z is the decision and i the row.

The decision is the first label whose running total passes the draw. The draw is scaled by the whole total, so that
rounding never gives a label of probability 0.
"""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from fairspec.core.tables import FloatArray, IntArray
from fairspec.core.text import fold

NO_DRAW = 0.5  # any would do, where nothing is left to chance
_LONGEST_WHOLE_LABEL = 18


def choose_each(share_zi: FloatArray, draw_i: FloatArray | float) -> IntArray:
    totals = list(accumulate(share_zi))
    return np.sum([total_i <= draw_i * totals[-1] for total_i in totals[:-1]], axis=0, dtype=np.uint8)


def choose(shares: Sequence[float], draw: float) -> int:
    totals = list(accumulate(shares))
    return bisect_right(totals, draw * totals[-1], hi=len(totals) - 1)


def written(labels: Sequence[str]) -> Sequence[str | int]:
    """Return the labels as decisions are given: as numbers, if all are whole numbers."""
    whole = all(label == fold(label) and label.removeprefix("-").isdecimal() and label.isascii() for label in labels)
    return list(map(int, labels)) if whole and max(map(len, labels)) <= _LONGEST_WHOLE_LABEL else labels
