"""Linear programs: the contract that a solver plugin implements, and the checked way to call one.

    minimise cost · x   subject to   row_lower ≤ matrix x ≤ row_upper,   lower ≤ x ≤ upper

A backend only searches. `Solver` validates what goes in and proves what comes out: an optimum by its
duals, and infeasibility or unboundedness by the proven optimum of an auxiliary program.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from fairspec.core.tables import FloatArray
from fairspec.diagnostics import FairspecError

PIVOT_TOLERANCE = 1e-10
"""What a backend should ask of its solver: the finest tolerance that HiGHS accepts."""
ACCURATE = 1e-9
"""An answer with a larger relative error is tried again from a cold start."""
ACCEPTABLE = 1e-7
"""The better of the two answers is refused beyond this, which is the usual solvers' default tolerance."""
PIVOTS_PER_SLICE = 1000
"""Python handles Ctrl-C between slices. Slicing by pivots, not seconds, gives every machine the same answer."""
PIVOTS_PER_LINE = 30
"""The simplex method needs a few pivots for each row and column; far more means that it is cycling."""
_SHUFFLES = 3


class SolverError(FairspecError):
    """A linear program has no answer that can be trusted."""


class InfeasibleError(SolverError):
    """No point meets all the constraints."""


class UnboundedError(SolverError):
    """The objective improves without limit."""


class SolveFailedError(SolverError):
    """The program is malformed, or the backend gave up or gave a wrong answer."""


@dataclass(frozen=True)
class LinearProgram:
    """Minimise cost · x, subject to row_lower ≤ matrix x ≤ row_upper and lower ≤ x ≤ upper.

    `matrix` is a SciPy sparse array or a dense one, and ±inf is no bound.
    Callers may give one number in place of a vector of bounds. A backend always gets full float
    vectors and a CSC matrix with a row and a column at least, no duplicates, NaN or crossed bounds.
    """

    cost: FloatArray
    matrix: Any
    row_lower: Any
    row_upper: Any
    lower: Any
    upper: Any


@dataclass(frozen=True)
class Solution:
    """An optimum. `values` lie within their bounds, and the reduced costs are cost − matrixᵀ duals."""

    objective: float
    values: FloatArray
    duals: FloatArray


class Status(Enum):
    """How a backend's `run` ended."""

    OPTIMAL = auto()
    PAUSED = auto()
    """The pivots ran out; the next `run` carries on."""
    STOPPED = auto()
    """There is no optimum to report, for whatever reason. `Solver` finds out which."""


class Backend(ABC):
    """A simplex solver that keeps one program loaded and warm. It prints nothing, and is deterministic."""

    @abstractmethod
    def load(self, program: LinearProgram) -> None:
        """Replace the program. If the shape is the same as before, keep the basis."""

    @abstractmethod
    def add_columns(self, cost: FloatArray, matrix: Any, lower: FloatArray, upper: FloatArray) -> None:
        """Append one column or more, given as a CSC matrix, and keep the basis."""

    @abstractmethod
    def run(self, pivots: int) -> Status:
        """Pivot from the current basis, about so many times at most."""

    @abstractmethod
    def read(self) -> tuple[FloatArray, FloatArray]:
        """Return the columns' values and the rows' duals, after `run` has found an optimum."""


class ColdBackend(Backend):
    """A solver with no pivot limit or warm start: it solves each program afresh. It too is silent and deterministic."""

    _program: LinearProgram
    _answer: tuple[FloatArray, FloatArray] | None = None

    @abstractmethod
    def solve(self, program: LinearProgram) -> tuple[FloatArray, FloatArray] | None:
        """Return the columns' values and the rows' duals at an optimum, or None if there is none to report.

        A row's dual is how fast the least cost grows with its bound: 0 or more at the lower, 0 or less at the upper.
        """

    def load(self, program: LinearProgram) -> None:
        self._program = program

    def add_columns(self, cost: FloatArray, matrix: Any, lower: FloatArray, upper: FloatArray) -> None:
        self._program = _widened(self._program, cost, matrix, lower, upper)

    def run(self, pivots: int) -> Status:
        self._answer = self.solve(self._program)
        return Status.STOPPED if self._answer is None else Status.OPTIMAL

    def read(self) -> tuple[FloatArray, FloatArray]:
        assert self._answer is not None
        return self._answer


