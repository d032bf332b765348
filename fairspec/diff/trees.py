"""Trees of files, on disk or at a revision, and the policies that lie in them."""

import os
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import Protocol

from fairspec.diagnostics import error


class Tree(Protocol):
    """Paths are those of the working tree, whichever version of it is read."""

    def entries(self, folder: Path) -> list[tuple[str, bool]]:
        """Return each name in a folder, and whether it leads to a folder."""

    def real(self, path: Path) -> Path:
        """Return where a path leads, with no link left in it."""

    def exists(self, path: Path) -> bool: ...

    def is_folder(self, path: Path) -> bool: ...


class Disk:
    def entries(self, folder: Path) -> list[tuple[str, bool]]:
        try:
            return [(path.name, path.is_dir()) for path in folder.iterdir()]
        except OSError as fault:
            raise error("unreadable", f"cannot look for policies in {folder}: {fault.strerror}") from None

    def real(self, path: Path) -> Path:
        return Path(os.path.realpath(path))

    def exists(self, path: Path) -> bool:
        return os.path.lexists(path)

    def is_folder(self, path: Path) -> bool:
        return path.is_dir()


DISK = Disk()


def policies_below(top: Path, tree: Tree = DISK) -> list[Path]:
    """Return the `.fair` files below a folder, hidden names aside. A linked folder is visited, once."""
    return sorted(_walk(top, tree))


def _walk(top: Path, tree: Tree) -> Iterator[Path]:
    waiting, seen = deque([top]), set()
    while waiting:
        folder = waiting.popleft()
        if (real := tree.real(folder)) in seen:
            continue
        seen.add(real)
        for name, is_folder in sorted(tree.entries(folder)):
            path = folder / name
            if name.startswith("."):
                continue
            if not is_folder:
                if path.suffix.lower() == ".fair":
                    yield path
            elif (target := tree.real(path)) == real / name:
                waiting.appendleft(path)
            elif not real.is_relative_to(target):  # a link to a folder above is a loop
                waiting.append(path)  # links wait, so that a folder with two names goes by its own
