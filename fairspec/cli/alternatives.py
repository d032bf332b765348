import json
from collections.abc import Sequence
from pathlib import Path

import click

import fairspec
from fairspec.cli import jobs


@click.command("alternatives")
@jobs.takes_job
@jobs.format_option(["text", "json", "html", "markdown"], "the record")
@jobs.outputs_option("Write a .txt, .json, .html or .md. Repeat for several.")
def command(job: jobs.Job, shown: str, outputs: Sequence[Path]) -> None:
    """Search for a less discriminatory alternative, and write the record.

    It exits 0 whether or not it finds one.
    """
    from fairspec.documents import html, markdown, text

    job.check_outputs(outputs, [".txt", ".json", ".html", ".md"])
    record = job.run(fairspec.find_alternatives)
    for output in outputs:
        record.save(output)
    if shown == "json":
        click.echo(json.dumps(record.to_dict(), indent=2))
    else:
        click.echo({"text": text, "html": html, "markdown": markdown}[shown].render(record.document()), nl=False)
