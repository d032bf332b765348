"""A report's first screen: who is affected, by how much and how surely."""

from collections.abc import Iterator, Sequence
from itertools import islice

from fairspec.diagnostics import listing
from fairspec.documents.model import Paragraph
from fairspec.reports import accounts, sentences
from fairspec.reports.adjustments import explained_away
from fairspec.reports.certainty import OF_SURENESS, sureness
from fairspec.reports.checks import UNMET, Check, badness, titles
from fairspec.reports.groups import definitions
from fairspec.reports.provenance import guards_lifted
from fairspec.reports.standing import standing, tally, tally_of_policies
from fairspec.reports.terms import Json, joined
from fairspec.reports.views import View

ALL_MET = "Every required rule is met."
_MOST_LEADS = 3
_MANY_UNKNOWN = 0.1  # of those who were used: from here, the first screen tells of people of unknown group


def summary(report: Json, found: Sequence[Check]) -> Iterator[Paragraph]:
    """Yield each leading check's sentence and its support, and last the count of them all. Nothing is said twice."""
    is_pass = standing(report) == "pass"
    said: list[str] = []
    if is_pass:
        yield Paragraph(ALL_MET, "lead")
    leading = _leading(report, found)
    for check in leading:
        yield Paragraph(f"Closest to its limit: {check.lead}") if is_pass else Paragraph(check.lead, "lead")
        relevant = [*defined(check.worst), *sentences.direction(check.worst), *check.standing()]
        if support := [sentence for sentence in relevant if sentence not in said]:
            yield Paragraph(" ".join(support))
        said += support
        if check is leading[0] and check.status in UNMET:
            yield from map(Paragraph, islice(_adjusted_elsewhere(check, found), 1))
    untold = sum(check.status in ("fail", "undecided") for check in found if check not in leading)
    rest = f" This summary leaves {untold:,} of those that did not pass to the table below." if untold else ""
    yield Paragraph(qualified_tally(report, found) + rest)


def _adjusted_elsewhere(unmet: Check, found: Sequence[Check]) -> Iterator[str]:
    """That a gap passes once it is adjusted says much about it, but only if no other adjustment leaves it failing."""

    def subject(check: Check) -> tuple[object, ...]:
        return check.worst.statistic, check.worst.finding["arguments"].get("of"), check.worst.finding["across"]

    related = [check for check in found if check.worst.is_adjusted and subject(check) == subject(unmet)]
    if any(check.status in UNMET for check in related):
        return
    for check, title in zip(found, titles(found)):
        if check in related and check.status == "pass":
            how = "passes" if sureness(check.worst) == "clear" else "passes, though that is uncertain"
            start = f"A related check, which allows for other factors, {how}: “{title}”."
            yield from (f"{start} {said}" for said in explained_away(check.worst))


def qualified_tally(report: Json, found: Sequence[Check]) -> str:
    return " ".join([tally(report, found), *(_caveats(report, found) if found else ())])


def summary_of_several(reports: Sequence[Json], found: Sequence[Check]) -> Iterator[str]:
    yield tally_of_policies(reports)
    if broken := [report["policy"]["name"] for report in reports if standing(report) == "not checked"]:
        yield f"This report has no verdict for {listing(broken)}, which could not be checked."
    if any(sureness(check.worst) for check in found if check.status in UNMET):
        failed = sum(check.status == "fail" for check in found)
        yield f"{f'In all, {failed:,} checks failed. ' if failed > 1 else ''}{OF_SURENESS}"


def defined(view: View) -> Iterator[str]:
    """The first screen has no table of groups, so it explains its figures itself."""
    return definitions(view, view.rates[0]) if view.rates else iter(())


def _leading(report: Json, found: Sequence[Check]) -> list[Check]:
    """Return the checks that give the report its status, the one that a reader should meet first at their head."""
    status = standing(report)
    leading = [check for check in found if check.status == status]
    if status == "pass":
        return sorted(leading, key=_room)[:1]
    if status == "report":
        leading = [check for check in leading if check.worst.form in ("gap", "ratio")] or leading
        if len({check.worst.finding["criterion"] for check in leading}) == 1:
            leading.sort(key=lambda check: badness(check.worst), reverse=True)
    return leading[:_MOST_LEADS]


def _room(check: Check) -> float:
    """How far a passing value is from its limit, where equal groups are 1 from it."""
    finding = check.worst.finding
    equal = 1 if check.worst.form == "ratio" else 0
    if finding["value"] is None or finding["limit"] == equal:
        return float("inf")
    return float(abs(finding["value"] - finding["limit"]) / abs(finding["limit"] - equal))


def _caveats(report: Json, found: Sequence[Check]) -> Iterator[str]:
    """Yield what a reader must know before relying on any verdict."""
    yield from _unjudged([check for check in found if check.worst.finding["verdict"]] or found)
    yield from _unknown(report, found)
    if report["accepted"]:
        yield guards_lifted(report)
        yield "A guard tests that the data means what the policy assumes, so here its author vouches for that."


def _unjudged(found: Sequence[Check]) -> Iterator[str]:
    """A verdict says nothing of a group that was too small to compare, in every part."""
    small: dict[str, None] = {}
    for check in found:
        rates = [(part, rate) for part in check.parts if part.finding["applies"] for rate in part.rates]
        judged = {rate["group"] for _, rate in rates if rate["why_not"] not in ("too-few", "excluded", "nobody")}
        small |= {part.who(rate["group"]): None for part, rate in rates if rate["group"] not in judged}
    if who := joined(list(small), most=4):
        yield f"{'At least one check' if found[1:] else 'The check'} has too little data to judge {who}."


def _unknown(report: Json, found: Sequence[Check]) -> Iterator[str]:
    """Each check leaves out its own people, so it is named."""
    title_of = dict(zip(found, titles(found)))
    unknown: dict[str, str] = {}
    for check in [*_leading(report, found), *found]:
        findings = [part.finding for part in check.parts]
        used = sum(one["rows"]["people"] for one in findings if not (one["decision"] and one["decision"]["position"]))
        for part in accounts.left_out_by_rule(findings, report):
            if part["reason"].startswith("unknown ") and part["people"] > _MANY_UNKNOWN * used:
                (sentence,) = accounts.left_out_sentences([part], check.worst.counting)
                share = f"That is {part['people'] / (part['people'] + used):.0%} of those whom it could have covered."
                unknown.setdefault(part["reason"], f"In “{title_of[check]}”, {sentence} {share}")
    yield from unknown.values()
