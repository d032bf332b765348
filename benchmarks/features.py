"""Each kind of rule, a blind repair and a search for alternatives, through each interface, small and large.

FRAMES may name some kinds of frame, as in FRAMES="pandas Spark".
"""

import os

import numpy as np
import pandas as pd

import fairspec
import jobs
from measuring import FAIRSPEC, header, inside, row, scratch, whole
from statistics_speed import RACES, loans

SIZES = (2000, 1_000_000)
FRAMES = os.environ.get("FRAMES", " ".join(jobs.FRAMES)).split()
POLICY = """fairspec 1
data {{ outcome = repaid, prediction = approved, scores = {{ 1 = score }}, time = day, id = id }}
labels = [0, 1]
favourable = 1
group race {{ reference = white }}
group product
group version
group income {{ bins = [30, 50, 80] }}
group inferred {{ probabilities = "r_{{value}}" }}
{}
"""
RATIO = "require r: impact_ratio >= 90% across race"
JOBS = {
    "`given`": ("check", f"{RATIO} against reference given product"),
    "`per month`": ("check", f"{RATIO} per month"),
    "`smd`": ("check", "require r: smd(of = apr) <= 0.3 across race"),
    "`auc_gap`": ("check", "require r: auc_gap <= 5% across race"),
    "`any 3 of`": ("check", "require r: selection_gap <= 10% across any 3 of [race, product, income]"),
    "Inferred groups": ("check", "require r: impact_ratio >= 90% across inferred"),
    "`adjusting for`": ("check", f"{RATIO} below reference adjusting for log(income), product"),
    "`median_ratio`": ("check", "require r: median_ratio(of = income) >= 95% across race"),
    "`per stage`": ("check", f"{RATIO} per stage\nstages {{ first = score >= 0.2, last = approved == 1 }}"),
    "`per candidate`": ("check", f"{RATIO} per candidate\ncandidate low {{ prediction = 1 if score >= 0.3 else 0 }}"),
    "`paired by`": ("check", "require r: flip_rate <= 2% across version paired by test"),
    "`calibration_slope`": ("check", "require r: calibration_slope >= 0.8 across race"),
    "A blind `fit`": ("fit", f"{RATIO}\nrepair {{ sees = [income, product] }}"),
    "`alternatives`": ("alternatives", f"{RATIO}\nrepair {{ sees = [income, product] }}"),
}


def data_file(rows):
    frame, random = loans(rows), np.random.default_rng(1)
    race_i = frame.race.cat.codes.to_numpy()
    share_ig = random.dirichlet(np.ones(len(RACES)), rows) / 2 + np.eye(len(RACES))[race_i] / 2
    frame = frame.join(pd.DataFrame(share_ig, columns=[f"r_{race}" for race in RACES])).assign(
        id=random.permutation(rows),
        day=np.datetime64("2024-01-01") + random.integers(365, size=rows).astype("timedelta64[D]"),
        test=np.arange(rows) // 2,
        version=np.arange(rows) % 2,
        income=random.lognormal(4 - 0.1 * race_i, 0.5),
    )
    frame.to_parquet(path := scratch(f"loans-{rows}.parquet"))
    return path


def call(command, kind, path, policy):
    data, policy = jobs.frame(kind, path), fairspec.load(policy)
    job = fairspec.find_alternatives if command == "alternatives" else getattr(fairspec, command)
    return lambda: job(policy, data)


def main():
    paths = list(map(data_file, SIZES))
    header("Job", "Parquet, whole process", *FRAMES)
    for name, (command, rules) in JOBS.items():
        policy = scratch("feature.fair", POLICY.format(rules))
        output = ("-o", scratch("repair.json")) if command == "fit" else ()
        costs = [[whole(FAIRSPEC, command, policy, "--data", path, *output) for path in paths]]
        costs += [[inside(call, command, kind, path, policy) for path in paths] for kind in FRAMES]
        row(name, *(" / ".join(f"{cost.seconds:.2f}" for cost in pair) for pair in costs))
