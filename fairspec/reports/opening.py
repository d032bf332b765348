"""The sentence that a finding opens with: who, compared with whom, what happened, by how much, and the limit."""

from collections.abc import Iterator
from operator import itemgetter

from fairspec.core.wording import capital, figure, named
from fairspec.reports import digits, names
from fairspec.reports.terms import Json, joined
from fairspec.reports.views import View

MOST_GROUPS_LISTED = 3
_SAME = 1e-9


def opening(view: View) -> str:
    """Say who, compared with whom, what happened and by how much; then the limit."""
    return " ".join(filter(None, [event(view), _rough_range(view), _limit(view)]))


def _rough_range(view: View) -> str:
    if not (rough := digits.rough_ends(view, view.named)):
        return ""
    span = digits.own_span(view, rough, digits.value_unit(view))
    return f"As figures are rounded to protect a few people, the exact value may be anywhere from {span}."


def event(view: View) -> str:
    clause = _clause(view) if view.finding["applies"] else "the rule does not apply"
    return capital(", ".join([*_settings(view), f"{clause}."]))


def _settings(view: View) -> Iterator[str]:
    """Yield the phrases that say which people and which decisions the finding is about."""
    finding, terms = view.finding, view.terms
    decision = finding["decision"]
    for name, value in finding["parts"].items():
        if decision and value == decision["name"] and name.lower() == decision["kind"]:
            yield _decision(decision)
        elif finding["per_period"]:
            yield f"{'on' if name == 'day' else 'in'} {value}"
        else:
            yield f"for the {terms.column(name)} {named(value)}"
    if names.restriction(view):
        yield f"where {names.restriction(view)}"
    if finding["estimates"]:
        yield "as estimated from each person's probable group"
    if finding["value"] is not None and finding["given"]:
        yield f"among {terms.noun('person')} with the same {names.controls(view)}"
    if finding["value"] is not None and finding["adjusting"]:
        yield f"after adjusting for {names.controls(view)}"


def _decision(decision: Json) -> str:
    if decision["kind"] == "stage":
        return "over all the stages" if decision["overall"] else f"at the {named(decision['name'])} stage"
    return "with the current decisions" if decision["name"] == "current" else f"with {named(decision['name'])}"


def _clause(view: View) -> str:
    finding, rate = view.finding, view.named
    if view.only_lists and 0 < len(view.rates) <= MOST_GROUPS_LISTED:
        figures = [f"{digits.own_figure(view, one)} for {view.who(one['group'])}" for one in view.rates]
        return f"the {names.term(view, view.rates[0])} is {joined(figures)}"
    if view.only_lists and (spread := _range_of_figures(view)):
        return spread
    if view.is_hidden:
        reason = f"it would give away a figure for fewer than {view.terms.counted(finding['hide_below'])}"
        return f"the {names.measure(view)} is hidden, as {reason}"
    if finding["value"] is None:
        return f"the {names.measure(view)} could not be measured"
    if subgroup := finding["details"].get("sets_value"):
        return _of_subgroup(view, subgroup)
    if finding["pair"] and not finding["rates"]:
        return _of_pair(view, finding["pair"])
    if rate is None:
        return _of_everyone(view)
    if view.form == "level":
        return _level(view, rate)
    return f"{_comparison(view, rate)} ({_figures(view, rate)}){_upshot(view, rate)}"


def _range_of_figures(view: View) -> str:
    """For a rule that has no limit, so that no group is the worst."""
    measured = sorted(
        (rate for rate in view.rates if rate["compared"] and rate["rate"] is not None), key=itemgetter("rate")
    )
    if not measured[1:] or any(rate["hidden"] and rate["compared"] for rate in view.rates):
        return ""
    low, high = (
        f"{digits.own_figure(view, rate)} for {view.who(rate['group'])}" for rate in (measured[0], measured[-1])
    )
    return f"the {names.term(view, measured[0])} ranges from {low} to {high}"


def amount_of(view: View, value: float | None = None) -> str:
    value = view.finding["value"] if value is None else value
    return digits.rough_value(view, value) + digits.value_unit(view)


def _of_everyone(view: View) -> str:
    """For a value that no pair of groups sets. What was not measured could only make it worse."""
    finding = view.finding
    is_open = digits.value_span(view, [finding["lower"]] * 2) != digits.value_span(view, [finding["upper"]] * 2)
    side = {finding["lower"]: "at least ", finding["upper"]: "at most "}.get(finding["value"], "")
    size = f"{side}{amount_of(view)} in this data" if is_open and side else amount_of(view)
    clause = f"the {names.measure(view)} is {size}"
    largest = next((part for part in finding["details"].get("by_group", ()) if part["share"] > _SAME), None)
    return f"{clause}, with the largest part among {view.who(largest['name'])}" if largest else clause


def _of_pair(view: View, pair: Json) -> str:
    """For a criterion that has a figure for each pair of groups, and none for a group alone."""
    who = view.who(pair["group"])
    groups = f"between {who} and {view.who(pair['against'])}" if pair["against"] else f"for {who}"
    return f"the {names.measure(view)} is {amount_of(view)}, {groups}"


def _of_subgroup(view: View, subgroup: Json) -> str:
    unit = subgroup_unit(view)
    own, everyone = (figure(subgroup[key], unit) for key in ("rate", "everyone"))
    who = f"{view.terms.noun('person')} for whom {subgroup_words(view, subgroup)}"
    figures = f"their {names.term(view)} is {own}, against {everyone} for everyone"
    size = f", a {view.form} of {amount_of(view)}" if view.form != "level" else ""
    return f"the worst subgroup is {who}: {figures}{size}"


