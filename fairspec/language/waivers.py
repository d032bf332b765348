"""The faults of a waiver: a sound one loosens one part of its rule, and has an owner who may waive."""

from collections.abc import Iterator

from fairspec.core.text import fold
from fairspec.diagnostics import Diagnostic, suggest
from fairspec.language.bounds import limit_faults, unit_faults
from fairspec.language.policy import Policy, Rule, Waiver


def unlisted_owners(policy: Policy) -> Iterator[Diagnostic]:
    for owners in (limits.owners for limits in policy.waiver_limits if limits.owners is not None):
        for owner in (waiver.terms.owner for waiver in policy.waivers):
            if fold(owner) not in map(fold, owners):
                hint = suggest(owner, owners) if owners else "`owners = []` allows no waiver"
                yield Diagnostic("bad-waiver", f"`{owner}` is not among the `owners` who may waive", owner.span, hint)


def waiver_faults(waiver: Waiver, rule: Rule, policy: Policy) -> Iterator[Diagnostic]:
    def fault(message: str, hint: str | None = None) -> Diagnostic:
        return Diagnostic("bad-waiver", message, waiver.rule.span, hint)

    covered = [grouping for grouping in rule.groupings if waiver.covers(rule, grouping)]
    if not covered:
        choices = " or ".join(f"`across = {' * '.join(grouping)}`" for grouping in rule.groupings if grouping)
        yield fault(f"this waiver matches no grouping of `{rule.name}`", f"write {choices or 'no `across`'}")
    elif any(policy.waiver_of(rule, grouping) is not waiver for grouping in covered):
        yield fault(f"another waiver already covers this part of `{rule.name}`", "give each waiver its own `across`")
    if (excluded := waiver.terms.exclude_below) is not None and excluded <= rule.evidence.exclude_below:
        yield fault(f"this waiver excludes no more than the `evidence` of `{rule.name}` does")
    allowed = rule.evidence.max_unknown
    if (unknown := waiver.terms.max_unknown) is not None and allowed is not None and unknown <= allowed:
        yield fault(f"this waiver allows no more unknown groups than the `evidence` of `{rule.name}` does")
    if (limit := waiver.written_limit) is None:
        return
    if rule.limit is None:
        yield fault(f"`{rule.name}` is a `report` rule, with no limit to waive")
    elif faults := limit_faults(rule, limit) or list(unit_faults(rule, limit)):
        yield from faults
    elif limit.number <= rule.limit if rule.direction == "<=" else limit.number >= rule.limit:
        yield fault(f"this waiver's limit is no looser than that of `{rule.name}`", "to tighten, add a rule")
