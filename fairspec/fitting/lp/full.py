"""`compile`: the row-level LP of a policy, from scores alone and with no automatic margin."""

from dataclasses import replace
from datetime import date
from pathlib import Path

import numpy as np
from scipy import sparse

from fairspec.diagnostics import error
from fairspec.fitting.lp.export import write_full
from fairspec.fitting.lp.model import Model
from fairspec.fitting.people import people_of
from fairspec.fitting.problem import pose
from fairspec.fitting.trainer import Trainer, tightened
from fairspec.language.policy import Policy


def compile_policy(policy: Policy, data: object, path: Path, where: str | None, today: date | None) -> dict[str, str]:
    """Write the model, and return the `require` rules that are not in it, each with the reason."""
    settings = policy.repair.model_copy(update={"calibration": "none"})
    if settings.sees is not None or settings.chance is False:
        message = "the row-level LP gives each row chances of its own, so it has no `sees` and no `chance = false`"
        raise error("bad-value", message, hint="compile a copy of the policy without them")
    with pose(replace(policy, repair=settings), data, where, today) as problem:
        people = people_of(problem)
    rules, labels = problem.rules, len(problem.labels)
    left_out = {str(scope.question.rule.name): obstacle for scope, obstacle in rules.obstacles.items()}
    iterative = [scope for scope, one in rules.requirements.items() if one.criterion.iterative]
    left_out |= {str(scope.question.rule.name): "it is not one linear program" for scope in iterative}
    margin = 0 if settings.margin == "auto" else float(settings.margin)
    linear = [
        tightened(one, margin) if margin else one for scope, one in rules.requirements.items() if scope not in iterative
    ]
    population = people.training(None, calibrated=False)
    counting = sparse.hstack([piece.by_scores for piece in population.pieces], "csr") * people.unit
    even_syz = np.repeat(population.mass_sy[:, :, None] / labels, labels, axis=2)
    estimate = Trainer(problem, settings, population, problem.judge.context).table(even_syz)
    write_full(Model(linear, problem.utility_y, estimate), counting, path)
    return left_out
