"""Expressions over one row, as frozen trees. An engine compiles them to SQL; `core.rows` evaluates them in Python.

Five leaves read a column, each in one way. All else is built from `Call` and `Case`, so a bin or an argmax is
defined once, here. As in SQL, a missing value makes a call's result missing, and a test that is missing does not hold.
"""

from __future__ import annotations

import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import reduce
from typing import Any, Literal, SupportsFloat

Kind = Literal["text", "integer", "float32", "float64", "date", "instant", "other"]
"""A `date` may have a time of day. An `instant` is a moment, whose day depends on the zone."""
Function = Literal[
    "+", "-", "*", "/", "%", "<", "<=", ">", ">=", "=", "and", "or", "not",
    "in", "missing", "abs", "floor", "ln", "exp", "least", "greatest",
]  # fmt: skip

BLANK_SPELLINGS = ("", "nan", "NaN")  # after trimming; the last two are what a missing float becomes as text
LARGEST_NUMBER = 1e300
# Python and every engine read these patterns alike.
WHOLE_ID = "^(0|-?[1-9][0-9]*)([.,]0+)?$"  # `7.0` is how a column of floats is written
WHOLE_KEY = "^0*([0-9]+)([.]0*)?$"
MIDNIGHT = "^([0-9]{4}-[0-9]{2}-[0-9]{2})[ T]00:00(:00([.]0*)?)?$"
TIME_OF_DAY = "[ Tt]+[0-9][0-9]?:.*"
WITH_OFFSET = "^[0-9][0-9][0-9][0-9]-.*:[0-9.]+ ?(Z|UTC|[-+][0-9][0-9](:?[0-9][0-9])?)$"
_LARGEST_FLOAT32 = 3.4e38
_LARGEST_POWER = 300  # of e, whose square is still a float; a database refuses an overflow


@dataclass(frozen=True)
class Column:
    index: int
    name: str
    kind: Kind

    def rounded(self, value: Fraction | float) -> float:
        """Return a number as this column would hold it: 0.7 in 32 bits is below 0.7 in 64."""
        if self.kind == "float32" and abs(float(value)) < _LARGEST_FLOAT32:
            return struct.unpack("f", struct.pack("f", value))[0]
        return float(value)


class Expr:
    """Arithmetic and orderings build calls. `==` compares trees; `equals` builds the test."""

    def __add__(self, other: Operand) -> Expr:
        return call("+", self, other)

    def __sub__(self, other: Operand) -> Expr:
        return call("-", self, other)

    def __mul__(self, other: Operand) -> Expr:
        return self if other == ONE else lift(other) if self == ONE else call("*", self, other)

    def __truediv__(self, other: Operand) -> Expr:
        return call("/", self, other)

    def __lt__(self, other: Operand) -> Expr:
        return call("<", self, other)

    def __le__(self, other: Operand) -> Expr:
        return call("<=", self, other)

    def __gt__(self, other: Operand) -> Expr:
        return call(">", self, other)

    def __ge__(self, other: Operand) -> Expr:
        return call(">=", self, other)

    def __and__(self, other: Expr) -> Expr:
        return call("and", self, other)

    def __or__(self, other: Expr) -> Expr:
        return call("or", self, other)

    def __invert__(self) -> Expr:
        return call("not", self)

    def __neg__(self) -> Expr:
        return call("-", 0, self)

    def __abs__(self) -> Expr:
        return call("abs", self)

    def equals(self, *values: Operand) -> Expr:
        """Whether it equals any of the values."""
        return call("in" if values[1:] else "=", self, *values)

    @property
    def missing(self) -> Expr:
        return call("missing", self)

    def otherwise(self, value: Operand) -> Expr:
        """Itself, or this value where it is missing."""
        return case([(self.missing, value)], self)


Operand = Expr | SupportsFloat


@dataclass(frozen=True)
class Text(Expr):
    """The value as it is spelled. An engine may give an integer for its digits."""

    column: Column


@dataclass(frozen=True)
class Blank(Expr):
    """Whether the value is a null, NaN or one of `BLANK_SPELLINGS`."""

    column: Column


@dataclass(frozen=True)
class Number(Expr):
    """The value as a finite float, or missing. Text is read with the decimal `mark`, as `core.numbers` describes."""

    column: Column
    mark: str | None = "."


@dataclass(frozen=True)
class Day(Expr):
    """The day of a date, or of a moment in `zone`. Text that names no offset gives its part before the time.

    With no zone, so does all text, and any other moment is taken in UTC.
    """

    column: Column
    zone: str | None = "UTC"


@dataclass(frozen=True)
class Person(Expr):
    """A 64-bit number that depends on an id's text alone: `7` and `7.0` are 7, and `007` is not. A blank is missing.

    Stored repairs draw from it, so it never changes: a whole number is itself, and any other text is the first 15
    hexadecimal digits of its MD5 hash.
    """

    column: Column


