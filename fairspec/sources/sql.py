"""Expressions -> the SQL that the engines share.

A statement reads `source`, whose columns are named by position (c0, c1, …). It holds no text from a policy, but for
the name of a time zone, which has been looked up. Text from the data is in it only as hexadecimal digits.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from datetime import date
from itertools import zip_longest
from typing import Any

from fairspec.core import expressions as ex
from fairspec.core import numbers
from fairspec.core.expressions import Column, Expr
from fairspec.core.text import PADDING, UNSEEN

_OPERATORS = ("+", "-", "*", "/", "%", "<", "<=", ">", ">=", "=", "and", "or")
_FLOATS = ("float32", "float64")


class Dialect(ABC):
    """The little that each engine spells in its own way."""

    def unpadded(self, text: str) -> str:
        """A text without the `PADDING` at its ends."""
        return f"trim(BOTH '{PADDING}' FROM {text})"

    def constant(self, value: Any) -> str:
        match value:
            case None:
                return "NULL"
            case str():
                return self.hex_to_text(value.encode().hex())
            case date():
                return f"DATE '{value.isoformat()}'"
            case int():
                return f"({value})"
        return f"({value:.17e})"

    def constants(self, columns: Sequence[Sequence[Any]]) -> str:
        """A query that gives these columns of constants."""
        return "VALUES " + ", ".join(f"({', '.join(map(self.constant, row))})" for row in zip(*columns))

    def same(self, value: str, other: str) -> str:
        """A test to join on, which two NULLs pass."""
        return f"({value} IS NOT DISTINCT FROM {other})"

    @abstractmethod
    def hex_to_text(self, digits: str) -> str:
        """The text that has these bytes in UTF-8."""

    @abstractmethod
    def signature(self, values: Sequence[str]) -> str:
        """A BIGINT hash of some values."""

    @abstractmethod
    def hex_to_integer(self, digits: str) -> str:
        """The value of up to 15 hexadecimal digits."""

    @abstractmethod
    def instant(self, text: str) -> str:
        """The moment that a text with an offset names, or NULL."""

    @abstractmethod
    def in_utc(self, instant: str) -> str:
        """A moment as a TIMESTAMP without a zone, whatever the session's own zone is."""

    @abstractmethod
    def day(self, instant: str, zone: str) -> str:
        """The DATE of a moment in a zone, whatever the session's own zone is."""

    @abstractmethod
    def count_values(self, value: str) -> str:
        """An aggregate of some thousands of rows: about how many values they have."""


