"""Raw scores -> the probabilities that a decider reads. Axes: k is a score column, y a label, j an input, i the row.

calibrated = softmax((common + Σ_j by_input[j][bin_j]) · features),   features = (log of each score, 1)
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated

import numpy as np
from pydantic import Field

from fairspec.core.tables import FloatArray, IntArray
from fairspec.methods.deciders import Inputs, Stored, by_bin
from fairspec.methods.tilting import SCORE_UNITS, chunks, whole_scores
from fairspec.repair.rounding import MOST_DIGITS, Rounding

LEAST_SCORE = 1e-6  # a score of 0 has no logarithm, and files seldom hold more than six decimals

Matrix = list[list[Annotated[float, Field(ge=-1e12, le=1e12)]]]


class Scale(Stored):
    """A lone score that is no probability enters the calibration as asinh((score − centre) / spread)."""

    centre: float
    spread: Annotated[float, Field(gt=0)]


class Calibration(Stored):
    """Matrices from features to logits: one for everyone, or else one for each bin of each input, which add."""

    common: Matrix | None
    by_input: list[list[Matrix]]
    digits: Annotated[int, Field(ge=0, le=MOST_DIGITS)] | None = None
    """The scores of two labels are first rounded to this many binary digits, as they were when it was fitted."""

    @cached_property
    def terms(self) -> list[FloatArray]:
        """Each has shape (bin, y, feature)."""
        return list(map(np.array, self.by_input)) or [np.array([self.common])]

    def logits(self, feature_di: FloatArray, bin_ji: IntArray) -> FloatArray:
        logit_yi = np.zeros((self.terms[0].shape[1], feature_di.shape[1]))
        for j, matrix_byd in enumerate(self.terms):
            for b, rows in by_bin(bin_ji[j]) if self.by_input else [(0, slice(None))]:
                logit_yi[:, rows] += matrix_byd[b, :, :-1] @ feature_di[:, rows] + matrix_byd[b, :, -1:]
        return logit_yi

    def require_shape(self, labels: int, features: int, bins_j: Sequence[int]) -> None:
        shapes = [(bins, labels, features + 1) for bins in (bins_j if self.common is None else [1])]
        if [term.shape for term in self.terms] != shapes or bool(self.by_input) == bool(self.common):
            raise ValueError("the calibration does not match the labels and the inputs")


@dataclass(frozen=True)
class Scorer:
    """`lone` is the label that a single score column is for."""

    labels: int
    lone: int | None
    scale: Scale | None
    calibration: Calibration | None = None

    def _both(self, raw_ki: FloatArray) -> FloatArray:
        if self.lone is None:
            return raw_ki
        return np.concatenate([1 - raw_ki, raw_ki] if self.lone else [raw_ki, 1 - raw_ki])

    def features(self, raw_ki: FloatArray) -> FloatArray:
        """Return the features, without the constant."""
        if self.scale:
            return np.arcsinh((raw_ki - self.scale.centre) / self.scale.spread)
        return np.log(np.maximum(self._both(raw_ki), LEAST_SCORE))

    def _whole(self, raw_ki: FloatArray, bin_ji: IntArray) -> FloatArray:
        if self.calibration is None:
            return whole_scores(self._both(raw_ki))
        if self.calibration.digits is not None:
            raw_ki = Rounding(self.scale is None, self.calibration.digits)(raw_ki)
        logit_yi = self.calibration.logits(self.features(raw_ki), bin_ji)
        return whole_scores(np.exp(logit_yi - logit_yi.max(axis=0)))

    def __call__(self, raw_ki: FloatArray, bin_ji: IntArray) -> Inputs:
        parts = [self._whole(raw_ki[:, chunk], bin_ji[:, chunk]) for chunk in chunks(self.labels, raw_ki.shape[1])]
        score_yi = parts[0] if len(parts) == 1 else np.concatenate(parts, axis=1)
        score_yi *= 1 / SCORE_UNITS
        return Inputs(score_yi, bin_ji)
