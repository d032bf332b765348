"""What a report says of one finding: what happened, how sure that is, and what to do next."""

from collections.abc import Iterator

from fairspec.core.wording import as_written, capital, figure, named
from fairspec.diagnostics import listing
from fairspec.language.vocabulary import NOT_TOLD, mentions
from fairspec.reports.reading import Reading, ends, p_value
from fairspec.reports.terms import EVERYONE, Json, joined

MOST_GROUPS_LISTED = 3
_MOST_SMALL_GROUPS_DESCRIBED = 3
_SAME = 1e-9
_TOLD_WITH_CHANCE = ("by-chance", "could-flip", "interval")
_NOT_MEASURED = "Not measured:"
_TOLD_BY_SMALL_GROUPS = "Not measured: fewer than"


def opening(reading: Reading) -> str:
    """Say who, compared with whom, what happened and by how much; then the limit."""
    finding = reading.finding
    settings = list(_settings(reading))
    if not finding["applies"]:
        return capital(", ".join([*settings, "the rule does not apply."]))
    event = capital(", ".join([*settings, _event(reading)]))
    return f"{event}. {_limit(reading)}".rstrip()


def _settings(reading: Reading) -> Iterator[str]:
    """Yield the phrases that say which people and which decisions the finding is about."""
    finding, terms = reading.finding, reading.terms
    decision = finding["decision"]
    for name, value in finding["parts"].items():
        if decision and value == decision["name"] and name.lower() == decision["kind"]:
            yield _decision(decision)
        elif finding["per_period"]:
            yield f"{'on' if name == 'day' else 'in'} {value}"
        else:
            yield f"for the {terms.column(name)} {named(value)}"
    if reading.restriction:
        yield f"where {reading.restriction}"
    if finding["estimates"]:
        yield "as estimated from each person's probable group"
    if finding["value"] is not None and finding["given"]:
        yield f"among {terms.noun('person')} with the same {reading.controls}"
    if finding["value"] is not None and finding["adjusting"]:
        yield f"after adjusting for {reading.controls}"


def _decision(decision: Json) -> str:
    if decision["kind"] == "stage":
        return "over all the stages" if decision["overall"] else f"at the {named(decision['name'])} stage"
    return "with the current decisions" if decision["name"] == "current" else f"with {named(decision['name'])}"


def _event(reading: Reading) -> str:
    finding, rate = reading.finding, reading.worst
    if reading.only_lists and 0 < len(reading.rates) <= MOST_GROUPS_LISTED:
        figures = [f"{reading.own_figure(one)} for {reading.who(one['group'])}" for one in reading.rates]
        return f"the {reading.term(reading.rates[0])} is {joined(figures)}"
    if reading.is_hidden:
        reason = f"it would give away a figure for fewer than {reading.terms.counted(finding['hide_below'])}"
        return f"the {reading.measure} is hidden, as {reason}"
    if finding["value"] is None:
        return f"the {reading.measure} could not be measured"
    if subgroup := finding["details"].get("sets_value"):
        return _of_subgroup(reading, subgroup)
    if finding["pair"] and not finding["rates"]:
        return _of_pair(reading, finding["pair"])
    if rate is None or rate["rate"] is None or abs(finding["pair"]["value"] - finding["value"]) > _SAME:
        return _of_everyone(reading)
    if reading.form == "level":
        return _level(reading, rate)
    if rate["against_rate"] is None or rate["against"] is None:
        return _of_everyone(reading)
    return f"{_comparison(reading, rate)} ({_figures(reading, rate)})"


def _amount(reading: Reading, value: float | None = None) -> str:
    value = reading.finding["value"] if value is None else value
    return f"{'about ' if reading.is_rounded else ''}{reading.value(value)}{reading.value_unit()}"


def _of_everyone(reading: Reading) -> str:
    """For a value that no pair of groups sets. What was not measured could only make it worse."""
    finding = reading.finding
    is_open = reading.value_span([finding["lower"]] * 2) != reading.value_span([finding["upper"]] * 2)
    side = {finding["lower"]: "at least ", finding["upper"]: "at most "}.get(finding["value"], "")
    clause = f"the {reading.measure} is {side if is_open else ''}{_amount(reading)}"
    largest = next((part for part in finding["details"].get("by_group", ()) if part["share"] > _SAME), None)
    return f"{clause}, with the largest part among {reading.who(largest['name'])}" if largest else clause


