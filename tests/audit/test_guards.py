"""The guards that judge from the data alone. Each slip is stopped, its hint works, and its sound twin runs."""

import itertools
import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import fairspec
from fairspec.guards import codes
from fairspec.guards.table import ACCEPTABLE, GUARDS
from support import ROOT, run

RANDOM = np.random.default_rng(0)
RATIO = "favourable = yes\nrequire r: impact_ratio >= 80% across g"
SMD = "require r: smd(of = x) <= 0.3 across g"


def finding(frame, data, rules):
    group = "" if "group g" in rules else "group g { reference = a }"
    return fairspec.check(fairspec.parse(f"fairspec 1\ndata {{ {data} }}\n{group}\n{rules}"), frame).findings[0]


def quoted(found, start):
    """Return the piece of policy in a finding's hint."""
    return re.search(f"`({start}[^`]*)`", found.concerns[0].fix)[1]


def test_the_manual_has_a_row_for_each_guard_in_the_tables_own_words():
    page = (ROOT / "docs" / "guards.md").read_text()
    for guard in GUARDS.values():
        mark = "" if guard.acceptable else " †"
        assert f"| `{guard.name}`{mark} | {guard.test} | {guard.hint[0].upper()}{guard.hint[1:]}. |" in page


def test_a_policy_can_accept_every_guard_that_says_so():
    assert "other-inputs" in ACCEPTABLE
    fairspec.parse(f"fairspec 1\ndata {{ prediction = z, accept = [{', '.join(ACCEPTABLE)}] }}\ngroup g\n{RATIO}")


@pytest.mark.parametrize(
    ("folder", "old", "new", "hinted", "value"),
    [
        ("count-column-not-noticed", "= hired", "= hired, {}", "count =", 0.306),
        (
            "price-ratio-wrong-side",
            "mean_ratio(of = note_rate) >= 90% across race against reference",
            "{}",
            "mean_ratio[^`]*<=",
            1.49,
        ),
    ],
)
def test_following_the_hint_shows_the_true_failure(folder, old, new, hinted, value):
    shutil.copytree(ROOT / "tests" / "traps" / folder, ".", dirs_exist_ok=True)
    stopped = run("check", "p.fair")
    hint = re.search(f"`({hinted}[^`]*)`", " ".join((stopped.out + stopped.err).split()))[1]
    Path("p.fair").write_text(Path("p.fair").read_text().replace(old, new.format(hint)))
    result = run("check", "p.fair", "--format", "json")
    assert (result.code, result.finding["lower"]) == (1, pytest.approx(value, abs=0.006))


def people(count):
    return pd.DataFrame(
        {
            "g": RANDOM.choice(["a", "b"], count),
            "z": RANDOM.choice(["yes", "no"], count),
            "month": RANDOM.integers(1, 13, count),
            "region": RANDOM.choice(list("nsew"), count),
        }
    )


@pytest.mark.parametrize("count", [150, 400, 20_000], ids=["sparse", "fuller", "full"])
def test_a_table_of_counts_is_told_by_its_shape_whatever_the_count_is_called(count):
    table = people(count).groupby(["month", "region", "g", "z"]).size().reset_index(name="qty")
    with pytest.raises(fairspec.InputError, match="add `count = qty`"):
        finding(table.assign(share=table.qty / count), "prediction = z", RATIO)
    assert finding(table, "prediction = z, accept = [undeclared-count]", RATIO).rows.people == len(table)


@pytest.mark.parametrize("counts", [["1,200", "3,400", "4,100", "1,900"], ["120", "<5", "410", "190"]])
def test_counts_are_told_as_people_write_them(counts):
    with pytest.raises(fairspec.InputError, match="add `count = qty`"):
        finding(pd.DataFrame({"g": list("aabb"), "z": ["yes", "no"] * 2, "qty": counts}), "prediction = z", RATIO)


def test_counts_by_score_and_long_tables_of_counts_are_told_too():
    scored = people(900).assign(points=RANDOM.integers(300, 800, 900))
    by_score = scored.groupby(["g", "points"]).size().reset_index(name="qty")
    daily = people(40_000).assign(day=RANDOM.integers(0, 1000, 40_000))
    long = daily.groupby(["day", "region", "g", "z"]).size().reset_index(name="qty")
    for table, prediction in (by_score, "yes if points >= 500 else no"), (long, "z"):
        with pytest.raises(fairspec.InputError, match="add `count = qty`"):
            finding(table, f"prediction = {prediction}", RATIO)
    assert finding(scored, "prediction = yes if points >= 500 else no", RATIO).rows.people == 900


