"""What a report rests on: its data in words, and its policy in the policy's own syntax."""

import re
from collections.abc import Iterator, Sequence

from fairspec.core.wording import as_written, named
from fairspec.diagnostics import listing
from fairspec.documents.model import Block, Bullets, Facts, Paragraph, Section
from fairspec.guards.table import GUARDS
from fairspec.reports import accounts, syntax
from fairspec.reports.checks import Check, titles
from fairspec.reports.terms import Json, Terms

_FOR_WHOM = (
    "This appendix is for whoever maintains the policy, and adds no finding. It repeats each check in the policy's own "
    "syntax."
)
_OF_DERIVATION = "These lines of the policy say how it reads the data."


def data_section(report: Json) -> Section:
    return Section("The data", [Bullets(list(about_the_data(report)))])


def about_the_data(report: Json) -> Iterator[str]:
    """Yield the sentences that qualify every verdict: the rows used, what is assumed, and the guards lifted."""
    terms = Terms.of(report)
    yield from accounts.rows_sentences(report["rows"], terms)
    yield from _what_a_row_is(terms)
    yield from _results(terms)
    yield from accounts.source_sentences(report["data"], terms)
    yield from accounts.known_groups(report["findings"], terms)
    yield from accounts.percentile_sentences(report["medians"], terms)
    yield from dict.fromkeys(filter(None, (finding["details"].get("assumption") for finding in report["findings"])))
    if report["accepted"]:
        yield guards_lifted(report)
        lifted = (GUARDS[name] for name in report["accepted"] if name in GUARDS)
        yield from (f"The guard {named(guard.name)} looks for this mistake: {guard.test}" for guard in lifted)


def guards_lifted(report: Json) -> str:
    accepted = report["accepted"]
    return f"The policy switches off these guards against a false pass: {listing(accepted, len(accepted))}."


def _what_a_row_is(terms: Terms) -> Iterator[str]:
    if "count" in terms.derivation:
        yield f"The data is a table of counts, so each row stands for a number of {terms.noun(terms.head)}."
    elif terms.head == "row":
        yield (
            f"The data does not say which {terms.noun('row')} are of the same {terms.noun('person', 1)}, so each "
            f"{terms.noun('row', 1)} is counted as one {terms.noun('person', 1)}."
        )


def _results(terms: Terms) -> Iterator[str]:
    """Say what the decision and the outcome are, as a table may know them only by their labels."""
    if decision := terms.derivation.get("prediction"):
        yield f"The decision is {_source(decision, terms, is_decision=True)}."
    if outcome := terms.derivation.get("outcome"):
        yield f"The outcome, which is what really happened, is {_source(outcome, terms, is_decision=False)}."
    if (favourable := terms.derivation.get("favourable")) and not terms.verb(favourable):
        yield f"The decision that benefits a {terms.noun('person', 1)} is {named(favourable)}."


def _source(text: str, terms: Terms, *, is_decision: bool) -> str:
    """Word a column, or a chain such as `yes if risk >= 0.2 else no`."""
    if text == "argmax(scores)":
        return "the one with the highest score"
    if not (steps := re.findall(r"(.+?) if (.+?) else ", text)):
        return f"in the column {named(text)}"

    def label(word: str) -> str:
        word = word.strip("\"'")
        own = terms.own("labels", word) if is_decision else None
        return f"{named(word)} ({own})" if own else named(word)

    cases = [f"{label(word)} if {terms.condition(test)}" for word, test in steps]
    return f"{', '.join(cases)}, and otherwise {label(text.rpartition(' else ')[2])}"


def policy_section(report: Json, found: Sequence[Check]) -> Section:
    written = Facts([(title, _syntax(check)) for title, check in zip(titles(found), found)], code=True)
    derived = Facts(list(report["derivation"].items()), code=True)
    blocks: list[Block] = [Paragraph(_FOR_WHOM, "note"), written, Paragraph(_OF_DERIVATION, "note"), derived]
    return Section("The policy as it is written", blocks, appendix=True)


def _syntax(check: Check) -> str:
    finding = check.worst.finding
    limit = finding["waiver"]["rule_limit"] if finding["waiver"] and finding["direction"] else finding["limit"]
    bound = ""
    if limit is not None:
        bound = f" {finding['direction'][0] if finding['strict'] else finding['direction']} "
        bound += as_written(limit, finding["unit"])
    return f"{finding['severity']} {check.name}: {syntax.as_written(finding, bound)}"
