"""A policy and one of its rules -> the table of cases."""

import os
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from datetime import date
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from fairspec import registry
from fairspec.audit.decisions import Observed
from fairspec.audit.plan import Question, bind, plan
from fairspec.audit.report import Finding
from fairspec.audit.scopes import Scope
from fairspec.audit.verdict import count, evaluate, observed
from fairspec.cases.reviews import Columns, Review
from fairspec.cases.rows import read_rows
from fairspec.checking import day_of, policy_of
from fairspec.core.files import refuse_overwrite
from fairspec.core.text import fold
from fairspec.data.binder import Binder
from fairspec.diagnostics import error, suggest
from fairspec.language.policy import Policy, Rule
from fairspec.measure.criteria import Context
from fairspec.measure.rates import RateStatistic
from fairspec.sources import open_source
from fairspec.sources.duck import Extended
from fairspec.sources.outputs import refuse_bad_target, write_rows


@dataclass(frozen=True, repr=False)
class Cases:
    """The rows behind a rule's findings. `table` is an Arrow table, and `summary` says what its rows are."""

    table: Any
    summary: str
    inputs: tuple[Path, ...] = ()
    """The files that were read, which `save` will not overwrite."""

    def __repr__(self) -> str:
        return f"<Cases: {self.summary}>"

    def __str__(self) -> str:
        return self.summary

    def to_frame(self) -> Any:
        """Return a pandas frame."""
        return self.table.to_pandas()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the format that the suffix names. CSV is refused if a spreadsheet would run some text as a formula."""
        table = self.table
        words = (column.drop_null().unique() for column in table.columns if pa.types.is_string(column.type))
        refuse_overwrite(Path(path), self.inputs)
        refuse_bad_target(Path(path), [*table.column_names, *(text for own in words for text in own.to_pylist())])

        def batches() -> Iterator[Any]:
            return iter(table.to_batches() or [pa.RecordBatch.from_pylist([], table.schema)])

        write_rows(Extended(batches, batches, table.column_names), Path(path), open_source(table))


def find_cases(
    policy: Policy | str | os.PathLike[str],
    data: object = None,
    *,
    rule: str,
    group: str | None = None,
    where: str | None = None,
    today: date | str | None = None,
) -> Cases:
    """Return the rows behind the findings of one `rule` that did not pass or, if all did, behind all of them.

    They are of the group that sets each finding's value, or else of `group`. The other arguments are those of `check`.
    """
    policy, today = policy_of(policy), day_of(today)
    chosen = _rule_named(policy, rule)
    binder = _bound(policy, data, where)
    with closing(binder.source):
        questions = [one for one in plan(policy, binder, today=today) if one.rule.name == chosen.name and one.applies]
        found = _wanted(_judged(policy, questions, today), group)
        by_question = (list(same) for _, same in groupby(found, lambda one: one[0].whole))
        tables = [table for parts in by_question for table in _tables(parts, group)]
    if not tables:
        raise error("no-cases", f"`{chosen.name}` compares no groups in {binder.source.name}, so it has no cases")
    table = pa.concat_tables(tables, promote_options="default")
    inputs = *binder.source.files, *(file.path for file in policy.files)
    return Cases(table, _summary(chosen, table), inputs)


def _bound(policy: Policy, data: object, where: str | None) -> Binder:
    """A `where` in `data` drops rows before they are read. Where their numbers are needed, it is applied later."""
    if policy.data and policy.data.where and not policy.data.id:
        where = f"({policy.data.where}) and ({where})" if where else str(policy.data.where)
        policy = replace(policy, data=policy.data.model_copy(update={"where": None}))
    return bind(policy, data, where)


def _judged(policy: Policy, questions: Sequence[Question], today: date) -> list[tuple[Scope, Finding]]:
    for question in questions:
        _refuse_without_cases(question)
    counted = count(questions, Context(registry.find("backends", policy.repair.backend)), today)
    return [(scope, finding) for scope, finding in zip(counted.scopes, evaluate(counted)) if scope.groups]


def _rule_named(policy: Policy, name: str) -> Rule:
    for rule in policy.rules:
        if fold(rule.name) == fold(name):
            return rule
    hint = suggest(name, (rule.name for rule in policy.rules))
    raise error("unknown-rule", f"{policy.name} has no rule named `{name}`", hint=hint)


def _refuse_without_cases(question: Question) -> None:
    rule, data = question.rule, question.binder.data
    is_about_decisions = isinstance(rule.criterion, RateStatistic) or (rule.paired_by and question.needs_decisions)
    if data.count or data.is_totals:
        problem, hint = "the data holds counts, not people", "give the data with one row for each person"
    elif rule.depth or question.inferred or not question.grouping:
        problem, hint = "it does not compare groups that each row is in", "name a group of the data after `across`"
    elif not (is_about_decisions or rule.criterion.needs.value):
        problem, hint = (
            f"`{rule.criterion_name}` is no rate and no amount",
            "choose a rule on a rate, a mean or a median",
        )
    else:
        return
    raise error("no-cases", f"`{rule.name}` has no cases to list: {problem}", rule.span, hint)


def _wanted(found: Sequence[tuple[Scope, Finding]], group: str | None) -> list[tuple[Scope, Finding]]:
    if group is None:
        found = [(scope, finding) for scope, finding in found if finding.pair or scope.question.rule.paired_by]
    else:
        groups = [name for scope, _ in found for name in scope.groups]
        found = [(scope, finding) for scope, finding in found if fold(group) in map(fold, scope.groups)]
        if not found:
            raise error("unknown-group", f"the rule compares no group `{group}`", hint=suggest(group, groups))
    return [(scope, finding) for scope, finding in found if finding.verdict != "pass"] or list(found)


def _tables(found: Sequence[tuple[Scope, Finding]], group: str | None) -> Iterator[Any]:
    """The findings are parts of one question, whose rows are read once."""
    scopes = [scope for scope, _ in found]
    question = scopes[0].question
    decisions = None
    if question.needs_decisions:
        decisions = observed(question, scopes[0].cells, np.logical_or.reduce([scope.counted_c for scope in scopes]))
    assert decisions is None or isinstance(decisions, Observed)
    lists_flips = decisions and question.rule.paired_by
    for series, same in groupby(found, lambda one: one[1].pair and one[1].pair.of):
        parts = list(same)
        rows = read_rows([scope for scope, _ in parts], decisions, series)
        for scope, finding in parts:
            named = next((name for name in scope.groups if group and fold(name) == fold(group)), None)
            worst = finding.pair.group if finding.pair and not lists_flips else None
            review = Review(scope, finding, decisions, rows.take(scope.counted_c[rows.cell_i]), named or worst)
            yield _table(
                finding, review.flips() if lists_flips else review.matches() if decisions else review.amounts()
            )


def _table(finding: Finding, columns: Columns) -> Any:
    """The first columns say which finding a row is behind. A name that is taken gets an underscore."""
    size = len(columns[0][1])
    labels = {"across": " × ".join(finding.across), **finding.parts}
    arrays: dict[str, Any] = {}
    for name, values in [*((name, np.full(size, value)) for name, value in labels.items()), *columns]:
        while name in arrays:
            name = f"{name}_"
        arrays[name] = pa.array(np.ma.getdata(values), mask=np.ma.getmaskarray(values))
    return pa.table(arrays)


def _summary(rule: Rule, table: Any) -> str:
    rows = f"{len(table):,} {'row' if len(table) == 1 else 'rows'}"
    if not rule.criterion.needs.decision:
        return f"{rows}, from the furthest from its expected amount to the nearest."
    if rule.paired_by:
        cases = len(table[str(rule.paired_by)].unique())
        return f"{rows}, of the {cases:,} cases in which two groups got different decisions."
    if "match_decision" in table.column_names:
        return f"{rows} that were refused, each beside the most similar one that was accepted."
    return f"{rows} that were refused. To set each beside a similar one, give the rule `adjusting for` or `given`."
