"""Telling the rows that a repair was fitted on from new ones, without keeping any.

Each row is hashed by its scores alone, which survives a renumbering, and with its id, which tells tied scores apart.
For each way, a bitmap records the hashes below a threshold. It is so coarse that about one new row in five hits a set
bit, so it says little about one person and much about many.

With no ids, rounded scores hash anew, and tied ones hash alike. But the fitted rows' counts, of last digits or by
group and score, then agree with the stored counts far better than a new sample's could, which a χ² statistic shows.
"""

import base64
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from fairspec.core.tables import FloatArray
from fairspec.methods.deciders import Stored
from fairspec.repair.draws import GOLDEN, mix
from fairspec.repair.rows import Bits, Rows

_RANGE = 2**53
_MARKED_ROWS, _BITS_FOR_A_ROW = 16_000, 4
FINE_STEPS = 2**12  # with an id, a coarse score will do, and this survives rounding to six decimals
_COARSE_STEPS = 100  # and this, rounding to two
_FITTED_SHARE = 1 / 3  # above the matches that reused ids and tied scores give
_CLEAR = 3  # standard errors above chance
_MOST_RECURRENCE = 0.5
_DECIMALS, _REMAINDERS = (2, 3, 4), 61
_TOO_ALIKE = 1e-7  # the chance, at most, that a new sample is taken for the fitted one
_LEAST_COUNTS = 12  # with fewer, as for one group's deciles, made-up data can agree by design

Whole = Annotated[int, Field(ge=0, le=_RANGE)]


class Fingerprint(Stored):
    """Hashes of the rows: by their scores or, with `steps`, by their ids and their scores in so many steps."""

    steps: Whole | None
    digest: Whole
    recurrence: Annotated[float, Field(ge=0, le=1)]
    bitmap: Annotated[str, Field(pattern=r"^([A-Za-z0-9+/]{4})*([A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?$")]


class FittedRows(Stored):
    """What a check tells the fitted rows from new ones by."""

    size: Whole
    edition: Literal[1, 2]
    """In 2, a row with a `count` is that many rows, and the rows that are hashed with their ids are chosen by those."""
    below: Whole
    prints: Annotated[list[Fingerprint], Field(min_length=1, max_length=3)]
    remainders: list[Annotated[list[Whole], Field(min_length=_REMAINDERS, max_length=_REMAINDERS)]]
    """How often the first score, in units of 2, 3 and 4 decimals, leaves each remainder over 61."""

    @property
    def are_tied(self) -> bool:
        """Whether so many rows share their scores that the scores' hashes cannot tell them from new ones."""
        return not self.prints[0].bitmap


@dataclass(frozen=True)
class Trace:
    """What some rows add: for each way of hashing, the sum of their hashes and the low ones; and their remainders."""

    size: int
    digests: list[int]
    lows: list[Bits]
    remainder_dr: FloatArray


@dataclass(frozen=True)
class Tracer:
    """Rows -> `Trace`. It travels to Spark's workers."""

    below: int
    steps: Sequence[int | None] = (None, FINE_STEPS, _COARSE_STEPS)
    edition: int = 2

    @classmethod
    def new(cls, rows: float) -> "Tracer":
        return cls(int(_RANGE * min(1, _MARKED_ROWS / max(rows, 1))))

    @classmethod
    def like(cls, fitted: FittedRows, rows: float) -> "Tracer":
        return cls(min(fitted.below, cls.new(rows).below), [one.steps for one in fitted.prints], fitted.edition)

    def __call__(self, rows: Rows) -> Trace:
        first = self.edition == 1
        named = rows
        if rows.person_i is not None and not first:  # hashing only these saves time
            named = rows.take(np.flatnonzero((rows.person_i * GOLDEN) >> 11 < self.below))
        digests, lows = [], []
        for steps in self.steps if rows.person_i is not None else self.steps[:1]:
            hash_i, count_i = _hashes(named if steps else rows, steps), (named if steps else rows).count_i
            low_i = hash_i < (self.below if first or not steps else _RANGE)
            counted = count_i is not None and not first  # a table of counts is known by its digests alone
            digests.append(int(hash_i @ count_i.astype(np.uint64) if count_i is not None and counted else hash_i.sum()))
            lows.append(hash_i[low_i & (count_i == 1) if counted else low_i])
        if rows.count_i is None or first:
            return Trace(len(rows), digests, lows, _remainders(rows.score_ki[0]))
        return Trace(int(rows.count_i.sum()), digests, lows, np.zeros((len(_DECIMALS), _REMAINDERS)))

    def fitted(self, traces: Sequence[Trace]) -> FittedRows:
        whole, prints = _joined(traces), []
        for steps, digest, low in zip(self.steps, whole.digests, whole.lows):
            hashes, counts = np.unique(low, return_counts=True)
            copies = int(np.gcd.reduce(counts)) or 1
            singles = hashes[counts == copies]  # those that recur would recur in any data
            # By Good and Turing, a new row equals some old one as often as an old row is not alone.
            recurrence = max(0.0, 1 - copies * len(singles) / (whole.size * self.below / _RANGE))
            if steps == _COARSE_STEPS:  # a reused id may meet the same coarse score
                recurrence = max(recurrence, float(np.sum((whole.remainder_dr[0] / whole.size) ** 2)))
            bitmap = _bitmap(singles) if recurrence < _MOST_RECURRENCE else ""
            prints.append(Fingerprint(steps=steps, digest=digest, recurrence=round(recurrence, 4), bitmap=bitmap))
        remainders = whole.remainder_dr.astype(int).tolist()
        return FittedRows(size=whole.size, edition=2, below=self.below, prints=prints, remainders=remainders)


