"""Regions as a picture: two views of all the groups and their intersection, then two of each group's repair."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from fairspec.diagnostics import require_extra
from fairspec.studies.regions.panels import SIMPLEX, Panel, Plane, Space
from fairspec.studies.regions.record import Region, Regions

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#7b3294", "#8c510a")
_SHARED = "#666666"
_PANELS_IN_A_ROW = 3
_PANEL_INCHES = 4.4
_HEAD_INCHES = 0.9
_FOOT_INCHES = 1.0
_MARKS: dict[str, dict[str, Any]] = {
    "with no rule": {"marker": "*", "markersize": 12},
    "q": {"marker": "s", "markersize": 7},
    "tilted": {"marker": "o", "markersize": 11, "markerfacecolor": "none"},
    "chosen": {"marker": "o", "markersize": 7},
    "by true outcomes": {"marker": "x", "markersize": 7, "markeredgewidth": 1.5},
}


def draw_regions(regions: Regions) -> Figure:
    """Return the picture of what `find_regions` found, as a matplotlib figure. It needs the extra `plots`."""
    require_extra("matplotlib", "plots", "a picture of regions")
    from matplotlib.figure import Figure

    kind = Plane if len(regions.labels) == 2 else Space
    count = 1 + len(regions.groups)
    across = min(count, _PANELS_IN_A_ROW)
    down = math.ceil(count / across)
    height = _PANEL_INCHES * 2 * down + _HEAD_INCHES
    figure = Figure(figsize=(_PANEL_INCHES * across, height))
    margins = {"left": 0.06, "right": 0.95, "bottom": _FOOT_INCHES / height, "top": 1 - _HEAD_INCHES / height}
    grid = figure.add_gridspec(down, across, wspace=0.25, hspace=0.15, **margins)

    views = kind.views(figure, grid[0], regions.labels, [group.chosen for group in regions.groups])
    views[0].name("All groups, and their intersection", f"The chosen points differ by {regions.gap:.1%}")
    for panel in views:
        _draw_all(panel, regions)
    for at, (group, colour) in enumerate(zip(regions.groups, _COLOURS), 1):
        focus = [point for name, point in group.points.items() if name != "q"]
        views = kind.views(figure, grid[at], regions.labels, focus)
        mixture = f"β = {group.beta:.3f}, q = {_point(group.q)}"
        views[0].name(f"{group.name}: chosen = {_point(group.chosen)}", mixture, colour=colour)
        for panel in views:
            _draw_one(panel, group, colour)
    figure.suptitle(regions.title, y=1 - 0.1 / height)
    _add_key(figure, regions)
    return figure


def _point(rates: tuple[float, ...]) -> str:
    return f"({', '.join(f'{rate:.2f}' for rate in rates)})"


def _draw_all(panel: Panel, regions: Regions) -> None:
    panel.fill(regions.intersection, _SHARED)
    for group, colour in zip(regions.groups, _COLOURS):
        panel.outline(group.vertices, colour)
        panel.line([group.chosen], **_style("chosen", colour))
    chosen_gy = np.array([group.chosen for group in regions.groups])
    centre_y = (chosen_gy.min(axis=0) + chosen_gy.max(axis=0)) / 2
    panel.box(centre_y, regions.gap)
    panel.arrow(centre_y, np.sum([group.worth for group in regions.groups], axis=0), "black")


def _draw_one(panel: Panel, group: Region, colour: str) -> None:
    panel.fill(group.vertices, colour)
    panel.outline(group.vertices, colour)
    panel.line([group.q, group.tilted], color="black", linewidth=1)
    panel.arrow(group.unruled, group.worth, colour)
    for name, point in group.points.items():
        panel.line([point], **_style(name, colour))


def _add_key(figure: Figure, regions: Regions) -> None:
    from matplotlib.lines import Line2D
    from matplotlib.patches import Patch

    key = {
        "intersection": Patch(color=_SHARED, alpha=0.3),
        "ignoring the scores": Line2D([], [], **SIMPLEX),
        **{name: Line2D([], [], **_style(name, _SHARED)) for group in regions.groups for name in group.points},
        "more utility": Line2D([], [], color="black", linestyle="none", marker="$→$", markersize=12),
    }
    figure.legend(key.values(), key, loc="lower center", ncols=len(key), frameon=False, columnspacing=1, fontsize=9)


def _style(mark: str, colour: str) -> dict[str, Any]:
    face = colour if mark == "chosen" else "white"
    return {"linestyle": "none", "markerfacecolor": face, "markeredgecolor": "black", "zorder": 5} | _MARKS[mark]
