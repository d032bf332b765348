"""The search for a less discriminatory alternative."""

import hashlib
import json
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fairspec
from fairspec.audit import suppression
from fairspec.audit.plan import bind
from fairspec.studies.alternatives import options, thresholds
from fairspec.studies.alternatives.panel import BLOCK, BLOCKS, Panel
from fairspec.studies.alternatives.search import find_alternatives
from support import run, write

RULE = "require parity: selection_gap <= 8% across g"
CHALLENGER = "candidate challenger { scores = { yes = q } }"
DATA = "outcome = y, scores = { yes = p }, id = id"


@pytest.fixture(autouse=True)
def _few_options(monkeypatch):
    monkeypatch.setattr(thresholds, "_SHARES", np.array([0.2, 0.5, 0.8]))
    monkeypatch.setattr(options, "_BLENDS", (0.5,))


def people(rows=4000, seed=0):
    """The groups are equally able. `p` marks group b down, `q` does not, and `hint` tells something of the group."""
    random = np.random.default_rng(seed)
    is_b, skill = random.random(rows) < 0.5, 2 * random.normal(size=rows)
    chance = 1 / (1 + np.exp(-skill))
    return pd.DataFrame(
        {
            "id": np.arange(rows),
            "g": np.where(is_b, "b", "a"),
            "y": np.where(random.random(rows) < chance, "yes", "no"),
            "p": 1 / (1 + np.exp(-skill + 1.5 * is_b - 0.75)),
            "q": chance,
            "hint": np.where(random.random(rows) < 0.1 + 0.8 * is_b, "north", "south"),
        }
    )


def text(rest=RULE, data=DATA):
    return f"fairspec 1\ndata {{ {data} }}\nlabels = [no, yes]\nfavourable = yes\ngroup g\n{rest}\n"


def search(frame, rest=RULE, data=DATA, **keywords):
    return find_alternatives(fairspec.parse(text(rest, data)), frame, **keywords)


def blocks(frame, data=DATA):
    policy = fairspec.parse(text(data=data))
    return Panel.of(policy, bind(policy, frame, None), None).table.to_pandas()


def named(record, name):
    return next(one for one in record.alternatives if one.name == name)


def test_a_fairer_challenger_is_measured_as_check_measures_it_on_the_second_half():
    frame = people().assign(w=lambda rows: 1 + rows.id % 3)
    record = search(frame, f"{RULE}\n{CHALLENGER}\nutility = {{ yes = 2 }}", f"{DATA}, weight = w", where="id >= 100")
    second = frame[(blocks(frame)[BLOCK] >= BLOCKS) & (frame.id >= 100)]
    assert record.people == {"choosing": 3900 - len(second), "measuring": len(second)}
    for entry, score in ((record.current, "p"), (named(record, "challenger"), "q")):
        data = f"prediction = yes if {score} > 0.5 else no, weight = w"
        (finding,) = fairspec.check(fairspec.parse(text(data=data)), second).findings
        assert entry.findings[0].finding.value == pytest.approx(finding.lower)
        assert entry.verdict == finding.verdict
        right = (second[score] > 0.5) == (second.y == "yes")
        assert entry.utility == pytest.approx(np.average(right * (1 + (second.y == "yes")), weights=second.w))
    assert record.current.verdict == "fail"
    assert named(record, "challenger").less_discriminatory
    assert named(record, record.found).verdict == "pass"


@pytest.mark.parametrize(
    "rule",
    [
        "group hint\nrequire a: selection_gap <= 5% across any 2 of [g, hint]",
        "group guess { probabilities = { a = r_a, b = r_b } }\nrequire a: selection_gap <= 8% across guess",
        "require a: impact_ratio >= 80% across g per hint\nwarn b: tpr_gap <= 5% across g given hint",
        "group h { column = g, reference = a }\nwarn a: tpr_gap < 5% across h against reference adjusting for r_a",
        "evidence { confidence = 95% }\nrequire a: tpr_ratio >= 90% across g\nreport b: median_gap(of = id) across g",
        "report a: auc_gap across g\nreport b: dcp across g",
    ],
)
def test_every_kind_of_rule_is_judged_as_check_judges_the_second_half(rule):
    frame = people(1500).assign(r_b=lambda rows: 0.1 + 0.8 * (rows.hint == "north"), r_a=lambda rows: 1 - rows.r_b)
    second = frame[blocks(frame)[BLOCK] >= BLOCKS]
    found = named(search(frame, f"{rule}\n{CHALLENGER}"), "challenger").findings
    checked = fairspec.check(
        fairspec.parse(text(rule, f"{DATA}, prediction = argmax(scores)")), second.assign(p=second.q)
    )
    assert [one.finding.verdict for one in found] == [one.verdict for one in checked.findings]
    assert [one.finding.lower for one in found] == pytest.approx([one.lower for one in checked.findings], abs=1e-3)
    assert all(one.change for one in found)


