"""The work that a search may do. It is counted in linear programs, so every machine stops at one place."""

from dataclasses import dataclass, field

from fairspec.sdk.backend import LinearProgram, Solution, Solver, SolverError
from fairspec.sdk.criteria import Context


def price(rows: int) -> float:
    """Return the cost of a program, in small programs. The curve follows HiGHS's time on these searches."""
    return 1 + (rows / 400) ** 1.3 + (rows / 3500) ** 3


@dataclass
class Work:
    """What is left of a budget, and a warm solver for each kind of program that has been solved."""

    context: Context
    left: float
    _solvers: dict[object, Solver] = field(default_factory=dict)

    def affords(self, rows: int, programs: int = 1) -> bool:
        return programs * price(rows) <= self.left

    def solve(self, kind: object, program: LinearProgram) -> Solution | None:
        """Pay for a program and solve it. None means that it is too dear, or that the backend failed."""
        rows = program.matrix.shape[0]
        if not self.affords(rows):
            return None
        self.left -= price(rows)
        try:
            if kind in self._solvers:
                self._solvers[kind].load(program)
            else:
                self._solvers[kind] = Solver(self.context.backend(), program)
            return self._solvers[kind].solve()
        except SolverError:
            return None
