"""How the tables of a report overlap. An atom is the people whom no table tells apart.

Suffixes: c is a cell of one rule's count, j a cell of all the rules' keys together, and k an atom.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from fairspec.audit.lookups import CellFinder, by_keys, deciding
from fairspec.audit.scopes import Scope
from fairspec.core import limits
from fairspec.core.expressions import ONE, Expr, Signature
from fairspec.core.queries import Query
from fairspec.core.tables import BoolArray, FloatArray, IntArray, sums_by
from fairspec.core.tallies import Coded, Persons, Sum, Tally, combine
from fairspec.core.text import fold
from fairspec.data.conditions import columns_of


@dataclass(frozen=True)
class Layout:
    """Where one rule puts each cell, or each atom. `names` are its groups and parts; the code of neither is −1."""

    names: Mapping[str, Coded]
    counted_c: BoolArray
    zero_c: BoolArray
    """Those whose amount every reader knows to be nothing, as `where bonus > 0` leaves them out."""

    @property
    def sides(self) -> list[IntArray]:
        """All that it tells people apart by."""
        marks = self.counted_c.astype(np.intp), self.zero_c.astype(np.intp)
        return [*(coded.code_c for coded in self.names.values()), *marks]

    def at(self, cell_n: IntArray) -> "Layout":
        names = {name: replace(coded, code_c=coded.code_c[cell_n]) for name, coded in self.names.items()}
        return Layout(names, self.counted_c[cell_n], self.zero_c[cell_n])


@dataclass(frozen=True)
class Atoms:
    """`layouts` are by the whole scope of each rule. `persons` is None unless somebody has several rows."""

    layouts: Mapping[Scope, Layout]
    people_k: FloatArray
    persons: Persons | None

    def people(self, set_k: IntArray, sets: int) -> FloatArray:
        """Return how many people each of some sets of atoms has."""
        return self.persons.heads(set_k, sets) if self.persons else sums_by(set_k, self.people_k, sets)


def layouts_of(scopes: Iterable[Scope]) -> dict[Scope, Layout]:
    """Return the layout of each whole scope, and of each group that one of them searches."""
    found = {}
    for whole, parts in groupby(scopes, lambda scope: scope.whole):
        found[whole] = _layout(whole, list(parts))
        found |= {column: _layout(column, [column]) for column in whole.searched}
    return found


def _layout(whole: Scope, parts: Sequence[Scope]) -> Layout:
    question = whole.question
    names = {fold(name): Coded(named.code_c, named.names) for name, named in zip(question.grouping, whole.named)}
    names |= {fold(name): _part_values(name, parts) for name in question.split_names}
    return Layout(names, whole.counted_c, _known_zeros(whole))


def _part_values(name: str, parts: Sequence[Scope]) -> Coded:
    codes: dict[str | None, int] = {}
    code_c = np.full(len(parts[0].cells), -1)
    for scope in parts:
        code_c[scope.part.cell_n] = codes.setdefault(scope.part.values.get(name), len(codes))
    return Coded(code_c, list(codes))


def _known_zeros(whole: Scope) -> BoolArray:
    """Return the cells that a condition on the amount itself leaves out, where nobody has any of it."""
    question, cells = whole.question, whole.cells
    if not (question.where and question.quantity):
        return ~cells.all_c
    own = columns_of([question.quantity.value])
    _, possibly_c = question.where.bounds(cells, lambda judge: columns_of(judge.keys) <= own)
    return ~possibly_c & (cells.sum(question.terms[Sum.VALUE_SQUARED]) == 0)


def atoms_of(layouts: Mapping[Scope, Layout]) -> Atoms:
    """Cross some layouts. It takes a pass, unless the first one crossed their keys already."""
    tallies = _fitting({whole: _telling(whole.cells.tally, layout) for whole, layout in layouts.items()})
    binder = next(iter(layouts)).question.binder
    keys = list(dict.fromkeys(key for tally in tallies.values() for key in tally.axes))
    of_people = (whole for whole in layouts if not (whole.question.case or whole.question.searched_with))
    counted = (whole.cells.tally.summed_from for whole in of_people)
    joint = next((tally for tally in counted if tally and tally.axes.keys() >= set(keys)), None)
    if joint is None:
        (cells,) = binder.cells([Query.of(keys, [binder.amounts.people], binder.person, followed=())])
        joint = cells.tally
    on_joint = {whole: layouts[whole].at(CellFinder(tally).of(joint)) for whole, tally in tallies.items()}
    atom_j, first_k = combine([side for layout in on_joint.values() for side in layout.sides], len(joint))
    return Atoms(
        {whole: layout.at(first_k) for whole, layout in on_joint.items()},
        sums_by(atom_j, joint.sums[binder.amounts.people]),
        joint.persons and joint.persons.moved(atom_j),
    )


def _telling(tally: Tally, layout: Layout) -> Tally:
    """Return the same cells with only the keys that decide their place in the layout."""
    plain = by_keys(tally, [key for key in tally.axes if not isinstance(key, Signature)])
    return deciding(plain, combine(layout.sides, len(tally))[0])


def _fitting(tallies: Mapping[Scope, Tally]) -> dict[Scope, Tally]:
    """Keep as many as can be crossed within the limit, the smallest first."""
    kept = {}
    variety: dict[Expr, int] = {}
    for whole, tally in sorted(tallies.items(), key=lambda item: math.prod(_variety(item[1]).values())):
        crossed = variety | _variety(tally)
        if min(tally.sums[ONE].sum(), math.prod(crossed.values())) <= limits.COMBINATIONS:
            kept[whole], variety = tally, crossed
    return kept


def _variety(tally: Tally) -> dict[Expr, int]:
    return {key: len(axis.values) for key, axis in tally.axes.items()}
