"""Ordinary inputs on which a fairness tool is easily wrong, run from a shell. All their values are made up.

`traps/commands.csv` gives each run's folder, its command and the exit codes that are right. What a run prints is
tested beside the code that prints it.
"""

import csv
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support import ROOT

TRAPS = ROOT / "tests" / "traps"
with (TRAPS / "commands.csv").open() as listed:
    RUNS = list(csv.DictReader(listed))


@pytest.mark.parametrize("run", RUNS, ids=lambda run: run["folder"])
def test_a_trap_exits_with_a_right_code(run):
    shutil.copytree(TRAPS / run["folder"], ".", dirs_exist_ok=True)
    if Path("make.py").exists():
        subprocess.run([sys.executable, "make.py"], check=True)
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(["bash", "-c", run["command"]], capture_output=True, text=True, env=environment)
    assert str(done.returncode) in run["exits"].split(), done.stdout + done.stderr
