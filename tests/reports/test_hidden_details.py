"""What a finding shows beside its groups' figures gives no hidden figure away."""

import json
import random

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import fairspec

HEAD = """fairspec 1
data { outcome = ill, prediction = yes if risk > 0.5 else no, scores = { yes = risk } }
labels = [no, yes]
group race { reference = white }
group sex
"""
SALARY = 98_765
SIX_SALARIES = (31_234, 45_678, 51_111, 58_321, 64_987, SALARY)


def staff(*salaries, means=(("white", 66_000), ("black", 54_000), ("asian", 60_000))):
    """Return 120 people of each large race, and last a `native` woman who is ill for each of the salaries."""
    draw = random.Random(0)
    rows = [(race, sex, round(draw.gauss(mean, 12_000))) for race, mean in means for sex in "fm" * 60]
    frame = pd.DataFrame([*rows, *(("native", "f", salary) for salary in salaries)], columns=["race", "sex", "pay"])
    frame["years"] = [draw.randint(0, 20) for _ in frame.index]
    frame["risk"] = [round(draw.uniform(0.05, 0.95), 3) for _ in frame.index]
    frame["ill"] = ["yes" if draw.random() < risk else "no" for risk in frame.risk]
    frame.loc[frame.race == "native", "ill"] = "yes"
    return frame.assign(site=np.where(frame.race == "native", "west", "north"))


def check(rules, frame, evidence=""):
    return fairspec.check(fairspec.parse(f"{HEAD}evidence {{ {evidence} }}\n{rules}"), frame)


def findings(rules, frame, evidence=""):
    return check(rules, frame, evidence).to_dict()["findings"]


def salary_from_deviation(finding):
    """Take the other groups' squares from everyone's. The shorter side of a mean's interval is Student's."""
    rates = [rate for rate in finding["rates"] if rate["group"] != "native"]
    size_g, mean_g, ends_g = (np.array([rate[key] for rate in rates]) for key in ("among", "rate", "interval"))
    error_g = abs(ends_g - mean_g[:, None]).min(axis=1) / stats.t.ppf(0.975, size_g - 1)
    size, mean = size_g.sum(), np.average(mean_g, weights=size_g)
    squares = size_g @ ((size_g - 1) * error_g**2 + (mean_g - mean) ** 2)
    return mean + np.sqrt(abs(finding["details"]["deviation"] ** 2 * size - squares) * (size + 1) / size)


def test_the_standard_deviation_of_everyone_does_not_give_a_hidden_salary():
    rule = "report r: smd(of = pay) across race"
    (exact,), (shown,) = (findings(rule, staff(SALARY), f"hide_below = {least}") for least in (0, 5))
    assert salary_from_deviation(exact) == pytest.approx(SALARY)
    assert abs(salary_from_deviation(shown) - SALARY) > 5000
    assert shown["value"] == exact["value"]


ADJUSTED = """report r: mean_gap(of = pay) across race against reference adjusting for years
report s: mean_gap(of = pay) across sex"""


def test_a_coefficient_does_not_give_back_a_rounded_mean():
    finding, _ = findings(ADJUSTED, staff(SALARY))
    assert [rate["group"] for rate in finding["rates"] if rate["rounded_to"]] == ["asian"]
    assert list(finding["details"]["coefficients"]) == ["black"]


def test_the_crude_gap_of_another_group_does_not_give_back_a_rounded_reference():
    frame = staff(SALARY, means=[("white", 66_000), ("white", 66_000), ("black", 54_000)])
    finding, _ = findings(ADJUSTED, frame)
    assert [rate["group"] for rate in finding["rates"] if rate["rounded_to"]] == ["white"]
    means = frame.groupby("race").pay.mean()
    assert str(int(means["white"] - means["black"])) not in json.dumps(finding)


def test_the_gap_before_adjusting_is_left_out_if_a_hidden_group_could_set_it():
    rule = "report r: mean_gap(of = pay) across race given site"
    frame = staff(SALARY)
    means = frame.groupby("race").pay.mean()
    report = check(rule, frame, "census = true")
    assert "crude" not in report.findings[0].details
    assert f"{SALARY - means['black']:,.0f}" not in str(report)
    (too_few_to_judge,) = findings(rule, frame)
    assert too_few_to_judge["details"]["crude"] == pytest.approx(means["white"] - means["black"])


