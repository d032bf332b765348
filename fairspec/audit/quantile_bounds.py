"""Widens the intervals of a small group's quantile, whose ends would be what its lowest and highest people have.

A quantile's bounds are two people's own values. In a large group they are from its crowded middle, and tell of nobody.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

from fairspec.audit.report import Finding
from fairspec.audit.rounding import Range, outward, round_steps
from fairspec.measure.measurement import GroupRate

_FARTHEST = 3.5  # standard errors from a quantile to its bounds, where a rule allows for a hundred pairs of groups
_STEPS_ACROSS = 10  # at most, in an interval: each end moves by less than a quarter of its width


def with_round_bounds(finding: Finding, shares: Sequence[float]) -> Finding:
    """`shares` are those of the quantiles that the finding's criterion needs."""
    small = [rate for rate in finding.rates if any(_is_exposed(rate, share, finding.hide_below) for share in shares)]
    if not small:
        return finding
    groups = {rate.group for rate in small}
    finding = replace(finding, rates=tuple(_widened_rate(rate, groups) for rate in finding.rates))
    if not (finding.pair and any(rate.compared for rate in small)):
        return finding
    pair, limit = finding.pair, finding.limit
    pair = replace(pair, interval=pair.interval and _widened(pair.interval, pair.value, limit))
    return replace(finding, pair=pair, interval=_widened(finding.interval, pair.value, limit))


def _is_exposed(rate: GroupRate, share: float, hide_below: int) -> bool:
    """Whether too few of the group may lie beyond a bound."""
    if not (rate.interval and rate.people):
        return False
    beyond = rate.people * min(share, 1 - share) - _FARTHEST * math.sqrt(rate.people * share * (1 - share))
    return max(beyond, 1) < hide_below


def _widened_rate(rate: GroupRate, groups: set[str]) -> GroupRate:
    if rate.group in groups and rate.interval:
        rate = replace(rate, interval=_widened(rate.interval, rate.rate))
    if groups & {rate.group, rate.against} and rate.comparison_interval:
        figure = rate.difference if rate.ratio is None else rate.ratio
        rate = replace(rate, comparison_interval=_widened(rate.comparison_interval, figure))
    return rate


def _widened(ends: Range, figure: float | None, limit: float | None = None) -> Range:
    """Round the ends outward, but not across the limit, so that they agree with the verdict."""
    known = [point for point in (*ends, figure) if point is not None and math.isfinite(point)]
    if len(set(known)) < 2:
        return ends
    low, high = outward(ends, next(round_steps((max(known) - min(known)) / _STEPS_ACROSS)))
    if limit is not None and low < limit <= ends[0]:
        low = limit
    if limit is not None and ends[1] <= limit < high:
        high = limit
    return low, high
