"""How often a case's decision changes with its group. Axes: k is a kind of case, g a group and z a decision.

With n[g, z] rows of a case in group g that got decision z, and n[g] in all:

    flip[a, b]  = 1 − Σ_z n[a, z] · n[b, z] / (n[a] · n[b])
    noise[g]    = 1 − Σ_z n[g, z] · (n[g, z] − 1) / (n[g] · (n[g] − 1))

Each is averaged over the cases that have it. A model that ignores the group has the same flip rate as noise.
"""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
from scipy import special

from fairspec.diagnostics import listing
from fairspec.sdk.criteria import ROUNDING, Context, Measurement, Number, Pair
from fairspec.sdk.tables import Axis, FloatArray, Sum, Tally
from fairspec.sdk.wording import named, people, percent

_MOST_GROUPS = 50  # every two are compared, which is 1,225 pairs
_OF = "flip rate"


@dataclass(frozen=True)
class Mean:
    """A figure from 0 to 1, or a difference of two, over some cases."""

    cases: float
    total: float
    square: float

    @classmethod
    def of(cls, figure_k: FloatArray, cases_k: FloatArray) -> "Mean":
        return cls(float(cases_k.sum()), float(cases_k @ figure_k), float(cases_k @ figure_k**2))

    @property
    def value(self) -> float:
        return self.total / self.cases

    def interval(self, lower_tail: float, upper_tail: float) -> tuple[float, float]:
        rest = Mean(self.cases, self.cases - self.total, self.cases - 2 * self.total + self.square)
        return self._lower_bound(lower_tail), 1 - rest._lower_bound(upper_tail)

    def _lower_bound(self, tail: float) -> float:
        """The score bound, if the population is these cases mixed with zeros. For 0s and 1s it is Wilson's."""
        if self.total <= 0:
            return 0.0
        spread = special.ndtri(tail) ** 2 / self.cases
        half = self.value + spread * self.square / self.total / 2
        return float(half - math.sqrt(max(half**2 - (1 + spread) * self.value**2, 0))) / (1 + spread)

    def chance_if_zero(self) -> float:
        """Return the one-sided p-value of the score test."""
        return float(special.ndtr(-self.total / math.sqrt(self.square))) if self.square else 1.0


@dataclass(frozen=True)
class Flips:
    """Two groups. `noise` and `excess`, which is flips less noise, are over the cases with repeated runs."""

    group: str
    against: str
    flips: Mean
    noise: Mean
    excess: Mean

    def floor(self, context: Context) -> float | None:
        return self.noise.value if self.noise.cases >= max(context.min_size, 1) else None


def measure_flips(tally: Tally, context: Context) -> Measurement:
    groups = list(tally.axes[Axis.GROUP].values)
    if why := _obstacle(tally, context):
        return Measurement(0, 1, (0, 1), explanation=(why,))
    every = list(_pairs(tally, context.reference))
    measured = [pair for pair in every if pair.flips.cases >= max(context.min_size, 1)]
    few = [pair for pair in every if pair not in measured]
    lacks = [f"Not measured: too few cases are in both {named(pair.group)} and {named(pair.against)}." for pair in few]
    if not measured:
        return Measurement(0, 1, (0, 1), explanation=tuple(lacks[:5]), unmeasured=tuple(groups))
    worst = max(measured, key=lambda pair: pair.flips.value)
    tail = (1 - context.confidence) / 2
    intervals = [pair.flips.interval(tail / len(measured), tail) for pair in measured]
    low, high = (max(ends) for ends in zip(*intervals))
    lower, upper = _bracket(worst.flips)
    return Measurement(
        lower,
        1 if few else upper,
        interval=(low, 1 if few else high),
        explanation=(*_sentences(worst, context), *lacks[:5]),
        noise_floor=worst.floor(context),
        within_noise=not any(_is_past_noise(pair, context, tail / len(measured)) for pair in measured),
        pair=Pair(_OF, worst.group, worst.against, worst.flips.value, (low, high)),
        unmeasured=tuple(dict.fromkeys(pair.group for pair in few)),
        details={"tables": [_table(measured, context)]},
    )


