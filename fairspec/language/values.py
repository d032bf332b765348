"""What a policy writes after `=` -> a typed value. Each reader raises `ValueError` in the author's words."""

from collections.abc import Callable
from fractions import Fraction
from typing import Any

from fairspec.core.text import fold
from fairspec.diagnostics import suggest
from fairspec.language.words import Percentile, Word


def word(value: object) -> Word:
    if not isinstance(value, Word) or isinstance(value, Percentile):
        raise ValueError("expected a name, or some text in quotes")
    if not value.strip():
        raise ValueError("this text is empty")
    return value


def words(value: object) -> tuple[Word, ...]:
    if not isinstance(value, list):
        raise ValueError("expected a list, such as [a, b]")
    seen = set()
    for item in value:
        if fold(word(item)) in seen:
            raise ValueError(f"`{item}` is listed twice")
        seen.add(fold(item))
    return tuple(value)


def one_or_more(value: object) -> tuple[Word, ...]:
    if value == []:
        raise ValueError("this list is empty")
    return words(value) if isinstance(value, list) else (word(value),)


def plain(value: Any) -> Any:
    """Plugins get their arguments as str, int, float, list and dict."""
    if isinstance(value, list):
        return [plain(item) for item in value]
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, Word) and value.kind == "number":
        return int(value.number) if value.number.denominator == 1 else float(value.number)
    return str(value)


def number(value: object) -> Fraction:
    if not isinstance(value, Word):
        raise ValueError("expected a number")
    return value.number


def share(value: object) -> Fraction:
    if not 0 <= (found := number(value)) <= 1:
        meant = f"; did you mean `{value}%`?" if 1 < found <= 100 else ""
        raise ValueError(f"`{value}` is not between 0 and 100%{meant}")
    return found


def weights(value: object) -> dict[Word, Fraction]:
    if not isinstance(value, dict):
        raise ValueError("expected a weight for each label, such as { high = 2 }")
    return {word(label): number(weight) for label, weight in value.items()}


def whole(least: int, most: int) -> Callable[[object], int]:
    def read(value: object) -> int:
        if (found := number(value)).denominator != 1 or not least <= found <= most:
            raise ValueError(f"expected a whole number from {least} to {most:,}")
        return int(found)

    return read


def columns_by(placeholder: str, example: str) -> Callable[[object], Word | dict[Word, Word]]:
    """Read one column for each label or value: a pattern that holds `placeholder`, or a map."""

    def read(value: object) -> Word | dict[Word, Word]:
        if isinstance(value, dict) and value:
            return column_map(value)
        if not isinstance(value, Word) or value.count(placeholder) != 1:
            pattern, entry = f'"p_{placeholder}"', f"{example} = p_{example}"
            raise ValueError(f"expected a pattern such as {pattern}, or a map such as {{ {entry} }}")
        return value

    return read


def column_map(entries: dict[Word, Word]) -> dict[Word, Word]:
    words(list(entries))
    words(list(entries.values()))
    return entries


def texts(value: object) -> dict[Word, Word]:
    if not isinstance(value, dict):
        raise ValueError('expected some words for each name, such as { apr = "Interest rate" }')
    return {word(name): word(text) for name, text in value.items()}


def choice(*choices: str) -> Callable[[object], str]:
    def read(value: object) -> str:
        if word(value) not in choices:
            raise ValueError(f"`{value}` is not known; {suggest(str(value), choices)}")
        return str(value)

    return read


def boolean(value: object) -> bool:
    return choice("true", "false")(value) == "true"
