"""Groups that the data has and a finding lacks. Suffixes: c is the cell, n a dated cell, and g the group."""

from collections.abc import Iterator
from datetime import date

import numpy as np

from fairspec.audit.case import Case
from fairspec.diagnostics import listing
from fairspec.guards import Concern
from fairspec.guards.table import FILTERED_GROUP

_MISSED_PEOPLE = 20  # a group that should have had this many more has not merely had a quiet spell


def filtered_group(case: Case) -> Iterator[Concern]:
    scope = case.scope
    if filtered := [name for one in (scope, *scope.searched) for name in one.filtered]:
        yield FILTERED_GROUP.found(f"the data has people in {listing(filtered)}, and none of them is measured here")


def stopped_group(case: Case) -> Iterator[Concern]:
    """Under `max_age`, fresh rows of other groups must not vouch for a group whose own have stopped."""
    scope, today = case.scope, case.scope.as_of.toordinal()
    if (most := scope.question.rule.evidence.max_age) is None or scope.question.period:
        return
    dated_c = scope.counted_c & (scope.day_c <= today)
    day_n, group_n = scope.day_c[dated_c], scope.group_c[dated_c]
    people_n = scope.question.binder.amounts.people_c(scope.cells)[dated_c]
    last_g = np.zeros(len(scope.groups), np.intp)
    np.maximum.at(last_g, group_n, day_n)
    for g in np.flatnonzero(scope.included_g & (last_g > 0) & (today - last_g > most)):
        share = people_n[group_n == g].sum() / people_n[day_n <= last_g[g]].sum()
        if share * people_n[day_n > last_g[g]].sum() >= _MISSED_PEOPLE:
            message = f"unlike the others, `{scope.groups[g]}` has no row after {date.fromordinal(last_g[g])}"
            yield FILTERED_GROUP.found(message, "find out why its rows have stopped")
