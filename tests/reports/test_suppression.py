"""No sum or difference of a report's figures gives a hidden one."""

import itertools
import json
import random

import numpy as np
import pandas as pd
import pytest

import fairspec
from fairspec import checking
from fairspec.audit import suppression
from fairspec.reports.formats import installed
from support import write

HEAD = """fairspec 1
data { prediction = hired, outcome = good }
favourable = yes
group race
group sex
group minority { column = race, recode = { yes = race != white, no = race == white } }
"""
CLAUSES = [
    *("across race", "across sex", "across race * sex", "across minority"),
    *("across race per site", "across sex per site", "across race * sex per site"),
    *("across sex where race != native", "across race where site == north"),
]
CONDITIONS = {
    "race != native": lambda kinds: kinds.race != "native",
    "site == north": lambda kinds: kinds.site == "north",
}


def staff(draw, races=("white", "black", "asian"), few=None):
    """Every kind of person is there in numbers, but for a few who are `native`."""
    kinds = list(itertools.product(races, "fm", ("north", "south")))
    rows = [kind for kind in kinds for _ in range(draw.randint(15, 80))]
    rows += [("native", draw.choice("fm"), draw.choice(("north", "south"))) for _ in range(few or draw.randint(1, 9))]
    frame = pd.DataFrame(rows, columns=["race", "sex", "site"])
    frame["pay"] = [round(draw.gauss(60_000, 12_000)) for _ in rows]
    for column in ("hired", "good"):
        frame[column] = [draw.choice(["yes", "no"]) for _ in rows]
    return frame


def members(kinds, finding, group):
    """Return which kinds of people a figure is of."""
    chosen = CONDITIONS[finding.where](kinds) if finding.where else pd.Series(True, kinds.index)
    for name, value in [*zip(finding.across, group.split(" × ")), *finding.parts.items()]:
        chosen &= kinds[name] == value
    return chosen.to_numpy(float)


def recoverable(report, frame):
    """Return the hidden figures that are in the span of the exact ones, for one who knows everybody's groups."""
    frame = frame.assign(minority=np.where(frame.race == "white", "no", "yes"))
    kinds = frame.groupby(list(frame.columns.difference(["pay", "hired", "good"]))).size().rename("size").reset_index()
    known, hidden = [], {}
    for finding in report.findings:
        for rate in finding.rates:
            if rate.hidden:
                hidden[finding.rule, finding.per, rate.group] = members(kinds, finding, rate.group)
            elif rate.rate is not None and not rate.rounded_to:
                known.append(members(kinds, finding, rate.group))
        if finding.pair and finding.value in (finding.lower, finding.upper) and finding.comparison != "ratio":
            one, other = (members(kinds, finding, group) for group in (finding.pair.group, finding.pair.against))
            is_rounded = any(rate.rounded_to for rate in finding.rates if rate.group in vars(finding.pair).values())
            if not is_rounded:
                known.append(one / (one @ kinds["size"]) - other / (other @ kinds["size"]))
    rank = np.linalg.matrix_rank(known)
    return [name for name, figure in hidden.items() if np.linalg.matrix_rank([*known, figure]) == rank]


def random_audit(seed):
    draw = random.Random(seed)
    criterion = draw.choice(["mean_gap(of = pay)", "impact_ratio", "selection_gap"])
    rules = [
        f"report r{at}: {criterion} {clause}" for at, clause in enumerate(draw.sample(CLAUSES, draw.randint(2, 5)))
    ]
    evidence = f"evidence {{ min_size = {draw.choice([1, 10])} }}"
    frame = staff(draw, races=("white", "black", "asian")[: draw.choice([2, 3])])
    return fairspec.parse("\n".join([HEAD, evidence, *rules])), frame


