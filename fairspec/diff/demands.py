"""What changed in the rules.

Each old finding needs a new one that measures the same number and is at least as strict.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import product
from math import inf

from fairspec.core.text import fold
from fairspec.diff.changes import Change, Effect, Note, from_to, ranked
from fairspec.diff.meanings import UNSET, Meaning, differences, exactly, meaning, meanings, shown
from fairspec.language.policy import Grouping, Policy, Rule, Waiver, same_grouping

_SEVERITIES = ("report", "warn", "require")
_RANKED = (
    "name",
    "severity",
    "direction",
    "strict",
    "limit",
    "written_limit",
    "evidence",
    "reference",
    "side",
    "depth",
)
_CLAUSES = {"adjusting": "adjusting for", "paired_by": "paired by"}
_WAIVED = ("limit", "exclude_below", "max_unknown", "applies", "until")
# Whether a higher value is looser.
_EVIDENCE = {
    "min_size": False,
    "confidence": False,
    "max_unknown": True,
    "exclude_below": True,
    "sequential": False,
    "max_age": True,
    "hide_below": False,
}


@dataclass(frozen=True, eq=False)
class _Demand:
    """One rule across one grouping."""

    policy: Policy
    rule: Rule
    grouping: Grouping

    @cached_property
    def question(self) -> dict[str, Meaning]:
        """All that decides which number is measured, but for the clauses that `_clause_changes` ranks."""
        rule = self.rule
        clauses = meanings(rule, *_RANKED, "criterion", "criterion_name", "labels", "groupings", "splits")
        splits = frozenset((fold(per.name), *meanings(per, "name", "last").values()) for per in rule.splits)
        return {
            "the criterion": exactly(rule.criterion_name),
            **{f"the argument `{key}`": value for key, value in meanings(rule.criterion, "label").items()},
            "the label": meaning(self.policy.labels_of(rule) or None),
            "`across`": meaning(None if rule.depth else self.grouping),
            "`per`": Meaning(splits, shown(", ".join(per.name.source for per in rule.splits) or None)),
            **{f"`{_CLAUSES.get(key, key)}`": value for key, value in clauses.items()},
        }

    @cached_property
    def waiver(self) -> Waiver | None:
        return self.policy.waiver_of(self.rule, self.grouping)

    @property
    def references(self) -> dict[str, Meaning]:
        groups = {fold(name): self.policy.group(name) for name in self.grouping}
        return {name: meaning(group and group.reference) for name, group in groups.items()}

    def is_namesake(self, other: "_Demand") -> bool:
        both_search = bool(self.rule.depth and other.rule.depth)
        alike = both_search or same_grouping(self.grouping, other.grouping)
        return fold(self.rule.name) == fold(other.rule.name) and alike

    def change(self, effect: Effect, message: str) -> Change:
        across = (
            f"any {self.rule.depth} of [{', '.join(self.grouping)}]" if self.rule.depth else " * ".join(self.grouping)
        )
        return Change(effect, f"rule {self.rule.name}{across and f' across {across}'}", message, self.rule.span)


def _demands(policy: Policy) -> list[_Demand]:
    return [_Demand(policy, rule, grouping) for rule in policy.rules for grouping in rule.groupings]


def rule_changes(old: Policy, new: Policy) -> Iterator[Change]:
    news, matched = _demands(new), set()
    for before in _demands(old):
        # The namesake first; but any finding that is as strict, whatever its name, keeps the promise.
        heirs = [after for after in news if after.is_namesake(before) or after.question == before.question]
        heirs.sort(key=lambda after: not after.is_namesake(before))
        options = {after: [after.change(*note) for note in _compare(before, after)] for after in heirs}
        if not options:
            yield before.change("looser", "was dropped")
            continue
        heir = min(options, key=lambda after: any(change.loosens for change in options[after]))
        matched.add(heir)
        yield from options[heir]
    for after in news:
        if after not in matched:
            waived = f", with a waiver {_terms(after.waiver, after.rule)}" if after.waiver else ""
            effect: Effect = "stricter" if after.rule.severity == "require" else "neutral"
            yield after.change(effect, f"was added as a `{after.rule.severity}` rule{waived}")


def _compare(before: _Demand, after: _Demand) -> Iterator[Note]:
    old, new = before.rule, after.rule
    if not after.is_namesake(before):
        yield "neutral", f"takes the place of `{old.name}`"
    for name, was, now in differences(before.question, after.question):
        yield "unranked", f"{name} {from_to(was, now)}"
    if old.severity != new.severity:
        weaker = _SEVERITIES.index(new.severity) < _SEVERITIES.index(old.severity)
        yield ranked(weaker), from_to(f"`{old.severity}`", f"`{new.severity}`")
    if old.limit is not None and new.limit is not None:
        bounds = from_to(f"{old.operator} {_limit(old.limit, old)}", f"{new.operator} {_limit(new.limit, new)}")
        if old.direction != new.direction:
            yield "looser", f"the limit {bounds}"
        elif old.limit != new.limit:
            yield ranked(_is_looser(new.limit, old.limit, old)), f"the limit {bounds}"
        elif old.strict != new.strict:
            yield ranked(old.strict), f"the limit {bounds}"
    yield from _waiver_changes(before.waiver, after.waiver, old, new)
    yield from _clause_changes(before, after)
    yield from _evidence_changes(old, new)


def _clause_changes(before: _Demand, after: _Demand) -> Iterator[Note]:
    old, new = before.rule, after.rule
    if new.reference and not old.reference:
        yield "looser", f"`{_comparison(new)}` was added, so the other groups are not compared with each other"
    elif old.reference and not new.reference:  # a ratio to the reference may be held above 1, which no other can
        yield "unranked", f"`{_comparison(old)}` was dropped"
    elif new.reference:
        if old.side != new.side:
            # A side leaves groups out of a gap. Beside a ratio, it vouches for the direction, which lifts a guard.
            yield ranked(new.side is not None), from_to(f"`{_comparison(old)}`", f"`{_comparison(new)}`")
        for name, was, now in differences(before.references, after.references):
            yield "unranked", f"the reference of {name} {from_to(was, now)}"
    for earlier, later in product(old.splits, new.splits):
        if earlier.period == later.period and earlier.last != later.last:
            # With no `last`, more periods are judged, but recent ones no longer have to be there.
            effect = ranked(later.last < (earlier.last or inf)) if later.last else "unranked"
            yield effect, f"`last` {from_to(_setting(earlier.last), _setting(later.last))}"
    if old.depth != new.depth:
        effect = ranked(new.depth < old.depth) if old.depth and new.depth else "unranked"
        yield effect, f"K in `any K` {from_to(_setting(old.depth), _setting(new.depth))}"
    if old.depth and new.depth and not same_grouping(before.grouping, after.grouping):
        lost = set(map(fold, before.grouping)) - set(map(fold, after.grouping))
        # People whom one more group does not know would be left out of every subgroup.
        effect = ranked(bool(lost)) if lost or new.evidence.max_unknown is None else "unranked"
        yield effect, f"the list of groups {from_to(shown(before.grouping), shown(after.grouping))}"


def _comparison(rule: Rule) -> str:
    return f"{rule.side or 'against'} reference"


def _waiver_changes(old: Waiver | None, new: Waiver | None, old_rule: Rule, new_rule: Rule) -> Iterator[Note]:
    """No date is taken for today, so the answer holds on every day."""
    if new is None:
        if old:
            yield "stricter", f"the waiver {_terms(old, old_rule)} was removed"
        return
    opens = _allows_more(new, None, old_rule, new_rule)
    if old is None:
        yield "looser" if opens else "neutral", f"a waiver {_terms(new, old_rule)} was added"
        return
    was, now = old.terms, new.terms
    message = f"the waiver {_terms(old, old_rule)} is now {_terms(new, old_rule)}"
    extends = opens and (now.until > was.until or _allows_more(new, old, old_rule, new_rule))
    if any(getattr(was, key) != getattr(now, key) for key in _WAIVED):
        yield ranked(extends), message
    elif extends:
        yield "looser", f"the waiver {_terms(new, old_rule)} now allows more, as its rule has changed"
    elif (was.owner, was.reason) != (now.owner, now.reason):
        yield "neutral", message
    for name, before, after in differences(_other_terms(old), _other_terms(new)):
        yield "unranked", f"the waiver's `{name}` {from_to(before, after)}"


def _allows_more(new: Waiver, old: Waiver | None, old_rule: Rule, new_rule: Rule) -> bool:
    """Whether the new waiver could let through what the old rule stopped, on a day when both waivers last."""
    if old and not old.terms.applies:
        return False
    if not new.terms.applies:
        return True
    # A waiver with no `exclude_below` leaves the rule's own, whose changes are ranked apart.
    excluded = old.terms.exclude_below if old else None
    if new.terms.exclude_below != excluded:
        was = old_rule.evidence.exclude_below if excluded is None else excluded
        now = new.terms.exclude_below or new_rule.evidence.exclude_below
        if now > was or (now < was and not new_rule.criterion.worsens_with_groups):
            return True
    unknown = old.terms.max_unknown if old and old.terms.max_unknown is not None else old_rule.evidence.max_unknown
    if new.terms.max_unknown is not None and (unknown is None or new.terms.max_unknown > unknown):
        return True
    limit = old.terms.limit if old and old.terms.limit is not None else old_rule.limit
    if limit is None or new.terms.limit is None:
        return False
    if new.terms.limit == limit:
        return old_rule.strict and not new_rule.strict
    return _is_looser(new.terms.limit, limit, old_rule)


def _other_terms(waiver: Waiver) -> dict[str, Meaning]:
    terms = meanings(waiver.terms, *_WAIVED, "across", "owner", "reason")
    return meanings(waiver, "rule", "terms", "written_limit") | terms


def _evidence_changes(old: Rule, new: Rule) -> Iterator[Note]:
    for key, before, after in differences(meanings(old.evidence), meanings(new.evidence)):
        if key not in _EVIDENCE:
            yield "unranked", f"`{key}` {from_to(before, after)}"
            continue
        was, now = getattr(old.evidence, key), getattr(new.evidence, key)
        unset = inf if key == "max_age" else -inf
        higher = (unset if now is None else now) > (unset if was is None else was)
        effect = ranked(higher == _EVIDENCE[key])
        if key == "exclude_below" and not higher and not new.criterion.worsens_with_groups:
            # One more group can only widen a spread between rates, but it can dilute a share of all people.
            effect = "unranked" if any(new.groupings) else "neutral"
        if key == "min_size" and higher and new.depth:  # a search skips the subgroups that are too small
            effect = "unranked"
        yield effect, f"`{key}` {from_to(_setting(was), _setting(now))}"


def _is_looser(limit: Fraction, than: Fraction, rule: Rule) -> bool:
    return limit > than if rule.direction == "<=" else limit < than


def _terms(waiver: Waiver, rule: Rule) -> str:
    terms = waiver.terms
    allowed = [] if terms.applies else ["of the whole rule"]
    if terms.limit is not None:
        allowed.append(f"to {_limit(terms.limit, rule)}")
    if terms.exclude_below is not None:
        allowed.append(f"of the groups under {_setting(terms.exclude_below)}")
    if terms.max_unknown is not None:
        allowed.append(f"of unknown groups up to {_setting(terms.max_unknown)}")
    return f"{' and '.join(allowed)} until {terms.until} ({terms.owner}: {terms.reason})"


def _limit(limit: Fraction, rule: Rule) -> str:
    return _setting(limit) if rule.criterion.unit == "share" else f"{float(limit):.12g}"


def _setting(value: Fraction | int | None) -> str:
    if value is None:
        return UNSET
    if isinstance(value, Fraction):
        return f"{float(100 * value):.12g}%"
    return shown(value) if isinstance(value, bool) else f"{value:,}"
