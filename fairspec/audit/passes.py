"""What a rule reads in further passes over the rows, once its cells are known: quantiles, or regressions."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from fairspec.audit.decisions import Decisions
from fairspec.audit.quantiles import distributions
from fairspec.audit.regressions import Regressions, regressions
from fairspec.audit.scopes import Scope
from fairspec.core.tables import Totals
from fairspec.core.tallies import Axis, Coded, Tally
from fairspec.measure.distributions import Distribution


@dataclass(frozen=True)
class Further:
    """One finding's."""

    regressions: Regressions | None = None
    distributions: Sequence[Distribution] = ()

    def added_to(self, table: Tally | Totals | None) -> Tally | Totals | None:
        if not (self.distributions and isinstance(table, Tally)):
            return table
        own = Coded(table.axes[Axis.GROUP].code_c, self.distributions)
        return replace(table, axes={**table.axes, Axis.DISTRIBUTION: own})


def read_further(every: Sequence[tuple[Scope, Decisions | None]]) -> list[Further]:
    """The scopes are parts of one rule, and share the passes. Most rules need none."""
    question = every[0][0].question
    if question.applies and question.rule.adjusting:
        return [Further(regressions=found) for found in regressions(every)]
    if question.applies and question.rule.criterion.needs.quantiles:
        return [Further(distributions=found) for found in distributions([scope for scope, _ in every])]
    return [Further()] * len(every)
