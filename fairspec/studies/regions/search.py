"""`find_regions`: fit a repair, and trace each group's feasible TPRs. Axes: s is the stratum, j a tilting, y a label.

    tpr[y] = count[y, y] / mass[y]

By scores, the tilting λ[y] = direction[y] / mass[y] reaches farthest in a direction, so each vertex is a tilting's.
"""

import os
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date

import numpy as np

from fairspec.core import limits
from fairspec.core.tables import FloatArray
from fairspec.diagnostics import error, listing
from fairspec.fitting.fitted import Fitter
from fairspec.fitting.people import people_of
from fairspec.fitting.population import RowPopulation
from fairspec.fitting.problem import Problem, pose
from fairspec.fitting.trainer import Trainer
from fairspec.language.policy import Policy
from fairspec.methods.tilting import Mixture, Tiltings, whole_tilting
from fairspec.studies.regions import polytopes
from fairspec.studies.regions.record import Region, Regions, Tprs


def find_regions(
    policy: Policy | str | os.PathLike[str],
    data: object = None,
    *,
    where: str | None = None,
    today: date | str | None = None,
    backend: str | None = None,
    progress: Callable[[str], None] = lambda message: None,
) -> Regions:
    """Return the TPRs that each group can reach, and those that `fit` chooses, for two or three labels.

    The arguments are those of `fit`. `draw_regions` makes the picture.
    """
    with pose(policy, data, where, today, backend, progress) as problem:
        _refuse_undrawable(problem)
        people = people_of(problem)
    names = problem.view.entries[0].input.bins
    population = people.training(None, problem.calibrated)
    for name, mass_y in zip(names, population.mass_sy):
        if absent := [label for label, mass in zip(problem.labels, mass_y) if not mass]:
            message = f"`{name}` has no TPR for {listing(absent)}, which nobody in it has"
            raise error("empty-cell", message, hint="add data, merge groups, or leave it out with `--where`")
    trainer = Trainer(problem, problem.policy.repair, population, problem.judge.context)
    fitted = Fitter(people, trainer, problem.rules.requirements, list(problem.rules.requirements)).best()
    decider = fitted.decider
    if not isinstance(decider, Tiltings):
        message = f"the method `{problem.method.name}` does not decide by tiltings, so it has no β or q to draw"
        raise error("no-regions", message, hint="leave `method` out")
    measured = _measured(problem, fitted.trial.after.weight_cz)
    groups = []
    for s, name in enumerate(names):
        progress(f"tracing the region of {name}")
        groups.append(_Stratum(population, s).region(name, decider.mixtures[s], problem.utility_y, measured[s]))
    shared_ny = polytopes.intersection([np.array(group.vertices) for group in groups])
    by_scores = population.by_scores
    return Regions(problem.labels, "scores" if by_scores else "outcomes", tuple(groups), tuple(map(_tprs, shared_ny)))


def _refuse_undrawable(problem: Problem) -> None:
    labels, strata = problem.labels, problem.strata
    if len(labels) > limits.REGION_LABELS:
        message = f"a picture holds {limits.REGION_LABELS} labels at most, and here are {listing(labels)}"
        raise error("no-regions", message, hint="merge labels in the data, or see what each limit costs with `sweep`")
    if problem.policy.repair.sees is not None:
        message = "a repair with `sees` does not choose a point for each group"
        raise error("no-regions", message, hint="leave `sees` out, to draw the repair that reads the group")
    if not strata.stratified:
        message = "each person must be in one group that the repair reads, and have an outcome if anyone has"
        hint = "keep one grouping in the rules, and leave rows with no outcome out of the data"
        raise error("no-regions", message, hint=hint)
    if strata.size > limits.REGION_GROUPS:
        message = f"a picture holds {limits.REGION_GROUPS} groups at most, and the rules tell {strata.size:,} apart"
        raise error("no-regions", message, hint="keep one grouping in the rules, or choose some groups with `--where`")


def _measured(problem: Problem, weight_cz: FloatArray) -> list[Tprs | None]:
    """Return each stratum's TPRs by true outcomes."""
    strata, outcome_c = problem.strata, problem.labelled.outcome_c
    if outcome_c is None:
        return [None] * strata.size
    right_sy = np.array([strata.sums(weight_c * (outcome_c == y)) for y, weight_c in enumerate(weight_cz.T)]).T
    mass_sy = np.array([strata.sums(weight_cz.sum(axis=1) * (outcome_c == y)) for y in range(weight_cz.shape[1])]).T
    return [_tprs(right_y / mass_y) if mass_y.all() else None for right_y, mass_y in zip(right_sy, mass_sy)]


def _tprs(rate_y: FloatArray) -> Tprs:
    return tuple(rate_y.tolist())


@dataclass(frozen=True)
class _Stratum:
    population: RowPopulation
    index: int

    @property
    def mass_y(self) -> FloatArray:
        return self.population.mass_sy[self.index]

    def reached(self, tilting_jyz: FloatArray) -> FloatArray:
        count_jyz = self.population.count(np.full(len(tilting_jyz), self.index), tilting_jyz)
        return count_jyz.diagonal(axis1=1, axis2=2) / self.mass_y

    def farthest(self, direction_jy: FloatArray) -> FloatArray:
        lambda_jy = direction_jy / self.mass_y
        return self.reached(whole_tilting(lambda_jy[:, :, None] * np.eye(len(self.mass_y))))

    def region(self, name: str, mixture: Mixture, utility_y: FloatArray, measured: Tprs | None) -> Region:
        worth_y = utility_y * self.mass_y / self.population.mass_sy.sum()
        (unruled_y,) = self.farthest(worth_y[None])
        used_jy = self.reached(np.array(mixture.tiltings))
        tilted_y = np.array(mixture.weights) @ used_jy
        return Region(
            name=name,
            vertices=tuple(map(_tprs, polytopes.trace(self.farthest, np.vstack([unruled_y, used_jy])))),
            unruled=_tprs(unruled_y),
            chosen=_tprs((1 - mixture.beta) * tilted_y + mixture.beta * mixture.prior_z),
            tilted=_tprs(tilted_y),
            beta=mixture.beta,
            q=_tprs(mixture.prior_z),
            measured=measured,
            worth=_tprs(worth_y),
        )
