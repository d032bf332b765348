"""Slow, plain answers that share no code with fairspec."""

import itertools

import numpy as np
from scipy import sparse
from scipy.optimize import linprog


def rate_cells(criterion, labels, label=None):
    """Yield each rate as two sets of (outcome, decision): its numerator and its denominator."""
    cells = list(itertools.product(range(labels), repeat=2))
    if criterion == "accuracy_gap":
        yield {(y, z) for y, z in cells if y == z}, set(cells)
        return
    for k in range(labels) if label is None else [label]:
        among = {
            "tpr_gap": {(y, z) for y, z in cells if y == k},
            "odds_gap": {(y, z) for y, z in cells if y == k},
            "fpr_gap": {(y, z) for y, z in cells if y != k},
        }.get(criterion, set(cells))
        for decision in range(labels) if criterion == "odds_gap" else [k]:
            yield {(y, z) for y, z in among if z == decision}, among


def rate_vector(value_iy, member_i, of, among):
    """Return a group's rate as coefficients on P(decision z for row i)."""
    top = np.zeros_like(value_iy)
    for y, z in of:
        top[:, z] += value_iy[:, y] * member_i
    return top.ravel() / sum(value_iy[member_i, y].sum() for y in {y for y, _ in among})


def full_lp(score_iy, rules, utility_y=1.0, weight_i=1.0):
    """Return the best utility by the row-level LP with a constraint for each pair of groups, or None.

    A rule is (criterion, label, direction, limit, one row mask for each group).
    """
    rows, labels = score_iy.shape
    value_iy = score_iy / score_iy.sum(axis=1, keepdims=True) * np.reshape(weight_i, (-1, 1))
    matrix, bounds = [], []
    for criterion, label, direction, limit, members in rules:
        for of, among in rate_cells(criterion, labels, label):
            rates = [rate_vector(value_iy, member_i, of, among) for member_i in members]
            if criterion == "selection_rate":
                sign = 1 if direction == "<=" else -1
                matrix.append(sign * rates[0])
                bounds.append(sign * limit)
            for one, other in itertools.permutations(rates, 2):
                matrix.append(limit * one - other if criterion == "impact_ratio" else one - other)
                bounds.append(0 if criterion == "impact_ratio" else limit)
    one_each = sparse.kron(sparse.eye(rows), np.ones((1, labels)))
    found = linprog(-(value_iy * utility_y).ravel(), np.array(matrix), bounds, one_each, np.ones(rows))
    return -found.fun / value_iy.sum() if found.status == 0 else None


def rule_value(value_iy, decision_iz, criterion, label, members):
    """Return a rule's value for some decision probabilities. `value_iy` holds scores or one-hot outcomes."""
    values = []
    for of, among in rate_cells(criterion, value_iy.shape[1], label):
        rates = [rate_vector(value_iy, member_i, of, among) @ decision_iz.ravel() for member_i in members]
        if criterion == "impact_ratio":
            return min(rates) / max(rates) if max(rates) > 1e-9 else 1.0
        values.append(rates[0] if criterion == "selection_rate" else max(rates) - min(rates))
    return max(values)
