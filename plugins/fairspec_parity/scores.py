"""AUC and calibration error, from bins of a score. Axes: c is a cell, g a group, and q one group's people in one bin.

AUC is the share of (positive, negative) pairs in which the positive scores higher, with ties as half. Pairs that share
a bin of several scores could go either way, and open a bracket. A person's influence is DeLong's: the share of the
other side whom they outrank, or who outrank them.

Calibration error is Σ |Σ w · (score − outcome)| / Σ w, over equal ranges of the score. A bin that straddles two ranges
opens a bracket. Noise adds √(2/π) standard errors to each range's term, even if the scores are perfect.
"""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from fairspec.diagnostics import error, suggest
from fairspec.sdk.criteria import ROUNDING
from fairspec.sdk.series import Curves, Noise, Sample, Series, chosen_cells, quoted, quotient
from fairspec.sdk.tables import Axis, BoolArray, FloatArray, IntArray, Sum, Tally, combine, effective_size, sums_by
from fairspec.sdk.wording import percent

_ROC_POINTS = 50
_FEWEST_TO_A_POINT = 5  # a plotted point shows its people's outcomes
_ROC = {
    "title": "ROC curve",
    "x": "False positive rate",
    "y": "True positive rate",
    "note": "Each point of a curve is one cut-off of the score. It shows the share above that cut-off among people "
    "with an event (the true positive rate) and without one (the false positive rate). The dashed line is for a guess, "
    "and a higher curve ranks people better.",
    "guides": [{"name": "Chance", "points": [[0, 0], [1, 1]]}],
}
_RELIABILITY = {
    "title": "Calibration",
    "x": "Predicted risk",
    "y": "Share with an event",
    "note": "Each dot is for people with similar predicted risks. Above the dashed line, the scores are too low.",
    "guides": [{"name": "Perfect calibration", "points": [[0, 0], [1, 1]]}],
}


def _positive(tally: Tally, label: str | None) -> BoolArray:
    if label is None:
        hint = suggest("", tally.axes[Axis.OUTCOME].values)
        raise error("missing-key", "a criterion of scores needs the `label` that they are the score of", hint=hint)
    return chosen_cells(tally, Axis.OUTCOME, label)


def _ends(tally: Tally) -> tuple[FloatArray, FloatArray]:
    """Return the least and the greatest score of each cell's bin."""
    scores = tally.axes[Axis.SCORE]
    least, greatest = np.array(scores.values, float).reshape(-1, 2).T
    return least[scores.code_c], greatest[scores.code_c]


def auc(tally: Tally, label: str | None) -> Series:
    groups, positive_c = tally.axes[Axis.GROUP], _positive(tally, label)
    group_c, count = groups.code_c, len(groups.values)
    sides = Sample.of(tally, 2 * group_c + positive_c, 2 * count)
    weight_c = tally.sums[Sum.WEIGHT]
    negative_g, positive_g = sides.unscaled.among.reshape(count, 2).T
    part_c, first_q = combine([group_c, tally.axes[Axis.SCORE].code_c], len(tally))
    group_q = group_c[first_q]
    positive_q = quotient(sums_by(part_c, weight_c * positive_c), positive_g[group_q])
    negative_q = quotient(sums_by(part_c, weight_c * ~positive_c), negative_g[group_q])
    beaten_q = _below(negative_q, group_q) + negative_q / 2
    beating_q = 1 - _below(positive_q, group_q) - positive_q / 2
    auc_g = sums_by(group_q, positive_q * beaten_q, count)

    outranked_c = np.where(positive_c, beaten_q[part_c], beating_q[part_c])
    side_c = np.where(positive_c, positive_g[group_c], negative_g[group_c])
    amount_c = auc_g[group_c] + (outranked_c - auc_g[group_c]) * quotient((positive_g + negative_g)[group_c], side_c)
    least_c, greatest_c = _ends(tally)
    both_c = ((positive_g > 0) & (negative_g > 0))[group_c]
    return Series(
        f"AUC for {quoted(label)}",
        tally.take(both_c),
        amount_c[both_c],
        among=f"on one side or the other of outcome {quoted(label)}",
        slack_g=sums_by(group_q, positive_q * negative_q * (least_c < greatest_c)[first_q], count) / 2,
        size_g=sides.unscaled.people.reshape(count, 2).min(axis=1),
        curves=Curves("roc", partial(_roc, negative_q, positive_q, group_q), _ROC),
        label=label,
    )


def _below(share_q: FloatArray, group_q: IntArray) -> FloatArray:
    """Return the share in the lower bins of the same group."""
    before_q = np.cumsum(share_q) - share_q
    return before_q - before_q[np.searchsorted(group_q, group_q)]


def _roc(negative_q: FloatArray, positive_q: FloatArray, group_q: IntArray, group: int) -> list[list[float]]:
    """Return (false, true) positive rates, evenly along the curve."""
    steps = np.c_[negative_q, positive_q][group_q == group][::-1]
    points = np.vstack([[0, 0], np.cumsum(steps, axis=0)])
    if len(points) > _ROC_POINTS:
        along = points.sum(axis=1)
        points = points[sorted(set(np.searchsorted(along, np.linspace(0, along[-1], _ROC_POINTS)).tolist()))]
    return points.round(4).tolist()


