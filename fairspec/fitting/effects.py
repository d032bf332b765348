"""Who gains and who loses, in each audited or protected group. Axes: c is the cell, g the group and z a label."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fairspec.audit.moments import Moment
from fairspec.audit.scopes import Scope
from fairspec.core.tables import FloatArray, IntArray
from fairspec.core.tallies import Sum
from fairspec.core.text import fold
from fairspec.data.intersections import intersect, joint_name
from fairspec.data.names import BLANK, Named
from fairspec.fitting.problem import Problem
from fairspec.fitting.trials import Trial, favourable


@dataclass(frozen=True)
class _Groups:
    """`group_c` indexes `names`, or is −1. `term` is the trial's, and weighs each person by their share in a group."""

    across: Sequence[str]
    names: Sequence[str]
    group_c: IntArray
    people_c: FloatArray
    term: int = 0

    def sums(self, amount_c: FloatArray) -> FloatArray:
        total_g = np.zeros((len(self.names) + 1, *amount_c.shape[1:]))
        np.add.at(total_g, self.group_c, amount_c)
        return total_g[:-1]


def effects(trial: Trial) -> Iterator[dict[str, Any]]:
    """Yield the figures of each group that an enforced rule compares or that is protected, if it may be shown."""
    problem = trial.problem
    hide_below = max(rule.evidence.hide_below for rule in problem.policy.rules)
    groupings = {scope.question.grouping: scope for scope in problem.rules.requirements}
    for across, scope in groupings.items():
        for groups in _audited(problem, scope) if across or len(groupings) == 1 else ():
            yield from _figures(trial, groups, scope.evidence.hide_below)
    audited = {tuple(map(fold, across)) for across in groupings}
    for name, variable in problem.view.sight.watched.items():
        if (fold(name),) not in audited:
            named = variable.peek(problem.cells)
            group_c, combinations = _crossed(problem, [named])
            names = [joint_name([named.names[code]]) for (code,) in combinations]
            people_c = problem.binder.amounts.people_c(problem.cells)
            yield from _figures(trial, _Groups((str(name),), names, group_c, people_c), hide_below)


def _crossed(problem: Problem, named: Sequence[Named]) -> tuple[IntArray, list[tuple[int, ...]]]:
    known_c = np.logical_and.reduce([problem.strata.among_c, *(one.code_c != BLANK for one in named)])
    return intersect([one.code_c for one in named], known_c)


def _audited(problem: Problem, scope: Scope) -> Iterator[_Groups]:
    """A person counts towards each value of an inferred group by its probability."""
    question, cells, amounts = scope.question, problem.cells, problem.binder.amounts
    group_c, combinations = _crossed(problem, scope.named)
    people_c = amounts.people_c(cells)
    if (inferred := question.inferred) is None:
        yield _Groups(question.grouping, list(map(scope.name, combinations)), group_c, people_c)
        return
    for value in inferred.compared:
        term = question.terms[Moment(Sum.WEIGHT, (inferred.names.index(value),))]
        share_c = cells.sum(term) / amounts.weight_c(cells).clip(min=1e-300)
        names = [scope.name(combination, value) for combination in combinations]
        place = 1 + list(problem.view.chances.terms).index(term)
        yield _Groups(question.grouping, names, group_c, people_c * share_c, place)


def _figures(trial: Trial, groups: _Groups, hide_below: int) -> Iterator[dict[str, Any]]:
    labels, good = trial.problem.labels, favourable(trial.problem)
    people_g = groups.sums(groups.people_c)
    before_gz = groups.sums(trial.before_ctz[:, groups.term])
    after_gz = groups.sums(trial.after_ctz[:, groups.term])
    changed_g = groups.sums(trial.changed_ct[:, groups.term])
    randomised_g = groups.sums(trial.randomised_ct[:, groups.term])
    gained_g = groups.sums(trial.gained_ct[:, groups.term])
    lost_g = gained_g + before_gz[:, good].sum(axis=1) - after_gz[:, good].sum(axis=1)
    for g, name in enumerate(groups.names):
        weight = after_gz[g].sum()
        if weight > 0 and people_g[g] >= hide_below:
            yield {
                "group": name,
                "across": groups.across,
                "people": round(people_g[g]),
                "changed": max(0, changed_g[g] / weight),
                "randomised": max(0, randomised_g[g] / weight),
                "before": dict(zip(labels, before_gz[g] / weight)),
                "after": dict(zip(labels, after_gz[g] / weight)),
                "gained": max(0, gained_g[g] / weight) if good else None,
                "lost": max(0, lost_g[g] / weight) if good else None,
            }
