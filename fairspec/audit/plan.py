"""A policy and its data -> a question for each rule and grouping, which knows the query that answers it."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property
from typing import Any

from fairspec.audit.blanks import after_waiver
from fairspec.audit.candidates import CURRENT, candidates_of
from fairspec.audit.columns import depends_on_outcomes, named_columns, required_columns
from fairspec.audit.moments import moment_terms
from fairspec.audit.quantities import Quantity, brier_quantity, column_quantity, error_quantity, score_quantity
from fairspec.audit.report import DecisionNote
from fairspec.audit.stages import Stage, stage_labels, stages_of
from fairspec.core.expressions import Blank, Expr, Person
from fairspec.core.queries import Query
from fairspec.core.tallies import Sum
from fairspec.data.binder import Binder, names_in
from fairspec.data.conditions import Test
from fairspec.data.inferred import Inferred
from fairspec.data.periods import Time
from fairspec.data.tables import open_data, watched_where
from fairspec.data.variables import Chained, Variable
from fairspec.diagnostics import InputError, error
from fairspec.language.consistency import no_outcome
from fairspec.language.policy import Grouping, Per, Policy, Rule
from fairspec.language.settings import Evidence, Group
from fairspec.language.syntax import parse_condition
from fairspec.language.words import spell


def bind(policy: Policy, source: object, where: str | None, optional: Collection[str] = ()) -> Binder:
    """Open `source`, or else the policy's own data. `optional` are the keys of `data` that may go unread."""
    data = policy.data
    if data is None:
        hint = "add a `data` block, or import this file from a policy that has one"
        raise error("no-data", f"{policy.name} does not say which columns to read", hint=hint)
    condition = watched_where(policy, data, None if where is None else parse_condition(where))
    opened = open_data(policy, data, source, [*named_columns(policy, data), *names_in(condition)])
    binder = Binder(opened, data, policy.groups, policy.columns, policy.labels, condition)
    binder.require(required_columns(policy, data, optional))
    return binder


