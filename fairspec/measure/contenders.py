"""Who is compared with whom. Axes: e is an estimate, p a pair of estimates and g a group.

A pair is ordered: its spread is the `high` estimate minus the `low`, and may be negative.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fairspec.core.tables import BoolArray, FloatArray, IntArray
from fairspec.measure.estimates import Estimates

ORIGIN = -1
"""Stands for an estimate that is exactly 0. A level is a figure's spread from it."""

_FEW_GROUPS = 12  # up to here, listing every pair is quicker than searching for the best


class Ends(NamedTuple):
    """One end of every pair's spread: `figure[high] − figure[low]`, give or take their reaches in quadrature."""

    figure_e: FloatArray
    reach_e: FloatArray


class Pairs(ABC):
    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def contenders(self, high: Ends, low: Ends, sign: int) -> Listed:
        """Return pairs among which is the widest."""

    @abstractmethod
    def extremes(self, estimates: Estimates) -> Listed:
        """Return pairs among which is the widest in exact arithmetic."""

    def widest(self, high: Ends, low: Ends, sign: int) -> float:
        """Return the greatest of the pairs' `spreads`."""
        return float(self.contenders(high, low, sign).spreads(high, low, sign).max(initial=-np.inf))


@dataclass(frozen=True)
class Listed(Pairs):
    high_p: IntArray
    low_p: IntArray

    @classmethod
    def join(cls, parts: Sequence[Listed]) -> Listed:
        return cls(np.concatenate([part.high_p for part in parts]), np.concatenate([part.low_p for part in parts]))

    def __len__(self) -> int:
        return len(self.high_p)

    def contenders(self, high: Ends, low: Ends, sign: int) -> Listed:
        return self

    def extremes(self, estimates: Estimates) -> Listed:
        return self

    def spreads(self, high: Ends, low: Ends, sign: int) -> FloatArray:
        """Return figure[high] − figure[low] + sign · hypot(reach[high], reach[low])."""
        reach_p = np.hypot(high.reach_e[self.high_p], low.reach_e[self.low_p])
        return high.figure_e[self.high_p] - low.figure_e[self.low_p] + sign * reach_p

    def take(self, chosen_p: BoolArray | IntArray) -> Listed:
        return Listed(self.high_p[chosen_p], self.low_p[chosen_p])

    def reversed(self) -> Listed:
        return Listed(self.low_p, self.high_p)

    def both_ways(self) -> Listed:
        return Listed(np.c_[self.high_p, self.low_p].ravel(), np.c_[self.low_p, self.high_p].ravel())


@dataclass(frozen=True)
class EveryPair(Pairs):
    """Every two measured groups within a series, without listing them."""

    measured_rg: BoolArray

    def __len__(self) -> int:
        groups_r = self.measured_rg.sum(axis=1)
        return int(groups_r @ (groups_r - 1))

    def _sets(self) -> Iterator[IntArray]:
        for r, measured_g in enumerate(self.measured_rg):
            if measured_g.sum() > 1:
                yield r * len(measured_g) + np.flatnonzero(measured_g)

    def contenders(self, high: Ends, low: Ends, sign: int) -> Listed:
        found = []
        for members in self._sets():
            a = members[leaders(high.figure_e[members], sign * high.reach_e[members])]
            b = members[leaders(-low.figure_e[members], sign * low.reach_e[members])]
            found.append([np.repeat(a, len(b)), np.tile(b, len(a))])
        a, b = np.hstack(found)
        return Listed(a, b).take(a != b)

    def extremes(self, estimates: Estimates) -> Listed:
        """Rounding keeps order, so only ties need fractions."""
        found = []
        for members in self._sets():
            value = estimates.value[members]
            lowest = min(members[value == value.min()].tolist(), key=estimates.exact)
            tied = members[(value == value.max()) & (members != lowest)]
            found.append((max(tied[::-1].tolist(), key=estimates.exact), lowest))
        return Listed(*np.array(found, np.intp).reshape(-1, 2).T)


def every_pair(measured_rg: BoolArray) -> Pairs:
    groups = measured_rg.shape[1]
    if groups > _FEW_GROUPS:
        return EveryPair(measured_rg)
    r, low, high = np.nonzero(measured_rg[:, :, None] & measured_rg[:, None, :] & np.tri(groups, k=-1, dtype=bool).T)
    return Listed(r * groups + high, r * groups + low).both_ways()


def leaders(x: FloatArray, y: FloatArray) -> IntArray:
    """Return the points that fewer than two others match in both x and y; the best pair is among them."""
    order = np.lexsort((-y, -x))
    found = []
    for _ in range(2):
        leads = y[order] > np.concatenate([[-np.inf], np.maximum.accumulate(y[order])])[:-1]
        leads[:1] = True
        found.append(order[leads])
        order = order[~leads]
    return np.concatenate(found)
