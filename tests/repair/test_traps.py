"""A repair that meets the wrong data refuses it, and a fit tells the truth about what it has shown."""

import json

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pytest

import fairspec
from oracles import rule_value
from populations import matrix, members, people, policy, policy_text, probabilities
from support import run, write

QUICK = "folds = 0"
LOOSE = "require r: tpr_gap <= 20% across g"
OLD, NEW = people(4000, labels=2), people(4000, labels=2, seed=1)


def changed(table, **columns):
    return pa.table({name: table[name] for name in table.column_names} | columns)


def scored(table, score_i):
    return changed(table, p_0=1 - score_i, p_1=score_i)


def fit_command(table, text, *options):
    pyarrow.csv.write_csv(table, "old.csv")
    return run("fit", write("p.fair", text), "--data", "old.csv", "-o", "repair.json", *options)


@pytest.fixture(scope="module")
def repair():
    return fairspec.fit(policy(data="outcome = y", repair=QUICK), OLD)


class TestOtherScores:
    @pytest.mark.parametrize(("low", "high"), [(0, 10), (300, 850), (0, 1)])
    def test_a_risk_score_on_another_scale_is_refused(self, low, high):
        written = fairspec.parse(policy_text(LOOSE, "outcome = y", QUICK).replace('"p_{label}"', "{ 1 = risk }"))
        repair = fairspec.fit(written, changed(OLD, risk=100 * OLD["p_1"].to_numpy()))
        other = changed(NEW, risk=low + (high - low) * NEW["p_1"].to_numpy())
        for attempt in (lambda: repair.apply(other[:200]), lambda: fairspec.check(written, other, repair=repair)):
            with pytest.raises(fairspec.InputError, match="other-scores"):
                attempt()
        assert fairspec.check(written, changed(NEW, risk=100 * NEW["p_1"].to_numpy()), repair=repair)

    def test_another_models_scores_are_refused_until_the_user_insists(self, repair):
        other = scored(NEW, NEW["p_1"].to_numpy() ** 3)
        pyarrow.csv.write_csv(other, "new.csv")
        repair.save("repair.json")
        refused = run("apply", "repair.json", "new.csv", "-o", "out.csv")
        assert (refused.code, "--accept other-scores" in refused.err) == (2, True)
        assert run("apply", "repair.json", "new.csv", "-o", "out.csv", "--accept", "other-scores").code == 0
        with pytest.raises(fairspec.InputError, match=r"accept = \[other-scores\]"):
            fairspec.check(policy(LOOSE, "outcome = y"), other, repair=repair)
        assert fairspec.check(policy(LOOSE, "outcome = y, accept = [other-scores]"), other, repair=repair).findings

    def test_small_batches_one_group_and_mild_drift_are_decided(self, repair):
        best = NEW.sort_by([("p_1", "descending")])
        drifted = scored(NEW, NEW["p_1"].to_numpy() ** 1.2)
        for table in (best[:1], best[:40], NEW.filter(pc.field("g") == "g1"), drifted):
            assert len(repair.apply(table)) == len(table)

    def test_a_review_queue_is_decided_and_a_model_with_narrow_scores_is_not(self, repair):
        score_i = NEW["p_1"].to_numpy()
        for low, high in ((0.4, 0.6), (0.2, 0.5), (0.8, 1)):
            queue = NEW.filter((low < score_i) & (score_i < high))
            assert len(repair.apply(queue)) == len(queue) > 300
        for other_i in (np.random.default_rng(0).normal(0.5, 0.08, len(NEW)), np.full(len(NEW), 0.5), score_i / 100):
            with pytest.raises(fairspec.InputError, match="other-scores"):
                repair.apply(scored(NEW, other_i))

    def test_one_products_batch_is_decided_if_the_repair_sees_the_product(self):
        def with_product(table):
            rich_i = np.random.default_rng(0).random(len(table)) < table["p_1"].to_numpy() ** 2
            return changed(table, product=np.where(rich_i, "gold", "plain"))

        blind = fairspec.fit(policy(LOOSE, "outcome = y", f"{QUICK}, sees = [product]"), with_product(OLD))
        new = with_product(NEW)
        assert len(blind.apply(new.filter(pc.field("product") == "gold"))) > 1000
        with pytest.raises(fairspec.InputError, match="other-scores"):
            blind.apply(scored(new, new["p_1"].to_numpy() ** 4))

    def test_probabilities_in_place_of_log_odds_are_refused(self):
        written = fairspec.parse(policy_text(LOOSE, "outcome = y", QUICK).replace('"p_{label}"', "{ 1 = risk }"))
        repair = fairspec.fit(written, changed(OLD, risk=np.log(OLD["p_1"].to_numpy() / OLD["p_0"].to_numpy())))
        with pytest.raises(fairspec.InputError, match="holds probabilities"):
            repair.apply(changed(NEW, risk=NEW["p_1"]))

    def test_a_policy_that_names_other_score_columns_is_refused(self, repair):
        written = fairspec.parse(policy_text(LOOSE, "outcome = y").replace("p_{", "q_{"))
        with pytest.raises(fairspec.InputError, match="the policy's scores are `q_0` and `q_1`"):
            fairspec.check(written, changed(NEW, q_0=NEW["p_0"], q_1=NEW["p_1"]), repair=repair)

    def test_a_stray_column_that_fits_the_pattern_is_no_label(self):
        table = changed(OLD, p_value=np.random.default_rng(0).random(len(OLD)) / 100)
        with pytest.raises(fairspec.InputError, match="declare `labels`"):
            fairspec.fit(policy(), table)
        assert fairspec.fit(policy(f"labels = [0, 1]\n{LOOSE}"), table).file.labels == ["0", "1"]


