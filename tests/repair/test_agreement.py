"""`fit`, `sweep` and `alternatives` say that a rule is met exactly when the judge of `check` does."""

import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pyarrow.parquet as pq
import pytest

import fairspec
from fairspec.audit.plan import bind
from fairspec.studies.alternatives.panel import BLOCK, BLOCKS, Panel
from populations import people, policy, policy_text
from support import run, write

RULES = [
    "selection_gap {below} {gap} across g",
    "tpr_gap(label = 1) {below} {gap} across g, h",
    "odds_gap {below} {gap} across g",
    "impact_ratio {above} {ratio} across g",
    "impact_ratio {above} {ratio} across g per h",
    "selection_rate_ratio(label = 0) {above} {ratio} across g against reference",
    "selection_rate_ratio(label = 0) {below} 1.1 across g against reference",
    "selection_gap(label = 1) {below} {gap} across g below reference given h",
    "selection_rate {above} 60%",
]
UNENFORCED = [
    "precision_gap(label = 1) <= 1% across g",
    "mean_gap(of = p_1) <= 0.05 across g",
    "selection_gap <= 30% across any 2 of [g, h]",
    "selection_gap <= 1 across h",
]
EVIDENCE = ["", "", "confidence = 95%", "confidence = 99%", "min_size = 400", "min_size = 400, exclude_below = 20%"]
REPAIRS = ["", "margin = 0", "margin = 1%", "chance = false", "sees = [h]"]
CANDIDATE = "candidate c { prediction = 1 if p_1 > 0.8 else 0 }"


def data(rows=2500, seed=0):
    frame = people(rows, labels=2, groups=3, seed=seed).to_pandas()
    random = np.random.default_rng([seed, 1])
    frame.loc[(frame.g == "g2") & (random.random(rows) < 0.6), "g"] = "g0"
    return frame.assign(h=np.where(random.random(rows) < 0.3 + 0.4 * frame.p_1, "a", "b"))


def random_policy(seed, more=""):
    random = np.random.default_rng(seed)
    words = {
        "below": random.choice(["<=", "<"]),
        "above": random.choice([">=", ">"]),
        "gap": random.choice(["3%", "8%", "20%"]),
        "ratio": random.choice(["80%", "95%"]),
    }
    rules = [f"require first: {RULES[seed % len(RULES)]}", f"require second: {random.choice(UNENFORCED)}"]
    head = f"group h\nfavourable = {random.choice([1, 1, 0])}\nevidence {{ {random.choice(EVIDENCE)} }}\n"
    repair = ", ".join(filter(None, ["folds = 0, min_utility = 0", random.choice(REPAIRS)]))
    text = policy_text(
        head + more + "\n".join(rules).format(**words), "outcome = y, prediction = argmax(scores)", repair
    )
    return fairspec.parse(text.replace("group g", "group g { reference = g1 }"))


def passes(finding):
    """Whether a finding passes, but for being on the rows that the repair was fitted on."""
    return finding.observed == "pass" and {note.code for note in finding.concerns} == {"fitted-rows"}


def test_on_random_policies_a_fit_and_a_sweep_meet_a_rule_exactly_when_a_check_passes_it():
    frame, seen = data(), set()
    for seed in range(27):
        written = random_policy(seed)
        repair = fairspec.fit(written, frame)
        findings = fairspec.check(written, frame, repair=repair).findings
        for rule, finding in zip(repair.summary["rules"], findings, strict=True):
            decided = finding.rule == "first" or "mean_gap" not in finding.criterion
            assert rule["met"] == (passes(finding) or (not decided and finding.verdict == "pass")), (seed, finding)
            assert rule["fitted"]["after"] == pytest.approx(finding.value, abs=1e-8)
            seen |= {rule["verdict"], *(note["code"] for note in rule["concerns"])}
        assert set(repair.unmet) == {rule["rule"] for rule in repair.summary["rules"] if not rule["met"]}
        if seed % 2:
            (point,) = fairspec.sweep(written, frame, limits=[float(written.rules[0].limit)]).points
            assert (point.verdict == "pass") == all(passes(one) for one in findings if one.rule == "first"), seed
    assert {"pass", "fail", "undecided", "interval", "small-group", "idle-limit"} <= seen


