"""Criteria for validating a risk score: calibration in the large, the calibration slope and net benefit."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from fairspec.hooks import hookimpl

if TYPE_CHECKING:
    from fairspec.sdk.criteria import Criterion


@hookimpl
def fairspec_criteria() -> Mapping[str, type["Criterion"]]:
    from fairspec_clinical.criteria import CRITERIA

    return CRITERIA
