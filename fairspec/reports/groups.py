"""A finding's table of groups, in which each gap or ratio stands beside the two figures that give it."""

import math
from collections.abc import Iterator, Sequence

from fairspec.core.wording import capital, named, number, people
from fairspec.documents.model import Cell, Mark, Plot, Range, Status, Table
from fairspec.reports.reading import Reading, ends, p_value
from fairspec.reports.terms import Json

_SHORTFALL = "Shortfall or excess"
_UNADJUSTED = "Before adjusting"
_WHY_NOT = {
    "nobody": "nobody to measure",
    "too-few": "too few to judge",
    "no-counterpart": "too few counterparts",
    "no-estimate": "no estimate",
    "excluded": "not compared",
}


def table_of_groups(reading: Reading, rates: Sequence[Json], *, narrow: bool = False) -> Table:
    """A `narrow` table, for a terminal, has only what gives each gap or ratio, with its interval and its test."""
    rows = [_row(reading, rate, rates, narrow) for rate in rates]
    title = f"{capital(reading.term(rates[0]))} by group" if reading.finding["across"] else ""
    return Table.of(title, rows, note=" ".join(_notes(reading, rates)), plot=_plot(reading, rates))


def compared_value(reading: Reading, rate: Json) -> float | None:
    """Return the group's own gap, which has a sign, or its ratio; for a level, its figure."""
    value: float | None = rate[{"gap": "difference", "ratio": "ratio"}.get(reading.form or "", "rate")]
    return value


def flag(reading: Reading, rate: Json) -> Status | None:
    """Return the status of a group that is itself past the limit."""
    finding = reading.finding
    value = compared_value(reading, rate)
    if value is None or not rate["compared"] or reading.status not in ("fail", "warning", "undecided"):
        return None
    if reading.form in ("gap", "ratio") and rate["against"] is None:
        return None
    if reading.form == "gap":
        value = {"above": value, "below": -value}.get(finding["side"], abs(value))
    sets_value = rate is reading.worst and finding["observed"] == "fail"
    return reading.status if reading.form and (sets_value or reading.misses(value)) else None


def _row(reading: Reading, rate: Json, rates: Sequence[Json], narrow: bool) -> dict[str, Cell | str]:
    status = flag(reading, rate)
    row: dict[str, Cell | str] = {"Group": Cell(named(rate["group"]), _role(reading, rate, rates), status)}
    row |= _sizes(reading, rate, rates, with_count=not (narrow and reading.is_adjusted))
    is_level = reading.form not in ("gap", "ratio")
    span = "" if narrow and not is_level else reading.figure_span(rate)
    own = Cell(reading.own_figure(rate), span, status if is_level else None)
    if reading.finding["adjusting"]:
        row |= {"Actual": own, "Expected": _against(reading, rate)}
    elif reading.finding["given"]:
        crude = "" if rate["crude"] is None else reading.figure(rate["crude"], rate["unit"])
        is_base = rate["against"] is None and any(other["against"] == rate["group"] for other in rates)
        row |= {_UNADJUSTED: crude, "Adjusted": "" if is_base else own, "Compared with": _against(reading, rate)}
    else:
        row[_heading(reading, rate)] = own
    if not is_level:
        row |= _comparison(reading, rate, status)
    if narrow:
        row["P-value"] = p_value(rate["p_value"])
        return {name: cell for name, cell in row.items() if name not in (_SHORTFALL, _UNADJUSTED)}
    return row


def _heading(reading: Reading, rate: Json) -> str:
    term = reading.term(rate)
    return "Rate" if term == reading.defined(rate) else capital(term)


def _role(reading: Reading, rate: Json, rates: Sequence[Json]) -> str:
    if rate["hidden"]:
        return "too few to show"
    if not rate["compared"]:
        return _WHY_NOT.get(rate["why_not"], "not compared")
    if rate["group"] == reading.finding["reference"]:
        return "reference"
    if rate["against"] is None and any(other["against"] == rate["group"] for other in rates):
        return "compared with" if reading.is_adjusted else "highest"
    return "past the limit" if flag(reading, rate) else ""


def _sizes(reading: Reading, rate: Json, rates: Sequence[Json], *, with_count: bool) -> dict[str, str]:
    """People and rows are counted separately wherever they differ."""
    terms = reading.terms
    counted, among = reading.counts(rate) or ("counted", "")
    about = "about " if rate["rounded_to"] else ""

    def shown(count: float | None) -> str:
        return "" if count is None else about + people(count)

    def heading(noun: str) -> str:
        return capital(f"{noun} {among}".rstrip())

    rows = "weighted total" if "weight" in terms.derivation else terms.noun("row")
    if any(
        other["people"] is not None and other["among"] and not _is_same(other["people"], other["among"])
        for other in rates
    ):
        sizes = {heading(terms.noun("person")): shown(rate["people"]), heading(rows): shown(rate["among"])}
    else:
        are_rows = "row" in terms.wording and "id" not in terms.derivation
        sizes = {heading(rows if are_rows else terms.noun("person")): shown(rate["among"])}
    return sizes | {capital(counted.removeprefix("who ")): shown(rate["count"] if with_count else None)}


