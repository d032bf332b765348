"""A path or a frame -> the reader that a plugin supplies for it -> a source."""

import glob
import re
import shutil
import sys
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import cache
from importlib import import_module
from pathlib import Path, PurePosixPath
from typing import IO, Any

from fairspec import registry
from fairspec.core.files import ScratchFile, Stamps
from fairspec.core.queries import Source
from fairspec.core.text import fold
from fairspec.diagnostics import InputError, error, listing, suggest
from fairspec.sdk.sources import Reader, Request
from fairspec.sources.engine import SqlSource
from fairspec.sources.suffixes import DELIMITED, JSON_LINES, PARQUET, WORKBOOK

_STANDARD_INPUT = Path("-")
_OPENERS = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma"}
_OPENINGS = {
    b"PAR1": ".parquet",
    b"ARROW1": ".feather",
    b"PK\x03\x04": ".zip",
    b"\x1f\x8b": ".gz",
    b"\xfd7zXZ": ".xz",
    **{b"BZh%d1AY&SY" % level: ".bz2" for level in range(1, 10)},
    b"{": ".jsonl",
}
# Their readers tell these apart by the suffix, and look for labels beside the file.
_OPENINGS_OF_NAMED_FILES = {
    b"$FL2": ("an SPSS", ".sav"),
    b"$FL3": ("an SPSS", ".zsav"),
    b"<stata_dta>": ("a Stata", ".dta"),
    **{bytes([release, order, 1, 0]): ("a Stata", ".dta") for release in (113, 114, 115) for order in (1, 2)},
    b"HEADER RECORD*******LIB": ("a SAS transport", ".xpt"),
    bytes(12) + b"\xc2\xea\x81\x60": ("a SAS", ".sas7bdat"),
}
_DOCUMENT_SUFFIXES = (".md", ".pdf", ".doc", ".docx", ".htm", ".html")
_DOCUMENT_NAMES = ("readme", "read_me", "read-me", "read me", "license", "licence")


def _readers() -> dict[str, Reader]:
    return {key: reader for key, (_, reader) in registry.supplied("sources").items()}


def open_frame(request: Request) -> SqlSource:
    if isinstance(request.data, SqlSource):
        return request.data
    readers = _readers()
    packages = [kind.__module__.partition(".")[0] for kind in type(request.data).__mro__]
    reader = next((readers[package] for package in packages if package in readers), None)
    if reader is None or not any(hasattr(type(request.data), mark) for mark in ("columns", "schema")):
        hint = "give a path, or a pandas, Polars, Arrow, DuckDB or Spark frame"
        raise error("unknown-format", f"a {type(request.data).__name__} cannot be read as data", hint=hint)
    return as_source(reader(request), request)


def open_path(request: Request) -> SqlSource:
    path: Path = request.data
    if re.search(r"(?:^|[/\\])[a-zA-Z][a-zA-Z0-9+]+:[/\\]|^[/\\]{2}", str(path)):
        raise error("not-local", "data is read from local files only, not from a network address")
    try:
        if path == _STANDARD_INPUT:
            return _open_file(replace(request, data=_spooled(sys.stdin).path, name="standard input"))
        if path.is_fifo():
            if not path.is_relative_to("/dev"):  # where a shell's `<(command)` is, which is written only once
                raise OSError("it is a named pipe; read it from standard input, as `-`")
            return _open_file(replace(request, data=_spooled(path, path.stat().st_ino).path))
        return _open_file(request) if path.is_file() else _open_folder(request)
    except InputError:
        raise
    except (OSError, ValueError) as fault:
        cause = getattr(fault, "strerror", None) or str(fault).partition("\n")[0]
        raise error("unreadable", f"cannot read {request.name}: {cause}") from None


def _open_file(request: Request) -> SqlSource:
    readers, path = _readers(), request.data
    if (suffix := path.suffix.lower() or _suffix_by_content(path, request.name)) not in readers:
        hint = f"use {listing([key for key in readers if key.startswith('.')], 30)}"
        raise error("unknown-format", f"{request.name} is not a kind of file that can be read", hint=hint)
    if not path.stat().st_size and suffix not in JSON_LINES:  # which have no header, and so may have no line
        raise error("no-rows", f"{request.name} is empty")
    if suffix in (*DELIMITED, *JSON_LINES, *PARQUET) and _defies_escaping(path):
        return _read(lambda request: _open_packed(request, path.open("rb"), path.name), request, [path])
    return _read(readers[suffix], request, [path])


def _defies_escaping(path: Path) -> bool:
    """DuckDB takes a backslash in a pattern for a folder's end, so such a name can only be read through a copy."""
    text = path.absolute().as_posix()
    return "\\" in text and glob.escape(text) != text


def _open_folder(request: Request) -> SqlSource:
    """A folder that has a plugin's marker is that plugin's. Any other, or a pattern, is of Parquet files."""
    readers = _readers()
    for key, reader in readers.items():
        if key.endswith("/") and (marker := request.data / key).is_dir():
            return _read(reader, request, sorted(file for file in marker.rglob("*") if file.is_file()))
    return as_source(readers[".parquet"](request), request)


