"""The way back from cells to rows, for a rule that reads them again. Suffix c is a cell of the rule's whole count."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fairspec.core.expressions import ONE, Expr
from fairspec.core.tables import IntArray
from fairspec.core.tallies import Tally, combine


def by_keys(tally: Tally, keys: Sequence[Expr]) -> Tally:
    """Return the same cells with only some of their axes."""
    return Tally({key: tally.axes[key] for key in keys}, tally.sums)


class CellFinder:
    """Finds the cell of a count that has the same values as a cell of another, which may have more keys."""

    def __init__(self, whole: Tally) -> None:
        self.keys = list(whole.axes)
        self._places = {values: c for c, values in enumerate(whole.combinations())}

    def of(self, tally: Tally) -> IntArray:
        kind_c, first_n = combine([tally.axes[key].code_c for key in self.keys], len(tally))
        axes = {key: replace(tally.axes[key], code_c=tally.axes[key].code_c[first_n]) for key in self.keys}
        kinds = Tally(axes, {ONE: np.ones(len(first_n))}).combinations()
        return np.array([self._places[values] for values in kinds], np.intp)[kind_c]


def deciding(tally: Tally, fact_c: IntArray) -> Tally:
    """Return the same cells with as few keys as tell a fact of each, since a later pass must compute them all."""
    keys = list(tally.axes)
    for key in reversed(list(tally.axes)):
        codes = [tally.axes[other].code_c for other in keys if other != key]
        if codes and len(combine(codes, len(tally))[1]) == len(combine([*codes, fact_c], len(tally))[1]):
            keys.remove(key)
    return by_keys(tally, keys)
