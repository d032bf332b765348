"""The baselines of Sabato, Treister and Yom-Tov (ICML 2025). Each bounds DCP from above."""

import numpy as np
from scipy import sparse

from fairspec.sdk.backend import LinearProgram
from fairspec.sdk.criteria import ROUNDING
from fairspec.sdk.tables import FloatArray, IntArray
from fairspec_dcp.baseline import masses, quotient, shares
from fairspec_dcp.criteria import Method
from fairspec_dcp.work import Work

_GREEDY_ORDERS = 8
_MOST_LOCAL_STEPS = 50


def baseline(method: Method, table_gz: FloatArray, own_label: int | None, work: Work) -> FloatArray:
    """Return a baseline for one outcome. `own_label` is the prediction that matches it, if one does."""
    start_z = shares(table_gz.sum(axis=0)) if method.startswith("average") else _greedy(table_gz, own_label)
    return _minimise_locally(table_gz, start_z, work) if method.endswith("_lm") else start_z


def _greedy(table_gz: FloatArray, own_label: int | None) -> FloatArray:
    """Keep the best of several orders of the labels, each with the outcome's own label first."""
    by_size = np.argsort(-table_gz.sum(axis=0), kind="stable")
    first = by_size[0] if own_label is None else own_label
    rest, rng = by_size[by_size != first], np.random.default_rng(0)
    orders = [rest, *(rng.permutation(rest) for _ in range(_GREEDY_ORDERS - 1))]
    baselines = (_one_by_one(table_gz, np.r_[first, order]) for order in np.unique(orders, axis=0))
    return max(baselines, key=lambda baseline_z: masses(table_gz, baseline_z).sum())


def _one_by_one(table_gz: FloatArray, order: IntArray) -> FloatArray:
    """Fix each label's share in turn at its best, with the labels that are still to come merged into one."""
    baseline_z, cap_g, room = np.zeros(len(order)), table_gz.sum(axis=1), 1.0
    later_gz = table_gz[:, order[::-1]].cumsum(axis=1)[:, -2::-1]
    for z, later_g in zip(order[:-1], later_gz.T):
        baseline_z[z] = _best_share(cap_g, table_gz[:, z], later_g, room) if room > 0 else 0
        cap_g = np.minimum(cap_g, quotient(table_gz[:, z], baseline_z[z]))
        room -= baseline_z[z]
    baseline_z[order[-1]] = room
    return shares(baseline_z)


def _best_share(cap_g: FloatArray, left_g: FloatArray, right_g: FloatArray, room: float) -> float:
    """Maximise Σ min(cap, left / v, right / (room − v)) over v from 0 to `room`.

    Each term rises to `start`, is flat to `stop` and then falls. The sum is convex between those points.
    """
    even_g = room * quotient(left_g, left_g + right_g, 0)
    start_g = np.minimum(even_g, room - quotient(right_g, cap_g))
    stop_g = np.maximum(even_g, quotient(left_g, cap_g))
    share_v = np.r_[0, room, start_g, stop_g].clip(0, room)

    def passed(point_g: FloatArray, amount_g: FloatArray) -> FloatArray:
        order = np.argsort(point_g)
        return np.r_[0, amount_g[order].cumsum()][np.searchsorted(point_g[order], share_v, side="right")]

    rising_v = quotient(passed(np.zeros_like(start_g), right_g) - passed(start_g, right_g), room - share_v, 0)
    flat_v = passed(start_g, cap_g) - passed(stop_g, cap_g)
    mass_v = rising_v + flat_v + quotient(passed(stop_g, left_g), share_v, 0)
    mass_v[0] = np.minimum(cap_g, right_g / room).sum()
    return float(share_v[mass_v.argmax()])


def _minimise_locally(table_gz: FloatArray, baseline_z: FloatArray, work: Work) -> FloatArray:
    """Improve a baseline by a sequence of LPs, each with every J / b replaced by its tangent.

    The tangent lies below the curve, so each step gains at least what its LP says. Variables are
    multiples of the present masses and shares: mass' · mass · b / J + b' ≤ 2.
    """
    for _ in range(_MOST_LOCAL_STEPS):
        mass_g, used_z = masses(table_gz, baseline_z), baseline_z > 0
        alive_g = mass_g > 0
        fill_gz = np.outer(mass_g[alive_g], baseline_z[used_z]) / table_gz[alive_g][:, used_z]
        groups, labels = fill_gz.shape
        if not groups or not work.affords(2 * fill_gz.size):
            break
        cells = np.arange(fill_gz.size)
        by_group = sparse.coo_array((fill_gz.ravel(), (cells, cells // labels)))
        by_label = sparse.coo_array((np.ones(len(cells)), (cells, cells % labels)))
        program = LinearProgram(
            cost=np.r_[-shares(mass_g[alive_g]), np.zeros(labels)],
            matrix=sparse.block_array([[by_group, by_label], [None, baseline_z[None, used_z]]]),
            row_lower=np.r_[np.full(len(cells), -np.inf), 1],
            row_upper=np.r_[np.full(len(cells), 2), 1],
            lower=0,
            upper=np.inf,
        )
        if (solution := work.solve("local", program)) is None:
            break
        moved_z = baseline_z.copy()
        moved_z[used_z] *= solution.values[groups:]
        if masses(table_gz, shares(moved_z)).sum() <= mass_g.sum() * (1 + ROUNDING):
            break
        baseline_z = shares(moved_z)
    return baseline_z
