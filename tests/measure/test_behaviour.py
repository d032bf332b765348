"""What is hidden, what is not measured, and what a finding says about chance."""

import pickle
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest

from fairspec import registry
from fairspec.diagnostics import InputError
from fairspec.sdk.criteria import AnyLabel
from fairspec.testing import check_criterion
from fairspec.testing.tallies import tally_of
from surveys import CONTEXT


def measure(name, tally, arguments=None, **context):
    criterion = registry.find("criteria", name)(**({"label": "1"} if arguments is None else arguments))
    return criterion.measure_tally(tally, replace(CONTEXT, **context))


def decisions(*rows):
    """Each row is (group, selected, people) or (group, selected, people, stratum)."""
    people = [(row[0], int(at < row[1]), *row[3:]) for row in rows for at in range(row[2])]
    group, decision, *control = zip(*people)
    return tally_of(group, decision=decision, control=control[0] if control else None)


def said(found):
    return " ".join(found.explanation)


@pytest.mark.parametrize("min_size", [1, 10])
@pytest.mark.parametrize("reference", [None, "few"])
def test_a_hidden_group_has_no_figure_and_gives_none_away(min_size, reference):
    tally = decisions(("few", 3, 4), ("many", 20, 50))
    found = measure("impact_ratio", tally, hide_below=5, min_size=min_size, reference=reference)
    few, many = found.rates
    assert few.hidden
    assert {few.count, few.among, few.rate, few.interval, few.ratio, few.p_value, few.shortfall} == {None}
    assert (many.rate, many.p_value, many.shortfall) == (0.4, None, None)
    assert many.ratio in (None, 1)
    assert not any(secret in said(found) for secret in ("75", "3 of", "as 4"))


def test_a_hidden_group_has_no_curve():
    score = np.linspace(0, 1, 404)
    tally = tally_of(["few"] * 4 + ["many"] * 400, outcome=np.arange(404) % 2, score=score)
    for name in ("auc", "calibration_error"):
        (curve,) = measure(name, tally, hide_below=5, min_size=1).details["curves"]["groups"]
        assert curve["group"] == "many"
        assert 2 < len(curve["points"]) <= 50


def test_many_rows_of_few_people_are_few_people():
    group, person = np.repeat(["a", "b"], 200), np.r_[np.arange(200) % 4, 4 + np.arange(200)]
    found = measure("selection_gap", tally_of(group, decision=np.arange(400) % 2, person=person), hide_below=5)
    assert found.upper == 1
    assert [rate.hidden for rate in found.rates] == [True, False]


@pytest.mark.parametrize(("direction", "bracket"), [("<=", (Fraction(3, 5), 1)), (">=", (0, Fraction(2, 5)))])
def test_a_group_that_is_not_measured_can_only_worsen_a_level(direction, bracket):
    found = measure("selection_rate", decisions(("a", 20, 50), ("b", 30, 50), ("c", 2, 4)), direction=direction)
    assert (found.lower, found.upper) == bracket


@pytest.mark.parametrize("reference", [(0, 50), (2, 4)])
def test_a_reference_with_no_rate_to_divide_by_leaves_the_ratio_unknown(reference):
    found = measure("impact_ratio", decisions(("a", *reference), ("b", 30, 50), ("c", 9, 50)), reference="a")
    assert (found.lower, found.upper, found.interval) == (0, np.inf, (0, np.inf))


def test_a_group_with_few_counterparts_is_not_measured():
    rows = [("a", 50, 100, "x"), ("b", 20, 40, "x"), ("b", 0, 60, "y")]
    found = measure("selection_gap", decisions(*rows))
    assert (found.upper, found.details["no_counterpart"]) == (1, 60)
    assert "most people in `b` have no counterpart" in said(found)
    found = measure("selection_gap", decisions(*rows[:2], ("b", 0, 30, "y")))
    assert found.upper < 1e-8
    assert "not in the adjusted figures: 30" in said(found)


def test_one_counterpart_cannot_vouch_for_a_stratum():
    tally = decisions(("a", 80, 100, "x"), ("a", 0, 1, "y"), ("b", 40, 50, "x"), ("b", 0, 300, "y"))
    for reference in (None, "a"):
        found = measure("impact_ratio", tally, reference=reference)
        assert (found.lower, found.unmeasured, found.rates[1].why_not) == (0, ("b",), "no-counterpart")


