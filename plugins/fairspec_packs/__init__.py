"""Policies for regulations. A pack is dated, and a new reading of its source gets a new name."""

from collections.abc import Mapping
from pathlib import Path

from fairspec.hooks import hookimpl


@hookimpl
def fairspec_packs() -> Mapping[str, Path]:
    return {path.stem: path for path in Path(__file__).parent.glob("*.fair")}
