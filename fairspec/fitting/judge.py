"""How a fit asks the judge of `check` about a repair's decisions."""

from dataclasses import dataclass, replace
from datetime import date
from typing import Any

import numpy as np

from fairspec.audit.decisions import Shared
from fairspec.audit.measurement import context_of
from fairspec.audit.report import Finding
from fairspec.audit.scopes import Scope
from fairspec.audit.verdict import Decide, Plan, evaluate
from fairspec.measure.criteria import Context


@dataclass(frozen=True)
class Judge:
    context: Context
    today: date

    def context_of(self, scope: Scope) -> Context:
        return context_of(scope, self.context, self.today)

    def limit_of(self, scope: Scope) -> float | None:
        limit = scope.question.policy.limit_of(scope.question.rule, scope.question.grouping, self.today)
        return None if limit is None else float(limit)

    def finding(self, scope: Scope, decisions: Shared | Decide, brief: bool = False) -> Finding:
        (finding,) = evaluate(Plan([scope], replace(self.context, brief=brief), self.today), decisions)
        return finding

    def value(self, scope: Scope, decisions: Shared) -> float | None:
        """Return a rule's value among the people who have decisions, such as a fold.

        A fold is only a part of the data, so no group is left out of it for being small.
        """
        present_c = np.asarray(decisions.weight_cz.any(axis=1))
        if (scope.counted_c & ~present_c).any():
            scope = scope.narrowed(present_c)
        evidence = scope.question.rule.evidence.model_copy(update={"min_size": 0})
        return self.finding(with_rule(scope, evidence=evidence), decisions, brief=True).value


def with_rule(scope: Scope, **changes: Any) -> Scope:
    """Return the same people under a rule that differs in these fields."""
    question = scope.question
    return replace(scope, question=replace(question, rule=replace(question.rule, **changes)))


def can_judge(scope: Scope) -> bool:
    """False for a rule that reads outcomes, in a fit from scores alone."""
    question = scope.question
    return question.outcome is not None or not (question.applies and question.rule.criterion.needs.outcome)
