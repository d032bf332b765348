from collections.abc import Mapping, Sequence
from pathlib import Path

import click

from fairspec.cli.common import PATH, Exit, policy_files, raise_by_policy
from fairspec.diagnostics import Diagnostic, InputError
from fairspec.language.analysis import Analysis
from fairspec.language.loader import analyse


@click.command("validate")
@click.argument("paths", metavar="POLICY...", nargs=-1, required=True, type=PATH)
def command(paths: Sequence[Path]) -> Exit:
    """Find the mistakes in policies, with no data. Silent if there are none.

    Exits 2 for a policy that `check` and `fit` would refuse, and 3 for one with a rule that could never pass.
    """
    analyses = analyse_all(paths)
    errors = errors_by_policy(analyses)
    try:
        raise_by_policy({name: [*errors[name], *analysis.warnings] for name, analysis in analyses.items()})
    except InputError as fault:
        click.echo(str(fault), err=True)
        return Exit.BAD_INPUT if any(errors.values()) else Exit.UNDECIDED
    return Exit.OK


def analyse_all(paths: Sequence[Path]) -> dict[str, Analysis]:
    return {str(path): analyse(path) for path in policy_files(paths)}


def errors_by_policy(analyses: Mapping[str, Analysis]) -> dict[str, list[Diagnostic]]:
    """A file of shared declarations needs no rule of its own."""
    imported = {file.name for analysis in analyses.values() for file in analysis.policy.files[1:]}
    return {
        name: [fault for fault in analysis.diagnostics if not (fault.code == "no-rule" and name in imported)]
        for name, analysis in analyses.items()
    }
