"""People of unknown group whose decisions are unlike everyone else's. Suffixes: c is a cell, and z a decision.

If a table of demographics lacks the people who were refused, those who are left show no gap. The *excess* is the
unknown people who would have to go for the rest of them to have a decision as often as the known people do. It is
given to each group in turn, to see whether the rule could then fail.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from fairspec.audit.case import Case
from fairspec.audit.criteria import breaks, compare
from fairspec.audit.decisions import Observed
from fairspec.core.tables import FloatArray
from fairspec.core.tallies import Axis, Coded, Sum, Tally
from fairspec.core.text import fold
from fairspec.core.wording import people, percent
from fairspec.guards import Concern
from fairspec.guards.table import UNKNOWN_DECISIONS

_CLEAR_DIFFERENCE = 0.05  # between the known and the unknown people's shares with a decision
_DEVIATIONS = 3.5  # chance gives as much in one comparison of 2,000
_MOST_OVERREPRESENTED = 3  # a group's share of the excess, over its share of everyone; else any small group would fail
_MOST_GROUPS_TRIED = 20  # from each end of the order of their rates


def unknown_decisions(case: Case) -> Iterator[Concern]:
    scope, table = case.scope, case.table
    unknown_c = scope.occupied_c & ~scope.used_c
    if not (unknown_c.any() and isinstance(table, Tally) and case.decisions) or breaks(case.found, case.context):
        return
    if scope.question.outcome or scope.question.inferred or scope.question.case or scope.searched:
        return
    if (weight_cz := _weights(case)) is None:
        return
    unknown_z, known_z = weight_cz[unknown_c].sum(axis=0), weight_cz[scope.counted_c].sum(axis=0)
    if not (unknown_z.sum() and known_z.sum()):
        return
    people_c = scope.question.binder.amounts.people_c(scope.cells)
    unknown, known = people_c[unknown_c].sum(), people_c[scope.counted_c].sum()
    for label, own, usual in zip(case.decisions.labels, unknown_z / unknown_z.sum(), known_z / known_z.sum()):
        error = np.sqrt(usual * (1 - usual) * (1 / unknown + 1 / known))
        if own - usual <= max(_CLEAR_DIFFERENCE, _DEVIATIONS * error):
            continue
        if group := _group_that_would_fail(case, table, label, unknown_z.sum() * (own - usual) / (1 - usual)):
            yield UNKNOWN_DECISIONS.found(
                f"{percent(own)} of the {people(unknown)} people of unknown group have the decision `{label}`, against "
                f"{percent(usual)} of the others, and the rule fails if many of those belong to `{group}`"
            )
            return


def _weights(case: Case) -> FloatArray | None:
    """Return each cell's weight by decision, if the data records the decisions."""
    decisions, scope = case.decisions, case.scope
    assert decisions
    if isinstance(decisions, Observed):
        return scope.weight_c[:, None] * (decisions.named.code_c[:, None] == np.arange(len(decisions.labels)))
    return decisions.weight_cz if decisions.labels == tuple(scope.question.binder.amounts.by_label) else None


def _group_that_would_fail(case: Case, table: Tally, label: str, excess: float) -> str | None:
    groups, decided = table.axes[Axis.GROUP], table.axes[Axis.DECISION]
    labels = [fold(name) for name in decided.values]
    if fold(label) not in labels:
        return None
    z = labels.index(fold(label))
    weight_gz = table.dense(table.sums[Sum.WEIGHT], Axis.GROUP, Axis.DECISION)
    weight_g = weight_gz.sum(axis=1)
    by_rate = [g for g in np.argsort(weight_gz[:, z] / weight_g, kind="stable") if case.scope.included_g[g]]
    context = replace(case.context, brief=True)
    for g in dict.fromkeys([*by_rate[::-1][:_MOST_GROUPS_TRIED], *by_rate[:_MOST_GROUPS_TRIED]]):
        growth = excess * min(1 / weight_g[g], _MOST_OVERREPRESENTED / weight_g.sum())
        if breaks(compare(case.scope.question, _grown(table, g, z, growth), case.scope.included_g, context), context):
            return groups.values[g]
    return None


def _grown(table: Tally, g: int, z: int, growth: float) -> Tally:
    """Return the table with one group larger by a share of its size, and all of the newcomers with one decision."""
    own_c = table.axes[Axis.GROUP].code_c == g
    added = {name: axis.code_c[own_c] for name, axis in table.axes.items()}
    added[Axis.DECISION] = np.full(own_c.sum(), z)
    axes = {name: Coded(np.r_[axis.code_c, added[name]], axis.values) for name, axis in table.axes.items()}
    sums = {name: np.r_[sum_c, growth * sum_c[own_c]] for name, sum_c in table.sums.items()}
    return Tally(axes, sums).onto(*axes)
