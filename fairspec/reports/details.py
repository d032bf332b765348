"""The tables and charts that a finding has beside its groups: subgroups, estimates, and a criterion's own details."""

from collections.abc import Iterator, Sequence
from itertools import repeat
from typing import Any

from fairspec.core.wording import capital, figure, named, number, people, percent
from fairspec.documents.model import (
    Axis,
    Block,
    Cell,
    Chart,
    Charts,
    Column,
    Line,
    Mark,
    Plot,
    Point,
    Role,
    Section,
    Table,
)
from fairspec.reports import digits, names
from fairspec.reports.groups import range_note
from fairspec.reports.opening import subgroup_unit, subgroup_words
from fairspec.reports.terms import Json, Terms
from fairspec.reports.views import View, ends

_MOST_GROUP_COLUMNS = 6
_MOST_CURVES_TOGETHER = 6  # each has a colour of its own
_MOST_CURVES_IN_CONTEXT = 8


def details(view: View) -> Iterator[Block]:
    finding = view.finding
    if finding["subgroups"]:
        yield _subgroups(view)
    if finding["estimates"]:
        yield _estimates(view)
    yield from (_own_table(table, view.terms) for table in finding["details"].get("tables", ()))
    if "breakdown" in finding["details"].get("charts", ()):
        yield from _breakdown(finding["details"])
    if finding["details"].get("curves", {}).get("groups"):
        yield _curves(view, finding["details"]["curves"])


def _subgroups(view: View) -> Table:
    finding = view.finding
    unit = subgroup_unit(view)
    worst = finding["details"].get("sets_value")
    listed = [*([worst] if worst and worst not in finding["subgroups"] else []), *finding["subgroups"]]
    has_several_kinds = len({found["of"] for found in listed}) > 1
    rows = []
    for found in listed:
        value = "not known" if found["value"] is None else digits.of_value(view, found["value"])
        note = "sets the value" if found == worst else ""
        row: dict[str, Cell | str] = {
            "Subgroup": Cell(subgroup_words(view, found), note),
            f"{capital(view.terms.noun('person'))} behind the figure": people(found["people"]),
            "Figure": (names.definition(view, {**found, "label": None}) or found["of"]) if has_several_kinds else "",
            capital(names.term(view)): figure(found["rate"], unit),
            "Everyone": figure(found["everyone"], unit),
            "Direction": "lower" if found["rate"] < found["everyone"] else "higher",
            capital(names.form_name(view)): Cell(value, digits.value_span(view, found["interval"])),
        }
        rows.append(row)
    note = f"{range_note(view)} They are wide enough to hold for all the subgroups at once."
    return Table.of("The worst subgroups, each against everyone", rows, text=("Figure", "Direction"), note=note)


def _estimates(view: View) -> Table:
    finding = view.finding
    shown = {(rate["of"], rate["group"]): rate["unit"] for rate in view.rates if not rate["hidden"]}
    rows = []
    for name, value in finding["estimates"].items():
        row = {
            "Estimate": name,
            capital(names.form_name(view)): "not known" if value is None else digits.of_value(view, value),
        }
        for rate in finding["details"].get("by_estimator", {}).get(name, ()):
            unit = shown.get((rate["of"], rate["group"]))
            if unit and rate["rate"] is not None and len(shown) <= _MOST_GROUP_COLUMNS:
                row[named(rate["group"])] = digits.of_figure(view, rate["rate"], unit)
        rows.append(row)
    return Table.of("Estimates from the probabilities", rows)


def _own_table(table: Json, terms: Terms) -> Table:
    """Draw one of a criterion's `details["tables"]`."""
    kinds = {"People": terms.head, "Rows": "row", "Events": "event"}
    columns, cells = [], []
    for at, column in enumerate(table["columns"]):
        name, unit = column["name"], column["unit"]
        columns.append(Column(capital(terms.noun(kinds[name])) if name in kinds else name, numeric=unit != "text"))
        values = [row[at] for row in table["rows"]]
        cells.append([_worded(value, unit, terms) for value in values] if unit != "number" else _aligned(values))
    return Table(terms.reworded(table["title"]), columns, list(zip(*cells)), terms.reworded(table.get("note", "")))


def _worded(value: Any, unit: str, terms: Terms) -> str:
    if value is None:
        return ""
    if unit == "text":
        return terms.control(str(value)) or str(value)
    if unit == "points":
        return f"{100 * value:z.1f} points"
    return people(value) if unit == "count" else percent(value)


