"""Keeps hidden figures hidden, though a reader adds and subtracts all the others.

A group of fewer than `hide_below` people has no figures. Yet one table's total minus the other groups of another table
would give them back. So each hidden cell gets a hypercube, as in official statistics: a partner value
for some of its dimensions, say `black` for `native`. Moving an amount between the corners, with alternating signs,
changes the hidden cell and no table that lacks one of those dimensions. Every cell that it could change is rounded, so
nothing that is left exact tells whether it happened. Of all the cubes, the one that rounds the least is taken.
"""

import itertools
import re
from collections import defaultdict, deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from fairspec.audit.nesting import nested_names
from fairspec.audit.plan import Question
from fairspec.audit.report import Finding
from fairspec.audit.rounding import rounded, step_for, without_hidden_value
from fairspec.core.text import fold
from fairspec.language.policy import Policy
from fairspec.measure.measurement import GroupRate

_COST_OF_A_PAIR = 10  # to round a group that sets a value is to round the value
_COST_OF_A_HEADLINE = 100  # and a value for everyone matters more than that of one part
_NEVER_ROUNDED = 10**9  # a search's figures, and those of a rule that hides nothing: a cube avoids them if any can
_PARTNERS_TRIED = 3
_PERIODS = ("day", "week", "month", "quarter", "year")
_CONDITIONAL = " among people with "

Values = tuple[str, ...]


@dataclass(eq=False)
class _Figures:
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
class _Listing:
    """One rule's figures for every group and part. `columns` are all that its groups, parts and condition read,
    and those that are nested with one of them.

    Figures can be subtracted from each other if they have one `measure`. `among` is empty if they are of everyone.
    For a mean, `amounts` are the columns that its amount is the sum of.
    """

    measure: str
    among: str
    amounts: frozenset[str]
    dimensions: Values
    columns: frozenset[str]
    hide_below: int
    cells: dict[Values, _Figures] = field(default_factory=dict)
    _indices: dict[Values, dict[Values, list[_Figures]]] = field(default_factory=dict)

    def having(self, values: Mapping[str, str]) -> list[_Figures]:
        """Return the cells that agree with these values on the dimensions that both have. The cheapest are first."""
        shared = tuple(name for name in self.dimensions if name in values)
        if shared not in self._indices:
            self._indices[shared] = defaultdict(list)
            for cell in sorted(self.cells.values(), key=lambda cell: (cell.is_hidden, cell.cost, -cell.people)):
                self._indices[shared][tuple(cell.values[name] for name in shared)].append(cell)
        return self._indices[shared].get(tuple(values[name] for name in shared), [])


def suppress(findings: Sequence[Finding], policy: Policy, questions: Sequence[Question] = ()) -> list[Finding]:
    """Return the findings with whatever would give a hidden figure away rounded, or hidden too. No verdict changes.

    The findings' `questions` let the data show which columns lie within others.
    """
    if not any(rate.hidden for finding in findings for rate in finding.rates):
        return list(findings)
    listings = _listings(findings, policy, nested_names(questions))
    related = {own: [other for other in listings if _are_related(own, other, listings)] for own in listings}
    listing_of = {cell: listing for listing in listings if related[listing][1:] for cell in listing.cells.values()}
    unprotected = deque(
        cell for cell, own in listing_of.items() if cell.is_hidden and not _is_published(cell, own, related[own])
    )
    while unprotected:
        cell = unprotected.popleft()
        for touched in _cheapest_cube(cell, listing_of[cell], related[listing_of[cell]], policy):
            if touched.cost == _NEVER_ROUNDED:
                continue
            touched.is_rounded = True
            is_too_small = any(step_for(findings[at].rates[place]) is None for at, place in touched.places)
            if is_too_small and touched in listing_of:  # it is hidden too, and so needs a cube of its own
                unprotected.append(touched)
    chosen: dict[int, set[int]] = defaultdict(set)
    for listing in listings:
        for finding_n, rate_n in (place for cell in listing.cells.values() if cell.is_rounded for place in cell.places):
            chosen[finding_n].add(rate_n)
    return [
        without_hidden_value(rounded(finding, chosen[at]) if at in chosen else finding)
        for at, finding in enumerate(findings)
    ]


def _listings(findings: Sequence[Finding], policy: Policy, nested: Mapping[str, set[str]]) -> list[_Listing]:
    found: dict[object, _Listing] = {}
    for finding_n, finding in enumerate(findings):
        kind = finding.decision.kind if finding.decision else None
        parts = {fold(name): value for name, value in finding.parts.items() if fold(name) != kind}
        across = [fold(name) for name in finding.across]
        condition = re.sub(r"\S+ != blank", "", finding.where or "")  # that tells no two groups apart
        words = [*across, *parts, *re.findall(r'"[^"]*"|[^\s=!<>()\[\],]+', condition)]
        names = {fold(word.strip('"')) for word in words}
        names |= {other for name in names for other in nested.get(name, ())}
        columns = frozenset(_column(name, policy) for name in names)
        found |= {object(): listing for listing in _of_search(finding, policy)}
        subjects = {name: _subject(finding, name, policy) for name in {rate.of for rate in finding.rates}}
        for rate_n, rate in enumerate(finding.rates if finding.estimates is None else ()):
            if not (rate.hidden or rate.among):
                continue
            subject = subjects[rate.of]
            values = parts | dict(zip(across, rate.group.split(" × ", len(across) - 1)))
            if (key := (finding.rule, finding.across, subject)) not in found:
                found[key] = _Listing(*subject, tuple(values), columns, max(1, finding.hide_below))
            cell = found[key].cells.setdefault(tuple(values.values()), _Figures(values))
            cell.places.append((finding_n, rate_n))
            cell.people = rate.people or rate.among or 0
            cell.is_hidden |= rate.hidden
            cell.cost = max(cell.cost, _cost(finding, rate))
    return list(found.values())


