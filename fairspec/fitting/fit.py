"""`fit`: the highest-utility repair that meets a policy's `require` rules."""

from collections.abc import Callable
from datetime import date
from typing import Any

import numpy as np

from fairspec.applying.repair import Repair
from fairspec.audit.report import plain
from fairspec.binding.names import index_of
from fairspec.core.text import fold
from fairspec.decide.file import DeciderEntry, profiled_bins, sealed
from fairspec.decide.profile import Profile
from fairspec.decide.rows import concatenate
from fairspec.decide.scoring import Scorer
from fairspec.fitting.disguises import copied_groups, proxy_figures, refuse_copies
from fairspec.fitting.fitted import verify
from fairspec.fitting.people import People, people_of
from fairspec.fitting.problem import pose
from fairspec.fitting.summary import Summary
from fairspec.fitting.threads import one_blas_thread
from fairspec.fitting.trainer import Trainer
from fairspec.fitting.trials import cross_validate
from fairspec.language.policy import Policy
from fairspec.methods.deciders import Decider

_DECIMALS = 10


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
    problem = pose(policy, data, where, today, backend, progress)
    requirements = list(problem.rules.requirements.values())
    people = people_of(problem)
    refuse_copies(people)
    with one_blas_thread():
        population = people.training(None, problem.calibrated)
        trainer = Trainer(problem, policy.repair, population, problem.auditor.context)
        solved = trainer.solve(requirements, insist=True)
        scorer, decider = population.preparation.scorer, trainer.decider()
        fitted = verify(people, trainer, solved, decider)
        proxies = proxy_figures(people, population)
        del population, trainer  # each fold needs as much memory again
        (trials,) = cross_validate(people, policy.repair, [requirements], caution=solved.caution)
    summary = Summary(problem, solved, decider, fitted, trials, proxies, copied_groups(people)).to_dict()
    return Repair(sealed(_content(people, scorer, decider) | {"summary": _rounded(plain(summary))}))


def _rounded(figures: Any) -> Any:
    """An engine may sum in any order, and the last digits must not change the repair's checksum."""
    if isinstance(figures, dict):
        return {key: _rounded(part) for key, part in figures.items()}
    if isinstance(figures, list):
        return list(map(_rounded, figures))
    return round(figures, _DECIMALS) + 0.0 if isinstance(figures, float) else figures


def _content(people: People, scorer: Scorer, decider: Decider) -> dict[str, Any]:
    problem = people.problem
    data, policy, view = problem.binder.data, problem.policy, problem.view
    columns = {
        fold(label): column.name for label, column in zip(view.reading.scores.labels, view.reading.scores.columns)
    }
    calibration = scorer.calibration
    if calibration and people.rows.rounding:  # the tally's scores were rounded already, and new ones must be too
        calibration = calibration.model_copy(update={"digits": people.rows.rounding.digits})
    plainly = {
        "policy": {"name": policy.files[0].path.name, "sha256": policy.sha256},
        "method": {"name": problem.method.name, "arguments": dict(problem.method.arguments)},
        "labels": problem.labels,
        "scores": {label: columns[fold(label)] for label in problem.labels if fold(label) in columns},
        "id": data.id,
        "count": data.count,
        "seed": policy.repair.seed,
        "decimal": data.decimal,
        "sheet": data.sheet,
        "header": data.columns,
        "zone": data.zone,
    }
    return plain(plainly) | {
        "columns": view.sight.terms,
        "groups": view.sight.groups,
        "inputs": list(view.entries),
        "scale": scorer.scale,
        "calibration": calibration,
        "decider": DeciderEntry.of(decider),
        "profile": _profile(people),
        "fitted_rows": people.rows.fitted_rows,
    }


def _profile(people: People) -> Profile:
    """Describe the score that varies most. Another model would move them all, and each costs time."""
    problem, rows = people.problem, concatenate(people.sample)
    bins, chance_i = profiled_bins(list(problem.view.entries)), people.chance_c[rows.cell_i]
    bin_i = rows.bin_ji[0] if bins > 1 else np.zeros(len(rows), np.intp)
    people_i = (1.0 if rows.count_i is None else rows.count_i) / chance_i
    k = int(rows.score_ki.std(axis=1).round(9).argmax())
    label = problem.labels[index_of(problem.view.reading.scores.labels[k], problem.labels)]
    return Profile.of(label, rows.score_ki[k], bin_i, people_i, bins)
