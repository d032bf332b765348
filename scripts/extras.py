"""One real job for each extra. `make lowest` runs this on exactly the extras' floors.

The extras `postgres` and `cloud` need servers, so `make lowest` runs their own tests instead.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd

import fairspec

POLICY = Path(__file__).parents[1] / "examples" / "adult" / "opportunity.fair"
PEOPLE = pd.read_csv(POLICY.with_name("marital.csv"))


def values(data: object, **options: object) -> list[float]:
    return [round(finding.lower, 9) for finding in fairspec.check(POLICY, data, **options).findings]


def delta() -> None:
    from deltalake import write_deltalake

    write_deltalake("table", PEOPLE)
    assert values("table") == values(PEOPLE)


def statfiles() -> None:
    PEOPLE.to_stata("people.dta", write_index=False)
    assert values("people.dta") == values(PEOPLE)


def sklearn() -> None:
    from sklearn.linear_model import LogisticRegression

    policy = "fairspec 1\ngroup sex\nrequire r: tpr_gap <= 10% across sex"
    inputs, is_married = PEOPLE[["p_married", "p_single"]], PEOPLE.status == "married"
    model = fairspec.FairClassifier(LogisticRegression(), policy).fit(inputs, is_married, sensitive_features=PEOPLE.sex)
    assert model.score(inputs, is_married, sensitive_features=PEOPLE.sex) > 0.7


def plots() -> None:
    policy = POLICY.parents[1] / "parity" / "income.fair"
    for command in ("sweep", "regions"):
        subprocess.run([sys.executable, "-m", "fairspec", command, policy, "-o", f"{command}.png"], check=True)
        assert Path(f"{command}.png").read_bytes().startswith(b"\x89PNG")


def lsp() -> None:
    bodies = [
        '{"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {"capabilities": {}}}',
        '{"jsonrpc": "2.0", "id": 2, "method": "shutdown"}',
        '{"jsonrpc": "2.0", "method": "exit"}',
    ]
    messages = "".join(f"Content-Length: {len(body)}\r\n\r\n{body}" for body in bodies).encode()
    assert b"completionProvider" in subprocess.check_output([sys.executable, "-m", "fairspec", "lsp"], input=messages)


def spark() -> None:
    from pyspark.sql import SparkSession

    os.environ |= {"PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1"}
    settings = {"spark.ui.enabled": "false", "spark.sql.shuffle.partitions": "2"}
    session = SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()
    PEOPLE.to_parquet("people.parquet")
    frame = session.read.parquet("people.parquet")
    assert values(frame) == values(PEOPLE)
    repair = fairspec.fit(POLICY, frame, where="id <= 6000")
    assert values(frame, repair=repair) == values(PEOPLE, repair=repair)
    decided = {row.id: row.decision for row in repair.apply(frame).select("id", "decision").collect()}
    assert decided == dict(zip(PEOPLE.id, repair.apply(PEOPLE).decision))
    session.stop()


if __name__ == "__main__":
    jobs = [delta, statfiles, sklearn, plots, lsp]
    if shutil.which("java") or os.environ.get("CI"):
        jobs.insert(0, spark)  # it forks to start Java, which can fail once other libraries have reserved memory
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        for job in jobs:
            print(f"== The extra `{job.__name__}`", flush=True)
            job()
