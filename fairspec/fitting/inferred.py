"""Sharing each person among the values of a group that is given by probabilities, as the audit's estimate does.

Axes: c is the cell, v and w values of that group, g a combination of a rule's other groups, and i the row.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from fairspec.audit.inferred import chosen_estimate
from fairspec.audit.moments import moments_of
from fairspec.audit.scopes import Scope
from fairspec.core.tables import FloatArray, IntArray, sums_by
from fairspec.core.tallies import Sum, Tally
from fairspec.measure.memberships import Moments, regression_matrix
from fairspec.measure.series import quotient
from fairspec.repair.chances import Chances
from fairspec.repair.rows import Rows


def _moments(scope: Scope) -> Moments:
    assert scope.question.inferred
    tally = Tally({}, {name: scope.cells.sum(term) for name, term in scope.question.terms.items()})
    return moments_of(tally, len(scope.question.inferred.shares))


@dataclass(frozen=True)
class Division:
    """A person's shares are their cell's matrix times their probabilities, which stand at `places` in `chance_vi`.

    `mean_kvc` has the mean share by weight, and the mean squared share by squared weight.
    """

    places: list[int]
    matrix_cvw: FloatArray
    mean_kvc: FloatArray

    @classmethod
    def of(cls, scopes: Sequence[Scope], chances: Chances) -> Self:
        """`scopes` are those of one question. Someone whom none of them counts is shared evenly."""
        question, cells, moments = scopes[0].question, scopes[0].cells, _moments(scopes[0])
        assert question.inferred
        values, first_cv, square_cvw = len(question.inferred.shares), moments.first_pcg[0], moments.square_pcgh[0]
        matrix_cvw, mean_kvc = np.zeros((len(cells), values, values)), np.full((2, values, len(cells)), 1 / values)
        for scope in scopes:
            own_c, matrix_vw = scope.counted_c, np.eye(values)
            if chosen_estimate(scope, ()) in (None, "regression"):  # the weighted estimate hides most of a gap
                matrix_vw = regression_matrix(moments.second_cgh[own_c].sum(axis=0), first_cv[own_c].sum(axis=0))
            cross_cvw = matrix_vw @ square_cvw[own_c] @ matrix_vw.T
            # A person who is wrongly put in one group is missing from another, which widens their difference's error.
            whole_vw = cross_cvw.sum(axis=0)
            widening_v = 1 + quotient(-2 * whole_vw, whole_vw.diagonal()[:, None] + whole_vw.diagonal()).max(axis=1)
            square_cv = np.einsum("cvv->cv", cross_cvw) * widening_v.clip(min=1)
            weight_c, square_c = (cells.sum(question.terms[name])[own_c] for name in (Sum.WEIGHT, Sum.SQUARE))
            matrix_cvw[own_c] = matrix_vw
            mean_kvc[:, :, own_c] = matrix_vw @ first_cv[own_c].T / weight_c, square_cv.T / square_c
        return cls([chances.fields.index(share) for share in question.inferred.shares], matrix_cvw, mean_kvc)

    def shares(self, rows: Rows) -> FloatArray:
        assert rows.chance_vi is not None
        chance_wi = rows.chance_vi[self.places]
        share_vi = np.array(
            [np.einsum("iw,wi->i", row_cw[rows.cell_i], chance_wi) for row_cw in self.matrix_cvw.swapaxes(0, 1)]
        )
        return np.where(np.abs(self.matrix_cvw).sum(axis=(1, 2))[rows.cell_i] > 0, share_vi, 1 / len(self.places))


class Compared(NamedTuple):
    """The groups that a rule compares, and the place of each among them, or −1."""

    names: tuple[str, ...]
    place_vg: IntArray


def inferred_groups(scope: Scope) -> Compared:
    inferred, counted_c = scope.question.inferred, scope.counted_c
    assert inferred
    weight_vg = np.array([sums_by(scope.group_c[counted_c], w_c) for w_c in _moments(scope).first_pcg[0, counted_c].T])
    least = float(scope.evidence.exclude_below) * scope.weight_c[counted_c].sum()
    names: list[str] = []
    place_vg = np.full(weight_vg.shape, -1)
    for g, combination in enumerate(scope.combinations):
        for value in inferred.compared:
            v, name = inferred.names.index(value), scope.name(combination, value)
            if weight_vg[v, g] > 0 and (weight_vg[v, g] >= least or name == scope.reference):
                place_vg[v, g] = len(names)
                names.append(name)
    return Compared(tuple(names), place_vg)
