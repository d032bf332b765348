"""`init` on each kind of file, with a header and without."""

import gzip
import sqlite3
import subprocess
import sys
import zipfile
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest

from servers import PASSWORD, postgres
from support import run

# 40% of the women and 80% of the men are hired.
PEOPLE = pd.DataFrame({"sex": ["f"] * 20 + ["m"] * 20, "hired": ["yes"] * 8 + ["no"] * 16 + ["yes"] * 16})


def zipped(frame, path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("people.csv", frame.to_csv(index=False))


SAVERS = {
    "bare.csv": lambda frame, path: frame.to_csv(path, index=False, header=False),
    "numbered.csv": lambda frame, path: frame.to_csv(path, header=False),
    "d.csv.gz": lambda frame, path: Path(path).write_bytes(gzip.compress(frame.to_csv(index=False).encode())),
    "bare.csv.gz": lambda frame, path: frame.to_csv(path, index=False, header=False),
    "d.zip": zipped,
    "d.feather": lambda frame, path: frame.to_feather(path),
    "d.jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True),
    "d.xlsx": lambda frame, path: frame.to_excel(path, index=False, engine="xlsxwriter"),
    "bare.xlsx": lambda frame, path: frame.to_excel(path, index=False, header=False, engine="xlsxwriter"),
    "delta": lambda frame, path: pytest.importorskip("deltalake").write_deltalake(path, frame),
    "d.sav": lambda frame, path: pytest.importorskip("pyreadstat").write_sav(frame, path),
    "d.dta": lambda frame, path: pytest.importorskip("pyreadstat").write_dta(frame, path),
    "d.xpt": lambda frame, path: pytest.importorskip("pyreadstat").write_xport(frame, path),
}


@pytest.mark.parametrize("name", SAVERS)
def test_every_kind_of_file_gives_the_same_result(name):
    SAVERS[name](PEOPLE, name)
    assert (made := run("init", name, "-o", "p.fair")).code == 0, made.err
    report = run("check", "p.fair", "--format", "json").json
    hired = next(finding for finding in report["findings"] if finding["label"] == "yes")
    assert (hired["lower"], report["rows"]["used"]) == (0.5, 40)


@pytest.mark.parametrize("header", [True, False])
def test_standard_input_gives_a_policy_with_no_path(header):
    def piped(*arguments):
        command = [sys.executable, "-m", "fairspec", *arguments]
        return subprocess.run(command, input=PEOPLE.to_csv(index=False, header=header), capture_output=True, text=True)

    assert "fairspec check p.fair --data -" in piped("init", "-", "-o", "p.fair").stderr
    assert "50.0%" in piped("check", "p.fair", "--data", "-").stdout


def in_sqlite(frame, monkeypatch):
    with closing(sqlite3.connect("d.sqlite")) as database:
        frame.to_sql("staff", database, index=False)
    return ["d.sqlite"]


def in_postgres(frame, monkeypatch):
    postgres().load("staff", frame)
    monkeypatch.setenv("FAIRSPEC_CONNECTION_HUB", postgres().address)
    return ["--connection", "hub"]


@pytest.mark.parametrize("store", [in_sqlite, in_postgres])
@pytest.mark.parametrize("options", [[], ["--decision", "hired", "--amount", "pay"]])
def test_a_databases_table_gives_the_draft_that_its_file_gives(store, options, monkeypatch):
    frame = PEOPLE.assign(age=[999, *range(21, 60)], pay=[at + 0.5 for at in range(40)], hispanic=[1, 0] * 20)
    frame.to_csv("d.csv", index=False)
    made = run("init", *store(frame, monkeypatch), "--table", "staff", *options, "-o", "p.fair")
    assert made.code == 0, made.err
    text = Path("p.fair").read_text()
    own, of_file = (draft.partition("prediction")[2].lower() for draft in (text, run("init", "d.csv", *options).out))
    assert own == of_file
    assert (PASSWORD in text, run("check", "p.fair").code) == (False, 1)
