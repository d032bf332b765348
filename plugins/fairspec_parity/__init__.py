"""The rate criteria, and the post-processor that repairs scores by tilting them."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

from fairspec.hooks import hookimpl

if TYPE_CHECKING:
    from fairspec.sdk.criteria import Criterion
    from fairspec.sdk.postprocessor import PostProcessor


@hookimpl
def fairspec_criteria() -> Mapping[str, type[Criterion]]:
    from fairspec_parity.criteria import CRITERIA

    return CRITERIA


@hookimpl
def fairspec_postprocessors() -> Mapping[str, Callable[[], type[PostProcessor]]]:
    def tilting() -> type[PostProcessor]:
        from fairspec_parity.postprocessor import Tilting

        return Tilting

    return {"tilting": tilting}
