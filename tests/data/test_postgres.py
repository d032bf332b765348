"""A real PostgreSQL."""

import datetime
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, closing

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import fairspec
import lender
from fairspec import InputError
from fairspec.core import expressions as ex
from fairspec.core.quantiles import Quantiles
from fairspec.core.queries import Query
from fairspec.sdk.sources import Request
from fairspec.sources import open_source
from fairspec.sources.tables import open_connection
from lender import TABLES, assert_as_by_hand, check, figures, joined, merged
from servers import PASSWORD, postgres
from support import run, write

VARIABLE = "FAIRSPEC_CONNECTION_WAREHOUSE"
PLACE = "connection = warehouse, " + joined("table", "risk.{}")
SIMPLE = "group sex\nreport r: selection_gap across sex"
SCORE_STATISTICS = ["auc_gap", "calibration_error(label = yes)", "calibration_slope(label = yes)"]
SESSIONS = "FROM pg_stat_activity WHERE application_name = 'fairspec'"


@pytest.fixture(scope="module")
def loaded():
    for name, table in TABLES.items():
        postgres().load(f"risk.{name}", table.reset_index(drop=True))
    postgres().load("loans", merged().reset_index(drop=True))
    postgres().execute("CREATE VIEW slow AS SELECT loans.* FROM loans, pg_sleep(60)")
    return postgres()


@pytest.fixture(autouse=True)
def server(loaded, monkeypatch):
    monkeypatch.setenv(VARIABLE, loaded.address)
    return loaded


@pytest.fixture
def fetched(monkeypatch):
    """How many rows each query brought back, and the SQL of each that streamed rows."""
    from fairspec_postgres.server import Server

    sizes, streamed, rows, batches = [], [], Server.rows, Server.batches
    monkeypatch.setattr(Server, "rows", lambda self, sql: sizes.append(len(found := rows(self, sql))) or found)
    cells = Server.cells
    monkeypatch.setattr(Server, "cells", lambda self, sql: sizes.append(len(found := cells(self, sql))) or found)
    monkeypatch.setattr(Server, "batches", lambda self, sql, size: streamed.append(sql) or batches(self, sql, size))
    return sizes, streamed


def wait_until(server, test):
    for _ in range(200):
        if server.execute(f"SELECT {test}") == [(True,)]:
            return
        time.sleep(0.05)
    pytest.fail(f"it never happened that {test}")


@pytest.fixture
def opened(server):
    """Loads a table, and opens it until the test ends."""
    with ExitStack() as stack:

        def load(table):
            server.load("t", table)
            return stack.enter_context(closing(open_connection(VARIABLE, Request("t", "warehouse"), [])))

        yield load


def test_three_tables_give_the_report_of_one_merged_by_hand(server):
    report = check(PLACE)
    assert_as_by_hand(report)
    assert (report["data"]["connection"], report["data"]["table"]) == ("warehouse", "risk.predictions")
    assert PASSWORD not in str(report)
    wait_until(server, f"count(*) = 0 {SESSIONS}")


def test_only_tallies_leave_the_server(server, fetched):
    for name, table in lender.tables(20_000).items():
        server.load(f"large.{name}", table.reset_index(drop=True))
    rules = lender.RULES.replace("report monthly", "# ")
    check("connection = warehouse, " + joined("table", "large.{}"), rules=rules)
    sizes, streamed = fetched
    assert not streamed
    assert max(sizes) < 3_000  # of 10,000 rows


def test_a_fit_fetches_its_own_columns_once(fetched):
    data = "scores = { yes = score }, id = loan"
    text = "fairspec 1\nlabels = [no, yes]\ndata {{ {}\n{} }}\ngroup sex\nrequire r: selection_gap <= 1% across sex"
    ours = fairspec.fit(fairspec.parse(text.format(data, PLACE)))
    assert ours.apply(merged()).equals(fairspec.fit(fairspec.parse(text.format(data, "")), merged()).apply(merged()))
    (sql,) = fetched[1]
    assert '"score"' in sql
    assert not any(unread in sql for unread in ('"apr"', '"age"', "outcomes"))


