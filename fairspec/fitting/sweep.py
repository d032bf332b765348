"""`sweep`: the trade-off between utility and one rule's limit."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import date

import numpy as np

from fairspec.audit.decisions import Shared
from fairspec.audit.scopes import Scope
from fairspec.core.tables import FloatArray
from fairspec.core.text import fold
from fairspec.diagnostics import NoRepairError, error, listing, suggest
from fairspec.fitting.disguises import refuse_copies
from fairspec.fitting.lp.model import Requirement
from fairspec.fitting.people import People, people_of
from fairspec.fitting.population import Unruled
from fairspec.fitting.problem import Problem, pose
from fairspec.fitting.threads import one_blas_thread
from fairspec.fitting.trainer import Trainer
from fairspec.fitting.trials import cross_validate, mean_and_error, trial, utility
from fairspec.language.policy import Policy
from fairspec.language.settings import RepairSettings

_CEILINGS = (0, 0.01, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3)
_FLOORS = (1, 0.95, 0.9, 0.85, 0.8, 0.7, 0.6, 0.5)


@dataclass(frozen=True)
class Point:
    """`value` is the rule's worst across its groupings. Errors are standard errors over the folds.

    All but `limit` are None where the rules conflict.
    """

    limit: float | None
    utility: float | None = None
    utility_error: float | None = None
    value: float | None = None
    value_error: float | None = None


@dataclass(frozen=True)
class Curve:
    """`held_out` is False with no outcomes or no folds: the figures are then on the fitted rows."""

    rule: str
    criterion: str
    across: tuple[str, ...]
    held_out: bool
    points: tuple[Point, ...]
    unrepaired: Point
    """The model as it is, which has no limit."""
    unit: str
    """Of the limits and the values: `share` or `number`."""
    paper: tuple[Point, ...]
    """At the same limits, the paper's method: fitted on the scores alone, with no margin. Empty if it cannot differ."""


def sweep(
    policy: Policy,
    data: object = None,
    *,
    rule: str | None = None,
    limits: Iterable[float] | None = None,
    where: str | None = None,
    today: date | None = None,
    backend: str | None = None,
    progress: Callable[[str], None] = lambda message: None,
) -> Curve:
    """Fit at each of `limits` for one `require` rule, by default the first. Other rules and waivers keep theirs."""
    problem = pose(policy, data, where, today, backend, progress)
    requirements = problem.rules.requirements
    names = list(dict.fromkeys(scope.question.rule.name for scope in requirements))
    swept = [scope for scope in requirements if fold(scope.question.rule.name) == fold(rule or names[0])]
    if not swept:
        raise error("unknown-rule", f"`{rule}` is not a rule that `fit` enforces", hint=suggest(str(rule), names))
    own = swept[0].question.rule
    swept = [scope for scope in swept if requirements[scope].limit == float(own.limit or 0)] or swept
    grid = _grid(requirements[swept[0]], limits)
    held_out = problem.labelled.outcome_c is not None and policy.repair.folds > 0
    people = people_of(problem)
    refuse_copies(people)
    with one_blas_thread():
        sweeper = _Sweeper(people, swept, grid)
        unrepaired, points = (sweeper.held_out if held_out else sweeper.fitted)(policy.repair)
        if all(point.utility is None for point in points):
            raise NoRepairError(f"{listing(names)} cannot hold at any of these limits", names)
        papers = policy.repair.model_copy(update={"calibration": "none", "margin": 0, "chance": None})
        paper = (sweeper.held_out if held_out else sweeper.fitted)(papers)[1] if _paper_differs(problem) else []
    across = tuple(dict.fromkeys(" * ".join(scope.question.grouping) for scope in swept if scope.question.grouping))
    return Curve(
        str(own.name),
        str(own.criterion_name),
        across,
        held_out,
        tuple(points),
        unrepaired,
        own.criterion.unit,
        tuple(paper),
    )


def _paper_differs(problem: Problem) -> bool:
    own = problem.policy.repair.sees is None and problem.method.name == "tilting"
    return own and problem.calibrated and problem.view.reading.probabilities


def _grid(requirement: Requirement, limits: Iterable[float] | None) -> list[float]:
    ceiling, criterion = requirement.direction == "<=", requirement.criterion
    usual = (_CEILINGS if ceiling else _FLOORS) if criterion.grouped else np.linspace(0.1, 0.9, 9).round(1)
    grid = sorted(set(map(float, [*usual, requirement.limit] if limits is None else limits)), reverse=not ceiling)
    least, most = criterion.range_under(requirement.context.reference is not None)
    if not (grid and all(least <= limit <= most for limit in grid)):
        message = f"a sweep needs limits from {least:g} to {'100%' if most == 1 else f'{most:g}'}"
        raise error("bad-limit", message, hint="write five percent as `5%` or `0.05`" if most == 1 else None)
    return grid


@dataclass(frozen=True)
class _Sweeper:
    """Both ways return the unrepaired point, and a point for each limit.

    A draft has the counts that were fitted, so it will do unless those were by scores and outcomes judge it.
    """

    people: People
    swept: Sequence[Scope]
    grid: Sequence[float]

    @property
    def variants(self) -> list[list[Requirement]]:
        requirements = self.people.problem.rules.requirements.items()
        return [
            [replace(one, limit=limit) if s in self.swept else one for s, one in requirements] for limit in self.grid
        ]

    def _worst(self, values: Iterable[float | None]) -> float | None:
        worst = max if self.swept[0].question.rule.direction == "<=" else min
        return worst((value for value in values if value is not None), default=None)

    def _point(self, limit: float | None, decisions: Sequence[Shared]) -> Point:
        """`decisions` are for each fold or for everyone."""
        problem = self.people.problem
        values = [self._worst(problem.auditor.value(scope, one) for scope in self.swept) for one in decisions]
        return Point(limit, *mean_and_error([utility(problem, one) for one in decisions]), *mean_and_error(values))

    def held_out(self, settings: RepairSettings) -> tuple[Point, list[Point]]:
        trials = cross_validate(self.people, settings, self.variants, drafts=settings.calibration != "none")
        points = [self._point(limit, [one.after for one in found]) for limit, found in zip(self.grid, trials)]
        return self._point(None, [one.before for one in max(trials, key=len)]), points

    def fitted(self, settings: RepairSettings) -> tuple[Point, list[Point]]:
        people, problem, points = self.people, self.people.problem, []
        judged, highest = problem.labelled.outcome_c is not None, Unruled(utility=[1.0] * len(problem.labels))
        population = people.training(None, calibrated=settings.calibration != "none")
        trainer = Trainer(problem, settings, population, problem.auditor.context)
        for limit, requirements in zip(self.grid, self.variants):
            try:
                count_syz = trainer.solve(requirements, insist=False).plan.count_syz
            except NoRepairError:
                points.append(Point(limit))
                continue
            if judged:
                tried = trial(
                    people, None, population.preparation, trainer.decider(draft=settings.calibration != "none")
                )
            points.append(self._point(limit, [tried.after]) if judged else self._by_scores(limit, trainer, count_syz))
        if judged:
            return self._point(None, [trial(people, None, population.preparation, highest).before]), points
        return self._by_scores(None, trainer, population.tally(highest)), points

    def _by_scores(self, limit: float | None, trainer: Trainer, count_syz: FloatArray) -> Point:
        requirements = self.people.problem.rules.requirements
        value = self._worst(trainer.value(requirements[scope], count_syz) for scope in self.swept)
        return Point(limit, trainer.utility(count_syz), None, value)
