"""Disparate Conditional Prediction: the criteria `dcp` and `best_case_dcp`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from fairspec.hooks import hookimpl

if TYPE_CHECKING:
    from fairspec.sdk.criteria import Criterion


@hookimpl
def fairspec_criteria() -> Mapping[str, type[Criterion]]:
    from fairspec_dcp.criteria import BestCaseDcp, Dcp

    return {"dcp": Dcp, "best_case_dcp": BestCaseDcp}
