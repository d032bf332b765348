"""A document in GitHub's Markdown, short enough for a comment on a pull request."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from fairspec.core.wording import named
from fairspec.diagnostics import printable
from fairspec.documents.model import Block, Bullets, Cell, Document, Facts, Paragraph, Section, Status, Table, pieces

MOST_CHARACTERS = 65_536
"""GitHub refuses a longer comment. It is counted here in bytes of UTF-8, of which a character has at least one."""

_MARKS: dict[Status, str] = {
    "not checked": "🚫",
    "fail": "❌",
    "undecided": "❓",
    "warning": "⚠️",
    "pass": "✅",
    "not applicable": "➖",
    "report": "📋",
}
_MARKUP = re.compile(r"[\\`*\[\]<>&~#$]|(?<![^\W_])_|_(?![^\W_])")
# GitHub makes a mention, a link or an emoji of these wherever they stand, except in a code span.
_LIVE_WORD = re.compile(r"(?<!\S)(\S*(?:@|://|www\.|#\d|\bGH-\d|:[a-z_+][\w+-]*:)\S*)", re.IGNORECASE)
_SHORTENED = "*This report is shortened to fit a comment. The HTML report has all of it.*"
_MOST_OVERVIEW_ROWS = 120


@dataclass(frozen=True)
class _Detail:
    """How much is shown. `rows` is the most that a section's table keeps; None keeps all."""

    rows: int | None = None
    appendices: bool = True
    passes: bool = True
    """Whether a section that needs no attention has more than its heading and its lead."""


_EVER_SHORTER = (
    _Detail(),
    _Detail(rows=60),
    _Detail(rows=60, appendices=False, passes=False),
    _Detail(rows=10, appendices=False, passes=False),
    _Detail(rows=0, appendices=False, passes=False),
)


def render(document: Document) -> str:
    """Detail is dropped until the text fits. If that is not enough, so is its end, where the passes are."""
    for detail in _EVER_SHORTER:
        parts = [part for part in _document(document, detail) if part]
        if _size(parts) <= MOST_CHARACTERS:
            return _joined(parts)
    kept: list[str] = []
    room = MOST_CHARACTERS
    for part in parts:
        room -= _size([part])
        if room < 0:
            break
        kept.append(part)
    return _joined(kept)


def _joined(parts: Sequence[str]) -> str:
    return "\n\n".join(parts) + "\n"


def _size(parts: Sequence[str]) -> int:
    return sum(len(part.encode()) + len("\n\n") for part in parts)


def _document(document: Document, detail: _Detail) -> Iterator[str]:
    yield f"## {_headed(document.status, document.title)}"
    yield _prose(document.subtitle)
    if detail != _EVER_SHORTER[0]:
        yield _SHORTENED
    yield from (_prose(paragraph.text) for paragraph in document.opening)
    overview = replace(detail, rows=_MOST_OVERVIEW_ROWS) if detail.rows is not None else detail
    for at, block in enumerate(document.blocks):  # the first block is the overview, which is the last thing to cut
        yield from _block(block, detail if at else overview, level=3)


def _block(block: Block, detail: _Detail, level: int) -> Iterator[str]:
    match block:
        case Section():
            yield from _section(block, detail, level)
        case Paragraph(link=""):
            yield _prose(block.text)
        case Paragraph():
            yield _linked(_prose(block.text), block.link)
        case Bullets():
            yield "\n".join(f"- {_prose(item)}" for item in block.items)
        case Facts():
            shown = _code if block.code else _prose
            yield "\n".join(f"- **{_prose(name)}:** {shown(value)}" for name, value in block.entries)
        case Table() if block.rows and detail.rows != 0:
            yield from _table(block if detail.rows is None else block.cut(detail.rows))


def _section(section: Section, detail: _Detail, level: int) -> Iterator[str]:
    blocks = section.blocks
    if section.status in ("pass", "report", "not applicable") and not detail.passes:
        blocks = [block for block in blocks if isinstance(block, Paragraph) and block.role == "lead"]
    body = (part for block in blocks for part in _block(block, detail, level + 1))
    if not section.appendix:
        anchor = f'<a id="{section.anchor}"></a>' if section.anchor else ""
        tag = f" ({_code(section.tag)})" if section.tag and named(section.tag) not in section.title else ""
        yield f"{'#' * min(level, 6)} {anchor}{_headed(section.status, section.title)}{tag}"
        yield from body
    elif detail.appendices:
        # The blank lines make the title Markdown, so that it is escaped as the rest is.
        yield from ("<details><summary>", _prose(section.title), "</summary>", *body, "</details>")


def _table(table: Table) -> Iterator[str]:
    head, rows = table.grid()
    yield f"**{_prose(table.title)}**" if table.title else ""
    lines = [
        _row(_prose(column.name) for column in head),
        _row("---:" if column.numeric else "---" for column in head),
        *(_row(map(_cell, row)) for row in rows),
    ]
    yield "\n".join(lines)
    yield _prose(table.note)


def _row(cells: Iterable[str]) -> str:
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


def _cell(cell: Cell) -> str:
    text = _prose(cell.text)
    if cell.status and not text:
        text = _badge(cell.status)
    elif cell.status == "fail":
        text = f"**{text}**"
    if cell.link:
        text = _linked(text, cell.link)
    note = _prose(cell.note)
    return f"{text} ({note})" if text and note else text or note


def _linked(text: str, anchor: str) -> str:
    """GitHub puts `user-content-` before each id, and finds it from a link without that."""
    return f"[{text}](#{anchor})"


def _headed(status: Status | None, title: str) -> str:
    return f"{_badge(status)}: {_prose(title)}" if status else _prose(title)


def _badge(status: Status) -> str:
    return f"{_MARKS[status]} {status.upper()}"


def _prose(text: str) -> str:
    return "".join(_code(piece) if is_name else _plain(piece) for piece, is_name in pieces(text))


def _plain(text: str) -> str:
    parts = _LIVE_WORD.split(printable(text))
    return "".join(_code(part) if at % 2 else _MARKUP.sub(r"\\\g<0>", part) for at, part in enumerate(parts))


def _code(text: str) -> str:
    return named(printable(text))
