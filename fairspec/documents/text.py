"""A document for a terminal. A sentence stays on one line, so that it can be searched for in a log."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest
from textwrap import wrap

from fairspec.diagnostics import printable
from fairspec.documents.model import Block, Bullets, Cell, Document, Facts, Paragraph, Section, Status, Table, bare

_MOST_ROWS = 40
_WIDEST_CELL = 50
_INDENT = "  "


def render(document: Document, *, whole: bool = False) -> str:
    """With `whole`, as for a file that is to be kept, no table is cut and the appendices are there."""
    opening = [_headed(document.status, document.title), document.subtitle]
    parts = [[line for line in opening if line], [paragraph.text for paragraph in document.opening]]
    parts += [list(_block(block, whole)) for block in document.blocks]
    return "\n".join("".join(f"{printable(line).rstrip()}\n" for line in part) for part in parts if part)


def columns(rows: Sequence[Sequence[str]], left: int = 1) -> list[str]:
    """Align a table: the first `left` columns to the left, the others to the right."""
    return _aligned(rows, [at >= left for at in range(max(map(len, rows), default=0))])


def lines(blocks: Sequence[Block], *, whole: bool = False) -> Iterator[str]:
    """Yield the lines of some blocks, with a blank one before each table or section and after it."""
    previous = None
    for block in blocks:
        if own := list(_block(block, whole)):
            if previous and (isinstance(block, Section | Table) or isinstance(previous, Section | Table)):
                yield ""
            yield from own
            previous = block


def _block(block: Block, whole: bool) -> Iterator[str]:
    match block:
        case Section() if whole or not block.appendix:
            yield _headed(block.status, block.title) + (f" [{block.tag}]" if block.tag else "")
            yield from (_INDENT + line for line in lines(block.blocks, whole=whole))
        case Paragraph() if not block.link:
            yield block.text
        case Bullets():
            yield from (f"- {item}" for item in block.items)
        case Facts():
            yield from (f"{name}: {value}" for name, value in block.entries)
        case Table() if block.rows:
            yield from _table(block if whole else block.cut(_MOST_ROWS))


def _headed(status: Status | None, title: str) -> str:
    return f"{status.upper()}: {bare(title)}" if status else title


def _table(table: Table) -> Iterator[str]:
    head, rows = table.grid()
    if table.title:
        yield f"{table.title}:"
    cells = [[bare(column.name) for column in head], *(line for row in rows for line in _row(row))]
    yield from (_INDENT + line for line in _aligned(cells, [column.numeric for column in head]))
    if table.note:
        yield _INDENT + table.note


def _row(row: Sequence[Cell]) -> Iterator[Sequence[str]]:
    """A long cell goes on in the lines below."""
    texts = [printable(_cell(cell)) for cell in row]
    wrapped = [wrap(text, _WIDEST_CELL, break_long_words=False) if text[_WIDEST_CELL:] else [text] for text in texts]
    return zip_longest(*wrapped, fillvalue="")


def _cell(cell: Cell) -> str:
    text = bare(cell.text) or (cell.status or "").upper()
    return f"{text} ({cell.note})" if text and cell.note else text or cell.note


def _aligned(rows: Sequence[Sequence[str]], to_right: Sequence[bool]) -> list[str]:
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells)]
    formats = [f"{'>' if right else '<'}{width}" for right, width in zip(to_right, widths)]
    return ["  ".join(map(format, row, formats)).rstrip() for row in cells]
