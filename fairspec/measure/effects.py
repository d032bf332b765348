"""What a regression says of each group beside the reference.

Axes: m is a model, g a group, j and k are columns, c is a cell and r a cell of a pass's answer.

A group's effect is a contrast aᵀβ. With u = w · residual · (XᵀWX)⁻¹a · x for each row, its robust variance is Σ u²,
times n / (n − k) for k columns (HC1). A person's rows are summed before they are squared.

Overlap is judged on the controls' part of the same weights, which is Fisher's discriminant between the two groups: it
is cut into bins of half a standard deviation, and people need counterparts in their bin, as they do in a stratum.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from fairspec.core.expressions import ONE, Expr, Shared, call, case, exp, lift, log, logistic
from fairspec.core.queries import Query
from fairspec.core.tables import FloatArray, IntArray, sums_by
from fairspec.core.tallies import Tally, combine
from fairspec.measure.design import Design, ModelRows, codes
from fairspec.measure.measurement import FittedRegression, GroupEffect
from fairspec.measure.models import ModelFit, least_squares, logistic_fits
from fairspec.measure.series import quotient
from fairspec.measure.strata import enough_counterparts

Family = Literal["linear", "logarithmic", "logistic"]
REFERENCE = 0
"""Its place among the groups."""

_ESTIMABLE = 1e-6  # a contrast that the columns can tell is recovered from the inverse more closely than this
_BINS_TO_A_DEVIATION = 2
_FURTHEST_BIN = 200
_DETERMINED = 1e-4  # of the variance of everyone's decisions: with less left, the controls fix a person's


def regress(rows: ModelRows, result: Expr, family: Family, groups: Sequence[str]) -> list[FittedRegression]:
    """Return each model's regression. `result` is a row's amount, or the share of its people who count in a rate."""
    response = Shared(log(result)) if family == "logarithmic" else result
    if family == "logistic":  # each person's result is 0 or 1, which is its own square
        starts = least_squares(rows, response, response, response)
    else:
        starts = least_squares(rows, response, result, result * result)
    linear = [start.fit for start in starts]
    fits = logistic_fits(rows, response, starts) if family == "logistic" else linear
    models = [_Model(*parts) for parts in zip(rows.designs, linear, fits)]
    survey = _Survey(rows, models, response, family, len(groups))
    return [
        FittedRegression(
            {groups[g]: survey.effect(m, g) for g in model.compared},
            logarithmic=family == "logarithmic",
            copies=starts[m].copies,
            numbers=tuple(term.name for term in rows.controls if term.value != ONE),
            categories=tuple(term.name for term in rows.controls if term.value == ONE),
            expected=survey.expected,
        )
        for m, model in enumerate(models)
    ]


@dataclass(frozen=True)
class _Model:
    """`linear` is least squares, which is also the `fit` unless that is logistic."""

    design: Design
    linear: ModelFit
    fit: ModelFit

    @cached_property
    def compared(self) -> list[int]:
        present = self.design.level_j[self.design.is_group_j].tolist()
        return [g for g in present if g != REFERENCE] if REFERENCE in present else []

    def contrast(self, g: int) -> FloatArray:
        return (self.design.indicator(g) - self.design.indicator(REFERENCE)) * (g in self.compared)

    def is_estimable(self, g: int) -> bool:
        """Whether the controls leave the group apart from the reference, which a copy of the group does not."""
        gram_jk = self.linear.gram_jk
        missed_j = gram_jk @ (self.linear.inverse_jk @ self.contrast(g)) - self.contrast(g)
        return bool(np.abs(missed_j[self.design.is_group_j]).max() < _ESTIMABLE)

    @cached_property
    def _means_gj(self) -> FloatArray:
        """Each group's mean of each column. By regression on the groups' columns, so that probabilities serve too."""
        is_group_j = self.design.is_group_j
        gram_gj = self.linear.gram_jk[is_group_j]
        return np.linalg.pinv(gram_gj[:, is_group_j]) @ gram_gj

    def means(self, indicator_j: FloatArray) -> FloatArray:
        return indicator_j[self.design.is_group_j] @ self._means_gj

    def as_member(self, g: int) -> FloatArray:
        """Return the coefficients that predict for anyone as if they were in this group."""
        coefficient_j = self.fit.coefficient_j * ~self.design.is_group_j
        coefficient_j[0] += self.design.indicator(g) @ self.fit.coefficient_j
        return coefficient_j

    def discriminant(self, g: int) -> FloatArray:
        """Return the coefficients of a row's bin. The reference's mean is in the middle of bin 0."""
        gram_jk = self.linear.gram_jk
        direction_j = (self.linear.inverse_jk @ self.contrast(g)) * self.design.is_control_j
        # The direction's scatter within the groups equals the distance between their means along it.
        distance = abs(direction_j @ self.means(self.contrast(g)))
        direction_j *= _BINS_TO_A_DEVIATION * np.sqrt(gram_jk[0, 0] / distance) if distance else 0
        direction_j[0] = 0.5 - direction_j @ self.means(self.design.indicator(REFERENCE))
        return direction_j

    def explained(self, g: int) -> dict[str, float]:
        """Return each control's coefficient times the group's difference from the reference in it."""
        terms = self.design.rows.terms
        part_t = sums_by(self.design.term_j, self.fit.coefficient_j * self.means(self.contrast(g)), len(terms))
        first = len(terms) - len(self.design.rows.controls)
        return {term.name: part for term, part in zip(terms[first:], part_t[first:].tolist())}

    def own_share(self, g: int) -> float:
        """Return the share of the effect's variance that comes from the group's own results."""
        indicator_j, contrast_j = self.design.indicator(g), self.contrast(g)
        ratio = (indicator_j @ self.fit.gram_jk @ indicator_j) * (contrast_j @ self.fit.inverse_jk @ contrast_j)
        return 1 / max(float(ratio), 1)


class _Survey:
    """The last pass over the rows, for the errors, the overlap, and the mean chances of a logistic model.

    It sums by *kind* of cell: those of one model with the same groups.
    """

    def __init__(self, rows: ModelRows, models: Sequence[_Model], response: Expr, family: Family, groups: int) -> None:
        self._rows, self._models, self._is_logistic = rows, models, family == "logistic"
        kind_c, self._cell_kind = combine([rows.model_c, *(term.level_c for term in rows.groups)], len(rows.cells))
        self._kind = rows.cells.lookup(kind_c)
        link = {"linear": Shared, "logarithmic": exp, "logistic": logistic}[family]
        as_reference = rows.linear([model.as_member(REFERENCE) for model in models])
        self.expected = case([(rows.place.missing, None)], link(as_reference))

        fitted = rows.linear([model.fit.coefficient_j for model in models])
        residual = Shared(response - (logistic(fitted) if self._is_logistic else fitted))
        square = residual * residual
        if self._is_logistic:  # a row of counts holds people with either result
            square += response * (lift(1) - response)
        self._influences: dict[int, tuple[Expr, Expr, Expr]] = {}
        self._bins: dict[int, Expr] = {}
        for g in range(REFERENCE + 1, groups):
            lever = Shared(rows.each * rows.linear([model.fit.inverse_jk @ model.contrast(g) for model in models]))
            influence = Shared(lever * residual)
            cube = rows.people * influence * influence * influence
            self._influences[g] = influence, rows.people * lever * lever * square, cube
            place = call("floor", rows.linear([model.discriminant(g) for model in models]))
            self._bins[g] = call("greatest", call("least", place, _FURTHEST_BIN), -_FURTHEST_BIN)
        self._chances = [self._chance_terms(as_reference, t) for t in range(len(rows.groups) * self._is_logistic)]

        sums = [term for terms in (*self._influences.values(), *self._chances) for term in terms]
        followed = [influence for influence, _, _ in self._influences.values()]
        members = [amount * term.value for term in rows.groups for amount in (rows.people, rows.weight)]
        queries = [Query.of([self._kind], [*sums, *members, rows.people], rows.person, followed)]
        queries += [Query.of([self._kind, key], members) for key in self._bins.values()]
        self._tally, *binned = rows.run(queries)
        self._binned = dict(zip(self._bins, binned))

    def _chance_terms(self, as_reference: Expr, t: int) -> list[Expr]:
        """Return, for the members of a group's term: their chance and its slope, as themselves and as the reference's,
        and whether the controls fix their result.
        """
        rows = self._rows
        term = rows.groups[t]
        lead_c, least_c = np.zeros((2, len(rows.cells)))
        for model in self._models:
            design, coefficient_j = model.design, model.fit.coefficient_j
            lead_c[design.cell_n] = coefficient_j[design.column_tn[1 + t]] - design.indicator(REFERENCE) @ coefficient_j
            share = np.clip(model.linear.coefficient_j @ model.linear.gram_jk[0] / model.linear.gram_jk[0, 0], 0, 1)
            least_c[design.cell_n] = _DETERMINED * share * (1 - share) if 0 < share < 1 else 1
        member = rows.weight * term.value
        own, other = Shared(logistic(as_reference + rows.by_cell(lead_c))), Shared(logistic(as_reference))
        own_slope, other_slope = (chance * (lift(1) - chance) for chance in (own, other))
        determined = case([(other_slope < rows.by_cell(least_c), 1)], 0)
        return [member * amount for amount in (own, other, own_slope, other_slope, determined)]

    def _cells(self, tally: Tally, m: int) -> tuple[IntArray, IntArray]:
        """Return the cells of an answer that are in a model, and one of the rows' cells for each."""
        kind_r = codes(tally, self._kind)
        own = np.flatnonzero((kind_r >= 0) & (self._rows.model_c[self._cell_kind[kind_r]] == m))
        return own, self._cell_kind[kind_r[own]]

    def _of_members(self, tally: Tally, m: int, g: int, terms: Sequence[Expr]) -> FloatArray:
        """Return a sum over a group's members in each of a model's cells, given its term for each probability."""
        own, cell_r = self._cells(tally, m)
        pairs = zip(self._rows.groups, terms)
        return np.sum([tally.sums[term][own] * (group.level_c[cell_r] == g) for group, term in pairs], axis=0)

    def _overlaps(self, m: int, g: int) -> bool:
        rows, tally = self._rows, self._binned[g]
        bin_r = tally.axes[self._bins[g]].code_c[self._cells(tally, m)[0]]

        def by_bin(group: int, amount: Expr) -> FloatArray:
            return sums_by(bin_r, self._of_members(tally, m, group, [amount * term.value for term in rows.groups]))

        weight_b = by_bin(g, rows.weight)
        covered_b = enough_counterparts(by_bin(g, rows.people), by_bin(REFERENCE, rows.people))
        return bool(weight_b @ covered_b >= weight_b.sum() / 2)

    def _error(self, m: int, g: int) -> tuple[float, float]:
        """Return the variance of a group's effect, which is NaN if no rows are left to tell it, and its skewness."""
        tally = self._tally
        own, _ = self._cells(tally, m)
        influence, square, cube = self._influences[g]
        size = people = tally.sums[self._rows.people][own].sum()
        variance = tally.sums[square][own].sum()
        skewness = float(quotient(tally.sums[cube][own].sum(), variance**1.5))
        if tally.persons:
            part_r = np.where(np.isin(np.arange(len(tally)), own), 0, -1)
            (variance,) = tally.persons.squares({influence: 1.0}, part_r, 1)
            (people,) = tally.persons.heads(part_r, 1)
        freedom = size - self._models[m].linear.rank
        if freedom < 1 or people < 2:
            return np.nan, skewness
        return max(variance, 0) * people / (people - 1) * (size - 1) / freedom, skewness

    def effect(self, m: int, g: int) -> GroupEffect:
        model = self._models[m]
        coefficient = float(model.contrast(g) @ model.fit.coefficient_j)
        variance, skewness = self._error(m, g)
        explained = model.explained(g)
        if not model.is_estimable(g) or np.isnan(variance):
            return GroupEffect(lack="copy")
        if not self._overlaps(m, g):
            return GroupEffect(lack="overlap")
        if not self._is_logistic:
            return GroupEffect(None, coefficient, variance, skewness, coefficient, explained)
        size = self._of_members(self._tally, m, g, [self._rows.weight * term.value for term in self._rows.groups]).sum()
        own, other, own_slope, other_slope, determined = (
            float(self._of_members(self._tally, m, g, terms).sum() / size) for terms in zip(*self._chances)
        )
        if determined > 0.5 or not model.fit.settled:
            return GroupEffect(lack="separation")
        share = model.own_share(g)
        variances = share * variance * own_slope**2, (1 - share) * variance * other_slope**2
        explained = {name: part * other_slope for name, part in explained.items()}
        return GroupEffect(None, coefficient, variance, skewness, own - other, explained, variances)
