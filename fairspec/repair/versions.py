"""Repair files of earlier format versions, which open for ever: their content, in today's form."""

from typing import Annotated, Any

from pydantic import Field

from fairspec.methods.deciders import Stored
from fairspec.repair.fingerprint import FINE_STEPS


class _Stratum(Stored):
    group: dict[str, str | None]
    where: list[bool]
    calibration: Any
    tiltings: Any
    beta: Any
    q: Any


class _Changed(Stored):
    """The keys that changed, as far as they must be sound to be moved. The rest is validated afterwards."""

    groups: dict[str, dict[str, Any]]
    conditions: Any
    strata: list[_Stratum]
    fitted_rows: Annotated[list[dict[str, Any]], Field(min_length=1, max_length=2)]
    summary: dict[str, Any]


def upgraded(content: dict[str, Any]) -> dict[str, Any]:
    """Return the content in the latest version. All that version 3 adds has a default."""
    if content.get("version") == 1:
        content = _version_2(content)
    return content | {"version": 3} if content.get("version") == 2 else content


def _version_2(content: dict[str, Any]) -> dict[str, Any]:
    old = _Changed.model_validate({key: content[key] for key in _Changed.model_fields if key in content})
    bins = [{"values": [one.group.get(name) for name in old.groups], "where": one.where} for one in old.strata]
    crossed = {"kind": "groups", "groups": list(old.groups), "conditions": old.conditions, "bins": bins}
    matrices = [one.calibration for one in old.strata]
    prints = [
        {key: value for key, value in one.items() if key != "below"} | {"steps": steps}
        for one, steps in zip(old.fitted_rows, (None, FINE_STEPS))
    ]
    rows = old.summary.get("rows")
    return {key: value for key, value in content.items() if key not in ("conditions", "strata")} | {
        "version": 2,
        "method": {"name": "tilting", "arguments": {}},
        "count": None,
        "header": None,
        "zone": None,
        "columns": {},
        "groups": {name: group | {"recode": []} for name, group in old.groups.items()},
        "inputs": [crossed | {"as_written": True}],
        "calibration": {"common": None, "by_input": [matrices]} if any(matrices) else None,
        "decider": {
            "kind": "tiltings",
            "content": {"strata": [one.model_dump(include={"tiltings", "beta", "q"}) for one in old.strata]},
        },
        "profile": None,
        "fitted_rows": {
            "size": rows.get("used") if isinstance(rows, dict) else None,
            "edition": 1,
            "below": old.fitted_rows[0].get("below"),
            "prints": prints,
            "remainders": [],
        },
    }
