"""Groups that are given by probabilities."""

import numpy as np
import pandas as pd
import pytest

import fairspec
from support import reference

FILES = {
    "compas": ("yes if flagged == 1 else no", 0.2402, 0.0778, 0.2592),
    "chicago": ("yes if outcome == sustained else no", 0.0809, 0.0339, 0.0914),
    "voters": ("yes if outcome == democrat else no", 0.6004, 0.1116, 0.4565),
}


def finding(frame, rule="selection_gap(label = yes) <= 5% across race", group="", data="prediction = z", more=""):
    group = group if "probabilities" in group else f'probabilities = "r_{{value}}", {group}'
    text = f"fairspec 1\ndata {{ {data} }}\ngroup race {{ {group} }}\n{more}\nrequire r: {rule}"
    return fairspec.check(fairspec.parse(text), frame).findings[0]


def simulated(rows=20_000, rates=(0.3, 0.5, 0.4), seed=0):
    """The probabilities are calibrated, and say nothing about the decision beyond the group."""
    random = np.random.default_rng(seed)
    share_ig = random.dirichlet([0.6, 1.0, 0.4], rows)
    group_i = (random.random((rows, 1)) > share_ig.cumsum(axis=1)[:, :-1]).sum(axis=1)
    frame = pd.DataFrame(share_ig, columns=["r_a", "r_b", "r_c"])
    return frame.assign(
        true=np.array(list("abc"))[group_i],
        z=np.where(random.random(rows) < np.array(rates)[group_i], "yes", "no"),
        y=random.choice(["yes", "no"], rows),
        apr=random.normal(5 + group_i),
        sex=random.choice(["f", "m"], rows),
        w=random.uniform(0.5, 2, rows),
    )


def rates(found, estimator):
    return [row["rate"] for row in found.details["by_estimator"][estimator]]


@pytest.mark.parametrize("name", FILES)
def test_real_files_give_the_published_estimates_and_never_pass_below_the_true_gap(name):
    prediction, true, weighted, regression = FILES[name]
    frame = pd.read_parquet(reference(f"audits/proxy_{name}.parquet"))
    options = {"group": "values = [black, white]", "data": f"prediction = {prediction}"}
    assert finding(frame, **options).estimates == pytest.approx(
        {"weighted": weighted, "regression": regression}, abs=1e-4
    )
    for limit, verdict in ((weighted * 0.9, "fail"), (true * 0.99, "undecided"), (0.99, "undecided")):
        assert finding(frame, f"selection_gap <= {limit:.4f} across race", **options).verdict == verdict


@pytest.mark.parametrize(("rule", "column"), [("selection_gap(label = yes)", "z"), ("mean_gap(of = apr)", "apr")])
def test_the_estimates_agree_with_weighted_least_squares(rule, column):
    frame = simulated()
    found = finding(frame, f"{rule} <= 0.05 across race", data="prediction = z, weight = w")
    share_ig, value_i = frame.filter(like="r_").to_numpy(), frame.apr if column == "apr" else frame.z == "yes"
    root_i = np.sqrt(frame.w.to_numpy())
    assert rates(found, "regression") == pytest.approx(np.linalg.lstsq(share_ig * root_i[:, None], value_i * root_i)[0])
    assert rates(found, "weighted") == pytest.approx((frame.w * value_i) @ share_ig / (frame.w @ share_ig))


def test_certain_probabilities_and_known_groups_give_what_the_true_groups_do():
    frame = simulated(3000)
    rule = "tpr_gap <= 5% across sex * race"
    options = {"data": "prediction = z, outcome = y", "more": "group sex"}
    text = f"fairspec 1\ndata {{ {options['data']} }}\ngroup sex\ngroup race {{ column = true }}\nrequire r: {rule}"
    (plain,) = fairspec.check(fairspec.parse(text), frame).findings
    certain = frame.assign(**{f"r_{name}": (frame.true == name) * 1.0 for name in "abc"})
    assert list(finding(certain, rule, **options).estimates.values()) == pytest.approx([plain.lower] * 2, abs=1e-6)
    known = finding(frame, rule, "known = true", **options)
    assert (known.estimates["combined"], *known.interval) == pytest.approx((plain.lower, *plain.interval), abs=1e-6)