def test_rules_about_stages_or_set_aside_are_left_out_and_per_candidate_is_about_each_option():
    rest = f"""{CHALLENGER}
    stages {{ screen = hint == north, offer = p > 0.5 }}
    require parity: selection_gap <= 8% across g per candidate
    require funnel: impact_ratio >= 80% across g per stage
    require later: tpr_gap <= 1% across g
    waiver later {{ applies = false, until = 2027-06-30, owner = "Risk", reason = "No outcomes yet" }}"""
    record = search(people(), rest, today="2027-01-04")
    assert record.found == "challenger"
    assert [one.finding.verdict for one in named(record, "challenger").findings] == ["pass", None]
    assert "The search leaves out `funnel`" in str(record)


def test_a_group_given_by_probabilities_is_compared_by_its_unbiased_estimate():
    frame = people(8000).assign(r_b=lambda rows: 0.1 + 0.8 * (rows.hint == "north"), r_a=lambda rows: 1 - rows.r_b)
    rule = "group guess { probabilities = { a = r_a, b = r_b } }\nrequire a: selection_gap <= 10% across guess"
    record = search(frame, f"{rule}\n{CHALLENGER}")
    assert record.current.findings[0].finding.value == pytest.approx(
        np.ptp((frame.p > 0.5).groupby(frame.g).mean()), abs=0.04
    )
    challenger = named(record, "challenger")
    assert (challenger.verdict, challenger.less_discriminatory) == ("undecided", True)


def test_a_paired_interval_has_the_width_of_the_textbook_one():
    frame = people(8000)
    challenger = named(search(frame, f"{RULE}\n{CHALLENGER}"), "challenger")
    second = frame[blocks(frame)[BLOCK] >= BLOCKS]
    gain = ((second.q > 0.5) == (second.y == "yes")).astype(float) - ((second.p > 0.5) == (second.y == "yes"))
    low, high = challenger.utility_change.interval
    assert challenger.utility_change.value == pytest.approx(gain.mean())
    assert (high - low) / 2 == pytest.approx(1.96 * gain.sem(), rel=0.35)
    assert challenger.changed == pytest.approx(((second.q > 0.5) != (second.p > 0.5)).mean())


def test_a_persons_rows_stay_together_so_copies_and_order_change_nothing():
    frame = people(2000)
    copies = pd.concat([frame] * 4).sample(frac=1, random_state=0)
    assert blocks(copies).groupby("id")[BLOCK].nunique().max() == 1
    once, again = (named(search(rows, f"{RULE}\n{CHALLENGER}"), "challenger") for rows in (frame, copies))
    assert again.utility_change.interval == pytest.approx(once.utility_change.interval)
    assert again.findings[0].change.interval == pytest.approx(once.findings[0].change.interval)


def test_the_second_half_has_no_say_in_what_is_chosen():
    frame, other = people(), people(seed=1)
    swapped = frame.where(blocks(frame)[BLOCK] < BLOCKS, other.assign(q=other.p), axis=0)
    one, two = (search(rows, f"{RULE}\n{CHALLENGER}\nrepair {{ sees = [hint] }}") for rows in (frame, swapped))
    assert one.chosen
    assert one.chosen == two.chosen
    assert {entry.name for entry in one.alternatives} == {entry.name for entry in two.alternatives}


def test_none_is_found_when_the_model_is_already_fair_and_the_candidate_is_noise():
    frame = people().assign(p=lambda rows: rows.q, q=np.random.default_rng(5).random(4000))
    record = search(frame, f"{RULE}\n{CHALLENGER}")
    assert (record.found, record.current.verdict) == (None, "pass")
    assert named(record, "challenger").utility_change.interval[1] < 0


def test_a_candidate_that_refuses_everyone_is_no_alternative():
    record = search(people().assign(never="no"), f"{RULE}\ncandidate nobody {{ prediction = never }}")
    nobody = named(record, "nobody")
    assert nobody.findings[0].finding.value == 0
    assert (nobody.verdict, nobody.less_discriminatory) == ("undecided", False)


def test_a_blind_repair_is_found_from_the_columns_that_it_may_see():
    record = search(people(8000), f"{RULE}\nprotect g\nrepair {{ sees = [hint] }}")
    assert record.found == "current, repaired with points"
    assert named(record, record.found).utility_change.value > 0


