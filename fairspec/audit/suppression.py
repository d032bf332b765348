"""Keeps hidden figures hidden, though a reader adds and subtracts all the others.

A group of fewer than `hide_below` people has no figures. Yet one table's total minus the other groups of another table
would give them back. So each hidden cell gets a hypercube, as in official statistics: a partner value
for some of its dimensions, say `black` for `native`. Moving an amount between the corners, with alternating signs,
changes the hidden cell and no table that lacks one of those dimensions. Every cell that it could change is rounded, so
nothing that is left exact tells whether it happened. Of all the cubes, the one that rounds the least is taken.

A few people whom a table leaves out are one more hidden cell of it. They have only one partner at a time: someone in
the table, or one of many others who are left out.

Stages need more, since those who pass one are the people of the next: see `hidden_stages` and `stage_totals`.
"""

import itertools
from collections import defaultdict, deque
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from fairspec.audit.hidden_stages import kept_hidden, overall_places
from fairspec.audit.listings import NEVER_ROUNDED, Figures, Listing, Values, are_related, column_of, listings_of
from fairspec.audit.nesting import nested_names
from fairspec.audit.omissions import UNKNOWN, Omission, omissions
from fairspec.audit.quantile_bounds import with_round_bounds
from fairspec.audit.report import Finding
from fairspec.audit.rounding import rounded, step_for, without_hidden_value
from fairspec.audit.scopes import Scope
from fairspec.audit.stage_totals import with_round_totals
from fairspec.language.policy import Policy

_PARTNERS_TRIED = 3

Options = Iterator[set[Figures]]
"""For each way to protect a figure, the cells that it could change and that are still exact when it is asked for."""


def suppress(findings: Sequence[Finding], policy: Policy, scopes: Sequence[Scope]) -> list[Finding]:
    """Return the findings with whatever would give a hidden figure away rounded, or hidden too. No verdict changes.

    The findings' `scopes` let the data show who is left out, and which columns lie within others.
    """
    shares = {str(scope.question.rule.name): scope.question.rule.criterion.needs.quantiles for scope in scopes}
    findings = [with_round_bounds(finding, shares[finding.rule]) for finding in findings]
    omitted = omissions(scopes)
    if not (omitted or any(rate.hidden for finding in findings for rate in finding.rates)):
        return list(findings)
    findings = kept_hidden(findings, scopes)
    listings = listings_of(findings, policy, nested_names(list(dict.fromkeys(scope.question for scope in scopes))))
    related = {own: [other for other in listings if are_related(own, other, listings)] for own in listings}
    listing_of = {cell: listing for listing in listings if related[listing][1:] for cell in listing.cells.values()}
    unprotected = deque(
        _by_cubes(cell, own, related[own], policy)
        for cell, own in listing_of.items()
        if cell.is_hidden and not _is_published(cell, own, related[own])
    )
    unprotected += (
        _by_partners(omission, own, related[own], policy)
        for omission in omitted
        for own in listings
        if related[own][1:] and omission.origin in own.origins
    )
    while unprotected:
        for touched in _cheapest(unprotected.popleft()):
            if touched.cost == NEVER_ROUNDED:
                continue
            touched.is_rounded = True
            is_too_small = any(step_for(findings[at].rates[place]) is None for at, place in touched.places)
            if is_too_small and (own := listing_of.get(touched)):  # it is hidden too, and so needs a cube of its own
                unprotected.append(_by_cubes(touched, own, related[own], policy))
    chosen: dict[int, set[int]] = defaultdict(set)
    for listing in listings:
        for finding_n, rate_n in (place for cell in listing.cells.values() if cell.is_rounded for place in cell.places):
            chosen[finding_n].add(rate_n)
    for finding_n, rate_n in overall_places(findings):
        chosen[finding_n].add(rate_n)
    findings = [
        without_hidden_value(rounded(finding, chosen[at]) if at in chosen else finding)
        for at, finding in enumerate(findings)
    ]
    return with_round_totals(findings, scopes)


def _is_published(cell: Figures, own: Listing, related: Sequence[Listing]) -> bool:
    """Whether a rule that hides nothing shows the same figure, so that there is nothing left to protect."""
    alike = (other for other in related if (other.among, other.amounts) == (own.among, own.amounts))
    same = (found for other in alike if other.columns == own.columns for found in other.having(cell.values))
    return any(found.values == cell.values and found.cost == NEVER_ROUNDED for found in same)


