"""Masses in exact arithmetic, for whole counts, so that a value exactly at its limit is judged as such."""

import math
from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from fairspec.sdk.criteria import ROUNDING
from fairspec.sdk.tables import FloatArray
from fairspec_dcp.baseline import masses, shares, splits

# A float within rounding error of a fraction with at most this denominator identifies it.
_DENOMINATOR = 10**7


def simplest(baseline_z: FloatArray) -> list[Fraction]:
    """Return the fractions that a baseline's floats probably stand for."""
    return [Fraction(share).limit_denominator(_DENOMINATOR) for share in baseline_z.tolist()]


def best_mass(table_gz: FloatArray) -> Fraction | None:
    """Return the best baseline's mass, if the table has people in at most two rows or two columns."""
    table_gz = table_gz[table_gz.any(axis=1)][:, table_gz.any(axis=0)]
    if min(table_gz.shape) == 1:
        return Fraction(table_gz.sum())
    if min(table_gz.shape) > 2:
        return None
    table_gz = table_gz if table_gz.shape[1] == 2 else table_gz.T
    rows, mass = splits(table_gz[:, 0], table_gz[:, 1])
    near_best = rows[mass >= mass.max() * (1 - ROUNDING)].astype(np.int64).tolist()
    candidates = {Fraction(left, left + right) for left, right in near_best}
    return max(_mass(table_gz, [share, 1 - share]) for share in candidates)


def mass_near(table_gz: FloatArray, baseline_z: FloatArray) -> Fraction:
    """Return the mass of this baseline, or of a simpler one that differs from it by rounding."""
    candidates = [[Fraction(share) for share in baseline_z.tolist()], simplest(baseline_z)]
    pooled_z = table_gz.sum(axis=0)
    if masses(table_gz, shares(pooled_z)).sum() >= pooled_z.sum() * (1 - ROUNDING):
        candidates.append([Fraction(people) for people in pooled_z.tolist()])
    return max(_mass(table_gz, candidate) for candidate in candidates)


def _mass(table_gz: FloatArray, weights: Sequence[Fraction]) -> Fraction:
    """Return the mass of the baseline that is proportional to `weights`."""
    used = [z for z, weight in enumerate(weights) if weight]
    scale = math.lcm(*(weights[z].numerator for z in used))
    factors = np.array([int(scale / weights[z]) for z in used], dtype=object)
    scaled = (table_gz[:, used].astype(np.int64).astype(object) * factors).min(axis=1).sum()
    return sum(weights) * Fraction(scaled, scale)
