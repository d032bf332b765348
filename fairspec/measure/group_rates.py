"""Each group's figures, as a report lists them. Axes: r is a series and g a group."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from fairspec.core.tables import BoolArray, FloatArray
from fairspec.measure.contenders import Listed
from fairspec.measure.intervals import share_bounds
from fairspec.measure.measurement import GroupRate, Unit
from fairspec.measure.series import Curves, quotient
from fairspec.measure.spreads import Spreads

_MOST_RATES_SHOWN = 5_000  # past this, only the worst label's rates are listed
_MOST_CURVES = 50  # more cannot be told apart in a plot; the largest groups are drawn


def worst_series(spreads: Spreads) -> int:
    return spreads.series_of(spreads.worst) if spreads.worst else 0


def group_rates(spreads: Spreads, unit: Unit) -> Iterator[GroupRate]:
    """The series that sets the value comes first. Arrays with no suffix have an entry for each rate that is listed."""
    adjustment, comparison, context = spreads.adjustment, spreads.comparison, spreads.context
    estimates, crude = adjustment.estimates, adjustment.crude
    count, groups = adjustment.shape
    first = worst_series(spreads)
    shown = sorted(range(count), key=lambda r: r != first)[: max(1, _MOST_RATES_SHOWN // groups)]
    r = np.repeat(shown, groups)
    group = np.tile(np.arange(groups), len(shown))
    base, partner = (np.repeat(column, groups) for column in zip(*(_bases(spreads, at) for at in shown)))
    own = adjustment.shown(r, group, np.where(group == base, partner, base))
    theirs = np.where(group == base, own, adjustment.index(r, base, group))
    plain = r * groups + group

    hidden_e = estimates.hidden(context.hide_below)
    hidden = hidden_e[own] | crude.hidden(context.hide_below)[plain]
    known = (estimates.among[own] > 0) & ~hidden
    beside = known & adjustment.measured_rg[r, base] & (estimates.among[theirs] > 0) & ~hidden_e[theirs]
    beside &= comparison.between_groups
    apart = beside & (group != base)
    compared = apart & adjustment.comparable(r, group, base)
    value, their_value = estimates.value[own], estimates.value[theirs]
    divisible = (their_value > 0) | (not comparison.is_ratio)
    sampled = not context.census
    pairs = Listed(adjustment.index(r, group, base), theirs)
    least, most, deviations, p_value = contrasts = np.full((4, len(own)), np.nan)
    contrasts[:, apart] = spreads.contrasts(pairs.take(apart), spreads.uncertainty)
    widest = np.inf if comparison.is_ratio else spreads.span[1] - spreads.span[0]
    low, high = (comparison.signed(end.clip(-widest, widest)) for end in (least, most))
    names = adjustment.every[0].groups
    among = crude.among[plain]
    columns: dict[str, list[Any]] = {
        "group": [names[g] for g in group.tolist()],
        "of": [adjustment.every[at].name for at in r.tolist()],
        "label": [adjustment.every[at].label for at in r.tolist()],
        "count": where(~hidden & adjustment.is_rate, crude.total[plain]),
        "among": where(~hidden, among),
        "people": where(~hidden, crude.heads[plain]),
        "rate": where(known, value),
        "interval": intervals(known & sampled, *(end_e[own] for end_e in spreads.bounds)),
        "crude": where(~hidden & (among > 0) & adjustment.adjusts, crude.value[plain]),
        "hidden": hidden.tolist(),
        "compared": adjustment.measured_rg[r, group].tolist(),
        "why_not": adjustment.why_not_rg[r, group].tolist(),
        "against": [names[g] if some else None for some, g in zip(apart, base.tolist())],
        "against_rate": where(beside, their_value),
        "ratio": where(beside & divisible & comparison.is_ratio, quotient(value, their_value)),
        "difference": where(beside & (not comparison.is_ratio), comparison.signed(value - their_value)),
        "comparison_interval": intervals(apart & divisible & sampled, low, high),
        "p_value": where(compared & sampled, p_value),
        "deviations": where(compared & sampled, deviations),
        "shortfall": where(compared & adjustment.is_rate, (their_value - value) * among),
        **adjustment.columns(spreads, r, group, compared),
    }
    return (GroupRate(unit=unit, **dict(zip(columns, row))) for row in zip(*columns.values()))


def _bases(spreads: Spreads, r: int) -> tuple[int, int]:
    """Return the group that the others are shown beside, and the one that it is itself shown beside."""
    adjustment, worst = spreads.adjustment, spreads.worst
    if worst and r == spreads.series_of(worst):
        group, against = spreads.groups_of(worst)
        if against is not None:
            return against, group
    base = adjustment.highest(r) if adjustment.reference is None else adjustment.reference
    return base, int(adjustment.comparable(r, np.arange(adjustment.shape[1]), base).argmax())


def where(known: BoolArray, figure: FloatArray) -> list[Any]:
    """Return the figures that are known, with None for the others."""
    return np.where(known & ~np.isnan(figure), figure, None).tolist()  # type: ignore[call-overload]


def intervals(known: BoolArray, low: FloatArray, high: FloatArray) -> list[tuple[float, float] | None]:
    known = known & ~np.isnan(low)
    return [ends if some else None for some, ends in zip(known.tolist(), zip(low.tolist(), high.tolist()))]


def curves(spreads: Spreads) -> dict[str, Any]:
    """Return the details that hold the plot of the series that sets the value, if it has one."""
    adjustment = spreads.adjustment
    r = worst_series(spreads)
    series = adjustment.every[r]
    if series.curves is None:
        return {}
    crude = adjustment.crude
    among_g = (crude.among * crude.enough(spreads.context.hide_below)).reshape(adjustment.shape)[r]
    heads_g = crude.heads.reshape(adjustment.shape)[r]
    drawn = sorted(g for g in np.argsort(-among_g, kind="stable")[:_MOST_CURVES].tolist() if among_g[g])
    groups = [
        {"group": series.groups[g], "people": float(heads_g[g]), **_curve(series.curves, g, spreads)} for g in drawn
    ]
    return {"curves": {"kind": series.curves.kind, **series.curves.captions, "groups": groups}}


def _curve(curves: Curves, g: int, spreads: Spreads) -> dict[str, Any]:
    points = curves.points(g)
    if curves.sizes is None or spreads.context.census:
        return {"points": points}
    share, size = np.array(points)[:, 1], np.maximum(curves.sizes(g), 1)
    bounds = share_bounds(share, share * (1 - share) / size, size, size, spreads.uncertainty.deviates(size))
    return {"points": points, "intervals": np.transpose(bounds).round(4).tolist()}
