"""Levels, gaps and ratios. Each is the widest spread of some pairs of figures, on some scale.

    highest level   figure − 0               gap     figure[a] − figure[b]
    lowest level    0 − figure, negated      ratio   log figure[a] − log figure[b], as exp(∓ spread)

A pair's two distances to their bounds add in quadrature (Newcombe's method).
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, ClassVar

import numpy as np

from fairspec.core.brackets import Number
from fairspec.core.tables import FloatArray
from fairspec.core.tallies import FIRST, Sum, Tally
from fairspec.measure.adjustments import Adjustment
from fairspec.measure.contenders import ORIGIN, Ends, Listed, Pairs
from fairspec.measure.estimates import CANCELLED, RESOLVED, Estimates, crude, power_sum
from fairspec.measure.measurement import Side
from fairspec.measure.series import of_values, quotient
from fairspec.measure.uncertainty import Uncertainty

LOG_ZERO = -1e3
"""Stands for log 0: its exponential is exactly 0."""
_ASSUMED_KURTOSIS = 50  # where sums do not tell it. This much goes with the skewness that intervals then assume


@dataclass(frozen=True)
class Comparison:
    """Against a reference, `side` keeps to the groups above it or below it."""

    side: Side | None = None
    between_groups: ClassVar[bool] = True
    is_ratio: ClassVar[bool] = False
    rising: ClassVar[bool] = True
    """Whether the value grows with the spread."""

    def pairs(self, adjustment: Adjustment) -> Pairs:
        if adjustment.reference is None:
            return adjustment.every_pair()
        return self.sided(adjustment.under(adjustment.reference))

    def sided(self, below: Listed) -> Listed:
        """Return the pairs that count, given each group's pair with the reference as `high`."""
        if self.side is None:
            return below.both_ways()
        return below if self.side == "below" else below.reversed()

    def scale(self, figure_e: FloatArray) -> FloatArray:
        return figure_e

    def value(self, spread: float) -> float:
        return spread if self.rising else -spread

    def spread(self, value: float) -> float:
        return value if self.rising else -value

    def exact(self, high: Fraction, low: Fraction) -> Number | None:
        """Return one pair's value, or None if it has none."""
        return high - low if self.rising else low - high

    def signed(self, spread_p: FloatArray) -> FloatArray:
        """Turn the spreads of some groups over others into their differences, or their ratios."""
        return spread_p

    def scaled(self, figure_e: FloatArray, span: tuple[float, float]) -> FloatArray:
        """Put figures on the scale of spreads, with the origin after them."""
        return np.append(self.scale(np.clip(figure_e, *span)), 0.0)

    def ends(
        self, estimates: Estimates, bounds: tuple[FloatArray, FloatArray], span: tuple[float, float]
    ) -> tuple[Ends, Ends]:
        """Return the least and the most that each figure is before sampling error, each with its reach."""
        least_e = self.scaled(estimates.value - estimates.slack - estimates.noise, span)
        most_e = self.scaled(estimates.value + estimates.slack, span)
        low_e, high_e = (self.scaled(bound_e, span) for bound_e in bounds)
        return Ends(least_e, least_e - low_e), Ends(most_e, high_e - most_e)

    def relative_error(self, uncertainty: Uncertainty) -> float:
        """Return how far sampling error can move the unit in which spreads are measured, as a share of it."""
        return 0.0

    def remarks(self) -> list[str]:
        return []

    def details(self) -> dict[str, Any]:
        return {}


class HighestLevel(Comparison):
    between_groups = False

    def pairs(self, adjustment: Adjustment) -> Pairs:
        measured_p = np.flatnonzero(adjustment.measured_rg)
        over_origin = Listed(measured_p, np.full_like(measured_p, ORIGIN))
        return over_origin if self.rising else over_origin.reversed()


class LowestLevel(HighestLevel):
    rising = False


class Difference(Comparison):
    pass


@dataclass(frozen=True)
class Quotient(Comparison):
    """The lowest group over the highest, or over the reference."""

    side: Side | None = "below"
    is_ratio = True
    rising = False

    def scale(self, figure_e: FloatArray) -> FloatArray:
        return np.log(figure_e, out=np.full_like(figure_e, LOG_ZERO), where=figure_e > 0)

    def value(self, spread: float) -> float:
        return float(self.signed(np.array(super().value(spread))))

    def spread(self, value: float) -> float:
        return super().spread(math.log(value) if value > 0 else -math.inf)

    def exact(self, high: Fraction, low: Fraction) -> Number | None:
        top, bottom = (high, low) if self.rising else (low, high)
        return top / bottom if bottom > 0 else None

    def signed(self, spread_p: FloatArray) -> FloatArray:
        return np.exp(np.where(spread_p < -LOG_ZERO / 2, spread_p, np.inf))


@dataclass(frozen=True)
class HighestQuotient(Quotient):
    """The highest group over the reference."""

    side: Side | None = "above"
    rising = True


@dataclass(frozen=True, kw_only=True)
class StandardisedDifference(Comparison):
    deviation: float
    kurtosis: float
    people: float

    @classmethod
    def over(cls, tally: Tally, side: Side | None) -> StandardisedDifference:
        """Take the sample standard deviation of everyone in the tally, whatever their group."""
        groups = crude([of_values("", tally)])
        among = groups.among.sum()
        mean = groups.total.sum() / among
        variance = tally.sums[Sum.VALUE_SQUARED].sum() / among - mean**2
        rows = among**2 / tally.sums[Sum.SQUARE].sum()
        varies = rows > 1 and variance > CANCELLED * mean**2
        kurtosis: float = _ASSUMED_KURTOSIS
        if Sum.VALUE_FOURTH in tally.sums and variance > RESOLVED * mean**2:
            powers = [tally.sums[name] for name in (*FIRST, Sum.VALUE_CUBED, Sum.VALUE_FOURTH)]
            kurtosis = max(1, power_sum(-mean, 1, powers).sum() / among / variance**2)
        return cls(
            side,
            deviation=math.sqrt(variance * rows / (rows - 1)) if varies else 0.0,
            kurtosis=kurtosis,
            people=among**2 / quotient(groups.among**2, groups.people).sum(),
        )

    def value(self, spread: float) -> float:
        return spread / self.deviation

    def spread(self, value: float) -> float:
        return value * self.deviation

    def exact(self, high: Fraction, low: Fraction) -> Number | None:
        return float(high - low) / self.deviation if self.deviation else None

    def signed(self, spread_p: FloatArray) -> FloatArray:
        return spread_p / (self.deviation or math.nan)

    def relative_error(self, uncertainty: Uncertainty) -> float:
        z = float(uncertainty.deviates(np.array(self.people)))
        return z * math.sqrt((self.kurtosis - 1) / (4 * self.people))

    def remarks(self) -> list[str]:
        if not self.deviation:
            return ["The number is the same for everyone, so there is no standard deviation to divide by."]
        return []

    def details(self) -> dict[str, Any]:
        return {"deviation": self.deviation}
