import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from repositories import commit, git
from runner import ACTION, STEPS, documented_workflow, play
from support import ROOT, table, write

POLICY = """fairspec 1
data { path = "d.csv", prediction = z, count = n }
group g
require parity: selection_gap <= 5% across g
"""
ROWS = "g,z,part,n; a,1,x,50; a,0,x,50; b,1,x,50; b,0,x,50; a,1,y,90; a,0,y,10; b,1,y,10; b,0,y,90"
needs_actionlint = pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not on PATH")


@pytest.fixture(autouse=True)
def _data():
    write("d.csv", table(ROWS))


def lint(workflow):
    git("init", "-q")
    shutil.copy(ROOT / "action.yml", "action.yml")
    path = write(".github/workflows/fairness.yml", workflow)
    return subprocess.run(["actionlint", path], capture_output=True, text=True)


@pytest.mark.parametrize(
    ("where", "code", "verdict"), [("", 1, "fail"), ("part == x", 0, "pass"), ("g == a", 3, "undecided")]
)
def test_the_step_ends_as_check_does_and_leaves_every_report(where, code, verdict):
    write("my policy.fair", POLICY)
    write("-other.fair", POLICY)
    step = play("check", {"policies": "my policy.fair\n\n-other.fair\n", "where": where})
    assert (step.code, step.outputs["verdict"]) == (code, verdict)
    assert len(list(Path(step.outputs["reports"]).iterdir())) == 5
    assert (verdict.upper() in step.summary, "2 policies" in step.summary) == (True, True)


def test_the_step_fails_a_policy_that_lacks_an_import():
    write("p.fair", POLICY)
    step = play("check", {"where": "part == x", "must-import": "\npack:us-four-fifths-1978\n"})
    assert (step.code, step.outputs["verdict"]) == (1, "fail")


@pytest.mark.parametrize(
    ("limit", "allowed", "code", "changes"),
    [("4%", "false", 0, "safe"), ("6%", "false", 1, "looser"), ("6%", "true", 0, "looser")],
)
def test_the_diff_fetches_the_base_of_a_shallow_checkout(monkeypatch, limit, allowed, code, changes):
    write("origin/policies/p.fair", POLICY)
    base = commit("origin")
    write("origin/policies/p.fair", POLICY.replace("5%", limit))
    commit("origin")
    git("clone", "-q", "--depth=1", Path("origin").absolute().as_uri(), "checkout")
    monkeypatch.chdir("checkout")
    step = play("diff", {"policies": "policies", "base": base, "allow-looser": allowed})
    assert (step.code, step.outputs["changes"]) == (code, changes)
    assert f"was <= 5% and is now <= {limit}" in step.summary
    assert all(line.startswith("    ") for line in step.summary.partition("policies\n\n")[2].splitlines())


def test_a_pull_request_is_compared_with_the_commit_that_it_was_merged_into(monkeypatch):
    write("origin/p.fair", POLICY)
    lagging = commit("origin")
    git("branch", "change", cwd="origin")
    write("origin/p.fair", POLICY.replace("5%", "6%"))  # a loosening that was approved since
    commit("origin")
    git("switch", "-q", "change", cwd="origin")
    write("origin/notes.txt", "harmless")
    commit("origin")
    git("switch", "-q", "-", cwd="origin")
    git("merge", "-q", "--no-edit", "change", cwd="origin")
    git("clone", "-q", "--depth=1", Path("origin").absolute().as_uri(), "checkout")
    monkeypatch.chdir("checkout")
    monkeypatch.setenv("GITHUB_EVENT_NAME", "pull_request")
    monkeypatch.setenv("GITHUB_SHA", git("rev-parse", "HEAD"))
    event = {"github.event.pull_request.base.sha": lagging}
    assert play("diff", {"base": lagging}, event).outputs["changes"] == "safe"
    assert play("diff", {"base": lagging}).outputs["changes"] == "looser"  # a base that the user chose is kept


def test_fetching_a_named_base_leaves_a_full_clone_whole(monkeypatch):
    write("origin/p.fair", POLICY)
    commit("origin")
    git("branch", "trunk", commit("origin"), cwd="origin")
    git("clone", "-q", Path("origin").absolute().as_uri(), "checkout")
    monkeypatch.chdir("checkout")
    assert play("diff", {"base": "trunk"}).outputs["changes"] == "safe"
    assert git("rev-parse", "--is-shallow-repository") == "false"


def test_the_pull_request_that_adds_the_only_policy_passes():
    base = commit()
    write("p.fair", POLICY)
    assert play("diff", {"policies": "p.fair", "base": base}).outputs["changes"] == "safe"


def test_a_base_that_cannot_be_fetched_fails_the_step():
    write("p.fair", POLICY)
    commit()
    step = play("diff", {"base": "1" * 40})
    assert (step.code, step.outputs["changes"]) == (2, "error")


def test_inputs_are_never_shell_code():
    assert not any("${{" in step.get("run", "") for step in STEPS.values())
    text = '"; touch made; $(touch made) `touch made`'
    commit()
    codes = [play(name, dict.fromkeys(ACTION["inputs"], text)).code for name in ("check", "diff")]
    assert (codes, Path("made").exists()) == ([2, 2], False)


@needs_actionlint
def test_the_documented_workflow_passes_actionlint():
    workflow = documented_workflow().replace("OWNER/fairspec@TAG", "./")
    assert (found := lint(workflow)).returncode == 0, found.stdout
    assert 'input "policy" is not defined' in lint(workflow.replace("policies:", "policy:")).stdout


@needs_actionlint
def test_the_actions_own_steps_pass_actionlint():
    """actionlint reads only workflows, so the steps are set in one that has the same inputs."""
    inputs = {name: {"type": "string", "default": spec.get("default", "")} for name, spec in ACTION["inputs"].items()}
    outputs = {name: spec["value"] for name, spec in ACTION["outputs"].items()}
    job = {"runs-on": "ubuntu-latest", "outputs": outputs, "steps": list(STEPS.values())}
    found = lint(yaml.safe_dump({"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"action": job}}))
    assert found.returncode == 0, found.stdout
