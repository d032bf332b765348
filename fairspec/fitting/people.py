"""The people of a problem, held ready: their folds, a sample of them, and the population of each training set.

Axes: c is the cell, s the stratum, y the outcome and i the row.
"""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from fairspec.core.tables import FloatArray
from fairspec.core.tallies import Sum, Tally
from fairspec.data.names import BLANK, index_of
from fairspec.fitting import holdout
from fairspec.fitting.calibration import calibrate
from fairspec.fitting.counts import Preparation
from fairspec.fitting.population import RowPopulation
from fairspec.fitting.problem import Problem
from fairspec.fitting.rows import HeldRows, read_rows
from fairspec.methods.postprocessors import Examples
from fairspec.repair import draws
from fairspec.repair.calibration import Scale, Scorer
from fairspec.repair.rows import Rows, concatenate
from fairspec.sources.local import hold

SAMPLE_ROWS = 40_000
_LEAST_STRATUM_SAMPLE = 2_000
_WORTH_SAMPLING = 2  # with fewer rows than this many samples, all of them are the sample
_WORTH_LEADING = 4  # with fewer than this many, a search on the sample costs more than it saves
_PARTS_OF_A_COUNT = 10  # so that a method can hold some of a row's people out


def _draws(rows: Rows, seed: int, use: draws.Use) -> FloatArray:
    assert rows.person_i is not None
    return draws.draws(rows.person_i, seed, use)


def split(pieces: Iterable[Rows], fold: int | None, held_out: bool = False) -> list[Rows]:
    """Return the rows that are not in a fold, or else those that are `held_out` in it. With no fold, return all."""
    if fold is None:
        return list(pieces)
    found: list[Rows] = []
    for rows in pieces:
        assert rows.fold_i is not None
        start, end = np.searchsorted(rows.fold_i, np.array([fold, fold + 1], np.int8))
        parts = [slice(start, end)] if held_out else [slice(start), slice(end, None)]
        found += filter(len, map(rows.take, parts))
    return found


def _joined(pieces: Iterable[Rows], piece_c: np.ndarray) -> list[Rows]:
    """Return one piece for each bin of the first input."""
    ordered = sorted(filter(len, pieces), key=lambda rows: piece_c[rows.cell_i[0]])
    return [concatenate(list(own)) for _, own in itertools.groupby(ordered, lambda rows: piece_c[rows.cell_i[0]])]


