"""`column NAME { column = OTHER }`: rules in a shared file read a column that only their importer can name."""

from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from dataclasses import replace

from fairspec.core.text import fold
from fairspec.diagnostics import Diagnostic
from fairspec.language.conditions import rewrite
from fairspec.language.policy import Policy, Rule
from fairspec.language.words import Word


def resolve_aliases(policy: Policy, aliases: Mapping[Word, Word]) -> None:
    """Put the policy in the data's own names, which reports and errors then show."""
    by_fold = {fold(name): column for name, column in aliases.items()}

    def own(name: Word) -> Word:
        return by_fold.get(fold(name), name)

    policy.rules = [_renamed(rule, own) for rule in policy.rules]
    for name, group in policy.groups.items():
        if group.quantiles:
            policy.groups[name] = group.model_copy(update={"column": own(group.column)})
    for name, terms in policy.columns.items():
        if terms.sum:
            policy.columns[name] = terms.model_copy(update={"sum": tuple(map(own, terms.sum))})
    # Words for the data's own name come last, so they replace those for its alias.
    for key in ("columns", "units"):
        worded = sorted(getattr(policy.wording, key).items(), key=lambda entry: fold(entry[0]) not in by_fold)
        policy.wording = policy.wording.model_copy(update={key: {own(name): text for name, text in worded}})


def _renamed(rule: Rule, own: Callable[[Word], Word]) -> Rule:
    criterion = rule.criterion
    if isinstance(of := getattr(criterion, "of", None), str):
        criterion = criterion.model_copy(update={"of": str(own(Word(of)))})
    return replace(
        rule,
        criterion=criterion,
        given=tuple(map(own, rule.given)),
        adjusting=tuple(replace(control, column=own(control.column)) for control in rule.adjusting),
        paired_by=own(rule.paired_by) if rule.paired_by else None,
        splits=tuple(replace(per, name=own(per.name)) if per.kind == "column" else per for per in rule.splits),
        where=rewrite(rule.where, lambda test: replace(test, column=own(test.column))) if rule.where else None,
    )


def alias_faults(
    aliases: Mapping[Word, Word], wanted: Sequence[Word], declared: Container[tuple[str, ...]]
) -> Iterator[Diagnostic]:
    """`wanted` are the columns that a shared file left `blank`. They need names once a policy has `data`."""
    for name in wanted if ("data",) in declared else ():
        if ("alias", fold(name)) not in declared:
            hint = f"add `column {name.source} {{ column = COLUMN }}` to your policy"
            yield Diagnostic("unnamed-column", f"the policy must say which column holds `{name}`", name.span, hint)
    for name, own in aliases.items():
        if fold(name) != fold(own) and ("group", fold(name)) in declared:
            yield Diagnostic("declared-twice", f"`{name}` is a group too", name.span, "rename the group")
        if fold(name) != fold(own) and ("column", fold(name)) in declared:
            message = f"`{name}` stands for another column, so its `values` and `unknown` belong to `{own}`"
            yield Diagnostic("declared-twice", message, name.span, "move them into this block")
