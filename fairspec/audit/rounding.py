"""Rounds a finding's figures, or hides its value, so that they give no hidden figure away. Verdicts stay as they are.

A rounded figure leaves one person's share open. All that would give it back exactly is rounded too, or goes.
"""

import itertools
import math
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from fairspec.audit.report import Finding, Note
from fairspec.diagnostics import named
from fairspec.measure.measurement import GroupRate

_COARSEST_SHARE = 0.2  # a share that needs a larger step would mislead, and is hidden
_LEAST_SPREAD = 0.1  # of a mean: about that of pay within a grade
_CROWD = 400  # people, whose mean can leave a whole person's amount open with a step of half a per cent
SIZE_STEP = 10
_P_VALUE_BOUNDS = (0.001, 0.01, 0.05, 0.1, 1.0)
_DIGITS = 12  # a multiple of a step is cut to these, so that it prints as a round number
_ROUNDED = Note(
    "rounded",
    "Figures marked “about” are rounded, so that no subtraction gives a hidden one exactly. The verdict rests on the "
    "exact figures.",
)
_HIDDEN_VALUE = Note("hidden-value", "The value is hidden, as it would give away the figure of a few people.")

Range = tuple[float, float]


def rounded(finding: Finding, chosen: Collection[int]) -> Finding:
    """Round the figures of the rates at these places, and all that is worked out from them."""
    rates = [_rounded_rate(rate) if at in chosen else rate for at, rate in enumerate(finding.rates)]
    by_name = {(rate.of, rate.group): rate for rate in rates}
    finding = _with_round_deviation(finding, rates)
    deviation = finding.details.get("deviation") or 1.0
    rates = [_beside(rate, by_name.get((rate.of, rate.against or rate.group), rate), deviation) for rate in rates]
    groups = tuple(dict.fromkeys(rate.group for at, rate in enumerate(rates) if at in chosen))
    details = _details_without(finding, groups)
    finding = replace(finding, rates=tuple(rates), details=details, explanation=sentences_without(finding, groups))
    finding = _with_remark(finding, replace(_ROUNDED, groups=groups))
    return (
        _rounded_value(finding) if finding.pair and {finding.pair.group, finding.pair.against} & {*groups} else finding
    )


def _with_round_deviation(finding: Finding, rates: Sequence[GroupRate]) -> Finding:
    """Everyone's standard deviation is rounded once every group's mean is."""
    deviation = finding.details.get("deviation")
    steps = [rate.rounded_to or 0 for rate in rates if rate.rate is not None]
    if not (deviation and steps and all(steps)):
        return finding
    return replace(finding, details={**finding.details, "deviation": _nearest(deviation, min(steps)) or min(steps)})


def without_hidden_value(finding: Finding) -> Finding:
    """Where a hidden group sets the value, say only on which side of the limit that lies."""
    hidden = {rate.group for rate in finding.rates if rate.hidden}
    finding = replace(finding, details=_details_without(finding, hidden)) if hidden else finding
    pair = finding.pair
    if not (
        pair and any(r.hidden and r.of == pair.of and r.group in (pair.group, pair.against) for r in finding.rates)
    ):
        return finding
    lower, upper = _side_of_limit(finding)
    finding = replace(finding, lower=lower, upper=upper, interval=(-math.inf, math.inf), value=None, pair=None)
    return _with_remark(replace(finding, p_value=None, more_people=None), _HIDDEN_VALUE)


def _with_remark(finding: Finding, note: Note) -> Finding:
    return replace(finding, remarks=(*finding.remarks, note), explanation=(*finding.explanation, note.message))


def step_for(rate: GroupRate) -> float | None:
    """Return the finest step that leaves one person's share open either way, unless it is too coarse.

    A count is whole, so it must round the same with one person more or fewer. An amount takes no such test, which
    would tell a reader that it is near the middle of its step.
    """
    figure = (rate.rate if rate.crude is None else rate.crude) or 0
    one_person = _spread(rate) / max(1, rate.people or rate.among or 1)
    margin = 0 if rate.count is None else one_person
    step = next(step for step in round_steps(2 * one_person) if abs(math.remainder(figure, step)) <= step / 2 - margin)
    return None if rate.unit == "share" and step > _COARSEST_SHARE else step


