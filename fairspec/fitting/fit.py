"""`fit`: the highest-utility repair that meets a policy's `require` rules."""

import os
from collections.abc import Callable, Sequence
from datetime import date
from typing import Any

import numpy as np

from fairspec.audit import provenance
from fairspec.audit.report import plain
from fairspec.core.text import fold
from fairspec.data.names import index_of
from fairspec.fitting.disguises import copied_groups, proxy_figures, refuse_copies
from fairspec.fitting.fitted import Fitted, Fitter
from fairspec.fitting.lp.model import Requirement
from fairspec.fitting.people import People, people_of
from fairspec.fitting.problem import Problem, pose
from fairspec.fitting.summary import Summary
from fairspec.fitting.threads import one_blas_thread
from fairspec.fitting.trainer import Trainer
from fairspec.fitting.trials import cross_validate
from fairspec.fitting.volume import holding_share
from fairspec.language.policy import Policy
from fairspec.repair.file import DeciderEntry, profiled_bins, sealed
from fairspec.repair.profile import Profile
from fairspec.repair.repair import Repair
from fairspec.repair.rows import concatenate

_DECIMALS = 10


def fit(
    policy: Policy | str | os.PathLike[str],
    data: object = None,
    *,
    where: str | None = None,
    today: date | str | None = None,
    backend: str | None = None,
    progress: Callable[[str], None] = lambda message: None,
) -> Repair:
    """Fit a repair to `data`. The arguments are those of `check`.

    Raises `NoRepairError` if the rules conflict or leave nothing useful, and `InputError` for bad input.
    """
    with pose(policy, data, where, today, backend, progress) as problem:
        return _repair(problem, ())


def fit_at_share(policy: Policy, data: object, labels: Sequence[str], share: float, **options: Any) -> Repair:
    """Like `fit`, but give one of `labels` to about this share of all the people."""
    with pose(policy, data, **options) as problem:
        return _repair(problem, holding_share(problem, labels, share))


def _repair(problem: Problem, others: Sequence[Requirement]) -> Repair:
    settings, rules = problem.policy.repair, problem.rules
    with provenance.hashing(problem.binder.source.files) as hashed:
        people = people_of(problem)
        data_sha256 = hashed.result()
    refuse_copies(people)
    with one_blas_thread():
        trainer = Trainer(problem, settings, people.training(None, problem.calibrated), problem.judge.context)
        fitted = Fitter(people, trainer, rules.requirements, rules.scopes).best(others)
        proxies = proxy_figures(people, trainer.population)
        (trials,) = cross_validate(people, settings, [(fitted.aims, fitted.solved.caution)])
    figures = Summary(trainer, fitted, trials, proxies, copied_groups(people)).to_dict()
    summary = _rounded(plain(figures | _origin(problem, data_sha256)))
    return Repair(sealed(_content(people, fitted) | {"summary": summary}))


def _origin(problem: Problem, data_sha256: str | None) -> dict[str, Any]:
    """Return what ties a repair to its policy and data, as a report has it."""
    return {
        "today": problem.judge.today.isoformat(),
        "about": dict(problem.policy.about.items()),
        "policy": provenance.policy_record(problem.policy),
        "data": {"name": problem.binder.source.name, "sha256": data_sha256, **problem.binder.source.record},
        "wording": problem.policy.wording.model_dump(),
        "where": problem.where,
        "versions": provenance.versions(),
    }


def _rounded(figures: Any) -> Any:
    """An engine may sum in any order, and the last digits must not change the repair's checksum."""
    if isinstance(figures, dict):
        return {key: _rounded(part) for key, part in figures.items()}
    if isinstance(figures, list):
        return list(map(_rounded, figures))
    return round(figures, _DECIMALS) + 0.0 if isinstance(figures, float) else figures


def _content(people: People, fitted: Fitted) -> dict[str, Any]:
    problem = people.problem
    data, policy, view = problem.binder.data, problem.policy, problem.view
    columns = {
        fold(label): column.name for label, column in zip(view.reading.scores.labels, view.reading.scores.columns)
    }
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
        "reasons": policy.repair.reasons,
        "wording": dict(policy.repair.wording),
    }
    return plain(plainly) | {
        "columns": view.sight.terms,
        "groups": view.sight.groups,
        "inputs": list(view.entries),
        "scale": fitted.scorer.scale,
        "calibration": fitted.scorer.calibration,
        "decider": DeciderEntry.of(fitted.decider),
        "mean_scores": _mean_scores(people, fitted),
        "profile": _profile(people),
        "fitted_rows": people.rows.fitted_rows,
    }


def _mean_scores(people: People, fitted: Fitted) -> list[float]:
    rows = concatenate(people.sample)
    weight_i = (1.0 if rows.mass_i is None else rows.mass_i) / people.chance_c[rows.cell_i]
    score_yi = fitted.scorer(rows.score_ki, rows.bin_ji).score_yi
    return [round(float(mean), 4) for mean in np.average(score_yi, axis=1, weights=weight_i)]


def _profile(people: People) -> Profile:
    """Describe the score that varies most. Another model would move them all, and each costs time."""
    problem, rows = people.problem, concatenate(people.sample)
    bins, chance_i = profiled_bins(list(problem.view.entries)), people.chance_c[rows.cell_i]
    bin_i = rows.bin_ji[0] if bins > 1 else np.zeros(len(rows), np.intp)
    people_i = (1.0 if rows.count_i is None else rows.count_i) / chance_i
    k = int(rows.score_ki.std(axis=1).round(9).argmax())
    label = problem.labels[index_of(problem.view.reading.scores.labels[k], problem.labels)]
    return Profile.of(label, rows.score_ki[k], bin_i, people_i, bins)
