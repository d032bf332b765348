"""Series as numbers. Axes: e is an estimate, which is one series' figure in one group; g is a group and c a cell."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from fractions import Fraction
from functools import cached_property

import numpy as np

from fairspec.core.brackets import ROUNDING
from fairspec.core.tables import BoolArray, FloatArray, IntArray
from fairspec.core.tallies import SECOND, THIRD, Sum
from fairspec.measure.intervals import number_reaches, plain_size, share_bounds
from fairspec.measure.series import Series, quotient
from fairspec.measure.uncertainty import Sample, Uncertainty

CANCELLED = 1e-12  # a spread this small beside the mean's square is what rounding leaves of none
RESOLVED = 1e-6  # under this, rounding hides the third and fourth moments


@dataclass(frozen=True)
class Estimates:
    """Each field has one entry for each estimate. A figure among nobody is 0."""

    series: IntArray
    group: IntArray
    total: FloatArray
    among: FloatArray
    heads: FloatArray
    """The number of people, whatever their weights."""
    people: FloatArray
    """Their effective number, by Kish's formula."""
    rows: FloatArray
    """The same for rows."""
    variance: FloatArray
    skewness: FloatArray
    """That of one row's part in the figure, or NaN if the sums do not tell it."""
    slack: FloatArray
    noise: FloatArray
    """What sampling error adds, on average, to a figure that is truly 0."""
    noise_variance: FloatArray

    @cached_property
    def value(self) -> FloatArray:
        return quotient(self.total, self.among)

    @property
    def size(self) -> FloatArray:
        """What `min_size` counts. Many people who each belong a little are no more than the number expected."""
        return np.minimum(self.people, self.heads)

    @classmethod
    def join(cls, parts: Sequence[Estimates]) -> Estimates:
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))

    def take(self, chosen: IntArray | BoolArray) -> Estimates:
        return Estimates(*(getattr(self, field.name)[chosen] for field in fields(self)))

    def exact(self, e: int) -> Fraction:
        return Fraction(self.total[e]) / Fraction(self.among[e])

    def enough(self, min_size: int) -> BoolArray:
        return (self.people > 0) & (self.size >= min_size - ROUNDING)

    def hidden(self, hide_below: int) -> BoolArray:
        return (self.among > 0) & (self.heads < hide_below - ROUNDING)

    def precision(self, towards: FloatArray) -> FloatArray:
        """Return the size of a plain sample that would tell a rate as well from some other."""
        share = np.where(towards >= self.value, self.value, 1 - self.value)
        return np.maximum(plain_size(share, self.variance, np.maximum(self.people, 1), self.rows), 1)

    def floor(self, z: FloatArray) -> FloatArray:
        """Return what a figure that is truly 0 stays under, z standard deviations out."""
        return self.noise + z * np.sqrt((1 - 2 / np.pi) * self.noise_variance)

    def bounds(self, span: tuple[float, float], uncertainty: Uncertainty) -> tuple[FloatArray, FloatArray]:
        """Return lower and upper confidence bounds."""
        z = uncertainty.deviates(np.maximum(self.people, 1))
        people = np.maximum(np.minimum(self.people, self.heads / uncertainty.heaviness), 1)
        rows = np.maximum(self.rows, 1)
        if span == (0, 1) and not self.noise.any():
            low, high = share_bounds(self.value, self.variance, people, rows, z)
        else:
            below, above = number_reaches(self.variance, self.skewness, people, z)
            low, high = self.value - below, self.value + above
        return np.clip(low - self.slack - self.noise, *span), np.clip(high + self.slack, *span)


def samples(every: Sequence[Series]) -> Iterator[Sample]:
    """Yield each series' people, by group. Series with the same tally share them."""
    made: dict[int, Sample] = {}
    for series in every:
        if id(series.tally) not in made:
            made[id(series.tally)] = Sample.of(series.tally, series.group_c, len(series.groups))
        yield made[id(series.tally)]


def crude(every: Sequence[Series]) -> Estimates:
    """Return every group's figure in the first series, then in the second, and so on."""
    return Estimates.join([estimate(r, *pair) for r, pair in enumerate(zip(every, samples(every)))])


def estimate(r: int, series: Series, sample: Sample, scaled_c: FloatArray | None = None) -> Estimates:
    """Return each group's figure in series number `r`, with the weights of each cell scaled."""
    among_g, heads_g, people_g, rows_g = sample.unscaled if scaled_c is None else sample.sizes(scaled_c)
    scale_c = 1.0 if scaled_c is None else scaled_c
    total_g = sample.total(series.total_c * scale_c)
    value_g = quotient(total_g, among_g)
    variance_g = quotient(sample.scatter(series, value_g[series.group_c], scale_c), among_g**2)
    variance_g[variance_g * rows_g < CANCELLED * value_g**2] = 0
    noise = series.noise
    none_g = np.zeros(sample.parts)
    return Estimates(
        series=np.full(sample.parts, r),
        group=np.arange(sample.parts),
        total=total_g,
        among=among_g,
        heads=heads_g,
        people=people_g if series.size_g is None else np.minimum(people_g, series.size_g),
        rows=rows_g,
        variance=np.maximum(variance_g, noise.variance_g) if noise else variance_g,
        skewness=skewness_of_rows(_skewness(series, sample, value_g, scale_c), rows_g),
        slack=none_g if series.slack_g is None else series.slack_g,
        noise=noise.mean_g if noise else none_g,
        noise_variance=noise.variance_g if noise else none_g,
    )


def _skewness(series: Series, sample: Sample, value_g: FloatArray, scale_c: FloatArray | float) -> FloatArray:
    """Return the skewness of each group's figure, if its rows were independent."""
    sums = series.tally.sums
    if series.slope_c is None or series.noise or Sum.CUBE not in sums:
        return np.full(sample.parts, np.nan)
    offset_c = (series.amount_c - value_g[series.group_c]) * scale_c
    slope_c = series.slope_c * scale_c
    second_g = sample.total(power_sum(offset_c, slope_c, [sums[name] for name in SECOND]))
    third_g = sample.total(power_sum(offset_c, slope_c, [sums[name] for name in THIRD]))
    resolved_g = second_g > RESOLVED * sample.total(offset_c**2 * sums[Sum.SQUARE])
    return np.where(resolved_g, quotient(third_g, np.abs(second_g) ** 1.5), np.nan)


def skewness_of_rows(of_mean: FloatArray, rows: FloatArray) -> FloatArray:
    """Return the rows' skewness, given that of their mean, with Fisher's correction for a small sample."""
    return of_mean * rows * np.sqrt(np.maximum(rows - 1, 0)) / np.maximum(rows - 2, 1)


def power_sum(offset: FloatArray | float, slope: FloatArray | float, sums: Sequence[FloatArray]) -> FloatArray:
    """Return Σ (offset + slope · x)ⁿ, given the sums of x to the powers 0 to n."""
    n = len(sums) - 1
    return np.sum([math.comb(n, k) * offset ** (n - k) * slope**k * sums[k] for k in range(n + 1)], axis=0)
