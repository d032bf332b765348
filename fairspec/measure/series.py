"""Every statistic, as a mean. Axes: c is a cell, g a group, y the outcome and z the prediction.

    figure[g] = Σ w · x / Σ w,  over the people of group g,  where  x = amount[cell] + slope[cell] · value

For a rate x is 0 or 1, and for a mean it is the person's value. For anything else x is the figure plus the person's
influence on it. The spread of x then gives the figure's sampling error, whatever the statistic.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np

from fairspec.core.tables import BoolArray, FloatArray, IntArray, sums_by
from fairspec.core.tallies import Axis, Sum, Tally
from fairspec.core.text import fold
from fairspec.diagnostics import error, suggest
from fairspec.measure.cells import Rate, Selection, members

_STEP = 1e-6  # of a count, to differentiate by: rounding and curvature each cost far less than sampling error


@dataclass(frozen=True)
class Noise:
    """For a figure that sums absolute values: what noise adds to it on average, and the variance of the signed sum."""

    mean_g: FloatArray
    variance_g: FloatArray


@dataclass(frozen=True)
class Curves:
    """What a report plots. `points` takes a group's index."""

    kind: str
    points: Callable[[int], list[list[float]]]
    captions: Mapping[str, Any] = field(default_factory=dict)
    """The plot's `title`, the titles `x` and `y` of its axes, and any `note` or `guides`."""
    sizes: Callable[[int], FloatArray] | None = None
    """If each point's y is a share, gives the effective number of people behind it, for its interval."""


@dataclass(frozen=True)
class Series:
    """One figure for each group. `tally` holds just the people who count towards it."""

    name: str
    tally: Tally
    amount_c: FloatArray
    slope_c: FloatArray | None = None
    is_rate: bool = False
    among: str = ""
    """Who counts, as in "with outcome `yes`"."""
    slack_g: FloatArray | None = None
    """How far the figure on the rows themselves may lie from that on their bins."""
    size_g: FloatArray | None = None
    """The effective people on whom the figure rests, if fewer than all."""
    noise: Noise | None = None
    curves: Curves | None = None
    label: str | None = None
    """The label that the figure is of, if any."""
    bounds: Callable[[FloatArray], tuple[FloatArray, FloatArray]] | None = None
    """For a figure that is no mean: gives each group's lower and upper bounds, so many normal deviates out."""

    @property
    def groups(self) -> Sequence[str]:
        return self.tally.axes[Axis.GROUP].values

    @property
    def group_c(self) -> IntArray:
        return self.tally.axes[Axis.GROUP].code_c

    @property
    def total_c(self) -> FloatArray:
        """Σ w · x in each cell."""
        total_c = self.amount_c * self.tally.sums[Sum.WEIGHT]
        return total_c if self.slope_c is None else total_c + self.slope_c * self.tally.sums[Sum.VALUE]


def quotient(top: FloatArray, bottom: FloatArray) -> FloatArray:
    """Divide, with 0 where there is nothing to divide by."""
    return np.divide(top, bottom, out=np.zeros(np.broadcast(top, bottom).shape), where=bottom > 0)


def labels_of(tally: Tally) -> tuple[str, ...]:
    return tuple(tally.axes[Axis.DECISION].values)


@lru_cache(maxsize=8)
def _folded(labels: tuple[str, ...]) -> np.ndarray:
    return np.array([fold(label) for label in labels])


def mask(selection: Selection, outcomes: Sequence[str], predictions: Sequence[str]) -> BoolArray:
    """Return the selected cells, of shape (y, z)."""
    y, z = _folded(tuple(outcomes))[:, None], _folded(tuple(predictions))[None, :]
    if unknown := selection.labels.difference(z[0].tolist()):  # it would be 0 in every group
        raise error("unknown-label", f"no label is named `{min(unknown)}`", hint=suggest(min(unknown), predictions))
    return np.broadcast_to(selection.holds(y, z), (y.size, z.size))


