"""`sweep`: the trade-off between utility and one rule's limit."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from fractions import Fraction

from fairspec.audit.decisions import Shared
from fairspec.audit.scopes import Scope
from fairspec.core.brackets import Verdict, worst
from fairspec.core.tables import FloatArray
from fairspec.core.text import fold
from fairspec.diagnostics import NoRepairError, error, listing, suggest
from fairspec.fitting.disguises import refuse_copies
from fairspec.fitting.fitted import Fitted, Fitter
from fairspec.fitting.judge import with_rule
from fairspec.fitting.lp.model import Requirement
from fairspec.fitting.notes import measure_of
from fairspec.fitting.people import People, people_of
from fairspec.fitting.problem import Problem, pose
from fairspec.fitting.threads import one_blas_thread
from fairspec.fitting.trainer import Trainer
from fairspec.fitting.trials import Variant, cross_validate, mean_and_error, utility
from fairspec.language.policy import Policy
from fairspec.language.settings import RepairSettings
from fairspec.studies.sweep.curve import Curve, Point

_CEILINGS = (0, 0.01, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3)
_FLOORS = (1, 0.95, 0.9, 0.85, 0.8, 0.7, 0.6, 0.5)
_RATIO_CEILINGS = (1, 1.05, 1.1, 1.25, 1.5, 1.75, 2)
_LEVELS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)


def sweep(
    policy: Policy | str | os.PathLike[str],
    data: object = None,
    *,
    rule: str | None = None,
    limits: Iterable[float] | None = None,
    where: str | None = None,
    today: date | str | None = None,
    backend: str | None = None,
    progress: Callable[[str], None] = lambda message: None,
) -> Curve:
    """Fit at each of `limits` for one `require` rule, by default the first. Other rules and waivers keep theirs."""
    with pose(policy, data, where, today, backend, progress) as problem:
        return _curve(problem, rule, limits)


def _curve(problem: Problem, rule: str | None, limits: Iterable[float] | None) -> Curve:
    settings, requirements = problem.policy.repair, problem.rules.requirements
    names = list(dict.fromkeys(scope.question.rule.name for scope in requirements))
    swept = [scope for scope in requirements if fold(scope.question.rule.name) == fold(rule or names[0])]
    if not swept:
        raise error("unknown-rule", f"`{rule}` is not a rule that `fit` enforces", hint=suggest(str(rule), names))
    own = swept[0].question.rule
    swept = [scope for scope in swept if requirements[scope].limit == float(own.limit or 0)] or swept
    grid = _grid(requirements[swept[0]], limits)
    people = people_of(problem)
    refuse_copies(people)
    with one_blas_thread():
        sweeper = _Sweeper(people, swept, grid)
        unrepaired, points = sweeper.curve(settings, judged=True)
        if all(point.utility is None for point in points):
            raise NoRepairError(f"{listing(names)} cannot hold at any of these limits", names)
        papers = settings.model_copy(update={"calibration": "none", "margin": 0, "chance": None})
        paper = sweeper.curve(papers, judged=False)[1] if _paper_differs(problem) else []
    across = tuple(dict.fromkeys(" * ".join(scope.question.grouping) for scope in swept if scope.question.grouping))
    return Curve(
        str(own.name),
        str(own.criterion_name),
        across,
        problem.folds > 0,
        tuple(points),
        unrepaired,
        own.criterion.unit,
        tuple(paper),
        measure_of(problem.policy, own),
    )


def _paper_differs(problem: Problem) -> bool:
    own = problem.policy.repair.sees is None and problem.method.name == "tilting"
    return own and problem.calibrated and problem.view.reading.probabilities


def _grid(requirement: Requirement, limits: Iterable[float] | None) -> list[float]:
    ceiling, criterion = requirement.direction == "<=", requirement.criterion
    usual: Sequence[float] = (_CEILINGS if ceiling else _FLOORS) if criterion.grouped else _LEVELS
    if ceiling and criterion.comparison == "ratio":
        usual = _RATIO_CEILINGS
    grid = sorted(set(map(float, [*usual, requirement.limit] if limits is None else limits)), reverse=not ceiling)
    least, most = criterion.range_under(requirement.context.reference is not None)
    if not (grid and all(least <= limit <= most for limit in grid)):
        message = f"a sweep needs limits from {least:g} to {'100%' if most == 1 else f'{most:g}'}"
        raise error("bad-limit", message, hint="write five percent as `5%` or `0.05`" if most == 1 else None)
    return grid


@dataclass(frozen=True)
class _Sweeper:
    people: People
    swept: Sequence[Scope]
    grid: Sequence[float]

    def curve(self, settings: RepairSettings, judged: bool) -> tuple[Point, list[Point]]:
        """Return the unrepaired point, and a point for each limit. Only if they are `judged` do they get verdicts."""
        problem = self.people.problem
        if problem.folds and not judged:
            return self._held_out(settings, {limit: (list(self._at(limit).values()), 1.0) for limit in self.grid})
        population = self.people.training(None, calibrated=settings.calibration != "none")
        trainer = Trainer(problem, settings, population, problem.judge.context)
        fits = {limit: fitted for limit in self.grid if (fitted := self._fit(trainer, limit))}
        if problem.folds:
            variants = {limit: (fitted.aims, fitted.solved.caution) for limit, fitted in fits.items()}
            unrepaired, points = self._held_out(settings, variants)
        else:
            unrepaired, points = self._on_fitted_rows(trainer, fits)
        verdicts = {limit: self._verdict(fitted) for limit, fitted in fits.items() if judged}
        return unrepaired, [replace(point, verdict=verdicts.get(limit)) for limit, point in zip(self.grid, points)]

    def _at(self, limit: float) -> dict[Scope, Requirement]:
        """Return every requirement, with the swept ones at this limit."""
        found = {}
        for scope, requirement in self.people.problem.rules.requirements.items():
            if scope in self.swept:
                moved = with_rule(scope, limit=Fraction(str(limit)), written_limit=None)
                found[moved] = replace(requirement, limit=limit)
            else:
                found[scope] = requirement
        return found

    def _fit(self, trainer: Trainer, limit: float) -> Fitted | None:
        requirements = self._at(limit)
        try:
            return Fitter(self.people, trainer, requirements, list(requirements), draft=True).best()
        except NoRepairError:
            return None

    def _verdict(self, fitted: Fitted) -> Verdict:
        originals = self.people.problem.rules.requirements
        standings = (one for scope, one in zip(originals, fitted.standings.values()) if scope in self.swept)
        return worst(standing.verdict for standing in standings if standing.verdict)

    def _held_out(self, settings: RepairSettings, variants: Mapping[float, Variant]) -> tuple[Point, list[Point]]:
        trials = dict(zip(variants, cross_validate(self.people, settings, list(variants.values()), drafts=True)))
        points = [self._point(limit, [one.after for one in trials.get(limit, ())]) for limit in self.grid]
        return self._point(None, [one.before for one in max(trials.values(), key=len, default=[])]), points

    def _on_fitted_rows(self, trainer: Trainer, fits: Mapping[float, Fitted]) -> tuple[Point, list[Point]]:
        if not fits:
            return Point(None), list(map(Point, self.grid))
        first = next(iter(fits.values())).trial
        if self.people.problem.labelled.outcome_c is None:
            unrepaired = self._by_scores(None, trainer, first.scored_before_syz)
            points = {limit: self._by_scores(limit, trainer, fitted.scored_syz) for limit, fitted in fits.items()}
        else:
            unrepaired = self._point(None, [first.before])
            points = {limit: self._point(limit, [fitted.trial.after]) for limit, fitted in fits.items()}
        return unrepaired, [points.get(limit, Point(limit)) for limit in self.grid]

    def _by_scores(self, limit: float | None, trainer: Trainer, count_syz: FloatArray | None) -> Point:
        assert count_syz is not None
        requirements = self.people.problem.rules.requirements
        value = self._worst(trainer.value(requirements[scope], count_syz) for scope in self.swept)
        return Point(limit, trainer.utility(count_syz), None, value)

    def _point(self, limit: float | None, decisions: Sequence[Shared]) -> Point:
        """`decisions` are for each fold or for everyone."""
        problem = self.people.problem
        values = [self._worst(problem.judge.value(scope, one) for scope in self.swept) for one in decisions]
        return Point(limit, *mean_and_error([utility(problem, one) for one in decisions]), *mean_and_error(values))

    def _worst(self, values: Iterable[float | None]) -> float | None:
        furthest = max if self.swept[0].question.rule.direction == "<=" else min
        return furthest((value for value in values if value is not None), default=None)
