"""Slow, plain definitions of DCP that share no code with the plugin."""

import itertools
from fractions import Fraction

import numpy as np
from scipy.optimize import linprog


def eta(baseline, rate):
    if rate < baseline:
        return 1 - rate / baseline
    return 1 - (1 - rate) / (1 - baseline) if rate > baseline else 0


def differing(table, baseline):
    """The paper's formula: the people of one outcome who are treated differently from a baseline."""
    return sum(sum(row) * max(eta(b, n / sum(row)) for b, n in zip(baseline, row)) for row in table if sum(row))


def vertices(table):
    """Every baseline whose labels are joined up by ratios taken from the table's rows."""
    labels = range(len(table[0]))
    found = frontier = {tuple(Fraction(z == first) for z in labels) for first in labels}
    while frontier:
        grown = set()
        for baseline, row, old, new in itertools.product(frontier, table, labels, labels):
            if baseline[old] and not baseline[new] and row[old] and row[new]:
                share = baseline[old] * row[new] / row[old]
                grown.add(tuple((share if z == new else baseline[z]) / (1 + share) for z in labels))
        found, frontier = found | grown, grown
    return found


def dcp(count_gyz):
    """The exact DCP, by trying every vertex."""
    tables = [[list(map(Fraction, row)) for row in table] for table in count_gyz.swapaxes(0, 1).tolist()]
    least = sum(min(differing(table, baseline) for baseline in vertices(table)) for table in tables)
    return least / sum(sum(row) for table in tables for row in table)


def least_differing(outcome_y, prediction_z, baseline_yz):
    """The least shares of one group, by outcome, that its totals force to differ from a baseline."""
    bounds = [(0, share) for share in outcome_y]
    return outcome_y - linprog(-np.ones(len(outcome_y)), baseline_yz.T, prediction_z, bounds=bounds).x


def best_case_at(outcome_gy, prediction_gz, baseline_yz):
    people = sum(
        least_differing(outcomes, predictions * outcomes.sum() / predictions.sum(), baseline_yz).sum()
        for outcomes, predictions in zip(outcome_gy, prediction_gz)
    )
    return people / outcome_gy.sum()


def best_case_on_grid(outcome_gy, prediction_gz, steps):
    """For two labels: the best of a grid of baselines, trying every corner of each group's polygon."""
    a, b = np.meshgrid(*[np.linspace(0, 1, steps + 1)] * 2)
    kept = 0
    for (first, second), predictions in zip(outcome_gy, prediction_gz):
        p, q = predictions * (first + second) / predictions.sum()
        sides = [(a, b, p), (1 - a, 1 - b, q), (1, 0, first), (0, 1, second), (-1, 0, 0), (0, -1, 0)]
        most = np.zeros_like(a)
        for (u1, v1, w1), (u2, v2, w2) in itertools.combinations(sides, 2):
            with np.errstate(all="ignore"):
                determinant = np.float64(u1 * v2 - u2 * v1)
                s, t = (w1 * v2 - w2 * v1) / determinant, (u1 * w2 - u2 * w1) / determinant
                inside = np.all([u * s + v * t <= w + 1e-9 + 0 * a for u, v, w in sides], axis=0)
                most = np.maximum(most, np.where(inside, s + t, 0))
        kept = kept + most
    return 1 - kept.max() / outcome_gy.sum()
