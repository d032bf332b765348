"""The number that a criterion has summed: a column, an error, or a score with its bins."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fairspec.audit.bins import ScoreBins, ScoreRanges, choose_bins
from fairspec.audit.histograms import histogram_of
from fairspec.core.expressions import Expr, first_of, lift
from fairspec.core.queries import Query
from fairspec.core.tables import BoolArray
from fairspec.core.tallies import Coded
from fairspec.core.text import fold
from fairspec.data.binder import Binder
from fairspec.data.cells import Cells
from fairspec.data.fields import Flaw, Numbers
from fairspec.data.names import index_of
from fairspec.data.scores import Scores
from fairspec.diagnostics import InputError, error
from fairspec.guards.outliers import PERCENTILES, Apart, values_apart
from fairspec.language.consistency import no_favourable
from fairspec.language.policy import Policy, Rule


@dataclass(frozen=True)
class Quantity:
    """`value` is what is summed. It is checked as `numbers` or as `scores`."""

    value: Expr
    numbers: tuple[Numbers, ...] = ()
    scores: Scores | None = None
    bins: ScoreBins | ScoreRanges | None = None
    apart: tuple[Apart, ...] = ()
    """The kinds of value that stand apart from the column's usual ones."""

    @cached_property
    def apart_key(self) -> Expr:
        """The place of a value's kind in `apart`, or one past them."""
        return first_of(*(kind.test for kind in self.apart))

    @property
    def keys(self) -> tuple[Expr, ...]:
        parts = *self.numbers, self.scores, self.bins
        keys = tuple(key for part in parts if part for key in part.keys)
        return (*keys, self.apart_key) if self.apart else keys

    def blank_c(self, cells: Cells) -> BoolArray:
        """Return the cells that have no number to measure."""
        return np.logical_or.reduce([~cells.all_c, *(one.flaws(cells) == Flaw.BLANK for one in self.numbers)])

    def read(self, cells: Cells, among_c: BoolArray) -> Coded | None:
        """Refuse what is no number, and return the score's bins if there are any."""
        for numbers in self.numbers:
            numbers.validate(cells, among_c)
        if not (self.scores and self.bins):
            return self.bins.read(cells, probabilities=False) if self.bins else None
        probabilities = self.bins.of_probabilities or self.scores.are_probabilities(cells, among_c)
        self.scores.validate(cells, among_c, probabilities)
        return self.bins.read(cells, probabilities)


def column_quantity(binder: Binder, name: str, rule: Rule) -> Quantity:
    numbers = binder.numbers(name)
    if (edges := rule.criterion.needs.edges) is not None:
        return Quantity(numbers.number, (numbers,), bins=ScoreRanges(numbers.number, edges))
    is_judged = rule.limit is not None  # finding the values that stand apart takes a pass
    return Quantity(numbers.number, (numbers,), apart=_values_apart(binder, numbers) if is_judged else ())


def _values_apart(binder: Binder, numbers: Numbers) -> tuple[Apart, ...]:
    histogram = histogram_of(binder.source, numbers.known, binder.amounts.people)
    return tuple(values_apart(numbers.number, histogram.quantiles(PERCENTILES)))


def error_quantity(binder: Binder, rule: Rule) -> Quantity:
    prediction, outcome = binder.data.prediction, binder.data.outcome
    if not (isinstance(prediction, str) and isinstance(outcome, str)):
        message = f"`{rule.criterion_name}` needs a `prediction` and an `outcome` that are columns of numbers"
        raise error("no-prediction", message, rule.criterion_name.span, "name them in `data`, with no chain")
    both = binder.numbers(prediction), binder.numbers(outcome)
    miss = both[0].number - both[1].number
    errors = {"error": miss, "absolute_error": abs(miss), "squared_error": miss * miss}
    return Quantity(errors[str(rule.criterion.needs.value)], both)


def score_quantity(policy: Policy, binder: Binder, rule: Rule, binned: bool = True) -> tuple[str, Quantity]:
    """Return the label whose score is judged: the rule's, or else a lone score's own, or else the favourable one."""
    scores = binder.scores()
    lone = len(scores.labels) == 1
    labels = rule.labels or (scores.labels if lone else policy.favourable)
    if not labels and len(scores.labels) == 2 and rule.criterion.same_for_both_labels:
        labels = (max(scores.labels),)
    if len(labels) != 1:
        raise InputError(no_favourable(rule, scores.labels))
    flipped = lone and fold(labels[0]) != fold(scores.labels[0])
    number = scores.numbers[0 if flipped else index_of(labels[0], scores.labels)]
    score = lift(1) - number if flipped else number
    numbers = (binder.numbers(scores.columns[0].name),) if lone else ()  # a risk score can hold codes
    if (edges := rule.criterion.needs.edges if binned else ()) is not None:
        return labels[0], Quantity(score, numbers, scores, ScoreRanges(number, edges, flipped))
    return labels[0], Quantity(score, numbers, scores, choose_bins(binder.source, score))


def brier_quantity(policy: Policy, binder: Binder, rule: Rule) -> tuple[str, Quantity]:
    """Return the label whose score is judged, and that score's squared distance from an outcome of 0 or 1."""
    assert binder.data.outcome
    label, score = score_quantity(policy, binder, rule, binned=False)
    outcome = binder.labeller(binder.data.outcome)
    (cells,) = binder.cells([Query.of(outcome.keys)])
    named = outcome.peek(cells)
    miss = score.value - cells.tally.lookup(named.having(fold(name) == fold(label) for name in named.names))
    return label, replace(score, value=miss * miss)
