import click

from fairspec.cli.common import Exit
from fairspec.diagnostics import require_extra


@click.command("lsp")
@click.option("--stdio", is_flag=True, hidden=True, expose_value=False)  # many editors pass it
def command() -> Exit:
    """Serve an editor, on standard input and output."""
    require_extra("pygls", "lsp", "the language server")
    from fairspec.lsp.server import serve

    return Exit.OK if serve() else Exit.FAILED
