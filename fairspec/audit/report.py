"""What a check found. The field names are the keys of the JSON report."""

import math
import os
from dataclasses import dataclass, field, is_dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any, Literal

from fairspec.core.brackets import Verdict, worst
from fairspec.core.files import save_text
from fairspec.documents.model import Document
from fairspec.documents.results import Result
from fairspec.guards import Concern
from fairspec.language.policy import Policy
from fairspec.measure.measurement import GroupRate, Pair
from fairspec.reports.formats import format_for
from fairspec.reports.frames import records

SCHEMA = 1


@dataclass(frozen=True)
class LeftOut:
    reason: str
    rows: int
    people: float


@dataclass(frozen=True)
class Account:
    """`read` rows are the `used` ones and those `left_out`. `people` is how many the used rows stand for."""

    read: int
    used: int
    people: float
    left_out: tuple[LeftOut, ...]


@dataclass(frozen=True)
class RoundedAccount(Account):
    """A stage's account, where the exact one would tell how many people of a hidden group reached the stage."""

    rounded_to: int


@dataclass(frozen=True)
class Note:
    """One fact about a finding. `code` is its kind or its guard's name; `message` and `fix` are whole sentences."""

    code: str
    message: str
    fix: str | None = None
    groups: tuple[str, ...] = ()

    @classmethod
    def of(cls, concern: Concern) -> "Note":
        message, fix = (f"{clause[0].upper()}{clause[1:]}." for clause in (concern.message, concern.hint))
        return cls(concern.guard.name, message, fix)


@dataclass(frozen=True)
class Place:
    file: str
    line: int
    column: int


@dataclass(frozen=True)
class WaiverNote:
    """`rule_limit` is the limit that holds without the waiver."""

    limit: float
    rule_limit: float
    until: str
    owner: str
    reason: str
    expired: bool
    nearly_voids: bool = False
    """Whether the waived limit leaves little of the rule."""
    applies: bool = True
    exclude_below: float | None = None
    max_unknown: float | None = None


@dataclass(frozen=True)
class DecisionNote:
    """The stage or the candidate that a finding judges. `definition` is policy text."""

    kind: Literal["stage", "candidate"]
    name: str
    definition: str
    position: int
    overall: bool = False
    """Whether it is all the stages together."""
    against: str | None = None
    ratios: dict[str, float] = field(default_factory=dict)
    """Each group's pass rate over that of the group `against`, which is the same at every stage."""
    shares: dict[str, float] = field(default_factory=dict)
    """This stage's share of each group's overall ratio. It is negative if the stage works the other way."""


@dataclass(frozen=True)
class Finding:
    """One rule across one grouping. A `report` rule has no `direction`, `limit` or `verdict`."""

    rule: str
    severity: str
    criterion: str
    label: str | None
    arguments: dict[str, Any]
    """The criterion's other arguments, as far as the rule gives them."""
    across: tuple[str, ...]
    where: str | None
    direction: str | None
    limit: float | None
    verdict: Verdict | None
    lower: float
    upper: float
    interval: tuple[float, float]
    interval_level: float
    confidence: float | None
    """The level at which the interval was judged; None if the bracket was."""
    noise_floor: float | None
    more_people: int | None
    """About how many more people would settle a finding that sampling error leaves undecided."""
    explanation: tuple[str, ...]
    rates: tuple[GroupRate, ...]
    excluded: tuple[str, ...]
    empty: tuple[str, ...]
    rows: Account
    waiver: WaiverNote | None
    source: Place
    details: dict[str, Any] = field(default_factory=dict)
    unit: str = "share"
    comparison: str | None = None
    """`level`, `gap` or `ratio`; None for a criterion that reads the whole table."""
    reference: str | None = None
    given: tuple[str, ...] = ()
    per: str | None = None
    """This finding's value or period of `per_name`."""
    per_name: str | None = None
    per_period: bool = False
    last: int | None = None
    """N in `per month last N`."""
    depth: int | None = None
    """K in `across any K of`."""
    sequential: bool = False
    p_value: float | None = None
    """The chance of so large a difference if no groups differed, allowing for every pair and label."""
    estimates: dict[str, Any] | None = None
    subgroups: tuple[Any, ...] = ()
    parts: dict[str, str] = field(default_factory=dict)
    """This finding's value for each name after `per`."""
    value: float | None = None
    """The value among the groups that were measured."""
    observed: Verdict | None = None
    """Whether `value` itself meets the limit, before sampling error and `concerns`."""
    concerns: tuple[Note, ...] = ()
    """Everything that stands in the way of a pass, other than the value."""
    remarks: tuple[Note, ...] = ()
    """What else a reader should know. None of it changes the verdict."""
    pair: Pair | None = None
    """The groups that set `value`."""
    term: str = ""
    """The field's own name for the statistic."""
    strict: bool = False
    side: str | None = None
    adjusting: tuple[str, ...] = ()
    paired_by: str | None = None
    decision: DecisionNote | None = None
    applies: bool = True
    """A rule that is not applicable here has no verdict."""
    census: bool = False
    """Whether the data is everyone, and so has no sampling error."""
    min_size: int = 0
    hide_below: int = 0
    summary: str = ""
    """One plain sentence: who, compared with whom, what happened and by how much. Then the limit."""

    @property
    def excess(self) -> float:
        """How far `value` is past the limit; 0 if it is within."""
        if self.value is None or self.limit is None:
            return 0.0
        return max(0.0, self.value - self.limit if self.direction == "<=" else self.limit - self.value)


