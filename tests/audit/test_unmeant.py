"""Policies and values that are valid, and hardly meant. Each guard's hint is followed."""

import re

import numpy as np
import pandas as pd
import pytest

import fairspec

RANDOM = np.random.default_rng(0)
GROUP = np.repeat([["a", "b"]], 1000, axis=0).ravel()
REFUSED = RANDOM.random(2000) < np.where(GROUP == "a", 0.55, 0.68)
PEOPLE = pd.DataFrame(
    {
        "g": GROUP,
        "status": np.where(REFUSED, "denied", "approved"),
        "denied": REFUSED.astype(int),
        "rare": np.where(RANDOM.random(2000) < np.where(GROUP == "a", 0.05, 0.4), "yes", "no"),
        "truth": RANDOM.choice(["yes", "no"], 2000),
        "apr": RANDOM.normal(6 + 0.4 * (GROUP == "b")),
        "score": RANDOM.random(2000),
    }
).assign(estimate=lambda f: f.apr - 7 * (f.g == "b") + RANDOM.normal(size=2000))
HIRING = pd.DataFrame({"g": ["a", "b"], "hired": [400, 290], "applicants": [500, 500]})


def finding(data, rules, frame=PEOPLE):
    policy = fairspec.parse(f"fairspec 1\ndata {{ {data} }}\ngroup g {{ reference = a }}\n{rules}")
    return fairspec.check(policy, frame).findings[0]


def said(found):
    return " ".join(f"{concern.message} {concern.fix}" for concern in found.concerns)


RATIO = "require r: impact_ratio >= 80% across g"
SMD = "require r: smd(of = apr) <= 0.3 across g"


@pytest.mark.parametrize(
    ("guard", "data", "rules", "frame"),
    [
        ("adverse-favourable", "prediction = status", f"favourable = denied\n{RATIO} against reference", PEOPLE),
        ("adverse-favourable", "prediction = denied", f"favourable = 1\n{RATIO} against reference", PEOPLE),
        ("selective-outcomes", "prediction = truth, outcome = truth", f"favourable = yes\n{RATIO}", PEOPLE),
        (
            "same-groups",
            "prediction = truth",
            f"favourable = yes\ngroup h {{ column = g, reference = a }}\n{RATIO}, h",
            PEOPLE,
        ),
        ("total-as-label", "count = { yes = hired, no = applicants }", f"favourable = yes\n{RATIO}", HIRING),
        ("other-side", "prediction = estimate, outcome = apr", "require r: mean_error <= 2 across g", PEOPLE),
        (
            "other-side",
            "prediction = rare, outcome = truth",
            "require r: fpr_ratio(label = yes) >= 80% across g against reference",
            PEOPLE,
        ),
        (
            "adverse-favourable",
            "prediction = yes if denied == 1 else no",
            f"favourable = yes\n{RATIO} against reference",
            PEOPLE,
        ),
        (
            "adverse-favourable",
            "prediction = high_risk if denied > 0 else low_risk",
            f"favourable = high_risk\n{RATIO} against reference",
            PEOPLE,
        ),
        (
            "adverse-favourable",
            "count = { hired = rejected }, total = applicants",
            f"favourable = hired\n{RATIO} against reference",
            HIRING.assign(rejected=HIRING.applicants - HIRING.hired),
        ),
        (
            "other-side",
            "prediction = status",
            "require r: selection_rate_ratio(label = denied) >= 90% across g against reference",
            PEOPLE,
        ),
        (
            "other-side",
            "prediction = status",
            "require r: mean_ratio(of = apr) >= 98% across g against reference",
            PEOPLE,
        ),
        ("other-side", "prediction = rare, outcome = truth", "require r: tpr(label = yes) <= 80% across g", PEOPLE),
        ("other-side", "prediction = rare, outcome = truth", "require r: fpr(label = yes) >= 2% across g", PEOPLE),
        ("other-side", "scores = { yes = score }, outcome = truth", "require r: auc <= 0.7 across g", PEOPLE),
        (
            "outliers",
            "prediction = status",
            SMD,
            PEOPLE.assign(apr=np.exp(PEOPLE.apr / 1.5).mask(PEOPLE.score < 0.6, 0)),
        ),
        ("outliers", "prediction = status", SMD, PEOPLE.assign(apr=PEOPLE.apr.mask(PEOPLE.index == 8, 65))),
        ("outliers", "prediction = status", SMD, PEOPLE.assign(apr=PEOPLE.apr.mask(PEOPLE.index % 3 == 0, 0))),
        ("outliers", "prediction = status", SMD, PEOPLE.assign(apr=PEOPLE.apr / np.where(PEOPLE.index % 13, 1, 100))),
    ],
)
def test_a_slip_cannot_pass_unless_it_is_accepted(guard, data, rules, frame):
    found = finding(data, rules, frame)
    assert found.verdict == "undecided"
    assert f"accept = [{guard}]" in said(found)
    accepted = ", ".join({concern.code for concern in found.concerns})
    assert finding(f"{data}, accept = [{accepted}]", rules, frame).verdict == "pass"


