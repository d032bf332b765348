"""`adjusting for` on a million rows in pandas, beside pyfixest; and its memory on ten million in Parquet.

statsmodels is not timed. It would need a column for each of the 200 categories, which pyfixest absorbs.
"""

import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import fairspec
from measuring import FAIRSPEC, header, row, whole

NUMBERS = [f"x{at}" for at in range(8)]
POLICY = """fairspec 1
data {{ prediction = approved }}
favourable = 1
group race {{ reference = white }}
report r: {} across race against reference adjusting for {}, branch
"""
MODELS = {"Least squares": "mean_gap(of = apr)", "Logistic": "impact_ratio"}


def loans(rows, seed=0):
    random = np.random.default_rng(seed)
    black = random.random(rows) < 0.2
    branch = random.integers(200, size=rows)
    columns = {name: random.normal(0.2 * black) for name in NUMBERS}
    merit = 0.3 * sum(columns.values()) + random.normal(0, 0.5, 200)[branch] - 0.3 * black
    return pd.DataFrame(
        {
            **columns,
            "race": pd.Categorical.from_codes(black.astype(int), ["white", "black"]),
            "branch": pd.Categorical.from_codes(branch, [f"b{at}" for at in range(200)]),
            "apr": 8 - 0.5 * merit + random.normal(0, 0.5, rows),
            "approved": (merit > random.logistic(size=rows)).astype(int),
        }
    )


def policy(criterion):
    return POLICY.format(criterion, ", ".join(NUMBERS))


def best(job, repeats=3):
    """Return the least time, and the job's answer."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        answer = job()
        times.append(time.perf_counter() - start)
    return min(times), answer


def speed(rows=1_000_000):
    import pyfixest

    frame = loans(rows)
    formula = f" ~ race + {' + '.join(NUMBERS)} | branch"
    peers = {
        "Least squares": lambda: pyfixest.feols(f"apr{formula}", frame, vcov="hetero", lean=True),
        "Logistic": lambda: pyfixest.feglm(f"approved{formula}", frame, family="logit", vcov="hetero", lean=True),
    }
    header(f"{rows:,} rows, 8 numbers and 200 categories", "fairspec", "pyfixest", "Times as fast")
    for model, criterion in MODELS.items():
        ours, report = best(lambda: fairspec.check(fairspec.parse(policy(criterion)), frame))  # noqa: B023
        with warnings.catch_warnings(action="ignore"):
            theirs, fitted = best(peers[model])
        coefficient = report.findings[0].details["coefficients"]["black"]["value"]
        assert abs(coefficient - fitted.coef()["race[T.black]"]) < 1e-5
        row(model, f"{ours:.2f} s", f"{theirs:.2f} s", f"{theirs / ours:.1f}")


def memory(millions=10):
    header(f"{millions}M rows in Parquet, whole command", "Cost")
    with tempfile.TemporaryDirectory() as folder:
        data, rules = Path(folder, "loans"), Path(folder, "loans.fair")
        data.mkdir()
        for seed in range(millions):
            loans(1_000_000, seed).to_parquet(data / f"{seed}.parquet")
        for model, criterion in MODELS.items():
            rules.write_text(policy(criterion))
            row(model, whole(FAIRSPEC, "check", str(rules), "--data", str(data)))


def main():
    speed()
    print()
    memory()
