"""The two shares that a pay report needs beside its means and medians."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from fairspec.hooks import hookimpl

if TYPE_CHECKING:
    from fairspec.sdk.criteria import Criterion


@hookimpl
def fairspec_criteria() -> Mapping[str, type["Criterion"]]:
    from fairspec_pay.criteria import CRITERIA

    return CRITERIA
