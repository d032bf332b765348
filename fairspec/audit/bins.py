"""The bins in which a score is counted. Suffixes: c is the cell, q a quantile, and x an end of a bin."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property

import numpy as np

from fairspec.audit.histograms import histogram_of
from fairspec.core.expressions import ONE, Expr, bin_of, call, case, lift
from fairspec.core.queries import Source
from fairspec.core.tables import FloatArray
from fairspec.core.tallies import Coded, combine
from fairspec.data.cells import Cells

_STEPS = 100  # between the quantiles from which bins are chosen
_FEW_ROWS = 5_000  # each of so few scores can be a bin of its own
_NEARLY_ALL = 0.99  # and so can each value, if this share of the rows have one that is far from any other
_SHARED_PAIRS = 8e-4  # the share of pairs that may share a bin, which is about the width of an AUC's bracket
_MOST_BINS = 50_000
_CROWDED = 0.003  # a value with this share of the rows would widen the bracket alone, so its bin is resolved
_SPIKE = 5  # times the rows of the next bins: such a value, and not a dense stretch of many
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

    number: Expr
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
        mirrored = [1 - Fraction(str(edge)) for edge in reversed(self.edges)]
        return (lift(len(self.edges)) - bin_of(self.number, mirrored),)

    def read(self, cells: Cells, probabilities: bool) -> Coded:
        least, greatest = (0.0, 1.0) if probabilities else (-math.inf, math.inf)
        starts = [least, *(math.nextafter(edge, math.inf) for edge in self.edges)]
        return Coded(cells.codes(self.keys[0]).astype(np.intp), list(zip(starts, [*self.edges, greatest])))


def choose_bins(source: Source, score: Expr) -> ScoreBins:
    """Choose the fewest bins that few of all the pairs of rows share. Any choice gives a sound bracket."""
    histogram = histogram_of(source, score, ONE)
    weight_b = histogram.weight_b
    if weight_b.sum() <= _FEW_ROWS or histogram.share_b[histogram.deviation_b == 0].sum() >= _NEARLY_ALL:
        return ScoreBins(score, None)
    beside_b = np.maximum(np.r_[0, weight_b[:-1]], np.r_[weight_b[1:], 0])
    is_one_value_b = (histogram.deviation_b == 0) | ((weight_b > _SPIKE * beside_b) & (beside_b > 0))
    crowded = histogram.mean_b[is_one_value_b & (histogram.share_b > _CROWDED)]
    rest = replace(histogram, weight_b=weight_b * ~np.isin(histogram.mean_b, crowded))
    value_q = rest.quantiles([(step + 0.5) / _STEPS for step in range(_STEPS)]) if rest.weight_b.any() else crowded
    scales: dict[bool, Callable[[FloatArray], FloatArray]] = {False: np.asarray}
    if histogram.mean_b[0] >= 0 and histogram.mean_b[-1] <= 1:
        scales[True] = _log_odds
    choices = []
    for logit, scaled in scales.items():
        span = np.ptp(scaled(value_q))
        step = _step(np.diff(scaled(value_q)), span)
        # A crowded value is known to within its bin of the histogram, so the bins on both sides are resolved too.
        places = np.floor(scaled(crowded) / step)
        resolved = tuple(np.unique([places - 1, places, places + 1]).tolist())
        cost = span / step * (_LOGIT_COST if logit else 1)
        choices.append((cost, ScoreBins(score, step, logit, resolved)))
    return min(choices, key=lambda choice: choice[0])[1]


def _log_odds(score_q: FloatArray) -> FloatArray:
    return np.log(score_q.clip(min=_NEAREST_TO_0) / (1 - score_q).clip(min=_NEAREST_TO_0))


def _step(width_q: FloatArray, span: float) -> float:
    """Return a power of two for the width of a bin, given the distances between quantiles.

    The share of pairs in one bin is the step times the integral of the density squared.
    """
    if not width_q.any():
        return 1.0
    squared_density = (1 / width_q[width_q > 0]).sum() / _STEPS**2
    step = max(_SHARED_PAIRS / squared_density, span / _MOST_BINS)
    return float(2 ** np.floor(np.log2(step)))
