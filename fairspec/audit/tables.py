"""A scope and its decisions -> what a criterion sees: a tally on named axes, or totals."""

import itertools
import math
from dataclasses import replace
from typing import Any

import numpy as np

from fairspec.audit.blanks import after_waiver
from fairspec.audit.criteria import spelled
from fairspec.audit.decisions import Decisions, Observed, Shared
from fairspec.audit.labels import require_label, vocabularies
from fairspec.audit.moments import KNOWN
from fairspec.audit.parts import read_whole
from fairspec.audit.plan import Question
from fairspec.audit.scopes import Scope
from fairspec.core import limits
from fairspec.core.tables import FloatArray, IntArray, Totals, sums_by
from fairspec.core.tallies import Axis, Coded, Sum, Tally, combine
from fairspec.data.binder import names_in
from fairspec.data.intersections import intersect, joint_name, refuse_too_many
from fairspec.data.names import Named, distinct, index_of, unique
from fairspec.data.variables import Category, Variable
from fairspec.diagnostics import InputError, listing
from fairspec.guards.table import TOTALS_ROW
from fairspec.language.words import spell
from fairspec.measure.cells import members
from fairspec.measure.forms import Statistic

# With fewer groups or people than these, one group can equal the rest by chance.
_LEAST_GROUPS_SUMMED = 3
_LEAST_PEOPLE_SUMMED = 500


def label_axes(scope: Scope, decisions: Decisions | None) -> dict[Axis, Coded]:
    """Return each cell's outcome and decision. A cell that is divided among the decisions has the first."""
    question, cells = scope.question, scope.cells
    with after_waiver(question.policy.waiver_of(question.rule, question.grouping)):
        truth = _outcomes(scope, question.outcome) if question.outcome else None
    outcomes, predictions = vocabularies(scope, truth, decisions)
    size = math.prod(map(len, (scope.groups, outcomes, predictions)))
    refuse_too_many(size, limits.TABLE_CELLS, question.grouping, "cells with these labels")
    first_c = np.zeros(len(cells), np.intp)
    decision_c = decisions.named.recoded(predictions) if isinstance(decisions, Observed) else first_c
    return {
        Axis.OUTCOME: Coded(truth.recoded(outcomes) if truth else first_c, outcomes),
        Axis.DECISION: Coded(decision_c, predictions),
    }


def _outcomes(scope: Scope, outcome: Variable) -> Named:
    """A blank outcome has ways on that other blanks lack."""
    question, cells = scope.question, scope.cells
    try:
        return outcome.read(cells, scope.counted_c)
    except InputError as refusal:
        fault = refusal.diagnostics[0]
        if fault.code != "blank":
            raise
        if not outcome.peek(scope.whole.cells).among(scope.whole.counted_c):
            terms = "applies = false, until = DATE, owner = NAME, reason = TEXT"
            waiver = f"waiver {spell(question.rule.name)} {{ {terms} }}"
            hint = f"if no outcome has come yet, set the rule aside with `{waiver}`"
        elif question.delay_days:
            known = " and ".join(
                f"{spell(name)} != blank" for name in dict.fromkeys(names_in(question.binder.data.outcome))
            )
            hint = (
                f"these rows are at least {question.delay_days:,} days old. Raise `outcome_delay`, or add `{known}` to "
                "the `where` in `data`, which leaves them out of the rules that read outcomes only"
            )
        else:
            raise
        raise InputError(replace(fault, hint=hint)) from None


def table_of(scope: Scope, decisions: Decisions | None) -> Tally | Totals | None:
    """Return what the scope's criterion sees, or None if the scope has nobody."""
    if not scope.groups:
        return None
    if scope.question.binder.data.is_totals and isinstance(decisions, Observed):
        return totals_of(scope, decisions.named)
    return tally_of(scope, decisions)


def tally_of(scope: Scope, decisions: Decisions | None) -> Tally:
    """Return the tally of all the scope's groups. `decisions` is None for a criterion that needs none."""
    question, cells, counted_c = scope.question, scope.cells, scope.counted_c
    axes: dict[Any, Coded] = {Axis.GROUP: Coded(scope.group_c, scope.groups), **label_axes(scope, decisions)}
    if question.inferred and question.inferred.known:
        axes[KNOWN] = question.inferred.true_groups(cells, counted_c)
    if question.controls:
        controls = [read_whole(control, cells, counted_c) for control in question.controls]
        control_c, strata = intersect([control.code_c for control in controls], counted_c)
        names = [joint_name([control.names[code] for control, code in zip(controls, codes)]) for codes in strata]
        axes[Axis.CONTROL] = Coded(control_c, names)
    if question.quantity and (bins := question.quantity.read(cells, counted_c)):
        axes[Axis.SCORE] = bins
    terms = question.terms
    persons = cells.tally.persons
    if isinstance(decisions, Shared):  # the cells do not say how their probabilities go with the decisions
        terms = {name: term for name, term in terms.items() if isinstance(name, Sum)}
    tally = Tally(
        axes,
        {name: cells.sum(term) for name, term in terms.items()},
        persons and persons.renamed(terms),
    ).take(counted_c)
    if isinstance(decisions, Shared):
        place_z = Named(np.arange(len(decisions.labels)), decisions.labels).recoded(axes[Axis.DECISION].values)
        exact = {n: decisions.exact[t][counted_c] for n, t in question.terms.items() if t in decisions.exact}
        weight_cz = decisions.weight_cz[counted_c]
        tally = _divided(_by_person(tally, question, weight_cz, place_z), weight_cz, place_z, exact)
    tally = tally.onto(*axes)
    if question.binder.data.count:
        _refuse_sum_row(scope, tally.dense(tally.sums[Sum.WEIGHT], Axis.GROUP, Axis.OUTCOME, Axis.DECISION))
    return tally


