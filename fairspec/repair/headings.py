"""Words that a repair's page and a search's page share. A `rule` is a finding, or a fit's rule, as plain JSON."""

from fairspec.core.wording import as_written, figure, named
from fairspec.reports.terms import Json, Terms


def subject(rule: Json, terms: Terms) -> str:
    """Return such words as "impact ratio by race", or "gap in true positive rate by sex"."""
    words = str(rule.get("measure") or terms.own("statistics", rule["criterion"]) or _statistic(rule))
    groups = list(map(terms.column, rule["across"]))
    if groups:
        words += f" by {(', ' if rule.get('depth') else ' × ').join(groups)}"
    if controls := [*rule.get("given", ()), *rule.get("adjusting", ())]:
        words += f", allowing for {', '.join(controls)}"
    if rule.get("per") is not None:
        words += f", for {rule['per_name']} {rule['per']}"
    return words


def _statistic(rule: Json) -> str:
    term: str = rule.get("term", "")
    comparison = rule.get("comparison")
    if not term or not comparison or rule["criterion"] == "impact_ratio":
        return str(rule["criterion"]).replace("_", " ")
    return {"gap": f"gap in {term}", "ratio": f"{term} ratio"}.get(comparison, term)


def limit(rule: Json) -> str:
    if rule["limit"] is None:
        return ""
    bounds = {"<=": ("at most", "under"), ">=": ("at least", "over")}[rule["direction"]]
    return f"{bounds[bool(rule.get('strict'))]} {as_written(rule['limit'], _unit(rule))}"


def value(rule: Json, amount: float | None) -> str:
    return "not measured" if amount is None else figure(amount, _unit(rule), rule["limit"])


def _unit(rule: Json) -> str:
    return str(rule.get("unit", "share"))  # version 1 of a repair knew only shares


def either(labels: list[str]) -> str:
    return " or ".join(map(named, labels))
