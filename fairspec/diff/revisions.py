"""A repository as it stood at a git revision, with its links and submodules as they stood then."""

import os
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from fairspec.diagnostics import error
from fairspec.diff import git
from fairspec.diff.trees import DISK, Tree
from fairspec.language.analysis import Analysis
from fairspec.language.loader import analyse

_MOST_LINKS = 40  # Linux follows as many before it calls them a loop


@dataclass(frozen=True)
class _Entry:
    repository: git.Repository
    name: str
    mode: str
    digest: str

    @cached_property
    def content(self) -> bytes:
        return self.repository.content(self.digest)


class Revision:
    """A `Tree`. The working tree need not hold its paths any more."""

    def __init__(self, name: str, repository: git.Repository, commit: str, top: Path) -> None:
        self.name, self.commit, self.top = name, commit, top
        # A submodule is listed when a path first enters it. The repository itself is treated as one.
        self._entries = {top: _Entry(repository, "", git.SUBMODULE, commit)}
        self._names: dict[Path, list[str]] = defaultdict(list)

    @classmethod
    def find(cls, name: str, near: Path) -> "Revision | None":
        """Look for a revision in the repository that holds the path `near`."""
        near = _absolute(near)
        repository, top = git.repository_of(next(folder for folder in (near, *near.parents) if folder.is_dir()))
        # Links below the top are not followed here: at the revision they may have led elsewhere.
        top = next((folder for folder in reversed((near, *near.parents)) if folder.resolve() == top), top)
        commit = repository.commit(name)
        return cls(name, repository, commit, top) if commit else None

    def entries(self, folder: Path) -> list[tuple[str, bool]]:
        if not (real := self.real(folder)).is_relative_to(self.top):
            return DISK.entries(real)  # so that a policy out there is refused, and not overlooked
        # A submodule that is not checked out holds nothing that `check` would see.
        self._enter(real, needed=not real.is_dir() or any(real.iterdir()))
        return [(name, self.is_folder(real / name)) for name in self._names[real]]

    def real(self, path: Path) -> Path:
        ahead = list(reversed(_absolute(path).parts))
        reached, links = Path(), 0
        while ahead and links <= _MOST_LINKS:
            self._enter(reached)
            reached = Path(os.path.normpath(reached / ahead.pop()))
            if (entry := self._entries.get(reached)) and entry.mode == git.LINK:
                ahead += reversed(Path(os.fsdecode(entry.content)).parts)
                reached, links = reached.parent, links + 1
        return _absolute(path) if links > _MOST_LINKS else reached

    def exists(self, path: Path) -> bool:
        return self.real(path) in self._entries

    def is_folder(self, path: Path) -> bool:
        if not (real := self.real(path)).is_relative_to(self.top):
            return real.is_dir()
        return real in self._entries and self._entries[real].mode in (git.FOLDER, git.SUBMODULE)

    def analyse(self, path: Path) -> Analysis:
        # The loader takes two paths for one file if links join them, so it must not see the working tree.
        root = Path(f"@{self.commit[:12]}")

        def read(file: Path) -> bytes:
            return self._read(self.top / os.path.relpath(file, root))

        analysis = analyse(root / os.path.relpath(_absolute(path), self.top), read)
        if (policy := analysis.policy).folder.is_relative_to(root.absolute()):
            policy.folder = self.top / policy.folder.relative_to(root.absolute())
        return analysis

    def _read(self, path: Path) -> bytes:
        if not (real := self.real(path)).is_relative_to(self.top):
            raise OSError(0, f"it is outside the repository, so `{self.name}` has no version of it")
        if not (entry := self._entries.get(real)) or entry.mode in (git.FOLDER, git.SUBMODULE, git.LINK):
            raise FileNotFoundError(2, "there is no such file at that revision")
        return entry.content

    def _enter(self, folder: Path, needed: bool = True) -> None:
        """If the folder is a submodule, list what its commit holds."""
        if not (entry := self._entries.get(folder)) or entry.mode != git.SUBMODULE:
            return
        outer = entry.repository
        repository = outer if folder == self.top else outer.submodule(entry.name, folder, entry.digest)
        if repository:
            self._entries[folder] = _Entry(outer, entry.name, git.FOLDER, entry.digest)
            for name, mode, digest in repository.entries(entry.digest):
                path = folder / name
                self._entries[path] = _Entry(repository, name, mode, digest)
                self._names[path.parent].append(path.name)
        elif needed:
            message = f"at `{self.name}` the submodule {entry.name} was at {entry.digest[:12]}, which this clone lacks"
            hint = "check that revision out once and run `git submodule update --init --recursive`, which fetches it"
            raise error("unknown-revision", message, hint=hint)


def analyse_in(tree: Tree, path: Path) -> Analysis:
    """Read a policy, and its imports from the same tree."""
    return tree.analyse(path) if isinstance(tree, Revision) else analyse(path)


def _absolute(path: Path) -> Path:
    return Path(os.path.normpath(path.absolute()))
