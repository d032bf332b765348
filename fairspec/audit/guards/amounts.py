"""Values that swamp a mean. Suffix c is the cell."""

from collections.abc import Iterator, Mapping

import numpy as np

from fairspec.audit.case import Case
from fairspec.audit.criteria import breaks
from fairspec.core.tables import BoolArray
from fairspec.core.wording import people
from fairspec.guards import Concern
from fairspec.guards.outliers import Apart
from fairspec.guards.table import OUTLIERS
from fairspec.language.words import spell


def outliers(case: Case) -> Iterator[Concern]:
    """One mistyped price, or 0 for everyone who was refused, can swamp a mean or a standard deviation."""
    if breaks(case.found, case.context) or not OUTLIERS.is_on(case.scope.cells.accepted):
        return
    found = _kinds_met(case)
    trials = [found]
    if len(found) > 1:  # far values on the two sides can cancel
        trials += [{kind: own_c} for kind, own_c in found.items()]
    for kinds in filter(None, trials):
        apart_c = np.logical_or.reduce(list(kinds.values()))
        if breaks(case.remeasure(~apart_c), case.context):
            yield _concern(case, kinds, apart_c)
            return


def _kinds_met(case: Case) -> dict[Apart, BoolArray]:
    """Where most of a finding's values are far, as in the top pay grade, they are its usual ones."""
    scope, quantity = case.scope, case.scope.question.quantity
    if not (quantity and quantity.apart):
        return {}
    place_c = scope.cells.codes(quantity.apart_key)
    half = scope.weight_c[scope.counted_c].sum() / 2
    found = {kind: scope.counted_c & (place_c == place) for place, kind in enumerate(quantity.apart)}
    return {
        kind: own_c
        for kind, own_c in found.items()
        if own_c.any() and (kind.is_one_value or scope.weight_c[own_c].sum() < half)
    }


def _concern(case: Case, kinds: Mapping[Apart, BoolArray], apart_c: BoolArray) -> Concern:
    scope = case.scope
    column = scope.question.rule.criterion.needs.column or ""
    count = scope.question.binder.amounts.people_c(scope.cells)[apart_c].sum()
    whom = "the one person" if count == 1 else f"the {people(count)} people"
    condition = " and ".join(f"{spell(column)} {kind.others}" for kind in kinds)
    return OUTLIERS.found(
        f"the rule fails without {whom} whose `{column}` is {' or '.join(kind.words for kind in kinds)}",
        f"correct those values, or leave them out with `where {condition}`",
    )
