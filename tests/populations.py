"""Simulated people with known true probabilities, for tests and benchmarks."""

import numpy as np
import pyarrow as pa

import fairspec


def softmax(logit_iy):
    share_iy = np.exp(logit_iy - logit_iy.max(axis=1, keepdims=True))
    return share_iy / share_iy.sum(axis=1, keepdims=True)


class World:
    """Groups differ in how well their outcomes can be told apart, and in how wrong their scores are."""

    def __init__(self, labels, groups, seed=0, miscalibrated=False):
        random = np.random.default_rng([seed, labels, groups])
        self.labels, self.groups, self.miscalibrated = labels, groups, miscalibrated
        level_g = random.permutation(np.linspace(1.2, 2.6, groups))
        self.sharpness_gy = level_g[:, None] * random.uniform(0.6, 1.4, (groups, labels))
        self.base_gy = random.normal(0, 0.3, (groups, labels))
        self.temperature_g = random.uniform(0.5, 2, groups)
        self.bias_gy = random.normal(0, 0.5, (groups, labels))

    def draw(self, rows, seed):
        """Return a table of people, and each one's true probabilities."""
        random = np.random.default_rng(seed)
        group_i = random.integers(self.groups, size=rows)
        logit_iy = random.normal(size=(rows, self.labels)) * self.sharpness_gy[group_i] + self.base_gy[group_i]
        truth_iy = score_iy = softmax(logit_iy)
        if self.miscalibrated:  # bent and noisy, so that no logistic regression undoes it
            bent_iy = logit_iy + np.sin(logit_iy) * 0.8 + random.normal(0, 0.5, logit_iy.shape)
            score_iy = softmax(bent_iy * self.temperature_g[group_i, None] + self.bias_gy[group_i])
        outcome_i = (random.random((rows, 1)) > truth_iy.cumsum(axis=1)[:, :-1]).sum(axis=1)
        columns = {
            "id": np.arange(rows) + seed * 10**9,
            "g": pa.array([f"g{g}" for g in range(self.groups)]).take(group_i),
            "y": outcome_i,
            **{f"p_{y}": np.ascontiguousarray(score_iy[:, y]) for y in range(self.labels)},
        }
        return pa.table(columns), truth_iy


def people(rows, labels=3, groups=2, seed=0, miscalibrated=False):
    return World(labels, groups, miscalibrated=miscalibrated).draw(rows, seed)[0]


def policy_text(rules="require fair: tpr_gap <= 2% across g", data="", repair=""):
    return f'fairspec 1\ndata {{ scores = "p_{{label}}", id = id, {data} }}\ngroup g\n{rules}\nrepair {{ {repair} }}\n'


def policy(*arguments, **keywords):
    return fairspec.parse(policy_text(*arguments, **keywords))


def matrix(table, prefix):
    return np.column_stack([table[name].to_numpy() for name in table.column_names if name.startswith(prefix)])


def members(table, column="g"):
    values = table[column].to_numpy()
    return [values == value for value in np.unique(values)]


def probabilities(repair, table):
    return matrix(repair.apply(table, probabilities=True), "decision_p_")
