"""Real Spark, in local mode."""

import datetime
import os
import shutil
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

import fairspec
from fairspec.core import expressions as ex
from fairspec.core.quantiles import Quantiles
from fairspec.core.queries import Query
from fairspec.sources import group_by, open_source
from populations import people, policy

pytestmark = pytest.mark.skipif(not (shutil.which("java") or os.environ.get("CI")), reason="Spark needs Java 17")
DATA = "outcome = y, prediction = argmax(scores)"
RULES = "require fair: tpr_gap <= 5% across g\nwarn some: selection_gap <= 5% across g where p_0 > median"
TABLE = people(120_000, miscalibrated=True)


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    from pyspark.sql import SparkSession

    os.environ |= {"PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1"}
    settings = {
        "spark.ui.enabled": "false",
        "spark.sql.session.timeZone": "America/New_York",
        "spark.sql.shuffle.partitions": "2",
        "spark.ui.showConsoleProgress": "false",
    }
    settings["spark.sql.warehouse.dir"] = str(tmp_path_factory.mktemp("warehouse"))
    session = SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()
    yield session
    session.stop()


@pytest.fixture(scope="module")
def frame(spark):
    return spark.createDataFrame(TABLE).repartition(3).cache()


@pytest.fixture
def collected(monkeypatch, frame):
    """The size in bytes of each result that reaches the driver."""
    sizes, collect = [], type(frame).collect

    def spy(self):
        rows = collect(self)
        sizes.append(sum(len(cell) if isinstance(cell, bytes | bytearray) else 8 for row in rows for cell in row))
        return rows

    monkeypatch.setattr(type(frame), "collect", spy)
    return sizes


def test_check_counts_in_spark(frame, collected):
    assert fairspec.check(policy(RULES, DATA), frame).findings == fairspec.check(policy(RULES, DATA), TABLE).findings
    assert sum(collected) < TABLE.nbytes / 50


def test_a_fit_gives_the_same_repair_from_a_few_passes(frame, collected):
    written = policy(RULES, DATA)
    assert fairspec.fit(written, frame).file == fairspec.fit(written, TABLE).file
    assert len(collected) < 15


def test_a_wide_table_of_counts_is_noticed(spark):
    table = {"sex": list("ffmm"), "z": ["yes", "no"] * 2, "qty": [20, 80, 70, 30]}
    table |= {f"share{at}": [0.5, 0.5, None, None] for at in range(70)}
    written = fairspec.parse("fairspec 1\ndata { prediction = z }\ngroup sex\nreport r: selection_gap across sex")
    with pytest.raises(fairspec.InputError, match="add `count = qty`"):
        fairspec.check(written, spark.createDataFrame(pa.table(table)))


def test_columns_are_held_as_they_are_locally(frame):
    assert open_source(frame).held([0, 1]).sort_by("id").to_pydict() == TABLE.select([0, 1]).to_pydict()
    assert open_source(frame.limit(0)).held([0, 1]).shape == (0, 2)


def test_apply_gives_each_person_the_same_decision(frame):
    repair = fairspec.fit(policy(RULES, DATA, "folds = 0"), TABLE)
    named = frame.withColumn("id", frame.id.cast("string")).replace("0", "zero", "id").withColumnRenamed("y", "a.b `c`")
    decided = repair.apply(named, probabilities=True)
    assert decided.schema.fields[: len(named.columns)] == named.schema.fields
    assert (
        decided.toArrow().sort_by("id").to_pydict()
        == repair.apply(named.toArrow(), probabilities=True).sort_by("id").to_pydict()
    )
    ours, local = (fairspec.check(policy(RULES, DATA), source, repair=repair) for source in (frame, TABLE))
    assert ours.repair == local.repair
    assert ours.findings[0].lower == pytest.approx(local.findings[0].lower, abs=1e-12)


def test_text_is_read_and_refused_as_it_is_locally(spark):
    text = "fairspec 1\ndata { prediction = 1 if x > 1.4 else 0 }\ngroup g\nreport r: selection_gap across g"
    rows = [("A", "1,5"), (" a", "1.200,5"), ("B", "0,5")] * 10
    assert fairspec.check(fairspec.parse(text), spark.createDataFrame(rows, ["G", "x"])).findings[0].lower == 1
    with pytest.raises(fairspec.InputError, match=r"column `x` is not a number \(1 row; found `oops`\)"):
        fairspec.check(fairspec.parse(text), spark.createDataFrame([*rows, ("B", "oops")], ["g", "x"]))