def _cheapest(options: Options) -> list[Figures]:
    found = []
    for touched in options:
        if not touched:
            return []
        found.append(touched)
    cheapest = min(found, key=lambda touched: sum(cell.cost for cell in touched))
    return sorted(cheapest, key=lambda cell: cell.places)


def _exact(listings: Iterable[Listing], values: Mapping[str, str], failed: Collection[str] = ()) -> set[Figures]:
    """Return the exact cells that could hold someone who has these values, and fails these conditions."""
    return {cell for one in listings if one.where not in failed for cell in one.having(values) if cell.is_exact}


def _by_cubes(cell: Figures, own: Listing, related: Sequence[Listing], policy: Policy) -> Options:
    columns = {name: column_of(name, policy) for name in own.dimensions}
    for (moved, corners), shifted in itertools.product(_cubes(cell, own), _shifts(own, related)):
        changed = [other for other in shifted if all(columns[name] in other.columns for name in moved)]
        yield {found for corner in corners for found in _exact(changed, corner)}


def _by_partners(omission: Omission, own: Listing, related: Sequence[Listing], policy: Policy) -> Options:
    """An amount changes for one of those who are left out, alone or at the cost of a partner.

    A partner differs in some columns only, so a table that reads none of them stays as it was.
    """
    values = {name: omission.values[name] for name in own.dimensions if name in omission.values}
    unknown = [name for name, value in values.items() if value == UNKNOWN]

    def apart_in(names: Iterable[str], among: Sequence[Listing]) -> tuple[list[Listing], dict[str, str], set[Figures]]:
        """Return the listings that read some names, the values that are left, and the cells that hold the few."""
        columns = {column_of(name, policy) for name in names}
        changed = [other for other in among if columns & (other.columns | other.tested)]
        alike = {name: value for name, value in values.items() if column_of(name, policy) not in columns}
        return changed, alike, _exact(changed, omission.values, omission.failed)

    for shifted in _shifts(own, related):
        yield _exact(shifted, omission.values, omission.failed)
        changed, alike, touched = apart_in([*omission.reason, *unknown], shifted)
        for partner in _chosen(own.having(alike), own):
            yield touched | _exact(changed, partner.values)
        for pool in omission.pools:
            changed, alike, touched = apart_in(pool, [other for other in shifted if not other.covers_as(own)])
            failed = () if pool & omission.reason else omission.failed & {own.where}
            yield touched | _exact(changed, alike, failed)


def _shifts(own: Listing, related: Sequence[Listing]) -> Iterator[Sequence[Listing]]:
    """Yield the listings that change with the hidden figure, for each way in which it could change.

    A mean changes if one of its amounts grows, or grows at the cost of another, which leaves a sum of both as it was.
    """
    if not own.amounts:
        yield related
    others = sorted({amount for listing in related for amount in listing.amounts} - own.amounts)
    for grown, shrunk in itertools.product(sorted(own.amounts), [None, *others]):
        yield [listing for listing in related if (grown in listing.amounts) != (shrunk in listing.amounts)]


def _cubes(cell: Figures, own: Listing) -> Iterator[tuple[Values, list[dict[str, str]]]]:
    """Yield the dimensions and the corners of some cubes with people in each corner. The first is the cell alone."""
    for count in range(len(own.dimensions) + 1):
        for moved in itertools.combinations(own.dimensions, count):
            for partners in itertools.product(*(_partners(cell, own, name) for name in moved)):
                sides = [(cell.values[name], partner) for name, partner in zip(moved, partners)]
                corners = [{**cell.values, **dict(zip(moved, corner))} for corner in itertools.product(*sides)]
                if all(tuple(corner.values()) in own.cells for corner in corners):
                    yield moved, corners


def _partners(cell: Figures, own: Listing, name: str) -> list[str]:
    """Hidden cells protect each other if there is no other."""
    line = own.having({other: value for other, value in cell.values.items() if other != name})
    found = [other for other in _chosen(line, own) if other is not cell]
    found = found or [other for other in line[-_PARTNERS_TRIED - 1 :] if other is not cell]
    return [other.values[name] for other in found]


def _chosen(line: Sequence[Figures], own: Listing) -> list[Figures]:
    """Return the cells to try as partners. Hidden ones are, if together they are surely enough people."""
    shown = [cell for cell in line[: _PARTNERS_TRIED + 1] if not cell.is_hidden]
    hidden = [cell for cell in line[-_PARTNERS_TRIED - 1 :] if cell.is_hidden]
    are_enough = len(line) >= own.hide_below and line[-own.hide_below].is_hidden  # the hidden ones are last
    return [*(hidden if are_enough else ()), *shown]
