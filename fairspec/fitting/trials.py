"""What a repair does to some people: those it was fitted on, or a fold that it was not.

Axes: c is the cell, z the decision, t a term of `Chances` and x any amount.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from fairspec.audit.decisions import Shared
from fairspec.core.brackets import ROUNDING
from fairspec.core.linear_programs import SolverError
from fairspec.core.tables import FloatArray
from fairspec.data.names import BLANK, index_of
from fairspec.diagnostics import NoRepairError
from fairspec.fitting.counts import BY_SCORES, Preparation
from fairspec.fitting.lp.model import Requirement
from fairspec.fitting.people import People, split
from fairspec.fitting.problem import Problem
from fairspec.fitting.trainer import Trainer
from fairspec.fitting.utility import per_person
from fairspec.language.settings import RepairSettings
from fairspec.methods.deciders import Decider, certain
from fairspec.methods.tilting import decide
from fairspec.repair.batches import CellSums
from fairspec.repair.rows import Rows
from fairspec.sources.local import hold

Variant = tuple[Sequence[Requirement], float]
"""What to meet, and the share of the margin that the repair of everyone keeps, so that the folds try what ships."""


@dataclass(frozen=True)
class Trial:
    """Sums by cell and term, of each decision before and after the repair, and of those whose decision it changes,
    leaves to chance, or turns into a favourable one."""

    problem: Problem
    before_ctz: FloatArray
    after_ctz: FloatArray
    changed_ct: FloatArray
    randomised_ct: FloatArray
    gained_ct: FloatArray
    scored_before_syz: FloatArray | None = None
    scored_after_syz: FloatArray | None = None
    """After a fit on scores alone, the counts by scores of the people it was fitted on."""

    @classmethod
    def pooled(cls, trials: Sequence[Self]) -> Self:
        names = "before_ctz", "after_ctz", "changed_ct", "randomised_ct", "gained_ct"
        return cls(trials[0].problem, *(np.sum([getattr(one, name) for one in trials], axis=0) for name in names))

    @property
    def before(self) -> Shared:
        return self.problem.view.chances.shared(self.problem.labels, self.before_ctz)

    @property
    def after(self) -> Shared:
        return self.problem.view.chances.shared(self.problem.labels, self.after_ctz)


def favourable(problem: Problem) -> list[int]:
    return [index_of(label, problem.labels) for label in problem.policy.favourable]


def trial(people: People, fold: int | None, preparation: Preparation, decider: Decider) -> Trial:
    """Try a repair on one fold, or on everyone."""
    problem, chances = people.problem, people.problem.view.chances
    labels, before_c = len(problem.labels), problem.labelled.before_c
    by_scores = preparation.outcome_c is None and fold is None
    # A score that is no probability has no highest until it is calibrated.
    unrepaired = people.scorer if problem.view.reading.probabilities else preparation.scorer

    def summarise(rows: Rows) -> tuple[CellSums, list[tuple[slice, FloatArray]]]:
        scored = preparation(rows)
        if before_c is None:
            own = scored.inputs if unrepaired is preparation.scorer else unrepaired(rows.score_ki, rows.bin_ji)
            before_i = decide(np.eye(labels), own.score_yi)
        else:
            before_i = before_c.astype(np.uint8)[rows.cell_i]
        after_zi = decider.probabilities(scored.inputs)
        by_chance_i = after_zi.max(axis=0) < 1 - ROUNDING
        sums = chances.sums(replace(rows, cell_i=rows.cell_i * labels + before_i), [*after_zi, by_chance_i])
        both = (certain(before_i, labels), after_zi) if by_scores else ()
        return sums, [scored.tally(share_zi, scores_too=True) for share_zi in both]

    parts = list(hold(split(people.rows.pieces, fold, held_out=True)).gather(summarise))
    moves = _moves((sums for sums, _ in parts), problem)
    if not by_scores:
        return moves
    scored_ksyz = np.zeros((2, problem.strata.size, labels, labels))
    for _, both in parts:
        for scored_syz, (strata, counts) in zip(scored_ksyz, both):
            scored_syz[strata] += counts[BY_SCORES] * preparation.unit
    return replace(moves, scored_before_syz=scored_ksyz[0], scored_after_syz=scored_ksyz[1])


def _moves(parts: Iterable[CellSums], problem: Problem) -> Trial:
    """Add up sums that were made for each cell and decision before. The last sum is of who is left to chance."""
    labels, terms = len(problem.labels), problem.view.chances.size
    places, sums = map(np.concatenate, zip(*parts, (np.zeros(0, np.intp), np.zeros((0, terms * (labels + 1))))))
    cell_n, before_n = np.divmod(places, labels)
    sum_ntx = sums.reshape(len(places), terms, labels + 1)
    after_ntz = sum_ntx[:, :, :-1]
    was_n1z = np.eye(labels)[before_n, None]
    good_z = np.isin(np.arange(labels), favourable(problem))

    def by_cell(amount_n: FloatArray) -> FloatArray:
        total_c = np.zeros((len(problem.cells), *amount_n.shape[1:]))
        np.add.at(total_c, cell_n, amount_n)
        return total_c

    return Trial(
        problem,
        before_ctz=by_cell(was_n1z * after_ntz.sum(axis=2, keepdims=True)),
        after_ctz=by_cell(after_ntz),
        changed_ct=by_cell((after_ntz * (1 - was_n1z)).sum(axis=2)),
        randomised_ct=by_cell(sum_ntx[:, :, -1]),
        gained_ct=by_cell((after_ntz @ good_z) * ~good_z[before_n, None]),
    )


def cross_validate(
    people: People, settings: RepairSettings, variants: Sequence[Variant], drafts: bool = False
) -> list[list[Trial]]:
    """Return the trials of each variant. A fold in which one cannot be solved has none."""
    problem, context = people.problem, people.problem.judge.context
    trials: list[list[Trial]] = [[] for _ in variants]
    for fold in range(problem.folds):
        if not split(people.sample, fold):
            continue
        stage = f"fold {fold + 1} of {settings.folds}"
        staged = replace(context, progress=lambda message, stage=stage: context.progress(f"{stage}, {message}"))  # type: ignore[misc]
        population = people.training(fold, calibrated=settings.calibration != "none")
        trainer = Trainer(problem, settings, population, staged)
        for found, (requirements, caution) in zip(trials, variants):
            try:
                trainer.solve(requirements, insist=False, most_caution=caution)
            except (NoRepairError, SolverError):
                continue
            held_out = trial(people, fold, population.preparation, trainer.decider(drafts))
            if held_out.after_ctz.any():
                found.append(held_out)
    return trials


def utility(problem: Problem, decisions: Shared) -> float | None:
    """Return the utility for each person whose outcome is known."""
    if (outcome_c := problem.labelled.outcome_c) is None:
        return None
    count_yz = np.zeros((len(problem.labels), len(problem.labels)))
    np.add.at(count_yz, outcome_c[outcome_c != BLANK], decisions.weight_cz[outcome_c != BLANK])
    return per_person(count_yz, problem.utility_y)


def mean_and_error(values: Sequence[float | None]) -> tuple[float | None, float | None]:
    """Return the mean over folds, and its standard error.

    Each fold is measured alone. Pooling the folds would flatter a repair: what one fold's luck adds to a
    gap, it takes from the others' through their fits, so the pooled gap is just the one that was aimed at.
    """
    known = [value for value in values if value is not None and np.isfinite(value)]
    error = float(np.std(known, ddof=1) / np.sqrt(len(known))) if known[1:] else None
    return (float(np.mean(known)) if known else None), error