def _rounded_rate(rate: GroupRate) -> GroupRate:
    if rate.rate is None or rate.among is None:
        return rate
    if (step := step_for(rate)) is None:
        kept = {key: getattr(rate, key) for key in ("compared", "unit", "label", "why_not")}
        return GroupRate(rate.group, rate.of, None, None, None, None, hidden=True, **kept)
    size_step = next(round_steps(SIZE_STEP * rate.among / max(1, rate.people or rate.among)))
    return replace(
        rate,
        count=None,
        among=_nearest(rate.among, size_step) or size_step,
        people=rate.people and (_nearest(rate.people, SIZE_STEP) or SIZE_STEP),
        rate=_nearest(rate.rate, step),
        crude=rate.crude and _nearest(rate.crude, step),
        interval=rate.interval and outward(rate.interval, step),
        rounded_to=step,
    )


def _spread(rate: GroupRate) -> float:
    """About how much one person's own figure may differ from another's: 1 for a rate, and a standard deviation.

    A census has no interval to show the deviation, and a large group has outliers, so a share of the mean is the least.
    """
    if rate.count is not None:
        return 1.0
    low, high = rate.interval or (-math.inf, math.inf)
    people = rate.people or rate.among or 1
    deviation = (high - low) / 4 * math.sqrt(people)
    least = abs(rate.rate or 1) * min(1, max(_LEAST_SPREAD, people / _CROWD))
    return max(deviation, least) if deviation < math.inf else least


def _beside(rate: GroupRate, base: GroupRate, deviation: float) -> GroupRate:
    """Work a group's gap or ratio out again, if its figure or the one that it is compared with was rounded."""
    if rate.against_rate is None or rate.rate is None or not (rate.rounded_to or base.rounded_to or base.hidden):
        return rate
    untested = replace(rate, p_value=None, deviations=None, shortfall=None, odds_ratio=None, odds_ratio_interval=None)
    if base.hidden:
        alone = replace(untested, against=None, against_rate=None, expected=None)
        return replace(alone, ratio=None, difference=None, comparison_interval=None)
    theirs = _nearest(rate.against_rate, base.rounded_to) if base.rounded_to else rate.against_rate
    step = _step_of_value(rate, base, deviation)
    return replace(
        untested,
        against_rate=theirs,
        expected=None if rate.expected is None else theirs,
        ratio=None if rate.ratio is None or not theirs else rate.rate / theirs,
        difference=None if rate.difference is None else (rate.rate - theirs) / deviation,
        comparison_interval=rate.comparison_interval and outward(rate.comparison_interval, step),
    )


def _step_of_value(rate: GroupRate, base: GroupRate, deviation: float) -> float:
    """Return a round step that is as coarse for a gap, a ratio or a level as the figures' steps are for them."""
    own, theirs = rate.rounded_to or 0, base.rounded_to or 0
    if rate.ratio is not None and rate.against_rate:
        return next(round_steps(max(own, theirs * rate.ratio, theirs / 100) / abs(rate.against_rate)))
    return next(round_steps(max(own, theirs) / deviation))


def _rounded_value(finding: Finding) -> Finding:
    pair = finding.pair
    assert pair
    by_group = {rate.group: rate for rate in finding.rates if rate.of == pair.of}
    rate, base = by_group[pair.group], by_group[pair.against or pair.group]
    if not (rate.rounded_to or base.rounded_to) or rate.hidden or base.hidden:
        return finding
    step = _step_of_value(rate, base, finding.details.get("deviation") or 1.0)
    own = {"level": rate.rate, "ratio": rate.ratio, "gap": pair.value and abs(rate.difference or 0)}
    value = own[finding.comparison or "level"]
    value = _nearest(pair.value, step) if value is None else value
    lower, upper = outward((min(finding.lower, value), max(finding.upper, value)), step)
    least, most = _side_of_limit(finding)
    low, high = outward(finding.interval, step)
    return replace(
        finding,
        value=value,
        pair=replace(pair, value=value, interval=pair.interval and outward(pair.interval, step)),
        lower=max(lower, least),
        upper=min(upper, most),
        interval=(min(low, lower), max(high, upper)),
        p_value=finding.p_value and next(bound for bound in _P_VALUE_BOUNDS if finding.p_value <= bound),
    )


