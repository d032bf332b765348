"""What a repair's scores looked like, and whether others are like them. Axes: b is a bin of the first input, e an edge.

A repair's thresholds mean nothing on another scale, or for another model's scores. Two things tell: a score far outside
the fitted range, and many people whose scores are spread unlike the fitted ones, by Kolmogorov and Smirnov's distance.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from fairspec.core.tables import FloatArray
from fairspec.methods.deciders import Stored

_SHARES = np.arange(1, 32) / 32
_DRIFT = 0.15  # about a shift of 0.4 standard deviations: more than a population usually drifts by
_NOISE = 2.0  # chance passes this many times √(1/n) once in 1,500 samples
_FEW = 30  # a small batch may be of one kind of people, so n people may differ by this over n as well
_SHRUNK = 0.1  # of the fitted range: scores that all lie this low are more likely in other units than a band
_LEAST_DESCRIBED = 100  # people in a bin, for its scores to be described


@dataclass(frozen=True)
class Shift:
    """The shares of one bin's people whose scores are below an edge, `then` and `now`."""

    excess: float
    """How much further apart they are than is allowed."""
    bin: int
    edge: float
    then: float
    now: float


class Profile(Stored):
    """One score column. `people[b][e]` had a score below edge e, and from the edge before; the last, all the higher."""

    label: str
    lowest: float
    highest: float
    edges: list[float]
    people: Annotated[list[list[Annotated[int, Field(ge=0, le=2**53)]]], Field(min_length=1)]
    """For each bin of the first input, if that is made of groups; or else for everyone."""

    @model_validator(mode="after")
    def _has_a_count_for_each_range(self) -> Self:
        if any(len(counts) != len(self.edges) + 1 for counts in self.people):
            raise ValueError("a profile does not match its edges")
        return self

    @classmethod
    def of(cls, label: str, score_i: FloatArray, bin_i: np.ndarray, people_i: FloatArray, bins: int) -> Self:
        values, index_i = np.unique(score_i, return_inverse=True)
        share_v = np.cumsum(np.bincount(index_i, people_i)) / people_i.sum()
        below = np.searchsorted(share_v, _SHARES).clip(max=len(values) - 2)
        # An edge lies between two scores, so that it is nobody's own and rounding seldom moves a tie across it.
        edges = sorted({float(f"{values[v] / 2 + values[v + 1] / 2:.6g}") for v in below if v >= 0})
        people_be = np.zeros((bins, len(edges) + 1))
        np.add.at(people_be, (bin_i, np.searchsorted(edges, score_i, "right")), people_i)
        people_be[people_be.sum(axis=1) < _LEAST_DESCRIBED * (bins > 1)] = 0
        lowest, highest = _outwards(float(values[0]), float(values[-1]))
        return cls(
            label=label, lowest=lowest, highest=highest, edges=edges, people=people_be.round().astype(int).tolist()
        )

    @property
    def plausible(self) -> tuple[float, float]:
        """The range of scores that could be on the fitted scale."""
        span = self.highest - self.lowest
        return self.lowest - span, self.highest + span

    def shift(self, people_be: FloatArray, moved: float) -> Shift | None:
        """Return where some people's scores are most clearly unlike the fitted ones, if they are anywhere.

        `moved` is the share of the people who are in other bins of some input than the fitted ones were, as in one
        product's batch. So many may have other scores for that reason alone.
        """
        found = []
        for b, (then_e, now_e) in enumerate(zip(np.array(self.people, float), people_be)):
            whole = _shift(b, self.edges, then_e, now_e, moved)
            if whole and not self._is_a_band(then_e, now_e, moved):
                found.append(whole)
        return max(found, key=lambda one: one.excess, default=None)

    def _is_a_band(self, then_e: FloatArray, now_e: FloatArray, moved: float) -> bool:
        """Whether these people could be those in one band of the fitted scores, such as a review queue.

        Then they are spread as the fitted ones were in the ranges that lie wholly inside that band.
        """
        first, last = np.flatnonzero(now_e)[[0, -1]]
        inside = slice(first + 1, last)
        if not (then_e[inside].any() and now_e[inside].any()):
            return False
        if self.edges[last - 1] < self.lowest + _SHRUNK * (self.highest - self.lowest):
            return False
        return _shift(0, self.edges[inside][:-1], then_e[inside], now_e[inside], moved) is None


def _shift(b: int, edges: Sequence[float], then_e: FloatArray, now_e: FloatArray, moved: float) -> Shift | None:
    then, now = then_e.sum(), now_e.sum()
    if not (then and now and len(edges)):
        return None
    then_below_e = np.cumsum(then_e)[:-1] / then
    now_below_e = np.cumsum(now_e)[:-1] / now
    e = int(np.abs(then_below_e - now_below_e).argmax())
    allowed = _DRIFT + moved + _NOISE * math.sqrt(1 / then + 1 / now) + _FEW / now
    excess = abs(then_below_e[e] - now_below_e[e]) - allowed
    return Shift(excess, b, edges[e], float(then_below_e[e]), float(now_below_e[e])) if excess > 0 else None


def _outwards(lowest: float, highest: float) -> Sequence[float]:
    """Round a range outwards, so that its ends are nobody's scores."""
    digits = 1 - math.floor(math.log10((highest - lowest) or abs(highest) or 1))
    step = 10.0**-digits
    return round(math.floor(lowest / step) * step, digits), round(math.ceil(highest / step) * step, digits)
