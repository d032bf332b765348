"""Each kind of rule that is linear is enforced, and any other is named."""

import numpy as np
import pyarrow as pa
import pytest

import fairspec
from oracles import full_lp
from populations import matrix, members, people, policy, policy_text, probabilities
from support import run, write

EXACT = "margin = 0, folds = 0"


def with_columns(rows, labels=3, seed=0, **sizes):
    table, random = people(rows, labels, groups=3, seed=seed), np.random.default_rng([seed, 1])
    for name, size in sizes.items():  # each goes with the first score
        lifted_i = (random.random(rows) + 0.3 * table["p_0"].to_numpy()) / 1.3
        table = table.append_column(name, [(lifted_i * size).astype(int)])
    return table


@pytest.mark.parametrize(
    "rule",
    [
        "tpr(label = 1) >= 75% across g",
        "tpr_gap(label = 1) <= 2% across g against reference",
        "impact_ratio(label = 1) >= 97% across g below reference",
        "selection_rate_ratio(label = [0, 2]) <= 1.02 across g above reference",
        "selection_gap(label = [0, 2]) < 1% across g above reference",
        "selection_gap(label = 1) < 1% across g below reference",
        "selection_rate(label = 1) > 50%",
        "impact_ratio >= 97% across g given product",
        "selection_gap(label = 0) <= 1% across g against reference given product",
        "tpr_gap(label = 0) <= 2% across g per product",
    ],
)
def test_a_linear_rule_that_fails_is_held_just_at_its_limit(rule):
    table = with_columns(9000, product=2)
    data = "outcome = y, prediction = argmax(scores), accept = [other-side]"  # some of these bound the harmless side
    text = policy_text(f"favourable = [0, 2]\nrequire r: {rule}", data, EXACT)
    written = fairspec.parse(text.replace("group g", "group g { reference = g1 }"))
    assert fairspec.check(written, table).verdict == "fail"
    repair = fairspec.fit(written, table)
    assert repair.unmet == [], repair.summary["notes"]
    for finding, figures in zip(fairspec.check(written, table, repair=repair).findings, repair.summary["rules"]):
        assert finding.lower == pytest.approx(finding.limit, abs=1e-6)
        assert figures["fitted"]["after"] == pytest.approx(finding.lower, abs=1e-8)


@pytest.mark.parametrize(
    ("rule", "words"),
    [
        ("tpr_gap <= 5% across g per month", "in each month"),
        ("tpr_gap <= 5% across any 2 of [g, h]", "`any 2 of`"),
        ("smd(of = h) <= 0.3 across g", "does not depend on the decisions"),
        ("calibration_error(label = 1) <= 5% across g", "does not depend on the decisions"),
    ],
)
def test_any_other_rule_is_named_as_not_enforced(rule, words):
    table = with_columns(1500, h=2).append_column("day", [["2020-01-05", "2020-02-05"] * 750])
    rules = f"group h\nrequire r: tpr_gap <= 9% across g\nrequire other: {rule}"
    summary = fairspec.fit(policy(rules, "outcome = y, time = day"), table).summary
    assert summary["not_enforced"] == ["other"]
    assert words in summary["rules"][-1]["obstacle"]


class TestSeparateGroupings:
    SIZES = dict.fromkeys("abcd", 5)
    RULES = (
        "".join(f"group {name}\n" for name in SIZES) + "require r: selection_gap(label = 1) <= 5% across g, a, b, c, d"
    )

    def test_the_optimum_is_that_of_the_full_lp(self):
        table = with_columns(150, labels=2, **self.SIZES)
        repair = fairspec.fit(policy(self.RULES, repair=EXACT), table)
        rules = [("selection_gap", 1, "<=", 0.05, members(table, name)) for name in "gabcd"]
        best = full_lp(matrix(table, "p_"), rules)
        assert len(repair.file.inputs) == 5
        assert (repair.utility, repair.utility_bound) == pytest.approx((best, best), abs=4e-6)

    def test_a_new_combination_is_decided_and_a_new_value_is_not(self):
        old, new = (with_columns(rows, 2, seed, **self.SIZES) for rows, seed in ((4000, 0), (30_000, 1)))
        written = policy(self.RULES.replace("5%", "15%"), "outcome = y", "folds = 0")
        repair = fairspec.fit(written, old)
        assert len(new.group_by(list("gabcd")).aggregate([])) > len(old.group_by(list("gabcd")).aggregate([]))
        assert fairspec.check(written, new, repair=repair).verdict == "pass"
        with pytest.raises(fairspec.InputError, match="not fitted for: `7`"):
            repair.apply(new.set_column(new.column_names.index("a"), "a", pa.array(np.full(len(new), 7))))


