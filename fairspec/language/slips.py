"""The guards that read only the policy: what it says, though its author hardly means it.

Some look at English words, but only where the policy's own words contradict each other and no data could tell.
"""

from collections.abc import Iterator
from fractions import Fraction
from itertools import combinations

from fairspec import guards
from fairspec.core.brackets import Direction
from fairspec.core.text import fold
from fairspec.diagnostics import Diagnostic, listing
from fairspec.guards import Concern
from fairspec.guards.table import (
    ADVERSE_FAVOURABLE,
    IDLE_LIMIT,
    OTHER_SIDE,
    PAY_REFERENCE,
    SAME_GROUPS,
    SELECTIVE_OUTCOMES,
    TOTAL_AS_LABEL,
    UNCONFIRMED,
)
from fairspec.language.conditions import Chain, Comparison
from fairspec.language.policy import Policy, Rule
from fairspec.language.settings import Group
from fairspec.language.vocabulary import EVERYONE, GRANTING, HARM, NO, REFUSING, SEX, WOMEN, YES, affirms, mentions
from fairspec.language.words import Word, spell
from fairspec.measure.cells import Cells
from fairspec.measure.rates import RateStatistic
from fairspec.measure.statistics import StandardisedGap

# With a stray per cent sign, a floor from 0.5 up to 1 falls between these. `1%` itself is more likely meant.
_STRAY_SIGN = Fraction(1, 200), Fraction(1, 100)
_IDLE_DEVIATIONS = 5  # groups that are this many standard deviations apart hardly overlap


def slips(policy: Policy, rule: Rule) -> list[Diagnostic]:
    """Return a rule's slips that the policy does not accept, as `validate` and the editor show them."""
    accepted = policy.data.accept if policy.data else ()
    return [concern.diagnostic for concern in guards.standing(policy_concerns(policy, rule), accepted)]


def policy_concerns(policy: Policy, rule: Rule) -> Iterator[Concern]:
    yield from _unconfirmed(policy)
    yield from _adverse_favourable(policy, rule)
    yield from _total_as_label(policy)
    yield from _outcome_as_prediction(policy, rule)
    yield from _same_groups(policy, rule)
    yield from _wrong_way(policy, rule)
    yield from _harmless_side(policy, rule)
    yield from women_as_reference(policy, rule)
    yield from _stray_sign(rule)
    yield from _missing_sign(rule)


def usual_bound(rule: Rule) -> Direction | None:
    """Return `<=` if a high figure is worse, `>=` if a low one is, and None if that depends on what the data means."""
    criterion = rule.criterion
    if criterion.favourable_by_default or criterion.needs.column or criterion.needs.value == "error":
        return None
    return getattr(criterion, "worst", None)


def is_bounded_both_ways(policy: Policy, rule: Rule) -> bool:
    """Whether another rule bounds the same figure from the other side."""
    twins = (twin for twin in policy.rules if (twin.criterion, twin.labels) == (rule.criterion, rule.labels))
    return {"<=", ">="} <= set(map(_bound, twins))


def _bound(rule: Rule) -> Direction | None:
    """Return `<=` if the rule catches a figure that is too high, and `>=` if one that is too low."""
    if rule.direction and rule.side:
        return "<=" if rule.side == "above" else ">="
    return rule.direction


def _unconfirmed(policy: Policy) -> Iterator[Concern]:
    if policy.data and (guesses := policy.data.unconfirmed):
        yield UNCONFIRMED.found(f"nobody has confirmed what `init` guessed: {listing(guesses)}", span=guesses[0].span)


def _wrong_way(policy: Policy, rule: Rule) -> Iterator[Concern]:
    """The worse a model is, the more easily it meets `tpr <= 80%`."""
    usual = usual_bound(rule)
    if rule.criterion.comparison != "level" or usual is None or rule.direction in (None, usual):
        return
    if not is_bounded_both_ways(policy, rule):
        message = f"`{rule.criterion_name} {rule.operator}` is a bound that a worse model meets more easily"
        yield OTHER_SIDE.found(message, f"write `{usual}`", rule.criterion_name.span)


