"""The one way in which a rule is measured: its criterion's answer, widened by whatever is left unknown."""

from dataclasses import replace
from datetime import date

from fairspec.audit import coverage
from fairspec.audit.criteria import compare
from fairspec.audit.decisions import Decisions, Shared
from fairspec.audit.inferred import measure_inferred
from fairspec.audit.scopes import Scope
from fairspec.audit.search import measure_search
from fairspec.audit.search_rows import CodedRows
from fairspec.core.tables import Totals
from fairspec.core.tallies import Tally
from fairspec.measure.criteria import Context, Measurement


def context_of(scope: Scope, context: Context, today: date) -> Context:
    """Add what the rule and its evidence say."""
    question = scope.question
    evidence = scope.evidence
    is_any_size = evidence.census and "min_size" not in evidence.model_fields_set
    return replace(
        context,
        confidence=float(evidence.confidence or 0.95),
        min_size=1 if is_any_size else evidence.min_size,
        census=evidence.census,
        hide_below=evidence.hide_below,
        sequential=evidence.sequential,
        reference=scope.reference,
        direction=question.rule.direction,
        limit=question.policy.limit_of(question.rule, question.grouping, today),
        accepted=frozenset(scope.cells.accepted),
        paired=question.is_paired,
        side=question.rule.side,
        favourable=question.policy.favourable,
    )


def measure(
    scope: Scope,
    table: Tally | Totals | None,
    context: Context,
    decisions: Decisions | None = None,
    rows: CodedRows | None = None,
) -> Measurement:
    """`table` is None if the scope has nobody, and `context` is from `context_of`. A search needs the other two."""
    question = scope.question
    if table is None:
        return question.rule.criterion.unknown(context, coverage.nothing_measured(scope))
    if question.searched and rows is None:
        return question.rule.criterion.unknown(context, "Only `check` searches subgroups.")
    if isinstance(decisions, Shared):  # they are known by cell, and not case by case
        context = replace(context, paired=False)
    if rows:
        found = measure_search(scope, decisions, rows, context)
    elif question.inferred and isinstance(table, Tally):
        found = measure_inferred(scope, table, context)
    else:
        found = compare(question, table, scope.included_g, context)
    if context.census:
        found = replace(found, interval=(float(found.lower), float(found.upper)), p_value=None)
    return _widened(found, scope, context)


def _widened(found: Measurement, scope: Scope, context: Context) -> Measurement:
    """Allow for the groups that were not measured, and for the people whose group is unknown."""
    rule = scope.question.rule
    widest = rule.criterion.unknown(context)
    every = scope, *scope.searched
    if any(map(coverage.unknown_groups, every)):
        return _opened(found, widest, below=True, above=True)
    if any(one.absent for one in every) or (found.details.get("unsearched") and rule.direction):
        # One more group can only make a comparison worse.
        return _opened(found, widest, below=rule.direction != "<=", above=rule.direction != ">=")
    return found


def _opened(found: Measurement, widest: Measurement, *, below: bool, above: bool) -> Measurement:
    low = widest if below else found
    high = widest if above else found
    return replace(found, lower=low.lower, upper=high.upper, interval=(low.interval[0], high.interval[1]))
