"""A policy, with its imports merged in."""

import hashlib
import math
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import date, timedelta
from fractions import Fraction
from pathlib import Path
from typing import Literal

from fairspec.core.brackets import Direction
from fairspec.core.text import fold
from fairspec.diagnostics import Diagnostic, InputError, Span
from fairspec.language.conditions import Condition, Control, comparisons
from fairspec.language.settings import (
    AlternativesSettings,
    Candidate,
    ColumnTerms,
    Data,
    Evidence,
    Group,
    RepairSettings,
    WaiverLimits,
    WaiverTerms,
)
from fairspec.language.wording import Wording
from fairspec.language.words import Word
from fairspec.measure.criteria import AnyLabel, Criterion

Grouping = tuple[Word, ...]
"""The groups that are intersected; empty for a rule about everyone."""

Period = Literal["day", "week", "month", "quarter", "year"]
Side = Literal["above", "below"]

# A waiver that goes this far towards the worst possible value nearly voids its rule: a gap of 5% waived to 43%, or a
# ratio of 80% to 48%. Where no value is the worst, it is one that moves the limit by twice its size: 0.3 to 0.9.
_VOIDING_SHARE = Fraction(2, 5)
_VOIDING_MULTIPLE = 2


@dataclass(frozen=True)
class Per:
    """One finding for each value of the column `name`, or for each `period`, stage or candidate."""

    name: Word
    period: Period | None = None
    last: int | None = None
    kind: Literal["column", "period", "stage", "candidate"] = "column"


@dataclass(frozen=True)
class Rule:
    """`limit` and `direction` are None for a `report` rule. `evidence` is that of the rule's own file."""

    name: Word
    severity: str
    criterion_name: Word
    criterion: Criterion
    direction: Direction | None
    limit: Fraction | None
    groupings: tuple[Grouping, ...]
    where: Condition | None
    evidence: Evidence
    labels: tuple[Word, ...]
    """Those of the argument `label`."""
    span: Span
    reference: bool = False
    side: Side | None = None
    """If given, only the groups on this side of the reference count."""
    strict: bool = False
    """Whether a value that equals the limit misses it."""
    given: tuple[Word, ...] = ()
    adjusting: tuple[Control, ...] = ()
    paired_by: Word | None = None
    splits: tuple[Per, ...] = ()
    """What follows `per`. Each combination gives a finding."""
    depth: int | None = None
    """K in `across any K of [...]`; the one grouping then holds the listed groups."""
    written_limit: Word | None = None

    @property
    def operator(self) -> str | None:
        """The comparison with the limit, as it is written."""
        return self.direction[0] if self.direction and self.strict else self.direction

    @property
    def label(self) -> str | None:
        return _as_one(self.labels)

    @property
    def range(self) -> tuple[float, float]:
        return self.criterion.range_under(self.reference)

    def is_idle_at(self, limit: Word) -> bool:
        """Whether this is a bare `<= 1` or `>= 0`, which no share can break: more likely a slip than a choice."""
        if self.criterion.unit != "share" or limit.endswith("%"):
            return False
        least, greatest = self.range
        return limit.number == (greatest if self.direction == "<=" else least) and limit.number in (0, 1)


@dataclass(frozen=True)
class Prior:
    """`weights` is None for the uniform prior. A prior with no `where` is the default for everyone."""

    weights: dict[Word, Fraction] | None
    where: Condition | None
    span: Span


@dataclass(frozen=True)
class Waiver:
    rule: Word
    terms: WaiverTerms
    span: Span
    written_limit: Word | None

    def covers(self, rule: Rule, grouping: Grouping) -> bool:
        """A limit is for one grouping. Any other waiver that names none is for all of its rule."""
        is_for_all = self.terms.limit is None and not self.terms.across
        return fold(self.rule) == fold(rule.name) and (is_for_all or same_grouping(self.terms.across, grouping))

    def in_force(self, today: date) -> bool:
        """A waiver holds through the day that it names."""
        return today <= self.terms.until

    def nearly_voids(self, rule: Rule) -> bool:
        """Whether this waiver leaves so little of its rule that a finding must say so."""
        if rule.limit is None or self.terms.limit is None:
            return False
        given_up = abs(self.terms.limit - rule.limit)
        least, greatest = rule.range
        worst = greatest if rule.direction == "<=" else least
        if math.isinf(worst):
            return given_up >= _VOIDING_MULTIPLE * abs(rule.limit)
        return given_up >= _VOIDING_SHARE * abs(Fraction(worst) - rule.limit)


@dataclass(frozen=True)
class PolicyFile:
    name: str
    sha256: str
    path: Path


