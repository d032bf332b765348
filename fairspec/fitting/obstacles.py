"""Which `require` rules a repair can enforce, and which rows each counts when some outcomes are not known."""

from collections.abc import Sequence
from dataclasses import replace

from fairspec.audit.plan import Question
from fairspec.audit.scopes import Scope
from fairspec.core.text import fold
from fairspec.data.binder import names_in
from fairspec.data.conditions import columns_of
from fairspec.language.conditions import Comparison, Condition, Logic
from fairspec.language.policy import Policy
from fairspec.language.syntax import parse_condition


def outcome_columns(policy: Policy) -> set[str]:
    return set(map(fold, names_in(policy.data and policy.data.outcome)))


def split(policy: Policy, where: Condition | None) -> tuple[Condition | None, Condition | None]:
    """Return the part of a condition that only asks for a known outcome, and the rest."""

    def asks_for_an_outcome(test: Condition) -> bool:
        if not isinstance(test, Comparison) or fold(test.column) not in outcome_columns(policy):
            return False
        return test.operator == "!=" and test.values[0].is_keyword("blank")

    tests = _parts(where)
    return _all_of(list(filter(asks_for_an_outcome, tests))), _all_of([t for t in tests if not asks_for_an_outcome(t)])


def _parts(where: Condition | None) -> Sequence[Condition]:
    return where.parts if isinstance(where, Logic) and where.operator == "and" else [where] if where else []


def _all_of(tests: Sequence[Condition]) -> Condition | None:
    return Logic("and", tuple(tests)) if tests[1:] else next(iter(tests), None)


def counting_everyone(policy: Policy, where: str | None) -> tuple[Policy, str | None]:
    """Move `--where outcome != blank` to the rules that read outcomes, if an enforced rule reads none.

    Outcomes are often known only for those who were approved, and a selection rate among them is not that of all.
    """
    known, rest = split(policy, parse_condition(where) if where else None)
    blind_to_outcomes = [r for r in policy.rules if r.severity == "require" and not r.criterion.needs.outcome]
    if known is None or not blind_to_outcomes:
        return policy, where
    rules = [
        replace(rule, where=_all_of([*_parts(known), *_parts(rule.where)])) if rule.criterion.needs.outcome else rule
        for rule in policy.rules
    ]
    return replace(policy, rules=rules), str(rest) if rest else None


def obstacle_to(question: Question) -> str | None:
    """Say why a rule cannot be enforced on any data."""
    rule, policy = question.rule, question.policy
    if not rule.criterion.needs.decision:
        return f"`{rule.criterion_name}` does not depend on the decisions"
    if not rule.criterion.enforceable:
        return f"`{rule.criterion_name}` is not linear in the decisions"
    if rule.adjusting:
        return "a gap that is adjusted by regression is not linear in the decisions"
    if rule.paired_by:
        return "a repair decides each row alone, and cannot hold a rule about pairs of rows"
    if question.decision and not question.judges_model:
        return f"a repair replaces the policy's own model, and does not change a {question.decision.kind}"
    if question.period:
        return f"a repair cannot hold a rule in each {question.period.period} to come"
    if rule.depth:
        return f"`any {rule.depth} of` searches for its groups afresh each time"
    variables = [*question.groups, *question.controls, *question.split_by.values()]
    read = [column.name for variable in variables for column in columns_of(variable.keys)]
    if outcome_columns(policy).intersection(map(fold, [*read, *names_in(split(policy, rule.where)[1])])):
        return "it selects people by their outcome, which is not known when deciding"
    return None


def lack(scope: Scope) -> str | None:
    """Say why a rule cannot be enforced on this data."""
    if inferred := scope.question.inferred:
        return (
            None
            if scope.groups and inferred.compared[scope.question.rule.criterion.grouped :]
            else "it has too few groups here"
        )
    compared = [group for group, kept in zip(scope.groups, scope.included_g) if kept]
    if not compared:
        return "it covers no rows here"
    if scope.reference not in (None, *compared):
        return "nobody here is in its reference group"
    return "it covers only one group here" if scope.question.rule.criterion.grouped and not compared[1:] else None
