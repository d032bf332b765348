"""Scores of two labels, rounded to a few binary digits. Axes: k is a score column and i the row.

A repair that reads rounded scores treats everyone at one *level* alike. So it can be fitted exactly from a count of
the people at each level, however many rows there are.

What is rounded is the odds of a probability, which keeps both ends of the scale apart, or else the score itself. Each
level joins two levels of the next finer rounding, so counts that were made with more digits can be merged later.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from fairspec.core.tables import FloatArray, IntArray

MOST_DIGITS = 23  # those of a 32-bit float, so that scores get the same levels whether they are held in 32 or 64 bits
_LEAST_SHARE = np.float32(1e-6)  # a calibration does not tell smaller probabilities apart either
_LARGEST_SCORE = 1e38

Levels = NDArray[np.uint32]


@dataclass(frozen=True)
class Rounding:
    """`digits` are binary, and follow the leading one. A level includes its end that is further from 0."""

    probabilities: bool
    digits: int = MOST_DIGITS

    @property
    def _width(self) -> int:
        return 1 << (MOST_DIGITS - self.digits)

    def levels(self, score_ki: FloatArray) -> Levels:
        """Return each row's level, as the bits of the number at which it ends."""
        if not self.probabilities:
            number_i = score_ki[0].clip(-_LARGEST_SCORE, _LARGEST_SCORE).astype(np.float32) + np.float32(0)  # −0 is 0
            return self.coarsened(number_i.view(np.uint32))
        last_i = score_ki[-1].astype(np.float32)
        other_i = score_ki[0].astype(np.float32) if len(score_ki) == 2 else 1 - last_i
        odds_i = np.maximum(last_i, _LEAST_SHARE) / np.maximum(other_i, _LEAST_SHARE)
        return self.coarsened(odds_i.view(np.uint32))

    def coarsened(self, level_i: Levels) -> Levels:
        """Return the levels that hold some levels of a finer rounding."""
        spare = np.uint32(self._width - 1)
        return (level_i + spare) & ~spare

    def scores(self, level_i: Levels, columns: int) -> FloatArray:
        """Return the scores in the middle of some levels, shape (k, i)."""
        half = np.uint32(self._width // 2)
        number_i = (np.maximum(level_i, half) - half).view(np.float32).astype(float)
        if not self.probabilities:
            return number_i[None]
        return np.array([1 / (1 + number_i), number_i / (1 + number_i)])[-columns:]

    def __call__(self, score_ki: FloatArray) -> FloatArray:
        return self.scores(self.levels(score_ki), len(score_ki))

    def leaving(self, most: int, level_i: Levels) -> Self:
        """Return the finest rounding, no finer than this one, that leaves at most so many of these levels apart."""
        if len(level_i) <= most:
            return self
        # Two neighbours stay apart until the highest bit in which their levels differ is dropped.
        rising_i = np.sort(level_i) - np.uint32(1)
        differences = np.partition(rising_i[1:] ^ rising_i[:-1], -most)
        dropped = int(differences[-most]).bit_length()
        return replace(self, digits=max(0, min(self.digits, MOST_DIGITS - dropped)))

    def places(self, level_i: Levels) -> IntArray:
        """Number some levels in order, with small numbers."""
        return ((level_i - level_i.min()) // np.uint32(self._width)).astype(np.intp)
