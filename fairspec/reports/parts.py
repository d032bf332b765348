"""The tables and charts of a rule with `per`: a row for each part, a trend over time, and a funnel of stages."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from fairspec.core.wording import capital, named, people, percent
from fairspec.documents.model import Axis, Block, Cell, Chart, Line, Mark, Plot, Point, Range, Table
from fairspec.reports import digits, names
from fairspec.reports.checks import UNMET, Check, other_parts
from fairspec.reports.groups import MOST_ROWS_BY_NAME, RELATIVE_GAP, allowed
from fairspec.reports.views import View, ends

_MOST_GROUP_COLUMNS = 6
_MOST_FUNNEL_LINES = 6  # each has a colour of its own


def overview_of_parts(check: Check) -> Iterator[Block]:
    if check.is_over_time:
        yield from _trend(check)
    yield _table(check)
    if check.worst.is_stage:
        yield from _funnels(check)


def _table(check: Check) -> Table:
    """Where the groups are few, each has a column. Otherwise a row has the two that set its value."""
    first = check.worst
    groups = list(dict.fromkeys(rate["group"] for part in check.parts for rate in part.rates))
    kinds = {part.rates[0]["of"] for part in check.parts if part.rates}
    is_wide = len(kinds) == 1 and 1 < len(groups) <= _MOST_GROUP_COLUMNS and not first.is_adjusted
    heading = capital(" and ".join(first.terms.column(name) for name in first.finding["per_name"].split(" × ")))
    value_name = capital(
        names.form_name(first) if first.form in ("gap", "ratio") else "worst value" if groups[1:] else "value"
    )
    heads = capital(first.counting.noun(first.counting.head))
    rows = []
    parts = check.ranked if len(check.parts) > MOST_ROWS_BY_NAME and not check.is_over_time else check.parts
    for part in parts:
        finding = part.finding
        row: dict[str, Cell | str] = {
            heading: Cell(named(finding["per"]), _definition(part)),
            "Verdict": "" if part.status == "report" else Cell(status=part.status),
            heads: people(finding["rows"]["people"]),
        }
        row |= _each_group(part, groups) if is_wide else _pair(part)
        if finding["applies"] and not (is_wide and first.only_lists):
            span = digits.value_span(part, part.interval) if part.interval else ""
            row[value_name] = Cell(digits.shown_value(part), span, part.status if part.status in UNMET else None)
        rows.append(row)
    term = names.term(first, first.rates[0] if first.rates and len(kinds) == 1 else None)
    notes = [f"Each group's column has its {term}."] if is_wide else []
    if is_wide and first.form in ("gap", "ratio") and groups[2:]:
        notes.append(f"The {names.form_name(first)} is that of the two groups marked “worst” and “compared with”.")
    if any(part.interval for part in check.parts) and not (is_wide and first.only_lists):
        notes.append(f"Each range is a {digits.interval_name(first)}.")
    if first.is_relative_gap:
        notes.append(RELATIVE_GAP)
    plot = None if check.is_over_time or (is_wide and (groups[3:] or first.only_lists)) else _plot(parts)
    text = ("Verdict", "Worst group", "Compared with")
    table = Table.of(f"By {heading.lower()}", rows, text=text, note=" ".join(notes), plot=plot)
    return replace(table, is_timeline=check.is_over_time)


def _definition(part: View) -> str:
    decision = part.finding["decision"]
    return "all the stages" if decision and decision["overall"] else ""


def _each_group(part: View, groups: Sequence[str]) -> dict[str, Cell]:
    pair = part.finding["pair"] or {}
    roles = (
        {pair.get("against"): "compared with", pair.get("group"): "worst"} if groups[2:] and not part.only_lists else {}
    )
    cells = dict.fromkeys(map(named, groups), Cell())
    for rate in part.rates:
        note = roles.get(rate["group"], "") if rate["compared"] or rate["rate"] is None else "not judged"
        cells[named(rate["group"])] = Cell(digits.own_figure(part, rate), note)
    return cells


def _pair(part: View) -> dict[str, Cell]:
    cells = {"Worst group": Cell(), "Compared with": Cell()}
    rate = part.worst
    if rate and part.finding["across"]:
        cells["Worst group"] = Cell(named(rate["group"]), digits.own_figure(part, rate))
    if rate and rate["against"] and rate["against_rate"] is not None:
        expected = " expected" if part.finding["adjusting"] else ""
        cells["Compared with"] = Cell(
            named(rate["against"]), digits.of_figure(part, rate["against_rate"], rate["unit"]) + expected
        )
    return cells


def _mark(part: View) -> Mark | None:
    value = part.finding["value"]
    if value is None or not part.finding["applies"]:
        return None
    interval: Range | None = ends(part.interval) if part.interval else None
    if part.is_relative_gap:
        value, interval = 1 - value, interval and (1 - interval[1], 1 - interval[0])
    return Mark(value, interval, part.status)


def _plot(parts: Sequence[View]) -> Plot:
    band = allowed(parts[0])
    title = "Shaded: within the limit" if band else ""
    return Plot(list(map(_mark, parts)), parts[0].finding["unit"], band, title=title)


def _trend(check: Check) -> Iterator[Chart]:
    first = check.worst
    marks = enumerate(map(_mark, check.parts))
    points = [Point(at, mark.value, mark.interval, status=mark.status) for at, mark in marks if mark]
    if not points:
        return
    x = Axis(capital(first.finding["per_name"]), labels=[part.finding["per"] for part in check.parts])
    y = Axis(capital(names.measure(first)), first.finding["unit"])
    band = allowed(first)
    note = f"Each dot is a value, and its line is the {digits.interval_name(first)}."
    note += " The shaded values are within the limit." if band else ""
    yield Chart("Over time", x, y, [Line("", points, joined=False)], y_band=band, note=note)


def _funnels(check: Check) -> Iterator[Block]:
    """There is one funnel for each value of the other names after `per`."""
    funnels: dict[tuple[str, ...], list[View]] = {}
    for part in check.parts:
        funnels.setdefault(other_parts(part), []).append(part)
    for others, parts in funnels.items():
        place = f", for {' and '.join(map(named, others))}" if others else ""
        stages = [part for part in parts if not part.finding["decision"]["overall"]]
        if stages and stages[0].rates and stages[0].is_selection(stages[0].rates[0]):
            yield from _funnel_chart(stages, place)
            yield _funnel_table(stages, place)
            yield _stage_shares(parts, place)


def _funnel_table(stages: Sequence[View], place: str) -> Table:
    rows: dict[str, dict[str, Cell | str]] = {}
    for rate in stages[0].rates:
        size = "hidden" if rate["among"] is None else f"{'about ' if rate['rounded_to'] else ''}{people(rate['among'])}"
        rows[rate["group"]] = {"Group": named(rate["group"]), "At the start": size}
    for stage in stages:
        heading = f"Passed {named(stage.finding['decision']['name'])}"
        for rate in stage.rates:
            own = digits.own_figure(stage, rate)
            cell = Cell(own) if rate["count"] is None else Cell(people(rate["count"]), own)
            rows.setdefault(rate["group"], {"Group": named(rate["group"])})[heading] = cell
    note = "Each rate is the share who passed, of those who reached that stage."
    return Table.of(f"The funnel by group{place}", list(rows.values()), note=note)


def _funnel_chart(stages: Sequence[View], place: str) -> Iterator[Chart]:
    lines = []
    for group in (rate["group"] for rate in stages[0].rates if rate["compared"]):
        points = [Point(0, 1)]
        for stage in stages:
            passed = next((rate["rate"] for rate in stage.rates if rate["group"] == group), None)
            if passed is None:
                break
            points.append(Point(len(points), points[-1].y * passed))
        lines.append(Line(group, points))
    if 0 < len(lines) <= _MOST_FUNNEL_LINES:
        x = Axis("After the stage", labels=["start", *(stage.finding["decision"]["name"] for stage in stages)])
        yield Chart(f"Who is left after each stage{place}", x, Axis("Share of the group"), lines)


def _stage_shares(parts: Sequence[View], place: str) -> Table:
    rows: dict[str, dict[str, Cell | str]] = {}
    against = None
    overall = parts[-1]
    # A share of a gap that may be nothing could be any number.
    clear = {rate["group"] for rate in overall.rates if (rate["p_value"] or 0) < 1 - overall.finding["interval_level"]}
    clear.add((overall.finding["pair"] or {}).get("group"))
    for part in parts:
        decision = part.finding["decision"]
        against = decision["against"] or against
        heading = "Overall" if decision["overall"] else named(decision["name"])
        for group, ratio in decision["ratios"].items():
            share = decision["shares"].get(group) if group in clear and not decision["overall"] else None
            if group != decision["against"] and ratio is not None:
                cell = Cell(percent(ratio), "" if share is None else f"{share:z.0%} of the gap")
                rows.setdefault(group, {"Group": named(group)})[heading] = cell
    note = (
        f"Each figure is the group's pass rate over that of {named(against)}, and those of the stages multiply to the "
        "overall one. A stage's part of the gap is shown where that gap is clear, and is negative if the stage "
        "narrows the gap. The other stages' parts then add up to more than 100%."
    )
    return Table.of(f"How much of the overall ratio each stage causes{place}", list(rows.values()), note=note)
