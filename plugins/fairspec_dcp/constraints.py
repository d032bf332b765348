"""Holding a repair to a DCP limit. Axes: g is the group, y the outcome and z the decision.

DCP is within the limit just if some baseline b and shares s, of people whom it accounts for, have

    rate[g, y, z] ≥ s[g, y] · b[y, z]          Σ mass[g, y] · s[g, y] · Σ_z b[y, z] ≥ 1 − limit

With either of s and b fixed this is linear, so rounds free one and then the other. Each round's solution is
feasible in the next, so utility never falls. The first fixes s, and always admits equalized odds, whose DCP is 0.
"""

import numpy as np
from pyomo.core import ConstraintList, Var, quicksum

from fairspec.sdk.expected import Expected, Shortfall
from fairspec.sdk.tables import FloatArray, effective_size
from fairspec.sdk.wording import roughly
from fairspec_dcp.baseline import climb, masses, quotient, shares
from fairspec_dcp.noise import noise_floor


def constrain(expected: Expected) -> None:
    block, previous, count_gyz = expected.block, expected.previous, expected.counts.count_gyz
    people_gy = count_gyz.sum(axis=2)
    margin = _margin(expected)
    block.frees_baseline = previous is None or not previous.frees_baseline
    if previous is None:
        block.share = _first_shares(count_gyz, expected.limit.value - margin)
    elif block.frees_baseline:
        share_gy = _values(previous.share, people_gy.shape)
        block.share = quotient(share_gy, share_gy.max(axis=0), 1)  # b takes up the scale, and so stays within 1
    else:
        block.baseline = shares(_values(previous.baseline, count_gyz.shape[1:]))
    free = count_gyz.shape[1:] if block.frees_baseline else people_gy.shape
    block.add_component("baseline" if block.frees_baseline else "share", Var(*map(range, free), bounds=(0, 1)))
    block.rows, accounted = ConstraintList(), []
    for g, y in np.argwhere(people_gy > 0).tolist():
        for z in range(count_gyz.shape[2]):
            cell_yz = np.zeros(count_gyz.shape[1:], bool)
            cell_yz[y, z] = True
            common = block.share[g, y] * block.baseline[y, z]
            block.rows.add(expected.total(g, cell_yz) / people_gy[g, y] - common >= 0)
            accounted.append(common * (people_gy[g, y] / people_gy.sum()))
    block.rows.add(quicksum(accounted) >= 1 - expected.limit + margin)


def _values(variable: Var, shape: tuple[int, ...]) -> FloatArray:
    return np.reshape([part.value for part in variable.values()], shape).clip(min=0)


def _first_shares(count_gyz: FloatArray, limit: float) -> FloatArray:
    """Go from equalized odds, where every share is 1, towards these counts' shares, as far as the limit allows."""
    table_ygz, people_gy = count_gyz.swapaxes(0, 1), count_gyz.sum(axis=2)
    apart_gy = people_gy - masses(table_ygz, climb(table_ygz)).T.clip(max=people_gy)
    reach = min(1.0, limit * people_gy.sum() / apart_gy.sum()) if apart_gy.any() else 0.0
    return 1 - reach * quotient(apart_gy, people_gy, 0)


def _margin(expected: Expected) -> float:
    """Sampling error adds to the true DCP about what it adds to a fair classifier's."""
    if not expected.risk:
        return 0.0
    counts, limit = expected.counts, expected.limit.value
    if (floor := noise_floor(counts, 0).high) > limit:
        people = float(effective_size(np.array(counts.count_gyz.sum()), np.array(counts.square_gyz.sum())))
        more = roughly(people * ((floor / limit) ** 2 - 1)) if limit else None
        expected.shortfalls.append(Shortfall(None, "a noise floor under the limit", more))
    return expected.caution * min(floor, limit)