def _read(reader: Reader, request: Request, files: list[Path]) -> SqlSource:
    stamps = Stamps.of(files)
    source = as_source(reader(request), request)
    source.files, source.stamps = files, stamps
    return source


def as_source(given: Any, request: Request) -> Any:
    """Return what a reader gave as a source."""
    if isinstance(given, Source):
        return given
    from fairspec.sources.arrow import ArrowSource

    return ArrowSource(request, given)


def _suffix_by_content(path: Path, name: str) -> str:
    with path.open("rb") as file:
        if not (start := file.read(32)):
            raise error("no-rows", f"{name} is empty")
    for opening, (kind, suffix) in _OPENINGS_OF_NAMED_FILES.items():
        if start.startswith(opening):
            hint = f"give the path of a file whose name ends in `{suffix}`"
            raise error("unknown-format", f"{name} is {kind} file, which is read only by its suffix", hint=hint)
    return next((suffix for opening, suffix in _OPENINGS.items() if start.startswith(opening)), ".csv")


@cache
def _spooled(pipe: Any, inode: int = 0) -> ScratchFile:
    """A pipe can be read only once, and several passes and policies need its rows. So it is copied, once."""
    if isinstance(pipe, Path):
        return _copy(pipe.open("rb"), "")
    if pipe is None or pipe.isatty():
        raise error("unreadable", "nothing is piped to standard input", hint="pipe a file in, or give its path")
    return _copy(nullcontext(pipe.buffer), "")


def _copy(opened: AbstractContextManager[IO[bytes]], suffix: str) -> ScratchFile:
    copy = ScratchFile(suffix)
    with opened as old, copy.path.open("wb") as new:
        shutil.copyfileobj(old, new, 1 << 20)
    return copy


def _open_packed(request: Request, packed: AbstractContextManager[IO[bytes]], inner: str) -> SqlSource:
    """Unpack a file once, since every pass would have to. `inner` is its name."""
    import lzma
    import zlib

    suffix = PurePosixPath(inner).suffix.lower()
    suffix = suffix if suffix in _readers() else ""
    try:
        copy = _copy(packed, suffix)
    except (EOFError, zlib.error, lzma.LZMAError) as fault:
        raise OSError(f"it is damaged or cut short ({fault})") from None
    if (suffix or _suffix_by_content(copy.path, request.name)) in (*_OPENERS, ".zip"):
        raise error("unknown-format", f"{request.name} is packed twice over", hint="unpack it")
    source = _open_file(replace(request, data=copy.path))
    source.copies = (*source.copies, copy)
    return source


def open_compressed(request: Request) -> SqlSource:
    path: Path = request.data
    library = _OPENERS[path.suffix.lower() or _suffix_by_content(path, request.name)]
    return _open_packed(request, import_module(library).open(path), path.stem)


def open_archive(request: Request) -> SqlSource:
    import zipfile

    try:
        with zipfile.ZipFile(request.data) as archive:
            if "xl/workbook.xml" in archive.namelist():  # a workbook from a pipe
                return _open_packed(request, request.data.open("rb"), "book.xlsx")
            name, sheet = _chosen([name for name in archive.namelist() if not _is_hidden(name)], request)
            try:
                member = archive.open(name)
            except RuntimeError as fault:  # also for an unknown method of compression
                raise OSError("it has a password" if "password" in str(fault) else str(fault)) from None
            return _open_packed(replace(request, sheet=sheet), member, name)
    except zipfile.BadZipFile as fault:
        raise OSError(f"it is damaged or cut short ({fault})") from None


def _is_hidden(name: str) -> bool:
    """Whether an archive's entry is a folder, or something that a system left there."""
    return name.endswith("/") or any(part.startswith((".", "__MACOSX")) for part in PurePosixPath(name).parts)


def _is_document(name: str) -> bool:
    path = PurePosixPath(name.lower())
    return path.suffix in _DOCUMENT_SUFFIXES or path.stem in _DOCUMENT_NAMES


def _chosen(files: list[str], request: Request) -> tuple[str, str | None]:
    """Return the archive's file to read and, if that is a workbook, the sheet of it that the policy names."""
    sheet = request.sheet
    for name in files:
        if sheet and PurePosixPath(fold(name)) == PurePosixPath(fold(sheet)):
            return name, None
    tables = [name for name in files if not _is_document(name)]
    if not tables:
        raise error("no-rows", f"{request.name} holds no data file")
    if len(tables) == 1 and (sheet is None or tables[0].lower().endswith(WORKBOOK)):
        return tables[0], sheet
    if sheet is None:
        message = f"{request.name} holds several files: {listing(tables)}"
        raise error("ambiguous-sheet", message, hint=f"""choose one in the policy's `data`: sheet = "{tables[0]}\"""")
    raise error("unknown-sheet", f"{request.name} holds no `{sheet}`", hint=suggest(sheet, tables))
