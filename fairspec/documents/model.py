"""What a document is made of: sections, sentences, tables and charts.

Every string is plain prose, in which `names` stand in backticks. Each renderer does its own escaping.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self

Status = Literal["not checked", "fail", "undecided", "warning", "pass", "report", "not applicable"]
"""From the status that most needs a reader's attention to the one that needs it least."""
Role = Literal["main", "context", "guide", "extent"]
Range = tuple[float, float]
"""Either end may be infinite."""

_NAME = re.compile(r"(?<!`)(`+)(?!`)(.+?)(?<!`)\1(?!`)", re.DOTALL)


@dataclass(frozen=True)
class Paragraph:
    """A `lead` is the sentence that a section opens with, and a `note` is small print. `link` is an anchor."""

    text: str
    role: Literal["lead", "body", "note"] = "body"
    link: str = ""


@dataclass(frozen=True)
class Bullets:
    items: Sequence[str]


@dataclass(frozen=True)
class Facts:
    """Names with their values. With `code`, the values are shown letter for letter, as hashes must be."""

    entries: Sequence[tuple[str, str]]
    code: bool = False


@dataclass(frozen=True)
class Column:
    name: str
    numeric: bool = True


@dataclass(frozen=True)
class Cell:
    """`note` is a smaller second line. A `status` colours the text, and a cell with no text shows it as a badge."""

    text: str = ""
    note: str = ""
    status: Status | None = None
    link: str = ""

    def __bool__(self) -> bool:
        return bool(self.text or self.note or self.status)


@dataclass(frozen=True)
class Mark:
    """One row's figure. `before` is a second figure to compare it with, such as the one before adjusting."""

    value: float
    interval: Range | None = None
    status: Status | None = None
    before: float | None = None


@dataclass(frozen=True)
class Plot:
    """A dot or a bar beside each row of a table. `band` holds the values that meet a limit."""

    marks: Sequence[Mark | None]
    unit: str = "share"
    band: Range | None = None
    bars: bool = False
    title: str = ""


@dataclass(frozen=True)
class Table:
    """A row's first cell names it. A column that is given as a string holds text, and not numbers."""

    title: str
    columns: Sequence[Column | str]
    rows: Sequence[Sequence[Cell | str]]
    note: str = ""
    plot: Plot | None = None
    is_timeline: bool = False
    """Whether the last rows matter most, and not the first."""

    @classmethod
    def of(
        cls,
        title: str,
        rows: Sequence[Mapping[str, Cell | str]],
        *,
        text: Collection[str] = (),
        note: str = "",
        plot: Plot | None = None,
    ) -> Self:
        """Make a table from rows keyed by column. The first column holds text, and so do those in `text`."""
        names = list(dict.fromkeys(name for row in rows for name in row))
        columns = [Column(name, numeric=at > 0 and name not in text) for at, name in enumerate(names)]
        return cls(title, columns, [[row.get(name, "") for name in names] for row in rows], note, plot)

    def grid(self) -> tuple[list[Column], list[list[Cell]]]:
        """Return the columns that have something in them, and their cells."""
        kept = [at for at in range(len(self.columns)) if any(row[at] for row in self.rows)]
        columns = [_column(self.columns[at]) for at in kept]
        return columns, [[_cell(row[at]) for at in kept] for row in self.rows]

    def cut(self, most: int) -> Table:
        """Keep at most so many rows, in their order. Those that do not pass are the last to go."""
        if len(self.rows) <= most:
            return self
        places = range(len(self.rows))
        by_need = sorted(reversed(places) if self.is_timeline else places, key=lambda at: _need(self.rows[at]))
        rows = [self.rows[at] for at in sorted(by_need[:most])]
        note = f"This shows {most:,} of {len(self.rows):,} rows. The HTML report has them all. {self.note}"
        return replace(self, rows=rows, note=note.rstrip(), plot=None)


@dataclass(frozen=True)
class Axis:
    """With `labels`, the axis is of categories, and a point's position is an index into them."""

    title: str
    unit: str = "share"
    labels: Sequence[str] = ()


@dataclass(frozen=True)
class Point:
    """`interval` is that of `y`."""

    x: float
    y: float
    interval: Range | None = None
    label: str = ""
    status: Status | None = None
    hollow: bool = False


@dataclass(frozen=True)
class Line:
    """A `context` line is drawn in grey, and a `guide` is dashed and does not stretch the axes.

    An `extent` stretches them and is not drawn, so that several charts can have the same axes.
    """

    name: str
    points: Sequence[Point]
    joined: bool = True
    role: Role = "main"


@dataclass(frozen=True)
class Chart:
    """Only HTML draws a chart. The bands hold the values that meet a limit."""

    title: str
    x: Axis
    y: Axis
    lines: Sequence[Line]
    x_band: Range | None = None
    y_band: Range | None = None
    note: str = ""


@dataclass(frozen=True)
class Charts:
    """Charts that stand side by side under one title."""

    title: str
    charts: Sequence[Chart]
    note: str = ""


@dataclass(frozen=True)
class Section:
    """An `appendix` is left out of a terminal's text and folded in Markdown. HTML shows it unless it is `folded`.

    `tag` is the section's name in a policy, which text and Markdown show for those who edit that.
    """

    title: str
    blocks: Sequence[Block]
    status: Status | None = None
    anchor: str = ""
    appendix: bool = False
    folded: bool = False
    tag: str = ""


Block = Section | Paragraph | Bullets | Facts | Table | Chart | Charts


@dataclass(frozen=True)
class Document:
    """`summary` holds the opening sentences: all that a reader in a hurry will see. The first of them is a lead."""

    title: str
    blocks: Sequence[Block]
    status: Status | None = None
    subtitle: str = ""
    summary: Sequence[Paragraph | str] = ()

    @property
    def opening(self) -> list[Paragraph]:
        return [
            Paragraph(said, "body" if at else "lead") if isinstance(said, str) else said
            for at, said in enumerate(self.summary)
        ]


def pieces(text: str) -> Iterator[tuple[str, bool]]:
    """Split prose at its `names`. Yield each piece, and whether it is a name."""
    start = 0
    for found in _NAME.finditer(text):
        yield text[start : found.start()], False
        fence, name = found.groups()
        yield name.removeprefix(" ").removesuffix(" ") if len(fence) > 1 else name, True
        start = found.end()
    yield text[start:], False


def bare(text: str) -> str:
    """Return text that is just one `name` without its backticks, as a table's cell needs none."""
    found = [piece for piece in pieces(text) if piece[0]]
    return found[0][0] if len(found) == 1 else text


def _column(column: Column | str) -> Column:
    return Column(column, numeric=False) if isinstance(column, str) else column


def _cell(cell: Cell | str) -> Cell:
    return Cell(cell) if isinstance(cell, str) else cell


def _need(row: Sequence[Cell | str]) -> tuple[bool, bool]:
    statuses = {cell.status for cell in row if isinstance(cell, Cell)}
    return statuses.isdisjoint({"not checked", "fail", "warning"}), "undecided" not in statuses
