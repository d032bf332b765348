"""What a report says of one finding: what happened, how sure that is, and what to do next."""

from collections.abc import Iterator

from fairspec.core.wording import as_written, capital, figure, named
from fairspec.diagnostics import listing
from fairspec.language.vocabulary import NOT_TOLD, mentions
from fairspec.reports.groups import flag
from fairspec.reports.terms import EVERYONE, Json, joined
from fairspec.reports.views import View, ends, p_value

MOST_GROUPS_LISTED = 3
_MOST_SMALL_GROUPS_DESCRIBED = 3
_SAME = 1e-9
_TOLD_WITH_CHANCE = ("by-chance", "could-flip", "interval")
_NOT_MEASURED = "Not measured:"
_TOLD_BY_SMALL_GROUPS = "Not measured: fewer than"


def opening(view: View) -> str:
    """Say who, compared with whom, what happened and by how much; then the limit."""
    finding = view.finding
    settings = list(_settings(view))
    if not finding["applies"]:
        return capital(", ".join([*settings, "the rule does not apply."]))
    event = capital(", ".join([*settings, _event(view)]))
    return f"{event}. {_limit(view)}".rstrip()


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
    if view.restriction:
        yield f"where {view.restriction}"
    if finding["estimates"]:
        yield "as estimated from each person's probable group"
    if finding["value"] is not None and finding["given"]:
        yield f"among {terms.noun('person')} with the same {view.controls}"
    if finding["value"] is not None and finding["adjusting"]:
        yield f"after adjusting for {view.controls}"


def _decision(decision: Json) -> str:
    if decision["kind"] == "stage":
        return "over all the stages" if decision["overall"] else f"at the {named(decision['name'])} stage"
    return "with the current decisions" if decision["name"] == "current" else f"with {named(decision['name'])}"


def _event(view: View) -> str:
    finding, rate = view.finding, view.worst
    if view.only_lists and 0 < len(view.rates) <= MOST_GROUPS_LISTED:
        figures = [f"{view.own_figure(one)} for {view.who(one['group'])}" for one in view.rates]
        return f"the {view.term(view.rates[0])} is {joined(figures)}"
    if view.is_hidden:
        reason = f"it would give away a figure for fewer than {view.terms.counted(finding['hide_below'])}"
        return f"the {view.measure} is hidden, as {reason}"
    if finding["value"] is None:
        return f"the {view.measure} could not be measured"
    if subgroup := finding["details"].get("sets_value"):
        return _of_subgroup(view, subgroup)
    if finding["pair"] and not finding["rates"]:
        return _of_pair(view, finding["pair"])
    if rate is None or rate["rate"] is None or abs(finding["pair"]["value"] - finding["value"]) > _SAME:
        return _of_everyone(view)
    if view.form == "level":
        return _level(view, rate)
    if rate["against_rate"] is None or rate["against"] is None:
        return _of_everyone(view)
    return f"{_comparison(view, rate)} ({_figures(view, rate)})"


def _amount(view: View, value: float | None = None) -> str:
    value = view.finding["value"] if value is None else value
    return f"{'about ' if view.is_rounded else ''}{view.value(value)}{view.value_unit()}"


def _of_everyone(view: View) -> str:
    """For a value that no pair of groups sets. What was not measured could only make it worse."""
    finding = view.finding
    is_open = view.value_span([finding["lower"]] * 2) != view.value_span([finding["upper"]] * 2)
    side = {finding["lower"]: "at least ", finding["upper"]: "at most "}.get(finding["value"], "")
    clause = f"the {view.measure} is {side if is_open else ''}{_amount(view)}"
    largest = next((part for part in finding["details"].get("by_group", ()) if part["share"] > _SAME), None)
    return f"{clause}, with the largest part among {view.who(largest['name'])}" if largest else clause


def _of_pair(view: View, pair: Json) -> str:
    """For a criterion that has a figure for each pair of groups, and none for a group alone."""
    who = view.who(pair["group"])
    groups = f"between {who} and {view.who(pair['against'])}" if pair["against"] else f"for {who}"
    return f"the {view.measure} is {_amount(view)}, {groups}"


def _of_subgroup(view: View, subgroup: Json) -> str:
    unit = subgroup_unit(view)
    own, everyone = (figure(subgroup[key], unit) for key in ("rate", "everyone"))
    who = f"{view.terms.noun('person')} for whom {subgroup_words(view, subgroup)}"
    figures = f"their {view.term()} is {own}, against {everyone} for everyone"
    size = f", a {view.form} of {_amount(view)}" if view.form != "level" else ""
    return f"the worst subgroup is {who}: {figures}{size}"


def subgroup_unit(view: View) -> str:
    is_number = "of" in view.finding["arguments"] or "error" in view.finding["term"]
    return "number" if is_number else "share" if view.form == "ratio" else str(view.finding["unit"])


def subgroup_words(view: View, subgroup: Json) -> str:
    tests = [test for test in subgroup["where"].split(" and ") if not test.endswith(" != blank")]
    return view.terms.condition(" and ".join(tests))


