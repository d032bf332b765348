"""Net benefit and the decision curve (Vickers and Elkin, 2006). Axes: c is a cell, g a group and t a threshold.

    net benefit = (true positives − false positives · t / (1 − t)) / people

Everyone whose score is at least the threshold t is treated.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from fairspec.sdk.series import Curves, Sample, Series, chosen_cells, quoted, quotient
from fairspec.sdk.tables import Axis, BoolArray, FloatArray, Sum, Tally


def net_benefit(tally: Tally, label: str, at: float, thresholds: Sequence[float]) -> Series:
    """The tally's bins of the score start at the `thresholds`, and `at` is one of them."""
    event_c = chosen_cells(tally, Axis.OUTCOME, label)
    bins = tally.axes[Axis.SCORE]
    greatest_c = bins.each([greatest for _, greatest in bins.values])
    weight_c, group_c = tally.sums[Sum.WEIGHT], tally.axes[Axis.GROUP].code_c

    def worth_c(threshold: float) -> FloatArray:
        """What treating one person of each cell is worth, in true positives."""
        return np.where(event_c, 1, -threshold / (1 - threshold))

    def benefit_c(threshold: float) -> FloatArray:
        return worth_c(threshold) * (greatest_c >= threshold)

    def curve(amount_tc: FloatArray, among_c: BoolArray) -> list[list[float]]:
        mean_t = amount_tc[:, among_c] @ weight_c[among_c] / weight_c[among_c].sum()
        return np.c_[thresholds, mean_t].round(6).tolist()

    treating_all = curve(np.array(list(map(worth_c, thresholds))), np.ones(len(tally), bool))
    captions = {
        "title": "Decision curve",
        "x": "Risk at which to treat",
        "y": "Net benefit",
        "unit": "number",
        "note": "A curve is one group's net benefit at each risk. It tends to be higher where events are more common, "
        "so height alone does not show where the score helps most. The level dashed line is for treating no one. A "
        "sloping dashed line is for treating everyone, in all the groups together.",
        "guides": [
            {"name": "Treat everyone", "points": [point for point in treating_all if point[1] >= 0]},
            {"name": "Treat no one", "points": [[thresholds[0], 0], [thresholds[-1], 0]]},
        ],
    }
    by_score = partial(curve, np.array(list(map(benefit_c, thresholds))))
    series = Series(
        f"net benefit for {quoted(label)}",
        tally,
        benefit_c(at),
        curves=Curves("decision", lambda group: by_score(group_c == group), captions),
        label=label,
    )
    return replace(series, bounds=partial(_bounds, series, at / (1 - at)))


def _bounds(series: Series, price: float, z_g: FloatArray) -> tuple[FloatArray, FloatArray]:
    """A score interval: upward it allows for more true positives than were seen, and downward for more false ones."""
    sample = Sample.of(series.tally, series.group_c, len(series.groups))
    sizes = sample.unscaled
    benefit_g = quotient(sample.total(series.total_c), sizes.among)
    variance_g = quotient(sample.scatter(series, benefit_g[series.group_c]), sizes.among**2)

    def reach_g(worth: float) -> FloatArray:
        shift_g = quotient(worth * z_g**2, 2 * sizes.people)
        return shift_g + np.sqrt(z_g**2 * variance_g + shift_g**2)

    return benefit_g - reach_g(price), benefit_g + reach_g(1)


def treating_everyone(tally: Tally, label: str, at: float, by_score: Mapping[str, float | None]) -> dict[str, Any]:
    """Return a table of the net benefit that the scores must beat, for each group whose own is shown."""
    groups = tally.axes[Axis.GROUP]
    sample = Sample.of(tally, groups.code_c, len(groups.values))
    events_g = sample.total(tally.sums[Sum.WEIGHT] * chosen_cells(tally, Axis.OUTCOME, label))
    benefit_g = (quotient(events_g, sample.unscaled.among) - at) / (1 - at)
    rows = [
        [group, own, everyone, own - max(everyone, 0)]
        for group, everyone in zip(groups.values, benefit_g.tolist())
        if (own := by_score.get(group)) is not None
    ]
    figures = "Treating by the score", "Treating everyone", "Gain from the score"
    return {
        "title": "Net benefit with the score and without it",
        "note": "Without the score, one could treat everyone, or treat no one for a net benefit of 0. The gain is how "
        "much the score adds to the better of those two.",
        "columns": [{"name": "Group", "unit": "text"}, *({"name": name, "unit": "number"} for name in figures)],
        "rows": rows,
    }


def least_gain(table: Mapping[str, Any]) -> Iterator[str]:
    """The lowest net benefit may just be that of the group with the fewest events, so say who gains least."""
    if table["rows"][1:]:
        group, *_, gain = min(table["rows"], key=lambda row: row[-1])
        yield (
            f"For {quoted(group)}, the score adds least to what could be done without it: {gain:z.3f}. That gain, "
            "and not the net benefit itself, shows how well the score serves a group."
        )
