"""Gives each finding the plain sentence that it opens with, in every format and in Python."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from fairspec.audit.report import Finding, plain
from fairspec.language.policy import Policy
from fairspec.reports.opening import opening
from fairspec.reports.terms import Terms
from fairspec.reports.views import View


def wording_of(policy: Policy) -> dict[str, Any]:
    """Return what the policy's `wording` gives, as plain values."""
    wording: dict[str, Any] = plain({key: value for key, value in policy.wording if value})
    return wording


def summarised(finding: Finding, wording: Mapping[str, Any], derivation: Mapping[str, str]) -> Finding:
    summary = opening(View(plain(_essentials(finding)), Terms(wording, derivation)))
    return replace(finding, summary=summary, explanation=(summary, *finding.explanation))


def _essentials(finding: Finding) -> Finding:
    """The sentence needs only the groups that set the value, of what may be thousands."""
    pair = finding.pair
    if pair is None or (finding.comparison == "level" and not finding.direction):
        return finding
    return replace(finding, rates=tuple(rate for rate in finding.rates if rate.group in (pair.group, pair.against)))
