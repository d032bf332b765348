"""What a repair does to some people: those it was fitted on, or a fold that it was not.

Axes: c is the cell, z the decision, t a term of `Chances` and x any amount.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from fairspec.applying.splitting import CellSums, add_up
from fairspec.audit.decisions import Shared
from fairspec.binding.names import BLANK, index_of
from fairspec.core.brackets import ROUNDING
from fairspec.core.solving import SolverError
from fairspec.core.tables import FloatArray
from fairspec.decide.rows import Rows
from fairspec.diagnostics import NoRepairError
from fairspec.fitting.counts import BY_SCORES, Preparation
from fairspec.fitting.lp.model import Requirement
from fairspec.fitting.people import People, split
from fairspec.fitting.problem import Problem
from fairspec.fitting.trainer import Trainer
from fairspec.language.settings import RepairSettings
from fairspec.methods.deciders import Decider, certain
from fairspec.methods.tilting import decide
from fairspec.sources.local import hold


@dataclass(frozen=True)
class Trial:
    """Sums by cell and term: of each decision before, of each after, and of who is changed, is left to chance, and
    gains a favourable label."""

    problem: Problem
    total_ctx: FloatArray
    scored_ksyz: FloatArray | None = None
    """After a fit on scores alone, the counts by scores of the people it was fitted on: before, and after."""

    @classmethod
    def pooled(cls, trials: Sequence[Self]) -> Self:
        return cls(trials[0].problem, np.sum([one.total_ctx for one in trials], axis=0))

    @property
    def before(self) -> Shared:
        labels = self.problem.labels
        return self.problem.view.chances.shared(labels, self.total_ctx[:, :, : len(labels)])

    @property
    def after(self) -> Shared:
        labels = self.problem.labels
        return self.problem.view.chances.shared(labels, self.total_ctx[:, :, len(labels) : 2 * len(labels)])


def favourable(problem: Problem) -> list[int]:
    return [index_of(label, problem.labels) for label in problem.policy.favourable]


def trial(people: People, fold: int | None, preparation: Preparation, decider: Decider) -> Trial:
    """Try a repair on one fold, or on everyone."""
    problem, chances = people.problem, people.problem.view.chances
    labels, before_c, good = len(problem.labels), problem.labelled.before_c, favourable(problem)
    scorer, by_scores = preparation.scorer, preparation.outcome_c is None and fold is None
    # A score that is no probability has no highest until it is calibrated.
    unrepaired = people.scorer if problem.view.reading.probabilities else scorer

    def summarise(rows: Rows) -> tuple[CellSums, list[tuple[slice, FloatArray]]]:
        scored = preparation(rows)
        if before_c is None:
            own = scored.inputs if unrepaired is scorer else unrepaired(rows.score_ki, rows.bin_ji)
            before_i = decide(np.eye(labels), own.score_yi)
        else:
            before_i = before_c.astype(np.uint8)[rows.cell_i]
        after_zi = decider.probabilities(scored.inputs)
        # Splitting each cell by the decision before gives the other figures for nothing.
        parted = replace(rows, cell_i=rows.cell_i * labels + before_i)
        split_n, total_nx = chances.sums(parted, [*after_zi, after_zi.max(axis=0) < 1 - ROUNDING])
        after_ntz, randomised_nt1 = np.split(total_nx.reshape(len(split_n), chances.size, -1), [labels], axis=2)
        was_n1z = np.eye(labels)[split_n % labels, None]
        changed_nt = (after_ntz * (1 - was_n1z)).sum(axis=2)
        gained_nt = after_ntz[:, :, good].sum(axis=2) * (1 - was_n1z[:, :, good].sum(axis=2))
        before_ntz = was_n1z * after_ntz.sum(axis=2, keepdims=True)
        figures = np.dstack([before_ntz, after_ntz, changed_nt, randomised_nt1, gained_nt])
        both = (certain(before_i, labels), after_zi) if by_scores else ()
        return (split_n // labels, figures.reshape(len(split_n), -1)), [scored.tally(one, True) for one in both]

    parts = list(hold(split(people.rows.pieces, fold, held_out=True)).gather(summarise))
    total_cx = add_up((sums for sums, _ in parts), (len(problem.cells), chances.size * (2 * labels + 3)))
    scored_ksyz = np.zeros((2, problem.strata.size, labels, labels))
    for k, (strata, counts) in (pair for _, both in parts for pair in enumerate(both)):
        scored_ksyz[k, strata] += counts[BY_SCORES] * preparation.unit
    return Trial(problem, total_cx.reshape(len(total_cx), chances.size, -1), scored_ksyz if by_scores else None)


def cross_validate(
    people: People,
    settings: RepairSettings,
    variants: Sequence[Sequence[Requirement]],
    drafts: bool = False,
    caution: float = 1.0,
) -> list[list[Trial]]:
    """Return the trials of each set of requirements. A fold in which they cannot be solved has none.

    `caution` is the share of the margin that the repair of everyone keeps, so that the folds try what ships.
    """
    problem, context = people.problem, people.problem.auditor.context
    trials: list[list[Trial]] = [[] for _ in variants]
    for fold in range(problem.folds):
        if not split(people.sample, fold):
            continue
        stage = f"fold {fold + 1} of {settings.folds}"
        staged = replace(context, progress=lambda message, stage=stage: context.progress(f"{stage}, {message}"))  # type: ignore[misc]
        population = people.training(fold, calibrated=settings.calibration != "none")
        trainer = Trainer(problem, settings, population, staged)
        for found, requirements in zip(trials, variants):
            try:
                trainer.solve(requirements, insist=False, most_caution=caution)
            except (NoRepairError, SolverError):
                continue
            held_out = trial(people, fold, population.preparation, trainer.decider(drafts))
            if held_out.total_ctx.any():
                found.append(held_out)
    return trials


def utility(problem: Problem, decisions: Shared) -> float | None:
    """Return the utility for each person whose outcome is known."""
    if (outcome_c := problem.labelled.outcome_c) is None:
        return None
    known, weight_cz = np.flatnonzero(outcome_c != BLANK), decisions.weight_cz
    everyone = weight_cz[known].sum()
    return (
        float(weight_cz[known, outcome_c[known]] @ problem.utility_y[outcome_c[known]] / everyone) if everyone else None
    )


def mean_and_error(values: Sequence[float | None]) -> tuple[float | None, float | None]:
    """Return the mean over folds, and its standard error.

    Each fold is measured alone. Pooling the folds would flatter a repair: what one fold's luck adds to a
    gap, it takes from the others' through their fits, so the pooled gap is just the one that was aimed at.
    """
    known = [value for value in values if value is not None and np.isfinite(value)]
    error = float(np.std(known, ddof=1) / np.sqrt(len(known))) if known[1:] else None
    return (float(np.mean(known)) if known else None), error
