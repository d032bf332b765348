"""How far chance could have moved a finding's value, in a sentence or two."""

from fairspec.reports import digits
from fairspec.reports.groups import flag, is_past_limit
from fairspec.reports.terms import Json, joined
from fairspec.reports.views import View, ends


def certainty(view: View) -> str:
    finding = view.finding
    if finding["value"] is None or not finding["applies"] or (view.only_lists and not finding["census"]):
        return ""
    if finding["census"]:
        return "The data is not a sample, so there is no sampling error."
    if view.is_on_the_other_side:
        other = "above" if finding["side"] == "below" else "below"
        return f"Every group that was compared is {other} the reference, by more than chance would explain."
    if (interval := view.interval) is None:
        return "The data does not show how far chance could have moved this."
    ends_in_words = digits.value_span(view, interval) + (digits.value_unit(view) if None not in interval else "")
    name = digits.interval_name(view)
    if sum(rate["compared"] for rate in view.rates) > (1 if view.form == "level" else 2):
        name += " for whichever group is worst"  # so it is not the named group's own
    span = f"{name}, {ends_in_words},"
    low, high = ends(interval)
    if finding["limit"] is None:
        return f"The {name} is {ends_in_words}. {_significance(view)}".rstrip()
    if view.misses(low) and view.misses(high):
        return _of_another_group(view) or f"Chance does not explain this: the whole {span} is past the limit."
    if not (view.misses(low) or view.misses(high)):
        significant = _significance(view) if _is_significant(finding) else ""
        return f"The whole {span} is within the limit. {significant}".rstrip()
    if finding["verdict"] == "undecided":
        return f"The {span} crosses the limit, so the data cannot settle this."
    other = "pass" if finding["verdict"] == "fail" else "fail"
    return f"The {span} crosses the limit, so another sample could {other}. {_significance(view)}".rstrip()


def could_be_chance(view: View, rate: Json) -> bool:
    """Whether a group's own interval reaches back within the limit."""
    interval = rate["interval" if view.form == "level" else "comparison_interval"]
    return bool(interval) and not all(is_past_limit(view, end) for end in ends(interval))


def _of_another_group(view: View) -> str:
    """A failure can be sure though the worst group's is not, if that group is small and a larger one fails too."""
    key = "interval" if view.form == "level" else "comparison_interval"
    failing = [rate for rate in view.rates if flag(view, rate) and rate[key]]
    sure = [rate["group"] for rate in failing if not could_be_chance(view, rate)]
    if not (sure and view.worst in failing and view.worst and view.worst["group"] not in sure):
        return ""
    own = f"{digits.interval_name(view)}, {digits.value_span(view, view.worst[key])}"
    others = joined([view.who(group) for group in sure], most=4)
    return f"That group's own {own}, crosses the limit. But for {others}, chance does not explain the failure."


def _is_significant(finding: Json) -> bool:
    return finding["p_value"] is not None and finding["p_value"] < 1 - finding["interval_level"]


def _significance(view: View) -> str:
    """The finding's p-value is the surest pair's, as a bound that allows for every comparison. It is no frequency."""
    finding = view.finding
    if finding["p_value"] is None:
        return ""
    if not _is_significant(finding):
        if any(_is_significant({**finding, "p_value": rate["p_value"]}) for rate in view.rates):
            return "Among so many comparisons, the difference is not statistically significant: it could be chance."
        return "The difference is not statistically significant: it could be chance."
    if sum(rate["compared"] for rate in view.rates) <= 2 and (view.is_binary or not view.series[1:]):
        chance = digits.p_value(finding["p_value"])
        is_bound = view.is_rounded or chance.startswith("<")
        return f"The difference is statistically significant (p {'<' if is_bound else '='} {chance.removeprefix('<')})."
    groups = _significant_groups(view)
    if not groups:
        return "Some of the groups differ by more than chance would explain."
    clause = f"statistically significant for {joined([view.who(group) for group in groups])}"
    worst = view.worst
    if sum(rate["compared"] for rate in view.rates) <= 2 or (worst and groups == [worst["group"]]):
        return "The difference is statistically significant."
    if worst and worst["p_value"] is not None and worst["group"] not in groups:
        return f"That group's difference could be chance, but the difference is {clause}."
    return f"The difference is {clause}."


def _significant_groups(view: View) -> list[str]:
    """Return the groups that differ by more than chance, allowing for every pair and label."""
    finding = view.finding
    others = sum(rate["compared"] for rate in view.rates) - 1
    pairs = others if finding["reference"] else others * (others + 1) / 2
    tests = pairs * (1 if view.is_binary else len(view.series))
    tested = (rate for rate in finding["rates"] if rate["p_value"] is not None)
    return list(dict.fromkeys(r["group"] for r in tested if r["p_value"] * tests < 1 - finding["interval_level"]))
