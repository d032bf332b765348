"""A report in Python: printed, shown in a notebook, as a frame, saved, and asserted."""

import json
import re
import runpy
from pathlib import Path

import pytest

import fairspec
from support import ROOT, run, table, write

SENTENCE = "Female applicants were approved at 75.0% of the rate of male applicants (60.0% against 80.0%)."


@pytest.fixture
def policy():
    write("d.csv", table("sex,z,n; female,yes,300; female,no,200; male,yes,400; male,no,100"))
    text = """fairspec 1
data { path = "d.csv", prediction = z, count = n }
wording { person = applicant, people = applicants, labels = { yes = approved } }
favourable = yes
group sex
require loose: selection_gap <= 50% across sex
require four_fifths: impact_ratio >= 80% across sex
"""
    return write("p.fair", text)


def test_print_shows_what_the_command_does(policy):
    assert f"{fairspec.check(policy)}\n" == run("check", policy).out


def test_repr_is_the_failing_sentence(policy):
    assert repr(fairspec.check(policy)) == f"<Report FAIL: {SENTENCE} The policy requires at least 80%.>"


def test_a_notebook_gets_the_page_with_styles_that_stay_inside_it(policy):
    shown = fairspec.check(policy)._repr_html_()
    assert SENTENCE in shown
    assert shown.startswith("<style>\n.fairspec {")
    assert "<html" not in shown


def test_the_frame_has_a_row_for_each_group(policy):
    frame = fairspec.check(policy).to_frame()
    rows = frame[frame.rule == "four_fifths"].set_index("group")
    assert rows.loc["female", ["verdict", "count", "among", "against"]].tolist() == ["fail", 300, 500, "male"]
    assert rows.ratio.tolist() == pytest.approx([0.75, 1])
    assert rows.comparison_low["female"] < 0.75 < rows.comparison_high["female"]


@pytest.mark.parametrize("suffix", ["html", "md", "txt", "json", "sarif", "xml"])
def test_save_writes_what_the_command_does(policy, suffix):
    fairspec.check(policy).save(f"mine.{suffix}")
    run("check", policy, "-o", f"theirs.{suffix}")
    assert Path(f"mine.{suffix}").read_bytes() == Path(f"theirs.{suffix}").read_bytes()


def test_save_refuses_an_unknown_suffix_and_names_no_flag(policy):
    with pytest.raises(fairspec.InputError, match=r"no format writes `\.pdf`") as caught:
        fairspec.check(policy).save("report.pdf")
    assert "--" not in str(caught.value)
    assert not Path("report.pdf").exists()


def test_an_error_names_an_argument_in_python_and_a_flag_on_the_command_line():
    policy = write("p.fair", "fairspec 1\ndata { prediction = z }\ngroup g\nrequire r: selection_gap <= 5% across g")
    with pytest.raises(fairspec.InputError, match="or use the argument `data`"):
        fairspec.check(policy)
    assert "or use --data" in run("check", policy).err


def test_a_finding_opens_with_its_sentence_in_python_and_in_json(policy):
    finding = fairspec.check(policy).findings[1]
    assert finding.summary.startswith(SENTENCE)
    assert json.loads(run("check", policy, "--format", "json").out)["findings"][1]["explanation"][0] == finding.summary


def test_the_how_to_logs_a_run_in_mlflow(monkeypatch):
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    mlflow = pytest.importorskip("mlflow")
    page = (ROOT / "docs" / "howto-notebooks.md").read_text()
    for name, text in re.findall(r'^```\w+ title="(.+?)"\n(.*?)^```', page, re.MULTILINE | re.DOTALL):
        write(name, text)
    Path("examples").symlink_to(ROOT / "examples")
    mlflow.set_tracking_uri(f"sqlite:///{Path('runs.db').absolute()}")
    runpy.run_path("log_fairness.py")
    logged = mlflow.last_active_run().data
    assert logged.tags["fairness"] == "fail"
    assert logged.metrics["fairness/lending_air/race"] == pytest.approx(0.727, abs=0.001)
