"""What a search found. The field names are the keys of its JSON form."""

import hashlib
import json
from dataclasses import dataclass, replace
from typing import Any, Literal

from fairspec.audit.report import Account, Finding, plain
from fairspec.core.brackets import Verdict
from fairspec.documents.model import Document
from fairspec.documents.results import Result
from fairspec.repair.repair import Repair
from fairspec.studies.alternatives.panel import Kind
from fairspec.studies.alternatives.standard import Basis
from fairspec.studies.alternatives.terms import Breach

SCHEMA = 1

Standing = Literal["fairer", "worse", "unclear", "levels-down"]
"""`fairer` allows for the number of comparisons. In `levels-down`, a gap narrows only because a group loses."""
Shortcoming = Breach | Literal["not-clearly-fairer", "levels-down", "breaks-a-rule", "costs-utility"]


@dataclass(frozen=True)
class Change:
    """An alternative's figure less the current model's, on the same people, with a 95% interval."""

    value: float
    interval: tuple[float, float]


@dataclass(frozen=True)
class Compared:
    """One finding on the people who measure."""

    finding: Finding
    change: Change | None
    standing: Standing | None
    on_frontier: bool = False
    """Whether no other entry has both more utility and a fairer value."""


@dataclass(frozen=True)
class GroupShare:
    """The share of one value of the group `across` that gets a decision. It is None for a group too small to show."""

    across: str
    group: str
    label: str | None
    share: float | None
    people: float | None
    rounded: bool
    """Whether the share is rounded, so that it gives no hidden one away."""


@dataclass(frozen=True)
class Alternative:
    """A way of deciding, on the people who measure. The current model is one too, with no changes."""

    name: str
    kind: Kind
    decision: str
    utility: float
    verdict: Verdict
    utility_change: Change | None
    changed: float | None
    """The share of decisions that differ from the current ones."""
    findings: tuple[Compared, ...]
    less_discriminatory: bool
    shortcomings: tuple[Shortcoming, ...]
    """Why it is not `less_discriminatory`."""
    share: float | None
    """Of the people who get one of the record's `share_labels`."""
    share_of_everyone: float | None
    """The same, among both halves of the people. It is this that must keep to the record's `favourable_share`."""
    groups: tuple[GroupShare, ...]


@dataclass(frozen=True, repr=False)
class Record(Result):
    """`found` names the less discriminatory alternative, if there is one; `chosen`, the first half's favourite."""

    found: str | None
    chosen: str | None
    current: Alternative
    alternatives: tuple[Alternative, ...]
    tried: dict[Kind, int]
    notes: tuple[str, ...]
    basis: Basis
    utility_weights: dict[str, float]
    utility_floor: float | None
    favourable_share: Literal["current", "any"] | float
    share_labels: tuple[str, ...]
    by_chance: tuple[dict[str, Any], ...]
    """The findings in which the current model's disparity may be chance, so that no option can be fairer."""
    wording: dict[str, Any]
    people: dict[Literal["choosing", "measuring"], float]
    rows: Account
    where: str | None
    seed: int
    today: str
    about: dict[str, str]
    policy: dict[str, Any]
    data: dict[str, Any]
    versions: dict[str, Any]
    repair: Repair | None
    """The very repair that was measured, if that is what was found."""

    def to_dict(self) -> dict[str, Any]:
        """`sha256` is the hash of all the other keys, as compact JSON with sorted keys."""
        content = {"schema": SCHEMA, **plain(replace(self, repair=None))}
        content["repair"] = {"sha256": self.repair.sha256} if self.repair else None
        for entry in (content["current"], *content["alternatives"]):
            entry["findings"] = [compared.pop("finding") | compared for compared in entry["findings"]]
        text = json.dumps(content, sort_keys=True, separators=(",", ":"))
        return content | {"sha256": hashlib.sha256(text.encode()).hexdigest()}

    @property
    def sha256(self) -> str:
        """That of the JSON file that `save` writes, as `sha256sum` prints it."""
        return hashlib.sha256(self._as(".json").encode()).hexdigest()

    def document(self) -> Document:
        from fairspec.studies.alternatives.page import record_page

        return record_page(self.to_dict(), self.sha256)

    def records(self) -> list[dict[str, Any]]:
        """Return a row for each option and finding. The current model comes first."""
        return [
            {
                "option": entry.name,
                "kind": entry.kind,
                "found": entry.name == self.found,
                "shortcomings": ", ".join(entry.shortcomings),
                "utility": entry.utility,
                "share": entry.share,
                "rule": one.finding.rule,
                "across": " × ".join(one.finding.across),
                "per": one.finding.per,
                "value": one.finding.value,
                "verdict": one.finding.verdict,
                "change": one.change.value if one.change else None,
                "standing": one.standing,
            }
            for entry in (self.current, *self.alternatives)
            for one in entry.findings
        ]
