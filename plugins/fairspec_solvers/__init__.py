"""The LP backends `highs` and `glpk`."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

from fairspec.hooks import hookimpl

if TYPE_CHECKING:
    from fairspec.sdk.backend import Backend


def _highs() -> type[Backend]:
    from fairspec_solvers.highs import Highs

    return Highs


def _glpk() -> type[Backend]:
    from fairspec_solvers.glpk import Glpk

    return Glpk


@hookimpl
def fairspec_backends() -> Mapping[str, Callable[[], type[Backend]]]:
    return {"highs": _highs, "glpk": _glpk}
