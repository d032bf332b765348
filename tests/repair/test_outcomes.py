"""Repairs that use outcomes hold on new people, and say when they may not."""

import itertools
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

import fairspec
from fairspec.sdk.backend import SolveFailedError, Solver
from oracles import rule_value
from populations import World, matrix, members, people, policy, policy_text, probabilities
from support import reference, run, write

OUTCOMES = "outcome = y"


def notes(repair):
    return " ".join(repair.summary["notes"])


def test_real_scores_are_repaired_on_new_rows():
    cases = {
        "adult_income_logreg.csv": ["sex", "race"],
        "adult_income_naivebayes_tied.csv": ["sex"],
        "adult_marital_gboost.parquet": ["sex"],
        "adult_education_tree_tied.parquet": ["sex"],
        "adult_occupation_logreg.parquet": ["sex"],
        "acs_income5_gboost.parquet": ["sex", "race"],
    }
    gaps, accuracies = [], []
    for name, group in ((name, group) for name, groups in cases.items() for group in groups):
        text = policy_text(data="outcome = outcome", repair="folds = 0").replace(
            "group g", f"group g {{ column = {group} }}"
        )
        written, path = (fairspec.parse(text + "report all: accuracy_gap across g"), reference(f"scores/{name}"))
        repair = fairspec.fit(written, path, where="split == fit")
        gap, accuracy = fairspec.check(written, path, where="split == test", repair=repair).findings
        gaps.append(gap.lower)
        accuracies.append(sum(rate.count for rate in accuracy.rates) / accuracy.rows.used)
    assert np.mean(gaps) <= 0.065
    assert np.mean(accuracies) >= 0.588


def test_a_margin_keeps_the_true_gap_inside_the_limit_and_none_does_not():
    world = World(2, 2, miscalibrated=True)
    everyone, truth_iy = world.draw(300_000, seed=999)
    within = {}
    for margin in ("auto", "0"):
        written = policy("require r: tpr_gap <= 5% across g", OUTCOMES, f"folds = 0, margin = {margin}")
        repairs = [fairspec.fit(written, world.draw(40_000, seed)[0]) for seed in range(12)]
        assert {repair.summary["data_suffices"] for repair in repairs} == {True if margin == "auto" else None}
        gaps = [rule_value(truth_iy, probabilities(r, everyone), "tpr_gap", None, members(everyone)) for r in repairs]
        within[margin] = np.mean(np.array(gaps) <= 0.05)
    assert within["auto"] >= 0.9 > 0.7 > within["0"]


def test_thin_data_still_gets_a_repair_and_is_told_what_it_lacks():
    written = policy("require r: tpr_gap(label = 1) <= 5% across g", OUTCOMES, "folds = 0")
    thin = fairspec.fit(written, people(1500))
    needs = thin.summary["rules"][0]["shortfalls"]
    assert thin.summary["data_suffices"] is False
    assert f"{needs[0]['more_rows']:,} more people in `{needs[0]['group']}`" in notes(thin)
    enough = 1500 + 2 * needs[0]["more_rows"]
    assert fairspec.fit(written, people(int(1.2 * enough))).summary["data_suffices"]
    assert not fairspec.fit(written, people(int(0.6 * enough))).summary["data_suffices"]


def test_without_outcomes_a_repair_says_that_it_is_not_verified():
    repair = fairspec.fit(policy(), people(2000))
    assert "only as fair as the scores are calibrated" in notes(repair)
    assert (repair.summary["held_out"], repair.summary["data_suffices"]) == (None, None)


def test_held_out_figures_foretell_new_people():
    rules = "require r: tpr_gap <= 5% across g\nwarn w: precision_gap <= 1% across g"
    old, new = (people(60_000, seed=seed, miscalibrated=True) for seed in (1, 2))
    repair = fairspec.fit(policy(rules, OUTCOMES), old)
    held_out, (gap, precision) = repair.summary["held_out"], repair.summary["rules"]
    truth_iy, before_iz, after_iz = (
        np.eye(3)[new["y"]],
        np.eye(3)[matrix(new, "p_").argmax(axis=1)],
        probabilities(repair, new),
    )
    for when, decision_iz in (("before", before_iz), ("after", after_iz)):
        assert held_out["utility"][when] == pytest.approx((truth_iy * decision_iz).sum(axis=1).mean(), abs=0.01)
        assert gap["held_out"][when] == pytest.approx(
            rule_value(truth_iy, decision_iz, "tpr_gap", None, members(new)), abs=0.025
        )
    for group, member_i in zip(held_out["groups"], members(new)):
        assert group["changed"] == pytest.approx(1 - (before_iz * after_iz).sum(axis=1)[member_i].mean(), abs=0.02)
    assert not precision["enforced"]
    assert precision["held_out"]["after"] > 0
    assert repair.utility == pytest.approx(
        (np.eye(3)[old["y"]] * probabilities(repair, old)).sum(axis=1).mean(), abs=1e-7
    )
    assert repair.utility_bound is None