@dataclass(frozen=True, eq=False)
class Question:
    """One rule across one grouping, bound to a source. The decisions that it judges are given later."""

    policy: Policy
    binder: Binder
    rule: Rule
    grouping: Grouping
    label: str | None
    groups: tuple[Variable, ...] = ()
    where: Test | None = None
    controls: tuple[Variable, ...] = ()
    split_by: Mapping[str, Variable] = field(default_factory=dict)
    """The columns and groups after `per`, by name."""
    time: Time | None = None
    outcome: Variable | None = None
    quantity: Quantity | None = None
    searched: tuple["Question", ...] = ()
    """Under `any K of`, the question has no groups, and each of these has one of those that are searched."""
    searched_with: Grouping = ()
    """In each of those, all the groups of its search."""
    prediction: Variable | None = None
    """The decisions that are observed, if they are not those that `data` names."""
    decision: DecisionNote | None = None
    """Under `per stage` or `per candidate`, which one this is."""
    stage: Stage | None = None
    case: Person | None = None
    """Under `paired by`, which case each row is of. Cases then stand in for people."""
    delay_days: int = 0
    """How old a row must be for its outcome to have arrived."""
    applies: bool = True
    """A question that a waiver sets aside reads nothing."""

    @property
    def judges_model(self) -> bool:
        """Whether it is about the policy's own model, and so about whatever repairs or replaces that model."""
        return self.applies and not self.stage and (self.decision is None or self.decision.name == CURRENT)

    @property
    def is_paired(self) -> bool:
        """Whether groups are compared within cases, which `given` also does when it names the `id`."""
        person = self.binder.person
        return bool(self.case or (person and [control.column for control in self.controls] == [person.column]))

    @property
    def needs_decisions(self) -> bool:
        return self.applies and self.rule.criterion.needs.decision

    @property
    def conditions(self) -> list[Test]:
        """What chooses its rows: the check's own `where`, and the rule's."""
        return [test for test in (self.binder.kept, self.where) if test]

    @property
    def period(self) -> Per | None:
        return next((per for per in self.rule.splits if per.period), None)

    @property
    def split_names(self) -> list[str]:
        """The names after `per` that divide the rows."""
        return [*self.split_by, *([self.period.name] if self.period else [])]

    @property
    def has_own_evidence(self) -> bool:
        """A rule takes its `evidence` from its own file, so a policy that imports the rule cannot set it."""
        return self.rule.span.file == self.policy.name

    def evidence(self, today: date) -> Evidence:
        """Return the rule's, as a waiver changes it. Each group of a search is under the search's own waiver."""
        return self.policy.evidence_of(self.rule, self.searched_with or self.grouping, today)

    def way_to_set(self, key: str, per_cent: float) -> str:
        """Return the policy text that gives this rule a share of `evidence`. An importer has to use a waiver."""
        setting = f"{key} = {per_cent:g}%"
        if self.policy.waiver_of(self.rule, self.searched_with or self.grouping):
            return f"`{setting}` in the rule's waiver"
        if self.has_own_evidence:
            return f"`evidence {{ {setting} }}`"
        return f"`waiver {spell(self.rule.name)} {{ {setting}, until = DATE, owner = NAME, reason = TEXT }}`"

    @property
    def inferred(self) -> Inferred | None:
        return next((group for group in self.groups if isinstance(group, Inferred)), None)

    @property
    def declarations(self) -> list[Group]:
        return [group for name in self.grouping if (group := self.policy.group(name))]

    @property
    def keys(self) -> tuple[Expr, ...]:
        splits = self.split_by.values()
        readers = *self.groups, self.where, *self.controls, *splits, self.time, self.outcome, self.quantity
        deciders = self.stage, self.prediction if self.decision else None
        blank_case = [Blank(self.case.column)] if self.case else []
        return *(key for reader in (*readers, *deciders) if reader for key in reader.keys), *blank_case

    @cached_property
    def terms(self) -> dict[Any, Expr]:
        """What its tally sums, by the names that the tally has."""
        terms = self.binder.amounts.terms(self.quantity.value if self.quantity else None)
        return {**terms, **moment_terms(self.inferred, terms)} if self.inferred else terms

    @property
    def sums(self) -> tuple[Expr, ...]:
        return tuple(self.terms.values())

    def query(self, *more: Expr) -> Query:
        """`more` are the keys of the decisions."""
        query = self.binder.query([*self.keys, *more], self.sums)
        followed = (self.terms[name] for name in (Sum.WEIGHT, Sum.VALUE) if name in self.terms)
        return replace(query, cluster=self.case or query.cluster, followed=tuple(dict.fromkeys(followed)))


def ask(policy: Policy, binder: Binder, rule: Rule, grouping: Grouping, outcomes: bool = True) -> Question:
    """Without `outcomes`, a rule that needs them is still bound, for a fit from scores alone."""
    data = binder.data
    needs = rule.criterion.needs
    label = policy.label_of(rule)
    delay_days = (data.outcome_delay or 0) if depends_on_outcomes(data, rule) else 0
    reads_outcomes = (needs.outcome and outcomes and not data.is_totals) or needs.value not in (None, "column")
    is_brier = needs.value == "squared_error" and data.scores is not None
    labels_outcomes = reads_outcomes and (needs.outcome or is_brier)
    if reads_outcomes and data.outcome is None:
        raise InputError(no_outcome(rule))
    quantity = None
    if data.is_totals and (needs.score or needs.value or rule.given or rule.adjusting):
        raise error("totals", f"`{rule.name}` needs rows or counts, and the data has only totals", rule.span)
    if needs.score:
        label, quantity = score_quantity(policy, binder, rule)
    elif is_brier:
        label, quantity = brier_quantity(policy, binder, rule)
    elif needs.value:
        quantity = column_quantity(binder, needs.column, rule) if needs.column else error_quantity(binder, rule)
    groups = tuple(map(binder.group, grouping))
    _refuse_inferred(binder, rule, groups)
    question = Question(
        policy,
        binder,
        rule,
        grouping,
        label,
        groups=groups,
        where=binder.test(rule.where) if rule.where else None,
        controls=tuple(map(binder.control, rule.given)),
        split_by={str(per.name): binder.control(per.name) for per in rule.splits if per.kind == "column"},
        time=_time(binder, rule, delay_days),
        outcome=binder.labeller(data.outcome) if labels_outcomes and data.outcome else None,
        quantity=quantity,
        case=_case(binder, rule),
        delay_days=delay_days,
    )
    if not rule.depth:
        return question
    bare = replace(
        question, rule=replace(rule, splits=()), split_by={}, time=None, outcome=None, quantity=None, delay_days=0
    )
    searched = (
        replace(bare, grouping=(name,), groups=(group,), searched_with=grouping)
        for name, group in zip(grouping, groups)
    )
    return replace(question, groups=(), searched=tuple(searched))