@pytest.mark.parametrize("count", [20, 50, 150, 400, 3000])
def test_people_are_not_taken_for_counts_whatever_a_column_is_called(count):
    for _ in range(3):
        table = people(count).assign(n=RANDOM.integers(1, 7, count), row=np.arange(count))
        assert finding(table, "prediction = z", RATIO).rows.people == count


@pytest.mark.parametrize(
    ("rule", "verdict"),
    [
        ("selection_rate_ratio <= 1.5 across g above reference", "undecided"),
        ("selection_rate_ratio <= 1.5 across g against reference", "undecided"),
        ("selection_rate_gap(label = no) <= 5% across g below reference", "undecided"),
        ("selection_rate_ratio(label = no) >= 80% across g below reference", "undecided"),
        ("selection_rate_ratio(label = no) <= 1.5 across g above reference", "fail"),
        ("selection_rate_gap <= 25% across g below reference", "pass"),
        ("selection_gap <= 5% across g above reference\nwarn s: selection_gap <= 25% across g below reference", "pass"),
    ],
)
def test_a_limit_must_be_on_the_side_that_favourable_makes_harmful(rule, verdict):
    table = pd.DataFrame({"g": list("aabb"), "z": ["yes", "no"] * 2, "n": [900, 100, 700, 300]})
    found = finding(table, "prediction = z, count = n", f"favourable = yes\nrequire r: {rule}")
    assert (found.verdict, [one.code for one in found.concerns]) == (verdict, ["other-side"] * (verdict == "undecided"))


@pytest.mark.parametrize(
    "rule",
    [
        "fpr_gap(label = no) <= 5% across g below reference",
        "tpr_gap(label = yes) <= 5% across g above reference",
        "fnr_gap(label = yes) <= 5% across g below reference",
        "tnr_gap(label = no) <= 5% across g above reference",
        "fpr_ratio(label = no) >= 80% across g below reference",
        "fpr_ratio(label = no) >= 80% across g against reference",
        "tpr_ratio(label = no) >= 80% across g against reference",
        "impact_ratio(label = no) >= 80% across g against reference",
        "impact_ratio(label = no) >= 80% across g below reference",
    ],
)
def test_a_rate_on_the_harmless_side_is_given_one_whole_rule_that_shows_the_failure(rule):
    refused = {("a", "yes"): 100, ("a", "no"): 500, ("b", "yes"): 400, ("b", "no"): 800}
    rows = [(*who, z, count) for who, no in refused.items() for z, count in (("no", no), ("yes", 1000 - no))]
    table, data = pd.DataFrame(rows, columns=["g", "y", "z", "n"]), "prediction = z, outcome = y, count = n"
    found = finding(table, data, f"favourable = yes\nrequire r: {rule}")
    assert (found.verdict, [one.code for one in found.concerns]) == ("undecided", ["other-side"])
    assert finding(table, data, f"favourable = yes\nrequire r: {quoted(found, '')}").verdict == "fail"


def test_a_chains_else_may_stand_for_several_values_once_they_are_declared():
    rows = [("a", "approved", 80), ("a", "denied", 20), ("b", "approved", 40), ("b", "denied", 20)]
    table = pd.DataFrame([*rows, ("b", "declined", 40)], columns=["g", "status", "n"])
    for chain in "no if status == denied else yes", "yes if status != denied else no":
        data = f"prediction = {chain}, count = n"
        found = finding(table, data, RATIO)
        assert (found.verdict, found.concerns[0].code) == ("undecided", "open-else")
        assert finding(table, data, f"{quoted(found, 'column')}\n{RATIO}").verdict == "pass"
    chosen = "prediction = no if status == denied else yes, count = n, where = status in [approved, denied, declined]"
    assert finding(table, chosen, RATIO).verdict == "pass"
    named = finding(table, "prediction = no if status in [denied, declined] else yes, count = n", RATIO)
    assert (named.verdict, named.lower) == ("fail", 0.5)


@pytest.mark.parametrize(("pending", "verdict"), [((900, 100), "undecided"), ((900, 900), "pass"), ((4, 0), "pass")])
def test_outcomes_may_be_missing_for_everyone_alike_but_not_for_one_group(pending, verdict):
    rows = [(g, z, y, 40 if y == z else 10) for g, z, y in itertools.product("ab", ["yes", "no"], ["yes", "no"])]
    rows += [(g, "yes", None, count) for g, count in zip("ab", pending)]
    rule = "require r: tpr_gap(label = yes) <= 5% across g where y != blank"
    found = finding(pd.DataFrame(rows, columns=["g", "z", "y", "n"]), "prediction = z, outcome = y, count = n", rule)
    assert found.verdict == verdict
    assert [concern.code for concern in found.concerns] == (["missing-outcomes"] if verdict == "undecided" else [])


