"""How much a repair's inputs say about each group. Axes: b is a bin, v a group's value and i a sampled row."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

import numpy as np

from fairspec import guards
from fairspec.core.tables import IntArray
from fairspec.core.text import fold
from fairspec.data.names import BLANK, Named
from fairspec.fitting.bins import LEAST_PEOPLE
from fairspec.fitting.copies import GROUP_SHARE, OUTCOME_SHARE, copied
from fairspec.fitting.people import People
from fairspec.fitting.problem import Problem
from fairspec.fitting.proxies import proxies
from fairspec.guards.table import SEEN_OUTCOME
from fairspec.language.words import span_of
from fairspec.methods.postprocessors import Population
from fairspec.repair.protection import reads_protected
from fairspec.repair.rows import concatenate

_MOST_VALUES = 20  # of each group, commonest first


def refuse_copies(people: People) -> None:
    """Stop at an input that is a protected group, or the outcome, under another name."""
    problem, policy = people.problem, people.problem.policy
    for name, variable in problem.view.sight.watched.items():
        named = variable.peek(problem.cells)
        for column, v in _copies(people, named.code_c, GROUP_SHARE):
            raise reads_protected(policy, name, f"reads `{column}`, which tells just who is `{named.names[v]}`")
    outcome_c = problem.labelled.outcome_c
    if policy.repair.sees and outcome_c is not None:
        for column, y in _copies(people, outcome_c, OUTCOME_SHARE):
            message = f"`{column}` tells just who has the outcome `{problem.labels[y]}`"
            listed = next((name for name in policy.repair.sees if fold(name) == fold(column)), column)
            guards.refuse([SEEN_OUTCOME.found(message, span=span_of(listed))], problem.binder.data.accept)


def copied_groups(people: People) -> dict[str, str]:
    """Map each audited group that is in `sees` only under another name to that name."""
    sees = set(map(fold, people.problem.policy.repair.sees or ()))
    groups = groups_of(people.problem) if sees else {}
    return {
        name: column
        for name, named in groups.items()
        if fold(name) not in sees
        for column, _ in _copies(people, named.code_c, GROUP_SHARE)
    }


def _copies(people: People, value_c: IntArray, share: float) -> Iterator[tuple[str, int]]:
    """Yield each input that gives away a value, and that value."""
    rows = concatenate(people.sample)
    rows = rows.take(np.flatnonzero(value_c[rows.cell_i] != BLANK))
    for entry, bin_i in zip(people.problem.view.entries, rows.bin_ji):
        people_bv = np.zeros((len(entry.input.bins), value_c.max(initial=0) + 1))
        np.add.at(people_bv, (bin_i, value_c[rows.cell_i]), 1 if rows.count_i is None else rows.count_i)
        if (v := copied(people_bv, share)) is not None:
            yield entry.input.name, v


def groups_of(problem: Problem) -> dict[str, Named]:
    """Return every audited or protected group."""
    found = {str(name): variable.peek(problem.cells) for name, variable in problem.view.sight.watched.items()}
    for scope in problem.rules.scopes:
        if scope.cells is problem.cells:
            found |= {
                str(name): named for name, named in zip(scope.question.grouping, scope.named) if named.names != ("",)
            }
    return found


def proxy_figures(people: People, population: Population) -> list[dict[str, Any]]:
    if people.problem.policy.repair.sees is None:
        return []
    rows, members = people.example_rows(None), {}
    for name, named in groups_of(people.problem).items():
        value_i = named.code_c[rows.cell_i]
        people_v = np.bincount(value_i + 1, rows.count_i, len(named.names) + 1)[1:]
        for v in sorted(np.argsort(-people_v, kind="stable")[:_MOST_VALUES]):
            if people_v[v] >= LEAST_PEOPLE:
                members[name, str(named.names[v])] = (value_i == v).astype(float)
    fields = people.problem.view.chances.fields
    for question in (scope.question for scope in people.problem.rules.requirements):
        if (inferred := question.inferred) and rows.chance_vi is not None:
            name = str(question.grouping[question.groups.index(inferred)])
            members |= {(name, v): rows.chance_vi[fields.index(x)] for v, x in zip(inferred.names, inferred.shares)}
    return [asdict(proxy) for proxy in proxies(population.inputs, population.examples, members)]
