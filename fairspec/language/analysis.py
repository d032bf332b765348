"""All that is known of a policy's text, as a value, also when the text has mistakes."""

from collections.abc import Iterator
from dataclasses import dataclass, fields, is_dataclass
from functools import cached_property
from typing import Literal

from fairspec.core.text import fold
from fairspec.diagnostics import Diagnostic, InputError, Span
from fairspec.language.policy import Policy
from fairspec.language.syntax import Statement
from fairspec.language.words import Word

Kind = Literal["group", "column", "label", "rule", "candidate", "criterion", "guard", "file"]


@dataclass(frozen=True)
class Symbol:
    """Something with a name. `span` is where it is declared and `source` the statement there; a built-in has none."""

    kind: Kind
    name: str
    span: Span | None = None
    source: str = ""


@dataclass(frozen=True)
class Analysis:
    """`policy` holds each statement that could be read, and `whole` says whether all could."""

    policy: Policy
    diagnostics: tuple[Diagnostic, ...]
    whole: bool
    warnings: tuple[Diagnostic, ...] = ()
    """Slips that keep a rule from passing on any data. The policy still loads."""
    statements: tuple[Statement, ...] = ()
    imports: tuple[tuple[Word, str], ...] = ()
    """What each `import` says, and the name of the file that it means."""

    @property
    def remarks(self) -> tuple[Diagnostic, ...]:
        """All that an author should mend."""
        return self.diagnostics + self.warnings

    def valid_policy(self) -> Policy:
        """Return the policy, or raise an `InputError` with every diagnostic."""
        if self.diagnostics:
            raise InputError(*self.diagnostics)
        return self.policy

    @cached_property
    def symbols(self) -> tuple[Symbol, ...]:
        """What the files declare, validly or not."""
        return tuple(
            Symbol(kind, name, name.span, statement.source)
            for statement in self.statements
            for kind, name in _declarations(statement)
        )

    def names(self, kind: Kind) -> list[str]:
        return [symbol.name for symbol in self.symbols if symbol.kind == kind]

    def symbol_at(self, file: str, line: int, column: int) -> tuple[Span, Symbol] | None:
        """Return the word that touches this place, and what it names."""
        for word, symbol in self._uses():
            span = word.span
            if span and (span.file, span.line) == (file, line) and span.column <= column <= span.column + span.length:
                return span, symbol
        return None

    def entry_of(self, file: str) -> Span | None:
        """Return the `import` in the policy's own file through which another file comes."""
        span = next((target.span for target, name in self.imports if name == file), None)
        return self.entry_of(span.file) if span and span.file != self.policy.name else span

    def _uses(self) -> Iterator[tuple[Word, Symbol]]:
        yield from ((target, Symbol("file", name, Span(name, 1, 1, 0))) for target, name in self.imports)
        declared = {(symbol.kind, fold(symbol.name)): symbol for symbol in reversed(self.symbols)}
        for statement in self.statements:
            if statement.kind == "rule":
                yield statement.parts[2], Symbol("criterion", statement.parts[2])
            if statement.is_section("data"):
                yield from ((name, Symbol("guard", name)) for name, _ in _words(statement.parts[1].get("accept")))
            for word, kinds in _mentions(statement):
                yield from ((word, declared[kind, fold(word)]) for kind in kinds if (kind, fold(word)) in declared)


def _declarations(statement: Statement) -> Iterator[tuple[Kind, Word]]:
    match statement.kind, statement.parts:
        case ("group" | "column" | "candidate") as kind, [name, _]:
            yield kind, name
        case "rule", [_, name, *_]:
            yield "rule", name
        case "setting", ["labels", list() as labels]:
            yield from (("label", label) for label in labels if isinstance(label, Word))


def _mentions(statement: Statement) -> Iterator[tuple[Word, tuple[Kind, ...]]]:
    """Yield each word, with the kinds of thing that it may name, the likeliest first."""
    yield from ((name, (kind,)) for kind, name in _declarations(statement))
    if statement.kind == "waiver":
        yield statement.parts[0], ("rule",)
    if statement.is_section("wording"):
        maps = (texts for texts in statement.parts[1].values() if isinstance(texts, dict))
        yield from ((name, ("rule", "group", "column", "label")) for texts in maps for name in texts)
    elif not statement.is_section("about"):
        keyword = statement.kind in ("section", "setting", "rule")
        yield from _words(statement.parts[keyword:])


def _words(part: object) -> Iterator[tuple[Word, tuple[Kind, ...]]]:
    if isinstance(part, Word):
        yield part, ("group", "column", "label")
    elif isinstance(part, dict):
        yield from ((key, ("label",)) for key in part)
        yield from _words(list(part.values()))
    elif isinstance(part, list | tuple):
        for item in part:
            yield from _words(item)
    elif is_dataclass(part):
        yield from _words([getattr(part, field.name) for field in fields(part)])
