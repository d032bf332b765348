"""The one place where a bracket and a limit become a verdict."""

import operator
from collections.abc import Iterable
from fractions import Fraction
from typing import Literal

Number = Fraction | float
Direction = Literal["<=", ">="]
Verdict = Literal["pass", "undecided", "fail"]
_BY_SEVERITY: tuple[Verdict, ...] = ("pass", "undecided", "fail")

ROUNDING = 1e-9
"""Sums of fractional counts carry rounding error far below this, and no policy has a limit this fine."""


def judge(lower: Number, upper: Number, direction: Direction, limit: Fraction, strict: bool = False) -> Verdict:
    """Pass if all of the bracket meets the limit, fail if none of it does. Python compares these exactly.

    The limit itself meets the limit, unless that is `strict`.
    """
    best, worst = (lower, upper) if direction == "<=" else (-upper, -lower)
    edge = limit if direction == "<=" else -limit
    meets = operator.lt if strict else operator.le
    if meets(worst, edge):
        return "pass"
    return "undecided" if meets(best, edge) else "fail"


def worst(verdicts: Iterable[Verdict]) -> Verdict:
    return max(verdicts, key=_BY_SEVERITY.index, default="pass")
