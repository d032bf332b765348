"""A finding's figures, value and limit in digits: enough that a reader can work one out from the others."""

import math
import re
from collections.abc import Sequence
from functools import partial

from fairspec.core.wording import as_written, figure
from fairspec.reports.terms import Json
from fairspec.reports.views import TINY, View, ends

NO_BOUNDS = "unbounded"
OF_ROUNDING = (
    "A figure marked “about” is rounded, to keep a few people's figures private. Where a range follows “about”, the "
    "exact value is somewhere in it."
)
_LEAST_P_SHOWN = 0.001
_MOST_DECIMALS = 6
_VAGUE = 0.1  # of the difference between two groups: if rounding can move it by more, it is told as a range
_FINE = 0.005  # of a share: if rounding moves a value by less, its decimals still mean something
_SIDES = {"above": "higher", "below": "lower"}
_BOUNDS = {("<=", False): "at most", ("<=", True): "less than", (">=", False): "at least", (">=", True): "more than"}


def p_value(chance: float | None) -> str:
    return "" if chance is None else f"<{_LEAST_P_SHOWN}" if chance < _LEAST_P_SHOWN else f"{chance:.3f}"


def _decimals(view: View) -> int:
    """Enough that the two figures which set the value give it again, as a reader would work it out."""
    rate = view.worst or next((rate for rate in view.rates if rate["rate"] is not None), None)
    if rate is None:
        return 1 if view.finding["unit"] == "share" else 3
    is_share = rate["unit"] == "share"
    factor = 100 if is_share else 1
    figures = [factor * own for own in (rate["rate"], rate["against_rate"]) if own]
    needed = [int(is_share)]
    if view.form == "ratio" or not is_share:
        needed += [_decimals_for(own, 3) for own in figures] or [2]
    if view.form == "gap" and not is_share and len(figures) == 2:
        needed.append(min(_decimals_for(figures[0] - figures[1], 3), max(needed) + 1))
    return min(max(needed), _MOST_DECIMALS)


def of_figure(view: View, amount: float, unit: str) -> str:
    if abs(amount) >= TINY and round(amount * (100 if unit == "share" else 1), _decimals(view)) == 0:
        return figure(amount, unit)
    return f"{amount:z,.{_decimals(view)}%}" if unit == "share" else f"{amount:z,.{_decimals(view)}f}"


def own_figure(view: View, rate: Json) -> str:
    if rate["rate"] is None:
        return "hidden" if rate["hidden"] else "none"
    if rate["rounded_to"]:
        return f"about {as_written(rate['rate'], rate['unit'])}"
    return of_figure(view, rate["rate"], rate["unit"])


def of_value(view: View, amount: float) -> str:
    """Word a value of the rule, with as many digits as tell it from the limit. A gap in shares is in points."""
    limit, unit = view.finding["limit"], view.finding["unit"]
    if view.is_relative_gap:
        return figure(1 - amount, unit, None if limit is None else 1 - limit)
    text = figure(amount, unit, limit and math.copysign(limit, amount) if view.form == "gap" else limit)
    if view.form in ("gap", "level") and view.rates:
        worded = _in_deviations if view.is_standardised else partial(of_figure, view, unit=unit)
        looks_like_limit = limit not in (None, amount, -amount) and worded(abs(amount)) == worded(abs(limit))
        text = max(text, worded(amount), key=len) if looks_like_limit else worded(amount)
    return text.removesuffix("%") if view.form == "gap" else text


def value_unit(view: View, *, short: bool = False) -> str:
    """The words that follow a value."""
    if view.is_standardised:
        return " SD" if short else " standard deviations"
    if view.form == "gap" and view.finding["unit"] == "share":
        return " points" if short else " percentage points"
    return column_unit(view) if view.form == "gap" else ""


def column_unit(view: View) -> str:
    """The words that follow a difference in a column's amount, if the policy gives any."""
    unit = view.terms.own("units", view.finding["arguments"].get("of"))
    return f" {unit}" if unit else ""