def _of_pair(reading: Reading, pair: Json) -> str:
    """For a criterion that has a figure for each pair of groups, and none for a group alone."""
    who = reading.who(pair["group"])
    groups = f"between {who} and {reading.who(pair['against'])}" if pair["against"] else f"for {who}"
    return f"the {reading.measure} is {_amount(reading)}, {groups}"


def _of_subgroup(reading: Reading, subgroup: Json) -> str:
    unit = subgroup_unit(reading)
    own, everyone = (figure(subgroup[key], unit) for key in ("rate", "everyone"))
    who = f"{reading.terms.noun('person')} for whom {subgroup_words(reading, subgroup)}"
    figures = f"their {reading.term()} is {own}, against {everyone} for everyone"
    size = f", a {reading.form} of {_amount(reading)}" if reading.form != "level" else ""
    return f"the worst subgroup is {who}: {figures}{size}"


def subgroup_unit(reading: Reading) -> str:
    is_number = "of" in reading.finding["arguments"] or "error" in reading.finding["term"]
    return "number" if is_number else "share" if reading.form == "ratio" else str(reading.finding["unit"])


def subgroup_words(reading: Reading, subgroup: Json) -> str:
    tests = [test for test in subgroup["where"].split(" and ") if not test.endswith(" != blank")]
    return reading.terms.condition(" and ".join(tests))


def _level(reading: Reading, rate: Json) -> str:
    term = reading.term(rate)
    if not reading.finding["across"]:
        return f"the {term} is {_amount(reading)}"
    extreme = "lowest" if reading.better > 0 else "highest"
    return f"the {extreme} {term} is {_amount(reading)}, for {reading.who(rate['group'])}"


def _comparison(reading: Reading, rate: Json) -> str:
    who, whom = reading.who(rate["group"]), reading.who(rate["against"])
    is_lower = rate["rate"] < rate["against_rate"]
    action = _action(reading, rate, who) if reading.is_selection(rate) else None
    subject = f"the {reading.term(rate)} for {who}"
    if abs(rate["rate"] - rate["against_rate"]) <= _SAME:
        as_often = f"{who} {action} as often as {whom}"
        return as_often if action else f"{subject} is the same as for {whom}"
    if reading.form == "ratio" and not reading.is_relative_gap:
        amount = _amount(reading)
        return (
            f"{who} {action} at {amount} of the rate of {whom}"
            if action
            else f"{subject} is {amount} of that for {whom}"
        )
    # Under `above reference` the value is 0 if every group is below, and the sentence still tells the true gap.
    amount = _amount(reading, rate["ratio"] if reading.is_relative_gap else abs(rate["difference"])).replace("-", "")
    if action:
        return f"{who} {action} {amount} {'less' if is_lower else 'more'} often than {whom}"
    return f"{subject} is {amount} {'lower' if is_lower else 'higher'} than for {whom}"


def _action(reading: Reading, rate: Json, who: str) -> str:
    if reading.is_stage:
        return "passed"
    if verb := reading.terms.own("labels", rate["label"]):
        return f"{'was' if who.startswith('the ') else 'were'} {verb}"
    return f"received the decision {rate['of'].removeprefix('rate of prediction ')}"


def _figures(reading: Reading, rate: Json) -> str:
    """The two figures that give the value."""
    base = next(other for other in reading.rates if other["group"] == rate["against"])
    theirs = reading.own_figure({**base, "rate": rate["against_rate"]})
    text = f"{reading.own_figure(rate)} against {'an expected ' if rate['expected'] is not None else ''}{theirs}"
    if "deviation" in reading.finding["details"]:
        text += f", where one standard deviation is {reading.figure(reading.finding['details']['deviation'], 'number')}"
    return text


def _limit(reading: Reading) -> str:
    finding = reading.finding
    if finding["limit"] is None:
        return ""
    bound = reading.bound()
    is_ceiling = bound.startswith(("at most", "less"))
    verb = "advises" if finding["severity"] == "warn" else "allows" if is_ceiling else "requires"
    gap = "a figure that is " if bound.endswith(("lower", "higher")) else "a gap of " if reading.form == "gap" else ""
    is_moved = is_waived(finding) and finding["waiver"]["limit"] != finding["waiver"]["rule_limit"]
    return f"{'Under a waiver, the' if is_moved else 'The'} rule {verb} {gap}{bound}."


