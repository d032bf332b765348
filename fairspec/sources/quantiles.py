"""Exact quantiles in two passes, of which neither sorts all the rows nor fetches any.

The first weighs narrow ranges of the number, which tells the range that each quantile is in. The second sorts only
the values in those ranges. Suffixes: c is a cell (one part's range), and t a target (a weight that is to be reached).
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from fairspec.core.expressions import Expr, Shared, call, case
from fairspec.core.quantiles import Found, Part, Quantile, Quantiles
from fairspec.core.queries import Query
from fairspec.core.tallies import Tally, combine
from fairspec.sources.sql import Statement

_RANGES = 32  # between x and e·x, so that each is 3% wide
_LEAST_RANGE = -750 * _RANGES  # below the logarithm of any positive float
_TIE = 1e-12  # of the total weight: more than sums in different orders differ by, and less than any one row of 10¹¹


def _weight(request: Quantiles) -> Expr:
    return case([(~request.number.missing & (request.weight > 0), request.weight)], 0)


def weighing(request: Quantiles) -> Query:
    """Return the first pass. Its last key rises with the number."""
    number = Shared(request.number)
    size = call("floor", call("ln", abs(number)) * _RANGES) - _LEAST_RANGE
    return Query.of([*request.by, case([(number > 0, size), (number < 0, -size)], 0)], [_weight(request)])


class Search:
    """The second pass, given the tally of the first. Each share has two targets: just short of it, and just past."""

    def __init__(self, request: Quantiles, weighed: Tally) -> None:
        self.request = request
        self.ranges = weighed.take(weighed.sums[_weight(request)] > 0)
        self.totals: dict[Part, float] = {}
        self.cell_t: list[int] = []
        self.before_t: list[float] = []
        """The weight of the part's earlier ranges."""
        self.remaining_t: list[float] = []
        """The weight that is to be reached within the target's own range."""
        part_c, _ = combine([self.ranges.axes[key].code_c for key in request.by], len(self.ranges))
        starts = np.flatnonzero(np.diff(part_c, prepend=-1)).tolist()
        for start, weight_c in zip(starts, np.split(self.ranges.sums[_weight(request)], starts[1:])):
            axes = [self.ranges.axes[key] for key in request.by]
            self._aim(tuple(axis.values[axis.code_c[start]] for axis in axes), start, np.cumsum(weight_c))

    def _aim(self, part: Part, start: int, running_c: np.ndarray) -> None:
        total = self.totals[part] = float(running_c[-1])
        share_t = np.add.outer(np.array(self.request.shares_of(part), float), [-_TIE, _TIE]).ravel()
        target_t = share_t.clip(0, 1) * total
        cell_t = np.searchsorted(running_c, target_t)
        before_t = np.append(0, running_c)[cell_t]
        self.cell_t += (start + cell_t).tolist()
        self.before_t += before_t.tolist()
        self.remaining_t += (target_t - before_t).tolist()

    @cached_property
    def expressions(self) -> list[Expr]:
        """A row's cell, if a target is in that; its number; and its weight."""
        searched_c = np.isin(np.arange(len(self.ranges)), self.cell_t)
        cell = self.ranges.take(searched_c).lookup(np.flatnonzero(searched_c))
        return [cell, self.request.number, _weight(self.request)]

    def sql(self, sql: Statement) -> str:
        """Return SQL for each target's value, and for its range's weight before and up to that value."""
        cell, number, weight = self.expressions
        targets = sql.dialect.constants([range(len(self.cell_t)), self.cell_t, self.remaining_t])
        reached = "running >= least(remaining, whole)"
        return f"""
            SELECT min(CASE WHEN {reached} THEN v END), coalesce(max(CASE WHEN NOT {reached} THEN running END), 0),
                min(CASE WHEN {reached} THEN running END)
            FROM (
                SELECT *, max(running) OVER (PARTITION BY cell) AS whole FROM (
                    SELECT cell, v, sum(sum(w)) OVER (PARTITION BY cell ORDER BY v) AS running
                    FROM (SELECT {sql(cell)} AS cell, {sql(number)} AS v, {sql(weight)} AS w FROM {sql.rows()}) AS found
                    WHERE cell IS NOT NULL AND w > 0 GROUP BY cell, v
                ) AS sorted
            ) AS weighed JOIN ({targets}) AS targets(target, cell, remaining) USING (cell)
            GROUP BY target ORDER BY target"""

    def read(self, rows: Sequence[Sequence[float]]) -> Found:
        """`rows` are what the statement gave."""
        answers = iter(zip(rows, self.before_t, strict=True))
        found: Found = {part: [] for part in self.totals}
        for part, total in self.totals.items():
            for _ in self.request.shares_of(part):
                (low, under, up_to), before = next(answers)
                (high, _, _), _ = next(answers)
                found[part].append(
                    Quantile(float(low), float(high), before + float(under), float(up_to - under), total)
                )
        return found
