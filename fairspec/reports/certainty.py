"""How far chance could have moved a finding's value, in a word and in a sentence or two.

A sentence gives the interval of the group that it names, as the table does. Whether a verdict is clear rests on the
rule's interval, which also allows for the other groups.
"""

from collections.abc import Sequence
from typing import Literal

from fairspec.core.wording import capital
from fairspec.documents.model import Cell
from fairspec.reports import digits
from fairspec.reports.groups import Position, position
from fairspec.reports.terms import Json, joined
from fairspec.reports.views import View, ends

Sureness = Literal["clear", "uncertain"]

OF_SURENESS = "A verdict is clear if chance is unlikely to explain it, and uncertain if chance could have tipped it."

_DOUBTS = {
    "fail": "The measured value breaks the limit, but the {} is uncertain",
    "pass": "The measured value meets the limit, but the {} is uncertain",
    "undecided": "The data cannot settle this",
}


def sureness(view: View) -> Sureness | None:
    """Whether a pass or a failure would stand, allowing for chance. There is no answer for any other finding."""
    finding = view.finding
    if finding["verdict"] not in ("pass", "fail") or finding["value"] is None:
        return None
    if finding["census"] or view.is_on_the_other_side:
        return "clear"
    return "clear" if _of_rule(view) == {"fail": "past", "pass": "within"}[finding["verdict"]] else "uncertain"


def certainty(view: View) -> str:
    finding = view.finding
    if finding["value"] is None or not finding["applies"] or (view.only_lists and not finding["census"]):
        return ""
    if finding["census"]:
        return "The data covers everyone and is not a sample, so chance plays no part."
    if view.is_on_the_other_side:
        other = "above" if finding["side"] == "below" else "below"
        return f"Every group that was compared is {other} the reference, by more than chance would explain."
    if view.interval is None:
        return "The data does not show how far chance could have moved this."
    if finding["limit"] is None:
        return f"The {digits.interval_name(view)} is {digits.shown_span(view)}. {_significance(view)}".rstrip()
    if _of_rule(view) == "across":
        return f"{_DOUBTS[finding['verdict']].format(_noun(view))}: {_doubt(view)}. {_what_is_known(view)}".rstrip()
    if _of_rule(view) == "past":
        return _settled(view, "past") if _of_named_group(view) == "past" else _of_other_groups(view)
    if _surely_differ(view):
        return f"{_settled(view, 'within')} {_significant(view)}, though the value is within the limit."
    return _settled(view, "within")


def further_doubt(view: View) -> str:
    """For a finding that is undecided for another reason, and would still be for want of confidence."""
    is_in_doubt = view.finding["confidence"] and view.interval and _of_rule(view) == "across"
    return f"Besides, {_doubt(view)}." if is_in_doubt else ""


def how_sure_cell(view: View) -> Cell:
    """A table may show the named group's interval, which need not be the one that decides."""
    word, note = sureness(view), ""
    if word and view.interval and _of_named_group(view) != _of_rule(view):
        note = "allowing for the other groups"
    elif word == "uncertain" and view.finding["verdict"] == "fail" and _surely_differ(view):
        note = "but a gap is very likely"
    return Cell(word or "", note)


def is_surely_past(view: View, rate: Json) -> bool:
    """Whether one group is past the limit, allowing for chance."""
    interval = digits.own_interval(view, rate)
    return sureness(view) == "clear" and (not interval or position(view, interval) == "past")


def _of_rule(view: View) -> Position:
    misses = {view.misses(end) for end in ends(view.interval or (None, None))}
    return "past" if misses == {True} else "within" if misses == {False} else "across"


def _of_named_group(view: View) -> Position:
    interval = digits.shown_interval(view)
    return position(view, interval) if interval else _of_rule(view)


def _interval(view: View) -> str:
    return f"{digits.interval_name(view)}, {digits.shown_span(view)},"


def _span_of_rule(view: View) -> str:
    return f"{digits.value_span(view, view.interval or ())}{digits.value_unit(view)}"


def _settled(view: View, side: Position) -> str:
    interval = _interval(view)
    if _of_named_group(view) != side:  # as it may be once it is rounded outward
        interval = f"{digits.interval_name(view)} for the worst of the groups, {_span_of_rule(view)},"
    clause = f"whole {interval} is {_past(view) if side == 'past' else side} the limit."
    return f"The {_noun(view)} is clear: the {clause}" if sureness(view) else f"The {clause}"


