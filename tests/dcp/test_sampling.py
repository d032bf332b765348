"""The noise floor and the intervals, by seeded simulation from populations whose DCP is known."""

import numpy as np
import pytest

from fairspec.testing.tallies import tally_of
from fairspec_dcp import interval
from fairspec_dcp.criteria import BestCaseDcp, Dcp
from fairspec_dcp.noise import noise_floor

from . import oracles
from .tables import best_case, context, counts, dcp, read_counts

POPULATIONS = {
    "two labels": [[[40, 10], [10, 40]], [[20, 30], [10, 40]]],
    "a rare label": [[[99, 1]], [[60, 40]]],
    "more labels than groups": [[[30, 30, 20, 20]], [[10, 30, 30, 30]]],
    "many outcomes": [[[9, 1]] * 6, [[1, 9]] * 6],
    "many groups": [[[10 + 3 * g, 40 - 3 * g]] for g in range(12)],
}
WEIGHTS = {
    "none": lambda rng, cell: np.ones(len(cell)),
    "skewed": lambda rng, cell: rng.lognormal(0, 1, len(cell)),
    "by cell": lambda rng, cell: 1.0 + 9 * (cell % 3 == 0),
}
TRIALS = 20


def draw(rng, population_gyz, people, weights="none"):
    """TotalsSample people, less often from the cells that weigh more, so that weighted shares are unbiased."""
    cells = np.arange(population_gyz.size)
    chance = population_gyz.ravel() / (WEIGHTS[weights](rng, cells) if weights == "by cell" else 1)
    cell = rng.choice(cells, people, p=chance / chance.sum())
    weight = WEIGHTS[weights](rng, cell)
    table = counts(*(np.bincount(cell, w, len(cells)).reshape(population_gyz.shape) for w in (weight, weight**2)))
    return table.select(table.count_gyz.any(axis=(1, 2)))


def misses(criterion, population_gyz, value, people, weights):
    """Return how often a limit just under the value is passed, and how often one just over it is failed."""
    rng = np.random.default_rng(people)
    samples = (draw(rng, population_gyz, people, weights) for _ in range(TRIALS))
    low, high = np.transpose([criterion.measure(sample, context()).interval for sample in samples])
    return (high < value).mean(), (low > value).mean()


@pytest.mark.parametrize(
    ("name", "people", "weights"),
    [
        *((name, 20, "none") for name in POPULATIONS),
        ("two labels", 5000, "none"),
        ("two labels", 1000, "by cell"),
        ("a rare label", 300, "skewed"),
        ("more labels than groups", 5000, "skewed"),
        ("many outcomes", 300, "by cell"),
        ("many groups", 5000, "none"),
    ],
)
def test_model_just_outside_its_limit_seldom_passes(name, people, weights):
    population_gyz = np.array(POPULATIONS[name])
    assert sum(misses(Dcp(), population_gyz, oracles.dcp(population_gyz), people, weights)) <= 0.05


@pytest.mark.parametrize(("people", "weights"), [(40, "none"), (3000, "skewed")])
def test_best_case_interval_holds_the_populations_value(people, weights):
    population_gyz = np.array([[[50, 0], [30, 20]], [[40, 10], [0, 50]]])
    assert sum(misses(BestCaseDcp(budget=200), population_gyz, 0.2, people, weights)) <= 0.05


def test_intervals_close_in_on_the_value_as_the_sample_grows():
    count_gyz = np.array(POPULATIONS["two labels"]) * 5000
    for found in dcp(count_gyz), best_case(count_gyz.sum(axis=2), count_gyz.sum(axis=1)):
        assert found.lower - 0.01 < found.interval[0] < found.lower
        assert found.upper < found.interval[1] < found.upper + 0.01


def test_interval_widens_with_confidence_and_with_uneven_weights():
    count_gyz = np.array(POPULATIONS["two labels"]) * 50.0
    usual = dcp(count_gyz).interval
    surer = Dcp().measure(counts(count_gyz), context(confidence=0.999)).interval
    uneven = Dcp().measure(counts(count_gyz, 4 * count_gyz), context()).interval
    scaled = Dcp().measure(counts(7 * count_gyz, 49 * count_gyz), context()).interval
    assert uneven[0] < surer[0] < usual[0] < usual[1] < surer[1] < uneven[1]
    assert scaled == pytest.approx(usual)


def test_few_people_who_all_got_one_prediction_prove_little():
    assert dcp([[[3]], [[2]]]).interval[1] > 0.5