def how_sure(reading: Reading) -> str:
    """Say why a finding is undecided, or else how far chance could have moved its value."""
    finding = reading.finding
    if finding["verdict"] == "undecided":
        reasons = list(obstacles(reading))
        if not reasons and all(note["code"] != "interval" for note in finding["concerns"]):
            reasons = [sentence for sentence in remarks(reading) if sentence.startswith(_NOT_MEASURED)]
        if reasons:
            return f"This is undecided. {reasons[0]}"
    return _chance(reading)


def _chance(reading: Reading) -> str:
    finding = reading.finding
    if finding["value"] is None or not finding["applies"] or (reading.only_lists and not finding["census"]):
        return ""
    if finding["census"]:
        return "The data covers everyone, so there is no sampling error."
    if (interval := reading.interval) is None:
        return "The data does not show how far chance could have moved this."
    span = f"{reading.interval_name}, {reading.value_span(interval)},"
    low, high = ends(interval)
    if finding["limit"] is None:
        return f"The {reading.interval_name} is {reading.value_span(interval)}. {_significance(reading)}".rstrip()
    if reading.misses(low) and reading.misses(high):
        return f"Chance does not explain this: the whole {span} is past the limit."
    if not (reading.misses(low) or reading.misses(high)):
        significant = _significance(reading) if is_significant(finding) else ""
        return f"The whole {span} is within the limit. {significant}".rstrip()
    if finding["verdict"] == "undecided":
        return f"The {span} crosses the limit, so the data cannot settle this."
    other = "pass" if finding["verdict"] == "fail" else "fail"
    return f"The {span} crosses the limit, so another sample could {other}. {_significance(reading)}".rstrip()


def is_significant(finding: Json) -> bool:
    return finding["p_value"] is not None and finding["p_value"] < 1 - finding["interval_level"]


def _significance(reading: Reading) -> str:
    """The finding's p-value is the surest pair's, as a bound that allows for every comparison. It is no frequency."""
    finding = reading.finding
    if finding["p_value"] is None:
        return ""
    if not is_significant(finding):
        return "The difference is not statistically significant: it could be chance."
    if sum(rate["compared"] for rate in reading.rates) <= 2 and (reading.is_binary or not reading.series[1:]):
        chance = p_value(finding["p_value"])
        is_bound = reading.is_rounded or chance.startswith("<")
        return f"The difference is statistically significant (p {'<' if is_bound else '='} {chance.removeprefix('<')})."
    groups = _significant_groups(reading)
    if not groups:
        return "Some of the groups differ by more than chance would explain."
    clause = f"statistically significant for {joined([reading.who(group) for group in groups])}"
    worst = reading.worst
    if worst and worst["p_value"] is not None and worst["group"] not in groups:
        return f"That group's difference could be chance, but the difference is {clause}."
    return f"The difference is {clause}."


def _significant_groups(reading: Reading) -> list[str]:
    """Return the groups that differ by more than chance, allowing for every pair and label."""
    finding = reading.finding
    others = sum(rate["compared"] for rate in reading.rates) - 1
    pairs = others if finding["reference"] else others * (others + 1) / 2
    tests = pairs * (1 if reading.is_binary else len(reading.series))
    tested = (rate for rate in finding["rates"] if rate["p_value"] is not None)
    return list(dict.fromkeys(r["group"] for r in tested if r["p_value"] * tests < 1 - finding["interval_level"]))


def obstacles(reading: Reading) -> Iterator[str]:
    """Yield what stands in the way of a pass, other than the value and its interval."""
    finding = reading.finding
    small = list(_small_groups(reading))
    yield from small
    for note in finding["concerns"]:
        if note["code"] not in _TOLD_WITH_CHANCE and not (small and note["code"] == "small-group"):
            yield note["message"]


