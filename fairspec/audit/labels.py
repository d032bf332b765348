"""Which outcomes and predictions a finding's table has a place for."""

from collections.abc import Sequence

from fairspec.audit.decisions import Decisions, Observed, outcome_labels
from fairspec.audit.plan import Question
from fairspec.audit.scopes import Scope
from fairspec.core.text import fold
from fairspec.data.names import Named, index_of, unique
from fairspec.data.variables import Category
from fairspec.diagnostics import InputError, error, listing
from fairspec.guards.table import VOCABULARIES
from fairspec.language.consistency import no_favourable
from fairspec.language.words import span_of, spell
from fairspec.measure.cells import members

_ANY = ("any",)


def vocabularies(scope: Scope, truth: Named | None, decisions: Decisions | None) -> tuple[Sequence[str], Sequence[str]]:
    """Return the outcomes and the predictions. A label that the rule asks about has a place even if nobody has it."""
    question = scope.question
    declared = question.binder.labels
    criterion = question.rule.criterion
    found = truth.among(scope.counted_c) if truth else _ANY
    outcomes = unique(declared) if declared and truth else found
    if decisions is None:
        asked = [_outcome_named(label, truth.names) for label in members(question.label)] if truth else []
        return unique([*outcomes, *asked]), _ANY
    require_label(question, decisions.labels)
    given = decisions.named.among(scope.counted_c) if isinstance(decisions, Observed) else decisions.labels
    predictions = unique([*(declared or ()), *given])
    if truth and criterion.shares_labels:
        _refuse_two_vocabularies(scope, found, given, truth, decisions)
        predictions = unique([*outcomes, *predictions])
    for label in members(question.label):
        if fold(label) not in map(fold, predictions):
            known = decisions.labels
            if fold(label) not in map(fold, known):
                known = unique([*known, *_related_outcomes(scope, decisions)])
            predictions = (*predictions, known[index_of(label, known)])
    return (predictions if truth and criterion.shares_labels else outcomes), predictions


def _outcome_named(label: str, outcomes: Sequence[str]) -> str:
    """A score is judged against the outcome of the same name."""
    if found := [outcome for outcome in outcomes if fold(outcome) == fold(label)]:
        return found[0]
    message = f"the score is of `{label}`, and the outcomes are {listing(outcomes)}"
    hint = f"give an outcome that name with a chain, such as `outcome = {spell(label)} if COLUMN == VALUE else other`"
    raise error("unknown-label", message, span_of(label), hint)


def require_label(question: Question, labels: Sequence[str]) -> None:
    """A limit on who is selected needs the favourable label. With no limit, every label is reported."""
    if question.rule.criterion.favourable_by_default and question.label is None and question.rule.limit is not None:
        raise InputError(no_favourable(question.rule, labels))


def _related_outcomes(scope: Scope, decisions: Decisions) -> tuple[str, ...]:
    """A label that nobody was given is still one, if the outcomes have it and share the decisions' vocabulary."""
    outcomes = outcome_labels(scope.question.binder)
    return outcomes if set(map(fold, decisions.labels)) <= set(map(fold, outcomes)) else ()


def _refuse_two_vocabularies(
    scope: Scope, found: Sequence[str], given: Sequence[str], truth: Named, decisions: Decisions
) -> None:
    """A predicted label that is never an outcome is taken for a mistake, unless the policy names it or there is only
    one outcome. No declaration excuses two vocabularies with nothing in common."""
    rule = scope.question.rule
    true, predicted, possible = (set(map(fold, names)) for names in (found, given, decisions.labels))
    free_text = (
        isinstance(decisions, Observed)
        and isinstance(decisions.variable, Category)
        and decisions.variable.values is None
    )
    named = true <= possible and (not free_text or len(true | predicted) == 2)
    apart = not true & predicted and len(true) > 1
    if apart or not (named or predicted <= set(map(fold, truth.names))):
        message = (
            f"`{rule.criterion_name}` compares predictions with outcomes, but in {scope.cells.source.name} "
            f"the outcomes are {listing(found)} and the predictions are {listing(given)}"
        )
        hint = "match them with a chain, such as `prediction = high if decision == approve else low`"
        hint += "; if a prediction is a label that nobody truly has, declare `labels`" * bool(true & predicted)
        raise InputError(VOCABULARIES.found(message, hint, rule.criterion_name.span).diagnostic)