class Solver:
    """A program that is loaded in a backend. Each solve starts from the basis of the last."""

    def __init__(self, backend: type[Backend], program: LinearProgram) -> None:
        self._kind = backend
        self._backend = backend()
        self.load(program)

    def load(self, program: LinearProgram) -> None:
        """Change any costs, bounds or coefficients. The solve stays warm if the shape is the same."""
        self.program = _validated(program)
        if not _is_crossed(self.program):
            self._backend.load(_padded(self.program))

    def add_columns(self, cost: ArrayLike, matrix: Any, lower: ArrayLike = 0.0, upper: ArrayLike = np.inf) -> None:
        """Append the columns of `matrix`, which is dense or sparse."""
        old = self.program
        new = _validated(LinearProgram(np.asarray(cost), matrix, old.row_lower, old.row_upper, lower, upper))
        self.program = _widened(old, new.cost, new.matrix, new.lower, new.upper)
        if 0 in old.matrix.shape or _is_crossed(self.program):
            self.load(self.program)
        elif len(new.cost):
            self._backend.add_columns(new.cost, new.matrix, new.lower, new.upper)

    def solve(self) -> Solution:
        """Return a checked optimum, or raise `InfeasibleError`, `UnboundedError` or `SolveFailedError`."""
        if _is_crossed(self.program):
            raise InfeasibleError("the linear program is infeasible: a lower bound exceeds its upper bound")
        if solution := self._optimum():
            return solution
        violation = Solver(self._kind, _least_violation(self.program))._optimum()
        if violation and violation.objective > ACCURATE:
            raise InfeasibleError(
                f"the linear program is infeasible: every point misses its constraints "
                f"by {violation.objective:.3g} or more in all"
            )
        attempts = map(self._shuffled, range(_SHUFFLES))
        if solution := next((found for error, found in attempts if error <= ACCEPTABLE), None):
            return solution
        ray = violation and Solver(self._kind, _steepest_ray(self.program))._optimum()
        if ray and ray.objective < -ACCEPTABLE:
            raise UnboundedError("the linear program is unbounded: its objective improves without limit")
        raise SolveFailedError(
            f"the backend `{self._kind.__name__}` gave no answer that holds when checked against "
            f"the linear program; another backend may do better"
        )

    def _optimum(self) -> Solution | None:
        answer = self._attempt()
        if answer[0] > ACCURATE:
            self._backend = self._kind()
            self._backend.load(_padded(self.program))
            answer = min(answer, self._attempt(), key=lambda attempt: attempt[0])
        return answer[1] if answer[0] <= ACCEPTABLE else None

    def _shuffled(self, seed: int) -> tuple[float, Solution | None]:
        """Nearly equal columns can lead to an ill-conditioned basis. In another order they lead elsewhere."""
        own = self.program
        order = np.random.default_rng(seed).permutation(len(own.cost))
        other = replace(
            own, cost=own.cost[order], matrix=own.matrix[:, order], lower=own.lower[order], upper=own.upper[order]
        )
        error, found = Solver(self._kind, other)._attempt()
        return error, replace(found, values=found.values[np.argsort(order)]) if found else None

    def _attempt(self) -> tuple[float, Solution | None]:
        """Return the error of the backend's answer, and the answer."""
        program = self.program
        rows, columns = program.matrix.shape
        for _ in range(2 + PIVOTS_PER_LINE * (rows + columns) // PIVOTS_PER_SLICE):
            if (status := self._backend.run(PIVOTS_PER_SLICE)) is not Status.PAUSED:
                break
        if status is not Status.OPTIMAL:
            return np.inf, None
        values, duals = self._backend.read()
        values, duals = values[:columns], duals[:rows]
        if (len(values), len(duals)) != (columns, rows) or not np.isfinite(values.sum() + duals.sum()):
            return np.inf, None
        values = values.clip(program.lower, program.upper)
        solution = Solution(float(program.cost @ values), values, duals)
        return _error(program, solution), solution


def _error(program: LinearProgram, solution: Solution) -> float:
    """Return the largest relative breach of the conditions for an optimum.

    They are: the rows hold; no dual or reduced cost pushes towards a missing bound; the duality gap is 0.
    """
    activity = program.matrix @ solution.values
    level = np.concatenate([activity, solution.values])
    lower = np.concatenate([program.row_lower, program.lower])
    upper = np.concatenate([program.row_upper, program.upper])
    price = np.concatenate([solution.duals, program.cost - program.matrix.T @ solution.duals])
    bound = np.where(price > 0, lower, upper)
    missing = np.isinf(bound)
    breach = np.maximum(lower - level, level - upper) / (1 + np.abs(level))
    push = np.abs(price[missing]).max(initial=0) / (1 + np.abs(program.cost).max(initial=0))
    gap = np.abs(price[~missing] @ (level - bound)[~missing]) / (1 + abs(solution.objective))
    errors = breach.max(initial=0), push, gap
    return math.inf if math.isnan(sum(errors)) else float(max(errors))


def _validated(program: LinearProgram) -> LinearProgram:
    """Return a copy in the form that backends are promised."""
    try:
        matrix = _by_column(program.matrix)
        rows, columns = matrix.shape
        cost, lower, upper = (_vector(v, columns) for v in (program.cost, program.lower, program.upper))
        row_lower, row_upper = (_vector(v, rows) for v in (program.row_lower, program.row_upper))
    except (TypeError, ValueError) as fault:
        raise SolveFailedError(f"the parts of the linear program do not fit together: {fault}") from fault
    for fault_name, sound in (
        ("a cost that is NaN or infinite", np.isfinite(cost)),
        ("a coefficient that is NaN or infinite", np.isfinite(matrix.data)),
        ("a lower bound that is NaN or +inf", np.concatenate([lower, row_lower]) < np.inf),
        ("an upper bound that is NaN or -inf", np.concatenate([upper, row_upper]) > -np.inf),
    ):
        if not sound.all():
            raise SolveFailedError(f"the linear program has {fault_name}")
    return LinearProgram(cost, matrix, row_lower, row_upper, lower, upper)


def _by_column(matrix: Any) -> Any:
    """Return a new CSC array with no zeros or duplicates. SciPy's own conversions take longer than a small solve."""
    if sparse.issparse(matrix):
        matrix = sparse.csc_array(matrix, dtype=float, copy=True)
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
        return matrix
    dense = np.asarray(matrix, float)
    columns, rows = dense.T.nonzero()
    starts = columns.searchsorted(np.arange(dense.shape[1] + 1))
    return sparse.csc_array((dense[rows, columns], rows.astype(np.int32), starts.astype(np.int32)), dense.shape)


def _vector(values: ArrayLike, size: int) -> FloatArray:
    vector = np.array(values, dtype=float)
    return np.full(size, vector) if vector.ndim == 0 else vector.reshape(size)


def _widened(old: LinearProgram, cost: FloatArray, matrix: Any, lower: FloatArray, upper: FloatArray) -> LinearProgram:
    own = old.matrix
    before = old.cost, old.lower, old.upper, own.data, own.indices, own.indptr[:-1]
    after = cost, lower, upper, matrix.data, matrix.indices, matrix.indptr + own.nnz
    cost, lower, upper, *entries = map(np.concatenate, zip(before, after))
    whole = sparse.csc_array(tuple(entries), (own.shape[0], len(cost)))
    return LinearProgram(cost, whole, old.row_lower, old.row_upper, lower, upper)


def _is_crossed(program: LinearProgram) -> bool:
    return bool((program.lower > program.upper).any() or (program.row_lower > program.row_upper).any())


def _padded(program: LinearProgram) -> LinearProgram:
    """Give a program with no rows or no columns one more of each, fixed at 0: GLPK aborts on none."""
    if 0 not in program.matrix.shape:
        return program
    cost, *bounds = (
        np.r_[vector, 0.0]
        for vector in (program.cost, program.row_lower, program.row_upper, program.lower, program.upper)
    )
    return LinearProgram(cost, sparse.csc_array((len(bounds[0]), len(cost))), *bounds)


def _least_violation(program: LinearProgram) -> LinearProgram:
    """Let each row be missed at a cost of 1 a unit. The optimum is 0 just if the program is feasible."""
    rows, columns = program.matrix.shape
    slack = sparse.eye_array(rows)
    return replace(
        program,
        cost=np.r_[np.zeros(columns), np.ones(2 * rows)],
        matrix=sparse.hstack([program.matrix, slack, -slack]),
        lower=np.r_[program.lower, np.zeros(2 * rows)],
        upper=np.r_[program.upper, np.full(2 * rows, np.inf)],
    )


def _steepest_ray(program: LinearProgram) -> LinearProgram:
    """Search the directions that no bound stops. The optimum is negative just if the cost falls along one."""
    return replace(
        program,
        row_lower=np.where(np.isinf(program.row_lower), -np.inf, 0.0),
        row_upper=np.where(np.isinf(program.row_upper), np.inf, 0.0),
        lower=np.where(np.isinf(program.lower), -1.0, 0.0),
        upper=np.where(np.isinf(program.upper), 1.0, 0.0),
    )
