"""How a draft reads the decision: as a column's values, a cut-off on a score, the highest score, or counts."""

import re
from dataclasses import dataclass

from fairspec.core import limits
from fairspec.core.text import fold
from fairspec.diagnostics import error, listing, suggest
from fairspec.language.syntax import parse_condition
from fairspec.language.words import quote, spell
from fairspec.starter.roles import SCORES, Roles
from fairspec.starter.survey import Contents, Survey


@dataclass(frozen=True)
class Decision:
    """`entries` are those of `data`, and `read` the columns that they name."""

    entries: dict[str, str]
    read: list[Contents]
    labels: list[str]
    favourable: list[str]
    is_guess: bool = False


def decision_of(roles: Roles, survey: Survey) -> Decision:
    assert roles.decision
    if roles.has_scores:
        return _highest_score(roles.decision, roles, survey)
    column = survey.column(roles.decision)
    if roles.total:
        return _counts(column, survey.column(roles.total), roles)
    # A label such as `>50K` is no comparison.
    comparisons = [text for text in roles.favourable if text.startswith(("<", ">")) and not column.value(text)]
    if column.thirds or comparisons:
        return _cut_off(column, roles)
    if not 2 <= len(column.values) <= limits.LABELS:
        message = f"a decision has 2 to {limits.LABELS} values, and `{column.name}` holds {column}"
        raise error("bad-value", message, hint="name another column with `--decision`")
    return Decision({"prediction": spell(column.name)}, [column], column.values, _favourable(roles, column.values))


def _highest_score(pattern: str, roles: Roles, survey: Survey) -> Decision:
    matcher = re.compile("(.+)".join(map(re.escape, pattern.split(SCORES, 1))), re.IGNORECASE)
    labels = {found[0]: found[1] for name in survey.names if (found := matcher.fullmatch(name))}
    if len(labels) < 2:
        message = f"`{pattern}` needs a column for each label, and matches {listing(labels)}"
        raise error("unknown-column", message, hint=f"the columns are {listing(survey.names, 14)}")
    entries = {"scores": quote(pattern), "prediction": "argmax(scores)"}
    names = list(labels.values())
    return Decision(entries, survey.columns(labels), names, _favourable(roles, names))


def _counts(selected: Contents, everyone: Contents, roles: Roles) -> Decision:
    labels = [selected.name, "other"]
    name = spell(selected.name)
    entries = {"count": f"{{ {name} = {name} }}", "total": spell(everyone.name)}
    return Decision(entries, [selected, everyone], labels, _favourable(roles, labels))


def _cut_off(score: Contents, roles: Roles) -> Decision:
    name = spell(score.name)
    if not roles.favourable:
        entries = {"prediction": f"above if {name} > median else below"}
        return Decision(entries, [score], ["above", "below"], [], is_guess=True)
    if not all(text.startswith(("<", ">")) for text in roles.favourable):
        hint = 'give the favourable side of a cut-off, as in `--favourable ">= 600"`, or name it with `--amount`'
        raise error("bad-value", f"`{score.name}` holds {score}", hint=hint)
    test = parse_condition(" and ".join(f"{name} {text}" for text in roles.favourable), "--favourable")
    return Decision({"prediction": f"yes if {test} else no"}, [score], ["yes", "no"], ["yes"])


def _favourable(roles: Roles, labels: list[str]) -> list[str]:
    by_fold = {fold(label): label for label in labels}
    for text in roles.favourable:
        if fold(text) not in by_fold:
            raise error("unknown-label", f"`{roles.decision}` has no value `{text}`", hint=suggest(text, labels))
    favourable = [by_fold[key] for key in dict.fromkeys(map(fold, roles.favourable))]
    if len(favourable) == len(labels):
        message = f"if every value of `{roles.decision}` is favourable, no group can be worse off"
        raise error("bad-value", message, hint="name only the values that a person would want")
    return favourable
