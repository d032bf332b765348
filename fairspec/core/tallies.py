"""Sums on named axes. Suffixes: c is a cell, n an entry of `Persons`, l a link between two, and o an owner.

A tally lists only the cells that hold somebody. A source names its axes and sums by expressions; a criterion gets
them named by `Axis` and `Sum`.
"""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum, auto
from math import prod
from typing import Any

import numpy as np

from fairspec.core.expressions import NOTHING, Expr, Lookup, lift
from fairspec.core.tables import BoolArray, Counts, FloatArray, IntArray, sums_by

_DENSE_PLACES = 1 << 22  # up to here, marking the places that occur is quicker than sorting


class Axis(StrEnum):
    """Every tally has `GROUP`, `OUTCOME` and `DECISION`. One that a criterion does not need has one value, `any`."""

    GROUP = auto()
    OUTCOME = auto()
    DECISION = auto()
    CONTROL = auto()
    """Under `given`: the strata within which like is compared with like."""
    SCORE = auto()
    """Bins of a score, rising, each as (least, greatest). The two are equal if the bin holds one value."""
    DISTRIBUTION = auto()
    """Each group's quantiles of the value, as one object."""


class Sum(StrEnum):
    """Sums over people of a survey weight w, which is otherwise 1, and of a value x, if one is needed."""

    PEOPLE = "1"
    WEIGHT = "w"
    SQUARE = "w²"
    FOURTH = "w⁴"
    """Only under survey weights. It tells how heavy the heaviest people are."""
    VALUE = "w·x"
    VALUE_SQUARED = "w·x²"
    SQUARE_VALUE = "w²·x"
    SQUARE_VALUE_SQUARED = "w²·x²"
    VALUE_CUBED = "w·x³"
    VALUE_FOURTH = "w·x⁴"
    CUBE = "w³"
    CUBE_VALUE = "w³·x"
    CUBE_VALUE_SQUARED = "w³·x²"
    CUBE_VALUE_CUBED = "w³·x³"


FIRST = Sum.WEIGHT, Sum.VALUE, Sum.VALUE_SQUARED
SECOND = Sum.SQUARE, Sum.SQUARE_VALUE, Sum.SQUARE_VALUE_SQUARED
"""The sums of w and of w², each times the value to the powers 0, 1 and 2."""
THIRD = Sum.CUBE, Sum.CUBE_VALUE, Sum.CUBE_VALUE_SQUARED, Sum.CUBE_VALUE_CUBED
"""The sums of w³ times the value to the powers 0 to 3, which tell the skewness."""


@dataclass(frozen=True)
class Coded:
    """One value for each cell: `values[code_c[c]]`. Some values may be in no cell."""

    code_c: IntArray
    values: Sequence[Any]

    @classmethod
    def of(cls, value_c: Sequence[Any]) -> Coded:
        distinct = sorted(set(value_c), key=lambda value: (value is None, value))
        codes = {value: code for code, value in enumerate(distinct)}
        return cls(np.fromiter(map(codes.__getitem__, value_c), np.intp, len(value_c)), distinct)

    def each(self, results: Sequence[Any]) -> np.ndarray:
        """Spread one result for each value over the cells."""
        return np.array(results)[self.code_c]


Factors = Mapping[Any, FloatArray | float]
"""A person's amount in a cell: the total of their sums there, each times its factor for that cell."""


@dataclass(frozen=True)
class Links:
    """For two entries of one profile, or one entry twice: Σ over its people of (a − mean a) · (b − mean b).

    `products` is by the names of the sums a and b. Two different entries are linked in both orders.
    """

    first_l: IntArray = field(default_factory=lambda: np.empty(0, np.intp))
    second_l: IntArray = field(default_factory=lambda: np.empty(0, np.intp))
    products: Mapping[tuple[Any, Any], FloatArray] = field(default_factory=dict)

    def among(self, kept_n: BoolArray) -> Links:
        """Return the links between some entries, which are numbered anew."""
        kept_l = kept_n[self.first_l] & kept_n[self.second_l]
        place_n = np.cumsum(kept_n) - 1
        products = {names: product_l[kept_l] for names, product_l in self.products.items()}
        return Links(place_n[self.first_l[kept_l]], place_n[self.second_l[kept_l]], products)


