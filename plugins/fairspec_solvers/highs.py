"""HiGHS, through highspy."""

from typing import Any

import highspy
import numpy as np

from fairspec.sdk.backend import PIVOT_TOLERANCE, Backend, LinearProgram, Status
from fairspec.sdk.tables import FloatArray

_OPTIONS: dict[str, Any] = {
    "output_flag": False,
    "solver": "simplex",
    "simplex_strategy": 0,  # primal from a feasible basis, as after new columns or costs; otherwise dual
    "presolve": "off",  # a presolved run that is paused leaves no basis to carry on from
    "primal_feasibility_tolerance": PIVOT_TOLERANCE,
    "dual_feasibility_tolerance": PIVOT_TOLERANCE,
    "small_matrix_value": 1e-12,  # smaller coefficients are dropped; this is the least that HiGHS allows
}
_STATUSES = {highspy.HighsModelStatus.kOptimal: Status.OPTIMAL, highspy.HighsModelStatus.kIterationLimit: Status.PAUSED}
_BY_COLUMN, _MINIMISE = int(highspy.MatrixFormat.kColwise), int(highspy.ObjSense.kMinimize)


class Highs(Backend):
    def __init__(self) -> None:
        self._highs: Any = highspy.Highs()
        for name, value in _OPTIONS.items():
            self._highs.setOptionValue(name, value)

    def load(self, program: LinearProgram) -> None:
        highs, matrix = self._highs, program.matrix
        rows, columns = matrix.shape
        warm = (highs.getNumRow(), highs.getNumCol()) == (rows, columns)
        basis = highs.getBasis()
        highs.passModel(
            *(columns, rows, matrix.nnz, _BY_COLUMN, _MINIMISE, 0.0),
            *(program.cost, program.lower, program.upper, program.row_lower, program.row_upper),
            *(matrix.indptr, matrix.indices, matrix.data, np.zeros(columns, np.int32)),
        )
        if warm and basis.valid:
            highs.setBasis(basis)

    def add_columns(self, cost: FloatArray, matrix: Any, lower: FloatArray, upper: FloatArray) -> None:
        self._highs.addCols(len(cost), cost, lower, upper, matrix.nnz, matrix.indptr[:-1], matrix.indices, matrix.data)

    def run(self, pivots: int) -> Status:
        self._highs.setOptionValue("simplex_iteration_limit", pivots)
        self._highs.run()
        return _STATUSES.get(self._highs.getModelStatus(), Status.STOPPED)

    def read(self) -> tuple[FloatArray, FloatArray]:
        solution = self._highs.getSolution()
        return np.array(solution.col_value), np.array(solution.row_dual)