@pytest.mark.parametrize(
    "rule",
    [
        "mean_gap(of = apr) across sex against reference adjusting for score, log(age), repaid where repaid != blank",
        "selection_gap across sex against reference adjusting for apr, square(age)",
        "median_ratio(of = apr) across sex against reference per month",
        "flip_rate across sex paired by age",
        "selection_gap across band",
    ],
)
def test_regressions_quantiles_and_pairs_are_counted_in_the_server(rule, fetched):
    rules = f"group sex {{ reference = male }}\ngroup band {{ column = apr, quantiles = 4 }}\nreport r: {rule}"
    assert_as_by_hand(check(PLACE, rules=rules), rules)
    assert not fetched[1]


def test_the_statistics_of_scores_are_counted_in_the_server(fetched):
    rules = "".join(f"report r{at}: {name} across sex\n" for at, name in enumerate(SCORE_STATISTICS))
    head = "fairspec 1\nlabels = [no, yes]\ngroup sex\n" + rules
    data = "outcome = repaid, scores = { yes = score }, id = applicant"
    there, here = (
        fairspec.check(fairspec.parse(f"{head}data {{ {data}\n{place} }}"), given, where="repaid != blank").to_dict()
        for place, given in ((PLACE, None), ("", merged()))
    )
    assert figures(there["findings"]) == figures(here["findings"])
    assert not fetched[1]


def test_a_search_for_subgroups_is_as_on_a_frame():
    rules = "group sex\ngroup age { bins = [30, 50] }\nreport r: selection_gap across any 2 of [sex, age]"
    assert_as_by_hand(check(PLACE, rules=rules), rules)


MOMENT = datetime.datetime(2026, 7, 31, 22, 30, 0, 250_000, datetime.UTC)
TEXTS = [None, "", " ", "nan", "NA", "inf", "7", " 7", "007", "7.0", "-3", "1,5", "1.250", "1.200,5", "45%", "1e3"]
TEXTS += ["1 000", "1'000", "−2", ".5", "+4", "é", "9" * 25, "9" * 19, "1e999", "1e-999", "3e-200", "ann\xa0", "\u200b"]
TEXTS += ["2027/1/2 09:30", "2027-01-31T23:30:00-05:00", "2027-02-01 01:00Z", "o'; --", "\\", '"', "%s", "😀"]


@pytest.mark.parametrize(
    "values",
    [
        pa.array(TEXTS),
        pa.array([None, 0, -5, 2**53]),
        pa.array([None, 0.5, 7.0, -1.25, 1e-200, 1e15, float("nan"), float("inf")]),
        pa.array([None, 0.7, 7.0, float("nan")], pa.float32()),
        pa.array([None, True, False]),
        pa.array([None, MOMENT.date()]),
        pa.array([None, MOMENT, MOMENT + datetime.timedelta(hours=7)]),
    ],
    ids=lambda values: str(values.type),
)
def test_expressions_mean_what_they_do_locally(opened, values):
    table = pa.table({"x": values, "place": range(len(values))})
    there, here = opened(table), open_source(table)
    column = ex.Column(0, "x", here.kind(0))
    assert there.kind(0) == column.kind
    number, place = ex.Number(column), ex.Number(ex.Column(1, "place", "integer"))
    fields = [ex.Text(column), ex.Blank(column), ex.Person(column), ex.bin_of(number, [0, 0.7, 7])]
    fields += [ex.Number(column, mark) for mark in (".", ",", None)]
    fields += [
        number * number * number > 1e-9,
        ex.call("%", number, 1) > 0,
        ex.logistic(number) > 0.6,
        ex.log(number) > 1,
    ]
    if column.kind in ("text", "date", "instant"):
        fields += [ex.Day(column, zone) for zone in ("UTC", "CET", "America/Chicago", None)]
    for field in fields:
        assert dict(there.head([place, field], 99)) == dict(here.head([place, field], 99)), field
    (tally,) = there.run([Query.of([ex.Text(column), ex.Blank(column), number], [place])])
    found = tally.lookup(tally.sums[place])
    assert all(own == looked_up for own, looked_up in there.head([place, found], 99))


