from collections.abc import Sequence
from pathlib import Path

import click

from fairspec.cli.common import PATH, Exit, policy_files
from fairspec.core.files import save_text
from fairspec.diagnostics import Diagnostic, InputError, printable
from fairspec.language.files import read_policy
from fairspec.language.formatter import format_policy


@click.command("fmt")
@click.argument("paths", metavar="POLICY...", nargs=-1, required=True, type=PATH)
@click.option("--check", is_flag=True, help="Change nothing, and exit 1 if a file would change.")
def command(paths: Sequence[Path], check: bool) -> Exit:
    """Lay out policies, or folders of them, in place. Comments and meaning are kept."""
    changed = False
    faults: list[Diagnostic] = []
    for path in policy_files(paths):
        try:
            changed |= _format_file(path, check)
        except InputError as fault:
            faults += fault.diagnostics
    if faults:
        raise InputError(*faults)
    return Exit.FAILED if check and changed else Exit.OK


def _format_file(path: Path, check: bool) -> bool:
    """Return whether the file was out of shape."""
    content, text = read_policy(path, str(path))
    formatted = format_policy(text, str(path))
    if formatted.encode() == content:
        return False
    if not check:
        save_text(path, formatted)
    click.echo(printable(f"{'would reformat' if check else 'reformatted'} {path}"))
    return True
