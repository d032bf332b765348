"""Newton's equations for a relaxation: Aᵀ diag(stiffness) A x = push, with each row of v keeping its sum.

The unknowns are eliminated from the inside out, so the work grows only in step with the groups:

1. each group and outcome's u, by a formula, because its matrix is diagonal but for t = Σ_z u;
2. the forces in each group's fits, by inverting a matrix of z by z;
3. v, by inverting one matrix of yz by yz;
4. the cutoff's row, by the formula of Sherman and Morrison.

Axes are as in `relaxation`, b is an entry of the baseline (y and z together) and f a fit (g and z).
"""

import numpy as np

from fairspec.sdk.tables import FloatArray
from fairspec_dcp.totals.relaxation import G_AXIS, Y_AXIS, Z_AXIS, Relaxation, Rows, joined, over, times


class _Products:
    """Step 1. A push moves u by `ease` · (push + η) + `follow` · t, where the force η keeps t = Σ u.

    t and η depend on two sums alone: of `follow` · push with any push on t, and of `ease` · push.
    """

    def __init__(self, cap: FloatArray, stiff: Rows) -> None:
        self.ease = 1 / (stiff.positive + stiff.under_v + stiff.under_t)
        self.follow = stiff.under_t * cap * self.ease
        lag = 1 - over(Z_AXIS, self.follow)
        drag = over(Z_AXIS, self.follow * cap * (stiff.positive + stiff.under_v))
        play = over(Z_AXIS, self.ease)
        determinant = drag * play + lag**2
        self._inverse = play / determinant, lag / determinant, drag / determinant

    def respond(self, followed: FloatArray, eased: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return t and η for these two sums."""
        play, lag, drag = self._inverse
        return play * followed + lag * eased, lag * followed - drag * eased

    def move(self, on_u: FloatArray, on_t: FloatArray | float) -> tuple[FloatArray, FloatArray]:
        """Return how u and t move under a push."""
        t, force = self.respond(on_t + over(Z_AXIS, self.follow * on_u), over(Z_AXIS, self.ease * on_u))
        return self.ease * (on_u + force) + self.follow * t, t


class Newton:
    def __init__(self, program: Relaxation, stiffness_nr: FloatArray) -> None:
        self._program = program
        self._stiff = stiff = program.named(stiffness_nr)
        self._products = products = _Products(program.cap, stiff)
        programs, outcomes, labels, groups = program.shape
        z = np.arange(labels)

        # The two sums, and what they lead to, for a unit of force in each fit and for a unit move of each v.
        fit_sums = program.by_t + program.by_u * products.follow, program.by_u * products.ease
        v_sums = stiff.under_v * products.follow, stiff.under_v * products.ease
        v_responses = products.respond(*v_sums)
        fit_sum_ngy2z = _paired(*fit_sums)

        flat = programs, groups, 2 * outcomes, labels
        give_ngzz = fit_sum_ngy2z.reshape(flat).swapaxes(-1, -2) @ _paired(*products.respond(*fit_sums)).reshape(flat)
        give_ngzz[..., z, z] += (1 / stiff.fit + over(Y_AXIS, program.by_u * fit_sums[1]))[:, 0].swapaxes(-1, -2)
        self._fit_stiffness_ngzz = np.linalg.inv(give_ngzz).astype(float, copy=False)

        strain_ngyzz = _paired(*v_responses).swapaxes(-1, -2) @ -fit_sum_ngy2z
        strain_ngyzz[..., z, z] += (program.by_v - program.by_u * v_sums[1]).transpose(0, 3, 1, 2)
        strain_ngzb = np.ascontiguousarray(strain_ngyzz.reshape(programs, groups, -1, labels).swapaxes(-1, -2))
        self._force_nfb = (self._fit_stiffness_ngzz @ strain_ngzb).reshape(programs, groups * labels, -1)

        own_nyzz = -v_sums[0] @ v_responses[0].swapaxes(-1, -2) - v_sums[1] @ v_responses[1].swapaxes(-1, -2)
        own_nyzz[..., z, z] += (over(G_AXIS, v_sums[1] * (stiff.positive + stiff.under_t)) + stiff.cap)[..., 0]
        self._v_ease_nbb = _inverse_keeping_sums(
            strain_ngzb.reshape(self._force_nfb.shape).swapaxes(-1, -2) @ self._force_nfb, own_nyzz
        )

        self._value_move_nx = self._without_cutoff(program.value_nx) if stiff.cutoff_nr.size else None

    def solve(self, push_nx: FloatArray) -> FloatArray:
        move_nx = self._without_cutoff(push_nx)
        if self._value_move_nx is not None:
            value_nx = self._program.value_nx
            give_n = 1 / self._stiff.cutoff_nr[:, 0] + np.einsum("nk,nk->n", value_nx, self._value_move_nx)
            move_nx -= self._value_move_nx * (np.einsum("nk,nk->n", value_nx, move_nx) / give_n)[:, None]
        return move_nx

    def _without_cutoff(self, push_nx: FloatArray) -> FloatArray:
        program, under_v = self._program, self._stiff.under_v
        on_u, on_v = program.columns(push_nx)
        u, t = self._products.move(on_u, 0)
        strain_ngz = -over(Y_AXIS, program.by_u * u + program.by_t * t)[:, 0].swapaxes(-1, -2)
        push_nb = joined(on_v + over(G_AXIS, under_v * u)) - times(self._force_nfb.swapaxes(-1, -2), joined(strain_ngz))
        v_nb = times(self._v_ease_nbb, push_nb)
        force_ngz = times(self._fit_stiffness_ngzz, strain_ngz)
        force_ngz += times(self._force_nfb, v_nb).reshape(force_ngz.shape)
        force = np.ascontiguousarray(force_ngz.swapaxes(-1, -2))[:, None]
        on_u = on_u + under_v * v_nb.reshape(on_v.shape) + program.by_u * force
        return joined(self._products.move(on_u, over(Z_AXIS, program.by_t * force))[0], v_nb)


def _paired(first: FloatArray, second: FloatArray) -> FloatArray:
    """Return two arrays as one, shape (n, g, y, 2, z)."""
    return np.ascontiguousarray(np.stack([first, second], axis=2).transpose(0, 4, 1, 2, 3))


def _inverse_keeping_sums(joint_nbb: FloatArray, own_nyzz: FloatArray) -> FloatArray:
    """Invert a matrix plus a block for each outcome, among the moves that keep each outcome's sum."""
    programs, outcomes, labels, _ = own_nyzz.shape
    entries = outcomes * labels
    entry_yz = np.arange(entries).reshape(outcomes, labels)
    sum_y = entries + np.arange(outcomes)[:, None]
    bordered = np.zeros((programs, entries + outcomes, entries + outcomes))
    bordered[:, :entries, :entries] = joint_nbb
    bordered[:, entry_yz[:, :, None], entry_yz[:, None]] += own_nyzz
    bordered[:, entry_yz, sum_y] = bordered[:, sum_y, entry_yz] = 1
    return np.linalg.inv(bordered)[:, :entries, :entries]