def test_spare_people_of_the_reference_do_not_matter():
    tally = decisions(("a", 90, 100, "x"), ("a", 135, 150, "y"), ("b", 25, 50, "x"))
    assert measure("impact_ratio", tally, reference="a").lower == pytest.approx(5 / 9)


def test_a_stratum_that_is_surely_past_the_limit_is_a_concern():
    def concerns(size, **context):
        rows = [
            (group, size * (3 if (group == "a") == (job == "x") else 6), 10 * size, job)
            for group in "ab"
            for job in "xy"
        ]
        return [concern.guard.name for concern in measure("impact_ratio", decisions(*rows), **context).concerns]

    assert concerns(20, limit=0.8) == concerns(20, limit=0.8, reference="a", brief=True) == ["strata-disagree"]
    assert concerns(2, limit=0.8) == concerns(20, limit=0.5) == concerns(20) == []


def test_each_ratio_is_of_two_listed_figures():
    rows = [
        ("a", 90, 100, "x"),
        ("a", 50, 100, "y"),
        ("b", 80, 100, "x"),
        ("b", 4, 10, "y"),
        ("c", 7, 10, "x"),
        ("c", 30, 100, "y"),
    ]
    _, *others = measure("impact_ratio", decisions(*rows), reference="a").rates
    assert others[0].against_rate > 0.8 > 0.6 > others[1].against_rate
    assert [rate.ratio for rate in others] == [rate.rate / rate.against_rate for rate in others]


@pytest.mark.parametrize(
    ("name", "context", "value", "group"),
    [
        ("selection_gap", {"side": "above"}, Fraction(1, 10), "high"),
        ("selection_gap", {"side": "below"}, Fraction(1, 5), "low"),
        ("selection_gap", {"side": "above", "reference": "high"}, 0, "base"),
        ("impact_ratio", {"direction": "<="}, Fraction(5, 4), "high"),
        ("impact_ratio", {"side": "above"}, Fraction(5, 4), "high"),
        ("impact_ratio", {"side": "below"}, Fraction(1, 2), "low"),
    ],
)
def test_a_limit_faces_one_side_of_the_reference(name, context, value, group):
    tally = decisions(("base", 40, 100), ("high", 50, 100), ("low", 20, 100), ("tiny", 1, 3))
    found = measure(name, tally, **{"reference": "base", **context})
    is_floor = name == "impact_ratio" and context.get("side") == "below"
    assert (found.upper if is_floor else found.lower, found.pair.group) == (value, group)
    assert found.lower < found.upper  # the tiny group could be on that side
    assert found.pair.interval[0] <= value <= found.pair.interval[1]


@pytest.mark.parametrize("selected", [42, 38, 10])
def test_a_one_sided_gaps_own_interval_is_not_cut_off_at_zero(selected):
    found = measure("selection_gap", decisions(("a", 40, 100), ("b", selected, 100)), reference="a", side="above")
    assert found.interval[0] == 0
    assert found.pair.interval == pytest.approx(found.rates[1].comparison_interval)


@pytest.mark.parametrize("favourable", ["0", "1"])
def test_of_two_labels_the_favourable_one_is_listed_first(favourable):
    weight = np.random.default_rng(0).random(200)
    tally = tally_of(np.arange(200) % 2, decision=(np.arange(200) % 6 > 2) * 1, weight=weight)
    found = measure("selection_gap", tally, {}, favourable=(favourable,))
    assert (found.rates[0].label, found.pair.of) == (favourable, found.rates[0].of)


def test_two_groups_that_share_no_stratum_leave_the_gap_open():
    tally = decisions(("a", 5, 50, "x"), ("b", 5, 50, "x"), ("b", 45, 50, "y"), ("c", 45, 50, "y"))
    found = measure("selection_gap", tally)
    assert found.upper == 1
    assert "`a` and `c` share a stratum" in said(found)
    assert measure("selection_gap", tally, reference="b").upper < 1e-8


def test_a_ratio_of_negative_means_is_unknown_and_says_why():
    found = measure("mean_ratio", tally_of(np.arange(40) % 2, value=-1 - np.arange(40)), {"of": "x"})
    assert (found.lower, found.upper) == (0, 1)
    assert "makes no sense" in said(found)


