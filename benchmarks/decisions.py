"""Stages, candidates, periods and matched pairs: what more findings cost, and how well paired intervals hold."""

import sys

import numpy as np
import pandas as pd
from scipy import special, stats

import fairspec
from measuring import FAIRSPEC, header, inside, row, scratch, whole

RUNS = 1_000
ROWS = 1_000_000


def policy(*lines, data="prediction = z"):
    return "\n".join(["fairspec 1", f"data {{ {data} }}", "group g", *lines, ""])


def applicants(rows):
    """Five tests, each blank for whoever failed an earlier one, and twenty models' scores."""
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"g": random.choice(list("abcde"), rows)})
    reached = np.ones(rows, bool)
    for stage in range(5):
        frame[f"test{stage}"] = np.where(reached, random.normal(80, 12, rows).round(), np.nan)
        reached &= frame[f"test{stage}"] >= 70
    merit = random.normal(size=rows)
    return frame.assign(**{f"p{at}": special.expit(merit + random.normal(0, 0.3, rows)) for at in range(20)})


def pairs(rows):
    random = np.random.default_rng(0)
    log_odds = random.normal(0, 3, rows // 2).repeat(2)
    decision = np.where(random.logistic(size=rows) < log_odds, "yes", "no")
    return pd.DataFrame({"case": np.arange(rows) // 2, "g": ["a", "b"] * (rows // 2), "z": decision})


def checking(path, text):
    frame, parsed = pd.read_parquet(path), fairspec.parse(text)
    return lambda: fairspec.check(parsed, frame)


def costs():
    rule = "require r: impact_ratio(label = yes) >= 80% across g"
    model = "prediction = yes if p0 >= 0.5 else no"
    stages = f"stages {{ {', '.join(f's{at} = test{at} >= 70' for at in range(5))} }}"
    cut_offs = [f"candidate c{at} {{ prediction = yes if p0 >= {at / 21:.3f} else no }}" for at in range(1, 20)]
    challengers = [f"candidate c{at} {{ prediction = yes if p{at} >= 0.5 else no }}" for at in range(1, 20)]
    paired = (
        "require gap: selection_gap(label = yes) <= 2% across g paired by case",
        "require flips: flip_rate <= 2% across g paired by case",
    )
    applicants(ROWS).to_parquet(wide := scratch("applicants.parquet"))
    pairs(2 * ROWS).to_parquet(long := scratch("pairs.parquet"))
    one_stage = policy(rule, data="prediction = yes if test0 >= 70 else no")
    jobs = {
        "Five stages": (wide, one_stage, policy(stages, "require r: impact_ratio >= 80% across g per stage", data="")),
        "Twenty cut-offs": (wide, policy(rule, data=model), policy(*cut_offs, f"{rule} per candidate", data=model)),
        "Twenty models": (wide, policy(rule, data=model), policy(*challengers, f"{rule} per candidate", data=model)),
        "A million pairs, gap and flips": (long, policy(rule), policy(*paired)),
    }
    header("Job", "Command, on Parquet", "Over one plain rule", "Python, on pandas", "Over one plain rule")
    for name, (path, *texts) in jobs.items():
        cells = []
        commands = [whole(FAIRSPEC, "check", scratch("p.fair", text), "--data", path) for text in texts]
        for one, many in (commands, [inside(checking, path, text) for text in texts]):
            cells += [many, f"{many.seconds / one.seconds:.2f}"]
        row(name, *cells)


def days():
    day, group, decision = np.indices((1_800, 250, 2)).reshape(3, -1)
    frame = pd.DataFrame({"day": np.datetime64("2020-01-01") + day, "g": group, "z": decision})
    frame.assign(n=np.random.default_rng(0).integers(20, 60, len(frame))).to_parquet(path := scratch("days.parquet"))
    text = policy(
        "require r: impact_ratio(label = 1) >= 80% across g per day", data="prediction = z, time = day, count = n"
    )
    header("Job", "Command, on Parquet")
    row("1,800 days by 250 groups", whole(FAIRSPEC, "check", scratch("days.fair", text), "--data", path))


def simulate(random, cases, runs, shift, spread):
    """Return each row's log odds, as simulation × case × group × run."""
    case_odds = random.normal(-0.5, spread, (RUNS, cases, 1, 1))
    return np.broadcast_to(case_odds + np.array([[0], [shift]]), (RUNS, cases, 2, runs))


def findings(values, rule, data="prediction = z"):
    simulation, case, group, _ = np.indices(values.shape).reshape(4, -1)
    frame = pd.DataFrame({"simulation": simulation, "case": simulation * values.shape[1] + case})
    frame = frame.assign(g=np.array(["a", "b"])[group], z=values.ravel())
    text = policy(f"{rule} across g paired by case per simulation", data=data)
    return fairspec.check(fairspec.parse(text), frame).findings


def second_against_first(finding, ratio):
    rate = next(rate for rate in finding.rates if rate.against)
    low, high = rate.comparison_interval
    if rate.group == "b":
        return low, high
    return (1 / high, 1 / low) if ratio else (-high, -low)


def coverage():
    """The usual interval is Student's t on the cases' differences, and for a ratio on their linear parts."""
    random = np.random.default_rng(0)
    header("Design", "Figure", "Covers", "Width over the usual", "The usual covers")
    for cases, runs, shift, spread in [(200, 1, 0.5, 3), (500, 1, 0, 60), (1000, 1, 0.5, 3), (200, 5, 0.5, 3)]:
        log_odds = simulate(random, cases, runs, shift, spread)
        noise = random.logistic(size=log_odds.shape)
        decided = (noise < log_odds).astype(int)
        grid = stats.norm.ppf(np.linspace(0, 1, 200_001)[1:-1], -0.5, spread)
        first, second = special.expit(grid).mean(), special.expit(grid + shift).mean()
        figures = {
            "selection_gap(label = 1)": (decided, second - first),
            "impact_ratio(label = 1)": (decided, second / first),
            "mean_gap(of = z)": (log_odds + noise, shift),
        }
        for name, (values, truth) in figures.items():
            ratio = "ratio" in name
            found = findings(values, f"report r: {name}", "" if "mean" in name else "prediction = z")
            ours = np.array([second_against_first(finding, ratio) for finding in found]).T
            usual = usual_interval(values.mean(axis=3), ratio)
            covers = [np.mean((low <= truth) & (truth <= high)) for low, high in (ours, usual)]
            width = np.mean(ours[1] - ours[0]) / np.mean(usual[1] - usual[0])
            design = f"{cases:,} cases × {runs} runs, {np.mean(decided[:, :, 0] != decided[:, :, 1]):.0%} flip"
            row(design, f"`{name}`", f"{covers[0]:.1%}", f"{width:.2f}", f"{covers[1]:.1%}")


def usual_interval(mean_scg, ratio):
    if ratio:
        centre = np.log(mean_scg[..., 1].mean(axis=1) / mean_scg[..., 0].mean(axis=1))
        mean_scg = mean_scg / mean_scg.mean(axis=1, keepdims=True)
    difference_sc = mean_scg[..., 1] - mean_scg[..., 0]
    reach = stats.t.ppf(0.975, difference_sc.shape[1] - 1) * stats.sem(difference_sc, axis=1)
    if ratio:
        return np.exp([centre - reach, centre + reach])
    return difference_sc.mean(axis=1) + np.array([-reach, reach])


def flips():
    random = np.random.default_rng(1)
    header("Design", "Shift in log odds", "The flip rule fails", "Its interval covers")
    for cases, runs, shift in [(50, 2, 0), (200, 2, 0), (200, 5, 0), (200, 5, 1), (200, 5, 2)]:
        log_odds = simulate(random, cases, runs, shift, 3)
        found = findings((random.logistic(size=log_odds.shape) < log_odds).astype(int), "require r: flip_rate <= 2%")
        grid = stats.norm.ppf(np.linspace(0, 1, 200_001)[1:-1], -0.5, 3)
        first, second = special.expit(grid), special.expit(grid + shift)
        truth = np.mean(first * (1 - second) + second * (1 - first))
        fails = np.mean([finding.verdict == "fail" for finding in found])
        covers = np.mean([finding.interval[0] <= truth <= finding.interval[1] for finding in found])
        row(f"{cases} cases × {runs} runs", shift, f"{fails:.1%}", f"{covers:.1%}")


def main():
    for part in (costs, days, coverage, flips):
        if part.__name__ in sys.argv[1:] or __name__ != "__main__" or not sys.argv[1:]:
            part()


if __name__ == "__main__":
    main()
