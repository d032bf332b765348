"""The columns of a regression, and the rows that an engine sums for it.

Axes: c is a cell, n a cell of one model, t a term, j and k are columns, and m is a model.

A term is a number for each row, which falls in a different column for each level: a category is the number 1 with
many levels, and a number has one level. So every sum that a regression needs is a sum by cell of a few products.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations_with_replacement

import numpy as np

from fairspec.core import limits
from fairspec.core.expressions import ONE, Expr, Shared, lift, total
from fairspec.core.queries import Query
from fairspec.core.tables import BoolArray, FloatArray, IntArray, sums_by
from fairspec.core.tallies import Tally
from fairspec.diagnostics import error
from fairspec.measure.estimates import CANCELLED
from fairspec.measure.series import quotient

_COLLINEAR = 1e-9  # of a column's variance: with less left after the others, it repeats them but for rounding


@dataclass(frozen=True)
class Term:
    name: str
    value: Expr
    level_c: IntArray


@dataclass(frozen=True, eq=False)
class ModelRows:
    """The rows of some models, which `run` sums. `cells` are named by their keys, and each is in one model.

    A row stands for so many `people`, who weigh `each`. The levels of `groups` are places in a list of the groups;
    there is one such term, or else one for each probability.
    """

    run: Callable[[Sequence[Query]], list[Tally]]
    cells: Tally
    model_c: IntArray
    groups: Sequence[Term]
    controls: Sequence[Term]
    people: Expr
    each: Expr
    person: Expr | None

    @cached_property
    def terms(self) -> list[Term]:
        return [Term("", ONE, np.zeros(len(self.cells), np.intp)), *self.groups, *self.controls]

    @cached_property
    def values(self) -> list[Expr]:
        return list(dict.fromkeys(term.value for term in self.terms))

    @cached_property
    def designs(self) -> list[Design]:
        order_c = np.argsort(self.model_c, kind="stable")
        return [Design.of(self, cell_n) for cell_n in np.split(order_c, np.cumsum(np.bincount(self.model_c))[:-1])]

    @property
    def weight(self) -> Expr:
        return self.people * self.each

    @cached_property
    def place(self) -> Expr:
        """Each row's cell."""
        return self.cells.lookup(np.arange(len(self.cells)))

    def by_cell(self, result_c: np.ndarray) -> Expr:
        return lift(result_c[0].item()) if (result_c == result_c[0]).all() else self.cells.lookup(result_c)

    def linear(self, coefficient_mj: Sequence[FloatArray]) -> Expr:
        """Return the sum of each row's columns, times the coefficients of its model."""
        factors = {value: np.zeros(len(self.cells)) for value in self.values}
        for design, coefficient_j in zip(self.designs, coefficient_mj):
            for term, column_n in zip(self.terms, design.column_tn):
                factors[term.value][design.cell_n] += coefficient_j[column_n]
        return Shared(total([self.by_cell(factor_c) * value for value, factor_c in factors.items()]))

    def sums(self, terms: Sequence[Expr]) -> dict[Expr, FloatArray]:
        """Make one pass, for some sums in each cell."""
        (tally,) = self.run([Query.of([self.place], terms)])
        cell_r = codes(tally, self.place)
        return {term: sums_by(cell_r + 1, tally.sums[term], len(self.cells) + 1)[1:] for term in terms}

    def products(self, weight: Expr) -> dict[tuple[Expr, Expr], Expr]:
        """Return the terms whose sums give a `Design.gram`."""
        pairs = combinations_with_replacement(self.values, 2)
        return {(first, second): weight * first * second for first, second in pairs}


def codes(tally: Tally, key: Expr) -> IntArray:
    """Return the values of a key that numbers some cells, with −1 for the rows outside them."""
    axis = tally.axes[key]
    return axis.each([-1 if value is None else int(value) for value in axis.values])


@dataclass(frozen=True, eq=False)
class Design:
    """One model's columns. Column 0 is the intercept, and every level has a column, so some repeat others."""

    rows: ModelRows
    cell_n: IntArray
    column_tn: IntArray
    term_j: IntArray
    level_j: IntArray

    @classmethod
    def of(cls, rows: ModelRows, cell_n: IntArray) -> Design:
        levels, places = zip(*(np.unique(term.level_c[cell_n], return_inverse=True) for term in rows.terms))
        count_t = np.array(list(map(len, levels)))
        if count_t.sum() > limits.REGRESSION_COLUMNS:
            most = limits.REGRESSION_COLUMNS
            message = f"`adjusting for` takes {most:,} categories in all, and this rule has {count_t.sum():,}"
            raise error("too-large", message, hint=f"merge some values of `{rows.terms[count_t.argmax()].name}`")
        column_tn = np.array(places) + (np.cumsum(count_t) - count_t)[:, None]
        return cls(rows, cell_n, column_tn, np.repeat(range(len(levels)), count_t), np.concatenate(levels))

    def __len__(self) -> int:
        return len(self.term_j)

    @property
    def is_group_j(self) -> BoolArray:
        return (self.term_j > 0) & (self.term_j <= len(self.rows.groups))

    @property
    def is_control_j(self) -> BoolArray:
        return self.term_j > len(self.rows.groups)

    @property
    def is_level_j(self) -> BoolArray:
        """The columns that are 0 or 1, but for the intercept."""
        return np.array([term.value == ONE for term in self.rows.terms])[self.term_j] & (self.term_j > 0)

    def indicator(self, group: int) -> FloatArray:
        """Return the vector that picks a group's coefficient. It is 0 if nobody here is in the group."""
        return (self.is_group_j & (self.level_j == group)).astype(float)

    def moments(self, sums: Mapping[Expr, FloatArray]) -> FloatArray:
        """Return the sum of something times each column, given its sum times each value in each cell."""
        pairs = zip(self.rows.terms, self.column_tn)
        return np.sum([sums_by(column_n, sums[term.value][self.cell_n], len(self)) for term, column_n in pairs], axis=0)

    def gram(self, sums: Mapping[tuple[Expr, Expr], FloatArray]) -> FloatArray:
        """Return the sums of the columns' products, given those of `ModelRows.products`."""
        gram_jk = np.zeros((len(self), len(self)))
        for first, first_n in zip(self.rows.terms, self.column_tn):
            for second, second_n in zip(self.rows.terms, self.column_tn):
                pair = first.value, second.value
                np.add.at(gram_jk, (first_n, second_n), sums[pair if pair in sums else pair[::-1]][self.cell_n])
        return gram_jk


def inverse(gram_jk: FloatArray) -> tuple[FloatArray, int]:
    """Return a generalised inverse of a Gram matrix, and its rank.

    The columns are centred and scaled first, so that their units do not matter.
    """
    mean_j = gram_jk[0] / gram_jk[0, 0]
    centred_jk = gram_jk - np.outer(gram_jk[0], mean_j)
    varies_j = centred_jk.diagonal() > CANCELLED * gram_jk.diagonal()
    scale_j = quotient(varies_j.astype(float), np.sqrt(np.abs(centred_jk.diagonal())))
    strength_k, direction_jk = np.linalg.eigh(centred_jk * np.outer(scale_j, scale_j))
    kept_k = strength_k > _COLLINEAR
    root_jk = scale_j[:, None] * direction_jk[:, kept_k] / np.sqrt(strength_k[kept_k])
    root_jk[0] = -mean_j @ root_jk
    inverse_jk = root_jk @ root_jk.T
    inverse_jk[0, 0] += 1 / gram_jk[0, 0]
    return inverse_jk, 1 + int(kept_k.sum())
