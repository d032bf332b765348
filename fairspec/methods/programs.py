"""What a repair must meet. Axes: s is the stratum, y the outcome, z the decision, j a column and r a row.

A stratum is some people whom a rule does not tell apart. A repair gives each stratum expected counts
`count[s, y, z]`, and a policy is a linear program in those counts. Strata overlap when several groupings are audited
separately, and a person whose group is known only by probabilities is partly in each.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from fairspec.core.linear_programs import Backend, InfeasibleError, LinearProgram, Solver
from fairspec.core.tables import FloatArray, IntArray
from fairspec.diagnostics import FairspecError

_DENSE_ENTRIES = 200_000


@dataclass(frozen=True)
class Plan:
    """A solution. No solution has a utility above `bound`, which is infinite if nothing certifies that."""

    count_syz: FloatArray
    helpers: FloatArray
    duals_r: FloatArray | None
    """Those of `Program.master`, for the program's own rows. With None, the rules get no prices."""
    utility: float
    bound: float
    met: bool = True
    """False for the nearest that a method could come to the program, where it cannot show that the rules conflict."""


class ConflictError(FairspecError):
    """A method has no decisions that meet the program. `rows` are the ones at fault, if it knows them."""

    def __init__(self, rows: Sequence[int] = ()) -> None:
        super().__init__(rows)
        self.rows = rows


@dataclass(frozen=True)
class Program:
    """Maximise utility_syz · count + helper_utility · helper, subject to

    row_lower ≤ count_matrix count + helper_matrix helper ≤ row_upper,   helper_lower ≤ helper ≤ helper_upper

    where `count` is flattened, and the helpers are the criteria's own variables. The matrices are sparse.
    """

    utility_syz: FloatArray
    count_matrix: Any
    helper_utility: FloatArray
    helper_matrix: Any
    helper_lower: FloatArray
    helper_upper: FloatArray
    row_lower: FloatArray
    row_upper: FloatArray
    chance: bool = True
    """Whether decisions may be left to chance."""

    def plan(self, count_syz: FloatArray, backend: type[Backend]) -> Plan:
        """Return the plan that has just these counts, or raise `ConflictError` if they do not meet the program."""
        try:
            solution = Solver(backend, self.master(np.arange(len(count_syz)), count_syz)).solve()
        except InfeasibleError:
            raise ConflictError from None
        return Plan(count_syz, solution.values[: len(self.helper_lower)], None, -solution.objective, np.inf)

    def admits(self, mass_sy: FloatArray, backend: type[Backend]) -> bool:
        """Whether any counts with these masses meet the program, as decisions that knew each outcome might."""
        apart = replace(self, utility_syz=self.utility_syz.reshape(mass_sy.size, 1, -1))
        try:
            Solver(backend, apart.master(*constant_counts(mass_sy.reshape(-1, 1), self.utility_syz.shape[2]))).solve()
        except InfeasibleError:
            return False
        return True

    def as_one_stratum(self) -> "Program":
        """Return the same program for one stratum, whose outcomes are the pairs (stratum, outcome)."""
        return replace(self, utility_syz=self.utility_syz.reshape(1, -1, self.utility_syz.shape[2]))

    @cached_property
    def _dense(self) -> FloatArray | None:
        """`count_matrix` as (s, y · z, r), if it is so small that a sparse array's overhead is most of its cost."""
        if math.prod(self.count_matrix.shape) > _DENSE_ENTRIES:
            return None
        return (
            sparse.csc_array(self.count_matrix).toarray().T.reshape(len(self.utility_syz), self.utility_syz[0].size, -1)
        )

    @cached_property
    def _transposed(self) -> tuple[Any, Any]:
        return sparse.csr_array(self.count_matrix.T), sparse.csr_array(self.helper_matrix.T)

    def gains(self, duals_r: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return what each count, shape (s, y, z), and each helper adds to the Lagrangian at some duals."""
        counts, helpers = (matrix @ duals_r for matrix in self._transposed)
        return self.utility_syz + counts.reshape(self.utility_syz.shape), self.helper_utility + helpers

    def columns(self, stratum_j: IntArray, count_jyz: FloatArray) -> tuple[FloatArray, Any]:
        """Return the costs and the columns, sparse or dense, with which some classifiers enter `master`.

        Each classifier is for one stratum.
        """
        strata, cells = len(self.utility_syz), self.utility_syz[0].size
        cost_j = -np.einsum("jyz,jyz->j", self.utility_syz[stratum_j], count_jyz)
        if self._dense is not None and len(stratum_j) * self._dense[0].size < _DENSE_ENTRIES:
            mixed_rj = np.einsum("jc,jcr->rj", count_jyz.reshape(-1, cells), self._dense[stratum_j])
            return cost_j, np.concatenate([mixed_rj, stratum_j == np.arange(strata)[:, None]])
        starts = np.arange(len(stratum_j) + 1)
        places = (stratum_j[:, None] * cells + np.arange(cells)).ravel()
        placed = sparse.csc_array((count_jyz.ravel(), places, starts * cells), (strata * cells, len(stratum_j)))
        member = sparse.csc_array((np.ones(len(stratum_j)), stratum_j, starts), (strata, len(stratum_j)))
        return cost_j, sparse.vstack([self.count_matrix @ placed, member], format="csc")

    def master(self, stratum_j: IntArray, count_jyz: FloatArray) -> LinearProgram:
        """Return the LP that mixes those classifiers. Its columns are the helpers and then their weights; its
        last rows make each stratum's weights sum to 1."""
        cost_j, mixed = self.columns(stratum_j, count_jyz)
        one_s, own = np.ones(len(self.utility_syz)), sparse.csc_array(self.helper_matrix)
        helpers = sparse.csc_array((own.data, own.indices, own.indptr), (mixed.shape[0], own.shape[1]))
        return LinearProgram(
            np.concatenate([-self.helper_utility, cost_j]),
            sparse.hstack([helpers, sparse.csc_array(mixed)], format="csc"),
            np.concatenate([self.row_lower, one_s]),
            np.concatenate([self.row_upper, one_s]),
            np.concatenate([self.helper_lower, np.zeros(len(cost_j))]),
            np.concatenate([self.helper_upper, np.full(len(cost_j), np.inf)]),
        )


def constant_counts(mass_sy: FloatArray, labels: int | None = None) -> tuple[IntArray, FloatArray]:
    """Return the strata and the counts of the classifiers that give everyone in a stratum one label.

    By default there are as many labels as outcomes.
    """
    strata, outcomes = mass_sy.shape
    labels = labels or outcomes
    count_szyz = np.einsum("sy,cz->scyz", mass_sy, np.eye(labels))
    return np.repeat(np.arange(strata), labels), count_szyz.reshape(-1, outcomes, labels)
