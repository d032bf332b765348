"""What decisions are worth. Axes: y is the outcome and z the decision.

A right decision is worth its label's `utility`, which is 1 unless the policy says otherwise. A wrong one is worth 0.
"""

from collections.abc import Sequence

import numpy as np

from fairspec.core.tables import FloatArray
from fairspec.data.names import index_of
from fairspec.language.policy import Policy


def worth(policy: Policy, labels: Sequence[str]) -> FloatArray:
    """Return what a right decision is worth, for each label. A weight for any other label is an error."""
    worth_y = np.ones(len(labels))
    for label, weight in policy.utility.items():
        worth_y[index_of(label, labels)] = float(weight)
    return worth_y


def per_person(count_yz: FloatArray, worth_y: FloatArray) -> float | None:
    """Return the mean utility of some people's decisions, or None if there is nobody."""
    everyone = count_yz.sum()
    return float(count_yz.diagonal() @ worth_y / everyone) if everyone else None
