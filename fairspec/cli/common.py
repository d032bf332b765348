"""What the commands share: exit codes, options, finding policies and showing progress."""

import glob
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from enum import IntEnum
from pathlib import Path

import click

from fairspec.diagnostics import Diagnostic, InputError, error, printable
from fairspec.diff.trees import policies_below

_QUIET_S = 2.0  # work that ends sooner shows no progress
_LOG_EVERY_S = 5.0
_MOST_NAMED = 2


class Exit(IntEnum):
    OK = 0
    FAILED = 1
    BAD_INPUT = 2
    UNDECIDED = 3
    FAULT = 70
    INTERRUPTED = 130


PATH = click.Path(path_type=Path, readable=False)
data_option = click.option("--data", type=PATH, help="Read this in place of the policy's `path`.")
where_option = click.option("--where", metavar="CONDITION", help="Use only the rows where this holds.")
backend_option = click.option("--backend", metavar="NAME", help="The LP solver: highs, glpk or a plugin's.")
today_option = click.option(
    "--today",
    type=click.DateTime(["%Y-%m-%d"]),
    callback=lambda context, option, moment: moment and moment.date(),
    help="Judge waivers, periods and `max_age` as of this day.",
)


def policy_files(paths: Sequence[Path]) -> list[Path]:
    """Replace each folder by the `.fair` files below it, hidden folders aside."""
    files = []
    for path in (match for pattern in paths for match in _matches(pattern)):
        if not (found := policies_below(path) if path.is_dir() else [path]):
            raise error("no-policy", f"there is no `.fair` file in {path}")
        files += found
    return list(dict.fromkeys(files))


def _matches(path: Path) -> list[Path]:
    """No shell on Windows expands `*.fair`. A pattern that matches nothing stays, to be reported as missing."""
    return [path] if path.exists() else sorted(map(Path, glob.glob(str(path), recursive=True))) or [path]  # noqa: PTH207


def raise_by_policy(faults: Mapping[str, Iterable[Diagnostic]]) -> None:
    """Raise each fault once. Among several policies, one that does not lie in its own policy says whose it is."""
    owners: dict[Diagnostic, list[str]] = {}
    for name, found in faults.items():
        for fault in found:
            owners.setdefault(fault, []).append(name)
    named = [
        fault
        if len(faults) == 1 or (fault.span and fault.span.file in names)
        else replace(fault, message=f"{a_few(names)}: {fault.message}")
        for fault, names in owners.items()
    ]
    if named:
        raise InputError(*named)


def a_few(names: Sequence[str]) -> str:
    """Return "a.fair, b.fair", or "a.fair and 9 more"."""
    return ", ".join(names) if len(names) <= _MOST_NAMED else f"{names[0]} and {len(names) - 1:,} more"


@contextmanager
def progress() -> Iterator[Callable[[str], None]]:
    """Yield a function that shows messages on standard error: in place on a terminal, now and then in a log."""
    terminal = sys.stderr.isatty()
    due = time.monotonic() + _QUIET_S
    shown = False

    def show(message: str) -> None:
        nonlocal due, shown
        if time.monotonic() >= due:
            due = time.monotonic() + (0.1 if terminal else _LOG_EVERY_S)
            shown = True
            click.echo(
                f"\r\x1b[K{printable(message)[:79]}" if terminal else printable(message), nl=not terminal, err=True
            )

    try:
        yield show
    finally:
        if terminal and shown:
            click.echo("\r\x1b[K", nl=False, err=True)
