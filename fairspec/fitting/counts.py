"""Rows that are ready to be counted. Axes: p is a partition, s a stratum, y the outcome, z the decision, i the row.

Each count comes twice: by the scores, and by the true outcomes. A row with no outcome counts by its scores in both.
All amounts are multiples of 2⁻²⁸, so that their sums are exact in any order.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from fairspec.core.tables import FloatArray, IntArray
from fairspec.fitting.strata import Strata
from fairspec.methods.deciders import Inputs, certain
from fairspec.methods.tilting import SCORE_UNITS, chunks, decide
from fairspec.repair.calibration import Scorer
from fairspec.repair.rows import Rows

BY_SCORES, BY_OUTCOMES = 0, 1
_FEW_MOVED = 1 / 4

Decisions = NDArray[np.uint8]


def _exact(amount: FloatArray) -> FloatArray:
    return np.rint(amount * SCORE_UNITS) / SCORE_UNITS


@dataclass
class Scored:
    """`mass_i` is None if each row counts once, and `outcome_i` is −1 where it is not known."""

    inputs: Inputs
    cell_i: IntArray
    mass_i: FloatArray | None
    outcome_i: IntArray | None
    strata: Strata
    share_pi: FloatArray | None

    _last: tuple[Decisions, FloatArray] | None = None

    def __len__(self) -> int:
        return len(self.inputs)

    @property
    def stratum(self) -> int:
        """That of all these rows, if the strata are `stratified`."""
        return int(self.inputs.bin_ji[0, 0])

    @cached_property
    def value_yi(self) -> FloatArray:
        return self.inputs.score_yi if self.mass_i is None else _exact(self.inputs.score_yi * self.mass_i)

    @property
    def outcome_yi(self) -> FloatArray:
        """Each row's share in each outcome."""
        if self.outcome_i is None:
            return self.inputs.score_yi
        return np.where(self.outcome_i < 0, self.inputs.score_yi, certain(self.outcome_i, len(self.inputs.score_yi)))

    @property
    def member_si(self) -> Any:
        return self._spread(np.ones((1, len(self))))

    def _spread(self, value_yi: FloatArray) -> Any:
        """Return a sparse array, shape (s · y, i), that has each row's values in each of its strata."""
        outcomes = len(value_yi)
        place_ipy = self.strata.stratum_pc.T[self.cell_i, :, None] * outcomes + np.arange(outcomes)
        value_ipy = np.broadcast_to(value_yi.T[:, None, :], place_ipy.shape)
        if self.share_pi is not None:
            value_ipy = _exact(value_ipy * self.share_pi.T[:, :, None])
        starts = np.arange(len(self) + 1) * place_ipy[0].size
        shape = self.strata.size * outcomes, len(self)
        spread = sparse.csc_array((value_ipy.flatten(), place_ipy.ravel(), starts), shape)
        spread.eliminate_zeros()
        return spread

    @cached_property
    def by_scores(self) -> Any:
        return self._spread(self.value_yi)

    @cached_property
    def by_outcomes(self) -> Any:
        return self._spread(self.outcome_yi if self.mass_i is None else _exact(self.outcome_yi * self.mass_i))

    def tally(self, share_zi: FloatArray, scores_too: bool) -> tuple[slice, FloatArray]:
        """Return some strata and their counts, shape (2, s, y, z). Those by scores may be left at 0."""
        labels, stratified = len(self.inputs.score_yi), self.strata.stratified
        counts = np.zeros((2, 1 if stratified else self.strata.size, labels, len(share_zi)))
        if scores_too:
            counts[BY_SCORES].flat = (self.value_yi if stratified else self.by_scores) @ share_zi.T
        if self.outcome_i is not None and stratified:
            weighted_zi = share_zi if self.mass_i is None else share_zi * self.mass_i
            counts[BY_OUTCOMES, 0].T[:] = [np.bincount(self.outcome_i, share_i, labels) for share_i in weighted_zi]
        elif self.outcome_i is not None:
            counts[BY_OUTCOMES].flat = self.by_outcomes @ share_zi.T
        return slice(self.stratum, self.stratum + 1) if stratified else slice(None), counts

    def count(self, tilting_yz: FloatArray) -> FloatArray:
        """Return the counts of a tilting on one stratum, shape (2, y, z).

        One tilting is usually close to the last, so only the rows whose decision changed are counted again.
        """
        decision_i = decide(tilting_yz, self.inputs.score_yi)
        if self._last and len(moved := np.flatnonzero(decision_i != self._last[0])) < len(self) * _FEW_MOVED:
            counts = self._last[1] + self._sum(moved, decision_i, self._last[0])
        else:
            counts = np.sum([self._sum(chunk, decision_i) for chunk in chunks(*self.value_yi.shape)], axis=0)
        self._last = decision_i, counts
        return counts

    def _sum(self, rows: slice | IntArray, decision_i: Decisions, last_i: Decisions | None = None) -> FloatArray:
        """Return the counts of some rows' decisions, less those of their last."""
        labels = len(self.value_yi)
        share_zi, counts = certain(decision_i[rows], labels), np.zeros((2, labels, labels))
        if last_i is not None:
            share_zi -= certain(last_i[rows], labels)
        value_yi = self.value_yi[:, rows] if isinstance(rows, slice) else self.value_yi.take(rows, axis=1)
        counts[BY_SCORES] = value_yi @ share_zi.T
        if self.outcome_i is not None:
            place_i, mass_i = self.outcome_i[rows] * labels, None if self.mass_i is None else self.mass_i[rows]
            counts[BY_OUTCOMES].flat = np.bincount(place_i + decision_i[rows], mass_i, labels**2)
            if last_i is not None:
                counts[BY_OUTCOMES] -= np.bincount(place_i + last_i[rows], mass_i, labels**2).reshape(labels, labels)
        return counts


@dataclass(frozen=True)
class Preparation:
    """Rows -> `Scored`. `unit` is a typical row's weight."""

    scorer: Scorer
    outcome_c: IntArray | None
    strata: Strata
    unit: float

    def __call__(self, rows: Rows) -> Scored:
        mass_i = None if rows.mass_i is None else _exact(rows.mass_i / self.unit)
        outcome_i: Any = None if self.outcome_c is None else self.outcome_c.astype(np.int16)[rows.cell_i]
        inputs = self.scorer(rows.score_ki, rows.bin_ji)
        return Scored(inputs, rows.cell_i, mass_i, outcome_i, self.strata, self.strata.shares(rows))
