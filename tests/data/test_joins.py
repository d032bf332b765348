"""`join` and `where` in `data`, on files, database files and object stores."""

import datetime
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import duckdb
import pandas as pd
import pyarrow as pa
import pyarrow.dataset as ds
import pytest

import fairspec
import lender
from fairspec import InputError
from fairspec.core.rows import RowSource
from fairspec.sources.tables import without_secrets
from lender import TABLES, assert_as_by_hand, check, figures, joined, merged
from servers import PASSWORD, bucket
from support import run, write

SIMPLE = "group sex\nreport r: selection_gap across sex"


def save(suffix, tables=TABLES):
    for name, table in tables.items():
        path = f"{name}{suffix}"
        if suffix == ".jsonl":
            table.astype({"day": str} if "day" in table else {}).to_json(
                path, orient="records", lines=True, double_precision=15
            )
        else:
            {".csv": table.to_csv, ".parquet": table.to_parquet}[suffix](path, index=False)


def save_sqlite(path):
    with closing(sqlite3.connect(path)) as connection:
        for name, table in TABLES.items():
            table.astype({"day": str} if "day" in table else {}).to_sql(name, connection, index=False)


def save_duckdb(path):
    with duckdb.connect(path) as connection:
        for name, table in TABLES.items():
            connection.from_df(table).create(name)


@pytest.mark.parametrize("suffix", [".csv", ".parquet", ".jsonl"])
def test_joined_files_give_the_report_of_a_table_merged_by_hand(suffix):
    save(suffix)
    assert_as_by_hand(check(joined("path", "{}" + suffix)))


@pytest.mark.parametrize("make", [lambda frame: frame, duckdb.from_df])
def test_given_data_stands_in_for_the_path_and_is_joined_to_the_files(make):
    save(".csv")
    Path("predictions.csv").unlink()
    assert_as_by_hand(check(joined("path", "{}.csv"), make(TABLES["predictions"])))


def test_given_data_stands_in_for_all_of_a_connection():
    report = check("connection = nowhere, " + joined("table"), pd.concat([merged(), merged(model="card")]))
    assert report["rows"]["read"] == len(merged())


@pytest.mark.parametrize("saver", [save_sqlite, save_duckdb])
def test_a_database_file_is_joined_within_and_is_not_changed(saver):
    saver("risk.db")
    before = Path("risk.db").read_bytes()
    assert_as_by_hand(check('path = "risk.db", ' + joined("table")))
    assert_as_by_hand(check('path = "gone.db", ' + joined("table"), "risk.db"))
    assert Path("risk.db").read_bytes() == before
    with pytest.raises(InputError, match="did you mean `people`"):
        check('path = "risk.db", table = "peeple"')
    with pytest.raises(InputError, match="holds these tables"):
        check('path = "risk.db"')


def test_a_view_in_a_duckdb_file_reaches_no_other_file():
    merged().to_csv("other.csv")
    with duckdb.connect("risk.duckdb") as connection:
        connection.execute("CREATE VIEW loans AS FROM 'other.csv'")
    with pytest.raises(InputError, match="cannot read"):
        check('path = "risk.duckdb"')


def test_a_sqlite_column_of_several_types_loses_no_value():
    with closing(sqlite3.connect("d.sqlite")) as connection, connection:
        connection.execute("CREATE TABLE t (g, score)")
        connection.executemany("INSERT INTO t VALUES (?, ?)", [(1, 0), (1, 1), ("b", 0.6), ("b", 0.7)] * 30)
    text = "fairspec 1\ndata { prediction = 1 if score > 0.5 else 0 }\ngroup g\nreport r: selection_gap across g"
    assert fairspec.check(fairspec.parse(text), "d.sqlite").findings[0].lower == 0.5


def test_an_adbc_driver_streams_the_tables(monkeypatch):
    pytest.importorskip("adbc_driver_sqlite")
    save_sqlite("risk.db")
    monkeypatch.setenv("FAIRSPEC_CONNECTION_OLD", "adbc:sqlite:file:risk.db?mode=ro")
    assert_as_by_hand(check("connection = old, " + joined("table")))
    with pytest.raises(InputError, match="no such table"):
        check("""connection = old, table = "people; DROP TABLE people" """)


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ([7, 12], ["007", "012"]),
        (["007", " 12"], [7, 12]),
        ([7.0, 1e17], ["7", str(10**17)]),
        (["7.0", "0"], ["0007", "000"]),
        (["A-1 ", "é"], ["A-1", "é"]),
        ([datetime.date(2027, 1, 4), datetime.date(2027, 1, 5)], ["2027-01-04 00:00:00", "2027-01-05"]),
    ],
)
def test_keys_of_different_types_match(left, right):
    pd.DataFrame({"key": [*left, None], "d": [1, 0, 1]}).to_parquet("left.parquet")
    pd.DataFrame({"code": [*right, None, None], "sex": list("fmxx")}).to_parquet("right.parquet")
    data = 'path = "left.parquet", prediction = d, join = { "right.parquet" = { key = code } }'
    report = fairspec.check(fairspec.parse(f"fairspec 1\ndata {{ {data} }}\n{SIMPLE} where sex != blank")).to_dict()
    assert report["data"]["joins"] == [{"table": "right.parquet", "keys": ["code"], "unmatched": 1}]


