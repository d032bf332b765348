"""What the commands share: exit codes, options, finding policies and showing progress."""

import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from enum import IntEnum
from pathlib import Path

import click

from fairspec.diagnostics import error, printable

_QUIET_S = 2.0  # work that ends sooner shows no progress
_LOG_EVERY_S = 5.0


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
    help="Judge waivers as of this day.",
)


def policy_files(paths: Sequence[Path]) -> list[Path]:
    """Replace each folder by the `.fair` files below it, hidden folders aside."""
    files = []
    for path in paths:
        if not path.is_dir():
            files.append(path)
            continue
        below = [file for file in path.rglob("*") if file.suffix.lower() == ".fair" and not file.is_dir()]
        if not (found := [file for file in below if not any(part[0] == "." for part in file.relative_to(path).parts)]):
            raise error("no-policy", f"there is no `.fair` file in {path}")
        files += sorted(found)
    return list(dict.fromkeys(files))


@contextmanager
def progress() -> Iterator[Callable[[str], None]]:
    """Yield a function that shows messages on standard error: in place on a terminal, now and then in a log."""
    terminal, due, shown = sys.stderr.isatty(), time.monotonic() + _QUIET_S, False

    def show(message: str) -> None:
        nonlocal due, shown
        if time.monotonic() >= due:
            due, shown = time.monotonic() + (0.1 if terminal else _LOG_EVERY_S), True
            click.echo(
                f"\r\x1b[K{printable(message)[:79]}" if terminal else printable(message), nl=not terminal, err=True
            )

    try:
        yield show
    finally:
        if terminal and shown:
            click.echo("\r\x1b[K", nl=False, err=True)