@pytest.mark.parametrize("constant", [0, 0.1, 1e9 / 7])
def test_a_number_that_never_varies_shows_nothing_of_its_error(constant):
    tally = tally_of(np.arange(60) % 2, value=np.full(60, constant))
    assert measure("mean_gap", tally, {"of": "x"}).interval == (0, np.inf)
    assert measure("smd", tally, {"of": "x"}).upper == np.inf


def test_an_auc_needs_people_on_both_sides():
    outcome = np.r_[np.arange(100) % 2, np.arange(100) < 3, np.zeros(100)].astype(int)
    found = measure("auc", tally_of(np.repeat(list("abc"), 100), outcome=outcome, score=outcome), direction=">=")
    assert (found.lower, [rate.compared for rate in found.rates]) == (0, [True, False, False])


def test_calibration_refuses_scores_that_are_no_probabilities():
    with pytest.raises(InputError, match="scores from 0 to 1"):
        measure("calibration_error", tally_of(["a"] * 20, outcome=np.arange(20) % 2, score=np.arange(20)))


def scored(random, sizes, tilts):
    score = random.beta(2, 5, sum(sizes)).round(3)
    outcome = random.random(len(score)) < score + np.repeat(tilts, sizes)
    return tally_of(np.repeat(range(len(sizes)), sizes), outcome=outcome.astype(int), score=score)


@pytest.mark.parametrize("name", ["calibration_error", "calibration_error_gap"])
def test_perfect_scores_stay_within_the_noise_floor(name):
    random = np.random.default_rng(0)
    every = [measure(name, scored(random, [30, 100, 1000], [0, 0, 0]), limit=0.01) for _ in range(100)]
    assert np.mean([found.lower > found.noise_floor for found in every]) <= 0.05


def test_a_small_groups_noise_does_not_excuse_a_large_groups_error():
    tally = scored(np.random.default_rng(1), [12, 5000], [0, 0.08])
    failing, unsure = (measure("calibration_error", tally, limit=limit) for limit in (0.05, 0.1))
    assert failing.noise_floor < 0.05 < 0.1 < unsure.lower < unsure.noise_floor


def test_chance_is_seldom_ruled_out_when_groups_are_shuffled():
    random, sizes = np.random.default_rng(0), [600, 300, 60, 30, 25]
    outcome = random.integers(2, size=sum(sizes))
    decision = np.where(random.random(len(outcome)) < 0.7, outcome, 1 - outcome)
    tallies = (
        tally_of(random.permutation(np.repeat(range(5), sizes)), outcome=outcome, decision=decision) for _ in range(150)
    )
    every = [measure("tpr_gap", tally, {}, limit=0.1) for tally in tallies]
    assert np.mean([found.lower > 0.1 for found in every]) > 0.5
    assert np.mean([found.p_value <= 0.05 for found in every]) <= 0.05


def test_a_sure_breach_is_not_put_down_to_a_small_groups_luck():
    tally = decisions(("a", 500, 1000), ("b", 350, 1000), ("c", 3, 10))
    assert measure("selection_gap", tally, limit=0.1).p_value < 1e-6
    assert measure("selection_gap", tally, limit=0.18).interval[0] < 0.18


def test_two_labels_are_one_comparison():
    found = measure("selection_gap", decisions(("a", 60, 100), ("b", 44, 100)), {})
    assert found.p_value == pytest.approx(min(rate.p_value or 1 for rate in found.rates))


def test_several_labels_count_as_one():
    criterion = registry.find("criteria", "impact_ratio")().model_copy(update={"label": AnyLabel("a", "c")})
    tally = tally_of(np.repeat([0, 1], 12), decision=list("aaabbbbbbccc" + "aaaabbbccccc"))
    assert criterion.measure_tally(tally, CONTEXT).lower == Fraction(6, 9)
    check_criterion(criterion)


def test_one_range_of_scores_gives_the_error_of_the_mean():
    tally = tally_of(["a"] * 20, outcome=np.arange(20) % 2, score=np.linspace(0, 0.6, 20))
    assert measure("calibration_error", tally, {"label": "1", "bins": 1}).lower == pytest.approx(0.2)


@pytest.mark.parametrize("name", ["tpr", "auc_gap", "impact_ratio"])
def test_a_criterion_survives_a_pickle(name):
    criterion = registry.find("criteria", name)(label="yes")
    assert pickle.loads(pickle.dumps(criterion)) == criterion
