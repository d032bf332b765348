"""The command as a real process: limits, full disks and signals."""

import gzip
import os
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

import duckdb
import pyarrow.parquet as pq
import pytest
from pyarrow import csv

import fairspec
from fairspec.cli import workers
from populations import people, policy, policy_text
from support import run, write


def start(*arguments, limit=None, stdout=subprocess.PIPE, **environment):
    def restrict():
        os.setpgid(0, 0)
        signal.signal(signal.SIGINT, signal.default_int_handler)
        signal.signal(signal.SIGHUP, signal.SIG_DFL)
        if limit:
            resource.setrlimit(limit[0], (limit[1], limit[1]))

    command = [sys.executable, "-m", "fairspec", *arguments]
    Path("tmp").mkdir(exist_ok=True)
    environment = os.environ | {"TMPDIR": str(Path("tmp").absolute()), **environment}
    return subprocess.Popen(
        command, stdout=stdout, stderr=subprocess.PIPE, encoding="utf-8", preexec_fn=restrict, env=environment
    )


@pytest.mark.parametrize(
    ("data", "group", "words"),
    [("prediction = z", "id", "`id` has too many values"), ("prediction = id", "z", "`id` has too many values")],
)
def test_an_id_named_as_a_group_or_label_is_refused_under_a_memory_cap(data, group, words):
    duckdb.sql("COPY (SELECT range AS id, range % 2 AS z FROM range(20000000)) TO 'big.parquet'")
    write("p.fair", f"fairspec 1\ndata {{ {data} }}\ngroup {group}\nrequire r: selection_gap <= 5% across {group}")
    process = start("check", "p.fair", "--data", "big.parquet", limit=(resource.RLIMIT_DATA, 500_000_000))
    assert words in process.communicate()[1]
    assert process.returncode == 2


@pytest.mark.parametrize("suffix", ["parquet", "csv", "jsonl", "xlsx"])
def test_a_full_disk_leaves_the_old_output_whole(suffix):
    pq.write_table(people(20_000), "in.parquet")
    fairspec.fit(policy(), people(500)).save("repair.json")
    output = write(f"out.{suffix}", "old")
    process = start("apply", "repair.json", "in.parquet", "-o", output, limit=(resource.RLIMIT_FSIZE, 200_000))
    assert f"cannot write {output}" in process.communicate()[1]
    assert (process.returncode, output.read_text(), [*Path().glob(".*"), *Path("tmp").iterdir()]) == (2, "old", [])


@pytest.mark.parametrize(
    ("stop", "suffix"),
    [(signal.SIGTERM, "csv.gz"), (signal.SIGTERM, "jsonl"), (signal.SIGHUP, "xlsx"), (signal.SIGKILL, "xlsx")],
)
def test_a_kill_leaves_no_partial_output_and_no_rows(stop, suffix):
    csv.write_csv(people(200_000), "in.csv")
    Path("in.csv.gz").write_bytes(gzip.compress(Path("in.csv").read_bytes(), 0))
    fairspec.fit(policy(), people(500)).save("repair.json")
    process = start("apply", "repair.json", "in.csv.gz", "-o", f"out.{suffix}")
    while process.poll() is None and not list(Path().glob(".out*")):
        time.sleep(0.01)
    process.send_signal(stop)
    error = process.communicate()[1]
    assert process.returncode in (130, -signal.SIGKILL), error
    assert not list(Path().glob("out*"))
    assert stop == signal.SIGKILL or not [*Path().glob(".out*"), *Path("tmp").iterdir()]


@pytest.mark.skipif(os.cpu_count() < 2, reason="policies are shared among processes only where there are cores")
def test_workers_that_are_killed_leave_no_rows():
    csv.write_csv(people(20_000), "in.csv")
    Path("in.csv.gz").write_bytes(gzip.compress(Path("in.csv").read_bytes(), 1))
    for at in range(60):
        write(f"{at}.fair", policy_text(data='path = "in.csv.gz", outcome = y, prediction = argmax(scores)'))
    process = start("check", ".")
    while process.poll() is None and not list(Path("tmp").rglob("*.csv")):
        time.sleep(0.01)
    os.killpg(process.pid, signal.SIGTERM)
    error = process.communicate()[1]
    assert (process.returncode, list(Path("tmp").iterdir())) == (130, []), error


