"""Signs that the people whose group is `known` are no random sample of true groups. Suffix c is the cell."""

from collections.abc import Iterator

import numpy as np

from fairspec.audit.case import Case
from fairspec.audit.moments import KNOWN, Moment
from fairspec.audit.scopes import Scope
from fairspec.core.tables import FloatArray
from fairspec.core.tallies import Axis, Sum, Tally
from fairspec.core.wording import percent
from fairspec.data.inferred import Inferred
from fairspec.guards import Concern
from fairspec.guards.table import KNOWN_SAMPLE

_DEVIATIONS = 4.5  # a random sample is this far out in fewer than one of 100,000 comparisons
_NEGLIGIBLE = 0.01  # a difference this small does no harm, however sure it is
_TELLING = 10  # of this many people who are expected, chance does not leave next to none


def known_sample(case: Case) -> Iterator[Concern]:
    scope, tally, inferred = case.scope, case.table, case.scope.question.inferred
    if not (inferred and inferred.known and isinstance(tally, Tally)):
        return
    people = tally.sums[Sum.WEIGHT].sum() ** 2 / tally.square_by_person(np.zeros(len(tally), np.intp)).sum()
    yield from map(KNOWN_SAMPLE.found, _copied(scope, inferred, people))
    yield from map(KNOWN_SAMPLE.found, _selected(tally, inferred, people))


def _copied(scope: Scope, inferred: Inferred, people: float) -> Iterator[str]:
    """True groups sometimes differ from the likeliest one, about as often as the probabilities say."""
    cells, weight_c = scope.cells, scope.weight_c
    true_c = inferred.true_groups(cells, scope.counted_c).code_c
    known_c = scope.counted_c & (true_c < len(inferred.shares))
    terms = [scope.question.terms[Moment(Sum.WEIGHT, (g,))] for g in range(len(inferred.shares))]
    likeliest_c = cells.codes(inferred.likeliest)[known_c].clip(max=len(terms) - 1)
    agreeing_c = np.choose(likeliest_c, [cells.sum(term)[known_c] for term in terms])
    expected = (weight_c[known_c] - agreeing_c).sum()
    differing = weight_c[known_c][true_c[known_c] != likeliest_c].sum()
    if expected * people / scope.weight_g.sum() >= _TELLING and differing < expected / _TELLING:
        yield "the `known` group is nearly always the likeliest one, so it seems to be a guess from the probabilities"


def _selected(tally: Tally, inferred: Inferred, people: float) -> Iterator[str]:
    """A random sample has everyone's decisions, outcomes, groups and probabilities, but for chance."""
    weight_c = tally.sums[Sum.WEIGHT]
    known_c = tally.axes[KNOWN].code_c < len(inferred.shares)
    known = weight_c[known_c].sum() / weight_c.sum()

    def contrast(what: str, first_c: FloatArray, second_c: FloatArray) -> Iterator[str]:
        """The arrays sum a trait and its square."""
        mean, own = first_c.sum() / weight_c.sum(), first_c[known_c].sum() / weight_c[known_c].sum()
        spread = second_c.sum() / weight_c.sum() - mean**2
        variance = spread * (1 - known) / (known * people)
        is_testable = spread * known * (1 - known) * people >= 1  # a rarer trait is too far from normal
        if is_testable and (own - mean) ** 2 > _DEVIATIONS**2 * variance + _NEGLIGIBLE**2:
            yield (
                f"the `known` people seem to be no random sample: {what} is {percent(own)} among them, "
                f"and {percent(mean)} among everyone"
            )

    if not 0 < known < 1:
        return
    for name in (Axis.DECISION, Axis.OUTCOME, Axis.GROUP):
        for code, value in enumerate(tally.axes[name].values):
            own_c = weight_c * (tally.axes[name].code_c == code)
            yield from contrast(f"the share with the {name} `{value.strip(' ×')}`", own_c, own_c)
    for g, value in enumerate(inferred.names):
        moments = (tally.sums.get(Moment(Sum.WEIGHT, groups), 0 * weight_c) for groups in [(g,), (g, g)])
        yield from contrast(f"the mean probability of `{value}`", *moments)
