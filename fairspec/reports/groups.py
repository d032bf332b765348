"""A finding's table of groups, in which each gap or ratio stands beside the two figures that give it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from fairspec.core.wording import capital, named, number, people
from fairspec.documents.model import Cell, Mark, Plot, Range, Status, Table
from fairspec.reports import digits, names
from fairspec.reports.terms import Json
from fairspec.reports.views import View, ends

Position = Literal["past", "across", "within"]
"""Where an interval lies, with respect to the limit."""

MOST_ROWS_BY_NAME = 20
"""A longer table starts with its worst row, so that nobody has to search for that."""

RELATIVE_GAP = "A gap is how much lower a group's figure is, as a share of the other's. It is negative if higher."
_SHORTFALL = "Shortfall or excess"
_SAME = 1e-6
_UNADJUSTED = "Before adjusting"
_WHY_NOT = {
    "nobody": "nobody to measure",
    "too-few": "too few to judge",
    "no-counterpart": "too few counterparts",
    "no-estimate": "no estimate",
    "excluded": "not compared",
}


@dataclass(frozen=True)
class _Layout:
    """What all the rows of a table share. `base` is the group that the others are compared with."""

    base: Json | None
    counts_rows: bool
    """Whether there are more rows than people, or weights, so that each needs a column."""
    narrow: bool

    @classmethod
    def of(cls, rates: Sequence[Json], narrow: bool) -> "_Layout":
        against = next((rate["against"] for rate in rates if rate["against"]), None)
        sizes = [(rate["people"], rate["among"]) for rate in rates if rate["people"] and not rate["rounded_to"]]
        counts_rows = not all(math.isclose(heads, among, rel_tol=_SAME) for heads, among in sizes)
        return cls(next((rate for rate in rates if rate["group"] == against), None), counts_rows, narrow)


def table_of_groups(view: View, rates: Sequence[Json], *, narrow: bool = False) -> Table:
    """A `narrow` table, for a terminal, has only what gives each gap or ratio, with its interval and its test."""
    if len(rates) > MOST_ROWS_BY_NAME:
        rates = sorted(rates, key=lambda rate: _order(view, rate))
    layout = _Layout.of(rates, narrow)
    rows = [_row(view, rate, layout) for rate in rates]
    title = f"{capital(names.term(view, rates[0]))} by group" if view.finding["across"] else ""
    return Table.of(title, rows, note=" ".join(_notes(view, rates)), plot=_plot(view, rates))


def _order(view: View, rate: Json) -> tuple[bool, float]:
    """The group that the others are compared with leads, and then come the worst."""
    value = compared_value(view, rate)
    if value is None or not rate["compared"]:
        return True, math.inf
    is_base = view.form in ("gap", "ratio") and rate["against"] is None
    return not is_base, -abs(value) if view.form == "gap" else value * view.better


def compared_value(view: View, rate: Json) -> float | None:
    """Return the group's own gap, which has a sign, or its ratio; for a level, its figure."""
    value: float | None = rate[view.value_key]
    return value


def is_past_limit(view: View, value: float) -> bool:
    """Whether one group's own gap, ratio or figure misses the limit."""
    if view.form == "gap":
        value = {"above": value, "below": -value}.get(view.finding["side"], abs(value))
    return view.misses(value)


def position(view: View, interval: Sequence[float | None]) -> Position:
    """Place one group's own interval. That of a gap can be past the limit at both ends, and within it between."""
    low, high = ends(interval)
    points = [low, high, *([0.0] if view.form == "gap" and low < 0 < high else [])]
    misses = {is_past_limit(view, point) for point in points}
    return "past" if misses == {True} else "within" if misses == {False} else "across"


def flag(view: View, rate: Json) -> Status | None:
    """Return the status of a group that is itself past the limit."""
    finding = view.finding
    value = compared_value(view, rate)
    if value is None or not rate["compared"] or view.status not in ("fail", "warning", "undecided"):
        return None
    if view.form in ("gap", "ratio") and rate["against"] is None:
        return None
    sets_value = rate is view.worst and finding["observed"] == "fail"
    return view.status if view.form and (sets_value or is_past_limit(view, value)) else None