def _past(view: View) -> str:
    """A gap can be past its limit either way. Any other value has one side that is wrong."""
    return "past" if digits.has_direction(view) else "below" if view.better > 0 else "above"


def _noun(view: View) -> str:
    """What the verdict is called. A warning is no failure."""
    return "pass" if view.finding["verdict"] == "pass" else "breach" if view.status == "warning" else "failure"


def _doubt(view: View) -> str:
    """Say why the rule's interval crosses the limit, even if that of the group which is named does not."""
    side = _of_named_group(view)
    if digits.shown_span(view) == digits.NO_BOUNDS:
        return f"the data is too scant or too uneven to give a {digits.interval_name(view)}"
    if side == "across":
        return f"the {_interval(view)} lies on both sides of the limit"
    if side == "past":
        return (
            f"the {_interval(view)} is past the limit, but the worst of several groups can look that bad by chance. "
            f"Allowing for that, the interval is {_span_of_rule(view)}"
        )
    intervals = {rate["group"]: digits.own_interval(view, rate) for rate in view.rates if rate["compared"]}
    reaching = [group for group, interval in intervals.items() if interval and position(view, interval) != "within"]
    others = f"that for {_who(view, reaching)}" if reaching else "that of another comparison"
    return f"the {_interval(view)} is within the limit, but {others} reaches past it"


def _what_is_known(view: View) -> str:
    """Whether groups differ at all is another question than whether they differ by more than the limit."""
    if view.finding["verdict"] == "undecided":
        return ""
    if _surely_differ(view):
        return f"{_significant(view)}, so a gap is very likely, but its true size may be on either side of the limit."
    is_told = view.finding["verdict"] == "fail" or _is_significant(view, view.finding["p_value"])
    return _significance(view) if is_told else ""


def _of_other_groups(view: View) -> str:
    """A failure can be clear though the worst group's is not, if that group is small and larger ones fail too."""
    return f"{capital(_doubt(view))}. But the {_noun(view)} is clear among the other groups."


def _who(view: View, groups: Sequence[str]) -> str:
    return joined([view.who(group) for group in groups], most=4)


def _is_significant(view: View, chance: float | None) -> bool:
    return chance is not None and chance < 1 - view.finding["interval_level"]


def _is_one_test(view: View) -> bool:
    return sum(rate["compared"] for rate in view.rates) <= 2 and (view.is_binary or not view.series[1:])


def _surely_differ(view: View) -> bool:
    """Whether the two groups that set the value differ by more than chance, allowing for every comparison."""
    is_theirs = _is_one_test(view) or bool(view.worst and view.worst["group"] in _significant_groups(view))
    return _is_significant(view, view.finding["p_value"]) and is_theirs


def _significant(view: View) -> str:
    """Among several tests, the finding's p-value is a bound that allows for them all, and no group's own."""
    clause = "The difference between the groups is statistically significant"
    if not _is_one_test(view):
        return clause
    chance = digits.p_value(view.finding["p_value"])
    is_bound = view.is_rounded or chance.startswith("<")
    return f"{clause} (p {'<' if is_bound else '='} {chance.removeprefix('<')})"


def _significance(view: View) -> str:
    if view.finding["p_value"] is None:
        return ""
    if _surely_differ(view):
        return f"{_significant(view)}."
    if not _is_significant(view, view.finding["p_value"]):
        has_small_p = any(_is_significant(view, rate["p_value"]) for rate in view.rates)
        start = "Among so many comparisons, the" if has_small_p else "The"
        return f"{start} difference is not statistically significant, so the groups may not differ at all."
    if groups := _significant_groups(view):
        return (
            f"That difference could be chance, but there is a statistically significant one for {_who(view, groups)}."
        )
    return "Some of the groups differ by more than chance would explain."


def _significant_groups(view: View) -> list[str]:
    """Return the groups that differ by more than chance, allowing for every pair and label."""
    finding = view.finding
    others = sum(rate["compared"] for rate in view.rates) - 1
    pairs = others if finding["reference"] else others * (others + 1) / 2
    tests = pairs * (1 if view.is_binary else len(view.series))
    tested = (rate for rate in finding["rates"] if rate["p_value"] is not None)
    return list(dict.fromkeys(rate["group"] for rate in tested if _is_significant(view, rate["p_value"] * tests)))
