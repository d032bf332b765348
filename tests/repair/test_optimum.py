"""With scores alone and no margin, a repair is the optimum of the full LP."""

import highspy
import numpy as np
import pyarrow as pa
import pytest
from scipy import sparse
from scipy.optimize import linprog

import fairspec
from oracles import full_lp, rule_value
from populations import matrix, members, people, policy, policy_text, probabilities
from support import reference, run, write

EXACT = "margin = 0, min_utility = -100"
BACKENDS = ["highs", "glpk"]


def random_table(random, labels, groups, tied):
    rows = int(random.integers(30, 120))
    score_iy = random.dirichlet(np.full(labels, random.choice([0.3, 1, 4])), 7 if tied else rows)
    score_iy = score_iy[random.integers(len(score_iy), size=rows)] if tied else score_iy
    columns = {
        "id": np.arange(rows),
        "g": np.arange(rows) % groups,
        "h": np.arange(rows) // groups % 2,
        "x": random.integers(4, size=rows),
        "w": random.uniform(0.2, 3, rows),
    }
    return pa.table(columns | {f"p_{y}": score_iy[:, y] for y in range(labels)})


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("seed", range(20))
def test_tpr_parity_matches_the_full_lp_for_any_utility_tolerance_and_prior(seed, backend):
    random = np.random.default_rng(seed)
    labels, groups = int(random.integers(2, 6)), int(random.integers(2, 5))
    table = random_table(random, labels, groups, tied=seed % 3 == 0)
    alpha, utility_y = [0, 0.01, 0.1, 0.3][seed % 4], random.uniform(-0.5, 3, labels).round(2)
    text = f"require fair: tpr_gap <= {alpha} across g\n"
    text += f"utility = {{ {', '.join(f'{y} = {v}' for y, v in enumerate(utility_y))} }}\n"
    prior_gz = random.multinomial(10, np.ones(labels) / labels, groups) / 10
    for g, prior_z in enumerate(prior_gz):
        text += f"prior {{ {', '.join(f'{z} = {q}' for z, q in enumerate(prior_z))} }} where g == {g}\n"
    fairspec.fit(policy(text, repair=EXACT), table, backend=backend).save("repair.json")
    repair = fairspec.Repair.load("repair.json")

    score_iy, decision_iz = matrix(table, "p_"), probabilities(repair, table)
    best = full_lp(score_iy, [("tpr_gap", None, "<=", alpha, members(table))], utility_y)
    assert repair.utility == pytest.approx(best, abs=2e-6)
    assert best - 1e-7 <= repair.utility_bound <= best + 4e-6
    assert (score_iy * decision_iz * utility_y).sum() / len(table) == pytest.approx(repair.utility, abs=1e-6)
    gap = rule_value(score_iy, decision_iz, "tpr_gap", None, members(table))
    assert gap <= alpha + 1e-6
    assert gap == pytest.approx(repair.summary["rules"][0]["fitted"]["after"], abs=1e-6)
    assert [stratum.q for stratum in repair.file.decider.restored.strata] == prior_gz.tolist()


@pytest.mark.parametrize("seed", range(60))
def test_any_mix_of_linear_rules_matches_the_full_lp(seed):
    random = np.random.default_rng(1000 + seed)
    labels = int(random.integers(2, 5))
    table = random_table(random, labels, 3, tied=seed % 4 == 0)
    everyone, x = np.ones(len(table), bool), table["x"].to_numpy()
    groupings = {"g": members(table), "h": members(table, "h")}
    groupings["g * h"] = [g & h for g in groupings["g"] for h in groupings["h"]]
    names = ["tpr_gap", "fpr_gap", "odds_gap", "selection_gap", "accuracy_gap", "impact_ratio", "selection_rate"]
    text, rules = "group h\n", []
    for at, name in enumerate([names[seed % 7], *random.choice(names, random.integers(3))]):
        labelled = name in names[5:] or (name != "accuracy_gap" and random.random() < 0.3)
        label = int(random.integers(labels)) if labelled else None
        direction = {"impact_ratio": ">=", "selection_rate": random.choice(["<=", ">="])}.get(name, "<=")
        limit = {"impact_ratio": 0.9, "selection_rate": 0.4}.get(name, random.choice([0, 0.02, 0.1]))
        across, narrowed = random.choice(list(groupings)), random.random() < 0.3
        masks = [everyone] if name == "selection_rate" else groupings[across]
        masks = [mask & (x > 0) if narrowed else mask for mask in masks]
        rules.append((name, label, direction, limit, [mask for mask in masks if mask.any()]))
        text += f"require r{at}: {name}{f'(label = {label})' * labelled} {direction} {limit}"
        text += f"{f' across {across}' * (name != 'selection_rate')}{' where x > 0' * narrowed}\n"
    weight_i = table["w"].to_numpy() if seed % 5 == 0 else np.ones(len(table))
    written = policy(text, "weight = w" * (seed % 5 == 0), EXACT)
    score_iy = matrix(table, "p_")
    if (best := full_lp(score_iy, rules, weight_i=weight_i)) is None:
        with pytest.raises(fairspec.NoRepairError):
            fairspec.fit(written, table)
        return
    repair = fairspec.fit(written, table, backend=BACKENDS[seed % 2])
    assert repair.utility == pytest.approx(best, abs=2e-6)
    for name, label, direction, limit, masks in rules:
        value = rule_value(score_iy * weight_i[:, None], probabilities(repair, table), name, label, masks)
        assert value <= limit + 1e-6 if direction == "<=" else value >= limit - 1e-6


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize(
    ("name", "group", "utility"),
    [
        ("adult_income_logreg.csv", "sex", 0.8459360),
        ("adult_income_logreg.csv", "race", 0.8500661),
        ("adult_income_naivebayes_tied.csv", "sex", 0.9859143),
        ("adult_marital_gboost.parquet", "sex", 0.6699232),
        ("adult_education_tree_tied.parquet", "sex", 0.4756180),
        ("adult_occupation_logreg.parquet", "sex", 0.2978462),
        ("acs_income5_gboost.parquet", "race", 0.4485313),
    ],
)
def test_real_scores_reach_their_known_optimum(name, group, utility, backend):
    text = policy_text(repair="margin = 0").replace("group g", f"group g {{ column = {group} }}")
    repair = fairspec.fit(fairspec.parse(text), reference(f"scores/{name}"), where="split == fit", backend=backend)
    assert repair.utility == pytest.approx(utility, abs=2e-6)
    assert repair.utility_bound == pytest.approx(utility, abs=2e-6)


