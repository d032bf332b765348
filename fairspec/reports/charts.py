"""Where the marks of a chart go. The HTML template draws them, one SVG strip for each row of a table."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from fairspec.reports.phrases import Json

Range = tuple[float, float]
_STEPS = (0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.25)
_MOST_STEPS = 5
_SAME = 1e-6  # well above the rounding of weighted counts, and below anything that a chart can show


@dataclass(frozen=True)
class Scale:
    """An axis for shares, from tick number `first` to tick number `last`."""

    step: float
    first: int
    last: int

    def x(self, share: float) -> str:
        """Return the position as an SVG length."""
        return f"{100 * self._place(share):.2f}%"

    def width(self, ends: Sequence[float]) -> str:
        return f"{100 * (self._place(ends[1]) - self._place(ends[0])):.2f}%"

    @property
    def ticks(self) -> list[tuple[str, str]]:
        """The position and the label of each."""
        shares = [tick * self.step for tick in range(self.first, self.last + 1)]
        return [(self.x(share), f"{100 * share:.3g}%") for share in shares]

    def _place(self, share: float) -> float:
        return min(1, max(0, (share / self.step - self.first) / (self.last - self.first)))


def scale(shares: Iterable[float]) -> Scale:
    """Return the finest axis with round ticks that holds all the shares."""
    shares = [min(1, max(0, share)) for share in shares] or [0, 1]
    for step in _STEPS:
        first = min(math.floor(min(shares) / step), round(1 / step) - 1)
        last = max(math.ceil(max(shares) / step - _SAME), first + 1)
        if last - first <= _MOST_STEPS:
            break
    return Scale(step, first, last)


def allowed(finding: Json) -> Range | None:
    """Return the values that meet the finding's limit."""
    if finding["limit"] is None:
        return None
    return (0, finding["limit"]) if finding["direction"] == "<=" else (finding["limit"], 1)


def value_scale(finding: Json) -> Scale:
    best = 1 if finding["direction"] == ">=" else 0
    return scale([best, *finding["interval"], best if finding["limit"] is None else finding["limit"]])


def band(finding: Json, rates: Sequence[Json]) -> Range | None:
    """Return the rates that would meet the limit, given the highest group's.

    A plugin may compare rates in any way, so there is a band only where a gap, a ratio or a lone rate
    gives the finding's value.
    """
    compared = [rate["rate"] for rate in rates if rate["compared"] and rate["rate"] is not None]
    if finding["limit"] is None or not compared:
        return None
    low, top = min(compared), max(compared)
    if not finding["across"]:
        return allowed(finding) if abs(top - finding["lower"]) < _SAME else None
    if finding["direction"] == "<=":
        return (max(0, top - finding["limit"]), top) if abs(top - low - finding["lower"]) < _SAME else None
    return (top * finding["limit"], top) if top and abs(low / top - finding["upper"]) < _SAME else None


def is_outside(rate: Json, band: Range | None) -> bool:
    if band is None or not rate["compared"] or rate["rate"] is None:
        return False
    return not band[0] - _SAME <= rate["rate"] <= band[1] + _SAME


def rate_scale(rates: Sequence[Json], band: Range | None) -> Scale:
    return scale([*(band or ()), *(end for rate in rates for end in rate["interval"] or ())])