def test_the_repair_that_is_saved_is_the_one_that_was_measured():
    frame = people(6000)
    frame.to_csv("d.csv", index=False)
    write("p.fair", text(f"{RULE}\nrepair {{ sees = [hint] }}"))
    record = run("alternatives", "p.fair", "--data", "d.csv", "--format", "json", "--save-repair", "r.json").json
    assert record["repair"]["sha256"] == hashlib.sha256(Path("r.json").read_bytes()).hexdigest()
    second = frame[blocks(frame)[BLOCK] >= BLOCKS]
    (finding,) = fairspec.check("p.fair", second, repair=fairspec.Repair.load("r.json")).findings
    (measured,) = next(one for one in record["alternatives"] if one["name"] == record["found"])["findings"]
    assert (finding.value, finding.verdict) == (pytest.approx(measured["value"]), measured["verdict"])


def test_a_candidates_repair_says_whose_figures_it_starts_from():
    frame = people(6000).assign(q=lambda rows: rows.p, p=np.random.default_rng(0).random(6000) / 2)
    frame["p"] += 0.4 * (frame.g == "a")
    record = search(frame, f"{RULE}\n{CHALLENGER}\nrepair {{ sees = [hint] }}")
    assert record.found == "challenger, repaired with points"
    assert "“Before” is the candidate `challenger` as it stands" in str(record.repair)


def test_a_candidate_that_reads_a_protected_group_is_not_tried():
    rest = f"{RULE}\ncandidate quota {{ prediction = yes if p > 0.7 or (g == b and p > 0.3) else no }}"
    assert named(search(people(), rest), "quota").less_discriminatory
    record = search(people(), f"{rest}\nprotect g")
    assert not any("quota" in one.name for one in record.alternatives)
    assert any("`quota` was not tried" in note for note in record.notes)


def test_cut_offs_move_the_policys_own_threshold_and_a_candidate_is_cut_alike():
    frame = people().assign(p=lambda rows: (rows.p * 500 + 300).round(), q=lambda rows: (rows.q * 500 + 300).round())
    record = search(frame, f"{RULE}\n{CHALLENGER}", f"{DATA}, prediction = yes if p >= 600 else no")
    assert named(record, "challenger").decision == "`yes if q >= 600 else no`"
    assert record.tried["cut-off"] == 1
    assert any("No blends" in note for note in record.notes)


def test_counts_give_what_the_same_people_give_as_rows():
    frame = people(12_000).round({"p": 1, "q": 1})
    counted = frame.groupby(["g", "y", "p", "q"]).size().reset_index(name="n")
    rows = named(search(frame, f"{RULE}\n{CHALLENGER}"), "challenger")
    record = search(counted, f"{RULE}\n{CHALLENGER}", "outcome = y, scores = { yes = p }, count = n")
    assert sum(record.people.values()) == 12_000
    counts = named(record, "challenger")
    assert counts.utility == pytest.approx(rows.utility, abs=0.02)
    assert np.ptp(counts.utility_change.interval) == pytest.approx(np.ptp(rows.utility_change.interval), rel=0.6)


@pytest.mark.parametrize(
    ("data", "basis"), [("scores = { yes = p }", "scores"), ("prediction = yes if p > 0.5 else no", "agreement")]
)
def test_without_outcomes_the_record_says_what_utility_rests_on(data, basis):
    frame = people()
    record = search(frame, data=f"{data}, id = id")
    second = frame[blocks(frame)[BLOCK] >= BLOCKS]
    assert record.basis == basis
    assert record.current.utility == pytest.approx(
        np.maximum(second.p, 1 - second.p).mean() if basis == "scores" else 1
    )


def test_numeric_predictions_are_compared_by_their_error():
    frame = people().assign(pay=lambda rows: rows.q * 100, old=lambda rows: rows.p * 100, new=lambda rows: rows.q * 99)
    rest = "require even: mean_error_gap <= 2 across g\ncandidate new { prediction = new }"
    policy = fairspec.parse(f"fairspec 1\ndata {{ outcome = pay, prediction = old, id = id }}\ngroup g\n{rest}\n")
    record = find_alternatives(policy, frame)
    assert (record.found, record.basis) == ("new", "error")
    assert named(record, "new").utility == pytest.approx(-0.5, abs=0.03)


def test_a_group_that_is_all_in_the_first_half_keeps_a_rule_from_passing():
    frame = people().assign(p=lambda rows: rows.q)
    frame.loc[np.flatnonzero(blocks(frame)[BLOCK] < BLOCKS)[:30], "g"] = "c"
    current = search(frame).current
    assert current.verdict == "undecided"
    assert "nobody from `c`" in " ".join(current.findings[0].finding.explanation)