def in_column_unit(view: View, amount: float) -> str:
    return of_figure(view, amount, "number") + column_unit(view)


def of_deviations(view: View, count: float = 1) -> str:
    """Word so many standard deviations in the column's own unit. The deviation is rounded if every group's mean is."""
    is_rough = all(rate["rounded_to"] for rate in view.rates if rate["rate"] is not None)
    return roughly(in_column_unit(view, count * view.finding["details"]["deviation"]), is_rough)


def value_span(view: View, pair: Sequence[float | None]) -> str:
    if view.form == "ratio" and list(pair) == [0, None]:
        return NO_BOUNDS
    low, high = (None if end is None else of_value(view, end) for end in pair)
    return _span(high, low) if view.is_relative_gap else _span(low, high)


def figure_span(view: View, rate: Json) -> str:
    if not rate["interval"]:
        return ""
    return _span(*(None if end is None else of_figure(view, end, rate["unit"]) for end in rate["interval"]))


def own_interval(view: View, rate: Json) -> Sequence[float | None] | None:
    """Return the interval of a group's own gap or ratio; for a level, that of its figure."""
    interval: Sequence[float | None] | None = rate["interval" if view.form == "level" else "comparison_interval"]
    return interval


def has_direction(view: View) -> bool:
    """Whether a group's value is worded as so much lower or higher."""
    return view.form == "gap" or view.is_relative_gap


def roughly(text: str, is_rough: bool, margin: float = 0) -> str:
    """A value from rounded figures has no use for decimals after two whole digits, unless its margin is fine."""
    if not is_rough:
        return text
    whole = re.sub(r"[\d,]{2,}\.\d+", lambda found: f"{float(found[0].replace(',', '')):,.0f}", text)
    return f"about {text if 0 < margin < _FINE else whole}"


def rough_ends(view: View, rate: Json | None) -> Sequence[float] | None:
    """Return the least and the most that a group's own gap or ratio can be, if rounding has left it vague."""
    if rate is None or view.form not in ("gap", "ratio") or (value := rate[view.value_key]) is None:
        return None
    margin = view.margin(rate)
    if margin <= _VAGUE * abs(value if view.form == "gap" else value - 1):
        return None
    return value - margin if view.form == "gap" else max(value - margin, min(value, 0)), value + margin


def own_value(view: View, rate: Json, *, short: bool = False) -> str:
    """Such as "72.7%" or "8.4 points lower": one group's own ratio, gap or figure."""
    if rough := rough_ends(view, rate):
        return roughly(own_span(view, rough, value_unit(view, short=short)), True)
    is_rough = view.is_rounded or bool(rate["rounded_to"])
    amount = rate[view.value_key]
    if not has_direction(view):
        return roughly(of_value(view, amount), is_rough, view.margin(rate))
    size, side = _size_and_side(view, amount)
    return f"{roughly(size, is_rough, view.margin(rate))}{value_unit(view, short=short)} {side}".rstrip()


def shown_value(view: View) -> str:
    """The value among the groups that could be measured, as a table has it."""
    finding = view.finding
    if finding["value"] is None:
        return "hidden" if view.is_hidden else "not known"
    if view.named and (has_direction(view) or rough_ends(view, view.named)):
        return own_value(view, view.named, short=True)
    return rough_value(view, finding["value"]) + value_unit(view, short=True)


def rough_value(view: View, amount: float) -> str:
    """Word the rule's value, with "about" if it comes from rounded figures."""
    return roughly(of_value(view, amount), view.is_rounded, view.margin(view.named) if view.named else 0)


def shown_interval(view: View) -> Sequence[float | None] | None:
    """The interval that goes with `shown_value`. It is the named group's own, so that every table agrees with it."""
    if view.interval is None and not view.is_on_the_other_side:
        return None
    subgroup = view.finding["details"].get("sets_value") or {}
    own = own_interval(view, view.named) if view.named and not view.finding["estimates"] else subgroup.get("interval")
    return own or None