def test_a_warm_start_on_a_sample_reaches_the_same_optimum(monkeypatch):
    table, written = people(120_000, labels=4, groups=3), policy(repair="margin = 0")
    warm = fairspec.fit(written, table)
    monkeypatch.setattr("fairspec.fitting.people.SAMPLE_ROWS", 10**9)
    assert warm.utility == pytest.approx(fairspec.fit(written, table).utility, abs=1e-6)


def test_beta_is_the_largest_that_the_second_program_allows():
    table = people(400, labels=3, groups=3)
    repair = fairspec.fit(policy("require fair: tpr_gap <= 0 across g\nprior { 1 = 1 }", repair=EXACT), table)
    score_iy, decision_iz = matrix(table, "p_"), probabilities(repair, table)
    for stratum, member_i in zip(repair.file.decider.restored.strata, members(table)):
        own_iy = score_iy[member_i] / score_iy[member_i].sum(axis=0)
        rates = sparse.hstack([sparse.diags(row) for row in own_iy])
        one_each = sparse.kron(sparse.eye(len(own_iy)), np.ones((1, 3)))
        equations = sparse.bmat([[rates, np.array(stratum.q)[:, None]], [one_each, np.ones((len(own_iy), 1))]])
        target = np.r_[(own_iy * decision_iz[member_i]).sum(axis=0), np.ones(len(own_iy))]
        largest = -linprog(np.r_[np.zeros(own_iy.size), -1], A_eq=equations, b_eq=target).fun
        assert stratum.beta == pytest.approx(largest, abs=3e-3)
    assert max(stratum.beta for stratum in repair.file.decider.restored.strata) > 0.02


@pytest.mark.parametrize(("rule", "looser"), [("tpr_gap <= {}", 1e-3), ("impact_ratio(label = 0) >= {}", -1e-3)])
def test_a_price_is_the_slope_of_the_optimum(rule, looser):
    table, limit = people(20_000, groups=3), 0.02 if looser > 0 else 0.95
    tight, loose = (
        fairspec.fit(policy(f"require fair: {rule.format(at)} across g", repair=EXACT), table)
        for at in (limit, limit + looser)
    )
    slope = (loose.utility - tight.utility) / 0.1
    assert slope > 1e-5
    assert tight.summary["rules"][0]["price"] == pytest.approx(slope, rel=0.2)


def test_the_bound_under_a_margin_still_covers_every_repair():
    table = people(3000)
    exact = fairspec.fit(policy(repair="margin = 0"), table)
    for margin in ("auto", "1%"):
        careful = fairspec.fit(policy(repair=f"margin = {margin}"), table)
        assert careful.utility < exact.utility - 1e-4
        assert careful.utility_bound >= exact.utility - 1e-7


@pytest.mark.parametrize("suffix", ["lp", "mps"])
def test_the_compiled_model_has_the_same_optimum_in_an_outside_solver(suffix):
    import pyarrow.parquet as pq

    table = people(300)
    pq.write_table(table, "people.parquet")
    rules = "require fair: tpr_gap <= 2% across g\nrequire few: selection_rate(label = 0) <= 20%"
    write("p.fair", policy_text(rules, 'path = "people.parquet"', "margin = 0"))
    assert run("compile", "p.fair", "-o", f"model.{suffix}").code == 0
    solver = highspy.Highs()
    solver.silent()
    solver.readModel(f"model.{suffix}")
    solver.run()
    assert solver.getNumCol() >= 3 * len(table)
    assert abs(solver.getObjectiveValue()) == pytest.approx(fairspec.fit(fairspec.load("p.fair")).utility, abs=2e-6)


@pytest.mark.parametrize("spread", [1, 3, 60])
def test_a_mixture_is_its_tiltings_by_weight_in_a_batch_or_alone(spread):
    from fairspec.sdk.tilting import Mixture

    random = np.random.default_rng(spread)
    score_yi = random.multinomial(16, [1 / 3] * 3, 300).T / 16  # with many ties
    tilting_tyz = 100 * np.eye(3) + random.integers(-spread, spread + 1, (4, 3, 3))
    mixture = Mixture([0.4, 0.3, 0.2, 0.1], list(tilting_tyz), 0.25, np.array([0.5, 0.5, 0]))
    decision_tiz = np.eye(3)[(score_yi.T @ tilting_tyz).argmax(axis=2)]
    share_zi = mixture.probabilities(score_yi)
    assert np.allclose(share_zi.T, 0.75 * np.tensordot(mixture.weights, decision_tiz, 1) + 0.25 * mixture.prior_z)
    assert np.array_equal(share_zi, np.hstack([mixture.probabilities(row[:, None]) for row in score_yi.T]))