def test_a_waiver_is_judged_on_the_day_that_is_given():
    waiver = 'waiver parity { across = g, limit = 40%, until = 2027-06-30, owner = "Risk", reason = "Refit due" }'
    verdicts = [search(people(), f"{RULE}\n{waiver}", today=date(2027, month, 1)).current.verdict for month in (6, 7)]
    assert verdicts == ["pass", "fail"]


def test_the_command_writes_a_dated_record_whose_hash_covers_it():
    people(1500).assign(g=lambda rows: rows.g.replace("a", "<script>a")).to_csv("d.csv", index=False)
    write("p.fair", text(f'{RULE}\ncandidate "<b>new" {{ scores = {{ yes = q }} }}'))
    options = "alternatives", "p.fair", "--data", "d.csv", "--today", "2027-03-01"
    done = run(*options, "--format", "json", "-o", "r.json", "-o", "r.html", "-o", "r.txt")
    record = done.json
    assert done.code == 0
    assert record == json.loads(Path("r.json").read_text()) == run(*options, "--format", "json").json
    digest = record.pop("sha256")
    assert digest == hashlib.sha256(json.dumps(record, sort_keys=True, separators=(",", ":")).encode()).hexdigest()
    assert record["data"]["sha256"] == hashlib.sha256(Path("d.csv").read_bytes()).hexdigest()
    assert all({"name", "utility", "verdict"} <= entry.keys() for entry in [record["current"], *record["alternatives"]])
    page, plain = Path("r.html").read_text(), Path("r.txt").read_text()
    of_file = hashlib.sha256(Path("r.json").read_bytes()).hexdigest()
    assert all(part in page and part in plain for part in (of_file, "2027-03-01", "Found: "))
    assert "<script" not in page
    assert "<b>new" not in page


@pytest.mark.parametrize(
    ("rows", "rest", "data", "options", "message"),
    [
        (20, RULE, DATA, (), "too few people"),
        (500, "require enough: selection_rate >= 10%", DATA, (), "compares groups"),
        (500, f"{RULE}\ncandidate new {{ prediction = typo }}", DATA, (), "d.csv has no column `typo`"),
        (500, f"{RULE}\ncandidate current {{ prediction = y }}", DATA, (), "cannot be named"),
        (500, f"{RULE}\ncandidate new {{ prediction = hint }}", DATA, (), "d.csv: column `hint` has an unknown label"),
        (500, RULE, "count = { yes = id, no = id2 }", (), "totals"),
        (500, RULE, DATA, ("-o", "d.csv"), "d.csv"),
        (500, RULE, DATA, ("-o", "r.pdf"), "not a .txt"),
    ],
)
def test_bad_input_is_refused_with_its_cause(rows, rest, data, options, message):
    people(rows).to_csv("d.csv", index=False)
    write("p.fair", text(rest, data))
    done = run("alternatives", "p.fair", "--data", "d.csv", *options)
    assert done.code == 2
    assert message in done.err


@pytest.mark.parametrize(
    ("prediction", "why"),
    [
        ("yes if is_b == 1 and p > 0.3 else yes if p > 0.6 else no", "asks `is_b == 1`, which tells just who is"),
        ("y", "reads `y`, which gives the outcome"),
    ],
)
def test_a_candidate_that_reads_a_copy_of_a_protected_group_or_the_outcome_is_not_tried(prediction, why):
    frame = people(1500).assign(is_b=lambda rows: (rows.g == "b").astype(int))
    rest = f"protect g\n{RULE}\ncandidate cheat {{ prediction = {prediction} }}\n"
    record = search(frame, rest + "candidate fair { prediction = yes if q > 0.5 else no }")
    assert [one.name for one in record.alternatives if one.kind == "candidate"] == ["fair"]
    assert any(note.startswith(f"`cheat` was not tried: the model {why}") for note in record.notes)


def test_a_table_by_division_does_not_give_away_a_department(monkeypatch):
    frame = people().assign(department=lambda rows: [f"d{min(at % 6, 3)}" for at in rows.id])
    alone = frame.index[blocks(frame)[BLOCK] >= BLOCKS][:1]
    frame.loc[frame.department == "d0", "g"] = "a"
    frame.loc[alone, ["department", "g"]] = "d0", "b"
    frame["division"] = np.where(frame.department.isin(["d0", "d1"]), "east", "west")
    rules = "".join(f"\nreport {name}: selection_gap across g per {name}" for name in ("department", "division"))

    def is_the_difference_exact():
        shown = [one.finding for one in search(frame, RULE + rules).current.findings]
        counts = {one.per: rate.count for one in shown for rate in one.rates if rate.group == "b"}
        assert counts["d0"] is None
        return None not in (counts["east"], counts["d1"])

    assert not is_the_difference_exact()
    monkeypatch.setattr(suppression, "round_against_differences", lambda families, scopes: None)
    assert is_the_difference_exact()
