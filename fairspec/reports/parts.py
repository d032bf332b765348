"""The tables and charts of a rule with `per`: a row for each part, a trend over time, and a funnel of stages."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from fairspec.core.wording import capital, named, people, percent
from fairspec.documents.model import Axis, Block, Cell, Chart, Line, Mark, Plot, Point, Range, Table
from fairspec.reports import digits, names
from fairspec.reports.certainty import how_sure_cell
from fairspec.reports.checks import UNMET, Check, other_parts
from fairspec.reports.groups import MOST_ROWS_BY_NAME, allowed, range_note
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
    heads = capital(first.counting.noun(first.counting.head)) + (" who reached it" if first.is_stage else "")
    rows = []
    parts = check.ranked if len(check.parts) > MOST_ROWS_BY_NAME and not check.is_over_time else check.parts
    for part in parts:
        finding = part.finding
        row: dict[str, Cell | str] = {
            heading: Cell(name_of_part(part), _definition(part)),
            "Verdict": "" if part.status == "report" else Cell(status=part.status),
            heads: ("about " if finding["rows"].get("rounded_to") else "") + people(finding["rows"]["people"]),
        }
        row |= _each_group(part, groups) if is_wide else _pair(part)
        if finding["applies"] and not (is_wide and first.only_lists):
            span = digits.note_on_value(part)
            row[value_name] = Cell(digits.shown_value(part), span, part.status if part.status in UNMET else None)
            row["How sure"] = how_sure_cell(part)
        rows.append(row)
    term = names.term(first, first.rates[0] if first.rates and len(kinds) == 1 else None)
    notes = [f"Each group's column has its {term}."] if is_wide else []
    if is_wide and first.form in ("gap", "ratio"):
        one, other = _roles(first)[:: -1 if first.is_turned else 1]
        notes.append(f"The {names.form_name(first)} is of the two groups marked “{one}” and “{other}”.")
    if any(part.interval for part in check.parts) and not (is_wide and first.only_lists):
        notes.append(range_note(first))
    if any(part.is_rounded or (is_wide and any(rate["rounded_to"] for rate in part.rates)) for part in check.parts):
        notes.append(digits.OF_ROUNDING)
    plot = None if check.is_over_time or (is_wide and (groups[3:] or first.only_lists)) else _plot(parts)
    text = ("Verdict", "Group", "Compared with", "How sure")
    table = Table.of(f"By {heading.lower()}", rows, text=text, note=" ".join(notes), plot=plot)
    return replace(table, is_timeline=check.is_over_time)


def name_of_part(part: View) -> str:
    return "All the stages" if part.is_overall and not other_parts(part) else named(part.finding["per"])


def _definition(part: View) -> str:
    """Say who passes a stage."""
    condition = part.is_stage and part.terms.derivation.get(f"stage {part.finding['decision']['name']}")
    return f"passed if {part.terms.condition(condition)}" if condition else ""


def _roles(part: View) -> tuple[str, str]:
    """What the group that sets a value is marked as, and the one that it is compared with."""
    if part.finding["reference"]:
        return "compared", "reference"
    return ("highest", "lowest") if part.form == "level" and part.better < 0 else ("lowest", "highest")


def _each_group(part: View, groups: Sequence[str]) -> dict[str, Cell]:
    pair = part.finding["pair"]
    roles = dict(zip((pair["group"], pair["against"]), _roles(part))) if pair and not part.only_lists else {}
    cells = dict.fromkeys(map(named, groups), Cell())
    for rate in part.rates:
        note = roles.get(rate["group"], "") if rate["compared"] or rate["rate"] is None else "not judged"
        cells[named(rate["group"])] = Cell(digits.own_figure(part, rate), note)
    return cells


def _pair(part: View) -> dict[str, Cell]:
    cells = {"Group": Cell(), "Compared with": Cell()}
    rate = part.worst
    if rate and part.finding["across"]:
        cells["Group"] = Cell(named(rate["group"]), digits.own_figure(part, rate))
    if rate and rate["against"] and rate["against_rate"] is not None:
        expected = " expected" if part.finding["adjusting"] else ""
        cells["Compared with"] = Cell(
            named(rate["against"]), digits.of_figure(part, rate["against_rate"], rate["unit"]) + expected
        )
    return dict(zip(cells, reversed(cells.values()))) if part.is_turned else cells


def _mark(part: View) -> Mark | None:
    value = part.finding["value"]
    if value is None or not part.finding["applies"]:
        return None
    own = digits.shown_interval(part)
    interval: Range | None = ends(own) if own else ends(part.interval) if part.interval else None
    if interval and own and part.named and part.form == "gap":
        # The value is the size of the gap, or of its part on the rule's side. The group's own has a sign.
        side = part.finding["side"] or ("below" if part.named["difference"] < 0 else "above")
        interval = (-interval[1], -interval[0]) if side == "below" else interval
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
    note = (
        f"Each dot is the value for one {first.finding['per_name']}, and its line is the {digits.interval_name(first)}."
    )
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
        heading = "All the stages" if decision["overall"] else named(decision["name"])
        for group, ratio in decision["ratios"].items():
            share = decision["shares"].get(group) if group in clear and not decision["overall"] else None
            if group != decision["against"] and ratio is not None:
                cell = Cell(percent(ratio), "" if share is None else f"{share:z.0%} of the gap")
                rows.setdefault(group, {"Group": named(group)})[heading] = cell
    base = overall.who(against or "")
    note = (
        f"Here every stage compares with the same group: each figure is a group's pass rate divided by that of {base}. "
        "So a group's figures for the stages, multiplied together, give its figure for all the stages. Where that "
        "shows a statistically significant gap, the gap is shared out among the stages. The further a stage's figure "
        "is below 100%, the larger its share; a stage at 100% has none, and one above 100% has a negative share, as it "
        "narrows the gap."
    )
    note += _worked_share(parts, (overall.finding["pair"] or {}).get("group"))
    return Table.of(f"Each stage's ratio, and its share of the overall gap{place}", list(rows.values()), note=note)


def _worked_share(parts: Sequence[View], group: str | None) -> str:
    """Show how the group's largest share is found, so that a reader can work out the others."""
    *stages, overall = (part.finding["decision"] for part in parts)
    shared = [stage for stage in stages if stage["shares"].get(group) is not None and stage["ratios"].get(group)]
    if not (shared and group and overall["ratios"].get(group)):
        return ""
    stage = max(shared, key=lambda stage: stage["shares"][group])
    own, whole = stage["ratios"][group], overall["ratios"][group]
    return (
        " The shares are found with logarithms, which turn multiplying into adding. For example, the share of the "
        f"{named(stage['name'])} stage for {parts[0].who(group)} is log({own:.3f}) ÷ log({whole:.3f}), or "
        f"{stage['shares'][group]:.0%}."
    )