def test_on_random_policies_a_search_gives_each_model_the_verdicts_of_a_check(monkeypatch):
    monkeypatch.setattr("fairspec.studies.alternatives.thresholds._SHARES", np.array([0.5]))
    frame, seen = data(), set()
    frame["other"] = (frame.p_1 > 0.8).astype(int)
    for seed in range(9):
        written = random_policy(seed, "candidate c { prediction = other }\n")
        written = replace(written, repair=written.repair.model_copy(update={"sees": None}))
        record = fairspec.find_alternatives(written, frame)
        blocks = Panel.of(written, bind(written, frame, None), None).table[BLOCK].to_numpy()
        second = frame[blocks >= BLOCKS]
        challenger = next(one for one in record.alternatives if one.name == "c")
        for entry, rows in ((record.current, second), (challenger, second.assign(p_0=1 - second.other))):
            rows = rows.assign(p_1=1 - rows.p_0)
            for compared, finding in zip(entry.findings, fairspec.check(written, rows).findings, strict=True):
                if finding.criterion != "mean_gap":  # the challenger's decisions stand in for the scores that it reads
                    assert compared.finding.verdict == finding.verdict, (seed, entry.name, finding)
                    seen.add(finding.verdict)
    assert seen == {"pass", "fail", "undecided"}


class TestConfidence:
    RULES = "favourable = 1\nevidence { confidence = 99% }\nrequire r: impact_ratio >= 90% across g"

    def test_a_repair_that_sits_on_its_limit_is_undecided(self):
        pq.write_table(people(8000, labels=2, groups=3), "people.parquet")
        write("p.fair", policy_text(self.RULES, 'outcome = y, path = "people.parquet"', "margin = 0"))
        result = run("fit", "p.fair", "-o", "r.json", "--format", "json")
        assert (result.code, result.json["rules"][0]["met"], result.json["unmet"]) == (3, False, ["r"])

    def test_the_automatic_margin_grows_until_the_interval_is_within_the_limit(self):
        summary = fairspec.fit(policy(self.RULES, "outcome = y"), people(20_000, labels=2, groups=3)).summary
        assert summary["unmet"] == []
        assert 0.9 <= summary["rules"][0]["fitted"]["interval"][0] < 0.91


def test_a_refusal_that_is_declared_favourable_is_not_met_and_the_hint_works():
    frame = data().assign(y=lambda rows: rows.y.map({0: "deny", 1: "approve"})).rename(columns={"p_1": "p_approve"})
    text = policy_text("favourable = deny\nrequire r: impact_ratio >= 80% across g", "outcome = y", "folds = 0")
    summary = fairspec.fit(fairspec.parse(text), frame.drop(columns="p_0")).summary
    assert (summary["unmet"], summary["data_suffices"]) == (["r"], False)
    assert "accept = [adverse-favourable]" in " ".join(summary["notes"])
    accepted = text.replace("outcome = y", "outcome = y, accept = [adverse-favourable]")
    assert fairspec.fit(fairspec.parse(accepted), frame.drop(columns="p_0")).unmet == []