def _by_person(tally: Tally, question: Question, weight_cz: FloatArray, place_z: IntArray) -> Tally:
    """Fold a person's rows into the sums, as if those that one figure rests on moved together: the safe side."""
    if tally.persons is None:
        return tally
    apart = [Axis.GROUP]
    if _is_by_outcome(question, _divided(tally, weight_cz, place_z, {})):
        apart.append(Axis.OUTCOME)
    part_c, first = combine([tally.axes[name].code_c for name in apart], len(tally))
    rows_c = tally.sums[Sum.PEOPLE]
    people_c = rows_c * (tally.persons.heads(part_c, len(first)) / sums_by(part_c, rows_c))[part_c]
    return Tally(tally.axes, {**tally.sums, Sum.PEOPLE: people_c, Sum.SQUARE: tally.square_by_person(part_c)})


def _is_by_outcome(question: Question, tally: Tally) -> bool:
    """Whether each of the criterion's figures is among the rows with one outcome, as a true positive rate is."""
    criterion = spelled(question, tally)
    return isinstance(criterion, Statistic) and all(
        len(distinct(series.tally.axes[Axis.OUTCOME].code_c)) <= 1 for series in criterion.series(tally)
    )


def _divided(tally: Tally, weight_cz: FloatArray, place_z: IntArray, exact: dict[Any, FloatArray]) -> Tally:
    """Divide each cell among the decisions."""
    cell_n, label_n = np.nonzero(weight_cz > 0)
    weight_n = weight_cz[cell_n, label_n]
    whole_n = tally.sums[Sum.WEIGHT][cell_n]
    axes = {name: Coded(axis.code_c[cell_n], axis.values) for name, axis in tally.axes.items()}
    axes[Axis.DECISION] = Coded(place_z[label_n], axes[Axis.DECISION].values)
    shares = {name: weight_n * (sum_c[cell_n] / whole_n) for name, sum_c in tally.sums.items()}
    return Tally(axes, shares | {name: sum_cz[cell_n, label_n] for name, sum_cz in exact.items()})


def totals_of(scope: Scope, labels: Named) -> Totals:
    binder = scope.question.binder
    cells = scope.cells
    counted_c = scope.counted_c
    names = unique(binder.labels or labels.among(scope.used_c))
    for label in members(scope.question.label):
        index_of(label, names)
    require_label(scope.question, names)
    flat_c = (scope.group_c * len(names) + labels.recoded(names))[counted_c]
    tables = [
        sums_by(flat_c, total_c[counted_c], len(scope.groups) * len(names)).reshape(-1, len(names))
        for total_c in binder.amounts.totals_c(cells)
    ]
    for table_gx, number, (has, lacks) in zip(
        tables, binder.amounts.totals, itertools.permutations(["predictions", "outcomes"])
    ):
        none_g = table_gx.sum(axis=1) == 0
        problem = f"gives {listing(itertools.compress(scope.groups, none_g))} {has} but no {lacks}"
        cells.refuse(counted_c & none_g[scope.group_c], "bad-count", number.column, problem)
    _refuse_sum_row(scope, np.hstack(tables))
    return Totals(scope.groups, names, *tables)


def _refuse_sum_row(scope: Scope, table: FloatArray) -> None:
    """In a table of counts, a group that equals all the others together is their total, whatever its name."""
    variable, *others = scope.question.groups or [None]
    if others or not isinstance(variable, Category) or variable.values is not None:
        return
    table_gx = table.reshape(len(table), -1)
    largest = int(table_gx.sum(axis=1).argmax())
    others_gx = np.delete(table_gx, largest, axis=0)
    enough = len(others_gx) >= _LEAST_GROUPS_SUMMED and others_gx.sum() >= _LEAST_PEOPLE_SUMMED
    if enough and (others_gx.sum(axis=0) == table_gx[largest]).all() and np.linalg.matrix_rank(others_gx) > 1:
        hint = f"delete it, or leave it out with `--where`; if it is a real group, list it in {variable.declare}"
        scope.cells.object_to(
            scope.group_c == largest, TOTALS_ROW, variable.column, "seems to have a row of totals", hint
        )
