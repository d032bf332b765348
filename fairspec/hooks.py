"""The hooks through which every criterion, post-processor, backend, source, pack and report format arrives.

A plugin is a module named in the `fairspec` entry-point group. Each hook runs at most once, when its
answer is first needed, so do heavy imports inside the hook. Answers from all plugins are merged; a name
claimed twice is an error that names both plugins.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import pluggy

if TYPE_CHECKING:
    from pathlib import Path

    from fairspec.core.linear_programs import Backend
    from fairspec.measure.criteria import Criterion
    from fairspec.methods.deciders import Decider
    from fairspec.methods.postprocessors import PostProcessor
    from fairspec.sdk.sources import Reader

hookspec = pluggy.HookspecMarker("fairspec")
"""Marks the hooks below. A plugin has no use for it."""
hookimpl = pluggy.HookimplMarker("fairspec")
"""Marks a function of a plugin as its answer to the hook of the same name."""


@hookspec
def fairspec_criteria() -> Mapping[str, type[Criterion]]:
    """Return criteria, keyed by the name that a rule uses."""
    raise NotImplementedError


@hookspec
def fairspec_postprocessors() -> Mapping[str, Callable[[], type[PostProcessor]]]:
    """Return a loader for each post-processor, keyed by the name that `repair { method = … }` uses."""
    raise NotImplementedError


@hookspec
def fairspec_deciders() -> Mapping[str, Callable[[], type[Decider]]]:
    """Return a loader for each kind of decider that a repair file may hold, keyed by its `kind`."""
    raise NotImplementedError


@hookspec
def fairspec_backends() -> Mapping[str, Callable[[], type[Backend]]]:
    """Return a loader for each LP backend, keyed by the name that `--backend` uses.

    A loader imports its solver when called, so that validating a policy loads none.
    """
    raise NotImplementedError


@hookspec
def fairspec_sources() -> Mapping[str, Reader]:
    """Return readers, as `fairspec.sdk.sources` describes them. A reader imports its library when it is called.

    A key is the suffix of a file (`.sav`), a subfolder that marks a folder as one table (`_delta_log/`), or the package
    of a frame's class (`pandas`). The files in such a subfolder are what a report's hash covers. The scheme of a
    connection's address (`postgresql:`) is a key too, as `fairspec.sdk.databases` describes.
    """
    raise NotImplementedError


@hookspec
def fairspec_packs() -> Mapping[str, Path]:
    """Return policy files, keyed by the name that `import "pack:…"` uses."""
    raise NotImplementedError


@hookspec
def fairspec_formats() -> Mapping[str, Callable[[Sequence[Mapping[str, Any]]], str]]:
    """Return renderers, keyed by the name that `--format` uses.

    A renderer gets one `Report.to_dict()` for each policy that was checked. Wrap it in a `fairspec.sdk.formats.Format`
    to claim a suffix for `-o`, and to describe it in `--help`.
    """
    raise NotImplementedError
