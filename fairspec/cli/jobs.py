"""What the commands that fit one policy share: their options, and the steps around their work."""

import functools
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any, TypeVar

import click

import fairspec
from fairspec.cli import common
from fairspec.cli.common import PATH
from fairspec.cli.imports import prepare_to_fit
from fairspec.core.files import refuse_overwrite
from fairspec.diagnostics import error
from fairspec.language.policy import Policy

Result = TypeVar("Result")
Command = Callable[..., Any]
_OUTPUT, _ERRORS = 1, 2  # file descriptors


@dataclass(frozen=True)
class Job:
    policy: Policy
    data: Path | None
    where: str | None
    today: date | None
    backend: str | None

    def check_outputs(self, outputs: Sequence[Path], suffixes: Sequence[str] = ()) -> None:
        """Refuse, before any work, to replace an input or to write a kind of file other than `suffixes`."""
        for output in outputs:
            refuse_overwrite(output, self.policy.inputs(self.data))
            if suffixes and output.suffix.lower() not in suffixes:
                raise error("unknown-format", f"{output} is not a {', '.join(suffixes[:-1])} or {suffixes[-1]} file")

    def run(self, work: Callable[..., Result], **more: Any) -> Result:
        """Call a function of the API, and show its progress."""
        with _output_kept_clear(), common.progress() as show:
            return work(
                self.policy, self.data, where=self.where, today=self.today, backend=self.backend, progress=show, **more
            )


@contextmanager
def _output_kept_clear() -> Iterator[None]:
    """Some solvers print from C, whatever their options say. Send that to standard error, away from the result."""
    sys.stdout.flush()
    output = os.dup(_OUTPUT)
    os.dup2(_ERRORS, _OUTPUT)
    try:
        yield
    finally:
        sys.stdout.flush()
        os.dup2(output, _OUTPUT)
        os.close(output)


def takes_job(command: Command) -> Command:
    """Give a command the argument POLICY and the shared options, which reach it as one `Job`."""

    @click.argument("path", metavar="POLICY", type=PATH)
    @common.data_option
    @common.where_option
    @common.today_option
    @common.backend_option
    @functools.wraps(command)
    def with_job(
        path: Path, data: Path | None, where: str | None, today: date | None, backend: str | None, **own: Any
    ) -> Any:
        policy = fairspec.load(path)
        prepare_to_fit()
        return command(Job(policy, data, where, today, backend), **own)

    return with_job


def format_option(formats: Sequence[str], what: str) -> Callable[[Command], Command]:
    return click.option("--format", "shown", type=click.Choice(formats), default="text", help=f"How to print {what}.")


def outputs_option(about: str, required: bool = False) -> Callable[[Command], Command]:
    return click.option("-o", "--output", "outputs", multiple=True, required=required, type=PATH, help=about)
