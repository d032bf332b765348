"""Policy text -> one Lark tree for each statement, and a diagnostic for each that has none."""

import contextlib
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import platformdirs
from lark import Lark, Token, Tree, UnexpectedInput, UnexpectedToken

from fairspec.core import limits
from fairspec.diagnostics import Diagnostic, InputError, Span, error
from fairspec.language.hints import statement_hint, syntax_hint
from fairspec.language.words import quote

KEYWORDS = (
    *("fairspec", "import", "data", "labels", "favourable", "utility", "group", "prior"),
    *("require", "warn", "report", "evidence", "repair", "waiver"),
    *("about", "column", "protect", "waivers", "candidate", "stages", "wording", "alternatives"),
)
SEVERITIES = ("require", "warn", "report")
# An opening that no continued line can have: it starts a statement however it is indented.
_OPENING = re.compile(
    r"""\s*(?: (?:require|warn|report)\s+[\w-]+\s*:
             | (?:about|alternatives|data|evidence|repair|prior|stages|waivers|wording)\s*\{
             | prior\s+uniform\b | (?:column|candidate)\s+(?:[\w-]+|"[^"]*")\s*\{
             | protect\s+(?:[\w-]+|"[^"]*")\s*(?:,|\#|$)
             | (?:group|waiver)\s+(?:[\w-]+|"[^"]*")\s*(?:\{|\#|$) | (?:labels|favourable|utility)\s*=(?!=)
             | fairspec\s+\d | import\s+" )""",
    re.VERBOSE,
)
_NOT_CODE = re.compile(r""""(?:[^"\\]|\\.)*+"?|'[^']*+'?|“[^”]*+”?|#.*""")
_JOINING = ("across", "where", "if", "else", "or", "and", "not", "in", "of", "reference", "for", "by")
_ALSO_NAMES = ("any", "against", "above", "below", "given", "adjusting", "paired", "per", "last", "recode")
WORDS = {f"_{word.upper()}": word for word in _JOINING} | {word.upper(): word for word in _ALSO_NAMES}
_TERMINALS = {
    **{terminal: f"`{word}`" for terminal, word in WORDS.items()},
    "NAME": "a name",
    "STRING": "a quoted text",
    "NUMBER": "a number",
    "DATE": "a date",
    "OPERATOR": "a comparison such as `<=`",
    "$END": "the end of the statement",
}


@dataclass(frozen=True)
class Passage:
    """The lines of one statement. `first` is the number of its first line in the file."""

    file: str
    first: int
    lines: tuple[str, ...]

    @property
    def source(self) -> str:
        """The statement, without the comments and empty lines below it."""
        last = max(number for number, line in enumerate(self.lines) if line.strip()[:1] not in ("", "#"))
        return "\n".join(self.lines[: last + 1])

    def span(self, line: int, column: int, length: int) -> Span:
        return Span(self.file, self.first + line - 1, column, length, self.lines[line - 1])

    def span_of(self, token: Token) -> Span:
        return self.span(token.line or 1, token.column or 1, len(token))


@cache
def lark() -> Lark:
    package = Path(__file__).parents[1]
    # A wheel holds the grammar inside the package; a checkout holds it beside the package.
    home = package if (package / "grammars").is_dir() else package.parent
    grammar = (home / "grammars" / "fair.lark").read_text("utf-8")
    # Each grammar has its own file, so that two installed versions do not rebuild each other's parser.
    file = platformdirs.user_cache_path("fairspec") / f"parser-{zlib.crc32(grammar.encode()):08x}"
    cached: str | bool = False
    with contextlib.suppress(OSError):
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        file.touch()
        cached = str(file)
    return Lark(grammar, parser="lalr", start=["statement", "condition"], cache=cached)


def lines_of(text: str) -> list[str]:
    return re.split(r"\r\n?|\n", text.removeprefix("\ufeff"))


def passages(text: str, file: str) -> Iterator[Passage]:
    """Split a file into statements. Comments and empty lines go with the statement above them."""
    lines = lines_of(text)
    start, depth = None, 0
    for number, line in enumerate(lines):
        code = _NOT_CODE.sub(lambda found: "" if found[0][0] == "#" else '""', line)
        if not code.strip():
            continue
        indented = line[0].isspace() or line[0] == "{"
        opens = bool(_OPENING.match(line))
        # Inside a bracket only a clear, unindented opening ends the statement: the bracket was left open.
        if start is None or ((opens and not indented) if depth > 0 else (opens or not indented)):
            if start is not None:
                yield Passage(file, start + 1, tuple(lines[start:number]))
            start, depth = number, 0
        depth += sum(map(code.count, "([{")) - sum(map(code.count, ")]}"))
    if start is not None:
        yield Passage(file, start + 1, tuple(lines[start:]))


