"""Each audited or protected group's share of the favourable decision, whatever the policy's rules measure."""

from collections.abc import Iterable
from dataclasses import replace

from fairspec.audit.report import Finding
from fairspec.core.text import fold
from fairspec.language.loader import parse
from fairspec.language.policy import Policy, Rule
from fairspec.language.words import Word
from fairspec.studies.alternatives.record import GroupShare

SHARES = Word("fairspec shares")
_TEMPLATE = "fairspec 1\ngroup g\nreport shares: selection_rate across g"


def share_rule(policy: Policy) -> Rule:
    """Return a rule that reports them, under the `evidence` of the policy's rule that hides the most."""
    audited = [name for rule in policy.rules for grouping in rule.groupings for name in grouping]
    names = {fold(name): name for name in [*audited, *policy.protected] if policy.group(name)}
    strictest = max(policy.rules, key=lambda rule: rule.evidence.hide_below)
    evidence = strictest.evidence.model_copy(update={"exclude_below": 0, "max_age": None})
    (template,) = parse(_TEMPLATE).rules
    groupings = (*((name,) for name in names.values()), ())  # everyone's share is shown too, so it must be allowed for
    return replace(template, name=SHARES, groupings=groupings, evidence=evidence, span=strictest.span)


def group_shares(findings: Iterable[Finding]) -> list[GroupShare]:
    return [
        GroupShare(finding.across[0], rate.group, rate.label, rate.rate, rate.among, bool(rate.rounded_to))
        for finding in findings
        if finding.across
        for rate in finding.rates
    ]
