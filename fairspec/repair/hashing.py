"""Repeatable randomness, and the fingerprint of the rows that a repair was fitted on."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from fairspec.data.rows import Bits, Rows
from fairspec.repair.file import Fingerprint
from fairspec.sdk.tables import FloatArray

_MARKS = 256  # rows that a fingerprint marks, on average
_SCORE_STEPS = 2**12  # coarse, so that a score stored in 32 bits or with six decimals rarely changes
_FITTED_SHARE = 1 / 3  # above chance matches, which reused ids and tied scores can give
_LEAST_MATCHES = 3


class Use(IntEnum):
    """Each use of a seed gets its own, unrelated draws."""

    DECISION = 1
    FOLD = 2
    SAMPLE = 3


def mix(bits: Bits) -> Bits:
    """The finaliser of SplitMix64. Stored repairs depend on it, so it never changes."""
    bits = bits + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits ^= bits >> np.uint64(shift)
        bits *= np.uint64(factor)
    bits ^= bits >> np.uint64(31)
    return bits


def draw(person_i: Bits, seed: int, use: Use) -> FloatArray:
    """Return a number in [0, 1) that depends on the person, the seed and the use alone."""
    key = mix(mix(np.array([seed], np.uint64)) + np.uint64(use))
    return (mix(person_i ^ key) >> np.uint64(11)).view(np.int64).astype(float) / 2**53


@dataclass(frozen=True)
class Trace:
    """What some rows add to a fingerprint: the sum of their hashes, and the hashes below a threshold."""

    digest: int
    low: Bits


def threshold(rows: float) -> int:
    return int(2**53 * min(1, _MARKS / rows))


def trace(rows: Rows, below: int) -> Trace:
    factor_k = (mix(np.arange(len(rows.score_ki), dtype=np.uint64)) >> np.uint64(34)).astype(float)
    bits = (factor_k @ np.rint(rows.score_ki * _SCORE_STEPS) + rows.stratum).view(np.uint64)
    hash_i = mix(
        bits if rows.person_i is None else bits ^ (rows.person_i * np.uint64(0x9E3779B97F4A7C15))
    ) >> np.uint64(11)
    return Trace(int(hash_i.sum()), hash_i[hash_i < below])


def _joined(traces: Iterable[Trace]) -> Trace:
    traces = list(traces)
    return Trace(sum(part.digest for part in traces) % 2**53, np.concatenate([part.low for part in traces]))


def fingerprint(traces: Iterable[Trace], below: int) -> Fingerprint:
    """Only a hash that occurs once marks a row: tied scores with no id recur in any data."""
    whole = _joined(traces)
    hashes, counts = np.unique(whole.low, return_counts=True)
    return Fingerprint(digest=whole.digest, below=below, marks=hashes[counts == 1].tolist())


def were_fitted(traces: Iterable[Trace], fitted: Fingerprint) -> bool:
    """Whether these rows are the fitted ones, or a third of them or more were among those."""
    whole = _joined(traces)
    matches = np.isin(np.array(fitted.marks, np.uint64), whole.low).sum()
    return whole.digest == fitted.digest or bool(matches >= max(_LEAST_MATCHES, _FITTED_SHARE * len(whole.low)))
