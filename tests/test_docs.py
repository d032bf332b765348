"""The examples in the docs run.

Each page starts in a folder with a copy of `examples/`. A fence with a title is written to that file. A `fair`
fence with none must parse. In a `console` fence, each `$` line is run, and the lines below it must appear in
its output, in order. A `python` fence is executed.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from fairspec.core import limits
from fairspec.diagnostics import Diagnostic
from fairspec.language.syntax import statements
from servers import postgres
from support import ROOT, write

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCE = re.compile(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```', re.MULTILINE | re.DOTALL)


def run_console(text):
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    for session in re.split(r"^\$ ", text, flags=re.MULTILINE)[1:]:
        command, *expected = session.splitlines()
        done = subprocess.run(
            ["bash", "-c", command], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, env=environment
        )
        assert done.returncode == int(command.partition("# exits ")[2] or 0), done.stdout
        rest = done.stdout
        for piece in filter(None, (piece.strip() for line in expected for piece in line.split("..."))):
            assert piece in rest, f"{command}\n{done.stdout}"
            rest = rest.partition(piece)[2]


@pytest.mark.parametrize(
    "page", [page for page in PAGES if FENCE.search(page.read_text("utf-8"))], ids=lambda page: page.name
)
def test_examples_run(page, monkeypatch):
    if "$SCRATCH_DATABASE" in page.read_text("utf-8"):
        monkeypatch.setenv("SCRATCH_DATABASE", postgres().address_of("owner"))
        monkeypatch.setenv("FAIRSPEC_CONNECTION_WAREHOUSE", postgres().address)
    shutil.copytree(ROOT / "examples", "examples")
    names = {}
    for language, title, text in FENCE.findall(page.read_text("utf-8")):
        if title:
            write(title, text)
        elif language == "fair":
            assert not [str(item) for item in statements(text, page.name) if isinstance(item, Diagnostic)]
        elif language == "console":
            run_console(text)
        elif language == "python":
            exec(text, names)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text("utf-8"))
    assert not [target for target in targets if not (page.parent / target).exists()]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_to_sections_find_their_headings(page):
    for target, section in re.findall(r"\]\((?!http)([^)#]*)#([^)]+)", page.read_text("utf-8")):
        headings = re.findall(r"^#+ (.+)", (page.parent / (target or page.name)).read_text("utf-8"), re.MULTILINE)
        assert section in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_the_stated_limits_are_the_real_ones():
    page = (ROOT / "docs" / "limits.md").read_text("utf-8")
    assert not [name for name, value in vars(limits).items() if name.isupper() and f"| {value:,} " not in page]
