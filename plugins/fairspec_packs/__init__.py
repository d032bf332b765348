"""Policies for regulations. A pack is dated, and its rules never change: a new reading gets a new name."""

from collections.abc import Mapping
from pathlib import Path

from fairspec.hooks import hookimpl


@hookimpl
def fairspec_packs() -> Mapping[str, Path]:
    return {path.stem: path for path in Path(__file__).parent.glob("*.fair")}
