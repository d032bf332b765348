"""Words that a repair's page and a search's page share. A `rule` is a finding, or a fit's rule, as plain JSON."""

from collections.abc import Iterator, Mapping
from typing import Any

from fairspec.core.text import fold
from fairspec.core.wording import as_written, figure, named
from fairspec.documents.model import Facts, Paragraph, Section

Json = Mapping[str, Any]


def worded(wording: Json, kind: str, name: str) -> str | None:
    """Return the policy's own words for one of its `rules`, `statistics`, `labels` or `columns`."""
    return next((text for known, text in wording.get(kind, {}).items() if fold(known) == fold(name)), None)


def subject(rule: Json, wording: Json) -> str:
    """Return such words as "impact ratio across race", or "gap in true positive rate across sex"."""
    words = rule.get("measure") or worded(wording, "statistics", rule["criterion"]) or _statistic(rule)
    groups = [worded(wording, "columns", name) or name for name in rule["across"]]
    if groups:
        words += f" across {(', ' if rule.get('depth') else ' × ').join(groups)}"
    if controls := [*rule.get("given", ()), *rule.get("adjusting", ())]:
        words += f", allowing for {', '.join(controls)}"
    if rule.get("per") is not None:
        words += f", for {rule['per_name']} {rule['per']}"
    return words


def _statistic(rule: Json) -> str:
    term, comparison = rule.get("term"), rule.get("comparison")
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


def origin_sections(origin: Json, name: str, sha256: str) -> Iterator[Section]:
    """`origin` has the `about`, `today`, `policy`, `data` and `versions` of a report, as far as they are known."""
    if about := origin.get("about"):
        yield Section("About", [Facts([(key.replace("_", " ").capitalize(), text) for key, text in about.items()])])
    facts = [("Date", origin.get("today")), ("Rows kept", origin.get("where"))]
    facts.append(("fairspec", origin.get("versions", {}).get("fairspec")))
    policy, hashes = origin["policy"], [(name, sha256)]
    hashes += [(f"The policy, {file['name']}", file["sha256"]) for file in [policy, *policy.get("imports", ())]]
    if data := origin.get("data"):
        facts.append(("Data", data["name"]))
        hashes.append((f"The data, {data['name']}", data["sha256"]))
    blocks = [
        Facts([(key, text) for key, text in facts if text]),
        Paragraph("These are SHA-256 hashes, as `sha256sum` prints them for each file.", "note"),
        Facts([(key, text) for key, text in hashes if text], code=True),
    ]
    yield Section("Record", blocks, appendix=True)
