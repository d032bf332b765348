from collections.abc import Sequence
from pathlib import Path

import click

from fairspec.cli.common import PATH, policy_files
from fairspec.diagnostics import Diagnostic, InputError
from fairspec.language.loader import load
from fairspec.language.policy import Policy


@click.command("validate")
@click.argument("paths", metavar="POLICY...", nargs=-1, required=True, type=PATH)
def command(paths: Sequence[Path]) -> None:
    """Find the mistakes in policies, with no data. Silent if there are none."""
    load_all(paths)


def load_all(paths: Sequence[Path]) -> list[Policy]:
    """Load files and folders, and raise the faults of all of them together."""
    policies = []
    faults: list[Diagnostic] = []
    for path in policy_files(paths):
        try:
            policies.append(load(path))
        except InputError as fault:
            faults += fault.diagnostics
    # A file of shared declarations needs no rule of its own.
    imported = {file.name for policy in policies for file in policy.files[1:]}
    faults = [f for f in faults if not (f.code == "no-rule" and f.span and f.span.file in imported)]
    if faults:
        raise InputError(*dict.fromkeys(faults))
    return policies
