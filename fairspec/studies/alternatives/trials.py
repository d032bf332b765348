"""Options, judged on any blocks of people. Suffixes: c is the cell, b the block, y an outcome and z a decision."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import cache, cached_property, partial
from itertools import groupby, islice

import numpy as np

from fairspec.audit.plan import Question, plan
from fairspec.audit.report import Finding
from fairspec.audit.scopes import Scope, scopes
from fairspec.audit.search_rows import search_queries
from fairspec.audit.verdict import Plan, evaluate
from fairspec.core.expressions import Expr, call, case
from fairspec.core.tables import BoolArray, FloatArray, sums_by
from fairspec.core.text import fold
from fairspec.data.binder import Binder
from fairspec.data.cells import Cells
from fairspec.data.names import BLANK
from fairspec.data.variables import Variable
from fairspec.diagnostics import listing
from fairspec.guards import Concern
from fairspec.guards.table import FILTERED_GROUP
from fairspec.language.policy import Rule
from fairspec.measure.criteria import Context
from fairspec.studies.alternatives.panel import BLOCK, BLOCKS, Option
from fairspec.studies.alternatives.standard import Standard, Truth

EVERY_B = np.ones(2 * BLOCKS, bool)
CHOOSING_B = np.arange(2 * BLOCKS) < BLOCKS
MEASURING_B = ~CHOOSING_B
_ALL_IN_ONE_HALF = replace(FILTERED_GROUP, hint="search on more people", acceptable=False)


@dataclass(frozen=True)
class Sums:
    """What an option's decisions come to, in each block. A numeric prediction has no `labels`.

    `known_b` is the weight of the people whose utility is known, and `constant_bz` what one label for all would gain.
    """

    labels: Sequence[str]
    people_b: FloatArray
    weight_b: FloatArray
    known_b: FloatArray
    gain_b: FloatArray
    constant_bz: FloatArray
    given_bz: FloatArray
    changed_b: FloatArray

    def utility(self, some_b: BoolArray) -> float:
        return _mean(self.gain_b, self.known_b, some_b)

    def changed(self, some_b: BoolArray) -> float:
        """Return the share of the decisions that differ from the current ones."""
        return _mean(self.changed_b, self.weight_b, some_b)

    def share(self, labels: Collection[str], some_b: BoolArray) -> float:
        wanted = set(map(fold, labels))
        return _mean(self.given_bz @ [fold(label) in wanted for label in self.labels], self.weight_b, some_b)

    def uncommon(self, some_b: BoolArray) -> float:
        """Return the share of the people who do not get the commonest decision."""
        return 1 - max((self.share([label], some_b) for label in self.labels), default=0)

    def by_lot(self, some_b: BoolArray) -> float | None:
        """Return the utility of the same decisions, if they were handed out by lot."""
        share_z = [self.share([label], some_b) for label in self.labels]
        return _mean(self.constant_bz @ share_z, self.known_b, some_b) if self.labels else None


def _mean(sum_b: FloatArray, weight_b: FloatArray, some_b: BoolArray) -> float:
    weight = weight_b[some_b].sum()
    return float(sum_b[some_b].sum() / weight) if weight else 0.0


@dataclass(frozen=True)
class Counted:
    """The answers to the questions on one panel, which its options share. `block` tells the blocks apart."""

    answers: Sequence[tuple[Question, Sequence[Cells]]]
    block: Expr
    today: date

    @cached_property
    def compared(self) -> dict[Question, set[str]]:
        """The groups that each question compares, among all the people."""
        return {question: _compared(scopes(question, cells, self.today)) for question, (cells, *_) in self.answers}


def _reads_the_rows_again(question: Question) -> bool:
    return bool(question.searched or question.rule.adjusting or question.rule.criterion.needs.quantiles)


def _compared(found: Sequence[Scope]) -> set[str]:
    return {group for scope in found for group, compared in zip(scope.groups, scope.included_g) if compared}


@dataclass(frozen=True)
class CountedOption:
    """An option whose queries have run."""

    option: Option
    counted: Counted
    prediction: Variable | None
    sums: Sums
    context: Context

    def findings(self, some_b: BoolArray, rules: Collection[str], brief: bool = False) -> list[Finding]:
        """Judge some blocks' people by some rules, as `check` would judge a file of them."""
        context, found = replace(self.context, brief=brief), []
        for question, own in self._scopes_by_question(some_b, rules):
            found += evaluate(Plan(own, context, self.counted.today), concerns=list(self._absent(question, own)))
        return found

    def scopes(self, some_b: BoolArray, rules: Collection[str]) -> list[Scope]:
        """Return the scope of each of those findings, with a source that has only those blocks' rows."""
        return [scope for _, own in self._scopes_by_question(some_b, rules, rereads=True) for scope in own]

    def _scopes_by_question(
        self, some_b: BoolArray, rules: Collection[str], rereads: bool = False
    ) -> Iterator[tuple[Question, list[Scope]]]:
        source_of_some = cache(lambda: self.option.panel.source_of(some_b))
        for question, (cells, *searched) in self.counted.answers:
            if question.rule.name not in rules:
                continue
            some = replace(cells, tally=cells.tally.take(some_b[cells.codes(self.counted.block).astype(int)]))
            asked = replace(question, prediction=self.prediction)
            if rereads or _reads_the_rows_again(question):
                some = replace(some, source=source_of_some())
                asked = replace(asked, binder=replace(question.binder, source=some.source))
            yield question, scopes(asked, some, self.counted.today, searched)

    def _absent(self, question: Question, own: Sequence[Scope]) -> Iterator[Concern]:
        """A rule cannot pass because a small group happens to be all in the other half."""
        if absent := self.counted.compared[question] - {group for scope in own for group in scope.groups}:
            yield _ALL_IN_ONE_HALF.found(f"this half of the people has nobody from {listing(sorted(absent))}")


