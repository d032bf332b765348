"""Mehrotra's interior-point method, for a batch of relaxations. Axes: n is the program, x a column and r a row.

The simplex method takes thousands of pivots on a relaxation, even from a near one's basis. This takes some twenty
steps, each of which solves small systems group by group. The bound that it returns holds for any duals, so a step
that rounding has spoilt can only weaken it.
"""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from fairspec.sdk.tables import BoolArray, FloatArray
from fairspec_dcp.totals.newton import Newton
from fairspec_dcp.totals.relaxation import Relaxation

_MOST_STEPS = 40
# The first duality gap, as a multiple of the sum of the costs.
_FIRST_GAP = 2.0
# A step stops at this share of the way to the boundary, and aims to keep at least this share of the gap.
_STEP = 0.95
_LEAST_KEPT = 0.1
# The corrector is scaled by this power of the predictor's reach: after a short one, all of it would overshoot.
_TRUST = 0.3
# Every row gives this much for each unit that its dual moves, or rounding would swamp the last steps.
_SOFTNESS = 1e-3


@dataclass(frozen=True)
class Answer:
    """A proven lower bound for each program, and the point and the duals at which its search stopped."""

    bound_n: FloatArray
    point_nx: FloatArray
    dual_nr: FloatArray
    steps: int


def minimise(program: Relaxation, cost_nx: FloatArray, accuracy_n: FloatArray, enough_n: FloatArray) -> Answer:
    """Stop when each bound is within `accuracy` of its minimum, or has reached `enough`."""
    bound_n, steps = np.full(len(cost_nx), -np.inf), 0
    with np.errstate(all="ignore"):
        path = _Path(program, cost_nx)
        with suppress(np.linalg.LinAlgError):
            while steps < _MOST_STEPS:
                bound_n = np.fmax(bound_n, program.least(path.reduced_nx, path.dual_nr))
                if not (going_n := (path.highest_n - bound_n > accuracy_n) & (bound_n < enough_n)).any():
                    break
                path.advance(going_n[:, None])
                steps += 1
    return Answer(bound_n, np.nan_to_num(path.point_nx), np.nan_to_num(path.dual_nr), steps)


class _Path:
    """A point, its rows' slacks and their duals, on their way to the optimum. None need be feasible."""

    def __init__(self, program: Relaxation, cost_nx: FloatArray) -> None:
        self._program = program
        self._cost_nx = cost_nx
        self._scale_n = np.abs(cost_nx).sum(axis=1, keepdims=True)
        self._share_nr = program.shares_of_gap()
        self.point_nx, self._slack_nr = program.start()
        self.dual_nr = _FIRST_GAP * self._scale_n * self._share_nr / self._slack_nr
        self._take_stock()

    def _take_stock(self) -> None:
        self.reduced_nx = self._cost_nx + self._program.transposed(self.dual_nr)
        self._breach_nr = self._program.rows(self.point_nx) + self._slack_nr - self._program.limit_nr
        self.highest_n = np.einsum("nk,nk->n", self._cost_nx, self.point_nx) + np.einsum(
            "nk,nk->n", np.abs(self._breach_nr), self.dual_nr
        )

    def advance(self, going_n: BoolArray) -> None:
        """Predict a step that closes the whole gap, and take one that corrects it and stays central."""
        program, slack_nr, dual_nr = self._program, self._slack_nr, self.dual_nr
        give_nr = slack_nr / dual_nr
        stiffness_nr = 1 / (give_nr + _SOFTNESS / self._scale_n)
        newton = Newton(program, stiffness_nr)

        def moves(aim_nr: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
            """Return how the point, the slacks and the duals move, for the slacks to change by about `aim`."""
            force_nr = stiffness_nr * (aim_nr + self._breach_nr)
            move_nx = newton.solve(-self.reduced_nx - program.transposed(force_nr))
            dual_move_nr = force_nr + stiffness_nr * program.rows(move_nx)
            return move_nx, aim_nr - give_nr * dual_move_nr, dual_move_nr

        _, slack_move_nr, dual_move_nr = moves(-slack_nr)
        slack_reach_n, dual_reach_n = _reach(slack_nr, slack_move_nr), _reach(dual_nr, dual_move_nr)
        gap_n = np.einsum("nk,nk->n", slack_nr, dual_nr)
        reached_n = np.einsum(
            "nk,nk->n", slack_nr + slack_reach_n * slack_move_nr, dual_nr + dual_reach_n * dual_move_nr
        )
        target_n = gap_n * ((reached_n / gap_n) ** 3).clip(_LEAST_KEPT)
        curve_nr = (slack_reach_n * dual_reach_n) ** _TRUST * slack_move_nr * dual_move_nr
        move_nx, slack_move_nr, dual_move_nr = moves(
            (target_n[:, None] * self._share_nr - curve_nr) / dual_nr - slack_nr
        )
        primal_n = going_n * _STEP * _reach(slack_nr, slack_move_nr)
        self.point_nx += primal_n * move_nx
        self._slack_nr += primal_n * slack_move_nr
        self.dual_nr += going_n * _STEP * _reach(dual_nr, dual_move_nr) * dual_move_nr
        self._take_stock()


def _reach(level_nr: FloatArray, move_nr: FloatArray) -> FloatArray:
    """Return the share of a move, 1 at most, that leaves every level positive."""
    reach_n: FloatArray = -1 / (move_nr / level_nr).min(axis=1, keepdims=True).clip(max=-1)
    return reach_n
