"""What decides. Axes: y is the outcome, z the decision, j an input, b one of its bins, and i the row.

A decider reads the scores and its own inputs, and nothing else: who is audited is not what a decision may see.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict

from fairspec.core.tables import FloatArray, IntArray


@dataclass(frozen=True)
class Trend:
    """Moving to a later one of `bins` must never count against the decisions that it `helps`."""

    bins: tuple[int, ...]
    helps: tuple[int, ...]


@dataclass(frozen=True)
class Input:
    """Something that a decider may read beside the scores. Each person is in one of its `bins`.

    A column of numbers has rising ranges, and then `(blank)`. Any other column has its common values, then `(other)`
    for rare and new ones, and then `(blank)`. No fitted row need be in those last bins. An input made of groups has a
    bin for each value, or combination of values, that the fit saw.
    """

    name: str
    bins: tuple[str, ...]
    rising: int = 0
    """How many of the first bins are ranges of a number, in order."""
    trend: Trend | None = None
    """From `rising` or `falling`. Only a method that `follows_trends` is given one."""


@dataclass(frozen=True)
class Inputs:
    """All that a decider knows of some people."""

    score_yi: FloatArray
    """Each label's probability, calibrated if the repair has a calibration. It is a multiple of 2⁻²⁸, or 0."""
    bin_ji: IntArray

    def __len__(self) -> int:
        return self.score_yi.shape[1]

    def take(self, chosen: IntArray | slice) -> "Inputs":
        return Inputs(self.score_yi[:, chosen], self.bin_ji[:, chosen])


class Stored(BaseModel):
    """A part of a repair file: plain JSON, validated when it is loaded."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, strict=True, allow_inf_nan=False, serialize_by_alias=True, defer_build=True
    )

    def __eq__(self, other: object) -> bool:
        """Compare the fields, and not any arrays that have been cached beside them."""
        return isinstance(other, type(self)) and self.model_dump() == other.model_dump()


class Decider(Stored, ABC):
    """Inputs -> the probability of each decision. Its pydantic fields are what the repair file holds.

    A row's answer must not depend on the other rows, and several threads may ask at once.
    """

    kind: ClassVar[str]
    """Its name in a repair file, and in the hook `fairspec_deciders`."""

    @abstractmethod
    def probabilities(self, inputs: Inputs) -> FloatArray:
        """Return a new array of P(decision = z), shape (z, i). `certain` makes one from decisions."""

    @property
    def randomised(self) -> bool:
        """Whether any probability can lie between 0 and 1."""
        return False

    def reasons(self, inputs: Inputs, decision_i: IntArray) -> IntArray | None:
        """Return the inputs that moved each decision, shape (reason, i), or None if this decider cannot say.

        The strongest comes first. An input is named by its index, the scores by the number of inputs, and none by −1.
        """
        return None

    def scorecard(self) -> list[FloatArray] | None:
        """Return the points of a decider that adds some up and takes the highest total, or else None.

        There is an array (b, z) for each input, then (y, z) for a score of 1, then (1, z) for everyone.
        """
        return None

    def require_shape(self, labels: int, bins_j: Sequence[int]) -> None:
        """Raise `ValueError` unless it serves this many labels, and inputs with these numbers of bins."""


def certain(decision_i: NDArray[np.integer], labels: int) -> FloatArray:
    """Return the probabilities of decisions that leave nothing to chance."""
    return (decision_i == np.arange(labels, dtype=np.uint8)[:, None]).astype(float)


def by_bin(bin_i: IntArray) -> Iterator[tuple[int, IntArray | slice]]:
    """Yield each bin that occurs, and its rows."""
    if len(bin_i) == 1 or (len(bin_i) and bin_i.min() == bin_i.max()):
        yield int(bin_i[0]), slice(None)
        return
    order, ends = np.argsort(bin_i, kind="stable"), np.cumsum(np.bincount(bin_i))
    for at, rows in enumerate(np.split(order, ends[:-1])):
        if len(rows):
            yield at, rows
