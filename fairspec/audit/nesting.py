"""Which of a report's groups and `per` columns lie within each other, as departments do within divisions.

A division's figure is then the sum of its departments', so a table by one can give away a hidden figure of the other.
"""

from collections import defaultdict
from collections.abc import Sequence
from itertools import combinations

import numpy as np

from fairspec.audit.plan import Question
from fairspec.core.queries import Query
from fairspec.core.tables import IntArray
from fairspec.core.text import fold
from fairspec.data.inferred import Inferred
from fairspec.data.names import BLANK
from fairspec.data.variables import Variable


def variables_of(questions: Sequence[Question]) -> dict[str, Variable]:
    """Return the groups and the `per` columns, by their folded names."""
    variables: dict[str, Variable] = {}
    for question in questions:
        for name, variable in [*zip(question.grouping, question.groups), *question.split_by.items()]:
            if not isinstance(variable, Inferred):
                variables[fold(name)] = variable
    return variables


def nested_names(questions: Sequence[Question]) -> dict[str, set[str]]:
    """Return, for each name that has any, the others that it lies within or holds. This takes one pass."""
    variables = variables_of(questions)
    pairs = list(combinations(variables, 2))
    if not pairs:
        return {}
    binder = questions[0].binder
    kept_keys = binder.kept.keys if binder.kept else ()
    queries = [Query.of([*variables[one].keys, *variables[other].keys, *kept_keys]) for one, other in pairs]
    nested = defaultdict(set)
    for (one, other), cells in zip(pairs, binder.cells(queries)):
        one_c, other_c = (variables[name].peek(cells).code_c for name in (one, other))
        known_c = binder.kept_c(cells) & (one_c != BLANK) & (other_c != BLANK)
        if _falls_apart(one_c[known_c], other_c[known_c]):
            nested[one].add(other)
            nested[other].add(one)
    return dict(nested)


def _falls_apart(one_c: IntArray, other_c: IntArray) -> bool:
    """Whether some values of one column, though not all, cover just the same cells as some values of the other."""
    reached_c = one_c == one_c[:1]
    while True:
        wider_c = np.isin(one_c, one_c[reached_c]) | np.isin(other_c, other_c[reached_c])
        if wider_c.sum() == reached_c.sum():
            return not reached_c.all()
        reached_c = wider_c
