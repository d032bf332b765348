"""A rule across a group that is given by probabilities. Suffixes: c is a cell, g one of the probabilities' groups.

Probabilities alone can refute a limit and cannot confirm one, since each estimate rests on an assumption that the data
cannot check. A policy can make that assumption, or give the true group of a random sample.
"""

from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from fairspec.audit.criteria import breaks, compare, spelled
from fairspec.audit.moments import KNOWN, Moment, moments_of
from fairspec.audit.scopes import Scope
from fairspec.core.tables import FloatArray, effective_size, sums_by
from fairspec.core.tallies import FIRST, Axis, Sum, Tally, combine
from fairspec.core.wording import figure, people, percent
from fairspec.data.inferred import Inferred
from fairspec.diagnostics import listing
from fairspec.measure import memberships
from fairspec.measure.criteria import Context, Measurement
from fairspec.measure.forms import Statistic
from fairspec.measure.memberships import Known, Membership

_LEAST_KNOWN = 5  # for each group: with fewer, nothing can be learnt about the probabilities
_MOST_GROUPS_WORDED = 8
_ASSUMPTIONS = {
    "weighted": "Assumed: the `weighted` estimate is right. It usually hides most of a gap.",
    "regression": "Assumed: the `regression` estimate is right, so the probabilities are calibrated, and say nothing "
    "about the result beyond the group.",
    "combined": "Assumed: the people whose group is known are a random sample.",
}


def measure_inferred(scope: Scope, tally: Tally, context: Context) -> Measurement:
    question = scope.question
    criterion = question.rule.criterion
    inferred = question.inferred
    assert inferred
    if Moment(Sum.WEIGHT, (0,)) not in tally.sums:
        return criterion.unknown(context, "These decisions are not known row by row, as inferred groups need.")
    cells = tally.onto(*(axis for axis in tally.axes if axis != KNOWN))
    moments = moments_of(cells, len(inferred.shares))
    estimates = {"weighted": memberships.weighted(moments), "regression": memberships.regression(moments)}
    notes = []
    if question.rule.adjusting:  # the probabilities are then columns of the rule's own regression
        del estimates["weighted"]
    elif inferred.known and (known := _known(tally, inferred)).people_c.sum() >= _LEAST_KNOWN * len(inferred.shares):
        total_pc = np.array([cells.sums[name] for name in FIRST if name in cells.sums])
        estimates["combined"] = memberships.combined(moments, total_pc, cells.sums[Sum.SQUARE], known)
        notes.append(_calibration_note(rows := list(_calibration(known, inferred, context.hide_below)), known))
    elif inferred.known:
        notes.append("Too few people's groups are known here to be of use.")
    found = {name: _measure(scope, cells, membership, context) for name, membership in estimates.items()}
    values = {name: measured_end(one, scope) for name, one in found.items()}
    chosen = chosen_estimate(scope, found)
    shown = (
        f"{name} {'not measured' if value is None else figure(value, criterion.unit)}" for name, value in values.items()
    )
    notes = [f"The estimates are: {', '.join(shown)}.", *notes]
    if chosen:
        notes.insert(1, _ASSUMPTIONS[chosen])
    if chosen == "weighted" and breaks(found["regression"], context) and not breaks(found[chosen], context):
        notes.append("By the `regression` estimate, this rule fails.")
    if len(inferred.compared) == 1 and criterion.grouped:
        notes.append("To compare one group with everyone else, give the rest a column of probabilities too.")
    details: dict[str, Any] = {"estimates": values, "assumption": chosen and _ASSUMPTIONS[chosen]}
    details["by_estimator"] = {
        name: [{key: getattr(rate, key) for key in ("group", "of", "rate", "interval")} for rate in one.rates]
        for name, one in found.items()
    }
    if chosen == "combined":  # who is in which group is itself sampled, so the interval is all that is known
        details["proxy_calibration"] = rows
        result = replace(found[chosen], lower=found[chosen].interval[0], upper=found[chosen].interval[1])
    else:
        result = found[chosen] if chosen else _mildest(found, scope, context)
    return replace(result, explanation=(*notes, *result.explanation), details={**result.details, **details})


def chosen_estimate(scope: Scope, estimates: Collection[str]) -> str | None:
    """Return the estimate on which the rule is judged, if the data or the policy chooses one."""
    if "combined" in estimates:
        return "combined"
    return next((group.estimator for group in scope.question.declarations if group.estimator in estimates), None)


def _is_ceiling(scope: Scope) -> bool:
    rule = scope.question.rule
    usual = rule.criterion.directions[0] if rule.criterion.grouped else getattr(rule.criterion, "worst", "<=")
    return (rule.direction or usual) == "<="


def measured_end(found: Measurement, scope: Scope) -> float | None:
    """Return the value among the groups that were measured: the bracket's good end."""
    least, most = scope.question.rule.criterion.range_under(scope.reference is not None)
    if (found.lower, found.upper) == (least, most):
        return None
    return float(found.lower if _is_ceiling(scope) else found.upper)


