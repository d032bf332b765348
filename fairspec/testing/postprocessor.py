"""The contract of a post-processor. Axes: s is the stratum, y the outcome, z the decision and i the row."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from fairspec import registry
from fairspec.sdk.postprocessor import ConflictError, PostProcessor, Program
from fairspec.sdk.tables import FloatArray, IntArray
from fairspec.sdk.tilting import SCORE_UNITS, decide, whole_scores
from fairspec.testing.breaches import require

_LABELS, _ROWS, _TOLERANCE = 3, 60, 2e-6


@dataclass(frozen=True)
class _Population:
    score_syi: FloatArray
    by_scores = True
    sample = None

    @property
    def mass_sy(self) -> FloatArray:
        return self.score_syi.sum(axis=2) / SCORE_UNITS

    def count(self, stratum_j: IntArray, tilting_jyz: FloatArray) -> FloatArray:
        pairs = zip(self.score_syi[stratum_j], tilting_jyz)
        return (
            np.array([score_yi @ np.eye(_LABELS)[decide(tilting, score_yi)] for score_yi, tilting in pairs])
            / SCORE_UNITS
        )


def check_postprocessor(kind: type[PostProcessor]) -> None:
    """Check a post-processor on seeded two-group problems: equal true positive rates, to within a tolerance.

    Its mixtures must be distributions that use the given priors, meet the program and have the plan's utility.
    Its bound must cover the row-level LP's optimum. A program that nothing meets must raise `ConflictError`.
    """
    random = np.random.default_rng(0)
    for tolerance, distinct in ((0.0, _ROWS), (0.05, _ROWS), (0.02, 5)):
        scores = [
            random.dirichlet([sharpness] * _LABELS, distinct)[np.arange(_ROWS) % distinct].T for sharpness in (0.4, 2)
        ]
        population = _Population(np.array([whole_scores(score_yi) for score_yi in scores]))
        program, prior_sz = _equal_rates(population.mass_sy, tolerance), random.dirichlet([1] * _LABELS, 2)
        postprocessor = kind(population, registry.find("backends", "highs")(), lambda message: None)
        plan = postprocessor.solve(program)
        counts = []
        for mixture, score_yi, prior_z in zip(postprocessor.mixtures(prior_sz), population.score_syi, prior_sz):
            share_zi = mixture.probabilities(score_yi)
            require(share_zi.min() >= 0 and np.allclose(share_zi.sum(axis=0), 1), "a mixture is not a distribution")
            require(np.array_equal(mixture.prior_z, prior_z), "a mixture does not use its stratum's prior")
            counts.append(score_yi @ share_zi.T / SCORE_UNITS)
        gap = np.abs(program.count_matrix @ np.ravel(counts)).max()
        require(gap <= tolerance + _TOLERANCE, f"the mixtures leave a gap of {gap:.6f}, and the limit is {tolerance}")
        require(
            abs(np.vdot(program.utility_syz, counts) - plan.utility) <= _TOLERANCE,
            "the mixtures lack the plan's utility",
        )
        require(
            plan.bound >= _optimum(program, population) - _TOLERANCE, "the bound is below the row-level LP's optimum"
        )
        try:
            postprocessor.solve(replace(program, row_lower=np.full(_LABELS, 2.0), row_upper=np.full(_LABELS, 3.0)))
        except ConflictError:
            continue
        raise AssertionError("a program that nothing meets did not raise ConflictError")


def _equal_rates(mass_sy: FloatArray, tolerance: float) -> Program:
    rate_rsyz = np.einsum("ry,yz,sy->rsyz", np.eye(_LABELS), np.eye(_LABELS), [[1], [-1]] / mass_sy)
    utility_syz = np.array([np.eye(_LABELS) / mass_sy.sum()] * 2)
    none, limit_r = np.zeros(0), np.full(_LABELS, tolerance)
    rates = sparse.csc_array(rate_rsyz.reshape(_LABELS, -1))
    return Program(utility_syz, rates, none, sparse.csc_array((_LABELS, 0)), none, none, -limit_r, limit_r)


def _optimum(program: Program, population: _Population) -> float:
    from scipy.optimize import LinearConstraint, milp

    counting = sparse.block_diag(
        [sparse.kron(score_yi / SCORE_UNITS, np.eye(_LABELS)) for score_yi in population.score_syi]
    )
    one_each = LinearConstraint(sparse.kron(sparse.eye(2 * _ROWS), np.ones((1, _LABELS))), 1, 1)
    rules = LinearConstraint(program.count_matrix @ counting, program.row_lower, program.row_upper)
    return -milp(-program.utility_syz.ravel() @ counting, constraints=[one_each, rules]).fun
