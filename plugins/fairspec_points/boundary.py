"""The rows near a change of decision. Axes: t is a target, z and w decisions, d a direction, c a stratum and
outcome, and i the row.

A small move of the table changes only the decisions of rows whose best two totals are close. A kernel over that
*lead* gives the slope of the counts in each direction, and the curvature of the utility that is lost.
"""

from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from fairspec.sdk.tables import BoolArray, FloatArray
from fairspec_points.family import Family

_NEAR_SHARE = 0.25  # of the rows; the kernel is as wide as their leads
_FAINT = 0.01  # a row with less of the kernel than this is left out
_LEAST_ROWS = 50  # for each pair of decisions, so that one that nobody is near to getting can still be reached
_DAMPING = 0.03  # the share of a move's size that counts against it even where it only scales the totals
_RANK = 1e-7  # a direction with less than this share of the largest curvature repeats the others


def _kernel(lead_i: FloatArray, width: float) -> FloatArray:
    """Student's t with three degrees of freedom, scaled to peak at 1. Its tails keep far rows in view."""
    return 1 / (1 + (lead_i / width) ** 2) ** 2


def _leads(total_zi: FloatArray) -> FloatArray:
    """Return how far each row's best total is ahead of its next."""
    if len(total_zi) == 2:
        return np.abs(total_zi[1] - total_zi[0])
    ordered_zi = np.sort(total_zi, axis=0)
    return ordered_zi[-1] - ordered_zi[-2]


def _width_of(lead_i: FloatArray, share: float) -> float:
    place = int(share * (len(lead_i) - 1))
    return max(float(np.partition(lead_i, place)[place]), 0.1 * float(lead_i.mean()), 1e-6)


def _in_view(near_i: FloatArray) -> BoolArray:
    least = np.partition(near_i, -_LEAST_ROWS)[-_LEAST_ROWS] if len(near_i) > _LEAST_ROWS else 0
    return near_i >= min(_FAINT, least)


def closeness(total_zi: FloatArray, share: float) -> FloatArray:
    """Return the kernel of each row's lead, at a width that holds this share of the rows."""
    lead_i = _leads(total_zi)
    return _kernel(lead_i, _width_of(lead_i, share))


@dataclass(frozen=True)
class Local:
    """A model in new directions e, in which the utility that a move v loses is ½ |v + start|², less a constant."""

    direction_de: FloatArray
    slope_ce: FloatArray
    """Of the flattened counts."""
    start_e: FloatArray
    reach: float
    """The length of a move that shifts the near rows by the kernel's width."""


def local_model(
    total_zi: FloatArray, family: Family, place_d: FloatArray, weight_i: FloatArray, counting_ic: Any
) -> Local:
    """`place_d` is where the table now is, and `weight_i` sums to 1."""
    held_ti, basis_dtz = family.estimate.held_ti, family.basis_dtz
    labels, directions = len(total_zi), len(place_d)
    width, decision_i = _width_of(_leads(total_zi), _NEAR_SHARE), total_zi.argmax(axis=0)
    # The last direction scales every total, which changes no decision. It is projected out of the others.
    moment_dd = np.zeros((directions + 1, directions + 1))
    slope_czd = np.zeros((counting_ic.shape[1], labels, directions + 1))
    mass = 0.0
    for z, w in combinations(range(labels), 2):
        rows = np.flatnonzero((decision_i == z) | (decision_i == w))
        rows = rows[_in_view(_kernel(total_zi[z, rows] - total_zi[w, rows], width))]
        lead_i = total_zi[z, rows] - total_zi[w, rows]
        shift_di = np.vstack([(basis_dtz[:, :, z] - basis_dtz[:, :, w]) @ held_ti[:, rows], lead_i])
        density_i = _kernel(lead_i, width) * (2 / np.pi / width)
        moment_dd += (shift_di * (density_i * weight_i[rows])) @ shift_di.T
        moved_cd = counting_ic[rows].T @ (shift_di * density_i).T
        slope_czd[:, z] += moved_cd
        slope_czd[:, w] -= moved_cd
        mass += float(density_i @ weight_i[rows])
    real_dd = np.vstack([np.eye(directions), -moment_dd[-1, :-1] / max(moment_dd[-1, -1], 1e-300)])
    curvature_dd = real_dd.T @ moment_dd @ real_dd
    value_e, vector_de = np.linalg.eigh(curvature_dd + _DAMPING * moment_dd[:-1, :-1])
    kept_e = value_e > _RANK * value_e[-1]
    direction_de = vector_de[:, kept_e] / np.sqrt(value_e[kept_e])
    slope_ce = slope_czd.reshape(-1, directions + 1) @ real_dd @ direction_de
    return Local(direction_de, slope_ce, place_d @ curvature_dd @ direction_de, width * np.sqrt(mass))