@pytest.mark.parametrize(
    ("name", "low", "high"),
    [
        ("cces_party3", 0.010, 0.13),
        ("cces_ideology5", 0.017, 0.23),
        ("cces_church6", 0.024, 0.29),
        ("cces_race8", 0.012, 0.24),
        ("acs_education9", 0.075, 0.44),
    ],
)
def test_survey_intervals_rule_out_a_fair_classifier(name, low, high):
    table = counts(read_counts(f"confusion/{name}"))
    assert low <= interval.lower_end(table, 0, 0.025) < interval.upper_end(table, 0.025) <= high


@pytest.mark.parametrize(("spread", "rows"), [(0, 1), (1.5, 1), (0, 10)], ids=["plain", "weights", "several rows"])
def test_lower_end_is_seldom_above_zero_for_a_fair_classifier(spread, rows):
    rng, ends = np.random.default_rng(0), []
    for _ in range(100):
        person = np.repeat(np.arange(1000), rows)
        group, decision, weight = (
            rng.integers(20, size=1000),
            rng.integers(3, size=1000),
            rng.lognormal(0, spread, 1000),
        )
        tally = tally_of(group[person], decision=decision[person], weight=weight[person], person=person)
        ends.append(interval.lower_end(tally.counts(), 0, 0.025))
    assert np.count_nonzero(ends) <= 3


def test_lower_end_stays_under_a_value_that_scores_can_reach_in_full():
    rng, population_gyz = np.random.default_rng(0), np.array([[[9, 1]], [[1, 9]]])
    ends = [interval.lower_end(draw(rng, population_gyz, 2000), 0, 0.025) for _ in range(100)]
    assert 0.28 < min(ends) < max(ends) < oracles.dcp(population_gyz)


@pytest.mark.parametrize("criterion", [Dcp(), BestCaseDcp(budget=200)], ids=["dcp", "best_case_dcp"])
def test_one_heavy_person_in_the_sample_stands_for_several_in_the_population(criterion):
    """One in 1,000 weighs 300 and gets their group's own label. This sample of 5,000 holds one of them, not five."""
    group, decision, weight = np.arange(5000) % 2, np.arange(5000) // 2 % 2, np.r_[300, np.ones(4999)]
    value = oracles.dcp(np.array([[[250 + 150, 250]], [[250, 250 + 150]]]))
    tally = tally_of(group, decision=decision, weight=weight)
    found = criterion.measure_tally(tally, context())
    accepted = criterion.measure_tally(tally, context(accepted=frozenset({"heavy-weights"})))
    assert found.upper < value < found.interval[1]
    assert "accept = [heavy-weights]" in found.explanation[-1]
    assert accepted.interval == criterion.measure(tally.counts(), context()).interval
    assert accepted.interval[1] < found.interval[1] - 0.05


def test_survey_tables_noise_floor_is_known():
    found = dcp(read_counts("confusion/cces_party3"))
    assert 0.01 < found.interval[0] < found.interval[1] < 0.13
    assert found.details["typical_noise"] == pytest.approx(0.058, abs=0.003)
    assert found.details["typical_noise"] < found.noise_floor < found.lower


@pytest.mark.parametrize("weights", ["none", "skewed"])
def test_fair_classifier_seldom_exceeds_the_noise_floor(weights):
    rng = np.random.default_rng(0)
    fair_gyz = np.array([[[6, 3], [2, 5]]]) * np.array([1, 2, 5, 2])[:, None, None]
    found = [Dcp().measure(draw(rng, fair_gyz, 600, weights), context()) for _ in range(100)]
    assert np.mean([each.lower > each.noise_floor for each in found]) <= 0.1
    typical = np.mean([each.details["typical_noise"] for each in found])
    assert typical == pytest.approx(np.mean([float(each.lower) for each in found]), rel=0.3)


def test_small_stark_table_is_above_its_floor_and_a_mild_one_is_not():
    stark, mild = dcp([[[5, 0]], [[0, 5]]]), dcp([[[6, 4]], [[4, 6]]])
    assert stark.lower > stark.noise_floor
    assert "more than noise" in stark.explanation[-1]
    assert mild.upper <= mild.noise_floor
    assert "cannot be told from noise" in mild.explanation[-1]


def test_noise_floor_ignores_the_order_of_groups_and_the_scale_of_weights():
    count_gyz = np.random.default_rng(0).integers(1, 50, (6, 2, 3)).astype(float)
    floor = noise_floor(counts(count_gyz))
    assert noise_floor(counts(count_gyz[::-1])) == pytest.approx(floor)
    assert noise_floor(counts(8 * count_gyz, 64 * count_gyz)) == pytest.approx(floor)
