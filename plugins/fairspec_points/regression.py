"""What the inputs say about each stratum. Axes: b is a line of the table, t a target, f a fold and i the row.

    target[i, t] ≈ Σ_b design[i, b] · coefficient[b, t]

The design has a column for each bin of each input, for each score but the first, and for 1. The fit is a weighted
ridge regression. Each input's points are a sum of *shapes*: for a number, a trend and steps between neighbouring
ranges; for any other bin, a value of its own. Each shape's ridge is set by MacKay's evidence updates, so an input
that says nothing gets next to no points.
"""

from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import linalg, sparse

from fairspec.sdk.deciders import Input, Inputs
from fairspec.sdk.tables import BoolArray, FloatArray, IntArray
from fairspec_points import trends

FOLDS = 5
_EVIDENCE_STEPS = 4
_FIRST_RIDGE = 30.0  # in people, as are the bounds
_RIDGES = 1.0, 1e8
_RIDGE_SHARE = 0.5  # of the ridge that predicts best: only the estimate's direction is used, never its size
_FREE = 1e-6  # the ridge of the scores and of 1, which only keeps the equations solvable


@dataclass(frozen=True)
class Estimate:
    """`coefficient_bt` is fitted to everyone. `held_ti` is each row's estimate from the folds that it is not in.

    Both have a last target, everyone. The lines are the bins of each input, each score, and 1.
    """

    coefficient_bt: FloatArray
    held_ti: FloatArray


class Regression:
    """`starts` has each input's first line, and then the scores'. The shapes p are in families, which share a ridge.

    The last shapes, those of the scores and of 1, have no family and are free.
    """

    def __init__(self, described: Sequence[Input], inputs: Inputs, weight_i: FloatArray, draw_i: FloatArray) -> None:
        self.described = described
        self.starts = np.cumsum([0, *(len(one.bins) for one in described)])
        fold_i = (draw_i * FOLDS).astype(int)
        self.folds = [rows for fold in range(FOLDS) if len(rows := np.flatnonzero(fold_i == fold))]
        self.designs = [_design(inputs.take(rows), self.starts) for rows in self.folds]
        self.shares = [
            np.bincount(bin_i, weight_i, len(one.bins)) / weight_i.sum() for one, bin_i in zip(described, inputs.bin_ji)
        ]
        shapes = [list(_shapes(one, share_b)) for one, share_b in zip(described, self.shares)]
        self.shape_bp = linalg.block_diag(*map(np.hstack, shapes), np.eye(len(inputs.score_yi)))
        widths = [shape.shape[1] for some in shapes for shape in some]
        self.family_p = np.repeat(np.arange(len(widths)), widths).astype(int)

    def pooled(self, joined: Mapping[int, BoolArray]) -> Self:
        """Return the regression in which some neighbouring bins of the inputs with trends have the same points."""
        other = copy(self)
        other.shape_bp = self.shape_bp.copy()
        for j, joined_b in joined.items():
            trend, own = self.described[j].trend, slice(self.starts[j], self.starts[j + 1])
            assert trend
            other.shape_bp[own] = trends.pooling(trend, joined_b, self.shares[j]) @ self.shape_bp[own]
        return other

    def fit(self, target_ti: FloatArray, weight_i: FloatArray) -> Estimate:
        weight_i = weight_i * (weight_i.sum() / (weight_i @ weight_i))  # they now sum to the effective number of rows
        moments = [
            self._moments(design, target_ti[:, rows], weight_i[rows]) for design, rows in zip(self.designs, self.folds)
        ]
        whole = [np.sum(part, axis=0) for part in zip(*moments)]
        fitted_pt, held_ti = self._solve(*whole), np.empty_like(target_ti)
        free = slice(len(self.family_p), None)
        # The folds share the part that the scores explain. A repair may cancel it against the scores themselves,
        # and would then be left with the folds' small differences.
        explain_kp = np.linalg.lstsq(whole[0][free, free], whole[0][free], rcond=_FREE)[0]
        for design_ib, rows, own in zip(self.designs, self.folds, moments):
            held_pt = self._solve(*(everyone - part for everyone, part in zip(whole, own)))
            held_pt[free] += explain_kp @ (fitted_pt - held_pt)
            held_ti[:, rows] = (design_ib @ (self.shape_bp @ held_pt)).T
        coefficient_bt = np.insert(self.shape_bp @ fitted_pt, self.starts[-1], 0, axis=0)  # the first score's line
        everyone_b = np.arange(len(coefficient_bt)) == len(coefficient_bt) - 1
        return Estimate(np.c_[coefficient_bt, everyone_b], np.vstack([held_ti, np.ones(len(weight_i))]))

    def _moments(self, design_ib: sparse.csr_array, target_ti: FloatArray, weight_i: FloatArray) -> list[FloatArray]:
        weighted_bi = design_ib.multiply(weight_i[:, None]).T.tocsr()
        gram_pp = self.shape_bp.T @ (weighted_bi @ design_ib).toarray() @ self.shape_bp
        return [gram_pp, self.shape_bp.T @ (weighted_bi @ target_ti.T), target_ti**2 @ weight_i]

    def _solve(self, gram_pp: FloatArray, cross_pt: FloatArray, square_t: FloatArray) -> FloatArray:
        family_p, shaped = self.family_p, len(self.family_p)
        ridge_p = np.r_[np.full(shaped, _FIRST_RIDGE), np.full(len(gram_pp) - shaped, _FREE)]
        people = gram_pp[-1, -1]
        for _ in range(_EVIDENCE_STEPS if shaped else 0):
            inverse_pp = np.linalg.inv(gram_pp + np.diag(ridge_p))
            fitted_pt = inverse_pp @ cross_pt
            error_t = square_t - (fitted_pt * (2 * cross_pt - gram_pp @ fitted_pt)).sum(axis=0)
            noise_t = error_t.clip(min=1e-6 * square_t + 1e-12) / max(people, 1)
            used_p = (1 - ridge_p * inverse_pp.diagonal())[:shaped]
            size_p = (fitted_pt[:shaped] ** 2 / noise_t).mean(axis=1)
            ridge_k = np.bincount(family_p, used_p) / np.bincount(family_p, size_p).clip(min=1e-30)
            ridge_p[:shaped] = ridge_k.clip(*_RIDGES)[family_p]
        ridge_p[:shaped] *= _RIDGE_SHARE
        return np.linalg.solve(gram_pp + np.diag(ridge_p), cross_pt)


