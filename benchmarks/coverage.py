"""How often each kind of interval holds the truth, by simulation."""

import pandas as pd

from measuring import REFERENCE, header, row
from surveys import (
    AMOUNTS,
    BY_ROWS,
    CASES,
    DESIGNS,
    USUAL,
    against_the_usual,
    coverage,
    coverage_by_rows,
    ever_decided,
    missed_above,
    missed_under_heavy_weights,
)

_REAL = {"hourly wages": ("cps_earnings", "outcome"), "applicants' incomes": ("hmda_inputs", "x_income_k")}


def amounts():
    """Add the real amounts, if the reference data is beside this checkout."""
    found = dict(AMOUNTS)
    for name, (file, column) in _REAL.items():
        if (path := REFERENCE.parent / "audits" / f"{file}.parquet").exists():
            values = pd.read_parquet(path)[column].dropna().to_numpy(float)
            found[name] = (lambda random, size, values=values: random.choice(values, size)), values.mean()
    return found


def widths(trials):
    every = amounts()
    columns = [(name, people) for name in ("normal", "hourly wages") if name in every for people in (200, 2000)]
    header("Coverage, and width over the usual interval's", *(f"{name}, {people:,}" for name, people in columns))
    for name in USUAL:
        found = [against_the_usual(name, every[amount][0], people, trials) for amount, people in columns]
        row(f"`{name}`", *(f"{covered:.1%}, {width:.2f}" for covered, width in found))


def tails(trials, sizes=(15, 50, 200, 2000)):
    header("A mean's upper bound: under the truth, and absent", *(f"{people:,} people" for people in sizes))
    for name, amount in amounts().items():
        row(name, *("{:.1%}, {:.0%}".format(*missed_above(*amount, people, trials)) for people in sizes))


def by_rows(trials):
    columns = [*((design, 100) for design in DESIGNS), ("plain", 30)]
    header(f"95% interval; {trials:,} samples", *(f"{design}, {people} a group" for design, people in columns))
    for rule in BY_ROWS:
        row(f"`{rule}`", *(f"{coverage_by_rows(rule, *column, trials):.1%}" for column in columns))


def main(trials=300):
    for section in (widths, tails, by_rows):
        section(4 * trials)
        print()
    header(f"95% interval; {trials:,} samples of 3 × 100 people", *DESIGNS)
    for case in CASES:
        row(f"`{case}`", *(f"{1 - sum(coverage(case, design, 100, trials)):.1%}" for design in DESIGNS))
    print()
    header("A gap at its limit; 365 daily looks", "Ever passes", "Ever fails")
    for daily in (5, 100):
        row(f"`sequential`, {daily} a group a day", *(f"{share:.1%}" for share in ever_decided(2 * trials, 365, daily)))
    row("Fixed, 100 a group a day", *(f"{share:.1%}" for share in ever_decided(trials // 3, 365, 100, False)))
    print()
    header("Heavy people", "People in a group", "Upper bound under the truth", "With `accept = [heavy-weights]`")
    for share, weight, people in ((0.02, 20, 100), (0.005, 50, 400), (0.005, 50, 100)):
        missed = missed_under_heavy_weights(share, weight, people, trials)
        row(f"{share:.1%} weigh {weight}", people, *(f"{share:.1%}" for share in missed))