def shown_span(view: View, *, short: bool = False) -> str:
    """Such as "66.4% to 77.0%", or "from 5.8 percentage points lower to 2.7 higher". A `short` one has no unit."""
    own = shown_interval(view)
    unit = "" if short else value_unit(view)
    if own and view.named:
        return own_span(view, own, unit)
    interval = own or view.interval
    return _plain_span(view, interval, unit) if interval else ""


def _plain_span(view: View, interval: Sequence[float | None], unit: str) -> str:
    return value_span(view, interval) + ("" if None in interval else unit)


def own_span(view: View, own: Sequence[float | None], unit: str) -> str:
    """Word a range of one group's own value, with the direction of each end if it has one."""
    if not has_direction(view) or value_span(view, own) == NO_BOUNDS:
        return _plain_span(view, own, unit)
    finite = [_size_and_side(view, end) for end in ends(own) if math.isfinite(end)]
    if len(finite) < 2:
        is_open_above = (own[1] is None) != view.is_turned
        return "".join(_open_span(f"{size}{unit} {side}", side, is_open_above) for size, side in finite) or NO_BOUNDS
    (low, low_side), (high, high_side) = finite[::-1] if view.is_turned else finite
    if low_side and high_side and low_side != high_side:
        return f"{low}{unit} lower to {high} higher"
    side = low_side or high_side
    near, far = (high, low) if side == "lower" else (low, high)
    return f"{near} to {far}{unit} {side}".rstrip()


def note_on_value(view: View) -> str:
    """What a table puts under `shown_value`."""
    exact = f"the exact value is {'past' if view.finding['observed'] == 'fail' else 'within'} the limit"
    return "; ".join(filter(None, [shown_span(view, short=True), exact if view.rounds_across_limit else ""]))


def _open_span(end: str, side: str, is_open_above: bool) -> str:
    return f"{'at least' if (side == 'higher') == is_open_above else 'at most'} {end}"


def _size_and_side(view: View, amount: float) -> tuple[str, str]:
    """Split a group's gap, or a ratio that is worded as one, into how much and which way."""
    difference = amount - 1 if view.is_relative_gap else -amount if view.is_turned else amount
    side = "" if abs(difference) < TINY else "lower" if difference < 0 else "higher"
    return of_value(view, amount).replace("-", ""), side


def interval_name(view: View) -> str:
    return f"{as_written(view.finding['interval_level'], 'share')} confidence interval"


def of_limit(view: View, limit: float, *, short: bool = False) -> str:
    """Word a limit, with no more digits than it has."""
    text = as_written(abs(1 - limit) if view.is_relative_gap else limit, view.finding["unit"])
    unit = value_unit(view, short=short)
    text = text.removesuffix("%") if unit else text
    return text + (unit.removesuffix("s") if text == "1" else unit)


def bound(view: View, *, short: bool = False) -> str:
    """Such as "at least 80%"; empty if there is no limit."""
    finding = view.finding
    if finding["limit"] is None:
        return ""
    direction = "<=" if view.is_relative_gap else finding["direction"]
    bound = f"{_BOUNDS[direction, finding['strict']]} {of_limit(view, finding['limit'], short=short)}"
    if view.is_relative_gap:
        return f"{bound} {'lower' if finding['direction'] == '>=' else 'higher'}"
    return f"{bound} {_SIDES[finding['side']]}" if view.form == "gap" and finding["side"] else bound


def _in_deviations(amount: float) -> str:
    return f"{amount:z.2f}"


def _decimals_for(amount: float, significant: int) -> int:
    return 0 if abs(amount) < TINY else significant - 1 - math.floor(math.log10(abs(amount)))


def _span(low: str | None, high: str | None) -> str:
    if low and high:
        return f"{low} to {high}"
    return f"{low} or more" if low else f"{high} or less" if high else NO_BOUNDS
