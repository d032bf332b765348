"""Expressions -> the SQL that the engines share.

A statement reads `source`, whose columns are named by position (c0, c1, …). It holds no text from a policy, but for
the name of a time zone, which has been looked up. Text from the data is in it only through `Dialect.text`.
"""

from collections.abc import Iterable, Sequence
from itertools import zip_longest
from math import prod
from typing import Any

from fairspec.core import expressions as ex
from fairspec.core import numbers
from fairspec.core.dialects import Dialect
from fairspec.core.expressions import Column, Expr
from fairspec.core.text import UNSEEN

_ARITHMETIC = ("+", "-", "*", "/", "%")
_TESTS = ("<", "<=", ">", ">=", "=", "and", "or")
_FLOATS = ("float32", "float64")
_LETTER_OF_NO_NUMBER = "[A-DF-Za-df-z]"
_BIGINT_END = 2.0**63


class Statement:
    """Some expressions in SQL. `rows` is what to select them from.

    With `kept`, those are only the rows of the cells that it lists.
    """

    def __init__(
        self, dialect: Dialect, expressions: Iterable[Expr], kept: ex.Lookup | None = None, prefix: str = "x"
    ) -> None:
        self.dialect, self.kept = dialect, kept
        within = ex.walk(*expressions)
        self.columns = sorted({leaf.column.index for leaf in ex.leaves(*within, *filter(None, [kept]))})
        named = [expr for expr in within if isinstance(expr, ex.Number | ex.Shared | ex.Lookup)]
        self._names: dict[Expr, str] = {expr: f"{prefix}{at}" for at, expr in enumerate(named)}

    def rows(self, source: str = "source", limit: int | None = None) -> str:
        """Numbers, shared values and lookups each get a subquery, so that an engine computes them once for a row."""
        if self.kept:
            source = self._narrowed(source, self.kept)
        if limit is not None:
            source = f"(SELECT * FROM {source} LIMIT {limit}) AS head"
        return self._with_shared(self._with_numbers(source))

    def _narrowed(self, source: str, kept: ex.Lookup) -> str:
        """A list of each key's values lets a database use its indexes, and is often the whole test."""
        values_of = {key: list(dict.fromkeys(values)) for key, values in zip(kept.keys, zip(*kept.cells))}
        listed = [] if prod(map(len, values_of.values())) == len(kept.cells) else [~kept.missing]
        sql = Statement(self.dialect, [*kept.keys, *listed], prefix="y")
        tests = [*(sql._among(key, values) for key, values in values_of.items()), *map(sql, listed)]
        return f"(SELECT * FROM {sql.rows(source)} WHERE {' AND '.join(tests)}) AS kept"

    def _among(self, key: Expr, values: Sequence[Any]) -> str:
        known = ", ".join(self.dialect.constant(value) for value in values if value is not None)
        tests = [f"{self(key)} IN ({known})"] if known else []
        if None in values:
            tests.append(self(key.missing))
        return f"({' OR '.join(tests)})"

    def _with_numbers(self, source: str) -> str:
        parsed = {expr: name for expr, name in self._names.items() if isinstance(expr, ex.Number)}
        costly = any(number.column.kind not in ("integer", *_FLOATS) for number in parsed)
        barrier = self.dialect.barrier if costly else ""
        for fields in zip_longest(*(self._number(number, name) for number, name in parsed.items())):
            source = f"(SELECT *, {', '.join(filter(None, fields))} FROM {source} {barrier}) AS parsed"
        return source

    def _with_shared(self, source: str) -> str:
        joins: dict[tuple[Any, ...], list[ex.Lookup]] = {}  # lookups of the same cells share a join
        for lookup in (expr for expr in self._names if isinstance(expr, ex.Lookup)):
            joins.setdefault((lookup.keys, lookup.cells), []).append(lookup)
        first_of_join = {lookups[0]: lookups for lookups in joins.values()}
        for expr, name in self._names.items():
            if isinstance(expr, ex.Shared):
                source = f"(SELECT *, {self(expr.inner)} AS {name} FROM {source} {self.dialect.barrier}) AS parsed"
            elif isinstance(expr, ex.Lookup) and expr in first_of_join:
                source = f"(SELECT * FROM {source} LEFT JOIN {self._listed(first_of_join[expr])}) AS parsed"
        return source

    def _listed(self, lookups: Sequence[ex.Lookup]) -> str:
        """Return the right side of some lookups' join, and its condition, which every engine can hash."""
        columns: dict[str, Sequence[Any]] = {self._names[lookup]: lookup.results for lookup in lookups}
        first = lookups[0]
        tests = []
        for at, (key, values) in enumerate(zip(first.keys, zip(*first.cells))):
            own, name = self(key), f"{self._names[first]}k{at}"
            known = [value for value in values if value is not None]
            if not known:  # such a column would have no type
                tests.append(f"{own} IS NULL")
                continue
            columns[name] = values
            if len(known) == len(values):
                tests.append(f"{own} = {name}")
            else:
                filler = self.dialect.constant(known[0])
                tests += [
                    f"coalesce({own}, {filler}) = coalesce({name}, {filler})",
                    f"({own} IS NULL) = ({name} IS NULL)",
                ]
        table = self.dialect.constants(list(columns.values()))
        return f"({table}) AS listed({', '.join(columns)}) ON {' AND '.join(tests)}"

    def __call__(self, expr: Expr) -> str:
        match expr:
            case ex.Constant(value):
                return self.dialect.constant(value)
            case ex.Text(column):  # an integer is quicker to group than its digits
                return f"c{column.index}" if column.kind == "integer" else self.text(column)
            case ex.Blank(column):
                return self._blank(column)
            case ex.Number() | ex.Shared() | ex.Lookup():
                return self._names[expr]
            case ex.Day(column, zone):
                return self._day(column, zone)
            case ex.Person(column):
                bare = self.dialect.unpadded(self.text(column))
                return self._person(column, self.dialect.hex_to_integer(f"substr(md5({bare}), 1, 15)"))
            case ex.Signature(keys):
                return self.dialect.signature(list(map(self, keys)) or ["0"])
            case ex.Call():
                return self._call(expr)
        assert isinstance(expr, ex.Case)
        steps = " ".join(f"WHEN {self(test)} THEN {self(result)}" for test, result in expr.steps)
        return f"(CASE {steps} ELSE {self(expr.last)} END)"

    def _call(self, call: ex.Call) -> str:
        function = call.function
        first, *others = map(self, call.arguments)
        if function in _ARITHMETIC and _is_real(call):
            return self.dialect.arithmetic(first, function, others[0])
        if function in (*_ARITHMETIC, *_TESTS):
            return f"({first} {function} {others[0]})"
        if function == "in":
            return f"({first} IN ({', '.join(others)}))"
        if function == "missing":
            return f"({first} IS NULL)"
        return f"({function}({', '.join([first, *others])}))"

    def identity(self, person: Expr) -> str:
        """A number that tells people apart as `person` does, by the engine's own hash, which is quicker than MD5."""
        if not isinstance(person, ex.Person):
            return self(person)
        return self._person(person.column, self.dialect.signature([self.dialect.unpadded(self.text(person.column))]))

    def join_key(self, column: Column) -> str:
        """A text that is the same for `7`, `7.0` and `007`, and for a day and its midnight. A blank is NULL."""
        own, dialect = f"c{column.index}", self.dialect
        text = self.text(column)
        if column.kind == "integer":
            return text
        if column.kind in _FLOATS:
            spelled = f"CASE WHEN {_whole(own)} = {own} THEN {self._as_text(_whole(own))} ELSE {text} END"
        else:
            bare = dialect.unpadded(text)
            number, day = (dialect.first_group(bare, pattern) for pattern in (ex.WHOLE_KEY, ex.MIDNIGHT))
            # Only a CASE keeps an engine from running the patterns on every key.
            plain = f"{text} >= '1' AND {text} < '~' AND {text} NOT LIKE '%.%' AND {text} NOT LIKE '%:00%'"
            spelled = f"CASE WHEN {plain} THEN {bare} ELSE coalesce({number}, {day}, {bare}) END"
        return f"(CASE WHEN NOT {self._blank(column)} THEN {spelled} END)"

    def text(self, column: Column) -> str:
        own = f"c{column.index}"
        if column.kind == "instant":
            return f"({self._as_text(self.dialect.in_utc(own))} || '+00')"
        if column.kind in _FLOATS:  # DuckDB spells the result of 0 / 0 as `-nan`
            return f"(CASE WHEN {self.dialect.is_nan(own)} THEN 'nan' ELSE {self.dialect.real_to_text(own)} END)"
        return own if column.kind == "text" else self._as_text(own)

    def _as_text(self, value: str) -> str:
        return f"CAST({value} AS {self.dialect.text_type})"

    def _blank(self, column: Column) -> str:
        own, text = f"c{column.index}", self.text(column)
        if column.kind not in ("text", "other"):
            return f"({own} IS NULL OR {self.dialect.is_nan(own)})" if column.kind in _FLOATS else f"({own} IS NULL)"
        # Trimming is slow, and a value's first characters mostly show that it is needless.
        filled = f"{text} >= '!' AND {text} < '~' AND {text} NOT LIKE 'nan%' AND {text} NOT LIKE 'NaN%'"
        trimmed = f"trim(BOTH '{UNSEEN}' FROM {text}) IN {ex.BLANK_SPELLINGS}"
        return f"(CASE WHEN {filled} THEN false WHEN {own} IS NULL THEN true ELSE {trimmed} END)"

    def _day(self, column: Column, zone: str | None) -> str:
        dialect = self.dialect
        if column.kind == "date":
            return f"CAST(c{column.index} AS DATE)"
        if column.kind == "instant":
            return dialect.day(f"c{column.index}", zone or "UTC")
        text = dialect.unpadded(self.text(column))
        written = f"regexp_replace({text}, '{ex.TIME_OF_DAY}', '')"
        if zone is None:
            return written
        moved = f"coalesce({self._as_text(dialect.day(dialect.instant(text), zone))}, {text})"
        # Only a CASE keeps an engine from running the patterns on plain dates too.
        return (
            f"(CASE WHEN length({text}) <= 10 THEN {text} WHEN {dialect.matches(text, ex.WITH_OFFSET)} THEN {moved}"
            f" ELSE {written} END)"
        )

    def _person(self, column: Column, hashed: str) -> str:
        """`hashed` stands for an id that is no whole number."""
        own, text, dialect = f"c{column.index}", self.text(column), self.dialect
        if column.kind == "integer":
            return f"CAST({own} AS BIGINT)"
        if column.kind in _FLOATS:
            whole = _whole(own)
            plain = f"{whole} = {own}"
        else:
            whole = dialect.text_to_integer(text)
            plain = f"{self._as_text(whole)} = {text}"
            digits = dialect.first_group(dialect.unpadded(text), ex.WHOLE_ID)
            hashed = f"coalesce({dialect.text_to_integer(digits)}, {hashed})"
        return f"(CASE WHEN {plain} THEN {whole} WHEN NOT {self._blank(column)} THEN {hashed} END)"

    def _number(self, number: ex.Number, name: str) -> list[str]:
        """Return the steps of `core.numbers.parse`, of which the last gives `name`."""
        column, mark, dialect = number.column, number.mark, self.dialect
        stored = f"CAST(c{column.index} AS {dialect.real_type})"
        if column.kind == "integer":
            return [f"{stored} AS {name}"]
        finite = f"CASE WHEN abs(r{name}) < {dialect.real(ex.LARGEST_NUMBER)} THEN r{name} END AS {name}"
        if column.kind in _FLOATS:
            return [f"{stored} AS r{name}", finite]
        own, quoteless = self.text(column), numbers.SPACES.removeprefix("'")
        text = dialect.unpadded(f"translate({own}, concat(chr(39), '{quoteless}−'), '{' ' * len(numbers.SPACES)}-')")
        if mark is None:
            either = f"coalesce({self._spelled(text, '.')}, {self._spelled(text, ',')})"
            spelled = f"CASE WHEN NOT {dialect.matches(text, numbers.AMBIGUOUS)} THEN {either} END"
        else:
            spelled = self._spelled(text, mark)
        # Most values are plain. Only a CASE keeps an engine from running the patterns on those too.
        pointed = {".": own, ",": f"replace(replace({own}, '.', '?'), ',', '.')", None: f"replace({own}, '.', '?')"}
        plain = f"{dialect.text_to_real(pointed[mark])} AS p{name}"
        wordless = f"NOT {dialect.matches(own, _LETTER_OF_NO_NUMBER)}"  # spares text ids the slower patterns
        either = f"CASE WHEN p{name} IS NOT NULL THEN p{name} WHEN {wordless} THEN {spelled} END"
        return [plain, f"{either} AS r{name}", finite]

    def _spelled(self, text: str, mark: str) -> str:
        # `45%` becomes `45e-2`, which rounds as `0.45` does.
        plain = f"replace(replace(translate({text}, '{numbers.OTHER_MARK[mark]} ', ''), ',', '.'), '%', 'e-2')"
        return (
            f"CASE WHEN {self.dialect.matches(text, numbers.pattern(mark))} THEN {self.dialect.text_to_real(plain)} END"
        )


def _whole(real: str) -> str:
    return f"(CASE WHEN {real} >= {-_BIGINT_END:.18e} AND {real} < {_BIGINT_END:.18e} THEN CAST({real} AS BIGINT) END)"


def _is_real(number: Expr) -> bool:
    """Whether a number is a float, and not an integer."""
    match number:
        case ex.Constant(value):
            return isinstance(value, float)
        case ex.Lookup(results=results):
            return isinstance(results[0], float)
        case ex.Case(steps, last):
            return any(_is_real(result) for _, result in steps) or _is_real(last)
        case ex.Call("/" | "ln" | "exp") | ex.Number():
            return True
    return not isinstance(number, ex.Signature) and any(map(_is_real, ex.branches(number)))