def _row(view: View, rate: Json, layout: _Layout) -> dict[str, Cell | str]:
    status = flag(view, rate)
    is_level = view.form not in ("gap", "ratio")
    span = "" if layout.narrow and not is_level else digits.figure_span(view, rate)
    own = Cell(digits.own_figure(view, rate), span, status if is_level else None)
    row: dict[str, Cell | str] = {"Group": Cell(named(rate["group"]), _role(view, rate, layout), _harm(view, rate))}
    row |= _sizes(view, rate, layout)
    if view.finding["adjusting"]:
        row |= {"Actual": own, "Expected": _against(view, rate)}
    elif view.finding["given"]:
        crude = "" if rate["crude"] is None else digits.of_figure(view, rate["crude"], rate["unit"])
        adjusted = "" if rate is layout.base else own
        row |= {_UNADJUSTED: crude, "Adjusted": adjusted, "Compared with": _against(view, rate)}
    else:
        term = names.term(view, rate)
        row["Rate" if term == names.definition(view, rate) else capital(term)] = own
    if not is_level:
        row |= _comparison(view, rate) | _tests(view, rate, layout)
    return {name: cell for name, cell in row.items() if not (layout.narrow and name in (_SHORTFALL, _UNADJUSTED))}


def _harm(view: View, rate: Json) -> Status | None:
    """Return the status that marks a group's name. A gap that is past the limit never marks the better off."""
    if view.harms_the_highest and view.named:
        return flag(view, view.named) if rate["group"] == view.named["against"] else None
    return flag(view, rate)


def _role(view: View, rate: Json, layout: _Layout) -> str:
    if rate["hidden"]:
        return "too few to show"
    if not rate["compared"]:
        return _WHY_NOT.get(rate["why_not"], "not compared")
    if rate["group"] == view.finding["reference"]:
        return "reference"
    if rate is layout.base and _harm(view, rate):
        return "highest, and so worst off"
    if rate is layout.base:
        return "compared with" if view.is_adjusted else "highest"
    return "past the limit" if _harm(view, rate) else ""


def _sizes(view: View, rate: Json, layout: _Layout) -> dict[str, str]:
    """People and rows are counted separately wherever they differ."""
    terms = view.counting
    counted, among = names.counted_among(view, rate) or ("counted", "")
    heads = terms.noun(terms.head)
    if view.rates[1:] and view.rates[0]["among"] == view.rates[1]["among"] == view.finding["rows"]["people"]:
        heads, counted = f"all {heads}", "in the group"  # each group's figure is its share of everyone
    rows = "weighted total" if "weight" in terms.derivation else terms.noun("row")
    sizes = {heads: rate["people"], rows: rate["among"]} if layout.counts_rows else {heads: rate["among"]}
    counts = {f"{noun} {among}".rstrip(): size for noun, size in sizes.items()}
    if not (layout.narrow and view.is_adjusted):
        counts[counted.removeprefix("who ")] = rate["count"]
    about = "about " if rate["rounded_to"] else ""
    return {capital(name): "" if count is None else about + people(count) for name, count in counts.items()}


def _against(view: View, rate: Json) -> str:
    if rate["against"] is None or rate["against_rate"] is None:
        return ""
    return digits.of_figure(view, rate["against_rate"], rate["unit"])


def _comparison(view: View, rate: Json) -> dict[str, Cell]:
    value = compared_value(view, rate)
    name = capital(names.form_name(view))
    if view.is_standardised:
        name = "Gap"
    if unit := digits.value_unit(view, short=True).strip():
        name += f" ({unit})"
    if value is None or (rate["against"] is None and (view.form == "gap" or view.is_relative_gap)):
        return {name: Cell()}
    sign = "+" if view.form == "gap" and value > 0 else ""
    rough, margin = digits.rough_ends(view, rate), view.margin(rate)
    text = digits.value_span(view, rough) if rough else sign + digits.of_value(view, value)
    text = digits.roughly(text, margin > 0, margin)
    span = digits.value_span(view, rate["comparison_interval"]) if rate["comparison_interval"] else ""
    return {name: Cell(text, span, flag(view, rate))}


