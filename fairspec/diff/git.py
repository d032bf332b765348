"""What git is asked: where a repository starts, which commit a name means, and what a commit holds."""

import os
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from fairspec.diagnostics import error

FOLDER, LINK, SUBMODULE = "040000", "120000", "160000"


@dataclass(frozen=True)
class Repository:
    """`store` is its `.git`, which is named outright because a hook's environment may point to another."""

    store: Path

    def commit(self, revision: str) -> str | None:
        found = self._ask("rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")
        commit = found.stdout.decode().strip()
        return commit if commit.isalnum() and not found.returncode else None

    def entries(self, commit: str) -> Iterator[tuple[str, str, str]]:
        """Yield the path, mode and hash of all that a commit holds, each folder before its contents."""
        for line in self._read("ls-tree", "-r", "-t", "-z", "--full-tree", commit).split(b"\0")[:-1]:
            about, _, path = os.fsdecode(line).partition("\t")
            mode, _, digest = about.split()
            yield path, mode, digest

    def content(self, digest: str) -> bytes:
        return self._read("cat-file", "blob", digest)

    def submodule(self, name: str, folder: Path, commit: str) -> "Repository | None":
        """Find a submodule's commit where it is checked out, or where git keeps one that has been removed."""
        kept = _line(self._ask("rev-parse", "--git-path", f"modules/{name}"))
        candidates = Repository(folder / ".git"), Repository(Path(kept).absolute())
        return next((repository for repository in candidates if repository.commit(commit)), None)

    def _read(self, *arguments: str) -> bytes:
        if (found := self._ask(*arguments)).returncode:
            raise error("unreadable", "git cannot read the revision", hint=_complaint(found))
        return found.stdout

    def _ask(self, *arguments: str) -> subprocess.CompletedProcess[bytes]:
        # A removed submodule's settings name a working tree that is gone, so another stands in.
        return _git(Path(), f"--git-dir={self.store}", "--work-tree=.", *arguments)


def repository_of(folder: Path) -> tuple[Repository, Path]:
    """Return the repository that holds a folder, and its top."""
    top, store = (_git(folder, "rev-parse", option) for option in ("--show-toplevel", "--absolute-git-dir"))
    if top.returncode:
        raise error("no-repository", f"cannot read a git revision in {folder}", hint=_complaint(top))
    return Repository(Path(_line(store))), Path(_line(top))


def _line(found: subprocess.CompletedProcess[bytes]) -> str:
    return os.fsdecode(found.stdout).removesuffix("\n")


def _complaint(found: subprocess.CompletedProcess[bytes]) -> str:
    return os.fsdecode(found.stderr).partition("\n")[0]


def _git(folder: Path, *arguments: str) -> subprocess.CompletedProcess[bytes]:
    try:
        return subprocess.run(["git", *arguments], cwd=folder, stdin=subprocess.DEVNULL, capture_output=True)
    except OSError as fault:
        raise error("no-git", f"cannot run git, which reads revisions: {fault.strerror}") from None
