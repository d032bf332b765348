"""The words that every format uses for a finding. Each takes the JSON form, and returns raw text."""

from collections.abc import Mapping
from typing import Any

from fairspec.sdk.wording import people, percent

Json = Mapping[str, Any]


def subject(finding: Json) -> str:
    """Such as "tpr_gap(label = high) across sex * age where region == north"."""
    label = f"(label = {finding['label']})" if finding["label"] is not None else ""
    across = f" across {' * '.join(finding['across'])}" if finding["across"] else ""
    where = f" where {finding['where']}" if finding["where"] else ""
    return f"{finding['criterion']}{label}{across}{where}"


def value(finding: Json) -> str:
    """Such as "8.4%", or "between 8.4% and 100.0%" for an open bracket."""
    lower, upper = (percent(finding[end], finding["limit"]) for end in ("lower", "upper"))
    return lower if lower == upper else f"between {lower} and {upper}"


def limit(finding: Json) -> str:
    """Such as "at most 2%"; empty for a `report` rule."""
    if finding["limit"] is None:
        return ""
    return f"{'at most' if finding['direction'] == '<=' else 'at least'} {100 * finding['limit']:.6g}%"


def interval(finding: Json) -> str:
    low, high = (percent(end, finding["limit"]) for end in finding["interval"])
    return f"{100 * finding['interval_level']:.6g}% interval {low} to {high}"


def waiver(finding: Json) -> str:
    """A sentence about the finding's waiver; empty if it has none."""
    if not (terms := finding["waiver"]):
        return ""
    change = f"from {100 * terms['rule_limit']:.6g}% to {100 * terms['limit']:.6g}%"
    state = f"A waiver {change} expired after" if terms["expired"] else f"Waived {change} until"
    return f"{state} {terms['until']} ({terms['owner']}): {terms['reason']}"


def rows(account: Json) -> str:
    """Such as "1,000 rows read, 990 used; left out: 10 with unknown race"."""

    def amount(count: int, persons: float) -> str:
        return f"{count:,}" + ("" if count == persons else f" ({people(persons)} people)")

    gone = ", ".join(
        f"{amount(part['rows'], part['people'])} as {part['reason']}" for part in account["left_out"]
    )
    used = f"{account['read']:,} rows read, {amount(account['used'], account['people'])} used"
    return f"{used}; left out: {gone}" if gone else used


def summary(report: Json) -> str:
    """The sentence that goes beside a report's verdict."""
    verdicts = [finding["verdict"] for finding in report["findings"] if finding["severity"] == "require"]
    words = {"fail": "failed", "undecided": "undecided", "pass": "passed"}
    counts = ", ".join(
        f"{verdicts.count(verdict)} {word}" for verdict, word in words.items() if verdict in verdicts
    )
    sentence = f"required findings: {counts}" if verdicts else "nothing is required, so nothing can fail"
    if warnings := sum(f["severity"] == "warn" and f["verdict"] != "pass" for f in report["findings"]):
        sentence += f"; {warnings} warning{'s' * (warnings > 1)}"
    if waived := sum(bool(f["waiver"]) and not f["waiver"]["expired"] for f in report["findings"]):
        sentence += f"; {waived} under a waiver"
    return sentence + (f"; only rows where {report['where']}" if report["where"] else "")


def status(finding: Json) -> str:
    """One word: a `require` rule's verdict, "warning" for a `warn` rule that did not pass, or "report"."""
    if finding["severity"] == "report":
        return "report"
    return "warning" if finding["severity"] == "warn" and finding["verdict"] != "pass" else finding["verdict"]
