"""A repair's page is about the repair that ships, and a reader can follow it to the same decisions."""

import hashlib
import math
import re
from pathlib import Path

import numpy as np
import pyarrow.csv
import pytest

import fairspec
from fairspec.documents.model import Facts, Paragraph, Table
from populations import people, policy_text
from support import ROOT, run, write

STORED = Path(__file__).parent / "stored"
FUNCTIONS = {"EXP": math.exp, "LN": math.log, "MAX": max, "ASINH": math.asinh}


def section(repair, anchor):
    return next(block for block in repair.document().blocks if block.anchor == anchor).blocks


def worked_out(blocks, row):
    """Evaluate a section's formulas in order, as a spreadsheet would."""
    found = {}
    for name, formula in (entry for block in blocks if isinstance(block, Facts) for entry in block.entries):
        filled = re.sub(r"\b[PW]\(\w+\)", lambda known: repr(found[known[0]]), formula)
        found[name] = eval(filled, FUNCTIONS | row)
    return found


def line_of(table, value):
    """Find a person's line from the words that the page prints."""
    lines = {row[0]: [int(points.replace(",", "")) for points in row[1:]] for row in table.rows}
    if value is None:
        return lines["(blank)"]
    if isinstance(value, str):
        return lines.get(value) or lines["(other)"]
    for words, points in lines.items():
        low, high = re.fullmatch(r"(?:([-0-9.]+)(?: to |\+))?(?:<([-0-9.]+))?", words).groups()
        if float(low or "-inf") <= value < float(high or "inf"):
            return points
    raise AssertionError(value)


def tables_of(blocks, repair):
    names = [seen.name for seen in repair.file.seen]
    return [block for block in blocks if isinstance(block, Table) and block.columns[0] in names]


@pytest.mark.parametrize("scores", ["{ high = score }", "{ low = other }", "{ high = risk }"])
@pytest.mark.parametrize("outcome", ["outcome = income,", ""])
def test_points_added_by_hand_give_each_persons_decision(scores, outcome):
    if "risk" in scores and not outcome:
        return pytest.skip("a risk score needs outcomes")
    table = pyarrow.csv.read_csv(ROOT / "examples" / "income" / "people.csv")
    score_i = table["score"].to_numpy()
    table = table.append_column("other", [1 - score_i]).append_column("risk", [(300 + 500 * score_i).round()])
    text = f"fairspec 1\ndata {{ {outcome} scores = {scores}, id = id }}\nlabels = [low, high]\nfavourable = high\n"
    text += "group sex\nrequire r: selection_gap <= 12% across sex\n"
    repair = fairspec.fit(fairspec.parse(text + "repair { sees = [age, hours, occupation], folds = 0 }"), table[:3000])
    blocks = section(repair, "points")
    assert isinstance(blocks[0], Paragraph)
    assert "If the total is above 0 the decision is `high`" in blocks[0].text
    tables = tables_of(blocks, repair)
    for row in repair.apply(table).to_pylist()[::4]:
        total = worked_out(blocks, row)["Points for the score"]
        total += sum(line_of(one, row[one.columns[0]])[0] for one in tables)
        assert ("high" if total > 0 else "low") == row["decision"]
    return None


@pytest.mark.parametrize("data", ["outcome = y", ""])
def test_points_for_three_labels_add_up_too(data):
    table = people(2000)
    table = table.append_column("x", [np.random.default_rng(0).normal(2.0 * (table["g"].to_numpy() == "g1")).round(2)])
    text = policy_text("require r: tpr_gap <= 10% across g", data, "sees = [x], folds = 0, margin = 0")
    repair = fairspec.fit(fairspec.parse(text), table)
    blocks = section(repair, "points")
    scores, x = (block for block in blocks if isinstance(block, Table))
    start_z, *score_yz = ([int(points.replace(",", "")) for points in row[1:]] for row in scores.rows)
    for row in repair.apply(table).to_pylist()[:500]:
        found = worked_out(blocks, row)
        total_z = np.array([found[f"P({y})"] for y in range(3)]) @ score_yz + start_z + line_of(x, row["x"])
        assert total_z.argmax() == row["decision"]


def test_a_cut_off_is_stated_on_the_models_own_scale():
    repair = fairspec.Repair.load(STORED / "version2" / "cut_off.json")
    cut_off = float(re.search(r"`yes` if `risk` is ([0-9.]+) or more", str(repair))[1])
    assert [repair.decide({"risk": risk}) for risk in (cut_off - 0.001, cut_off)] == ["no", "yes"]


@pytest.mark.parametrize("name", ["certain", "risk"])
def test_each_groups_cut_offs_give_the_repairs_own_chances(name):
    repair = fairspec.Repair.load(STORED / "version2" / f"{name}.json")
    (table,) = section(repair, "cut-offs")
    for row in repair.apply(STORED / "version2" / "people.csv", probabilities=True).to_pylist():
        reached = [
            line
            for line in table.rows
            if line[0] == row["g"]
            and (line[1].startswith("under") or float(line[1].split()[0]) <= float(row[table.columns[1]]))
        ]
        words = {0: "`no`", 1: "`yes`"}.get(row["decision_p_yes"], f"{row['decision_p_yes']:.1%}")
        assert reached[-1][2].endswith(words)


@pytest.mark.parametrize("path", sorted(STORED.rglob("*.json")), ids=lambda path: path.stem)
def test_every_stored_repair_has_a_page_with_the_hash_of_its_file(path):
    repair = fairspec.Repair.load(path)
    repair.save("page.html")
    repair.save("copy.json")
    assert Path("copy.json").read_bytes() == path.read_bytes()
    assert hashlib.sha256(path.read_bytes()).hexdigest() in Path("page.html").read_text(encoding="utf-8")
    assert repr(repair).startswith("<Repair")
    assert len(repair.to_frame()) == len(repair.summary["rules"])


def test_the_page_has_the_shipped_figure_the_protected_groups_and_the_repairs_origin():
    table = people(3000, labels=2)
    table = table.append_column("h", [np.where(np.arange(3000) % 3, "north", "<b>south")])
    pyarrow.csv.write_csv(table, "d.csv")
    rules = 'about { owner = "Model risk" }\ngroup h\nprotect h\nrequire r: tpr_gap <= 9% across g'
    write("p.fair", policy_text(rules, 'outcome = y, path = "d.csv"'))
    assert run("fit", "p.fair", "--today", "2027-03-01", "-o", "r.json", "-o", "r.html").code == 0
    checked = run("check", "p.fair", "--repair", "r.json", "--format", "json")
    page = Path("r.html").read_text(encoding="utf-8")
    digests = [hashlib.sha256(Path(name).read_bytes()).hexdigest() for name in ("r.json", "d.csv", "p.fair")]
    assert checked.json["repair"]["sha256"] == digests[0]
    for part in (f"to {checked.finding['value']:.1%}", "h: north", "Model risk", "2027-03-01", "d.csv", *digests):
        assert part in page
    assert "<b>south" not in page
