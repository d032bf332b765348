"""Decisions that are forced by how the policy reads them. Suffix c is the cell."""

from collections.abc import Iterator, Sequence

import numpy as np

from fairspec.audit.case import Case
from fairspec.audit.decisions import Observed
from fairspec.audit.plan import Question
from fairspec.core.tables import Totals
from fairspec.core.tallies import Axis, Sum, Tally
from fairspec.core.text import fold
from fairspec.data.comparisons import OfText
from fairspec.data.fields import Field
from fairspec.data.names import MARKERS, distinct, name_cells, unique
from fairspec.data.variables import Chained
from fairspec.diagnostics import listing
from fairspec.guards import Concern
from fairspec.guards.table import ONE_DECISION, ONE_SIDED, OPEN_ELSE
from fairspec.language.conditions import comparisons
from fairspec.measure.criteria import AnyLabel

_MOST_VALUES_DECLARED = 30  # a longer statement is not worth pasting


def one_decision(case: Case) -> Iterator[Concern]:
    question, table = case.scope.question, case.table
    given = _decisions_given(case)
    if len(given) == 1:
        found = f"everyone here gets the decision `{given[0]}`"
    elif given and isinstance(question.label, AnyLabel) and set(given) <= set(question.label.members):
        found = "every decision here is a favourable one"
    elif isinstance(table, Totals):
        return
    elif not given and question.quantity and _is_constant(_everyone(case, table)):
        found = "everyone here has the same value"
    elif Axis.CONTROL in table.axes and not question.rule.evidence.census and _is_settled(table):
        found = "within each stratum everyone has the same result"
    else:
        return
    fix = None if given else "check the rule's column and its conditions"
    yield ONE_DECISION.found(f"{found}, so no group could differ", fix)


def _decisions_given(case: Case) -> list[str]:
    table = case.table
    if isinstance(table, Totals):
        return [label for label, total in zip(table.labels, table.prediction_gz.sum(axis=0)) if total]
    if not case.scope.question.rule.criterion.needs.decision:
        return []
    decisions = table.axes[Axis.DECISION]
    return [decisions.values[z] for z in distinct(decisions.code_c)]


def _everyone(case: Case, table: Tally) -> Tally:
    """In a census, equal pay within one grade is a finding, so only a column that never varies is a slip."""
    whole = case.scope.whole
    if not whole.question.rule.evidence.census:
        return table.onto()
    sums = {name: whole.cells.sum(term) for name, term in whole.question.terms.items()}
    return Tally(whole.cells.tally.axes, sums).take(whole.counted_c).onto()


def _is_constant(tally: Tally) -> bool:
    """Whether everyone in each cell has one value."""
    weight_c, first_c, second_c = (tally.sums[name] for name in (Sum.WEIGHT, Sum.VALUE, Sum.VALUE_SQUARED))
    return bool(np.allclose(first_c * first_c, weight_c * second_c, rtol=1e-12, atol=0))


def _is_settled(tally: Tally) -> bool:
    """Whether the controls alone fix everyone's decision, or their value."""
    strata = tally.onto(Axis.CONTROL)
    if Sum.VALUE in tally.sums:
        return _is_constant(strata)
    return len(strata) == len(tally.onto(Axis.CONTROL, Axis.DECISION))


def _chains(case: Case) -> list[Chained]:
    """Return the decision and the outcome, where a chain derives them."""
    decision = case.decisions.variable if isinstance(case.decisions, Observed) else None
    return [variable for variable in (decision, case.scope.question.outcome) if isinstance(variable, Chained)]


def one_sided(case: Case) -> Iterator[Concern]:
    """A threshold that is off its column's scale decides nothing."""
    for chain in _chains(case):
        for test in chain.tests:
            for threshold in test.off_scale(case.scope.whole.cells):
                yield ONE_SIDED.found(f"`{threshold}` hardly divides the data, so it seems to be on another scale")


def open_else(case: Case) -> Iterator[Concern]:
    """`no if status == denied else yes` takes `declined` and `Unknown` for approvals."""
    whole = case.scope.whole
    for chain in _chains(case):
        for field, named in _named_values(chain).items():
            values = name_cells(whole.cells[field.text], whole.cells.rows_c, unknown=field.unknown)
            met = values.among(whole.counted_c)
            # A marker gets this far only if the policy accepts it.
            settled = {*map(fold, named), *_chosen(whole.question, field), *MARKERS}
            unnamed = [value for value in met if fold(value) not in settled]
            if field.values is None and len(unnamed) > 1:
                yield _open_else(field, unnamed, unique([*values.names, *named]))


def _chosen(question: Question, field: Field) -> set[str]:
    """Return the values that a `where` names. Whoever lists them there has seen them, as in a list of `values`."""
    conditions = filter(None, [question.binder.data.where, question.binder.where, question.rule.where])
    tests = (test for condition in conditions for test in comparisons(condition))
    return {fold(value) for test in tests if fold(test.column) == fold(field.column.name) for value in test.values}


def _open_else(field: Field, unnamed: Sequence[str], every: Sequence[str]) -> Concern:
    message = f"a chain treats {listing(unnamed)} in column `{field.column.name}` alike, as it names none of them"
    declare = f"declare `{field.declaration(every)}`" if len(every) <= _MOST_VALUES_DECLARED else OPEN_ELSE.hint
    return OPEN_ELSE.found(message, f"name the odd ones in the chain or, if they are alike, {declare}")


def _named_values(chain: Chained) -> dict[Field, list[str]]:
    """Return the words that a chain compares each text column with."""
    named: dict[Field, list[str]] = {}
    for test in chain.tests:
        for judge in test.judges.values():
            if isinstance(judge, OfText):
                named.setdefault(judge.field, []).extend(judge.values)
    return named
