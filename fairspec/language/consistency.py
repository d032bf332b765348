"""The checks that need a whole policy but no data: that its names refer to something."""

from collections.abc import Iterable, Iterator

from fairspec import registry
from fairspec.core.text import fold
from fairspec.diagnostics import Diagnostic, Span, listing, suggest
from fairspec.language.bounds import unit_faults
from fairspec.language.conditions import ORDERINGS, Chain, comparisons
from fairspec.language.policy import Policy, Rule
from fairspec.language.rules import unsupported
from fairspec.language.settings import Data
from fairspec.language.waivers import unlisted_owners, waiver_faults
from fairspec.language.words import Word

Declared = set[tuple[str, ...]]


def inconsistencies(policy: Policy, declared: Declared | None) -> Iterator[Diagnostic]:
    """`declared` holds what was declared, validly or not, such as ("group", "sex") and ("data",).

    It is None if some statement could not be read: then nothing is reported as missing.
    """
    if policy.labels is not None:
        for label in named_labels(policy):
            yield from _unknown("label", label, policy.labels)
    yield from _unknown("backend", policy.repair.backend, registry.supplied("backends"))
    if "method" in policy.repair.model_fields_set:
        yield from _unknown("method", policy.repair.method, registry.supplied("postprocessors"))
    yield from _unknown_values(policy)
    for group in policy.groups.values():
        if group.reference and group.declared_values is not None:
            yield from _unknown("value", group.reference, group.declared_values)
    yield from _protected_inputs(policy)
    yield from _sum_faults(policy)
    yield from unlisted_owners(policy)
    for name in policy.wording.statistics:
        yield from _unknown("criterion", name, registry.supplied("criteria"))
    if declared is None:
        return
    for name in policy.protected:
        yield from _unknown_group(name, policy, declared)
    if not any(key[0] == "rule" for key in declared):
        hint = "add one, such as `require equal_opportunity: tpr_gap <= 5% across sex`"
        yield Diagnostic("no-rule", "this policy has no rule, so it checks nothing", Span(policy.name, 1, 1, 1), hint)
    for rule in policy.rules:
        yield from _rule_faults(rule, policy, declared)
    rules = {fold(rule.name): rule for rule in policy.rules}
    for waiver in policy.waivers:
        if fold(waiver.rule) in rules:
            yield from waiver_faults(waiver, rules[fold(waiver.rule)], policy)
        elif ("rule", fold(waiver.rule)) not in declared:
            yield from _unknown("rule", waiver.rule, [rule.name for rule in policy.rules])
    for name in policy.wording.rules:
        if ("rule", fold(name)) not in declared:
            yield from _unknown("rule", name, [rule.name for rule in policy.rules])


def named_labels(policy: Policy) -> Iterator[Word]:
    """Every label that the policy mentions."""
    yield from policy.favourable
    yield from policy.utility
    yield from (label for rule in policy.rules for label in rule.labels)
    for prior in policy.priors:
        yield from prior.weights or ()
    for block in filter(None, [policy.data, *policy.candidates.values()]):
        for _, source in block:
            if isinstance(source, dict):
                yield from source
            elif isinstance(source, Chain):
                yield from source.labels


def _unknown(what: str, name: Word, known: Iterable[str]) -> Iterator[Diagnostic]:
    known = list(known)
    if fold(name) not in map(fold, known):
        yield Diagnostic(f"unknown-{what}", f"no {what} is named `{name}`", name.span, suggest(name, known))


def _unknown_values(policy: Policy) -> Iterator[Diagnostic]:
    conditions = [rule.where for rule in policy.rules] + [prior.where for prior in policy.priors]
    conditions += [*policy.stages.values(), policy.data.where if policy.data else None]
    for test in (test for condition in filter(None, conditions) for test in comparisons(condition)):
        group = policy.group(test.column)
        terms = group or policy.column(test.column)
        reads_its_own_name = group is None or fold(group.column) == fold(test.column)
        if terms and terms.values is not None and reads_its_own_name and test.operator not in ORDERINGS:
            known = [*terms.values, *terms.unknown, *(group.recode if group else ())]
            for value in test.values:
                if not value.is_keyword("blank"):
                    yield from _unknown("value", value, known)


def _sum_faults(policy: Policy) -> Iterator[Diagnostic]:
    for name, terms in policy.columns.items():
        for at, part in enumerate(terms.sum):
            if (inner := policy.column(part)) and inner.sum:
                hint = "list the data's own columns" if fold(part) != fold(name) else "give the sum a name of its own"
                yield Diagnostic("bad-value", f"`{part}` is a sum, so it cannot be part of one", part.span, hint)
            elif fold(part) in map(fold, terms.sum[:at]):
                yield Diagnostic("declared-twice", f"`{part}` is added twice in `{name}`", part.span)


def _protected_inputs(policy: Policy) -> Iterator[Diagnostic]:
    seen = {name: policy.columns_behind(name) for name in policy.repair.sees or ()}
    protected = policy.protected_columns(column for columns in seen.values() for column in columns)
    for name, columns in seen.items():
        if shared := columns & protected.keys():
            group = protected[min(shared)]
            reason = "is protected" if fold(name) == fold(group) else f"reads the protected group `{group}`"
            message = f"`{name}` {reason}, so no repair may see it"
            yield Diagnostic("protected", message, name.span, f"take it out of `sees`; `protect` is at {group.span}")


