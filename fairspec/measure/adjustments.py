"""What a rule holds equal while it compares groups: nothing, strata (`given`) or a regression (`adjusting for`).

An adjustment lays out the estimates that are compared, and says which two stand for each pair of groups.
Axes: r is a series, g a group, e an estimate and p a pair.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from fairspec.core.tables import BoolArray, FloatArray, IntArray
from fairspec.measure.contenders import Listed, Pairs, every_pair
from fairspec.measure.estimates import crude
from fairspec.measure.measurement import WhyNot
from fairspec.measure.series import Series
from fairspec.measure.significance import Tests, mean_test, rate_test
from fairspec.measure.uncertainty import Uncertainty

if TYPE_CHECKING:
    from fairspec.guards import Concern
    from fairspec.measure.spreads import Spreads


class Adjustment(ABC):
    """`crude` has each group's own figure in each series, and `estimates` are what is compared."""

    adjusts: ClassVar[bool] = False
    """Whether what is compared differs from the crude figures."""
    has_tests: ClassVar[bool] = True

    def __init__(self, every: Sequence[Series], min_size: int, reference: int | None) -> None:
        self.every = every
        self.reference = reference
        self.shape = len(every), len(every[0].groups)
        self.crude = self.estimates = crude(every)
        self.measured_rg = np.ones(self.shape, bool)
        self.why_not_rg = np.full(self.shape, None, object)
        self.set_aside(self.crude.among.reshape(self.shape) == 0, "nobody")
        self.set_aside(~self.large(min_size).reshape(self.shape), "too-few")

    def large(self, min_size: int) -> BoolArray:
        """Return which of the crude estimates rest on enough people."""
        return self.crude.enough(min_size)

    def set_aside(self, lacking_rg: BoolArray, why: WhyNot) -> None:
        """Leave some groups unmeasured. Each keeps the first reason that it is given."""
        self.why_not_rg[lacking_rg & self.measured_rg] = why
        self.measured_rg &= ~lacking_rg

    @property
    def complete(self) -> bool:
        return bool(self.measured_rg.all())

    @property
    def is_rate(self) -> bool:
        return all(series.is_rate for series in self.every)

    @abstractmethod
    def index(self, r: int | IntArray, group: int | IntArray, partner: int | IntArray) -> IntArray:
        """Return the estimate of a group when it is compared with a partner."""

    def shown(self, r: IntArray, group: IntArray, partner: IntArray) -> IntArray:
        """Return the estimate that a group is listed with."""
        return self.index(r, group, partner)

    def comparable(self, r: int | IntArray, group: int | IntArray, partner: int | IntArray) -> BoolArray:
        return self.measured_rg[r, group] & self.measured_rg[r, partner] & (group != partner)

    def under(self, base: int) -> Listed:
        """Return the pairs with this group as `high`."""
        r, group = np.indices(self.shape).reshape(2, -1)
        return Listed(self.index(r, base, group), self.index(r, group, base)).take(self.comparable(r, group, base))

    def every_pair(self) -> Pairs:
        r, high, low = np.indices((*self.shape, self.shape[1])).reshape(3, -1)
        return Listed(self.index(r, high, low), self.index(r, low, high)).take(self.comparable(r, high, low))

    def highest(self, r: int) -> int:
        """Return the group that the others are shown beside if there is no reference."""
        return int(np.where(self.measured_rg[r], self.crude.value.reshape(self.shape)[r], -np.inf).argmax())

    def bounds(self, span: tuple[float, float], uncertainty: Uncertainty) -> tuple[FloatArray, FloatArray]:
        """Return each estimate's own interval."""
        return self.estimates.bounds(span, uncertainty)

    def reaches(self, pairs: Listed, relative: bool, uncertainty: Uncertainty) -> tuple[FloatArray, FloatArray] | None:
        """Return how far each pair's bounds lie below and above its spread, which is of logarithms if `relative`.

        None means that a pair's two estimates are independent, so that their own intervals tell.
        """
        return None

    def test(self, pairs: Listed) -> Tests:
        test = rate_test if self.is_rate else mean_test
        return test(self.estimates.take(pairs.high_p), self.estimates.take(pairs.low_p))

    def remarks(self) -> Iterator[str]:
        """Yield sentences on how the figures were adjusted."""
        return iter(())

    def lacks(self) -> Iterator[str]:
        """Yield a phrase for whatever the adjustment itself could not measure."""
        return iter(())

    def details(self, spreads: Spreads) -> dict[str, Any]:
        return {}

    def columns(self, spreads: Spreads, r: IntArray, group: IntArray, compared: BoolArray) -> dict[str, list[Any]]:
        """Return further fields of `GroupRate` for some groups. They are None for one that is not `compared`."""
        return {}

    def concerns(self, spreads: Spreads) -> Iterator[Concern]:
        """Yield any reason to think that the adjustment hides a gap."""
        return iter(())


class Unadjusted(Adjustment):
    """Each group has one estimate in each series, whomever it is compared with."""

    def index(self, r: int | IntArray, group: int | IntArray, partner: int | IntArray) -> IntArray:
        return np.asarray(r * self.shape[1] + group + 0 * partner)

    def every_pair(self) -> Pairs:
        return every_pair(self.measured_rg)

    def bounds(self, span: tuple[float, float], uncertainty: Uncertainty) -> tuple[FloatArray, FloatArray]:
        low_rg, high_rg = (end_e.reshape(self.shape) for end_e in super().bounds(span, uncertainty))
        people_rg = np.maximum(self.crude.people, 1).reshape(self.shape)
        for r, series in enumerate(self.every):
            if series.bounds:
                low_rg[r], high_rg[r] = np.clip(series.bounds(uncertainty.deviates(people_rg[r])), *span)
        return low_rg.ravel(), high_rg.ravel()
