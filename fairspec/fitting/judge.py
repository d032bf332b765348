"""The audit inside a fit: each rule's value for some decisions, measured just as `check` would."""

from dataclasses import dataclass, replace
from datetime import date
from typing import Any

import numpy as np

from fairspec.audit.decisions import Shared
from fairspec.audit.judging import table_of
from fairspec.audit.measuring import context_of, measure
from fairspec.audit.scopes import Scope
from fairspec.core.brackets import Direction
from fairspec.measure.criteria import Context, Criterion, Measurement

_LIMIT_TOLERANCE = 1e-6  # the error of a solve


@dataclass(frozen=True)
class Auditor:
    labels: tuple[str, ...]
    context: Context
    today: date

    def context_of(self, scope: Scope) -> Context:
        return context_of(scope, self.context, self.today)

    def limit_of(self, scope: Scope) -> float | None:
        limit = scope.question.policy.limit_of(scope.question.rule, scope.question.grouping, self.today)
        return None if limit is None else float(limit)

    def can_measure(self, scope: Scope) -> bool:
        question = scope.question
        return (question.outcome is not None or not question.rule.criterion.needs.outcome) and not question.searched

    def measure(self, scope: Scope, decisions: Shared, **changes: Any) -> Measurement:
        table = table_of(scope, decisions if scope.question.rule.criterion.needs.decision else None)
        return measure(scope, table, replace(self.context_of(scope), **changes))

    def value(self, scope: Scope, decisions: Shared) -> float | None:
        """Return the value over whatever can be measured. `decisions` may be for only some people, such as a fold."""
        criterion = scope.question.rule.criterion
        present_c = np.asarray(decisions.weight_cz.any(axis=1))
        if criterion.needs.decision and (scope.counted_c & ~present_c).any():
            scope = scope.narrowed(present_c)
        found = self.measure(scope, decisions, brief=True, min_size=0)
        if estimates := found.details.get("estimates"):  # of groups that are given by probabilities
            return estimates[estimator_of(scope)]
        return measured_end(found, criterion, self.context_of(scope))

    def doubt(self, scope: Scope, decisions: Shared) -> Measurement | None:
        """Return a rule's measurement, unless all of its bracket meets the limit."""
        direction, limit = scope.question.rule.direction, self.limit_of(scope)
        assert direction
        for brief in (True, False):
            found = self.measure(scope, decisions, brief=brief)
            if not misses(direction, limit, float(found.upper if direction == "<=" else found.lower)):
                return None
        return found


def estimator_of(scope: Scope) -> str:
    """Return the estimate of inferred groups that a fit holds. The weighted one hides most of a gap."""
    return next((group.estimator for group in scope.question.declarations if group.estimator), "regression")


def measured_end(found: Measurement, criterion: Criterion, context: Context) -> float | None:
    """What was not measured widens a bracket towards failing, so its other end is the value of what was."""
    if (found.lower, found.upper) == criterion.range_under(context.reference is not None):
        return None
    return float(found.lower if (context.direction or criterion.directions[0]) == "<=" else found.upper)


def misses(direction: Direction, limit: float | None, value: float | None) -> bool:
    sign = 1 if direction == "<=" else -1
    return value is not None and limit is not None and sign * (value - limit) > _LIMIT_TOLERANCE
