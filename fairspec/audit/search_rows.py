"""Every row as a few small codes, for a search. Suffixes: i is the row, c a cell and v a value of a key."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fairspec.audit import conjunctions
from fairspec.audit.decisions import RowShares
from fairspec.audit.plan import Question
from fairspec.audit.scopes import Scope
from fairspec.core import limits
from fairspec.core.expressions import ONE, Expr, Signature
from fairspec.core.queries import Query
from fairspec.core.tables import FloatArray, IntArray
from fairspec.core.tallies import Coded, Sum
from fairspec.data.names import BLANK
from fairspec.diagnostics import error

_BATCH_ROWS = 1 << 18


@dataclass(frozen=True)
class CodedRows:
    """`columns` is each searched group's own scope, and `codes` each row's group in it. An amount of None is 1.

    A row that is divided among decisions appears once for each, with its `label_i` and its share of the amounts.
    """

    columns: Sequence[Scope]
    cell_i: np.ndarray
    codes: Sequence[np.ndarray]
    amounts: Mapping[Sum, FloatArray | None]
    person_i: IntArray | None
    label_i: IntArray | None

    def take(self, cell_n: IntArray, cells: int) -> "CodedRows":
        """Return the rows of some of the cells, which are numbered anew."""
        if len(cell_n) == cells:
            return self
        place_c = np.full(cells, -1)
        place_c[cell_n] = np.arange(len(cell_n))
        row_n = np.flatnonzero((place_c >= 0)[self.cell_i])
        return CodedRows(
            self.columns,
            cell_i=place_c[self.cell_i[row_n]],
            codes=[code_i[row_n] for code_i in self.codes],
            amounts={name: None if amount_i is None else amount_i[row_n] for name, amount_i in self.amounts.items()},
            person_i=None if self.person_i is None else self.person_i[row_n],
            label_i=None if self.label_i is None else self.label_i[row_n],
        )


def _mark(keys: Sequence[Expr]) -> Expr:
    """A key that tells a row's cell. The sum makes it an ordinary key, which any pass can group by."""
    return Signature(tuple(keys)) + 0


def search_queries(question: Question, decision_keys: Sequence[Expr]) -> list[Query]:
    """Return the query for everyone, and then one for each searched group. Each ends with its mark."""
    own = question.query(*decision_keys)
    by_group = [(alone.binder.query(alone.keys), _mark(alone.groups[0].keys)) for alone in question.searched]
    marked = [replace(query, by=(*query.by, mark), cluster=None) for query, mark in by_group]
    return [replace(own, by=(*own.by, _mark(own.by))), *marked]


def code_rows(scope: Scope, divider: RowShares | None) -> CodedRows:
    """`scope` is the whole of a search, on the answers to its `search_queries`."""
    import pyarrow as pa
    import pyarrow.compute as pc

    question, cells, columns = scope.question, scope.cells, scope.searched
    answers = [cells, *(column.cells for column in columns)]
    _refuse_too_many(question, columns)
    marks = [list(own.tally.axes)[-1] for own in answers]
    codings = [(np.arange(len(cells)), len(cells)), *((column.group_c, len(column.groups)) for column in columns)]
    lookups = [_lookup(own[mark], *coding) for own, mark, coding in zip(answers, marks, codings)]
    known = [pa.array(own[mark].values, pa.int64()) for own, mark in zip(answers, marks)]
    terms = [term for term in dict.fromkeys(question.terms.values()) if term != ONE or divider]
    person = question.binder.person if cells.tally.persons else None
    fields = [*marks, *(term.otherwise(0.0) for term in terms), *([person.otherwise(0)] if person else [])]

    def arrays(batch: Any) -> list[np.ndarray]:
        places = [pc.index_in(column, marked) for column, marked in zip(batch.columns, known)]
        if any(place.null_count for place in places):
            raise error("changed", "the data changed while it was being read")
        found = [code_v[place.to_numpy()] for place, code_v in zip(places, lookups)]
        found += [column.to_numpy() for column in batch.columns[len(marks) : len(fields)]]
        if divider is None:
            return found
        share_zi = divider.shares(batch)
        label_n, row_n = np.nonzero(share_zi > 0)
        found = [array[row_n] for array in found]
        for at in range(len(marks), len(marks) + len(terms)):
            found[at] = found[at] * share_zi[label_n, row_n]
        return [*found, label_n]

    named = {f"f{at}": field for at, field in enumerate(fields)} | dict(divider.fields if divider else {})
    read = list(map(np.concatenate, zip(*cells.source.stream(named, _BATCH_ROWS).gather(arrays))))
    amounts = dict(zip(terms, read[len(marks) :]))
    return CodedRows(
        columns,
        cell_i=read[0],
        codes=read[1 : len(marks)],
        amounts={name: amounts.get(term) for name, term in question.terms.items()},
        person_i=np.unique(read[len(fields) - 1], return_inverse=True)[1] if person else None,
        label_i=read[-1] if divider else None,
    )


def _refuse_too_many(question: Question, columns: Sequence[Scope]) -> None:
    count = conjunctions.count([len(column.groups) for column in columns], question.rule.depth or 1)
    if count > limits.SUBGROUPS:
        message = f"`{question.rule.name}` would search {count:,} subgroups, and the limit is {limits.SUBGROUPS:,}"
        hint = "use fewer or coarser groups, or a smaller number after `any`"
        raise error("too-large", message, question.rule.span, hint)


def _lookup(marks: Coded, code_c: IntArray, size: int) -> np.ndarray:
    """Return the code of each mark. `size` stands for none."""
    code_v = np.full(len(marks.values), size, np.min_scalar_type(size))
    code_v[marks.code_c[code_c != BLANK]] = code_c[code_c != BLANK]
    return code_v
