"""The action's steps, run as GitHub's runner would run them."""

import os
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import yaml

from support import ROOT

ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
STEPS = {step["id"]: step for step in ACTION["runs"]["steps"]}


@dataclass
class Step:
    code: int
    outputs: dict
    summary: str


def documented_workflow():
    page = (ROOT / "docs" / "howto-pipelines.md").read_text("utf-8")
    return re.search(r"```yaml\n(name: .*?)```", page, re.DOTALL)[1]


def play(name, inputs, event=None):
    """`event` has the values of `github.*` expressions."""
    given = {key: spec.get("default", "") for key, spec in ACTION["inputs"].items()} | inputs
    values = {f"inputs.{key}": value for key, value in given.items()} | (event or {})
    scratch = Path(tempfile.mkdtemp(prefix=".runner", dir=Path.cwd()))
    outputs, summary = scratch / "outputs", scratch / "summary"
    summary.touch()
    environment = {
        **os.environ,
        **{key: values.get(text.strip("${ }"), "") for key, text in STEPS[name]["env"].items()},
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "RUNNER_TEMP": str(scratch),
        "GITHUB_OUTPUT": str(outputs),
        "GITHUB_STEP_SUMMARY": str(summary),
    }
    code = subprocess.run(["bash", "-eo", "pipefail", "-c", STEPS[name]["run"]], env=environment).returncode
    return Step(code, dict(line.split("=", 1) for line in outputs.read_text().splitlines()), summary.read_text("utf-8"))
