"""The problem's data, and a point that is known to meet its constraints."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from fairspec.sdk.tables import FloatArray, IntArray
from fairspec_dcp.baseline import quotient, shares

# A solver's stray 1e-17 in a baseline would rule out every group that never gets that prediction.
_STRAY = 1e-9


@dataclass(frozen=True)
class Fit:
    """A feasible point: `value` is the weighted sum of `differing_gy`."""

    value: float
    baseline_yz: FloatArray
    differing_gy: FloatArray


@dataclass(frozen=True)
class Margins:
    """w, π and p. None needs to sum to 1: the value grows with w and π, and falls as p grows."""

    weight_g: FloatArray
    outcome_gy: FloatArray
    prediction_gz: FloatArray

    @property
    def shape(self) -> tuple[int, int, int]:
        return len(self.weight_g), self.outcome_gy.shape[1], self.prediction_gz.shape[1]

    def select(self, keep_g: IntArray) -> Self:
        return type(self)(self.weight_g[keep_g], self.outcome_gy[keep_g], self.prediction_gz[keep_g])

    def fit(self, baseline_yz: FloatArray, differing_gy: FloatArray | float = 0) -> Fit:
        """Make any guess feasible: scale down each outcome that feeds a prediction beyond its total."""
        baseline_yz = cleaned(baseline_yz)
        kept_gy = (self.outcome_gy - differing_gy).clip(0, self.outcome_gy)
        room_gz = quotient(self.prediction_gz, kept_gy @ baseline_yz).clip(max=1)
        scale_gy = np.column_stack([room_gz[:, row_z > 0].min(axis=1) for row_z in baseline_yz])
        differing_gy = self.outcome_gy - kept_gy * scale_gy
        return Fit(float(self.weight_g @ differing_gy.sum(axis=1)), baseline_yz, differing_gy)


def cleaned(baseline_yz: FloatArray) -> FloatArray:
    return shares(np.where(baseline_yz > _STRAY, baseline_yz, 0))