def harmful_bound(policy: Policy, rule: Rule) -> Direction | None:
    """Return the bound that catches harm, where `favourable` tells: `>=` on a rate of favourable decisions.

    That is a rate of who gets a favourable label, as `tpr` is, or of who is spared another, as `tnr` is.
    """
    labels = policy.labels_of(rule)
    if not (isinstance(rule.criterion, RateStatistic) and labels and policy.favourable):
        return None
    import numpy as np  # reading a policy seldom needs it

    rate = rule.criterion.rate(Cells(), labels[0])
    both = np.array([fold(labels[0]), ""])  # the label, and any other
    of_yz, among_yz = (np.broadcast_to(cells.holds(both[:, None], both), (2, 2)) for cells in (rate.of, rate.among))
    counted = {(with_it, without) for with_it, without in of_yz[among_yz.any(axis=1)].tolist()}
    if (among_yz[:, 0] != among_yz[:, 1]).any() or counted not in ({(True, False)}, {(False, True)}):
        return None  # as for precision, which is no rate of decisions
    is_favourable = set(map(fold, labels)) <= set(map(fold, policy.favourable))
    return ">=" if is_favourable == (counted == {(True, False)}) else "<="


def rewritten(rule: Rule, bound: Direction) -> str:
    """Return a rule's criterion, limit and groups, turned to the side of the reference that `bound` catches."""
    limit = f"{rule.operator} {rule.written_limit}"
    if rule.criterion.comparison == "ratio" and rule.limit:
        sizes = float(rule.limit), float(1 / rule.limit)
        limit = f"{bound} {(max if bound == '<=' else min)(sizes):.3g}"
    labels = [spell(label) for label in rule.labels]
    label = f"(label = {labels[0] if len(labels) == 1 else '[' + ', '.join(labels) + ']'})" if labels else ""
    arguments = f"(of = {spell(column)})" if (column := rule.criterion.needs.column) else label
    groups = ", ".join(" * ".join(map(spell, grouping)) for grouping in rule.groupings)
    return f"{rule.criterion_name}{arguments} {limit} across {groups} {'above' if bound == '<=' else 'below'} reference"


def _harmless_side(policy: Policy, rule: Rule) -> Iterator[Concern]:
    """`favourable` says which side of the reference does harm: fewer of that decision, or more of any other."""
    is_one_sided = rule.side or (rule.criterion.comparison == "ratio" and rule.direction == "<=")
    if not (rule.direction and is_one_sided) or is_bounded_both_ways(policy, rule):
        return
    if (harmful := harmful_bound(policy, rule)) and harmful != _bound(rule):
        message = (
            f"this rule finds only groups that get the favourable decision, {listing(policy.favourable)}, more often"
        )
        yield OTHER_SIDE.found(message, f"write `{rewritten(rule, harmful)}`", rule.criterion_name.span)


def women_as_reference(policy: Policy, rule: Rule) -> Iterator[Concern]:
    """A gender pay gap is a share of men's pay. Against women's it is another number, with the other sign."""
    if not (policy.wording.ratios_as_gaps and rule.reference):
        return
    for name in (name for grouping in rule.groupings for name in grouping):
        if (group := policy.group(name)) and group.reference and fold(group.reference) in WOMEN:
            message = f"the policy reports pay gaps, and the reference of `{name}` is `{group.reference}`"
            yield PAY_REFERENCE.found(message, span=group.reference.span)


def _refuses(name: str) -> bool:
    return affirms(name, HARM) and mentions(name, f"{REFUSING}|flagged|high risk")


def _column_behind(policy: Policy, label: str) -> Word | None:
    """Return the column that says who has a label: its count, or else the prediction."""
    if not policy.data:
        return None
    if isinstance(policy.data.count, dict):
        return next((column for name, column in policy.data.count.items() if fold(name) == fold(label)), None)
    return policy.data.prediction if isinstance(policy.data.prediction, Word) else None


def _is_adverse(policy: Policy, label: str) -> bool:
    column = _column_behind(policy, label) or ""
    if policy.data and isinstance(policy.data.count, dict):
        return _refuses(label) or _refuses(column)
    match policy.data and policy.data.prediction:
        case Chain((first, _), (Comparison(tested, "==", (value,)),)) if fold(first) == fold(label):
            return _refuses(label) or _is_refusal(tested, value)
    return _is_refusal(column, label)


