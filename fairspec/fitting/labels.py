"""The labels of a fit, and which of them each cell has: as its outcome, and as its decision before the repair."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from fairspec.applying.reading import keys_of
from fairspec.binding.binder import Binder, names_in
from fairspec.binding.cells import Cells
from fairspec.binding.conditions import Test
from fairspec.binding.names import BLANK, Named
from fairspec.binding.scores import Scores
from fairspec.binding.variables import Variable
from fairspec.core.expressions import Expr
from fairspec.core.numbers import SAMPLED_ROWS
from fairspec.core.tables import BoolArray, IntArray
from fairspec.core.text import fold
from fairspec.diagnostics import InputError, error, listing
from fairspec.language.conditions import Argmax, Comparison, Logic
from fairspec.language.words import Word, span_of


@dataclass(frozen=True)
class Labelled:
    """`outcome_c` is `BLANK` where it is not known. Without `before_c`, the highest score stands in for it."""

    labels: tuple[str, ...]
    known_c: BoolArray
    outcome_c: IntArray | None
    before_c: IntArray | None


@dataclass(frozen=True)
class Labeller:
    """`known` holds where nothing that the outcome reads is blank."""

    binder: Binder
    scores: Scores
    outcome: Variable | None
    known: Test | None
    prediction: Variable | None

    @classmethod
    def of(cls, binder: Binder) -> Self:
        data, scores = binder.data, binder.scores()
        _refuse_stray_score(binder, scores)
        if data.outcome is None:
            return cls(binder, scores, None, None, None)
        filled = tuple(
            Comparison(name, "!=", (Word("blank", "name"),)) for name in dict.fromkeys(names_in(data.outcome))
        )
        own = (
            data.prediction
            and not isinstance(data.prediction, Argmax)
            and all(map(binder.has, names_in(data.prediction)))
        )
        prediction = binder.labeller(data.prediction) if own and data.prediction else None
        return cls(binder, scores, binder.labeller(data.outcome), binder.test(Logic("and", filled)), prediction)

    @property
    def keys(self) -> tuple[Expr, ...]:
        return keys_of(self.scores, self.outcome, self.known, self.prediction)

    def known_c(self, cells: Cells) -> BoolArray:
        """Return the cells whose outcome is known: all of them, if the data has no outcomes to lack."""
        if not (self.known and self.outcome):
            return cells.all_c
        return self.known.bounds(cells)[1] | (self.outcome.peek(cells).code_c != BLANK)

    def read(self, cells: Cells, among_c: BoolArray) -> Labelled:
        known_c = among_c & self.known_c(cells)
        truth = self.outcome.read(cells, known_c) if self.outcome else None
        labels = self._labels(truth.among(known_c) if truth else ())
        outcome_c = self._outcomes(cells, truth, known_c, labels) if truth else None
        return Labelled(labels, self.known_c(cells), outcome_c, self._before(cells, among_c, labels))

    def _before(self, cells: Cells, among_c: BoolArray, labels: tuple[str, ...]) -> IntArray | None:
        """The prediction is only compared with, so blanks in it, or another vocabulary, must not stop a fit."""
        if self.prediction is None:
            return None
        try:
            before_c = self.prediction.read(cells, among_c).recoded(labels)
        except InputError:
            return None
        return None if (before_c[among_c] == BLANK).any() else before_c

    def _labels(self, outcomes: tuple[str, ...]) -> tuple[str, ...]:
        """The scores' labels, spelled as the policy or else the outcomes spell them."""
        if self.binder.labels:
            return tuple(map(str, self.binder.labels))
        chained = list(dict.fromkeys(getattr(self.binder.data.prediction, "labels", ())))
        spelled = {fold(label): label for label in outcomes}
        return tuple(str(spelled.get(fold(label), label)) for label in self.scores.all_labels(outcomes or chained))

    def _outcomes(self, cells: Cells, truth: Named, known_c: BoolArray, labels: tuple[str, ...]) -> IntArray:
        assert self.outcome
        outcome_c = np.where(known_c, truth.recoded(labels), BLANK)
        stray_c = known_c & (outcome_c == BLANK)
        problem = f"has outcomes with no score: {listing(truth.among(stray_c))}"
        cells.refuse(stray_c, "unknown-label", self.outcome.column, problem, f"the scores are for {listing(labels)}")
        return outcome_c


def _refuse_stray_score(binder: Binder, scores: Scores) -> None:
    """A pattern can match a column that is no label's, such as `p_value`. The others then sum to 1 without it."""
    if binder.labels or not isinstance(binder.data.scores, str) or len(scores.labels) < 3:
        return
    rows = [row for row in binder.source.head(scores.numbers, SAMPLED_ROWS) if None not in row]
    score_ki = np.array(rows, float).reshape(-1, len(scores.labels)).T
    excess_i = score_ki.sum(axis=0) - 1
    for label, column, score_i in zip(scores.labels, scores.columns, score_ki):
        if rows and np.abs(excess_i - score_i).sum() <= np.abs(excess_i).sum() / 2:
            problem = "fits the pattern of the scores, and the others sum to 1 without it"
            message = f"{binder.source.name}: column `{column.name}` {problem}"
            hint = f"declare `labels`, with `{label}` among them only if it is one"
            raise error("bad-score", message, span_of(binder.data.scores), hint)