def were_fitted(traces: Sequence[Trace], fitted: FittedRows) -> bool:
    """Whether these rows are the fitted ones, repeated or rounded, or clearly a third or more were among those."""
    if not traces:
        return False
    whole = _joined(traces)
    times, parts = (size // (math.gcd(whole.size, fitted.size) or 1) for size in (whole.size, fitted.size))
    for digest, low, known in zip(whole.digests, whole.lows, fitted.prints):
        same = digest and (digest * parts - known.digest * times) % _RANGE == 0
        if same or _many_marked(np.unique(low), known):
            return True
    return any(too_alike(np.array(then_r), now_r) for then_r, now_r in zip(fitted.remainders, whole.remainder_dr))


def _hashes(rows: Rows, steps: int | None) -> Bits:
    factor_k = mix(np.arange(len(rows.score_ki), dtype=np.uint64)) | np.uint64(1)
    if steps is None or rows.person_i is None:
        with np.errstate(over="ignore"):
            single_ki = (rows.score_ki + 0.0).astype(np.float32).view(np.uint32)
        content_i = sum(score_i * factor for score_i, factor in zip(single_ki, factor_k))
    else:
        coarse_i = (factor_k >> 34).astype(float) @ np.rint(rows.score_ki * steps) + 0.0
        content_i = coarse_i.view(np.uint64) ^ (rows.person_i * GOLDEN)
    return mix(content_i + rows.bin_ji[:1].sum(axis=0, dtype=np.uint64)) >> 11


def _remainders(score_i: FloatArray) -> FloatArray:
    """Count once, in halves of the finest unit. A half goes up, so that scores which were rounded twice move evenly."""
    halves = [2 * 10 ** (max(_DECIMALS) - decimals) for decimals in _DECIMALS]
    period = _REMAINDERS * max(halves)
    half_i = (np.abs(score_i).clip(max=1e9) * (2 * 10 ** max(_DECIMALS)) + 1e-4).astype(np.int64)
    count_h = np.bincount(half_i - half_i // period * period, minlength=period)
    return np.array([np.bincount((np.arange(period) + n // 2) // n % _REMAINDERS, count_h) for n in halves])


def _joined(traces: Sequence[Trace]) -> Trace:
    return Trace(
        sum(trace.size for trace in traces),
        [sum(parts) % _RANGE for parts in zip(*(trace.digests for trace in traces))],
        [np.concatenate(parts) for parts in zip(*(trace.lows for trace in traces))],
        np.sum([trace.remainder_dr for trace in traces], axis=0),
    )


def _bitmap(hashes: Bits) -> str:
    marked = np.zeros(8 * (1 + len(hashes) * _BITS_FOR_A_ROW // 8), bool)
    marked[hashes % len(marked)] = True
    return base64.b64encode(np.packbits(marked).tobytes()).decode()


def _many_marked(hashes: Bits, known: Fingerprint) -> bool:
    if not (known.bitmap and len(hashes)):
        return False
    marked = np.unpackbits(np.frombuffer(base64.b64decode(known.bitmap), np.uint8))
    chance = 1 - (1 - known.recurrence) * (1 - marked.mean())
    excess = marked[hashes % len(marked)].mean() - chance
    return bool(excess > max(_FITTED_SHARE * (1 - chance), _CLEAR * math.sqrt(chance * (1 - chance) / len(hashes))))


def too_alike(then_r: FloatArray, now_r: FloatArray) -> bool:
    """Whether two tables of counts are nearer than two samples would be, and than both are to an even spread."""
    then, now, used_r = then_r.sum(), now_r.sum(), then_r + now_r > 0
    if not (then and now) or used_r.sum() < _LEAST_COUNTS:
        return False
    pooled_r, freedom = (then_r + now_r)[used_r] / (then + now), used_r.sum() - 1
    squares = np.sum((then_r / then - now_r / now)[used_r] ** 2 / pooled_r)
    ratio = squares / (1 / then + 1 / now) / freedom
    uneven = squares < np.sum((pooled_r - pooled_r.mean()) ** 2 / pooled_r) / 2
    chance = (ratio * math.exp(1 - ratio)) ** (freedom / 2) if ratio < 1 else 1  # Chernoff's bound
    return bool(uneven and chance < _TOO_ALIKE)
