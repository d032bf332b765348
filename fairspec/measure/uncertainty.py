"""How a sample was drawn, and how often it is looked at. Axes: c is a cell, and p a part of the cells.

Independent rows: a mean's variance is Σ (w · (x − mean))² / (Σ w)².
Several rows for a person: each person's residuals are summed before they are squared.
Rare heavy weights: a group may hold none of its heaviest people, so it is allowed one as heavy as any group shows.
Repeated looks: Robbins's normal mixture replaces the normal deviate.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import special

from fairspec.core.tables import FloatArray, IntArray, effective_size, sums_by
from fairspec.core.tallies import Axis, Persons, Sum, Tally
from fairspec.guards.table import HEAVY_WEIGHTS
from fairspec.measure.measurement import Context
from fairspec.measure.series import Series, quotient

_MIXTURE = 200  # a sequence is tightest near eight times this many people, and a quarter wider at a million


def deviate(tail: float) -> float:
    """Return the z with P(Z > z) = tail."""
    return -float(special.ndtri(tail))


def deviates_of(p_value: FloatArray) -> FloatArray:
    """Return the normal deviates that have these two-sided p-values."""
    return -special.ndtri(np.maximum(p_value, 1e-300) / 2)


def heaviness(tally: Tally) -> float:
    """Return how many times their group's mean weight the heaviest people have, as √(Σ w⁴ / Σ w²) tells it."""
    if Sum.FOURTH not in tally.sums:
        return 1.0
    people_g, weight_g, square_g, fourth_g = (
        tally.dense(tally.sums[name], Axis.GROUP) for name in (Sum.PEOPLE, Sum.WEIGHT, Sum.SQUARE, Sum.FOURTH)
    )
    return float((np.sqrt(quotient(fourth_g, square_g)) * quotient(people_g, weight_g)).max(initial=1))


class Looks:
    """One look at the data."""

    def deviates(self, tail: float, size: FloatArray) -> FloatArray:
        """Return how many standard errors a figure among so many people is above the truth with chance `tail`."""
        return np.full(np.shape(size), deviate(tail))

    def p_values(self, once: FloatArray, size: FloatArray) -> FloatArray:
        """Turn p-values that hold for one look into ones that hold for all."""
        return once


class RepeatedLooks(Looks):
    """Any number of looks at growing data. The two ends share the chance `2 · tail` of ever being wrong."""

    def deviates(self, tail: float, size: FloatArray) -> FloatArray:
        return np.sqrt((1 + _MIXTURE / size) * (np.log1p(size / _MIXTURE) - 2 * np.log(2 * tail)))

    def p_values(self, once: FloatArray, size: FloatArray) -> FloatArray:
        z = deviates_of(once)
        return np.minimum(1, np.sqrt(1 + size / _MIXTURE) * np.exp(-z * z / 2 * size / (size + _MIXTURE)))


@dataclass(frozen=True)
class Uncertainty:
    """What an interval allows for, beside the spread that the sample shows. Each end is wrong with chance `tail`."""

    tail: float
    looks: Looks
    heaviness: float = 1.0

    @classmethod
    def of(cls, tally: Tally, context: Context) -> Uncertainty:
        heavy = heaviness(tally) if HEAVY_WEIGHTS.is_on(context.accepted) else 1.0
        return cls((1 - context.confidence) / 2, RepeatedLooks() if context.sequential else Looks(), heavy)

    def shared(self, ways: int) -> Uncertainty:
        """Bonferroni's correction."""
        return replace(self, tail=self.tail / ways)

    def deviates(self, size: FloatArray) -> FloatArray:
        return self.looks.deviates(self.tail, size)


class Sizes(NamedTuple):
    """For each part: its weight, its people, and Kish's effective numbers of its people and of its rows."""

    among: FloatArray
    heads: FloatArray
    people: FloatArray
    rows: FloatArray


@dataclass(frozen=True)
class Sample(ABC):
    """The people of a tally, whose cells are split into parts. `scale_c` multiplies the weights of a cell."""

    tally: Tally
    part_c: IntArray
    parts: int

    @staticmethod
    def of(tally: Tally, part_c: IntArray, parts: int) -> Sample:
        if (persons := tally.persons) is None:
            return Independent(tally, part_c, parts)
        return Clustered(tally, part_c, parts, persons)

    def total(self, amount_c: FloatArray) -> FloatArray:
        return sums_by(self.part_c, amount_c, self.parts)

    def sizes(self, scale_c: FloatArray | float = 1.0) -> Sizes:
        sums = self.tally.sums
        among = self.total(sums[Sum.WEIGHT] * scale_c)
        rows = effective_size(among, self.total(sums[Sum.SQUARE] * scale_c**2))
        return Sizes(among, self.heads(), effective_size(among, self.square(scale_c)), rows)

    @cached_property
    def unscaled(self) -> Sizes:
        return self.sizes()

    @abstractmethod
    def heads(self) -> FloatArray:
        """Return the number of people in each part, whatever their weights."""

    @abstractmethod
    def square(self, scale_c: FloatArray | float = 1.0) -> FloatArray:
        """Return the sum of the squares of people's weights."""

    @abstractmethod
    def scatter(self, series: Series, centre_c: FloatArray, scale_c: FloatArray | float = 1.0) -> FloatArray:
        """Return the variance of Σ w · (x − centre)."""


class Independent(Sample):
    def heads(self) -> FloatArray:
        return self.total(self.tally.sums[Sum.PEOPLE])

    def square(self, scale_c: FloatArray | float = 1.0) -> FloatArray:
        return self.total(self.tally.sums[Sum.SQUARE] * scale_c**2)

    def scatter(self, series: Series, centre_c: FloatArray, scale_c: FloatArray | float = 1.0) -> FloatArray:
        sums = self.tally.sums
        slope_c = series.slope_c
        residual_c = series.amount_c - centre_c
        scatter_c = residual_c**2 * sums[Sum.SQUARE]
        if slope_c is not None:
            scatter_c += slope_c * (2 * residual_c * sums[Sum.SQUARE_VALUE] + slope_c * sums[Sum.SQUARE_VALUE_SQUARED])
        return np.maximum(self.total(scatter_c * scale_c**2), 0)


@dataclass(frozen=True)
class Clustered(Sample):
    persons: Persons

    def heads(self) -> FloatArray:
        return self.persons.heads(self.part_c, self.parts)

    def square(self, scale_c: FloatArray | float = 1.0) -> FloatArray:
        return self.persons.squares({Sum.WEIGHT: scale_c}, self.part_c, self.parts)

    def scatter(self, series: Series, centre_c: FloatArray, scale_c: FloatArray | float = 1.0) -> FloatArray:
        residual = {Sum.WEIGHT: (series.amount_c - centre_c) * scale_c}
        if series.slope_c is not None:
            residual[Sum.VALUE] = series.slope_c * scale_c
        # (a − b)² ≤ 2a² + 2b², so counting a shared person twice covers any covariance between two parts.
        return np.maximum(self.persons.squares(residual, self.part_c, self.parts, shared=2), 0)
