"""The repair file, and applying it."""

import contextlib
import json
from pathlib import Path

import jsonschema
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fairspec
from fairspec.repair.file import RepairFile, dumps, loads, sealed
from populations import matrix, people, policy, policy_text
from support import ROOT, run, write

TABLE = people(2000)


@pytest.fixture(scope="module")
def repair():
    rules = "require r: odds_gap <= 9% across g\nrequire s: selection_gap <= 9% across g where p_0 < median"
    return fairspec.fit(policy(rules, "outcome = y", "folds = 0"), TABLE)


def test_the_published_schema_is_the_loaders_own(repair):
    schema = json.loads((ROOT / "schemas" / "repair.schema.json").read_text())
    assert schema == {"$schema": "https://json-schema.org/draft/2020-12/schema", **RepairFile.model_json_schema()}
    jsonschema.validate(json.loads(dumps(repair.file)), schema)


def test_decisions_follow_their_probabilities(repair):
    decided = repair.apply(people(200_000, seed=5), probabilities=True)
    chance_iz, drawn_iz = matrix(decided, "decision_p_"), np.eye(3)[decided["decision"]]
    assert np.allclose(chance_iz.sum(axis=1), 1)
    assert (chance_iz * drawn_iz).sum(axis=1).min() > 0
    assert (np.abs((drawn_iz - chance_iz).sum(axis=0)) < 4 * np.sqrt((chance_iz * (1 - chance_iz)).sum(axis=0))).all()


def test_a_fit_does_not_depend_on_the_order_of_rows():
    written = policy(data="outcome = y")
    assert fairspec.fit(written, TABLE).file.decider == fairspec.fit(written, TABLE.sort_by("p_1")).file.decider


def test_a_randomised_repair_needs_ids_unless_only_probabilities_are_asked_for(repair):
    with pytest.raises(fairspec.InputError, match="has no column `id`"):
        repair.apply(TABLE.drop_columns("id"))
    added = repair.apply(TABLE.drop_columns("id"), probabilities=True).column_names[TABLE.num_columns - 1 :]
    assert added == ["decision_p_0", "decision_p_1", "decision_p_2"]
    with pytest.raises(fairspec.InputError, match="column `id` is blank"):
        repair.apply(TABLE.set_column(0, "id", pa.array([None, *range(1999)])))


def test_a_repair_with_no_chance_in_it_needs_no_ids():
    text = policy_text("require r: tpr_gap <= 100% across g", repair="margin = 0").replace("id = id,", "")
    decided = fairspec.fit(fairspec.parse(text), TABLE).apply(TABLE)
    assert decided["decision"].to_pylist() == matrix(TABLE, "p_").argmax(axis=1).tolist()


def test_apply_overwrites_no_column_and_no_input(repair):
    with pytest.raises(fairspec.InputError, match="already has `Y`"):
        repair.apply(TABLE, column="Y")
    repair.save("repair.json")
    pq.write_table(TABLE, "in.parquet")
    Path("link.parquet").symlink_to("in.parquet")
    for data, output in (("in.parquet", "./in.parquet"), ("in.parquet", "link.parquet"), (".", "new.parquet")):
        assert "error[overwrite]" in run("apply", "repair.json", data, "-o", output).err
    assert pq.read_table("in.parquet").equals(TABLE)


def test_a_label_that_a_spreadsheet_would_run_is_not_written_to_csv():
    table = TABLE.rename_columns({"p_0": "p_=1+1"})
    pq.write_table(table, "in.parquet")
    fairspec.fit(policy(), table).save("repair.json")
    assert "as a formula" in run("apply", "repair.json", "in.parquet", "-o", "out.csv").err
    assert run("apply", "repair.json", "in.parquet", "-o", "out.xlsx").code == 0
    written = fairspec.Repair.load("repair.json").apply("out.xlsx", column="again")
    assert "=1+1" in written["decision"].to_pylist()


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda text: text[: len(text) // 2], "is damaged"),
        (lambda text: "", "is damaged"),
        (lambda text: "[" * 100_000, "is damaged"),
        (lambda text: "{}", "not a fairspec repair file"),
        (lambda text: text.replace('"version": 3', '"version": 4'), "needs a newer fairspec"),
        (lambda text: text.replace('"seed": 0', '"seed": 1'), "changed after it was fitted"),
        (lambda text: text.replace('"q": [', '"q": [0.5, ', 1), "do not sum to 1"),
        (lambda text: text.replace('"beta": ', '"beta": NaN, "x": ', 1), "is damaged"),
    ],
)
def test_a_damaged_file_exits_2(repair, damage, words):
    result = run("apply", write("repair.json", damage(dumps(repair.file))), "in.csv", "-o", "out.csv")
    assert result.code == 2
    assert "repair.json" in result.err
    assert words in result.err


def test_a_file_that_a_json_tool_rewrote_still_decides_the_same():
    table = TABLE.rename_columns({"p_0": "p_z"}).append_column("a", pa.array(np.arange(len(TABLE)) % 2))
    repair = fairspec.fit(policy("group a\nrequire r: tpr_gap <= 2% across g * a"), table)
    write("repair.json", json.dumps(json.loads(dumps(repair.file)), sort_keys=True).replace("1.0,", "1,"))
    assert fairspec.Repair.load("repair.json").apply(table).equals(repair.apply(table))


def places(node):
    for key in node if isinstance(node, dict) else range(len(node)):
        yield node, key
        if isinstance(node[key], dict | list) and key != "summary":
            yield from places(node[key])


VALUES = st.sampled_from(
    [None, True, -1, 0, 1, 0.5, 1e308, 2**70, "", "g", "p_1", "a ==", "p_0 > median", [], [[]], [0.0], [1.0, 1.0], {}]
)


@settings(max_examples=300)
@given(st.integers(0, 10**6), VALUES)
def test_only_diagnostics_come_out_of_a_forged_file(repair, place, value):
    content = repair.file.model_dump()
    spots = list(places(content))
    node, key = spots[place % len(spots)]
    node[key] = value
    with contextlib.suppress(ValueError):  # a forger would mend the checksum
        content = sealed({key: part for key, part in content.items() if key != "sha256"}).model_dump()
    with contextlib.suppress(fairspec.InputError):
        decided = fairspec.Repair(loads(json.dumps(content).encode(), "repair.json")).apply(
            TABLE[:50], probabilities=True
        )
        assert np.allclose(matrix(decided, "decision_p_").sum(axis=1), 1)
