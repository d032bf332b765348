"""The readers that each serve one key of a block. Each raises `ValueError` in the author's words."""

import re
from fractions import Fraction
from itertools import pairwise
from typing import Literal

from fairspec.core import limits
from fairspec.guards.table import ACCEPTABLE
from fairspec.language.conditions import Argmax, Chain, Condition, MethodCall
from fairspec.language.values import choice, column_map, number, share, whole, word, words
from fairspec.language.words import Word


def connection(value: object) -> Word:
    if not re.fullmatch(r"\w+", name := word(value), re.ASCII):
        raise ValueError(
            "expected a name of letters, digits and `_`, such as `warehouse`; "
            "its address goes in the variable FAIRSPEC_CONNECTION_WAREHOUSE, and never in a policy"
        )
    return name


def condition(value: object) -> Condition:
    if not isinstance(value, Condition):
        raise ValueError("expected a condition, such as `model == auto_v7`")
    return value


def outcome(value: object) -> Word | Chain:
    if isinstance(value, Argmax):
        raise ValueError("an outcome is a true label; only `prediction` can be `argmax(scores)`")
    return value if isinstance(value, Chain) else word(value)


def prediction(value: object) -> Word | Chain | Argmax:
    return value if isinstance(value, Argmax) else outcome(value)


def count(value: object) -> Word | dict[Word, Word]:
    return column_map(value) if isinstance(value, dict) and value else word(value)


def recode(value: object) -> dict[Word, Condition]:
    if not isinstance(value, dict) or not all(isinstance(test, Condition) for test in value.values()):
        raise ValueError("expected a condition for each value, such as { hispanic = ethnicity == yes }")
    words(list(value))
    return value


def guards(value: object) -> tuple[Word, ...]:
    names = words(value) if isinstance(value, list) else (word(value),)
    for name in names:
        choice(*ACCEPTABLE)(name)
    return names


def method(value: object) -> Word:
    return value.name if isinstance(value, MethodCall) else word(value)


def no_arguments(_: object) -> None:
    raise ValueError("these follow the method's name, as in `method = reject_option(width = 0.2)`")


def bins(value: object) -> tuple[Fraction, ...]:
    edges = tuple(map(number, words(value)))
    if not 0 < len(edges) <= limits.LABELS or any(float(low) >= float(high) for low, high in pairwise(edges)):
        raise ValueError(f"bins are 1 to {limits.LABELS} numbers in increasing order, such as [25, 40, 60]")
    return edges


def confidence(value: object) -> Fraction:
    if not Fraction(1, 2) <= (level := share(value)) <= Fraction(999_999, 1_000_000):
        raise ValueError("a confidence level is from 50% to 99.9999%")
    return level


def margin(value: object) -> Fraction | Literal["auto"]:
    if word(value) != "auto" and word(value).kind != "number":
        raise ValueError("expected `auto` or a number")
    return "auto" if value == "auto" else share(value)


def folds(value: object) -> int:
    if (folds := whole(0, 20)(value)) == 1:
        raise ValueError("one fold holds nothing out: use 2 or more, or 0 to skip")
    return folds


def favourable_share(value: object) -> Fraction | str:
    if word(value).kind != "number":
        return choice("current", "any")(value)
    if (found := share(value)) in (0, 1):
        raise ValueError("with this share everyone gets the same decision; expected one such as `70%`")
    return found


def grouping(value: object) -> tuple[Word, ...]:
    if isinstance(value, list):
        raise ValueError("a waiver is for one grouping, such as `sex` or `sex * race`; add a waiver for each")
    return value if isinstance(value, tuple) else (word(value),)


def decimal(value: object) -> str:
    if value not in (".", ","):
        raise ValueError('expected "." or ","')
    return str(value)
