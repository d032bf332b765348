"""What changed between two policies, and whether it could let a model through that was stopped before.

A change is safe only if whatever passes the new policy surely passes the old one. What cannot be ranked counts
as looser, and so does a change to any field that no function here knows.
"""

import os
from collections.abc import Iterable, Iterator, Mapping
from math import inf
from pathlib import Path
from typing import TypeVar

from fairspec.core.text import fold
from fairspec.diff.changes import Change, Effect, from_to, ranked, worst_first
from fairspec.diff.demands import rule_changes
from fairspec.diff.meanings import (
    UNSET,
    Meaning,
    differences,
    exactly,
    in_order,
    meaning,
    meanings,
    mentioned,
    shown,
)
from fairspec.language.conditions import Argmax
from fairspec.language.policy import Policy, Prior
from fairspec.language.schema import Block
from fairspec.language.settings import Candidate, Data, Group
from fairspec.language.words import Word

Item = TypeVar("Item")
DATA_PATH = "data.path"
WHEREABOUTS = ("connection", "path", "table")
"""The keys of `data` that say only where it is."""
_NO_MEANING = ("files", "folder")
_RANKED = ("rules", "waivers", "groups", "candidates", "protected", "waiver_limits", "about", "wording")


def diff(old: Policy, new: Policy) -> list[Change]:
    """Return the changes of meaning, the loosenings first."""
    ranking = rule_changes, _groups, _declarations, _candidates, _safeguards, _waiver_limits
    neutral = _whereabouts, _about, _wording
    return worst_first(change for changes in (*ranking, *neutral) for change in changes(old, new))


def data_location(policy: Policy) -> Path | None:
    """Return the local file or folder that a policy reads."""
    path = policy.data.path if policy.data and not policy.data.connection else None
    return Path(os.path.normpath(policy.locate(path).absolute())) if path else None


def whereabouts(policy: Policy) -> dict[str, Meaning]:
    """Return all that says which table a policy reads."""
    data = policy.data or Data.model_construct()
    found = {f"data.{key}": meanings(data)[key] for key in WHEREABOUTS}
    if location := data_location(policy):
        found[DATA_PATH] = Meaning(location, f"`{os.path.normpath(policy.locate(str(data.path)))}`")
    return found


def _whereabouts(old: Policy, new: Policy) -> Iterator[Change]:
    """Another snapshot of the data is judged by the same rules, just as a new file under the old name would be."""
    for name, before, after in differences(whereabouts(old), whereabouts(new)):
        yield Change("neutral", name, from_to(before, after))
    joins = (policy.data.join if policy.data else () for policy in (old, new))
    for was, now in zip(*joins):
        if was.table != now.table:
            yield Change("neutral", "data.join", from_to(shown(was.table), shown(now.table)), now.table.span)


def _declarations(old: Policy, new: Policy) -> Iterator[Change]:
    for name, before, after in differences(_declared(old), _declared(new)):
        # If an old rule takes its label from a new `favourable`, the change shows on that rule.
        harmless = name == "favourable" and not old.favourable
        yield Change("neutral" if harmless else "unranked", name, from_to(before, after))


def _declared(policy: Policy) -> dict[str, Meaning]:
    """Return, by name, all that has no order from strict to loose."""
    found = meanings(policy, *_NO_MEANING, *_RANKED, "data", "repair", "alternatives", "columns", "utility", "priors")
    if len(policy.favourable) < 2:
        found["favourable"] = meaning(next(iter(policy.favourable), None))
    found["utility"] = meaning({label: weight for label, weight in policy.utility.items() if weight != 1} or None)
    if priors := [prior for prior in map(_prior, policy.priors) if prior != _prior(None)]:
        found["prior"] = Meaning(frozenset(priors), " and ".join(prior.text for prior in priors))
    found |= _within("data.", _predictor(policy.data or Data.model_construct(), policy, "accept", "join", *WHEREABOUTS))
    if policy.data and policy.data.join:
        joins = [meanings(join, "table") for join in policy.data.join]
        found["data.join"] = Meaning(joins, shown(policy.data.join))
    if policy.labels and policy.data and isinstance(policy.data.prediction, Argmax):
        found["labels"] = in_order(policy.labels)
    for name, terms in policy.columns.items():
        found[f"column {fold(name)}"] = Meaning(meanings(terms), shown(terms))
    found |= _within("alternatives.", meanings(policy.alternatives))
    return found | _within("repair.", meanings(policy.repair, "wording"))


def _within(prefix: str, found: Mapping[str, Meaning]) -> dict[str, Meaning]:
    return {prefix + key: value for key, value in found.items()}


def _predictor(block: Data | Candidate, policy: Policy, *apart: str) -> dict[str, Meaning]:
    """Of equal scores `argmax` takes the first, so there the order of the labels is part of the meaning."""
    found = meanings(block, *apart)
    if isinstance(block.prediction, Argmax) and isinstance(block.scores, dict) and not policy.labels:
        found["scores"] = in_order(block.scores)
    return found


