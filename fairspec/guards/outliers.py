"""Which values of a column stand apart from the usual ones, judged from its percentiles over all the rows.

A value that fills many percentiles counts once. So a code that an eighth of the rows have cannot pass for usual.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from fairspec.core.expressions import Expr

PERCENTILES = tuple(rank / 100 for rank in range(1, 100))

_DIGITS = 7  # as many as 32 bits hold
_FAR = 4  # spreads beyond a quartile: for a normal variable, six standard deviations from the mean
_SMALL_COUNT = 2  # whole numbers that start this low count something, and so may well be 0
_MOSTLY = 0.8  # where this share is 0, the column is an amount that few people have
_SEVERAL_VALUES = 5  # among fewer, a gap between two of them means nothing


@dataclass(frozen=True)
class Apart:
    """Some values that stand apart. `words` complete "whose price is …", and `others` complete "where price …"."""

    test: Expr
    words: str
    others: str
    is_one_value: bool = False


def values_apart(number: Expr, percentiles: Iterable[float]) -> list[Apart]:
    """Return the kinds of value that could swamp a mean."""
    found = np.array([float(_written(value, _DIGITS)) for value in percentiles])
    values = np.unique(found[found != 0])
    if len(values) < 2:
        return []
    low, high = np.percentile(values, [25, 75]).tolist()
    spread = high - low
    least = _written(low - _FAR * spread)
    most = _written(high + _FAR * spread)
    return [
        *_zero(number, found, values, low, spread),
        *_point_masses(number, found, spread),
        Apart(number < float(least), f"under {least}", f">= {least}"),
        Apart(number > float(most), f"over {most}", f"<= {most}"),
    ]


def _zero(number: Expr, found: np.ndarray, values: np.ndarray, low: float, spread: float) -> Iterator[Apart]:
    """0 often stands for "none", as in the price of a loan that was refused."""
    if 0 < values[0] <= _SMALL_COUNT and (values % 1 == 0).all():
        return
    if low > spread:  # the usual values are far from 0, so what is next to it is a placeholder, or on another scale
        tiny = _written(low / 10)
        yield Apart(abs(number) <= float(tiny), f"within {tiny} of 0", f"> {tiny}", is_one_value=True)
    elif np.percentile(values, 10) > 0 and (found == 0).mean() < _MOSTLY:
        yield Apart(number.equals(0), "0", "!= 0", is_one_value=True)


def _point_masses(number: Expr, found: np.ndarray, spread: float) -> Iterator[Apart]:
    """A code is one value that many rows have, at one end of the column, with a gap between it and the rest."""
    values, repeats = np.unique(found, return_counts=True)
    if len(values) < _SEVERAL_VALUES:
        return
    for end, neighbour in (0, 1), (-1, -2):
        value = float(values[end])
        if value and repeats[end] > np.median(repeats) and abs(value - values[neighbour]) > spread:
            written = _written(value, _DIGITS)
            is_it = abs(number - value) <= abs(value) * 10 ** (1 - _DIGITS)
            yield Apart(is_it, written, f"!= {written}", is_one_value=True)


def _written(value: float, digits: int = 3) -> str:
    """Round a number, and write it as a policy would."""
    return np.format_float_positional(value, digits, fractional=False, trim="-")
