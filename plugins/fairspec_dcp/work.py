"""The work that a search may do. It is counted in linear programs, so every machine stops at one place."""

from dataclasses import dataclass, field

from fairspec.sdk.backend import LinearProgram, Solution, Solver, SolverError
from fairspec.sdk.criteria import Context


def price(entries: int) -> float:
    """Return the cost of a program with so many coefficients, on a curve fitted to HiGHS's times."""
    return 1 + (entries / 1000) ** 1.3 + (entries / 8000) ** 3


@dataclass
class Work:
    """What is left of a budget, and a warm solver for each kind of program that has been solved."""

    context: Context
    left: float
    _solvers: dict[object, Solver] = field(default_factory=dict)

    def affords(self, entries: int, programs: int = 1) -> bool:
        return programs * price(entries) <= self.left

    def solve(self, kind: object, program: LinearProgram) -> Solution | None:
        """Pay for a program and solve it. None means that it is too dear, or that the backend failed."""
        entries = program.matrix.nnz
        if not self.affords(entries):
            return None
        self.left -= price(entries)
        try:
            if kind in self._solvers:
                self._solvers[kind].load(program)
            else:
                self._solvers[kind] = Solver(self.context.backend(), program)
            return self._solvers[kind].solve()
        except SolverError:
            return None