def _is_refusal(column: str, value: str) -> bool:
    answers = YES if _refuses(column) else NO if affirms(column, GRANTING) else set()
    # `high` and `low` say how much of something there is, and nothing of whether a decision was made.
    return _refuses(value) or fold(value) in answers - {"high", "low"}


def _adverse_favourable(policy: Policy, rule: Rule) -> Iterator[Concern]:
    """A group that is refused more often has a higher ratio of refusals, and so passes."""
    if not (policy.data and policy.favourable and rule.criterion.favourable_by_default) or rule.labels:
        return
    if all(_is_adverse(policy, label) for label in policy.favourable):
        label = policy.favourable[0]
        place = f" in column `{column}`" if (column := _column_behind(policy, label)) else ""
        message = f"`{label}`{place} seems to be a refusal, yet it is declared `favourable`"
        yield ADVERSE_FAVOURABLE.found(message, span=label.span)


def _total_as_label(policy: Policy) -> Iterator[Concern]:
    """The selected are then counted twice, which draws every ratio towards 1."""
    if policy.data and isinstance(policy.data.count, dict) and policy.data.total is None:
        for label, column in policy.data.count.items():
            if mentions(column, EVERYONE):
                message = f"`{column}` seems to count everyone, yet `count` gives it the label `{label}`"
                yield TOTAL_AS_LABEL.found(message, f"move it to `total = {spell(column)}`", column.span)


def _outcome_as_prediction(policy: Policy, rule: Rule) -> Iterator[Concern]:
    """A rule about decisions would judge the outcomes. One that reads both finds this in the data."""
    data, criterion = policy.data, rule.criterion
    if not data or not criterion.needs.decision or criterion.reads_outcomes:
        return
    if (
        isinstance(column := data.prediction, Word)
        and isinstance(data.outcome, Word)
        and fold(column) == fold(data.outcome)
    ):
        message = f"`{column}` is both the outcome and the prediction"
        yield SELECTIVE_OUTCOMES.found(message, "name the model's own column, or drop `outcome`", column.span)


def _same_groups(policy: Policy, rule: Rule) -> Iterator[Concern]:
    """A group that is copied with its `column` audits the first one twice, and itself never."""

    def reading(group: Group) -> tuple[object, ...]:
        recoded = (f"{value} = {test}" for value, test in group.recode.items())
        source = str(group.probabilities or group.column), str(group.reference), *recoded
        return *map(fold, source), group.bins, group.quantiles

    def audited(*rules: Rule) -> dict[Word, Group]:
        names = {fold(name) for one in rules for grouping in one.groupings for name in grouping}
        return {name: group for name, group in policy.groups.items() if fold(name) in names}

    own = audited(rule)
    for (name, group), (other, twin) in combinations(audited(*policy.rules).items(), 2):
        synonyms = mentions(name, SEX) and mentions(other, SEX)
        if (name in own or other in own) and reading(group) == reading(twin) and not synonyms:
            yield SAME_GROUPS.found(f"`{name}` and `{other}` are read alike from the same column", span=other.span)


def _stray_sign(rule: Rule) -> Iterator[Concern]:
    limit, (least, most) = rule.written_limit, _STRAY_SIGN
    if not (limit and limit.endswith("%") and rule.direction == ">=" and least <= limit.number < most):
        return
    # A floor on the share selected may well be that low.
    if rule.criterion.comparison == "ratio" or not rule.criterion.favourable_by_default:
        meant, written = (f"{float(limit.number * scale):g}" for scale in (10_000, 1))
        hint = f"write `{meant}%`, or `{written}` if so low a limit is meant"
        yield IDLE_LIMIT.found(f"`{limit}` is a limit that almost any value meets", hint, limit.span)


def _missing_sign(rule: Rule) -> Iterator[Concern]:
    """A standardised difference is often quoted in hundredths."""
    limit = rule.written_limit
    if not (limit and isinstance(rule.criterion, StandardisedGap)) or limit.endswith("%"):
        return
    if limit.number >= _IDLE_DEVIATIONS:
        meant, written = (f"{float(limit.number * scale):g}" for scale in (Fraction(1, 100), 100))
        hint = f"write `{meant}`, or `{written}%` if so high a limit is meant"
        yield IDLE_LIMIT.found(f"`{limit}` standard deviations is a limit that almost any gap meets", hint, limit.span)