def _is_same(one: float, other: float) -> bool:
    return math.isclose(one, other, rel_tol=1e-6)


def _against(reading: Reading, rate: Json) -> str:
    if rate["against"] is None or rate["against_rate"] is None:
        return ""
    return reading.figure(rate["against_rate"], rate["unit"])


def _comparison(reading: Reading, rate: Json, status: Status | None) -> dict[str, Cell | str]:
    value = compared_value(reading, rate)
    name = capital(reading.form_name)
    if reading.form == "gap" and reading.value_unit():
        name += f" ({reading.value_unit(short=True).strip()})"
    if value is None or (rate["against"] is None and reading.form == "gap"):
        return {name: ""}
    interval = reading.value_span(rate["comparison_interval"]) if rate["comparison_interval"] else ""
    sign = "+" if reading.form == "gap" and value > 0 else ""
    is_rough = rate["against"] and any(
        other["rounded_to"] for other in reading.rates if other["group"] in (rate["group"], rate["against"])
    )
    cells: dict[str, Cell | str] = {
        name: Cell(f"{'about ' if is_rough else ''}{sign}{reading.value(value)}", interval, status)
    }
    if rate["odds_ratio"] is not None:
        low, high = ends(rate["odds_ratio_interval"] or (None, None))
        cells["Odds ratio"] = Cell(
            number(rate["odds_ratio"]), f"{number(low)} to {number(high)}" if math.isfinite(high) else ""
        )
    if rate["p_value"] is not None:
        deviations = "" if rate["deviations"] is None else f"{abs(rate['deviations']):.2f} SE"
        cells["P-value"] = Cell(p_value(rate["p_value"]), deviations)
    if rate["shortfall"] is not None and reading.is_selection(rate):
        cells[_SHORTFALL] = _shortfall(rate["shortfall"])
    return cells


def _shortfall(count: float) -> str:
    return "0" if round(count) == 0 else f"{abs(count):,.0f} {'fewer' if count > 0 else 'more'}"


def _notes(reading: Reading, rates: Sequence[Json]) -> Iterator[str]:
    finding, first = reading.finding, rates[0]
    base = next((rate["against"] for rate in rates if rate["against"]), None)
    definition = reading.defined(first)
    if definition and not reading.is_selection(first) and reading.term(first) != definition:
        yield f"The {reading.term(first)} is the {definition}."
    if base and finding["adjusting"]:
        yield f"Expected is the figure for members of {named(base)} with the same {reading.controls}."
    elif base and finding["given"]:
        yield (
            f"Each group and {named(base)} are adjusted to the same mix of {reading.controls}, so the figure for "
            f"{named(base)} that a group is compared with is its own."
        )
    elif base:
        yield f"Each group is compared with {named(base)}."
    if any(rate["interval"] for rate in rates):
        many = sum(rate["compared"] for rate in finding["rates"]) > 2 and reading.interval
        own = f"Each range is a {reading.interval_name}"
        yield f"{own} for that group alone; the one above allows for picking the worst." if many else f"{own}."


def _plot(reading: Reading, rates: Sequence[Json]) -> Plot:
    """Draw what the rule limits, so that the band is the same for every group."""
    finding = reading.finding
    is_compared = reading.form in ("gap", "ratio")
    key = "comparison_interval" if is_compared else "interval"

    def placed(value: float) -> float:
        return 1 - value if reading.is_relative_gap else value

    def mark(rate: Json) -> Mark | None:
        value = compared_value(reading, rate)
        if value is None:
            return None
        low, high = sorted(map(placed, ends(rate[key]))) if rate[key] and rate["compared"] else (None, None)
        interval = None if low is None or high is None else (low, high)
        return Mark(placed(value), interval, flag(reading, rate) or (None if rate["compared"] else "not applicable"))

    band = allowed(reading, signed=True) if reading.form else None
    unit = finding["unit"] if is_compared else rates[0]["unit"]
    return Plot(list(map(mark, rates)), unit, band, title="Shaded: within the limit" if band else "")


def allowed(reading: Reading, *, signed: bool = False) -> Range | None:
    """Return the values that meet the limit, as they are worded. A group's own gap is `signed`."""
    finding = reading.finding
    limit = finding["limit"]
    if limit is None:
        return None
    if signed and reading.form == "gap":
        return -math.inf if finding["side"] == "above" else -limit, math.inf if finding["side"] == "below" else limit
    low, high = (-math.inf, limit) if finding["direction"] == "<=" else (limit, math.inf)
    return (1 - high, 1 - low) if reading.is_relative_gap else (low, high)
