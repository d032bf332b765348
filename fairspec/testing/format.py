"""The contract of a report format."""

import copy
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import pyarrow as pa

from fairspec.checking import check
from fairspec.language.loader import parse
from fairspec.testing.breaches import require

_POLICY = """fairspec 1
data { prediction = hired }
favourable = yes
group team
require hiring: impact_ratio >= 80% across team
report pay: mean_gap(of = pay) across team
"""
_ERROR = {"code": "unknown-column", "message": "the data has no column `team`", "hint": None, "place": None}
_HIRED_OF_APPLICANTS = {
    "pass": {"a": (50, 100), "b": (50, 100)},
    "fail": {"a": (50, 100), "b": (20, 100)},
    "undecided": {"a": (50, 100), "b": (50, 100), 'a "hidden" <group>\\': (1, 2)},
}


def check_format(render: Callable[[Sequence[Mapping[str, Any]]], str]) -> None:
    """Check a renderer on reports that pass, fail and are undecided, alone and together.

    They hold rules with no verdict, hidden figures and bounds that are null. The renderer must return the same text
    each time, leave the reports as they are, and never show a failure or an undecided rule just as it shows a pass.
    Nor may it pass over a policy that could not be checked, whose report has `errors` and no findings.
    """
    reports = {verdict: _report(counts) for verdict, counts in _HIRED_OF_APPLICANTS.items()}
    for given in (*([report] for report in reports.values()), list(reports.values())):
        before = copy.deepcopy(given)
        text = render(given)
        require(isinstance(text, str) and text, "it does not return text")
        require(given == before, "it changes the reports, which other formats read too")
        require(render(given) == text, "the same reports gave two different texts")
    for verdict in ("fail", "undecided"):
        for others in ([], [reports["pass"]]):
            shown = render([*others, reports[verdict]])
            require(shown != render([*others, _as_passed(reports[verdict])]), f"`{verdict}` looks just like `pass`")
    empty = {**reports["pass"], "findings": []}
    unchecked = {**empty, "verdict": "undecided", "errors": [_ERROR]}
    shown = render([reports["pass"], unchecked])
    require(shown != render([reports["pass"], empty]), "a policy that could not be checked looks just like `pass`")


def _report(counts: Mapping[str, tuple[int, int]]) -> dict[str, Any]:
    rows = [
        {"team": team, "hired": "yes" if person < hired else "no", "pay": 100 + person}
        for team, (hired, applicants) in counts.items()
        for person in range(applicants)
    ]
    return check(parse(_POLICY), pa.Table.from_pylist(rows)).to_dict()


def _as_passed(report: Mapping[str, Any]) -> dict[str, Any]:
    """Return the same figures under another verdict."""
    findings = [{**finding, "verdict": finding["verdict"] and "pass"} for finding in report["findings"]]
    return {**report, "verdict": "pass", "findings": findings}
