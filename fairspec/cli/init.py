import os
import sys
from pathlib import Path
from typing import Any

import click

from fairspec.cli.common import PATH
from fairspec.core.saving import save_text
from fairspec.diagnostics import error, listing, printable
from fairspec.language.words import quote
from fairspec.sources import open_source, start_engine
from fairspec.starter import guesses
from fairspec.starter.declarations import as_list
from fairspec.starter.draft import Draft
from fairspec.starter.header import open_with_names
from fairspec.starter.questions import ask
from fairspec.starter.roles import Roles
from fairspec.starter.survey import Survey

_STANDARD_INPUT = Path("-")


@click.command("init")
@click.argument("data", type=PATH)
@click.option("--decision", metavar="COLUMN", help='What was decided; or a score; or scores, as in "p_{label}".')
@click.option("--favourable", metavar="VALUE", multiple=True, help='A decision that a person would want, or ">= 600".')
@click.option("--group", "groups", metavar="COLUMN", multiple=True, help="The groups to compare. Can be repeated.")
@click.option("--amount", metavar="COLUMN", help="A number to compare, such as pay or a price.")
@click.option("--outcome", metavar="COLUMN", help="What really happened.")
@click.option("--count", metavar="COLUMN", help="How many people each row stands for.")
@click.option("--total", metavar="COLUMN", help="How many people there were, where --decision counts the selected.")
@click.option("--sheet", metavar="NAME", help="The sheet of a workbook.")
@click.option("-o", "--output", type=PATH, help="Write the policy to this new file, not to standard output.")
def command(data: Path, sheet: str | None, output: Path | None, **told: Any) -> None:
    """Draft a policy for a data file, or for standard input (-).

    At a terminal it asks for what the options leave open. Elsewhere it guesses, and the draft cannot pass until
    someone has confirmed the guesses.
    """
    start_engine()
    if output and os.path.lexists(output):
        raise error("overwrite", f"{output} exists, and would be overwritten", hint="choose another name")
    roles = Roles(**told)
    if roles.count and roles.total:
        raise click.UsageError("--count and --total are two ways to count people: give one")
    source, names = open_with_names(lambda wanted, names: open_source(data, wanted, sheet, names), roles.columns)
    survey = Survey.of(source)
    can_ask = data != _STANDARD_INPUT and sys.stdin.isatty() and sys.stderr.isatty()
    draft = Draft.of(ask(roles, survey) if can_ask else guesses.guess(roles, survey), survey)
    text = draft.text(_whereabouts(data, sheet, names, output))
    if output is None:
        click.echo(text, nl=False)
        return
    save_text(output, text)
    check = f"fairspec check {output}{' --data -' if data == _STANDARD_INPUT else ''}"
    caveat = f" It cannot pass until you confirm its guesses at {listing(draft.guessed)}." if draft.guessed else ""
    click.echo(printable(f"Wrote {output}.{caveat} Next, run `{check}`."), err=True)


def _whereabouts(data: Path, sheet: str | None, names: list[str] | None, output: Path | None) -> dict[str, str]:
    """Return the entries of `data` that say where it is. A path is relative to the policy."""
    entries = {}
    if data != _STANDARD_INPUT:
        home = (output.parent if output else Path()).resolve()
        entries["path"] = quote(Path(os.path.relpath(data.parent.resolve() / data.name, home)).as_posix())
    if sheet:
        entries["sheet"] = quote(sheet)
    if names:
        entries["columns"] = as_list(names)
    return entries