def _tests(view: View, rate: Json, layout: _Layout) -> dict[str, Cell]:
    """Every row has each of these columns, so that they keep their order."""
    odds, test, shortfall = Cell(), Cell(), Cell()
    if rate["odds_ratio"] is not None:
        low, high = ends(rate["odds_ratio_interval"] or (None, None))
        odds = Cell(number(rate["odds_ratio"]), f"{number(low)} to {number(high)}" if math.isfinite(high) else "")
    if rate["p_value"] is not None:
        is_told = rate["deviations"] is not None and not layout.narrow
        test = Cell(digits.p_value(rate["p_value"]), f"{abs(rate['deviations']):.2f} SE" if is_told else "")
    if rate["shortfall"] is not None and view.is_selection(rate):
        shortfall = Cell(_shortfall(rate["shortfall"]))
    return {
        "Odds ratio": odds,
        "Sequential p-value" if view.finding["sequential"] else "P-value": test,
        _SHORTFALL: shortfall,
    }


def _shortfall(count: float) -> str:
    return "0" if round(count) == 0 else f"{abs(count):,.0f} {'fewer' if count > 0 else 'more'}"


def definitions(view: View, rate: Json) -> Iterator[str]:
    """Say what a figure is, unless its name does."""
    term, counts = names.term(view, rate), names.counted_among(view, rate)
    if meaning := names.meaning(view):
        yield f"The {names.term(view)} is {meaning[0].lower()}{meaning[1:]}"
    if counts and not view.is_selection(rate) and term != names.definition(view, rate):
        among = f"{view.terms.noun('person')} {counts[1]}".rstrip()
        yield f"Among {among}, the {term} is the share {counts[0]}."
    if view.is_standardised:
        typical = f"a typical {view.terms.noun('person', 1)}'s {names.amount(view)}"
        size = f", {digits.of_deviations(view)}," if view.finding["details"].get("deviation") else ""
        yield f"One standard deviation{size} is how far {typical} is from the average {names.amount(view)}."


def _notes(view: View, rates: Sequence[Json]) -> Iterator[str]:
    finding, first = view.finding, rates[0]
    base = next((view.who(rate["against"]) for rate in rates if rate["against"]), None)
    yield from definitions(view, first)
    yield from filter(None, [names.how_to_read(view)])
    if (counts := names.counted_among(view, first)) and names.term(view, first) == "selection rate":
        yield f"The selection rate is the share {counts[0]}."
    if base and finding["adjusting"]:
        yield f"Expected is the group's figure if it were treated like {base} with the same {names.controls(view)}."
        yield f"The {names.form_name(view)} compares the actual figure with the expected one."
    elif base and finding["given"]:
        yield (
            f"Adjusted is the group's figure, and Compared with is that for {base}, once the two are given the same "
            f"mix of {names.controls(view)}."
        )
    elif base:
        yield f"Each group is compared with {base}."
    if base and view.is_relative_gap:
        yield RELATIVE_GAP
    if any(rate["interval"] for rate in rates):
        yield range_note(view)


def range_note(view: View) -> str:
    widened = (
        ", made wider because the data is tested again and again as it grows" if view.finding["sequential"] else ""
    )
    return f"The range with a figure is its {digits.interval_name(view)}{widened}."


def _plot(view: View, rates: Sequence[Json]) -> Plot:
    """Draw what the rule limits, so that the band is the same for every group."""
    finding = view.finding
    is_compared = view.form in ("gap", "ratio")

    def placed(value: float) -> float:
        return 1 - value if view.is_relative_gap else value

    def mark(rate: Json) -> Mark | None:
        value = compared_value(view, rate)
        if value is None:
            return None
        own = digits.own_interval(view, rate) if is_compared else rate["interval"]
        low, high = sorted(map(placed, ends(own))) if own and rate["compared"] else (None, None)
        interval = None if low is None or high is None else (low, high)
        return Mark(placed(value), interval, flag(view, rate) or (None if rate["compared"] else "not applicable"))

    band = allowed(view, signed=True) if view.form else None
    unit = finding["unit"] if is_compared else rates[0]["unit"]
    return Plot(list(map(mark, rates)), unit, band, title="Shaded: within the limit" if band else "")


def allowed(view: View, *, signed: bool = False) -> Range | None:
    """Return the values that meet the limit, as they are worded. A group's own gap is `signed`."""
    finding = view.finding
    limit = finding["limit"]
    if limit is None:
        return None
    if signed and view.form == "gap":
        return -math.inf if finding["side"] == "above" else -limit, math.inf if finding["side"] == "below" else limit
    low, high = (-math.inf, limit) if finding["direction"] == "<=" else (limit, math.inf)
    return (1 - high, 1 - low) if view.is_relative_gap else (low, high)