def _level(view: View, rate: Json) -> str:
    term = view.term(rate)
    if not view.finding["across"]:
        return f"the {term} is {_amount(view)}"
    extreme = "lowest" if view.better > 0 else "highest"
    return f"the {extreme} {term} is {_amount(view)}, for {view.who(rate['group'])}"


def _comparison(view: View, rate: Json) -> str:
    who, whom = view.who(rate["group"]), view.who(rate["against"])
    is_lower = rate["rate"] < rate["against_rate"]
    action = _action(view, rate, who) if view.is_selection(rate) else None
    subject = f"the {view.term(rate)} for {who}"
    if abs(rate["rate"] - rate["against_rate"]) <= _SAME:
        as_often = f"{who} {action} as often as {whom}"
        return as_often if action else f"{subject} is the same as for {whom}"
    if view.form == "ratio" and not view.is_relative_gap:
        amount = _amount(view)
        return (
            f"{who} {action} at {amount} of the rate of {whom}"
            if action
            else f"{subject} is {amount} of that for {whom}"
        )
    # Under `above reference` the value is 0 if every group is below, and the sentence still tells the true gap.
    amount = _amount(view, rate["ratio"] if view.is_relative_gap else abs(rate["difference"])).replace("-", "")
    if action:
        return f"{who} {action} {amount} {'less' if is_lower else 'more'} often than {whom}"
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
    theirs = view.own_figure({**base, "rate": rate["against_rate"]})
    text = f"{view.own_figure(rate)} against {'an expected ' if rate['expected'] is not None else ''}{theirs}"
    if "deviation" in view.finding["details"]:
        text += f", where one standard deviation is {view.figure(view.finding['details']['deviation'], 'number')}"
    return text


def _limit(view: View) -> str:
    finding = view.finding
    if finding["limit"] is None:
        return ""
    bound = view.bound()
    is_ceiling = bound.startswith(("at most", "less"))
    verb = "advises" if finding["severity"] == "warn" else "allows" if is_ceiling else "requires"
    gap = "a figure that is " if bound.endswith(("lower", "higher")) else "a gap of " if view.form == "gap" else ""
    is_moved = is_waived(finding) and finding["waiver"]["limit"] != finding["waiver"]["rule_limit"]
    return f"{'Under a waiver, the' if is_moved else 'The'} rule {verb} {gap}{bound}."


def how_sure(view: View) -> str:
    """Say why a finding is undecided, or else how far chance could have moved its value."""
    finding = view.finding
    if finding["verdict"] == "undecided":
        reasons = list(obstacles(view))
        if not reasons and all(note["code"] != "interval" for note in finding["concerns"]):
            reasons = [sentence for sentence in remarks(view) if sentence.startswith(_NOT_MEASURED)]
        if reasons:
            return f"This is undecided. {reasons[0]}"
    return _chance(view)


def also_affected(view: View) -> Iterator[str]:
    """Name the other groups that are past the limit."""
    others = [rate["group"] for rate in view.rates if rate is not view.worst and flag(view, rate)]
    if others and view.finding["verdict"] == "fail":
        yield f"Also past the limit: {joined([view.who(group) for group in others], most=4)}."


def _chance(view: View) -> str:
    finding = view.finding
    if finding["value"] is None or not finding["applies"] or (view.only_lists and not finding["census"]):
        return ""
    if finding["census"]:
        return "The data covers everyone, so there is no sampling error."
    if (interval := view.interval) is None:
        return "The data does not show how far chance could have moved this."
    ends_in_words = view.value_span(interval) + (view.value_unit() if None not in interval else "")
    span = f"{view.interval_name}, {ends_in_words},"
    low, high = ends(interval)
    if finding["limit"] is None:
        return f"The {view.interval_name} is {ends_in_words}. {_significance(view)}".rstrip()
    if view.misses(low) and view.misses(high):
        return f"Chance does not explain this: the whole {span} is past the limit."
    if not (view.misses(low) or view.misses(high)):
        significant = _significance(view) if is_significant(finding) else ""
        return f"The whole {span} is within the limit. {significant}".rstrip()
    if finding["verdict"] == "undecided":
        return f"The {span} crosses the limit, so the data cannot settle this."
    other = "pass" if finding["verdict"] == "fail" else "fail"
    return f"The {span} crosses the limit, so another sample could {other}. {_significance(view)}".rstrip()


def is_significant(finding: Json) -> bool:
    return finding["p_value"] is not None and finding["p_value"] < 1 - finding["interval_level"]