class TestRuleForms:
    """Beside a rule that is enforced, each other form is named as not enforced, and judged as `check` judges it."""

    @staticmethod
    def fitted(more, data_keys="", **columns):
        rules = f"favourable = 1\nrequire r: selection_gap <= 8% across g\n{more}"
        text = policy_text(rules, f"outcome = y, prediction = argmax(scores){data_keys}", "folds = 0")
        written = fairspec.parse(text.replace("group g", "group g { reference = g1 }"))
        frame = data().assign(**columns)
        repair = fairspec.fit(written, frame, today="2027-01-04")
        return repair.summary, fairspec.check(written, frame, repair=repair, today="2027-01-04").findings

    @pytest.mark.parametrize(
        ("more", "words"),
        [
            ("require o: selection_gap <= 1% across g against reference adjusting for p_1", "regression"),
            ("require o: median_gap(of = p_1) <= 0.001 across g", "does not depend on the decisions"),
            ("require o: tpr_gap(label = 1) <= 0.1% across g paired by case", "pairs of rows"),
            ("stages { one = h == a, two = p_1 > 0.5 }\nrequire o: impact_ratio >= 99% across g per stage", "a stage"),
            (f"{CANDIDATE}\nrequire o: impact_ratio >= 99% across g per candidate", "a candidate"),
        ],
    )
    def test_a_form_that_cannot_be_enforced_is_named_and_is_not_met(self, more, words):
        summary, findings = self.fitted(more, case=np.arange(2500) // 3)
        assert (summary["not_enforced"], summary["unmet"]) == (["o"], ["o"])
        assert words in summary["rules"][-1]["obstacle"]
        assert summary["rules"][-1]["verdict"] == findings[-1].verdict

    def test_the_current_model_among_the_candidates_is_repaired(self):
        more = f"{CANDIDATE}\nrequire o: tpr(label = 1) >= 85% across g per candidate"
        current, other = self.fitted(more)[0]["rules"][1:]
        assert (current["per"], current["enforced"], current["met"]) == ("current", True, True)
        assert (other["per"], other["enforced"], other["met"]) == ("c", False, False)

    def test_a_rule_that_does_not_apply_is_neither_enforced_nor_unmet(self):
        waiver = "waiver o { applies = false, until = 2027-06-30, owner = a, reason = b }"
        summary, _ = self.fitted(f"require o: tpr_gap <= 0.1% across g\n{waiver}")
        assert (summary["rules"][1]["enforced"], summary["rules"][1]["met"], summary["unmet"]) == (False, None, [])
        assert summary["utility"] == self.fitted("")[0]["utility"]

    def test_outcomes_that_are_too_recent_are_not_learned_from(self):
        is_recent = np.arange(2500) % 3 == 0
        columns = {"day": np.where(is_recent, "2027-01-01", "2026-01-01")}
        rule, keys = "require o: tpr_gap(label = 1) <= 15% across g", ", time = day, outcome_delay = 90"
        as_zero, findings = self.fitted(rule, keys, **columns, y=lambda rows: rows.y * ~is_recent)
        assert as_zero["utility"] == self.fitted(rule, keys, **columns)[0]["utility"]
        assert as_zero["rules"][1]["fitted"]["after"] == pytest.approx(findings[1].value, abs=1e-8)

    @pytest.mark.parametrize(
        ("rules", "repair"),
        [
            ("require r: selection_gap <= 9% across g where s > 0.5", ""),
            ("group t { column = s, bins = [1.5] }\nrequire r: selection_gap <= 90% across t", ""),
            ("require r: selection_gap <= 9% across g", "sees = [s]"),
        ],
    )
    def test_a_sum_is_not_read_to_decide_and_the_hint_works(self, rules, repair):
        rules = f"column s {{ sum = [p_1, y2] }}\n{rules}"
        frame = data().assign(y2=np.arange(2500) % 2)
        with pytest.raises(fairspec.InputError, match="`s`, which is a `sum`"):
            fairspec.fit(policy(rules, "outcome = y", repair), frame)
        assert fairspec.fit(policy(rules, "outcome = y", "sees = [h], folds = 0"), frame).summary["reads"] == ["h"]

    def test_bands_that_move_with_the_data_are_not_read_to_decide(self):
        rules = "group band { column = p_1, quantiles = 2 }\nrequire r: tpr_gap(label = 1) <= 90% across band"
        with pytest.raises(fairspec.InputError, match="give the group fixed `bins`"):
            fairspec.fit(policy(rules, "outcome = y"), data())


def test_what_a_solver_prints_stays_out_of_the_json():
    pq.write_table(people(300), "people.parquet")
    write("p.fair", policy_text(data='path = "people.parquet"'))
    program = """
import os, sys
from fairspec.cli import main
from fairspec.core.linear_programs import Solver
solve = Solver.solve
Solver.solve = lambda self: (os.write(1, b"chatter\\n"), solve(self))[1]
sys.exit(main(["fit", "p.fair", "-o", "r.json", "--format", "json"]))
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)
    assert json.loads(done.stdout)["unmet"] == []
    assert "chatter" in done.stderr
