"""The best baseline of each outcome, with proof: branch and bound over boxes of baselines."""

import heapq
from collections.abc import Sequence
from itertools import count

import numpy as np

from fairspec.sdk.tables import FloatArray
from fairspec.sdk.wording import percent
from fairspec_dcp.baseline import analytic_bound, climb, masses, quotient, shares, sweep, transposed
from fairspec_dcp.boxes import Box
from fairspec_dcp.work import Work

# A cut leaves at least this share of a label's range on each side, so that boxes keep shrinking.
_LEAST_CUT = 0.25
# A box's own baseline is often one sweep from a better one, but a sweep costs as much as the LP.
_BOXES_PER_SWEEP = 16
_BOXES_PER_REPORT = 256


def solve(tables: Sequence[FloatArray], tolerance: float, work: Work) -> list[tuple[FloatArray, float]]:
    """Return for each table a baseline, and a bound on the mass of every baseline.

    Unless the work runs out, the bounds exceed the baselines' masses by at most `tolerance` in all.
    """
    searches = [_Search(table_gz) for table_gz in tables]
    for step in count(1):
        gap = sum(search.gap for search in searches)
        waiting = [search for search in searches if search.gap > 0 and work.affords(search.entries)]
        if gap <= tolerance or not waiting:
            break
        if step % _BOXES_PER_REPORT == 0:
            work.context.progress(f"DCP is known to within {percent(gap)}")
        max(waiting, key=lambda search: search.gap).step(work)
    return [search.result() for search in searches]


class _Search:
    """The search of one table, which it scales to sum to 1 and turns so that its columns are the fewer."""

    def __init__(self, table_gz: FloatArray) -> None:
        self._total = float(table_gz.sum())
        self._used_z = table_gz.sum(axis=0) > 0
        table_gz = table_gz[table_gz.any(axis=1)][:, self._used_z] / self._total
        self._turned = table_gz.shape[0] < table_gz.shape[1]
        self._table_gz = np.ascontiguousarray(table_gz.T if self._turned else table_gz)
        self.entries = 2 * table_gz.size + min(table_gz.shape)
        self._mass, self._steps, self._order = 0.0, 0, count()
        labels = self._table_gz.shape[1]
        self._offer(np.eye(labels)[self._table_gz.sum(axis=0).argmax()])
        self._offer(climb(self._table_gz))
        self._boxes: list[tuple[float, int, FloatArray, FloatArray]] = []
        bound = min(analytic_bound(table_gz), analytic_bound(self._table_gz))
        self._push(bound, np.zeros(labels), np.ones(labels))

    @property
    def gap(self) -> float:
        return self._total * max(-self._boxes[0][0] - self._mass, 0) if self._boxes else 0

    def result(self) -> tuple[FloatArray, float]:
        baseline_z = np.zeros(len(self._used_z))
        baseline_z[self._used_z] = transposed(self._table_gz, self._best_z) if self._turned else self._best_z
        return baseline_z, self._total * self._mass + self.gap

    def step(self, work: Work) -> None:
        """Bound the most promising box, and cut it across the label on which the LP errs most."""
        inherited, _, low_z, high_z = heapq.heappop(self._boxes)
        if (box := Box.narrowed(self._table_gz, low_z, high_z, self._mass)) is None:
            return
        if solution := work.solve(self, box.program()):
            kept_g, baseline_z = np.split(solution.values, [len(box.cap_g)])
            baseline_z, duals = baseline_z * box.high_z, solution.duals
        else:
            kept_g, baseline_z, duals = np.ones_like(box.cap_g), box.high_z, np.zeros(box.knee_gz.size + 1)
        self._steps += 1
        if self._offer(shares(baseline_z)) or self._steps % _BOXES_PER_SWEEP == 1:
            self._offer(sweep(self._table_gz, shares(baseline_z)))
        bound, low_z, high_z = box.bound(duals, self._mass)
        error_gz = (box.cap_g * kept_g)[:, None] - quotient(self._table_gz, baseline_z)
        z = np.lexsort([high_z - low_z, error_gz.clip(0).sum(axis=0) * (high_z > low_z)])[-1]
        margin = _LEAST_CUT * (high_z[z] - low_z[z])
        cut = np.clip(baseline_z[z], low_z[z] + margin, high_z[z] - margin)
        here_z, bound = np.arange(len(low_z)) == z, min(bound, -inherited)
        self._push(bound, low_z, np.where(here_z, cut, high_z))
        self._push(bound, np.where(here_z, cut, low_z), high_z)

    def _offer(self, baseline_z: FloatArray) -> bool:
        mass = float(masses(self._table_gz, baseline_z).sum())
        if better := mass > self._mass:
            self._mass, self._best_z = mass, baseline_z
        return better

    def _push(self, bound: float, low_z: FloatArray, high_z: FloatArray) -> None:
        if bound > self._mass:
            heapq.heappush(self._boxes, (-bound, next(self._order), low_z, high_z))
