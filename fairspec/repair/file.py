"""The repair file: plain JSON, versioned, with a checksum. docs/repairs.md describes it."""

import hashlib
import json
import re
from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import Field, TypeAdapter, ValidationError, model_validator

from fairspec import registry
from fairspec.core import limits
from fairspec.core.text import fold
from fairspec.diagnostics import InputError, error
from fairspec.methods.deciders import Decider, Input, Stored
from fairspec.methods.tilting import Tiltings
from fairspec.repair.calibration import Calibration, Scale, Scorer
from fairspec.repair.fingerprint import FittedRows
from fairspec.repair.inputs import GroupEntry, GroupsInput, InputEntry, Name, Terms
from fairspec.repair.profile import Profile
from fairspec.repair.versions import upgraded

FORMAT, VERSION = "fairspec-repair", 3


class PolicyEntry(Stored):
    name: str
    sha256: str


class MethodEntry(Stored):
    """The post-processor that found the repair."""

    name: Name
    arguments: dict[str, Any]


class DeciderEntry(Stored):
    """`content` holds the fields of the decider that is supplied as `kind`."""

    kind: Name
    content: dict[str, Any]

    @classmethod
    def of(cls, decider: Decider) -> Self:
        return cls(kind=decider.kind, content=decider.model_dump(mode="json"))

    @cached_property
    def restored(self) -> Decider:
        if self.kind != Tiltings.kind and self.kind not in registry.supplied("deciders"):
            hint = "install the plugin that supplies it through `fairspec_deciders`"
            raise error("unknown-decider", f"this repair decides by `{self.kind[:80]}`, which no plugin has", hint=hint)
        kind = Tiltings if self.kind == Tiltings.kind else registry.find("deciders", self.kind)()
        return kind.model_validate_json(json.dumps(self.content))


class RepairFile(Stored):
    """A fitted fairspec repair."""

    format: Literal["fairspec-repair"]
    version: Literal[3]
    policy: PolicyEntry
    method: MethodEntry
    labels: Annotated[list[Name], Field(min_length=2, max_length=limits.LABELS)]
    scores: dict[str, Name]
    id: Name | None
    count: Name | None
    seed: Annotated[int, Field(ge=0, le=2**53)]
    decimal: Literal[".", ","] | None
    sheet: str | None
    header: list[Name] | None
    zone: Name | None
    """None takes a time's day as it is written, whatever its offset."""
    columns: dict[str, Terms]
    groups: dict[str, GroupEntry]
    inputs: list[InputEntry]
    scale: Scale | None
    calibration: Calibration | None
    decider: DeciderEntry
    reasons: list[Name] = Field(default_factory=list)
    """The columns that hold the model's own reason codes, strongest first."""
    wording: dict[str, Name] = Field(default_factory=dict)
    """The words for an input, or for `scores`, as the reason for a refusal."""
    mean_scores: list[float] | None = None
    """Each label's score, as the decider reads it, for the average fitted person. It changes no decision."""
    profile: Profile | None
    summary: dict[str, Any]
    fitted_rows: FittedRows
    sha256: str
    """The hash of all the other keys, as compact JSON with sorted keys."""

    @cached_property
    def seen(self) -> tuple[Input, ...]:
        """The inputs as a decider knows them."""
        return tuple(entry.input for entry in self.inputs)

    @cached_property
    def scorer(self) -> Scorer:
        lone = self.labels.index(next(iter(self.scores))) if len(self.scores) == 1 else None
        return Scorer(len(self.labels), lone, self.scale, self.calibration)

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        size, lone = len(self.labels), len(self.scores) == 1
        _require(len(set(map(fold, self.labels))) == size, "a label is repeated")
        matched = size == 2 and set(self.scores) < set(self.labels) if lone else set(self.scores) == set(self.labels)
        _require(matched and (lone or self.scale is None), "the scores do not match the labels")
        named = {name for entry in self.inputs if isinstance(entry, GroupsInput) for name in entry.groups}
        _require(named <= self.groups.keys(), "an input does not match the groups")
        bins_j = [len(one.bins) for one in self.seen]
        columns = (entry for entry in self.inputs if not isinstance(entry, GroupsInput))
        _require(all(len(one.shares) == len(one.input.bins) for one in columns), "an input does not match its shares")
        if profile := self.profile:
            _require(profile.label in self.scores, "a profile does not match the scores")
            _require(len(profile.people) == profiled_bins(self.inputs), "a profile does not match the inputs")
        _require(self.mean_scores is None or len(self.mean_scores) == size, "the mean scores do not match the labels")
        _require(self.calibration is not None or self.scale is None, "a risk score has no calibration")
        if self.calibration:
            self.calibration.require_shape(size, 1 if self.scale else size, bins_j)
        self.decider.restored.require_shape(size, bins_j)
        return self


def profiled_bins(inputs: list[InputEntry]) -> int:
    """Scores are profiled within the first input if that is made of groups, so that their mix may change."""
    return len(inputs[0].bins) if inputs and isinstance(inputs[0], GroupsInput) else 1


def _require(holds: bool, problem: str) -> None:
    if not holds:
        raise ValueError(problem)


def sealed(content: dict[str, Any]) -> RepairFile:
    """Validate a new repair's content, and add its checksum."""
    file = RepairFile.model_validate({"format": FORMAT, "version": VERSION, **content, "sha256": ""})
    return file.model_copy(update={"sha256": _checksum(file.model_dump())})


def _checksum(content: dict[str, Any]) -> str:
    def by_value(item: Any) -> Any:  # a JSON tool may rewrite 1.0 as 1
        if isinstance(item, dict):
            return {key: by_value(part) for key, part in item.items()}
        if isinstance(item, list):
            return [by_value(part) for part in item]
        return int(item) if isinstance(item, float) and item.is_integer() else item

    others = by_value({key: value for key, value in content.items() if key != "sha256"})
    return hashlib.sha256(json.dumps(others, sort_keys=True, separators=(",", ":")).encode()).hexdigest()


def dumps(file: RepairFile) -> str:
    """Indent, but keep each list of numbers on one line."""
    content = file.model_dump()
    text = json.dumps(content | {"sha256": _checksum(content)}, indent=2, ensure_ascii=False)
    return re.sub(r"\[\n[-+0-9.e,\s]+\]", lambda found: f"[{' '.join(found[0][1:-1].split())}]", text) + "\n"


def loads(text: bytes, name: str) -> RepairFile:
    try:
        content = TypeAdapter(Any).validate_json(text.removeprefix(b"\xef\xbb\xbf"))
        if not isinstance(content, dict) or content.get("format") != FORMAT:
            raise error("bad-repair", f"{name} is not a fairspec repair file")
        if isinstance(version := content.get("version"), int) and version > VERSION:
            raise error("bad-repair", f"{name} has format version {version}", hint="it needs a newer fairspec")
        file = RepairFile.model_validate(upgraded(content))
    except ValidationError as fault:
        detail = fault.errors()[0]
        if isinstance(cause := detail.get("ctx", {}).get("error"), InputError):
            raise cause from None
        place = ".".join(map(str, detail["loc"]))
        problem = f"{f'`{place[:80]}`: ' if place else ''}{detail['msg'].removeprefix('Value error, ')}"
        raise error("bad-repair", f"{name} is damaged: {problem}", hint="restore it, or fit again") from None
    if file.sha256 != _checksum(content):
        raise error("bad-repair", f"{name} was changed after it was fitted", hint="restore it, or fit again")
    return file
