"""Many overlapping subgroups, each compared with everyone. Axes: e is an estimate, p a pair and g a subgroup.

The worst of thousands is always large by chance, so every interval here holds for all of them at once.
"""

from dataclasses import dataclass

import numpy as np

from fairspec.core.brackets import ROUNDING
from fairspec.core.tables import BoolArray, FloatArray, IntArray
from fairspec.core.tallies import Axis, Tally
from fairspec.measure.adjustments import Unadjusted
from fairspec.measure.contenders import ORIGIN
from fairspec.measure.forms import Statistic
from fairspec.measure.measurement import Context, Measurement
from fairspec.measure.series import favourable_first
from fairspec.measure.spreads import Spreads
from fairspec.measure.subjects import bracket
from fairspec.measure.uncertainty import Uncertainty

EVERYONE = 0
"""Its place among the groups of the tally."""


class Searched(Unadjusted):
    """A subgroup that is too small is passed over, so its people are counted: uneven weights must not hide it."""

    has_tests = False  # a subgroup is part of everyone

    def large(self, min_size: int) -> BoolArray:
        return (self.crude.among > 0) & (self.crude.heads >= min_size - ROUNDING)


@dataclass(frozen=True)
class Ranking:
    """Each large enough subgroup's estimate. First come the `sure` ones, whose whole interval is past the limit, the
    furthest first; and then the others by their value.

    `spread_p` says how bad it is on the comparison's own scale, and `side_p` is 1 if that is for being high.
    """

    spreads: Spreads
    estimate_p: IntArray
    side_p: IntArray
    spread_p: FloatArray
    least_p: FloatArray
    most_p: FloatArray
    sure: int

    def value(self, p: int) -> float:
        return self.spreads.comparison.value(float(self.spread_p[p]))

    def interval(self, p: int) -> list[float]:
        return sorted(self.spreads.comparison.value(float(end_p[p])) for end_p in (self.least_p, self.most_p))


def search(statistic: Statistic, tally: Tally, context: Context) -> tuple[Measurement, Ranking | None]:
    """Return the worst value among the subgroups that are large enough, and their ranking if there are any."""
    searched = Searched(favourable_first(statistic.series(tally), context.favourable), context.min_size, EVERYONE)
    everyone = tally.take(tally.axes[Axis.GROUP].code_c == EVERYONE)
    comparison = statistic.compared(everyone, context)
    unknown = statistic.unknown(context)
    spreads = Spreads(searched, comparison, Uncertainty.of(everyone, context), statistic.span, context)
    if not searched.measured_rg[:, 1:].any() or (worst := spreads.worst) is None:
        return unknown, None
    every_label_searched = bool(searched.measured_rg[:, 1:].any(axis=1).all())
    lower, upper = bracket(spreads, unknown, every_label_searched)
    low, high = spreads.interval(worst)
    least, most = unknown.interval
    interval = max(least, min(low, float(lower))), min(most, max(high, float(upper)))
    return Measurement(lower, upper, interval), _rank(spreads)


def _rank(spreads: Spreads) -> Ranking:
    estimates = spreads.adjustment.estimates
    pairs = spreads.pairs.extremes(estimates)
    high_p, low_p = pairs.high_p, pairs.low_p
    spread_p = spreads.of(pairs)
    least_p, most_p = spreads.between(pairs, spreads.simultaneous)
    is_high_p = (high_p != ORIGIN) & (estimates.group[high_p] != EVERYONE)
    estimate_p = np.where(is_high_p, high_p, low_p)
    both_ways = spreads.comparison.between_groups and not spreads.comparison.is_ratio
    of_subgroup_p = (estimates.group[estimate_p] != EVERYONE) & (estimate_p != ORIGIN)
    kept = np.flatnonzero(of_subgroup_p & (spread_p >= 0) if both_ways else of_subgroup_p)
    sure_p = least_p > _spread_at_limit(spreads, spread_p)
    badness_p = np.where(sure_p, least_p, spread_p).round(12)
    order = kept[np.lexsort((estimate_p[kept], -badness_p[kept], ~sure_p[kept]))]  # the last key leads
    least_p = least_p.clip(min=0) if both_ways else least_p
    side_p = np.where(is_high_p, 1, -1)
    sure = int(sure_p[kept].sum())
    return Ranking(spreads, estimate_p[order], side_p[order], spread_p[order], least_p[order], most_p[order], sure)


def _spread_at_limit(spreads: Spreads, spread_p: FloatArray) -> float:
    """With no limit, a subgroup is sure if it differs from everyone at all."""
    comparison = spreads.comparison
    limit = spreads.context.limit
    if limit is None:
        return 0.0 if comparison.between_groups else float(np.median(spread_p))
    return comparison.spread(float(limit))
