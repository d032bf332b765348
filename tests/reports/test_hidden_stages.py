"""A rule `per stage` does not tell how far the people of a hidden group got."""

import json

import jsonschema
import pandas as pd
import pytest

import fairspec
from fairspec import checking
from support import ROOT

HEAD = """fairspec 1
data { %s }
group race { %s }
group sex
stages { screen = screened == yes, test = tested == yes, offer = offered == yes }
"""
RULE = "require r: impact_ratio >= 80% across race per stage"
FATES = [("no", "no", "no"), ("yes", "no", "no"), ("yes", "yes", "no"), ("yes", "yes", "yes")]
WITHDREW = ("yes", None, None)
COLUMNS = ["race", "sex", "job", "screened", "tested", "offered"]


def applicants(*few, extra=0):
    """`few` are the fates of those who are `native`. `extra` more people get an offer."""
    sizes = {"black": (31, 23, 28, 17), "white": (29, 26, 19, 33)}
    rows = [
        (race, sex, job, *fate)
        for race, own in sizes.items()
        for fate, size in zip(FATES, own)
        for sex in "fm"
        for job in ("clerk", "driver")
        for _ in range(size)
    ]
    rows += [("white", "m", "clerk", *FATES[-1])] * extra
    rows += [("native", "f", "clerk", *fate) for fate in few]
    return pd.DataFrame(rows, columns=COLUMNS)


def findings(rules, frame, data="", race=""):
    return fairspec.check(fairspec.parse(HEAD % (data, race) + rules), frame).to_dict()["findings"]


def unsuppressed(monkeypatch, *arguments, **options):
    with monkeypatch.context() as patch:
        patch.setattr(checking, "suppress", lambda findings, policy, scopes: findings)
        return findings(*arguments, **options)


def remainders(finding, of):
    """Return what each way of reading a finding's total leaves, once the groups that `of` shows are taken away."""
    rows = finding["rows"]
    totals = rows["people"], rows["used"], rows["read"] - sum(part["rows"] for part in rows["left_out"])
    return tuple(total - sum(rate["among"] or 0 for rate in of["rates"]) for total in totals)


@pytest.mark.parametrize("extra", [0, 2])
def test_a_stage_total_minus_the_shown_groups_does_not_count_the_hidden_people(extra, monkeypatch):
    """With no extra people, the true totals lie on both sides of a rounding boundary."""
    attempts = set()
    for passing in range(4):
        frame = applicants(*[FATES[1]] * passing, *[FATES[0]] * (3 - passing), extra=extra)
        exact, shown = unsuppressed(monkeypatch, RULE, frame)[1], findings(RULE, frame)[1]
        assert remainders(exact, exact) == (passing,) * 3
        assert abs(shown["rows"]["people"] - exact["rows"]["people"]) <= shown["rows"]["rounded_to"]
        assert all(rate in shown["rates"] for rate in exact["rates"])
        attempts.add(remainders(shown, shown))
    assert len(attempts) == 1


@pytest.mark.parametrize(
    ("rules", "race"),
    [
        (RULE, ""),
        (RULE, "values = [black, native, white]"),
        (f"evidence {{ exclude_below = 2% }}\n{RULE}", ""),
        (f"evidence {{ confidence = 95% }}\n{RULE}", ""),
        (f"{RULE}, job", ""),
        ("require r: impact_ratio >= 80% across race against reference per stage", "reference = white"),
        ("require r: selection_gap <= 10% across race per stage", ""),
        ("require r: selection_rate(label = passed) >= 30% across race per stage", ""),
        ("report r: impact_ratio across race per stage", ""),
        ("report r: selection_gap across race * sex per stage", ""),
    ],
)
def test_the_findings_are_the_same_wherever_a_hidden_person_was_rejected(rules, race, monkeypatch):
    first = findings(rules, applicants(FATES[-1]), race=race)
    for fate in FATES[:2]:
        shown = findings(rules, applicants(fate), race=race)
        exact = unsuppressed(monkeypatch, rules, applicants(fate), race=race)
        assert [finding["verdict"] for finding in shown] == [finding["verdict"] for finding in exact]
        for one, other in zip(shown, first, strict=True):
            assert one == other


def test_a_stage_does_not_tell_whether_a_hidden_person_withdrew():
    rule = f"{RULE} where tested != blank and offered != blank"
    assert findings(rule, applicants(WITHDREW))[:3] == findings(rule, applicants(FATES[0]))[:3]


def test_the_number_who_withdrew_is_given_only_if_no_group_is_hidden():
    def remark(frame):
        overall = findings(f"{RULE} where tested != blank and offered != blank", frame)[-1]
        return next(note["message"] for note in overall["remarks"] if note["code"] == "withdrawals")

    assert "through: their number is hidden." in remark(applicants(WITHDREW))
    assert "through: 7." in remark(applicants(*[WITHDREW] * 7, *FATES * 10))


def test_the_total_of_another_table_does_not_count_the_hidden_people():
    rules = f"{RULE}\nreport s: impact_ratio across sex per stage"
    attempts = set()
    for fate in FATES:
        by_race, by_sex = (finding for finding in findings(rules, applicants(fate)) if finding["per"] == "test")
        attempts.add((remainders(by_race, by_race), remainders(by_sex, by_race)))
    assert len(attempts) == 1


def test_the_rows_of_a_table_of_counts_do_not_tell_either():
    tables = (applicants(fate).groupby(COLUMNS).size().rename("n").reset_index() for fate in (FATES[0], FATES[-1]))
    one, other = (findings(RULE, table, data="count = n") for table in tables)
    assert one == other


def test_the_overall_count_does_not_give_that_of_a_group_that_is_hidden_at_the_last_stage():
    _, test, offer, overall = findings(RULE, applicants(*[FATES[1]] * 40, FATES[2], FATES[2], FATES[3]))
    assert [finding["rates"][1]["group"] for finding in (test, offer, overall)] == ["native"] * 3
    assert (test["rates"][1]["count"], offer["rates"][1]["hidden"]) == (3, True)
    assert overall["rates"][1]["count"] is None


def test_a_total_stays_near_the_truth_where_many_groups_are_hidden(monkeypatch):
    frame = applicants(*[FATES[1]] * 190, *[FATES[3]] * 10)
    frame.loc[frame.race == "native", "race"] = [f"n{at // 2}" for at in range(200)]
    for shown, exact in zip(findings(RULE, frame), unsuppressed(monkeypatch, RULE, frame)):
        assert abs(shown["rows"]["people"] - exact["rows"]["people"]) <= 15


def test_only_later_stages_are_rounded_and_each_account_still_adds_up():
    report = fairspec.check(fairspec.parse(HEAD % ("", "") + RULE), applicants(FATES[1])).to_dict()
    jsonschema.validate(report, json.loads((ROOT / "schemas" / "report.schema.json").read_text()))
    accounts = [finding["rows"] for finding in report["findings"]]
    assert [rows.get("rounded_to") for rows in accounts] == [None, 10, 10, None]
    for rows in accounts:
        assert rows["used"] + sum(part["rows"] for part in rows["left_out"]) == rows["read"]


@pytest.mark.parametrize(
    ("evidence", "few"), [("", []), ("", [FATES[0]] * 20), ("evidence { hide_below = 0 }\n", [FATES[0]])]
)
def test_nothing_changes_where_no_group_is_hidden(evidence, few, monkeypatch):
    frame = applicants(*few)
    assert findings(evidence + RULE, frame) == unsuppressed(monkeypatch, evidence + RULE, frame)