def _of_search(finding: Finding, policy: Policy) -> Iterator[_Listing]:
    """Yield a listing for each subgroup that a search names, and one for everyone."""
    for subgroup in filter(None, [*finding.subgroups, finding.details.get("sets_value")]):
        terms = re.findall(r'("[^"]*"|\S+) == ("[^"]*"|\S+)', subgroup["where"])
        for values in ({}, {fold(name.strip('"')): value.strip('"') for name, value in terms}):
            columns = frozenset(_column(name, policy) for name in values)
            cells = {tuple(values.values()): _Figures(values, cost=_NEVER_ROUNDED)}
            yield _Listing(
                *_subject(finding, subgroup["of"], policy), tuple(values), columns, finding.hide_below, cells
            )


def _subject(finding: Finding, series: str, policy: Policy) -> tuple[str, str, frozenset[str]]:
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
        return _NEVER_ROUNDED
    if not (pair and rate.group in (pair.group, pair.against)):
        return 1
    cost = _COST_OF_A_PAIR if finding.parts else _COST_OF_A_HEADLINE
    return cost if finding.limit is None else 2 * cost


def _column(name: str, policy: Policy) -> str:
    """Return the column that a name is read from, so that two groupings of one column are known to overlap."""
    if group := policy.group(name):
        return fold(group.column)
    if fold(name) in _PERIODS and policy.data and policy.data.time:
        return fold(policy.data.time)
    return fold(name)


def _are_related(own: _Listing, other: _Listing, listings: Sequence[_Listing]) -> bool:
    """Rates among different people can be subtracted only where a third rate is among them all."""
    if own.measure != other.measure:
        return False
    if own.among == other.among:
        return True
    kinds = {listing.among for listing in listings if listing.measure == own.measure}
    if own.among.startswith("stage ") or other.among.startswith("stage "):
        return not own.among
    return bool(other.among) and "" in kinds and len(kinds) > 2


def _is_published(cell: _Figures, own: _Listing, related: Sequence[_Listing]) -> bool:
    """Whether a rule that hides nothing shows the same figure, so that there is nothing left to protect."""
    alike = (other for other in related if (other.among, other.amounts) == (own.among, own.amounts))
    same = (found for other in alike if other.columns == own.columns for found in other.having(cell.values))
    return any(found.values == cell.values and found.cost == _NEVER_ROUNDED for found in same)


def _cheapest_cube(cell: _Figures, own: _Listing, related: Sequence[_Listing], policy: Policy) -> list[_Figures]:
    """Return the exact cells that the cube could change."""
    columns = {name: _column(name, policy) for name in own.dimensions}
    options = []
    for (moved, corners), shifted in itertools.product(_cubes(cell, own), _shifts(own, related)):
        changed = [other for other in shifted if all(columns[name] in other.columns for name in moved)]
        touched = {found for other in changed for corner in corners for found in other.having(corner) if found.is_exact}
        if not touched:
            return []
        options.append(touched)
    cheapest = min(options, key=lambda touched: sum(found.cost for found in touched))
    return sorted(cheapest, key=lambda found: found.places)


def _shifts(own: _Listing, related: Sequence[_Listing]) -> Iterator[Sequence[_Listing]]:
    """Yield the listings that change with the hidden figure, for each way in which it could change.

    A mean changes if one of its amounts grows, or grows at the cost of another, which leaves a sum of both as it was.
    """
    if not own.amounts:
        yield related
    others = sorted({amount for listing in related for amount in listing.amounts} - own.amounts)
    for grown, shrunk in itertools.product(sorted(own.amounts), [None, *others]):
        yield [listing for listing in related if (grown in listing.amounts) != (shrunk in listing.amounts)]


def _cubes(cell: _Figures, own: _Listing) -> Iterator[tuple[Values, list[dict[str, str]]]]:
    """Yield the dimensions and the corners of some cubes with people in each corner. The first is the cell alone."""
    for count in range(len(own.dimensions) + 1):
        for moved in itertools.combinations(own.dimensions, count):
            for partners in itertools.product(*(_partners(cell, own, name) for name in moved)):
                sides = [(cell.values[name], partner) for name, partner in zip(moved, partners)]
                corners = [{**cell.values, **dict(zip(moved, corner))} for corner in itertools.product(*sides)]
                if all(tuple(corner.values()) in own.cells for corner in corners):
                    yield moved, corners


def _partners(cell: _Figures, own: _Listing, name: str) -> list[str]:
    """Hidden cells protect each other if together they are surely enough people, or if there is no other."""
    line = own.having({other: value for other, value in cell.values.items() if other != name})
    shown = [other for other in line[: _PARTNERS_TRIED + 1] if not other.is_hidden and other is not cell]
    hidden = [other for other in line[-_PARTNERS_TRIED - 1 :] if other.is_hidden and other is not cell]
    are_enough = len(line) >= own.hide_below and line[-own.hide_below].is_hidden  # the hidden ones are last
    return [other.values[name] for other in [*(hidden if are_enough or not shown else ()), *shown]]
