"""The one judge. `check`, `fit`, `sweep` and `alternatives` all learn from `evaluate` whether a rule is met."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from itertools import chain, groupby

import numpy as np

from fairspec.audit.case import Case
from fairspec.audit.coverage import lacks_a_comparison, not_applicable
from fairspec.audit.decisions import Decisions, Shared, prediction_of, read_decisions
from fairspec.audit.findings import find, set_aside
from fairspec.audit.guards import concerns_of
from fairspec.audit.measurement import context_of, measure
from fairspec.audit.passes import Further, read_further
from fairspec.audit.plan import Question
from fairspec.audit.report import Finding
from fairspec.audit.scopes import Scope, scopes
from fairspec.audit.search_rows import CodedRows, code_rows, search_queries
from fairspec.audit.tables import table_of
from fairspec.core.expressions import Expr
from fairspec.core.queries import Query
from fairspec.core.tables import BoolArray, Totals
from fairspec.core.tallies import Tally, combine
from fairspec.data.cells import Cells
from fairspec.data.variables import Chained, Variable
from fairspec.guards import Concern, standing
from fairspec.measure.criteria import Context, Measurement

Decide = Callable[[Question, Cells, BoolArray], Decisions]
"""Gives a question's decisions for its cells. Only the marked cells are judged, so only those need be sound."""


@dataclass(frozen=True)
class Plan:
    """Rules that have been counted, and can be judged for any decisions. Each scope gives one finding."""

    scopes: Sequence[Scope]
    context: Context
    today: date


@dataclass(frozen=True)
class Judged:
    """`table` is what the criterion saw."""

    finding: Finding
    table: Tally | Totals | None


def queries_of(question: Question, decision_keys: Sequence[Expr]) -> list[Query]:
    """Return what answers a question. Only a search has more than one query."""
    keys = decision_keys if question.needs_decisions else ()
    return search_queries(question, keys) if question.searched else [question.query(*keys)]


def count(questions: Sequence[Question], context: Context, today: date) -> Plan:
    """Answer the questions, and their observed decisions, in one pass."""
    asked = []
    for question in questions:
        prediction = _prediction(question) if question.needs_decisions else None
        asked.append(queries_of(question, prediction.keys if prediction else ()))
    queries = list(dict.fromkeys(chain(*asked)))
    answers = dict(zip(queries, questions[0].binder.cells(queries)))
    return plan_of(questions, [[answers[query] for query in own] for own in asked], context, today)


def plan_of(questions: Sequence[Question], answers: Sequence[Sequence[Cells]], context: Context, today: date) -> Plan:
    """`answers` has the cells of each question's `queries_of`."""
    found = (scopes(question, cells, today, searched) for question, (cells, *searched) in zip(questions, answers))
    return Plan(list(chain(*found)), context, today)


def observed(question: Question, cells: Cells, among_c: BoolArray) -> Decisions:
    """Return the decisions that the data records."""
    return read_decisions(question.binder, _prediction(question), cells, among_c)


def _prediction(question: Question) -> Variable | None:
    return question.prediction or prediction_of(question.binder, question.policy.name)


def evaluate(plan: Plan, decisions: Decisions | Decide = observed, concerns: Sequence[Concern] = ()) -> list[Finding]:
    """Return a finding for each scope. `concerns` are about the decisions, and keep every finding from passing."""
    return [one.finding for one in judged(plan, decisions, concerns)]


def judged(plan: Plan, decisions: Decisions | Decide = observed, concerns: Sequence[Concern] = ()) -> Iterator[Judged]:
    """Yield `evaluate`'s findings with their tables."""
    for whole, same in groupby(plan.scopes, lambda scope: scope.whole):
        parts = list(same)
        decided = _decisions(whole, parts, decisions)
        rows = _searched_rows(whole, decided)
        every = [_Evidence(part, decided, rows).alone() for part in parts]
        furthers = read_further([(evidence.scope, evidence.decisions) for evidence in every])
        some_compare = not all(lacks_a_comparison(evidence.scope) for evidence in every)
        for evidence, further in zip(every, furthers):
            one = _judge(plan, evidence, further, concerns if whole.question.judges_model else ())
            why = not_applicable(evidence.scope, some_compare)
            yield replace(one, finding=set_aside(one.finding, why)) if why else one


