import json
import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy.optimize import linprog

from fairspec.sdk.backend import Solution, Solver
from fairspec_dcp.criteria import BestCaseDcp, Dcp
from fairspec_dcp.totals import interior, search
from fairspec_dcp.totals.batches import Batches
from fairspec_dcp.totals.margins import Margins
from fairspec_dcp.totals.proof import Proof
from fairspec_dcp.totals.region import Region
from fairspec_dcp.totals.relaxation import Relaxation
from fairspec_dcp.totals.sample import TotalsSample
from fairspec_dcp.work import Work

from . import oracles
from .tables import best_case, context, counts, random_counts, read_counts, read_totals, totals

OUTCOMES, PREDICTIONS = [[500, 500], [500, 500]], [[800, 200], [400, 600]]


@pytest.mark.parametrize(
    ("name", "lower", "upper"),
    [
        ("us_president_2012_from_2008_2", 0.01209, 0.01218),
        ("uk_2019_from_2017_4", 0.03224, 0.03233),
        ("us_president_2016_from_2012_3", 0.02653, 0.02676),
        ("usda_education_2000_from_1990_4", 0.02098, 0.02122),
    ],
)
def test_public_totals_close_within_their_reference_brackets(name, lower, upper):
    outcome_gy, prediction_gz = read_totals(name)
    found = best_case(outcome_gy, prediction_gz)
    assert found.upper - found.lower <= 1e-4
    assert found.lower <= upper
    assert lower <= found.upper <= upper + 1e-5
    baseline_yz = np.array(found.details["baseline"]["matrix"])
    assert oracles.best_case_at(outcome_gy, prediction_gz, baseline_yz) == pytest.approx(found.upper, abs=1e-7)


def test_five_label_totals_close_to_two_percent():
    margins = TotalsSample.of_counts(counts(read_counts("confusion/cces_ideology5"))).margins
    lower, fit = search.solve(margins, 6e-4, Work(context(), 30_000))
    assert fit.value <= 1.02 * lower


@pytest.mark.parametrize("seed", range(6))
def test_small_totals_with_empty_cells_close(seed):
    """The value jumps where a baseline's share leaves 0, however little."""
    count_gyz = np.random.default_rng(seed).integers(0, 3, (6, 1 + seed % 2, 3)) + np.eye(3)[np.arange(6) % 3, None]
    found = BestCaseDcp().measure(counts(count_gyz), context(brief=True))
    assert found.upper - found.lower <= 1e-3
    assert found.lower <= oracles.dcp(count_gyz)


def random_margins(rng, groups, outcomes, predictions):
    outcome_gy = rng.dirichlet(np.full(outcomes, rng.choice([0.5, 5])), groups)
    prediction_gz = 0.7 * outcome_gy @ rng.dirichlet(np.full(predictions, 0.5), outcomes)
    prediction_gz += 0.3 * rng.dirichlet(np.ones(predictions), groups)
    return Margins(rng.dirichlet(np.ones(groups)), outcome_gy, prediction_gz)


def test_bracket_is_the_same_on_any_number_of_cores(monkeypatch):
    margins, found = random_margins(np.random.default_rng(0), 40, 4, 4), []
    for cores in 1, 5:
        monkeypatch.setattr(os, "cpu_count", lambda cores=cores: cores)
        lower, fit = search.solve(margins, 1e-6, work := Work(context(), 900))
        found.append((lower, fit.value, work.left))
    assert found[0] == found[1]
    assert search.solve(margins, 1, Work(context(), 900))[0] < lower < fit.value


@pytest.mark.parametrize("seed", range(8))
def test_interior_point_bounds_agree_with_the_simplex_method(seed):
    rng = np.random.default_rng(seed)
    outcomes, predictions = rng.integers(2, 5, 2)
    margins = random_margins(rng, 5, outcomes, predictions)
    inside_yz = rng.dirichlet(np.ones(predictions), outcomes)
    region = Region.everything(margins).within(margins, inside_yz - 0.1, inside_yz + 0.1)
    outcome_gy, prediction_gz = (
        margins.weight_g[:, None] * part for part in (margins.outcome_gy, margins.prediction_gz)
    )
    value = oracles.best_case_at(outcome_gy, prediction_gz, inside_yz)
    plain, capped = Relaxation(margins, [region]), Relaxation(margins, [region], cutoff=value)
    direction_yz = rng.normal(size=inside_yz.shape)
    for program, (cost_nx, base_n), at_inside in (
        (plain, (plain.value_nx, plain.base_n), value),
        (capped, capped.along(direction_yz[None]), (direction_yz * inside_yz).sum()),
    ):
        columns = np.eye(cost_nx.size)[:, None]
        matrix = np.vstack([program.rows(column) for column in columns]).T
        sums = np.array([program.columns(column)[1].sum(axis=2).ravel() for column in columns]).T
        least = linprog(cost_nx[0], matrix, program.limit_nr[0], sums, np.ones(outcomes)).fun
        (bound,) = interior.minimise(program, cost_nx, np.array([1e-4]), np.array([np.inf])).bound_n
        assert least - 2e-4 <= bound <= least + 1e-9
        assert bound + base_n[0] <= at_inside


