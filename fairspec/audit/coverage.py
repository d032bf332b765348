"""What a finding could not measure or chose to leave out, each with the line of policy that would go on."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date
from fractions import Fraction

import numpy as np

from fairspec.audit.accounts import count_people
from fairspec.audit.report import Note
from fairspec.audit.scopes import Scope
from fairspec.core.tables import BoolArray
from fairspec.core.wording import as_written, people, percent
from fairspec.diagnostics import listing
from fairspec.language.words import spell
from fairspec.measure.criteria import Context, Measurement

_ONLY_PROBABILITIES = Note(
    "inferred",
    "Probabilities alone can fail a rule and cannot pass it.",
    "Give the true group of a random sample with `known`, or state an assumption with `estimator = regression`.",
)
_MOST_EXCLUDED = 0.05  # a larger group is no small minority, so nobody is advised to leave it out


def absent_groups(scope: Scope) -> Note | None:
    if not scope.absent:
        return None
    message = f"Nobody is in {listing(scope.absent)}, which the policy declares."
    fix = "If that is right, leave the group out by name in the rule's `where`."
    return Note("absent-group", message, fix, tuple(scope.absent))


def unknown_groups(scope: Scope) -> Note | None:
    """Return a note if the group of more people is unknown than `max_unknown` allows."""
    unknown = Fraction(scope.weight_c[scope.covered_c & ~scope.used_c].sum())
    everyone = Fraction(scope.weight_c[scope.covered_c].sum())
    allowed = scope.evidence.max_unknown or 0
    if unknown <= allowed * everyone:
        return None
    share = percent(unknown / everyone, allowed)
    names = listing(scope.question.grouping)
    message = f"The group of {share} of people is unknown, in {names}; `max_unknown` is {percent(allowed)}."
    allowance = scope.question.way_to_set("max_unknown", math.ceil(100 * unknown / everyone))
    return Note("unknown-group", message, f"Fill in the missing groups, or allow them with {allowance}.")


def small_groups(scope: Scope, small_g: BoolArray, context: Context) -> Note:
    """`small_g` are groups of the scope that have too few people to be measured."""
    names = tuple(itertools.compress(scope.groups, small_g))
    if (case := scope.question.case) and small_g.all():
        cases = people(scope.account.people)
        message = f"`{case.column.name}` tells only {cases} cases apart here, and `min_size` is {context.min_size:,}."
        return Note("few-cases", message, "Name the column that says which rows are one case, or add cases.", names)
    share = scope.weight_g[small_g].max() / scope.weight_g.sum()
    ways = ["gather more data"]
    if share < _MOST_EXCLUDED and scope.reference not in names:
        exclusion = scope.question.way_to_set("exclude_below", math.floor(100 * share) + 1)
        ways.append(f"leave out the smallest groups by giving the policy {exclusion}")
    if scope.question.has_own_evidence:
        ways.append("lower the least size of a group, which is `min_size` in the policy's `evidence`")
    message = f"Too few people to judge, as the policy needs {context.min_size:,} (`min_size`): {listing(names)}."
    return Note("small-group", message, f"To go on, {', or '.join(ways)}.", names)


def unmeasured(scope: Scope, found: Measurement, context: Context) -> Iterator[Note]:
    """Yield each reason why a bracket is open."""
    if not scope.groups:
        yield Note("no-rows", nothing_measured(scope))
        return
    if lacks_a_comparison(scope):
        yield _one_group(scope)
    if scope.question.inferred and "estimates" in found.details and not found.details["assumption"]:
        yield _ONLY_PROBABILITIES
    small = {rate.group for rate in found.rates if rate.why_not == "too-few"}
    if (small_g := np.array([group in small for group in scope.groups]) & scope.included_g).any():
        yield small_groups(scope, small_g, context)
    if others := tuple(group for group in found.unmeasured if group not in small or group not in scope.groups):
        yield Note("not-measured", f"The rule could not be measured for {listing(others)}.", groups=others)
    for column in scope.searched:
        unsearched = found.details.get("unsearched", {}).get(column.question.grouping[0], ())
        if unsearched:
            yield small_groups(column, np.array([group in unsearched for group in column.groups]), context)
    for one in (scope, *scope.searched):
        yield from filter(None, [absent_groups(one), unknown_groups(one)])


def nothing_measured(scope: Scope) -> str:
    what = f"this {' and '.join(scope.values)} has" if scope.values else "this rule covers"
    rows = scope.account
    return f"Nothing was measured: {what} {rows.used:,} of {rows.read:,} rows."


def lacks_a_comparison(scope: Scope) -> bool:
    """Whether a rule that compares groups has one group only, or nobody in its reference."""
    question = scope.question
    if not question.rule.criterion.grouped or question.searched or question.inferred:
        return False
    return scope.included_g.sum() < 2 or scope.reference not in (None, *scope.groups)


def _one_group(scope: Scope) -> Note:
    compared = tuple(itertools.compress(scope.groups, scope.included_g))
    if len(compared) > 1:
        message = f"Nobody here is in the reference group, `{scope.reference}`."
    else:
        message = f"There are not two groups to compare: only {listing(compared)}."
    columns = {name: value for name, value in scope.part.values.items() if name in scope.question.split_by}
    if not columns:
        return Note("one-group", message, groups=compared)
    condition = " or ".join(f"{spell(name)} != {spell(value)}" for name, value in columns.items())
    fix = f"To leave it out, add `where {condition}` to the rule."
    if scope.question.has_own_evidence and not scope.evidence.census:
        fix += " If the data is everyone and not a sample, `evidence { census = true }` makes it not applicable."
    return Note("one-group", message, fix, compared)


def not_applicable(scope: Scope, others_compare: bool) -> Note | None:
    """Return why the rule does not apply, if it does not. `others_compare` if another part has groups to compare."""
    question = scope.question
    if not question.applies:
        return Note("not-applicable", "The rule does not apply, so nothing was measured.")
    is_whole = scope.evidence.census and question.split_by and not unknown_groups(scope)
    if is_whole and others_compare and scope.groups and lacks_a_comparison(scope):
        return replace(_one_group(scope), code="not-applicable", fix=None)
    return None


def remarks(scope: Scope) -> Iterator[Note]:
    """Yield what a reader should know of who was compared. None of it changes a verdict."""
    today = scope.today
    if scope.part.is_open and (period := scope.question.period):
        yield Note("open-period", f"This {period.period} is not over yet, so its figures may still change.")
    if excluded := tuple(itertools.compress(scope.groups, ~scope.included_g)):
        least = as_written(float(scope.evidence.exclude_below), "share")
        together = percent(scope.weight_g[~scope.included_g].sum() / scope.weight_g.sum())
        message = f"Groups under {least} of the people are not compared: {listing(excluded)} ({together} in all)."
        yield Note("excluded", message, groups=excluded)
    if empty := scope.empty:
        yield Note("empty", f"Empty, and so not compared: {listing(empty)}.", groups=tuple(empty))
    if later := int(scope.cells.rows_c[scope.counted_c & (scope.day_c > today.toordinal())].sum()):
        yield Note("future-rows", f"Rows that are dated after {today}, and are judged too: {later:,}.")
    yield from _exclusion_not_applied(scope)
    yield from _withdrawals(scope)


def _withdrawals(scope: Scope) -> Iterator[Note]:
    question = scope.question
    if question.stage and question.stage.note.overall and question.needs_decisions:
        withdrawn_c = question.stage.progress(question.conditions, scope.cells, scope.counted_c).withdrawn_c
        if withdrawn := count_people(question.binder, scope.cells, withdrawn_c):
            yield withdrawals(people(withdrawn))


def withdrawals(count: str) -> Note:
    counted = "They count as passing the remaining stages as often as the rest of their group did."
    return Note("withdrawals", f"People who withdrew part of the way through: {count}. {counted}")


def _exclusion_not_applied(scope: Scope) -> Iterator[Note]:
    """Where one report compares a group in one rule and leaves it out of another, it says why."""
    question = scope.question
    elsewhere = max(rule.evidence.exclude_below for rule in question.policy.rules)
    if question.rule.limit is None or elsewhere <= scope.evidence.exclude_below or not scope.groups:
        return
    small_g = scope.included_g & (scope.weight_g < float(elsewhere) * scope.weight_g.sum())
    if names := tuple(name for name in itertools.compress(scope.groups, small_g) if name != scope.reference):
        message = (
            f"This rule compares {listing(names)}, though other rules leave out groups under {percent(elsewhere)}: "
            "`exclude_below` holds only for the rules of its own file."
        )
        fix = f"To leave them out here too, add {question.way_to_set('exclude_below', float(100 * elsewhere))}."
        yield Note("exclusion-not-applied", message, fix, names)


def staleness(scope: Scope) -> Iterator[Note]:
    if (most := scope.evidence.max_age) is None or not scope.question.applies:
        return
    span = scope.over_time
    as_of = scope.as_of.toordinal()
    last = span.day_c[span.occupied_c & (span.day_c <= as_of)].max(initial=0)
    if not last or as_of - last > most:
        row = "row that is old enough for an outcome" if scope.question.delay_days else "row"
        newest = f"the newest {row} is from {date.fromordinal(last)}" if last else f"no {row} is from today or earlier"
        yield Note("stale", f"The data is stale: {newest}, and `max_age` is {most:,} days.")


def sentences(notes: Sequence[Note]) -> Iterator[str]:
    for note in notes:
        yield note.message
        if note.fix:
            yield note.fix
