"""The contract of a criterion. Axes: g is the group, y the outcome and z the prediction."""

import itertools
from collections import defaultdict
from dataclasses import replace

import numpy as np

from fairspec import registry
from fairspec.fitting.lp.model import Model, Requirement
from fairspec.sdk.backend import InfeasibleError, Solver
from fairspec.sdk.criteria import Context, Criterion, Needs
from fairspec.sdk.postprocessor import Program
from fairspec.sdk.tables import Axis, Coded, Counts, FloatArray, Tally
from fairspec.testing.breaches import require
from fairspec.testing.tallies import tally_of

_TABLES = 4
_CASES = 200
_TOLERANCE = 1e-5


def check_criterion(criterion: Criterion, labels: tuple[str, ...] = ("a", "b", "c")) -> None:
    """Check a criterion, with its arguments filled in, on seeded random tables with these labels.

    Its brackets must be sound, must follow the data and must not depend on the groups' order. If it is enforceable, its
    constraints must admit only tables that it measures within the limit and, unless it is iterative, all of those.
    That holds against a reference and under `given` too, where it supports them.
    """
    if (criterion.favourable_by_default or criterion.needs.score) and getattr(criterion, "label", "") is None:
        criterion = criterion.model_copy(update={"label": labels[0]})
    random = np.random.default_rng(0)
    groups = tuple(f"group {g}" for g in range(3 if criterion.supports("across") else 1))
    paired = getattr(criterion, "needs_pairs", False)
    backend = registry.find("backends", "highs")
    brackets = defaultdict(set)
    for _ in range(_TABLES):
        count_gyz = random.integers(5, 60, (len(groups), len(labels), len(labels))).astype(float)
        strata = Counts(groups, labels, labels, count_gyz, count_gyz)
        tally = _tally(criterion.needs, strata, random, paired)
        references = [None, groups[1]] if criterion.supports("against reference") else [None]
        for direction, reference in [(d, one) for one in references for d in criterion.directions_under(bool(one))]:
            context = Context(backend, min_size=0, direction=direction, reference=reference, paired=paired)
            brackets[direction, reference].add(_checked_bracket(criterion, tally, context))
            requirement = Requirement("the rule", criterion, direction, 0.0, groups, np.arange(len(groups)), context)
            if criterion.enforceable:
                _check_constraints(requirement, strata, random)
            if criterion.enforceable and criterion.supports("given"):
                _check_constraints(*_in_two_controls(requirement, strata, random), random)
    follows_the_data = any(len(found) > 1 for found in brackets.values())
    require(follows_the_data, "every table gave the same value, so no data could change a rule's verdict")


def _in_two_controls(
    requirement: Requirement, strata: Counts, random: np.random.Generator
) -> tuple[Requirement, Counts]:
    count_syz = np.vstack([strata.count_gyz, random.integers(5, 200, strata.count_gyz.shape)])
    control_s, group_s = np.divmod(np.arange(len(count_syz)), len(strata.groups))
    return (
        replace(requirement, group_s=group_s, control_s=control_s),
        replace(strata, groups=2 * strata.groups, count_gyz=count_syz, square_gyz=count_syz),
    )


def _tally(needs: Needs, counts: Counts, random: np.random.Generator, paired: bool) -> Tally:
    """Return the tally of people with these counts, and with random scores, values and, if `paired`, cases."""
    g, y, z = np.repeat(np.indices(counts.count_gyz.shape).reshape(3, -1), counts.count_gyz.astype(int).ravel(), axis=1)
    place = {label: at for at, label in enumerate(counts.predictions)}
    value = random.exponential(1 + g) if needs.value else None
    score = random.random(len(g)).round(2) if needs.score else None
    if needs.column and needs.edges:  # the column is then binned, as a score is, and has values on each side of an edge
        score = random.choice(needs.edges, len(g)) + random.normal(size=len(g)).round(1)
    tally = tally_of(
        np.array(counts.groups)[g],
        outcome=np.array(counts.outcomes)[y] if needs.outcome else None,
        decision=np.array(counts.predictions)[z] if needs.decision else None,
        score=score,
        value=value,
        quantiles=needs.quantiles,
        person=random.integers(_CASES, size=len(g)) if paired else None,
    )
    in_order = {
        name: Coded(axis.each([place[label] for label in axis.values]), counts.predictions)
        for name, axis in tally.axes.items()
        if name in (Axis.OUTCOME, Axis.DECISION) and set(axis.values) == set(place)
    }
    return replace(tally, axes={**tally.axes, **in_order})


