"""The counts that deciders give on some rows. Axes: s is the stratum, j a tilting, y the outcome, z the decision.

Without outcomes, a row counts towards each outcome by its score. With them it counts towards its true outcome, except
in a small cell, where a fit would chase a few people's luck. There the two are blended, if the scores were calibrated
for that cell's group:

    rate[y, z] = trust · true rate + (1 − trust) · rate by scores,      trust = min(1, people / TRUSTED)
"""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from fairspec.core.tables import FloatArray, IntArray
from fairspec.diagnostics import error
from fairspec.fitting.counts import BY_OUTCOMES, BY_SCORES, Preparation, Scored
from fairspec.methods.deciders import Decider, Input, Inputs, certain
from fairspec.methods.postprocessors import Examples
from fairspec.methods.tilting import decide, whole_tilting
from fairspec.sources.local import hold

TRUSTED = 200  # with fewer, a rate's standard error can pass 3.5 points, which is more than calibration usually errs by


class Unruled(Decider):
    """The best decisions by the scores, with no rules."""

    kind: ClassVar[str] = "unruled"
    utility: list[float]

    def probabilities(self, inputs: Inputs) -> FloatArray:
        return certain(decide(whole_tilting(np.diag(self.utility)), inputs.score_yi), len(self.utility))


@dataclass(frozen=True)
class Blend:
    """Turns counts by scores and by outcomes into one. `factor_ksy` weighs the two kinds."""

    mass_sy: FloatArray
    factor_ksy: FloatArray
    unscored_sy: FloatArray
    """An outcome that no score allows gets the decisions of its whole stratum."""

    @classmethod
    def of(cls, scored_sy: FloatArray, true_sy: FloatArray, trust_sy: FloatArray) -> Self:
        # The people whom outcomes do not speak for are shared among the labels by their scores.
        spare_sy = (1 - trust_sy) * scored_sy
        spare_sy *= _ratio(((1 - trust_sy) * true_sy).sum(axis=1), spare_sy.sum(axis=1))[:, None]
        mass_sy = trust_sy * true_sy + spare_sy
        factor_ksy = np.array([_ratio((1 - trust_sy) * mass_sy, scored_sy), _ratio(trust_sy * mass_sy, true_sy)])
        return cls(mass_sy, factor_ksy, mass_sy - (factor_ksy * [scored_sy, true_sy]).sum(axis=0))

    def __call__(self, stratum_j: IntArray, counts: FloatArray) -> FloatArray:
        count_jyz = (self.factor_ksy[:, stratum_j, :, None] * counts).sum(axis=0)
        decided_jz = counts[BY_OUTCOMES].sum(axis=1)
        count_jyz += self.unscored_sy[stratum_j, :, None] * _shares(decided_jz)[:, None, :]
        # How many get each decision is known exactly, so move the blend's surpluses to its deficits.
        excess_jz = count_jyz.sum(axis=1) - decided_jz
        moved_jyz = count_jyz * _ratio(excess_jz.clip(min=0), count_jyz.sum(axis=1))[:, None, :]
        share_jz = _shares((-excess_jz).clip(min=0))
        return count_jyz + moved_jyz.sum(axis=2, keepdims=True) * share_jz[:, None, :] - moved_jyz


