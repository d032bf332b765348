"""The finished repair, measured once more on the rows that it was fitted on."""

from collections.abc import Mapping
from dataclasses import dataclass

from fairspec.audit.scopes import Scope
from fairspec.diagnostics import NoRepairError, PluginError
from fairspec.fitting.judge import misses
from fairspec.fitting.people import People
from fairspec.fitting.trainer import Solved, Trainer
from fairspec.fitting.trials import Trial, trial, utility
from fairspec.methods.deciders import Decider


@dataclass(frozen=True)
class Fitted:
    """`values` has rules' values before and after. Like `utility`, they are by true outcomes if there are any.

    `unmet` are the `require` rules that the repair cannot be shown to meet on these rows.
    """

    trial: Trial
    utility: float
    values: Mapping[Scope, tuple[float | None, float | None]]
    unmet: list[Scope]


def verify(people: People, trainer: Trainer, solved: Solved, decider: Decider) -> Fitted:
    problem, population, auditor = people.problem, trainer.population, people.problem.auditor
    if decider.randomised and trainer.settings.chance is False:
        message = f"the method `{problem.method.name}` leaves decisions to chance, and the policy says `chance = false`"
        raise NoRepairError(message, [one.name for one in problem.rules.requirements.values()])
    tried = trial(people, None, population.preparation, decider)
    values = {
        scope: (auditor.value(scope, tried.before), auditor.value(scope, tried.after))
        for scope in problem.rules.scopes
        if auditor.can_measure(scope)
    }
    required = [scope for scope in problem.rules.scopes if scope.question.rule.severity == "require"]
    unmet = [scope for scope in required if scope in values and auditor.doubt(scope, tried.after)]
    unmet += [scope for scope in problem.rules.obstacles if scope not in values]
    by_scores = [scope for scope in problem.rules.requirements if scope not in values]
    highest_syz, count_syz = (None, None) if tried.scored_ksyz is None else tried.scored_ksyz
    for scope, requirement in problem.rules.requirements.items():
        aimed = values[scope][1] if count_syz is None else trainer.value(requirement, count_syz)
        if misses(requirement.direction, requirement.limit, aimed):
            # Each criterion's own measure has the last word on what its constraints and the method produced.
            if solved.plan.met and population.blend is None and not scope.question.inferred:
                raise PluginError(f"the fitted repair measures {aimed:.7f} on `{requirement.name}`, past its limit")
            unmet += [scope] if scope in by_scores else []
        if scope in by_scores and highest_syz is not None:
            values[scope] = trainer.value(requirement, highest_syz), aimed
    gained = utility(problem, tried.after)
    if gained is None:
        assert count_syz is not None
        gained = trainer.utility(count_syz)
    return Fitted(tried, gained, values, unmet)