def _side_of_limit(finding: Finding) -> Range:
    """Return the values that the verdict alone allows."""
    if finding.limit is None or finding.verdict not in ("pass", "fail"):
        return -math.inf, math.inf
    is_below = (finding.verdict == "pass") == (finding.direction == "<=")
    return (-math.inf, finding.limit) if is_below else (finding.limit, math.inf)


def sentences_without(finding: Finding, groups: Collection[str]) -> tuple[str, ...]:
    """Drop a criterion's own sentences about these groups, which may have their exact figures."""
    judges = {text for note in (*finding.concerns, *finding.remarks) for text in (note.message, note.fix)}
    names = [named(group) for group in groups]
    return tuple(text for text in finding.explanation if text in judges or not any(name in text for name in names))


def _details_without(finding: Finding, groups: Collection[str]) -> dict[str, Any]:
    """Drop all that rests on these groups' exact figures. A regression sets every group beside the reference."""
    details = finding.details
    kept = dict(details)
    if _could_set_crude(finding, groups):
        kept.pop("crude", None)
    if finding.adjusting and finding.reference in groups:
        groups = {rate.group for rate in finding.rates}
    if "coefficients" in details:
        kept["coefficients"] = {group: own for group, own in details["coefficients"].items() if group not in groups}
    if "tables" in details:
        kept["tables"] = [{**table, "rows": _rows_without(table, groups)} for table in details["tables"]]
    if "curves" in details:
        kept["curves"] = _curves_without(details["curves"], groups)
    return kept


def _could_set_crude(finding: Finding, groups: Collection[str]) -> bool:
    """The value before adjusting is set by the reference, or by the lowest or highest group that is large enough."""
    measured = [rate for rate in finding.rates if rate.why_not not in ("nobody", "too-few", "excluded")]
    others = defaultdict(list)
    for rate in measured:
        if rate.group not in groups and rate.crude is not None:
            others[rate.of].append(rate.crude)

    def is_between(rate: GroupRate) -> bool:
        figures = others[rate.of]
        return rate.crude is not None and min(figures, default=math.inf) < rate.crude < max(figures, default=-math.inf)

    return any(rate.group == finding.reference or not is_between(rate) for rate in measured if rate.group in groups)


def _curves_without(curves: Mapping[str, Any], groups: Collection[str]) -> dict[str, Any]:
    """A guide that does more than join the marks 0 and 1 is drawn from everyone, these groups too."""
    kept = {**curves, "groups": [curve for curve in curves["groups"] if curve["group"] not in groups]}
    if "guides" in curves:
        kept["guides"] = [guide for guide in curves["guides"] if all(y in (0, 1) for _, y in guide["points"])]
    return kept


def _rows_without(table: Mapping[str, Any], groups: Collection[str]) -> list[Any]:
    places = [at for at, column in enumerate(table["columns"]) if column["name"] == "Group"]
    return [row for row in table["rows"] if not any(row[at] in groups for at in places)]


def round_steps(least: float) -> Iterator[float]:
    """Yield the round steps, 1, 2 and 5 times a power of ten, from the first that is at least so large."""
    powers = itertools.count(math.floor(math.log10(least)))
    return (step for power in powers for size in (1, 2, 5) if (step := float(f"{size}e{power}")) >= least)


def _nearest(value: float, step: float) -> float:
    return float(f"{round(value / step) * step:.{_DIGITS}g}")


def outward(ends: Range, step: float) -> Range:
    low, high = ends
    return (
        _nearest(math.floor(low / step) * step, step) if math.isfinite(low) else low,
        _nearest(math.ceil(high / step) * step, step) if math.isfinite(high) else high,
    )
