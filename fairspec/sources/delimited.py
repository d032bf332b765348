"""CSV and its relatives. Every column is read as text, because guessed types misread quietly.

DuckDB reads a file that is regular: UTF-8, its header first, one line ending, and nothing but rows. Any other is
copied into that form first.
"""

from __future__ import annotations

import csv
import io
import re
from collections import deque
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from statistics import median_low
from typing import TYPE_CHECKING

from fairspec.core.expressions import Kind
from fairspec.core.files import ScratchFile
from fairspec.core.text import encoding_of
from fairspec.diagnostics import InputError, error
from fairspec.sdk.sources import Request
from fairspec.sources.duck import FileSource, connect, exactly, literal, numbered
from fairspec.sources.header import SAMPLED_ROWS, Layout, find_header, lay_out

if TYPE_CHECKING:
    from pyarrow import RecordBatch

_SEPARATORS = ",;\t|"
_HEAD_BYTES = 16_000_000  # decides the encoding; a later byte that does not fit it is an error
_TAIL_BYTES = 65_536  # where a spreadsheet leaves its empty rows
_TOP_CHARACTERS = 1_000_000
_BLOCK_BYTES = 1 << 18  # stays in the processor's cache from one search to the next
_LONGEST_ROW = 2_000_000  # DuckDB's own limit
_SUSPECTS = 1_000  # rows that are looked at closely, for a header or a stray quote
_NOT_TEXT = re.compile(r"[\x00-\x08]")
_NOT_QUOTE_OR_BREAK = bytes(set(range(256)) - set(b'"\n'))


@dataclass(frozen=True)
class Style:
    """How a delimited file is written. `marked` says whether it starts with a byte-order mark."""

    separator: str
    ending: str = "\n"
    marked: bool = False


@dataclass(frozen=True)
class Regular:
    """A file that DuckDB can read. `broken` says whether some line leaves a quote open."""

    path: Path
    headed: bool
    broken: bool
    copy: ScratchFile | None = None


@dataclass(frozen=True)
class Original:
    """A delimited file as it was saved."""

    path: Path
    encoding: str
    separator: str
    layout: Layout

    def rows(self) -> Iterator[list[str]]:
        """Yield each row of data, or raise an error that says what is wrong with it."""
        layout, width, number, row = self.layout, len(self.layout.header), 0, []
        names = {name.strip().lower() for name in layout.header if name.strip()}
        with self.path.open(encoding="utf_8_sig" if self.encoding == "utf_8" else self.encoding, newline="") as file:
            rows = islice(_parsed(file, self.separator, layout.name, strict=True), layout.start, None)
            for row in (row for row in rows if "".join(row).strip()):
                named = row[0].strip().lower() in names or row[len(row) > 1].strip().lower() in names
                if named and layout.is_header(row, f"data row {number + 1:,}"):
                    continue
                if len(row) != width and (len(row) < width or "".join(row[width:]).strip()):
                    layout.refuse_note(row, f"data row {number + 1:,}")
                    raise self._ragged(f"data row {number + 1:,}", len(row))
                number += 1
                yield row[:width]
        layout.refuse_note(row, "the last row")

    def _ragged(self, where: str, fields: int) -> InputError:
        width = len(self.layout.header)
        hint = "complete or remove the row" if fields < width else "put quotes around a value that has the separator"
        if self.separator == " ":
            hint = "spaces separate this file's fields, which hides a blank or splits a name; save it with commas"
        message = f"cannot read {self.layout.name}: {where} has {fields} field{'s' * (fields != 1)}, not {width}"
        return error("unreadable", message, hint=hint)


def _parsed(lines: Iterable[str], separator: str, name: str, strict: bool = False) -> Iterator[list[str]]:
    csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_ROW))
    spaced = separator == " "
    reader = csv.reader(
        map(str.strip, lines) if spaced else lines, delimiter=separator, strict=strict, skipinitialspace=spaced
    )
    line = 1
    try:
        for row in reader:
            yield row
            line = reader.line_num + 1
    except csv.Error:
        message = f"cannot read {name}: a quote in the row at line {line:,} does not close at the end of its field"
        raise error("unreadable", message, hint='remove it, or write the value as in "5ft 10"""') from None
    except UnicodeError:
        message = f"cannot read {name}: its encoding changes after line {line:,}"
        raise error("encoding", message, hint="save it as UTF-8") from None


