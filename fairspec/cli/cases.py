from pathlib import Path
from typing import Any

import click

from fairspec.cli.common import PATH, data_option, today_option, where_option
from fairspec.diagnostics import printable


@click.command("cases")
@click.argument("policy", type=PATH)
@click.option("--rule", required=True, metavar="NAME", help="The rule whose findings are to be reviewed.")
@click.option("--group", metavar="VALUE", help="List this group, in place of the one that is worst off.")
@click.option("-o", "--output", required=True, type=PATH, help="Write the rows here; the suffix sets the format.")
@data_option
@where_option
@today_option
def command(policy: Path, data: Path | None, output: Path, **options: Any) -> None:
    """Write the rows behind a finding, with their ids, for a review of files."""
    from fairspec.cases.table import find_cases

    cases = find_cases(policy, data, **options)
    cases.save(output)
    click.echo(printable(f"Wrote {output}: {cases}"))
