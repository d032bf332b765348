"""What counts as a right decision. Suffixes: c is the cell, and y a label.

What is right is told by the best evidence that the data has: its *basis*.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, Self

import numpy as np

from fairspec.core.expressions import Expr
from fairspec.core.tables import FloatArray
from fairspec.core.text import fold
from fairspec.data.binder import Binder
from fairspec.data.cells import Cells
from fairspec.data.names import unique
from fairspec.data.scores import Scores
from fairspec.data.variables import Variable
from fairspec.fitting.utility import worth
from fairspec.language.conditions import Argmax, Chain
from fairspec.language.policy import Policy
from fairspec.language.settings import Data
from fairspec.language.words import Word

Basis = Literal["outcomes", "scores", "agreement", "error"]


@dataclass(frozen=True)
class Standard:
    """`data` is that of the current model, and `labels` are those of its decisions: none, if it predicts numbers."""

    basis: Basis
    data: Data
    labels: tuple[str, ...]
    worth_y: FloatArray

    @classmethod
    def of(cls, policy: Policy, binder: Binder) -> Self:
        if any(rule.criterion.needs.value in ("error", "absolute_error") for rule in policy.rules):
            return cls("error", binder.data, (), np.ones(0))
        basis, labels = cls._basis(policy, binder)
        return cls(basis, binder.data, labels, worth(policy, labels))

    @staticmethod
    def _basis(policy: Policy, binder: Binder) -> tuple[Basis, tuple[str, ...]]:
        data = binder.data
        assert data.prediction
        decision, outcome = binder.labeller(data.prediction), data.outcome and binder.labeller(data.outcome)
        scores = binder.scores() if data.scores else None
        (cells,) = binder.cells(
            [binder.query(key for part in (decision, outcome, scores) if part for key in part.keys)]
        )
        kept_c = binder.kept_c(cells)
        given = decision.peek(cells)
        labels = unique(policy.labels or (given.among(kept_c) if isinstance(data.prediction, str) else given.names))
        if outcome and set(map(fold, labels)) & set(map(fold, truths := outcome.peek(cells).among(kept_c))):
            return "outcomes", unique([*labels, *truths])
        scored = scores and set(map(fold, scores.labels)) <= set(map(fold, labels))
        if scores and scored and len(labels) == max(2, len(scores.labels)) and scores.are_probabilities(cells, kept_c):
            return "scores", labels
        return "agreement", labels


@dataclass(frozen=True)
class Truth:
    """A standard, bound to one panel."""

    standard: Standard
    binder: Binder

    def _variable(self, source: Word | Chain | Argmax | None) -> Variable:
        assert source
        scores = self.standard.data.scores
        return self.binder.labeller(source, self.binder.scores(scores) if scores else None)

    @cached_property
    def current(self) -> Variable:
        return self._variable(self.standard.data.prediction)

    @cached_property
    def _truth(self) -> Variable:
        return self._variable(self.standard.data.outcome) if self.standard.basis == "outcomes" else self.current

    @cached_property
    def _scores(self) -> Scores | None:
        return self.binder.scores(self.standard.data.scores) if self.standard.basis == "scores" else None

    @property
    def _weight(self) -> Expr:
        return self.binder.amounts.people * self.binder.amounts.each

    @property
    def keys(self) -> tuple[Expr, ...]:
        return *self.current.keys, *self._truth.keys, *(self._scores.keys if self._scores else ())

    @property
    def sums(self) -> list[Expr]:
        return [self._weight * number for number in self._scores.numbers] if self._scores else []

    def right_cy(self, cells: Cells) -> FloatArray:
        """Return the weight of each cell's people for whom each label is right. It is 0 where nobody knows."""
        labels, kept_c = self.standard.labels, self.binder.kept_c(cells)
        weight_c = self.binder.amounts.weight_c(cells) * kept_c
        if self._scores is None:
            truth_c = self._truth.peek(cells).recoded(labels)
            return (truth_c[:, None] == np.arange(len(labels))) * weight_c[:, None]
        self._scores.validate(cells, kept_c)
        scored = {fold(label): cells.sum(term) * kept_c for label, term in zip(self._scores.labels, self.sums)}
        rest_c = weight_c - sum(scored.values())  # a lone score's other label
        return np.column_stack([scored.get(fold(label), rest_c) for label in labels])
