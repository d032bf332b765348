"""What a report says of a finding after its opening: why it is undecided, what else to know, and what to do."""

from collections.abc import Iterator

from fairspec.core.wording import as_written, capital, named
from fairspec.diagnostics import listing
from fairspec.language.vocabulary import NOT_TOLD, mentions
from fairspec.reports import digits, names
from fairspec.reports.adjustments import before_adjusting
from fairspec.reports.certainty import certainty, further_doubt, is_surely_past
from fairspec.reports.groups import flag
from fairspec.reports.terms import EVERYONE, Json, joined
from fairspec.reports.views import View

_MOST_SMALL_GROUPS_DESCRIBED = 3
_TOLD_WITH_CHANCE = ("by-chance", "could-flip", "interval")
_NOT_MEASURED = "Not measured:"
_TOLD_BY_SMALL_GROUPS = "Not measured: fewer than"


def how_sure(view: View) -> str:
    """Say why a finding is undecided, or else how far chance could have moved its value."""
    finding = view.finding
    if finding["verdict"] == "undecided":
        reasons = list(obstacles(view))
        if not reasons and all(note["code"] != "interval" for note in finding["concerns"]):
            reasons = [sentence for sentence in remarks(view) if sentence.startswith(_NOT_MEASURED)]
        if reasons:
            start = "That meets the limit, but the" if finding["observed"] == "pass" else "The"
            return f"{start} check is undecided. {reasons[0]} {further_doubt(view)}".rstrip()
    return certainty(view)


def also_affected(view: View) -> Iterator[str]:
    """Name the other groups that are past the limit. What is sure of the worst group may not be sure of them."""
    if view.finding["verdict"] != "fail":
        return
    yield from _worst_off(view)
    others = [rate for rate in view.rates if rate is not view.worst and flag(view, rate)]
    unsure = [rate for rate in others if not is_surely_past(view, rate)]
    for rates, how in (
        ([rate for rate in others if rate not in unsure], "and clearly so"),
        (unsure, "but perhaps by chance"),
    ):
        sizes = [digits.own_value(view, rate) for rate in rates]
        sizes = [f"a gap of {size.rpartition(' ')[0]}" for size in sizes] if view.is_turned else sizes
        who = joined([f"{view.who(rate['group'])} ({size})" for rate, size in zip(rates, sizes)], most=4)
        if rates and view.harms_the_highest:
            yield f"The {names.form_name(view)} is also past the limit, {how}, in comparison with {who}."
        elif rates:
            yield f"Also past the limit, {how}: {who}."


def _worst_off(view: View) -> Iterator[str]:
    """Against a reference, the group that breaks the limit may be the better off. Then name the one that is worst."""
    rate = view.named
    if rate is None or view.higher_is_worse is None or not view.finding["reference"]:
        return
    if (rate["rate"] > rate["against_rate"]) == view.higher_is_worse:
        return
    judged = [other for other in view.rates if other["compared"] and other["rate"] is not None]
    worst = (max if view.higher_is_worse else min)(judged, key=lambda other: other["rate"])
    figure = f"{view.who(worst['group'])} ({digits.own_figure(view, worst)})"
    yield f"That difference favours {view.who(rate['group'])}. The worst figure is for {figure}."


def obstacles(view: View) -> Iterator[str]:
    """Yield what stands in the way of a pass, other than the value and its interval."""
    finding = view.finding
    small = list(_small_groups(view))
    yield from small
    for note in finding["concerns"]:
        if note["code"] not in _TOLD_WITH_CHANCE and not (small and note["code"] == "small-group"):
            yield note["message"]


def _small_groups(view: View) -> Iterator[str]:
    """Name each group that is too small to judge, with what was measured of it."""
    finding, terms = view.finding, view.counting
    small: dict[str, Json] = {}
    for rate in finding["rates"] if finding["applies"] else ():
        if rate["why_not"] == "too-few":
            small.setdefault(rate["group"], rate)
    if len(small) > _MOST_SMALL_GROUPS_DESCRIBED:
        yield f"These groups are too small to judge, as the policy needs {finding['min_size']:,}: {listing(small)}."
        return
    for rate in small.values():
        who = view.who(rate["group"])
        is_plural = not (who.startswith("the ") or who == EVERYONE)
        among = f" {counts[1]}" if (counts := names.counted_among(view, rate)) and counts[1] else ""
        heads = rate["people"] or rate["among"] or 0
        if rate["hidden"] or heads < finding["min_size"]:
            size = f"fewer than {terms.counted(finding['hide_below'])}" if rate["hidden"] else terms.counted(heads)
            lack = f"{'are too few' if is_plural else 'is too small'} to judge, with {size}{among}"
        else:
            what = f"few {terms.noun('event')}" if "curves" in finding["details"] else "little data"
            lack = f"{'have' if is_plural else 'has'} too {what} to judge"
            if {"id", "weight"} & terms.derivation.keys():
                lack += f", once {'weights' if 'weight' in terms.derivation else 'repeated rows'} are allowed for"
                lack += ", which makes them count as fewer"
        yield f"{capital(who)} {lack}: the policy needs {finding['min_size']:,}.{_measured(view, rate)}"


