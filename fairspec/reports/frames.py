"""A report as the rows of one flat table."""

from typing import Any

from fairspec.reports.terms import Json

_OF_A_GROUP = ("group", "of", "people", "among", "count", "rate", "against", "against_rate", "ratio", "difference")


def records(report: Json) -> list[dict[str, Any]]:
    """Return a row for each group's figure in each finding. A finding with no table of groups has one row."""
    return [
        _of_finding(finding) | _of_group(rate) for finding in report["findings"] for rate in finding["rates"] or [{}]
    ]


def _of_finding(finding: Json) -> dict[str, Any]:
    low, high = (finding["pair"] or {}).get("interval") or finding["interval"]
    return {
        "rule": finding["rule"],
        "across": " × ".join(finding["across"]),
        **{key: finding[key] for key in ("per", "severity", "verdict", "criterion", "value")},
        "value_low": low,
        "value_high": high,
        "limit": finding["limit"],
    }


def _of_group(rate: Json) -> dict[str, Any]:
    row = {key: rate.get(key) for key in _OF_A_GROUP}
    row["rate_low"], row["rate_high"] = rate.get("interval") or (None, None)
    row["comparison_low"], row["comparison_high"] = rate.get("comparison_interval") or (None, None)
    return row | {key: rate.get(key) for key in ("p_value", "compared", "hidden", "rounded_to")}
