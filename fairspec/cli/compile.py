from datetime import date
from pathlib import Path

import click

import fairspec
from fairspec.cli import common
from fairspec.cli.common import PATH
from fairspec.core.files import refuse_overwrite


@click.command("compile")
@click.argument("path", metavar="POLICY", type=PATH)
@common.data_option
@common.where_option
@click.option("-o", "--output", required=True, type=PATH, help="Write the model here, as .lp or .mps.")
@common.today_option
def command(path: Path, data: Path | None, where: str | None, output: Path, today: date | None) -> None:
    """Write the full row-level LP, for any solver."""
    from fairspec.fitting.lp.export import format_of
    from fairspec.fitting.lp.full import compile_policy

    format_of(output)
    policy = fairspec.load(path)
    refuse_overwrite(output, policy.inputs(data))
    for rule, reason in compile_policy(policy, data, output, where, today).items():
        click.echo(f"`{rule}` is NOT in the model: {reason}.", err=True)
