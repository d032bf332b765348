"""The columns that a policy names, before any data is opened."""

from collections.abc import Collection, Iterator, Sequence

from fairspec.core.text import fold
from fairspec.data.binder import names_in
from fairspec.language.policy import Policy, Rule
from fairspec.language.settings import Data

_KEYS = "outcome", "prediction", "id", "weight", "count", "total", "time", "label", "outcome_total", "prediction_total"


def named_columns(policy: Policy, data: Data) -> list[str]:
    """Return every column that the policy names in full, as opposed to by a pattern."""
    scores = names_in(data.scores) if isinstance(data.scores, dict) else ()
    return [*_columns(policy, data, _KEYS, policy.rules), *scores]


def required_columns(policy: Policy, data: Data, optional: Collection[str]) -> list[str]:
    """Return those that the data must have. `optional` are keys of `data`.

    A rule that a waiver may set aside can lack its columns. If it does apply, binding it names what is missing.
    """
    waived = {fold(waiver.rule) for waiver in policy.waivers if not waiver.terms.applies}
    unread = {*optional, "outcome"} if waived else optional
    rules = [rule for rule in policy.rules if fold(rule.name) not in waived]
    return list(_columns(policy, data, [key for key in _KEYS if key not in unread], rules))


def depends_on_outcomes(data: Data, rule: Rule) -> bool:
    """Whether the rule's criterion needs outcomes, or the rule itself names a column that they are read from."""
    needs = rule.criterion.needs
    named = set(map(fold, _columns_of(rule))) & set(map(fold, names_in(data.outcome)))
    return needs.outcome or needs.value not in (None, "column") or bool(named)


def _columns(policy: Policy, data: Data, keys: Sequence[str], rules: Sequence[Rule]) -> Iterator[str]:
    for key in keys:
        yield from names_in(getattr(data, key))
    for condition in policy.stages.values():
        yield from names_in(condition)
    yield from policy.columns
    for group in policy.groups.values():
        yield from filter(None, [group.known]) if group.probabilities else [group.column, *names_in(group.recode)]
    for rule in rules:
        yield from _columns_of(rule)
    if any(per.kind == "candidate" for rule in rules for per in rule.splits):
        for candidate in policy.candidates.values():
            yield from names_in(candidate.prediction)


def _columns_of(rule: Rule) -> list[str]:
    splits = [per.name for per in rule.splits if per.kind == "column"]
    controls = [*rule.given, *(control.column for control in rule.adjusting), rule.paired_by]
    return list(filter(None, [*names_in(rule.where), *controls, *splits, rule.criterion.needs.column]))