def _aligned(values: Sequence[float | None]) -> list[str]:
    """Give every number the decimals of the largest, so that a reader can add them up."""
    largest = max((abs(value) for value in values if value is not None), default=0)
    decimals = len(number(largest).partition(".")[2])
    return ["" if value is None else f"{value:z,.{decimals}f}" for value in values]


def _breakdown(found: Json) -> Iterator[Block]:
    """Show who is treated differently, and from what."""
    if found["contributions"]:
        note = (
            "Each is a share of everyone, so large groups weigh more. The baseline is the pattern of decisions that "
            "the groups are compared with. A group that is close to it has a small share, so another baseline, almost "
            "as good, could put the largest share in another group."
        )
        yield _shares("group", found["by_group"], note)
        yield _shares("outcome", found["by_outcome"], "")
    rows = [
        {
            "Group": named(part["group"]),
            "Outcome": named(part["outcome"]),
            "Treated differently": people(part["people"]),
            "Share of these people": percent(part["rate"]),
            "Share of everyone": percent(part["share"]),
        }
        for part in found["contributions"]
    ]
    baseline = found["baseline"]
    common = Table(
        "The common baseline",
        ["Outcome", *(Column(f"Decision {named(label)}") for label in baseline["predictions"])],
        [[named(outcome), *map(percent, shares)] for outcome, shares in zip(baseline["outcomes"], baseline["matrix"])],
        "For each outcome, this is how often each decision goes to those who are not treated differently.",
    )
    largest = Table.of("The largest parts", rows, text=("Outcome",))
    yield Section("How they are treated", [largest, common], appendix=True)


def _shares(kind: str, parts: Sequence[Json], note: str) -> Table:
    rows = [[named(part["name"]), percent(part["share"])] for part in parts]
    plot = Plot([Mark(part["share"]) for part in parts], bars=True)
    return Table(f"Who is treated differently, by {kind}", [capital(kind), Column("Share")], rows, note, plot)


def _curves(view: View, curves: Json) -> Charts:
    """Curves with intervals get a chart each, with the other groups in grey. Those without share one."""
    unit = curves.get("unit", "share")
    x, y = Axis(capital(curves.get("x", ""))), Axis(capital(view.terms.reworded(curves.get("y", ""))), unit)
    groups = curves["groups"]
    guides = [_line(guide["name"], guide["points"], "guide") for guide in curves.get("guides", ())]
    has_intervals = any("intervals" in group for group in groups)

    def label(group: Json) -> str:
        size = f" ({view.terms.counted(round(group['people']), view.terms.head)})" if "people" in group else ""
        return f"{group['group']}{size}"

    if len(groups) <= _MOST_CURVES_TOGETHER and not has_intervals and not any(group.get("guides") for group in groups):
        charts = [Chart("", x, y, [*guides, *(_line(label(group), group["points"], "main") for group in groups)])]
    else:
        context = [_line("", group["points"], "context") for group in groups]
        context = context if len(groups) <= _MOST_CURVES_IN_CONTEXT else [_extent(groups)]
        charts = [
            Chart(label(group), x, y, [*guides, *_own_guides(group), *context, _measured(group)]) for group in groups
        ]
    note = view.terms.reworded(curves.get("note", ""))
    if len(charts) > 1 and len(groups) <= _MOST_CURVES_IN_CONTEXT:
        note += " The other groups are in grey."
    return Charts(curves.get("title", capital(curves["kind"])), charts, note.strip())


def _own_guides(group: Json) -> list[Line]:
    return [_line(guide["name"], guide["points"], "guide") for guide in group.get("guides", ())]


def _extent(groups: Sequence[Json]) -> Line:
    """Return one unseen line that gives every chart the same axes."""
    points = [point for group in groups for point in group["points"]]
    xs, ys = [point[0] for point in points], [point[1] for point in points]
    return Line("", [Point(min(xs), min(ys)), Point(max(xs), max(ys))], role="extent")


def _measured(group: Json) -> Line:
    intervals = [ends(pair) for pair in group["intervals"]] if "intervals" in group else repeat(None)
    return Line("", [Point(x, y, interval) for (x, y), interval in zip(group["points"], intervals)])


def _line(name: str, points: Sequence[Sequence[float]], role: Role) -> Line:
    return Line(name, [Point(x, y) for x, y in points], role=role)
