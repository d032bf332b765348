"""Randomness that is the same for a person on every run. Stored repairs depend on it, so it never changes."""

from enum import IntEnum
from functools import lru_cache
from typing import TypeVar

import numpy as np

from fairspec.core.tables import FloatArray
from fairspec.repair.rows import Bits

GOLDEN = 0x9E3779B97F4A7C15
_ALL_BITS = 2**64 - 1

Word = TypeVar("Word", int, Bits)


class Use(IntEnum):
    """Each use of a seed gets its own, unrelated draws."""

    DECISION = 1
    FOLD = 2
    SAMPLE = 3
    METHOD = 4


def mix(bits: Word) -> Word:
    """The finaliser of SplitMix64, for one number or an array of them."""
    bits = _wrapped(bits + GOLDEN)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits ^= bits >> shift
        bits *= factor
        bits = _wrapped(bits)
    bits ^= bits >> 31
    return bits


def _wrapped(bits: Word) -> Word:
    return bits & _ALL_BITS if isinstance(bits, int) else bits


@lru_cache
def _key(seed: int, use: Use) -> int:
    return mix(mix(seed) + use)


def draws(person_i: Bits, seed: int, use: Use) -> FloatArray:
    """Return a number in [0, 1) for each row, which depends on the person, the seed and the use alone."""
    return (mix(person_i ^ np.uint64(_key(seed, use))) >> 11).view(np.int64) / 2**53


def draw(person: int, seed: int, use: Use) -> float:
    return (mix(person ^ _key(seed, use)) >> 11) / 2**53
