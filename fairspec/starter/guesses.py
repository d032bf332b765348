"""The likeliest columns for the roles that the user left open, going by English names. A guess cannot pass."""

from dataclasses import replace

from fairspec.diagnostics import InputError, error, listing
from fairspec.language.vocabulary import EVERYONE, GRANTING, REFUSING, mentions
from fairspec.starter.roles import SCORES, Roles
from fairspec.starter.survey import Contents, Survey

GROUP = r"sex|gender|female|race|racial|ethnic\w*|black|hispanic|age|group|religion|disab\w+|marital|nationality"
_DECISION = rf"pred|predict\w+|decision|result|verdict|flag(?:ged)?|{GRANTING}|{REFUSING}"
_COUNT = rf"^(?:counts?|n|freq|frequency|people|head ?count)$|{EVERYONE}"
_SCORE_PREFIXES = ("p_", "prob_", "proba_", "probability_", "score_")


def guess(roles: Roles, survey: Survey) -> Roles:
    open_roles = [] if roles.groups else [GROUP]
    open_roles += [] if roles.decision or roles.amount else [_DECISION]
    likely = [name for name in survey.names if any(mentions(name, pattern) for pattern in open_roles)]
    survey.columns([*roles.columns, *likely])  # in one pass
    for step in (with_decision, with_count, with_groups):
        roles = step(roles, survey)
    return roles


def with_decision(roles: Roles, survey: Survey) -> Roles:
    if roles.decision or roles.amount:
        return roles
    if not (decision := named_decision(roles, survey)):
        others = [column for column in categories(roles, survey) if not mentions(column.name, GROUP)]
        if not others:
            raise _nothing_like("a decision", "`--decision COLUMN` or `--amount COLUMN`", survey)
        decision = min(reversed(others), key=lambda column: len(column.values)).name
    return replace(roles, decision=decision, guessed=(*roles.guessed, "decision"))


def named_decision(roles: Roles, survey: Survey) -> str | None:
    """Return a column that is named like a decision, or else the pattern of columns that are named like scores."""
    free = _free(roles, survey)
    if named := survey.columns(name for name in free if mentions(name, _DECISION)):
        return min(named, key=lambda column: (not column.is_category, len(column.values))).name
    prefixes = (prefix for prefix in _SCORE_PREFIXES if sum(name.startswith(prefix) for name in free) > 1)
    return next((prefix + SCORES for prefix in prefixes), None)


def with_count(roles: Roles, survey: Survey) -> Roles:
    """In a table of counts, a column that is named like one stands beside nothing but categories."""
    if roles.count or roles.total or not roles.decision or roles.has_scores:
        return roles
    named = [name for name in _free(roles, survey) if mentions(name, _COUNT)]
    if not named:
        return roles
    if max(survey.column(roles.decision).numbers, default=0) > 1 and mentions(named[0], EVERYONE):
        return replace(roles, total=named[0], guessed=(*roles.guessed, "total"))
    if all(survey.may_be_category(name) for name in _free(roles, survey) if name != named[0]):
        return replace(roles, count=named[0], guessed=(*roles.guessed, "count"))
    return roles


def with_groups(roles: Roles, survey: Survey) -> Roles:
    if roles.groups:
        return roles
    groups = named_groups(roles, survey) or [column.name for column in categories(roles, survey)[:1]]
    if not groups:
        raise _nothing_like("a group", "`--group COLUMN`", survey)
    return replace(roles, groups=tuple(groups), guessed=(*roles.guessed, "groups"))


def named_groups(roles: Roles, survey: Survey) -> list[str]:
    named = survey.columns(name for name in _free(roles, survey) if mentions(name, GROUP))
    return [column.name for column in named if column.thirds or column.values[1:]]


def categories(roles: Roles, survey: Survey) -> list[Contents]:
    """Return the columns with no role yet that divide the rows into a few kinds."""
    found = survey.columns(filter(survey.may_be_category, _free(roles, survey)))
    return [column for column in found if column.is_category and column.values[1:]]


def _free(roles: Roles, survey: Survey) -> list[str]:
    taken = set(map(survey.name, roles.columns))
    prefix = (roles.decision or "").partition(SCORES)[0] if roles.has_scores else None
    return [name for name in survey.names if name not in taken and not (prefix and name.startswith(prefix))]


def _nothing_like(what: str, option: str, survey: Survey) -> InputError:
    hint = f"name it with {option}; the columns are {listing(survey.names, 14)}"
    return error("no-guess", f"no column of {survey.source.name} looks like {what}", hint=hint)