LONG_IDS = 1_234_500_000_000_000 + 977 * np.arange(len(NEW))


@pytest.mark.parametrize(
    "ids", [[f"{n:.4E}" for n in LONG_IDS], LONG_IDS.round(-11).astype(float), [*map(str, LONG_IDS[1:]), "1.2345E+15"]]
)
def test_ids_that_a_spreadsheet_rounded_are_refused(repair, ids):
    damaged = changed(NEW, id=ids)
    with pytest.raises(fairspec.InputError, match="export the ids as text"):
        repair.apply(damaged)
    with pytest.raises(fairspec.InputError, match="shared-ids"):
        fairspec.check(policy(LOOSE, "outcome = y"), damaged, repair=repair)
    assert len(repair.apply(damaged, accept=["shared-ids"])) == len(NEW)


def test_long_ids_are_decided_as_numbers_or_text(repair):
    decided = [repair.apply(changed(NEW, id=ids))["decision"] for ids in (LONG_IDS, LONG_IDS.astype(str))]
    assert decided[0] == decided[1]


def test_margins_and_folds_count_people_and_not_rows():
    written = policy("require r: tpr_gap <= 8% across g", "outcome = y")
    once, often = (fairspec.fit(written, OLD.take(np.arange(600).repeat(times))).summary for times in (1, 50))
    assert (once["data_suffices"], often["data_suffices"]) == (False, False)
    assert often["rules"][0]["shortfalls"] == once["rules"][0]["shortfalls"]
    assert often["held_out"]["utility"]["after"] == pytest.approx(once["held_out"]["utility"]["after"], abs=1e-3)


def test_a_check_of_a_repair_counts_people_and_not_rows(repair):
    written, some = policy(LOOSE, "outcome = y"), NEW[:400]
    once, often = (fairspec.check(written, pa.concat_tables([some] * n), repair=repair).findings[0] for n in (1, 20))
    assert often.interval == pytest.approx(once.interval, abs=0.01)


class TestApprovedLoansOnly:
    RULES = "favourable = 1\nrequire r: impact_ratio >= 80% across g"

    @staticmethod
    def loans(seed):
        table = people(20_000, labels=2, seed=seed)
        score_i = table["p_1"].to_numpy() ** np.where(members(table)[0], 3, 1)
        outcome_i = np.random.default_rng(seed).random(len(table)) < score_i
        return changed(scored(table, score_i), y=pa.array(outcome_i.astype(int), mask=score_i < 0.3))

    @pytest.mark.parametrize(
        ("more", "where"),
        [("", None), ("", "y != blank"), ("\nrequire t: tpr_gap(label = 1) <= 30% across g where y != blank", None)],
    )
    def test_a_rule_that_reads_no_outcome_counts_every_row(self, more, where):
        repair = fairspec.fit(
            policy(self.RULES + more, "outcome = y, accept = [missing-outcomes]", QUICK), self.loans(0), where=where
        )
        new = self.loans(1)
        ratio = rule_value(matrix(new, "p_"), probabilities(repair, new), "impact_ratio", 1, members(new))
        assert 0.8 <= ratio < 0.9
        assert (repair.summary["rows"]["used"], repair.summary["data_suffices"]) == (20_000, True)

    def test_a_rule_that_leaves_them_out_itself_is_not_said_to_suffice(self):
        summary = fairspec.fit(policy(f"{self.RULES} where y != blank", "outcome = y", QUICK), self.loans(0)).summary
        assert summary["data_suffices"] is False
        assert "leaves out the people who have none" in " ".join(summary["notes"])

    def test_a_rule_that_reads_outcomes_needs_them(self):
        with pytest.raises(fairspec.InputError, match="`y` is blank"):
            fairspec.fit(policy(LOOSE, "outcome = y", QUICK), self.loans(0))