@dataclass(frozen=True, repr=False)
class Report(Result):
    """`policy`, `data` and `repair` name and hash what was checked."""

    findings: tuple[Finding, ...]
    rows: Account
    where: str | None
    medians: dict[str, float]
    today: str
    policy: dict[str, Any]
    data: dict[str, Any]
    repair: dict[str, Any] | None
    versions: dict[str, Any]
    about: dict[str, str] = field(default_factory=dict)
    derivation: dict[str, str] = field(default_factory=dict)
    """How outcomes, decisions and groups were derived from columns, as policy text by what it is of."""
    accepted: tuple[str, ...] = ()
    """The guards that the policy switches off."""
    wording: dict[str, Any] = field(default_factory=dict)
    """The policy's own words for its people, rules and figures."""

    @property
    def verdict(self) -> Verdict:
        """The worst verdict of the `require` rules."""
        return worst(f.verdict for f in self.findings if f.severity == "require" and f.verdict)

    def to_dict(self) -> dict[str, Any]:
        return {"schema": SCHEMA, "verdict": self.verdict, **plain(self)}

    def document(self) -> Document:
        from fairspec.reports.page import document

        return document([self.to_dict()])

    def records(self) -> list[dict[str, Any]]:
        """Return a row for each group's figure in each finding."""
        return records(self.to_dict())

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the report in the format that the path's suffix names, as `fairspec check -o` does."""
        save_text(Path(path), format_for(Path(path)).render([self.to_dict()]))

    def __str__(self) -> str:
        from fairspec.reports.renderers import for_terminal

        return for_terminal([self.to_dict()]).rstrip("\n")

    def __bool__(self) -> bool:
        """So that `assert fairspec.check(…)` cannot pass a failing model."""
        return self.verdict == "pass"


def plain(value: Any) -> Any:
    """Return the value in JSON's own types. A bound that is infinite becomes null."""
    if value is None or type(value) in (str, int, bool):
        return value
    if type(value) is float:
        return value if math.isfinite(value) else None
    if is_dataclass(value):
        value = vars(value)
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, str):
        return str(value)
    value = value.item() if hasattr(value, "item") else value
    return plain(float(value)) if isinstance(value, float) else value


def derivation(policy: Policy) -> dict[str, str]:
    keys = "prediction", "outcome", "scores", "count", "total", "weight", "id", "time", "outcome_delay"
    found = {key: _spelled(value) for key in keys if (value := getattr(policy.data, key, None))}
    found |= {f"stage {name}": str(condition) for name, condition in policy.stages.items()}
    if policy.favourable:
        found["favourable"] = " or ".join(policy.favourable)
    for kind, declarations in (("group", policy.groups), ("column", policy.columns)):
        for name, terms in declarations.items():
            given = {key: value for key, value in terms if key in terms.model_fields_set and value != name}
            found |= {f"{kind} {name}": _spelled(given)} if given else {}
    return found


def _spelled(value: object) -> str:
    if isinstance(value, dict):
        return f"{{ {', '.join(f'{key} = {_spelled(item)}' for key, item in value.items())} }}"
    if isinstance(value, tuple):
        return f"[{', '.join(map(_spelled, value))}]"
    return f"{float(value):.12g}" if isinstance(value, Fraction) else str(value)
