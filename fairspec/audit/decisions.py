"""The decisions that are judged: a column's, a table of counts', or a repair's expected ones."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Protocol, Self

import numpy as np

from fairspec.core.expressions import Expr
from fairspec.core.queries import Query
from fairspec.core.tables import BoolArray, FloatArray, IntArray
from fairspec.core.text import fold
from fairspec.data.binder import Binder
from fairspec.data.cells import Cells
from fairspec.data.names import Named, is_numeral
from fairspec.data.variables import Category, Variable
from fairspec.diagnostics import error
from fairspec.guards.table import SCORES_AS_LABELS
from fairspec.language.words import spell

_MOST_UNNAMED_CLASSES = 5  # more numerals than this, which no outcome has, are more likely the steps of a score


@dataclass(frozen=True)
class Observed:
    """Everyone in a cell got one label. `variable` is what it was read from."""

    named: Named
    variable: Variable

    @property
    def labels(self) -> tuple[str, ...]:
        return self.named.names

    def take(self, cell_n: IntArray) -> Self:
        return replace(self, named=replace(self.named, code_c=self.named.code_c[cell_n]))


class RowShares(Protocol):
    """How each row is divided among the decisions."""

    @property
    def fields(self) -> Mapping[str, Expr]: ...

    def shares(self, batch: Any) -> FloatArray:
        """Return shape (z, i) for an Arrow batch that has the `fields`."""


@dataclass(frozen=True)
class _CountShares:
    fields: Mapping[str, Expr]

    def shares(self, batch: Any) -> FloatArray:
        count_zi = np.array([batch[name].to_numpy() for name in self.fields], float)
        return count_zi / count_zi.sum(axis=0).clip(min=1)


@dataclass(frozen=True)
class Shared:
    """Each cell's people are divided among the labels. `weight_cz` may be for only some of them, such as a fold."""

    labels: tuple[str, ...]
    weight_cz: FloatArray
    exact: Mapping[Expr, FloatArray] = field(default_factory=dict)
    """Other terms, summed by cell and label like the weight. Inferred groups need them."""
    rows: RowShares | None = None
    """A search needs these."""

    @classmethod
    def even(cls, labels: tuple[str, ...], weight_c: FloatArray) -> Self:
        """Everyone has the same chance of each label."""
        return cls(labels, np.outer(weight_c, np.full(len(labels), 1 / len(labels))))

    def take(self, cell_n: IntArray) -> Self:
        exact = {term: sum_cz[cell_n] for term, sum_cz in self.exact.items()}
        return replace(self, weight_cz=self.weight_cz[cell_n], exact=exact)


Decisions = Observed | Shared


def prediction_of(binder: Binder, policy_name: str) -> Variable | None:
    """Return the reader of the policy's own decisions; None if `count` gives them."""
    data = binder.data
    if isinstance(data.count, dict):
        return None
    if (source := data.label or data.prediction) is None:
        hint = "add `prediction` to `data`, such as `prediction = argmax(scores)`, or use --repair"
        raise error("no-prediction", f"{policy_name} does not say what the model decides", hint=hint)
    return binder.labeller(source)


def read_decisions(binder: Binder, prediction: Variable | None, cells: Cells, among_c: BoolArray) -> Decisions:
    if prediction is None:
        amounts = binder.amounts
        weight_cz = np.column_stack([cells.sum(count * amounts.each) for count in amounts.by_label.values()])
        fields = {f"count{z}": count for z, count in enumerate(amounts.by_label.values())}
        return Shared(tuple(amounts.by_label), weight_cz, rows=_CountShares(fields))
    named = prediction.read(cells, among_c)
    if isinstance(prediction, Category) and prediction.values is None and not binder.data.is_totals:
        numerals = {fold(name) for name in named.among(among_c) if is_numeral(name)}
        if len(numerals) > _MOST_UNNAMED_CLASSES and not numerals <= set(map(fold, outcome_labels(binder))):
            name = spell(prediction.column.name)
            hint = f"cut it with a chain, such as `yes if {name} > median else no`; "
            hint += f"if these are labels, list them in `column {name} {{ values = [...] }}`"
            cells.object_to(among_c, SCORES_AS_LABELS, prediction.column, "seems to hold a score, not labels", hint)
    return Observed(named, prediction)


def outcome_labels(binder: Binder) -> tuple[str, ...]:
    """Return the outcomes anywhere in the data. This takes a pass of its own, so it is only for settling a doubt."""
    if binder.data.outcome is None:
        return ()
    outcome = binder.labeller(binder.data.outcome)
    return outcome.peek(binder.cells([Query.of(outcome.keys)])[0]).names
