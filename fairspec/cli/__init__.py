"""The `fairspec` command: thin wrappers over the Python API, one module for each."""

import os
import sys
from collections.abc import Sequence
from importlib import import_module

import click

from fairspec.cli.common import Exit
from fairspec.diagnostics import FairspecError, InputError, NoRepairError, printable

_COMMANDS = (
    "check",
    "fit",
    "apply",
    "cases",
    "sweep",
    "regions",
    "alternatives",
    "compile",
    "validate",
    "fmt",
    "diff",
    "init",
    "lsp",
    "plugins",
)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return import_module(f"fairspec.cli.{cmd_name}").command if cmd_name in _COMMANDS else None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="fairspec-dsl")
def fairspec() -> None:
    """Fairness policy as code: check a model against a policy, and repair its scores to meet it."""


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit code."""
    try:
        # On Windows, click would turn `--data "parts/*.parquet"` into one file and many stray arguments.
        return int(fairspec.main(arguments, "fairspec", standalone_mode=False, windows_expand_args=False) or Exit.OK)
    except click.ClickException as fault:
        fault.show()
        return Exit.BAD_INPUT
    except InputError as fault:
        return _stop("\n\n".join(map(str, fault.diagnostics)), Exit.BAD_INPUT)
    except NoRepairError as fault:
        return _stop(f"no repair: {printable(str(fault))}", Exit.FAILED)
    except (click.Abort, KeyboardInterrupt):
        return _stop("interrupted", Exit.INTERRUPTED)
    except FairspecError as fault:  # a plugin's or a solver's
        return _stop(f"error[plugin]: {printable(str(fault))}", Exit.FAULT)
    except Exception as fault:
        if _interrupted(fault):
            return _stop("interrupted", Exit.INTERRUPTED)
        if os.environ.get("FAIRSPEC_DEBUG"):
            sys.excepthook(type(fault), fault, fault.__traceback__)
        message = f"error[internal]: {type(fault).__name__}: {printable(str(fault))}"
        return _stop(
            f"{message}\n  hint: this is a fault in fairspec or a plugin; FAIRSPEC_DEBUG=1 shows where", Exit.FAULT
        )


def _interrupted(fault: BaseException | None) -> bool:
    """An engine that is interrupted raises an error of its own."""
    return fault is not None and (isinstance(fault, KeyboardInterrupt) or _interrupted(fault.__context__))


def _stop(message: str, code: Exit) -> int:
    click.echo(message, err=True)
    return code
