"""What changed between two sets of policies, each as `check` would judge it.

Every old model needs an heir that is at least as strict, under whatever name. A new model is held to what all the
old ones had in common.
"""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from fairspec.core.text import fold
from fairspec.diff.changes import Change, worst_first
from fairspec.diff.diff import DATA_PATH, data_location, diff, whereabouts
from fairspec.diff.meanings import differences, meanings, parts
from fairspec.diff.models import models
from fairspec.diff.revisions import analyse_in
from fairspec.diff.trees import Tree, policies_below
from fairspec.language.analysis import Analysis
from fairspec.language.policy import Policy, Rule, Waiver
from fairspec.language.settings import WaiverLimits
from fairspec.language.words import Word

Item = TypeVar("Item")


@dataclass(frozen=True)
class Folder:
    """The policies of one side, by their paths. Two sides are laid over each other at `top`."""

    tree: Tree
    top: Path
    analyses: dict[Path, Analysis]

    @classmethod
    def read(cls, tree: Tree, top: Path, paths: Sequence[Path]) -> "Folder":
        """`paths` are files and folders. One that this side lacks holds no policy."""
        found = (policies_below(path, tree) if tree.is_folder(path) else [path] for path in paths if tree.exists(path))
        return cls(tree, top, {file: analyse_in(tree, file) for files in found for file in files})

    def place(self, path: Path) -> str:
        return os.path.relpath(path, self.top)

    def models(self) -> dict[Path, Policy]:
        ruled = {path: found.policy for path, found in self.analyses.items() if found.whole and found.policy.rules}
        checked = set(map(id, models(list(ruled.values()))))
        return {path: policy for path, policy in ruled.items() if id(policy) in checked}


def diff_folders(old: Folder, new: Folder) -> list[Change]:
    return worst_first(_Succession(old, new).changes())


class _Succession:
    def __init__(self, old: Folder, new: Folder) -> None:
        self.old, self.new = old, new
        self.before, self.after = old.models(), new.models()
        self.namesakes = {new.place(path): path for path in new.analyses}
        taken = set(map(old.place, self.before))
        self.newcomers = [path for path in self.after if new.place(path) not in taken]

    def changes(self) -> Iterator[Change]:
        for path, analysis in self.old.analyses.items():
            if not analysis.whole:
                message = f"cannot be compared, as the old one cannot be read: {analysis.diagnostics[0].message}"
                yield Change("unranked", "the policy", message, analysis.diagnostics[0].span, str(path))
        heirs = set()
        for path, policy in self.before.items():
            heir, changes = self._heir(path, policy)
            heirs.add(heir)
            yield from (replace(change, policy=str(heir or path)) for change in changes)
        for path, policy in self.after.items():
            if path not in heirs:
                yield from (replace(change, policy=str(path)) for change in self._arrival(path, policy))

    def _heir(self, path: Path, policy: Policy) -> tuple[Path | None, list[Change]]:
        """Choose the namesake or, if it is gone or looser, the newcomer for the same model that loosens least."""
        options = {}
        namesake = self.namesakes.get(self.old.place(path))
        # A model that is now checked through an importer goes on in that importer.
        if namesake and (namesake in self.after or not policy.data or not self.new.analyses[namesake].policy.rules):
            options[namesake] = self._diff(policy, self.new.analyses[namesake].policy)
            if not _loosenings(options[namesake]):
                return namesake, options[namesake]
        for other in self.newcomers:
            if other != namesake and self._is_same_model(policy, self.after[other]):
                renamed = Change("neutral", "the policy", f"takes the place of {path}")
                options[other] = [renamed, *self._diff(policy, self.after[other])]
        if not options:
            return None, [Change("looser", "the policy", "is no longer checked" if namesake else "was deleted")]
        heir = min(options, key=lambda other: _loosenings(options[other]))
        self.newcomers = [other for other in self.newcomers if other != heir]
        return heir, options[heir]

    def _is_same_model(self, old: Policy, new: Policy) -> bool:
        if not (old.data or new.data):
            return bool({fold(rule.name) for rule in old.rules} & {fold(rule.name) for rule in new.rules})
        same_columns = meanings(old.data, "path", "accept") == meanings(new.data, "path", "accept")
        return same_columns and self._same_data(old, new)

    def _diff(self, old: Policy, new: Policy) -> list[Change]:
        changes = diff(old, new)
        if self._same_data(old, new):
            return [change for change in changes if change.subject != DATA_PATH]
        for path, other in self.before.items():
            if other.data and self._same_data(other, new) and not self._same_data(other, old):
                return [Change("unranked", "data", f"is now that of another model, {path}"), *changes]
        return changes

    def _same_data(self, old: Policy, new: Policy) -> bool:
        """Whether both name one file, or the same place in their folders, or a file that has moved with its policy."""
        was, now = data_location(old), data_location(new)
        differing = {name for name, _, _ in differences(whereabouts(old), whereabouts(new))}
        if was is None or now is None or differing != {DATA_PATH}:
            return not differing
        if self.old.place(was) == self.new.place(now):
            return True
        written = {policy.data.path for policy in (old, new) if policy.data}
        if len(written) > 1 or not (self.old.tree.exists(was) and self.new.tree.exists(now)):
            return False
        stayed = self.new.tree.exists(self.new.top / self.old.place(was))
        return not stayed and not self.old.tree.exists(self.old.top / self.new.place(now))

    @cached_property
    def _custom(self) -> "_Custom":
        return _Custom.of([policy for policy in self.before.values() if policy.data])

    def _arrival(self, path: Path, policy: Policy) -> Iterator[Change]:
        was_there = self.new.place(path) in map(self.old.place, self.old.analyses)
        yield Change("neutral", "the policy", "now stands alone" if was_there else "was added")
        for change in diff(self._custom.applied_to(policy), policy) if policy.data else ():
            if change.loosens:
                yield replace(change, message=f"{change.message}, compared with the other models")


@dataclass(frozen=True)
class _Custom:
    """What some models all have."""

    rules: list[Rule]
    waivers: list[Waiver]
    waiver_limits: list[WaiverLimits]
    protected: list[Word]
    accepted: list[Word]

    @classmethod
    def of(cls, policies: Sequence[Policy]) -> "_Custom":
        rules = _shared([policy.rules for policy in policies])
        if len(policies) == 1:  # one model's own rules are no custom yet
            rules = [rule for rule in rules if rule.span.file != policies[0].name]
        return cls(
            rules,
            _shared([policy.waivers for policy in policies]),
            _shared([policy.waiver_limits for policy in policies]),
            _shared([policy.protected for policy in policies]),
            _shared([policy.data.accept for policy in policies if policy.data]),
        )

    def applied_to(self, policy: Policy) -> Policy:
        """Return a new model as it would be under the custom, with no waiver or `accept` of its own."""
        named = {fold(rule.name) for rule in self.rules}
        return replace(
            policy,
            data=policy.data and policy.data.model_copy(update={"accept": tuple(self.accepted)}),
            rules=[*self.rules, *(rule for rule in policy.rules if fold(rule.name) not in named)],
            waivers=self.waivers,
            waiver_limits=self.waiver_limits,
            protected=tuple(self.protected),
        )


def _shared(lists: Sequence[Sequence[Item]]) -> list[Item]:
    """Return the items that every list has, wherever they are written."""

    def essence(item: Item) -> object:
        return fold(item) if isinstance(item, str) else parts(item) | {"written_limit": None}

    return [item for item in next(iter(lists), ()) if all(essence(item) in map(essence, other) for other in lists)]


def _loosenings(changes: Iterable[Change]) -> int:
    return sum(change.loosens for change in changes)
