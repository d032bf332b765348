"""Every kind of file and frame gives the same answers."""

import datetime
import gc
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import fairspec
from fairspec.core import expressions as ex
from fairspec.core.queries import Query
from fairspec.sources import open_source
from populations import people, policy, policy_text
from support import run, write

DATA = "outcome = y, prediction = argmax(scores)"
RULES = "require fair: tpr_gap <= 5% across g\nreport some: selection_gap across g where p_0 > median"
TABLE = people(3000)
FRAMES = {
    "pandas": TABLE.to_pandas,
    "pandas with objects": lambda: TABLE.to_pandas().astype(object).set_index(TABLE.to_pandas().index[::-1]),
    "pandas with categories": lambda: TABLE.to_pandas().astype({"g": "category", "y": "Int8", "id": "float64"}),
    "pandas with a named index": lambda: TABLE.to_pandas().set_index(["g", "id"]),
    "polars": lambda: pl.from_arrow(TABLE).with_columns(pl.col("g").cast(pl.Categorical), pl.col("id").cast(pl.String)),
    "lazy polars": lambda: pl.from_arrow(TABLE).lazy(),
    "arrow": lambda: TABLE,
    "duckdb": lambda: duckdb.connect().from_arrow(TABLE),
}
WRITERS = {
    "csv": pl.DataFrame.write_csv,
    "tsv": lambda frame, path: frame.write_csv(path, separator="\t"),
    "parquet": pl.DataFrame.write_parquet,
    "jsonl": pl.DataFrame.write_ndjson,
    "xlsx": pl.DataFrame.write_excel,
}


@pytest.fixture(scope="module")
def expected():
    repair = fairspec.fit(policy(RULES, DATA, "folds = 0"), TABLE)
    return fairspec.check(policy(RULES, DATA), TABLE), repair, repair.apply(TABLE)["decision"].to_pylist()


@pytest.mark.parametrize("kind", FRAMES)
def test_frames(kind, expected):
    frame, (report, repair, decisions) = FRAMES[kind](), expected
    assert fairspec.check(policy(RULES, DATA), frame).findings == report.findings
    assert fairspec.fit(policy(RULES, DATA, "folds = 0"), frame).file.decider == repair.file.decider
    decided = repair.apply(frame)
    assert type(decided) is type(frame)
    if isinstance(frame, pd.DataFrame):
        pd.testing.assert_frame_equal(decided.drop(columns="decision"), frame)
        assert decided["decision"].tolist() == decisions
    else:
        assert pa.table(decided.collect() if kind == "lazy polars" else decided)["decision"].to_pylist() == decisions


@pytest.mark.parametrize("suffix", WRITERS)
def test_files(suffix, expected):
    report, repair, decisions = expected
    WRITERS[suffix](pl.from_arrow(TABLE), f"people[1].{suffix}")
    assert fairspec.check(policy(RULES, DATA), f"people[1].{suffix}").findings == report.findings
    repair.apply_to_file(f"people[1].{suffix}", f"out.{suffix}", probabilities=True)
    again = repair.apply(f"out.{suffix}", column="again")
    assert [int(label) for label in again["decision"].to_pylist()] == again["again"].to_pylist() == decisions


def test_folders_and_patterns_of_parquet(expected):
    report, repair, decisions = expected
    pq.write_to_dataset(TABLE, "by/y=9/parts", partition_cols=["g"])
    Path("flat").mkdir()
    pq.write_table(TABLE[:1000].set_column(2, "y", TABLE["y"][:1000].cast("float32")), "flat/a.parquet")
    pq.write_table(TABLE[1000:].select(TABLE.column_names[::-1]), "flat/b.parquet")
    write("flat/_SUCCESS", "")
    for source in ("flat", "flat/*.parquet", "by/y=9/parts"):
        assert fairspec.check(policy(RULES, DATA), source).findings == report.findings
        repair.apply_to_file(source, "out.parquet")
        assert pq.read_table("out.parquet").sort_by("id")["decision"].to_pylist() == decisions


def test_apply_gives_back_the_users_own_columns(expected):
    repair = expected[1]
    rows = ["id;g;p_0;p_1;p_2;zip;note;note", '007;g0;0,50;0,25;0,25;01234;"a;""b""\nc";=1+1', "7; G1 ;1;0;0;;NA;1.0"]
    repair.apply_to_file(write("in.csv", "\n".join(rows)), "out.csv")
    out = Path("out.csv").read_text()
    assert all(f"{row};" in out for row in rows)
    odd = {
        "moment": pa.array(range(len(TABLE)), pa.timestamp("ns", "Asia/Tokyo")),
        "kind": TABLE["g"].dictionary_encode(),
        "nested": [[{"a": 1}]] * len(TABLE),
    }
    own = pa.table({name: TABLE[name] for name in TABLE.column_names} | odd)
    pq.write_table(own, "in.parquet")
    repair.apply_to_file("in.parquet", "out.parquet")
    assert pq.read_table("out.parquet").drop_columns("decision").equals(pq.read_table("in.parquet"))


def test_groups_that_pandas_cut_and_floats_of_16_bits():
    frame = pd.DataFrame({"age": pd.cut([20, 30, 99], [0, 25, 60]), "x": np.float16([0.5, 1, 2])})
    frame["month"] = pd.PeriodIndex(["2027-01", None, "2027-02"], freq="M")
    assert open_source(frame).held([0, 1, 2]).to_pydict() == {
        "age": ["(0, 25]", "(25, 60]", None],
        "x": [0.5, 1, 2],
        "month": ["2027-01", None, "2027-02"],
    }