@dataclass(frozen=True)
class Bench:
    """What all the trials of one search share."""

    standard: Standard
    context: Context
    today: date

    def trials(self, options: Sequence[Option], rules: Sequence[Rule], by_block: bool) -> Iterator[CountedOption]:
        """Options on one panel share a pass. Unless `by_block`, only the halves are told apart, which is quicker."""
        for _, sharing in groupby(options, lambda option: id(option.panel)):
            yield from self._on_one_panel(list(sharing), rules, by_block)

    def _on_one_panel(
        self, options: Sequence[Option], rules: Sequence[Rule], by_block: bool
    ) -> Iterator[CountedOption]:
        panel = options[0].panel
        binder = panel.binder
        number = binder.number(BLOCK)
        block = call("floor", number) if by_block else case([(number < BLOCKS, 0)], BLOCKS)
        numeric = self.standard.basis == "error"
        predictions = [None if numeric else binder.labeller(option.prediction) for option in options]
        keys = [block, *(key for prediction in predictions if prediction for key in prediction.keys)]
        questions = plan(replace(panel.policy, rules=list(rules)), binder, today=self.today)
        asked = [search_queries(one, keys) if one.searched else [one.query(*keys)] for one in questions]
        unread = iter(binder.cells([query for queries in asked for query in queries]) if asked else ())
        answers = [(question, list(islice(unread, len(queries)))) for question, queries in zip(questions, asked)]
        counted = Counted(answers, block, self.today)
        sums = [_by_error(binder, block)] if numeric else self._by_labels(binder, keys, predictions)
        for option, prediction, own in zip(options, predictions, sums):
            yield CountedOption(option, counted, prediction, own, self.context)

    def _by_labels(self, binder: Binder, keys: list[Expr], predictions: Sequence[Variable | None]) -> Iterator[Sums]:
        truth, labels = Truth(self.standard, binder), self.standard.labels
        (cells,) = binder.cells([replace(binder.query([*keys, *truth.keys], truth.sums), cluster=None)])
        by_block = partial(sums_by, cells.codes(keys[0]).astype(int), size=2 * BLOCKS)
        kept_c = binder.kept_c(cells)
        weight_c = binder.amounts.weight_c(cells) * kept_c
        right_cy = truth.right_cy(cells)
        gain_cz = right_cy * self.standard.worth_y
        before_c = truth.current.peek(cells).recoded(labels)
        for prediction in filter(None, predictions):
            decision_c = prediction.read(cells, right_cy.sum(axis=1) > 0).recoded(labels)
            gain_c = np.where(decision_c == BLANK, 0, gain_cz[np.arange(len(cells)), decision_c])
            yield Sums(
                labels,
                people_b=by_block(binder.amounts.people_c(cells) * kept_c),
                weight_b=by_block(weight_c),
                known_b=by_block(right_cy.sum(axis=1)),
                gain_b=by_block(gain_c),
                constant_bz=np.column_stack(list(map(by_block, gain_cz.T))),
                given_bz=np.column_stack([by_block(weight_c * (decision_c == z)) for z in range(len(labels))]),
                changed_b=by_block(weight_c * (decision_c != before_c)),
            )


def _by_error(binder: Binder, block: Expr) -> Sums:
    """The utility of a numeric prediction is minus its mean absolute error."""
    prediction, outcome = (binder.numbers(str(name)) for name in (binder.data.prediction, binder.data.outcome))
    miss = binder.amounts.people * binder.amounts.each * abs(prediction.number - outcome.number)
    (cells,) = binder.cells([binder.query([block, *prediction.keys, *outcome.keys], [miss])])
    by_block = partial(sums_by, cells.codes(block).astype(int), size=2 * BLOCKS)
    kept_c = binder.kept_c(cells)
    weight_c = binder.amounts.weight_c(cells) * kept_c
    known_c = weight_c * (outcome.flaws(cells) == 0)
    prediction.validate(cells, known_c > 0)
    no_labels_bz = np.zeros((2 * BLOCKS, 0))
    return Sums(
        labels=(),
        people_b=by_block(binder.amounts.people_c(cells) * kept_c),
        weight_b=by_block(weight_c),
        known_b=by_block(known_c),
        gain_b=by_block(-cells.sum(miss) * (known_c > 0)),
        constant_bz=no_labels_bz,
        given_bz=no_labels_bz,
        changed_b=np.zeros(2 * BLOCKS),
    )
