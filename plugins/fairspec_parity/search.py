"""Column generation. Axes: s is the stratum, y the outcome, z the decision, j a column and r a row.

A column is one tilting for one stratum, with the counts that it gives. The master LP mixes the columns
found so far. Its duals turn into gains, gain = utility + count_matrixᵀ duals, and the tilting equal to a
stratum's gains is that stratum's best next column. The same pass over the rows gives Lagrange's bound:

    optimum ≤ Σ_s gain[s] · count[s] + the most that the helpers and the rows' bounds add at these duals
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from fairspec.sdk.backend import ACCURATE, Backend, InfeasibleError, Solver
from fairspec.sdk.postprocessor import ConflictError, Plan, Population, Program, constant_counts
from fairspec.sdk.tables import FloatArray, IntArray
from fairspec.sdk.tilting import TILTING_UNITS, whole_tilting

# Pricing at this share of the best duals so far, and the rest of the master's, damps their oscillation.
_SMOOTHING = 0.8
_MOST_PASSES = 3_000
# A sample's own error is larger than this, so solving it more finely gains nothing.
_SAMPLE_TOLERANCE = 1e-5
# Counts from true outcomes are noisy. Progress below this is fitting the noise.
_NOISY_TOLERANCE = 1e-5
_NOISY_PATIENCE = 10


@dataclass(frozen=True)
class Probe:
    """The best column of each stratum at some duals, and the bound that follows."""

    duals_r: FloatArray
    gain_syz: FloatArray
    count_syz: FloatArray
    bound: float


class Search:
    def __init__(
        self, population: Population, backend: type[Backend], progress: Callable[[str], None]
    ) -> None:
        self.population, self.backend, self.progress = population, backend, progress
        self.on_sample = population.sample and Search(population.sample, backend, progress)
        strata, labels = population.mass_sy.shape
        self.stratum_j, self.count_jyz = constant_counts(population.mass_sy)
        self.tilting_jyz = np.tile(TILTING_UNITS * np.eye(labels)[:, None, :], (strata, labels, 1))
        self.constants = len(self.stratum_j)
        self.weight_j = np.zeros(self.constants)
        self.best: Probe | None = None

    def solve(self, program: Program, tolerance: float, strata: IntArray, rough: bool = False) -> Plan:
        """Only `strata` get new columns."""
        start_r = self.best.duals_r if self.best else np.zeros(0)
        if self.on_sample:
            with suppress(ConflictError):  # all the rows may allow what a sample does not
                plan = self.on_sample.solve(program, max(tolerance, _SAMPLE_TOLERANCE), strata)
                assert self.on_sample.best
                start_r = self.on_sample.best.duals_r
                if rough:
                    bound = (
                        self._probe(program, start_r, strata).bound if self.population.by_scores else np.inf
                    )
                    return replace(plan, bound=bound)
            self._add(*self.on_sample.promising(strata))
        if len(start_r) != len(program.row_lower):
            start_r = np.zeros(len(program.row_lower))
        try:
            return self._generate(program, tolerance, strata, start_r)
        except InfeasibleError:
            relaxed = self._generate(_elastic(program), ACCURATE / 10, strata, np.zeros_like(start_r))
        try:
            return self._generate(program, tolerance, strata, start_r)
        except InfeasibleError:
            raise ConflictError(np.flatnonzero(np.abs(relaxed.duals_r) > 1e-6).tolist()) from None

    def promising(self, strata: IntArray) -> tuple[IntArray, FloatArray]:
        """Return the tiltings in use."""
        chosen_j = (self.weight_j > 0) & np.isin(self.stratum_j, strata)
        chosen_j[: self.constants] = False
        return self.stratum_j[chosen_j], self.tilting_jyz[chosen_j]

    def _add(self, stratum_j: IntArray, tilting_jyz: FloatArray, count_jyz: FloatArray | None = None) -> None:
        count_jyz = self.population.count(stratum_j, tilting_jyz) if count_jyz is None else count_jyz
        self.stratum_j = np.r_[self.stratum_j, stratum_j]
        self.tilting_jyz = np.concatenate([self.tilting_jyz, tilting_jyz])
        self.count_jyz = np.concatenate([self.count_jyz, count_jyz])
        self.weight_j = np.r_[self.weight_j, np.zeros(len(stratum_j))]

    def _probe(self, program: Program, duals_r: FloatArray, strata: IntArray) -> Probe:
        gain_syz = program.utility_syz + (duals_r @ program.count_matrix).reshape(program.utility_syz.shape)
        count_syz = np.zeros_like(gain_syz)
        count_syz[strata] = self.population.count(
            strata, np.array([whole_tilting(gain) for gain in gain_syz[strata]])
        )
        helper_gain = program.helper_utility + duals_r @ program.helper_matrix
        rest = _most(helper_gain, program.helper_lower, program.helper_upper)
        rest += _most(-duals_r, program.row_lower, program.row_upper)
        return Probe(duals_r, gain_syz, count_syz, float((gain_syz * count_syz).sum() + rest))

    def _generate(self, program: Program, tolerance: float, strata: IntArray, start_r: FloatArray) -> Plan:
        exact, rows, helpers = self.population.by_scores, len(program.row_lower), len(program.helper_lower)
        best = self._probe(program, start_r, strata)
        self._add(
            strata, np.array([whole_tilting(gain) for gain in best.gain_syz[strata]]), best.count_syz[strata]
        )
        solver = Solver(self.backend, program.master(self.stratum_j, self.count_jyz))
        solution, smoothing, history = solver.solve(), _SMOOTHING, []
        for passes in range(_MOST_PASSES):
            history.append(-solution.objective)
            self.progress(
                f"pass {passes + 1}: objective {history[-1]:.6f}" + f", at most {best.bound:.6f}" * exact
            )
            if exact and best.bound - history[-1] <= tolerance:
                break
            if (
                not exact
                and passes >= _NOISY_PATIENCE
                and history[-1] - history[-_NOISY_PATIENCE] < max(tolerance, _NOISY_TOLERANCE)
            ):
                break
            probe = self._probe(
                program, smoothing * best.duals_r + (1 - smoothing) * solution.duals[:rows], strata
            )
            best = min(best, probe, key=lambda found: found.bound)
            cost_j, columns = program.columns(strata, probe.count_syz[strata])
            useful = np.flatnonzero(cost_j - solution.duals @ columns < -ACCURATE / 10)
            if len(useful):
                tiltings = np.array([whole_tilting(gain) for gain in probe.gain_syz[strata[useful]]])
                self._add(strata[useful], tiltings, probe.count_syz[strata[useful]])
                solver.add_columns(cost_j[useful], columns[:, useful])
                solution, smoothing = solver.solve(), _SMOOTHING
            elif smoothing:
                smoothing = max(0.0, smoothing - 0.4)
            else:
                break
        self.best, self.weight_j = best, solution.values[helpers:]
        count_syz = np.zeros_like(program.utility_syz)
        np.add.at(count_syz, self.stratum_j, self.weight_j[:, None, None] * self.count_jyz)
        utility = -solution.objective
        return Plan(
            count_syz,
            solution.values[:helpers],
            solution.duals[:rows],
            utility,
            max(best.bound, utility) if exact else np.inf,
        )


def _most(gain: FloatArray, lower: FloatArray, upper: FloatArray) -> float:
    """Return the most of gain · x within bounds. A gain within the solver's error of 0 needs no bound."""
    end = np.where(gain > 0, upper, lower)
    return float(gain @ np.where(np.isinf(end) & (np.abs(gain) <= ACCURATE), 0, end))


def _elastic(program: Program) -> Program:
    """Let each row be missed, and ask only for the least total miss."""
    rows, helpers = program.helper_matrix.shape
    slack = sparse.eye_array(rows)
    return replace(
        program,
        utility_syz=np.zeros_like(program.utility_syz),
        helper_utility=np.r_[np.zeros(helpers), -np.ones(2 * rows)],
        helper_matrix=sparse.hstack([program.helper_matrix, slack, -slack], format="csc"),
        helper_lower=np.r_[program.helper_lower, np.zeros(2 * rows)],
        helper_upper=np.r_[program.helper_upper, np.full(2 * rows, np.inf)],
    )
