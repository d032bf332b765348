"""A repair's expected decisions, for a check to judge. Axes: c is the cell and z the decision."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from itertools import chain, compress
from typing import Any

import numpy as np

from fairspec.audit.decisions import Shared
from fairspec.audit.plan import Question
from fairspec.audit.scopes import scopes
from fairspec.audit.verdict import queries_of
from fairspec.core.expressions import Expr
from fairspec.core.queries import Query
from fairspec.core.tables import BoolArray, FloatArray
from fairspec.core.text import fold
from fairspec.data.binder import Binder
from fairspec.data.cells import Cells
from fairspec.data.scores import score_columns
from fairspec.diagnostics import error, listing
from fairspec.guards.table import OTHER_SCORES
from fairspec.language.policy import Policy
from fairspec.language.words import span_of
from fairspec.methods.deciders import Decider
from fairspec.repair import fingerprint
from fairspec.repair.batches import CellSums, RowReader, add_up, signed
from fairspec.repair.bound import BoundRepair
from fairspec.repair.calibration import Scorer
from fairspec.repair.chances import Chances
from fairspec.repair.file import RepairFile
from fairspec.repair.ids import Ids
from fairspec.repair.protection import refuse_protected, refuse_protected_copies
from fairspec.repair.readers import columns_read
from fairspec.repair.rows import Rows


@dataclass(frozen=True)
class RowShares:
    """The probability of each decision, row by row. It travels to Spark's workers."""

    reader: RowReader
    scorer: Scorer
    decider: Decider

    @property
    def fields(self) -> Mapping[str, Expr]:
        return self.reader.fields

    def shares(self, batch: Any) -> FloatArray:
        """Return shape (z, i) for a batch of the `fields`. A row that no rule counts has zeros."""
        share_zi = np.zeros((self.scorer.labels, len(batch)))
        for rows in self.reader.splitter(batch):
            share_zi[:, rows.place_i] = self.decider.probabilities(self.scorer(rows.score_ki, rows.bin_ji))
        return share_zi


@dataclass(frozen=True)
class Expectation:
    """`answers` has the cells of each question. `decisions` are for the `cells` that most of them share."""

    answers: list[list[Cells]]
    cells: Cells
    decisions: Shared
    rows: RowShares
    on_fitted_rows: bool

    def decide(self, cells: Cells, among_c: BoolArray) -> Shared:
        """A search has cells of its own, whose last key tells them apart."""
        if cells is self.cells:
            return self.decisions
        mark = list(cells.tally.axes)[-1]
        places = {value: c for c, value in enumerate(cells.codes(mark).tolist())}
        weight_cz = np.zeros((len(cells), len(self.decisions.labels)))
        np.add.at(weight_cz, [places[value] for value in self.cells.codes(mark).tolist()], self.decisions.weight_cz)
        return Shared(self.decisions.labels, weight_cz)


def _queries(questions: Sequence[Question], keys: Sequence[Expr]) -> list[list[Query]]:
    """Return one query in which each row can be found, and then those of each question.

    That query has these keys too. It answers every question that judges the repair, unless it is a search.
    """
    own = [queries_of(question, ()) for question in questions]
    deciding = list(map(_judges_the_repair, questions))
    mains = [queries[0] for queries in compress(own, deciding)]
    crossed = questions[0].binder.query(
        [*(key for query in mains for key in query.by), *keys], [term for query in mains for term in query.sums]
    )
    followed = tuple(dict.fromkeys(term for query in mains for term in query.followed or ()))
    crossed = signed(replace(crossed, followed=followed or crossed.followed))
    return [
        [crossed],
        *([crossed] if judges and not queries[1:] else queries for queries, judges in zip(own, deciding)),
    ]


def _run(binder: Binder, asked: Sequence[Sequence[Query]]) -> list[list[Cells]]:
    every = list(dict.fromkeys(chain(*asked)))
    found = dict(zip(every, binder.cells(every)))
    return [[found[query] for query in queries] for queries in asked]


