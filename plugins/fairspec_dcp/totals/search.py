"""The best-case DCP with proof: branch and bound over regions of baselines.

Each region is first shrunk to the baselines whose relaxed value is under a cutoff, a little below the best
value found. It is cut in two only when that stops making progress.
"""

import heapq
from dataclasses import replace
from itertools import count

import numpy as np

from fairspec.sdk.backend import LinearProgram
from fairspec.sdk.criteria import ROUNDING
from fairspec.sdk.tables import FloatArray
from fairspec.sdk.wording import percent
from fairspec_dcp.totals import programs
from fairspec_dcp.totals.descent import descend
from fairspec_dcp.totals.margins import Fit, Margins
from fairspec_dcp.totals.region import Region
from fairspec_dcp.work import Work

# The root program starts cold, so it may cost only one part in this many of the budget.
_ROOT_PARTS = 20
_FIRST_STEPS = 40
_LATER_STEPS = 8
# Shrinking is repeated while it leaves less than this share of a region's width.
_PROGRESS = 0.9
# A bound is not worth an LP if an earlier answer came within this share of the width from it.
_REACHED = 0.02


def solve(margins: Margins, tolerance: float, work: Work, *starts: FloatArray) -> tuple[float, Fit]:
    """Return a proven lower bound and a fit. Unless the work runs out they are `tolerance` apart at most."""
    _, outcomes, predictions = margins.shape
    lower, start_yz = _root(margins, work)
    pooled_yz = np.tile(margins.weight_g @ margins.prediction_gz, (outcomes, 1))
    best = margins.fit(pooled_yz)
    for baseline_yz in (*starts, start_yz, np.eye(outcomes, predictions), pooled_yz):
        if best.value - lower > tolerance:
            best = _better(best, descend(margins, baseline_yz, _FIRST_STEPS, work))
    # Unless the budget covers a round of shrinking, the relaxation cannot improve on the root.
    if work.affords(programs.relaxation_entries(margins), 2 * outcomes * predictions):
        return _branch_and_bound(margins, lower, best, tolerance, work)
    return lower, best


def _root(margins: Margins, work: Work) -> tuple[float, FloatArray]:
    """Bound the value on as many of the largest groups as the budget suits; the others can only add to it."""
    groups, outcomes, predictions = margins.shape
    while groups > 2 and not work.affords(groups * outcomes * predictions, _ROOT_PARTS):
        groups = groups * 3 // 4
    program = programs.variation(margins.select(np.argsort(-margins.weight_g, kind="stable")[:groups]))
    if (solution := work.solve("root", program)) is None:
        return 0.0, np.eye(outcomes, predictions)
    baseline_yz = solution.values[: outcomes * predictions].reshape(outcomes, predictions)
    return max(0.0, programs.proven_minimum(program, solution.duals)), baseline_yz


def _branch_and_bound(margins: Margins, lower: float, best: Fit, tolerance: float, work: Work) -> tuple[float, Fit]:
    order = count()
    regions = [(lower, next(order), Region.everything(margins))]
    while regions and regions[0][0] < best.value - tolerance and work.affords(programs.relaxation_entries(margins)):
        work.context.progress(f"Best-case DCP is from {percent(regions[0][0])} to {percent(best.value)}")
        bound, _, region = heapq.heappop(regions)
        program = programs.relaxation(margins, region)
        doubt_y = margins.weight_g @ margins.outcome_gy
        width = _width(margins, region)
        if solution := work.solve("relaxation", program):
            bound = max(bound, programs.proven_minimum(program, solution.duals))
            baseline_yz, differing_gy = programs.point(margins, solution.values)
            if bound < best.value - tolerance:
                best = _better(best, descend(margins, baseline_yz, _LATER_STEPS, work))
            if bound >= best.value - tolerance:
                continue
            fewest_gy, most_gy = region.differing(margins)
            doubt_y = margins.weight_g @ np.minimum(differing_gy - fewest_gy, most_gy - differing_gy)
            region = _shrunk(margins, region, program, best.value - tolerance, baseline_yz, work)
        progressed = _width(margins, region) < _PROGRESS * width
        for part in [region] if progressed or region.empty else _halves(margins, region, doubt_y):
            if not part.empty:
                heapq.heappush(regions, (bound, next(order), part))
    # Whatever was dropped lies above a cutoff, and no cutoff was below the last one.
    return max(lower, min([best.value - tolerance, *(bound for bound, _, _ in regions)])), best


def _shrunk(
    margins: Margins, region: Region, program: LinearProgram, cutoff: float, inside_yz: FloatArray, work: Work
) -> Region:
    """Return the part of a region in which the relaxed value can be `cutoff` or less."""
    program = replace(program, row_upper=np.append(program.row_upper[:-1], cutoff))
    seen = [inside_yz]

    def least(direction_yz: FloatArray) -> float:
        cost = np.pad(direction_yz.ravel(), (0, len(program.cost) - direction_yz.size))
        aimed = replace(program, cost=cost)
        if (solution := work.solve("relaxation", aimed)) is None:
            return -np.inf
        seen.append(programs.point(margins, solution.values)[0])
        return programs.proven_minimum(aimed, solution.duals) - ROUNDING

    low_yz, high_yz = region.low_yz.copy(), region.high_yz.copy()
    near_yz = _REACHED * (high_yz - low_yz)
    for cell in np.ndindex(low_yz.shape):
        direction_yz = np.zeros_like(low_yz)
        direction_yz[cell] = 1
        if max(baseline[cell] for baseline in seen) < high_yz[cell] - near_yz[cell]:
            high_yz[cell] = -least(-direction_yz)
        if min(baseline[cell] for baseline in seen) > low_yz[cell] + near_yz[cell]:
            low_yz[cell] = least(direction_yz)
    mean_y = margins.weight_g @ margins.outcome_gy
    labels = np.eye(low_yz.shape[1])
    least_z, most_z = (np.array([s * least(s * np.outer(mean_y, label)) for label in labels]) for s in (1, -1))
    return region.within(margins, low_yz, high_yz).predicting(margins, mean_y, least_z, most_z)


def _halves(margins: Margins, region: Region, doubt_y: FloatArray) -> list[Region]:
    """Cut across the entry of B whose products are least well known."""
    width_yz = region.high_yz - region.low_yz
    here_yz = np.zeros(width_yz.shape, bool)
    here_yz.flat[(width_yz * (doubt_y[:, None] + ROUNDING)).argmax()] = True
    middle_yz = region.low_yz + width_yz / 2
    return [
        region.within(margins, region.low_yz, np.where(here_yz, middle_yz, region.high_yz)),
        region.within(margins, np.where(here_yz, middle_yz, region.low_yz), region.high_yz),
    ]


def _width(margins: Margins, region: Region) -> float:
    return float((margins.weight_g @ margins.outcome_gy @ (region.high_yz - region.low_yz)).sum())


def _better(first: Fit, second: Fit) -> Fit:
    return second if second.value < first.value else first