def deciles(table):
    return table.drop_columns(["p_0", "p_1"]).append_column("risk", pc.ceil(pc.multiply(table["p_1"], 10)))


def test_a_risk_score_from_1_to_10_is_calibrated_and_needs_outcomes():
    text = policy_text("require r: odds_gap <= 5% across g", OUTCOMES).replace('"p_{label}"', "{ 1 = risk }")
    old, new = (deciles(people(60_000, labels=2, seed=seed, miscalibrated=True)) for seed in (1, 2))
    repair = fairspec.fit(fairspec.parse(text), old)
    assert fairspec.check(fairspec.parse(text), new, repair=repair).verdict == "pass"
    assert repair.utility > 0.7
    with pytest.raises(fairspec.InputError, match="`fit` with outcomes"):
        fairspec.fit(fairspec.parse(text.replace(OUTCOMES, "")), old)
    with pytest.raises(fairspec.InputError, match="holds probabilities"):
        repair.apply(new.set_column(3, "risk", pc.divide(new["risk"], 10.5)))


def test_one_damaged_probability_does_not_turn_a_column_into_a_risk_score():
    table = people(200, labels=2)
    damaged = table.set_column(4, "p_1", pa.array([-0.2, *table["p_1"].to_pylist()[1:]]))
    with pytest.raises(fairspec.InputError, match="negative score"):
        fairspec.fit(fairspec.parse(policy_text(data=OUTCOMES).replace('"p_{label}"', "{ 1 = p_1 }")), damaged)


def test_counts_fit_as_the_rows_that_they_stand_for():
    rows = deciles(people(20_000, labels=2, miscalibrated=True))
    counted = rows.group_by(["g", "y", "risk"]).aggregate([([], "count_all")])
    text = "fairspec 1\ndata {{ scores = {{ 1 = risk }}, outcome = y {} }}\ngroup g\nrequire r: tpr_gap <= 5% across g"
    one, other = (
        fairspec.fit(fairspec.parse(text.format(extra)), data)
        for extra, data in (("", rows), (", count = count_all", counted))
    )
    assert other.utility == pytest.approx(one.utility, abs=2e-3)
    assert other.summary["held_out"]["utility"]["after"] == pytest.approx(one.utility, abs=5e-3)


def test_small_cells_leave_selection_rates_exact():
    table = people(400, labels=4, groups=3, miscalibrated=True)
    rules = "require s: selection_gap <= 1% across g\nrequire t: tpr_gap <= 20% across g"
    repair = fairspec.fit(policy(rules, OUTCOMES, "margin = 0, folds = 0"), table)
    gap = rule_value(np.eye(4)[table["y"]], probabilities(repair, table), "selection_gap", None, members(table))
    assert gap == pytest.approx(0.01, abs=1e-6)


def test_rows_whose_outcome_is_not_yet_known_are_left_out_by_where():
    table = people(4000)
    table = table.set_column(2, "y", pa.array(table["y"].to_numpy(), mask=np.arange(4000) % 4 == 0))
    repair = fairspec.fit(policy("require r: tpr_gap <= 9% across g where y != blank", OUTCOMES), table)
    assert (repair.summary["rows"]["used"], repair.file.inputs[0].conditions) == (3000, [])
    assert len(repair.apply(table.drop_columns("y"))) == 4000


@pytest.mark.parametrize(
    ("rows", "verdict"),
    [(slice(4000), "undecided"), (slice(1000), "undecided"), (slice(8000), "undecided"), (slice(4000, 8000), "pass")],
)
def test_a_repair_cannot_pass_on_the_rows_that_it_was_fitted_on(rows, verdict):
    table, written = people(8000), policy("require r: tpr_gap <= 20% across g", OUTCOMES, "folds = 0")
    repair = fairspec.fit(policy(data=OUTCOMES, repair="folds = 0"), table[:4000])
    assert fairspec.check(written, table[rows].sort_by("p_0"), repair=repair).verdict == verdict
    assert (
        fairspec.check(policy("require r: selection_rate(label = 0) >= 90%"), table[rows], repair=repair).verdict
        == "fail"
    )


