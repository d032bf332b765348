"""Least squares and the logistic model, fitted from sums. Axes: j and k are columns, m is a model and c a cell.

Least squares takes one pass over the rows, for XᵀWX and XᵀWy. Each Newton step of the logistic model is one such pass.
All the models of a rule, one for each value of its `per`, share their passes.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from fairspec.core.expressions import Expr, Shared, call, exp, lift
from fairspec.core.tables import FloatArray
from fairspec.measure.design import Design, Rows, inverse

_MOST_STEPS = 40
_SETTLED = 1e-7  # the mean square of a last step in people's log odds, which is about the error that it leaves
_LONGEST_STEP = 3  # in a level's log odds. Newton's method overshoots where a level's rate is far from the others'
_CERTAIN = 20  # the log odds that stand for certainty
_ONE_SIDED = 1e-12  # what rounding leaves of a level's rate, if it is 0 or 1
_NOTHING_LEFT = 1e-6  # of the variance: an amount that was copied and rounded leaves less than this unexplained


@dataclass(frozen=True)
class Fit:
    """`gram_jk` is the curvature of the loss, and `inverse_jk` its generalised inverse."""

    coefficient_j: FloatArray
    gram_jk: FloatArray
    inverse_jk: FloatArray
    rank: int
    settled: bool = True
    exact: bool = False
    """Whether the columns fix the result."""


def least_squares(rows: Rows, response: Expr, amount: Expr) -> list[tuple[Fit, FloatArray]]:
    """Return each model's fit, and its XᵀWy. `amount` is the response before any logarithm."""
    products = rows.products(rows.weight)
    moments = {y: {value: rows.weight * y * value for value in (*rows.values, y)} for y in (response, amount)}
    sums = rows.sums([*products.values(), *(term for terms in moments.values() for term in terms.values())])
    found = []
    for design in rows.designs:
        gram_jk = design.gram({pair: sums[term] for pair, term in products.items()})
        inverse_jk, rank = inverse(gram_jk)
        moment = {y: design.moments({value: sums[term] for value, term in moments[y].items()}) for y in moments}
        exact = any(
            _is_exact(inverse_jk, gram_jk, moment[y], sums[moments[y][y]][design.cell_n].sum()) for y in moments
        )
        found.append((Fit(inverse_jk @ moment[response], gram_jk, inverse_jk, rank, exact=exact), moment[response]))
    return found


def _is_exact(inverse_jk: FloatArray, gram_jk: FloatArray, moment_j: FloatArray, square: float) -> bool:
    mean = moment_j[0] / gram_jk[0, 0]
    centred_j = moment_j - mean * gram_jk[0]
    scatter = square - mean * moment_j[0]
    return bool(scatter - centred_j @ inverse_jk @ centred_j < _NOTHING_LEFT * scatter)


def logistic_fits(rows: Rows, response: Expr, starts: Sequence[tuple[Fit, FloatArray]]) -> list[Fit]:
    """Fit the chance of a `response`, which is a share of each row's people. `starts` are its `least_squares`."""
    searches = [_Search(design, *start) for design, start in zip(rows.designs, starts)]
    for _ in range(_MOST_STEPS):
        if all(search.fit.settled for search in searches):
            break
        log_odds = rows.linear([search.fit.coefficient_j for search in searches])
        odds_against = Shared(exp(-log_odds))
        chance = Shared(lift(1.0) / (odds_against + 1))
        products = rows.products(Shared(rows.weight * chance * chance * odds_against))
        residual = Shared(rows.weight * (response - chance))
        loss = rows.weight * ((lift(1) - response) * log_odds - call("ln", chance))
        sums = rows.sums([*products.values(), *(residual * value for value in rows.values), loss])
        for design, search in zip(rows.designs, searches):
            if not search.fit.settled:
                search.step(
                    design.gram({pair: sums[term] for pair, term in products.items()}),
                    design.moments({value: sums[residual * value] for value in rows.values}),
                    sums[loss][design.cell_n].sum(),
                )
    return [search.fit for search in searches]


class _Search:
    """Newton's method for one model, which halves any step that makes the loss worse."""

    def __init__(self, design: Design, linear: Fit, moment_j: FloatArray) -> None:
        """The first step, from one chance for everyone, is that of least squares."""
        self._design = design
        total_j = linear.gram_jk[0]
        share = np.clip(moment_j[0] / total_j[0], special.expit(-_CERTAIN), special.expit(_CERTAIN))
        self._tolerance_j = _SETTLED * share * (1 - share) * total_j
        self._best_j = special.logit(share) * (design.term_j == 0)
        self._loss = total_j[0] * (special.entr(share) + special.entr(1 - share))
        step_j = linear.inverse_jk @ (moment_j - share * total_j) / (share * (1 - share))
        # Where a whole level has one result its coefficient is infinite, and each step would only add 1 to it.
        never_j = design.is_level_j & (moment_j < _ONE_SIDED * total_j)
        always_j = design.is_level_j & (moment_j > (1 - _ONE_SIDED) * total_j)
        self._best_j += _CERTAIN * (always_j.astype(float) - never_j)
        self.fit = replace(linear, coefficient_j=self._best_j + self._shortened(step_j), settled=False, exact=False)

    def _shortened(self, step_j: FloatArray) -> FloatArray:
        return step_j / max(1, np.abs(step_j[self._design.is_level_j]).max(initial=0) / _LONGEST_STEP)

    def step(self, gram_jk: FloatArray, score_j: FloatArray, loss: float) -> None:
        coefficient_j = self.fit.coefficient_j
        if not (loss <= self._loss + self._tolerance_j[0] and gram_jk[0, 0] > 0):
            self.fit = replace(self.fit, coefficient_j=(coefficient_j + self._best_j) / 2)
            return
        self._best_j, self._loss = coefficient_j, loss
        inverse_jk, rank = inverse(gram_jk)
        step_j = inverse_jk @ score_j
        # A small group's coefficient can still be moving when everyone's mean step is small.
        moving_j = self._design.is_group_j & (step_j**2 * gram_jk.diagonal() > self._tolerance_j)
        settled = bool(step_j @ score_j < self._tolerance_j[0] and not moving_j.any())
        self.fit = Fit(coefficient_j + self._shortened(step_j), gram_jk, inverse_jk, rank, settled)