@dataclass(frozen=True, eq=False)
class RowPopulation:
    """`typical_sy` is the mean square weight of a person over the mean weight: a mass over it is an effective size.

    `few` are a sample's pieces, if the rows are many. A sample is stretched to the masses of what it is `like`.
    """

    labels: Sequence[str]
    inputs: Sequence[Input]
    pieces: list[Scored]
    preparation: Preparation
    typical_sy: FloatArray
    make_examples: Callable[[FloatArray], Examples]
    few: list[Scored] | None = None
    like: "RowPopulation | None" = None

    @property
    def by_scores(self) -> bool:
        return self.preparation.outcome_c is None

    @property
    def stratified(self) -> bool:
        return self.preparation.strata.stratified

    @cached_property
    def examples(self) -> Examples:
        return self.make_examples(self.mass_sy)

    @cached_property
    def sample(self) -> "RowPopulation | None":
        return None if self.few is None else replace(self, pieces=self.few, few=None, like=self)

    @cached_property
    def _masses(self) -> FloatArray:
        """By scores and by outcomes, shape (2, s, y)."""
        return self._tally(lambda inputs: np.ones((1, len(inputs))), self.by_scores or self._may_blend)[..., 0]

    @property
    def _may_blend(self) -> bool:
        calibration = self.preparation.scorer.calibration
        return calibration is not None and calibration.common is None

    @cached_property
    def blend(self) -> Blend | None:
        scored_sy, true_sy = self._masses
        trust_sy = _ratio(true_sy, self.typical_sy * TRUSTED).clip(0, 1)
        return Blend.of(scored_sy, true_sy, trust_sy) if self._may_blend and trust_sy.min() < 1 else None

    @cached_property
    def _own_sy(self) -> FloatArray:
        return self.blend.mass_sy if self.blend else self._masses[BY_SCORES if self.by_scores else BY_OUTCOMES]

    @property
    def mass_sy(self) -> FloatArray:
        return self.like.mass_sy if self.like else self._own_sy

    def _tally(self, shares: Callable[[Inputs], FloatArray], scores_too: bool) -> FloatArray:
        def count(piece: Scored) -> tuple[slice, FloatArray]:
            return piece.tally(shares(piece.inputs), scores_too)

        counts = np.zeros((2, *self.typical_sy.shape, len(self.labels)))
        for strata, part in hold(self.pieces).gather(count):
            counts[:, strata, :, : part.shape[3]] += part
        return counts * self.preparation.unit

    def tally(self, decider: Decider) -> FloatArray:
        counts = self._tally(decider.probabilities, scores_too=self.by_scores or self.blend is not None)
        return self._as_one(np.arange(len(self.typical_sy)), counts)

    def unruled(self, utility_y: FloatArray) -> FloatArray:
        """Return the counts of the best decisions by the scores, with no rules."""
        if self.stratified:
            return self.count(*self._in_each(whole_tilting(np.diag(utility_y))))
        return self.tally(Unruled(utility=utility_y.tolist()))

    def _in_each(self, tilting_yz: FloatArray) -> tuple[IntArray, FloatArray]:
        return np.arange(len(self.typical_sy)), np.tile(tilting_yz, (len(self.typical_sy), 1, 1))

    def count(self, stratum_j: IntArray, tilting_jyz: FloatArray) -> FloatArray:
        if not self.stratified:
            message = "this method decides for each stratum, and rows with no outcome need strata that it cannot see"
            raise error("bad-value", message, hint="leave `method` out, or leave those rows out of the data")
        return self._as_one(stratum_j, self._count(stratum_j, tilting_jyz))

    def _count(self, stratum_j: IntArray, tilting_jyz: FloatArray) -> FloatArray:
        """By scores and by outcomes, shape (2, j, y, z)."""
        counts = np.zeros((2, *tilting_jyz.shape))
        order = np.argsort(stratum_j, kind="stable")
        starts = np.searchsorted(stratum_j[order], np.arange(len(self.typical_sy) + 1))

        def count(piece: Scored) -> list[tuple[int, FloatArray]]:
            return [(j, piece.count(tilting_jyz[j])) for j in order[starts[piece.stratum] : starts[piece.stratum + 1]]]

        for j, part in itertools.chain.from_iterable(hold(self.pieces).gather(count) if len(stratum_j) else ()):
            counts[:, j] += part
        return counts * self.preparation.unit

    def _as_one(self, stratum_j: IntArray, counts: FloatArray) -> FloatArray:
        count_jyz = (
            self.blend(stratum_j, counts) if self.blend else counts[BY_SCORES if self.by_scores else BY_OUTCOMES]
        )
        if self.like is None:
            return count_jyz
        # An outcome that a sample missed gets the decisions of its whole stratum.
        own_jy1, whole_jy1 = self._own_sy[stratum_j, :, None], self.mass_sy[stratum_j, :, None]
        return whole_jy1 * np.where(own_jy1 > 0, _ratio(count_jyz, own_jy1), _shares(count_jyz.sum(axis=1))[:, None, :])


def _ratio(top: FloatArray, bottom: FloatArray) -> FloatArray:
    return np.divide(top, bottom, out=np.zeros(np.broadcast(top, bottom).shape), where=bottom > 0)


def _shares(amount_jz: FloatArray) -> FloatArray:
    return _ratio(amount_jz, amount_jz.sum(axis=1, keepdims=True))
