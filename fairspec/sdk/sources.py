"""How a plugin serves a format: a function from a `Request` to Arrow data.

    @hookimpl
    def fairspec_sources():
        return {".orc": lambda request: pyarrow.orc.read_table(request.data)}

A reader returns one of these:

- a table with the Arrow stream interface, such as an Arrow table or a Polars frame;
- for data larger than memory, a function from a list of column names (or None, for all) to such a stream;
- a `fairspec.core.queries.Source`, which runs queries in an engine of its own.

An `OSError` or a `ValueError` from a reader is reported as a file that cannot be read. Its text must show no rows.
A database or an object store, which a policy reaches by a named connection, is served as `fairspec.sdk.databases` says.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

from fairspec.core.text import fold

__all__ = ["Reader", "Request", "fold"]


@dataclass(frozen=True)
class Request:
    """What a reader is asked to open."""

    data: Any = field(repr=False)
    """The `Path` of a local file or folder; the frame; or a connection's address, or the name of one of its tables."""
    name: str
    """What a message calls it."""
    wanted: Collection[str] = ()
    """Names of columns that will be read, to be compared by `fold`. Others may be read too."""
    sheet: str | None = None
    """The policy's `sheet`: which of several tables to read."""
    names: Sequence[str] | None = None
    """The policy's `columns`: the names for a file that has no header."""


Reader = Callable[[Request], Any]
"""Opens a file, a folder or a frame."""