def _obstacle(tally: Tally, context: Context) -> str | None:
    groups = tally.axes[Axis.GROUP].values
    if not context.paired:
        return "A repair's expected decisions are not known case by case. Apply the repair, and check its output."
    if tally.persons is None:
        return "No case has two rows, so none could flip."
    if Sum.FOURTH in tally.sums:
        return "A flip rate counts each case once, and cannot use `weight`."
    if len(groups) > _MOST_GROUPS:
        return f"A flip rate compares at most {_MOST_GROUPS} groups, and here are {len(groups):,}: {listing(groups)}."
    return None


def _pairs(tally: Tally, reference: str | None) -> Iterator[Flips]:
    assert tally.persons
    groups, decisions = tally.axes[Axis.GROUP], tally.axes[Axis.DECISION]
    shape = len(groups.values), len(decisions.values)
    rows_kx, cases_k = tally.persons.rows(groups.code_c * shape[1] + decisions.code_c, math.prod(shape))
    rows_kgz = rows_kx.reshape(-1, *shape)
    rows_kg = rows_kgz.sum(axis=2)
    runs_kg = rows_kg * (rows_kg - 1)
    noise_kg = (runs_kg - (rows_kgz * (rows_kgz - 1)).sum(axis=2)) / runs_kg.clip(min=1)
    for a, b in itertools.combinations(range(shape[0]), 2):
        names = [groups.values[a], groups.values[b]]
        if reference not in (None, *names):
            continue
        crossed_k = rows_kg[:, a] * rows_kg[:, b]
        flip_k = (crossed_k - (rows_kgz[:, a] * rows_kgz[:, b]).sum(axis=1)) / crossed_k.clip(min=1)
        repeated_k = np.count_nonzero(runs_kg[:, [a, b]], axis=1)
        noise_k = noise_kg[:, [a, b]].sum(axis=1) / repeated_k.clip(min=1)
        both_k = cases_k * (crossed_k > 0)
        rerun_k = both_k * (repeated_k > 0)
        group, against = names[::-1] if names[0] == reference else names
        means = Mean.of(flip_k, both_k), Mean.of(noise_k, rerun_k), Mean.of(flip_k - noise_k, rerun_k)
        yield Flips(group, against, *means)


def _bracket(flips: Mean) -> tuple[Number, Number]:
    """Halves and quarters of a case add up exactly, so such a rate can sit on its limit."""
    if flips.total * 1024 % 1 == 0:
        exact = Fraction(flips.total) / Fraction(flips.cases)
        return exact, exact
    return max(flips.value - ROUNDING, 0), min(flips.value + ROUNDING, 1)


def _is_past_noise(pair: Flips, context: Context, tail: float) -> bool:
    """Whether the pair reaches the limit, and flips clearly more often than the model's own runs differ."""
    if context.limit is not None and pair.flips.value < context.limit - ROUNDING:
        return False
    return pair.floor(context) is None or pair.excess.chance_if_zero() < tail


def _sentences(worst: Flips, context: Context) -> Iterator[str]:
    groups = f"{named(worst.group)} and {named(worst.against)}"
    if worst.flips.cases >= context.hide_below:
        often = f"{percent(worst.flips.value)} of the time, over {people(worst.flips.cases)} cases"
        yield f"The same case gets different decisions as {groups} {often}."
    if (floor := worst.floor(context)) is not None:
        yield f"Two rows of a case in the same group differ {percent(floor)} of the time. That is the noise floor."
    elif worst.flips.total:
        yield "Each case has one row in each group, so any randomness in the model counts as a flip."


def _table(pairs: Sequence[Flips], context: Context) -> dict[str, Any]:
    tail = (1 - context.confidence) / 2
    units = {"Group": "text", "Compared with": "text", "Cases": "count", "Flip rate": "share"}
    units |= {"Interval from": "share", "Interval to": "share", "Noise floor": "share"}
    rows = [
        [
            pair.group,
            pair.against,
            pair.flips.cases,
            pair.flips.value,
            *pair.flips.interval(tail, tail),
            pair.floor(context),
        ]
        for pair in sorted(pairs, key=lambda pair: -pair.flips.value)
        if pair.flips.cases >= context.hide_below
    ]
    return {
        "title": "Flips between groups",
        "note": "The noise floor is how often two rows of one case differ within a group.",
        "columns": [{"name": name, "unit": unit} for name, unit in units.items()],
        "rows": rows,
    }
