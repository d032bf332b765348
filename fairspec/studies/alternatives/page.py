"""The record of a search as a page, from its JSON. Each option has a number, and the current model is 0."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

from fairspec.core.wording import capital, named, people, percent
from fairspec.documents.model import (
    Axis,
    Block,
    Bullets,
    Cell,
    Chart,
    Column,
    Document,
    Facts,
    Line,
    Paragraph,
    Point,
    Section,
    Table,
)
from fairspec.repair import headings
from fairspec.reports.record import about_section, record_section
from fairspec.reports.terms import Json, Terms
from fairspec.studies.alternatives import conclusion
from fairspec.studies.alternatives.conclusion import key_of

_BASES = {
    "outcomes": "is the share of decisions that match the true outcome",
    "scores": "is the share of decisions that the current scores expect to be right, as there are no outcomes",
    "agreement": "is the share of decisions that match the current ones, as there are no outcomes or probabilities",
    "error": "is minus the mean absolute error",
}
_KINDS = {"candidate": "candidate", "cut-off": "other cut-off", "blend": "blend", "repair": "fitted repair"}
_STANDINGS = {"fairer": "clearly fairer", "worse": "clearly worse", "levels-down": "only lowers a group"}
_GROUPS_IN_A_TABLE = 6

Row = dict[str, Cell | str]


def record_page(record: Json, sha256: str) -> Document:
    entries = [record["current"], *record["alternatives"]]
    blocks: list[Block] = [Section("The options", list(_options(record, entries)))]
    if record["current"]["groups"]:
        blocks.append(Section("Each group, before and after", list(_groups(record, entries))))
    blocks += [_rule(record, entries, finding) for finding in record["current"]["findings"]]
    blocks.append(Section("How the search was made", [Bullets([*_method(record), *record["notes"]])]))
    files = record_section(record)
    own_hash = Facts([("SHA-256 of this record's JSON file", sha256)], code=True)
    blocks += [*about_section(record), replace(files, blocks=[*files.blocks, own_hash])]
    return Document(
        title="Search for a less discriminatory alternative",
        subtitle=_subtitle(record),
        status="report",
        summary=list(conclusion.opening(record)),
        blocks=blocks,
    )


def _subtitle(record: Json) -> str:
    policy = record["wording"].get("title") or named(record["policy"]["name"])
    measured = (
        f"{people(record['people']['measuring'])} of its {people(sum(record['people'].values()))} {_noun(record)}"
    )
    return f"{policy} on {named(record['data']['name'])}, as of {record['today']}. The figures are of {measured}."


def _noun(record: Json) -> str:
    """The halves are counted in rows, which are people unless some person has several."""
    is_one_each = sum(record["people"].values()) <= record["rows"]["people"]
    return Terms.of(record).noun("person" if is_one_each else "row")


def _name(number: int, entry: Json) -> str:
    return f"{number}. {entry['name']}"


def _options(record: Json, entries: Sequence[Json]) -> Iterator[Block]:
    rows = []
    for number, entry in enumerate(entries):
        row: Row = {"Option": _name(number, entry)}
        row["Required rules"] = Cell(status=entry["verdict"]) if conclusion.has_requirements(record) else ""
        if entry["share"] is not None:
            row[f"Given {headings.either(record['share_labels'])}"] = percent(entry["share"])
        row[capital(conclusion.utility_term(record))] = conclusion.utility(record, entry["utility"])
        row["Change"] = Cell(*conclusion.utility_change(record, entry)) if entry["utility_change"] else ""
        row["Decisions changed"] = "" if entry["changed"] is None else percent(entry["changed"])
        row["Alternative"] = _is_alternative(record, entry) if number else ""
        rows.append(row)
    note = "A change is from the current model, on the same people, with its 95% interval." if entries[1:] else ""
    yield Table.of("", rows, text=("Required rules", "Alternative"), note=note)
    others = [conclusion.why_not(record, entry) for entry in entries[1:] if entry["name"] != record["found"]]
    if others:
        yield Section("Why the others were not chosen", [Bullets(others)])
    ways = [[_name(number, entry), entry["decision"]] for number, entry in enumerate(entries)]
    yield Section("How each decides", [Table("", ["Option", "Decides by"], ways)], appendix=True)


def _is_alternative(record: Json, entry: Json) -> str:
    if not entry["less_discriminatory"]:
        return "no"
    answer = "found" if entry["name"] == record["found"] else "yes"
    return f"{answer}: fairer, but still fails" if entry["verdict"] == "fail" else answer


def _groups(record: Json, entries: Sequence[Json]) -> Iterator[Table]:
    """Yield tables with a row for each option and a column for each of a few groups."""
    by_table: dict[tuple[str, str | None], list[Json]] = {}
    for group in record["current"]["groups"]:
        by_table.setdefault((group["across"], group["label"]), []).append(group)
    shares = [{(one["across"], one["label"], one["group"]): one for one in e["groups"]} for e in entries]
    for (across, label), groups in by_table.items():
        name = Terms.of(record).column(across)
        decision = headings.either(record["share_labels"]) if label is None else named(label)
        for start in range(0, len(groups), _GROUPS_IN_A_TABLE):
            some = groups[start : start + _GROUPS_IN_A_TABLE]
            rows = [[capital(_noun(record)), *(people(round(one["people"])) if one["people"] else "" for one in some)]]
            for number, (entry, own) in enumerate(zip(entries, shares)):
                found = [own.get((across, label, one["group"])) for one in some]
                rows.append([_name(number, entry), *map(_share, found)])
            yield Table(
                f"The share given {decision}, by {name}", ["Option", *(Column(one["group"]) for one in some)], rows
            )


def _share(group: Json | None) -> str:
    if group is None or group["share"] is None:
        return "too few"
    return f"about {group['share']:.0%}" if group["rounded"] else percent(group["share"])


def _rule(record: Json, entries: Sequence[Json], first: Json) -> Section:
    found = [
        (number, entry, finding)
        for number, entry in enumerate(entries)
        for finding in entry["findings"]
        if key_of(finding) == key_of(first)
    ]
    rows = [{"Option": _name(number, entry), **_finding_row(finding)} for number, entry, finding in found]
    blocks: list[Block] = []
    if first["limit"] is not None:
        name = Terms.of(record).own("rules", first["rule"]) or f"The rule `{first['rule']}`"
        blocks.append(Paragraph(f"{name} says that it must be {headings.limit(first)}."))
    blocks.append(Table.of("", rows, text=("Verdict", "Between", "Beside the current model")))
    if len(shown := [one for one in found if one[2]["value"] is not None]) > 2 and first["across"]:
        blocks.append(_chart(record, shown))
    return Section(capital(headings.subject(first, Terms.of(record))), blocks)


def _finding_row(finding: Json) -> Row:
    pair, between = finding["pair"], ""
    if pair and pair["against"] and (rates := conclusion.pair_rates(finding, pair)):
        between = f"{pair['group']} {rates[0]}, {pair['against']} {rates[1]}"
    return {
        "Verdict": Cell(status=finding["verdict"]),
        "Value": headings.value(finding, finding["value"]),
        "Between": between,
        "Change": Cell(*conclusion.change(finding["change"], finding["unit"])) if finding["change"] else "",
        "Beside the current model": _STANDINGS.get(finding["standing"], ""),
    }


def _chart(record: Json, shown: Sequence[tuple[int, Json, Json]]) -> Chart:
    first, term = shown[0][2], conclusion.utility_term(record)
    points = [
        Point(finding["value"], entry["utility"], label=str(number), hollow=not entry["less_discriminatory"])
        for number, entry, finding in shown
    ]
    front = sorted((point for point, one in zip(points, shown) if one[2]["on_frontier"]), key=lambda point: point.x)
    band = None
    if first["limit"] is not None:
        band = (-math.inf, first["limit"]) if first["direction"] == "<=" else (first["limit"], math.inf)
    return Chart(
        title=f"{capital(term)} against this rule",
        x=Axis(capital(headings.subject(first, Terms.of(record))), first["unit"]),
        y=Axis(capital(term), "share" if term == "accuracy" else "number"),
        lines=[
            Line("Best trade-offs", [Point(point.x, point.y) for point in front], role="guide"),
            Line("Options", points, joined=False),
        ],
        x_band=band,
        note="Each dot is an option, by its number. A filled dot is a less discriminatory alternative.",
    )


def _method(record: Json) -> Iterator[str]:
    tried = [f"{count:,} {_KINDS[kind]}{'s' if count > 1 else ''}" for kind, count in record["tried"].items()]
    yield f"Tried beside the current model: {', '.join(tried) or 'nothing'}."
    choosing, measuring = (people(record["people"][half]) for half in ("choosing", "measuring"))
    yield (
        f"The data was split at random, with seed {record['seed']}. One half ({choosing} {_noun(record)}) was used to "
        f"tune the options and choose among them, and the other ({measuring}) to measure them."
    )
    yield (
        "An option is called clearly fairer only if its gain passes a stricter test than its own 95% interval. That "
        "test allows for the number of options and rules, so that the chance of any false find is at most 5%."
    )
    wanted, labels = record["favourable_share"], headings.either(record["share_labels"])
    if wanted == "current":
        yield (
            f"Each cut-off and repair gives {labels} to the same share of people as the current model, so that like is "
            "compared with like. To allow another share, write `alternatives { favourable_share = any }`."
        )
    elif labels:
        share = "any share" if wanted == "any" else percent(wanted)
        yield f"The policy lets an option give {labels} to {share} of people."
    weighted = ", weighted by the policy's `utility`" if record["utility_weights"] else ""
    yield f"{capital(conclusion.utility_term(record))} {_BASES[record['basis']]}{weighted}."
    if record["utility_floor"] is not None:
        yield (
            f"An alternative must reach the floor of {conclusion.utility(record, record['utility_floor'])}. Unless the "
            "policy sets `min_utility`, that keeps half of what the current model gains over deciding by lot."
        )
