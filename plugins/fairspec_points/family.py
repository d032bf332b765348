"""The tables that one estimate allows, each at a *place* among the directions.

Axes: t is a target, y the outcome, z the decision, d a direction, b a line of the table, and i the row.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from fairspec.sdk.deciders import Trend
from fairspec.sdk.tables import FloatArray, IntArray
from fairspec_points import trends
from fairspec_points.regression import Estimate
from fairspec_points.table import MOST_POINTS, Table

POINTS = 10_000  # for the largest utility; rounding to whole points then moves about one decision in 10,000
_RANK = 1e-7


@dataclass(frozen=True)
class Family:
    """`starts` has the first line of each input, and then that of the scores.

    An estimate from the scores alone has no lines for the inputs, which then get no points.
    """

    estimate: Estimate
    basis_dtz: FloatArray
    utility_yz: FloatArray
    score_yi: FloatArray
    starts: IntArray
    trending: Mapping[int, tuple[Trend, FloatArray]] = field(default_factory=dict)
    """The inputs whose points follow a trend, each with the share of people in its bins."""

    @cached_property
    def utility_zi(self) -> FloatArray:
        return self.utility_yz.T @ self.score_yi

    def held_totals(self, place_d: FloatArray) -> FloatArray:
        """Return the totals that each row would get from a table whose estimate was made without it."""
        return self.utility_zi + np.tensordot(place_d, self.basis_dtz, 1).T @ self.estimate.held_ti

    def nearest(self, total_zi: FloatArray, weight_i: FloatArray) -> FloatArray:
        """Return the place whose totals are most like these, by least squares."""
        basis_dtz, held_ti = self.basis_dtz, self.estimate.held_ti
        weighted_ti = held_ti * weight_i
        gram_dd = np.tensordot(basis_dtz, (weighted_ti @ held_ti.T) @ basis_dtz, ([1, 2], [1, 2]))
        wanted_d = np.tensordot(basis_dtz, weighted_ti @ (total_zi - self.utility_zi).T)
        return np.linalg.lstsq(gram_dd, wanted_d, rcond=_RANK)[0].astype(float)

    def lines(self, place_d: FloatArray) -> FloatArray:
        """Return the table's lines in units of utility, before any trend is imposed."""
        line_bz = self.estimate.coefficient_bt @ np.tensordot(place_d, self.basis_dtz, 1)
        binned = self.starts[-1]
        line_bz = np.vstack([np.zeros((binned + len(self.score_yi) + 1 - len(line_bz), line_bz.shape[1])), line_bz])
        line_bz[binned:-1] += self.utility_yz
        return line_bz

    def table(self, place_d: FloatArray) -> Table:
        line_bz, binned = self.lines(place_d), self.starts[-1]
        for j, (trend, share_b) in self.trending.items():
            own = slice(self.starts[j], self.starts[j + 1])
            line_bz[own] = trends.following(trend, line_bz[own], share_b)
        scale = min(POINTS, MOST_POINTS / max(np.abs(line_bz).max(), 1e-300))
        lines = np.rint(line_bz * scale).astype(int).tolist()
        return Table(
            scores=lines[binned:-1],
            base=lines[-1],
            points=[lines[start:end] for start, end in zip(self.starts, self.starts[1:])],
        )
