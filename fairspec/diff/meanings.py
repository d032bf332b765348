"""The parts of a policy in a form that is equal only where they mean the same, however they are spelled.

Fields are found by looking, not listed, so one that the language gains is compared from its first day. It is
compared exactly, unless it is named below as one in which letter case or order makes no difference.
"""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, fields, is_dataclass
from fractions import Fraction
from typing import Any

from pydantic import BaseModel

from fairspec.core.text import fold
from fairspec.diagnostics import Span
from fairspec.language.conditions import Argmax, Chain, Comparison, Condition, Control, Logic
from fairspec.language.words import Percentile, Word

UNSET = "not set"
_IN_ANY_CASE = {"columns", "recode", "stages"}
_IN_ANY_CASE_AND_ORDER = {
    *("outcome", "prediction", "scores", "id", "weight", "count", "total", "time", "labels", "favourable"),
    *("label", "outcome_total", "prediction_total", "where", "given", "sees", "backend", "method"),
    *("column", "values", "unknown", "reference", "probabilities", "known"),
    *("adjusting", "paired_by", "rising", "falling", "connection", "sum"),
}


@dataclass(frozen=True)
class Meaning:
    """`key` is what is compared, and `text` is what is shown."""

    key: object
    text: str = field(compare=False)

    def __str__(self) -> str:
        return self.text


def parts(thing: Any) -> dict[str, Any]:
    """Return the fields of a block or a dataclass, without its place in the text."""
    names = type(thing).model_fields if isinstance(thing, BaseModel) else [one.name for one in fields(thing)]
    return {name: value for name in names if not isinstance(value := getattr(thing, name), Span)}


def meanings(thing: Any, *apart: str) -> dict[str, Meaning]:
    """Return the meaning of each field, but for those that the caller compares `apart`."""
    found = parts(thing) if thing is not None else {}
    return {name: _of_field(name, value) for name, value in found.items() if name not in apart}


def differences(old: Mapping[str, Meaning], new: Mapping[str, Meaning]) -> Iterator[tuple[str, Meaning, Meaning]]:
    for name in {**old, **new}:
        before, after = (side.get(name, exactly(None)) for side in (old, new))
        if before != after:
            yield name, before, after


def meaning(value: object) -> Meaning:
    """Names match in any letter case, and lists and maps in any order."""
    return Meaning(_key(value), shown(value))


def in_order(value: Iterable[str]) -> Meaning:
    """As `meaning`, but the order of a list, or of a map's keys, counts."""
    return Meaning((tuple(map(fold, value)), _key(value)), shown(value))


def exactly(value: object) -> Meaning:
    return Meaning(_exact_key(value), shown(value))


def shown(value: object) -> str:
    return UNSET if value is None else f"`{_text(value)}`"


def mentioned(value: object) -> Iterator[str]:
    """Yield every piece of text within a value, folded."""
    if isinstance(value, str):
        yield fold(value)
    elif isinstance(value, Mapping):
        yield from mentioned(list(value.values()))
    elif isinstance(value, tuple | list):
        for item in value:
            yield from mentioned(item)
    elif _has_fields(value):
        yield from mentioned(parts(value))


def _has_fields(value: object) -> bool:
    return isinstance(value, BaseModel) or is_dataclass(value)


def _of_field(name: str, value: Any) -> Meaning:
    if name in _IN_ANY_CASE and value is not None:
        return in_order(value)
    return meaning(value) if name in _IN_ANY_CASE_AND_ORDER else exactly(value)


def _exact_key(value: object) -> object:
    if isinstance(value, Word):
        return value.kind if value.kind != "name" else "string", str(value)
    if isinstance(value, Mapping):
        return tuple((key, _exact_key(item)) for key, item in value.items())
    if isinstance(value, tuple | list):
        return tuple(map(_exact_key, value))
    return (type(value), _exact_key(parts(value))) if _has_fields(value) else value


def _key(value: object) -> Hashable:
    match value:
        case str():
            return fold(value)
        case tuple():
            return frozenset(map(_key, value))
        case dict():
            return frozenset((_key(label), _key(item)) for label, item in value.items())
        case Chain():
            return tuple(map(_key, value.labels)), tuple(map(_key, value.conditions))
        case Comparison(column, "!=", values):
            return "not", frozenset([_key(Comparison(column, "in", values))])
        case Comparison(column, operator, values):
            numeric = all(item.kind == "number" or item.is_keyword("blank") for item in values)
            operands = frozenset(_operand(item, numeric) for item in values)
            return fold(column), "in" if operator == "==" else operator, operands
        case Control():
            return _key(parts(value))
        case Logic():
            return value.operator, frozenset(map(_key, _flattened(value)))
    return value


def _operand(value: Word, numeric: bool) -> Hashable:
    """A number in a list that also holds text is matched by its spelling."""
    if isinstance(value, Percentile):
        return "percentile", value.share
    if value.is_keyword("blank"):
        return "keyword", str(value)
    kind = "string" if value.kind == "name" else value.kind
    return kind, value.number if numeric else fold(value)


def _flattened(logic: Logic) -> Iterator[Condition]:
    for part in logic.parts:
        if isinstance(part, Logic) and part.operator == logic.operator != "not":
            yield from _flattened(part)
        else:
            yield part


def _text(value: object) -> str:
    match value:
        case tuple() | list():
            return f"[{', '.join(map(_text, value))}]"
        case dict():
            return f"{{ {', '.join(f'{label} = {_text(item)}' for label, item in value.items())} }}"
        case bool():
            return str(value).lower()
        case Fraction():
            return f"{float(value):.12g}"
        case Chain() | Comparison() | Logic() | Argmax() | Control():
            return str(value)
    if _has_fields(value):
        return _text({name: item for name, item in parts(value).items() if item not in (None, (), {})})
    return str(value)
