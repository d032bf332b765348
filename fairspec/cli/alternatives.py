import json
from collections.abc import Sequence
from pathlib import Path

import click

import fairspec
from fairspec.cli import jobs
from fairspec.cli.common import PATH
from fairspec.core.files import refuse_overwrite


@click.command("alternatives")
@jobs.takes_job
@jobs.format_option(["text", "json", "html", "markdown"], "the record")
@jobs.outputs_option("Write a .txt, .json, .html or .md. Repeat for several.")
@click.option("--save-repair", type=PATH, help="If the alternative that is found is a repair, write it here.")
def command(job: jobs.Job, shown: str, outputs: Sequence[Path], save_repair: Path | None) -> None:
    """Search for a less discriminatory alternative, and write the record.

    It exits 0 whether or not it finds one.
    """
    from fairspec.documents import html, markdown, text

    job.check_outputs(outputs, [".txt", ".json", ".html", ".md"])
    if save_repair:
        job.check_outputs([save_repair])
        refuse_overwrite(save_repair, outputs)
    record = job.run(fairspec.find_alternatives)
    for output in outputs:
        record.save(output)
    if save_repair and record.repair:
        record.repair.save(save_repair)
    elif save_repair:
        click.echo(f"No repair was found, so {save_repair} was not written.", err=True)
    if shown == "json":
        click.echo(json.dumps(record.to_dict(), indent=2))
    else:
        click.echo({"text": text, "html": html, "markdown": markdown}[shown].render(record.document()), nl=False)