@pytest.mark.parametrize(
    ("data", "rules"),
    [
        ("prediction = status", "require r: impact_ratio(label = denied) >= 70% across g"),
        ("prediction = status", "require r: selection_rate(label = denied) >= 5% across g"),
        ("prediction = status", "require r: mean(of = apr) >= 1 across g"),
        ("prediction = status", "require r: mean_ratio(of = loan) >= 90% across g against reference"),
        ("prediction = rare, outcome = truth", "require r: tpr <= 99% across g\nrequire s: tpr >= 1% across g"),
    ],
)
def test_a_bound_that_may_be_meant_passes(data, rules):
    assert finding(data, rules, PEOPLE.assign(loan=PEOPLE.apr)).verdict == "pass"


def test_a_standardised_limit_in_hundredths_cannot_pass():
    found = finding("prediction = status", SMD.replace("0.3", "30"))
    assert found.verdict == "undecided"
    assert "Write `0.3`, or `3000%`" in said(found)
    assert finding("prediction = status", SMD).verdict == "fail"
    assert finding("prediction = status", SMD.replace("0.3", "3000%")).verdict == "pass"


def test_outliers_are_named_so_that_a_where_can_leave_them_out():
    frame = PEOPLE.assign(apr=PEOPLE.apr.mask(PEOPLE.index == 8, 65))
    where = re.search(
        r"the one person whose `apr` is over .*`(where .*?)`", said(finding("prediction = status", SMD, frame))
    )
    assert finding("prediction = status", f"{SMD} {where[1]}", frame).verdict == "fail"


@pytest.mark.parametrize(
    "values",
    [
        np.ceil(PEOPLE.apr - 5).clip(lower=1).mask(PEOPLE.score < 0.7, 0),
        np.exp(PEOPLE.apr / 1.5 + 0.3 * (PEOPLE.g == "b")).mask(PEOPLE.score < 0.85, 0),
    ],
)
def test_0_is_a_usual_value_of_a_count_or_of_an_amount_that_few_have(values):
    assert finding("prediction = status", SMD, PEOPLE.assign(apr=values)).verdict == "pass"
    assert finding("prediction = status", f"{SMD} where apr > 0", PEOPLE.assign(apr=values)).verdict == "fail"


def test_a_stray_per_cent_sign_cannot_pass():
    found = finding("prediction = status", "favourable = approved\nrequire r: impact_ratio >= 0.8% across g")
    assert found.verdict == "undecided"
    assert "Write `80%`, or `0.008`" in said(found)
    assert (
        finding("prediction = status", "favourable = approved\nrequire r: impact_ratio >= 0.008 across g").verdict
        == "pass"
    )


@pytest.mark.parametrize("order", [lambda f: f, lambda f: f.sort_values("apr"), lambda f: f.sort_values("g")])
def test_a_long_tail_that_does_not_decide_the_verdict_raises_no_doubt(order):
    random = np.random.default_rng(1)
    frame = pd.DataFrame({"g": random.choice(["a", "b"], 20_000), "apr": random.lognormal(10, 1.5, 20_000)})
    assert finding("prediction = g", SMD, order(frame)).verdict == "pass"


def test_the_share_of_unknown_people_that_is_hinted_is_enough():
    frame = PEOPLE.assign(g=PEOPLE.g.mask(PEOPLE.index < 101))
    rule = "require r: selection_gap <= 50% across g"
    with pytest.raises(fairspec.InputError, match="max_unknown = 6%"):
        finding("prediction = status", rule, frame)
    assert finding("prediction = status", f"evidence {{ max_unknown = 6% }}\n{rule}", frame).verdict == "pass"


@pytest.mark.parametrize("name", ["# of Applicants", "No. of candidates", "Total applicants", "ApplicantCount"])
def test_a_count_under_any_usual_name_must_be_declared(name):
    frame = pd.DataFrame({"g": list("aabb"), "z": ["yes", "no"] * 2, name: [80, 20, 20, 80]})
    with pytest.raises(fairspec.InputError, match="seems to count people"):
        finding("prediction = z", "require r: selection_gap <= 10% across g", frame)


def test_a_score_whose_label_is_no_outcome_is_told_how_to_name_one():
    rule = "require r: auc_gap <= 10% across g"
    with pytest.raises(fairspec.InputError, match="outcome = yes if"):
        finding("scores = { yes = score }, outcome = denied", rule)
    assert finding("scores = { yes = score }, outcome = yes if denied == 1 else other", rule).verdict == "pass"


def test_calibration_names_the_column_that_holds_no_probabilities():
    with pytest.raises(fairspec.InputError, match="`apr`"):
        finding("scores = { yes = apr }, outcome = truth", "require r: calibration_error <= 10% across g")
