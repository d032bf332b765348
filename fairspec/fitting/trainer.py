"""Requirements and a population -> the best repair, with a margin for sampling error."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fairspec.core.brackets import ROUNDING
from fairspec.core.linear_programs import InfeasibleError, Solver, SolverError
from fairspec.core.tables import Counts, FloatArray
from fairspec.core.tallies import Axis, Sum
from fairspec.core.wording import percent, roughly
from fairspec.diagnostics import NoRepairError, listing
from fairspec.fitting.lp.model import Model, Requirement
from fairspec.fitting.population import RowPopulation
from fairspec.fitting.problem import Problem
from fairspec.fitting.utility import per_person
from fairspec.language.settings import RepairSettings
from fairspec.language.words import spell
from fairspec.measure.criteria import Context
from fairspec.measure.expected import Shortfall
from fairspec.methods.deciders import Decider
from fairspec.methods.postprocessors import PostProcessor
from fairspec.methods.programs import ConflictError, Plan, constant_counts

# The chance that `margin = auto` leaves some true value past its limit, from sampling error alone.
RISK = 0.05
_CAUTIONS = (1.0, 0.5, 0.0)
_INSIDE = 10 * ROUNDING  # every fit aims this far inside a limit, so that the solver's error stays inside too
_NO_GAIN = 1e-6  # the tolerance of a solve
_MOST_ROUNDS = 30
_LEAST_ROUND_GAIN = 1e-4
_NEARLY_NOBODY = 0.1  # of as many people as truly have the other labels


@dataclass(frozen=True)
class Solved:
    """`caution` is the share of the margin that was kept, and `costly` is whether more could be, though only by a
    repair that is not worth having. `blind` is the best utility that ignores the scores."""

    plan: Plan
    bound: float
    blind: float
    caution: float
    costly: bool
    prices: Sequence[float | None]
    shortfalls: list[list[Shortfall]]


@dataclass(frozen=True)
class Trainer:
    problem: Problem
    settings: RepairSettings
    population: RowPopulation
    context: Context

    @cached_property
    def postprocessor(self) -> PostProcessor:
        return self.problem.method.start(self.population, self.context)

    @cached_property
    def size(self) -> float:
        """The solver's tolerances are absolute, so it sees utilities divided by this."""
        return float(np.abs(self.problem.utility_y).max()) or 1.0

    @cached_property
    def unruled_syz(self) -> FloatArray:
        """A first estimate of the counts."""
        return (self.population.sample or self.population).unruled(self.problem.utility_y)

    def table(self, count_syz: FloatArray) -> Counts:
        count_syz, labels = count_syz.clip(min=0), self.problem.labels
        square_syz = count_syz * self.population.typical_sy[:, :, None]
        return Counts(tuple(map(str, range(len(count_syz)))), labels, labels, count_syz, square_syz)

    def utility(self, count_syz: FloatArray) -> float:
        return per_person(count_syz.sum(axis=0), self.problem.utility_y) or 0.0

    def value(self, requirement: Requirement, count_syz: FloatArray) -> float | None:
        """Return a requirement's value on some counts, over the groups and rates that can be measured."""
        tally, criterion = requirement.tally(self.table(count_syz)), requirement.criterion
        tally = tally.select(Axis.GROUP, tally.dense(tally.sums[Sum.WEIGHT], Axis.GROUP) > 0)
        groups, context = tally.axes[Axis.GROUP].values, replace(requirement.context, brief=True, min_size=0)
        if len(groups) < 1 + criterion.grouped or context.reference not in (None, *groups):
            return None
        found = criterion.measure_tally(tally, context)
        if (found.lower, found.upper) == criterion.range_under(context.reference is not None):
            return None
        # What was not measured widens a bracket towards failing, so its other end is the value of what was.
        return float(found.lower if requirement.direction == "<=" else found.upper)

    def solve(self, requirements: Sequence[Requirement], insist: bool, most_caution: float = 1.0) -> Solved:
        """With `insist`, a repair that is not worth having is an error, as a conflict always is.

        The largest share of the margin that can be kept is used, up to `most_caution`.
        """
        margin = self.settings.margin
        exact = self._model(_inside(requirements, 0), self.unruled_syz)
        blind = self._blind(exact)
        pilot = self._plan(exact, rough=True) if margin else None
        estimate = pilot.count_syz if pilot else self.unruled_syz
        costly = False
        for caution in [share for share in _CAUTIONS if share <= most_caution] if margin else [0.0]:
            aimed = _inside(requirements, 0 if margin == "auto" else caution * float(margin))
            try:
                model, plan = self._converge(aimed, estimate, (RISK if margin == "auto" else 0.0, caution))
            except (NoRepairError, SolverError):
                if not caution:
                    raise
                continue
            if plan.met and not self._fault(plan, blind):
                break
            costly |= plan.met
        prices = [None if price is None else price * self.size for price in model.prices(plan)]
        if insist and (fault := self._fault(plan, blind)):
            names = [one.name for one in itertools.compress(requirements, prices)] or [r.name for r in requirements]
            raise NoRepairError(f"the best repair that meets {listing(names)} {fault}", names)
        certain = not any(requirement.criterion.iterative for requirement in requirements)
        bound = max((pilot if pilot and caution else plan).bound, plan.utility) * self.size if certain else np.inf
        shortfalls = [expected.shortfalls for expected in model.expected]
        return Solved(plan, bound, blind, caution, costly, prices, shortfalls)

    def decider(self, draft: bool = False) -> Decider:
        """Return that of the last `solve`. A draft has only its counts, so outcomes cannot judge one of scores."""
        draft &= self.problem.labelled.outcome_c is None or not self.population.by_scores
        return (self.postprocessor.draft if draft else self.postprocessor.decider)(self.problem.prior_sz)

    def _model(
        self,
        requirements: Sequence[Requirement],
        estimate: FloatArray,
        margin: tuple[float, float] = (0.0, 0.0),
        previous: Model | None = None,
    ) -> Model:
        """`margin` is the risk and the caution."""
        return Model(requirements, self.problem.utility_y / self.size, self.table(estimate), *margin, previous)

    def _plan(self, model: Model, rough: bool = False) -> Plan:
        try:
            plan = self.postprocessor.solve(replace(model.program, chance=self.settings.chance is not False), rough)
        except ConflictError as conflict:
            raise self._conflict(model, conflict) from None
        model.adopt(plan)
        return plan

    def _conflict(self, model: Model, conflict: ConflictError) -> NoRepairError:
        """Rules conflict only if even decisions that knew each outcome could not meet them."""
        at_fault = (
            [model.rows[row][0] for row in conflict.rows] if len(conflict.rows) else range(len(model.requirements))
        )
        names = list(dict.fromkeys(model.requirements[at].name for at in at_fault))
        rules = listing(names) + " together" * bool(names[1:])
        if not model.program.admits(self.population.mass_sy, self.context.backend()):
            return NoRepairError(f"no decisions can meet {rules}", names)
        return NoRepairError(
            f"the method `{self.problem.method.name}` finds no repair of these scores that meets {rules}", names
        )

    def _converge(
        self, requirements: Sequence[Requirement], estimate: FloatArray, margin: tuple[float, float]
    ) -> tuple[Model, Plan]:
        """Solve once or, with an iterative criterion, until a round gains next to nothing."""
        model = self._model(requirements, estimate, margin)
        whole_decisions = self.settings.chance is False or not self.postprocessor.uses_chance
        if whole_decisions and model.demands_equal_rates:
            raise NoRepairError("the margin leaves no room between two groups", [one.name for one in requirements])
        plan = self._plan(model)
        for _ in range(_MOST_ROUNDS if any(one.criterion.iterative for one in requirements) else 0):
            following, before = self._model(requirements, estimate, margin, model), plan.utility
            try:
                model, plan = following, self._plan(following)
            except (NoRepairError, SolverError):  # rounding can put the last round's plan just outside this one
                break
            if plan.utility - before < _LEAST_ROUND_GAIN:
                break
        return model, plan

    def _blind(self, model: Model) -> float:
        """Where strata overlap, only what treats everyone alike is sure to be a way of deciding."""
        program, mass_sy = model.program, self.population.mass_sy
        if not self.population.stratified:
            program, mass_sy = program.as_one_stratum(), mass_sy.reshape(1, -1)
        try:
            master = program.master(*constant_counts(mass_sy, len(self.problem.labels)))
            return -Solver(self.context.backend(), master).solve().objective * self.size
        except InfeasibleError:
            return -np.inf

    def _fault(self, plan: Plan, blind: float) -> str | None:
        """Say why a repair is not worth having."""
        utility, least, labels = plan.utility * self.size, self.settings.min_utility, self.problem.labels
        if least is not None:
            return (
                f"has a utility of {utility:.4f}, below `min_utility` = {float(least):g}" if utility < least else None
            )
        accept = f"accept this with `repair {{ min_utility = {min(0, math.floor(utility))} }}`"
        share_yz = plan.count_syz.sum(axis=0) / plan.count_syz.sum()
        usual = int(share_yz.sum(axis=0).argmax())
        given, deserved = 1 - share_yz[:, usual].sum(), 1 - share_yz[usual].sum()
        weigh = ""
        if given < _NEARLY_NOBODY * deserved:
            other = max((y for y in range(len(labels)) if y != usual), key=lambda y: share_yz[y].sum())
            weight = max(2, roughly(share_yz[usual].sum() / share_yz[other].sum()))
            weigh = (
                f"say what the other labels are worth, such as `utility = {{ {spell(labels[other])} = {weight} }}`, "
            )
        if utility < blind + _NO_GAIN * self.size:
            advice = f"{weigh}loosen a rule, improve the scores, or {accept}"
            return f"has a utility of {utility:.4f}, which is no better than ignoring the scores; {advice}"
        if weigh:
            found = f"gives `{labels[usual]}` to all but {percent(given)} of people"
            return f"{found}, though {percent(deserved)} have another outcome; {weigh}or {accept}"
        return None


def _inside(requirements: Sequence[Requirement], margin: float) -> list[Requirement]:
    """Move each limit in by a fixed margin, or else by a hair. A floor and a ceiling at one value leave no room."""

    def step(one: Requirement) -> float:
        twins = (other for other in requirements if (other.criterion, other.limit) == (one.criterion, one.limit))
        is_pinned = any(twin.direction != one.direction for twin in twins)
        return margin or (0.0 if is_pinned else _INSIDE)

    return [tightened(one, step(one)) if one.has_margin else one for one in requirements]


def tightened(requirement: Requirement, step: float) -> Requirement:
    limit = requirement.limit - step if requirement.direction == "<=" else requirement.limit + step
    least, most = requirement.criterion.range_under(requirement.context.reference is not None)
    return replace(requirement, limit=min(max(limit, least), most))
