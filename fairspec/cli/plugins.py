import click

from fairspec import registry
from fairspec.documents.text import columns


@click.command("plugins")
def command() -> None:
    """List the installed criteria, post-processors, backends, sources, packs and formats."""
    versions = registry.versions()
    for kind in registry.KINDS:
        rows = [
            [
                name,
                f"{plugin} {versions.get(plugin, '')}",
                (thing.__doc__ or "").split("\n")[0] if kind == "criteria" else "",
            ]
            for name, (plugin, thing) in registry.supplied(kind).items()
        ]
        click.echo("\n  ".join([f"{kind}:", *columns(rows, left=3)]))
