"""The decider. Axes: y is the outcome, z the decision, j an input, b one of its bins, and i the row.

    decision[i] = argmax_z  Σ_y score[y, i] · scores[y, z] + base[z] + Σ_j points[j][bin[j, i]][z]

The first z wins a tie. Points are whole and scores are multiples of 2⁻²⁸, so every sum is exact in floating point,
and a person's decision is the same in any order, batch or engine.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from fairspec.sdk.deciders import Decider, Inputs, certain
from fairspec.sdk.tables import FloatArray

MOST_POINTS = 2**17  # with up to 2⁷ inputs, a total times 2²⁸ stays below 2⁵³

Line = list[Annotated[int, Field(ge=-MOST_POINTS, le=MOST_POINTS)]]


class Table(Decider):
    """Each line holds the points of every decision. An input's points average about 0 over the fitted people."""

    kind: ClassVar[str] = "points"

    scores: list[Line]
    """For each label, the points that a score of 1 is worth."""
    base: Line
    points: list[list[Line]]
    """For each input, a line for each bin."""

    @cached_property
    def _arrays(self) -> tuple[FloatArray, FloatArray, list[FloatArray]]:
        points_jzb = [np.array(lines, float).T.copy() for lines in self.points]
        return np.array(self.scores, float).T, np.array(self.base, float)[:, None], points_jzb

    def totals(self, inputs: Inputs) -> FloatArray:
        """Return each row's points for each decision, shape (z, i)."""
        scores_zy, base_z1, points_jzb = self._arrays
        total_zi = scores_zy @ inputs.score_yi + base_z1
        for points_zb, bin_i in zip(points_jzb, inputs.bin_ji):
            total_zi += points_zb.take(bin_i, axis=1)
        return total_zi

    def probabilities(self, inputs: Inputs) -> FloatArray:
        return certain(self.totals(inputs).argmax(axis=0), len(self.base))

    def scorecard(self) -> list[FloatArray]:
        return [np.array(lines, float) for lines in (*self.points, self.scores, [self.base])]

    def require_shape(self, labels: int, bins_j: Sequence[int]) -> None:
        if [len(lines) for lines in self.points] != list(bins_j):
            raise ValueError("its points do not have one line for each bin of each input")
        lines = [self.base, *self.scores, *(line for some in self.points for line in some)]
        if {len(self.scores), *map(len, lines)} != {labels}:
            raise ValueError("its points do not have one number for each label")
