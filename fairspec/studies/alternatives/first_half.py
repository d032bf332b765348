"""What the first half of the people puts forward. Nothing here sees the second half."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from fairspec.audit.report import Finding
from fairspec.core.brackets import ROUNDING
from fairspec.studies.alternatives.trials import CountedOption

# An option is safe when its value is this much of its interval's reach inside each limit. One that only just meets
# a limit would fail on the second half about one time in two.
_HEADROOM = 0.75
_OPEN = 0.05  # a bracket wider than this comes from people who were not measured, not from a search's precision
_FRONTIER_POINTS = 4  # of each finding
_MOST_ON_FRONTIERS = 12

Key = tuple[str, tuple[str, ...], str | None]
"""What tells a finding from the others: its rule, its grouping, and its value of `per`."""


def key_of(finding: Finding) -> Key:
    return finding.rule, finding.across, finding.per


@dataclass(frozen=True)
class Gauge:
    """Puts one finding's values in order, fairest first. `sign` is 1 where they should be low, and −1 where high."""

    sign: int
    size: float
    """The change that counts as much as the whole range of a share."""
    compares: bool
    """Whether it is about the treatment of groups."""

    @classmethod
    def of(cls, finding: Finding, direction: str) -> "Gauge":
        size = 1.0 if finding.unit == "share" else abs(finding.limit or finding.value or 1.0)
        compares = bool(finding.across) and (finding.comparison != "level" or finding.limit is not None)
        return cls(1 if direction == "<=" else -1, size if math.isfinite(size) else 1.0, compares)

    def reading(self, finding: Finding) -> float:
        """Return the value, signed so that lower is fairer, or NaN. A ratio is no fairer for being past 1."""
        if finding.value is None:
            return math.nan
        return max(self.sign * finding.value, self.sign if finding.comparison == "ratio" else -math.inf)

    def is_open(self, finding: Finding) -> bool:
        """Whether part of a finding was not measured."""
        return not finding.upper - finding.lower <= _OPEN * self.size

    def has_headroom(self, finding: Finding) -> bool:
        if finding.limit is None or finding.value is None:
            return True
        worse = int(self.sign > 0)  # of a bracket's two ends
        reach = abs(finding.interval[worse] - (finding.lower, finding.upper)[worse])
        return not math.isfinite(reach) or self.sign * (finding.limit - finding.value) >= _HEADROOM * reach


@dataclass(frozen=True, eq=False)
class Screened:
    """An option on the people who choose."""

    trial: CountedOption
    utility: float
    findings: Mapping[Key, Finding]


@dataclass(frozen=True)
class Chooser:
    """`gauges` are of the findings that the search is about. `others` all keep to the search's terms."""

    current: Screened
    others: Sequence[Screened]
    gauges: Mapping[Key, Gauge]

    def chosen(self) -> Screened | None:
        """Where the current model misses a limit, return the best option that safely meets them all; failing that,
        the best that meets them, or else the nearest. Otherwise, return the fairest that loses no utility."""
        current = self.current
        fairer = [one for one in self._measured if self._disparity(one) < self._disparity(current) - ROUNDING]
        if self._meets(current):
            free = [one for one in fairer if one.utility >= current.utility and self._meets(one)]
            return min(free, key=self._disparity, default=None)
        return min(fairer, key=self._rank, default=None)

    def frontiers(self) -> list[Screened]:
        """Return, for each finding, a spread of the options that no other beats in both it and utility."""
        found: list[Screened] = []
        for key, gauge in self.gauges.items():
            able = [one for one in [self.current, *self._measured] if key in one.findings]
            front = [able[at] for at in frontier([(one.utility, gauge.reading(one.findings[key])) for one in able])]
            spread = np.linspace(0, len(front) - 1, min(len(front), _FRONTIER_POINTS)).round().astype(int)
            found += [front[at] for at in spread if front[at] is not self.current]
        return list(dict.fromkeys(found))[:_MOST_ON_FRONTIERS]

    @property
    def _measured(self) -> list[Screened]:
        """An option that leaves unmeasured what the current model does not can only seem to be fair."""
        return [one for one in self.others if self._open(one) <= self._open(self.current)]

    def _open(self, one: Screened) -> set[Key]:
        return {
            key for key, gauge in self.gauges.items() if key not in one.findings or gauge.is_open(one.findings[key])
        }

    def _sought(self, one: Screened) -> list[tuple[Gauge, Finding]]:
        return [(gauge, one.findings[key]) for key, gauge in self.gauges.items() if key in one.findings]

    def _disparity(self, one: Screened) -> float:
        compared = [(gauge, finding) for gauge, finding in self._sought(one) if gauge.compares]
        return sum(np.nan_to_num(gauge.reading(finding)) / gauge.size for gauge, finding in compared)

    def _meets(self, one: Screened) -> bool:
        return all(finding.observed != "fail" for _, finding in self._sought(one))

    def _rank(self, one: Screened) -> tuple[bool, float, bool, float]:
        excess = sum(finding.excess / gauge.size for gauge, finding in self._sought(one))
        safe = all(gauge.has_headroom(finding) for gauge, finding in self._sought(one))
        return not self._meets(one), excess, not safe, -one.utility


def frontier(points: Sequence[tuple[float, float]]) -> list[int]:
    """Return the points (utility, disparity) that no other beats in both, from the highest utility down."""
    found: list[int] = []
    measured = [at for at, (_, disparity) in enumerate(points) if not math.isnan(disparity)]
    for at in sorted(measured, key=lambda at: (-points[at][0], points[at][1])):
        if not found or points[at][1] < points[found[-1]][1] - ROUNDING:
            found.append(at)
    return found
