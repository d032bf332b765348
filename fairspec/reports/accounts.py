"""Sentences that account for every row and every person: who was read, who was used, and who was left out."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from fairspec.core.wording import capital, named
from fairspec.diagnostics import listing
from fairspec.reports.terms import Json, Terms

_NO_TERMS = Terms({}, {})
_UNKNOWN = "unknown "
_UNMET = re.compile(r"not (`+) ?(.*?) ?\1", re.DOTALL)


def rows_sentences(account: Json, terms: Terms = _NO_TERMS) -> list[str]:
    """Return how many were read and used, and a sentence for each reason why some were not."""
    everyone = account["people"] + sum(part["people"] for part in account["left_out"])
    whole = amount(account["read"], everyone, terms)
    if not account["left_out"]:
        return [f"The data has {whole}."]
    used = amount(account["used"], account["people"], terms)
    return [f"The data has {whole}, and this report uses {used}.", *left_out_sentences(account["left_out"], terms)]


def source_sentences(data: Json, terms: Terms) -> Iterator[str]:
    """Say which rows of its table a policy reads, and which of them a join found no match for."""
    if data.get("where"):
        others = f" Other rows, which were not read: {data['other_rows']:,}." if data.get("other_rows") else ""
        yield f"The data is the rows of {named(data['name'])} where {terms.condition(data['where'])}.{others}"
    for join in data.get("joins", ()):
        count = join["unmatched"]
        place = f"match in {named(join['table'])}, by {listing(join['keys'])}"
        if count:
            rows = terms.counted(count, "row")
            yield f"{rows} {'has' if count == 1 else 'have'} no {place}. There, the columns of that table are blank."
        else:
            yield f"Every {terms.noun('row', 1)} has a {place}."


def known_groups(findings: Sequence[Json], terms: Terms) -> Iterator[str]:
    """Some audits must state how many people's group is unknown, even if that is none."""
    reported = [finding for finding in findings if finding["severity"] == "report" and not finding["estimates"]]
    unknown = {
        name
        for finding in findings
        for part in finding["rows"]["left_out"]
        if part["reason"].startswith(_UNKNOWN) and len(finding["across"]) == 1
        for name in finding["across"]
    }
    alone = [finding["across"][0] for finding in reported if len(finding["across"]) == 1 and not finding["where"]]
    if known := [terms.column(name) for name in dict.fromkeys(alone) if name not in unknown]:
        yield f"Nobody is left out for an unknown {' or '.join(known)}."


def percentile_sentences(values: Mapping[str, float], terms: Terms) -> Iterator[str]:
    """A key is a column for a median, and otherwise goes on with which percentile it is."""
    for key, value in values.items():
        name, is_before, _ = key.partition(", before --where")
        found = re.fullmatch(r"(.*), p(?:ercentile\()?([\d.]+)\)?", name)
        kind, column = (f"Percentile {found[2]}", found[1]) if found else ("The median", name)
        among = " among all the rows" if is_before else ""
        yield f"{kind} of {terms.own('columns', column) or named(column)}{among} is {value:,.10g}."


def amount(rows: int, people: float, terms: Terms) -> str:
    """Such as "60 patients in 180 stays". Rows are not mentioned where each is one person."""
    if rows != people:
        return f"{terms.counted(people)} in {terms.counted(rows, 'row')}"
    return terms.counted(rows, terms.head)


def left_out_sentences(parts: Iterable[Json], terms: Terms) -> Iterator[str]:
    for part in parts:
        rows, people = part["rows"], part["people"]
        is_of_counts = rows < people  # how many rows of a table of counts is of no interest
        who = (
            terms.counted(people)
            if is_of_counts
            else amount(rows, people, terms)
            if people
            else terms.counted(rows, "row")
        )
        yield capital(
            f"{who} {'was' if (people or rows) == 1 else 'were'} left out because {_why(part['reason'], terms)}."
        )


def left_out_by_rule(findings: Sequence[Json], report: Json) -> list[Json]:
    """Return who is left out of a rule's findings, in all, beyond those whom the whole report leaves out."""
    told = {part["reason"] for part in report["rows"]["left_out"]}
    totals: dict[str, dict[str, float]] = {}
    for finding in findings:
        if finding["decision"] and finding["decision"]["position"]:
            continue  # a later stage or candidate covers the same rows again
        for part in finding["rows"]["left_out"]:
            if part["reason"] not in told and not part["reason"].startswith("another "):
                total = totals.setdefault(part["reason"], {"rows": 0, "people": 0})
                total["rows"] += part["rows"]
                total["people"] += part["people"]
    return [{"reason": reason, **total} for reason, total in totals.items()]


def outside_periods(findings: Sequence[Json], terms: Terms) -> Iterator[str]:
    """Account for those who are in none of a rule's periods, as under `last 6`."""
    first = findings[0]["rows"]
    rows = first["read"]
    people = first["people"] + sum(part["people"] for part in first["left_out"])
    for finding in findings:
        own = [part for part in finding["rows"]["left_out"] if not part["reason"].startswith("another ")]
        rows -= finding["rows"]["used"] + sum(part["rows"] for part in own)
        people -= finding["rows"]["people"] + sum(part["people"] for part in own)
    if rows > 0:
        # With an `id`, one person may be in several periods, so only rows add up.
        count, kind = (rows, "row") if "id" in terms.derivation else (people, terms.head)
        span = " to ".join(dict.fromkeys([findings[0]["per"], findings[-1]["per"]]))
        yield f"This check covers {span}. The rest of the data, {terms.counted(count, kind)}, is from other dates."


def _why(reason: str, terms: Terms) -> str:
    if found := _UNMET.fullmatch(reason):
        if column := re.fullmatch(r"(\w+) != blank", found[2]):
            return f"they have no {terms.own('columns', column[1]) or named(column[1])}"
        return terms.unmet_condition(found[2])
    if reason.startswith(_UNKNOWN):
        names = reason.removeprefix(_UNKNOWN).split(" or ")
        return f"their {' or '.join(map(terms.column, names))} is unknown"
    return f"of {reason.removeprefix('of ')}"
