"""A number's distribution over all the rows, from one pass and no sort. Suffixes: b is a bin, and q a quantile.

The bins are the same for any data. Each spans a twentieth of a per cent of the number's size or, just under 1, where
probabilities crowd, of its distance from 1.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self
from weakref import WeakKeyDictionary

import numpy as np

from fairspec.core.expressions import Expr, Shared, call, case, first_of, lift, log
from fairspec.core.queries import Query, Source
from fairspec.core.tables import FloatArray, IntArray

_FINENESS = 2048  # bins to a factor of e
_SMALLEST, _LARGEST = 1e-15, 1e100
_ALIKE = 1e-6  # a bin whose spread is under this share of its size holds one value, but for rounding
_NEGATIVE, _ZERO, _NEAR_ONE, _POSITIVE = range(4)


@dataclass(frozen=True)
class Histogram:
    """The occupied bins, rising. A bin that holds one value has no `deviation_b`."""

    weight_b: FloatArray
    mean_b: FloatArray
    deviation_b: FloatArray

    @classmethod
    def of(cls, source: Source, number: Expr, weight: Expr) -> Self:
        value = Shared(number)
        is_near_one = (value > 0.5) & (value <= 1)
        region = first_of(value < 0, value.equals(0), is_near_one, value > 0)
        size = Shared(call("least", case([(is_near_one, lift(1) - value)], abs(value)), _LARGEST))
        place = call("floor", log(call("greatest", size, _SMALLEST)) * _FINENESS)
        terms = weight, weight * size, weight * size * size
        (tally,) = source.run([Query.of([region, place], terms)])

        region_c = tally.axes[region].each(tally.axes[region].values)
        kept_c = (region_c <= _POSITIVE) & (tally.sums[weight] > 0)
        weight_b, first_b, second_b = (tally.sums[term][kept_c] for term in terms)
        size_b = first_b / weight_b
        deviation_b = np.sqrt((second_b / weight_b - size_b**2).clip(min=0))
        deviation_b[deviation_b < _ALIKE * size_b] = 0
        mean_b = np.choose(region_c[kept_c].astype(np.intp), [-size_b, size_b, 1 - size_b, size_b])
        order = np.argsort(mean_b)
        return cls(weight_b[order], mean_b[order], deviation_b[order])

    @property
    def share_b(self) -> FloatArray:
        return self.weight_b / self.weight_b.sum()

    def bins_at(self, shares: Sequence[float]) -> IntArray:
        """Return the bin that holds each quantile."""
        return np.searchsorted(self.weight_b.cumsum(), np.multiply(shares, self.weight_b.sum())).clip(
            max=len(self.weight_b) - 1
        )

    def quantiles(self, shares: Sequence[float]) -> FloatArray:
        """A bin's values are taken to be spread evenly. With no numbers there are no quantiles."""
        if not len(self.weight_b):
            return np.zeros(0)
        bin_q = self.bins_at(shares)
        before_q = self.share_b.cumsum()[bin_q] - self.share_b[bin_q]
        within_q = (np.array(shares) - before_q) / self.share_b[bin_q]
        return np.sort(self.mean_b[bin_q] + (within_q - 0.5) * np.sqrt(12) * self.deviation_b[bin_q])


_known: WeakKeyDictionary[Source, dict[tuple[Expr, Expr], Histogram]] = WeakKeyDictionary()


def histogram_of(source: Source, number: Expr, weight: Expr) -> Histogram:
    """Several rules on one column share its histogram."""
    known = _known.setdefault(source, {})
    if (number, weight) not in known:
        known[number, weight] = Histogram.of(source, number, weight)
    return known[number, weight]
