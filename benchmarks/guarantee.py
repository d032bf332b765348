"""How often a repair whose data is said to suffice keeps its true gap within the limit."""

import numpy as np
from oracles import rule_value
from populations import World, members, policy, probabilities

import fairspec

FITS = 200
TRUTH_ROWS = 1_000_000
SETTINGS = [
    (2, 2, 10_000, 0.05),
    (3, 3, 10_000, 0.05),
    (5, 4, 10_000, 0.05),
    (3, 2, 1_200, 0.1),
    (2, 8, 600, 0.2),
]


def trial(labels, groups, per_cell, limit, fits):
    """Return how many fits said that their data suffices, and the true gaps of those."""
    world = World(labels, groups, miscalibrated=True)
    everyone, truth_iy = world.draw(TRUTH_ROWS, seed=10**6)
    masks, gaps = members(everyone), []
    written = policy(f"require fair: tpr_gap <= {limit} across g", "outcome = y", "folds = 0")
    for seed in range(fits):
        repair = fairspec.fit(written, world.draw(per_cell * labels * groups, seed)[0])
        if repair.summary["data_suffices"]:
            gaps.append(rule_value(truth_iy, probabilities(repair, everyone), "tpr_gap", None, masks))
    return np.array(gaps)


def main():
    print(
        "| Labels × groups | People in a cell | Limit | Said to suffice | True gap within it | Mean true gap |"
    )
    print("| --- | --- | --- | --- | --- | --- |")
    for labels, groups, per_cell, limit in SETTINGS:
        gaps = trial(labels, groups, per_cell, limit, FITS)
        print(
            f"| {labels} × {groups} | {per_cell:,} | {limit:.0%} | {len(gaps)} of {FITS} "
            f"| {(gaps <= limit).mean():.1%} | {gaps.mean():.1%} |",
            flush=True,
        )
