"""Errors as data: where, what, and the likely fix."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from importlib.util import find_spec

# Control characters and the marks that reverse the direction of text: either can disguise a verdict.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_OPTION = re.compile(r"(?P<tick>`)?--(?P<name>where|data|repair|column)\b(?(tick)(?: (?P<value>[^`]+))?`)")
_LONGEST_EXCERPT = 160


@dataclass(frozen=True)
class Span:
    """A stretch of one line of a policy. `text` is that whole line; `line` and `column` count from 1."""

    file: str
    line: int
    column: int
    length: int
    text: str = field(default="", repr=False)

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}"


@dataclass(frozen=True)
class Diagnostic:
    """One fault: a stable code, what is wrong, where, and the likely fix."""

    code: str
    message: str
    span: Span | None = None
    hint: str | None = None

    def __str__(self) -> str:
        lines = [f"{f'{self.span}: ' if self.span else ''}error[{self.code}]: {self.message}"]
        if (span := self.span) and span.text:
            start = max(0, span.column - _LONGEST_EXCERPT // 2) if len(span.text) > _LONGEST_EXCERPT else 0
            text = span.text.replace("\t", " ")
            indent = len(printable(text[start : span.column - 1]))
            carets = "^" * max(1, min(span.length, _LONGEST_EXCERPT - indent))
            lines.append(f"  {span.line} | {text[start : start + _LONGEST_EXCERPT]}")
            lines.append(f"  {' ' * len(str(span.line))} | {' ' * indent}{carets}")
        if self.hint:
            lines.append(f"  hint: {self.hint}")
        return "\n".join(map(printable, lines))


class FairspecError(Exception):
    """The base of every error that fairspec raises on purpose."""


class InputError(FairspecError, ValueError):
    """A bad policy, bad data or bad usage. It holds every fault that was found."""

    def __init__(self, *diagnostics: Diagnostic) -> None:
        super().__init__(*diagnostics)
        self.diagnostics = diagnostics

    def __str__(self) -> str:
        """Diagnostics name the command line's options. In Python, each is the argument of the same name."""
        return "\n\n".join(str(_in_python(fault)) for fault in self.diagnostics)


def _in_python(fault: Diagnostic) -> Diagnostic:
    def argument(option: re.Match[str]) -> str:
        return f"`{option['name']}={option['value']}`" if option["value"] else f"the argument `{option['name']}`"

    span = fault.span and replace(fault.span, file=fault.span.file.removeprefix("--"))
    return replace(fault, span=span, hint=fault.hint and _OPTION.sub(argument, fault.hint))


class MissingExtraError(InputError, ImportError):
    """An optional dependency is not installed."""


class NoRepairError(FairspecError):
    """The named rules cannot hold together, or leave nothing worth having."""

    def __init__(self, message: str, rules: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.rules = tuple(rules)


class PluginError(FairspecError):
    """A plugin failed to load, or broke its contract."""


def error(code: str, message: str, span: Span | None = None, hint: str | None = None) -> InputError:
    """Return an `InputError` with one diagnostic."""
    return InputError(Diagnostic(code, message, span, hint))


def printable(text: str) -> str:
    """Spell out the characters that a terminal or a viewer would act on."""
    return _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def named(name: object) -> str:
    """Set a user's text apart in a sentence. As in Markdown, text that holds backticks gets a longer fence."""
    text = str(name) or " "
    longest = max(map(len, re.findall("`+", text)), default=0)
    fence = "`" * (longest + 1)
    return f"{fence} {text} {fence}" if longest else f"`{text}`"


def listing(names: Iterable[object], most: int = 8) -> str:
    """Quote names for a sentence: "`a`, `b` and `c`", or "`a`, `b` and 7 more"."""
    quoted = [named(name) for name in names]
    if len(quoted) > most:
        quoted[most:] = [f"{len(quoted) - most:,} more"]
    return " and ".join(filter(None, [", ".join(quoted[:-1]), *quoted[-1:]])) or "none"


def suggest(wrong: str, known: Iterable[str]) -> str:
    """Return a hint that names the closest known word, or else lists them."""
    from difflib import get_close_matches  # every command loads this module, and few need a hint

    by_fold = {name.casefold(): name for name in known}
    if close := get_close_matches(wrong.casefold()[:100], by_fold, n=1):
        return f"did you mean `{by_fold[close[0]]}`?"
    return f"the choices are {listing(by_fold.values(), most=14)}"


def require_extra(module: str, extra: str, what: str) -> None:
    """Stop unless a module is installed, and name the extra that brings it."""
    if find_spec(module) is None:
        hint = f'install it from the checkout, as in `pip install ".[{extra}]"`'
        raise MissingExtraError(Diagnostic("missing-extra", f"{what} needs fairspec's extra `{extra}`", hint=hint))
