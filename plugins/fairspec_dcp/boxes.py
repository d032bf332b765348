"""Bounds on the mass of any best baseline in a box, low ≤ b ≤ high.

In the box group g's mass is at most cap[g], so it is at most cap[g] · min(1, knee[g,z] / b[z]) for every
label, where knee = J / cap. The concave envelope of that minimum is 1 and one secant, which gives the LP

    maximise Σ cap[g] · kept[g]    subject to    kept[g] + b[z] / high[z] ≤ 1 + knee[g,z] / high[z],  Σ b ≥ 1

An empty cell has its knee at 0. It leaves its group free while low[z] = 0, and `narrowed` then closes
high[z] to exactly 0 or the search raises low[z], which takes the group's cap to exactly 0.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Self

import numpy as np
from scipy import sparse

from fairspec.sdk.backend import LinearProgram
from fairspec.sdk.tables import FloatArray
from fairspec_dcp.baseline import masses, quotient

# Every step that shrinks a box stops this much short: far more than its rounding error, in a table of sum 1.
_PAD = 1e-12
_ROUNDS = 3


@dataclass(frozen=True)
class Box:
    low_z: FloatArray
    high_z: FloatArray
    cap_g: FloatArray
    knee_gz: FloatArray

    @classmethod
    def narrowed(cls, table_gz: FloatArray, low_z: FloatArray, high_z: FloatArray, mass: float) -> Self | None:
        """Return the part of a box that could hold a best baseline with more than `mass`, if there is one."""
        for _ in range(_ROUNDS):
            low_z = np.maximum(low_z, 1 - high_z.sum() + high_z - _PAD)
            high_z = np.minimum(high_z, 1 - low_z.sum() + low_z + _PAD)
            if (low_z > high_z).any():
                return None
            cap_g = _caps(table_gz, low_z, high_z)
            if cap_g.sum() <= mass:
                return None
            knee_gz = quotient(table_gz, cap_g[:, None])
            low_z, high_z = _stationary(table_gz, knee_gz, low_z, high_z, mass)
        if (low_z > high_z).any() or high_z.sum() < 1 - _PAD:
            return None
        return cls(low_z, high_z, cap_g, knee_gz.clip(low_z, high_z))

    def program(self) -> LinearProgram:
        """Return the LP. Its columns are `kept` and b / high, so only its last row depends on the box."""
        groups, labels = self.knee_gz.shape
        matrix = _pattern(groups, labels).copy()
        matrix.data[matrix.indptr[groups + 1 :] - 1] = self.high_z
        return LinearProgram(
            cost=np.concatenate([-self.cap_g, np.zeros(labels)]),
            matrix=matrix,
            row_lower=np.append(np.full(groups * labels, -np.inf), min(1, self.high_z.sum())),
            row_upper=np.append(1 + quotient(self.knee_gz, self.high_z, 1), np.inf),
            lower=np.concatenate([np.zeros(groups), quotient(self.low_z, self.high_z, 0)]),
            upper=1,
        )

    def bound(self, duals: FloatArray, mass: float) -> tuple[float, FloatArray, FloatArray]:
        """Return a bound that is valid for any duals, and the ends of the box in which it exceeds `mass`.

        With the duals as weights the bound is a sum of one function for each label. That function is
        convex between knees, so its values there give its maximum without the envelope's error.
        """
        weight_gz = np.maximum(-duals[:-1], 0).reshape(self.knee_gz.shape)
        order = np.argsort(self.knee_gz, axis=0), np.arange(len(self.low_z))
        none_z = np.zeros_like(self.low_z)
        at_pz = np.vstack([self.low_z, self.knee_gz[order], self.high_z])
        weight_pz = np.vstack([none_z, weight_gz[order], none_z])
        flat_pz = weight_pz[::-1].cumsum(axis=0)[::-1] - weight_pz
        falling_pz = (weight_pz * at_pz).cumsum(axis=0)
        value_pz = np.where(at_pz > 0, flat_pz + quotient(falling_pz, at_pz, 0), flat_pz + weight_pz)
        value_pz += duals[-1] * at_pz
        top_z = value_pz.max(axis=0)
        bound = top_z.sum() - duals[-1] + np.maximum(self.cap_g - weight_gz.sum(axis=1), 0).sum()
        margin_pz = value_pz - top_z + max(bound - mass, 0) + _PAD
        return float(bound), _first_reached(at_pz, margin_pz), _first_reached(at_pz[::-1], margin_pz[::-1])


def _caps(table_gz: FloatArray, low_z: FloatArray, high_z: FloatArray) -> FloatArray:
    """Bound each group's mass r, from r · low ≤ J and 1 = Σ b ≤ Σ min(high, J / r)."""
    cap_g = np.minimum(table_gz.sum(axis=1), masses(table_gz, low_z))
    for _ in range(_ROUNDS):
        full_gz = table_gz > cap_g[:, None] * high_z
        cap_g = np.minimum(cap_g, quotient((table_gz * ~full_gz).sum(axis=1), 1 - full_gz @ high_z - _PAD))
    return cap_g * (1 + _PAD)


def _stationary(
    table_gz: FloatArray, knee_gz: FloatArray, low_z: FloatArray, high_z: FloatArray, mass: float
) -> tuple[FloatArray, FloatArray]:
    """Keep the shares at which a baseline could be a local optimum.

    There, the groups that label z holds back have at least b[z] of the mass, or raising b[z] would gain.
    Each has mass J[g,z] / b[z] and a knee of at most b[z], so their J[g,z] sum to b[z]² · mass or more.
    """
    order = np.argsort(knee_gz, axis=0), np.arange(len(low_z))
    knee_gz = knee_gz[order]
    most_gz = np.sqrt(table_gz[order].cumsum(axis=0) / mass) * (1 + _PAD)
    possible_gz = (most_gz > 0) & (np.maximum(knee_gz, low_z) <= np.minimum(most_gz, high_z))
    least_z = np.where(possible_gz, knee_gz, 2).min(axis=0)
    return (np.where(low_z > 0, np.maximum(low_z, least_z), 0), np.minimum(high_z, (most_gz * possible_gz).max(axis=0)))


def _first_reached(at_pz: FloatArray, margin_pz: FloatArray) -> FloatArray:
    """Return where each column, joined up by straight lines, first reaches 0."""
    labels = np.arange(at_pz.shape[1])
    first_z = (margin_pz >= 0).argmax(axis=0)
    after, before = (first_z, labels), (np.maximum(first_z - 1, 0), labels)
    back_z = quotient(margin_pz[after], margin_pz[after] - margin_pz[before], 0)
    return at_pz[after] + back_z * (at_pz[before] - at_pz[after])


@lru_cache(maxsize=8)
def _pattern(groups: int, labels: int) -> Any:
    cells = np.arange(groups * labels)
    rows = np.r_[cells, cells, np.full(labels, len(cells))]
    columns = np.r_[cells // labels, groups + cells % labels, groups + np.arange(labels)]
    return sparse.csc_array((np.ones(len(rows)), (rows, columns)))