def test_a_named_estimator_can_pass_and_is_stated():
    fair = simulated(rates=(0.4, 0.4, 0.4))
    assert finding(fair).verdict == "undecided"
    assumed = finding(fair, group="estimator = regression")
    assert assumed.verdict == "pass"
    assert "`regression`" in assumed.details["assumption"]
    assert assumed.details["assumption"] in assumed.explanation


def test_probabilities_that_tell_nothing_cannot_pass_by_regression():
    frame = simulated().assign(r_a=0.3, r_b=0.5, r_c=0.2)
    assert finding(frame, group="estimator = regression").verdict == "undecided"


def test_a_ratio_against_a_reference_with_columns_for_only_some_groups():
    group = "probabilities = { a = r_a, b = r_b }, reference = b, estimator = regression"
    found = finding(simulated(), "impact_ratio(label = yes) >= 80% across race against reference", group)
    assert (found.verdict, found.reference) == ("fail", "b")
    assert found.interval[0] < 0.6 < found.interval[1]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda frame: frame.assign(r_a=frame.r_a * 100), "not all between 0 and 1"),
        (lambda frame: frame.drop(columns="r_c"), "far from summing to 1"),
        (lambda frame: frame.assign(r_a=frame.r_a.where(frame.index > 0)), "not all numbers"),
        (lambda frame: frame.assign(r_a=np.nan, r_b=np.nan, r_c=np.nan), "gives no group"),
    ],
)
def test_bad_probabilities_are_refused(change, words):
    with pytest.raises(fairspec.InputError, match=words):
        finding(change(simulated(200)))


@pytest.mark.parametrize("group", ["estimator = regression", "known = told"])
def test_intervals_cover_the_true_gap(group):
    covered = []
    for seed in range(60):
        frame = simulated(4000, seed=seed)
        frame["told"] = frame.true.where(frame.index < 300)
        low, high = finding(frame, group=f"{group}, values = [a, b]").interval
        covered.append(low <= 0.2 <= high)
    assert np.mean(covered) >= 0.94


def test_a_group_that_the_known_people_show_to_be_large_is_not_excluded():
    frame = simulated(rates=(0.5, 0.5, 0.1))
    frame = frame.assign(r_a=frame.r_a + 0.95 * frame.r_c, r_c=0.05 * frame.r_c)
    rule = "selection_gap(label = yes) <= 20% across race"
    assert finding(frame, rule, "known = true", more="evidence { exclude_below = 2% }").verdict == "fail"


@pytest.mark.parametrize(
    ("known", "doubt"),
    [
        (lambda f: f[["r_a", "r_b", "r_c"]].idxmax(axis=1).str[2:], "likeliest"),
        (lambda f: f.true.where(f.index % np.where(f.z == "yes", 2, 3) == 0), "the share with the decision"),
        (lambda f: f.true.where(f.index % np.where(f.true == "a", 2, 3) == 0), "the mean probability of `a`"),
    ],
)
def test_known_groups_that_are_no_random_sample_cannot_pass_unless_accepted(known, doubt):
    frame = simulated(rates=(0.5, 0.5, 0.5)).assign(k=known)
    rule = "selection_gap(label = yes) <= 20% across race"
    found = finding(frame, rule, "known = k")
    assert found.verdict == "undecided"
    assert doubt in found.concerns[-1].message
    assert finding(frame, rule, "known = k", "prediction = z, accept = [known-sample]").verdict == "pass"


@pytest.mark.parametrize("seed", range(5))
def test_a_random_sample_of_known_groups_raises_no_doubt(seed):
    frame = simulated(5000, (0.5, 0.5, 0.5), seed).assign(k=lambda f: f.true.where(f.index < 500))
    rule = "selection_gap(label = yes) <= 50% across race * sex"
    assert finding(frame, rule, "known = k", "prediction = z, weight = w", "group sex").verdict == "pass"


def test_a_group_of_few_expected_people_is_not_measured():
    frame = simulated(2000).assign(r_d=lambda f: 0.004 * (f.z == "no") + 0.0001)
    found = finding(frame, "selection_gap(label = yes) <= 20% across race", "estimator = weighted")
    assert found.verdict == "undecided"
    assert "fewer than 10 people in `d`" in " ".join(found.explanation)


def test_a_pass_by_weighting_says_when_regression_fails():
    found = finding(simulated(), "selection_gap(label = yes) <= 12% across race", "estimator = weighted")
    assert found.verdict == "pass"
    assert "By the `regression` estimate, this rule fails." in found.explanation
