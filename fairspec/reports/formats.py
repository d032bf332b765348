"""The built-in formats, as a plugin, and the choice of a format for a file. A renderer is imported when it is used."""

import json
from collections.abc import Mapping, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

from fairspec import registry
from fairspec.core.brackets import worst
from fairspec.diagnostics import error, listing
from fairspec.hooks import hookimpl
from fairspec.sdk.formats import Format, Renderer


def _json(reports: Sequence[Mapping[str, Any]]) -> str:
    """Several reports keep the top-level `verdict` and `findings`, so one reader serves both shapes."""
    whole = reports[0]
    if reports[1:]:
        whole = {
            "schema": whole["schema"],
            "verdict": worst(report["verdict"] for report in reports),
            "findings": [finding for report in reports for finding in report["findings"]],
            "reports": reports,
        }
    return json.dumps(whole, indent=2, allow_nan=False) + "\n"


def _late(module: str, function: str = "render") -> Renderer:
    return lambda reports: getattr(import_module(f"fairspec.reports.{module}"), function)(reports)


@hookimpl
def fairspec_formats() -> Mapping[str, Format]:
    terminal = _late("renderers", "for_terminal")
    return {
        "text": Format(_late("renderers", "as_text"), (".txt", ".log"), "For a terminal or a log.", terminal),
        "json": Format(_json, (".json",), "For programs."),
        "markdown": Format(_late("renderers", "as_markdown"), (".md",), "For pull requests and job summaries."),
        "html": Format(_late("renderers", "as_html"), (".html", ".htm"), "One page to read, print or file."),
        "sarif": Format(_late("sarif"), (".sarif",), "For code scanning."),
        "junit": Format(_late("junit"), (".xml",), "For the test panel of a CI system."),
    }


def installed() -> dict[str, Format]:
    """Return every format by its name. A plugin's may be a bare renderer."""
    found = {name: renderer for name, (_, renderer) in registry.supplied("formats").items()}
    return {name: one if isinstance(one, Format) else Format(one) for name, one in found.items()}


def format_named(name: str) -> Format:
    registry.find("formats", name)  # an unknown name is refused, with a hint
    return installed()[name]


def format_for(path: Path, other_way: str | None = None) -> Format:
    """Return the format that claims a file's suffix, or text if it has none. `other_way` is a hint for a refusal."""
    formats = installed()
    suffix = path.suffix.lower() or ".txt"
    names = [name for name, one in formats.items() if suffix in one.suffixes]
    if len(names) > 1:
        raise error("usage", f"the formats {listing(names)} each write `{suffix}` files", hint=other_way)
    if not names:
        known = sorted(suffix for one in formats.values() for suffix in one.suffixes)
        hint = f"use one of {listing(known, len(known))}" + (f", or {other_way}" if other_way else "")
        raise error("usage", f"no format writes `{suffix}` files, as {path} would be", hint=hint)
    return formats[names[0]]