def subgroup_unit(view: View) -> str:
    is_number = "of" in view.finding["arguments"] or "error" in view.finding["term"]
    return "number" if is_number else "share" if view.form == "ratio" else str(view.finding["unit"])


def subgroup_words(view: View, subgroup: Json) -> str:
    tests = [test for test in subgroup["where"].split(" and ") if not test.endswith(" != blank")]
    return view.terms.condition(" and ".join(tests))


def _level(view: View, rate: Json) -> str:
    term = names.term(view, rate)
    if not view.finding["across"]:
        return f"the {term} is {amount_of(view)}"
    extreme = "lowest" if view.better > 0 else "highest"
    return f"the {extreme} {term} is {amount_of(view)}, for {view.who(rate['group'])}"


def compared_groups(view: View, rate: Json) -> tuple[str, str]:
    """Return the group that a sentence is about, and then the one that it is compared with."""
    return (rate["against"], rate["group"]) if view.is_turned else (rate["group"], rate["against"])


def _comparison(view: View, rate: Json) -> str:
    who, whom = map(view.who, compared_groups(view, rate))
    is_lower = (rate["rate"] < rate["against_rate"]) != view.is_turned
    if view.finding["adjusting"] and not view.is_turned:
        whom = f"similar members of {whom}" if whom.startswith("the ") else f"similar {whom}"
    if view.is_stage and not (view.is_overall or view.finding["reference"]):
        whom += ", the highest at that stage"
    action = _action(view, rate, who) if view.is_selection(rate) else ""
    subject = f"the {names.term(view, rate)} for {who}"
    counts = names.counted_among(view, rate)
    if counts and counts[1] and names.is_of_the_other_label(view, rate):
        subject = f"among those {counts[1]}, the share {counts[0]} for {who}"
    if abs(rate["rate"] - rate["against_rate"]) <= _SAME:
        as_often = f"{who} {action} as often as {whom}"
        return as_often if action else f"{subject} is the same as for {whom}"
    if view.form == "ratio" and not view.is_relative_gap:
        amount = amount_of(view)
        return (
            f"{who} {action} at {amount} of the rate of {whom}"
            if action
            else f"{subject} is {amount} of that for {whom}"
        )
    # Under `above reference` the value is 0 if every group is below, and the sentence still tells the true gap.
    amount = amount_of(view, rate["ratio"] if view.is_relative_gap else abs(rate["difference"])).replace("-", "")
    if view.is_standardised:
        amount = digits.in_column_unit(view, abs(rate["rate"] - rate["against_rate"]))
    often = f"{'less' if is_lower else 'more'} often than {whom}"
    if action.endswith("`"):  # the label may be a number, which must not run into the amount
        return f"{who} {action} {often}, by {amount}"
    if action:
        return f"{who} {action} {amount} {often}"
    return f"{subject} is {amount} {'lower' if is_lower else 'higher'} than for {whom}"


def _action(view: View, rate: Json, who: str) -> str:
    if view.is_stage:
        return "passed"
    if verb := view.terms.verb(rate["label"]):
        return f"{'was' if who.startswith('the ') else 'were'} {verb}"
    return f"received the decision {rate['of'].removeprefix('rate of prediction ')}"


def _figures(view: View, rate: Json) -> str:
    """The two figures that give the value."""
    base = next(other for other in view.rates if other["group"] == rate["against"])
    theirs = digits.own_figure(view, {**base, "rate": rate["against_rate"]})
    own = digits.own_figure(view, rate)
    if view.is_turned:
        return f"{theirs} against {own}"
    return f"{own} against {'an expected ' if rate['expected'] is not None else ''}{theirs}"


def _upshot(view: View, rate: Json) -> str:
    """What the two figures come to, where the comparison leaves that unsaid."""
    if view.is_standardised:
        return f", which is {amount_of(view, abs(rate['difference']))}"
    if view.harms_the_highest and not view.is_turned:
        return f", so the worse figure is that for {view.who(rate['against'])}"
    return ""


def _limit(view: View) -> str:
    finding = view.finding
    if finding["limit"] is None or not finding["applies"]:
        return ""
    bound = digits.bound(view)
    is_ceiling = bound.startswith(("at most", "less"))
    verb = "advises" if finding["severity"] == "warn" else "allows" if is_ceiling else "requires"
    if bound.endswith(("lower", "higher")):
        size, _, side = bound.rpartition(" ")
        is_that_way = view.named and digits.shown_value(view).endswith(side)
        bound = f"a gap of {size} in that direction" if is_that_way else f"a group's figure to be {bound}"
    elif view.form == "gap":
        bound = f"a gap of {bound}"
    if finding["details"].get("deviation"):
        bound += f", or {digits.of_deviations(view, finding['limit'])}"
    is_moved = view.is_waived and finding["waiver"]["limit"] != finding["waiver"]["rule_limit"]
    sentence = f"{'Under a waiver, the' if is_moved else 'The'} policy {verb} {bound}."
    if view.rounds_across_limit:
        exact = "breaks" if finding["observed"] == "fail" else "meets"
        sentence += f" These figures are rounded, and the exact value {exact} that limit."
    return sentence
