"""The search for a table, on programs that are written by hand."""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np
import pytest
from pydantic import ValidationError
from scipy import sparse
from scipy.optimize import linprog

from fairspec import registry
from fairspec.sdk.deciders import Input, Inputs
from fairspec.sdk.postprocessor import ConflictError, Examples, Program
from fairspec.testing import check_postprocessor
from fairspec_points.postprocessor import Points
from fairspec_points.regression import Regression
from fairspec_points.table import Table

HINT = Input("hint", ("0", "1", "2", "3", "(blank)"), rising=4)


@dataclass
class People:
    examples: Examples
    inputs: tuple
    sample = None

    def tally(self, decider):
        return self.examples.count(decider.probabilities(self.examples.inputs))


def people(rows, labels=2, groups=2, noise=0, seed=0, fractional=False):
    """The group shifts the scores and a hint. Each input of noise has 30 values, and says nothing."""
    random = np.random.default_rng(seed)
    group_i = random.integers(groups, size=rows)
    score_yi = np.exp(random.normal(size=(labels, rows)) + 0.7 * (np.arange(labels)[:, None] == group_i))
    score_yi = np.rint(score_yi / score_yi.sum(axis=0) * 2**28) / 2**28
    hint_i = random.binomial(3, 0.2 + 0.6 * group_i / (groups - 1))
    member_si = np.eye(groups)[group_i].T
    member_si = 0.9 * member_si + 0.1 / groups if fractional else member_si
    inputs = Inputs(score_yi, np.vstack([hint_i, random.integers(30, size=(noise, rows))]))
    mass_sy = member_si @ score_yi.T
    examples = Examples(inputs, score_yi, sparse.csr_array(member_si), np.ones(rows), random.random(rows), mass_sy)
    return People(examples, (HINT, *[Input("noise", tuple(map(str, range(30))))] * noise))


def close_selection(mass_sy, limit):
    strata, labels = mass_sy.shape
    rows = []
    for a, b, z in product(range(strata), range(strata), range(labels)):
        if a < b:
            rows.append(np.zeros((strata, labels, labels)))
            rows[-1][[a, b], :, z] = [[1 / mass_sy[a].sum()], [-1 / mass_sy[b].sum()]]
    none, limit_r = np.zeros(0), np.full(len(rows), limit)
    utility_syz = np.array([np.eye(labels) / mass_sy.sum()] * strata)
    matrix = sparse.csc_array(np.reshape(rows, (len(rows), -1)))
    return Program(utility_syz, matrix, none, sparse.csc_array((len(rows), 0)), none, none, -limit_r, limit_r)


def solved(population, program):
    method = Points(population, registry.find("backends", "highs")(), lambda message: None)
    return method.solve(program), method.decider(None)


def gap(population, table):
    count_sz = population.tally(table).sum(axis=1)
    return np.ptp(count_sz / count_sz.sum(axis=1, keepdims=True), axis=0).max()


def test_it_keeps_the_contract_of_a_post_processor():
    check_postprocessor(Points)


@pytest.mark.parametrize(
    ("labels", "groups", "fractional"), [(2, 2, False), (2, 2, True), (5, 2, False), (3, 3, False)]
)
def test_it_meets_the_program_with_any_labels_and_groups(labels, groups, fractional):
    population = people(6000, labels, groups, fractional=fractional)
    plan, table = solved(population, close_selection(population.examples.mass_sy, 0.04))
    assert plan.met
    assert 0.03 < gap(population, table) <= 0.04
    assert plan.count_syz == pytest.approx(population.tally(table))


def test_it_comes_near_the_best_of_all_blind_rules():
    """The oracle is the LP over every cell of hint and rounded score, with chance allowed."""
    population = people(40_000)
    examples = population.examples
    score_i, group_i = examples.inputs.score_yi[1], examples.member_si.toarray()[1]
    cell_i = examples.inputs.bin_ji[0] * 25 + (score_i * 25).astype(int)
    gain_c = np.bincount(cell_i, 2 * score_i - 1) / len(score_i)
    gap_c = np.bincount(cell_i, group_i / group_i.sum() - (1 - group_i) / (1 - group_i).sum())
    best = (1 - score_i).mean() - linprog(-gain_c, [gap_c, -gap_c], [0.05, 0.05], bounds=(0, 1)).fun
    plan, _ = solved(population, close_selection(examples.mass_sy, 0.05))
    assert np.maximum(score_i, 1 - score_i).mean() - best > 0.02
    assert plan.utility == pytest.approx(best, abs=0.002)


