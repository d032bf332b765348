"""What a search concludes, in sentences. Each is derived from the record's JSON, as its tables are."""

from collections.abc import Iterator

from fairspec.core.wording import figure, named, percent
from fairspec.repair import headings
from fairspec.reports.terms import Json, Terms

_MOST_IN_SUMMARY = 3


def key_of(finding: Json) -> tuple[object, ...]:
    return finding["rule"], *finding["across"], finding["per"]


def utility_term(record: Json) -> str:
    plainly = record["basis"] == "outcomes" and not record["utility_weights"]
    return "accuracy" if plainly else "utility"


def utility(record: Json, amount: float) -> str:
    return percent(amount) if utility_term(record) == "accuracy" else f"{amount:.4f}"


def change(found: Json, unit: str) -> tuple[str, str]:
    """Return a change and its interval. That of a share is in percentage points."""
    low, high = found["interval"]
    if unit == "share":
        return f"{100 * found['value']:+z.1f} points", f"{100 * low:+z.1f} to {100 * high:+z.1f}"
    return f"{found['value']:+z.3g}", f"{low:+z.3g} to {high:+z.3g}"


def utility_change(record: Json, entry: Json) -> tuple[str, str]:
    return change(entry["utility_change"], "share" if utility_term(record) == "accuracy" else "number")


def has_requirements(record: Json) -> bool:
    return any(finding["severity"] == "require" for finding in record["current"]["findings"])


def opening(record: Json) -> Iterator[str]:
    found = next((entry for entry in record["alternatives"] if entry["name"] == record["found"]), None)
    yield from _found(record, found) if found else _none_found(record)


def _found(record: Json, entry: Json) -> Iterator[str]:
    current = record["current"]
    yield f"Found: {named(entry['name'])} is a less discriminatory alternative. It decides by {entry['decision']}."
    before = {key_of(finding): finding for finding in current["findings"]}
    for finding in [one for one in entry["findings"] if one["standing"] == "fairer"][:_MOST_IN_SUMMARY]:
        yield from _improvement(record, before[key_of(finding)], finding)
    if entry["share"] is not None:
        shares = f"{percent(entry['share'])} of people, where the current model gives it to {percent(current['share'])}"
        yield f"It gives {headings.either(record['share_labels'])} to {shares}."
    amount, interval = utility_change(record, entry)
    yield (
        f"Its {utility_term(record)} is {utility(record, entry['utility'])}, against "
        f"{utility(record, current['utility'])}: a change of {amount}, with a 95% interval of {interval}."
    )
    if has_requirements(record) and entry["verdict"] != "pass":
        yield f"It {'still fails' if entry['verdict'] == 'fail' else 'is undecided on'} the required rules."


def _improvement(record: Json, before: Json, after: Json) -> Iterator[str]:
    figures = f"from {headings.value(before, before['value'])} to {headings.value(after, after['value'])}"
    limit = f", which must be {headings.limit(after)}," if after["limit"] is not None else ""
    yield f"It takes the {headings.subject(after, Terms.of(record))}{limit} {figures}."
    if after["change"]:
        amount, interval = change(after["change"], after["unit"])
        yield f"Chance does not explain that: the change is {amount}, with a 95% interval of {interval}."
    if not ((pair := before["pair"]) and pair["against"]):
        return
    then, now = (pair_rates(finding, pair) for finding in (before, after))
    if then and now:
        yield (
            f"The {after['term'] or 'figure'} of {named(pair['group'])} goes from {then[0]} to {now[0]}, "
            f"and that of {named(pair['against'])} from {then[1]} to {now[1]}."
        )


def pair_rates(finding: Json, pair: Json) -> tuple[str, str] | None:
    """Return the figures of a pair's two groups, if both can be shown."""
    rates = {rate["group"]: rate for rate in finding["rates"] if rate["of"] == pair["of"] and rate["rate"] is not None}
    if pair["group"] not in rates or pair["against"] not in rates:
        return None
    own, other = (figure(rates[g]["rate"], rates[g]["unit"]) for g in (pair["group"], pair["against"]))
    return own, other


