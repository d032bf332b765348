"""A DCP in words for a risk officer, and as plain values for a report to draw."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np

from fairspec.diagnostics import listing
from fairspec.sdk.criteria import ROUNDING, Number
from fairspec.sdk.tables import BoolArray, FloatArray
from fairspec.sdk.wording import people, percent
from fairspec_dcp.baseline import quotient
from fairspec_dcp.criteria import Method
from fairspec_dcp.noise import NoiseFloor

_MOST_CONTRIBUTIONS = 20
_MOST_NAMED = 3


@dataclass(frozen=True)
class Breakdown:
    """Who is treated differently from one baseline: `differing_gy` of `people_gy`.

    `size_gy` counts the same people without their weights. A part is shown only if it has `hide_below` of them.
    """

    groups: tuple[str, ...]
    outcomes: tuple[str, ...]
    predictions: tuple[str, ...]
    people_gy: FloatArray
    differing_gy: FloatArray
    baseline_yz: FloatArray
    size_gy: FloatArray
    hide_below: int

    @property
    def total(self) -> float:
        return float(self.people_gy.sum())

    def sentences(self, lower: Number, weighted: bool, by: str = "") -> Iterator[str]:
        """Yield how many are treated differently, and where. `by` says by which classifier."""
        contributions, count = self._contributions(), self._at_least(lower)
        if lower == 0:
            yield f"Nobody is shown to be treated differently{by}."
        elif weighted:
            yield (
                f"At least {percent(lower)} of the weighted population is treated differently{by}: "
                f"a weight of {people(count)} in {people(self.total)}, which is not a head count."
            )
        else:
            who, are = ("1 person", "is") if count == 1 else (f"{people(count)} people", "are")
            yield f"At least {who}, {percent(lower)}, {are} treated differently{by}."
        if lower == 0 or not contributions:
            return
        cells = (
            f"`{cell['group']}` with outcome `{cell['outcome']}` ({percent(cell['share'])} of everyone, "
            f"and {percent(cell['rate'])} of those people)"
            for cell in contributions[:_MOST_NAMED]
        )
        yield f"Against the baseline that makes them fewest, the largest parts are {'; '.join(cells)}."
        by_group, by_outcome = self._by(self.groups, axis=1), self._by(self.outcomes, axis=0)
        yield f"As shares of everyone, by group: {_largest(by_group)}; by outcome: {_largest(by_outcome)}."

    def details(self, lower: Number, floor: NoiseFloor) -> dict[str, Any]:
        present_y = self._shown_gy.sum(axis=0) > 0
        return {
            "charts": ["breakdown"],
            "people": self._at_least(lower),
            "total": self.total,
            "baseline": {
                "outcomes": [outcome for outcome, present in zip(self.outcomes, present_y) if present],
                "predictions": list(self.predictions),
                "matrix": self.baseline_yz[present_y].tolist(),
            },
            "contributions": self._contributions(),
            "by_group": self._by(self.groups, axis=1),
            "by_outcome": self._by(self.outcomes, axis=0),
            "typical_noise": floor.typical,
        }

    def small_rows(self, unmeasured_gy: BoolArray, min_size: int) -> Iterator[str]:
        """Yield which people were not measured, if any."""
        unmeasured_gy = unmeasured_gy & (self.people_gy > 0)
        if not unmeasured_gy.any():
            return
        groups = sorted(np.array(self.groups, object)[unmeasured_gy.any(axis=1)])
        shown = self._enough(self.size_gy[unmeasured_gy].sum())
        who = f"{percent(self.people_gy[unmeasured_gy].sum() / self.total)} of people" if shown else "A few people"
        yield (
            f"{who}, in {listing(groups)}, are not measured, because fewer than {min_size:,} people (`min_size`) "
            "share their group and their outcome, counting uneven weights as fewer. Any of them may be treated "
            "differently."
        )

    def _enough(self, size: FloatArray) -> BoolArray:
        return size >= self.hide_below - ROUNDING

    @property
    def _shown_gy(self) -> BoolArray:
        return (self.people_gy > 0) & self._enough(self.size_gy)

    @property
    def _rate_gy(self) -> FloatArray:
        """A small row is left out of every sum too, so that no subtraction of parts gives its figure."""
        return quotient(self.differing_gy, self.people_gy, 0).clip(0, 1) * self._shown_gy

    def _at_least(self, lower: Number) -> float:
        """Round down to whole people, unless that would leave nobody."""
        count = float(lower) * self.total
        return math.floor(count * (1 + ROUNDING)) if count >= 1 else count

    def _contributions(self) -> list[dict[str, Any]]:
        rate_gy = self._rate_gy
        differing_gy = rate_gy * self.people_gy * self._enough(rate_gy * self.size_gy)
        largest = np.argsort(-differing_gy, axis=None, kind="stable")[:_MOST_CONTRIBUTIONS]
        return [
            {
                "group": self.groups[g],
                "outcome": self.outcomes[y],
                "share": differing / self.total,
                "people": differing,
                "rate": float(rate_gy[g, y]),
            }
            for g, y in zip(*np.unravel_index(largest, differing_gy.shape))
            if (differing := float(differing_gy[g, y])) > ROUNDING * self.total
        ]

    def _by(self, names: Sequence[str], axis: int) -> list[dict[str, Any]]:
        share_n = (self._rate_gy * self.people_gy).sum(axis=axis) / self.total
        size_n = (self._rate_gy * self.size_gy).sum(axis=axis)
        shown_n = self._shown_gy.any(axis=axis) & (self._enough(size_n) | (share_n <= ROUNDING))
        parts = compress(zip(names, share_n.tolist()), shown_n)
        return [{"name": name, "share": share} for name, share in sorted(parts, key=lambda p: (-p[1], p[0]))]


def is_weighted(count: FloatArray, square: FloatArray) -> bool:
    return not np.allclose(count, square, rtol=ROUNDING, atol=0)


def noise(floor: NoiseFloor, lower: Number, upper: Number) -> Iterator[str]:
    if lower > floor.high:
        judgement = "This value is more than noise."
    elif upper <= floor.high:
        judgement = "This value cannot be told from noise; more people or fewer groups would lower the floor."
    else:
        judgement = "This value is not shown to be more than noise."
    if upper > 0:
        yield (
            f"On samples of this size a perfectly fair classifier typically scores {percent(floor.typical)}, "
            f"and up to {percent(floor.high)} (the noise floor). {judgement}"
        )


def open_bracket(lower: Number, upper: Number, tolerance: float, method: Method = "exact") -> Iterator[str]:
    """Yield why a search left its bracket wider than the tolerance, if it did."""
    if upper - lower <= tolerance + ROUNDING:
        return
    bracket = f"between {percent(lower, upper)} and {percent(upper, lower)}"
    if method == "exact":
        yield f"The search spent its budget with the value {bracket}. A larger `budget` may narrow that."
    else:
        yield f"The method `{method}` only places the value {bracket}. The default, `exact`, narrows that."


def _largest(parts: Sequence[dict[str, Any]]) -> str:
    named = [part for part in parts[:_MOST_NAMED] if part["share"] > ROUNDING]
    return ", ".join(f"`{part['name']}` {percent(part['share'])}" for part in named)