def _decisions(whole: Scope, parts: Sequence[Scope], decisions: Decisions | Decide) -> Decisions | None:
    question = whole.question
    if not question.needs_decisions:
        return None
    if not question.judges_model:
        decisions = observed
    if not callable(decisions):
        return decisions
    sound_c = whole.used_c if question.binder.data.is_totals else whole.counted_c
    among_c = np.zeros(len(whole.cells), bool)
    for part in parts:
        among_c[part.part.cell_n] = sound_c[part.part.cell_n]
    return _with_withdrawals(whole, parts, among_c) or decisions(question, whole.cells, among_c)


def _with_withdrawals(whole: Scope, parts: Sequence[Scope], among_c: BoolArray) -> Shared | None:
    """Return the expected result of all the stages, if some people withdrew part of the way through."""
    question = whole.question
    if not (question.stage and question.stage.note.overall and isinstance(question.prediction, Chained)):
        return None
    progress = question.stage.progress(question.conditions, whole.cells, among_c)
    if not progress.withdrawn_c.any():
        return None
    part_c = np.full(len(among_c), -1)
    for number, part in enumerate(parts):
        part_c[part.part.cell_n] = number
    unit_c, _ = combine([part_c, *(named.code_c for named in whole.named)], len(among_c))
    chance_c = progress.chance_c(len(question.stage.every), whole.weight_c * among_c, unit_c)
    return Shared(question.prediction.names, whole.weight_c[:, None] * np.column_stack([chance_c, 1 - chance_c]))


def _searched_rows(whole: Scope, decisions: Decisions | None) -> CodedRows | None:
    """A search reads the rows again, so decisions that are known only by cell cannot be searched."""
    if not whole.searched:
        return None
    if isinstance(decisions, Shared):
        return code_rows(whole, decisions.rows) if decisions.rows else None
    return code_rows(whole, None)


@dataclass(frozen=True)
class _Evidence:
    """A scope with its decisions and, for a search, its rows."""

    scope: Scope
    decisions: Decisions | None
    rows: CodedRows | None

    def alone(self) -> "_Evidence":
        cell_n = self.scope.part.cell_n
        decisions = self.decisions and self.decisions.take(cell_n)
        return _Evidence(self.scope.alone(), decisions, self.rows and self.rows.take(cell_n, len(self.scope.cells)))

    def measure(self, context: Context, further: Further) -> tuple[Tally | Totals | None, Measurement]:
        table = table_of(self.scope, self.decisions) if self.scope.question.applies else None
        context = replace(context, regressions=further.regressions)
        return table, measure(self.scope, further.added_to(table), context, self.decisions, self.rows)


def _judge(plan: Plan, evidence: _Evidence, further: Further, concerns: Sequence[Concern]) -> Judged:
    scope = evidence.scope
    context = context_of(scope, plan.context, plan.today)
    table, found = evidence.measure(context, further)

    def remeasure(kept_c: BoolArray) -> Measurement:
        fewer = replace(evidence, scope=scope.narrowed(kept_c))
        return fewer.measure(replace(context, brief=True), *read_further([(fewer.scope, fewer.decisions)]))[1]

    own: list[Concern] = []
    if table is not None:
        own += concerns_of(Case(scope, table, evidence.decisions, context, plan.today, found, remeasure))
    if stage := scope.question.stage:
        people_c = scope.question.binder.amounts.people_c(scope.cells)
        own += standing(stage.concerns(scope.cells, scope.counted_c, people_c), context.accepted)
    return Judged(find(scope, found, context, [*own, *concerns]), table)
