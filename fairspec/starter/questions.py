"""The roles that the user left open, asked for at a terminal."""

from collections.abc import Callable
from dataclasses import replace

import click

from fairspec.diagnostics import InputError, listing, printable
from fairspec.starter import guesses
from fairspec.starter.decisions import decision_of
from fairspec.starter.roles import Roles
from fairspec.starter.survey import Survey

_MOST_SHOWN = 30


def ask(roles: Roles, survey: Survey) -> Roles:
    """Return the roles, with nothing left to guess. A column that is named for a role is the default answer."""
    if not (roles.groups and (roles.decision or roles.amount)):
        _show_columns(roles, survey)
    may_be_amount = not (roles.decision or roles.amount)
    if may_be_amount:
        question = "Which column holds the decision, a score, or an amount such as pay?"
        likely = guesses.named_decision(roles, survey)
        roles = _until_sound(question, likely, lambda answer: replace(roles, decision=answer), survey)
    roles = _ask_count(roles, survey)
    if roles.decision and not (roles.favourable or roles.total):
        roles = _ask_favourable(roles, survey, may_be_amount)
    if not roles.groups:
        likely = ", ".join(guesses.named_groups(roles, survey)) or None
        question = "Which columns hold the groups to compare? Put commas between them."
        roles = _until_sound(
            question, likely, lambda answer: replace(roles, groups=_items(answer, survey.names)), survey
        )
    return roles


def _show_columns(roles: Roles, survey: Survey) -> None:
    shown = guesses.categories(roles, survey)[:_MOST_SHOWN]
    width = max((len(column.name) for column in shown), default=0)
    lines = [f"Columns of {survey.source.name} with a few values:"]
    lines += [f"  {column.name:<{width}}  {column}" for column in shown]
    if others := [name for name in survey.names if name not in [column.name for column in shown]]:
        lines.append(f"Other columns: {listing(others, _MOST_SHOWN)}")
    click.echo("\n".join(map(printable, lines)), err=True)


def _ask_count(roles: Roles, survey: Survey) -> Roles:
    likely = guesses.with_count(roles, survey)
    if likely == roles:
        return roles
    if likely.total:
        question = f"Is `{roles.decision}` how many people were selected, out of `{likely.total}`?"
    else:
        question = f"Is `{likely.count}` how many people each row stands for?"
    return replace(likely, guessed=()) if click.confirm(question, default=True, err=True) else roles


def _ask_favourable(roles: Roles, survey: Survey, may_be_amount: bool) -> Roles:
    column = None if roles.has_scores else survey.column(str(roles.decision))
    if not (column and column.thirds):
        labels = decision_of(roles, survey).labels
        question = f"Which of {listing(labels)} would a person want? Leave this empty to judge each."
        return _until_sound(question, "", lambda answer: replace(roles, favourable=_items(answer, labels)), survey)

    def answered(answer: str) -> Roles:
        return replace(roles, favourable=(answer,)) if answer else replace(roles, decision=None, amount=column.name)

    question = f"`{column.name}` holds {column}. Which are favourable, such as `>= {column.thirds[2]:g}`?"
    if may_be_amount:
        return _until_sound(f"{question} Leave this empty to compare the groups' means.", "", answered, survey)
    return _until_sound(question, None, answered, survey)


def _until_sound(question: str, default: str | None, answered: Callable[[str], Roles], survey: Survey) -> Roles:
    """Ask again for as long as the answer names what the table lacks."""
    while True:
        answer = click.prompt(printable(question), default, prompt_suffix="\n> ", show_default=bool(default), err=True)
        roles = answered(answer.strip())
        try:
            survey.columns(roles.columns)
            if roles.decision:
                decision_of(roles, survey)
            return roles
        except InputError as fault:
            click.echo(str(fault), err=True)


def _items(answer: str, known: list[str]) -> tuple[str, ...]:
    """A known name may have a comma in it."""
    return (answer,) if answer in known else tuple(filter(None, map(str.strip, answer.split(","))))
