"""The parts of a valid policy that do nothing, though their author must think that they do."""

from collections.abc import Iterator, Sequence

from fairspec.core.text import fold
from fairspec.diagnostics import Diagnostic
from fairspec.language.policy import Policy
from fairspec.language.syntax import Statement


def idle_limits(policy: Policy) -> Iterator[Diagnostic]:
    for rule in policy.rules:
        waived = [waiver.written_limit for waiver in policy.waivers if fold(waiver.rule) == fold(rule.name)]
        for limit in filter(None, [rule.written_limit, *waived]):
            if not rule.is_idle_at(limit):
                continue
            if rule.direction == "<=":
                hint = "did you mean `1%`? If not, write `100%`"
            else:
                hint = "set a limit such as `80%`; if no limit is meant, write `0%`"
            yield Diagnostic(
                "idle-limit", f"a share is always `{rule.direction} {limit}`, so this can never fail", limit.span, hint
            )


def idle_evidence(statements: Sequence[Statement]) -> Iterator[Diagnostic]:
    files_with_rules = {statement.span.file for statement in statements if statement.kind == "rule"}
    for statement in statements:
        if files_with_rules and statement.is_section("evidence") and statement.span.file not in files_with_rules:
            message = "`evidence` applies to the rules of its own file, and this file has none"
            hint = "move it to the file with the rules, or delete it; a waiver can set `exclude_below` or `max_unknown`"
            yield Diagnostic("idle-evidence", message, statement.span, hint)
