"""`fit`: the highest-utility repair that meets a policy's `require` rules."""

from collections.abc import Callable
from datetime import date
from typing import Any

import numpy as np

from fairspec import registry
from fairspec.audit.report import plain
from fairspec.diagnostics import PluginError
from fairspec.fitting.heldout import cross_validate, value_of
from fairspec.fitting.people import People, people_of
from fairspec.fitting.population import RowPopulation
from fairspec.fitting.problem import Problem
from fairspec.fitting.summary import Outcome, summarise
from fairspec.fitting.training import Solved, Trainer
from fairspec.language.policy import Policy
from fairspec.repair.classifier import Classifier
from fairspec.repair.file import sealed
from fairspec.repair.repair import Repair
from fairspec.sdk.criteria import Context
from fairspec.sdk.tables import FloatArray
from fairspec.text import fold

_LIMIT_TOLERANCE = 1e-6


def fit(
    policy: Policy,
    data: object = None,
    *,
    where: str | None = None,
    today: date | None = None,
    backend: str | None = None,
    progress: Callable[[str], None] = lambda message: None,
) -> Repair:
    """Fit a repair to `data`. The arguments are those of `check`.

    Raises `NoRepairError` if the rules conflict or leave nothing useful, and `InputError` for bad input.
    """
    context = Context(registry.find("backends", backend or policy.repair.backend), progress=progress)
    problem = Problem(policy, data, where, today or date.today())
    requirements = list(problem.requirements.values())
    with people_of(problem) as people:
        with people.training(None) as (scorer, population):
            trainer = Trainer(problem, population, context)
            solved = trainer.solve(requirements, insist=True)
            outcome = _measure_again(trainer, solved)
        del trainer, population
        trials = cross_validate(people, [requirements], context)[0] if problem.use_outcomes else []
    summary = summarise(problem, solved, outcome, trials, context)
    return Repair(sealed(plain(_content(people, Classifier(scorer, solved.mixtures), summary))))


def repaired_counts(population: RowPopulation, solved: Solved) -> tuple[FloatArray, FloatArray]:
    """Count the finished repair on the rows: as the fit counts, and by true outcomes if there are any."""
    mixtures = solved.mixtures
    stratum_j = np.array([s for s, mixture in enumerate(mixtures) for _ in mixture.tiltings])
    weight_j = np.array([(1 - mixture.beta) * weight for mixture in mixtures for weight in mixture.weights])
    tallies = population.tally(stratum_j, np.array([tilting for mixture in mixtures for tilting in mixture.tiltings]))
    totals = []
    for count_jyz in (population.blend(stratum_j, tallies), tallies[0 if population.by_scores else 1]):
        count_syz, mass_sy = np.zeros_like(solved.plan.count_syz), np.zeros_like(population.mass_sy)
        np.add.at(count_syz, stratum_j, weight_j[:, None, None] * count_jyz)
        mass_sy[stratum_j] = count_jyz.sum(axis=2)
        totals.append(count_syz + mass_sy[:, :, None] * np.array([m.beta * m.prior_z for m in mixtures])[:, None, :])
    return totals[0], totals[1]


def _measure_again(trainer: Trainer, solved: Solved) -> Outcome:
    """Each criterion's own measure has the last word on what its constraints and the solver produced."""
    count_syz, true_syz = repaired_counts(trainer.population, solved)
    requirements = trainer.problem.requirements.values()
    before, after = (
        [value_of(one.criterion, one.table(trainer.table(counts)), trainer.context) for one in requirements]
        for counts in (trainer.unrepaired, count_syz)
    )
    for requirement, value in zip(requirements, after):
        sign = 1 if requirement.direction == "<=" else -1
        if value is not None and sign * (value - requirement.limit) > _LIMIT_TOLERANCE:
            raise PluginError(f"the fitted repair measures {value:.7f} on `{requirement.name}`, past its limit")
    utility = np.einsum("syy,y->", true_syz, trainer.problem.utility_y) / true_syz.sum()
    return Outcome(float(utility), before, after)


def _content(people: People, classifier: Classifier, summary: dict[str, Any]) -> dict[str, Any]:
    problem = people.problem
    data, policy = problem.dataset.data, problem.policy
    columns = {fold(label): column.name for label, column in zip(problem.scores.labels, problem.scores.columns)}
    return {
        "policy": {"name": policy.files[0].path.name, "sha256": policy.sha256},
        "labels": problem.labels,
        "scores": {label: columns[fold(label)] for label in problem.labels if fold(label) in columns},
        "scale": classifier.scorer.scale,
        "id": data.id,
        "seed": policy.repair.seed,
        "decimal": data.decimal,
        "sheet": data.sheet,
        "groups": {
            reader.name: dict(reader.group) | {"bins": list(map(float, reader.group.bins))}
            for reader in problem.enforcement.groups
        },
        "conditions": [str(reader.condition) for reader in problem.enforcement.conditions],
        "strata": [
            {"group": dict(zip((reader.name for reader in problem.enforcement.groups), key.values)), "where": key.holds}
            | classifier.entries(s)
            for s, key in enumerate(problem.strata)
        ],
        "fitted_rows": people.fingerprint,
        "summary": summary,
    }