def test_a_relation_leaves_the_users_views_and_takes_no_zone_from_them(expected):
    connection = duckdb.connect().register("people", TABLE).execute("SET TimeZone = 'America/New_York'")
    connection.execute("CREATE VIEW source AS SELECT *, TIMESTAMPTZ '2027-01-01 01:00:00+00' AS moment FROM people")
    relation = connection.sql("FROM source")
    assert fairspec.check(policy(RULES, DATA), relation).findings == expected[0].findings
    assert [row[-1] for row in expected[1].apply(relation).fetchall()] == expected[2]
    moment = ex.Column(len(TABLE.columns), "moment", "instant")
    found = open_source(relation).head([ex.Text(moment), ex.Day(moment)], 1)
    assert found == [("2027-01-01 01:00:00+00", datetime.date(2027, 1, 1))]
    gc.collect()
    assert connection.sql("SHOW TABLES").fetchall() == [("people",), ("source",)]


def test_held_columns_keep_their_decimal_mark():
    held = open_source(open_source(write("d.csv", "a;b\n1,250;x\n")).held([0]))
    assert (held.columns, held.separator) == (["a"], ";")


def test_ids_are_text():
    tied = pa.table(
        {
            "id": range(8),
            "g": ["a", "a", "b", "b"] * 2,
            "p_0": [0.9, 0.1, 0.5, 0.5] * 2,
            "p_1": [0.1, 0.9, 0.5, 0.5] * 2,
        }
    )
    repair = fairspec.fit(policy("require r: selection_gap <= 0 across g"), tied)

    def decide(ids):
        frame = pa.table({"id": ids, "g": ["b"] * 64, "p_0": [0.5] * 64, "p_1": [0.5] * 64})
        return repair.apply(frame)["decision"].to_pylist()

    numbers = decide(range(64))
    assert decide([f" {n}" for n in range(64)]) == decide([float(n) for n in range(64)]) == numbers
    assert decide([f"{n}.0" for n in range(64)]) == numbers
    assert decide([f"00{n}" for n in range(64)]) != numbers
    assert len(set(decide(["one person"] * 64))) == 1


@pytest.mark.parametrize(
    ("values", "condition", "kept"),
    [
        (pa.array([0.7, 0.6, 0.8], pa.float32()), "x >= 0.7", 2),
        ([1, 2, 3, 4], "x > median", 2),
        ([1, 2, 2, 9, None], "x != blank and x >= median", 3),
        (["1.0", "1", "one", "2"], "x == 1", 2),
        (["a", " A ", "b", None], "x in [a, blank]", 3),
        (["a", "b", "c"], "not (x == a or x == b)", 1),
        (["a", "b", "c"], "x not in [a]", 2),
        (["a", "blank", ""], 'x != blank and x == "blank"', 1),
        ([True, False, True], "x == true", 2),
        (["2026-12-31", "2027/1/1", "2027-01-02T09:00"], "x >= 2027-01-01", 2),
        ([datetime.datetime(2027, 1, 1, 9), datetime.datetime(2027, 1, 2)], "x <= 2027-01-01", 1),
        (["x'); DROP TABLE source; --", "b"], '''x == "x'); DROP TABLE source; --"''', 1),
        ([10, 25, 39, 40], 'age == "25-40"', 2),
        ([10, 25, 39, 40], 'age != "<25" and age < 40', 2),
    ],
)
def test_conditions(values, condition, kept):
    text = "fairspec 1\ndata { prediction = z }\ngroup age { column = x, bins = [25, 40] }\n"
    text += "report r: selection_rate(label = 1)"
    report = fairspec.check(fairspec.parse(text), pa.table({"x": values, "z": [1] * len(values)}), where=condition)
    assert report.rows.used == kept


def test_a_median_counts_people_and_follows_where():
    frame = pa.table({"x": [1, 2, 3, 100], "n": [1, 1, 5, 50], "part": list("aaab")})
    text = "fairspec 1\ndata { prediction = 1 if x >= median else 0, count = n }\nreport r: selection_rate(label = 1)"
    assert fairspec.check(fairspec.parse(text), frame, where="part == a").medians == {"x": 3}
    medians = fairspec.check(fairspec.parse(text), frame, where="x < median").medians
    assert medians == {"x, before --where": 100, "x": 3}


def test_the_command_line_reads_a_path_relative_to_the_policy():
    Path("models").mkdir()
    pq.write_table(TABLE, "models/people.parquet")
    write("models/p.fair", policy_text(RULES, f'{DATA}, path = "people.parquet"'))
    assert run("check", "models/p.fair", "--format", "json").json["rows"]["read"] == len(TABLE)


@pytest.mark.parametrize(("last", "people"), [("7.0", 2999), ("x7", 2999), ("007", None), (None, None), ("nan", None)])
def test_a_late_repeat_of_a_text_id_is_noticed_and_no_other(last, people):
    first = {"7.0": "7", "007": "7"}.get(last, last)
    table = pa.table({"id": [*map(str, range(10, 3008)), first, last], "g": ["a"] * 2998 + ["b"] * 2})
    query = Query.of([ex.Text(ex.Column(1, "g", "text"))], cluster=ex.Person(ex.Column(0, "id", "text")))
    (tally,) = open_source(table).run([query])
    assert (tally.persons and tally.persons.heads(np.zeros(2, int), 1)[0]) == people
