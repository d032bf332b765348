"""The labels of a fit, and which of them each cell has: as its outcome, and as its decision before the repair."""

from dataclasses import dataclass
from datetime import date
from typing import Self

import numpy as np

from fairspec.core.expressions import Expr, first_of, total
from fairspec.core.queries import Query
from fairspec.core.tables import BoolArray, IntArray
from fairspec.core.text import fold
from fairspec.data.binder import Binder, names_in
from fairspec.data.cells import Cells
from fairspec.data.conditions import Test
from fairspec.data.names import BLANK, Named
from fairspec.data.scores import Scores
from fairspec.data.variables import Variable
from fairspec.diagnostics import InputError, error, listing
from fairspec.language.conditions import Argmax, Comparison, Logic
from fairspec.language.words import Word, span_of
from fairspec.repair.readers import keys_of

_ADDING_ERROR = 1e-6


@dataclass(frozen=True)
class Labelled:
    """`outcome_c` is `BLANK` where it is not known. Without `before_c`, the highest score stands in for it."""

    labels: tuple[str, ...]
    known_c: BoolArray
    outcome_c: IntArray | None
    before_c: IntArray | None


@dataclass(frozen=True)
class Labeller:
    """`known` holds where nothing that the outcome reads is blank. Under `outcome_delay`, it must also be dated
    `last_day` or earlier."""

    binder: Binder
    scores: Scores
    outcome: Variable | None
    known: Test | None
    prediction: Variable | None
    last_day: int | None = None

    @classmethod
    def of(cls, binder: Binder, today: date) -> Self:
        data, scores = binder.data, binder.scores()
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
        last_day = today.toordinal() - data.outcome_delay if data.outcome_delay else None
        known = binder.test(Logic("and", filled))
        return cls(binder, scores, binder.labeller(data.outcome), known, prediction, last_day)

    @property
    def keys(self) -> tuple[Expr, ...]:
        time = None if self.last_day is None else self.binder.time
        keys = keys_of(self.scores, self.outcome, self.known, self.prediction, time)
        return (*keys, self._exceeds_one) if self._has_pattern else keys

    def known_c(self, cells: Cells) -> BoolArray:
        """Return the cells whose outcome is known: all of them, if the data has no outcomes to lack."""
        if not (self.known and self.outcome):
            return cells.all_c
        known_c = self.known.bounds(cells)[1] | (self.outcome.peek(cells).code_c != BLANK)
        if self.last_day is not None:
            known_c &= self.binder.time.read(cells, known_c & self.binder.kept_c(cells)) <= self.last_day
        return known_c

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

    @property
    def _has_pattern(self) -> bool:
        """Whether a pattern alone says what the labels are, and they are several."""
        return not self.binder.labels and isinstance(self.binder.data.scores, str) and len(self.scores.labels) > 2

    @property
    def _exceeds_one(self) -> Expr:
        return first_of(total(self.scores.numbers) <= 1 + _ADDING_ERROR)

    def refuse_stray_score(self, cells: Cells) -> None:
        """A pattern can match a column that is no label's, such as `p_value`. The others then sum to 1 without it."""
        if not self._has_pattern or cells.rows_c @ cells.codes(self._exceeds_one) <= cells.rows_c.sum() / 2:
            return
        scores, source = self.scores, self.binder.source
        excess = total(scores.numbers) - 1
        without = [abs(excess - number) for number in scores.numbers]
        (tally,) = source.run([Query.of([], [abs(excess), *without])])
        for label, column, left in zip(scores.labels, scores.columns, without):
            if 0 < tally.sums[abs(excess)].sum() >= 2 * tally.sums[left].sum():
                problem = "fits the pattern of the scores, and the others sum to 1 without it"
                hint = f"declare `labels`, with `{label}` among them only if it is one"
                span = span_of(self.binder.data.scores)
                raise error("bad-score", f"{source.name}: column `{column.name}` {problem}", span, hint)