def _measured(view: View, rate: Json) -> str:
    if rate["rate"] is None:
        return ""
    interval = f", with an interval of {digits.figure_span(view, rate)}" if rate["interval"] else ""
    term = f"adjusted {names.term(view, rate)}" if view.finding["given"] else names.term(view, rate)
    return f" Their {term} is {digits.own_figure(view, rate)}{interval}."


def remarks(view: View) -> Iterator[str]:
    """Yield whatever else a reader should know."""
    finding = view.finding
    if (crude := finding["details"].get("crude")) is not None and view.is_adjusted:
        yield before_adjusting(view, crude)
    notes = [*finding["concerns"], *finding["remarks"]]
    told = {finding.get("summary"), *(note[key] for note in notes for key in ("message", "fix"))}
    names_small = any(rate["why_not"] == "too-few" for rate in finding["rates"])
    for sentence in finding["explanation"]:
        if sentence not in told and not (names_small and sentence.startswith(_TOLD_BY_SMALL_GROUPS)):
            yield _in_own_words(view, sentence)
    for note in finding["remarks"]:
        if note["code"] not in (*_TOLD_WITH_CHANCE, "hidden-value"):
            yield note["message"]
    values = dict.fromkeys(value for rate in view.rates for value in rate["group"].split(" × "))
    if untold := [value for value in values if mentions(value, NOT_TOLD)]:
        yield f"Counted as a group, since the policy does not declare it unknown: {listing(untold)}."


def direction(view: View) -> Iterator[str]:
    """A level says only how far the worst group is off. The criterion's own sentence on it may say which way."""
    if view.form == "level" and view.worst and view.status == "fail":
        start = f"For {view.who(view.worst['group'])},"
        yield from [sentence for sentence in remarks(view) if sentence.startswith(start)][:1]


def _in_own_words(view: View, sentence: str) -> str:
    """A criterion knows its people only by their group, and its controls by their columns."""
    for group in {rate["group"] for rate in view.rates if sentence.startswith(f"For {named(rate['group'])},")}:
        sentence = sentence.replace(named(group), view.who(group), 1)
    for control in view.finding["adjusting"]:
        sentence = sentence.replace(named(control), view.terms.control(control) or named(control))
    return view.terms.reworded(sentence)


def advice(view: View, start: str = "") -> str:
    """Say what to do about a failure. `start` is where to look first, if that is known."""
    if view.status != "fail":
        return ""
    if view.form not in ("gap", "ratio"):
        return (
            "Improve the model. If you decide to keep using it as it is, record an exception (a waiver) in the policy."
        )
    what = "the difference that remains" if view.is_adjusted else "the difference"
    place = f" Start by looking at {start}." if start else ""
    return (
        f"Find and fix the cause of {what}.{place} If the difference is justified, record an exception (a waiver) in "
        "the policy."
    )


def fixes(view: View) -> list[str]:
    """Return the ways to settle what is undecided. A failure stands whatever is done, and a `report` has no verdict."""
    finding = view.finding
    notes = [*(finding["concerns"] if finding["verdict"] == "undecided" else ()), *finding["remarks"]]
    return list(dict.fromkeys(note["fix"] for note in notes if note["fix"]))


def waiver(view: View) -> Iterator[str]:
    """Yield the sentences about the finding's waiver, if it has one."""
    if not (terms := view.finding["waiver"]):
        return
    changes = []
    if not terms["applies"]:
        changes.append("sets the rule aside")
    if terms["limit"] != terms["rule_limit"]:
        before, after = (digits.of_limit(view, terms[key]) for key in ("rule_limit", "limit"))
        changes.append(f"moves the limit from {before} to {after}")
    if terms.get("max_unknown") is not None:
        changes.append(f"allows the group of {as_written(terms['max_unknown'], 'share')} of people to be unknown")
    if terms["exclude_below"] is not None:
        changes.append(f"leaves out groups under {as_written(terms['exclude_below'], 'share')} of people")
    change = joined(changes) or "keeps the limit"
    state = f"A waiver that {change} expired after" if terms["expired"] else f"A waiver {change} until"
    yield f"{state} {terms['until']}. Its owner is {terms['owner']}, and its reason is: “{terms['reason']}”"
    if not (terms["expired"] or view.is_waived):
        yield "The waiver changes nothing in this check, which has no group so small."
    if terms["nearly_voids"] and not terms["expired"]:
        yield "This waiver nearly voids the rule: few values could break the waived limit."
