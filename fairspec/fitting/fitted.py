"""The best repair of all the people, and how each rule then stands on them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cache

from fairspec.audit.decisions import Shared
from fairspec.audit.plan import Question
from fairspec.audit.report import Finding
from fairspec.audit.scopes import Scope
from fairspec.core import brackets
from fairspec.core.brackets import Verdict
from fairspec.core.linear_programs import SolverError
from fairspec.core.tables import BoolArray, FloatArray
from fairspec.data.cells import Cells
from fairspec.diagnostics import NoRepairError, PluginError
from fairspec.fitting.judge import can_judge
from fairspec.fitting.lp.model import Requirement
from fairspec.fitting.people import People
from fairspec.fitting.trainer import Solved, Trainer, tightened
from fairspec.fitting.trials import Trial, trial
from fairspec.methods.deciders import Decider
from fairspec.repair.calibration import Scorer
from fairspec.repair.expectation import Expectation, RowShares

_SOLVE_ERROR = 1e-6
_MOST_AIMS = 3
_OVERSHOOT = 1.25  # an interval moves a little less than its value does, so a new aim allows for more than was missed


@dataclass(frozen=True)
class Standing:
    """A rule's value and verdict after the repair. With no `finding`, the rule needs outcomes and scores stood in."""

    value: float | None
    verdict: Verdict | None
    finding: Finding | None = None

    @property
    def is_met(self) -> bool:
        return self.verdict in ("pass", None)


@dataclass(frozen=True)
class Fitted:
    """`aims` are the requirements that were solved. `scorer` is the one that ships, and reads unrounded scores."""

    aims: Sequence[Requirement]
    solved: Solved
    scorer: Scorer
    decider: Decider
    try_it: Callable[[], Trial]
    scored_syz: FloatArray | None
    """After a fit on scores alone, the counts by those."""
    standings: Mapping[Scope, Standing]

    @property
    def trial(self) -> Trial:
        """It takes a pass over the rows, which a draft from scores alone can do without."""
        return self.try_it()

    @property
    def unmet(self) -> list[Scope]:
        """The `require` rules that these rows do not show to be met."""
        unmet = (scope for scope, standing in self.standings.items() if not standing.is_met)
        return [scope for scope in unmet if scope.question.rule.severity == "require"]


@dataclass(frozen=True)
class Fitter:
    """Fits to `requirements`, and judges `scopes`. A `draft` is for measuring only, and need not be worth having."""

    people: People
    trainer: Trainer
    requirements: Mapping[Scope, Requirement]
    scopes: Sequence[Scope]
    draft: bool = False

    def best(self, others: Sequence[Requirement] = ()) -> Fitted:
        """Return the best repair that also meets some `others`.

        Where `evidence` has a rule judged by its interval, the automatic margin grows until that is inside the limit.
        """
        fitted = self._aimed_at([*self.requirements.values(), *others])
        for _ in range(_MOST_AIMS if self.trainer.settings.margin == "auto" else 0):
            overhangs = [_overhang(fitted.standings[scope].finding) for scope in self.requirements]
            if not any(overhangs):
                break
            aims = [tightened(aim, _OVERSHOOT * past) if past else aim for aim, past in zip(fitted.aims, overhangs)]
            try:
                further = self._aimed_at([*aims, *others])
            except (NoRepairError, SolverError):
                break
            keeps_its_margin = further.solved.plan.met and further.solved.caution >= fitted.solved.caution
            if not (keeps_its_margin or len(further.unmet) < len(fitted.unmet)):
                break
            fitted = further
        return fitted

    def _aimed_at(self, aims: Sequence[Requirement]) -> Fitted:
        people, trainer = self.people, self.trainer
        solved = trainer.solve(aims, insist=not self.draft)
        decider = trainer.decider(self.draft)
        if decider.randomised and trainer.settings.chance is False:
            method = people.problem.method.name
            message = f"the method `{method}` leaves decisions to chance, and the policy says `chance = false`"
            raise NoRepairError(message, [aim.name for aim in aims])
        preparation = trainer.population.preparation
        try_it = cache(lambda: trial(people, None, preparation, decider))
        scorer = people.shipped(preparation.scorer)
        scored_syz = None
        if trainer.population.by_scores:
            scored_syz = solved.plan.count_syz if self.draft else try_it().scored_after_syz

        def decide(question: Question, cells: Cells, among_c: BoolArray) -> Shared:
            """Give the decisions as `check --repair` does. A search for subgroups decides each row again."""
            rows = RowShares(people.problem.view.rows, scorer, decider)
            expectation = Expectation([], people.problem.cells, try_it().after, rows, False)
            return replace(expectation.decide(cells, among_c), rows=rows)

        standings = {}
        for scope in self.scopes:
            if can_judge(scope):
                finding = people.problem.judge.finding(scope, decide)
                standings[scope] = Standing(finding.value, finding.verdict, finding)
            else:
                standings[scope] = self._by_scores(scope, scored_syz)
        if solved.plan.met and trainer.population.blend is None:
            self._refuse_false_plans(standings, scored_syz)
        return Fitted(aims, solved, scorer, decider, try_it, scored_syz, standings)

    def _by_scores(self, scope: Scope, scored_syz: FloatArray | None) -> Standing:
        rule = scope.question.rule
        if scope not in self.requirements:
            return Standing(None, "undecided" if scope in self.people.problem.rules.obstacles else None)
        assert scored_syz is not None
        requirement = self.requirements[scope]
        if (value := self.trainer.value(requirement, scored_syz)) is None:
            return Standing(None, "undecided")
        limit = Fraction(requirement.limit)
        nearest = limit if abs(value - requirement.limit) <= brackets.ROUNDING else value
        return Standing(value, brackets.judge(nearest, nearest, requirement.direction, limit, rule.strict))

    def _refuse_false_plans(self, standings: Mapping[Scope, Standing], scored_syz: FloatArray | None) -> None:
        """Each criterion's own measure has the last word on what its constraints and the method produced."""
        for scope, requirement in self.requirements.items():
            aimed = standings[scope].value if scored_syz is None else self.trainer.value(requirement, scored_syz)
            if aimed is not None and requirement.excess(aimed) > _SOLVE_ERROR and not scope.question.inferred:
                raise PluginError(f"the fitted repair measures {aimed:.7f} on `{requirement.name}`, past its limit")


def _overhang(finding: Finding | None) -> float:
    """Return how far a finding's interval is past the limit, if that is all that keeps it from passing."""
    if finding is None or finding.observed != "pass" or [note.code for note in finding.concerns] != ["interval"]:
        return 0.0
    assert finding.limit is not None
    low, high = finding.interval
    return high - finding.limit if finding.direction == "<=" else finding.limit - low