def calibration_error(tally: Tally, label: str | None, edges: tuple[float, ...]) -> Series:
    groups, sums, positive_c = tally.axes[Axis.GROUP], tally.sums, _positive(tally, label)
    group_c, count, weight_c = groups.code_c, len(groups.values), sums[Sum.WEIGHT]
    least_c, greatest_c = _ends(tally)
    if least_c.min() < 0 or greatest_c.max() > 1:
        hint = "turn the score into a probability, or use `auc`, which takes any scale"
        raise error("bad-score", "calibration needs scores from 0 to 1, and some of these are not", hint=hint)
    range_of = partial(np.digitize, bins=edges, right=True)
    middle_c = np.clip(quotient(sums[Sum.VALUE], weight_c), least_c, greatest_c)
    part_c, first_q = combine([group_c, range_of(middle_c)], len(tally))
    group_q, ranges = group_c[first_q], Sample.of(tally, part_c, len(first_q))
    name = f"calibration error for {quoted(label)}"
    excess = Series(name, tally, -positive_c.astype(float), np.ones(len(tally)))
    excess_q, among_q = ranges.total(excess.total_c), ranges.total(weight_c)
    among_g = sums_by(group_c, weight_c, count)

    # A range in which nothing rare happened shows no spread, though its scores promise some.
    promised_q = ranges.total(sums[Sum.SQUARE_VALUE] - sums[Sum.SQUARE_VALUE_SQUARED])
    variance_q = np.maximum(ranges.scatter(excess, quotient(excess_q, among_q)[part_c]), promised_q)
    noise = Noise(
        quotient(sums_by(group_q, np.sqrt(2 / math.pi * variance_q), count), among_g),
        quotient(sums_by(group_q, variance_q, count), among_g**2),
    )
    # Moving people to another range changes two terms, each by no more than those people's own errors.
    straddling_c = range_of(least_c) != range_of(greatest_c)
    slack_g = 2 * quotient(sums_by(group_c, np.abs(excess.total_c) * straddling_c, count), among_g)
    sign_c = np.where(excess_q < 0, -1.0, 1.0)[part_c]
    curves = _reliability(ranges, positive_c, group_q)
    amount_c = sign_c * excess.amount_c
    return Series(name, tally, amount_c, sign_c, slack_g=slack_g, noise=noise, curves=curves, label=label)


def observed_and_predicted(tally: Tally, label: str | None, group: str, miss: float, hide_below: int) -> Iterator[str]:
    """Say which way the scores err in a group whose calibration error is `miss`, unless its people are too few."""
    groups = tally.axes[Axis.GROUP]
    sample, g = Sample.of(tally, groups.code_c, len(groups.values)), list(groups.values).index(group)
    if sample.heads()[g] < hide_below:
        return
    among = sample.unscaled.among[g]
    observed = sample.total(tally.sums[Sum.WEIGHT] * _positive(tally, label))[g]
    expected = sample.total(tally.sums[Sum.VALUE])[g]
    start = f"For {quoted(group)}, the" if len(groups.values) > 1 else "The"
    predicted = f"{expected:,.0f} (a risk of {percent(expected / among)})"
    totals = f"{predicted}, against {observed:,.0f} that happened ({percent(observed / among)})"
    if abs(expected - observed) / among > miss / 2:  # most of the error then lies on one side
        yield f"{start} scores predict too {'few' if expected < observed else 'many'} events in total: {totals}."
    elif miss > ROUNDING:
        yield f"{start} scores are too high at some risks and too low at others. In total they predict {totals}."


def _ranges_plotted(sums_q: FloatArray, group_q: IntArray, group: int) -> FloatArray:
    """Return a group's sums, with a column for each point. A range with few people joins its neighbour."""
    points: list[FloatArray] = []
    for sums in sums_q[group_q == group]:
        if points and min(points[-1][-1], sums[-1]) < _FEWEST_TO_A_POINT:
            sums = sums + points.pop()
        points.append(sums)
    return np.array(points).T


def _reliability(ranges: Sample, positive_c: BoolArray, group_q: IntArray) -> Curves:
    """Plot the share with the label against the mean score, for each range."""
    sums = ranges.tally.sums
    totals = [ranges.total(sum_c) for sum_c in (sums[Sum.VALUE], sums[Sum.WEIGHT] * positive_c, sums[Sum.WEIGHT])]
    plotted = partial(_ranges_plotted, np.column_stack([*totals, ranges.square(), ranges.heads()]), group_q)

    def points(group: int) -> list[list[float]]:
        score, found, among, _, _ = plotted(group)
        return np.column_stack([score / among, found / among]).round(4).tolist()

    def sizes(group: int) -> FloatArray:
        _, _, among, square, _ = plotted(group)
        return effective_size(among, square)

    return Curves("calibration", points, _RELIABILITY, sizes)
