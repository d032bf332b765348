"""The values and periods into which `per` splits a rule. Suffixes: c is the cell, and n a cell of one part."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Any

import numpy as np

from fairspec.audit.plan import Question
from fairspec.core import limits
from fairspec.core.tables import BoolArray, IntArray
from fairspec.core.tallies import combine
from fairspec.data.cells import Cells
from fairspec.data.intersections import joint_name
from fairspec.data.names import BLANK, Named
from fairspec.data.periods import Calendar
from fairspec.data.variables import Variable
from fairspec.diagnostics import error
from fairspec.language.words import spell


@dataclass(frozen=True, eq=False)
class Part:
    """The cells with one value for each name after `per`, those that a condition leaves out too."""

    cell_n: IntArray
    values: dict[str, str] = field(default_factory=dict)
    is_open: bool = False
    """Whether it is a period that is not over."""

    @property
    def name(self) -> str | None:
        return joint_name(list(self.values.values())) if self.values else None


def read_whole(variable: Variable, cells: Cells, among_c: BoolArray) -> Named:
    """Read a variable that may not be blank, as a group may."""
    named = variable.read(cells, among_c)
    name = spell(variable.column.name) if variable.column else "COLUMN"
    hint = f"to leave such rows out, add `{name} != blank` to the `where`"
    cells.refuse(among_c & (named.code_c == BLANK), "blank", variable.column, "is blank", hint)
    return named


def by_columns(question: Question, cells: Cells, occupied_c: BoolArray) -> list[Part]:
    """Return a part for each combination of the columns' values that somebody has. With no columns, that is one."""
    columns = {name: read_whole(variable, cells, occupied_c) for name, variable in question.split_by.items()}
    part_c, _ = combine([named.code_c for named in columns.values()], len(cells))
    found = [
        Part(cell_n, {name: named.names[named.code_c[cell_n[0]]] for name, named in columns.items()})
        for cell_n in _places(part_c).values()
        if occupied_c[cell_n].any() or not columns
    ]
    refuse_too_many_parts(question, found, lambda part: part.name)
    return found


def by_period(question: Question, span: Part, day_c: IntArray, occupied_c: BoolArray, today: date) -> Iterator[Part]:
    """Yield every period from the span's first to its last, or the `last` few that are over. Some may be empty."""
    per = question.period
    assert per
    assert per.period
    calendar = Calendar(per.period)
    day_n = day_c[span.cell_n]
    number_n = np.where(day_n > 0, calendar.numbers(day_n.clip(min=1)), -1)
    met = number_n[occupied_c[span.cell_n]]
    finished = calendar.last_finished(today)
    if per.last:
        numbers = range(max(0, finished - per.last + 1), finished + 1)
    else:
        numbers = range(met.min(), met.max() + 1) if len(met) else range(0)
    refuse_too_many_parts(question, numbers, calendar.name)
    places = _places(number_n)
    for number in numbers:
        cell_n = span.cell_n[places.get(number, slice(0))]
        yield Part(cell_n, {**span.values, str(per.name): calendar.name(number)}, is_open=number > finished)


def refuse_too_many_parts(question: Question, parts: Sequence[Any], name: Callable[[Any], str | None]) -> None:
    if len(parts) > limits.PER_VALUES:
        message = (
            f"`{question.rule.name}` would have {len(parts):,} findings, from `{name(parts[0])}` to "
            f"`{name(parts[-1])}`, and the limit is {limits.PER_VALUES:,}"
        )
        hint = "leave stray values out with `where`; or use a group with `bins`, a longer period, or `last`"
        raise error("too-large", message, question.rule.span, hint)


def _places(code_c: IntArray) -> dict[int, IntArray]:
    """Return the places of each code, in the codes' order."""
    order = np.argsort(code_c, kind="stable")
    codes, starts = np.unique(code_c[order], return_index=True)
    return dict(zip(codes.tolist(), np.split(order, starts[1:])))