def masks(rate: Rate, outcomes: Sequence[str], predictions: Sequence[str]) -> tuple[BoolArray, BoolArray]:
    """Return the cells of the numerator and of the denominator, each of shape (y, z)."""
    among_yz = mask(rate.among, outcomes, predictions)
    return among_yz & mask(rate.of, outcomes, predictions), among_yz


def chosen_cells(tally: Tally, axis: Axis, label: str) -> BoolArray:
    """Return whether each cell has this label as its outcome, or as its decision."""
    labels = set(map(fold, members(label)))
    return tally.axes[axis].each([fold(value) in labels for value in tally.axes[axis].values])


def _spread(table_yz: np.ndarray, tally: Tally) -> np.ndarray:
    return table_yz[tally.axes[Axis.OUTCOME].code_c, tally.axes[Axis.DECISION].code_c]


def of_rates(rates: Sequence[Rate], tally: Tally) -> Iterator[Series]:
    """Rates among the same people share one tally."""
    shared: dict[bytes, Tally] = {}
    for rate in rates:
        of_yz, among_yz = masks(rate, tally.axes[Axis.OUTCOME].values, labels_of(tally))
        if (key := among_yz.tobytes()) not in shared:
            shared[key] = tally if among_yz.all() else tally.take(_spread(among_yz, tally))
        among = f"with {rate.among.words}" if rate.among.words else ""
        label = " or ".join(name for name in labels_of(tally) if fold(name) in rate.of.labels) or None
        yield Series(str(rate), shared[key], _spread(of_yz, shared[key]), is_rate=True, among=among, label=label)


def favourable_first(every: Iterable[Series], favourable: Sequence[str]) -> list[Series]:
    """Where two series give the same value, a finding speaks of the first."""
    labels = set(map(fold, favourable))
    return sorted(every, key=lambda series: fold(series.label or "") not in labels)


def of_values(name: str, tally: Tally) -> Series:
    return Series(name, tally, np.zeros(len(tally)), np.ones(len(tally)))


def of_function(name: str, figure: Callable[[Callable[[Selection], FloatArray]], FloatArray], tally: Tally) -> Series:
    """The delta method: a person's influence is how the figure moves when their cell grows."""
    groups = tally.axes[Axis.GROUP]
    outcomes = tally.axes[Axis.OUTCOME].values
    weight_c = tally.sums[Sum.WEIGHT]
    counts: dict[bytes, tuple[BoolArray, FloatArray]] = {}

    def moved(key: bytes | None, factor: float) -> FloatArray:
        """Return the figures when one of the counts that they read is scaled."""

        def count(selection: Selection) -> FloatArray:
            chosen_yz = mask(selection, outcomes, labels_of(tally))
            if (own := chosen_yz.tobytes()) not in counts:
                chosen_c = _spread(chosen_yz, tally)
                counts[own] = chosen_c, sums_by(groups.code_c, weight_c * chosen_c, len(groups.values))
            return counts[own][1] * (factor if own == key else 1)

        return np.asarray(figure(count), float)

    used_c = np.zeros(len(tally), bool)
    with np.errstate(all="ignore"):
        figure_g = moved(None, 1)
        influence_c = np.zeros(len(tally))
        for key, (chosen_c, count_g) in list(counts.items()):
            slope_g = quotient(moved(key, 1 + _STEP) - moved(key, 1 - _STEP), 2 * _STEP * count_g)
            influence_c += chosen_c * slope_g[groups.code_c]
            used_c |= chosen_c
        people_g = sums_by(groups.code_c, weight_c * used_c, len(groups.values))
        influence_c *= people_g[groups.code_c]
        # The influences sum to 0 but for rounding, which must not reach the figure.
        drift_g = quotient(sums_by(groups.code_c, weight_c * influence_c, len(people_g)), people_g)
        amount_c = influence_c + (figure_g - drift_g)[groups.code_c]
    used_c &= np.isfinite(amount_c)
    return Series(name, tally.take(used_c), amount_c[used_c], among=f"with a defined {name}")
