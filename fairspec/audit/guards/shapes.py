"""A table of counts that is read as one row for each person."""

import math
from collections.abc import Iterator
from contextlib import suppress
from weakref import WeakKeyDictionary

from fairspec.audit.case import Case
from fairspec.audit.decisions import Observed
from fairspec.core.expressions import Column
from fairspec.data.binder import Binder
from fairspec.data.conditions import columns_of
from fairspec.diagnostics import InputError
from fairspec.guards import Concern
from fairspec.guards.counts import count_column
from fairspec.guards.table import UNDECLARED_COUNT
from fairspec.language.words import spell

# Looking takes further passes, over columns that the policy does not read. A table of counts is narrow, and the longer
# it is, the more nearly it has the same number of rows in every cell of a rule.
_MOST_COLUMNS = 20
_LEAST_EVENNESS = {10_000: 0, 200_000: 0.6, math.inf: 1}  # up to so many rows: the emptiest cell over the fullest

_cleared: WeakKeyDictionary[Binder, set[frozenset[Column]]] = WeakKeyDictionary()
"""For each check, the columns of results with which its table has been looked at, and is one of people."""


def undeclared_count(case: Case) -> Iterator[Concern]:
    question, cells = case.scope.question, case.scope.whole.cells
    binder, source = question.binder, cells.source
    if binder.data.count or binder.data.is_totals or binder.person or question.rule.paired_by:
        return
    rows = int(cells.rows_c.sum())
    least = next(evenness for most, evenness in _LEAST_EVENNESS.items() if rows <= most)
    if len(source.columns) > _MOST_COLUMNS or cells.rows_c.min() < least * cells.rows_c.max():
        return
    results = _result_columns(case)
    if not UNDECLARED_COUNT.is_on(cells.accepted) or results in _cleared.setdefault(binder, set()):
        return
    summed = columns_of(question.sums) - results
    read = columns_of([*question.keys, *(key for one in question.searched for key in one.keys)]) | results | summed
    columns = list(map(binder.column_at, range(len(source.columns))))
    categories = [column for column in columns if column in read - summed]
    unread = [column for column in columns if column not in read]
    count = None
    with suppress(InputError):  # a database may withhold a column that the policy does not need
        count = count_column(source, rows, categories, [column for column in columns if column in results], unread)
    if count is None:
        _cleared[binder].add(results)
        return
    message = (
        f"{source.name}: column `{count.name}` seems to count people, and is not declared: "
        "the table has one row for each combination of its categories"
    )
    yield UNDECLARED_COUNT.found(message, f"add `count = {spell(count.name)}` to `data`")


def _result_columns(case: Case) -> frozenset[Column]:
    """Return the columns that hold the decision, the outcome and the scores."""
    question = case.scope.question
    decision = case.decisions.variable if isinstance(case.decisions, Observed) else None
    readers = decision, question.outcome, question.quantity and question.quantity.scores
    return frozenset(columns_of([key for reader in readers if reader for key in reader.keys]))