def test_inputs_that_say_nothing_do_not_flatter_the_gap():
    new = people(50_000, noise=8, seed=99)
    gaps = []
    for seed in range(20):
        population = people(1500, noise=8, seed=seed)
        gaps.append(gap(new, solved(population, close_selection(population.examples.mass_sy, 0.1))[1]))
    assert np.mean(gaps) < 0.1 + 0.012  # two standard errors of this mean


def test_inputs_that_say_nothing_cost_no_utility():
    def utility(population, j):
        """Leave out the first j inputs."""
        examples = population.examples
        fewer = replace(examples, inputs=replace(examples.inputs, bin_ji=examples.inputs.bin_ji[j:]))
        return solved(People(fewer, population.inputs[j:]), close_selection(examples.mass_sy, 0.1))[0].utility

    for seed in range(12):
        noisy = people(2000, noise=3, seed=seed)
        assert utility(noisy, 1) > utility(noisy, 4) - 0.002


def test_a_table_for_an_earlier_program_is_kept_if_the_search_ends_lower(monkeypatch):
    population = people(3000)
    method = Points(population, registry.find("backends", "highs")(), lambda message: None)
    loose, tight = (close_selection(population.examples.mass_sy, limit) for limit in (0.1, 0.01))
    first = method.solve(loose)
    assert method.solve(tight).utility < first.utility - 0.005
    monkeypatch.setattr(method, "_rounds", lambda *_, **__: iter(method.found[-1:]))
    assert method.solve(loose).utility >= first.utility


def test_a_rule_that_binds_nothing_leaves_the_highest_score():
    population = people(500)
    _, table = solved(population, close_selection(population.examples.mass_sy, 0.9))
    assert not np.any(table.points)
    inputs = population.examples.inputs
    assert (table.probabilities(inputs).argmax(axis=0) == inputs.score_yi.argmax(axis=0)).all()


def test_a_bin_that_nobody_was_fitted_in_has_no_points():
    population = people(3000)
    _, table = solved(population, close_selection(population.examples.mass_sy, 0.05))
    assert table.points[0][4] == [0, 0]
    assert table.points[0][0][1] > 0 > table.points[0][3][1]


def test_it_says_when_it_could_not_and_when_nothing_could():
    population = people(2000)
    program = close_selection(population.examples.mass_sy, 0.05)
    # Only a rule that saw the group could give one label to nearly all of one group, and to few of the other.
    apart = replace(program, row_lower=np.array([0.98, -1]), row_upper=np.array([1, 1]))
    assert not solved(population, apart)[0].met
    with pytest.raises(ConflictError) as conflict:
        solved(population, replace(program, row_lower=np.array([0.2, 0.2]), row_upper=np.ones(2)))
    assert conflict.value.rows == [0, 1]


def test_the_price_is_what_a_looser_limit_gains():
    population = people(30_000)
    tight, loose = (solved(population, close_selection(population.examples.mass_sy, x))[0] for x in (0.05, 0.09))
    prices = [np.abs(plan.duals_r).sum() for plan in (tight, loose)]
    assert np.mean(prices) == pytest.approx((loose.utility - tight.utility) / 0.04, rel=0.15)


def test_a_held_out_estimate_of_noise_does_not_follow_its_own_row():
    population = people(2000, noise=10)
    examples, coin_i = population.examples, np.random.default_rng(1).integers(2, size=2000).astype(float)
    regression = Regression(population.inputs, examples.inputs, examples.weight_i, examples.draw_i)
    assert np.corrcoef(regression.fit(coin_i[None], examples.weight_i).held_ti[0], coin_i)[0, 1] < 0.08


TABLE = Table(scores=[[100, 0], [0, 100]], base=[0, 0], points=[[[0, 30], [0, -30]], [[0, 10], [0, -10]]])


def test_the_highest_total_wins_and_the_first_label_wins_a_tie():
    inputs = Inputs(np.array([[0.625, 0.75, 0.5], [0.375, 0.25, 0.5]]), np.array([[0, 0, 1], [0, 0, 0]]))
    assert TABLE.totals(inputs).tolist() == [[62.5, 75, 50], [77.5, 65, 30]]
    assert TABLE.probabilities(inputs).argmax(axis=0).tolist() == [1, 0, 0]
    tied = TABLE.model_copy(update={"points": []})
    assert Table(**dict(tied)).probabilities(Inputs(np.full((2, 1), 0.5), np.zeros((0, 1), int))).tolist() == [[1], [0]]


def test_a_stored_table_of_the_wrong_shape_or_size_is_refused():
    for labels, bins_j in ((3, [2, 2]), (2, [2]), (2, [2, 3])):
        with pytest.raises(ValueError, match="its points"):
            TABLE.require_shape(labels, bins_j)
    with pytest.raises(ValidationError):
        Table(**dict(TABLE) | {"base": [0, 2**40]})
