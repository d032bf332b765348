"""A group's quantiles, with bounds from its order statistics, which assume nothing of the distribution.

Of n people, the number under the true quantile q is Binomial(n, q). So the j-th lowest value is a lower bound, unless
fewer than j are under it. With weights or clusters, n is the size of a plain sample that is as precise (Woodruff).
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special

from fairspec.core.tables import FloatArray
from fairspec.core.tallies import Axis, Tally
from fairspec.measure.series import Series

_RUNGS = 1.25 * 1.06 ** np.arange(32)  # in standard errors. A bound moves out to the next, which widens it by 3% or so
_WHOLE = 1e-9  # what rounding adds to a whole rank


def rungs(share: float, size: float) -> list[float]:
    """Return the shares whose values could bound a quantile among so many people. Each is in the middle of a rank."""
    reach = _RUNGS * math.sqrt(size * share * (1 - share))
    ranks = np.unique(np.r_[np.floor(size * share - reach), np.ceil(size * share + reach) + 1])
    return ((np.unique(ranks.clip(1, max(1, math.floor(size + _WHOLE)))) - 0.5) / max(size, 1)).tolist()


@dataclass(frozen=True)
class Distribution:
    """One group's values, by the share of it that is below them."""

    values: Mapping[float, float]
    """At each share that `Needs.quantiles` names, and at some near it."""
    sizes: Mapping[float, float]
    """For each of those that it names, the effective number of people."""

    @classmethod
    def of(cls, value_i: FloatArray, weight_i: FloatArray, shares: Sequence[float]) -> Self:
        """Make one from values in memory, as a test does."""
        size = float(weight_i.sum() ** 2 / (weight_i @ weight_i))
        asked = np.array([*shares, *(rung for share in shares for rung in rungs(share, size))])
        order_i = np.argsort(value_i)
        below_i = np.cumsum(weight_i[order_i])[:-1] / weight_i.sum()
        low, high = (value_i[order_i][np.searchsorted(below_i, asked + nudge)] for nudge in (-_WHOLE, _WHOLE))
        return cls(dict(zip(asked.tolist(), (low / 2 + high / 2).tolist())), dict.fromkeys(shares, size))

    def quantile(self, share: float) -> float:
        """Where the share falls exactly between two values, it is their mean."""
        return self.values[share]

    def bounds(self, share: float, z: float) -> tuple[float, float]:
        """Return a quantile's lower and upper bounds, `z` normal deviates out. Too few people give infinite ones."""
        size = max(self.sizes[share], 1)
        near = np.array(rungs(share, self.sizes[share]))
        value_j = np.array([self.values[one] for one in near.tolist()])
        rank_j = near * size + 0.5
        at_least_j = special.betainc(rank_j, size - rank_j + 1, share)  # the chance that so many are under it
        tail = special.ndtr(-z)
        low = value_j[1 - at_least_j <= tail].max(initial=-np.inf)
        high = value_j[at_least_j <= tail].min(initial=np.inf)
        return min(float(low), self.quantile(share)), max(float(high), self.quantile(share))


def distributions_of(tally: Tally) -> list[Distribution]:
    """Return each group's distribution, for a criterion whose `Needs` has `quantiles`."""
    groups, distributions = tally.axes[Axis.GROUP], tally.axes[Axis.DISTRIBUTION]
    place_g = np.zeros(len(groups.values), np.intp)
    place_g[groups.code_c] = distributions.code_c
    return [distributions.values[place] for place in place_g.tolist()]


def of_quantile(name: str, share: float, tally: Tally) -> Series:
    every = distributions_of(tally)

    def bounds(z_g: FloatArray) -> tuple[FloatArray, FloatArray]:
        low_g, high_g = np.array([one.bounds(share, z) for one, z in zip(every, z_g.tolist())]).T
        return low_g, high_g

    return Series(name, tally, tally.axes[Axis.GROUP].each([one.quantile(share) for one in every]), bounds=bounds)
