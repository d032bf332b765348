"""Axes of TPRs to draw on: a plane for two labels, and a space for three. Axes: n is a point, f a facet, y a label."""

from __future__ import annotations

import itertools
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from fairspec.core.tables import BoolArray, FloatArray
from fairspec.diagnostics import printable
from fairspec.studies.regions import polytopes
from fairspec.studies.regions.record import Tprs

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from matplotlib.gridspec import SubplotSpec
    from numpy.typing import ArrayLike
    from scipy.spatial import ConvexHull

SIMPLEX: dict[str, Any] = {"color": "black", "linestyle": "dotted", "linewidth": 1, "zorder": 3}
_ARROW = 0.12
_LEAST_CLOSE_UP = 0.04
_FRONT = {"elev": 20, "azim": 30}
_SIDE = {"elev": 8, "azim": -52}  # the simplex is seen edge on, so a point's distance from it shows
_LIGHT_Y = np.array([0.8, 0.0, 0.6])


@dataclass(frozen=True)
class Panel(ABC):
    axes: Any
    arrow_length: float = _ARROW

    options: ClassVar[dict[str, Any]]

    @classmethod
    def add(cls, figure: Figure, place: SubplotSpec, labels: Sequence[str]) -> Self:
        panel = cls(figure.add_subplot(place, **cls.options))
        for letter, label in zip("xyz", labels):
            getattr(panel.axes, f"set_{letter}label")(printable(f"TPR of {label}"), parse_math=False)
        for edge in itertools.combinations(np.eye(len(labels)), 2):
            panel.line(edge, **SIMPLEX)
        return panel

    @classmethod
    def views(cls, figure: Figure, place: SubplotSpec, labels: Sequence[str], focus: Sequence[Tprs]) -> list[Self]:
        """Return two panels on which to draw the same things. The lower gives a better look at the `focus`."""
        halves = place.subgridspec(2, 1, hspace=0.25)
        return [cls.add(figure, halves[0], labels), cls.add(figure, halves[1], labels).turned_to(focus)]

    @abstractmethod
    def turned_to(self, focus: Sequence[Tprs]) -> Self: ...

    def name(self, *lines: str, colour: str = "black") -> None:
        self.axes.set_title("\n".join(map(printable, lines)), color=colour, fontsize=11, parse_math=False)

    def line(self, point_ny: ArrayLike, **style: Any) -> None:
        self.axes.plot(*np.transpose(point_ny), **style)

    def box(self, centre_y: FloatArray, side: float) -> None:
        corners = itertools.product([-0.5, 0.5], repeat=len(centre_y))
        for edge in map(np.array, itertools.combinations(corners, 2)):
            if np.count_nonzero(edge[0] - edge[1]) == 1:
                self.line(centre_y + side * edge, color="black", linewidth=0.7, zorder=4)

    def arrow(self, start: ArrayLike, direction: ArrayLike, colour: str) -> None:
        if length := np.linalg.norm(direction):
            self._arrow(np.array(start), np.array(direction) * (self.arrow_length / length), colour)

    @abstractmethod
    def _arrow(self, start_y: FloatArray, step_y: FloatArray, colour: str) -> None: ...

    @abstractmethod
    def fill(self, vertices: Sequence[Tprs], colour: str) -> None: ...

    @abstractmethod
    def outline(self, vertices: Sequence[Tprs], colour: str) -> None: ...


class Plane(Panel):
    options: ClassVar = {"aspect": "equal", "xlim": (-0.02, 1 + _ARROW), "ylim": (-0.02, 1 + _ARROW)}

    def turned_to(self, focus: Sequence[Tprs]) -> Self:
        low_y, high_y = np.min(focus, axis=0), np.max(focus, axis=0)
        side = max(1.8 * (high_y - low_y).max(), _LEAST_CLOSE_UP)
        left, bottom = (low_y + high_y - side) / 2
        self.axes.set(xlim=(left, left + side), ylim=(bottom, bottom + side))
        self.axes.locator_params(nbins=5)
        self.name("Close-up")
        return replace(self, arrow_length=_ARROW * side)

    def _arrow(self, start_y: FloatArray, step_y: FloatArray, colour: str) -> None:
        style = {"arrowstyle": "->", "color": colour, "linewidth": 1.5, "shrinkA": 0}
        self.axes.annotate("", start_y + step_y, start_y, arrowprops=style)

    def fill(self, vertices: Sequence[Tprs], colour: str) -> None:
        self.axes.fill(*np.transpose(vertices), color=colour, alpha=0.3, linewidth=0)

    def outline(self, vertices: Sequence[Tprs], colour: str) -> None:
        self.line([*vertices, vertices[0]], color=colour, linewidth=1.5)


class Space(Panel):
    options: ClassVar = {
        "projection": "3d",
        "proj_type": "ortho",
        **_FRONT,
        "box_aspect": (1, 1, 1),
        "computed_zorder": False,  # so that the points inside a region show
        **dict.fromkeys(["xlim", "ylim", "zlim"], (0, 1)),
        **dict.fromkeys(["xticks", "yticks", "zticks"], (0, 0.5, 1)),
        **dict.fromkeys(["xticklabels", "yticklabels", "zticklabels"], ("0", "0.5", "1")),
    }

    def turned_to(self, focus: Sequence[Tprs]) -> Self:
        self.axes.view_init(**_SIDE)
        self.name("From the side")
        return self

    def _arrow(self, start_y: FloatArray, step_y: FloatArray, colour: str) -> None:
        self.axes.quiver(*start_y, *(2 * step_y), color=colour, zorder=4)  # longer, since it is seen at a slant

    def fill(self, vertices: Sequence[Tprs], colour: str) -> None:
        from matplotlib.colors import to_rgb
        from mpl_toolkits.mplot3d.art3d import Poly3DCollection

        hull = polytopes.hull(np.array(vertices))
        front_f = self._facing(hull)
        white_f1 = 0.35 + 0.55 * (hull.equations[front_f, :3] @ _LIGHT_Y).clip(min=0)[:, None]
        shade_f3 = (1 - white_f1) * np.array(to_rgb(colour)) + white_f1
        facets = hull.points[hull.simplices[front_f]]
        self.axes.add_collection3d(Poly3DCollection(facets, facecolors=shade_f3, edgecolors=shade_f3, linewidths=0.5))

    def outline(self, vertices: Sequence[Tprs], colour: str) -> None:
        """Draw the silhouette: the edges between a facet that faces the viewer and one that does not."""
        from mpl_toolkits.mplot3d.art3d import Line3DCollection

        hull = polytopes.hull(np.array(vertices))
        front_f = self._facing(hull)
        edges = [
            hull.points[np.delete(hull.simplices[facet], opposite)]
            for facet, opposite in np.argwhere(front_f[:, None] & ~front_f[hull.neighbors])
        ]
        self.axes.add_collection3d(Line3DCollection(edges, colors=colour, linewidths=1.5, zorder=3))

    def _facing(self, hull: ConvexHull) -> BoolArray:
        """Return whether each facet is turned to the viewer."""
        up, around = np.radians([self.axes.elev, self.axes.azim])
        return hull.equations[:, :3] @ [np.cos(up) * np.cos(around), np.cos(up) * np.sin(around), np.sin(up)] > 0
