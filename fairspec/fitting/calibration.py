"""Calibration: multinomial logistic regression on the logarithms of the scores.

One model is fitted to everyone. If the repair reads the groups, each bin of each input then gets a change of its own,
held back by a ridge penalty: a large group gets its own calibration, and a small one borrows everyone's.
Axes: y is the label, d a feature, j an input, b a bin and i a row.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fairspec.core.tables import FloatArray, IntArray
from fairspec.methods.deciders import by_bin, certain
from fairspec.repair.calibration import Calibration, Scorer
from fairspec.repair.rows import Rows

# Inverse variances of normal priors on the coefficients of standardised features.
_POOLED_RIDGE = 1.0
_SLOPE_RIDGE = 10.0
_INTERCEPT_RIDGE = 1.0
_LOG_LIKELIHOOD_STEP = 0.1  # a gradient this small is a small part of one standard error
_MOST_STEPS = 100
_SWEEPS = 3  # over several inputs, each fitted to what the others leave
_LEAST_SPREAD = 0.1
_DIGITS = 6


@dataclass(frozen=True)
class _Evidence:
    """`weight_i` sums to the effective number of people. `logit_yi` is from the model so far."""

    feature_di: FloatArray
    outcome_i: IntArray
    weight_i: FloatArray
    logit_yi: FloatArray

    def take(self, rows: IntArray | slice) -> "_Evidence":
        return _Evidence(*(array[..., rows] for array in vars(self).values()))


def calibrate(scorer: Scorer, rows: Rows, outcome_i: IntArray, weight_i: FloatArray, bins_j: Sequence[int]) -> Scorer:
    """`bins_j` is empty for one calibration for everyone."""
    raw_di = scorer.features(rows.score_ki)
    share_i = weight_i / weight_i.sum() if weight_i.any() else np.full(len(rows), 1 / len(rows))
    centre_d = raw_di @ share_i
    spread_d = np.maximum(np.sqrt((raw_di - centre_d[:, None]) ** 2 @ share_i), _LEAST_SPREAD)
    standardise = np.eye(len(raw_di) + 1)
    standardise[:-1] = np.c_[np.diag(1 / spread_d), -centre_d / spread_d]
    feature_di = standardise @ np.vstack([raw_di, np.ones(len(rows))])
    # The scores as they stand are the prior, unless they are no probabilities.
    pooled_yd = np.zeros((scorer.labels, len(standardise))) if scorer.scale else np.linalg.inv(standardise)[:-1]
    everyone = _Evidence(feature_di, outcome_i, weight_i, pooled_yd @ feature_di)
    pooled_yd = pooled_yd + _regress(everyone, np.full(len(standardise), _POOLED_RIDGE))
    everyone = replace(everyone, logit_yi=pooled_yd @ feature_di)
    ridge_d = np.r_[np.full(len(raw_di), _SLOPE_RIDGE), _INTERCEPT_RIDGE]
    changes = [np.zeros((bins, *pooled_yd.shape)) for bins in bins_j]
    for change_byd, bin_i in list(zip(changes, rows.bin_ji)) * (_SWEEPS if changes[1:] else 1):
        for b, own in by_bin(bin_i):
            some = everyone.take(own)
            some = replace(some, logit_yi=some.logit_yi - change_byd[b] @ some.feature_di)
            change_byd[b] = _regress(some, ridge_d)
            everyone.logit_yi[:, own] = some.logit_yi + change_byd[b] @ some.feature_di
    terms = [changes[0] + pooled_yd, *changes[1:]] if changes else [pooled_yd]
    matrices = [((term @ standardise).round(_DIGITS) + 0.0).tolist() for term in terms]
    found = Calibration(common=None, by_input=matrices) if changes else Calibration(common=matrices[0], by_input=[])
    return replace(scorer, calibration=found)


def _regress(evidence: _Evidence, ridge_d: FloatArray) -> FloatArray:
    """Return the change of coefficients, shape (y, d), with the highest penalised likelihood."""
    feature_di, labels = evidence.feature_di, len(evidence.logit_yi)
    weighted_di = feature_di * evidence.weight_i
    observed_yd = certain(evidence.outcome_i, labels) @ weighted_di.T
    # In these coordinates the loss is nearly round, so few steps are needed.
    whiten = np.linalg.inv(np.linalg.cholesky(weighted_di @ feature_di.T / (2 * labels) + np.diag(ridge_d)))

    def loss(point: FloatArray) -> tuple[float, FloatArray]:
        change_yd = point.reshape(observed_yd.shape) @ whiten
        share_yi = change_yd @ feature_di  # and then in place, as new arrays of this size are slow to make
        share_yi += evidence.logit_yi
        share_yi -= (top_i := share_yi.max(axis=0))
        total_i = np.exp(share_yi, out=share_yi).sum(axis=0)
        share_yi /= total_i
        value = evidence.weight_i @ (np.log(total_i) + top_i) - np.vdot(change_yd, observed_yd)
        slope_yd = share_yi @ weighted_di.T - observed_yd + change_yd * ridge_d
        return value + np.vdot(change_yd * ridge_d, change_yd) / 2, (slope_yd @ whiten.T).ravel()

    from scipy.optimize import minimize  # slow to import, and a fit from scores alone does not calibrate

    options = {"gtol": _LOG_LIKELIHOOD_STEP, "ftol": 0, "maxiter": _MOST_STEPS}
    found = minimize(loss, np.zeros(observed_yd.size), jac=True, method="L-BFGS-B", options=options)
    return found.x.reshape(observed_yd.shape) @ whiten
