"""All that one finding rests on, as the guards are shown it."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date

from fairspec.audit.decisions import Decisions
from fairspec.audit.scopes import Scope
from fairspec.core.tables import BoolArray, Totals
from fairspec.core.tallies import Tally
from fairspec.measure.criteria import Context, Measurement


@dataclass(frozen=True)
class Case:
    """`scope` and `decisions` have the cells of the finding's own part. `scope.whole` has all the cells."""

    scope: Scope
    table: Tally | Totals
    decisions: Decisions | None
    context: Context
    today: date
    found: Measurement
    remeasure: Callable[[BoolArray], Measurement]
    """Brackets the same rule on some of the scope's cells."""
