"""Criteria for matched tests, in which one case is decided under several groups."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from fairspec.hooks import hookimpl

if TYPE_CHECKING:
    from fairspec.sdk.criteria import Criterion


@hookimpl
def fairspec_criteria() -> Mapping[str, type["Criterion"]]:
    from fairspec_pairs.criteria import FlipRate

    return {"flip_rate": FlipRate}