def passing_check(*options, **how):
    write("d.csv", "g,z\n" + "女,1\n女,0\n男,1\n男,0\n" * 20)
    text = 'fairspec 1\ndata { path = "d.csv", prediction = z }\ngroup g\nrequire r: selection_gap <= 5% across g'
    return start("check", write("p.fair", text), *options, **how)


def test_a_report_is_utf8_whatever_the_code_page():
    process = passing_check("--format", "markdown", PYTHONIOENCODING="cp1252")
    assert "女" in process.communicate()[0]
    assert process.returncode == 0


def test_a_reader_that_leaves_does_not_change_the_verdict():
    process = passing_check()
    process.stdout.close()
    assert (process.stderr.read(), process.wait()) == ("", 0)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="it needs a device that is always full")
def test_a_full_standard_output_is_named():
    with Path("/dev/full").open("w") as full:
        process = passing_check(stdout=full)
    assert process.communicate()[1] == "error[unwritable]: cannot write to standard output: No space left on device\n"
    assert process.returncode == 2


def test_long_work_shows_progress_and_stops_cleanly_on_ctrl_c():
    pq.write_table(people(20_000, labels=12, groups=6), "in.parquet")
    write("p.fair", policy_text("require r: odds_gap <= 1% across g"))
    process = start("fit", "p.fair", "--data", "in.parquet", "-o", "repair.json")
    assert "pass " in process.stderr.readline()
    process.send_signal(signal.SIGINT)
    error = process.communicate()[1]
    assert (process.returncode, error.split()[-1], Path("repair.json").exists()) == (130, "interrupted", False)


@pytest.mark.parametrize(
    "path", ["https://localhost/a.csv", "s3://bucket/a.parquet", "//localhost/share/a.csv", "md:db"]
)
def test_a_policy_reads_local_files_only(path):
    result = run("check", write("p.fair", policy_text(data=f'prediction = z, path = "{path}"')))
    assert result.code == 2
    assert "local files only" in result.err or "no such file" in result.err


def test_names_in_a_policy_never_become_sql():
    name = "x'); COPY (SELECT 1) TO 'written.csv'; --"
    write(f"{name}.csv", f'"{name}",z\n' + f'"{name}",1\nb,0\n' * 20)
    text = f'fairspec 1\ndata {{ path = "{name}.csv", prediction = z }}\ngroup g {{ column = "{name}" }}\n'
    result = run("check", write("p.fair", f'{text}require r: selection_gap <= 5% across g where g in ["{name}", b]'))
    assert (result.code, Path("written.csv").exists()) == (1, False)


@pytest.mark.parametrize(("third", "code"), [("people.csv", 1), ("absent.csv", 2), ("other.csv", 2)])
def test_policies_that_are_shared_among_processes_give_the_same_output(third, code, monkeypatch):
    write("people.csv", "g,z\n" + "a,1\nb,0\na,0\nb,0\nb,1\n" * 20)
    write("other.csv", "h,z\na,1\n")
    for at, path in enumerate(["people.csv", "people.csv", third]):
        rule = f"require r: selection_gap <= {10 * at + 5}% across g"
        write(f"{at}.fair", f'fairspec 1\ndata {{ path = "{path}", prediction = z }}\ngroup g\n{rule}\n')
    alone = run("check", ".", "--format", "json")
    monkeypatch.setattr(workers, "_PROCESSES", 2)
    monkeypatch.setattr(workers, "_JOBS_FOR_A_PROCESS", 1)
    if third != "absent.csv":  # what is no small file is read here
        monkeypatch.setattr(fairspec, "check", None, raising=False)
    assert run("check", ".", "--format", "json") == alone
    assert alone.code == code