@dataclass(frozen=True)
class Persons:
    """How the rows of a tally's cells belong to people, with no figure for any one person.

    People who have the same numbers of rows in the same cells share a *profile*. An entry is one profile's part of one
    cell. It holds the mean of their sums, and `links` hold the scatter about those means. That is enough for any sum
    of squares over people. An *owner* is a profile within one part of the cells; a cell in no part has the part −1.
    """

    cell_n: IntArray
    profile_n: IntArray
    sums: Mapping[Any, FloatArray]
    people_n: FloatArray
    rows_n: FloatArray
    """Of each one of those people."""
    links: Links = field(default_factory=Links)

    @classmethod
    def of(cls, cell_i: IntArray, person_i: IntArray, sums: Mapping[Any, FloatArray]) -> Persons:
        """Make them from each row's cell, person and terms. Everyone has a profile of their own."""
        return cls(cell_i, person_i, sums, np.ones(len(cell_i)), np.ones(len(cell_i)))

    def renamed(self, names: Mapping[Any, Any]) -> Persons:
        """Give the sums new names: `names` maps each to its old one. Those that were not followed are left out."""
        sums = {new: self.sums[old] for new, old in names.items() if old in self.sums}
        products = {
            (a, b): self.links.products[names[a], names[b]]
            for a in sums
            for b in sums
            if (names[a], names[b]) in self.links.products
        }
        return replace(self, sums=sums, links=replace(self.links, products=products))

    def moved(self, cell_c: IntArray) -> Persons:
        """Put each old cell's entries in a new cell, or drop them where that is −1."""
        cell_n = cell_c[self.cell_n]
        if (kept_n := cell_n >= 0).all():
            return replace(self, cell_n=cell_n)
        return Persons(
            cell_n[kept_n],
            self.profile_n[kept_n],
            {name: sum_n[kept_n] for name, sum_n in self.sums.items()},
            self.people_n[kept_n],
            self.rows_n[kept_n],
            self.links.among(kept_n),
        )

    def heads(self, part_c: IntArray, parts: int) -> FloatArray:
        """Return the number of people who have a row in each part."""
        own = self.moved(part_c)
        _, entry_o = combine([own.profile_n, own.cell_n], len(own.cell_n))
        return sums_by(own.cell_n[entry_o], own.people_n[entry_o], parts)

    def rows(self, part_c: IntArray, parts: int) -> tuple[FloatArray, FloatArray]:
        """Return a table of the rows that a person of each profile has in each part, and each profile's people."""
        return self._by_profile(self.rows_n, part_c, parts)

    def squares(self, factors: Factors, part_c: IntArray, parts: int, shared: float = 1.0) -> FloatArray:
        """Return Σ over people of (their amount in a part)². One who is in another part too counts `shared` times."""
        part_n = part_c[self.cell_n]
        inside_n = part_n >= 0
        owner_n, entry_o = combine([self.profile_n, part_n], len(part_n))
        parts_of_profile = sums_by(self.profile_n[entry_o], inside_n[entry_o].astype(float))
        times_n = np.where(parts_of_profile[self.profile_n] > 1, shared, 1.0)
        return sums_by(part_n[inside_n], (self._square_n(factors, owner_n) * times_n)[inside_n], parts)

    def squares_by_cell(self, factors: Factors, part_c: IntArray) -> FloatArray:
        """Return Σ over people of (their amount in a cell) · (their amount in its part)."""
        owner_n, _ = combine([self.profile_n, part_c[self.cell_n]], len(self.cell_n))
        return sums_by(self.cell_n, self._square_n(factors, owner_n), len(part_c))

    def products(self, factors: Factors, part_c: IntArray, parts: int, others: Factors | None = None) -> FloatArray:
        """Return the table of Σ over people of (their amount in part i) · (their amount by `others` in part j)."""
        others = factors if others is None else others
        first, people = self._by_profile(self._mean_n(factors), part_c, parts)
        second, _ = self._by_profile(self._mean_n(others), part_c, parts)
        first_l = part_c[self.cell_n[self.links.first_l]]
        second_l = part_c[self.cell_n[self.links.second_l]]
        inside_l = (first_l >= 0) & (second_l >= 0)
        scatter = sums_by((first_l * parts + second_l)[inside_l], self._scatter_l(factors, others)[inside_l], parts**2)
        return (first.T * people) @ second + scatter.reshape(parts, parts)

    def _by_profile(self, amount_n: FloatArray, part_c: IntArray, parts: int) -> tuple[FloatArray, FloatArray]:
        part_n = part_c[self.cell_n]
        inside = np.flatnonzero(part_n >= 0)
        profile, entry = combine([self.profile_n[inside]], len(inside))
        table = sums_by(profile * parts + part_n[inside], amount_n[inside], len(entry) * parts)
        return table.reshape(len(entry), parts), self.people_n[inside[entry]]

    def _square_n(self, factors: Factors, owner_n: IntArray) -> FloatArray:
        """Return Σ over an entry's people of (their amount in it) · (their amount in all its owner's entries)."""
        mean_n = self._mean_n(factors)
        first_l = self.links.first_l
        scatter_l = self._scatter_l(factors, factors) * (owner_n[first_l] == owner_n[self.links.second_l])
        return self.people_n * mean_n * sums_by(owner_n, mean_n)[owner_n] + sums_by(first_l, scatter_l, len(mean_n))

    def _mean_n(self, factors: Factors) -> FloatArray:
        mean_n = np.zeros(len(self.cell_n))
        for name, factor_c in factors.items():
            mean_n += _at(factor_c, self.cell_n) * self.sums[name]
        return mean_n

    def _scatter_l(self, factors: Factors, others: Factors) -> FloatArray:
        first_l, second_l = self.cell_n[self.links.first_l], self.cell_n[self.links.second_l]
        scatter_l = np.zeros(len(first_l))
        for (a, b), product_l in self.links.products.items():
            if a in factors and b in others:
                scatter_l += _at(factors[a], first_l) * _at(others[b], second_l) * product_l
        return scatter_l