def test_a_key_that_repeats_on_the_right_is_refused_and_more_columns_mend_it():
    people = pd.concat([TABLES["people"].assign(model=model) for model in ("auto", "card")])
    save(".csv", TABLES | {"people": people})
    place = joined("path", "{}.csv")
    with pytest.raises(InputError, match="several of the joined tables have a column `model`"):
        check(place)
    with pytest.raises(InputError, match="several rows for 1,500 values of `applicant`"):
        check(place.replace("model ==", '"predictions.model" =='))
    assert_as_by_hand(check(place.replace("= applicant", "= [applicant, model]")))


def test_a_name_in_two_tables_is_read_by_its_full_name():
    save(".csv", TABLES | {"predictions": TABLES["predictions"].assign(sex="stale")})
    with pytest.raises(InputError, match=r'"predictions\.sex" or "people\.sex"'):
        check(joined("path", "{}.csv"), rules=SIMPLE)
    found = check(joined("path", "{}.csv"), rules=SIMPLE.replace("group sex", 'group sex { column = "people.sex" }'))
    assert found["findings"][0]["lower"] == check("", merged(), SIMPLE)["findings"][0]["lower"]


def test_a_key_may_come_from_a_table_that_was_joined_before():
    people = TABLES["people"]
    codes = pd.DataFrame({"code": ["f", "m"], "sex": ["female", "male"]})
    save(".csv", TABLES | {"people": people.assign(code=people.sex.str[0]).drop(columns="sex"), "codes": codes})
    found = check(joined("path", "{}.csv").replace("= loan", '= loan, "codes.csv" = code'), rules=SIMPLE)
    assert found["findings"][0]["lower"] == check("", merged(), SIMPLE)["findings"][0]["lower"]


def test_keys_that_never_match_are_refused():
    save(".csv", TABLES | {"outcomes": TABLES["outcomes"].assign(loan=TABLES["outcomes"].loan.str.lower())})
    with pytest.raises(InputError, match=r"no row of predictions\.csv has a match in outcomes\.csv"):
        check(joined("path", "{}.csv"))


def test_other_rows_cannot_affect_the_verdict_and_a_mistyped_model_is_refused():
    spoiled = merged(model="card").assign(score="n/a", sex="other", applicant=1)
    pd.concat([spoiled, merged()]).to_csv("all.csv", index=False)
    found, expected = check("where = model == auto", "all.csv"), check("", merged())
    assert figures(found["findings"]) == figures(expected["findings"])
    with pytest.raises(InputError, match="auto"):
        check("where = model == atuo", "all.csv")


@pytest.mark.parametrize(
    ("test", "guard"), [("repaid != blank", "missing-outcomes"), ("apr < 20 and repaid != blank", "filtered-group")]
)
def test_the_guards_see_whom_the_where_of_data_leaves_out(test, guard):
    rows = pd.concat([merged(), merged(model="card")], ignore_index=True)
    rows.loc[(rows.sex == "female") & (rows.index % 2 == 0), "repaid"] = None
    rows.loc[rows.applicant % 5 == 0, ["sex", "apr"]] = "other", 30.0
    rules = "group sex\nrequire r: accuracy_gap <= 30% across sex"
    report = check(f"where = model == auto and {test}", rows, rules)
    assert guard in [concern["code"] for concern in report["findings"][0]["concerns"]]
    assert (report["data"]["where"], report["rows"]["read"]) == ("model == auto", len(merged()))


def test_a_plugins_own_engine_is_read_as_it_is(monkeypatch):
    rows = merged()[["sex", "score", "repaid", "applicant", "day", "model"]].fillna("")
    own = RowSource("own", list(rows.columns), list(rows.itertuples(index=False)))
    monkeypatch.setattr("fairspec.data.tables.open_source", lambda *arguments: own)
    assert check('path = "d.own"', rules=SIMPLE)["rows"]["read"] == len(rows)
    with pytest.raises(InputError, match="cannot be narrowed"):
        check('path = "d.own", where = model == auto', rules=SIMPLE)