def open_delimited(request: Request) -> DelimitedSource:
    path: Path = request.data
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
        file.seek(max(len(head), path.stat().st_size - _TAIL_BYTES))
        tail = file.read().partition(b"\n")[2]
    if len(head) == _HEAD_BYTES:  # end on a whole character, in UTF-16 too
        end = head.rfind(b"\n") + 1
        head = head[: end + (head[end : end + 1] == b"\0")]
    encoding = encoding_of(head, request.name)
    top = head[: 4 * _TOP_CHARACTERS].decode(encoding, "ignore")[:_TOP_CHARACTERS]
    separator, rows = _split(top.removeprefix("\ufeff"), request)
    original = Original(path, encoding, separator, lay_out(rows, request))
    if _NOT_TEXT.search("".join(original.layout.header)):  # a message that listed such names would show the data
        hint = "give the file the suffix of its format, or save it as CSV"
        raise error("unknown-format", f"{request.name} is not text, so it cannot be read as a table", hint=hint)
    # Spreadsheets take text with no mark to be in the local code page.
    marked = top.startswith("\ufeff") or encoding != "utf_8"
    style = Style(separator if separator != " " else "\t", "\r\n" if "\r\n" in top else "\n", marked)
    regular = _as_it_is(original, head, tail) or _copied(original, style)
    source = DelimitedSource(request, original, regular, style)
    if len(head) < _TOP_CHARACTERS:
        source.most_rows = head.count(b"\n") + head.count(b"\r") + 1
    if regular.broken:
        source.refuse_stray_quotes()
    return source


def _as_it_is(original: Original, head: bytes, tail: bytes) -> Regular | None:
    layout = original.layout
    if original.encoding != "utf_8" or original.separator == " " or layout.start > 1 or head[:1] in b"\r\n":
        return None
    first = next(
        _parsed([head[:_LONGEST_ROW].splitlines()[0].decode(errors="ignore")], original.separator, layout.name)
    )
    if len(first) != len(layout.header) or not (_is_regular(head) and _is_regular(tail)):
        return None
    broken, repeated = _survey(original.path, layout.start == 1)
    if repeated or _has_other_header(head, original):
        return None
    last = (tail or head[-_TAIL_BYTES:]).rstrip().rpartition(b"\n")[2].decode(errors="ignore")
    if last.count('"') % 2 == 0:
        layout.refuse_note(next(_parsed([last], original.separator, layout.name), []), "the last row")
    return Regular(original.path, layout.start == 1, broken)


def _copied(original: Original, style: Style) -> Regular:
    copy = ScratchFile(".csv")
    with copy.path.open("w", encoding="utf_8", newline="") as file:
        writer = csv.writer(file, delimiter=style.separator, lineterminator="\r\n")
        writer.writerow(numbered(len(original.layout.header)))
        writer.writerows(original.rows())
    return Regular(copy.path, True, _survey(copy.path, False)[0], copy)


def _split(top: str, request: Request) -> tuple[str, list[list[str]]]:
    """Return the separator, and the first rows."""

    def rows(mark: str, count: int) -> list[list[str]]:
        found: list[list[str]] = []
        with suppress(InputError):  # the wrong separator can leave a quote open
            found += islice(_parsed(io.StringIO(top, newline=""), mark, request.name), count)
        return found

    tops = {mark: rows(mark, 50) for mark in _SEPARATORS}
    widths = {mark: median_low([len(row) for row in found if row] or [0]) for mark, found in tops.items()}
    if names := request.names:
        separator = max(tops, key=lambda mark: (widths[mark] == len(names), widths[mark]))
    else:
        headers = {mark: find_header(found, request.wanted) for mark, found in tops.items()}
        separator = max(tops, key=lambda mark: (headers[mark][0], -headers[mark][1]))
    if max(widths.values()) == 1 and not find_header(tops[separator], request.wanted)[0][0]:
        spaced = [len(row) for row in rows(" ", 50) if row]
        separator = " " if median_low(spaced or [0]) > 1 else separator
    return separator, rows(separator, SAMPLED_ROWS)


def _is_regular(lines: bytes) -> bool:
    """Whether the lines all end alike, and none is made of spaces, quotes or separators alone."""
    alike = b"\r" not in lines or lines.count(b"\r") == lines.count(b"\r\n") == lines.count(b"\n")
    return alike and not re.search(rb'\n[ \t,;|"]+\r?(?:\n|$)', lines)


def _has_other_header(head: bytes, original: Original) -> bool:
    """Whether a later line starts with a column's name and is a header, in whatever order or letter case."""
    layout, mark = original.layout, re.escape(original.separator)
    names = "|".join(re.escape(name.strip()) for name in layout.header if name.strip())
    pattern = f'\n(?:\ufeff)?[" ]*(?:(?:{names})[" ]*{mark}|[^{mark}\n]*+{mark}[" ]*(?:{names})[" ]*[{mark}\r\n]).*'
    for found in islice(re.finditer(pattern.encode(), head, re.IGNORECASE), _SUSPECTS):
        row = next(_parsed([found[0].decode(errors="ignore").split("\n")[1]], original.separator, layout.name))
        line = head.count(b"\n", 0, found.start()) + 2 if len(head) < _BLOCK_BYTES else None
        if layout.is_header(row, f"line {line:,}" if line else "a later line"):
            return True
    return False


