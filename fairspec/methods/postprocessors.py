"""How a repair is found. Axes: s is the stratum, y the outcome, z the decision, j a tilting and i the row.

A post-processor solves a `Program` over the decisions that its kind of `Decider` can make. It asks a `Population`
what counts a decider would give, so it works alike on a small file and on a cluster.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Protocol

import numpy as np
from pydantic import BaseModel, ConfigDict
from scipy import sparse

from fairspec.core import limits
from fairspec.core.linear_programs import Backend
from fairspec.core.tables import FloatArray, IntArray
from fairspec.methods.deciders import Decider, Input, Inputs
from fairspec.methods.programs import ConflictError, Plan, Program
from fairspec.methods.tilting import Mixture, Tiltings


@dataclass(frozen=True)
class Examples:
    """Rows to learn from: all of a small population, or a sample of a large one."""

    inputs: Inputs
    outcome_yi: FloatArray
    """1 at each row's true outcome or, where that is unknown or unused, its scores."""
    member_si: Any
    """A sparse array: 1 if a row is in a stratum, or 0. For an inferred group it is an estimate, even below 0."""
    weight_i: FloatArray
    """How much of the population each row stands for."""
    draw_i: FloatArray
    """A seeded number from 0 to 1 that all of a person's rows share. Split by it to hold people out."""
    mass_sy: FloatArray
    """That of the population."""
    chance_i: FloatArray | float = 1.0
    """The chance that a row had of being sampled."""

    @cached_property
    def counting(self) -> Any:
        """A sparse array of shape (s · y, i): what each row adds to the counts. It sums to `mass_sy`."""
        member = sparse.coo_array(self.member_si)
        value_yn = member.data * (self.outcome_yi * self.weight_i)[:, member.col]
        place_yn = member.row * len(value_yn) + np.arange(len(value_yn))[:, None]
        some_yn = value_yn != 0
        value_n, place_n = value_yn[some_yn], place_yn[some_yn]
        value_n *= self.mass_sy.ravel()[place_n] / np.bincount(place_n, value_n)[place_n]
        row_n = np.broadcast_to(member.col, some_yn.shape)[some_yn]
        return sparse.csr_array((value_n, (place_n, row_n)), (self.mass_sy.size, len(self.weight_i)))

    def count(self, share_zi: FloatArray) -> FloatArray:
        """Return the counts, shape (s, y, z), that some probabilities of decisions give on these rows."""
        return (self.counting @ share_zi.T).reshape(*self.mass_sy.shape, -1)

    def gains(self, gain_syz: FloatArray) -> FloatArray:
        """Return what each decision for each row adds to Σ gain · count, shape (z, i)."""
        return (self.counting.T @ gain_syz.reshape(self.mass_sy.size, -1)).T


class Population(Protocol):
    """The people to whom a repair is fitted."""

    @property
    def labels(self) -> Sequence[str]: ...

    @property
    def inputs(self) -> Sequence[Input]:
        """What a decider may read: the columns of `sees` or, without it, the audited groups."""

    @property
    def mass_sy(self) -> FloatArray:
        """The people with each outcome, which no decision changes."""

    @property
    def examples(self) -> Examples: ...

    def tally(self, decider: Decider) -> FloatArray:
        """Return a decider's counts, shape (s, y, z), by which it will be judged, in one pass over the rows."""

    @property
    def by_scores(self) -> bool:
        """Whether counts are sums of scores. Only then is the argmax of a tilting the best classifier for it."""

    @property
    def sample(self) -> "Population | None":
        """A smaller population with the same masses, if this one is large."""

    @property
    def stratified(self) -> bool:
        """Whether there is one input, whose bins are the strata."""

    def count(self, stratum_j: IntArray, tilting_jyz: FloatArray) -> FloatArray:
        """Return the counts of each whole-number tilting on its stratum, in one pass. It must be `stratified`."""


class Arguments(BaseModel):
    """A method's own parameters. Each field is an argument in `repair { method = name(field = value) }`."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class PostProcessor(ABC):
    """One instance solves several programs on one population, and may reuse its work between them."""

    parameters: ClassVar[type[Arguments]] = Arguments
    """What `arguments` is an instance of."""
    most_labels: ClassVar[int] = limits.LABELS
    any_inputs: ClassVar[bool] = False
    """Whether it can decide from any inputs, as `sees` needs. If not, it gets one: the audited groups, crossed."""
    uses_chance: ClassVar[bool] = True
    """Whether it can leave decisions to chance. Without, two groups' rates can seldom be made exactly equal."""
    follows_trends: ClassVar[bool] = False
    """Whether its decider follows each input's `trend`, as `rising` and `falling` need."""

    def __init__(
        self, population: Population, backend: type[Backend], progress: Callable[[str], None], **arguments: Any
    ) -> None:
        self.population, self.backend, self.progress = population, backend, progress
        self.arguments: Any = self.parameters(**arguments)

    @abstractmethod
    def solve(self, program: Program, rough: bool = False) -> Plan:
        """Return the best plan, or raise `ConflictError`. A rough plan is only an estimate, but its bound holds."""

    def decider(self, prior_sz: FloatArray) -> Decider:
        """Return a decider that has the last returned plan's utility, and meets its program.

        Where it ignores the scores, it should draw from each stratum's prior. Write either this or `mixtures`.
        """
        return Tiltings.of(self.mixtures(prior_sz))

    def draft(self, prior_sz: FloatArray) -> Decider:
        """Return a decider that will only be measured, so that it may skip work which changes no count."""
        return self.decider(prior_sz)

    def mixtures(self, prior_sz: FloatArray) -> list[Mixture]:
        """Return each stratum's part of a decider that is made of tiltings."""
        raise NotImplementedError(f"{type(self).__name__} has neither `decider` nor `mixtures`")


class Chooser(PostProcessor):
    """The simplest kind of method: it lists some deciders, and the best one that meets the program is chosen."""

    _chosen: Decider

    @abstractmethod
    def candidates(self) -> Iterable[Decider]:
        """Each costs one pass over the rows."""

    @cached_property
    def _tallied(self) -> list[tuple[Decider, FloatArray]]:
        return [(decider, self.population.tally(decider)) for decider in self.candidates()]

    def solve(self, program: Program, rough: bool = False) -> Plan:
        for decider, count_syz in sorted(self._tallied, key=lambda pair: -np.vdot(program.utility_syz, pair[1])):
            if program.chance or not decider.randomised:
                with suppress(ConflictError):
                    plan = program.plan(count_syz, self.backend)
                    self._chosen = decider
                    return plan
        raise ConflictError

    def decider(self, prior_sz: FloatArray) -> Decider:
        return self._chosen
