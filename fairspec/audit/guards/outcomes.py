"""Outcomes that are known for only some people. Suffixes: c is the cell, g the group, y the outcome, z the decision."""

from collections.abc import Iterator

import numpy as np

from fairspec.audit.case import Case
from fairspec.audit.decisions import Observed
from fairspec.audit.scopes import Scope
from fairspec.binding.conditions import columns_of
from fairspec.binding.names import BLANK, Named
from fairspec.core.tables import BoolArray, sums_by
from fairspec.core.tallies import Axis, Sum, Tally
from fairspec.core.wording import people, percent
from fairspec.diagnostics import listing
from fairspec.guards import Concern
from fairspec.guards.table import MISSING_OUTCOMES, SELECTIVE_OUTCOMES

_TELLING_PEOPLE = 100  # among this many, a real model makes some mistake
_CLEAR_DIFFERENCE = 0.1  # between two groups' shares with no outcome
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
        if unseen := [label for label in decisions.named.among(_whatever_outcome(scope)) if label not in measured]:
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


def _whatever_outcome(scope: Scope) -> BoolArray:
    """Return the cells that the rule would cover if its conditions did not read the outcome."""
    question = scope.question
    assert question.outcome
    own = columns_of(question.outcome.keys)
    tests = [test for test in (question.binder.kept, question.where) if test]
    if not any(columns_of(test.keys) & own for test in tests):
        return scope.counted_c
    would_c = np.zeros(len(scope.cells), bool)
    would_c[scope.part.cell_n] = True
    for test in tests:
        would_c &= test.bounds(scope.cells, lambda judge: not columns_of(judge.keys) & own)[1]
    return would_c & (scope.weight_c > 0)


def missing_outcomes(case: Case) -> Iterator[Concern]:
    """If one group's outcomes are mostly still to come, the few that have come may not speak for it."""
    scope = case.scope
    if not (outcome := scope.question.outcome):
        return
    would_c = _whatever_outcome(scope)
    if isinstance(case.decisions, Observed):  # a decision with no outcomes at all is the other guard's matter
        named = case.decisions.named
        would_c = would_c & named.having(name in named.among(scope.covered_c) for name in named.names)
    if not (would_c & ~scope.covered_c).any():
        return
    blank_c = outcome.peek(scope.cells).code_c == BLANK
    for named in scope.named:
        yield from _unequal_losses(scope, named, would_c & (named.code_c != BLANK), blank_c)


def _unequal_losses(scope: Scope, groups: Named, would_c: BoolArray, blank_c: BoolArray) -> Iterator[Concern]:
    people_c = scope.question.binder.amounts.people_c(scope.cells)[would_c]
    people_g = sums_by(groups.code_c[would_c], people_c, len(groups.names))
    lost_g = sums_by(groups.code_c[would_c], people_c * blank_c[would_c], len(groups.names))
    everyone, lost = people_g.sum(), lost_g.sum()
    for g in np.argsort(-lost_g / people_g.clip(min=1)):
        others = everyone - people_g[g]
        if not (people_g[g] and others):
            continue
        own_share, other_share = lost_g[g] / people_g[g], (lost - lost_g[g]) / others
        variance = lost / everyone * (1 - lost / everyone) * (1 / people_g[g] + 1 / others)
        if own_share - other_share > max(_CLEAR_DIFFERENCE, _DEVIATIONS * np.sqrt(variance)):
            yield MISSING_OUTCOMES.found(
                f"{people(lost)} people have no outcome and are left out: {percent(own_share)} of `{groups.names[g]}`, "
                f"against {percent(other_share)} of everyone else"
            )
            return
