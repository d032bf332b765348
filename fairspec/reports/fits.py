"""What `fit` prints: a repair's summary, as a document."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from fairspec.core.wording import as_written, capital, figure, named, people, percent
from fairspec.diagnostics import listing
from fairspec.documents.model import Block, Bullets, Cell, Document, Paragraph, Section, Table

Json = Mapping[str, Any]

_BOUNDS = {("<=", False): "at most", ("<=", True): "under", (">=", False): "at least", (">=", True): "over"}


def document(summary: Json) -> Document:
    blocks: list[Block] = [_rules(summary), _groups(summary)]
    if summary["proxies"]:
        blocks.append(Section("What the repair's inputs say about each group", [Bullets(list(_proxies(summary)))]))
    if summary["notes"]:
        blocks.append(Section("Notes", [Bullets(summary["notes"])]))
    rows = summary["rows"]
    return Document(
        f"Repair for {summary['policy']['name']}",
        blocks,
        status="undecided" if summary["unmet"] else None,
        subtitle=f"Fitted on {rows['used']:,} of {rows['read']:,} rows.",
        summary=[_outcome(summary), *_cost(summary)],
    )


def _outcome(summary: Json) -> str:
    whom = f"the {people(summary['rows']['people'])} people it was fitted on"
    if summary["unmet"]:
        return f"The repair is NOT shown to meet {listing(summary['unmet'])}, even on {whom}."
    met = dict.fromkeys(rule["rule"] for rule in summary["rules"] if rule["met"])
    return f"The repair meets {listing(met)} on {whom}."


def _cost(summary: Json) -> Iterator[str]:
    def worded(utility: float) -> str:
        return percent(utility) if summary["is_accuracy"] else f"{utility:.4f}"

    name = "Accuracy" if summary["is_accuracy"] else "Utility"
    basis = "" if summary["uses_outcomes"] else ", as the scores expect it,"
    before, after = worded(summary["utility_before"]), worded(summary["utility"])
    sentence = f"{name}{basis} goes from {before} with {summary['before']} to {after} with the repair"
    if (held_out := summary["held_out"]) and held_out["utility"]["after"] is not None:
        sentence += f", and is {worded(held_out['utility']['after'])} on people who were held out of the fit"
    yield f"{sentence}."
    if summary["utility_bound"] is not None:
        yield f"No repair that meets the rules has a utility above {summary['utility_bound']:.6f}."


def _rules(summary: Json) -> Section:
    rows = [_rule(rule) for rule in summary["rules"]]
    notes = ["After is the repair that is written, on the fitted rows."]
    if held_out := summary["held_out"]:
        notes.append(
            f"Held out is the mean of {held_out['folds']} refits, each measured on the people it left out, "
            "whose gaps are widened by chance."
        )
    if any(rule["price"] is not None for rule in summary["rules"]):
        notes.append("Price is the utility that loosening the limit by one point (0.01) would gain.")
    table = Table.of("", rows, text=["Measure", "Limit", "Verdict"])
    return Section("Rules", [table, *(Paragraph(note, "note") for note in notes)])


def _rule(rule: Json) -> dict[str, Cell | str]:
    def value(figures: Json | None, when: str) -> str:
        return "" if not figures or figures[when] is None else figure(figures[when], rule["unit"])

    limit = ""
    if rule["limit"] is not None:
        limit = f"{_BOUNDS[rule['direction'], rule['strict']]} {as_written(rule['limit'], rule['unit'])}"
    status = "warning" if rule["severity"] == "warn" and rule["verdict"] == "fail" else rule["verdict"]
    return {
        "Rule": rule["rule"],
        "Measure": capital(_subject(rule)),
        "Before": value(rule["fitted"], "before"),
        "After": value(rule["fitted"], "after"),
        "Held out": value(rule["held_out"], "after"),
        "Limit": limit,
        "Verdict": Cell(status=status, note="not enforced" if rule["verdict"] and not rule["enforced"] else ""),
        "Price": "" if rule["price"] is None else f"{rule['price']:.5f}",
    }


def _subject(rule: Json) -> str:
    words = [rule["measure"]]
    if rule["label"]:
        words.append(f"for {named(rule['label'])}")
    if rule["across"]:
        words.append(f"by {(', ' if rule['depth'] else ' × ').join(rule['across'])}")
    if rule["per"]:
        words.append(f"in {named(rule['per'])}")
    return " ".join(words)


def _groups(summary: Json) -> Table:
    favourable, rows = summary["favourable"], []
    for group in summary["groups"]:
        row = {
            "Group": group["group"] or "everyone",
            "By": " × ".join(group["across"]),
            "People": people(group["people"]),
        }
        if favourable:
            row["Before"] = percent(_share(group["before"], favourable))
            row["After"] = percent(_share(group["after"], favourable))
        row["Decisions changed"] = percent(group["changed"])
        if summary["randomised"]:
            row["Left to chance"] = percent(group["randomised"])
        rows.append(row)
    note = f"Before and after are the shares who get {' or '.join(map(named, favourable))}." if favourable else ""
    return Table.of("Who is affected", rows, text=["By"], note=note)


def _share(by_label: Json, labels: Sequence[str]) -> float:
    return float(sum(by_label[label] for label in labels))


def _proxies(summary: Json) -> Iterator[str]:
    """Word the best predicted value of each group."""
    proxies = summary["proxies"]
    for group in dict.fromkeys(proxy["group"] for proxy in proxies):
        best = max((proxy for proxy in proxies if proxy["group"] == group), key=lambda proxy: proxy["auc"])
        yield (
            f"For {named(group)}, they predict who is {named(best['value'])} with an AUC of {best['auc']:.2f}, "
            f"most of all through {best['strongest']}. A guess has 0.5."
        )
