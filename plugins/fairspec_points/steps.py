"""One Newton step, as a linear program. Axes: r is a row of the program, c a count, e a direction, n a piece of one,
and k a set of counts.

    minimise ½ |v + start|² + penalty · misses     subject to the program, at  counts + slope · v

Two sets of counts must meet it, each with its own helpers: those of the fitted rows, and those held out. The square
is cut into straight pieces, which are shortest near 0, so that any backend can solve it.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from fairspec.sdk.backend import ACCEPTABLE, Backend, LinearProgram, Solution, Solver
from fairspec.sdk.postprocessor import Examples, Program
from fairspec.sdk.tables import FloatArray

_ENDS = np.r_[0, 2.0 ** np.arange(-13, 3)]
_SIGNS = np.repeat([1.0, -1.0], len(_ENDS) - 1)
_LENGTHS = np.tile(np.diff(_ENDS), 2)
_MIDDLES = np.tile(_ENDS[1:] + _ENDS[:-1], 2) / 2
# Utility given up for the whole range of a row, held out and fitted. No useful repair pays a price near these.
HELD_PENALTY = 3.0
_PENALTIES = np.array([HELD_PENALTY, 30.0])
_MOST_GRAIN = 1e-3  # a row of the data may stand for a crowd
_SLACK = 1e-10  # the backends' tolerance


@dataclass(frozen=True)
class Step:
    move_e: FloatArray
    duals_r: FloatArray
    gain: float
    """The utility that the move should add."""
    grain_price: float
    """The utility that one person's worth of every row is priced at."""


