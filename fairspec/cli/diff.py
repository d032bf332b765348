import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import click

from fairspec.cli.common import Exit, a_few, raise_by_policy
from fairspec.diagnostics import InputError, error, printable, suggest
from fairspec.diff.changes import Change
from fairspec.diff.diff import diff
from fairspec.diff.folders import Folder, diff_folders
from fairspec.diff.git import repository_of
from fairspec.diff.revisions import Revision, analyse_in
from fairspec.diff.trees import DISK, Tree
from fairspec.language.policy import Policy


@dataclass(frozen=True)
class _Side:
    tree: Tree
    path: Path

    @property
    def is_folder(self) -> bool:
        return self.tree.is_folder(self.path)

    def folder(self, spelling: str, other: "_Side") -> Folder:
        """Of two versions of one path, either may lack it."""
        if not (self.is_folder or (self.path == other.path and not self.tree.exists(self.path))):
            raise error("usage", f"`{spelling}` is not a folder, and the other side is")
        return Folder.read(self.tree, self.path, [self.path])


@click.command("diff")
@click.argument("old")
@click.argument("new", nargs=-1, required=True)
@click.option("--format", "form", type=click.Choice(["text", "json"]), default="text")
def command(old: str, new: Sequence[str], form: str) -> Exit:
    """Compare what policies mean, and exit 1 if NEW may be looser than OLD.

    Each is a .fair file, a folder of them, or a git revision: REV:PATH, or REV alone for the path on the other side.
    After a REV alone, NEW may be several files and folders, taken together as `check` takes them.
    """
    same = "The policies mean the same."
    if new[1:]:
        changes = _compare_folders(*_then_and_now(old, list(map(Path, new))))
    else:
        before, after = _sides(old, new[0])
        if (before.is_folder or after.is_folder) and not (_names_policy(old) or _names_policy(new[0])):
            changes = _compare_folders(before.folder(old, after), after.folder(new[0], before))
        else:
            changes = diff(_policy(before, strictly=False), _policy(after, strictly=after.tree is DISK))
            same = "The two policies mean the same."
    click.echo(_json(changes) if form == "json" else _text(changes) if changes else same)
    return Exit.FAILED if any(change.loosens for change in changes) else Exit.OK


def _then_and_now(revision: str, paths: Sequence[Path]) -> tuple[Folder, Folder]:
    then = _revision(revision, paths[0])
    if absent := [path for path in paths if not (path.exists() or then.exists(path))]:
        raise error("unreadable", f"cannot read {absent[0]}: there is no such file or folder, now or at `{revision}`")
    return Folder.read(then, Path(), paths), Folder.read(DISK, Path(), paths)


def _compare_folders(before: Folder, after: Folder) -> list[Change]:
    if not (before.analyses or after.analyses):
        raise error("no-policy", "there is no `.fair` file on either side")
    # A file with no rule may be one that others import; if it had rules before, that shows as a change.
    faults = {
        str(path): found.diagnostics for path, found in after.analyses.items() if after.tree is DISK or not found.whole
    }
    raise_by_policy({name: [fault for fault in found if fault.code != "no-rule"] for name, found in faults.items()})
    return diff_folders(before, after)


def _policy(side: _Side, strictly: bool) -> Policy:
    """An earlier policy need only be readable, since it may date from before some of today's checks."""
    analysis = analyse_in(side.tree, side.path)
    return analysis.valid_policy() if strictly or not analysis.whole else analysis.policy


def _sides(old: str, new: str) -> tuple[_Side, _Side]:
    before, after = _side(old, new), _side(new, old)
    if before and before.tree is DISK and not _is_path(old) and _is_revision(old):
        hint = f"write `./{old}` for the folder, or `{old}~0` for the revision"
        raise error("usage", f"`{old}` is both a folder and a revision", hint=hint)
    # A revision alone takes its path from the other side, and two of them compare the current folder.
    path = next((side.path for side in (after, before) if side), Path())
    return before or _Side(_revision(old, path), path), after or _Side(_revision(new, path), path)


def _side(text: str, other: str) -> _Side | None:
    """Return None for a revision alone."""
    if _is_path(text):
        return _Side(DISK, Path(text))
    revision, colon, path = text.rpartition(":")
    if colon:
        # As in git, a path starts at the top of the repository unless it starts with `./` or `../`.
        start = Path.cwd() if path.startswith(("./", "../")) else repository_of(Path.cwd())[1]
        return _Side(_revision(revision, start / path), start / path)
    return _Side(DISK, Path(text)) if Path(text).is_dir() and not _names_policy(other) else None


def _is_path(text: str) -> bool:
    """This goes by the spelling, so that a file named `main` cannot replace the branch of that name."""
    spelled_as_path = text.startswith(("./", "../")) or Path(text).is_absolute()
    return spelled_as_path or (":" not in text and _names_policy(text))


def _names_policy(text: str) -> bool:
    return text.lower().endswith(".fair")


def _is_revision(name: str) -> bool:
    try:
        return Revision.find(name, Path()) is not None
    except InputError:  # there is no repository here, or no git
        return False


def _revision(name: str, near: Path) -> Revision:
    try:
        found = Revision.find(name, near)
    except InputError as fault:
        (cause,) = fault.diagnostics
        raise InputError(
            replace(cause, message=f"`{name}` is no `.fair` file or folder, and {cause.message}")
        ) from None
    if found is None:
        message = f"`{name}` is not a revision, nor a `.fair` file or folder to compare with the other side"
        close = suggest(name, (path.name for path in Path().iterdir() if path.is_dir() and path.name != name))
        hint = close if close.startswith("did") else "a shallow clone may lack the revision; fetch it first"
        raise error("unknown-revision", message, hint=hint)
    return found


def _text(changes: Sequence[Change]) -> str:
    """A change to a shared file is given once, with the policies that it reaches."""
    reached: dict[Change, list[str]] = {}
    for change in changes:
        reached.setdefault(replace(change, policy=None), []).extend(filter(None, [change.policy]))
    lines = [
        f"{change.effect.upper():<9} {f'{a_few(names)}: ' if names else ''}{change.subject}: {change.message}"
        + (f" ({change.span.file}:{change.span.line})" if change.span else "")
        for change, names in reached.items()
    ]
    if count := sum(change.loosens for change in reached):
        lines += ["", f"{count} change{'s' * (count > 1)} may let through a model that was stopped before."]
    else:
        lines += ["", "Nothing is looser."]
    return "\n".join(map(printable, lines))


def _json(changes: Sequence[Change]) -> str:
    listed = [
        {
            "effect": change.effect,
            "loosens": change.loosens,
            "policy": change.policy,
            "subject": change.subject,
            "message": change.message,
            "source": change.span and {key: getattr(change.span, key) for key in ("file", "line", "column")},
        }
        for change in changes
    ]
    loosens = any(change.loosens for change in changes)
    return json.dumps({"schema": 1, "loosens": loosens, "changes": listed}, indent=2)
