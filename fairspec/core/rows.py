"""Expressions on rows of Python values, with no table engine: how one person is decided."""

import hashlib
import math
import operator
import re
from collections.abc import Callable, Sequence
from datetime import UTC, date, datetime
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np

from fairspec.core import expressions as ex
from fairspec.core import numbers
from fairspec.core.expressions import Column, Expr, Kind
from fairspec.core.queries import Query, Source
from fairspec.core.tallies import Coded, Tally
from fairspec.core.text import PADDING, UNSEEN

Row = Sequence[Any]
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **dict(zip("+-*/%", [operator.add, operator.sub, operator.mul, operator.truediv, math.fmod])),
    **dict(zip(["<", "<=", ">", ">=", "="], [operator.lt, operator.le, operator.gt, operator.ge, operator.eq])),
    "not": operator.not_,
    "in": lambda value, *choices: value in choices,
    "abs": abs,
    "floor": math.floor,
    "ln": math.log,
    "exp": math.exp,
}
_KINDS: list[tuple[Any, Kind]] = [
    (str, "text"),
    (bool | np.bool_, "other"),
    (int | np.integer, "integer"),
    (np.float32, "float32"),
    (float, "float64"),
    (date, "date"),
]


def evaluator(expr: Expr) -> Callable[[Row], Any]:
    """Return the expression as a function of a row, whose values are in the order of the columns."""
    match expr:
        case ex.Constant(value):
            return lambda row: value
        case ex.Text(column):
            return lambda row: _text(row[column.index])
        case ex.Blank(column):
            return lambda row: _is_blank(row[column.index])
        case ex.Number(column, mark):
            return lambda row: _number(row[column.index], mark)
        case ex.Day(column, zone):
            return lambda row: _day(row[column.index], zone)
        case ex.Person(column):
            return lambda row: _person(row[column.index])
        case ex.Signature(keys):
            parts = list(map(evaluator, keys))
            return lambda row: hash(repr([part(row) for part in parts]))
        case ex.Shared(inner):
            return evaluator(inner)
        case ex.Lookup(keys, cells, results):
            parts = list(map(evaluator, keys))
            listed = dict(zip(cells, results))
            return lambda row: listed.get(tuple(part(row) for part in parts))
        case ex.Call(function, arguments):
            parts = list(map(evaluator, arguments))
            return lambda row: _call(function, [part(row) for part in parts])
    assert isinstance(expr, ex.Case)
    steps, last = [(evaluator(test), evaluator(result)) for test, result in expr.steps], evaluator(expr.last)

    def first(row: Row) -> Any:
        for test, result in steps:
            if test(row):
                return result(row)
        return last(row)

    return first


def _call(function: str, values: list[Any]) -> Any:
    if function == "missing":
        return values[0] is None
    if function in ("least", "greatest"):
        return (min if function == "least" else max)((value for value in values if value is not None), default=None)
    if function in ("and", "or"):
        settling = function == "or"
        return settling if settling in values else None if None in values else not settling
    return None if None in values else _FUNCTIONS[function](*values)


def _text(value: Any) -> str | None:
    if isinstance(value, str):
        return value
    if isinstance(value, datetime) and value.tzinfo:
        return f"{value.astimezone(UTC).replace(tzinfo=None)}+00"
    text = str(value)
    # pandas has nulls of its own, which can be told without importing it.
    return None if value is None or text in ("<NA>", "NaT") else text.lower() if text in ("True", "False") else text


def _is_blank(value: Any) -> bool:
    return (_text(value) or "").strip(UNSEEN) in ex.BLANK_SPELLINGS


def _number(value: Any, mark: str | None) -> float | None:
    if isinstance(value, float | np.floating):
        number: float | None = float(value)
    else:
        number = numbers.parse(_text(value) or "", mark if isinstance(value, str) else ".")
    return number if number is not None and abs(number) < ex.LARGEST_NUMBER else None


def _day(value: Any, zone: str | None) -> str | None:
    if zone and isinstance(value, str) and re.fullmatch(ex.WITH_OFFSET, value.strip(PADDING)):
        try:
            value = datetime.fromisoformat(value.strip(PADDING).replace(" UTC", "Z"))
        except ValueError:
            return value
    if isinstance(value, datetime) and value.tzinfo:
        value = value.astimezone(ZoneInfo(zone or "UTC")).date()
    return (text := _text(value)) and re.sub(ex.TIME_OF_DAY, "", text.strip(PADDING))


def _person(value: Any) -> int | None:
    if _is_blank(value):
        return None
    if isinstance(value, float | np.floating) and float(value).is_integer():
        value = int(value) if abs(float(value)) < 2**63 else value
    text = (_text(value) or "").strip(PADDING)
    if (whole := re.fullmatch(ex.WHOLE_ID, text)) and len(whole[1]) <= 20 and -(2**63) <= int(whole[1]) < 2**63:
        return int(whole[1])
    return int(hashlib.md5(text.encode(), usedforsecurity=False).hexdigest()[:15], 16)


class RowSource(Source):
    """A few rows in memory. Each is taken for a person of their own."""

    def __init__(self, name: str, columns: Sequence[str], rows: Sequence[Row]) -> None:
        self.name, self.columns, self.rows = name, columns, rows

    def kind(self, column: int) -> Kind:
        value = next((row[column] for row in self.rows if row[column] is not None), "")
        if isinstance(value, datetime) and value.tzinfo:
            return "instant"
        return next((kind for types, kind in _KINDS if isinstance(value, types)), "other")

    def head(self, fields: Sequence[Expr], rows: int) -> list[tuple[Any, ...]]:
        functions = list(map(evaluator, fields))
        return [tuple(function(row) for function in functions) for row in self.rows[:rows]]

    def _values(self, expr: Expr) -> list[Any]:
        return list(map(evaluator(expr), self.rows))

    def run(self, queries: Sequence[Query]) -> list[Tally]:
        return [
            Tally(
                {key: Coded.of(self._values(key)) for key in query.by},
                {term: np.array([value or 0 for value in self._values(term)], float) for term in (ex.ONE, *query.sums)},
            ).onto(*query.by)
            for query in queries
        ]

    def examples(self, cells: Tally, column: Column | None, rows: int) -> list[tuple[int, str | None]]:
        wanted = set(cells.combinations())
        found = [at for at, keys in enumerate(self.head(list(cells.axes), len(self.rows))) if keys in wanted]
        return [(at + 1, _text(self.rows[at][column.index]) if column else None) for at in found[:rows]]
