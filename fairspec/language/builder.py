"""Statements -> a Policy, with each thing declared once."""

from pathlib import Path

from fairspec import registry
from fairspec.core import limits
from fairspec.core.text import fold
from fairspec.diagnostics import Span, error
from fairspec.language import values
from fairspec.language.conditions import Condition, MethodCall
from fairspec.language.policy import Policy, Prior, Waiver
from fairspec.language.rules import read_rule
from fairspec.language.schema import validate
from fairspec.language.settings import (
    AlternativesSettings,
    Candidate,
    ColumnEntry,
    ColumnTerms,
    Data,
    Evidence,
    Group,
    RepairSettings,
    WaiverLimits,
    WaiverTerms,
)
from fairspec.language.syntax import Statement
from fairspec.language.wording import Wording
from fairspec.language.words import Word


class Builder:
    """`declared` holds what was declared, validly or not, under keys such as ("group", "sex") and ("data",)."""

    def __init__(self) -> None:
        self.policy = Policy()
        self.declared: dict[tuple[str, ...], Span] = {}
        self.aliases: dict[Word, Word] = {}
        self.wanted: list[Word] = []
        """The columns that a shared file leaves to its importer to name."""

    def declare(self, span: Span, what: str, *identity: str) -> None:
        key = (what.split()[0].strip("`"), *map(fold, identity))
        if key in self.declared:
            raise error("declared-twice", f"{what} is declared twice", span, f"the first is at {self.declared[key]}")
        self.declared[key] = span

    def add(self, statement: Statement, path: Path, evidence: Evidence) -> None:
        """Add any statement but an import or `evidence`. `path` and `evidence` are those of its file."""
        policy, span = self.policy, statement.span
        if statement.kind in ("section", "setting"):
            once_in_each_file = statement.parts[0] in ("about", "waivers", "wording")
            self.declare(span, f"`{statement.parts[0]}`", *[span.file] * once_in_each_file)
        match statement.kind, statement.parts:
            case "version", [version] if version != "1":
                raise error("version", f"this fairspec reads language version 1, not {version}", version.span)
            case "section", ["data", entries]:
                policy.data, policy.folder = validate(Data, entries, "`data`", span), path.parent.absolute()
            case "section", ["repair", entries]:
                policy.repair = _repair(entries, span)
            case "section", ["alternatives", entries]:
                policy.alternatives = validate(AlternativesSettings, entries, "`alternatives`", span)
            case "section", ["wording", entries]:
                policy.wording = validate(Wording, entries, "`wording`", span).over(policy.wording)
            case "stages", [stages]:
                self.declare(span, "`stages`")
                policy.stages = _stages(stages)
            case "section", ["waivers", entries]:
                policy.waiver_limits.append(validate(WaiverLimits, entries, "`waivers`", span))
            case "section", ["about", entries]:
                for key, value in entries.items():
                    self._note(key, value, span)
            case "protect", names:
                known = set(map(fold, policy.protected))
                policy.protected += tuple(name for name in values.words(names) if fold(name) not in known)
            case "column", [name, entries]:
                self._column(name, entries, span)
            case "candidate", [name, entries]:
                self.declare(name.span, f"candidate `{name}`", name)
                policy.candidates[name] = validate(Candidate, entries, f"candidate `{name}`", span)
            case "setting", ["labels", value]:
                if not 2 <= len(labels := values.words(value)) <= limits.LABELS:
                    raise ValueError(f"a policy has from 2 to {limits.LABELS} labels")
                policy.labels = labels
            case "setting", ["favourable", value]:
                policy.favourable = values.one_or_more(value)
            case "setting", ["utility", value]:
                policy.utility = values.weights(value)
            case "group", [name, entries]:
                self.declare(name.span, f"group `{name}`", name)
                policy.groups[name] = validate(Group, {"column": name} | (entries or {}), f"group `{name}`", span)
            case "prior", [value, where]:
                self.declare(span, "this prior", str(where))
                policy.priors.append(_prior(value, where, span))
            case "rule", [_, name, *_]:
                self.declare(name.span, f"rule `{name}`", name)
                policy.rules.append(read_rule(statement, evidence))
            case "waiver", [name, entries]:
                terms = validate(WaiverTerms, entries, "a waiver", span)
                self.declare(name.span, f"waiver of `{name}`", name, *sorted(map(fold, terms.across)))
                policy.waivers.append(Waiver(name, terms, span, entries.get("limit")))

    def _column(self, name: Word, entries: dict[Word, object], span: Span) -> None:
        """`values` and `unknown` are those of the data's column, whatever rules call it."""
        entry = validate(ColumnEntry, entries, f"column `{name}`", span)
        terms = {key: getattr(entry, key) for key in entry.model_fields_set - {"column"}}
        if entry.column and entry.column.is_keyword("blank"):
            if terms:
                raise ValueError(f"a column that is left `blank` has no `{min(terms)}`")
            self.wanted.append(name)
            return
        if entry.column or entry.sum:
            self.declare(name.span or span, f"alias `{name}`", name)
        if entry.column:
            self.aliases[name] = entry.column
        if terms or not entry.column:
            own = entry.column or name
            self.declare(own.span or span, f"column `{own}`", own)
            self.policy.columns[own] = ColumnTerms.model_construct(None, **terms)

    def _note(self, key: Word, value: object, span: Span) -> None:
        """Add an entry of `about`. One that is `blank` stays empty unless another file fills it in."""
        if not isinstance(value, Word):
            raise error("bad-value", f"`{key}`: expected a name, a number, a date or quoted text", key.span)
        known = next((other for other in self.policy.about if fold(other) == fold(key)), key)
        if value.is_keyword("blank"):
            self.policy.about.setdefault(known, Word(""))
        else:
            self.declare(key.span or span, f"key `{key}` of `about`", key)
            self.policy.about[known] = value


def _stages(stages: dict[Word, Condition]) -> dict[Word, Condition]:
    if not 0 < len(values.words(list(stages))) <= limits.LABELS:
        raise ValueError(f"there are 1 to {limits.LABELS} stages, as in {{ screen = result == pass }}")
    for name in stages:
        if fold(name) == "overall":
            raise error("bad-value", "`overall` stands for all the stages together", name.span, "rename this stage")
    return stages


def _repair(entries: dict[Word, object], span: Span) -> RepairSettings:
    repair = validate(RepairSettings, entries, "`repair`", span)
    update: dict[str, object] = {}
    if "backend" in entries:
        update["backend"] = _as_registered(repair.backend, "backends")
    if method := entries.get(Word("method")):
        update["method"] = _as_registered(repair.method, "postprocessors")
    if isinstance(method, MethodCall):
        update["arguments"] = {key: values.plain(value) for key, value in method.arguments.items()}
    return repair.model_copy(update=update)


def _as_registered(name: Word, kind: registry.Kind) -> Word:
    """`HiGHS` is `highs`."""
    spelled = next((known for known in registry.supplied(kind) if fold(known) == fold(name)), name)
    return Word(spelled, name.kind, name.span)


def _prior(value: Word | dict[Word, Word], where: Condition | None, span: Span) -> Prior:
    if isinstance(value, Word):
        if value != "uniform":
            raise error("bad-value", "a prior is `uniform`, or shares such as { high = 1 }", value.span)
        return Prior(None, where, span)
    shares = {label: values.share(share) for label, share in value.items()}
    if sum(shares.values()) != 1:
        raise ValueError(f"a prior's shares sum to 1, and these sum to {float(sum(shares.values())):g}")
    return Prior(shares, where, span)
