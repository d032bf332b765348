"""Small, seeded runs of the simulations in benchmarks/coverage.py."""

import numpy as np
import pytest

from surveys import (
    AMOUNTS,
    BY_ROWS,
    CASES,
    USUAL,
    Case,
    against_the_usual,
    coverage,
    coverage_by_rows,
    ever_decided,
    missed_above,
    missed_under_heavy_weights,
)


@pytest.mark.parametrize("case", CASES, ids=str)
def test_an_interval_holds_the_truth_under_weights_and_clusters(case):
    assert sum(coverage(case, "both", people=60, trials=50, population=10_000)) <= 0.06


def test_daily_looks_mislead_unless_the_rule_is_sequential():
    assert max(ever_decided(runs=100, days=365, daily=100)) <= 0.05
    assert min(ever_decided(runs=20, days=365, daily=100, sequential=False)) > 0.05


def test_a_group_is_allowed_a_heavy_person_whom_only_other_groups_show():
    widened, accepted = missed_under_heavy_weights(share=0.02, weight=20, people=100, trials=200)
    assert widened <= 0.04 < 0.08 < accepted


def test_a_few_people_with_many_rows_seldom_seem_to_differ():
    random, person = np.random.default_rng(0), np.repeat(np.arange(80), 20)
    case, p_values = Case("selection_gap", reference="0"), []
    for _ in range(200):
        decision = (random.random(len(person)) < random.beta(0.1, 2.2, 80)[person]).astype(int)
        p_values.append(case.measure({"group": person % 2, "decision": decision, "person": person}).p_value)
    assert np.mean(np.array(p_values) < 0.05) <= 0.05


@pytest.mark.parametrize("name", USUAL)
def test_an_interval_is_hardly_wider_than_the_usual_one(name):
    _, width = against_the_usual(name, AMOUNTS["normal"][0], people=200, trials=9, population=100)
    assert 0.98 < width < 1.1


@pytest.mark.parametrize("amount", AMOUNTS)
@pytest.mark.parametrize("people", [15, 200])
def test_a_long_tail_seldom_lies_past_a_means_upper_bound(amount, people):
    missed, absent = missed_above(*AMOUNTS[amount], people, trials=500)
    assert missed <= 0.05
    assert absent < 0.15 or amount != "normal"


@pytest.mark.parametrize("rule", [BY_ROWS[0], BY_ROWS[4]])
def test_an_interval_from_further_passes_holds_the_truth(rule):
    assert coverage_by_rows(rule, "weights", people=50, trials=60) >= 0.9


@pytest.mark.parametrize("case", [Case("impact_ratio"), Case("mean_gap"), Case("selection_gap", given=True)], ids=str)
def test_an_interval_excludes_no_difference_exactly_when_the_p_value_is_small(case):
    random, group = np.random.default_rng(0), np.repeat([0, 1, 2], [25, 60, 150])
    nothing, significant = float(case.name == "impact_ratio"), []
    for _ in range(100):
        value = random.gamma(20, size=len(group)) - 2.5 * (group == 0)
        found = case.measure({"group": group, "value": value, "decision": (value > 20) * 1, "control": group * 0})
        tested = [(found.p_value, found.interval), *((rate.p_value, rate.comparison_interval) for rate in found.rates)]
        significant += [(p < 0.05, not ends[0] <= nothing <= ends[1]) for p, ends in tested if p is not None]
    assert set(significant) == {(True, True), (False, False)}
