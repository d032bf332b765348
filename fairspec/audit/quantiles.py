"""Each group's quantiles, for all the parts of a rule at once. Suffixes: c is a cell, and p one group in one part."""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from itertools import islice

import numpy as np

from fairspec.audit.lookups import CellFinder, deciding
from fairspec.audit.plan import Question
from fairspec.audit.scopes import Scope
from fairspec.core.expressions import Expr, first_of
from fairspec.core.quantiles import Quantiles
from fairspec.core.queries import Query
from fairspec.core.tables import FloatArray, sums_by
from fairspec.core.tallies import Axis, Coded, Sum, Tally
from fairspec.measure.design import codes
from fairspec.measure.distributions import Distribution, rungs
from fairspec.measure.estimates import crude
from fairspec.measure.series import Series


def distributions(scopes: Sequence[Scope]) -> list[list[Distribution]]:
    """Return those of each scope's groups."""
    question = scopes[0].question
    whole = scopes[0].whole.cells
    places = CellFinder(whole.tally)
    place_c = np.full(len(whole), -1)
    count = 0
    for scope in scopes:
        place_c[places.of(scope.cells.tally.take(scope.counted_c))] = count + scope.group_c[scope.counted_c]
        count += len(scope.groups)
    if not count:
        return [[] for _ in scopes]
    kept_c = place_c >= 0
    place = deciding(whole.tally, place_c).take(kept_c).lookup(place_c[kept_c])
    shares = question.rule.criterion.needs.quantiles
    if question.binder.amounts.weight or whole.tally.persons:
        sizes = _effective_sizes(question, place, count)
    else:
        sizes = dict.fromkeys(shares, sums_by(place_c[kept_c], whole.sum(question.terms[Sum.PEOPLE])[kept_c]))
    asked = [[*shares, *(rung for share in shares for rung in rungs(share, sizes[share][p]))] for p in range(count)]
    found = (
        Distribution(values, {share: float(sizes[share][p]) for share in shares})
        for p, values in enumerate(_values(question, place, asked))
    )
    return [list(islice(found, len(scope.groups))) for scope in scopes]


def _values(question: Question, place: Expr, asked: Sequence[Sequence[float]]) -> list[dict[float, float]]:
    """Return the values at some shares in each place. They are NaN if no row has a number, which is refused later."""
    assert question.quantity
    named = {share: Fraction(str(share)) for share in question.rule.criterion.needs.quantiles}  # 0.1 is a tenth exactly
    shares = {(p,): [named.get(share, share) for share in own] for p, own in enumerate(asked)}
    request = Quantiles(question.quantity.value, shares, question.terms[Sum.WEIGHT], (place,))
    (found,) = question.binder.source.quantiles([request])
    return [
        dict.fromkeys(own, np.nan) | {share: quantile.value for share, quantile in zip(own, found.get((p,), ()))}
        for p, own in enumerate(asked)
    ]


def _effective_sizes(question: Question, place: Expr, count: int) -> Mapping[float, FloatArray]:
    """Return, for each quantile, the sizes of plain samples that would tell the share below it as well."""
    assert question.quantity
    binder = question.binder
    shares = question.rule.criterion.needs.quantiles
    values = _values(question, place, [shares] * count)
    terms = binder.amounts.terms()
    places = Tally({place: Coded(np.arange(count), range(count))}, {Sum.PEOPLE: np.ones(count)})
    sides = [first_of(question.quantity.value <= places.lookup(np.array([v[q] for v in values]))) for q in shares]
    queries = [Query.of([place, side], terms.values(), binder.person, [terms[Sum.WEIGHT]]) for side in sides]
    sizes = {}
    for share, side, cells in zip(shares, sides, binder.source.run(queries)):
        place_c = codes(cells, place)
        sums = {name: cells.sums[term] for name, term in terms.items()}
        tally = Tally({Axis.GROUP: Coded(place_c, range(count))}, sums, cells.persons and cells.persons.renamed(terms))
        above = crude([Series("", tally.take(place_c >= 0), codes(cells, side)[place_c >= 0].astype(float))])
        sizes[share] = np.minimum(above.precision(np.zeros(count) - 1), above.precision(np.ones(count)))
    return sizes
