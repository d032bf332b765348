"""Each kind of file and frame as a source. Importing this loads no engine."""

from __future__ import annotations

import os
import threading
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from fairspec.sdk.sources import Request

if TYPE_CHECKING:
    from fairspec.sources.engine import SqlSource


def open_source(
    source: object, wanted: Collection[str] = (), sheet: str | None = None, names: Sequence[str] | None = None
) -> SqlSource:
    """Open a path, `-` for standard input, or a frame. A source is returned as it is.

    `wanted` are the names of columns that will be read; they mark a file's header row. `names` are those of the
    columns of a file that has no header.
    """
    from fairspec.sources import inputs

    if isinstance(source, str | os.PathLike):
        return inputs.open_path(Request(Path(source), str(Path(source)), wanted, sheet, names))
    return inputs.open_frame(Request(source, "the frame", wanted, sheet, names))


def start_engine() -> None:
    """Start DuckDB on another thread, while this one reads the policy."""
    from fairspec.sources.duck import connect

    threading.Thread(target=connect).start()