def test_expressions_mean_what_they_do_locally(spark):
    texts = [None, "", "\t", "\u200bnan", "7.0", "007", "1,5", "é", "2027-01-31T23:30:00-05:00", "2027-02-01 01:00"]
    texts += ["ann\xa0", "\u30007", "2027-01-31\u2003"]
    first = datetime.datetime(2026, 11, 1, 0, 30, 0, 250_000, datetime.UTC)  # New York has an hour twice that night
    table = pa.table({"text": texts, "moment": [first + datetime.timedelta(hours=at) for at in range(len(texts))]})
    text, moment = ex.Column(0, "text", "text"), ex.Column(1, "moment", "instant")
    fields = [ex.Blank(text), ex.Number(text, None), ex.Person(text), ex.Text(moment), ex.Person(moment)]
    fields += [ex.Day(column, zone) for column in (text, moment) for zone in ("UTC", "America/Chicago")]
    assert open_source(spark.createDataFrame(table)).head(fields, 99) == open_source(table).head(fields, 99)


@pytest.mark.parametrize("doubled", [False, True])
def test_grouping_sets_and_people_with_several_rows(spark, doubled, monkeypatch):
    monkeypatch.setattr(group_by, "_FEW_CELLS", 1)
    table = pa.concat_tables([TABLE[:45_000]] * 2) if doubled else TABLE
    person, group, outcome = ex.Column(0, "id", "integer"), ex.Column(1, "g", "text"), ex.Column(2, "y", "integer")
    queries = [Query.of([ex.Text(key)], [ex.Number(outcome)], ex.Person(person)) for key in (group, outcome)]
    for ours, local in zip(*(open_source(data).run(queries) for data in (spark.createDataFrame(table), table))):
        assert ours.combinations() == local.combinations()
        assert all((ours.sums[term] == local.sums[term]).all() for term in local.sums)
        assert (ours.persons and ours.persons.heads(np.zeros(len(ours), int), 1)[0]) == (45_000 if doubled else None)
        if doubled:
            factors, cells = {ex.Number(outcome): 1.0}, np.arange(len(ours))
            expected = local.persons.products(factors, cells, len(cells))
            assert ours.persons.products(factors, cells, len(cells)) == pytest.approx(expected)


def test_quantiles_by_a_lookup_are_as_they_are_locally(spark):
    table = pa.table({"g": ["a'{", "é", None, "b"] * 25, "x": np.random.default_rng(0).normal(size=100)})
    group, number = ex.Text(ex.Column(0, "g", "text")), ex.Number(ex.Column(1, "x", "float64"))
    found = []
    for source in (open_source(spark.createDataFrame(table)), open_source(table)):
        part = source.run([Query.of([group])])[0].lookup(np.array([0, 1, 0, 2]))
        found.append(source.quantiles([Quantiles(number, [0, 0.5, 0.9], by=(part,))]))
    assert found[0] == found[1]


def test_spark_reads_what_apply_made_of_its_own_files(spark):
    rows = spark.createDataFrame(TABLE[:500]).selectExpr("*", "TIMESTAMP '9999-12-31 00:00:00Z' AS until")
    repair, until = fairspec.fit(policy(), TABLE[:500]), "unix_micros(until)"
    for at, own in enumerate([rows, rows.selectExpr("*", "TIMESTAMP_NTZ '2027-01-01 09:00:00' AS local")]):
        folder, out = Path(f"in{at}").absolute(), Path(f"out{at}.parquet").absolute()
        own.write.parquet(str(folder))
        repair.apply_to_file(folder, out)
        back = spark.read.parquet(str(out))
        assert back.dtypes == [*own.dtypes, ("decision", "bigint")]
        assert back.selectExpr(until).distinct().collect() == own.selectExpr(until).distinct().collect()


@pytest.mark.parametrize(
    "rule",
    [
        "impact_ratio(label = 1) across g against reference adjusting for p_2",
        "median_gap(of = p_1) across g against reference",
    ],
)
def test_regressions_and_medians_agree_with_duckdb(frame, rule):
    rules = fairspec.parse(
        f"fairspec 1\ndata {{ prediction = y }}\ngroup g {{ reference = {TABLE['g'][0]} }}\nreport r: {rule}"
    )
    (there,), (here,) = (fairspec.check(rules, rows).findings for rows in (frame, TABLE))
    assert (there.lower, *there.interval) == pytest.approx((here.lower, *here.interval))
    assert here.upper - here.lower < 1e-8
