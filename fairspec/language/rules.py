"""A rule statement -> a Rule, by what its criterion declares."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import Any, cast, get_args

from fairspec import registry
from fairspec.core.text import fold
from fairspec.diagnostics import Diagnostic, InputError, Span, error, suggest
from fairspec.language.bounds import DIRECTIONS, bound_faults, limit_faults, side_faults
from fairspec.language.conditions import Transform
from fairspec.language.policy import Grouping, Per, Period, Rule, Side
from fairspec.language.schema import validate
from fairspec.language.settings import Evidence
from fairspec.language.syntax import Statement, Subgroups
from fairspec.language.values import one_or_more, plain, whole, word
from fairspec.language.words import Word, span_of
from fairspec.measure.criteria import AnyLabel, Clause, Criterion

_MOST_PERIODS = 10_000
_ALSO_CALLED = {
    "impact_ratio": "air|(?:adverse|disparate)_impact(?:_ratio)?|four_fifths",
    "selection_gap": "(?:demographic|statistical)_parity(?:_difference)?",
    "tpr_gap": "equal_opportunity(?:_difference)?",
    "odds_gap": "equali[sz]ed_odds(?:_difference)?",
    "tpr": "sensitivity|recall|true_positive_rate",
    "tnr": "specificity|true_negative_rate",
    "fpr": "false_positive_rate",
    "fnr": "false_negative_rate",
    "precision": "ppv",
    "auc": "auroc|roc_auc|c_statistic",
    "calibration_error": "ece",
    "absolute_error": "mae|mean_absolute_error",
}


def read_rule(statement: Statement, evidence: Evidence) -> Rule:
    severity, name, criterion_name, arguments, bound, across, against, alike, per, where = statement.parts
    kind = _kind(criterion_name)
    faults = list(bound_faults(severity, criterion_name, kind, bound))
    subgroups = across if isinstance(across, Subgroups) else None
    operator, limit = bound or (None, None)
    comparing = against[0] if against else None
    likening, *controls = alike or [None]
    try:
        labels, criterion = _criterion(criterion_name, kind, arguments or {})
        rule = Rule(
            name=name,
            severity=str(severity),
            criterion_name=criterion_name,
            criterion=criterion,
            direction=DIRECTIONS.get(operator) if operator else None,
            strict=operator in ("<", ">"),
            limit=limit.number if limit else None,
            written_limit=limit,
            groupings=(tuple(subgroups.groups),) if subgroups else across or ((),),
            depth=_depth(subgroups) if subgroups else None,
            reference=bool(comparing),
            side=cast(Side, str(comparing)) if comparing in get_args(Side) else None,
            given=tuple(controls) if likening == "given" else (),
            adjusting=tuple(controls) if likening == "adjusting" else (),
            paired_by=word(controls[0]) if likening == "paired" else None,
            splits=tuple(_per(*split) for split in per[1:]) if per else (),
            where=where,
            evidence=evidence,
            labels=labels,
            span=name.span or statement.span,
        )
    except InputError as fault:
        raise InputError(*faults, *fault.diagnostics) from None
    if limit and not faults:
        faults += list(side_faults(rule)) or limit_faults(rule, limit)
    faults += _grouping_faults(rule)
    faults += _control_faults(rule)
    faults += _split_faults(rule.splits)
    clauses: list[tuple[Clause, Word | None]] = [
        ("any", subgroups.keyword if subgroups else None),
        ("against reference", comparing),
        ("one side", comparing if rule.side and criterion.supports("against reference") else None),
        ("given", likening if rule.given else None),
        ("adjusting for", likening if rule.adjusting else None),
        ("paired by", likening if rule.paired_by else None),
        ("sequential", criterion_name if evidence.sequential else None),
    ]
    for clause, place in clauses:
        if place and not criterion.supports(clause):
            written = f"{place} reference" if place is comparing else clause
            faults.append(unsupported(criterion_name, f"`{written}`", place.span, _instead(rule, clause)))
    if faults:
        raise InputError(*faults)
    return rule


def with_declared_splits(rule: Rule, declared: Collection[tuple[str, ...]]) -> Rule:
    """`per stage` and `per candidate` name columns, unless the policy declares stages or candidates."""
    statements = {key[0] for key in declared}

    def meant(per: Per) -> Per:
        if per.name.is_keyword("stage") and "stages" in statements:
            return replace(per, kind="stage")
        if per.name.is_keyword("candidate") and "candidate" in statements:
            return replace(per, kind="candidate")
        return per

    return replace(rule, splits=tuple(map(meant, rule.splits)))


def unsupported(criterion_name: Word, what: str, span: Span | None, hint: str | None = None) -> Diagnostic:
    return Diagnostic("unsupported", f"`{criterion_name}` cannot be measured with {what}", span, hint)


def _instead(rule: Rule, clause: Clause) -> str | None:
    if clause == "sequential":
        return "move the rule to a file whose `evidence` is not sequential"
    if rule.criterion.comparison == "level":
        return f"a level compares no groups: use `{rule.criterion_name}_gap` or `{rule.criterion_name}_ratio`"
    if clause == "one side":
        return "write `against reference`, which looks on both sides"
    return "use `per`, which gives a finding for each value" if clause == "given" else None


def _kind(name: Word) -> type[Criterion]:
    known = registry.supplied("criteria")
    if name not in known:
        hint = suggest(_in_our_words(name), known)
        raise error("unknown-criterion", f"no criterion is named `{name}`", name.span, hint)
    return cast(type[Criterion], known[name][1])


def _in_our_words(name: str) -> str:
    """`sensitivity_gap` is `tpr_gap`."""
    text = f"_{fold(name).replace('-', '_')}_"
    for ours, others in _ALSO_CALLED.items():
        text = re.sub(f"_(?:{others})_", f"_{ours}_", text)
    return text.strip("_")


def _criterion(name: Word, kind: type[Criterion], arguments: dict[Word, Any]) -> tuple[tuple[Word, ...], Criterion]:
    """Return the labels that the arguments name, and the criterion. `label` and `of` stay text, even as numerals."""
    labels: tuple[Word, ...] = ()
    values = {}
    for key, value in arguments.items():
        try:
            if key == "label":
                labels = one_or_more(value)
                values[key] = str(AnyLabel(*labels))
            else:
                values[key] = str(value) if key == "of" and isinstance(value, Word) else plain(value)
        except ValueError as fault:
            raise error("bad-value", f"`{key}`: {fault}", span_of(value) or key.span) from None
    return labels, validate(kind, values, f"`{name}`", name.span)


def _count(value: Word, what: str, most: int) -> int:
    try:
        return whole(1, most)(value)
    except ValueError as fault:
        raise error("bad-value", f"`{what}`: {fault}", value.span) from None


def _depth(subgroups: Subgroups) -> int:
    if not [word(name) for name in subgroups.groups]:
        raise error("bad-grouping", "this list of groups is empty", subgroups.keyword.span)
    return _count(subgroups.depth, "any", len(subgroups.groups))


def _per(name: Word, last: Word | None, count: Word | None) -> Per:
    periods = get_args(Period)
    if name.kind == "name" and name in periods:
        return Per(name, cast(Period, str(name)), _count(count, "last", _MOST_PERIODS) if count else None, "period")
    if last:
        raise error("bad-value", f"`last` needs a period, and `{name}` is a column", name.span, suggest(name, periods))
    return Per(word(name))


def _grouping_faults(rule: Rule) -> Iterator[Diagnostic]:
    name, first = rule.criterion_name, rule.groupings[0]
    if not first and (rule.criterion.grouped or rule.reference):
        yield Diagnostic("bad-grouping", f"`{name}` compares groups", name.span, "add `across` and a group")
    elif first and not (rule.criterion.grouped or rule.criterion.supports("across")):
        message = f"`{name}` is about everyone, so it takes no `across`"
        yield Diagnostic("bad-grouping", message, first[0].span, "use `where` for some of the people")
    if rule.depth and rule.reference:
        yield Diagnostic("bad-grouping", "`any` compares with everyone, so it takes no reference", name.span)
    yield from _listed_twice(rule.groupings)


def _control_faults(rule: Rule) -> Iterator[Diagnostic]:
    """Check `given`, `adjusting for` and `paired by`."""
    name = rule.criterion_name
    yield from _listed_twice([(column,) for column in rule.given])
    for transform in (None, *get_args(Transform)):
        yield from _listed_twice([(one.column,) for one in rule.adjusting if one.transform == transform])
    if rule.depth and (rule.adjusting or rule.paired_by):
        clause = "adjusting for" if rule.adjusting else "paired by"
        yield Diagnostic("bad-grouping", f"`any` takes no `{clause}`", name.span, "list the groupings after `across`")
    elif rule.adjusting and not rule.reference and rule.criterion.grouped:
        message = "`adjusting for` sets each group's figure beside the one expected of the reference"
        yield Diagnostic("no-reference", message, name.span, "add `against reference` before it")
    if getattr(rule.criterion, "needs_pairs", False) and not rule.paired_by:
        hint = "add `paired by COLUMN`, naming the column that says which rows are one case"
        yield Diagnostic("bad-grouping", f"`{name}` compares the rows of one case", name.span, hint)


def _split_faults(splits: Sequence[Per]) -> Iterator[Diagnostic]:
    yield from _listed_twice([(per.name,) for per in splits if not per.period])
    for per in [per for per in splits if per.period][1:]:
        yield Diagnostic("bad-grouping", "`per` takes one period", per.name.span, "give this one a rule of its own")


def _listed_twice(groupings: Sequence[Grouping]) -> Iterator[Diagnostic]:
    seen = set()
    for grouping in groupings:
        names = frozenset(map(fold, grouping))
        if names in seen or len(names) < len(grouping):
            yield Diagnostic("declared-twice", f"`{grouping[-1]}` is listed twice", grouping[-1].span)
        seen.add(names)
