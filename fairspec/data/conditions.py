"""A condition, read on cells.

A comparison with a flawed value, such as a blank, is neither true nor false. That is an error only where it leaves the
whole condition in doubt, so `x != blank and x > 3` is fine.
"""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass

import numpy as np

from fairspec.core.expressions import Column, Expr, leaves
from fairspec.core.tables import BoolArray, IntArray
from fairspec.core.text import fold
from fairspec.data.cells import Cells
from fairspec.data.comparisons import FALSE, TRUE, Judge, OfNumber
from fairspec.data.fields import Flaw
from fairspec.language.conditions import ORDERINGS, Comparison, Condition


def columns_of(keys: Collection[Expr]) -> set[Column]:
    return {leaf.column for key in keys for leaf in leaves(key)}


@dataclass(frozen=True, eq=False)
class Test:
    """`condition` has its percentiles and bins resolved to numbers. `judges` are by each comparison's text."""

    condition: Condition
    judges: Mapping[str, Judge]

    @property
    def keys(self) -> tuple[Expr, ...]:
        return tuple(key for judge in self.judges.values() for key in judge.keys)

    def read(self, cells: Cells, among_c: BoolArray, idle_c: BoolArray | None = None) -> BoolArray:
        """Return the cells among `among_c` where the condition holds.

        `idle_c` are cells with nothing to measure. Leaving those out hides nothing, so a doubt about them is no error.
        """
        verdicts = {text: judge.verdicts(cells) for text, judge in self.judges.items()}
        surely_c, possibly_c = _evaluate(self.condition, verdicts)
        doubtful_c = among_c & possibly_c & ~surely_c
        if idle_c is not None:
            doubtful_c &= ~idle_c
        if doubtful_c.any():
            for text, judge in self.judges.items():
                judge.field.refuse(cells, verdicts[text], doubtful_c, judge.expected)
        return among_c & surely_c

    def bounds(self, cells: Cells, heeded: Callable[[Judge], bool] = bool) -> tuple[BoolArray, BoolArray]:
        """Return where it surely holds and where it possibly does, knowing only the comparisons that are heeded."""
        doubt_c = np.full(len(cells), Flaw.BLANK)
        verdicts = {text: judge.verdicts(cells) if heeded(judge) else doubt_c for text, judge in self.judges.items()}
        return _evaluate(self.condition, verdicts)

    def rules_out(self, value: str, columns: Collection[Column]) -> bool:
        """Whether the condition is false, by naming values, for anyone who has this value in one of these columns."""

        def verdict(judge: Judge) -> int:
            if judge.field.column not in columns or judge.test.operator in ORDERINGS:
                return Flaw.BLANK
            return TRUE if (fold(value) in map(fold, judge.values)) != (judge.test.operator == "!=") else FALSE

        return not _evaluate(self.condition, {text: np.array([verdict(j)]) for text, j in self.judges.items()})[1][0]

    def off_scale(self, cells: Cells) -> list[Comparison]:
        """Return the thresholds that everyone is on one side of, or that are shares while the column is in per cent."""

        def is_off(judge: Judge) -> bool:
            if isinstance(judge, OfNumber) and 0 < judge.values[0].number < 1 and judge.numbers.mostly_above_one(cells):
                return True
            return not {TRUE, FALSE} <= set(judge.verdicts(cells).tolist())

        return [judge.test for judge in self.judges.values() if judge.test.operator in ORDERINGS and is_off(judge)]


def _evaluate(condition: Condition, verdicts: Mapping[str, IntArray]) -> tuple[BoolArray, BoolArray]:
    if isinstance(condition, Comparison):
        return verdicts[str(condition)] == TRUE, verdicts[str(condition)] != FALSE
    surely, possibly = zip(*(_evaluate(part, verdicts) for part in condition.parts))
    if condition.operator == "not":
        return ~possibly[0], ~surely[0]
    join = np.logical_and if condition.operator == "and" else np.logical_or
    return join.reduce(surely), join.reduce(possibly)
