"""What each part of a table of points did for a decision, against its nearest rival.

Axes: j is an input, b one of its bins, y a label's score, z the decision, w its rival, and i the row.

An input counts for the points by which it differs from the average person's, but for no more than another real value
would change. The scores count for their difference from the average person's or, if that is more, for all of the
decision's lead that the inputs leave unexplained. So only an exact tie has no reason.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from fairspec.core.tables import FloatArray, IntArray
from fairspec.methods.deciders import Inputs
from fairspec.repair.file import RepairFile
from fairspec.repair.inputs import CategoryInput, InputEntry, NumberInput

LEAST_PART = 0.05  # of the strongest reason; anything smaller is no principal reason


@dataclass(frozen=True)
class Costs:
    """`average_z` is what the average person's scores are worth. A file of version 2 does not say."""

    scores_zy: FloatArray
    base_z1: FloatArray
    points_jzb: list[FloatArray]
    counted_jzwb: list[FloatArray]
    average_z: FloatArray | None

    @classmethod
    def of(cls, file: RepairFile) -> Self | None:
        if (arrays := file.decider.restored.scorecard()) is None:
            return None
        *points_jbz, scores_yz, base_1z = arrays
        return cls(
            scores_zy=scores_yz.T,
            base_z1=base_1z.T,
            points_jzb=[points_bz.T for points_bz in points_jbz],
            counted_jzwb=[_counted(entry, points_bz.T) for entry, points_bz in zip(file.inputs, points_jbz)],
            average_z=None if file.mean_scores is None else np.array(file.mean_scores) @ scores_yz,
        )

    def __call__(self, inputs: Inputs, decision_i: IntArray) -> IntArray:
        """Return each row's inputs, strongest first, as `Decider.reasons` does."""
        rows, scored_zi = np.arange(len(inputs)), self.scores_zy @ inputs.score_yi
        total_zi = scored_zi + self.base_z1
        for points_zb, bin_i in zip(self.points_jzb, inputs.bin_ji):
            total_zi += points_zb.take(bin_i, axis=1)
        own_i = total_zi[decision_i, rows]
        total_zi[decision_i, rows] = -np.inf
        rival_i = total_zi.argmax(axis=0)
        parts = [part_zwb[decision_i, rival_i, bin_i] for part_zwb, bin_i in zip(self.counted_jzwb, inputs.bin_ji)]
        scores_i = own_i - total_zi[rival_i, rows] - sum(parts)
        if self.average_z is not None:
            above_zi = scored_zi - self.average_z[:, None]
            scores_i = np.maximum(scores_i, above_zi[decision_i, rows] - above_zi[rival_i, rows])
        part_ji = np.array([*parts, scores_i])
        order_ji = np.argsort(-part_ji, axis=0, kind="stable")
        ranked_ji = np.take_along_axis(part_ji, order_ji, axis=0)
        return np.where(ranked_ji > np.maximum(0, LEAST_PART * ranked_ji[0]), order_ji, -1)


def _counted(entry: InputEntry, points_zb: FloatArray) -> FloatArray:
    """Return what each bin counts for, shape (z, w, b). `(blank)` and `(other)` are no values that one could have."""
    strays = 2 if isinstance(entry, CategoryInput) and entry.values else int(isinstance(entry, NumberInput))
    lead_zwb = points_zb[:, None] - points_zb[None]
    least_zw1 = lead_zwb[:, :, : points_zb.shape[1] - strays].min(axis=2, keepdims=True)
    return lead_zwb - np.maximum(least_zw1, 0)