class TestWithoutChance:
    def test_it_costs_next_to_nothing_where_thresholds_will_do(self):
        table, rules = people(6000, groups=3), "require r: selection_gap <= 2% across g"
        certain, mixed = (fairspec.fit(policy(rules, repair=f"{EXACT}, {c}"), table) for c in ("chance = false", ""))
        assert set(np.unique(probabilities(certain, table))) == {0, 1}
        assert certain.summary["rules"][0]["fitted"]["after"] <= 0.02
        assert mixed.utility - 1e-3 < certain.utility <= mixed.utility + 1e-6
        assert len(certain.apply(table.drop_columns("id"))) == len(table)

    def test_it_finds_the_best_pair_of_thresholds_where_a_mixture_would_ignore_scores(self):
        table = people(3000, labels=2)
        repair = fairspec.fit(policy("require r: odds_gap <= 5% across g", repair=f"{EXACT}, chance = false"), table)
        curves = []
        for member_i in members(table):
            score_i = np.sort(table["p_1"].to_numpy()[member_i])[::-1]
            true, false = np.cumsum(score_i), np.cumsum(1 - score_i)
            curves.append((true / true[-1], false / false[-1], (true + false[-1] - false) / len(table)))
        tpr_gap, fpr_gap = (np.abs(np.subtract.outer(curves[0][k], curves[1][k])) for k in (0, 1))
        best = np.add.outer(curves[0][2], curves[1][2])[(tpr_gap <= 0.05) & (fpr_gap <= 0.05)].max()
        assert not repair.unmet
        assert best - 0.005 < repair.utility <= best + 1e-6


def test_with_no_calibration_scores_fit_and_outcomes_judge():
    table = people(6000, miscalibrated=True)
    alone = fairspec.fit(policy(repair="margin = 0"), table)
    judged = fairspec.fit(policy(data="outcome = y", repair="margin = 0, calibration = none"), table)
    assert np.allclose(probabilities(judged, table), probabilities(alone, table))
    assert alone.summary["rules"][0]["fitted"]["after"] == pytest.approx(0.02, abs=1e-6)
    assert judged.summary["rules"][0]["held_out"]["after"] > 0.04
    assert (alone.unmet, judged.unmet) == ([], ["fair"])
    assert any("leave out `calibration = none`" in note for note in judged.summary["notes"])
    assert not fairspec.fit(policy(data="outcome = y", repair="folds = 0"), table).unmet


def test_blank_predictions_do_not_stop_a_fit():
    frame = people(2000).to_pandas()
    written = policy(data="outcome = y, prediction = z", repair="folds = 0")
    assert fairspec.fit(written, frame.assign(z=frame.y)).summary["before"] == "the policy's prediction"
    assert (
        fairspec.fit(written, frame.assign(z=frame.y.where(frame.index > 3))).summary["before"] == "the highest score"
    )


def test_a_seen_column_may_hold_both_zeros():
    frame = people(2000).to_pandas().assign(x=np.resize([-0.0, 0.0, 1.0, -1.0], 2000))
    repair = fairspec.fit(policy("require fair: tpr_gap <= 20% across g", repair="sees = [x]"), frame)
    assert len(repair.file.inputs[0].edges) == 2


def test_a_sweep_shows_the_unrepaired_model_and_the_papers_method():
    table = people(6000, miscalibrated=True)
    written = policy(data="outcome = y, prediction = argmax(scores)")
    curve = fairspec.sweep(written, table, limits=np.linspace(0.02, 0.1, 2))
    own = fairspec.fit(policy(data="outcome = y", repair="margin = 0, calibration = none"), table).summary
    assert curve.paper[0].utility == pytest.approx(own["held_out"]["utility"]["after"], abs=1e-3)
    assert curve.unrepaired.value == pytest.approx(fairspec.check(written, table).findings[0].lower, abs=0.02)
    assert curve.points[0].value < curve.paper[0].value < curve.unrepaired.value


def test_the_hint_for_an_empty_cell_asks_for_no_label_that_the_rule_has():
    table = people(600)
    table = table.filter(~(members(table)[0] & (table["y"].to_numpy() == 1)))
    for arguments, asked in (("", True), ("(label = 1)", False)):
        with pytest.raises(fairspec.InputError) as refusal:
            fairspec.fit(policy(f"require r: tpr_gap{arguments} <= 5% across g", "outcome = y"), table)
        assert ("give the rule a `label`" in str(refusal.value)) == asked


@pytest.mark.parametrize("suffix", ["lp", "mps"])
def test_glpk_reads_the_compiled_model(suffix):
    import pyarrow.parquet as pq
    import swiglpk as glpk

    pq.write_table(table := people(100), "people.parquet")
    write("p.fair", policy_text(data='path = "people.parquet"', repair="margin = 0"))
    assert run("compile", "p.fair", "-o", f"model.{suffix}").code == 0
    model = glpk.glp_create_prob()
    if suffix == "lp":
        assert glpk.glp_read_lp(model, None, "model.lp") == 0
    else:
        assert glpk.glp_read_mps(model, glpk.GLP_MPS_FILE, None, "model.mps") == 0
    glpk.glp_simplex(model, None)
    best = fairspec.fit(policy(repair="margin = 0"), table).utility
    assert glpk.glp_get_obj_val(model) == pytest.approx(best if suffix == "lp" else -best, abs=2e-6)


def test_added_tiltings_lose_little_without_chance():
    frame = people(4000, labels=2, groups=4, seed=1).to_pandas()
    frame["h"] = np.where(np.random.default_rng(1).random(4000) < frame.p_1, "a", "b")
    frame.loc[(frame.index < 80) & (frame.h == "a"), "g"] = "rare"
    rules = "group h\nrequire fair: selection_gap <= 20% across g, h"
    mixed = fairspec.fit(policy(rules, "outcome = y", "folds = 0"), frame)
    certain = fairspec.fit(policy(rules, "outcome = y", "folds = 0, chance = false"), frame)
    assert not certain.unmet
    assert certain.utility > mixed.utility - 0.01