class Stepper:
    """Each row is scaled to a range of about 1. `grain_r` is how far one person moves it."""

    def __init__(self, program: Program, examples: Examples, backend: type[Backend]) -> None:
        self.program, self.backend = program, backend
        labels = program.utility_syz.shape[2]
        size_rc = abs(sparse.csr_array(program.count_matrix))
        reach_r = size_rc @ np.repeat(examples.mass_sy.ravel(), labels)
        self.scale_r = 1 / np.where(reach_r > 0, reach_r, 1)
        person_c = np.repeat(examples.mass_sy.ravel() / np.diff(examples.counting.indptr).clip(min=1), labels)
        grain_r = size_rc.multiply(person_c).max(axis=1).toarray().ravel() * self.scale_r
        self.grain_r = grain_r.clip(max=_MOST_GRAIN)
        scaling = sparse.diags_array(self.scale_r)
        self.count_rc = sparse.csr_array(scaling @ program.count_matrix)
        self.lower_r, self.upper_r = program.row_lower * self.scale_r, program.row_upper * self.scale_r
        rows = sparse.eye_array(len(reach_r))
        self.own = sparse.hstack([scaling @ program.helper_matrix, rows, -rows], format="csc")
        self.own_twice = sparse.block_diag([self.own, self.own], format="csc")
        self.own_lower = np.r_[program.helper_lower, np.zeros(2 * len(reach_r))]
        self.own_upper = np.r_[program.helper_upper, np.full(2 * len(reach_r), np.inf)]
        self.miss_cost = np.r_[np.zeros(len(program.helper_lower)), np.ones(2 * len(reach_r))]
        self._fixed: dict[int, Any] = {}
        self._solvers: dict[tuple[int, ...], Solver] = {}

    def misses(self, held_syz: FloatArray, fitted_syz: FloatArray) -> tuple[float, float, FloatArray]:
        """Return by how much each set of counts misses the program, and the helpers that bring the second nearest."""
        level_kr = self._levels([held_syz, fitted_syz])
        row_bounds = (self.lower_r - level_kr).ravel(), (self.upper_r - level_kr).ravel()
        cost, lower, upper = (np.concatenate([own, own]) for own in (self.miss_cost, self.own_lower, self.own_upper))
        value_kx = self._solve(LinearProgram(cost, self.own_twice, *row_bounds, lower, upper)).values.reshape(2, -1)
        held, fitted = (miss if miss > _SLACK else 0.0 for miss in (value_kx @ self.miss_cost).tolist())
        return held, fitted, value_kx[1, : len(self.program.helper_lower)]

    def _levels(self, counts: list[FloatArray]) -> FloatArray:
        return np.array([self.count_rc @ count_syz.ravel() for count_syz in counts])

    def conflict(self, mass_sy: FloatArray) -> list[int]:
        """Return the rows that no decisions whatever can meet together, if there are any."""
        counts = self.count_rc.shape[1]
        everyone = sparse.kron(sparse.eye_array(mass_sy.size), np.ones((1, counts // mass_sy.size)))
        shares_rc = self.count_rc @ sparse.diags_array(everyone.T @ mass_sy.ravel())
        found = self._solve(
            LinearProgram(
                np.r_[np.zeros(counts), self.miss_cost],
                sparse.block_array([[shares_rc, self.own], [everyone, None]], format="csc"),
                np.r_[self.lower_r, np.ones(mass_sy.size)],
                np.r_[self.upper_r, np.ones(mass_sy.size)],
                np.r_[np.zeros(counts), self.own_lower],
                np.r_[np.ones(counts), self.own_upper],
            )
        )
        priced_r = np.abs(found.duals[: len(self.lower_r)]) > ACCEPTABLE
        return np.flatnonzero(priced_r).tolist() if found.objective > ACCEPTABLE else []

    def step(self, counts: list[FloatArray], slope_ce: FloatArray, start_e: FloatArray, inset_r: FloatArray) -> Step:
        """`counts` are held out and then fitted. The step aims `inset_r` inside each row."""
        slope_re, directions = self.count_rc @ slope_ce, len(start_e)
        inset_r = np.minimum(inset_r, (self.upper_r - self.lower_r) / 2)
        level_kr = self._levels(counts)
        lower_kr = self.lower_r + inset_r - level_kr
        upper_kr = np.maximum(self.upper_r - inset_r - level_kr, lower_kr)
        cost_en = _SIGNS * start_e[:, None] + _MIDDLES
        moves = sparse.csc_array(np.vstack([slope_re, slope_re, -np.eye(directions)]))
        matrix = sparse.hstack([moves, self._pieces_and_helpers(directions)], format="csc")
        zero_e = np.zeros(directions)
        free_e = np.full(directions, np.inf)
        found = self._solve(
            LinearProgram(
                np.concatenate([zero_e, cost_en.ravel(), np.outer(_PENALTIES, self.miss_cost).ravel()]),
                matrix,
                np.concatenate([lower_kr.ravel(), zero_e]),
                np.concatenate([upper_kr.ravel(), zero_e]),
                np.concatenate([-free_e, np.zeros(cost_en.size), self.own_lower, self.own_lower]),
                np.concatenate([free_e, np.tile(_LENGTHS, directions), self.own_upper, self.own_upper]),
            )
        )
        duals_r = found.duals[: level_kr.size].reshape(level_kr.shape).sum(axis=0)
        move_e = found.values[:directions]
        gain = -move_e @ (start_e + move_e / 2)
        return Step(move_e, duals_r * self.scale_r, float(gain), float(np.abs(duals_r) @ self.grain_r))

    def _pieces_and_helpers(self, directions: int) -> Any:
        """Return the columns of a step that stay the same from one step to the next."""
        if directions not in self._fixed:
            pieces = sparse.kron(sparse.eye_array(directions), _SIGNS[None])
            self._fixed[directions] = sparse.block_array([[None, self.own_twice], [pieces, None]], format="csc")
        return self._fixed[directions]

    def _solve(self, program: LinearProgram) -> Solution:
        """Each shape of program keeps a solver, so that it starts warm."""
        if solver := self._solvers.get(program.matrix.shape):
            solver.load(program)
        else:
            solver = self._solvers[program.matrix.shape] = Solver(self.backend, program)
        return solver.solve()
