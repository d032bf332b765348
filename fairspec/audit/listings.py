"""A report's figures, laid out as tables that a reader could subtract from each other."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from fairspec.audit.report import Finding
from fairspec.audit.scopes import Scope
from fairspec.core.text import fold
from fairspec.language.policy import Policy
from fairspec.measure.measurement import GroupRate

_COST_OF_A_PAIR = 10  # to round a group that sets a value is to round the value
_COST_OF_A_HEADLINE = 100  # and a value for everyone matters more than that of one part
NEVER_ROUNDED = 10**9  # a search's figures, and those of a rule that hides nothing: a cube avoids them if any can
_PERIODS = ("day", "week", "month", "quarter", "year")
_CONDITIONAL = " among people with "

Values = tuple[str, ...]
_Subject = tuple[str, str, frozenset[str]]


@dataclass(eq=False)
class Figures:
    """What a table shows of one group. `places` are indices into the findings and their rates."""

    values: Mapping[str, str]
    places: list[tuple[int, int]] = field(default_factory=list)
    people: float = 0
    cost: int = 1
    is_hidden: bool = False
    is_rounded: bool = False

    @property
    def is_exact(self) -> bool:
        return not (self.is_hidden or self.is_rounded)


@dataclass(eq=False)
class Listing:
    """One rule's figures for every group and part. `columns` are all that its groups, parts and condition read.

    Figures can be subtracted from each other if they have one `measure`. `among` is empty if they are of everyone.
    For a mean, `amounts` are the columns that its amount is the sum of.
    """

    measure: str
    among: str
    amounts: frozenset[str]
    dimensions: Values
    columns: frozenset[str]
    hide_below: int
    whole: Scope
    """The scope of all the rule's parts."""
    has_counts: bool = False
    """Whether the criterion adds a table of its own by group, such as of events."""
    cells: dict[Values, Figures] = field(default_factory=dict)
    _indices: dict[Values, dict[Values, list[Figures]]] = field(default_factory=dict)

    @property
    def is_later_stage(self) -> bool:
        return self.among.startswith("stage ")

    def having(self, values: Mapping[str, str]) -> list[Figures]:
        """Return the cells that agree with these values on the dimensions that both have. The cheapest are first."""
        shared = tuple(name for name in self.dimensions if name in values)
        if shared not in self._indices:
            self._indices[shared] = defaultdict(list)
            for cell in sorted(self.cells.values(), key=lambda cell: (cell.is_hidden, cell.cost, -cell.people)):
                self._indices[shared][tuple(cell.values[name] for name in shared)].append(cell)
        return self._indices[shared].get(tuple(values[name] for name in shared), [])


def listings_of(findings: Sequence[Finding], policy: Policy, scopes: Sequence[Scope]) -> list[Listing]:
    """Each finding is that of the scope in the same place."""
    found: dict[object, Listing] = {}
    for finding_n, (finding, scope) in enumerate(zip(findings, scopes, strict=True)):
        kind = finding.decision.kind if finding.decision else None
        parts = {fold(name): value for name, value in finding.parts.items() if fold(name) != kind}
        across = [fold(name) for name in finding.across]
        tested = _words(re.sub(r"\S+ != blank", "", finding.where or ""))  # that tells no two groups apart
        for subject, values in _of_search(finding, policy):
            listing = Listing(*subject, tuple(values), _columns(values, policy), finding.hide_below, scope.whole)
            listing.cells[tuple(values.values())] = Figures(values, cost=NEVER_ROUNDED)
            found[listing] = listing
        has_counts = _has_counts(finding)
        subjects = {name: _subject(finding, name, policy) for name in {rate.of for rate in finding.rates}}
        for rate_n, rate in enumerate(finding.rates if finding.estimates is None else ()):
            if not (rate.hidden or rate.among):
                continue
            values = parts | dict(zip(across, rate.group.split(" × ", len(across) - 1)))
            if (key := (finding.rule, finding.across, subjects[rate.of])) not in found:
                columns = _columns([*values, *tested], policy)
                found[key] = Listing(*key[2], tuple(values), columns, max(1, finding.hide_below), scope.whole)
            found[key].has_counts |= has_counts
            cell = found[key].cells.setdefault(tuple(values.values()), Figures(values))
            cell.places.append((finding_n, rate_n))
            cell.people = rate.people or rate.among or 0
            cell.is_hidden |= rate.hidden
            cell.cost = max(cell.cost, _cost(finding, rate))
        if finding.details.get("deviation") and finding.rates:
            subject, columns = subjects[finding.rates[0].of], _columns([*parts, *tested], policy)
            listing = Listing(*subject, tuple(parts), columns, finding.hide_below, scope.whole)
            listing = found.setdefault((finding.rule, finding.across, subject, "deviation"), listing)
            listing.cells[tuple(parts.values())] = _of_deviation(finding, finding_n, parts)
    return list(found.values())


