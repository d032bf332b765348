"""Lark trees -> statements made of words, lists, dicts and conditions."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date
from typing import Any, cast

from lark import Token, Tree

from fairspec.core.text import fold
from fairspec.diagnostics import Diagnostic, InputError, Span, error
from fairspec.language.conditions import (
    ORDERINGS,
    Argmax,
    Chain,
    Comparison,
    Condition,
    Control,
    Logic,
    MethodCall,
    Transform,
)
from fairspec.language.parser import Passage, parse_passage, passages
from fairspec.language.words import Kind, Percentile, Word, unquote

_KINDS: dict[str, Kind] = {"STRING": "string", "NUMBER": "number", "DATE": "date"}


@dataclass(frozen=True)
class Statement:
    """`kind` is the grammar's name for it, and `parts` are its children, None where one is left out."""

    kind: str
    parts: list[Any]
    span: Span = field(compare=False)
    source: str = field(compare=False, repr=False)

    def is_section(self, keyword: str) -> bool:
        return self.kind == "section" and self.parts[0] == keyword


@dataclass(frozen=True)
class Subgroups:
    """`any DEPTH of GROUPS`."""

    keyword: Word
    depth: Word
    groups: list[Word]


def statements(text: str, file: str) -> Iterator[Statement | Diagnostic]:
    for passage in passages(text, file):
        try:
            tree = parse_passage(passage)
            head = passage.lines[0]
            span = passage.span(1, len(head) - len(head.lstrip()) + 1, len(head.split()[0]))
            yield Statement(str(tree.data), [_read(child, passage) for child in tree.children], span, passage.source)
        except InputError as fault:
            yield from fault.diagnostics


def parse_condition(text: str, name: str = "--where") -> Condition:
    passage = Passage(name, 1, tuple(text.split("\n")))
    return cast(Condition, _read(parse_passage(passage, "condition"), passage))


def _read(node: Tree[Token] | Token | None, passage: Passage) -> Any:
    if node is None:
        return None
    if isinstance(node, Token):
        return _word(node, passage)
    if node.data in ("block", "arguments", "cases", "items"):
        entries = [_read(child, passage) for child in _separated(node, passage)]
        return entries if node.data == "items" else _mapping(entries)
    parts = [_read(child, passage) for child in node.children]
    match node.data, parts:
        case "call", ["argmax", "scores"]:
            return Argmax()
        case "call", ["percentile", rank]:
            return _percentile(parts[0], rank)
        case "call", [name, _]:
            raise error("unknown-function", "the only functions are `argmax(scores)` and `percentile(90)`", name.span)
        case "control", [column]:
            return Control(column)
        case "control", [("log" | "square") as transform, column]:
            return Control(column, cast(Transform, str(transform)))
        case "control", [name, _]:
            raise error("unknown-function", "a control is a column, `log(COLUMN)` or `square(COLUMN)`", name.span)
        case "method", [name, arguments]:
            return MethodCall(name, arguments)
        case "subgroups", [keyword, depth, groups]:
            return Subgroups(keyword, depth, groups)
        case "chain", [label, test, Chain() as rest]:
            return Chain((label, *rest.labels), (test, *rest.conditions))
        case "chain", [label, test, last]:
            return Chain((label, last), (test,))
        case "any_of", _:
            return Logic("or", tuple(parts))
        case "all_of", _:
            return Logic("and", tuple(parts))
        case "negated", _:
            return Logic("not", tuple(parts))
        case "bracketed", [inner]:
            return inner
        case "comparison", [column, operator, value]:
            return _comparison(column, str(operator), [value])
        case "membership", [column, values]:
            return _comparison(column, "in", values)
        case "exclusion", [column, values]:
            return Logic("not", (_comparison(column, "in", values),))
    return tuple(parts)


def _word(token: Token, passage: Passage) -> Word:
    kind = _KINDS.get(token.type, "name")
    word = Word(unquote(token) if kind == "string" else token, kind, passage.span_of(token))
    try:
        if kind == "number":
            _ = word.number
        elif kind == "date":
            date.fromisoformat(word)
    except ValueError as fault:
        raise error(f"bad-{kind}", str(fault), word.span) from None
    return word


def _separated(node: Tree[Token], passage: Passage) -> Iterator[Tree[Token] | Token]:
    """Yield the entries of a list or block. Two on one line need a comma: `[New York]` is not two values."""
    last_line = None
    for child in node.children:
        tokens = [child] if isinstance(child, Token) else list(child.scan_values(lambda leaf: leaf is not None))
        if tokens[0].type == "COMMA":
            last_line = None
            continue
        if tokens[0].line == last_line:
            hint = "put a comma between entries, or quotes around a value with spaces"
            raise error("syntax", f"expected `,` before `{tokens[0]}`", passage.span_of(tokens[0]), hint)
        last_line = tokens[-1].line
        yield child


def _mapping(entries: list[tuple[Word, Any]]) -> dict[Word, Any]:
    seen = set()
    for key, _ in entries:
        if fold(key) in seen:
            raise error("declared-twice", f"`{key}` is given twice", key.span)
        seen.add(fold(key))
    return dict(entries)


def _percentile(name: Word, rank: Word) -> Percentile:
    found = Percentile(f"percentile({rank})", "name", name.span)
    if rank.kind != "number" or not 0 < found.share < 1:
        raise error("bad-condition", "a percentile is above 0 and below 100, as in `percentile(90)`", rank.span)
    if rank.number < 1 and not rank.endswith("%"):
        hint = f"write `percentile({float(rank.number * 100):g})`, or `percentile({float(rank.number):g}%)`"
        raise error("bad-condition", f"`{found}` may mean a share or a per cent", rank.span, hint)
    return found


def _comparison(column: Word, operator: str, values: list[Word]) -> Comparison:
    if not all(isinstance(value, Word) for value in values):
        raise error("bad-condition", "`argmax(scores)` cannot stand in a condition", column.span)
    values = [Percentile(value, "name", value.span) if value.is_keyword("median") else value for value in values]
    if not values:
        raise error("bad-condition", "this list is empty, so it matches no row", column.span)
    if column.kind in ("number", "date"):
        raise error("bad-condition", "a condition has the column on the left and the value on the right", column.span)
    value = values[0]
    if operator in ORDERINGS and value.kind not in ("number", "date") and not isinstance(value, Percentile):
        message = f"`{operator}` needs a number, a date, `median` or `percentile(N)`, not `{value}`"
        raise error("bad-condition", message, value.span, "write numbers and dates (2027-06-30) without quotes")
    return Comparison(column, operator, tuple(values))
