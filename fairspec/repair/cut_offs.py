"""A repair of two labels, as cut-offs on the model's own scale. Axes: n is an interval of scores, and k a column.

They are found by asking the repair itself, so they hold for any calibration and any decider.
"""

from dataclasses import dataclass
from decimal import ROUND_CEILING, Context
from typing import Self

import numpy as np

from fairspec.core.tables import FloatArray, IntArray
from fairspec.repair.file import RepairFile
from fairspec.repair.inputs import GroupsInput

DIGITS = 6
_GRID = 257
_HALVINGS = 64  # leave two neighbouring floats
_MOST_STEPS = 12  # for each bin; more would not be read as cut-offs


@dataclass(frozen=True)
class ScoreAxis:
    """The score `column` of a repair of two labels, and the `label` that a page speaks of."""

    file: RepairFile
    label: str
    other: str
    column: str

    @classmethod
    def of(cls, file: RepairFile) -> Self | None:
        if len(file.labels) != 2:
            return None
        label = next(iter(file.summary.get("favourable") or list(file.scores)[-1:]))
        (other,) = set(file.labels) - {label}
        return cls(file, label, other, file.scores.get(label) or file.scores[other])

    @property
    def range(self) -> tuple[float, float]:
        profile, scale = self.file.profile, self.file.scale
        if scale is None:
            return 0.0, 1.0
        return profile.plausible if profile else (scale.centre - 2 * scale.spread, scale.centre + 2 * scale.spread)

    def raw(self, score_n: FloatArray) -> FloatArray:
        """Return all the score columns, shape (k, n). A second one holds what the first leaves of 1."""
        columns = [self.file.scores[label] for label in self.file.labels if label in self.file.scores]
        return np.array([score_n if column == self.column else 1 - score_n for column in columns])

    def chance(self, score_n: FloatArray, bin_n: IntArray) -> FloatArray:
        """Return the chance of `label`, in some bins of the repair's only input."""
        inputs = self.file.scorer(self.raw(score_n), bin_n[None][: len(self.file.inputs)])
        return self.file.decider.restored.probabilities(inputs)[self.file.labels.index(self.label)].round(9)


@dataclass(frozen=True)
class CutOff:
    """From the score `start`, rounded up, until the next step's, this is the `chance` of the label."""

    start: str | None
    chance: float


def steps(axis: ScoreAxis) -> list[list[CutOff]] | None:
    """Return the steps of each group, or of everyone. None if a decision reads more than the score and its group."""
    inputs = axis.file.inputs
    if len(inputs) > 1 or not all(isinstance(entry, GroupsInput) for entry in inputs):
        return None
    bins = len(inputs[0].input.bins) if inputs else 1
    grid = np.linspace(*axis.range, _GRID)
    found = [[CutOff(None, float(chance))] for chance in axis.chance(np.full(bins, grid[0]), np.arange(bins))]
    low_n, high_n, bin_n = np.tile(grid[:-1], bins), np.tile(grid[1:], bins), np.arange(bins).repeat(_GRID - 1)
    for _ in range(_HALVINGS):
        middle_n = low_n / 2 + high_n / 2
        low_n, high_n, bin_n = np.r_[low_n, middle_n], np.r_[middle_n, high_n], np.r_[bin_n, bin_n]
        changes_n = axis.chance(low_n, bin_n) != axis.chance(high_n, bin_n)
        low_n, high_n, bin_n = low_n[changes_n], high_n[changes_n], bin_n[changes_n]
        if len(bin_n) > _MOST_STEPS * bins:
            return None
        if not len(bin_n):
            return found
    for b, start, chance in sorted(zip(bin_n.tolist(), high_n.tolist(), axis.chance(high_n, bin_n).tolist())):
        numeral = f"{Context(DIGITS, ROUND_CEILING).create_decimal(repr(start)).normalize():f}"
        if found[b][-1].start == numeral:  # two steps that six digits do not tell apart
            found[b].pop()
        found[b].append(CutOff(numeral, chance))
    return found
