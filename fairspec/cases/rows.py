"""The rows of one question, with what a review shows of each. Suffixes: i is the row, and c the cell."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa

from fairspec.audit.decisions import Observed
from fairspec.audit.regressions import regressions
from fairspec.audit.scopes import Scope
from fairspec.core.expressions import Expr, Text
from fairspec.core.queries import Query
from fairspec.core.tables import BoolArray, FloatArray, IntArray
from fairspec.core.tallies import combine
from fairspec.data.binder import Binder
from fairspec.data.variables import Variable
from fairspec.diagnostics import error

_BATCH_ROWS = 1 << 17


@dataclass(frozen=True)
class Rows:
    """Each array has an entry for each row. They are in the order of their `names`, whatever the data's order."""

    cell_i: IntArray
    names: Mapping[str, np.ndarray]
    """What identifies a row: its id, its case, and its number in the file, as far as there are such."""
    numbers: Mapping[str, FloatArray]
    """The controls that are numbers."""
    categories: Mapping[str, np.ndarray]
    """The other controls."""
    value_i: FloatArray | None
    expected_i: FloatArray | None

    def __len__(self) -> int:
        return len(self.cell_i)

    def take(self, chosen: BoolArray | IntArray) -> Self:
        return replace(
            self,
            cell_i=self.cell_i[chosen],
            names={name: own[chosen] for name, own in self.names.items()},
            numbers={name: own[chosen] for name, own in self.numbers.items()},
            categories={name: own[chosen] for name, own in self.categories.items()},
            value_i=None if self.value_i is None else self.value_i[chosen],
            expected_i=None if self.expected_i is None else self.expected_i[chosen],
        )

    def strata(self, *more: np.ndarray) -> IntArray:
        """Number the combinations of the categories, and of any `more`."""
        codes = [np.unique(own, return_inverse=True)[1] for own in (*self.categories.values(), *more)]
        return combine(codes, len(self))[0]


def read_rows(scopes: Sequence[Scope], decisions: Observed | None, series: str | None) -> Rows:
    """Read the rows that some parts of one question count. `series` is the figure whose expected values are wanted."""
    whole, question = scopes[0].whole, scopes[0].question
    binder = question.binder
    counted_c = np.logical_or.reduce([scope.counted_c for scope in scopes])
    cell = whole.cells.tally.take(counted_c).lookup(np.flatnonzero(counted_c))

    identifiers = [name for name in (question.rule.paired_by, binder.data.id) if name and binder.has(name)]
    is_numbered = binder.source.ordered and binder.data.where is None  # that `where` drops rows before they are read
    if not (identifiers or is_numbered):
        message = f"the cases from {binder.source.name} need an id, as its rows cannot be told by their numbers"
        raise error("no-id", message, hint="name the column of ids as `id` in `data`")
    numbers, variables, expected = _controls(scopes, decisions, series)
    categories = {name: _Looked.up(binder, variable) for name, variable in variables.items()}
    texts = {str(name): Text(binder.column(name)) for name in identifiers}
    value = question.quantity.value if question.quantity else None

    codes = [category.code for category in categories.values()]
    place_i, found = _fetch(binder, cell, [*texts.values(), *numbers.values(), *codes, value, expected])
    names = {name: _words(found[text]) for name, text in texts.items()}
    if is_numbered:
        names[_unused("row", names)] = place_i + 1
    rows = Rows(
        _floats(found[cell]).astype(np.intp),
        names,
        {name: _floats(found[number]) for name, number in numbers.items()},
        {name: one.names[_floats(found[one.code]).astype(np.intp)] for name, one in categories.items()},
        _floats(found[value]) if value else None,
        _floats(found[expected]) if expected else None,
    )
    # Shorter text goes first, so that 101 is before 1003.
    keys = [key for own in names.values() for key in (np.char.str_len(own.astype(str)), own)]
    return rows.take(np.lexsort(keys[::-1]))


def _controls(
    scopes: Sequence[Scope], decisions: Observed | None, series: str | None
) -> tuple[dict[str, Expr], dict[str, Variable], Expr | None]:
    """Return a rule's numbers, its categories, and what its regression expects of a row."""
    question = scopes[0].question
    binder, rule = question.binder, question.rule
    if not rule.adjusting:
        scores = binder.scores() if decisions and binder.data.scores else None
        numbers: dict[str, Expr] = {number.column.name: number for number in (scores.numbers if scores else ())}
        return numbers, dict(zip(map(str, rule.given), question.controls)), None
    parts = [(scope.alone(), decisions and decisions.take(scope.part.cell_n)) for scope in scopes]
    fitted = next((found[series] for found in regressions(parts) if series in found), None)
    if fitted is None:
        return {}, {}, None
    columns = {str(control): str(control.column) for control in rule.adjusting}
    numbers = {columns[name]: binder.numbers(columns[name]).number for name in fitted.numbers}
    return numbers, {name: binder.control(columns[name]) for name in fitted.categories}, fitted.expected


@dataclass(frozen=True)
class _Looked:
    """A variable, row by row: `code` is a place among its `names`."""

    code: Expr
    names: np.ndarray

    @classmethod
    def up(cls, binder: Binder, variable: Variable) -> Self:
        (cells,) = binder.cells([Query.of(variable.keys)])
        named = variable.peek(cells)
        return cls(cells.tally.lookup(named.code_c), np.array([*named.names, ""]))


def _fetch(binder: Binder, cell: Expr, wanted: Sequence[Expr | None]) -> tuple[IntArray, dict[Expr, Any]]:
    """Return the places in the data of the rows that are in some cell, and each expression's values on those."""
    fields = list(dict.fromkeys(filter(None, [cell, *wanted])))

    def kept(batch: Any) -> tuple[BoolArray, Any]:
        is_counted = batch.column(0).is_valid()
        return is_counted.to_numpy(zero_copy_only=False), batch.filter(is_counted)

    stream = binder.source.stream({f"f{at}": field for at, field in enumerate(fields)}, _BATCH_ROWS)
    masks, batches = zip(*stream.gather(kept))
    return np.flatnonzero(np.concatenate(masks)), dict(zip(fields, pa.Table.from_batches(batches).columns))


def _floats(column: Any) -> FloatArray:
    return np.asarray(column.cast(pa.float64()).to_numpy(), float)


def _words(column: Any) -> np.ndarray:
    return np.array(column.cast(pa.string()).fill_null("").to_pylist(), str)


def _unused(name: str, taken: Mapping[str, Any]) -> str:
    return _unused(f"{name}_", taken) if name in taken else name
