"""A finding's rule in the policy's own syntax, for the appendix and for tools that tell findings apart."""

import re

from fairspec.reports.terms import Json


def as_written(finding: Json, bound: str = "") -> str:
    """Return a finding's rule in the policy's syntax, without its name. `bound` is its operator and limit."""
    given = {"label": finding["label"], **finding.get("arguments", {})}
    arguments = ", ".join(f"{key} = {value}" for key, value in given.items() if value is not None)
    call = f"{finding['criterion']}({arguments})" if arguments else finding["criterion"]
    clauses = _clauses(finding)
    if last := finding["last"]:
        clauses = re.sub(r"(\bper .*?\b(?:day|week|month|quarter|year))\b", rf"\1 last {last}", clauses, count=1)
    return " ".join(filter(None, [call + bound, clauses, finding["where"] and f"where {finding['where']}"]))


def identity(finding: Json) -> str:
    """Such as "parity across sex per month (2026-03)": no other finding of the report has it."""
    return " ".join(filter(None, [finding["rule"], _clauses(finding), finding["per"] and f"({finding['per']})"]))


def _clauses(finding: Json) -> str:
    groups = finding["across"]
    across = f"any {finding['depth']} of [{', '.join(groups)}]" if finding.get("depth") else " * ".join(groups)
    clauses = [
        across and f"across {across}",
        finding.get("reference") and f"{finding.get('side') or 'against'} reference",
        finding.get("given") and f"given {', '.join(finding['given'])}",
        finding.get("adjusting") and f"adjusting for {', '.join(finding['adjusting'])}",
        finding.get("paired_by") and f"paired by {finding['paired_by']}",
        finding.get("per_name") and f"per {finding['per_name'].replace(' × ', ', ')}",
    ]
    return " ".join(filter(None, clauses))
