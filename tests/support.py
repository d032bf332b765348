"""What the tests share."""

import contextlib
import io
import json
import re
from dataclasses import dataclass
from pathlib import Path

import pytest

from fairspec.cli import main

ROOT = Path(__file__).parents[1]


@dataclass
class Run:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def finding(self):
        (only,) = self.json["findings"]
        return only


def run(*arguments):
    """Run the command line in this process."""
    out, err = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        code = main([str(argument) for argument in arguments])
    return Run(code, out.getvalue(), err.getvalue())


def write(name, text):
    """Write a file in the test's own folder, which is the current one."""
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8", newline="")
    return path


def table(text):
    """CSV on one line: `;` stands for a line break."""
    return "".join(f"{row.strip()}\n" for row in text.split(";"))


def reference(name, folder="data"):
    """Return a reference data set that is too large to ship, or skip the test."""
    path = ROOT.parent / "shared" / folder / name
    if not path.exists():
        pytest.skip("the reference data is not beside this checkout")
    return path


COUNTS = "outcome = outcome, prediction = prediction, count = count"


def check(rows, rules, data=COUNTS, *options):
    """Check one-line CSV, whose columns are `group,outcome,prediction,count` unless `data` says otherwise.

    Such tables are tiny, so groups of any size are measured and shown, unless the rules set `min_size`.
    """
    if "min_size" not in rules:
        rules = rules if "evidence {" in rules else f"{rules}\nevidence {{}}"
        rules = rules.replace("evidence {", "evidence { min_size = 1, hide_below = 0, ")
    write("data.csv", table(f"group,outcome,prediction,count; {rows}" if data == COUNTS else rows))
    groups = "" if re.search(r"^group ", rules, re.MULTILINE) else "group group\n"
    write("p.fair", f'fairspec 1\ndata {{ path = "data.csv", {data} }}\n{groups}{rules}\n')
    return run("check", "p.fair", "--format", "json", *options)
