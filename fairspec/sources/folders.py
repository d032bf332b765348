"""The Parquet files of a folder or a pattern: every one of the table's, each once, and no others."""

import glob
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile
from pathlib import Path, PurePath
from urllib.parse import unquote

from fairspec.diagnostics import error
from fairspec.sources.suffixes import PARQUET

# What marks a table whose log says which of its files count.
LOGGED = {"_delta_log": "a Delta", ".hoodie": "a Hudi", "metadata/*.metadata.json*": "an Iceberg"}
_UNFINISHED = re.compile(r"(\.(bak|old|orig|te?mp|part|partial|inprogress|crdownload|_COPYING_)|~)$", re.IGNORECASE)


def parquet_files(path: Path) -> list[Path]:
    if path.is_file():
        found = [path]
    elif path.is_dir():
        found = list(_below(path, ()))
    else:
        found = list(_matching(path))
    if not found:
        what = "the folder holds no Parquet file" if path.is_dir() else "there is no such file"
        raise error("unreadable", f"cannot read {path}: {what}")
    # A file that links lead to as well is read once, by its own name if that was found.
    real = {file: file.resolve() for file in found}
    root = _root(path)
    direct = sorted(real, key=lambda file: real[file] == root.resolve() / file.relative_to(root))
    files = sorted({real[file]: file for file in direct}.values())
    _refuse_logged(path, {folder for file in files for own in (file.absolute(), real[file]) for folder in own.parents})
    return files


def partitions(path: Path, files: Sequence[Path]) -> dict[str, list[str]]:
    """Return each file's value of every `key=value` folder below `path`.

    DuckDB's own option would read the folders above it too, and let them replace real columns.
    """
    root = _root(path)
    return partitions_of([file.relative_to(root) for file in files])


def partitions_of(files: Sequence[PurePath]) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for at, file in enumerate(files):
        for key, value in (part.split("=", 1) for part in file.parent.parts if "=" in part):
            text = unquote(value).replace("__HIVE_DEFAULT_PARTITION__", "")
            found.setdefault(unquote(key), [""] * len(files))[at] = text
    return found


def _root(path: Path) -> Path:
    """Return the folder that was named: for a pattern, the part before its first wildcard."""
    if path.exists():
        return path if path.is_dir() else path.parent
    return Path(*takewhile(lambda part: not glob.has_magic(part), path.parent.parts))


def _is_hidden(name: str) -> bool:
    """Spark and Hive start their working files with `.` or `_`. A partition's key may start with `_`."""
    return name[0] == "." or (name[0] == "_" and "=" not in name)


def is_passed_over(name: str) -> bool:
    """Whether a folder's entry is a working file or an unfinished copy."""
    return _is_hidden(name) or bool(_UNFINISHED.search(name) and "=" not in name)


def _is_parquet(file: Path) -> bool:
    if file.suffix.lower() in PARQUET:
        return True
    with file.open("rb") as content:  # Hive gives its files no suffix
        return content.read(4) == b"PAR1"


def _below(folder: Path, above: tuple[Path, ...]) -> Iterator[Path]:
    """Walk a folder, through links too. `above` are the real folders that led here."""
    if (real := folder.resolve()) in above:
        return
    for entry in folder.iterdir():
        if is_passed_over(entry.name):
            continue
        if entry.is_dir():
            yield from _below(entry, (*above, real))
        elif not entry.exists():
            raise error("unreadable", f"cannot read {entry}: it is a link to nothing")
        elif entry.is_file() and _is_parquet(entry):
            yield entry
        elif "=" in folder.name and entry.is_file() and entry.stat().st_size:
            hint = "convert it or move it away, or name the others with a pattern such as `**/*.parquet`"
            raise error("unknown-format", f"{entry} is in a partition, and is not Parquet", hint=hint)


def _matching(pattern: Path) -> Iterator[Path]:
    root = _root(pattern)
    for match in map(Path, glob.glob(str(pattern), recursive=True)):  # noqa: PTH207
        if any(_is_hidden(part) and part not in pattern.parts for part in match.relative_to(root).parts):
            continue
        if match.is_dir():
            yield from _below(match, ())
        elif _is_parquet(match):
            yield match
        else:
            raise error("unknown-format", f"a pattern may match Parquet files only, and {pattern} matches {match}")


def _refuse_logged(path: Path, folders: Iterable[Path]) -> None:
    for folder in folders:
        for marker, kind in LOGGED.items():
            if glob.glob(marker, root_dir=folder):  # noqa: PTH207
                table = os.path.relpath(folder) if folder.is_relative_to(Path.cwd()) else folder
                message = f"{path} has files of {kind} table, and only the table's log says which of their rows count"
                hint = "load the table with its own library, and pass the frame or save it as Parquet elsewhere"
                if marker == "_delta_log":
                    hint = f"name the table's own folder, {table}, and choose rows with `where`"
                raise error("logged-table", message, hint=hint)