def _none_found(record: Json) -> Iterator[str]:
    current, entries = record["current"], record["alternatives"]
    if record["tried"]:
        yield "None found: no option that was tried is a less discriminatory alternative."
    else:
        yield "None found, as there was nothing to try. Name a `candidate`, or the columns that a repair `sees`."
    failing = [one for one in current["findings"] if one["verdict"] == "fail"]
    for finding in failing[:_MOST_IN_SUMMARY]:
        subject, value = headings.subject(finding, Terms.of(record)), headings.value(finding, finding["value"])
        yield f"The current model's {subject} is {value}, and must be {headings.limit(finding)}."
    chance = {key_of(one) for one in record["by_chance"]}
    for finding in [one for one in current["findings"] if key_of(one) in chance][:_MOST_IN_SUMMARY]:
        subject = headings.subject(finding, Terms.of(record))
        yield f"Chance alone could explain the current model's {subject}, so no option can be shown to be fairer in it."
    if best := next((entry for entry in entries if looks_better(record, entry)), None):
        yield why_not(record, best)
    yield "That is what this search showed on this data. It does not show that no alternative exists."


def looks_better(record: Json, entry: Json) -> bool:
    """Whether an option passes where the current model does not, or has a fairer figure in some rule."""
    if entry["verdict"] == "pass" != record["current"]["verdict"]:
        return True
    return any(_is_narrower(finding) for finding in entry["findings"])


def _is_narrower(finding: Json) -> bool:
    if not (finding["standing"] and finding["change"]):  # it compares no groups, or is hidden
        return False
    rises = finding["direction"] == ">=" if finding["direction"] else finding["comparison"] == "ratio"
    return bool(finding["change"]["value"] > 0 if rises else finding["change"]["value"] < 0)


def why_not(record: Json, entry: Json) -> str:
    """Say why an option is not the one that was found."""
    name = named(entry["name"])
    if entry["less_discriminatory"]:
        return f"{name} is less discriminatory too. {named(record['found'])} {_preferred(record, entry)}."
    first, *others = (_shortcoming(record, entry, code) for code in entry["shortcomings"])
    passes = has_requirements(record) and entry["verdict"] == "pass"
    sentence = f"{name} passes the required rules, but {first}." if passes else f"{name} was not chosen: {first}."
    return " ".join([sentence, *(f"Also, {other}." for other in others)])


def _preferred(record: Json, entry: Json) -> str:
    found = next(one for one in record["alternatives"] if one["name"] == record["found"])
    if found["verdict"] == "pass" != entry["verdict"]:
        return "was named since it passes the required rules"
    if entry["utility_change"]["interval"][1] < 0 <= found["utility_change"]["interval"][1]:
        return f"was named since it costs no clear {utility_term(record)}"
    if found["kind"] == "candidate" != entry["kind"]:
        return "was named since it is a candidate as it stands"
    return "was named since it did better on the half of the data that was used to choose"


def _shortcoming(record: Json, entry: Json, code: str) -> str:
    term, own = utility_term(record), utility(record, entry["utility"])
    match code:
        case "other-share":
            wanted = record["favourable_share"]
            target = record["current"]["share_of_everyone"] if wanted == "current" else wanted
            shares = (
                f"{percent(entry['share_of_everyone'])} of all the people, and the search keeps to {percent(target)}"
            )
            return f"it gives {headings.either(record['share_labels'])} to {shares}"
        case "one-label":
            return "it gives nearly everyone the same decision, which meets any parity rule"
        case "low-utility":
            return f"its {term} of {own} is under the floor of {utility(record, record['utility_floor'])}"
        case "levels-down":
            return "it narrows the gap only by lowering a group, with no gain for the one that is worse off"
        case "breaks-a-rule":
            return f"it does worse than the current model in the {' and the '.join(_broken(record, entry))}"
        case "costs-utility":
            return f"its {term} is clearly lower, and its verdict on the required rules is no better"
    return _unclear(record, entry)


def _unclear(record: Json, entry: Json) -> str:
    if not (narrower := list(filter(_is_narrower, entry["findings"]))):
        return "it is no fairer"
    chance = {key_of(one) for one in record["by_chance"]}
    if not (tested := [one for one in narrower if key_of(one) not in chance]):
        return "it is not clearly fairer, since chance alone could explain the current model's gap"
    if all(low <= 0 <= high for low, high in (one["change"]["interval"] for one in tested)):
        return "it is not clearly fairer, since the 95% interval of its gain includes 0"
    return (
        "it is not clearly fairer. Its own 95% interval excludes 0, but a search makes many comparisons, some of which "
        "would do so by luck, and it misses the stricter test that allows for their number"
    )


def _broken(record: Json, entry: Json) -> list[str]:
    passed = {key_of(finding) for finding in record["current"]["findings"] if finding["verdict"] == "pass"}
    return [
        headings.subject(finding, Terms.of(record))
        for finding in entry["findings"]
        if finding["verdict"] != "pass" and (finding["standing"] == "worse" or key_of(finding) in passed)
    ]