def test_quantiles_and_people_are_as_they_are_locally(opened):
    random = np.random.default_rng(0)
    ids = pa.array(random.geometric(0.005, 2000), mask=random.random(2000) < 0.1)
    table = pa.table({"id": ids, "g": random.integers(0, 12, 2000), "x": random.normal(size=2000)})
    person, group, x = ex.Column(0, "id", "integer"), ex.Column(1, "g", "integer"), ex.Column(2, "x", "float64")
    number, found = ex.Number(x), []
    for source in (opened(table), open_source(table)):
        (tally,) = source.run([Query.of([ex.Text(group)], [number], ex.Person(person))])
        quantiles = source.quantiles([Quantiles(number, [0, 0.5, 0.9], by=(tally.lookup(np.arange(12) % 2),))])
        found.append((quantiles, tally.persons.products({number: 1.0, ex.ONE: 1.0}, np.arange(12), 12)))
    assert found[0][0] == found[1][0]
    assert found[0][1] == pytest.approx(found[1][1])


def test_the_types_of_a_real_schema_are_read_as_their_values(server):
    server.execute("CREATE TYPE sex AS ENUM ('female', 'male'); CREATE DOMAIN rate AS numeric(5, 2)")
    frame = merged().reset_index(drop=True)
    frame["applicant"] = [f"00000000-0000-0000-0000-{one:012d}" for one in frame.applicant]
    types = {"sex": "sex", "apr": "rate", "score": "numeric", "age": "numeric(3)", "repaid": "char(5)"}
    server.load("typed", frame.assign(notes="{}"), types | {"applicant": "uuid", "day": "timestamp", "notes": "json"})
    assert figures(check("connection = warehouse, table = typed")["findings"]) == figures(check("", frame)["findings"])


def test_names_and_values_stay_data(server):
    odd = """o'; DROP TABLE loans; -- " %s {x} \\"""
    frame = merged().reset_index(drop=True).rename(columns={"sex": f"Sex{odd}", "score": "SCORE"}).assign(model=odd)
    server.load(f"Odd.Loans{odd}", pd.concat([frame, frame.assign(model="other", SCORE=1.0)], ignore_index=True))
    spelled = fairspec.language.words.spell
    place = f"connection = warehouse, table = {spelled('odd.LOANS' + odd)}, where = model == {spelled(odd)}"
    rules = SIMPLE.replace("group sex", f"group sex {{ column = {spelled('sex' + odd)} }}")
    assert check(place, rules=rules)["findings"][0]["lower"] == check("", merged(), SIMPLE)["findings"][0]["lower"]
    assert server.execute("SELECT count(*) FROM loans") == [(len(frame),)]


def test_tables_that_differ_in_letter_case_alone_are_not_confused(server):
    server.load("Twin", pa.table({"upper": [1]}))
    server.load("twin", pa.table({"lower": [1]}))
    with closing(open_connection(VARIABLE, Request("Twin", "warehouse"), [])) as source:
        assert list(source.columns) == ["upper"]
    for name, expected in (("TWIN", "could be"), ("pg_catalog.pg_authid", "there is no table")):
        with pytest.raises(InputError, match=expected):
            open_connection(VARIABLE, Request(name, "warehouse"), [])


def test_all_of_a_check_sees_one_snapshot(server, monkeypatch):
    from fairspec_postgres.server import Server

    server.load("growing", merged().reset_index(drop=True))
    rows = Server.rows

    def then_insert(self, sql):
        found = rows(self, sql)
        server.execute("INSERT INTO growing SELECT * FROM loans LIMIT 50")
        return found

    monkeypatch.setattr(Server, "rows", then_insert)
    found = check("connection = warehouse, table = growing")
    assert figures(found["findings"]) == figures(check("", merged())["findings"])


