"""How often a search finds an alternative where none is truly better, and where one is."""

import sys

import numpy as np
import pandas as pd

import fairspec
from measuring import header, row

ROWS, GROUPS = 6000, (2, 8, 20)
MARKDOWN = 0.7  # standard deviations of merit, for every other group: selection rates differ by about 26 points
POLICY = """fairspec 1
data { outcome = y, scores = { yes = p }, prediction = yes if p >= 0.5 else no, id = id }
favourable = yes
group g
require r: selection_gap <= 10% across g
candidate challenger { scores = { yes = q } }
"""
CASES = {  # whether the current model and the challenger mark groups down, and any more of the policy
    "No gap in either model": (False, False, ""),
    "The same, at any share": (False, False, "alternatives { favourable_share = any }"),
    "The same true gap in both": (True, True, ""),
    "A gap in the current model alone, at equal accuracy": (True, False, ""),
}


def people(groups, marked_down, seed):
    """Each model's error has the same spread: it comes from the group, or else from a coin."""
    random = np.random.default_rng([groups, seed])
    group_i, merit_i = random.integers(groups, size=ROWS), random.normal(size=ROWS)
    frame = pd.DataFrame({"id": range(ROWS), "g": [f"g{g}" for g in group_i]})
    frame["y"] = np.where(merit_i + random.logistic(scale=0.5, size=ROWS) > 0, "yes", "no")
    for name, by_group in zip("pq", marked_down):
        low_i = group_i % 2 if by_group else random.integers(2, size=ROWS)
        frame[name] = 1 / (1 + np.exp(-2 * (merit_i - MARKDOWN * (low_i - 0.5) + random.normal(0, 0.3, ROWS))))
    return frame


def main(simulations=100):
    header(f"Alternatives found in {simulations} searches", *(f"{groups} groups" for groups in GROUPS))
    for name, (*marked_down, more) in CASES.items():
        policy = fairspec.parse(POLICY + more)
        found = [
            sum(
                bool(fairspec.find_alternatives(policy, people(groups, marked_down, seed)).found)
                for seed in range(simulations)
            )
            for groups in GROUPS
        ]
        row(name, *map(str, found))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