def _design(inputs: Inputs, starts: IntArray) -> sparse.csr_array:
    rows, labels = len(inputs), len(inputs.score_yi)
    last_ki = np.broadcast_to(starts[-1] + np.arange(labels)[:, None], (labels, rows))
    column_in = np.vstack([inputs.bin_ji + starts[:-1, None], last_ki]).T
    value_in = np.vstack([np.ones(inputs.bin_ji.shape), inputs.score_yi[1:], np.ones(rows)]).T
    ends = np.arange(rows + 1) * column_in.shape[1]
    return sparse.csr_array((value_in.ravel(), column_in.ravel(), ends), (rows, starts[-1] + labels))


def _shapes(described: Input, share_b: FloatArray) -> Iterator[FloatArray]:
    """Yield each family of shapes, shape (b, p). Each averages 0, and is 0 in a bin that nobody was fitted in."""
    place_b = np.arange(len(share_b))
    ranged_b = place_b < described.rising
    families = [np.eye(len(share_b))[:, ~ranged_b & (share_b > 0)]]
    if described.rising > 1:
        steps_bp = (place_b[:, None] >= place_b[1 : described.rising]) / np.sqrt(described.rising)
        for shape_bp in (steps_bp, steps_bp.sum(axis=1, keepdims=True) / np.sqrt(described.rising)):
            middle_p = share_b[ranged_b] @ shape_bp[ranged_b] / max(share_b[ranged_b].sum(), 1e-30)
            families.append((shape_bp - middle_p) * ranged_b[:, None])
    for shape_bp in families:
        yield (shape_bp - share_b @ shape_bp) * (ranged_b | (share_b > 0))[:, None]
