"""Where the marks of a plot or a chart go. The HTML templates draw them in SVG, in per cent of its sides."""

import itertools
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from fairspec.core.wording import as_written
from fairspec.documents.model import Axis, Chart, Plot, Point, Range

_ROUND_STEPS = (1, 2, 2.5, 5)
_FINEST = 0.001  # of a share, or of the largest number
_MOST_STEPS = 4
_MOST_CATEGORIES_LABELLED = 4
_SAME = 1e-6  # well above the rounding of weighted counts, and below anything that a chart can show
_CROWDED = 7.0  # a label within this many per cent of another, both ways, is left to the table


@dataclass(frozen=True)
class Scale:
    """An axis from `low` to `high`, with the value and the label of each tick."""

    low: float
    high: float
    ticks: Sequence[tuple[float, str]]

    def reach(self, value: float) -> float:
        """Return how far along the axis a value is, where its ends are 0 and 100."""
        return round(100 * (value - self.low) / (self.high - self.low), 2)

    def place(self, value: float) -> float:
        """What lies beyond an end is drawn at that end."""
        return self.reach(min(self.high, max(self.low, value)))

    def x(self, value: float) -> str:
        return f"{self.place(value):.2f}%"

    def y(self, value: float) -> str:
        return f"{100 - self.place(value):.2f}%"

    def length(self, between: Range) -> str:
        return f"{abs(self.place(between[1]) - self.place(between[0])):.2f}%"


def scale(values: Iterable[float], unit: str = "share") -> Scale:
    """Return the finest axis with round ticks that holds all the finite values."""
    finite = [value for value in values if math.isfinite(value)] or [0, 1]
    low, high = min(finite), max(finite)
    finest = _FINEST if unit == "share" else max(abs(low), abs(high), _SAME) * _FINEST
    least = max((high - low) / _MOST_STEPS, finest)
    steps = (size * 10.0**power for power in itertools.count(math.floor(math.log10(least))) for size in _ROUND_STEPS)
    while True:
        step = next(steps)
        last = math.ceil(high / step - _SAME)
        first = math.floor(low / step + _SAME)
        if last <= first:  # one value, on a tick: the axis runs from it towards 0
            first, last = (first - 1, first) if first > 0 else (first, first + 1)
        if last - first <= _MOST_STEPS and step >= least * (1 - _SAME):
            ticks = [(tick * step, as_written(tick * step, unit)) for tick in range(first, last + 1)]
            return Scale(first * step, last * step, ticks)


def plot_scale(plot: Plot) -> Scale:
    values = [0.0] if plot.bars else _edges(plot.band)
    for mark in filter(None, plot.marks):
        values += [mark.value, *(mark.interval or ())]
        if mark.before is not None:
            values.append(mark.before)
    return scale(values, plot.unit)


def chart_scales(chart: Chart) -> tuple[Scale, Scale]:
    points = [point for line in chart.lines if line.role != "guide" for point in line.points]
    xs = [point.x for point in points]
    ys = [value for point in points for value in (point.y, *(point.interval or ()))]
    return _axis_scale(chart.x, xs + _edges(chart.x_band)), _axis_scale(chart.y, ys + _edges(chart.y_band))


def corners(points: Iterable[Point], across: Scale, up: Scale) -> str:
    """Return a line's corners in a square of side 100, which clips what lies outside it."""
    return " ".join(f"{across.reach(point.x):g},{100 - up.reach(point.y):g}" for point in points)


def labelled(chart: Chart, across: Scale, up: Scale) -> list[Point]:
    """Return the points whose labels are drawn. Where labels would crowd, an earlier point keeps its own."""

    def crowds(one: Point, other: Point) -> bool:
        beside = abs(across.place(one.x) - across.place(other.x))
        above = abs(up.place(one.y) - up.place(other.y))
        return max(beside, above) < _CROWDED

    kept: list[Point] = []
    for line in chart.lines:
        for point in line.points:
            if point.label and not any(crowds(point, other) for other in kept):
                kept.append(point)
    return kept


def _axis_scale(axis: Axis, values: Sequence[float]) -> Scale:
    if not axis.labels:
        return scale(values, axis.unit)
    count = len(axis.labels)
    named = range(count - 1, -1, -math.ceil(count / _MOST_CATEGORIES_LABELLED))  # the last is always named
    return Scale(-0.5, count - 0.5, [(at, axis.labels[at]) for at in named])


def _edges(band: Range | None) -> list[float]:
    """Return a band's ends. If it is open, add a value just inside it, so that some of it shows."""
    if band is None:
        return []
    low, high = band
    if math.isinf(low):
        return [high, high - _FINEST * abs(high)]
    return [low, high] if math.isfinite(high) else [low, low + _FINEST * abs(low)]