@pytest.mark.parametrize(
    ("unknown", "verdict"),
    [((0, 250), "undecided"), ((200, 50), "pass"), ((0, 15), "pass"), ((180, 70), "pass")],
    ids=["all refused", "like the rest", "too few to matter", "a little unlike"],
)
@pytest.mark.parametrize("wide", [False, True])
def test_people_of_unknown_group_cannot_hide_one_groups_refusals(unknown, verdict, wide):
    table = pd.DataFrame([("a", 800, 200), ("b", 780, 220), (None, *unknown)], columns=["g", "yes", "no"])
    data = "count = { yes = yes, no = no }"
    if not wide:
        table, data = table.melt("g", var_name="z", value_name="n"), "prediction = z, count = n"
    rules = f"evidence {{ max_unknown = 20% }}\n{RATIO}"
    found = finding(table, data, rules)
    assert (found.verdict, [one.code for one in found.concerns]) == (
        verdict,
        ["unknown-decisions"] * (verdict != "pass"),
    )
    assert finding(table, f"{data}, accept = [unknown-decisions]", rules).verdict == "pass"


def test_outcomes_that_outcome_delay_waits_for_are_not_missing():
    rows = [(g, z, y, "2020-01-01", 40) for g, z, y in itertools.product("ab", ["yes", "no"], ["yes", "no"])]
    table = pd.DataFrame([*rows, ("a", "yes", None, "2999-01-01", 900)], columns=["g", "z", "y", "day", "n"])
    data, rule = (
        "prediction = z, outcome = y, count = n, time = day",
        "require r: tpr_gap <= 5% across g where y != blank",
    )
    assert finding(table, data, rule).verdict == "undecided"
    assert finding(table, f"{data}, outcome_delay = 90", rule).verdict == "pass"


@pytest.mark.parametrize(
    ("data", "rules"),
    [
        ("prediction = z", f"{RATIO} where z != blank"),
        ("prediction = z, where = n > 0 and z != blank", RATIO),
        ("accept = []", f"stages {{ screen = z == yes }}\n{RATIO} per stage where z != blank"),
    ],
)
@pytest.mark.parametrize(("blanks", "codes"), [((0, 300), ["missing-decisions"]), ((300, 300), [])])
def test_decisions_may_be_missing_for_everyone_alike_but_not_for_one_group(data, rules, blanks, codes):
    rows = [(g, z, count) for g, blank in zip("ab", blanks) for z, count in (("yes", 400), ("no", 100), (None, blank))]
    table = pd.DataFrame(rows, columns=["g", "z", "n"])
    found = finding(table, f"count = n, {data}", rules)
    assert (found.verdict, [one.code for one in found.concerns]) == ("undecided" if codes else "pass", codes)
    if codes and "stages" not in rules:
        refusing = quoted(found, "yes if").replace("answer", "z").replace("invite", "yes")
        assert finding(table, f"count = n, prediction = {refusing}", RATIO).lower == pytest.approx(500 / 800)


@pytest.mark.parametrize(
    ("code", "share"), [(-999, 0.12), (99.99, 0.12), (9.99, 0.2), (0, 0.4), (12345, 0.6), (-1, 0.08), (650, 0.002)]
)
@pytest.mark.parametrize("order", [1, -1])
def test_a_code_or_a_typing_error_cannot_swamp_a_mean_wherever_its_rows_are(code, share, order):
    g = np.tile(["a", "b"], 3000)
    x = (RANDOM.normal(6, 0.6, 6000) + 0.25 * (g == "b")).round(2)
    x[: int(share * 6000)] = code
    table = pd.DataFrame({"g": g, "x": x})[::order]
    data = "accept = [missing-code]"
    found = finding(table, data, SMD)
    assert (found.verdict, found.concerns[0].code) == ("undecided", "outliers")
    assert finding(table, data, f"{SMD} {quoted(found, 'where')}").verdict == "fail"


def test_a_grade_whose_pay_is_all_far_from_the_others_has_no_outliers():
    table = pd.DataFrame({"g": np.tile(["a", "b"], 2000), "x": RANDOM.normal(30, 2, 4000), "grade": "low"})
    table.loc[:199, "x"] = np.repeat(RANDOM.normal(90, 20, 100), 2)
    table.loc[:199, "grade"] = "top"
    policy = fairspec.parse(f'fairspec 1\ndata {{ decimal = "." }}\ngroup g\n{SMD} per grade')
    assert fairspec.check(policy, table).verdict == "pass"


