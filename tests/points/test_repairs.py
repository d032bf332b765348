"""Blind repairs, from a policy to decisions and a page."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fairspec
from fairspec_points.directions import MOST_TARGETS
from support import ROOT, run, write

SEES = "sees = [hint, size], folds = 0"


def people(rows=4000, seed=0, labels=("no", "yes")):
    """Groups differ in their scores. `hint` tells something of `g`, and `size` of `h`."""
    random = np.random.default_rng(seed)
    g_i, h_i = random.integers(2, size=(2, rows))
    logit_iy = 1.5 * random.normal(size=(rows, len(labels))) + np.outer(g_i + h_i - 1, np.linspace(0, 1, len(labels)))
    score_iy = np.exp(logit_iy) / np.exp(logit_iy).sum(axis=1, keepdims=True)
    outcome_i = (random.random((rows, 1)) > score_iy.cumsum(axis=1)[:, :-1]).sum(axis=1)
    columns = {
        "id": np.arange(rows),
        "g": np.array(["a", "b"])[g_i],
        "h": np.array(["c", "d"])[h_i],
        "y": np.array(labels)[outcome_i],
        "hint": np.where(random.random(rows) < 0.15 + 0.7 * g_i, "north", "south"),
        "size": random.normal(1.5 * h_i),
    }
    return pd.DataFrame(columns | {f"p_{label}": score_i for label, score_i in zip(labels, score_iy.T)})


def text(rules="require even: selection_gap <= 8% across g", repair=SEES, data="id = id"):
    head = f'fairspec 1\ndata {{ outcome = y, scores = "p_{{label}}", {data} }}\ngroup g\ngroup h'
    return f"{head}\n{rules}\nrepair {{ {repair} }}\n"


def fitted(frame, *arguments, **keywords):
    return fairspec.fit(fairspec.parse(text(*arguments, **keywords)), frame)


def test_decisions_do_not_change_when_the_groups_are_removed_or_shuffled():
    repair, new = fitted(people()), people(seed=1)
    decided = repair.apply(new).decision
    assert (decided != np.where(new.p_yes > 0.5, "yes", "no")).mean() > 0.03
    assert repair.apply(new.drop(columns=["g", "h", "y"])).decision.equals(decided)
    assert repair.apply(new.assign(g=new.g[::-1].to_numpy(), id=new.id + 7)).decision.equals(decided)
    assert [repair.decide(row) for row in new[:200].drop(columns="g").to_dict("records")] == decided[:200].tolist()


@pytest.mark.parametrize(
    ("rules", "labels"),
    [
        ("require a: impact_ratio(label = yes) >= 90% across g, h\nrequire b: odds_gap <= 8% across g", ("no", "yes")),
        ("require a: selection_gap <= 5% across g * h\nrequire b: selection_rate(label = yes) >= 60%", ("no", "yes")),
        ("require a: tpr_gap <= 4% across g where size > 0", ("no", "yes")),
        ("require a: dcp <= 1.5% across g", ("no", "maybe", "yes")),
        ("require a: selection_gap <= 2% across g\nrequire b: tpr_gap <= 10% across h", tuple("vwxyz")),
    ],
)
def test_every_rule_is_met_at_once_on_the_fitted_rows(rules, labels):
    frame = people(labels=labels)
    decided = fitted(frame, rules, f"{SEES}, margin = 0").apply(frame)
    before = fairspec.check(fairspec.parse(text(rules, data="prediction = argmax(scores)")), frame)
    after = fairspec.check(fairspec.parse(text(rules, data="prediction = decision")), decided)
    assert (before.verdict == "pass", after.verdict) == (False, "pass")
    assert (decided.decision == frame.y).mean() > 1 / len(labels) + 0.15


def test_a_few_tied_scores_get_the_best_threshold_that_meets_the_rule():
    frame = people(8000).assign(p_yes=lambda rows: rows.p_yes.round(1), p_no=lambda rows: 1 - rows.p_yes)
    rule = "require a: impact_ratio(label = yes) >= 88% across g"
    accepted = fitted(frame, rule, "sees = [], folds = 0, margin = 0").apply(frame).decision == "yes"
    cuts = [frame.p_yes >= cut for cut in np.unique(frame.p_yes)]
    fair = [cut for cut in cuts if (rates := cut.groupby(frame.g).mean()).min() >= 0.88 * rates.max()]
    assert accepted.equals(max(fair, key=lambda cut: (cut == (frame.y == "yes")).mean()))


def test_counts_are_repaired_as_the_same_people_are_as_rows():
    frame = (
        people(30_000)
        .round({"p_yes": 1, "size": 0})
        .assign(p_no=lambda rows: 1 - rows.p_yes, size=lambda rows: rows["size"] + 0)
    )
    counted = frame.groupby(["g", "h", "y", "hint", "size", "p_no", "p_yes"]).size().reset_index(name="n")
    by_counts = fitted(counted, data="count = n")
    assert not by_counts.summary["unmet"]
    assert by_counts.utility == pytest.approx(fitted(frame).utility, abs=0.003)


def test_a_rule_beyond_it_is_reported_and_the_nearest_table_is_written():
    people().to_csv("d.csv", index=False)
    rules = "require a: selection_rate(label = yes) >= 90% where g == a\n"
    rules += "require b: selection_rate(label = yes) <= 10% where g == b"
    write("p.fair", text(rules, f"{SEES}, min_utility = 0"))
    done = run("fit", "p.fair", "--data", "d.csv", "-o", "r.json", "-o", "r.html")
    assert done.code == 3
    assert "is not shown to meet" in Path("r.html").read_text()
    assert fairspec.Repair.load("r.json").summary["data_suffices"] is False


@pytest.mark.parametrize("repair", ["sees = [hint], folds = 2", "folds = 0"])
def test_the_page_keeps_a_users_text_as_text_with_points_or_without(repair):
    people().replace({"a": "<script>a", "north": "<img src=x>"}).to_csv("d.csv", index=False)
    write("p.fair", text(repair=repair))
    assert run("fit", "p.fair", "--data", "d.csv", "-o", "r.html").code == 0
    page = Path("r.html").read_text()
    assert "&lt;script&gt;a" in page
    assert not re.search("<script|<img", page)
    assert ("The points" in page, "AUC" in page, "It does not use a person" in page) == ("sees" in repair,) * 3


def test_more_rates_than_the_stated_limit_are_refused():
    assert f"| {MOST_TARGETS} rates |" in (ROOT / "docs" / "limits.md").read_text("utf-8")
    frame = people(6000).assign(g=lambda rows: rows.id % (MOST_TARGETS + 1))
    with pytest.raises(fairspec.InputError, match=f"can hold {MOST_TARGETS}"):
        fitted(frame)


def leads(repair, column, label="yes"):
    """Return the points by which a label leads each other one, in each range of a column."""
    j = [entry.input.name for entry in repair.file.inputs].index(column)
    line_bz = repair.file.decider.restored.scorecard()[j][: repair.file.inputs[j].input.rising]
    z = repair.file.labels.index(label)
    return np.delete(line_bz[:, [z]] - line_bz, z, axis=1)


@pytest.mark.parametrize("labels", [("no", "yes"), ("no", "maybe", "yes")])
def test_rising_and_falling_make_points_go_one_way_and_the_rule_still_holds(labels):
    frame = people(labels=labels)
    frame["size"] += 2 * (frame.g == "a") * np.sign(np.sin(np.arange(len(frame))) + 0.5)  # `a` has both ends
    rule = "favourable = yes\nrequire even: selection_gap(label = yes) <= 8% across g"
    free = np.diff(leads(fitted(frame, rule), "size"), axis=0)
    assert free.min() < 0 < free.max()
    for key, sign in (("rising", 1), ("falling", -1)):
        repair = fitted(frame, rule, f"{SEES}, {key} = [size]")
        steps = sign * np.diff(leads(repair, "size"), axis=0)
        assert steps.min() >= 0 < steps.max()
        assert np.ptp((repair.apply(frame).decision == "yes").groupby(frame.g).mean()) <= 0.08


def test_a_trend_serves_a_group_with_bins():
    rules = "group size { bins = [-1, 0, 1, 2] }\nfavourable = yes\nrequire even: selection_gap <= 8% across h"
    repair = fitted(people(), rules, "sees = [size], rising = [size], folds = 0")
    line_bz = repair.file.decider.restored.scorecard()[0]
    assert np.diff(line_bz[:, 1] - line_bz[:, 0]).min() >= 0  # the rule alone would want them to fall


@pytest.mark.parametrize(
    ("favourable", "settings", "message"),
    [
        ("favourable = yes", "rising = [hint]", "`hint` does not hold numbers"),
        ("favourable = yes", "rising = [size], method = tilting", "cannot make `size` count only one way"),
        ("", "falling = [size]", "favourable = LABEL"),
    ],
)
def test_a_trend_that_cannot_be_followed_is_refused(favourable, settings, message):
    with pytest.raises(fairspec.InputError, match=message):
        fitted(people(500), f"{favourable}\nrequire even: selection_gap <= 8% across g", f"{SEES}, {settings}")