def parse_passage(passage: Passage, start: str = "statement") -> Tree[Token]:
    """Return the tree of a statement or a condition, or raise `InputError`."""
    first = re.search(r"[\w-]+|\S|$", passage.lines[0])
    if start == "statement" and first and first[0] not in KEYWORDS:
        hint = statement_hint(passage.lines[0], first[0], KEYWORDS, WORDS.values())
        span = passage.span(1, first.start() + 1, len(first[0]))
        raise error("syntax", f"no statement starts with `{first[0][:40]}`", span, hint)
    try:
        tree = lark().parse("\n".join(passage.lines), start=start)
    except UnexpectedInput as fault:
        raise InputError(_diagnose(fault, passage, start)) from None
    level = [tree]
    for _ in range(limits.NESTING):
        level = [child for node in level for child in node.children if isinstance(child, Tree)]
    if level:
        message = f"this is nested more than {limits.NESTING} levels deep"
        raise error("too-deep", message, passage.span(1, 1, len(passage.lines[0])))
    return tree


def read_so_far(text: str, start: str = "statement") -> tuple[list[Token], set[str]]:
    """Return the tokens up to the end or the first mistake, and the terminals that may follow them."""
    parser = lark().parse_interactive(text, start=start)
    tokens = []
    with contextlib.suppress(UnexpectedInput):
        for token in parser.lexer_thread.lex(parser.parser_state):
            parser.feed_token(token)
            tokens.append(token)
    return tokens, _without_names(set(parser.accepts()))


def _unquoted_phrase(passage: Passage, start: str) -> Diagnostic | None:
    """In `outcome = true label`, the grammar takes `label` for the next key, and trips only on what follows it."""
    words = read_so_far("\n".join(passage.lines), start)[0][-2:]
    if len(words) < 2 or words[0].line != words[1].line or not re.fullmatch(r"[\w.%-]+", words[0]):
        return None
    span = passage.span_of(words[0])
    phrase = re.split(r"[,#=}\])]", span.text[span.column - 1 :])[0].rstrip()
    message = f"`{phrase[:40]}` has a space in it, so it needs quotes"
    return Diagnostic("syntax", message, replace(span, length=len(phrase)), f"write `{quote(phrase)}`")


def _diagnose(fault: UnexpectedInput, passage: Passage, start: str) -> Diagnostic:
    if _accepted(fault) == {"EQUAL"} and (phrase := _unquoted_phrase(passage, start)):
        return phrase
    if isinstance(fault, UnexpectedToken) and fault.token.type == "$END":
        span = passage.span(fault.token.end_line or 1, fault.token.end_column or 1, 1)
        message = f"the {start} ends too soon: expected {_expected(fault)}"
        return Diagnostic("syntax", message, span, "close each bracket, and indent a line that continues another")
    rest = passage.lines[fault.line - 1][fault.column - 1 :]
    found = str(fault.token) if isinstance(fault, UnexpectedToken) else [*re.findall(r"^[\w.%-]+", rest), rest[:1]][0]
    span = passage.span(fault.line, fault.column, len(found))
    words = [word for terminal, word in WORDS.items() if terminal in _accepted(fault)]
    before = "\n".join([*passage.lines[: fault.line - 1], passage.lines[fault.line - 1][: fault.column - 1]])
    hint = syntax_hint(before, rest, _accepted(fault), words)
    return Diagnostic("syntax", f"expected {_expected(fault)}, not `{found[:40]}`", span, hint)


def _accepted(fault: UnexpectedInput) -> set[str]:
    return _without_names(set(fault.interactive_parser.accepts()))


def _without_names(accepted: set[str]) -> set[str]:
    """Where any name will do, the words that are also names need no mention."""
    return accepted - {"FILTER", *map(str.upper, _ALSO_NAMES)} if "NAME" in accepted else accepted


def _expected(fault: UnexpectedInput) -> str:
    names = sorted(_TERMINALS.get(name) or f"`{lark().get_terminal(name).pattern.value}`" for name in _accepted(fault))
    return " or ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