def _significance(view: View) -> str:
    """The finding's p-value is the surest pair's, as a bound that allows for every comparison. It is no frequency."""
    finding = view.finding
    if finding["p_value"] is None:
        return ""
    if not is_significant(finding):
        return "The difference is not statistically significant: it could be chance."
    if sum(rate["compared"] for rate in view.rates) <= 2 and (view.is_binary or not view.series[1:]):
        chance = p_value(finding["p_value"])
        is_bound = view.is_rounded or chance.startswith("<")
        return f"The difference is statistically significant (p {'<' if is_bound else '='} {chance.removeprefix('<')})."
    groups = _significant_groups(view)
    if not groups:
        return "Some of the groups differ by more than chance would explain."
    clause = f"statistically significant for {joined([view.who(group) for group in groups])}"
    worst = view.worst
    if worst and groups == [worst["group"]]:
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
    finding, terms = view.finding, view.terms
    small: dict[str, Json] = {}
    for rate in finding["rates"] if finding["applies"] else ():
        if rate["why_not"] == "too-few":
            small.setdefault(rate["group"], rate)
    if len(small) > _MOST_SMALL_GROUPS_DESCRIBED:
        yield f"These groups are too small to judge, as the rule needs {finding['min_size']:,}: {listing(small)}."
        return
    for rate in small.values():
        who = view.who(rate["group"])
        is_plural = not (who.startswith("the ") or who == EVERYONE)
        among = f" {counts[1]}" if (counts := view.counts(rate)) and counts[1] else ""
        heads = rate["people"] or rate["among"] or 0
        if rate["hidden"] or heads < finding["min_size"]:
            size = f"fewer than {terms.counted(finding['hide_below'])}" if rate["hidden"] else terms.counted(heads)
            lack = f"{'are too few' if is_plural else 'is too small'} to judge, with {size}{among}"
        else:
            what = terms.noun("event") if "curves" in finding["details"] else "independent observations"
            lack = f"{'have' if is_plural else 'has'} too few {what} to judge"
        yield f"{capital(who)} {lack}: the rule needs {finding['min_size']:,}.{_measured(view, rate)}"


def _measured(view: View, rate: Json) -> str:
    if rate["rate"] is None:
        return ""
    interval = f", with an interval of {view.figure_span(rate)}" if rate["interval"] else ""
    return f" Their {view.term(rate)} is {view.own_figure(rate)}{interval}."


def remarks(view: View) -> Iterator[str]:
    """Yield whatever else a reader should know."""
    finding = view.finding
    if (crude := finding["details"].get("crude")) is not None and view.is_adjusted:
        worst = "worst " if view.rates[2:] else ""  # it may be that of another group
        yield f"Before adjusting, the {worst}{view.form_name} is {_amount(view, crude)}."
    notes = [*finding["concerns"], *finding["remarks"]]
    told = {finding.get("summary"), *(note[key] for note in notes for key in ("message", "fix"))}
    names_small = any(rate["why_not"] == "too-few" for rate in finding["rates"])
    for sentence in finding["explanation"]:
        if sentence not in told and not (names_small and sentence.startswith(_TOLD_BY_SMALL_GROUPS)):
            yield sentence
    for note in finding["remarks"]:
        if note["code"] not in (*_TOLD_WITH_CHANCE, "hidden-value"):
            yield note["message"]
    values = dict.fromkeys(value for rate in view.rates for value in rate["group"].split(" × "))
    if untold := [value for value in values if mentions(value, NOT_TOLD)]:
        yield f"Counted as a group, since the policy does not declare it unknown: {listing(untold)}."


def advice(view: View) -> str:
    """Say what to do about a failure."""
    if view.status != "fail":
        return ""
    if view.form in ("gap", "ratio"):
        what = "the difference that remains" if view.is_adjusted else "the difference"
        return f"Find what causes {what}. Then remove the cause, or record in a waiver why it is justified."
    return "Improve the model, or record in a waiver why it may be used as it is."


def fixes(view: View) -> list[str]:
    """Return the ways to settle what is undecided. A failure stands whatever is done about them."""
    finding = view.finding
    notes = [*(finding["concerns"] if finding["verdict"] != "fail" else ()), *finding["remarks"]]
    return list(dict.fromkeys(note["fix"] for note in notes if note["fix"]))


def is_waived(finding: Json) -> bool:
    return bool(finding["waiver"]) and not finding["waiver"]["expired"]


def waiver(view: View) -> Iterator[str]:
    """Yield the sentences about the finding's waiver, if it has one."""
    if not (terms := view.finding["waiver"]):
        return
    changes = []
    if not terms["applies"]:
        changes.append("sets the rule aside")
    if terms["limit"] != terms["rule_limit"]:
        changes.append(f"moves the limit from {view.written(terms['rule_limit'])} to {view.written(terms['limit'])}")
    if terms["exclude_below"] is not None:
        changes.append(f"leaves out groups under {as_written(terms['exclude_below'], 'share')} of people")
    change = joined(changes) or "keeps the limit"
    state = f"A waiver that {change} expired after" if terms["expired"] else f"A waiver {change} until"
    yield f"{state} {terms['until']}. Its owner is {terms['owner']}, and its reason is: {terms['reason']}"
    if terms["nearly_voids"] and not terms["expired"]:
        yield "This waiver nearly voids the rule: few values could break the waived limit."