def _small_groups(reading: Reading) -> Iterator[str]:
    """Name each group that is too small to judge, with what was measured of it."""
    finding, terms = reading.finding, reading.terms
    small: dict[str, Json] = {}
    for rate in finding["rates"] if finding["applies"] else ():
        if rate["why_not"] == "too-few":
            small.setdefault(rate["group"], rate)
    if len(small) > _MOST_SMALL_GROUPS_DESCRIBED:
        yield f"These groups are too small to judge, as the rule needs {finding['min_size']:,}: {listing(small)}."
        return
    for rate in small.values():
        who = reading.who(rate["group"])
        is_plural = not (who.startswith("the ") or who == EVERYONE)
        among = f" {counts[1]}" if (counts := reading.counts(rate)) and counts[1] else ""
        heads = rate["people"] or rate["among"] or 0
        if rate["hidden"] or heads < finding["min_size"]:
            size = f"fewer than {terms.counted(finding['hide_below'])}" if rate["hidden"] else terms.counted(heads)
            lack = f"{'are too few' if is_plural else 'is too small'} to judge, with {size}{among}"
        else:
            what = terms.noun("event") if "curves" in finding["details"] else "independent observations"
            lack = f"{'have' if is_plural else 'has'} too few {what} to judge"
        yield f"{capital(who)} {lack}: the rule needs {finding['min_size']:,}.{_measured(reading, rate)}"


def _measured(reading: Reading, rate: Json) -> str:
    if rate["rate"] is None:
        return ""
    interval = f", with an interval of {reading.figure_span(rate)}" if rate["interval"] else ""
    return f" Their {reading.term(rate)} is {reading.own_figure(rate)}{interval}."


def remarks(reading: Reading) -> Iterator[str]:
    """Yield whatever else a reader should know."""
    finding = reading.finding
    if (crude := finding["details"].get("crude")) is not None and reading.is_adjusted:
        yield f"Before adjusting, the {reading.form_name} is {_amount(reading, crude)}."
    notes = [*finding["concerns"], *finding["remarks"]]
    told = {finding.get("summary"), *(note[key] for note in notes for key in ("message", "fix"))}
    names_small = any(rate["why_not"] == "too-few" for rate in finding["rates"])
    for sentence in finding["explanation"]:
        if sentence not in told and not (names_small and sentence.startswith(_TOLD_BY_SMALL_GROUPS)):
            yield sentence
    for note in finding["remarks"]:
        if note["code"] not in (*_TOLD_WITH_CHANCE, "hidden-value"):
            yield note["message"]
    values = dict.fromkeys(value for rate in reading.rates for value in rate["group"].split(" × "))
    if untold := [value for value in values if mentions(value, NOT_TOLD)]:
        yield f"Counted as a group, since the policy does not declare it unknown: {listing(untold)}."


def advice(reading: Reading) -> str:
    """Say what to do about a failure."""
    if reading.status != "fail":
        return ""
    if reading.form in ("gap", "ratio"):
        what = "the difference that remains" if reading.is_adjusted else "the difference"
        return f"Find what causes {what}. Then remove the cause, or record in a waiver why it is justified."
    return "Improve the model, or record in a waiver why it may be used as it is."


def fixes(reading: Reading) -> list[str]:
    """Return the ways to settle what is undecided. A failure stands whatever is done about them."""
    finding = reading.finding
    notes = [*(finding["concerns"] if finding["verdict"] != "fail" else ()), *finding["remarks"]]
    return list(dict.fromkeys(note["fix"] for note in notes if note["fix"]))


def is_waived(finding: Json) -> bool:
    return bool(finding["waiver"]) and not finding["waiver"]["expired"]


def waiver(reading: Reading) -> Iterator[str]:
    """Yield the sentences about the finding's waiver, if it has one."""
    if not (terms := reading.finding["waiver"]):
        return
    changes = []
    if not terms["applies"]:
        changes.append("sets the rule aside")
    if terms["limit"] != terms["rule_limit"]:
        changes.append(
            f"moves the limit from {reading.written(terms['rule_limit'])} to {reading.written(terms['limit'])}"
        )
    if terms["exclude_below"] is not None:
        changes.append(f"leaves out groups under {as_written(terms['exclude_below'], 'share')} of people")
    change = joined(changes) or "keeps the limit"
    state = f"A waiver that {change} expired after" if terms["expired"] else f"A waiver {change} until"
    yield f"{state} {terms['until']}. Its owner is {terms['owner']}, and its reason is: {terms['reason']}"
    if terms["nearly_voids"] and not terms["expired"]:
        yield "This waiver nearly voids the rule: few values could break the waived limit."
