import json
from collections.abc import Sequence
from pathlib import Path

import click

import fairspec
from fairspec.cli import jobs
from fairspec.diagnostics import require_extra


@click.command("regions")
@jobs.takes_job
@jobs.format_option(["text", "json"], "the points")
@jobs.outputs_option("Write a .png or .svg picture, or an .html, .md, .txt or .json page. Repeat for several.")
def command(job: jobs.Job, shown: str, outputs: Sequence[Path]) -> None:
    """Show the true positive rates that each group can reach, and those that `fit` chooses.

    It takes two or three labels.
    """
    job.check_outputs(outputs, [".html", ".md", ".txt", ".json", ".png", ".svg"])
    if any(output.suffix.lower() in (".png", ".svg") for output in outputs):
        require_extra("matplotlib", "plots", "a picture of regions")
    regions = job.run(fairspec.find_regions)
    for output in outputs:
        regions.save(output)
    click.echo(json.dumps(regions.to_dict(), indent=2) if shown == "json" else regions)