def test_the_gap_before_adjusting_does_not_give_back_a_rounded_mean():
    frame = staff(SALARY).assign(site="north")
    seniors = frame.index[frame.race == "asian"][:50]
    frame.loc[seniors, ["site", "pay"]] = "east", 150_001
    frame.loc[[0, 1, 120, 121], ["site", "pay"]] = "east", 150_001
    rules = "report r: mean_gap(of = pay) across race given site\nreport s: mean_gap(of = pay) across sex"
    finding, _ = findings(rules, frame)
    assert [rate["group"] for rate in finding["rates"] if rate["rounded_to"]] == ["asian"]
    means = frame.groupby("race").pay.mean()
    assert str(int(means["asian"] - means["black"])) not in json.dumps(finding)


BENEFIT = "net_benefit(label = yes, at = 20%)"
EVENTS = "observed_expected(label = yes)"


@pytest.mark.parametrize(("salaries", "guides"), [([], ["Treat everyone", "Treat no one"]), ([1], ["Treat no one"])])
def test_the_curve_for_treating_everyone_is_left_out_where_it_counts_a_hidden_group(salaries, guides):
    (finding,) = findings(f"report r: {BENEFIT} across race", staff(*salaries))
    assert [guide["name"] for guide in finding["details"]["curves"]["guides"]] == guides


def events(finding):
    """Return the events of the large groups together, as far as the finding shows them."""
    sizes = {rate["group"]: rate["among"] for rate in finding["rates"] if rate["group"] != "native"}
    if finding["criterion"] == "tpr":
        return sum(sizes.values())
    rows = [row for row in finding["details"]["tables"][0]["rows"] if row[0] in sizes]
    if finding["criterion"] == "observed_expected":
        return sum(row[2] for row in rows)
    return sum((0.2 + 0.8 * benefit) * sizes[group] for group, _, benefit, _ in rows)


@pytest.mark.parametrize(("by_race", "by_sex"), [(BENEFIT, EVENTS), (EVENTS, BENEFIT), (EVENTS, "tpr(label = yes)")])
def test_the_tables_of_two_criteria_do_not_differ_by_a_hidden_outcome(by_race, by_sex):
    rules = f"report r: {by_race} across race\nreport s: {by_sex} across sex"
    exact, shown = (findings(rules, staff(SALARY), f"hide_below = {least}") for least in (0, 5))
    assert events(exact[1]) - events(exact[0]) == pytest.approx(1)
    assert events(shown[1]) - events(shown[0]) != pytest.approx(1)


def intervals(finding):
    own = [rate[key] for rate in finding["rates"] for key in ("interval", "comparison_interval") if rate[key]]
    return [finding["interval"], finding["pair"]["interval"], *own]


@pytest.mark.parametrize("criterion", ["median", "median_gap", "median_ratio"])
def test_the_bounds_of_a_small_groups_median_are_not_its_lowest_and_highest_salary(criterion):
    rule = f"report r: {criterion}(of = pay) across race"
    exact, shown = (check(rule, staff(*SIX_SALARIES), f"min_size = 5, hide_below = {least}") for least in (0, 5))
    assert "31234" in json.dumps(exact.to_dict())
    assert not any(salary in str(shown) + json.dumps(shown.to_dict()) for salary in ("31,234", "31234", "98765"))
    (before,), (after,) = (report.to_dict()["findings"] for report in (exact, shown))
    changed = {one["group"]: one["interval"] for one in after["rates"] if one not in before["rates"]}
    assert changed == {"native": [30_000, 100_000]}
    for (low, high), (wider_low, wider_high) in zip(intervals(before), intervals(after), strict=True):
        assert wider_low <= low < high <= wider_high


def test_a_rounded_bound_stays_on_its_side_of_the_limit():
    rule = "require r: median(of = pay) <= 99000 across race"
    (finding,) = findings(rule, staff(*SIX_SALARIES), "min_size = 5, confidence = 80%")
    assert (finding["verdict"], finding["interval"][1]) == ("pass", 99_000)
