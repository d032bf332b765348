"""The one judge: limits, what keeps a pass back, the account of rows, and rules that do not apply."""

import re
import tracemalloc
from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest

import fairspec
from support import ROOT, write

TRAPS = ROOT / "tests" / "traps"
TODAY = "2027-01-04"
TERMS = 'until = 2027-06-30, owner = "Model risk", reason = "Agreed"'


def check(frame, *lines, data="prediction = z", today=TODAY):
    return fairspec.check(fairspec.parse("\n".join(["fairspec 1", f"data {{ {data} }}", *lines])), frame, today=today)


def trap(name, *lines):
    policy = write("p.fair", "\n".join([(TRAPS / name / "p.fair").read_text(), *lines]))
    return fairspec.check(policy, TRAPS / name / "data.csv", today=TODAY)


def selected(**yes_of_100):
    rows = [(group, "yes" if at < yes else "no") for group, yes in yes_of_100.items() for at in range(100)]
    return pd.DataFrame(rows, columns=["g", "z"])


def line_in(fix, start):
    return re.search(rf"`({start}[^`]*)`", fix)[1]


@pytest.mark.parametrize(
    ("bound", "verdict"),
    [
        ("impact_ratio(label = yes) >= 80%", "pass"),
        ("impact_ratio(label = yes) > 80%", "fail"),
        ("impact_ratio(label = yes) > 79.9%", "pass"),
        ("selection_gap <= 10%", "pass"),
        ("selection_gap < 10%", "fail"),
    ],
)
def test_a_value_on_a_strict_limit_misses_it(bound, verdict):
    (found,) = check(selected(a=40, b=50), "group g", f"require r: {bound} across g").findings
    assert (found.verdict, found.observed) == (verdict, verdict)


def test_no_number_of_people_settles_a_value_on_the_limit():
    frame = selected(a=40, b=50).assign(w=lambda rows: 1 + 1e-7 * ((rows.g == "a") & (rows.z == "yes")))
    lines = "group g", "evidence { confidence = 95% }", "require r: impact_ratio(label = yes) >= 80% across g"
    (found,) = check(frame, *lines, data="prediction = z, weight = w").findings
    assert (found.verdict, found.more_people, found.concerns[0].code) == ("undecided", None, "at-limit")


def test_rows_with_one_id_are_one_person():
    once = selected(a=48, b=50).assign(id=range(200))
    lines = "group g", "evidence { confidence = 95% }", "require r: selection_gap <= 10% across g"
    alone, repeated = (check(f, *lines, data="prediction = z, id = id") for f in (once, pd.concat([once] * 20)))
    assert (repeated.rows.used, repeated.rows.people, repeated.findings[0].rows.people) == (4000, 200, 200)
    assert repeated.findings[0].more_people == pytest.approx(alone.findings[0].more_people, rel=0.1)


def test_rows_that_are_left_out_belong_to_their_own_part():
    frame = pd.concat([selected(a=40, b=50).assign(month=month, kept="yes") for month in "12"], ignore_index=True)
    frame.loc[:6, "kept"] = "no"
    rule = "report r: selection_gap across g per month where kept == yes".replace("month", '"month"')
    first, second = (found.rows for found in check(frame, "group g", rule).findings)
    assert [(out.reason, out.rows) for out in first.left_out] == [("another month", 200), ("not `kept == yes`", 7)]
    assert [(out.reason, out.rows) for out in second.left_out] == [("another month", 200)]
    assert (first.read, first.used, second.used) == (400, 193, 200)


def test_memory_under_per_grows_with_the_cells():
    def peak(days):
        day_i = np.repeat([date(2020, 1, 1) + timedelta(at) for at in range(days)], 8)
        frame = pd.DataFrame({"day": day_i, "g": list("aabbccdd") * days, "z": ["yes", "no"] * 4 * days, "n": 50})
        lines = "group g", "report r: selection_gap across g per day"
        tracemalloc.start()
        check(frame, *lines, data="prediction = z, time = day, count = n")
        found = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return found

    peak(2)
    assert peak(200) < 4.5 * peak(50)


