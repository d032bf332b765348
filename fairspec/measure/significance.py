"""Tests of whether two figures differ, many pairs at a time. Axes: t is a 2 × 2 table, and j a table that it could be.

Rates have Fisher's exact test; under weights or clusters, on the counts of a plain sample that is as precise.
Other figures have Welch's test. `scipy.stats` has both, but it takes longer to load than a check takes to run.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

from fairspec.core.tables import FloatArray, sums_by
from fairspec.measure.estimates import Estimates
from fairspec.measure.series import quotient

_AS_LIKELY = 1e-7  # tables that are equally likely differ by less in their logarithms, from rounding
_NORMAL_VARIANCE = 50_000  # a count that varies more than this is normal, to three digits of any p-value that matters


class Tests(NamedTuple):
    deviations: FloatArray
    p_value: FloatArray
    """Two-sided. NaN where there is no test."""


def normal_test(difference: FloatArray, variance: FloatArray) -> Tests:
    deviations = quotient(difference, np.sqrt(variance))
    return Tests(deviations, 2 * special.ndtr(-np.abs(deviations)))


def rate_test(first: Estimates, second: Estimates) -> Tests:
    """The standard deviations are those of the pooled two-sample test."""
    size_a, size_b = first.precision(second.value), second.precision(first.value)
    pooled = (first.value * size_a + second.value * size_b) / (size_a + size_b)
    variance = np.maximum(pooled * (1 - pooled), 0) * (1 / size_a + 1 / size_b)
    size_a, size_b = size_a.round(), size_b.round()
    p_value = fisher((first.value * size_a).round(), size_a, (second.value * size_b).round(), size_b)
    return Tests(quotient(first.value - second.value, np.sqrt(variance)), p_value)


def mean_test(first: Estimates, second: Estimates) -> Tests:
    """What binning or noise could account for does not count as a difference."""
    difference = first.value - second.value
    allowed = first.slack + second.slack + np.where(difference > 0, first.noise, second.noise)
    difference = np.sign(difference) * np.maximum(np.abs(difference) - allowed, 0)
    variance_a, variance_b = (quotient(side.variance * side.people, side.people - 1) for side in (first, second))
    variance = variance_a + variance_b
    spread = quotient(variance_a**2, first.people - 1) + quotient(variance_b**2, second.people - 1)
    known = (first.people >= 2) & (second.people >= 2) & (spread > 0)
    deviations = quotient(difference, np.sqrt(variance))
    p_value = 2 * special.stdtr(np.where(known, quotient(variance**2, spread), 1), -np.abs(deviations))
    return Tests(np.where(known, deviations, np.nan), np.where(known, p_value, np.nan))


def fisher(count_a: FloatArray, size_a: FloatArray, count_b: FloatArray, size_b: FloatArray) -> FloatArray:
    """Return the chance, given a table's margins, of a table that is no more likely than it."""
    size = size_a + size_b
    count = count_a + count_b
    mean = size_a * count / size
    variance = size_a * size_b * count * (size - count) / (size**2 * (size - 1))
    distance = np.abs(count_a - mean)
    p_value = normal_test(np.maximum(distance - 0.5, 0), variance).p_value
    # A chance is 0 in floating point past 40 deviations, and tables 7 past the one that was seen add nothing to it.
    summed = np.flatnonzero((variance < _NORMAL_VARIANCE) & (distance < 40 * np.sqrt(variance) + 200))
    reach = distance + 7 * np.sqrt(variance) + 12
    least = np.maximum(np.floor(mean - reach), np.maximum(count - size_b, 0))[summed]
    most = np.minimum(np.ceil(mean + reach), np.minimum(count, size_a))[summed]
    widths = (most - least + 1).astype(int)
    table_j = np.repeat(summed, widths)
    count_j = np.arange(widths.sum()) + np.repeat(least - np.cumsum(widths) + widths, widths)

    def log_ways(chosen: FloatArray, tables: np.ndarray | slice = slice(None)) -> FloatArray:
        """Return how many ways the margins give this count, in logarithms and up to a constant."""
        others = count[tables] - chosen
        first = special.gammaln(chosen + 1) + special.gammaln(size_a[tables] - chosen + 1)
        second = special.gammaln(others + 1) + special.gammaln(size_b[tables] - others + 1)
        return -first - second

    log_ways_j = log_ways(count_j, table_j)
    odds_j = np.exp(log_ways_j - log_ways(mean)[table_j])
    as_rare_j = log_ways_j <= log_ways(count_a)[table_j] + _AS_LIKELY
    p_value[summed] = sums_by(table_j, odds_j * as_rare_j)[summed] / sums_by(table_j, odds_j)[summed]
    return p_value
