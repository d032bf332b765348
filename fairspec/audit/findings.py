"""A measurement and a rule -> a finding."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from fractions import Fraction

from fairspec.audit import coverage
from fairspec.audit.inferred import chosen_estimate, measured_end
from fairspec.audit.report import Finding, Note, Place, WaiverNote
from fairspec.audit.scopes import Scope
from fairspec.core.brackets import ROUNDING, Number, Verdict, judge
from fairspec.core.wording import roughly
from fairspec.data.intersections import joint_name
from fairspec.guards import Concern
from fairspec.language.policy import Rule, Waiver
from fairspec.measure.criteria import Context, Measurement

_EVERYONE_ALIVE = 10**10  # a value that would take more people than this to settle is as good as on the limit
_WITHIN_NOISE = Note(
    "noise-floor", "It is over the limit but within the noise floor, so it cannot fail.", "More data would tell."
)
_ONE_OF_MANY = Note(
    "one-of-many",
    "Some subgroup is past the limit, but among so many that may be chance.",
    "More data would tell, or a larger `min_size` would leave the smallest out.",
)
_BY_CHANCE = Note("by-chance", "Chance alone could explain this: the difference is not statistically significant.")
_AT_LIMIT = Note("at-limit", "The value is at the limit itself, so no amount of data like this would settle it.")
_COULD_FLIP = {
    "pass": "It passes on this data, but its interval crosses the limit: another sample could fail.",
    "fail": "It fails on this data, but its interval crosses the limit: another sample could pass.",
}


@dataclass(frozen=True)
class _Ruling:
    """What the figures alone decide. `note` says why they are undecided, or else how sure they are."""

    verdict: Verdict | None
    note: Note | None = None
    more_people: int | None = None


def find(scope: Scope, found: Measurement, context: Context, concerns: Sequence[Concern]) -> Finding:
    """`concerns` are reasons why the rule could not have failed here."""
    question = scope.question
    rule = question.rule
    today = scope.today
    rows = scope.account
    limit = question.policy.limit_of(rule, question.grouping, today)
    waiver = question.policy.waiver_of(rule, question.grouping)
    ruling = _Ruling(None) if limit is None else _rule_on(rule, limit, found, rows.people)
    doubts = list(map(Note.of, concerns))
    stale = list(coverage.staleness(scope))
    if (doubts and ruling.verdict == "pass") or (stale and ruling.verdict):
        ruling = _Ruling("undecided")
    obstacles = [*coverage.unmeasured(scope, found, context), *stale]
    remarks = list(coverage.remarks(scope))
    if ruling.note:
        (obstacles if ruling.verdict == "undecided" else remarks).append(ruling.note)
    if ruling.verdict != "fail":
        obstacles += doubts
    return Finding(
        rule=rule.name,
        severity=rule.severity,
        criterion=rule.criterion_name,
        label=question.label,
        arguments=rule.criterion.model_dump(mode="json", exclude_unset=True, exclude={"label"}),
        across=question.grouping,
        reference=scope.reference,
        given=rule.given,
        per=joint_name(list(scope.values.values())) if scope.values else None,
        per_name=" × ".join(per.name for per in rule.splits) or None,
        per_period=bool(question.period and len(rule.splits) == 1),
        last=question.period.last if question.period else None,
        parts=scope.values,
        decision=question.decision,
        census=context.census,
        depth=rule.depth,
        where=str(rule.where) if rule.where else None,
        unit=rule.criterion.unit,
        comparison=rule.criterion.comparison,
        direction=rule.direction,
        strict=rule.strict,
        side=rule.side,
        adjusting=tuple(map(str, rule.adjusting)),
        paired_by=rule.paired_by,
        pair=found.pair,
        term=rule.criterion.term,
        limit=None if limit is None else float(limit),
        verdict=ruling.verdict,
        observed=_meets(rule, limit, _value(scope, found)),
        value=_value(scope, found),
        lower=float(found.lower),
        upper=float(found.upper),
        interval=found.interval,
        interval_level=context.confidence,
        confidence=context.confidence if _judges_interval(rule) else None,
        sequential=rule.evidence.sequential,
        p_value=found.p_value,
        noise_floor=found.noise_floor,
        more_people=ruling.more_people,
        explanation=tuple(dict.fromkeys([*found.explanation, *coverage.sentences([*remarks, *obstacles])])),
        concerns=tuple(obstacles),
        remarks=tuple(remarks),
        min_size=context.min_size,
        hide_below=context.hide_below,
        rates=found.rates,
        excluded=tuple(itertools.compress(scope.groups, ~scope.included_g)),
        empty=tuple(scope.empty),
        rows=rows,
        waiver=_noted(waiver, rule, today) if waiver else None,
        source=Place(rule.span.file, rule.span.line, rule.span.column),
        estimates=found.details.get("estimates") if question.inferred else None,
        subgroups=tuple(found.details.get("subgroups", ())) if rule.depth else (),
        details={key: value for key, value in found.details.items() if key not in ("estimates", "subgroups")},
    )


def set_aside(finding: Finding, why: Note) -> Finding:
    """Return the finding of a rule that does not apply. Stale data cannot show even that."""
    if any(note.code == "stale" for note in finding.concerns):
        return finding
    return replace(finding, applies=False, verdict=None, concerns=(), remarks=(why,), explanation=(why.message,))


def _value(scope: Scope, found: Measurement) -> float | None:
    """What was not measured widens a bracket towards failing, so its other end is the value of what was."""
    if scope.question.inferred and (estimates := found.details.get("estimates")):
        return estimates[chosen_estimate(scope, estimates) or "regression"]  # the weighted one hides most of a gap
    return found.pair.value if found.pair else measured_end(found, scope)


def _noted(waiver: Waiver, rule: Rule, today: date) -> WaiverNote:
    terms = waiver.terms
    return WaiverNote(
        limit=float((rule.limit or 0) if terms.limit is None else terms.limit),
        rule_limit=float(rule.limit or 0),
        until=terms.until.isoformat(),
        owner=terms.owner,
        reason=terms.reason,
        expired=not waiver.in_force(today),
        nearly_voids=waiver.nearly_voids(rule),
        applies=terms.applies,
        **{key: float(share) for key, share in terms.evidence.items()},
    )


def _judges_interval(rule: Rule) -> bool:
    return bool(rule.evidence.confidence or rule.evidence.sequential)


def _is_on(value: Number, limit: Fraction) -> bool:
    """Whether only rounding parts a value, or an end of its bracket, from the limit."""
    return abs(float(value - limit)) <= 2 * ROUNDING


def _meets(rule: Rule, limit: Fraction | None, value: float | None) -> Verdict | None:
    if rule.direction is None or limit is None or value is None:
        return None
    nearest = limit if _is_on(value, limit) else value  # a float cannot hold 4/5
    return judge(nearest, nearest, rule.direction, limit, rule.strict)


def _rule_on(rule: Rule, limit: Fraction, found: Measurement, people: float) -> _Ruling:
    assert rule.direction
    low, high = found.interval
    observed = judge(found.lower, found.upper, rule.direction, limit, rule.strict)
    sampled = judge(min(low, found.lower), max(high, found.upper), rule.direction, limit, rule.strict)
    verdict = sampled if _judges_interval(rule) else observed
    if verdict == "fail" and rule.depth and sampled != "fail":
        return _Ruling("undecided", _ONE_OF_MANY)
    if verdict == "fail" and _is_within_noise(found):
        return _Ruling("undecided", _WITHIN_NOISE)
    if verdict == "fail" and found.p_value is not None and found.p_value > 1 - (rule.evidence.confidence or 0.95):
        return _Ruling(verdict, _BY_CHANCE)
    if verdict == "undecided" and _is_on(found.lower, limit) and _is_on(found.upper, limit):
        return _Ruling(verdict, _AT_LIMIT)
    if sampled != "undecided" or observed == "undecided":
        return _Ruling(verdict)
    if verdict != "undecided":
        return _Ruling(verdict, Note("could-flip", _COULD_FLIP[verdict]))
    return _unsettled(found, limit, observed, people)


def _is_within_noise(found: Measurement) -> bool:
    if found.within_noise is not None:
        return found.within_noise
    return found.noise_floor is not None and found.lower <= found.noise_floor


def _unsettled(found: Measurement, limit: Fraction, observed: Verdict, people: float) -> _Ruling:
    """An interval narrows with the square root of the sample, and its end must get back to the limit."""
    low, high = found.interval
    value, end = (found.upper, high) if found.upper <= limit else (found.lower, low)
    if _is_on(value, limit):
        return _Ruling("undecided", _AT_LIMIT)
    crosses = "The interval crosses the limit."
    if math.isinf(end):
        return _Ruling("undecided", Note("interval", crosses, "More people would narrow it."))
    more = roughly(people * (float((end - value) / (limit - value)) ** 2 - 1))
    if more > _EVERYONE_ALIVE:
        return _Ruling("undecided", _AT_LIMIT)
    fix = f"About {more:,} more people like these would settle it as a {observed}."
    return _Ruling("undecided", Note("interval", crosses, fix), more)