def _prior(prior: Prior | None) -> Meaning:
    """None stands for the default: uniform, for everyone."""
    shares = prior and prior.weights and {label: share for label, share in prior.weights.items() if share}
    where = prior and prior.where
    key = meaning(shares), meaning(where), frozenset(meanings(prior, "weights", "where").items())
    return Meaning(key, shown(shares or "uniform") + (f" where `{where}`" if where else ""))


def _paired(old: Mapping[Word, Item], new: Mapping[Word, Item]) -> Iterator[tuple[Word, Item | None, Item | None]]:
    """Yield each name, as last written, with what it stood for and what it stands for."""
    before, after = ({fold(name): item for name, item in side.items()} for side in (old, new))
    for key, name in {fold(name): name for name in (*old, *new)}.items():
        yield name, before.get(key), after.get(key)


def _groups(old: Policy, new: Policy) -> Iterator[Change]:
    for name, before, after in _paired(old.groups, new.groups):
        subject = f"group {name}"
        if after is None:
            yield Change("looser", subject, "was dropped", name.span)
        elif before is None:
            plain = Group.model_construct(column=name)
            reshapes = meanings(after, "reference") != meanings(plain, "reference")
            if reshapes and fold(name) in mentioned(_readers(old)):
                yield Change("unranked", subject, "was added, and redefines a name in use", name.span)
            else:
                yield Change("neutral", subject, "was added", name.span)
        else:
            for key, was, now in differences(meanings(before), meanings(after)):
                # A reference shows on the rules that use it. Those of a shared file may lie in its importers.
                harmless = key == "reference" and (old.data or before.reference is None)
                yield Change("neutral" if harmless else "unranked", subject, f"`{key}` {from_to(was, now)}", name.span)


def _readers(policy: Policy) -> list[object]:
    """Return all that can name a group or a column."""
    return [policy.rules, policy.priors, policy.data, policy.groups, policy.candidates, policy.stages, policy.repair]


def _candidates(old: Policy, new: Policy) -> Iterator[Change]:
    """The search for a less discriminatory alternative cannot find one that it is not given."""
    for name, before, after in _paired(old.candidates, new.candidates):
        subject = f"candidate {name}"
        if before is None or after is None:
            effect: Effect = "neutral" if after else "looser"
            yield Change(effect, subject, "was added" if after else "was dropped", name.span)
            continue
        for key, was, now in differences(_predictor(before, old), _predictor(after, new)):
            yield Change("unranked", subject, f"`{key}` {from_to(was, now)}", name.span)


def _safeguards(old: Policy, new: Policy) -> Iterator[Change]:
    """Each `protect` forbids something, and each `accept` allows something."""
    accepted = (policy.data.accept if policy.data else () for policy in (old, new))
    for subject, lists, allows in (("protect", (old.protected, new.protected), False), ("data.accept", accepted, True)):
        before, after = (dict.fromkeys(names, True) for names in lists)
        for name, was, now in _paired(before, after):
            if was != now:
                message = f"`{name}` was {'added' if now else 'dropped'}"
                yield Change(ranked(bool(now) == allows), subject, message, name.span)


def _waiver_limits(old: Policy, new: Policy) -> Iterator[Change]:
    """Every `waivers` block binds, so the fewest days hold, and the owners whom all of them name."""
    days = [min((block.max_days or inf for block in policy.waiver_limits), default=inf) for policy in (old, new)]
    if days[0] != days[1]:
        message = from_to(*(UNSET if most == inf else f"{most:,}" for most in days))
        yield Change(ranked(days[1] > days[0]), "waivers.max_days", message)
    before, after = (_owners(policy) for policy in (old, new))
    if meaning(before) != meaning(after):
        widened = after is None or (before is not None and not set(map(fold, after)) <= set(map(fold, before)))
        yield Change(ranked(widened), "waivers.owners", from_to(shown(before), shown(after)))
    for key, was, now in differences(*(_other_limits(policy.waiver_limits) for policy in (old, new))):
        yield Change("unranked", f"waivers.{key}", from_to(was, now))


def _owners(policy: Policy) -> tuple[Word, ...] | None:
    lists = [block.owners for block in policy.waiver_limits if block.owners is not None]
    return tuple(one for one in lists[0] if all(fold(one) in map(fold, names) for names in lists)) if lists else None


def _other_limits(blocks: Iterable[Block]) -> dict[str, Meaning]:
    found: dict[str, list[object]] = {}
    for key, value in (entry for block in blocks for entry in block):
        if key not in ("max_days", "owners") and value is not None:
            found.setdefault(key, []).append(value)
    return {key: exactly(values) for key, values in found.items()}


def _about(old: Policy, new: Policy) -> Iterator[Change]:
    for name, before, after in _paired(old.about, new.about):
        if before != after:
            yield Change("neutral", f"about.{name}", from_to(shown(before), shown(after)), name.span)


def _wording(old: Policy, new: Policy) -> Iterator[Change]:
    before, after = (
        _within("wording.", {key: exactly(words or None) for key, words in policy.wording})
        | {"repair.wording": exactly(policy.repair.wording or None)}
        for policy in (old, new)
    )
    for name, was, now in differences(before, after):
        yield Change("neutral", name, from_to(was, now))
