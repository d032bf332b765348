"""`stages`, `per stage`, `per candidate`, and `per` with several names."""

import math

import numpy as np
import pandas as pd
import pytest

import fairspec
from support import reference

STAGES = "stages { screen = screened == pass, test = score >= 70, offer = offered == yes }"


def check(frame, *lines, data="", **options):
    text = "\n".join(["fairspec 1", f"data {{ {data} }}", "group race { reference = white }", *lines])
    return fairspec.check(fairspec.parse(text), frame, **options)


def applicants(rows=4000):
    """Later stages are blank for those who left. Only the test treats the groups differently."""
    random = np.random.default_rng(0)
    race = random.choice(["black", "white"], rows)
    screened = random.random(rows) < 0.7
    score = np.where(screened, random.normal(np.where(race == "black", 66, 72), 10).round(), np.nan)
    offered = np.where(random.random(rows) < 0.5, "yes", "no")
    return pd.DataFrame(
        {
            "race": race,
            "job": random.choice(["clerk", "driver"], rows),
            "screened": np.where(screened, "pass", "fail"),
            "score": score,
            "offered": np.where(score >= 70, offered, None),
        }
    )


def ratio(passed, frame):
    rates = passed.groupby(frame.race).mean()
    return rates["black"] / rates["white"]


def test_each_stage_covers_those_who_passed_the_ones_before():
    frame = applicants()
    report = check(frame, STAGES, "require r: impact_ratio >= 80% across race against reference per stage")
    tested, interviewed = frame[frame.screened == "pass"], frame[frame.score >= 70]
    expected = {
        "screen": (ratio(frame.screened == "pass", frame), len(frame), "pass"),
        "test": (ratio(tested.score >= 70, tested), len(tested), "fail"),
        "offer": (ratio(interviewed.offered == "yes", interviewed), len(interviewed), "pass"),
        "overall": (ratio(frame.offered == "yes", frame), len(frame), "fail"),
    }
    assert [found.per for found in report.findings] == list(expected)
    for found, (value, rows, verdict) in zip(report.findings, expected.values()):
        assert (found.decision.ratios["black"], found.rows.used, found.verdict) == (pytest.approx(value), rows, verdict)
        assert found.decision.shares["black"] == pytest.approx(math.log(value) / math.log(expected["overall"][0]))


def test_per_takes_several_names():
    frame = applicants()
    report = check(frame, STAGES, "report r: impact_ratio across race against reference per job, stage")
    for job, own in frame.groupby("job"):
        alone = check(own, STAGES, "report r: impact_ratio across race against reference per stage").findings
        found = [one for one in report.findings if one.parts["job"] == job]
        assert [(one.lower, one.decision) for one in found] == [(one.lower, one.decision) for one in alone]
    assert (report.findings[0].per_name, report.findings[0].per) == ("job × stage", "clerk × screen")


def test_passing_a_stage_counts_as_predicting_the_favourable_outcome():
    frame = applicants().assign(fit=lambda rows: np.where(rows.index % 3, "good", "poor"))
    lines = STAGES, "favourable = good", "report r: tpr_ratio across race against reference per stage"
    screen = check(frame, *lines, data="outcome = fit").findings[0]
    good = frame[frame.fit == "good"]
    assert screen.value == pytest.approx(ratio(good.screened == "pass", good))


def test_no_result_at_a_stage_that_was_reached_is_refused_and_both_hints_work():
    frame = applicants()
    frame.loc[frame.index[frame.screened == "pass"][:9], ["score", "offered"]] = None
    rule = "report r: impact_ratio across race per stage"
    with pytest.raises(fairspec.InputError, match="reached the stage `test`") as refusal:
        check(frame, STAGES, rule)
    _, condition, _, where, *_ = refusal.value.diagnostics[0].hint.split("`")
    assert check(frame, STAGES.replace("test = score >= 70", condition), rule).findings[0].rows.used == len(frame)
    screen, test, *_ = check(frame, STAGES, f"{rule} where {where}").findings
    assert (screen.rows.used, test.rows.used) == (len(frame), (frame.screened == "pass").sum() - 9)


