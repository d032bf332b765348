"""Where a whole report stands, and several together: one status, and the sentence that goes with it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from fairspec.core.wording import capital
from fairspec.diagnostics import listing
from fairspec.documents.model import Status
from fairspec.reports.checks import WORST_FIRST, Check, counted
from fairspec.reports.record import unstated
from fairspec.reports.terms import Json, Terms


class Lack(NamedTuple):
    """Something that a policy must have and does not. It belongs to no rule."""

    status: Status
    name: str
    sentence: str


def standing(report: Json) -> Status:
    """The report's verdict, or "report" if nothing is required and so nothing has passed."""
    if "errors" in report:
        return "not checked"
    is_required = any(finding["severity"] == "require" and finding["applies"] for finding in report["findings"])
    verdict: Status = report["verdict"]
    return verdict if is_required or verdict != "pass" else "report"


def worst_standing(reports: Sequence[Json]) -> Status:
    """A failure leads, even where another policy could not be checked."""
    statuses = set(map(standing, reports))
    return "fail" if "fail" in statuses else min(statuses, key=WORST_FIRST.index)


def failures_first(reports: Sequence[Json]) -> list[Json]:
    return sorted(reports, key=lambda report: (standing(report) != "fail", WORST_FIRST.index(standing(report))))


def lacks(report: Json) -> Iterator[Lack]:
    for fault in report.get("errors", ()):
        yield Lack("not checked", fault["code"], f"This policy could not be checked: {fault['message']}.")
    if missing := report.get("missing_imports"):
        yield Lack("fail", "must-import", f"The policy does not import {listing(missing, len(missing))}.")
    if blank := unstated(report):
        sentence = f"This report is incomplete: the policy does not state {listing(blank, len(blank))}."
        yield Lack("warning", "incomplete-about", sentence)


def tally(report: Json, checks: Sequence[Check]) -> str:
    """Count the checks, of which each is one rule across one grouping, and say what qualifies them all."""
    required = [check.status for check in checks if check.worst.finding["severity"] == "require"]
    sentences = [f"Required checks: {counted(required)}." if required else "No rule is required, so nothing can fail."]
    if warnings := sum(check.status == "warning" for check in checks):
        sentences.append(f"There {'is 1 warning' if warnings == 1 else f'are {warnings:,} warnings'}.")
    sentences += _waivers(checks)
    if report["where"]:
        sentences.append(f"This covers only the rows where {Terms.of(report).condition(report['where'])}.")
    return " ".join([*(lack.sentence for lack in lacks(report)), *(sentences if "errors" not in report else ())])


def _waivers(checks: Sequence[Check]) -> Iterator[str]:
    if waivers := [check.waived.finding["waiver"] for check in checks if check.waived]:
        ends = sorted({terms["until"] for terms in waivers})
        count = f"A waiver changes {len(waivers):,} {'checks' if waivers[1:] else 'check'}"
        voided = sum(terms["nearly_voids"] for terms in waivers)
        voiding = f", which nearly voids {'it' if len(waivers) == 1 else f'{voided:,} of them'}" if voided else ""
        yield f"{count}{', the first' if ends[1:] else ''} until {ends[0]}{voiding}."
    findings = [check.worst.finding for check in checks]
    lapsed = [finding for finding in findings if finding["waiver"] and finding["waiver"]["expired"]]
    if names := list(dict.fromkeys(finding["rule"] for finding in lapsed if finding["verdict"] != "pass")):
        yield capital(f"the waiver has expired for {listing(names)}.")


def tally_of_policies(reports: Sequence[Json]) -> str:
    """Such as "3 policies: 1 failed, 2 passed."."""
    return f"{len(reports):,} policies: {counted(map(standing, reports))}."
