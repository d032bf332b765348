"""Keeps hidden figures hidden, though a reader adds and subtracts all the others.

A group of fewer than `hide_below` people has no figures. Yet one table's total minus the other groups of another table
would give them back. So each hidden cell gets a hypercube, as in official statistics: a partner value
for some of its dimensions, say `black` for `native`. Moving an amount between the corners, with alternating signs,
changes the hidden cell and no table that lacks one of those dimensions. Every cell that it could change is rounded, so
nothing that is left exact tells whether it happened. Of all the cubes, the one that rounds the least is taken.

Cubes need only the figures. But tables can also differ by a few people who are no cell of any: those whom one table
leaves out, or the one aged 40 between two ways to cut age. `differencing` finds them in the data.

Stages need more, since those who pass one are the people of the next: see `hidden_stages` and `stage_totals`.
"""

import itertools
from collections import defaultdict, deque
from collections.abc import Iterator, Mapping, Sequence

from fairspec.audit.differencing import round_against_differences
from fairspec.audit.hidden_stages import kept_hidden, overall_places
from fairspec.audit.listings import NEVER_ROUNDED, Figures, Listing, Values, are_related, column_of, listings_of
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

    Each finding is that of the scope in the same place.
    """
    shares = {str(scope.question.rule.name): scope.question.rule.criterion.needs.quantiles for scope in scopes}
    findings = kept_hidden([with_round_bounds(finding, shares[finding.rule]) for finding in findings], scopes)
    listings = listings_of(findings, policy, scopes)
    related = {own: tuple(other for other in listings if are_related(own, other, listings)) for own in listings}
    _round_cubes(related, findings, policy)
    round_against_differences(_families(related), scopes)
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


def _families(related: Mapping[Listing, Sequence[Listing]]) -> list[tuple[Listing, ...]]:
    """Return the sets of listings that total the same thing, and hide the figures of a few.

    A quantile is no total. Nor do two stages total the same thing: they differ by those who failed the first.
    """
    families = (
        tuple(other for other in family if other.among == own.among or not other.is_later_stage)
        for own, family in related.items()
        if own.hide_below > 1 and not own.whole.question.rule.criterion.needs.quantiles
    )
    return [family for family in dict.fromkeys(families) if len({one.whole for one in family}) > 1]


def _round_cubes(related: Mapping[Listing, Sequence[Listing]], findings: Sequence[Finding], policy: Policy) -> None:
    listing_of = {cell: own for own, family in related.items() if family[1:] for cell in own.cells.values()}
    unprotected = deque(
        _by_cubes(cell, own, related[own], policy)
        for cell, own in listing_of.items()
        if cell.is_hidden and not _is_published(cell, own, related[own])
    )
    while unprotected:
        for touched in _cheapest(unprotected.popleft()):
            if touched.cost >= NEVER_ROUNDED:
                continue
            touched.is_rounded = True
            is_too_small = any(step_for(findings[at].rates[place]) is None for at, place in touched.places)
            if is_too_small and (own := listing_of.get(touched)):  # it is hidden too, and so needs a cube of its own
                unprotected.append(_by_cubes(touched, own, related[own], policy))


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


def _by_cubes(cell: Figures, own: Listing, related: Sequence[Listing], policy: Policy) -> Options:
    columns = {name: column_of(name, policy) for name in own.dimensions}
    for (moved, corners), shifted in itertools.product(_cubes(cell, own), _shifts(own, related)):
        changed = [other for other in shifted if all(columns[name] in other.columns for name in moved)]
        yield {found for corner in corners for one in changed for found in one.having(corner) if found.is_exact}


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
