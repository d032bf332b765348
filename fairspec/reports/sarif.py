"""Reports as SARIF 2.1.0, for code scanning. Each result points at its rule's line.

Viewers show every result as an alert, so a plain pass is not one. The run's properties hold every finding.
"""

import hashlib
import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from urllib.parse import quote

from fairspec.core.brackets import worst
from fairspec.diagnostics import printable
from fairspec.documents.model import Block, Bullets, Paragraph, Table
from fairspec.reports.checks import checks_of
from fairspec.reports.page import subtitle
from fairspec.reports.provenance import about_the_data
from fairspec.reports.sections import described
from fairspec.reports.standing import lacks, tally
from fairspec.reports.syntax import identity
from fairspec.reports.terms import Json, Terms
from fairspec.reports.views import View

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_LEVELS = {"fail": "error", "undecided": "error", "not checked": "error", "warning": "warning"}
_MOST_ROWS_SHOWN = 10
_TOP = {"line": 1, "column": 1}


def render(reports: Sequence[Json]) -> str:
    results = [result for report in reports for result in _results(report)]
    names = [finding["rule"] for report in reports for finding in report["findings"]]
    versions = reports[0]["versions"]
    rules = [
        {"id": rule, "shortDescription": _message(f"The fairness rule {rule}")}
        for rule in dict.fromkeys([*names, *(result["ruleId"] for result in results)])
    ]
    run = {
        "tool": {
            "driver": {"name": "fairspec", "version": versions["fairspec"], "rules": rules},
            "extensions": [{"name": name, "version": version} for name, version in versions["plugins"].items()],
        },
        "columnKind": "unicodeCodePoints",
        "results": results,
        "properties": {"verdict": worst(report["verdict"] for report in reports), "reports": reports},
    }
    return json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}, indent=2, allow_nan=False) + "\n"


def _results(report: Json) -> Iterator[Json]:
    for lack in lacks(report):
        top = {"file": report["policy"]["name"], **_TOP}
        yield _result(report, lack.name, lack.name, lack.status, lack.sentence, top)
    # The same for each finding, and a rule with `per` may have thousands.
    context = [subtitle(report), tally(report, checks_of(report)), *about_the_data(report)]
    for finding in report["findings"]:
        if finding["verdict"] not in ("pass", None) or finding["waiver"]:
            view = View(finding, Terms.of(report))
            said = [sentence for block in described(view, report, brief=True) for sentence in _sentences(block)]
            text = " ".join([f"{view.status.upper()}:", *said, *context])
            result = _result(report, finding["rule"], identity(finding), view.status, text, finding["source"])
            yield {**result, "properties": {"verdict": finding["verdict"], "across": finding["across"]}}


def _sentences(block: Block) -> Iterator[str]:
    """A message has no layout, so a table is told row by row."""
    match block:
        case Paragraph():
            yield block.text
        case Bullets():
            yield from block.items
        case Table() if block.rows:
            shown = block.cut(_MOST_ROWS_SHOWN)
            head, rows = shown.grid()
            told = [
                f"{name.text}: "
                + ", ".join(f"{key.name} {cell.text}" for key, cell in zip(head[1:], cells) if cell.text)
                for name, *cells in rows
            ]
            yield f"{shown.title}: {'; '.join(told)}. {shown.note}".rstrip()


def _result(report: Json, rule: str, name: str, status: str, text: str, source: Json) -> Json:
    """GitHub reads only `primaryLocationLineHash`. A hash of the line would merge the findings that share it."""
    digest = hashlib.sha256(json.dumps([report["policy"]["name"], name]).encode()).hexdigest()
    return {
        "ruleId": rule,
        "level": _LEVELS.get(status, "note"),
        "message": _message(text),
        "locations": [{"physicalLocation": _location(source, report)}],
        "partialFingerprints": {"primaryLocationLineHash": f"{digest[:16]}:1", "fairspecFinding/v1": digest},
    }


def _location(source: Json, report: Json) -> Json:
    """A pack is no file of the repository, so its rules point at the top of the policy that is checked."""
    if source["file"].startswith("pack:"):
        source = {"file": report["policy"]["name"], **_TOP}
    path = Path(source["file"])
    path = path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
    uri = path.as_uri() if path.is_absolute() else quote(path.as_posix(), errors="surrogateescape")
    return {"artifactLocation": {"uri": uri}, "region": {"startLine": source["line"], "startColumn": source["column"]}}


def _message(text: str) -> Json:
    """Even in plain text, SARIF reads `{0}` as a placeholder and `[a](b)` as a link."""
    text = printable(text).replace("{", "{{").replace("}", "}}")
    return {"text": text.replace("[", r"\[").replace("]", r"\]") if "](" in text else text}
