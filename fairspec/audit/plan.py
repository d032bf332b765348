"""A policy and its data -> a question for each rule and grouping, which knows the query that answers it."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from fairspec.audit.moments import moment_terms
from fairspec.audit.quantities import Quantity, column_quantity, error_quantity, score_quantity
from fairspec.binding.binder import Binder, names_in
from fairspec.binding.conditions import Test
from fairspec.binding.inferred import Inferred
from fairspec.binding.periods import Time
from fairspec.binding.variables import Variable
from fairspec.core.expressions import Expr, Number
from fairspec.core.queries import Query
from fairspec.core.text import fold
from fairspec.core.wording import way_past
from fairspec.diagnostics import InputError, error
from fairspec.language.consistency import no_outcome
from fairspec.language.policy import Grouping, Per, Policy, Rule
from fairspec.language.settings import Data, Group
from fairspec.language.syntax import parse_condition
from fairspec.language.words import spell
from fairspec.sources import open_source

_COUNT_NAME = re.compile(
    r"counts?|cnt|n|freq|frequency|len|people|persons|head ?_?count|applicants|count_all|count\(.?\)|count_star\(\)"
    r"|(n|no\.?|num|number|#|total|count)[ _]?(of[ _])?(people|persons|rows|applicants|candidates|cases)"
    r"|(row|person|people|applicant|candidate)[ _]?count"
)
_ROWS_TRIED_AS_COUNTS = 1_000


def bind(policy: Policy, source: object, where: str | None, optional: Collection[str] = ()) -> Binder:
    """Open `source`, or else the policy's own `path`. `optional` are the keys of `data` that may go unread."""
    data = policy.data
    if data is None:
        hint = "add a `data` block, or import this file from a policy that has one"
        raise error("no-data", f"{policy.name} does not say which columns to read", hint=hint)
    if source is None:
        if data.path is None:
            raise error("no-data", f"{policy.name} names no data file", hint="add `path` to `data`, or use --data")
        source = policy.locate(data.path)
    condition = None if where is None else parse_condition(where)
    named = [*_named_columns(policy, data, ()), *names_in(condition)]
    named += names_in(data.scores) if isinstance(data.scores, dict) else []
    opened = open_source(source, named, data.sheet, data.columns)
    binder = Binder(opened, data, policy.groups, policy.columns, policy.labels, condition)
    binder.require(_named_columns(policy, data, optional))
    _refuse_undeclared_count(binder, named)
    return binder


def _named_columns(policy: Policy, data: Data, optional: Collection[str]) -> Iterator[str]:
    keys = (
        "outcome",
        "prediction",
        "id",
        "weight",
        "count",
        "total",
        "time",
        "label",
        "outcome_total",
        "prediction_total",
    )
    yield from (name for key in keys if key not in optional for name in names_in(getattr(data, key)))
    yield from policy.columns
    for group in policy.groups.values():
        yield from filter(None, [group.known]) if group.probabilities else [group.column, *names_in(group.recode)]
    for rule in policy.rules:
        splits = [per.name for per in rule.splits if per.kind == "column"]
        yield from filter(None, [*names_in(rule.where), *rule.given, *splits, rule.criterion.needs.column])


def _refuse_undeclared_count(binder: Binder, named: Iterable[str]) -> None:
    """In a table of counts that is read as rows, every cell weighs the same, which hides any gap."""
    data = binder.data
    read = set(map(fold, named))
    if data.count or data.is_totals or binder.person or "undeclared-count" in data.accept:
        return
    for index, name in enumerate(binder.source.columns):
        if _COUNT_NAME.fullmatch(fold(name)) and fold(name) not in read:
            number = Number(binder.column_at(index), None)
            values = [value for (value,) in binder.source.head([number], _ROWS_TRIED_AS_COUNTS) if value is not None]
            if values and min(values) >= 0 and max(values) > 1 and all(value.is_integer() for value in values):
                message = f"{binder.source.name}: column `{name}` seems to count people, and is not declared"
                hint = (
                    f"add `count = {spell(name)}` to `data`; if each row is one person, {way_past('undeclared-count')}"
                )
                raise error("undeclared-count", message, hint=hint)


@dataclass(frozen=True, eq=False)
class Question:
    """One rule across one grouping, bound to a source. The decisions that it judges are given later."""

    policy: Policy
    binder: Binder
    rule: Rule
    grouping: Grouping
    label: str | None
    groups: tuple[Variable, ...]
    where: Test | None
    controls: tuple[Variable, ...]
    split_by: Mapping[str, Variable]
    """The columns and groups after `per`, by name."""
    time: Time | None
    outcome: Variable | None
    quantity: Quantity | None
    searched: tuple["Question", ...] = ()
    """Under `any K of`, the question has no groups, and each of these has one of those that are searched."""
    searched_with: Grouping = ()
    """In each of those, all the groups of its search."""
    prediction: Variable | None = None
    """The decisions that are observed, if they are not those that `data` names."""

    @property
    def per(self) -> Variable | None:
        return next(iter(self.split_by.values()), None)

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
        return tuple(key for reader in readers if reader for key in reader.keys)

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
        return self.binder.query([*self.keys, *more], self.sums)


def ask(policy: Policy, binder: Binder, rule: Rule, grouping: Grouping, outcomes: bool = True) -> Question:
    """Without `outcomes`, a rule that needs them is still bound, for a fit from scores alone."""
    data = binder.data
    needs = rule.criterion.needs
    label = policy.label_of(rule)
    reads_outcomes = (needs.outcome and outcomes and not data.is_totals) or needs.value in ("error", "absolute_error")
    if reads_outcomes and data.outcome is None:
        raise InputError(no_outcome(rule))
    quantity = None
    if data.is_totals and (needs.score or needs.value or rule.given):
        raise error("totals", f"`{rule.name}` needs rows or counts, and the data has only totals", rule.span)
    if needs.score:
        label, quantity = score_quantity(policy, binder, rule)
    elif needs.value:
        quantity = column_quantity(binder, needs.column) if needs.column else error_quantity(binder, rule)
    period = any(per.period for per in rule.splits)
    groups = tuple(map(binder.group, grouping))
    if (inferred := sum(isinstance(group, Inferred) for group in groups)) > (0 if rule.depth or data.is_totals else 1):
        which = "two groups that are" if inferred > 1 else "a group that is"
        message = f"`{rule.name}` cannot use {which} given by probabilities"
        raise error(
            "bad-grouping", message, rule.span, "give each such group a plain rule of its own, on rows or counts"
        )
    question = Question(
        policy,
        binder,
        rule,
        grouping,
        label,
        groups=groups,
        where=binder.test(rule.where) if rule.where else None,
        controls=tuple(map(binder.control, rule.given)),
        split_by={str(per.name): binder.control(per.name) for per in rule.splits if not per.period},
        time=binder.time if period or rule.evidence.max_age is not None else None,
        outcome=binder.labeller(data.outcome) if needs.outcome and reads_outcomes and data.outcome else None,
        quantity=quantity,
    )
    if not rule.depth:
        return question
    bare = replace(question, rule=replace(rule, splits=()), split_by={}, time=None, outcome=None, quantity=None)
    searched = (
        replace(bare, grouping=(name,), groups=(group,), searched_with=grouping)
        for name, group in zip(grouping, groups)
    )
    return replace(question, groups=(), searched=tuple(searched))


def plan(policy: Policy, binder: Binder, outcomes: bool = True) -> list[Question]:
    return [ask(policy, binder, rule, grouping, outcomes) for rule in policy.rules for grouping in rule.groupings]
