"""One person's decision: `repair.decide`, beside a one-row `apply`.

With RELEASED_PYTHON set, that release's one-row `apply` is timed too.
"""

import os
import subprocess
import sys
import timeit
from pathlib import Path

import numpy as np

import fairspec
from measuring import header, row
from populations import people, policy

ROWS, CALLS, TABLES = 20_000, 2000, 30
ODDS = "require r: odds_gap <= 5% across g"
SETTINGS = {
    "2 labels, the paper's method": (2, ODDS, ""),
    "5 labels, the paper's method": (5, "require r: tpr_gap <= 5% across g", ""),
    "2 labels, a binned group and a condition": (2, f"group x0 {{ bins = [0, 1] }}\n{ODDS} * x0 where x1 > 0", ""),
    "2 labels, points on 8 columns": (2, ODDS.replace("5%", "15%"), f"sees = [{', '.join(f'x{j}' for j in range(8))}]"),
}


def fitted(labels, rules, settings):
    table, random = people(ROWS, labels), np.random.default_rng(0)
    for j in range(8):
        table = table.append_column(f"x{j}", [random.normal(size=ROWS) + (table["g"].to_numpy() == "g1")])
    return fairspec.fit(policy(rules, "outcome = y", f"folds = 0, {settings}"), table), table


def each(call, items):
    """Return the seconds for one call: the best of three runs."""
    return min(timeit.repeat(lambda: list(map(call, items)), number=1, repeat=3)) / len(items)


def one_row_apply(repair, table):
    return each(repair.apply, [table[i : i + 1].to_pandas() for i in range(TABLES)])


def main():
    released = os.environ.get("RELEASED_PYTHON")
    header("Repair", "`decide`", "One-row `apply`", "The same in 0.2.0", "Its time over `decide`'s")
    for name, setting in SETTINGS.items():
        repair, table = fitted(*setting)
        ours, before = each(repair.decide, table[:CALLS].to_pylist()), ["", ""]
        if released and not setting[2]:
            path = os.pathsep.join(str(Path(__file__).parents[1] / part) for part in ("benchmarks", "tests"))
            seconds = float(subprocess.check_output([released, __file__, name], env=os.environ | {"PYTHONPATH": path}))
            before = [f"{seconds * 1e3:.1f} ms", f"{seconds / ours:.0f}×"]
        row(name, f"{ours * 1e6:.0f} µs", f"{one_row_apply(repair, table) * 1e3:.1f} ms", *before)


if __name__ == "__main__":
    print(one_row_apply(*fitted(*SETTINGS[sys.argv[1]])))
