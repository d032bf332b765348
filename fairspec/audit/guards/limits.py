"""Limits that a harmful model meets too."""

from collections.abc import Iterator, Sequence

from fairspec.audit.case import Case
from fairspec.diagnostics import listing
from fairspec.guards import Concern
from fairspec.guards.table import IDLE_LIMIT, OTHER_SIDE
from fairspec.language.policy import Policy, Rule
from fairspec.language.slips import harmful_bound, is_bounded_both_ways, rewritten, usual_bound
from fairspec.measure.measurement import GroupRate


def idle_limit(case: Case) -> Iterator[Concern]:
    question = case.scope.question
    waiver = question.policy.waiver_of(question.rule, question.grouping)
    waived = waiver.written_limit if waiver and waiver.in_force(case.today) else None
    if (written := waived or question.rule.written_limit) and question.rule.is_idle_at(written):
        yield IDLE_LIMIT.found(f"no value could miss a limit of `{written}`", "write it in per cent")


def other_side(case: Case) -> Iterator[Concern]:
    """Some limits look one way only. Where a group is as far out the other way, the author must say which is harm."""
    policy, rule, limit = case.scope.question.policy, case.scope.question.rule, case.context.limit
    if not limit or is_bounded_both_ways(policy, rule):
        return
    rates = [rate for rate in case.found.rates if rate.compared]
    if rule.criterion.comparison == "ratio" and rule.reference:
        yield from _beyond_the_reference(policy, rule, float(limit), rates)
    elif rule.criterion.comparison == "level" and rule.criterion.needs.value == "error":
        yield from _error_of_the_other_sign(rule, float(limit), rates)


def _beyond_the_reference(policy: Policy, rule: Rule, limit: float, rates: Sequence[GroupRate]) -> Iterator[Concern]:
    """The reference would itself miss the limit against some group, as when that group pays half as much again."""
    assert rule.direction
    harmful = harmful_bound(policy, rule)
    is_wrong_side = harmful not in (None, rule.direction)
    if rule.side or (usual_bound(rule) == rule.direction and not is_wrong_side):
        return
    ratios = {rate.group: rate.ratio for rate in rates if rate.ratio is not None and rate.group != rate.against}
    if rule.direction == ">=":
        watched, other, turned = "below", "above", rewritten(rule, "<=")
        beyond = [group for group, ratio in ratios.items() if ratio * limit > 1]
    else:
        watched, other, turned = "above", "below", rewritten(rule, ">=")
        beyond = [group for group, ratio in ratios.items() if ratio * limit < 1]
    if not beyond:
        return
    message = (
        f"this limit finds only groups {watched} the reference, and the figure is well {other} it for {listing(beyond)}"
    )
    if is_wrong_side:
        yield OTHER_SIDE.found(message, f"write `{turned}`")
    elif harmful:
        yield OTHER_SIDE.found(
            message, f"check that `favourable` is what a person would want, then write `{watched} reference`"
        )
    else:
        yield OTHER_SIDE.found(message, f"write `{watched} reference` if that does no harm, and otherwise `{turned}`")


def _error_of_the_other_sign(rule: Rule, limit: float, rates: Sequence[GroupRate]) -> Iterator[Concern]:
    sign, other = (1, ">=") if rule.direction == "<=" else (-1, "<=")
    if beyond := [rate.group for rate in rates if rate.rate is not None and sign * rate.rate < -sign * limit < 0]:
        yield OTHER_SIDE.found(
            f"an error has a sign, and that of {listing(beyond)} is past the limit on the other side",
            f"add a rule with `{rule.criterion_name} {other} {-limit:g}`",
        )