@dataclass(frozen=True, eq=False)
class People:
    """`sample` has a piece for each bin of the first input. `chance_c` is a row's chance of being in it."""

    problem: Problem
    rows: HeldRows
    sample: Sequence[Rows]
    chance_c: FloatArray

    @cached_property
    def scorer(self) -> Scorer:
        """Before any calibration."""
        reading, labels = self.problem.view.reading, self.problem.labels
        lone = index_of(reading.scores.labels[0], labels) if len(reading.scores.labels) == 1 else None
        if reading.probabilities:
            return Scorer(len(labels), lone, None)
        rows = concatenate(self.sample)
        order = np.argsort(rows.score_ki[0])
        people_i = np.ones(len(rows)) if rows.count_i is None else rows.count_i[order]
        places = np.searchsorted(np.cumsum(people_i), np.array([0.05, 0.5, 0.95]) * people_i.sum())
        low, centre, high = rows.score_ki[0, order[places]]
        return Scorer(len(labels), lone, Scale(centre=float(f"{centre:.4g}"), spread=float(f"{high - low:.4g}") or 1.0))

    @cached_property
    def _amounts(self) -> tuple[FloatArray, FloatArray]:
        """Each cell's sums of weights and of their squares. All of a person's rows count as one heavy row."""
        cells, terms = self.problem.cells, self.problem.binder.amounts.terms()
        persons = cells.tally.persons
        persons = persons and persons.renamed(terms)
        tally = Tally({}, {name: cells.sum(term) for name, term in terms.items()}, persons)
        return tally.sums[Sum.WEIGHT], tally.square_by_person(self.problem.strata.among_c.astype(np.intp))

    @cached_property
    def typical_sy(self) -> FloatArray:
        """The mean square weight of a person over the mean weight."""
        problem = self.problem
        strata, outcome_c = problem.strata, problem.labelled.outcome_c
        chosen = [
            strata.among_c if outcome_c is None else np.isin(outcome_c, [y, BLANK]) for y in range(len(problem.labels))
        ]
        weight_sy, square_sy = (
            np.array([strata.sums(amount_c * some_c, power) for some_c in chosen]).T
            for power, amount_c in enumerate(self._amounts, 1)
        )
        overall_s = square_sy.sum(axis=1, keepdims=True) / weight_sy.sum(axis=1, keepdims=True).clip(min=1e-9)
        typical_sy = np.divide(square_sy, weight_sy, out=overall_s * np.ones(len(chosen)), where=weight_sy > 0)
        return typical_sy.astype(np.float32).astype(float)  # an engine may sum weights in any order

    @cached_property
    def unit(self) -> float:
        """A power of two near a typical row's weight."""
        cells, among_c = self.problem.cells, self.problem.strata.among_c
        mean = self.problem.binder.amounts.weight_c(cells)[among_c].sum() / cells.rows_c[among_c].sum()
        return float(2 ** np.round(np.log2(mean)))

    def _calibrated(self, sample: Sequence[Rows], outcome_c: np.ndarray) -> Scorer:
        problem, rows = self.problem, concatenate(sample or self.sample)
        if (known_i := outcome_c[rows.cell_i] != BLANK).any() and not known_i.all():
            rows = rows.take(np.flatnonzero(known_i))
        weight_s, square_s = map(problem.strata.sums, self._amounts)
        typical_i = (square_s / weight_s).astype(np.float32)[problem.strata.stratum_pc[0, rows.cell_i]]
        weight_i = (1.0 if rows.mass_i is None else rows.mass_i) / typical_i * (outcome_c[rows.cell_i] != BLANK)
        if problem.policy.repair.sees is not None:  # one calibration must not lean to the groups that are sampled more
            weight_i *= self.chance_c[rows.cell_i].min() / self.chance_c[rows.cell_i]
            return calibrate(self.scorer, rows, outcome_c[rows.cell_i], weight_i, ())
        bins_j = [len(entry.input.bins) for entry in problem.view.entries]
        return calibrate(self.scorer, rows, outcome_c[rows.cell_i], weight_i, bins_j)

    def shipped(self, scorer: Scorer) -> Scorer:
        """Return a scorer for new people. If the fitted scores were rounded, theirs must be too."""
        if scorer.calibration is None or self.rows.rounding is None:
            return scorer
        return replace(scorer, calibration=scorer.calibration.model_copy(update={"digits": self.rows.rounding.digits}))

    def example_rows(self, fold: int | None) -> Rows:
        """Return the rows of a training set's `Examples`."""
        rows = concatenate(split(self.sample, fold))
        return rows if rows.count_i is None else holdout.dealt(rows, self.problem.policy.repair.seed, _PARTS_OF_A_COUNT)

    def _examples(self, fold: int | None, preparation: Preparation, mass_sy: FloatArray) -> Examples:
        rows = self.example_rows(fold)
        scored, chance_i = preparation(rows), self.chance_c[rows.cell_i]
        draw_i = _draws(rows, self.problem.policy.repair.seed, draws.Use.METHOD)
        if rows.count_i is not None and rows.fold_i is not None:
            draw_i = (draw_i + rows.fold_i / _PARTS_OF_A_COUNT) % 1
        weight_i = (1.0 if rows.mass_i is None else rows.mass_i) / chance_i
        inputs = replace(scored.inputs, bin_ji=rows.bin_ji.astype(np.intp))
        return Examples(inputs, scored.outcome_yi, scored.member_si.tocsr(), weight_i, draw_i, mass_sy, chance_i)

    def training(self, fold: int | None, calibrated: bool) -> RowPopulation:
        """Return all the people, or all but one fold, ready to be counted: by outcomes, if `calibrated`."""
        problem = self.problem
        sample = _joined(split(self.sample, fold), problem.view.rows.splitter.piece_c)
        outcome_c = problem.labelled.outcome_c if calibrated else None
        scorer = self.scorer if outcome_c is None else self._calibrated(sample, outcome_c)
        preparation = Preparation(scorer, outcome_c, problem.strata, self.unit)
        sampled = self.chance_c.min() < 1
        pieces = list(hold(split(self.rows.pieces, fold) if sampled else sample).gather(preparation))
        leads = sampled and sum(map(len, self.rows.pieces)) > _WORTH_LEADING * SAMPLE_ROWS
        few = list(map(preparation, sample)) if leads else None
        examples = partial(self._examples, fold, preparation)
        return RowPopulation(problem.labels, problem.inputs, pieces, preparation, self.typical_sy, examples, few)


def people_of(problem: Problem) -> People:
    held, seed = read_rows(problem), problem.policy.repair.seed
    rows_c = sum(np.bincount(rows.cell_i, minlength=len(problem.cells)) for rows in held.pieces)
    chance_c = _chances(problem, np.asarray(rows_c))

    def some(rows: Rows) -> Rows:
        return rows.take(np.flatnonzero(_draws(rows, seed, draws.Use.SAMPLE) < chance_c[rows.cell_i]))

    drawn = hold(list(held.pieces)).gather(some) if chance_c.min() < 1 else held.pieces
    sample = list(map(_in_order, _joined(drawn, problem.view.rows.splitter.piece_c)))
    return People(problem, held, sample, chance_c)


def _chances(problem: Problem, rows_c: FloatArray) -> FloatArray:
    """Return each cell's chance of being sampled: enough for its rarest stratum."""
    strata = problem.strata
    rows_s, chance_c = strata.sums(rows_c), np.zeros(len(rows_c))
    for stratum_c in strata.stratum_pc:
        wanted = max(_LEAST_STRATUM_SAMPLE, SAMPLE_ROWS / len(np.unique(stratum_c[strata.among_c])))
        chance_c = np.maximum(chance_c, wanted / rows_s[stratum_c])
    chance_c = np.where(strata.among_c, chance_c.clip(max=1), 1)
    return chance_c if rows_c.sum() > _WORTH_SAMPLING * (rows_c @ chance_c) else np.ones(len(rows_c))


def _in_order(rows: Rows) -> Rows:
    """Sort rows by their content, so that sums over them do not depend on the engine or the file's order."""
    assert rows.person_i is not None
    order = np.argsort(rows.person_i)
    if not np.diff(rows.person_i[order]).all():  # sorting by several keys is many times slower
        order = np.lexsort([rows.cell_i, *rows.bin_ji, rows.score_ki[0], rows.person_i])
    return rows.take(order if rows.fold_i is None else order[np.argsort(rows.fold_i[order], kind="stable")])