def test_linear_algebra_recovers_no_hidden_figure(monkeypatch):
    at_risk = 0
    for policy, frame in map(random_audit, range(12, 30)):
        report = fairspec.check(policy, frame)
        assert recoverable(report, frame) == []
        with monkeypatch.context() as patch:
            patch.setattr(checking, "suppress", lambda findings, policy, scopes: findings)
            exact = fairspec.check(policy, frame)
        at_risk += bool(recoverable(exact, frame))
        assert [finding.verdict for finding in report.findings] == [finding.verdict for finding in exact.findings]
        for shown, true in zip(report.findings, exact.findings):
            assert shown.lower <= true.lower <= true.upper <= shown.upper
    assert at_risk >= 10  # the attack works where nothing is suppressed


def check(rules, frame):
    return fairspec.check(fairspec.parse(HEAD + rules), frame)


@pytest.mark.parametrize("seed", range(5))
def test_a_rounded_rate_fits_one_person_more_and_one_fewer(seed):
    frame = staff(random.Random(seed), few=1)
    (by_race, _) = check("report r: impact_ratio across race, sex", frame).findings
    (rate,) = (rate for rate in by_race.rates if rate.rounded_to)
    hired = frame[frame.race == rate.group].hired == "yes"
    assert (rate.count, rate.p_value, rate.deviations, rate.shortfall) == (None, None, None, None)
    for count in (hired.sum() - 1, hired.sum(), hired.sum() + 1):
        assert abs(count / len(hired) - rate.rate) <= rate.rounded_to / 2 + 1e-12


def test_a_group_that_does_not_set_the_value_is_rounded_first():
    frame = staff(random.Random(1), few=1)
    by_race, by_sex = check("report r: mean_gap(of = pay) across race, sex", frame).findings
    means = frame[frame.race != "native"].groupby("race").pay.mean().sort_values()
    assert [rate.group for rate in by_race.rates if rate.rounded_to] == [means.index[1]]
    assert by_race.value == pytest.approx(means.iloc[2] - means.iloc[0])
    assert not any(rate.rounded_to for rate in by_sex.rates)


@pytest.mark.parametrize(
    "rules",
    [
        "report r: mean_gap(of = pay) across race",
        "report r: mean_gap(of = pay) across race\nreport s: impact_ratio across sex",
        "evidence { hide_below = 0 }\nreport r: mean_gap(of = pay) across race, sex",
    ],
)
def test_nothing_is_rounded_where_nothing_could_be_subtracted(rules):
    report = check(rules, staff(random.Random(1), few=1))
    assert not any(rate.rounded_to for finding in report.findings for rate in finding.rates)


def test_no_format_has_the_exact_figure_of_a_rounded_group():
    frame = staff(random.Random(2), races=("white", "black"), few=1)
    report = check("report r: mean_gap(of = pay) across race, sex", frame)
    (rate,) = (rate for finding in report.findings for rate in finding.rates if rate.rounded_to)
    exact = frame[(frame.race == rate.group) | (frame.sex == rate.group)].pay.mean()
    outputs = [one.render([report.to_dict()]) for one in installed().values()]
    for output in [*outputs, str(report), report.to_frame().to_csv(), repr(report.findings)]:
        assert f"{exact:,.0f}" not in output
        assert f"{int(exact)}." not in output


@pytest.mark.parametrize(("limit", "verdict", "bounds"), [(1000, "fail", [1000, None]), (10**6, "pass", [None, 10**6])])
def test_a_value_that_a_hidden_group_sets_is_only_placed_on_one_side_of_the_limit(limit, verdict, bounds):
    frame = staff(random.Random(3), few=1)
    frame.loc[frame.race == "native", "pay"] = 31_234
    report = check(f"evidence {{ min_size = 1 }}\nrequire r: mean_gap(of = pay) <= {limit} across race", frame)
    (finding,) = report.to_dict()["findings"]
    assert (finding["verdict"], finding["value"], [finding["lower"], finding["upper"]]) == (verdict, None, bounds)
    assert "is hidden, as it would give away a figure for fewer than 5 people" in finding["summary"]
    gap = frame[frame.race != "native"].groupby("race").pay.mean().max() - 31_234
    assert str(int(gap)) not in json.dumps(finding)