@pytest.mark.parametrize("tied", [False, True])
def test_small_or_renumbered_parts_of_the_fitted_rows_are_recognised_and_new_rows_are_not(tied):
    old, new = (people(60_000, labels=2, seed=seed).set_column(0, "id", [np.arange(60_000)]) for seed in (1, 2))
    text = policy_text("require r: tpr_gap <= 90% across g", OUTCOMES, "folds = 0")
    if tied:
        old, new, text = deciles(old), deciles(new), text.replace('"p_{label}"', "{ 1 = risk }")
    repair = fairspec.fit(written := fairspec.parse(text), old)

    def recognised(table):
        return fairspec.check(written, table, repair=repair).repair["on_fitted_rows"]

    assert all(recognised(old[start : start + 100]) for start in (0, 5000, 30_000))
    assert not any(recognised(new[:rows]) for rows in (100, 1000, 60_000))
    assert tied or recognised(old[:2000].set_column(0, "id", [np.arange(2000) + 10**6]))


def test_fitted_figures_are_those_that_check_gives_even_in_small_cells():
    table, written = people(300, groups=3), policy("require r: tpr_gap <= 1% across g", OUTCOMES, "folds = 0")
    repair = fairspec.fit(written, table)
    (finding,) = fairspec.check(written, table, repair=repair).findings
    assert repair.summary["rules"][0]["fitted"]["after"] == pytest.approx(finding.lower, abs=1e-6)
    assert finding.verdict == "fail"
    assert "past its limit" in notes(repair)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ("group g\nevidence { min_size = 5000 }", "needs 5,000 (`min_size`)"),
        ("group g { values = [g0, g1, g2] }", "`g2`"),
    ],
)
def test_fit_says_when_the_evidence_rules_out_any_pass(change, words):
    text = policy_text("require r: tpr_gap <= 30% across g", OUTCOMES, "folds = 0").replace("group g", change)
    repair = fairspec.fit(fairspec.parse(text), people(6000))
    assert repair.summary["data_suffices"] is False
    assert words in repair.summary["rules"][0]["unmeasured"]


def test_a_solver_that_fails_midway_leaves_the_last_sound_repair(monkeypatch):
    solve, calls = Solver.solve, itertools.count()

    def failing(solver):
        if next(calls) > 3:
            raise SolveFailedError("no answer")
        return solve(solver)

    table = people(2000, labels=4, groups=4)
    best = fairspec.fit(policy(repair="margin = 0"), table)
    monkeypatch.setattr(Solver, "solve", failing)
    repair = fairspec.fit(policy(repair="margin = 0"), table)
    assert repair.utility < best.utility <= repair.utility_bound
    assert rule_value(matrix(table, "p_"), probabilities(repair, table), "tpr_gap", None, members(table)) <= 0.02


def test_a_repair_to_a_dcp_limit_meets_it_and_beats_equalized_odds():
    table = people(9000, groups=3)
    fits = {
        rule: fairspec.fit(policy(f"require r: {rule} across g", OUTCOMES, "margin = 0, folds = 0"), table)
        for rule in ("odds_gap <= 0", "dcp <= 0", "dcp <= 3%", "dcp <= 90%", "odds_gap <= 100%")
    }
    utilities = [repair.utility for repair in fits.values()]
    assert utilities[0] == pytest.approx(utilities[1], abs=3e-3)
    assert utilities[1] + 5e-3 < utilities[2] < utilities[3] - 5e-3
    assert utilities[3] == pytest.approx(utilities[4], abs=3e-3)
    (finding,) = fairspec.check(policy("report r: dcp across g", OUTCOMES), table, repair=fits["dcp <= 3%"]).findings
    assert 0.02 < finding.upper <= 0.03 + 2e-6
    assert "optimum is local" in notes(fits["dcp <= 3%"])


