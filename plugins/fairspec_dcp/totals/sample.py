"""Totals as a sample: their margins, the margins that the population could have, and their noise floor."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import betaincinv

from fairspec.sdk.tables import Counts, FloatArray, Totals, effective_size
from fairspec_dcp.baseline import in_fixed_order, quotient, shares
from fairspec_dcp.noise import NoiseFloor, resample
from fairspec_dcp.totals.descent import descend
from fairspec_dcp.totals.margins import Margins
from fairspec_dcp.work import Work

_SAMPLES = 19
# Each simulated sample starts from the baseline that it was drawn from, which is near its best.
_STEPS = 2


@dataclass(frozen=True)
class TotalsSample:
    """Each group's totals, and the sums of squared weights that go with them. Groups are in a fixed order."""

    groups: tuple[str, ...]
    outcomes: tuple[str, ...]
    predictions: tuple[str, ...]
    outcome_gy: FloatArray
    prediction_gz: FloatArray
    outcome_square_gy: FloatArray
    prediction_square_gz: FloatArray

    @classmethod
    def of_totals(cls, totals: Totals) -> Self:
        totals = totals.select(in_fixed_order(totals.outcome_gy, totals.prediction_gz))
        both = totals.outcome_gy, totals.prediction_gz
        return cls(totals.groups, totals.labels, totals.labels, *both, *both)

    @classmethod
    def of_counts(cls, counts: Counts) -> Self:
        sums = [table.sum(axis=axis) for table in (counts.count_gyz, counts.square_gyz) for axis in (2, 1)]
        order = in_fixed_order(*sums)
        return cls(counts.select(order).groups, counts.outcomes, counts.predictions, *(s[order] for s in sums))

    @property
    def sizes(self) -> tuple[FloatArray, FloatArray]:
        """Each group's effective number of people with an outcome, and with a prediction."""
        return (
            effective_size(self.outcome_gy.sum(axis=1), self.outcome_square_gy.sum(axis=1)),
            effective_size(self.prediction_gz.sum(axis=1), self.prediction_square_gz.sum(axis=1)),
        )

    @property
    def margins(self) -> Margins:
        return Margins(shares(self.outcome_gy.sum(axis=1)), shares(self.outcome_gy), shares(self.prediction_gz))

    def extremes(self, risk: float) -> tuple[Margins, Margins]:
        """Return margins whose values bound the population's from below and above, each but for `risk`."""
        risk /= len(self.groups) + self.outcome_gy.size + self.prediction_gz.size
        weight = _rate_bounds(self.outcome_gy.sum(axis=1), self.outcome_square_gy.sum(axis=1), risk)
        outcome = _rate_bounds(self.outcome_gy, self.outcome_square_gy, risk)
        prediction = _rate_bounds(self.prediction_gz, self.prediction_square_gz, risk)
        return Margins(weight[0], outcome[0], prediction[1]), Margins(weight[1], outcome[1], prediction[0])

    def noise_floor(self, margins: Margins, baseline_yz: FloatArray, work: Work) -> NoiseFloor:
        """Score a classifier that treats everyone by this baseline, with both totals drawn afresh."""
        rng, (outcome_size_g, prediction_size_g) = np.random.default_rng(0), self.sizes
        outcome_sgy = resample(rng, outcome_size_g, margins.outcome_gy, _SAMPLES)
        prediction_sgz = resample(rng, prediction_size_g, shares(margins.outcome_gy @ baseline_yz), _SAMPLES)
        drawn = (Margins(margins.weight_g, *rates) for rates in zip(outcome_sgy, prediction_sgz))
        return NoiseFloor.of(
            [descend(fair, baseline_yz, _STEPS, replace(work, left=work.left / _SAMPLES)).value for fair in drawn]
        )


def _rate_bounds(count: FloatArray, square: FloatArray, risk: float) -> tuple[FloatArray, FloatArray]:
    """Return Clopper and Pearson's bounds on the shares along the last axis.

    Under weights, a share is taken among as few effective people as either its cell or the whole suggests.
    """
    total = count.sum(axis=-1, keepdims=True)
    size = total / np.maximum(quotient(square, count, 0), square.sum(axis=-1, keepdims=True) / total)
    hits, misses = size * count / total, size * (total - count) / total
    return (
        np.where(hits > 0, betaincinv(hits, misses + 1, risk), 0),
        np.where(misses > 0, 1 - betaincinv(misses, hits + 1, risk), 1),
    )
