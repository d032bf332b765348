"""The one pass over the rows of a fit, after which it needs no engine. Axes: c is the cell and i the row."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fairspec.core.tallies import combine
from fairspec.fitting import holdout
from fairspec.fitting.levels import LevelTally
from fairspec.fitting.problem import Problem
from fairspec.methods.deciders import by_bin
from fairspec.repair.fingerprint import FittedRows, Trace, Tracer
from fairspec.repair.rounding import Rounding
from fairspec.repair.rows import Rows, concatenate
from fairspec.sources.local import hold


@dataclass(frozen=True)
class HeldRows:
    """Each of `pieces` is within one bin of the first input, and sorted by fold. Every row has a `person_i`.

    With a `rounding`, a row stands for all the people of one cell, fold and level of the score.
    """

    pieces: Sequence[Rows]
    rounding: Rounding | None
    fitted_rows: FittedRows


def read_rows(problem: Problem) -> HeldRows:
    view, seed, folds = problem.view, problem.policy.repair.seed, problem.folds
    stream, probabilities = view.rows.stream(problem.binder.source), view.reading.probabilities
    tracer = Tracer.new(problem.cells.rows_c[problem.strata.among_c].sum())
    # People can be counted together if their cell and one number are all that a decision or a rule reads of them.
    countable = len(problem.labels) == 2 and problem.policy.repair.sees is None and not view.chances.fields
    if not (countable and problem.calibrated):
        batches, traces = zip(*stream.brought_here().gather(lambda rows: (rows, tracer(rows))))
        return HeldRows(_in_folds(problem, batches), None, tracer.fitted(traces))

    by_id = problem.binder.data.id is not None

    def count(rows: Rows) -> tuple[LevelTally, Trace]:
        fold_i = np.zeros(len(rows), np.intp)
        if folds and rows.person_i is not None:
            fold_i = holdout.blocks(rows.person_i, seed, folds)
        return LevelTally.of(rows, fold_i, probabilities), tracer(rows)

    tallies, traces = zip(*stream.gather(count))
    tally = LevelTally.added(tallies)
    counted = tally.rows(len(view.reading.scores.labels), np.array(view.rows.splitter.inputs))
    pieces = _in_folds(problem, [counted if by_id else replace(counted, fold_i=None)])
    return HeldRows(pieces, tally.rounding, tracer.fitted(traces))


def _in_folds(problem: Problem, pieces: Sequence[Rows]) -> list[Rows]:
    seed, folds = problem.policy.repair.seed, problem.folds
    if pieces[0].count_i is not None:  # these are dealt out a whole piece at a time
        whole = concatenate(pieces)
        piece_i = problem.view.rows.splitter.piece_c[whole.cell_i].astype(np.intp)
        pieces = [whole.take(own) for _, own in by_bin(piece_i)]
    if pieces[0].count_i is not None or pieces[0].person_i is None:
        pieces = _identified(problem, pieces)

    def deal(rows: Rows) -> Rows:
        if rows.fold_i is not None:
            return rows.take(np.argsort(rows.fold_i, kind="stable"))
        return holdout.dealt(rows, seed, folds) if folds else rows

    return list(hold(list(pieces)).gather(deal))


def _identified(problem: Problem, pieces: Sequence[Rows]) -> list[Rows]:
    """Tell people apart by what the fit reads of them. How the cells are numbered depends on their spelling."""
    outcome_c = problem.labelled.outcome_c
    kind_c, _ = combine([*problem.strata.stratum_pc, *([] if outcome_c is None else [outcome_c])], len(problem.cells))

    def content(rows: Rows) -> np.ndarray:
        amounts = [amount for amount in (rows.count_i, rows.weight_i, rows.chance_vi) if amount is not None]
        columns = [kind_c[rows.cell_i], *rows.score_ki, *rows.bin_ji]
        return holdout.content([*columns, *(column for amount in amounts for column in np.atleast_2d(amount))])

    content_i = np.concatenate(list(hold(list(pieces)).gather(content)))
    person_i = holdout.persons(content_i, np.concatenate([rows.cell_i for rows in pieces]))
    ends = np.cumsum([len(rows) for rows in pieces])
    return [replace(rows, person_i=own_i) for rows, own_i in zip(pieces, np.split(person_i, ends[:-1]))]
