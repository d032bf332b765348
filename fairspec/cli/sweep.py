import json
from collections.abc import Sequence
from pathlib import Path

import click

import fairspec
from fairspec.cli import jobs
from fairspec.diagnostics import error, require_extra
from fairspec.language.words import Word


@click.command("sweep")
@jobs.takes_job
@click.option("--rule", metavar="NAME", help="The rule whose limit varies; by default the first.")
@click.option("--limits", metavar="LIST", help="The limits to try, such as 0,1%,5%.")
@jobs.format_option(["text", "csv", "json"], "the curve")
@jobs.outputs_option("Write a .csv, a .png or .svg plot, or an .html, .md, .txt or .json page. Repeat for several.")
def command(job: jobs.Job, rule: str | None, limits: str | None, shown: str, outputs: Sequence[Path]) -> None:
    """Show what each limit of one rule costs in utility."""
    job.check_outputs(outputs, [".html", ".md", ".txt", ".json", ".csv", ".png", ".svg"])
    if any(output.suffix.lower() in (".png", ".svg") for output in outputs):
        require_extra("matplotlib", "plots", "a .png or .svg plot")
    try:
        grid = None if limits is None else [float(Word(part.strip(), "number").number) for part in limits.split(",")]
    except ValueError:
        raise error("usage", f"--limits takes numbers such as 0,1%,5%, not `{limits}`") from None
    curve = job.run(fairspec.sweep, rule=rule, limits=grid)
    for output in outputs:
        curve.save(output)
    if shown == "csv":
        click.echo(curve.as_csv(), nl=False)
    else:
        click.echo(json.dumps(curve.to_dict(), indent=2) if shown == "json" else curve)
