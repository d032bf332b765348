"""The package works when it is installed away from the checkout."""

import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from support import ROOT, write


def call(*command, **options):
    return subprocess.run(command, check=True, capture_output=True, text=True, **options).stdout


@pytest.mark.parametrize("route", ["wheel", "git"])
def test_an_installed_copy_has_its_grammar_packs_and_templates(route):
    for part in ("fairspec", "plugins", "grammars"):
        shutil.copytree(ROOT / part, f"source/{part}", ignore=shutil.ignore_patterns("__pycache__"))
    for part in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / part, "source")
    if route == "wheel":
        call(sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "-w", "dist", "./source")
        target = next(Path("dist").glob("fairspec_dsl-*.whl"))
    else:
        for step in ("init", "add .", "-c user.name=test -c user.email=test@example.com commit -m test"):
            call("git", *step.split(), cwd="source")
        target = f"git+{Path('source').absolute().as_uri()}"
    call(sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", "site", target)
    shutil.rmtree("source")

    write("d.csv", "sex,race,hired\nf,a,1\nm,b,1\n")
    text = 'fairspec 1\nimport "pack:us-four-fifths-1978"\ndata { path = "d.csv", prediction = hired }\n'
    write("p.fair", text + "favourable = 1\ngroup sex\ngroup race\n")
    # Without `site`, Python reads no .pth file, so it finds the dependencies and not the checkout.
    paths = os.pathsep.join(["site", sysconfig.get_path("purelib")])
    page = call(
        sys.executable,
        "-S",
        "site/bin/fairspec",
        "check",
        "p.fair",
        "--format",
        "html",
        env=os.environ | {"PYTHONPATH": paths},
    )
    assert "four_fifths" in page