def answer(questions: Sequence[Question], keys: Sequence[Expr]) -> tuple[Cells, list[list[Cells]]]:
    """Return the cells in which each row can be found, which have these keys too; and those of each question."""
    (cells,), *answers = _run(questions[0].binder, _queries(questions, keys))
    return cells, answers


def _judges_the_repair(question: Question) -> bool:
    return question.needs_decisions and question.judges_model


def amounts_of(binder: Binder, ids: Ids | None) -> dict[str, Expr | None]:
    amounts = binder.amounts
    return {
        "person": ids.person if ids else None,
        "people": amounts.count and amounts.people,
        "weight": amounts.weight and amounts.each,
    }


def expect(file: RepairFile, questions: Sequence[Question], today: date) -> Expectation:
    policy, binder = questions[0].policy, questions[0].binder
    _refuse_another_model(file, policy, binder)
    bound, decider = BoundRepair.of(file, binder.source, binder.data.accept, binder), file.decider.restored
    drawn_from = [file.id] if file.id and decider.randomised else []
    refuse_protected(policy, binder.source.columns, [*columns_read(file), *file.reasons, *drawn_from])
    refuse_protected_copies(policy, file.summary.get("copies", {}))
    (cells,), *answers, mixes = _run(binder, [*_queries(questions, bound.keys), bound.mix.queries])
    counted = (s.counted_c for q in questions if _judges_the_repair(q) for s in scopes(q, cells, today))
    among_c: BoolArray = np.logical_or.reduce([~cells.all_c, *counted])
    chances, bins = Chances.of(questions), bound.vet(cells, among_c, mixes)
    reader = RowReader.located(bound.reading, cells, among_c, bins, chances.fields, **amounts_of(binder, bound.ids))
    scorer, tracer = file.scorer, fingerprint.Tracer.like(file.fitted_rows, cells.rows_c[among_c].sum())

    def summarise(rows: Rows) -> tuple[CellSums, fingerprint.Trace]:
        return chances.sums(rows, list(decider.probabilities(scorer(rows.score_ki, rows.bin_ji)))), tracer(rows)

    parts = list(reader.stream(binder.source).gather(summarise))
    total_cx = add_up((sums for sums, _ in parts), (len(cells), chances.size * len(file.labels)))
    decisions = chances.shared(file.labels, total_cx.reshape(len(cells), chances.size, -1))
    were_fitted = fingerprint.were_fitted([trace for _, trace in parts], file.fitted_rows)
    if file.fitted_rows.are_tied and file.profile and (people_be := bound.mix.by_score(mixes)) is not None:
        were_fitted |= fingerprint.too_alike(np.array(file.profile.people, float).ravel(), people_be.ravel())
    return Expectation(answers, cells, decisions, RowShares(reader, scorer, decider), were_fitted)


def _refuse_another_model(file: RepairFile, policy: Policy, binder: Binder) -> None:
    """A report would seem to be about the policy's model, and be about the repair's."""
    data = binder.data
    if data.is_totals or isinstance(data.count, dict):
        raise error("no-scores", "a repair decides on each person's scores, and totals have none")
    if stray := [label for label in file.labels if policy.labels and fold(label) not in map(fold, policy.labels)]:
        raise error("unknown-label", f"the repair decides {listing(stray)}, which the policy's `labels` do not have")
    if data.scores is not None:
        named = {fold(label): fold(name) for label, name in score_columns(binder.source, data.scores, None).items()}
        shared = [(named[fold(label)], fold(name)) for label, name in file.scores.items() if fold(label) in named]
        if not shared or any(mine != theirs for mine, theirs in shared):
            mine, theirs = listing(named.values()), listing(file.scores.values())
            message = f"the policy's scores are {mine}, and the repair's are {theirs}"
            hint = "a repair holds only for its own model's scores: name those in `data`, or fit again"
            raise error(OTHER_SCORES.name, message, span_of(data.scores), hint)
