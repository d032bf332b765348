"""Files that appear whole or not at all, never replace an input, and do not change while they are read."""

import os
import tempfile
import weakref
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from fairspec.diagnostics import error


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a hidden file beside `path`, which takes its place only if the block finishes."""
    target = Path(os.path.realpath(path))
    scratch = target.with_name(f".{target.name[:100]}.{os.urandom(4).hex()}.part")
    try:
        if target.exists() and not target.is_file():
            raise OSError(0, "it is not a regular file")
        scratch.touch(exist_ok=False)
        if target.exists():
            scratch.chmod(target.stat().st_mode)
        yield scratch
        with scratch.open("rb+") as file:
            os.fsync(file.fileno())
        scratch.replace(target)
    except OSError as fault:
        raise error("unwritable", f"cannot write {path}: {fault.strerror or fault}") from None
    finally:
        with suppress(OSError):
            scratch.unlink()


def save_text(path: Path, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="")


class ScratchFile:
    """A private file in the temporary folder. It lasts as long as this object, and no longer than the process."""

    def __init__(self, suffix: str) -> None:
        descriptor, name = tempfile.mkstemp(suffix, "fairspec-")
        self.path = Path(name)
        weakref.finalize(self, _remove, self.path, os.getpid())
        os.close(descriptor)


def _remove(path: Path, owner: int) -> None:
    if os.getpid() == owner:  # a forked child must leave its parent's files
        with suppress(OSError):
            path.unlink()


@dataclass(frozen=True)
class Stamps:
    """What some files were like, so that no result rests on two versions of one."""

    by_file: Mapping[Path, tuple[int, ...] | None]

    @classmethod
    def of(cls, files: Iterable[Path]) -> Self:
        return cls({file.absolute(): _stamp(file) for file in files})

    def verify(self) -> None:
        for file, stamp in self.by_file.items():
            if _stamp(file) != stamp:
                raise error(
                    "changed", f"{file.name} changed while it was being read", hint="run again when it is whole"
                )


def _stamp(file: Path) -> tuple[int, ...] | None:
    try:
        status = file.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def refuse_overwrite(output: Path, inputs: Iterable[Path]) -> None:
    for source in inputs:
        inside = source.is_dir() and source.resolve() in output.resolve().parents
        if inside and output.suffix.lower() in (".parquet", ".pq"):
            raise error("overwrite", f"{output} would become part of the input {source}", hint="write it elsewhere")
        if output.exists() and source.exists() and output.samefile(source):
            raise error("overwrite", f"{output} is an input, and would be overwritten", hint="choose another name")
