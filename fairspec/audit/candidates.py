"""The models that `per candidate` judges: the policy's own, and each `candidate`, all on the same rows."""

from collections.abc import Iterator
from dataclasses import replace

from fairspec.audit.report import DecisionNote
from fairspec.core.text import fold
from fairspec.data.binder import Binder, names_in
from fairspec.diagnostics import error
from fairspec.language.conditions import Argmax, Chain, Comparison, rewrite
from fairspec.language.policy import Policy, Rule
from fairspec.language.words import Word, spell

CURRENT = "current"


def candidates_of(policy: Policy, binder: Binder, rule: Rule) -> Iterator[tuple[DecisionNote, Binder]]:
    """Yield each model with a binder whose `prediction` and `scores` are that model's."""
    needs = rule.criterion.needs
    if not (needs.decision or needs.score) and needs.value == "column":
        message = f"`{rule.name}` reads a column and no model, so every candidate would give the same figure"
        raise error("bad-grouping", message, rule.span, "drop `per candidate`, and write a rule for each column")
    yield DecisionNote("candidate", CURRENT, _definition(binder, rule), 0), binder
    for position, (name, candidate) in enumerate(policy.candidates.items(), 1):
        if fold(name) == CURRENT:
            hint = "that is the policy's own model"
            raise error("bad-name", f"a candidate cannot be named `{name}`", name.span, hint)
        if _judges_scores(binder, rule) and not candidate.scores:
            message = f"`{rule.name}` judges scores, whatever their cut-off, and the candidate `{name}` has none"
            hint = (
                "give the candidate its `scores`, or drop `per candidate`. A statistic that needs a cut-off takes its "
                "own, as in `net_benefit(at = 15%)`"
            )
            raise error("no-scores", message, name.span, hint)
        own = _reading(binder, scores=candidate.scores or binder.data.scores)
        own = _reading(own, prediction=candidate.prediction or carried_over(binder, own))
        yield DecisionNote("candidate", str(name), _definition(own, rule), position), own


def carried_over(current: Binder, other: Binder) -> Chain | Argmax:
    """Return the current chain on the other's scores, if it cuts its own and the other has those; or the highest."""
    chain = current.data.prediction
    if not (isinstance(chain, Chain) and current.data.scores and other.data.scores):
        return Argmax()
    theirs = _columns(other)
    swaps = {fold(column): theirs.get(label) for label, column in _columns(current).items()}
    used = [swaps[fold(name)] for name in names_in(chain) if fold(name) in swaps]
    if not (used and all(used)):
        return Argmax()

    def swapped(test: Comparison) -> Comparison:
        column = swaps.get(fold(test.column))
        return replace(test, column=Word(column, "name" if spell(column) == column else "string")) if column else test

    return replace(chain, conditions=tuple(rewrite(condition, swapped) for condition in chain.conditions))


def _reading(binder: Binder, **keys: object) -> Binder:
    return replace(binder, data=binder.data.model_copy(update=keys))


def _columns(binder: Binder) -> dict[str, str]:
    scores = binder.scores()
    return {fold(label): column.name for label, column in zip(scores.labels, scores.columns)}


def _judges_scores(binder: Binder, rule: Rule) -> bool:
    needs = rule.criterion.needs
    return needs.score or (needs.value == "squared_error" and binder.data.scores is not None)


def _definition(binder: Binder, rule: Rule) -> str:
    data = binder.data
    if _judges_scores(binder, rule) or isinstance(data.prediction, Argmax):
        columns = ", ".join(_columns(binder).values())
        return columns if _judges_scores(binder, rule) else f"argmax({columns})"
    return str(data.prediction or "")
