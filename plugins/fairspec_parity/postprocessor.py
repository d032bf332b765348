"""The post-processor of "Efficient Post-Processing for Equal Opportunity in Fair Multi-Class Classification".

Its first program finds the best fair counts t. Its second writes each stratum's t as (1 − β) · t′ + β · q with
the largest β, so that t′ lies on the edge of what the scores allow. With the odds γ = β / (1 − β) that is

    maximise γ   subject to   t′ − γ · (t − q) = t

which is linear, so the same search solves both. Equality is asked of utility and of every constrained
quantity, and of nothing else. The tiltings are the search's own columns, so no third program is needed.
"""

from collections.abc import Callable
from copy import copy

import numpy as np
from scipy import sparse

from fairspec.sdk.backend import Backend, SolverError
from fairspec.sdk.postprocessor import ConflictError, Plan, Population, PostProcessor, Program
from fairspec.sdk.tables import FloatArray, IntArray
from fairspec.sdk.tilting import Mixture
from fairspec_parity.search import Effort, Search

_FOR_UTILITY = Effort(tolerance=5e-7, passes=3_000, passes_after_sample=3_000)
# β changes no rate and no utility, so it gets three digits at most, and few passes.
_ODDS_TOLERANCE, _ODDS_PASSES = 1e-3, (200, 6)
_MOST_ODDS = 1e3
_NEGLIGIBLE_WEIGHT = 1e-11


class Tilting(PostProcessor):
    def __init__(self, population: Population, backend: type[Backend], progress: Callable[[str], None]) -> None:
        super().__init__(population, backend, progress)
        self.search = Search(population, backend, progress)
        self.all_strata = np.arange(len(population.mass_sy))

    def solve(self, program: Program, rough: bool = False) -> Plan:
        plan = self.search.solve(program, _FOR_UTILITY, self.all_strata, rough)
        # The search moves on, and a later solve may fail.
        self.program, self.plan, self.solved = program, plan, copy(self.search)
        return plan

    def mixtures(self, prior_sz: FloatArray) -> list[Mixture]:
        mixtures = [_mixture(self.solved, s, 0.0, prior_z) for s, prior_z in enumerate(prior_sz)]
        away_syz = self.plan.count_syz - self.population.mass_sy[:, :, None] * prior_sz[:, None, :]
        if len(inside := self._inside(away_syz)):
            program = _edge_program(self.program, self.plan.count_syz, away_syz, inside)
            try:
                plan = self.search.solve(program, Effort(_ODDS_TOLERANCE * len(inside), *_ODDS_PASSES), inside)
            except (SolverError, ConflictError):  # its equalities can be ill-conditioned, and β = 0 meets them too
                return mixtures
            for s, odds in zip(inside.tolist(), plan.helpers):
                if odds > _ODDS_TOLERANCE:
                    mixtures[s] = _mixture(self.search, s, odds / (1 + odds), prior_sz[s])
        return mixtures

    def _inside(self, away_syz: FloatArray) -> IntArray:
        """Return the strata that are not on the edge. The last gains show that γ ≤ room / step."""
        best = self.solved.best
        room_s = (best.gain_jyz * (best.columns.count_jyz - self.plan.count_syz)).sum(axis=(1, 2))
        step_s = (best.gain_jyz * away_syz).sum(axis=(1, 2))
        return np.flatnonzero(
            ((step_s <= 0) | (room_s > _ODDS_TOLERANCE * step_s)) & self.population.mass_sy.any(axis=1)
        )


def _mixture(search: Search, stratum: int, beta: float, prior_z: FloatArray) -> Mixture:
    used_j = (search.pool.stratum_j == stratum) & (search.weight_j > _NEGLIGIBLE_WEIGHT)
    weights = search.weight_j[used_j]
    return Mixture((weights / weights.sum()).tolist(), list(search.pool.tilting_jyz[used_j]), float(beta), prior_z)


def _edge_program(program: Program, target_syz: FloatArray, away_syz: FloatArray, strata: IntArray) -> Program:
    cells = target_syz[0].size
    held, steps, targets = [], [], []
    for s in strata:
        own = sparse.csr_array(program.count_matrix[:, s * cells : (s + 1) * cells])
        rows = np.vstack([own[np.diff(own.indptr) > 0].toarray(), program.utility_syz[s].ravel()])
        reach = np.abs(rows).reshape(len(rows), *target_syz[s].shape).max(axis=2) @ target_syz[s].sum(axis=1)
        rows = rows[reach > 0] / reach[reach > 0, None]
        rows = rows[np.unique(rows.round(12), axis=0, return_index=True)[1]]
        place = sparse.eye_array(cells, target_syz.size, k=s * cells)
        held.append(sparse.csr_array(rows) @ place)
        steps.append(-(rows @ away_syz[s].ravel())[:, None])
        targets.append(rows @ target_syz[s].ravel())
    one, target = np.ones(len(strata)), np.concatenate(targets)
    # At γ = −1, t′ is q itself, so the program is feasible on a sample too.
    return Program(
        np.zeros_like(target_syz),
        sparse.vstack(held, format="csc"),
        one,
        sparse.csc_array(sparse.block_diag(steps)),
        -one,
        _MOST_ODDS * one,
        target,
        target,
    )
