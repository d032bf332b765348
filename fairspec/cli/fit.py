import json
from collections.abc import Sequence
from pathlib import Path

import click

import fairspec
from fairspec.cli import jobs
from fairspec.cli.common import Exit


@click.command("fit")
@jobs.takes_job
@jobs.outputs_option(
    "Write the repair here, as JSON; or a page about it, to a name that ends in .html. Repeat for both.", required=True
)
@jobs.format_option(["text", "json"], "the summary")
def command(job: jobs.Job, outputs: Sequence[Path], shown: str) -> Exit:
    """Find the best repair that meets every `require` rule."""
    from fairspec.documents import text

    job.check_outputs(outputs)
    repair = job.run(fairspec.fit)
    for output in outputs:
        repair.save(output)
    if shown == "json":
        click.echo(json.dumps(repair.summary, indent=2))
    else:
        click.echo(f"{text.render(repair.document())}\nWrote {' and '.join(map(str, outputs))}.")
    return Exit.UNDECIDED if repair.unmet else Exit.OK