def blocks(path: Path, skip_line: bool, size: int = _BLOCK_BYTES) -> Iterator[bytes]:
    """Yield a file's bytes in blocks of whole lines."""
    with path.open("rb") as file:
        if skip_line:
            file.readline()
        while True:
            start = file.tell()
            file.seek(size, io.SEEK_CUR)
            length = size + len(file.readline())  # found first, so that the block is not copied to lengthen it
            file.seek(start)
            if not (block := file.read(length)):
                return
            yield block


def _survey(path: Path, headed: bool) -> tuple[bool, bool]:
    """Return whether some line leaves a quote open, and whether the header's line comes again."""
    with path.open("rb") as file:
        header = file.readline().removeprefix(b"\xef\xbb\xbf")
    broken, repeated = header.count(b'"') % 2 == 1, False
    rare = None
    for block in blocks(path, skip_line=True):
        # One byte is found many times faster than a line, and most headers have one that their rows lack.
        rare = rare or next((byte for byte in header if byte not in block), ord("\n"))
        broken = broken or (b'"' in block and b'"' in block.translate(None, _NOT_QUOTE_OR_BREAK).replace(b'""', b""))
        repeated = repeated or (headed and rare in block and header in block)
    return broken, repeated


class DelimitedSource(FileSource):
    def __init__(self, request: Request, original: Original, regular: Regular, style: Style) -> None:
        self.original, self.regular, self.style, self.separator = original, regular, style, style.separator
        types = ", ".join(f"{column}: 'VARCHAR'" for column in numbered(len(original.layout.header)))
        options = (
            f"""delim = {literal(style.separator)}, quote = '"', escape = '"', comment = '', compression = 'none'"""
        )
        options += f", header = {regular.headed}, auto_detect = false, hive_partitioning = false"
        options += f", buffer_size = {4 * _LONGEST_ROW}, columns = {{{types}}}"
        super().__init__(
            request, original.layout.header, connect(), f"FROM read_csv({exactly(regular.path)}, {options})"
        )

    def kind(self, column: int) -> Kind:
        return "text"

    def batches(self, sql: str, rows: int, columns: Collection[int]) -> Iterator[RecordBatch]:
        self.connection.execute("SET streaming_buffer_size = '32MB'")  # or its threads wait for the reader
        return super().batches(sql, rows, columns)

    @contextmanager
    def reading(self, columns: Collection[int]) -> Iterator[None]:
        try:
            with super().reading(columns):
                yield
        except InputError as fault:
            if fault.diagnostics[0].code == "unreadable":  # DuckDB's account of it would quote the row
                deque(self.original.rows(), maxlen=0)
            raise

    def refuse_stray_quotes(self) -> None:
        """A quote that opens in one row and closes in a later one makes a single value of the rows between."""
        every = numbered(len(self.header))
        fields = f"len(string_split({{0}}, {literal(self.separator)})) >= {len(every)}"
        broken = " OR ".join(f"(contains({column}, chr(10)) AND {fields.format(column)})" for column in every)
        sql = f"SELECT * FROM (SELECT row_number() OVER (), * FROM source) WHERE {broken}"
        for batch in self.batches(sql, _SUSPECTS, self.every):
            for number, *row in zip(*(column.to_pylist() for column in batch.columns)):
                if any(self._holds_rows(at, cell) for at, cell in enumerate(row) if cell and "\n" in cell):
                    message = f"{self.name}: a stray quote in data row {number:,} takes in the rows after it"
                    raise error("stray-quote", message, hint="remove the quote; if this is one value, use Parquet")

    def _holds_rows(self, column: int, value: str) -> bool:
        first, *middle, last = (line.split(self.separator) for line in value.split("\n"))
        width, sample = len(self.header), self.original.layout.sample
        # Each piece is given with the column where it would start, if it were a row's.
        pieces = [(0, line) for line in middle if len(line) == width]
        if len(first) == width - column and len(last) == column + 1:
            pieces += [(column, first), (0, last)]
        cells = [cell for start, line in pieces for cell in enumerate(line, start) if cell[0] != column]
        return any(sample.has(at, cell.strip()) for at, cell in cells) or (
            len(cells) > 1 and any(sample.is_numeric(at) and cell.replace(".", "").isdigit() for at, cell in cells)
        )
