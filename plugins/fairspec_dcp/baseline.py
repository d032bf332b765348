"""How many people with one outcome a baseline accounts for, and a quick search for a good baseline.

A baseline b is a distribution over predictions. In a table J of groups g by predictions z it accounts for

    mass(b) = Σ_g min_z J[g,z] / b[z]        (leaving out the terms with b[z] = 0)

people, and DCP counts the others, at the best b. The best mass is that of the largest rank-one table
under J, so it is the same for the transpose of J. Any leading axes hold separate tables.
"""

import numpy as np

from fairspec.sdk.tables import FloatArray, IntArray

# On survey tables three sweeps come within about 0.001 of the best share.
_SWEEPS = 3


def quotient(top: FloatArray, bottom: FloatArray, otherwise: float = np.inf) -> FloatArray:
    """Return top / bottom, and `otherwise` where the bottom is not positive."""
    with np.errstate(all="ignore"):
        return np.where(bottom > 0, top / bottom, otherwise)


def shares(amount_z: FloatArray) -> FloatArray:
    """Scale the last axis to sum to 1. Nothing at all is shared evenly."""
    return quotient(amount_z, amount_z.sum(axis=-1, keepdims=True), 1 / amount_z.shape[-1])


def masses(table_gz: FloatArray, baseline_z: FloatArray) -> FloatArray:
    """Return the mass that the baseline accounts for in each group."""
    return quotient(table_gz, baseline_z[..., None, :]).min(axis=-1)


def transposed(table_gz: FloatArray, baseline_z: FloatArray) -> FloatArray:
    """Return a baseline for the transpose of the table that accounts for as much mass or more."""
    return shares(masses(table_gz, baseline_z))


def splits(left_g: FloatArray, right_g: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return the rows of a table of two columns, sorted by their split, and each one's mass as the baseline.

    The mass is convex between one row's split and the next, so the best baseline is among them.
    """
    order = np.argsort(quotient(left_g, left_g + right_g, 0), axis=-1, kind="stable")
    left, right = (np.take_along_axis(side, order, axis=-1) for side in (left_g, right_g))
    left_so_far, right_from_here = left.cumsum(axis=-1), right[..., ::-1].cumsum(axis=-1)[..., ::-1]
    mixed = (left + right) * (quotient(left_so_far, left, 0) + quotient(right_from_here, right, 0) - 1)
    # A baseline that gives only one prediction accounts for that whole column.
    pure = np.where(left > 0, left_so_far[..., -1:], right_from_here[..., :1] * (right > 0))
    return np.stack([left, right], axis=-1), np.where((left > 0) & (right > 0), mixed, pure)


def analytic_bound(table_gz: FloatArray) -> float:
    """Return the paper's upper bound on the mass: the least over labels, with all other labels merged."""
    padded = np.pad(table_gz, [(0, 0), (1, 1)])  # subtracting from each row's sum would lose small cells
    others_gz = padded.cumsum(axis=1)[:, :-2] + padded[:, ::-1].cumsum(axis=1)[:, -3::-1]
    return float(splits(table_gz.T, others_gz.T)[1].max(axis=-1).min())


def sweep(table_gz: FloatArray, baseline_z: FloatArray) -> FloatArray:
    """Set each label's share in turn to its best, keeping the others in proportion."""
    for z, label_z in enumerate(np.eye(table_gz.shape[-1])):
        others_z = shares(shares(baseline_z * (1 - label_z)) * (1 - label_z))
        rows, mass = splits(table_gz[..., z], masses(table_gz, others_z))
        split = shares(np.take_along_axis(rows, mass.argmax(axis=-1)[..., None, None], axis=-2)[..., 0, :])
        baseline_z = split[..., :1] * label_z + split[..., 1:] * others_z
    return baseline_z


def climb(table_gz: FloatArray) -> FloatArray:
    """Return a good baseline, with no promise that it is the best."""
    baseline_z = shares(table_gz.sum(axis=-2))
    for _ in range(_SWEEPS):
        baseline_z = sweep(table_gz, baseline_z)
    return baseline_z


def in_fixed_order(*tables_g: FloatArray) -> IntArray:
    """Return an order of the groups that depends only on their numbers, so that their names do not matter."""
    return np.lexsort(np.column_stack(tables_g).T)
