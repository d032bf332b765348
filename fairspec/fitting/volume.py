"""Holding the share of people who get a favourable decision, so that a repair can be compared like with like."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fairspec import registry
from fairspec.audit.criteria import with_label
from fairspec.core.brackets import Direction
from fairspec.fitting.lp.model import Requirement
from fairspec.fitting.problem import Problem
from fairspec.measure.criteria import AnyLabel

_LEEWAY = 0.0025
_LEAST_LEEWAY_PEOPLE = 4  # whole decisions cannot hit a narrower band while they meet other rules too


def holding_share(problem: Problem, labels: Sequence[str], share: float) -> list[Requirement]:
    """Return a floor and a ceiling around the share who get these labels.

    They describe the fitted people, so they get no margin.
    """
    people = problem.binder.amounts.people_c(problem.cells)[problem.strata.among_c].sum()
    leeway = max(_LEEWAY, _LEAST_LEEWAY_PEOPLE / people)
    favourable = AnyLabel(*labels)
    criterion = with_label(registry.find("criteria", "selection_rate")(), favourable, problem.labels)
    everyone_s = np.zeros(problem.strata.size, np.intp)

    def bound(direction: Direction, limit: float) -> Requirement:
        context = replace(problem.judge.context, direction=direction)
        name = "the share of favourable decisions"
        return Requirement(name, criterion, direction, limit, ("everyone",), everyone_s, context, has_margin=False)

    return [bound(">=", max(0.0, share - leeway)), bound("<=", min(1.0, share + leeway))]
