"""Points that only rise, or only fall, with an input. Axes: b is a bin and z the decision.

An input's *lead* over a decision is the points of the decisions that it helps, less that decision's. A trend holds if
every lead rises from bin to bin. Isotonic regression gives the nearest leads that do, by joining neighbours in pools.
"""

import numpy as np
from scipy.optimize import isotonic_regression

from fairspec.sdk.deciders import Trend
from fairspec.sdk.tables import BoolArray, FloatArray

_LEAST_SHARE = 1e-9  # the regression needs a weight above 0 for a bin that nobody is in


def following(trend: Trend, line_bz: FloatArray, share_b: FloatArray) -> FloatArray:
    """Return the nearest points that follow a trend. The decisions that it helps get 0, so rounding keeps the order."""
    bins, helped = list(trend.bins), list(trend.helps)
    lead_bz = line_bz[:, helped].mean(axis=1, keepdims=True) - line_bz
    lead_bz[np.ix_(bins, helped)] = 0
    for z in range(lead_bz.shape[1]):
        lead_bz[bins, z] = isotonic_regression(lead_bz[bins, z], weights=share_b[bins].clip(min=_LEAST_SHARE)).x
    return -lead_bz.clip(lead_bz[bins[0]], lead_bz[bins[-1]])  # so that a blank never beats the best value


def broken(trend: Trend, line_bz: FloatArray, share_b: FloatArray) -> BoolArray:
    """Return whether each of a trend's bins, after the first, must be pooled with the one before for it to hold."""
    others = np.delete(following(trend, line_bz, share_b), trend.helps, axis=1)
    return (np.diff(others[list(trend.bins)], axis=0) == 0).any(axis=1)


def pooling(trend: Trend, joined: BoolArray, share_b: FloatArray) -> FloatArray:
    """Return the matrix, shape (b, b), that gives each bin the mean of its pool."""
    bins, pool_n = list(trend.bins), np.cumsum(np.r_[True, ~joined])
    weight_nn = (pool_n[:, None] == pool_n) * share_b[bins].clip(min=_LEAST_SHARE)
    mean_bb = np.eye(len(share_b))
    mean_bb[np.ix_(bins, bins)] = weight_nn / weight_nn.sum(axis=1, keepdims=True)
    return mean_bb
