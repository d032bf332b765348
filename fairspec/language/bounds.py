"""The faults of a limit: a rule can both meet and miss a sound one, and it is in the criterion's unit."""

import math
from collections.abc import Iterator

from fairspec.core.brackets import Direction
from fairspec.diagnostics import Diagnostic, listing
from fairspec.language.policy import Rule
from fairspec.language.words import Word
from fairspec.measure.criteria import Criterion
from fairspec.measure.statistics import StandardisedGap

DIRECTIONS: dict[str, Direction] = {"<=": "<=", "<": "<=", ">=": ">=", ">": ">="}

# A ratio against a reference may exceed 1, but a bare number past these is a per cent without its sign.
_LARGEST_BARE_RATIO = {">=": 2, "<=": 10}


def bound_faults(
    severity: Word, name: Word, kind: type[Criterion], bound: tuple[Word, Word] | None
) -> Iterator[Diagnostic]:
    """A rule has a limit if it is judged, in a direction that its criterion takes."""
    if bound is None:
        if severity != "report":
            hint = f"add one, such as `{kind.directions[0]} 50%`, or use `report`"
            yield _fault(f"a `{severity}` rule needs a limit", name, hint)
    elif severity == "report":
        yield _fault("a `report` rule has no limit", bound[0], "use `require` or `warn` to set one")
    elif DIRECTIONS.get(bound[0]) not in kind.directions_under(reference=True):
        operators = [operator for operator, direction in DIRECTIONS.items() if direction in kind.directions]
        yield _fault(f"`{name}` is bounded with {listing(operators)}, not `{bound[0]}`", bound[0])


def side_faults(rule: Rule) -> Iterator[Diagnostic]:
    """A ratio's limit faces the groups that the rule looks at."""
    name = rule.criterion_name
    if rule.criterion.comparison != "ratio" or ">=" not in rule.criterion.directions:
        return
    if rule.direction == "<=" and not rule.reference:
        message = f"`{name}` is the lowest group's figure over the highest, so it is bounded with `>=`"
        yield _fault(message, name, f"for an upper limit, write `{rule.operator}` with `above reference`")
    elif (rule.direction, rule.side) in (("<=", "below"), (">=", "above")):
        operator, side = (">=", "above") if rule.side == "below" else ("<=", "below")
        message = f"no group {rule.side} the reference can miss a limit with `{rule.operator}`"
        yield _fault(message, name, f"write `{side} reference`, or bound the ratio with `{operator}`")


def limit_faults(rule: Rule, limit: Word) -> list[Diagnostic]:
    """A rule's limit, or a waiver's, is a value that the criterion can take."""
    fault = _out_of_range(rule, limit) or _never_met(rule, limit)
    return [fault] if fault else []


def unit_faults(rule: Rule, limit: Word) -> Iterator[Diagnostic]:
    """`mean_gap(of = pay) <= 5%` would be five hundredths of one unit of money."""
    criterion = rule.criterion
    is_amount = criterion.needs.value and criterion.unit == "number" and not isinstance(criterion, StandardisedGap)
    if not (is_amount and limit.endswith("%")):
        return
    hint = f"write `{float(limit.number):g}` if that amount is meant"
    if criterion.comparison == "gap" and 0 < limit.number < 1:
        ratio = rule.criterion_name.removesuffix("_gap") + "_ratio"
        hint = f"for a share of the higher figure, use `{ratio}` with `>= {float(100 - 100 * limit.number):g}%`; {hint}"
    yield _fault(f"`{rule.criterion_name}` is in its column's own unit, so `{limit}` is no share of it", limit, hint)


def _out_of_range(rule: Rule, limit: Word) -> Diagnostic | None:
    criterion = rule.criterion
    is_bare = "%" not in limit and "/" not in limit
    lacks_its_sign = is_bare and limit.number > _LARGEST_BARE_RATIO[rule.direction or ">="]
    low, high = criterion.range if lacks_its_sign else rule.range
    if low <= limit.number <= high:
        return None
    if limit.number > high and math.isinf(rule.range[1]) and rule.direction == "<=":
        return _fault(f"`{limit}` allows {limit} times the reference's figure", limit, f"did you mean `{limit}%`?")
    scale, sign = (100, "%") if criterion.unit == "share" else (1, "")
    least, most = (f"{end * scale:g}{sign if end else ''}" for end in (low, high))
    bounds = f"is not between {least} and {most}"
    if math.isinf(low) or math.isinf(high):
        bounds = f"is below {least}" if limit.number < low else f"is above {most}"
    forgot_sign = sign and is_bare and low <= limit.number / 100 <= high
    return _fault(f"`{limit}` {bounds}", limit, f"did you mean `{limit}%`?" if forgot_sign else None)


def _never_met(rule: Rule, limit: Word) -> Diagnostic | None:
    least, greatest = rule.range
    if rule.strict and limit.number == (least if rule.direction == "<=" else greatest):
        message = f"`{rule.criterion_name}` is never `{rule.operator} {limit}`, so this cannot pass"
        return _fault(message, limit, f"write `{rule.direction}`")
    return None


def _fault(message: str, at: Word, hint: str | None = None) -> Diagnostic:
    return Diagnostic("bad-limit", message, at.span, hint)