def test_the_connection_is_read_only_even_for_the_owner(server, monkeypatch):
    server.execute("CREATE SEQUENCE calls; CREATE VIEW counting AS SELECT *, nextval('calls') AS call FROM loans")
    monkeypatch.setenv(VARIABLE, server.address_of("owner"))
    with pytest.raises(InputError, match="read-only transaction"):
        check("connection = warehouse, table = counting")


def refused(table):
    result = run("check", write("p.fair", lender.text(f"connection = warehouse, table = {table}", SIMPLE)))
    assert result.code == 2
    wait_until(postgres(), f"count(*) = 0 {SESSIONS}")
    return result.out + result.err


@pytest.mark.parametrize(("password", "expected"), [("tiger-lily", "authentication failed"), ("tiger%lily", "%25")])
def test_a_refused_login_names_its_cause_and_not_its_password(server, password, expected, monkeypatch):
    monkeypatch.setenv(VARIABLE, server.address_of("reader", password))
    printed = refused("loans")
    assert expected in printed
    assert "tiger" not in printed


def test_a_wide_table_of_counts_is_noticed(server):
    table = {"sex": list("ffmm"), "z": ["yes", "no"] * 2, "qty": [20, 80, 70, 30]}
    table |= {f"share{at}": [0.5, 0.5, None, None] for at in range(70)}
    server.load("counted", table)
    data = "connection = warehouse, table = counted, prediction = z"
    with pytest.raises(InputError, match="add `count = qty`"):
        fairspec.check(fairspec.parse(f"fairspec 1\ndata {{ {data} }}\n{SIMPLE}"))


def test_a_missing_grant_is_named_and_the_columns_that_are_read_suffice(server, monkeypatch):
    server.execute(f"CREATE ROLE narrow LOGIN PASSWORD '{PASSWORD}'")
    monkeypatch.setenv(VARIABLE, server.address_of("narrow"))
    assert "permission denied for table loans" in refused("loans")
    assert "permission denied for schema risk" in refused('"risk.people"')
    server.execute("GRANT SELECT (score, applicant, day) ON loans TO narrow")
    assert 'lacks `GRANT SELECT ("sex", "repaid") ON "public"."loans"`' in refused("loans")
    server.execute("GRANT SELECT (sex) ON loans TO narrow")
    assert check("connection = warehouse, table = loans", rules=SIMPLE)["rows"]["read"] == len(merged())


def test_an_infinite_time_is_a_blank_whose_column_is_named(server):
    server.execute("CREATE TABLE endless AS TABLE loans; UPDATE endless SET day = 'infinity' WHERE applicant < 9")
    with pytest.raises(InputError, match="column `day` is blank"):
        check("connection = warehouse, table = endless", rules=SIMPLE + " per month")


def test_a_timeout_is_named(server, monkeypatch):
    monkeypatch.setenv(VARIABLE, server.address + "?options=-c%20statement_timeout%3D500")
    assert "statement timeout" in refused("slow")


def test_a_dropped_connection_is_named(server):
    def drop():
        wait_until(server, f"bool_or(pg_terminate_backend(pid)) {SESSIONS} AND wait_event = 'PgSleep'")

    dropping = threading.Thread(target=drop)
    dropping.start()
    assert "connection" in refused("slow")
    dropping.join()


def test_a_killed_check_leaves_no_query_running(server):
    write("p.fair", lender.text("connection = warehouse, table = slow", SIMPLE))
    with subprocess.Popen([sys.executable, "-m", "fairspec", "check", "p.fair"]) as process:
        try:
            wait_until(server, f"count(*) = 1 {SESSIONS} AND wait_event = 'PgSleep'")
        finally:
            process.kill()
    wait_until(server, f"count(*) = 0 {SESSIONS}")


def test_its_adbc_driver_gives_the_same_report(server, monkeypatch):
    pytest.importorskip("adbc_driver_postgresql")
    monkeypatch.setenv(VARIABLE, f"adbc:postgresql:{server.address}")
    assert_as_by_hand(check(PLACE))
    monkeypatch.setenv(VARIABLE, f"adbc:postgresql:{server.address_of('reader', 'tiger')}")
    assert "authentication failed" in refused("loans")
