"""The few people whom a table leaves out, by its rule's `where` or as their group is unknown. Suffix c is the cell.

Another table may have them, and then differs from this one by just their figures.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, compress, groupby

import numpy as np

from fairspec.audit.listings import Origin
from fairspec.audit.lookups import deciding
from fairspec.audit.nesting import variables_of
from fairspec.audit.plan import Question
from fairspec.audit.scopes import Scope
from fairspec.core.expressions import Expr
from fairspec.core.queries import Query
from fairspec.core.tables import BoolArray, IntArray, sums_by
from fairspec.core.tallies import combine
from fairspec.core.text import fold
from fairspec.data.binder import names_in
from fairspec.data.names import BLANK
from fairspec.measure.design import codes

UNKNOWN = ""
"""The value of someone whose group is unknown. No table has a cell for it."""


@dataclass(frozen=True)
class Omission:
    """The people of one group and part who are left out for one reason."""

    origin: Origin
    reason: frozenset[str]
    """The names that leave them out: those that `where` reads, or their unknown groups."""
    pools: tuple[frozenset[str], ...]
    """Each is some names but for which they would be among many who are left out, as of other parts."""
    values: Mapping[str, str]
    """The value that they all have, for each of the report's names that has one."""
    failed: frozenset[str] = frozenset()
    """The report's conditions that none of them meets."""


@dataclass(frozen=True)
class _Placed:
    """One question's omissions. `place` says which of them a row belongs to."""

    omissions: list[Omission]
    place: Expr


def omissions(scopes: Sequence[Scope]) -> list[Omission]:
    """Return those of each table that leaves out too few people for one reason. If there are any, it takes a pass."""
    wholes = [list(parts) for _, parts in groupby(scopes, lambda scope: scope.whole)]
    placed = list(filter(None, map(_placed, wholes))) if wholes[1:] else []
    return list(_described(placed, [parts[0].question for parts in wholes])) if placed else []


def _placed(parts: Sequence[Scope]) -> _Placed | None:
    whole = parts[0].whole
    question = whole.question
    causes = _causes(whole)
    left_c = np.logical_or.reduce([~whole.cells.all_c, *causes.values()])
    if not left_c.any():
        return None
    reason_c, _ = combine([cause_c.astype(np.intp) for cause_c in causes.values()], len(left_c))
    sides = [(frozenset([name]), _values_of(name, parts)) for name in question.split_names]
    sides.append((frozenset(name for names, cause_c in causes.items() if cause_c.any() for name in names), reason_c))
    few_c = _are_few(whole, left_c, [code_c for _, code_c in sides])
    if not few_c.any():
        return None
    pools = list(_pools(whole, left_c, sides))
    keys = [*(code_c for _, code_c in sides), *(named.code_c for named in whole.named)]
    place_n, first_n = combine([code_c[few_c] for code_c in keys], int(few_c.sum()))
    place_c = np.full(len(few_c), -1)
    place_c[few_c] = place_n
    values_at = {c: scope.part.values for scope in parts for c in scope.part.cell_n[few_c[scope.part.cell_n]].tolist()}
    found = [
        Omission(
            origin=(question.rule.name, question.grouping, question.decision.name if question.decision else None),
            reason=frozenset(name for names, cause_c in causes.items() if cause_c[c] for name in names),
            pools=tuple(names for names, many_c in pools if many_c[c]),
            values={fold(name): value for name, value in values_at.get(c, {}).items()},
        )
        for c in np.flatnonzero(few_c)[first_n].tolist()
    ]
    return _Placed(found, deciding(whole.cells.tally, place_c).take(few_c).lookup(place_n))


def _causes(whole: Scope) -> dict[tuple[str, ...], BoolArray]:
    """Return the cells that `where` leaves out, and those of the rest that lack each group, by the names at fault."""
    question, cells = whole.question, whole.cells
    causes: dict[tuple[str, ...], BoolArray] = defaultdict(lambda: ~cells.all_c)
    if question.where:
        present_c = question.binder.amounts.occupied_c(cells)
        if kept := question.binder.kept:
            present_c = present_c & kept.bounds(cells)[0]
        causes[tuple(names_in(question.rule.where))] = present_c & ~whole.covered_c & ~question.where.bounds(cells)[0]
    for name, named in zip(question.grouping, whole.named):
        causes[name,] |= whole.occupied_c & (named.code_c == BLANK)
    return causes


def _values_of(name: str, parts: Sequence[Scope]) -> IntArray:
    """Number each cell by its value of a name after `per`. It is −1 where nobody is left to make a part."""
    numbers: dict[str | None, int] = {}
    value_c = np.full(len(parts[0].whole.cells), -1)
    for scope in parts:
        value_c[scope.part.cell_n] = numbers.setdefault(scope.part.values.get(name), len(numbers))
    return value_c


def _are_few(whole: Scope, left_c: BoolArray, keys: Sequence[IntArray]) -> BoolArray:
    """Return the cells of `left_c` whose keys are shared by too few of its people."""
    kind_c, first_k = combine(keys, len(left_c))
    if persons := whole.cells.tally.persons:
        people_k = persons.heads(np.where(left_c, kind_c, -1), len(first_k))
    else:
        people_k = sums_by(kind_c[left_c], whole.question.binder.amounts.people_c(whole.cells)[left_c], len(first_k))
    return left_c & (people_k[kind_c] < whole.evidence.hide_below)


def _pools(
    whole: Scope, left_c: BoolArray, sides: Sequence[tuple[frozenset[str], IntArray]]
) -> Iterator[tuple[frozenset[str], BoolArray]]:
    """Yield the names of some of the sides, and the cells that are among many if those are not told apart."""
    for count in range(1, len(sides) + 1):
        for merged in combinations(range(len(sides)), count):
            keys = [code_c for at, (_, code_c) in enumerate(sides) if at not in merged]
            yield frozenset(name for at in merged for name in sides[at][0]), ~_are_few(whole, left_c, keys)


def _described(placed: Sequence[_Placed], questions: Sequence[Question]) -> Iterator[Omission]:
    """Yield the omissions with all that says in which cells of the other tables they are."""
    variables = variables_of(questions)
    tests = {str(question.rule.where): question.where for question in questions if question.where}
    key_sets = [*(variable.keys for variable in variables.values()), *(test.keys for test in tests.values())]
    asked = {(one.place, keys): Query.of([one.place, *keys]) for one in placed for keys in key_sets}
    answers = dict(zip(asked, questions[0].binder.cells(list(asked.values()))))
    for one in placed:
        values = [dict(omission.values) for omission in one.omissions]
        for name, variable in variables.items():
            cells = answers[one.place, variable.keys]
            named = variable.peek(cells)
            for place, code in _shared(codes(cells.tally, one.place), named.code_c).items():
                values[place][name] = UNKNOWN if code == BLANK else named.names[code]
        meeting = {}
        for text, test in tests.items():
            cells = answers[one.place, test.keys]
            meeting[text] = set(codes(cells.tally, one.place)[test.bounds(cells)[0]].tolist())
        for place, omission in enumerate(one.omissions):
            failed = frozenset(text for text in tests if place not in meeting[text])
            yield replace(omission, values=values[place], failed=failed)


def _shared(place_c: IntArray, code_c: IntArray) -> Mapping[int, int]:
    """Return the code of each place whose cells agree on it."""
    seen = defaultdict(set)
    for place, code in compress(zip(place_c.tolist(), code_c.tolist()), place_c >= 0):
        seen[place].add(code)
    return {place: found.pop() for place, found in seen.items() if len(found) == 1}
