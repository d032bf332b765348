"""The sums from which groups that are given by probabilities are estimated: as terms, and read back as arrays."""

import itertools
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from fairspec.core.expressions import Expr
from fairspec.core.tables import FloatArray
from fairspec.core.tallies import FIRST, SECOND, Sum, Tally
from fairspec.data.inferred import Inferred
from fairspec.measure.memberships import Moments

KNOWN = "known"
"""The axis of a person's true group. Its last value is for those whose group is not known."""


class Moment(NamedTuple):
    """One of a criterion's sums, with each person's term multiplied by their probabilities of some groups."""

    of: Sum
    groups: tuple[int, ...]


def moment_terms(inferred: Inferred, terms: Mapping[Sum, Expr]) -> dict[Moment, Expr]:
    shares = inferred.shares
    pairs = list(itertools.combinations_with_replacement(range(len(shares)), 2))
    found = {
        Moment(name, (g,)): terms[name] * share for name in FIRST if name in terms for g, share in enumerate(shares)
    }
    for name in (name for name in (Sum.WEIGHT, *SECOND) if name in terms):
        found |= {Moment(name, (g, h)): terms[name] * (shares[g] * shares[h]) for g, h in pairs}
    return found


def moments_of(tally: Tally, groups: int) -> Moments:
    def firsts(name: Sum) -> FloatArray:
        return np.column_stack([tally.sums[Moment(name, (g,))] for g in range(groups)])

    def seconds(name: Sum) -> FloatArray:
        pairs = itertools.product(range(groups), repeat=2)
        return np.column_stack([tally.sums[Moment(name, (min(pair), max(pair)))] for pair in pairs]).reshape(
            -1, groups, groups
        )

    return Moments(
        np.array([firsts(name) for name in FIRST if name in tally.sums]),
        seconds(Sum.WEIGHT),
        np.array([seconds(name) for name in SECOND if name in tally.sums]),
    )
