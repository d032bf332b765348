from pathlib import Path
from typing import Any

import click

import fairspec
from fairspec.cli.common import PATH
from fairspec.core.files import refuse_overwrite


@click.command("apply")
@click.argument("repair", type=PATH)
@click.argument("data", type=PATH)
@click.option("-o", "--output", required=True, type=PATH, help="Write the rows here; the suffix sets the format.")
@click.option("--column", default="decision", show_default=True, help="The name of the added column.")
@click.option("--probabilities", is_flag=True, help="Add the chance of each decision.")
@click.option("--calibrated", is_flag=True, help="Add the repair's calibrated score for each label.")
@click.option("--reasons", is_flag=True, help="Add up to four reasons for each decision.")
@click.option(
    "--accept",
    multiple=True,
    type=click.Choice(["other-scores", "other-inputs", "missing-code", "shared-ids"]),
    help="Decide although the scores or inputs are unlike the fitted ones, or the ids seem rounded.",
)
def command(repair: Path, data: Path, output: Path, **options: Any) -> None:
    """Add a repair's decision to each row."""
    refuse_overwrite(output, [repair])
    fairspec.Repair.load(repair).apply_to_file(data, output, **options)