@pytest.mark.parametrize("name", ["small-group-no-hint", "search-skips-small-group"])
def test_a_group_too_small_to_measure_stops_a_pass_and_its_hint_works(name):
    found = trap(name).findings[0]
    assert (found.verdict, found.observed, found.concerns[0].code) == ("undecided", "pass", "small-group")
    assert trap(name, line_in(found.concerns[0].fix, "evidence {")).findings[0].verdict == "pass"


def test_an_imported_rule_says_how_to_leave_out_the_groups_that_other_rules_do():
    def by_race(report):
        return next(one for one in report.findings if one.severity == "require" and one.across == ("race",))

    found = by_race(trap("exclusion-misses-pack-rule"))
    (note,) = [note for note in found.remarks if note.code == "exclusion-not-applied"]
    waiver = line_in(note.fix, "waiver").replace("until = DATE, owner = NAME, reason = TEXT", TERMS)
    waived = by_race(trap("exclusion-misses-pack-rule", waiver))
    assert (found.verdict, waived.verdict, waived.excluded) == ("fail", "pass", note.groups)


@pytest.mark.parametrize("evidence", ["", "evidence { max_unknown = 5% }"])
def test_an_imported_rule_says_how_to_allow_unknown_groups(evidence):
    write("company.fair", f"fairspec 1\n{evidence}\nrequire r: selection_gap <= 20% across g\n")
    frame = selected(a=40, b=50, c=45).replace({"g": {"c": None}})
    lines = 'import "company.fair"', "group g"
    try:
        hint = check(frame, *lines).findings[0].concerns[0].fix
    except fairspec.InputError as refusal:
        hint = refusal.diagnostics[0].hint
    waiver = line_in(hint, "waiver").replace("until = DATE, owner = NAME, reason = TEXT", TERMS)
    (found,) = check(frame, *lines, waiver).findings
    assert (found.verdict, found.waiver.max_unknown) == ("pass", 0.34)


def test_a_part_with_one_group_names_two_ways_on():
    found = trap("one-group-grade-hint").findings[-1]
    assert (found.verdict, [note.code for note in found.concerns]) == ("undecided", ["one-group"])
    census = trap("one-group-grade-hint", line_in(found.concerns[0].fix, "evidence"))
    assert (census.verdict, census.findings[-1].applies, census.findings[-1].verdict) == ("pass", False, None)
    text = (TRAPS / "one-group-grade-hint" / "p.fair").read_text().strip()
    policy = fairspec.parse(f"{text} {line_in(found.concerns[0].fix, 'where')}")
    assert [one.per for one in fairspec.check(policy, TRAPS / "one-group-grade-hint" / "data.csv").findings] == [
        "A",
        "B",
    ]


CENSUS = (
    "group g",
    "evidence { census = true, hide_below = 0 }",
    "require r: mean_ratio(of = pay) >= 95% across g per grade",
)


def test_a_census_measures_groups_of_any_size_with_no_sampling_error():
    frame = pd.DataFrame({"g": list("aabbaabc"), "grade": list("11112222"), "pay": [50, 52, 51, 52, 60, 62, 70, 71]})
    first, second = check(frame, *CENSUS, data="").findings
    assert (first.verdict, second.verdict, second.p_value) == ("pass", "fail", None)
    assert second.interval == (second.lower, second.upper)


def test_a_census_in_which_no_part_has_two_groups_does_not_pass():
    frame = pd.DataFrame({"g": list("aabb"), "grade": list("1122"), "pay": [50, 52, 70, 71]})
    assert check(frame, *CENSUS, data="").verdict == "undecided"


def test_a_census_does_not_excuse_a_group_that_is_missing_from_a_period():
    frame = pd.concat(
        [selected(a=50, b=50, c=50).assign(day="2026-01-05"), selected(a=50, b=50).assign(day="2026-02-05")]
    )
    lines = "group g", "evidence { census = true }", "require r: selection_gap <= 5% across g per month"
    findings = check(frame, *lines, data="prediction = z, time = day").findings
    assert [found.verdict for found in findings] == ["pass", "undecided"]


