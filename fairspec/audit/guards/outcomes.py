"""Outcomes and decisions that are known for only some people.

Suffixes: c is the cell, g the group, y the outcome and z the decision.
"""

from collections.abc import Iterator

import numpy as np

from fairspec.audit.case import Case
from fairspec.audit.decisions import Observed
from fairspec.audit.scopes import Scope
from fairspec.core.tables import BoolArray, sums_by
from fairspec.core.tallies import Axis, Sum, Tally
from fairspec.core.wording import people, percent
from fairspec.data.conditions import columns_of
from fairspec.data.names import BLANK
from fairspec.data.variables import Variable
from fairspec.diagnostics import listing
from fairspec.guards import Concern
from fairspec.guards.table import MISSING_DECISIONS, MISSING_OUTCOMES, SELECTIVE_OUTCOMES

_TELLING_PEOPLE = 100  # among this many, a real model makes some mistake
_CLEAR_DIFFERENCE = 0.05  # between two groups' shares that are blank
_DEVIATIONS = 3.5  # chance gives as much in one comparison of 2,000


def selective_outcomes(case: Case) -> Iterator[Concern]:
    """Where only the approved have outcomes, the rate at which the deserving are approved is 100% for any model."""
    scope, tally, decisions = case.scope, case.table, case.decisions
    outcome = scope.question.outcome
    if not (outcome and decisions and isinstance(tally, Tally)):
        return
    if isinstance(decisions, Observed):
        if decisions.variable.keys == outcome.keys:
            message = "the outcome and the prediction are read from the same values"
            yield SELECTIVE_OUTCOMES.found(message, "name the model's own column as `prediction`")
        measured = decisions.named.among(scope.covered_c)
        if unseen := [label for label in decisions.named.among(_whatever(scope, outcome)) if label not in measured]:
            yield SELECTIVE_OUTCOMES.found(
                f"nobody with the decision {listing(unseen)} has an outcome that is measured"
            )
    people_yz = tally.dense(tally.sums[Sum.PEOPLE], Axis.OUTCOME, Axis.DECISION)
    if people_yz.shape == (2, 2) and np.count_nonzero(people_yz) == 3:
        ((y, z),) = np.argwhere(people_yz == 0)
        if min(people_yz[y].sum(), people_yz[:, z].sum()) >= _TELLING_PEOPLE:
            truth, decision = tally.axes[Axis.OUTCOME].values[y], tally.axes[Axis.DECISION].values[z]
            yield SELECTIVE_OUTCOMES.found(
                f"nobody with the decision `{decision}` has the outcome `{truth}`, as if it could not be observed"
            )


def _whatever(scope: Scope, variable: Variable) -> BoolArray:
    """Return the cells that the rule would cover if its conditions did not read a variable's columns."""
    question, cells = scope.question, scope.cells
    own = columns_of(variable.keys)
    would_c = np.zeros(len(cells), bool)
    would_c[scope.part.cell_n] = True
    for test in filter(None, [question.binder.kept, question.where]):
        would_c &= test.bounds(cells, lambda judge: not columns_of(judge.keys) & own)[1]
    for test in question.stage.earlier.values() if question.stage else ():
        would_c &= test.bounds(cells)[0]
    if question.delay_days:
        would_c &= scope.day_c <= scope.as_of.toordinal()
    return would_c & (scope.weight_c > 0)


def missing_outcomes(case: Case) -> Iterator[Concern]:
    """If one group's outcomes are mostly still to come, the few that have come may not speak for it."""
    scope = case.scope
    if not (outcome := scope.question.outcome) or scope.covered_c.all():
        return
    would_c = _whatever(scope, outcome)
    if isinstance(case.decisions, Observed):  # a decision with no outcomes at all is the other guard's matter
        named = case.decisions.named
        measured = named.among(scope.covered_c)
        would_c &= named.having(name in measured for name in named.names)
    yield from map(MISSING_OUTCOMES.found, _unequal_losses(scope, outcome, would_c, "outcome"))


def missing_decisions(case: Case) -> Iterator[Concern]:
    """A model that gives no answer for one group, or an export that leaves its refusals blank, hides the gap."""
    scope = case.scope
    if not isinstance(case.decisions, Observed) or scope.covered_c.all():
        return
    variable = case.decisions.variable
    in_a_stage = "count a blank as not passing, by starting the stage's condition with `COLUMN != blank and`"
    for message in _unequal_losses(scope, variable, _whatever(scope, variable), "decision"):
        yield MISSING_DECISIONS.found(message, in_a_stage if scope.question.stage else None)


def _unequal_losses(scope: Scope, variable: Variable, would_c: BoolArray, what: str) -> Iterator[str]:
    """Yield a message for each grouping in which one group loses clearly more of its people to blanks."""
    if not (would_c & ~scope.covered_c).any():
        return
    people_c = scope.question.binder.amounts.people_c(scope.cells) * would_c
    lost_c = people_c * (~scope.covered_c & (variable.peek(scope.cells).code_c == BLANK))
    for groups in scope.named:
        known_c = groups.code_c != BLANK
        people_g = sums_by(groups.code_c[known_c], people_c[known_c], len(groups.names))
        lost_g = sums_by(groups.code_c[known_c], lost_c[known_c], len(groups.names))
        others_g = people_g.sum() - people_g
        with np.errstate(divide="ignore", invalid="ignore"):  # a group with nobody gives NaN, which exceeds nothing
            own_g, rest_g = lost_g / people_g, (lost_g.sum() - lost_g) / others_g
            share = lost_g.sum() / people_g.sum()
            error_g = np.sqrt(share * (1 - share) * (1 / people_g + 1 / others_g))
            excess_g = np.nan_to_num(own_g - rest_g - np.maximum(_CLEAR_DIFFERENCE, _DEVIATIONS * error_g))
        if excess_g.max(initial=0) > 0:
            g = excess_g.argmax()
            yield (
                f"{people(lost_g.sum())} people have no {what} and are left out: {percent(own_g[g])} of "
                f"`{groups.names[g]}`, against {percent(rest_g[g])} of everyone else"
            )
