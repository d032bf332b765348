import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from support import ROOT, table, write

ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
STEPS = {step["id"]: step for step in ACTION["runs"]["steps"]}
POLICY = """fairspec 1
data { path = "d.csv", prediction = z }
group g
require parity: selection_gap <= 5% across g
"""
needs_actionlint = pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not on PATH")


def check(**inputs):
    """Run the action's check step as the runner would. Return its exit code and outputs."""
    write("d.csv", table("g,z,part; a,1,x; b,1,x; a,1,y; b,0,y"))
    values = {name: spec.get("default", "") for name, spec in ACTION["inputs"].items()} | inputs
    environment = {
        **os.environ,
        **{key: values[re.search(r"inputs\.(\S+)", text)[1]] for key, text in STEPS["check"]["env"].items()},
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "RUNNER_TEMP": str(Path.cwd()),
        "GITHUB_OUTPUT": "outputs",
        "GITHUB_STEP_SUMMARY": "summary",
    }
    code = subprocess.run(["bash", "-eo", "pipefail", "-c", STEPS["check"]["run"]], env=environment).returncode
    return code, dict(line.split("=", 1) for line in Path("outputs").read_text().splitlines())


def lint(workflow):
    subprocess.run(["git", "init", "-q"], check=True)
    shutil.copy(ROOT / "action.yml", "action.yml")
    path = write(".github/workflows/fairness.yml", workflow)
    return subprocess.run(["actionlint", path], capture_output=True, text=True)


@pytest.mark.parametrize(
    ("where", "code", "verdict"), [("", 1, "fail"), ("part == x", 0, "pass"), ("g == a", 3, "undecided")]
)
def test_the_step_ends_as_check_does_and_leaves_every_report(where, code, verdict):
    write("my policy.fair", POLICY)
    write("-other.fair", POLICY)
    found, outputs = check(policies="my policy.fair\n\n-other.fair\n", where=where)
    assert (found, outputs["verdict"]) == (code, verdict)
    assert len(list(Path(outputs["reports"]).iterdir())) == 5
    assert f"{verdict.upper()}: 2 policies" in Path("summary").read_text("utf-8")


def test_inputs_are_never_shell_code():
    assert not any("${{" in step.get("run", "") for step in STEPS.values())
    text = '"; touch made; $(touch made) `touch made`'
    code, outputs = check(policies=text, where=text, data=text)
    assert (code, outputs["verdict"], Path("made").exists()) == (2, "error", False)


@needs_actionlint
def test_the_documented_workflow_passes_actionlint():
    page = (ROOT / "docs" / "pipelines.md").read_text("utf-8")
    workflow = re.search(r"```yaml\n(name: .*?)```", page, re.DOTALL)[1].replace("OWNER/fairspec@TAG", "./")
    assert (found := lint(workflow)).returncode == 0, found.stdout
    assert 'input "policy" is not defined' in lint(workflow.replace("policies:", "policy:")).stdout


@needs_actionlint
def test_the_actions_own_steps_pass_actionlint():
    """actionlint reads only workflows, so the steps are set in one that has the same inputs."""
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    outputs = {name: spec["value"] for name, spec in ACTION["outputs"].items()}
    job = {"runs-on": "ubuntu-latest", "outputs": outputs, "steps": list(STEPS.values())}
    found = lint(yaml.safe_dump({"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"action": job}}))
    assert found.returncode == 0, found.stdout
