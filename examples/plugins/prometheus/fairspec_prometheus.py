"""Verdicts as metrics, in the text format of Prometheus."""

from fairspec.hooks import hookimpl
from fairspec.sdk.formats import Format


def quoted(text):
    """Escape a user's text, so that it cannot end its label or its line."""
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'


def render(reports):
    lines = ["# TYPE fairspec_policy_met gauge"]
    for report in reports:
        policy = quoted(report["policy"]["name"])
        lines.append(f"fairspec_policy_met{{policy={policy}}} {int(report['verdict'] == 'pass')}")
    lines.append("# TYPE fairspec_rule_met gauge")
    for report in reports:
        for finding in report["findings"]:
            if finding["verdict"] is None:
                continue
            labels = {
                "policy": report["policy"]["name"],
                "rule": finding["rule"],
                "across": " * ".join(finding["across"]),
                "per": finding["per"] or "",
            }
            listed = ",".join(f"{name}={quoted(value)}" for name, value in labels.items())
            lines.append(f"fairspec_rule_met{{{listed}}} {int(finding['verdict'] == 'pass')}")
    return "\n".join(lines) + "\n"


@hookimpl
def fairspec_formats():
    return {"prometheus": Format(render, suffixes=(".prom",), summary="a gauge for each policy and finding")}