@dataclass
class Policy:
    """`files` starts with the policy's own file. `folder` is where `data.path` is relative to."""

    files: list[PolicyFile] = field(default_factory=list)
    folder: Path = Path()
    data: Data | None = None
    labels: tuple[Word, ...] | None = None
    favourable: tuple[Word, ...] = ()
    utility: dict[Word, Fraction] = field(default_factory=dict)
    groups: dict[Word, Group] = field(default_factory=dict)
    priors: list[Prior] = field(default_factory=list)
    rules: list[Rule] = field(default_factory=list)
    waivers: list[Waiver] = field(default_factory=list)
    repair: RepairSettings = field(default_factory=RepairSettings.model_construct)
    about: dict[Word, Word] = field(default_factory=dict)
    columns: dict[Word, ColumnTerms] = field(default_factory=dict)
    protected: tuple[Word, ...] = ()
    """The names of the groups that no repair may read."""
    waiver_limits: list[WaiverLimits] = field(default_factory=list)
    candidates: dict[Word, Candidate] = field(default_factory=dict)
    stages: dict[Word, Condition] = field(default_factory=dict)
    """Who passes each stage, in order."""
    alternatives: AlternativesSettings = field(default_factory=AlternativesSettings.model_construct)
    wording: Wording = field(default_factory=Wording.model_construct)

    @property
    def name(self) -> str:
        return self.files[0].name

    @property
    def sha256(self) -> str:
        """The hash of the policy's file; with imports, the hash of all the files' hashes."""
        hashes = [file.sha256 for file in self.files]
        return hashlib.sha256("".join(hashes).encode()).hexdigest() if hashes[1:] else hashes[0]

    def locate(self, path: str) -> Path:
        """Return a path written in `data`, which is relative to the file that declares it."""
        found = self.folder / path.replace("\\", "/")
        found = found.relative_to(Path.cwd()) if found.is_relative_to(Path.cwd()) else found
        short = Path(os.path.normpath(found))
        # After a link, `..` leads somewhere else than it seems to.
        return short if short == found or os.path.realpath(short) == os.path.realpath(found) else found

    def inputs(self, data: Path | None) -> list[Path]:
        """Return the paths that no output may replace."""
        found = [*(file.path for file in self.files), *filter(None, [data])]
        if self.data and not self.data.connection:
            written = [self.data.path, *(join.table for join in self.data.join)]
            found += [self.locate(path) for path in written if path]
        return found

    def group(self, name: str) -> Group | None:
        return next((group for known, group in self.groups.items() if fold(known) == fold(name)), None)

    def column(self, name: str) -> ColumnTerms | None:
        return next((terms for known, terms in self.columns.items() if fold(known) == fold(name)), None)

    def columns_behind(self, name: str, header: Iterable[str] = ()) -> set[str]:
        """Return the folded names of all that a group or column is read from, its own name among them.

        A pattern of `probabilities` stands for itself, for its declared values, and for its matches in `header`.
        """
        header = list(header)
        found: set[str] = set()
        waiting = [name]
        while waiting:
            if (current := fold(waiting.pop())) not in found:
                found.add(current)
                if group := self.group(current):
                    waiting += _read_by(group, header)
                if terms := self.column(current):
                    waiting += terms.sum
        return found

    def protected_columns(self, header: Iterable[str] = ()) -> dict[str, Word]:
        """Map the folded name of each column that no repair may read to the protected group that it gives."""
        header = list(header)
        return {column: name for name in reversed(self.protected) for column in self.columns_behind(name, header)}

    def refuse_long_waivers(self, today: date) -> None:
        """Raise `InputError` if a waiver ends further from `today` than some `waivers { max_days }` allows."""
        days = min((limits.max_days for limits in self.waiver_limits if limits.max_days), default=None)
        faults = []
        for waiver in self.waivers:
            if days and (left := (waiver.terms.until - today).days) > days:
                message = f"the waiver of `{waiver.rule}` runs for {left:,} more days, and `max_days` allows {days:,}"
                hint = f"on {today}, `until` may be {today + timedelta(days)} at the latest"
                faults.append(Diagnostic("long-waiver", message, waiver.rule.span, hint))
        if faults:
            raise InputError(*faults)

    def label_of(self, rule: Rule) -> str | None:
        """The label that a rule measures; an `AnyLabel` if several count as one."""
        return _as_one(self.labels_of(rule))

    def labels_of(self, rule: Rule) -> tuple[Word, ...]:
        """Those that the rule names, or else the favourable ones if it is about who gets a decision."""
        criterion = rule.criterion
        is_of_decisions = "label" in type(criterion).model_fields and not criterion.reads_outcomes
        is_favourable = criterion.favourable_by_default or (rule.side and is_of_decisions)
        return rule.labels or (self.favourable if is_favourable else ())

    def waiver_of(self, rule: Rule, grouping: Grouping) -> Waiver | None:
        return next((waiver for waiver in self.waivers if waiver.covers(rule, grouping)), None)

    def limit_of(self, rule: Rule, grouping: Grouping, today: date) -> Fraction | None:
        """The limit in force: a waiver's while it lasts."""
        terms = self._waived(rule, grouping, today)
        return rule.limit if terms is None or terms.limit is None else terms.limit

    def evidence_of(self, rule: Rule, grouping: Grouping, today: date) -> Evidence:
        """The rule's evidence, as a waiver changes it while it lasts."""
        terms = self._waived(rule, grouping, today)
        return rule.evidence.model_copy(update=terms.evidence) if terms else rule.evidence

    def applies(self, rule: Rule, grouping: Grouping, today: date) -> bool:
        """A rule applies unless a waiver that still lasts says otherwise."""
        terms = self._waived(rule, grouping, today)
        return terms is None or terms.applies

    def _waived(self, rule: Rule, grouping: Grouping, today: date) -> WaiverTerms | None:
        waiver = self.waiver_of(rule, grouping)
        return waiver.terms if waiver and waiver.in_force(today) else None


def _read_by(group: Group, header: Iterable[str]) -> list[str]:
    columns: list[str] = [*filter(None, [group.column, group.known])]
    columns += [test.column for condition in group.recode.values() for test in comparisons(condition)]
    if isinstance(group.probabilities, dict):
        columns += group.probabilities.values()
    elif pattern := group.probabilities:
        columns += [pattern, *(pattern.replace("{value}", value) for value in group.values or ())]
        matcher = re.compile(".+".join(map(re.escape, fold(pattern).split("{value}"))))
        columns += [column for column in header if matcher.fullmatch(fold(column))]
    return columns


def _as_one(labels: tuple[Word, ...]) -> str | None:
    return AnyLabel(*labels) if labels[1:] else next(iter(labels), None)


def same_grouping(one: Grouping, other: Grouping) -> bool:
    return set(map(fold, one)) == set(map(fold, other))
