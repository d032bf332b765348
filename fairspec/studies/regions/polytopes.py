"""Convex sets of TPRs, each held as its vertices. Axes: n is a point, f a facet or a direction, and y a label.

Every such set holds the simplex, whose corners are the classifiers that always give one label.
"""

import itertools
from collections.abc import Callable, Sequence

import numpy as np
from scipy.spatial import ConvexHull, HalfspaceIntersection

from fairspec.core.tables import FloatArray

TOLERANCE = 5e-4
"""How far a set may reach past a facet that was found. It is under a pixel in a picture."""
_STEPS = {2: 45, 3: 6}  # by the number of labels: 360 and 866 first directions
_SAME_DIRECTION_DECIMALS = 4
_SLACK = 1e-6  # gives a flat set an inside. With less, the joggle would move its corners


def hull(point_ny: FloatArray) -> ConvexHull:
    """Scores that say nothing reach only the simplex, which is flat. Qhull takes that with its centre, and a joggle."""
    centre_y = np.full(point_ny.shape[1], 1 / point_ny.shape[1])
    return ConvexHull(np.unique(np.vstack([point_ny, centre_y]), axis=0), qhull_options="QJ")


def vertices(point_ny: FloatArray) -> FloatArray:
    """In two dimensions they come in order, anticlockwise."""
    found = hull(point_ny)
    return found.points[found.vertices]


def trace(farthest: Callable[[FloatArray], FloatArray], known_ny: FloatArray) -> FloatArray:
    """Return the vertices of a set, given some of its points and its `farthest` point in each of any directions.

    Each facet of the hull so far is pushed outwards, until none moves by more than `TOLERANCE`.
    """
    labels = known_ny.shape[1]
    point_ny = np.vstack([np.eye(labels), known_ny, farthest(_all_around(labels))])
    tried: set[tuple[float, ...]] = set()
    while True:
        point_ny = vertices(point_ny)
        facets = {tuple(facet.round(_SAME_DIRECTION_DECIMALS)): facet for facet in hull(point_ny).equations}
        new = [facet for key, facet in facets.items() if key not in tried]
        if not new:
            return point_ny
        tried.update(facets)
        normal_fy, offset_f = np.array(new)[:, :-1], np.array(new)[:, -1]
        reached_fy = farthest(normal_fy)
        beyond_f = (reached_fy * normal_fy).sum(axis=1) + offset_f > TOLERANCE
        if not beyond_f.any():
            return point_ny
        point_ny = np.vstack([point_ny, reached_fy[beyond_f]])


def _all_around(labels: int) -> FloatArray:
    """Return the points of a grid on the surface of a cube."""
    steps = _STEPS[labels]
    grid_fy = np.array(list(itertools.product(range(-steps, steps + 1), repeat=labels))) / steps
    return grid_fy[np.abs(grid_fy).max(axis=1) == 1]


def intersection(sets: Sequence[FloatArray]) -> FloatArray:
    """Return the vertices of what all the sets share."""
    labels = sets[0].shape[1]
    cube_ny = np.array(list(itertools.product([0.0, 1.0], repeat=labels)))
    facets = np.vstack([hull(point_ny).equations for point_ny in (*sets, cube_ny)])
    facets[:, -1] -= _SLACK
    shared = HalfspaceIntersection(facets, np.full(labels, 1 / labels), qhull_options="QJ")
    return vertices(shared.intersections.clip(0, 1))
