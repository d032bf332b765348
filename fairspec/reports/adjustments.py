"""What `given` or `adjusting for` did to a finding's gaps and ratios, in sentences."""

import math
from collections.abc import Iterator

from fairspec.reports import digits, names
from fairspec.reports.groups import compared_value, is_past_limit
from fairspec.reports.opening import amount_of
from fairspec.reports.terms import joined
from fairspec.reports.views import View


def explained_away(view: View) -> Iterator[str]:
    """Name the groups that are past the limit before adjusting, and within it after."""
    before = _unadjusted(view)
    changes = []
    for rate in view.rates:
        crude, adjusted = before.get(rate["group"]), compared_value(view, rate)
        if crude is None or adjusted is None or not is_past_limit(view, crude) or is_past_limit(view, adjusted):
            continue
        was = digits.own_value(view, {**rate, "difference": crude, "ratio": crude})
        changes.append(f"{view.who(rate['group'])} ({was} before, {digits.own_value(view, rate)} after)")
    if changes:
        limit = f"its limit ({digits.bound(view)})"
        yield f"For {joined(changes, most=4)}, adjusting brings the {names.form_name(view)} within {limit}."


def _unadjusted(view: View) -> dict[str, float]:
    """Return each group's gap or ratio to the reference before adjusting, if the table's figures give those."""
    crude = view.finding["details"].get("crude")
    figures = {rate["group"]: rate["crude"] or rate["rate"] for rate in view.rates if rate["compared"]}
    base = figures.pop(view.finding["reference"], None)
    if crude is None or not base or not view.is_adjusted:
        return {}
    values = {group: own - base if view.form == "gap" else own / base for group, own in figures.items() if own}
    return values if any(math.isclose(abs(value), crude) for value in values.values()) else {}


def before_adjusting(view: View, crude: float) -> str:
    """The worst group may then be another, so it is named where the figures show which it is."""
    if not view.rates[2:]:
        return f"Before adjusting, the {names.form_name(view)} is {amount_of(view, crude)}."
    who = [view.who(group) for group, value in _unadjusted(view).items() if math.isclose(abs(value), crude)]
    whose = f", for {joined(who)}" if who else ""
    has_small = any(rate["why_not"] in ("too-few", "excluded") for rate in view.rates)
    among = " among the groups that are large enough to judge" if has_small else ""
    return f"Before adjusting, the worst {names.form_name(view)}{among} is {amount_of(view, crude)}{whose}."
