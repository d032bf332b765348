"""A tally from a few arrays, to try a criterion without a policy or a file. Axes: i is a row and c a cell."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fairspec.core.tallies import THIRD
from fairspec.sdk.series import Distribution
from fairspec.sdk.tables import Axis, Coded, Persons, Sum, Tally, combine, sums_by


def tally_of(
    group: ArrayLike,
    *,
    outcome: ArrayLike | None = None,
    decision: ArrayLike | None = None,
    control: ArrayLike | None = None,
    score: ArrayLike | None = None,
    value: ArrayLike | None = None,
    weight: ArrayLike | None = None,
    person: ArrayLike | None = None,
    quantiles: Sequence[float] = (),
) -> Tally:
    """Each argument has one entry for each row. Labels become text, and each distinct score has a bin of its own."""
    rows = np.size(group)
    columns = {Axis.GROUP: group, Axis.OUTCOME: outcome, Axis.DECISION: decision, Axis.CONTROL: control}
    axes = {name: _coded(column, str) for name, column in columns.items() if column is not None}
    for name in (Axis.OUTCOME, Axis.DECISION):
        axes.setdefault(name, Coded(np.zeros(rows, np.intp), ["any"]))
    if outcome is not None and decision is not None:
        both = _coded(np.concatenate([outcome, decision]), str)
        axes[Axis.OUTCOME], axes[Axis.DECISION] = (Coded(code_i, both.values) for code_i in np.split(both.code_c, 2))
    if score is not None:
        axes[Axis.SCORE], value = _coded(score, lambda one: (one, one)), score
    w = np.ones(rows) if weight is None else np.asarray(weight, float)
    sums = {Sum.PEOPLE: np.ones(rows), Sum.WEIGHT: w, Sum.SQUARE: w * w}
    if weight is not None:
        sums[Sum.FOURTH] = w**4
    if value is not None:
        x = np.asarray(value, float)
        sums |= {Sum.VALUE: w * x, Sum.VALUE_SQUARED: w * x * x}
        sums |= {Sum.SQUARE_VALUE: w * w * x, Sum.SQUARE_VALUE_SQUARED: (w * x) ** 2}
        sums |= {Sum.VALUE_CUBED: w * x**3, Sum.VALUE_FOURTH: w * x**4}
        sums |= {name: w**3 * x**power for power, name in enumerate(THIRD)}
    if quantiles:
        group_i = axes[Axis.GROUP].code_c
        every = [Distribution.of(x[group_i == g], w[group_i == g], quantiles) for g in range(group_i.max() + 1)]
        axes[Axis.DISTRIBUTION] = Coded(group_i, every)
    cell_i, first_c = combine([axis.code_c for axis in axes.values()], rows)
    return Tally(
        {name: Coded(axis.code_c[first_c], axis.values) for name, axis in axes.items()},
        {name: sums_by(cell_i, sum_i) for name, sum_i in sums.items()},
        None if person is None else Persons.of(cell_i, _coded(person, str).code_c, sums),
    )


def _coded(column: ArrayLike, spell: Any) -> Coded:
    values, code_i = np.unique(column, return_inverse=True)
    return Coded(code_i, [spell(value) for value in values.tolist()])
