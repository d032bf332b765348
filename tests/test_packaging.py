"""The package works when it is installed away from the checkout, and with no extras."""

import os
import shutil
import subprocess
import sys
import sysconfig
import tomllib
from pathlib import Path

import pytest

from support import ROOT, write

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
ADULT = ROOT / "examples" / "adult"
# Python finds no module whose entry in `sys.modules` is None.
OPTIONAL = ["deltalake", "matplotlib", "pandas", "polars", "pygls", "pyreadstat", "pyspark", "sklearn"]
BARE = f"import sys; sys.modules.update(dict.fromkeys({OPTIONAL})); import fairspec"


def call(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def install(route):
    """Install a copy of the source into `site`, and delete the copy."""
    for part in ("fairspec", "plugins", "grammars", "schemas"):
        shutil.copytree(ROOT / part, f"source/{part}", ignore=shutil.ignore_patterns("__pycache__"))
    for part in ("pyproject.toml", "README.md", ".gitignore"):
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


@pytest.mark.parametrize("route", ["wheel", "git"])
def test_an_installed_copy_checks_repairs_and_checks_again(route):
    install(route)
    assert Path("site/fairspec/schemas/report.schema.json").is_file()
    # With -S, Python reads no .pth file, so it finds the dependencies and not the checkout.
    libraries = [sysconfig.get_path("purelib"), *(path for path in sys.path if path.endswith("site-packages"))]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(["site", *libraries])}

    def fairspec(*arguments):
        command = [sys.executable, "-S", "site/bin/fairspec", *arguments]
        return subprocess.run(command, capture_output=True, text=True, env=environment)

    shutil.copytree(ADULT, "adult")
    check = "check", "adult/marital.fair", "--where", "split == test"
    before = fairspec(*check)
    assert (before.returncode, "FAIL" in before.stdout) == (1, True), before.stderr
    fitted = fairspec("fit", "adult/marital.fair", "--where", "split == fit", "-o", "repair.json")
    assert fitted.returncode == 0, fitted.stderr
    after = fairspec(*check, "--repair", "repair.json")
    assert (after.returncode, "PASS" in after.stdout) == (0, True), after.stderr

    write("d.csv", "sex,race,hired\nf,a,1\nm,b,1\n")
    text = 'fairspec 1\nimport "pack:us-four-fifths-1978"\ndata { path = "d.csv", prediction = hired }\n'
    write("p.fair", text + "favourable = 1\ngroup sex\ngroup race\n")
    assert "four_fifths" in fairspec("check", "p.fair", "--format", "html").stdout


@pytest.mark.parametrize(
    ("extra", "arguments"),
    [
        ("lsp", ["lsp"]),
        ("plots", ["sweep", str(ADULT / "marital.fair"), "--limits", "10%", "-o", "curve.png"]),
        ("plots", ["regions", str(ROOT / "examples" / "parity" / "income.fair"), "-o", "regions.png"]),
        ("delta", ["check", str(ADULT / "marital.fair"), "--data", "table"]),
        ("statfiles", ["check", str(ADULT / "marital.fair"), "--data", "survey.sav"]),
    ],
)
def test_a_command_names_the_extra_that_it_lacks(extra, arguments):
    write("table/_delta_log/00000000000000000000.json", "{}")
    write("survey.sav", "$FL2")
    code = f"{BARE}.cli; sys.exit(fairspec.cli.main({arguments}))"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (done.returncode, f"extra `{extra}`" in done.stderr) == (2, True), done.stderr
    assert extra in PROJECT["optional-dependencies"]


def test_the_classifier_names_the_extra_that_it_lacks():
    code = f"{BARE}\ntry: fairspec.FairClassifier\nexcept ImportError as fault: print(fault)"
    assert "extra `sklearn`" in call(sys.executable, "-c", code)


def test_every_dependency_has_a_floor_for_make_lowest():
    floors = call(sys.executable, ROOT / "scripts" / "floors.py").splitlines()
    extras = [lines for name, lines in PROJECT["optional-dependencies"].items() if name not in ("dev", "benchmarks")]
    assert len(floors) == len(PROJECT["dependencies"]) + sum(map(len, extras))
    assert not [line for line in floors if "==" not in line.partition(";")[0] and not line.startswith("tzdata")]