def _mildest(found: dict[str, Measurement], scope: Scope, context: Context) -> Measurement:
    """Return the bracket from the milder estimate to the worst value, which fails only if both estimates do."""
    widest = scope.question.rule.criterion.unknown(context)
    ones = found.values()
    if _is_ceiling(scope):
        ends = min(one.lower for one in ones), widest.upper
        interval = min(one.interval[0] for one in ones), widest.interval[1]
    else:
        ends = widest.lower, max(one.upper for one in ones)
        interval = widest.interval[0], max(one.interval[1] for one in ones)
    shown = found["regression"]
    explanation = tuple(f"By regression: {note[0].lower()}{note[1:]}" for note in shown.explanation)
    p_values = [one.p_value for one in ones if one.p_value is not None]
    return replace(
        shown,
        lower=ends[0],
        upper=ends[1],
        interval=interval,
        explanation=explanation,
        p_value=min(p_values, default=None),
    )


def _measure(scope: Scope, cells: Tally, membership: Membership, context: Context) -> Measurement:
    question = scope.question
    inferred = question.inferred
    assert inferred
    place_g = np.array(
        [inferred.compared.index(name) if name in inferred.compared else -1 for name in inferred.names]
        + [-1] * inferred.partial
    )
    group_cg = np.where(place_g >= 0, cells.axes[Axis.GROUP].code_c[:, None] * len(inferred.compared) + place_g, -1)
    groups = [scope.name(combination, name) for combination in scope.combinations for name in inferred.compared]
    tally = memberships.divided(cells, membership, group_cg, groups)
    criterion = spelled(question, tally)
    assert isinstance(criterion, Statistic)
    factor_g = memberships.dependence(list(criterion.series(tally)), membership, criterion.comparison == "ratio")
    if cells.persons:  # a person's rows are taken to move together
        factor_g *= cells.square_by_person(np.zeros(len(cells), np.intp)).sum() / cells.sums[Sum.SQUARE].sum()
    weight_g = sums_by(group_cg[group_cg >= 0], membership.first_pcg[0][group_cg >= 0], len(groups))
    included_g = weight_g >= float(scope.evidence.exclude_below) * cells.sums[Sum.WEIGHT].sum()
    if not included_g.all():
        kept = {context.reference, *_large(scope, inferred), *_large(scope.over_time, inferred)}
        included_g |= np.array([group in kept for group in groups])
    found = compare(question, memberships.inflated(tally, factor_g), included_g, context)
    if aside := [group for group, compared in zip(groups, included_g) if not compared]:
        found = replace(
            found,
            explanation=(*found.explanation, f"Not compared, as each is under `exclude_below`: {listing(aside)}."),
        )
    return found


def _large(scope: Scope, inferred: Inferred) -> Iterator[str]:
    """Yield the groups that the probabilities themselves do not put under `exclude_below`."""
    least = float(scope.evidence.exclude_below) * scope.weight_g.sum()
    for g, name in enumerate(inferred.names):
        share_c = scope.cells.sum(scope.question.terms[Moment(Sum.WEIGHT, (g,))])
        weights = sums_by(scope.group_c[scope.counted_c], share_c[scope.counted_c])
        yield from (scope.name(one, name) for one, weight in zip(scope.combinations, weights) if weight >= least)


def _known(tally: Tally, inferred: Inferred) -> Known:
    groups = len(inferred.shares)
    known = tally.axes[KNOWN]
    cell_n, first = combine([axis.code_c for name, axis in tally.axes.items() if name != KNOWN], len(tally))
    is_known_n = known.code_c < groups
    moments = moments_of(tally, groups)
    place = cell_n[is_known_n], known.code_c[is_known_n]

    def by_group(amount_n: FloatArray) -> FloatArray:
        table_cg = np.zeros((len(first), groups, *amount_n.shape[1:]))
        table_cg[place] = amount_n[is_known_n]
        return table_cg

    count_pcg = np.array([by_group(tally.sums[name]) for name in FIRST if name in tally.sums])
    people_c = effective_size(count_pcg[0].sum(axis=1), by_group(tally.sums[Sum.SQUARE]).sum(axis=1))
    return Known(moments.by(cell_n, len(first), is_known_n), count_pcg, by_group(moments.first_pcg[0]), people_c)


def _calibration(known: Known, inferred: Inferred, hide_below: int) -> Iterator[dict[str, Any]]:
    """Yield each group's true share among the known people, its mean probability, and the slope of one on the other."""
    total = known.count_pcg[0].sum()
    count_g = known.count_pcg[0].sum(axis=0)
    sum_g = known.moments.first_pcg[0].sum(axis=0)
    spread_g = known.moments.second_cgh.sum(axis=0).diagonal() - sum_g**2 / total
    joint_g = known.probability_cgh.sum(axis=0).diagonal() - count_g * sum_g / total
    for g, name in enumerate(inferred.names):
        if count_g[g] / total * known.people_c.sum() >= max(1, hide_below):
            slope = joint_g[g] / spread_g[g] if spread_g[g] > 0 else None
            yield {"group": name, "share": count_g[g] / total, "mean_probability": sum_g[g] / total, "slope": slope}


def _calibration_note(rows: list[dict[str, Any]], known: Known) -> str:
    parts = [
        f"`{row['group']}` {percent(row['mean_probability'])} for a true {percent(row['share'])}"
        + ("" if row["slope"] is None else f", slope {row['slope']:.2f}")
        for row in rows[:_MOST_GROUPS_WORDED]
    ]
    among = f"Among the {people(round(known.people_c.sum()))} known people"
    return f"{among}, where a calibrated proxy has equal shares and a slope of 1, it gives {'; '.join(parts)}."