def _is_complete(declared: Declared) -> bool:
    """A file with no `data` is there to be imported, and may leave its groups and `favourable` to the importer."""
    return ("data",) in declared


def _unknown_group(name: Word, policy: Policy, declared: Declared) -> Iterator[Diagnostic]:
    if ("group", fold(name)) not in declared:
        hint = suggest(name, policy.groups)
        if _is_complete(declared) or hint.startswith("did"):
            hint = hint if hint.startswith("did") else f"declare it with `group {name.source}`"
            yield Diagnostic("unknown-group", f"no group is named `{name}`", name.span, hint)


def _self_comparisons(rule: Rule, policy: Policy) -> Iterator[Diagnostic]:
    """Within one value of the compared group there is nobody to compare with."""
    splits = [("given", name) for name in rule.given]
    splits += [("adjusting for", control.column) for control in rule.adjusting]
    if rule.paired_by:
        splits.append(("paired by", rule.paired_by))
    if rule.criterion.grouped:
        splits += [("per", per.name) for per in rule.splits if per.kind == "column"]
    for compared in (grouping[0] for grouping in rule.groupings if len(grouping) == 1):
        group = policy.group(compared)
        same = {fold(compared), fold(group.column if group and not group.recode else compared)}
        for clause, name in splits:
            if fold(name) in same:
                message = f"`{clause} {name.source}` sets the groups of `{compared}` apart, so none is compared"
                yield Diagnostic("bad-grouping", message, name.span, f"take `{name}` out of `{clause}`")


def _rule_faults(rule: Rule, policy: Policy, declared: Declared) -> Iterator[Diagnostic]:
    yield from _self_comparisons(rule, policy)
    yield from _split_faults(rule, policy)
    yield from _group_faults(rule, policy, declared)
    if policy.data:
        yield from _data_faults(rule, policy, policy.data)
    if rule.written_limit:
        yield from unit_faults(rule, rule.written_limit)
    if rule.side and policy.data and _lacks_its_label(rule, policy):
        message = f"a group that is {rule.side} the reference for one label can be on its other side for another"
        hint = f"name the label, as in `{rule.criterion_name}(label = LABEL)`"
        yield Diagnostic("no-label", message, rule.criterion_name.span, hint)


def _group_faults(rule: Rule, policy: Policy, declared: Declared) -> Iterator[Diagnostic]:
    for name in (name for grouping in rule.groupings for name in grouping):
        yield from _unknown_group(name, policy, declared)
        if group := policy.group(name):
            if rule.reference and group.reference is None and _is_complete(declared):
                message = f"`{rule.name}` compares against a reference, and group `{name}` declares none"
                yield Diagnostic(
                    "no-reference", message, name.span, f"add `reference = VALUE` to `group {name.source}`"
                )
            if group.probabilities and not rule.criterion.supports("probabilities"):
                yield unsupported(rule.criterion_name, "a group that is given by `probabilities`", name.span)


def _data_faults(rule: Rule, policy: Policy, data: Data) -> Iterator[Diagnostic]:
    """Check that `data` names the columns that a rule needs."""
    if data.time is None:
        hint = "add `time = COLUMN` to `data`"
        for per in rule.splits:
            if per.period:
                message = f"`per {per.period}` needs the time of each decision"
                column = f'write `per "{per.period}"` for a column of that name'
                yield Diagnostic("no-time", message, per.name.span, f"{hint}, or {column}")
        if rule.evidence.max_age:
            yield Diagnostic("no-time", "`max_age` needs the time of each decision", rule.span, hint)
    # With scores and no outcomes, `fit` can still enforce the rule.
    if rule.criterion.reads_outcomes and not (data.outcome or data.scores or data.is_totals):
        waivers = [policy.waiver_of(rule, grouping) for grouping in rule.groupings]
        if any(waiver is None or waiver.terms.applies for waiver in waivers):
            yield no_outcome(rule)


def _lacks_its_label(rule: Rule, policy: Policy) -> bool:
    criterion = rule.criterion
    if "label" not in type(criterion).model_fields or criterion.same_for_both_labels:
        return False
    return not (policy.labels_of(rule) or any(per.kind == "stage" for per in rule.splits))


def _split_faults(rule: Rule, policy: Policy) -> Iterator[Diagnostic]:
    by_kind = {per.kind: per.name for per in rule.splits}
    if "stage" in by_kind and "candidate" in by_kind:
        message = "stages and candidates each give the decisions, so `per` takes one of them"
        yield Diagnostic("bad-grouping", message, by_kind["candidate"].span, "give each a rule of its own")
    for name in policy.candidates if "candidate" in by_kind else ():
        if fold(name) == "current":
            message = "under `per candidate`, `current` stands for the model in `data`"
            yield Diagnostic("declared-twice", message, name.span, "rename this candidate")


def no_outcome(rule: Rule) -> Diagnostic:
    message = f"`{rule.criterion_name}` needs outcomes, and `data` names none"
    hint = "add `outcome = COLUMN` to `data`; if there are none yet, add a waiver with `applies = false`"
    return Diagnostic("no-outcome", message, rule.criterion_name.span, hint)


def no_favourable(rule: Rule, labels: Iterable[str]) -> Diagnostic:
    message = f"`{rule.criterion_name}` needs to know which label is favourable"
    hint = f"add `favourable = LABEL`, or `(label = LABEL)` to the rule; the labels are {listing(labels)}"
    return Diagnostic("no-favourable", message, rule.criterion_name.span, hint)
