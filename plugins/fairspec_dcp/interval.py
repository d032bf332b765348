"""A confidence interval for the population's DCP, at any sample size.

Fix a baseline b, and let each row (group, outcome) name one label z. Give each person the score
X = 1 / b[z] if that is their prediction, and otherwise 0. The mean of X is the population's mass at b when
each row names the label that holds it back, and is higher for any other choice. Both ends bet on that mean:
at the true value, a product of factors 1 + stake · (X − mean) has expectation 1, so by Markov's inequality
it exceeds 1 / risk with probability at most `risk`. The price of looking at the data first is the
logarithm of the number of choices. The error of a whole sum is bounded at once, not cell by cell.

Under survey weights, each cell counts as its effective number of people, all of the same weight.
"""

import math

import numpy as np
from scipy.optimize import brentq

from fairspec.sdk.tables import Counts, FloatArray, effective_size
from fairspec_dcp.baseline import quotient, shares, transposed

# A lost bet must leave some wealth.
_HIGHEST_STAKE = 0.5
# The first stake suits a mass spread over all labels. The higher ones suit accurate classifiers.
_STAKE_MULTIPLES = (1, 3, 12)
# About what it costs, in nats, to name one label's share of a baseline.
_NATS_PER_SHARE = 3


def lower_end(counts: Counts, lower: float, risk: float) -> float:
    """Return a bound that the population's DCP is below with probability `risk` at most.

    `lower` bounds the sample's DCP. Take b to be the population's best baseline, and pay for the sample's
    choice of labels. The bet is then worth the sample's mass at b' = stake / −log(1 − stake / b), which is
    at most (1 − lower) / Σ b', and Σ b' is least when all labels but one have b = stake.
    """
    rows, outcomes, labels = _long(counts.count_gyz).shape
    if labels == 1:
        return 0.0
    size = counts.count_gyz.sum() / quotient(counts.square_gyz, counts.count_gyz, 0).max()
    nats = rows * outcomes * math.log(labels) - math.log(risk)
    stake = math.sqrt(nats / (size * (labels - 1)))
    if stake * labels >= 1:
        return 0.0
    gain = -(1 - lower) * math.log1p(-stake / (1 - (labels - 1) * stake))
    return max(0.0, 1 + math.expm1(-gain - nats / size) / stake)


def upper_end(counts: Counts, baseline_yz: FloatArray, upper: float, risk: float) -> float:
    """Return a bound that the population's DCP is above with probability `risk` at most.

    Any baseline will do, so take one on a grid near the sample's, and pay for that choice. The labels
    that hold back the population's rows are unknown, so each row counts the label that gains least.
    """
    count_gyz, square_gyz = _long(counts.count_gyz), _long(counts.square_gyz)
    if count_gyz.shape != counts.count_gyz.shape:
        baseline_yz = transposed(counts.count_gyz.swapaxes(0, 1), baseline_yz)
    _, outcomes, labels = count_gyz.shape
    size_gyz, mean_weight = effective_size(count_gyz, square_gyz), square_gyz.sum() / count_gyz.sum()
    weight_gyz = quotient(square_gyz, count_gyz, 0) / mean_weight
    size = count_gyz.sum() / mean_weight
    nats = math.log(len(_STAKE_MULTIPLES) / risk)
    usual = math.sqrt(2 * (nats + _NATS_PER_SHARE * outcomes * (labels - 1)) / (size * max(labels - 1, 1)))
    stakes = {min(usual * multiple, _HIGHEST_STAKE / weight_gyz.max()) for multiple in _STAKE_MULTIPLES}
    steps = 2 ** np.arange(math.ceil(math.log2(2 + 16 * math.sqrt(size))))

    def least_mass(stake: float) -> float:
        stake_gyz = stake * weight_gyz

        def wealth_y(grid_yz: FloatArray, mass: float) -> FloatArray:
            lost_gyz = size_gyz * np.log1p(-stake_gyz * mass)
            won_gyz = size_gyz * np.log1p(stake_gyz * (quotient(np.ones(1), grid_yz, 0) - mass))
            gain_gyz = np.where(grid_yz > 0, won_gyz - lost_gyz, np.inf)
            return lost_gyz.sum(axis=(0, 2)) + gain_gyz.min(axis=2).sum(axis=0)

        # The logarithm makes a share of b act as b + stake / 2, so aim that much lower.
        aim_yz = shares((baseline_yz * (1 + labels * stake / 2) - stake / 2).clip(0))
        grid_syz = np.array([np.diff(np.round(aim_yz.cumsum(axis=1) * n), prepend=0) / n for n in steps])
        price_s = np.array([math.log(len(steps) * math.comb(n + labels - 1, n)) for n in steps.tolist()])
        best_y = np.argmax([wealth_y(grid, 1 - upper) - price for grid, price in zip(grid_syz, price_s)], axis=0)
        grid_yz, needed = grid_syz[best_y, np.arange(outcomes)], nats + price_s[best_y].sum()

        def surplus(mass: float) -> float:
            return float(wealth_y(grid_yz, mass).sum() - needed)

        return brentq(surplus, 0, 1) if surplus(0) > 0 > surplus(1) else 0.0

    return 1 - max(map(least_mass, stakes))


def _long(table_gyz: FloatArray) -> FloatArray:
    """Swap groups and predictions if that makes the baseline shorter. DCP is the same either way."""
    return table_gyz if table_gyz.shape[0] >= table_gyz.shape[2] else table_gyz.swapaxes(0, 2)
