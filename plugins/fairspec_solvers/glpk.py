"""GLPK, through swiglpk. It counts from 1, and aborts the process on any input that it dislikes."""

import ctypes
import math
import weakref
from typing import Any

import numpy as np
import swiglpk as glp
from numpy.typing import NDArray

from fairspec.sdk.backend import PIVOT_TOLERANCE, Backend, LinearProgram, Status
from fairspec.sdk.tables import FloatArray


class Glpk(Backend):
    def __init__(self) -> None:
        self._lp = glp.glp_create_prob()
        weakref.finalize(self, glp.glp_delete_prob, self._lp)
        self._options = glp.glp_smcp()
        glp.glp_init_smcp(self._options)
        self._options.msg_lev = glp.GLP_MSG_OFF
        self._options.tol_bnd = self._options.tol_dj = PIVOT_TOLERANCE

    def load(self, program: LinearProgram) -> None:
        lp, entries = self._lp, program.matrix.tocoo()
        rows, columns = entries.shape
        if (glp.glp_get_num_rows(lp), glp.glp_get_num_cols(lp)) != (rows, columns):
            glp.glp_erase_prob(lp)
            glp.glp_add_rows(lp, rows)
            glp.glp_add_cols(lp, columns)
        for row, bounds in enumerate(zip(program.row_lower.tolist(), program.row_upper.tolist()), 1):
            glp.glp_set_row_bnds(lp, row, _kind(*bounds), *bounds)
        self._describe_columns(1, program.cost, program.lower, program.upper)
        glp.glp_load_matrix(lp, entries.nnz, *map(_c_array, (entries.row + 1, entries.col + 1, entries.data)))

    def add_columns(self, cost: FloatArray, matrix: Any, lower: FloatArray, upper: FloatArray) -> None:
        first = glp.glp_add_cols(self._lp, len(cost))
        self._describe_columns(first, cost, lower, upper)
        for column, (start, stop) in enumerate(zip(matrix.indptr, matrix.indptr[1:]), first):
            rows, values = matrix.indices[start:stop] + 1, matrix.data[start:stop]
            glp.glp_set_mat_col(self._lp, column, len(rows), _c_array(rows), _c_array(values))

    def run(self, pivots: int) -> Status:
        feasible = glp.glp_warm_up(self._lp) == 0 and glp.glp_get_prim_stat(self._lp) == glp.GLP_FEAS
        self._options.meth = glp.GLP_PRIMAL if feasible else glp.GLP_DUALP
        self._options.it_lim = pivots
        code = glp.glp_simplex(self._lp, self._options)
        if code == glp.GLP_EITLIM:
            return Status.PAUSED
        return Status.OPTIMAL if code == 0 and glp.glp_get_status(self._lp) == glp.GLP_OPT else Status.STOPPED

    def read(self) -> tuple[FloatArray, FloatArray]:
        return np.array(glp.get_col_primals(self._lp)), np.array(glp.get_row_duals(self._lp))

    def _describe_columns(self, first: int, cost: FloatArray, lower: FloatArray, upper: FloatArray) -> None:
        for column, (price, *bounds) in enumerate(zip(cost.tolist(), lower.tolist(), upper.tolist()), first):
            glp.glp_set_obj_coef(self._lp, column, price)
            glp.glp_set_col_bnds(self._lp, column, _kind(*bounds), *bounds)


def _kind(lower: float, upper: float) -> int:
    if lower == -math.inf:
        return glp.GLP_FR if upper == math.inf else glp.GLP_UP
    if upper == math.inf:
        return glp.GLP_LO
    return glp.GLP_FX if lower == upper else glp.GLP_DB


def _c_array(values: NDArray[Any]) -> Any:
    """Copy to a C array, from index 1. Filling it item by item from Python takes longer than a solve."""
    make, dtype = (glp.doubleArray, np.double) if values.dtype.kind == "f" else (glp.intArray, np.intc)
    source = np.ascontiguousarray(values, dtype)
    array = make(len(source) + 1)
    ctypes.memmove(int(array.this) + source.itemsize, source.ctypes.data, source.nbytes)
    return array