@pytest.mark.parametrize("seed", range(6))
def test_proof_never_rules_out_a_baseline_that_exists(seed):
    """With no good baseline to stop it, a proof is asked for more than is true."""
    rng = np.random.default_rng(seed)
    margins = random_margins(rng, 8, *rng.integers(2, 5, 2))
    value = search.solve(margins, 1e-3, Work(context(), 100))[1].value
    with ThreadPoolExecutor(1) as pool:
        work = Work(context(), 200)
        proof = Proof(Batches(margins, work, pool), 0, value + 1e-4)
        while work.left > 0:
            proof.advance()
            assert proof.bound <= value
    assert proof.bound > value / 2


@pytest.mark.parametrize("seed", range(5))
def test_two_labels_agree_with_a_fine_grid_on_both_backends(seed):
    count_gyz = random_counts(seed, 6, 2, 2)
    outcome_gy, prediction_gz = count_gyz.sum(axis=2), count_gyz.sum(axis=1)
    on_grid = oracles.best_case_on_grid(outcome_gy, prediction_gz, steps=200)
    for backend in "highs", "glpk":
        found = BestCaseDcp().measure_totals(totals(outcome_gy, prediction_gz), context(backend))
        assert on_grid - 0.005 <= found.upper <= found.lower + 1e-4
        assert found.lower <= on_grid


@pytest.mark.parametrize("shape", [(4, 3, 3), (6, 2, 3), (5, 3, 2), (4, 1, 3)])
@pytest.mark.parametrize("seed", range(3))
def test_best_case_never_exceeds_dcp(shape, seed):
    count_gyz = random_counts(seed, *shape)
    found, value = (BestCaseDcp(budget=1200).measure(counts(count_gyz), context(brief=True)), oracles.dcp(count_gyz))
    assert found.lower <= value
    if shape[1] == 1:  # with one outcome, the totals are the whole table
        assert found.upper == pytest.approx(float(value), abs=1e-3)


@pytest.mark.parametrize("seed", range(15))
def test_bounds_on_who_differs_hold_for_baselines_in_the_region(seed):
    rng = np.random.default_rng(seed)
    outcome_gy = rng.dirichlet(np.ones(3) * rng.choice([0.5, 5]), 10)
    margins = Margins(np.ones(10), outcome_gy, 0.7 * outcome_gy + 0.3 * rng.dirichlet(np.ones(3), 10))
    mixing = rng.choice([0.1, 0.4, 0.8])
    baseline_yz = (1 - mixing) * np.eye(3) + mixing * rng.dirichlet(np.ones(3), 3)
    below_yz, above_yz = rng.choice([0.001, 0.05]) * rng.random((2, 3, 3))
    region = Region.everything(margins).within(margins, baseline_yz - below_yz, baseline_yz + above_yz)
    fewest_gy, most_gy = region.differing(margins)
    for g, rates in enumerate(zip(margins.outcome_gy, margins.prediction_gz)):
        differing_y = oracles.least_differing(*rates, baseline_yz)
        assert (fewest_gy[g] - 1e-8 <= differing_y).all()
        assert (differing_y <= most_gy[g] + 1e-8).all()


def test_bracket_holds_whatever_duals_and_values_the_solver_returns(monkeypatch):
    rng, solve = np.random.default_rng(0), Solver.solve

    def sloppy(solver):
        answer = solve(solver)
        values, duals = (part + rng.normal(0, 1e-4, len(part)) for part in (answer.values, answer.duals))
        return Solution(answer.objective, values, duals)

    monkeypatch.setattr(Solver, "solve", sloppy)
    found = best_case(OUTCOMES, PREDICTIONS, budget=200)
    assert 0.1 < found.lower <= 0.2 <= found.upper


def test_dcp_on_totals_can_be_refuted_but_not_confirmed():
    found = Dcp().measure_totals(totals(OUTCOMES, PREDICTIONS), context())
    assert found.lower == pytest.approx(0.2, abs=1e-4)
    assert found.lower > found.noise_floor
    assert found.upper == found.interval[1] == 1
    assert Dcp().measure_totals(totals(OUTCOMES, OUTCOMES), context()).upper == 1
    assert json.loads(json.dumps(found.details, allow_nan=False))["people"] in (399, 400)


def test_totals_that_one_matrix_explains_give_exactly_zero():
    outcome_gy = np.array([[100, 900], [500, 500], [700, 300]])
    found = best_case(outcome_gy, outcome_gy @ [[8, 2], [3, 7]])
    assert found.lower == found.upper == 0


def test_outcome_totals_set_the_weights_and_the_report_says_so():
    equal, unequal = best_case(OUTCOMES, PREDICTIONS), best_case(OUTCOMES, [[8000, 2000], [40, 60]])
    assert unequal.upper == pytest.approx(equal.upper, abs=1e-4)
    assert "outcome totals set each group's weight" in " ".join(unequal.explanation)
    assert "weight" not in " ".join(equal.explanation)


def test_groups_below_min_size_widen_the_bracket():
    table = totals([[450, 450], [450, 450], [100, 100]], [[450, 450], [450, 450], [9, 1]])
    found = BestCaseDcp().measure_totals(table, context(min_size=30))
    assert (found.lower, found.upper) == pytest.approx((0, 0.1), abs=1e-4)
    nobody = BestCaseDcp().measure_totals(table, context(min_size=10**6))
    assert (nobody.lower, nobody.upper) == (0, 1)


def test_no_budget_gives_an_open_bracket_and_says_so():
    found = best_case(OUTCOMES, PREDICTIONS, budget=0)
    assert found.lower == 0
    assert found.upper >= 0.2
    assert "spent its budget" in found.explanation[-1]
