"""How a plugin adds a format of reports."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

__all__ = ["Format", "Renderer"]

Renderer = Callable[[Sequence[Mapping[str, Any]]], str]
"""Takes one `Report.to_dict()` for each policy. One that could not be checked is undecided, and has `errors`."""


@dataclass(frozen=True)
class Format:
    """A renderer that also says what it is for, and which files it writes."""

    render: Renderer
    suffixes: tuple[str, ...] = ()
    """With these, such as ".prom", `-o` needs no `--format`."""
    summary: str = ""
    """A few words for `fairspec check --help`."""
    brief: Renderer | None = None
    """Takes the place of `render` on standard output."""

    def __call__(self, reports: Sequence[Mapping[str, Any]]) -> str:
        return self.render(reports)