def test_flagging_almost_nobody_is_no_repair_and_utility_is_the_way_out():
    random = np.random.default_rng(0)
    score_i = 1 / (1 + np.exp(4 - 1.1 * random.normal(size=20_000)))
    table = changed(scored(people(20_000, labels=2), score_i), y=(random.random(20_000) < score_i).astype(int))
    rules = "require few: selection_rate(label = 1) <= 10%\nrequire r: tpr_gap(label = 1) <= 20% across g"
    refused = fit_command(table, policy_text(rules, "outcome = y", QUICK))
    assert refused.code == 1
    advice = refused.err.split("such as `")[1].split("`")[0]
    assert fit_command(table, policy_text(f"{advice}\n{rules}", "outcome = y", QUICK)).code == 0
    assert probabilities(fairspec.Repair.load("repair.json"), table)[:, 1].mean() > 0.05


@pytest.mark.parametrize(
    ("rule", "code"),
    [
        ("precision_gap <= 1% across g", 3),
        ("precision_gap <= 60% across g", 0),
        ("auc(label = 1) >= 99% across g", 3),
        ("tpr_gap <= 5% across g where g == gO", 2),
    ],
)
def test_the_exit_code_says_whether_every_required_rule_is_met(rule, code):
    text = policy_text(f"{LOOSE}\nrequire other: {rule}", "outcome = y", QUICK)
    result = fit_command(OLD, text, "--format", "json")
    assert result.code == code
    if code != 2:
        summary = json.loads(result.out)
        assert (summary["unmet"], summary["data_suffices"]) == (["other"] * bool(code), not code)
        assert fairspec.Repair.load("repair.json").unmet == summary["unmet"]


class TestFittedRows:
    @staticmethod
    def recognised(repair, table, data="outcome = y"):
        text = policy_text(LOOSE, data)
        text = text if "id" in table.column_names else text.replace("id = id,", "")
        return fairspec.check(fairspec.parse(text), table, repair=repair).repair["on_fitted_rows"]

    @pytest.mark.parametrize("ids", [True, False])
    @pytest.mark.parametrize("decimals", [None, 2, 3, 4, 6])
    def test_they_are_recognised_doubled_or_rounded_and_new_ones_are_not(self, repair, ids, decimals):
        for table, fitted in ((OLD, True), (changed(NEW, id=OLD["id"]), False)):
            score_i = table["p_1"].to_numpy()
            table = scored(table, score_i.round(decimals)) if decimals else pa.concat_tables([table, table])
            assert self.recognised(repair, table if ids else table.drop_columns("id")) == fitted

    def test_a_rounded_part_is_recognised_by_its_ids(self, repair):
        assert self.recognised(repair, scored(OLD, OLD["p_1"].to_numpy().round(2))[:500])

    def test_tied_scores_with_no_ids_are_recognised_though_some_rows_are_gone(self):
        def in_tenths(table):
            return scored(table, table["p_1"].to_numpy().round(1)).drop_columns("id")

        text = policy_text(LOOSE, "outcome = y", QUICK).replace("id = id,", "")
        repair = fairspec.fit(fairspec.parse(text), in_tenths(OLD))
        assert self.recognised(repair, in_tenths(OLD)[1:])
        assert self.recognised(repair, in_tenths(OLD)[200:])
        assert not any(self.recognised(repair, in_tenths(people(4000, labels=2, seed=seed))) for seed in range(1, 6))

    def test_new_counts_in_the_same_cells_are_judged(self):
        def counted(table):
            table = scored(table, (table["p_1"].to_numpy() * 0.6 + 0.2).round(1))
            return table.group_by(["g", "y", "p_0", "p_1"]).aggregate([([], "count_all")])

        data, old, new = "outcome = y, count = count_all", counted(OLD), counted(NEW)
        repair = fairspec.fit(fairspec.parse(policy_text(LOOSE, data).replace("id = id,", "")), old)
        assert len(old) == len(new)
        assert (self.recognised(repair, old, data), self.recognised(repair, new, data)) == (True, False)


def test_large_counts_are_dealt_into_folds_once(monkeypatch):
    from fairspec.fitting.people import people_of
    from fairspec.fitting.problem import pose

    monkeypatch.setattr("fairspec.fitting.people.SAMPLE_ROWS", 100)
    monkeypatch.setattr("fairspec.fitting.people._LEAST_STRATUM_SAMPLE", 100)

    def dealt(pieces):
        return {hand for rows in pieces for hand in zip(rows.score_ki[0], rows.fold_i, rows.count_i)}

    table = changed(OLD, n=np.full(len(OLD), 30))
    held = people_of(pose(policy(data="outcome = y, count = n"), table, None, None))
    assert set() < dealt(held.sample) < dealt(held.rows.pieces)


def test_an_empty_frame_gets_an_empty_column(repair):
    assert list(repair.apply(NEW.to_pandas()[:0]).columns) == [*NEW.column_names, "decision"]
