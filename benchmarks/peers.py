"""Held-out accuracy at equal held-out gap, beside fairlearn and error-parity, on two-label scores."""

import logging

import numpy as np
import pandas as pd

import fairspec
import jobs
from measuring import REFERENCE, header, row
from oracles import rule_value
from real_scores import CASES, judged, policy

SPLITS, DRAWS = 10, 20
LIMITS = (0, 0.01, 0.02, 0.035, 0.05, 0.075, 0.1, 0.15, 0.2)
TOLERANCES = (0, 0.02, 0.05)


def one_split(data, group, seed):
    """Return (accuracy, gap) for fairspec at each limit, and for each peer."""
    data = data.sample(frac=1, random_state=seed)
    first = data.groupby([group, "outcome"]).cumcount() % 2 == 0
    fit, test = data[first], data[~first]
    ours = [
        judged(group, test, fairspec.fit(policy(group, limit, repair="margin = 0, folds = 0"), fit)) for limit in LIMITS
    ]
    fitted, (score_i, outcome_i, group_i) = (
        (half.p_high.to_numpy(), (half.outcome == "high").to_numpy(int), pd.factorize(half[group], sort=True)[0])
        for half in (fit, test)
    )
    chances = [jobs.threshold_optimizer(*fitted)._pmf_predict(score_i[:, None], sensitive_features=group_i)[:, 1]]
    for tolerance in TOLERANCES:
        optimizer = jobs.error_parity(*fitted, tolerance)
        chances.append(np.mean([optimizer(score_i[:, None], group=group_i) for _ in range(DRAWS)], axis=0))
    truth_iy, members = np.eye(2)[outcome_i], [group_i == g for g in set(group_i)]
    decisions = [np.c_[1 - chance_i, chance_i] for chance_i in chances]
    return ours, [
        ((truth_iy * d).sum(axis=1).mean(), rule_value(truth_iy, d, "tpr_gap", None, members)) for d in decisions
    ]


def main():
    if not REFERENCE.exists():
        return print("Skipped: the reference data is not beside this checkout.")
    logging.disable(logging.ERROR)
    header("Scores, group", "Peer", "Peer's gap", "Peer's accuracy", "fairspec's accuracy at that gap")
    for name, group in CASES[:3]:
        data = pd.read_csv(REFERENCE / name)
        ours, theirs = (
            np.mean(part, axis=0) for part in zip(*(one_split(data, group, seed) for seed in range(SPLITS)))
        )
        accuracy, gap = ours[np.argsort(ours[:, 1])].T
        for peer, (its_accuracy, its_gap) in zip(
            ["fairlearn", *(f"error-parity, {t:.0%}" for t in TOLERANCES)], theirs
        ):
            reached = f"{np.interp(its_gap, gap, accuracy):.4f}" + f", at its least gap, {gap[0]:.3f}" * bool(
                its_gap < gap[0]
            )
            row(f"`{name.partition('.')[0]}`, {group}", peer, f"{its_gap:.3f}", f"{its_accuracy:.4f}", reached)
