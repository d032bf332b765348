"""Linear programs: the contract that a solver plugin implements, and the checked way to call one."""

from fairspec.core.linear_programs import (
    ACCEPTABLE,
    ACCURATE,
    PIVOT_TOLERANCE,
    PIVOTS_PER_LINE,
    PIVOTS_PER_SLICE,
    Backend,
    ColdBackend,
    InfeasibleError,
    LinearProgram,
    Solution,
    SolveFailedError,
    Solver,
    SolverError,
    Status,
    UnboundedError,
)

__all__ = [
    "ACCEPTABLE",
    "ACCURATE",
    "PIVOTS_PER_LINE",
    "PIVOTS_PER_SLICE",
    "PIVOT_TOLERANCE",
    "Backend",
    "ColdBackend",
    "InfeasibleError",
    "LinearProgram",
    "Solution",
    "SolveFailedError",
    "Solver",
    "SolverError",
    "Status",
    "UnboundedError",
]