@pytest.mark.parametrize(
    ("value", "lowest", "highest", "is_code"),
    [
        *[(999, 18, 90, True), (999, 300, 850, False), (99, 18, 90, False), (99, 1, 5, True), (-9, 0, 80, True)],
        *[(-9, -20, 30, False), (-999, -20, 30, True), (-999, -2000, 30, False), (-1, 1, 1, False), (55, 0, 1, False)],
    ],
)
def test_a_code_is_a_number_of_a_size_or_sign_that_no_ordinary_value_has(value, lowest, highest, is_code):
    assert (value in codes.suspects(lowest, highest)) == is_code


def test_a_blank_in_a_condition_is_refused_only_on_rows_with_something_to_measure():
    table = pd.DataFrame({"g": np.tile(["a", "b"], 30), "x": RANDOM.normal(9, 1, 60), "job": "yes"})
    table.loc[:3, "job"] = None
    with pytest.raises(fairspec.InputError, match="`job` is blank"):
        finding(table, "accept = [outliers]", f"{SMD} where job == yes")
    table.loc[:3, "x"] = None
    assert finding(table, "accept = [outliers]", f"{SMD} where job == yes").rows.used == 56


@pytest.mark.parametrize(
    "draw",
    [
        lambda count: RANDOM.beta(2, 5, count),
        lambda count: np.where(RANDOM.random(count) < 0.3, 0.25, RANDOM.beta(2, 5, count)),
        lambda count: 1 / (1 + np.exp(-RANDOM.normal(4, 6, count))),
        lambda count: RANDOM.normal(0.5, 1e-4, count),
        lambda count: RANDOM.normal(650, 60, count).round(),
        lambda count: RANDOM.normal(0, 3, count),
    ],
    ids=["smooth", "one common value", "crowded ends", "narrow", "whole points", "margins"],
)
def test_a_scores_bins_bracket_its_auc_closely_in_any_order(draw):
    score = draw(30_000)
    table = pd.DataFrame({"g": "a", "s": score, "y": (RANDOM.random(30_000) < pd.Series(score).rank(pct=True)) * 1})
    data, rule = "outcome = y, scores = { 1 = s }", "report r: auc"
    found, other = (finding(rows, data, rule) for rows in (table, table.sort_values("s")))
    assert (found.lower, found.upper) == pytest.approx((other.lower, other.upper), abs=1e-12)
    assert found.lower - 1e-9 <= roc_auc_score(table.y, table.s) <= found.upper + 1e-9
    assert found.upper - found.lower < 0.002


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_score_at_an_edge_is_in_the_same_range_for_either_label(dtype):
    table = pd.DataFrame({"g": "a", "s": np.array([0.7, 0.7, 0.65, 0.65], dtype), "y": ["yes", "no"] * 2})
    table["n"] = [90, 10, 45, 55]
    data = "outcome = y, scores = { yes = s }, count = n"
    # 0.7 shares the range up to 0.7 with 0.65, and their errors cancel; 0.3 and 0.35 are in two ranges.
    assert finding(table, data, "report r: calibration_error(label = yes)").lower == pytest.approx(0, abs=1e-6)
    assert finding(table, data, "report r: calibration_error(label = no)").lower == pytest.approx(0.2, abs=1e-6)


def test_bands_are_of_equal_size_and_keep_equal_numbers_together():
    rule = "group band { column = x, quantiles = 4 }\nreport r: mean(of = x) across band"
    spread = finding(pd.DataFrame({"g": "a", "x": RANDOM.permutation(100) + 100.5}), 'decimal = "."', rule)
    assert [(rate.group, rate.among, rate.rate) for rate in spread.rates] == [
        (f"Q{band + 1}", 25, pytest.approx(112.5 + 25 * band)) for band in range(4)
    ]
    tied = pd.DataFrame({"g": "a", "x": [1, 2, 3, 4, 5], "n": [20, 20, 12, 20, 28]})
    assert [rate.among for rate in finding(tied, "count = n", rule).rates] == [20, 32, 20, 28]
    assert finding(tied, "count = n", f"{rule} where band == Q4").rows.people == 28


@pytest.mark.parametrize("order", [1, -1])
def test_a_decimal_comma_is_found_after_any_number_of_whole_values(order):
    lines = [f"{'ab'[at % 2]};2" for at in range(6000)] + ["a;1,250", "b;0,5"]
    Path("data.csv").write_text("\n".join(["g;x", *lines[::order]]))
    found = finding("data.csv", "accept = [outliers]", "report r: mean(of = x)")
    assert found.lower == pytest.approx((12_000 + 1.75) / 6002)