class Statement:
    """Some expressions in SQL. `rows` is what to select them from; it parses each number once."""

    def __init__(self, dialect: Dialect, expressions: Iterable[Expr]) -> None:
        self.dialect = dialect
        within = ex.walk(*expressions)
        self.columns = sorted({expr.column.index for expr in within if isinstance(expr, ex.Leaf)})
        named = [expr for expr in within if isinstance(expr, ex.Number | ex.Shared | ex.Lookup)]
        self._names: dict[Expr, str] = {expr: f"x{at}" for at, expr in enumerate(named)}

    def rows(self, source: str = "source") -> str:
        # Each step has a query of its own, or an engine would repeat it wherever the next one names it.
        numbers = [(expr, name) for expr, name in self._names.items() if isinstance(expr, ex.Number)]
        steps = [_number(number, self._text(number.column), name, self.dialect) for number, name in numbers]
        for fields in zip_longest(*steps):
            source = f"(SELECT *, {', '.join(filter(None, fields))} FROM {source}) AS parsed"
        joins: dict[tuple[Any, ...], list[ex.Lookup]] = {}  # lookups of the same cells share a join
        for lookup in (expr for expr in self._names if isinstance(expr, ex.Lookup)):
            joins.setdefault((lookup.keys, lookup.cells), []).append(lookup)
        first_of_join = {lookups[0]: lookups for lookups in joins.values()}
        for expr, name in self._names.items():
            if isinstance(expr, ex.Shared):
                source = f"(SELECT *, {self(expr.inner)} AS {name} FROM {source}) AS parsed"
            elif isinstance(expr, ex.Lookup) and expr in first_of_join:
                source = f"(SELECT * FROM {source} LEFT JOIN {self._listed(first_of_join[expr])}) AS parsed"
        return source

    def _listed(self, lookups: Sequence[ex.Lookup]) -> str:
        """Return the right side of some lookups' join, and its condition."""
        columns: dict[str, Sequence[Any]] = {self._names[lookup]: lookup.results for lookup in lookups}
        first = lookups[0]
        tests = []
        for at, (key, values) in enumerate(zip(first.keys, zip(*first.cells))):
            if all(value is None for value in values):  # such a column would have no type
                tests.append(self(key.missing))
                continue
            name = f"{self._names[first]}k{at}"
            columns[name] = values
            tests.append(self.dialect.same(self(key), name))
        table = self.dialect.constants(list(columns.values()))
        return f"({table}) AS listed({', '.join(columns)}) ON {' AND '.join(tests)}"

    def __call__(self, expr: Expr) -> str:
        match expr:
            case ex.Constant(value):
                return self.dialect.constant(value)
            case ex.Text(column):  # an integer is quicker to group than its digits
                return f"c{column.index}" if column.kind == "integer" else self._text(column)
            case ex.Blank(column):
                return self._blank(column)
            case ex.Number() | ex.Shared() | ex.Lookup():
                return self._names[expr]
            case ex.Day(column, zone):
                return self._day(column, zone)
            case ex.Person(column):
                return self._person(column)
            case ex.Signature(keys):
                return self.dialect.signature(list(map(self, keys)) or ["0"])
            case ex.Call(function, arguments):
                return _call(function, *map(self, arguments))
        assert isinstance(expr, ex.Case)
        steps = " ".join(f"WHEN {self(test)} THEN {self(result)}" for test, result in expr.steps)
        return f"(CASE {steps} ELSE {self(expr.last)} END)"

    def _text(self, column: Column) -> str:
        own = f"c{column.index}"
        if column.kind == "instant":
            return f"(CAST({self.dialect.in_utc(own)} AS STRING) || '+00')"
        if column.kind in _FLOATS:  # DuckDB spells the result of 0 / 0 as `-nan`
            return f"(CASE WHEN isnan({own}) THEN 'nan' ELSE CAST({own} AS STRING) END)"
        return own if column.kind == "text" else f"CAST({own} AS STRING)"

    def _blank(self, column: Column) -> str:
        own, text = f"c{column.index}", self._text(column)
        if column.kind not in ("text", "other"):
            return f"({own} IS NULL OR isnan({own}))" if column.kind in _FLOATS else f"({own} IS NULL)"
        # Trimming is slow, and a value's first characters mostly show that it is needless.
        filled = f"{text} >= '!' AND {text} < '~' AND {text} NOT LIKE 'nan%' AND {text} NOT LIKE 'NaN%'"
        trimmed = f"trim(BOTH '{UNSEEN}' FROM {text}) IN {ex.BLANK_SPELLINGS}"
        return f"(CASE WHEN {filled} THEN false WHEN {own} IS NULL THEN true ELSE {trimmed} END)"

    def _day(self, column: Column, zone: str | None) -> str:
        if column.kind == "date":
            return f"CAST(c{column.index} AS DATE)"
        if column.kind == "instant":
            return self.dialect.day(f"c{column.index}", zone or "UTC")
        text = self.dialect.unpadded(self._text(column))
        written = f"regexp_replace({text}, '{ex.TIME_OF_DAY}', '')"
        if zone is None:
            return written
        moved = f"coalesce(CAST({self.dialect.day(self.dialect.instant(text), zone)} AS STRING), {text})"
        # Only a CASE keeps an engine from running the patterns on plain dates too.
        return (
            f"(CASE WHEN length({text}) <= 10 THEN {text} WHEN {_matches(text, ex.WITH_OFFSET)} THEN {moved}"
            f" ELSE {written} END)"
        )

    def _person(self, column: Column) -> str:
        own, text = f"c{column.index}", self._text(column)
        if column.kind == "integer":
            return f"CAST({own} AS BIGINT)"
        bare = self.dialect.unpadded(text)
        hashed = self.dialect.hex_to_integer(f"substr(md5({bare}), 1, 15)")
        if column.kind in _FLOATS:
            whole, plain = f"TRY_CAST({own} AS BIGINT)", f"TRY_CAST({own} AS BIGINT) = {own}"
        else:
            whole, plain = f"TRY_CAST({text} AS BIGINT)", f"CAST(TRY_CAST({text} AS BIGINT) AS STRING) = {text}"
            hashed = f"coalesce(TRY_CAST(regexp_extract({bare}, '{ex.WHOLE_ID}', 1) AS BIGINT), {hashed})"
        return f"(CASE WHEN {plain} THEN {whole} WHEN NOT {self._blank(column)} THEN {hashed} END)"


def _call(function: str, first: str, *others: str) -> str:
    if function in _OPERATORS:
        return f"({first} {function} {others[0]})"
    if function == "in":
        return f"({first} IN ({', '.join(others)}))"
    if function == "missing":
        return f"({first} IS NULL)"
    return f"({function}({', '.join([first, *others])}))"


def _matches(text: str, pattern: str) -> str:
    return f"regexp_extract({text}, '{pattern}', 0) <> ''"


def _number(number: ex.Number, own: str, name: str, dialect: Dialect) -> list[str]:
    """Return the steps of `core.numbers.parse`, of which the last gives `name`. `own` is the column's text."""
    column, mark = number.column, number.mark
    if column.kind == "integer":
        return [f"CAST(c{column.index} AS DOUBLE) AS {name}"]
    finite = f"CASE WHEN abs(r{name}) < {ex.LARGEST_NUMBER} THEN r{name} END AS {name}"
    if column.kind in _FLOATS:
        return [f"CAST(c{column.index} AS DOUBLE) AS r{name}", finite]
    quoteless = numbers.SPACES.removeprefix("'")
    text = dialect.unpadded(f"translate({own}, concat(chr(39), '{quoteless}−'), '{' ' * len(numbers.SPACES)}-')")
    if mark is None:
        either = f"coalesce({_spelled(text, '.')}, {_spelled(text, ',')})"
        spelled = f"CASE WHEN NOT {_matches(text, numbers.AMBIGUOUS)} THEN {either} END"
    else:
        spelled = _spelled(text, mark)
    # Most values are plain. Only a CASE keeps an engine from running the patterns on those too.
    pointed = {".": own, ",": f"replace(replace({own}, '.', '?'), ',', '.')", None: f"replace({own}, '.', '?')"}
    plain = f"TRY_CAST({pointed[mark]} AS DOUBLE) AS p{name}"
    return [plain, f"CASE WHEN p{name} IS NOT NULL THEN p{name} ELSE {spelled} END AS r{name}", finite]


def _spelled(text: str, mark: str) -> str:
    # `45%` becomes `45e-2`, which rounds as `0.45` does.
    plain = f"replace(replace(translate({text}, '{numbers.OTHER_MARK[mark]} ', ''), ',', '.'), '%', 'e-2')"
    return f"CASE WHEN {_matches(text, numbers.pattern(mark))} THEN TRY_CAST({plain} AS DOUBLE) END"