def _refuse_inferred(binder: Binder, rule: Rule, groups: Sequence[Variable]) -> None:
    inferred = sum(isinstance(group, Inferred) for group in groups)
    if inferred > (0 if rule.depth or rule.paired_by or binder.data.is_totals else 1):
        which = "two groups that are" if inferred > 1 else "a group that is"
        hint = "give each such group a plain rule of its own, on rows or counts"
        raise error("bad-grouping", f"`{rule.name}` cannot use {which} given by probabilities", rule.span, hint)


def _case(binder: Binder, rule: Rule) -> Person | None:
    if rule.paired_by is None:
        return None
    if binder.data.count or binder.data.is_totals:
        message = f"`{rule.name}` is `paired by` a column, which needs a row for each decision, and the data has counts"
        raise error("totals", message, rule.paired_by.span)
    return Person(binder.column(rule.paired_by))


def _time(binder: Binder, rule: Rule, delay_days: int) -> Time | None:
    period = next((per.period for per in rule.splits if per.period), None)
    if delay_days or rule.evidence.max_age is not None:
        return binder.time
    if period and rule.criterion.needs.score:
        return binder.time_by(period)  # days times the bins of a score would be too many cells
    return binder.time if period else None


def _questions(policy: Policy, binder: Binder, rule: Rule, grouping: Grouping, outcomes: bool) -> Iterator[Question]:
    """Yield one question, or one for each stage or candidate."""
    kinds = {per.kind for per in rule.splits}
    if "stage" in kinds:
        question = ask(policy, binder, rule, grouping, outcomes)
        labels = stage_labels(policy, binder, rule)
        label = (rule.label or labels[0]) if question.needs_decisions else question.label
        for stage in stages_of(binder, policy.stages):
            yield replace(
                question,
                label=label,
                searched=tuple(replace(one, stage=stage) for one in question.searched),
                stage=stage,
                prediction=Chained(labels, (stage.test,)),
                decision=stage.note,
            )
    elif "candidate" in kinds:
        for note, own in candidates_of(policy, binder, rule):
            question = replace(ask(policy, own, rule, grouping, outcomes), decision=note)
            if question.needs_decisions and not question.judges_model:
                assert own.data.prediction
                question = replace(question, prediction=own.labeller(own.data.prediction))
            yield question
    else:
        yield ask(policy, binder, rule, grouping, outcomes)


def plan(policy: Policy, binder: Binder, outcomes: bool = True, today: date | None = None) -> list[Question]:
    """`today` tells which waivers still set a rule aside."""
    questions: list[Question] = []
    for rule in policy.rules:
        for grouping in rule.groupings:
            if policy.applies(rule, grouping, today or date.today()):
                with after_waiver(policy.waiver_of(rule, grouping)):
                    questions += _questions(policy, binder, rule, grouping, outcomes)
            else:
                whole = replace(rule, splits=(), reference=False)
                questions.append(Question(policy, binder, whole, grouping, policy.label_of(rule), applies=False))
    return questions