def test_the_rate_of_those_with_the_other_outcome_does_not_complete_a_hidden_one():
    frame = staff(random.Random(4), few=9)
    frame = pd.concat([frame, *[frame[frame.race == "native"]] * 6], ignore_index=True)
    native = frame.index[frame.race == "native"]
    frame.loc[native, "good"] = ["yes"] * 2 + ["no"] * (len(native) - 2)
    rules = [f"report {name}: {name}(label = yes) across race" for name in ("tpr", "fpr", "selection_rate")]
    counts = [
        next(rate.count for rate in finding.rates if rate.group == "native")
        for finding in check("\n".join(rules), frame).findings
    ]
    assert counts[0] is None
    assert None in counts[1:]


def test_a_hidden_part_of_a_sum_is_not_the_sum_minus_the_other_part():
    frame = staff(random.Random(5), few=1).query("race != 'native'").reset_index(drop=True)
    frame["bonus"] = np.where(frame.sex == "m", 2000 + frame.index, 0)
    frame.loc[frame.index[frame.sex == "f"][0], "bonus"] = 715
    rules = """column total { sum = [pay, bonus] }
require all: mean_ratio(of = total) >= 90% across sex
report basic: mean_ratio(of = pay) across sex
report extra: mean_ratio(of = bonus) across sex where bonus > 0"""
    total, basic, extra = (finding.rates[0] for finding in check(rules, frame).findings)
    assert (total.group, extra.hidden) == ("f", True)
    assert (total.rounded_to, bool(basic.rounded_to)) == (None, True)  # the rule with a limit stays exact


def test_a_group_that_a_search_names_is_not_the_one_that_is_rounded():
    frame = staff(random.Random(1), few=1)
    frame.loc[frame.race == "black", "pay"] += 6000
    frame.loc[frame.race == "white", "pay"] -= 1500
    rules = "report r: mean_gap(of = pay) across race\nreport s: mean_gap(of = pay) across any 1 of [race, sex]"
    by_race, search = check(rules, frame).findings
    (rounded,) = (rate.group for rate in by_race.rates if rate.rounded_to)
    named = [subgroup["where"] for subgroup in [*search.subgroups, search.details["sets_value"]]]
    assert "race == black" in named
    assert f"race == {rounded}" not in named


def test_a_rule_that_hides_nothing_stays_exact_and_what_it_shows_is_not_protected():
    write("open.fair", "fairspec 1\nevidence { hide_below = 0 }\nreport all: impact_ratio across race, sex")
    policy = write("p.fair", f'{HEAD}import "open.fair"\nrequire r: impact_ratio >= 80% across race, sex')
    report = fairspec.check(policy, staff(random.Random(1), few=1))
    assert any(rate.hidden for finding in report.findings for rate in finding.rates)
    assert not any(rate.rounded_to for finding in report.findings for rate in finding.rates)


@pytest.mark.parametrize("seed", range(6))
def test_a_table_by_division_does_not_give_away_a_department(seed, monkeypatch):
    draw = random.Random(seed)
    departments = [f"d{at}" for at in range(6)]
    sizes = {(department, sex): draw.randint(15, 60) for department in departments for sex in "fm"}
    sizes[draw.choice(departments), "f"] = 1
    frame = pd.DataFrame([kind for kind, size in sizes.items() for _ in range(size)], columns=["department", "sex"])
    frame["division"] = [f"v{int(department[1]) % 3}" for department in frame.department]
    frame["pay"] = [round(draw.gauss(60_000, 12_000)) for _ in frame.index]
    frame = frame.assign(race="white", hired="yes", good="yes")
    rules = "report a: mean_gap(of = pay) across sex per department\n"
    rules += "report b: mean_gap(of = pay) across sex per division\n"
    assert not recoverable(check(rules, frame), frame)
    monkeypatch.setattr(suppression, "round_against_differences", lambda families, scopes: None)
    assert recoverable(check(rules, frame), frame)
