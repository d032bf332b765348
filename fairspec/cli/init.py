import os
import sys
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import click

from fairspec.cli.common import PATH
from fairspec.core.files import save_text
from fairspec.core.queries import Source
from fairspec.data.tables import open_data
from fairspec.diagnostics import error, listing, printable
from fairspec.language.policy import Policy
from fairspec.language.schema import validate
from fairspec.language.settings import Data
from fairspec.language.words import Word
from fairspec.sources import start_engine
from fairspec.starter import guesses
from fairspec.starter.draft import Draft
from fairspec.starter.header import open_with_names
from fairspec.starter.questions import ask
from fairspec.starter.roles import Roles
from fairspec.starter.survey import Survey

_STANDARD_INPUT = Path("-")


@click.command("init")
@click.argument("data", type=PATH, required=False)
@click.option("--decision", metavar="COLUMN", help='What was decided; or a score; or scores, as in "p_{label}".')
@click.option("--favourable", metavar="VALUE", multiple=True, help='A decision that a person would want, or ">= 600".')
@click.option("--group", "groups", metavar="COLUMN", multiple=True, help="The groups to compare. Can be repeated.")
@click.option("--amount", metavar="COLUMN", help="A number to compare, such as pay or a price.")
@click.option("--outcome", metavar="COLUMN", help="What really happened.")
@click.option("--count", metavar="COLUMN", help="How many people each row stands for.")
@click.option("--total", metavar="COLUMN", help="How many people there were, where --decision counts the selected.")
@click.option("--connection", metavar="NAME", help="A database or a store, at the address in FAIRSPEC_CONNECTION_NAME.")
@click.option("--table", metavar="NAME", help="A table of that database, or of the SQLite or DuckDB file DATA.")
@click.option("--sheet", metavar="NAME", help="The sheet of a workbook.")
@click.option("-o", "--output", type=PATH, help="Write the policy to this new file, not to standard output.")
def command(
    data: Path | None, connection: str | None, table: str | None, sheet: str | None, output: Path | None, **told: Any
) -> None:
    """Draft a policy for a data file, for standard input (-), or for a connection's table.

    At a terminal it asks for what the options leave open. Elsewhere it guesses, and the draft cannot pass until
    someone has confirmed the guesses.
    """
    start_engine()
    if output and os.path.lexists(output):
        raise error("overwrite", f"{output} exists, and would be overwritten", hint="choose another name")
    if not (data or connection):
        raise click.UsageError("name a data file, or a table with --connection and --table")
    roles = Roles(**told)
    if roles.count and roles.total:
        raise click.UsageError("--count and --total are two ways to count people: give one")
    path = data and (data.as_posix() if connection else _relative(data, output))
    written = {"connection": connection, "path": path, "table": table, "sheet": sheet}
    whereabouts = {key: Word(text) for key, text in written.items() if text}

    def opener(wanted: Sequence[str], names: Sequence[str] | None) -> Source:
        entries = whereabouts | ({"columns": list(map(Word, names))} if names else {})
        return open_data(Policy(), validate(Data, entries, "`data`", None), None if connection else data, wanted)

    source, names = open_with_names(opener, roles.columns)
    with closing(source):
        survey = Survey.of(source)
        can_ask = data != _STANDARD_INPUT and sys.stdin.isatty() and sys.stderr.isatty()
        draft = Draft.of(ask(roles, survey) if can_ask else guesses.guess(roles, survey), survey)
    text = draft.text(whereabouts, names)
    if output is None:
        click.echo(text, nl=False)
        return
    save_text(output, text)
    check = f"fairspec check {output}{' --data -' if data == _STANDARD_INPUT else ''}"
    caveat = f" It cannot pass until you confirm its guesses at {listing(draft.guessed)}." if draft.guessed else ""
    click.echo(printable(f"Wrote {output}.{caveat} Next, run `{check}`."), err=True)


def _relative(data: Path, output: Path | None) -> str | None:
    """Return the data's path from the policy's folder. Standard input has none."""
    if data == _STANDARD_INPUT:
        return None
    home = (output.parent if output else Path()).resolve()
    return Path(os.path.relpath(data.parent.resolve() / data.name, home)).as_posix()
