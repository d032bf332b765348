"""A linear program that bounds the value in a region, for a batch of regions.

Write a row of the baseline as B = low + room · v, where v is a distribution under `cap`, and write the share that
differs as d = fewest + span · t, with t from 0 to 1. The only products left are t · v. McCormick's planes put
u in their place:

    0 ≤ u ≤ v        u ≤ cap · t        t = Σ_z u

The columns x are u and v. Each row r is at most its limit, and `Rows` names them. Arrays with no suffix have the
axes n (the program), y, z and g, in that order, each of length 1 where they do not vary.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fairspec.sdk.tables import FloatArray
from fairspec_dcp.baseline import quotient
from fairspec_dcp.totals.margins import Margins
from fairspec_dcp.totals.region import Region

Y_AXIS, Z_AXIS, G_AXIS = 1, 2, 3

# Caps are raised by this much, so that every program has points strictly inside its planes.
_SPARE_CAP = 1e-4
# Far more than the rounding error of a bound's sums, for each unit of their duals.
_SUM_ERROR = 1e-13
# The rest only set the pace. The start has this t, and rows that it may breach get a little slack.
_FIRST_T = 0.3
_FIRST_FIT_SLACK = 0.05
_FIRST_CUTOFF_SLACK = 0.2
_LEAST_SLACK = 1e-6
# The few rows that join the planes settle the answer, so they keep larger shares of the duality gap.
_JOINING_SHARE = 10.0
_LEAST_STAKE = 0.01


class Rows(NamedTuple):
    positive: FloatArray
    """−u"""
    under_v: FloatArray
    """u − v"""
    under_t: FloatArray
    """u − cap · t"""
    fit: FloatArray
    """Σ_y by_v · v − by_u · u − by_t · t, which is how (π − d) B varies."""
    cap: FloatArray
    """v"""
    cutoff_nr: FloatArray
    """The value; no row if there is no cutoff."""


class Relaxation:
    """The value of a point is `base_n` + `value_nx` · x."""

    def __init__(self, margins: Margins, regions: Sequence[Region], cutoff: float | None = None) -> None:
        differing_ngy = np.array([region.differing(margins) for region in regions]).swapaxes(0, 1)
        fewest, most = np.ascontiguousarray(differing_ngy.swapaxes(-1, -2))[:, :, :, None]
        span = (most - fewest).clip(0)
        kept = margins.outcome_gy.T[:, None] - fewest
        self.low = np.array([region.low_yz for region in regions])[..., None]
        self.room = 1 - over(Z_AXIS, self.low)
        width = np.array([region.high_yz for region in regions])[..., None] - self.low
        self.cap = quotient(width, self.room, 1).clip(max=1) + _SPARE_CAP
        self.by_v = kept * self.room
        self.by_u = span * self.room
        self.by_t = span * self.low
        self.shape = self.by_t.shape
        none = np.zeros(self.shape)
        self.base_n = (fewest * margins.weight_g).sum(axis=(1, 2, 3))
        self.value_nx = joined(none + span * margins.weight_g, 0 * self.cap)
        self.capped_nrx = self.value_nx[:, None][:, : cutoff is not None]
        spare_nr = ((cutoff or 0) - self.base_n)[:, None][:, : cutoff is not None]
        spare_fit = margins.prediction_gz.T - over(Y_AXIS, kept * self.low)
        self.limit_nr = joined(*Rows(none, none, none, spare_fit, self.cap, spare_nr))

    def columns(self, point_nx: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return views of u and v."""
        products = self.by_t[0].size
        return point_nx[:, :products].reshape(self.shape), point_nx[:, products:].reshape(self.cap.shape)

    def named(self, row_nr: FloatArray) -> Rows:
        """Return views of each kind of row."""
        programs, outcomes, labels, groups = self.shape
        fits = 3 * outcomes * labels * groups
        caps = fits + labels * groups
        cutoff = caps + outcomes * labels
        positive, under_v, under_t = row_nr[:, :fits].reshape(programs, 3, outcomes, labels, groups).swapaxes(0, 1)
        fit = row_nr[:, fits:caps].reshape(programs, 1, labels, groups)
        return Rows(positive, under_v, under_t, fit, row_nr[:, caps:cutoff].reshape(self.cap.shape), row_nr[:, cutoff:])

    def rows(self, point_nx: FloatArray) -> FloatArray:
        """Return the matrix times a point."""
        u, v = self.columns(point_nx)
        t = over(Z_AXIS, u)
        fit = over(Y_AXIS, self.by_v * v - self.by_u * u - self.by_t * t)
        return joined(*Rows(-u, u - v, u - self.cap * t, fit, v, times(self.capped_nrx, point_nx)))

    def transposed(self, dual_nr: FloatArray) -> FloatArray:
        """Return duals times the matrix."""
        dual = self.named(dual_nr)
        on_t = over(Z_AXIS, self.cap * dual.under_t + self.by_t * dual.fit)
        on_u = dual.under_v + dual.under_t - dual.positive - self.by_u * dual.fit - on_t
        on_v = over(G_AXIS, self.by_v * dual.fit - dual.under_v) + dual.cap
        return joined(on_u, on_v) + dual.cutoff_nr.sum(axis=1, keepdims=True) * self.value_nx

    def least(self, reduced_nx: FloatArray, dual_nr: FloatArray) -> FloatArray:
        """Return Lagrange's bound, which holds for any positive duals, from their reduced costs."""
        on_u, on_v = self.columns(reduced_nx)
        least_n = (np.minimum(on_u, 0) * self.cap).sum(axis=(1, 2, 3)) + on_v.min(axis=Z_AXIS).sum(axis=(1, 2))
        bound_n: FloatArray = least_n - np.einsum("nk,nk->n", dual_nr, self.limit_nr) - _SUM_ERROR * dual_nr.sum(axis=1)
        return bound_n

    def along(self, direction_nyz: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return Σ direction · B as a cost for each column, and a constant."""
        direction = direction_nyz[..., None]
        return joined(np.zeros(self.shape), direction * self.room), (direction * self.low).sum(axis=(1, 2, 3))

    def baselines(self, point_nx: FloatArray) -> FloatArray:
        """Return B at a point, shape (n, y, z)."""
        return (self.low + self.room * self.columns(point_nx)[1].clip(0, 1))[..., 0]

    def errors(self, point_nx: FloatArray, dual_nr: FloatArray) -> FloatArray:
        """Return what the value gains where u exceeds t · v, for each entry of B, shape (n, y, z)."""
        u, v = self.columns(point_nx)
        error_nyz: FloatArray = (self.named(dual_nr).fit * self.by_u * (u - over(Z_AXIS, u) * v)).clip(0).sum(axis=3)
        return error_nyz

    def start(self) -> tuple[FloatArray, FloatArray]:
        """Return a point strictly inside the planes, and a positive slack for every row."""
        v = self.cap / over(Z_AXIS, self.cap)
        point_nx = joined(np.broadcast_to(_FIRST_T * v, self.shape), v)
        slack_nr = np.abs(self.limit_nr - self.rows(point_nx))
        slack = self.named(slack_nr)
        slack.fit[:] += _FIRST_FIT_SLACK * over(Y_AXIS, self.by_u + self.by_v) + _LEAST_SLACK
        slack.cutoff_nr[:] += _FIRST_CUTOFF_SLACK * times(self.capped_nrx, point_nx) + _LEAST_SLACK
        return point_nx, slack_nr

    def shares_of_gap(self) -> FloatArray:
        """Share out the duality gap among the rows, with more for those that bear on more people."""
        stake = self.columns(self.value_nx)[0]
        plane = np.sqrt(quotient(stake, stake.mean(axis=(1, 2, 3), keepdims=True), 0) + _LEAST_STAKE)
        fit, cap = (_JOINING_SHARE * plane.mean(axis=axis) for axis in (Y_AXIS, G_AXIS))
        share_nr = joined(*Rows(plane, plane, plane, fit, cap, np.full(self.capped_nrx.shape[:2], _JOINING_SHARE**2)))
        return share_nr / over(1, share_nr)


def times(matrices: FloatArray, vectors: FloatArray) -> FloatArray:
    """Return each matrix times its own vector."""
    return (matrices @ vectors[..., None])[..., 0]


def joined(*parts: FloatArray) -> FloatArray:
    """Lay arrays end to end, for each program."""
    return np.concatenate([part.reshape(len(part), -1) for part in parts], axis=1)


def over(axis: int, part: FloatArray) -> FloatArray:
    """Sum along an axis, and keep it."""
    total: FloatArray = np.add.reduce(part, axis=axis, keepdims=True)
    return total
