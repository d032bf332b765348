"""Real Spark, in local mode."""

import os
import shutil
import sys

import pytest

import fairspec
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
    assert sum(collected) < 10_000


def test_fit_gives_the_same_repair_from_a_sample_and_few_passes(frame, collected):
    written = policy(RULES, DATA, "folds = 0")
    assert fairspec.fit(written, frame).file == fairspec.fit(written, TABLE).file
    assert sum(collected) < TABLE.nbytes / 2
    assert len(collected) < 50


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
    rows = [("A", "1,5"), (" a", "1.200,5"), ("B", "0,5")]
    assert fairspec.check(fairspec.parse(text), spark.createDataFrame(rows, ["G", "x"])).findings[0].lower == 1
    with pytest.raises(fairspec.InputError, match=r"column `x` is not a number \(1 row; found `oops`\)"):
        fairspec.check(fairspec.parse(text), spark.createDataFrame([*rows, ("B", "oops")], ["g", "x"]))
