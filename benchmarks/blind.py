"""A repair that does not see the group: its accuracy and time beside the peers', and whether its gap holds."""

import time
from importlib.util import find_spec

import numpy as np
import pandas as pd

import blind_cases as cases
import fairspec
from measuring import header, row

SPLITS, SIMULATIONS = 10, 200
LIMITS = 0.02, 0.05, 0.08


def policy(data, group, rule, repair="margin = 0, folds = 0"):
    return fairspec.parse(
        f'fairspec 1\ndata {{ outcome = outcome, scores = "p_{{label}}", id = id }}\n'
        f"group {group}\nprotect {group}\n"
        f"require fair: {rule} across {group}\nrepair {{ sees = [{', '.join(cases.inputs(data))}], {repair} }}\n"
    )


def repaired(fit, group, limit):
    """Return a function from people to decisions, as the peers' are."""
    repair = fairspec.fit(policy(fit, group, f"selection_gap <= {limit}"), fit)
    labels = [column[2:] for column in cases.scores(fit)]
    return lambda data: repair.apply(data.drop(columns=group)).decision.map(labels.index).to_numpy(int)


def accuracy():
    """Ours is read off the line through its three limits, at the peer's held-out gap."""
    has_peer, ahead = find_spec("oxonfair"), []
    print(f"Held-out accuracy / gap, as the mean of {SPLITS} resplits.\n")
    header("Inputs, group", "At a limit of 5%", "OxonFair", "At OxonFair's gap")
    for name, group in cases.CASES:
        splits = [cases.halves(cases.load(name, group), group, seed) for seed in range(SPLITS)]
        ours = np.mean(
            [
                [cases.judged(test, group, repaired(fit, group, limit)(test)) for limit in LIMITS]
                for fit, test in splits
            ],
            axis=0,
        )
        cells = ["not installed", ""]
        if has_peer:
            its = np.mean([cases.judged(test, group, cases.oxonfair(fit, group)(test)) for fit, test in splits], axis=0)
            reached = np.interp(its[1], ours[:, 1], ours[:, 0])
            ahead.append(reached - its[0])
            cells = ["{:.4f} / {:.3f}".format(*its), f"{reached:.4f} ({100 * ahead[-1]:+.2f} points)"]
        row(f"`{name}`, {group}", "{:.4f} / {:.3f}".format(*ours[1]), *cells)
    if ahead:
        row("Mean", "", "", f"{100 * np.mean(ahead):+.2f} points")
    fit, test = cases.halves(cases.load("acs", "sex"), "sex", 0)
    before = cases.judged(test, "sex", test[cases.scores(test)].to_numpy().argmax(axis=1))
    after = cases.judged(test, "sex", repaired(fit, "sex", 0.02)(test))
    print("\nFive labels (`acs`, sex, 2%): from {:.4f} / {:.3f} to {:.4f} / {:.3f}.\n".format(*before, *after))


def seconds(work, *arguments):
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def speed():
    fit, _ = cases.halves(cases.load("adult", "sex"), "sex", 0)
    million = fit.sample(1_000_000, replace=True, random_state=0).assign(id=np.arange(1_000_000))
    peers = [
        ("fairlearn", "`ExponentiatedGradient`", fit, cases.exponentiated_gradient),
        ("oxonfair", "OxonFair, with one group model", million, lambda *arguments: cases.oxonfair(*arguments, folds=0)),
    ]
    header("Rows", "fairspec", "Peer", "Its time", "Ratio")
    for module, name, data, peer in peers:
        ours = min(seconds(repaired, data, "sex", cases.LIMIT) for _ in range(2))
        its = seconds(peer, data, "sex") if find_spec(module) else None
        row(
            f"{len(data):,}",
            f"{ours:.2f} s",
            name,
            *([f"{its:.1f} s", f"{its / ours:.1f}"] if its else ["not installed", ""]),
        )


def simulated(rows, seed, groups):
    """Three of eight inputs say something of the group, which also shifts the score. The scores are true."""
    random = np.random.default_rng(seed)
    group_i = random.integers(groups, size=rows)
    input_ji = random.normal(size=(8, rows)) + np.outer([1, 0.6, -0.4, 0, 0, 0, 0, 0], group_i / (groups - 1))
    truth_i = 1 / (1 + np.exp(-(1.2 * input_ji[0] + 0.8 * input_ji[3] + random.normal(size=rows) - 0.8)))
    columns = {f"x_{j}": input_i for j, input_i in enumerate(input_ji)}
    outcome_i = np.where(random.random(rows) < truth_i, "yes", "no")
    scores = {"p_no": 1 - truth_i, "p_yes": truth_i}
    return pd.DataFrame({"id": np.arange(rows), "g": group_i, "outcome": outcome_i, **columns, **scores})


def true_value(criterion, people, accepted_i):
    weight_i = people.p_yes if criterion.startswith("tpr") else pd.Series(1.0, people.index)
    rate_g = (weight_i * accepted_i).groupby(people.g).sum() / weight_i.groupby(people.g).sum()
    return rate_g.min() / rate_g.max() if "ratio" in criterion else np.ptp(rate_g)


def guarantee():
    print()
    header("Rule", "Groups", "Rows", "Fits where the data suffices", "Of those, truly within the limit")
    for criterion, direction, limit, groups, rows in [
        ("selection_gap", "<=", 0.08, 2, 4000),
        ("tpr_gap(label = yes)", "<=", 0.08, 3, 12_000),
        ("impact_ratio(label = yes)", ">=", 0.8, 2, 4000),
    ]:
        everyone, held = simulated(200_000, 10**6, groups), []
        for seed in range(SIMULATIONS):
            data = simulated(rows, seed, groups)
            repair = fairspec.fit(policy(data, "g", f"{criterion} {direction} {limit}", "folds = 0"), data)
            if repair.summary["data_suffices"]:
                value = true_value(criterion, everyone, repair.apply(everyone).decision == "yes")
                held.append(value <= limit if direction == "<=" else value >= limit)
        share = f"{np.mean(held):.1%}" if held else ""
        row(f"`{criterion} {direction} {limit:.0%}`", groups, f"{rows:,}", f"{len(held)} of {SIMULATIONS}", share)


def main():
    if cases.AUDITS.exists():
        accuracy()
        speed()
    else:
        print("Skipped the real cases: the reference data is not beside this checkout.")
    guarantee()