def _checked_bracket(criterion: Criterion, tally: Tally, context: Context) -> tuple[float, float]:
    least, most = criterion.range_under(context.reference is not None)
    found = criterion.measure_tally(tally, context).within(least, most)
    require(
        least <= found.lower <= found.upper <= most,
        f"the bracket [{found.lower}, {found.upper}] is not within {least:g} to {most:g}",
    )
    low, high = found.interval
    require(
        low - _TOLERANCE <= found.lower and found.upper <= high + _TOLERANCE, "the interval does not hold the bracket"
    )
    again = criterion.measure_tally(tally, context).within(least, most)
    require(again == found, "the same table gave two different measurements")
    groups = tally.axes[Axis.GROUP]
    for order in (np.arange(len(groups.values))[::-1], np.roll(np.arange(len(groups.values)), 1)):
        reordered = Coded(np.argsort(order)[groups.code_c], [groups.values[g] for g in order])
        other = criterion.measure_tally(replace(tally, axes={**tally.axes, Axis.GROUP: reordered}), context)
        overlap = other.lower <= found.upper + _TOLERANCE and found.lower <= other.upper + _TOLERANCE
        require(overlap, "the value depends on the order of the groups")
    return float(found.lower), float(found.upper)


def _check_constraints(requirement: Requirement, strata: Counts, random: np.random.Generator) -> None:
    criterion, direction, context = requirement.criterion, requirement.direction, requirement.context
    value = float(criterion.measure_tally(requirement.tally(strata), context).lower)

    def program(limit: float) -> Program:
        return Model([replace(requirement, limit=limit)], np.ones(len(strata.outcomes)), strata).program

    if not criterion.iterative:
        own = _best(program(_moved(value, requirement, _TOLERANCE)), strata.count_gyz[:, None], context)
        require(own is not None, f"the constraints refuse a table that measures {value:.5f}, at that limit")
    limit = _moved(value, requirement, -0.02)
    extreme = replace(program(limit), utility_syz=random.normal(size=strata.count_gyz.shape) / strata.count_gyz.sum())
    for tried, choices in ((program(limit), strata.count_gyz[:, None]), (extreme, _vertices(strata.count_gyz))):
        if (count_gyz := _best(tried, choices, context)) is not None:
            found = criterion.measure_tally(
                requirement.tally(replace(strata, count_gyz=count_gyz, square_gyz=count_gyz)), context
            )
            within = found.lower <= limit + _TOLERANCE if direction == "<=" else found.upper >= limit - _TOLERANCE
            require(
                within,
                f"the constraints for {direction} {limit:.5f} admit a table that measures {float(found.lower):.5f}",
            )


def _moved(limit: float, requirement: Requirement, looser: float) -> float:
    within = requirement.criterion.range_under(requirement.context.reference is not None)
    return float(np.clip(limit + (looser if requirement.direction == "<=" else -looser), *within))


def _vertices(count_gyz: FloatArray) -> FloatArray:
    """Return every table that gives all of each outcome's people one prediction, shape (g, j, y, z)."""
    labels = count_gyz.shape[1]
    choice_jyz = np.eye(labels)[list(itertools.product(range(labels), repeat=labels))]
    return count_gyz.sum(axis=2)[:, None, :, None] * choice_jyz


def _best(program: Program, choice_gjyz: FloatArray, context: Context) -> FloatArray | None:
    """Return the best mixture of each group's choices that the program allows."""
    groups, choices, *shape = choice_gjyz.shape
    master = program.master(np.repeat(np.arange(groups), choices), choice_gjyz.reshape(-1, *shape))
    try:
        weight_gj = (
            Solver(context.backend(), master).solve().values[len(program.helper_lower) :].reshape(groups, choices)
        )
    except InfeasibleError:
        return None
    return np.einsum("gj,gjyz->gyz", weight_gj, choice_gjyz)
