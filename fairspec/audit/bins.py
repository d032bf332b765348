"""The bins in which a score is counted. Suffixes: c is the cell, q a quantile, and x an end of a bin."""

import math
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

import numpy as np

from fairspec.binding.cells import Cells
from fairspec.core.expressions import Expr, Number, bin_of, call, case, lift
from fairspec.core.quantiles import Quantiles
from fairspec.core.queries import Source
from fairspec.core.tables import FloatArray
from fairspec.core.tallies import Coded, combine

_STEPS = 100  # between the quantiles from which bins are chosen
_COMMON = 1 / 5_000  # if the scores between the tails each have this share of the rows, there are few enough to keep
_TAIL = 5  # steps
_SHARED_PAIRS = 8e-4  # the share of pairs that may share a bin, which is about the width of an AUC's bracket
_MOST_BINS = 50_000
_CROWDED = 0.003  # a value with this share of the rows would widen the bracket alone, so its bin is resolved
_LOGIT_COST = 3  # a logarithm for each row costs about as much as this many times the bins
_NEAREST_TO_0 = 1e-15


@dataclass(frozen=True)
class ScoreBins:
    """Bins of width `step` in the score or, if `logit`, in its log odds. Those that are `resolved` keep each value.

    With no `step`, all do.
    """

    score: Expr
    step: float | None
    logit: bool = False
    resolved: tuple[float, ...] = ()

    @property
    def of_probabilities(self) -> bool:
        return self.logit

    @cached_property
    def keys(self) -> tuple[Expr, ...]:
        if self.step is None:
            return (self.score,)
        odds = call("greatest", self.score, _NEAREST_TO_0) / call("greatest", lift(1) - self.score, _NEAREST_TO_0)
        place = call("floor", (call("ln", odds) if self.logit else self.score) / self.step)
        return (place, case([(place.equals(*self.resolved), self.score)])) if self.resolved else (place,)

    def read(self, cells: Cells, probabilities: bool) -> Coded:
        """Return each cell's bin as (least, greatest), rising."""
        read = [np.array(cells[key].values, float)[cells[key].code_c] for key in self.keys]
        place_c = read[0]
        ends_xc = np.nan_to_num([place_c, place_c + 1]) * (self.step or 0)
        if self.logit:
            ends_xc = 1 / (1 + np.exp(-ends_xc))
        if probabilities:
            ends_xc = ends_xc.clip(0, 1)
        if self.step is None or self.resolved:  # the last key is then the score itself, where it is kept
            exact_c = read[-1]
            ends_xc = np.where(np.isnan(exact_c), ends_xc, exact_c)
        code_c, first = combine([np.unique(end_c, return_inverse=True)[1] for end_c in ends_xc], len(cells))
        return Coded(code_c, list(zip(*ends_xc[:, first].tolist())))


@dataclass(frozen=True)
class ScoreRanges:
    """The bins that a criterion asks for. Each holds its upper edge.

    The score is `number` or, if it is `flipped`, 1 less that: the score of the other of two labels.
    """

    number: Number
    edges: tuple[float, ...]
    flipped: bool = False

    @property
    def of_probabilities(self) -> bool:
        return all(0 <= edge <= 1 for edge in self.edges)

    @cached_property
    def keys(self) -> tuple[Expr, ...]:
        if not self.flipped:
            return (bin_of(self.number, self.edges, upper=True),)
        # The edges are flipped as decimals, and the column is left as it is: in floats, 1 - 0.7 is above 0.3.
        mirrored = [1 - Fraction(repr(edge)) for edge in reversed(self.edges)]
        return (lift(len(self.edges)) - bin_of(self.number, mirrored),)

    def read(self, cells: Cells, probabilities: bool) -> Coded:
        least, greatest = (0.0, 1.0) if probabilities else (-math.inf, math.inf)
        starts = [least, *(math.nextafter(edge, math.inf) for edge in self.edges)]
        return Coded(cells.codes(self.keys[0]).astype(np.intp), list(zip(starts, [*self.edges, greatest])))


def choose_bins(source: Source, score: Expr) -> ScoreBins:
    """Choose the fewest bins that few pairs share, from quantiles of all the rows. Any choice gives a sound bracket."""
    (found,) = source.quantiles([Quantiles(score, [Fraction(step, _STEPS) for step in range(_STEPS + 1)])])
    value_q = np.array([quantile.low for quantile in found.get((), [])])
    share_q = np.array([quantile.at / quantile.total for quantile in found.get((), [])])
    if (share_q[_TAIL:-_TAIL] >= _COMMON).all():
        return ScoreBins(score, None)
    scales: dict[bool, FloatArray] = {False: value_q}
    if value_q[0] >= 0 and value_q[-1] <= 1:
        scales[True] = np.log(value_q.clip(min=_NEAREST_TO_0) / (1 - value_q).clip(min=_NEAREST_TO_0))
    choices = []
    for logit, scaled_q in scales.items():
        span = scaled_q[-2] - scaled_q[1]
        step = _step(np.diff(scaled_q), span)
        resolved = tuple(np.unique(np.floor(scaled_q[share_q > _CROWDED] / step)).tolist())
        cost = span / step * (_LOGIT_COST if logit else 1)
        choices.append((cost, ScoreBins(score, step, logit, resolved)))
    return min(choices, key=lambda choice: choice[0])[1]


def _step(width_q: FloatArray, span: float) -> float:
    """Return a power of two for the width of a bin, given the distances between quantiles.

    The share of pairs in one bin is the step times the integral of the density squared.
    """
    if not width_q.any():
        return 1.0
    squared_density = (1 / width_q[width_q > 0]).sum() / _STEPS**2
    step = max(_SHARED_PAIRS / squared_density, span / _MOST_BINS)
    return float(2 ** np.floor(np.log2(step)))