@dataclass(frozen=True)
class Signature(Expr):
    """A 64-bit hash of some keys, which tells a row's cell. It holds only within one source."""

    keys: tuple[Expr, ...]


@dataclass(frozen=True)
class Constant(Expr):
    value: int | float | None


class _Branch(Expr):
    """Trees name every axis and sum of a tally, and a deep one is slow to hash. So each branch keeps its hash."""

    __slots__ = ("_hash",)
    _hash: int

    def __hash__(self) -> int:
        if not hasattr(self, "_hash"):
            object.__setattr__(self, "_hash", hash(tuple(vars(self).values())))
        return self._hash

    def __getstate__(self) -> dict[str, object]:
        return vars(self)  # without the hash, which is another in another process


@dataclass(frozen=True)
class Call(_Branch):
    function: Function
    arguments: tuple[Expr, ...]
    __hash__ = _Branch.__hash__


@dataclass(frozen=True)
class Case(_Branch):
    """The result of the first test that holds, or else `last`."""

    steps: tuple[tuple[Expr, Expr], ...]
    last: Expr
    __hash__ = _Branch.__hash__


@dataclass(frozen=True)
class Shared(_Branch):
    """The same value as `inner`, which an engine computes once for each row however often it is used."""

    inner: Expr
    __hash__ = _Branch.__hash__


@dataclass(frozen=True)
class Lookup(_Branch):
    """The result that is listed for the values of some keys, or else missing. `Tally.lookup` makes one.

    An engine joins the rows to this list, which may change their order.
    """

    keys: tuple[Expr, ...]
    cells: tuple[tuple[Any, ...], ...]
    """Distinct combinations of the keys' values."""
    results: tuple[int | float, ...]
    __hash__ = _Branch.__hash__


ONE, NOTHING = Constant(1), Constant(None)
Leaf = Text | Blank | Number | Day | Person


def lift(value: Operand | None) -> Expr:
    if isinstance(value, Expr):
        return value
    return Constant(value if value is None or type(value) is int else float(value))


def call(function: Function, *arguments: Operand) -> Expr:
    return Call(function, tuple(map(lift, arguments)))


def case(steps: Sequence[tuple[Expr, Operand | None]], last: Operand | None = None) -> Expr:
    return Case(tuple((test, lift(result)) for test, result in steps), lift(last)) if steps else lift(last)


def first_of(*tests: Expr) -> Expr:
    """The position of the first test that holds, or else the number of tests."""
    return case([(test, at) for at, test in enumerate(tests)], len(tests))


def total(terms: Sequence[Expr]) -> Expr:
    return reduce(Expr.__add__, terms)


def log(number: Expr) -> Expr:
    """The natural logarithm, which is missing unless the number is above 0."""
    return case([(number > 0, call("ln", number))])


def exp(power: Expr) -> Expr:
    power = Shared(power)
    return call(
        "exp", case([(power > _LARGEST_POWER, _LARGEST_POWER), (power < -_LARGEST_POWER, -_LARGEST_POWER)], power)
    )


def logistic(log_odds: Expr) -> Expr:
    return lift(1.0) / (exp(-log_odds) + 1)


def bin_of(number: Expr, edges: Sequence[Fraction | float], upper: bool = False) -> Expr:
    """The position of a number's bin. A bin holds its lower edge, or else its `upper`. Missing is in the last."""
    rounded = number.column.rounded if isinstance(number, Number) else float
    return first_of(*(call("<=" if upper else "<", number, rounded(edge)) for edge in edges))


def argmax(numbers: Sequence[Expr]) -> Expr:
    """The position of the highest number; of equal ones, the first."""
    highest = call("greatest", *numbers)
    return first_of(*(number.equals(highest) for number in numbers[:-1]))


def branches(expr: Expr) -> tuple[Expr, ...]:
    """Return the expressions that this one is directly made of."""
    match expr:
        case Call(_, parts) | Signature(parts) | Lookup(parts):
            return parts
        case Case(steps, last):
            return *(part for step in steps for part in step), last
        case Shared(inner):
            return (inner,)
    return ()


def walk(*expressions: Expr) -> list[Expr]:
    """Return every expression within these, once, each after those that it is made of."""
    seen: dict[Expr, None] = {}

    def visit(expr: Expr) -> None:
        if expr not in seen:
            for branch in branches(expr):
                visit(branch)
            seen[expr] = None

    for expr in expressions:
        visit(expr)
    return list(seen)


def leaves(*expressions: Expr) -> Iterator[Leaf]:
    return (expr for expr in walk(*expressions) if isinstance(expr, Leaf))