def _at(factor_c: FloatArray | float, cells: IntArray) -> FloatArray | float:
    return factor_c[cells] if isinstance(factor_c, np.ndarray) else factor_c


@dataclass(frozen=True)
class Tally:
    """`persons` is None unless somebody has several rows. Two cells may have the same values."""

    axes: Mapping[Any, Coded]
    sums: Mapping[Any, FloatArray]
    persons: Persons | None = None
    summed_from: Tally | None = field(default=None, compare=False, repr=False)
    """The tally of the same rows by more keys, if a source counted that on the way. It can spare a later pass."""

    def __len__(self) -> int:
        return len(next(iter(self.sums.values())))

    def combinations(self) -> list[tuple[Any, ...]]:
        """Return each cell's values."""
        columns = [[axis.values[code] for code in axis.code_c.tolist()] for axis in self.axes.values()]
        return list(zip(*columns)) if columns else [()] * len(self)

    def take(self, chosen_c: BoolArray) -> Tally:
        """Return the tally of some cells. Each axis keeps all its values."""
        return Tally(
            {name: replace(axis, code_c=axis.code_c[chosen_c]) for name, axis in self.axes.items()},
            {name: sum_c[chosen_c] for name, sum_c in self.sums.items()},
            self.persons and self.persons.moved(np.where(chosen_c, np.cumsum(chosen_c) - 1, -1)),
        )

    def select(self, name: Hashable, chosen: BoolArray) -> Tally:
        """Return the tally of some of an axis's values, which no longer lists the others."""
        axis = self.axes[name]
        fewer = Coded((np.cumsum(chosen) - 1)[axis.code_c], [v for v, kept in zip(axis.values, chosen) if kept])
        return replace(self, axes={**self.axes, name: fewer}).take(chosen[axis.code_c])

    def onto(self, *names: Hashable) -> Tally:
        """Sum over the other axes. The cells come out distinct, and sorted by these."""
        cell_c, first = combine([self.axes[name].code_c for name in names], len(self))
        return Tally(
            {name: replace(self.axes[name], code_c=self.axes[name].code_c[first]) for name in names},
            {name: sums_by(cell_c, sum_c) for name, sum_c in self.sums.items()},
            self.persons and self.persons.moved(cell_c),
        )

    def dense(self, amount_c: FloatArray, *names: Hashable) -> FloatArray:
        """Sum an amount into an array with one dimension for each of these axes."""
        shape = [len(self.axes[name].values) for name in names]
        flat_c = np.ravel_multi_index([self.axes[name].code_c for name in names], shape)
        return sums_by(flat_c, amount_c, prod(shape)).reshape(shape)

    def square_by_person(self, part_c: IntArray) -> FloatArray:
        """Return `Sum.SQUARE` as if a person's rows in one part were one row, shared out among their cells."""
        if self.persons is None:
            return self.sums[Sum.SQUARE]
        return self.persons.squares_by_cell({Sum.WEIGHT: 1.0}, part_c)

    def lookup(self, result_c: np.ndarray) -> Expr:
        """Return an expression for the result of each row's cell. It is missing for NaN, and outside these cells.

        The axes must be named by their keys, as a source names them.
        """
        result_c = result_c.astype(int) if result_c.dtype == bool else result_c
        known_c = ~np.isnan(result_c)
        listed = dict(zip(self.take(known_c).combinations(), result_c[known_c].tolist()))
        if not listed:
            return NOTHING
        return Lookup(tuple(self.axes), tuple(listed), tuple(listed.values())) if self.axes else lift(listed[()])

    def counts(self) -> Counts:
        """View the tally as group × outcome × decision. Its effective sizes count people, not rows."""
        names = Axis.GROUP, Axis.OUTCOME, Axis.DECISION
        groups, outcomes, decisions = (tuple(self.axes[name].values) for name in names)
        square_c = self.square_by_person(self.axes[Axis.GROUP].code_c)
        return Counts(
            groups, outcomes, decisions, self.dense(self.sums[Sum.WEIGHT], *names), self.dense(square_c, *names)
        )

    @classmethod
    def of(cls, counts: Counts) -> Tally:
        """Return the tally that these counts are a view of."""
        place = np.nonzero(counts.count_gyz)
        names = {Axis.GROUP: counts.groups, Axis.OUTCOME: counts.outcomes, Axis.DECISION: counts.predictions}
        weight_c, square_c = counts.count_gyz[place], counts.square_gyz[place]
        axes = {name: Coded(code_c, values) for (name, values), code_c in zip(names.items(), place)}
        return cls(axes, {Sum.PEOPLE: weight_c * (weight_c / square_c), Sum.WEIGHT: weight_c, Sum.SQUARE: square_c})

    def __add__(self, other: Tally) -> Tally:
        """Join the tallies of different people, such as January's and February's."""
        if self.persons or other.persons:
            raise ValueError("tallies in which people have several rows cannot be added")
        axes = {}
        for name, axis in self.axes.items():
            codes = {value: code for code, value in enumerate(dict.fromkeys([*axis.values, *other.axes[name].values]))}
            theirs_c = other.axes[name].each([codes[value] for value in other.axes[name].values])
            axes[name] = Coded(np.concatenate([axis.code_c, theirs_c]), list(codes))
        return Tally(axes, {name: np.concatenate([s, other.sums[name]]) for name, s in self.sums.items()}).onto(*axes)


def combine(codes: Sequence[IntArray], size: int) -> tuple[IntArray, IntArray]:
    """Number the combinations of some codes, which are −1 or more, in sorted order.

    Return each entry's number, and one entry of each combination.
    """
    joint = np.zeros(size, np.intp)
    for code in codes:
        if joint.max(initial=0) > _DENSE_PLACES:
            joint = _ranks(joint)
        joint = joint * (code.max(initial=0) + 2) + code + 1
    joint = _ranks(joint)
    first = np.empty(joint.max(initial=-1) + 1, np.intp)
    first[joint] = np.arange(size)
    return joint, first


def _ranks(number: IntArray) -> IntArray:
    if number.max(initial=0) > min(_DENSE_PLACES, 64 * len(number)):
        return np.unique(number, return_inverse=True)[1]
    return (np.cumsum(np.bincount(number) > 0) - 1)[number]
