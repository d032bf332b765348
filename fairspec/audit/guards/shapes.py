"""A table of counts that is read as one row for each person."""

from collections.abc import Iterator

from fairspec.audit.case import Case
from fairspec.audit.decisions import Observed
from fairspec.core.expressions import Column
from fairspec.data.conditions import columns_of
from fairspec.guards import Concern
from fairspec.guards.counts import Reading
from fairspec.guards.table import UNDECLARED_COUNT
from fairspec.language.words import spell


def undeclared_count(case: Case) -> Iterator[Concern]:
    question, cells = case.scope.question, case.scope.whole.cells
    binder = question.binder
    if binder.data.count or binder.data.is_totals or binder.person or question.rule.paired_by:
        return
    if not UNDECLARED_COUNT.is_on(cells.accepted):
        return
    results = _result_columns(case)
    summed = columns_of(question.sums) - results
    keyed = columns_of([*question.keys, *(key for one in question.searched for key in one.keys)])
    reading = Reading(
        rows=int(cells.rows_c.sum()),
        is_even=bool(cells.rows_c.min() == cells.rows_c.max()),
        categories=frozenset((keyed | results) - summed),
        results=results,
        summed=frozenset(summed),
    )
    if count := binder.count_search.count_column(reading):
        message = (
            f"{binder.source.name}: column `{count.name}` seems to count people, and is not declared: "
            "the table has one row for each combination of its categories"
        )
        yield UNDECLARED_COUNT.found(message, f"add `count = {spell(count.name)}` to `data`")


def _result_columns(case: Case) -> frozenset[Column]:
    """Return the columns that hold the decision, the outcome and the scores."""
    question = case.scope.question
    decision = case.decisions.variable if isinstance(case.decisions, Observed) else None
    readers = decision, question.outcome, question.quantity and question.quantity.scores
    return frozenset(columns_of([key for reader in readers if reader for key in reader.keys]))
