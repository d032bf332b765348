"""A policy and its data -> what a fit has to solve. Axes: c is the cell, s the stratum, y or z a label."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import date
from typing import Self

import numpy as np

from fairspec import registry
from fairspec.audit.plan import bind, plan
from fairspec.audit.scopes import Scope
from fairspec.audit.verdict import plan_of
from fairspec.checking import day_of, policy_of
from fairspec.core import limits
from fairspec.core.tables import BoolArray, FloatArray
from fairspec.data.binder import Binder
from fairspec.data.cells import Cells
from fairspec.data.intersections import refuse_too_many
from fairspec.diagnostics import NoRepairError, error
from fairspec.fitting.bins import column_inputs
from fairspec.fitting.judge import Judge
from fairspec.fitting.labels import Labelled, Labeller
from fairspec.fitting.lp.model import Requirement
from fairspec.fitting.method import Method
from fairspec.fitting.obstacles import counting_everyone, lack, obstacle_to
from fairspec.fitting.priors import prior_tests, priors_of
from fairspec.fitting.sight import Sight
from fairspec.fitting.strata import Strata, refuse_undefined
from fairspec.fitting.trends import with_trends
from fairspec.fitting.utility import worth
from fairspec.language.policy import Policy
from fairspec.measure.criteria import Context
from fairspec.methods.deciders import Input
from fairspec.repair.batches import RowReader
from fairspec.repair.chances import Chances
from fairspec.repair.expectation import amounts_of, answer
from fairspec.repair.ids import Ids
from fairspec.repair.inputs import InputEntry
from fairspec.repair.protection import refuse_protected
from fairspec.repair.readers import Reading, keys_of, see


@dataclass(frozen=True)
class Rules:
    """`scopes` has every rule across every grouping. `obstacles` says why each `require` rule that is not among the
    `requirements` is left out."""

    scopes: Sequence[Scope]
    requirements: Mapping[Scope, Requirement]
    obstacles: Mapping[Scope, str]


@dataclass(frozen=True)
class View:
    """What the repair reads, and the reader of the fitted rows."""

    sight: Sight
    entries: Sequence[InputEntry]
    reading: Reading
    chances: Chances
    rows: RowReader


@dataclass(frozen=True)
class Problem:
    """Use it in a `with`, which closes the source: a database holds its snapshot until then."""

    policy: Policy
    binder: Binder
    cells: Cells
    where: str | None
    judge: Judge
    method: Method
    labelled: Labelled
    strata: Strata
    rules: Rules
    view: View
    inputs: Sequence[Input]
    prior_sz: FloatArray
    utility_y: FloatArray

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *fault: object) -> None:
        self.binder.source.close()

    @property
    def labels(self) -> tuple[str, ...]:
        return self.labelled.labels

    @property
    def folds(self) -> int:
        """With no outcomes there is nothing to learn from holding people out."""
        return 0 if self.labelled.outcome_c is None else self.policy.repair.folds

    @property
    def calibrated(self) -> bool:
        """Whether outcomes shape the repair, and do not only judge it."""
        return self.labelled.outcome_c is not None and self.policy.repair.calibration != "none"


def pose(
    policy: Policy | str | os.PathLike[str],
    data: object,
    where: str | None = None,
    today: date | str | None = None,
    backend: str | None = None,
    progress: Callable[[str], None] = lambda message: None,
) -> Problem:
    """Read the data once, and refuse whatever cannot be fitted. The arguments are those of `fit`."""
    policy = policy_of(policy)
    today = day_of(today)
    settings = policy.repair
    if not any(rule.severity == "require" for rule in policy.rules):
        raise error("no-rule", f"{policy.name} has no `require` rule, so there is nothing to repair")
    policy.refuse_long_waivers(today)
    context = Context(registry.find("backends", backend or settings.backend), progress=progress)
    method = Method.of(settings)
    policy, kept = counting_everyone(policy, where)
    binder = bind(policy, data, kept, optional={"prediction"})
    with ExitStack() as on_error:
        on_error.callback(binder.source.close)
        problem = _posed(policy, binder, where, Judge(context, today), method)
        on_error.pop_all()
    return problem


def _posed(policy: Policy, binder: Binder, where: str | None, judge: Judge, method: Method) -> Problem:
    settings, today = policy.repair, judge.today
    labeller = Labeller.of(binder, today)
    questions = plan(policy, binder, outcomes=binder.data.outcome is not None, today=today)
    in_force = [question for question in questions if question.applies]
    required = {question: obstacle_to(question) for question in in_force if question.rule.severity == "require"}
    if not required:
        raise error("no-rule", f"every `require` rule of {policy.name} is waived, so there is nothing to repair")
    sight = Sight.of(policy, binder, [question for question, obstacle in required.items() if not obstacle])
    ids = Ids.of(binder, binder.data.id) if binder.data.id else None
    columns = [*labeller.scores.columns, *([ids.column] if ids else [])]
    refuse_protected(policy, binder.source.columns, [*sight.read, *settings.reasons, *(c.name for c in columns)])
    tests = prior_tests(policy.priors, binder)
    keys = [*labeller.keys, *sight.keys, *keys_of(ids, *tests, *sight.watched.values())]
    cells, answers = answer(questions, keys)

    every = plan_of(questions, answers, judge.context, today).scopes
    obstacles = {scope: required[scope.question] or lack(scope) for scope in every if scope.question in required}
    enforced = [scope for scope, obstacle in obstacles.items() if not obstacle]
    known_c = labeller.known_c(cells)
    among_c = _people(binder, cells, known_c, [scope for scope in obstacles if scope.cells is cells])
    if not enforced:
        why = {scope.question.rule.name: obstacle for scope, obstacle in obstacles.items()}
        reasons = "; ".join(f"`{name}`: {obstacle}" for name, obstacle in why.items())
        raise NoRepairError(f"no `require` rule can be enforced ({reasons})", list(why))
    if ids:
        ids.validate(cells, among_c, binder.data.accept)
    crossed = bool(policy.priors) or not method.kind.any_inputs
    view = _view(sight, labeller, ids, Chances.of(questions), cells, among_c, crossed)
    labelled = labeller.read(cells, among_c)
    method.refuse_labels(labelled.labels)

    first_c = view.rows.splitter.piece_c.astype(np.intp)
    stratified = settings.sees is None and len(view.entries) == 1 and known_c[among_c].all()
    strata = Strata(first_c[None], True) if stratified else Strata.of(enforced, among_c, known_c, view.chances)
    most = min(limits.REPAIR_GROUPS, limits.REPAIR_CELLS // len(labelled.labels) ** 2)
    refuse_too_many(
        strata.size, most, [name for scope in enforced for name in scope.question.grouping], "groups to repair"
    )
    requirements = {scope: strata.requirement(scope, judge, labelled.labels) for scope in enforced}
    for scope in enforced:
        if scope.question.outcome and not scope.question.inferred:
            refuse_undefined(scope, labelled.labels)
    utility_y = worth(policy, labelled.labels)
    rules = Rules(every, requirements, {scope: obstacle for scope, obstacle in obstacles.items() if obstacle})
    prior_sz = priors_of(policy.priors, tests, cells, strata, view.entries, labelled.labels)
    inputs = with_trends(policy, view.entries, labelled.labels)
    return Problem(
        policy, binder, cells, where, judge, method, labelled, strata, rules, view, inputs, prior_sz, utility_y
    )


def _people(binder: Binder, cells: Cells, known_c: BoolArray, required: Sequence[Scope]) -> BoolArray:
    """Return the cells to fit on: those with an outcome, and those that some rule counts without one."""
    kept_c = binder.kept_c(cells) & np.logical_or.reduce([known_c, *(scope.covered_c for scope in required)])
    binder.amounts.validate(cells, kept_c)
    among_c = kept_c & binder.amounts.occupied_c(cells)
    if not (among_c & known_c).any():
        where = f" where {binder.where}" if binder.where else ""
        raise error("no-rows", f"{binder.source.name} has nobody{' with an outcome' * among_c.any()} to fit on{where}")
    return among_c


def _view(
    sight: Sight, labeller: Labeller, ids: Ids | None, chances: Chances, cells: Cells, among_c: BoolArray, crossed: bool
) -> View:
    binder, settings, scores = sight.binder, sight.policy.repair, labeller.scores
    labeller.refuse_stray_score(cells)
    sight.refuse_codes(cells, among_c)
    probabilities = not labeller.outcome or settings.calibration == "none" or scores.are_probabilities(cells, among_c)
    entries: list[InputEntry] = [*sight.inputs(cells, among_c, crossed)]
    entries += column_inputs(binder, sight.columns, sight.numeric, cells, among_c)
    if settings.sees is not None:
        refuse_too_many(sum(len(entry.input.bins) for entry in entries), limits.SEEN_BINS, settings.sees, "bins")
    reading = Reading(scores, tuple(see(sight.own, entry) for entry in entries), probabilities)
    rows = RowReader.of(reading, cells, among_c, chances.fields, **amounts_of(binder, ids))
    return View(sight, entries, reading, chances, rows)
