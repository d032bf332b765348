"""Repairs of real scores with default settings: fitted on one half, and judged on the other."""

import numpy as np

import fairspec
from measuring import REFERENCE, header, row

CASES = [
    ("adult_income_logreg.csv", "sex"),
    ("adult_income_logreg.csv", "race"),
    ("adult_income_naivebayes_tied.csv", "sex"),
    ("adult_marital_gboost.parquet", "sex"),
    ("adult_education_tree_tied.parquet", "sex"),
    ("adult_occupation_logreg.parquet", "sex"),
    ("acs_income5_gboost.parquet", "sex"),
    ("acs_income5_gboost.parquet", "race"),
]


def policy(group, limit=0.02, outcomes=True, repair=""):
    data = 'scores = "p_{label}", id = id, prediction = argmax(scores)' + ", outcome = outcome" * outcomes
    rules = f"require gap: tpr_gap <= {limit} across {group}\nreport accuracy: accuracy_gap across {group}"
    return fairspec.parse(f"fairspec 1\ndata {{ {data} }}\ngroup {group}\n{rules}\nrepair {{ {repair} }}")


def judged(group, data, repair, where=None):
    """Return the accuracy and the gap."""
    gap, accuracy = fairspec.check(policy(group), data, where=where, repair=repair).findings
    return sum(rate.count for rate in accuracy.rates) / accuracy.rows.used, gap.lower


def main():
    if not REFERENCE.exists():
        return print("Skipped: the reference data is not beside this checkout.")
    header("Scores, group", "Highest score", "The paper's method", "Defaults")
    results = []
    for name, group in CASES:
        written = (policy(group, outcomes=False, repair="margin = 0"), policy(group))
        repairs = [None, *(fairspec.fit(one, REFERENCE / name, where="split == fit") for one in written)]
        results.append([judged(group, REFERENCE / name, repair, "split == test") for repair in repairs])
        row(f"`{name.partition('.')[0]}`, {group}", *(f"{accuracy:.3f} / {gap:.3f}" for accuracy, gap in results[-1]))
    row("Mean", *(f"{accuracy:.3f} / {gap:.3f}" for accuracy, gap in np.mean(results, axis=0)))