def test_a_row_that_names_no_model_is_refused_with_a_hint_that_works():
    rows = pd.concat([merged(), merged(model="card").assign(model=None, score=None)], ignore_index=True)
    with pytest.raises(InputError, match="add `and model != blank` to the `where` in `data`"):
        check("where = model == auto", rows, SIMPLE)
    report = check("where = model == auto and model != blank", rows, SIMPLE)
    assert (report["rows"]["read"], report["data"]["other_rows"]) == (len(merged()), len(merged(model="card")))


def test_a_fit_reads_the_joined_rows():
    save(".parquet")
    rules = "labels = [no, yes]\ngroup sex\nrequire r: selection_gap <= 1% across sex"
    head = "scores = { yes = score }, id = loan"
    ours, expected = (
        fairspec.fit(fairspec.parse(lender.text(place, rules).replace(lender.COLUMNS, head)), data)
        for place, data in ((joined("path", "{}.parquet"), None), ("", merged()))
    )
    assert ours.apply(merged()).equals(expected.apply(merged()))


@pytest.mark.parametrize("make", [ds.dataset, pa.Table.to_reader])
def test_arrow_datasets_and_readers_are_frames(make):
    table = pa.Table.from_pandas(merged(), preserve_index=False)
    assert figures(check("", make(table))["findings"]) == figures(check("", table)["findings"])


@pytest.mark.parametrize(
    ("address", "expected"), [(None, "FAIRSPEC_CONNECTION_WAREHOUSE"), (f"mysql://me:{PASSWORD}@host", "no known kind")]
)
def test_a_connection_needs_an_address_of_a_known_kind(address, expected, monkeypatch):
    monkeypatch.delenv("FAIRSPEC_CONNECTION_WAREHOUSE", raising=False)
    if address:
        monkeypatch.setenv("FAIRSPEC_CONNECTION_WAREHOUSE", address)
    result = run("check", write("p.fair", lender.text("connection = warehouse, table = loans")))
    assert (result.code, expected in result.err, PASSWORD in result.err) == (2, True, False)


@pytest.mark.parametrize(
    "address",
    [
        "postgresql://me:tiger@lily/x%2Fmoth@host/db",
        "postgresql://host/db?password=tiger&lily/x%2Fmoth&sslmode=require",
        "adbc:snowflake:me:tiger@lily/x%2Fmoth@account/db",
        "adbc:mssql:Server=host;PWD=tiger lily/x/moth;Database=db",
    ],
)
def test_no_word_of_a_password_is_shown(address):
    assert without_secrets("host `Lily` of tiger, db moth", address) == "host `***` of ***, db ***"


class TestStore:
    @pytest.fixture(autouse=True)
    def _store(self, monkeypatch, tmp_path):
        self.prefix = tmp_path.name
        monkeypatch.setenv("FAIRSPEC_CONNECTION_LAKE", bucket().address_of(self.prefix))

    def upload(self):
        bucket().upload(".", self.prefix)
        for path in Path().iterdir():
            shutil.rmtree(path) if path.is_dir() else path.unlink()

    def test_partitions_and_files_give_the_report_of_a_table_merged_by_hand(self):
        TABLES["predictions"].to_parquet("predictions", partition_cols=["model"], index=False)
        write("predictions/_SUCCESS", "")
        TABLES["people"].to_csv("people.csv.gz", index=False)
        TABLES["outcomes"].to_parquet("outcomes.parquet", index=False)
        self.upload()
        place = joined("path").replace('people"', 'people.csv.gz"').replace('outcomes"', 'outcomes.parquet"')
        report = check("connection = lake, " + place)
        assert_as_by_hand(report)
        assert PASSWORD not in str(report)

    @pytest.mark.parametrize(
        ("path", "expected"),
        [
            ("../other/loans.parquet", "leads out of its connection"),
            ("absent.parquet", "no such object"),
            ("delta", "a Delta table"),
            ("delta/part.parquet", "a Delta table"),
            ("broken.parquet", "cannot read lake:broken.parquet"),
        ],
    )
    def test_what_cannot_be_read_rightly_is_refused(self, path, expected):
        Path("delta/_delta_log").mkdir(parents=True)
        write("delta/_delta_log/0.json", "{}")
        write("broken.parquet", "no Parquet")
        merged().to_parquet("delta/part.parquet")
        self.upload()
        with pytest.raises(InputError, match=expected):
            check(f'connection = lake, path = "{path}"')