class TestCommand:
    def fit(self, rules, repair="", table=None):
        pq.write_table(people(3000) if table is None else table, "people.parquet")
        write("p.fair", policy_text(rules, f'{OUTCOMES}, path = "people.parquet"', repair))
        return run("fit", "p.fair", "-o", "repair.json")

    def test_a_conflict_names_its_rules_and_writes_nothing(self):
        rules = "require fair: tpr_gap <= 5% across g\n"
        rules += "require many: selection_rate(label = 0) >= 60%\nrequire more: selection_rate(label = 1) >= 60%"
        result = self.fit(rules)
        assert (result.code, Path("repair.json").exists()) == (1, False)
        assert "`many` and `more` together" in result.err
        assert "`fair`" not in result.err

    def test_a_repair_no_better_than_ignoring_the_scores_needs_min_utility(self):
        rules = "require fair: tpr_gap <= 5% across g\nrequire all: selection_rate(label = 0) >= 100%"
        result = self.fit(rules)
        assert (result.code, Path("repair.json").exists()) == (1, False)
        assert "no better than ignoring the scores" in result.err
        assert "below `min_utility`" in self.fit(rules, "min_utility = 0.9").err
        assert self.fit(rules, "min_utility = 0").code == 3  # written, though one decision for all cannot pass

    def test_a_margin_that_conflicts_gives_way(self):
        result = self.fit(
            "require low: selection_rate(label = 0) >= 30%\nrequire high: selection_rate(label = 0) <= 30.5%"
        )
        assert result.code == 0
        assert "cannot support every limit" in result.out
        assert "no room for a full safety margin on this sample, so this repair keeps none" in result.out

    @pytest.mark.parametrize("rule", ["precision_gap <= 5% across g", "selection_gap <= 5% across g where y == 1"])
    def test_a_rule_that_is_not_enforced_is_named(self, rule):
        assert "`other` is NOT enforced" in self.fit(f"require fair: tpr_gap <= 5% across g\nrequire other: {rule}").out
        assert self.fit(f"require other: {rule}").code == 1

    @pytest.mark.parametrize(
        ("priors", "words"),
        [
            ("prior { 0 = 1 } where g == g0\nprior { 1 = 1 } where g != g1", "differs from an earlier one for `g0`"),
            ("prior { 0 = 1 } where p_0 > 0.5", "holds for only some of"),
            ("prior { 0 = 1 } where p_0 > 2", "holds for nobody"),
            ("prior { 7 = 1 }", "no label is named `7`"),
        ],
    )
    def test_a_doubtful_prior_is_an_error(self, priors, words):
        assert words in self.fit(f"require fair: tpr_gap <= 5% across g\n{priors}").err

    def test_a_sweep_trades_utility_for_fairness(self):
        self.fit("require fair: tpr_gap <= 5% across g", table=people(20_000))
        result = run(
            "sweep", "p.fair", "--limits", "0,5%,30%", "--format", "json", "-o", "c.csv", "-o", "c.png", "-o", "c.svg"
        )
        first, _, last = result.json["points"]
        assert first["utility"] + 2 * first["utility_error"] < last["utility"]
        assert first["value"] < last["value"]
        assert Path("c.csv").read_text().startswith("limit,utility,utility_error,value,value_error,verdict\n0.0,")
        assert Path("c.png").read_bytes().startswith(b"\x89PNG")
        assert "<svg" in Path("c.svg").read_text()


def test_a_sweep_keeps_a_waived_grouping_at_its_waived_limit():
    table = people(3000).append_column("h", [np.arange(3000) % 2])
    rules = "group h\nrequire r: tpr_gap <= 5% across g, h\n"
    rules += "waiver r { across = g, limit = 90%, until = 2999-01-01, owner = a, reason = b }"
    curve = fairspec.sweep(written := policy(rules, repair="margin = 0"), table, limits=[0.05])
    assert curve.across == ("h",)
    assert curve.points[0].utility == pytest.approx(fairspec.fit(written, table).utility, abs=2e-6)


def test_a_sweep_that_reuses_columns_matches_separate_fits():
    table, limits = people(3000), [0, 0.03, 0.1]
    curve = fairspec.sweep(policy(repair="margin = 0"), table, limits=limits)
    alone = [
        fairspec.fit(policy(f"require r: tpr_gap <= {limit} across g", repair="margin = 0"), table) for limit in limits
    ]
    assert [point.utility for point in curve.points] == pytest.approx([repair.utility for repair in alone], abs=2e-6)
    assert not curve.held_out
