"""The guards that read a finding: reasons why its rule could not have failed, whatever the model did."""

from collections.abc import Iterator

from fairspec import guards
from fairspec.audit.case import Case
from fairspec.audit.guards import amounts, decisions, groups, known_groups, limits, outcomes, shapes, unknown_groups
from fairspec.language.slips import policy_concerns, women_as_reference


def concerns_of(case: Case) -> list[guards.Concern]:
    """Return what keeps a finding from passing, but for what the policy accepts. Some slips are refused."""
    accepted = case.scope.cells.accepted
    question = case.scope.question
    guards.refuse(women_as_reference(question.policy, question.rule), accepted)
    guards.refuse(shapes.undeclared_count(case), accepted)
    return guards.standing(_found(case), accepted)


def _found(case: Case) -> Iterator[guards.Concern]:
    """Run the guards that make a pass undecided."""
    question = case.scope.question
    yield from list(decisions.one_decision(case)) or decisions.one_sided(case)
    yield from decisions.open_else(case)
    yield from groups.filtered_group(case)
    yield from groups.stopped_group(case)
    yield from list(outcomes.selective_outcomes(case))[:1]
    yield from outcomes.missing_outcomes(case)
    yield from outcomes.missing_decisions(case)
    yield from list(known_groups.known_sample(case))[:1]
    yield from case.found.concerns
    if case.context.limit is not None:
        yield from amounts.outliers(case)
        yield from unknown_groups.unknown_decisions(case)
        yield from policy_concerns(question.policy, question.rule)
        yield from limits.idle_limit(case)
        yield from limits.other_side(case)