@pytest.mark.parametrize(("clause", "option"), [("where score != blank", None), ("", "score != blank")])
def test_people_who_withdraw_still_count_in_the_stages_that_they_finished(clause, option):
    frame = applicants()
    frame.loc[frame.index[(frame.screened == "pass") & (frame.race == "white")][:400], ["score", "offered"]] = None
    rule = f"report r: impact_ratio across race against reference per stage, job {clause}"
    findings = check(frame, STAGES, rule, where=option).findings
    for job, own in frame.groupby("job"):
        tested, interviewed = own[own.score.notna()], own[own.score >= 70]
        stages = [
            ratio(own.screened == "pass", own),
            ratio(tested.score >= 70, tested),
            ratio(interviewed.offered == "yes", interviewed),
        ]
        found = [one for one in findings if one.parts["job"] == job]
        assert [one.decision.ratios["black"] for one in found] == pytest.approx([*stages, math.prod(stages)])
        assert found[-1].remarks[0].code == "withdrawals"


def test_an_ordinary_condition_on_a_later_stages_column_applies_from_the_start():
    frame = applicants()
    stages = "stages { screen = screened == pass, test = score >= 70 or job == clerk }"
    screen = check(frame, stages, "report r: impact_ratio across race per stage where job == driver").findings[0]
    assert screen.rows.used == (frame.job == "driver").sum()


def test_stages_in_the_wrong_order_are_pointed_out():
    stages = "stages { test = score >= 70, screen = screened == pass }"
    with pytest.raises(fairspec.InputError, match="rejected at `screen`: are the stages in order"):
        check(applicants(), stages, "report r: impact_ratio across race per stage")


def test_people_who_skip_a_stage_keep_the_overall_ratio_from_passing():
    frame = applicants()
    frame.loc[(frame.race == "white") & (frame.screened == "fail"), "offered"] = "yes"
    rule = "require r: impact_ratio >= 50% across race per stage"
    overall = check(frame, STAGES, rule).findings[-1]
    assert (overall.verdict, overall.concerns[0].code) == ("undecided", "skipped-stage")
    assert check(frame, STAGES, rule, data="accept = [skipped-stage]").verdict == "pass"


def test_the_stages_of_mississippi_juries():
    stages = (
        "stages { cause = passed_cause == true, reach = reached == true, "
        "state = passed_state == true, defense = passed_defense == true }"
    )
    rule = "report r: impact_ratio across race against reference per stage"
    where = "where passed_cause != blank and race in [black, white]"
    findings = check(reference("mississippi_jurors.parquet", "records"), stages, f"{rule} {where}").findings
    ratios = [found.decision.ratios["black"] for found in findings]
    assert ratios == pytest.approx([0.876046, 1.014077, 0.581765, 1.503293, 0.776943], abs=1e-6)


MODEL = "outcome = sick, scores = { yes = risk }, prediction = yes if risk >= 0.5 else no"


def patients(rows=3000):
    random = np.random.default_rng(1)
    risk = random.random(rows).round(3)
    return pd.DataFrame(
        {
            "race": random.choice(["black", "white"], rows),
            "sick": np.where(random.random(rows) < risk, "yes", "no"),
            "risk": risk,
            "new": (risk + random.normal(0, 0.3, rows)).clip(0, 1).round(3),
        }
    )


@pytest.mark.parametrize("criterion", ["tpr(label = yes) >= 80%", "auc >= 0.8"])
def test_each_candidate_is_judged_as_if_it_were_the_model(criterion):
    candidates = (
        "candidate low { scores = { yes = risk }, prediction = yes if risk >= 0.3 else no }",
        "candidate next { scores = { yes = new } }",
    )
    rule = f"require r: {criterion} across race"
    findings = check(patients(), *candidates, f"{rule} per candidate", data=MODEL).findings
    models = {"current": MODEL, "low": MODEL.replace("0.5", "0.3"), "next": MODEL.replace("risk", "new")}
    assert [found.per for found in findings] == list(models)
    for found, data in zip(findings, models.values()):
        (alone,) = check(patients(), rule, data=data).findings
        assert (found.rates, found.verdict) == (alone.rates, alone.verdict)
    assert {found.verdict for found in findings} == {"pass", "fail"}


@pytest.mark.parametrize("column", ["new", "risk"])
@pytest.mark.parametrize("bound", ["auc >= 0.8", "net_benefit(at = 15%) >= 0", "squared_error <= 0.2"])
def test_a_candidate_cannot_pass_on_the_current_models_scores(column, bound):
    candidate = f"candidate next {{ prediction = yes if {column} >= 0.1 else no }}"
    with pytest.raises(fairspec.InputError, match="candidate `next` has none"):
        check(patients(), candidate, f"require r: {bound} across race per candidate", data=MODEL)
