"""What callers used before `verdict.evaluate`."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import date

from fairspec.audit.decisions import Decisions
from fairspec.audit.plan import Question
from fairspec.audit.tables import table_of
from fairspec.audit.verdict import Judged, judged, plan_of, queries_of
from fairspec.binding.cells import Cells
from fairspec.core.tables import BoolArray
from fairspec.guards.table import FILTERED_GROUP
from fairspec.measure.criteria import Context

__all__ = ["judge_question", "queries_of", "table_of"]


def judge_question(
    question: Question,
    cells: Cells,
    decide: Callable[[Cells, BoolArray], Decisions],
    context: Context,
    today: date,
    known_doubts: Sequence[str] = (),
    more_cells: Sequence[Cells] = (),
) -> list[Judged]:
    plan = plan_of([question], [[cells, *more_cells]], context, today)
    concerns = [replace(FILTERED_GROUP, acceptable=False).found(doubt[:-1], doubt[:-1]) for doubt in known_doubts]
    return list(judged(plan, lambda _, own, among_c: decide(own, among_c), concerns))