def _words(condition: str) -> list[str]:
    return [fold(word.strip('"')) for word in re.findall(r'"[^"]*"|[^\s=!<>()\[\],]+', condition)]


def _columns(names: Iterable[str], policy: Policy) -> frozenset[str]:
    return frozenset(column_of(name, policy) for name in names)


def _of_search(finding: Finding, policy: Policy) -> Iterator[tuple[_Subject, dict[str, str]]]:
    """Yield the subject and the values of each subgroup that a search names, and of everyone."""
    for subgroup in filter(None, [*finding.subgroups, finding.details.get("sets_value")]):
        terms = re.findall(r'("[^"]*"|\S+) == ("[^"]*"|\S+)', subgroup["where"])
        for values in ({}, {fold(name.strip('"')): value.strip('"') for name, value in terms}):
            yield _subject(finding, subgroup["of"], policy), values


def _of_deviation(finding: Finding, finding_n: int, parts: Mapping[str, str]) -> Figures:
    """Everyone's standard deviation is a total too: each group's interval gives its share of the squares.

    Every gap is divided by it, so it is rounded only with all the groups.
    """
    shown = {(finding_n, rate_n): rate for rate_n, rate in enumerate(finding.rates) if rate.rate is not None}
    return Figures(parts, list(shown), cost=1 + sum(_cost(finding, rate) for rate in shown.values()))


def _has_counts(finding: Finding) -> bool:
    tables = () if finding.adjusting else finding.details.get("tables", ())
    return any(column["name"] == "Group" for table in tables for column in table["columns"])


def _subject(finding: Finding, series: str, policy: Policy) -> _Subject:
    """Return a series' measure, whom it is among, and its amounts. All rates of the same decisions are one measure."""
    if series.startswith("mean of ") and "of" in finding.arguments:
        return "mean", "", _amounts(finding.arguments["of"], policy)
    if not series.startswith("rate of "):
        return series, "", frozenset()
    among = series.partition(_CONDITIONAL)[2]
    decision = finding.decision
    if decision and decision.kind == "stage" and decision.position and not decision.overall:
        among = f"stage {decision.name}"
    is_candidate = decision and decision.kind == "candidate" and decision.name != "current"
    return f"rates of {decision.name}" if decision and is_candidate else "rates", among, frozenset()


def _amounts(name: str, policy: Policy) -> frozenset[str]:
    terms = policy.column(name)
    if not (terms and terms.sum):
        return frozenset([fold(name)])
    return frozenset(amount for part in terms.sum for amount in _amounts(part, policy))


def _cost(finding: Finding, rate: GroupRate) -> int:
    pair = finding.pair
    if not finding.hide_below:
        return NEVER_ROUNDED
    if not (pair and rate.group in (pair.group, pair.against)):
        return 1
    cost = _COST_OF_A_PAIR if finding.parts else _COST_OF_A_HEADLINE
    return cost if finding.limit is None else 2 * cost


def column_of(name: str, policy: Policy) -> str:
    """Return the column that a name is read from, so that two groupings of one column are known to overlap."""
    if group := policy.group(name):
        return fold(group.column)
    if fold(name) in _PERIODS and policy.data and policy.data.time:
        return fold(policy.data.time)
    return fold(name)


def are_related(own: Listing, other: Listing, listings: Sequence[Listing]) -> bool:
    """Rates among different people can be subtracted only where a third rate is among them all.

    A criterion's own counts can be subtracted from another's, and from those behind a rate.
    """
    if own.measure != other.measure:
        return all(listing.has_counts or listing.measure == "rates" for listing in (own, other))
    if own.among == other.among:
        return True
    kinds = {listing.among for listing in listings if listing.measure == own.measure}
    if own.is_later_stage or other.is_later_stage:
        return not own.among
    return bool(other.among) and "" in kinds and len(kinds) > 2