def loans():
    """Forty a day through 2026. Outcomes take 90 days, and until then are recorded as `no`."""
    days = pd.date_range("2026-01-01", "2026-12-31")
    frame = pd.DataFrame({"day": days.repeat(40), "g": ["a", "b"] * 20 * len(days)})
    random = np.random.default_rng(0)
    frame["z"] = random.choice(["yes", "no"], len(frame))
    frame["y"] = np.where(frame.day <= "2026-10-06", random.choice(["yes", "no"], len(frame)), None)
    return frame


def test_outcome_delay_holds_back_only_the_rules_that_read_outcomes():
    frame = loans()
    lines = (
        "group g",
        "evidence { max_age = 14 }",
        "require decided: selection_gap <= 10% across g",
        "require right: tpr_gap <= 20% across g",
        "require monthly: tpr_gap <= 20% across g per month last 2",
    )
    report = check(frame, *lines, data="prediction = z, outcome = y, time = day, outcome_delay = 90")
    decided, right, *monthly = report.findings
    assert (decided.rows.used, right.rows.used) == (len(frame), frame.y.notna().sum())
    assert right.rows.left_out[0].reason.startswith("being too recent for an outcome")
    assert ([found.per for found in monthly], report.verdict) == (["2026-08", "2026-09"], "pass")


def test_old_rows_with_no_outcome_can_leave_only_the_rules_that_read_outcomes():
    frame = loans()
    frame.loc[:29, "y"] = None
    lines = (
        "group g",
        "evidence { max_age = 14 }",
        "require decided: selection_gap <= 10% across g",
        "require right: tpr_gap <= 20% across g",
    )
    data = "prediction = z, outcome = y, time = day, outcome_delay = 90"
    with pytest.raises(fairspec.InputError, match="at least 90 days old") as refusal:
        check(frame, *lines, data=data)
    report = check(frame, *lines, data=f"{data}, where = {line_in(refusal.value.diagnostics[0].hint, 'y !=')}")
    assert (report.verdict, [f.rows.used for f in report.findings]) == ("pass", [len(frame), frame.y.notna().sum()])
    assert report.findings[1].rows.left_out[-1].rows == 30


def test_a_model_with_no_outcomes_is_told_of_the_waiver_and_of_its_end():
    frame = selected(a=40, b=50).assign(y=pd.Series(dtype="string"))
    lines, data = ("group g", "require right: tpr_gap <= 5% across g"), "prediction = z, outcome = y"
    with pytest.raises(fairspec.InputError) as refusal:
        check(frame, *lines, data=data)
    waiver = line_in(refusal.value.diagnostics[0].hint, "waiver")
    waiver = waiver.replace("until = DATE, owner = NAME, reason = TEXT", TERMS)
    assert not check(frame, *lines, waiver, data=data).findings[0].applies
    with pytest.raises(fairspec.InputError, match="aside ended on 2027-06-30"):
        check(frame, *lines, waiver, data=data, today="2027-07-01")


def test_a_waiver_sets_a_rule_aside_until_it_ends():
    lines = (
        "group g",
        "require decided: selection_gap <= 20% across g",
        "require right: tpr_gap <= 5% across g",
        f"waiver right {{ applies = false, {TERMS} }}",
    )
    for data in ("prediction = z", "prediction = z, outcome = not_there_yet"):
        report = check(selected(a=40, b=50), *lines, data=data)
        assert (report.verdict, [(f.applies, f.verdict) for f in report.findings]) == (
            "pass",
            [(True, "pass"), (False, None)],
        )
        with pytest.raises(fairspec.InputError, match="aside ended on 2027-06-30"):
            check(selected(a=40, b=50), *lines, data=data, today="2027-07-01")


def test_a_day_that_is_no_date_is_refused():
    with pytest.raises(fairspec.InputError, match="not a date"):
        check(selected(a=40, b=50), "group g", "report r: selection_gap across g", today="4 January")
