"""Adding columns to the lines of a CSV or JSON Lines file. No value is parsed, so none can change."""

import csv
import io
import json
from collections.abc import Callable, Iterable, Iterator
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fairspec.diagnostics import error
from fairspec.sources.delimited import DelimitedSource, Style, blocks
from fairspec.sources.duck import Extended
from fairspec.sources.jsonlines import JsonLinesSource
from fairspec.sources.local import threaded

_BLOCK_BYTES = 4 << 20


def csv_line(row: Iterable[str], style: Style) -> str:
    line = io.StringIO()
    csv.writer(line, delimiter=style.separator, lineterminator="\r\n").writerow(row)
    return line.getvalue().removesuffix("\r\n")


def splice_delimited(rows: Extended, source: DelimitedSource, file: IO[bytes]) -> None:
    """Write the rows of a file that has each on one line."""
    style, width = source.style, len(source.header)

    def lines(block: bytes) -> pa.Array:
        found = _lines(block, "\r")
        if _has_spare_fields(block, found, style.separator, width):
            parsed = csv.reader(found.to_pylist(), delimiter=style.separator)
            return pa.array([csv_line(row[:width], style) for row in parsed], pa.string())
        return found

    def pieces(added: pa.RecordBatch) -> list[pa.Array | str]:
        # Semicolons separate fields where the comma is the decimal mark.
        mark = "," if style.separator == ";" else "."
        texts = [_text(column, lambda label: csv_line([label], style), mark) for column in added.columns]
        return [*(piece for text in texts for piece in (style.separator, text)), style.ending]

    own = threaded(lines, blocks(source.regular.path, source.regular.headed, _BLOCK_BYTES))
    _splice(own, rows, pieces, file)
    source.stamps.verify()


def splice_json(rows: Extended, source: JsonLinesSource, file: IO[bytes]) -> None:
    def quoted(text: str) -> str:
        return json.dumps(text, ensure_ascii=False)

    def pieces(added: pa.RecordBatch) -> list[pa.Array | str]:
        pairs = [(f",{quoted(name)}:", _text(added[name], quoted, ".")) for name in added.schema.names]
        return [*(piece for pair in pairs for piece in pair), "}\n"]

    def opened(block: bytes) -> pa.Array:
        return pc.binary_replace_slice(_lines(block, " \t\r"), -1, _BLOCK_BYTES << 8, "")

    _splice(threaded(opened, blocks(source.path, False, _BLOCK_BYTES)), rows, pieces, file)
    source.stamps.verify()


def _lines(block: bytes, trailing: str) -> pa.Array:
    """Return the lines that are not empty, without the characters that end them."""
    ends = np.flatnonzero(np.frombuffer(block, np.uint8) == ord("\n")) + 1
    offsets = np.r_[0, ends, len(block)].astype(np.int32)
    offsets[0] = 3 * block.startswith(b"\xef\xbb\xbf")
    whole = pa.StringArray.from_buffers(len(offsets) - 1, pa.py_buffer(offsets), pa.py_buffer(block))
    lines = pc.ascii_rtrim(whole[: len(whole) - block.endswith(b"\n")], f"{trailing}\n")
    filled = pc.not_equal(lines, "")
    return lines.filter(filled) if filled.false_count else lines


def _has_spare_fields(block: bytes, lines: pa.Array, separator: str, width: int) -> bool:
    """Whether some line may have empty fields past the last column, which DuckDB lets pass."""
    if not (pc.ends_with(lines, separator).true_count or pc.ends_with(lines, '""').true_count):
        return False
    unquoted = b"".join(block.split(b'"')[::2])
    return unquoted.count(separator.encode()) != len(lines) * (width - 1)


def _text(column: pa.Array, quoted: Callable[[str], str], mark: str) -> pa.Array:
    if pa.types.is_floating(column.type):
        text = pc.replace_substring_regex(column.cast(pa.string()), "^(-?[0-9]+)$", r"\1.0")
        return text if mark == "." else pc.replace_substring(text, ".", mark)
    coded = column.dictionary_encode()
    texts = [quoted(value) if isinstance(value, str) else json.dumps(value) for value in coded.dictionary.to_pylist()]
    return pa.array(texts, pa.string()).take(coded.indices)


def _splice(
    own: Iterator[pa.Array], rows: Extended, pieces: Callable[[pa.RecordBatch], list[pa.Array | str]], file: IO[bytes]
) -> None:
    def joined(pair: tuple[pa.Array, pa.RecordBatch]) -> pa.Buffer:
        lines = pc.binary_join_element_wise(pair[0], *pieces(pair[1]), "")
        _, offsets, text = lines.buffers()
        return text[: np.frombuffer(offsets, np.int32)[len(lines)]]

    for text in threaded(joined, _paired(own, rows.added())):
        file.write(text)


def _paired(own: Iterator[pa.Array], added: Iterable[pa.RecordBatch]) -> Iterator[tuple[pa.Array, pa.RecordBatch]]:
    """Cut two streams of the same rows into pieces of the same lengths."""
    own, lines = filter(len, own), pa.array([], pa.string())
    mismatch = error("changed", "the data's lines and its rows differ in number", hint="write another format")
    for batch in added:
        while len(batch):
            if not len(lines) and (lines := next(own, None)) is None:
                raise mismatch
            size = min(len(lines), len(batch))
            yield lines[:size], batch[:size]
            lines, batch = lines[size:], batch[size:]
    if len(lines) or next(own, None) is not None:
        raise mismatch
