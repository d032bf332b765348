"""Least squares and the logistic model, fitted from sums. Axes: j and k are columns, m is a model and c a cell.

Least squares takes one pass over the rows, for XᵀWX and XᵀWy. Each Newton step of the logistic model is one such pass.
All the models of a rule, one for each value of its `per`, share their passes.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from fairspec.core.expressions import Expr, Shared, call, exp, lift
from fairspec.core.tables import BoolArray, FloatArray
from fairspec.measure.design import Design, ModelRows, inverse
from fairspec.measure.series import quotient

_MOST_STEPS = 40
_SETTLED = 1e-7  # the mean square of a last step in people's log odds, which is about the error that it leaves
_LONGEST_STEP = 3  # in a level's log odds. Newton's method overshoots where a level's rate is far from the others'
_CERTAIN = 20  # the log odds that stand for certainty
_ONE_SIDED = 1e-12  # what rounding leaves of a level's rate, if it is 0 or 1
_NOTHING_LEFT = 1e-6  # of the variance: an amount that was copied and rounded leaves less than this unexplained
_MOST_FIXED = 1 / 3  # of the variance. A cut-off such as "no loan after a bankruptcy" seldom carries so much
_FEW = 9.5  # people, who can all have one result by chance


@dataclass(frozen=True)
class ModelFit:
    """`gram_jk` is the curvature of the loss, and `inverse_jk` its generalised inverse."""

    coefficient_j: FloatArray
    gram_jk: FloatArray
    inverse_jk: FloatArray
    rank: int
    settled: bool = True


@dataclass(frozen=True)
class LeastSquares:
    """`moment_j` is XᵀWy, and `copies` are the controls that seem to follow from the result."""

    fit: ModelFit
    moment_j: FloatArray
    copies: tuple[str, ...]


def least_squares(rows: ModelRows, response: Expr, result: Expr, square: Expr) -> list[LeastSquares]:
    """Fit each model. `result` is the response before any logarithm, and `square` its mean square in a row."""
    products = rows.products(rows.weight)
    moments = [{value: rows.weight * y * value for value in rows.values} for y in (response, result, square)]
    sums = rows.sums([rows.people, *products.values(), *(term for terms in moments for term in terms.values())])
    found = []
    for design in rows.designs:
        gram_jk = design.gram({pair: sums[term] for pair, term in products.items()})
        inverse_jk, rank = inverse(gram_jk)
        moment_j, result_j, square_j = (design.moments({v: sums[term] for v, term in own.items()}) for own in moments)
        fit = ModelFit(inverse_jk @ moment_j, gram_jk, inverse_jk, rank)
        copies_j = _copies(design, fit, result_j, square_j, sums[rows.people][design.cell_n].sum())
        names = dict.fromkeys(rows.terms[t].name for t in design.term_j[copies_j].tolist())
        found.append(LeastSquares(fit, moment_j, tuple(names)))
    return found


def _copies(design: Design, fit: ModelFit, result_j: FloatArray, square_j: FloatArray, people: float) -> BoolArray:
    """Return the controls' columns that fix the result: all together, or each for the people who have it.

    A denial reason is of the second kind. Only the denied have one, so its levels take their denials out of the gap.
    """
    weight_j = fit.gram_jk[0]
    mean = result_j[0] / weight_j[0]
    centred_j = result_j - mean * weight_j
    scatter = square_j[0] - mean * result_j[0]
    if scatter - centred_j @ fit.inverse_jk @ centred_j < _NOTHING_LEFT * scatter:
        return design.is_control_j
    is_flag_j = design.is_control_j & np.isclose(fit.gram_jk.diagonal(), weight_j, rtol=_ONE_SIDED, atol=0)
    # Axis i is those with a flag, and those without. The second is a level of its own only for a number of 0 or 1.
    weight_ij, result_ij, square_ij = (np.array([own_j, own_j[0] - own_j]) for own_j in (weight_j, result_j, square_j))
    level_ij = np.array([is_flag_j, is_flag_j & ~design.is_level_j]) & (weight_ij > _FEW * weight_j[0] / people)
    mean_ij = quotient(result_ij, weight_ij)
    fixed_ij = level_ij & (square_ij - mean_ij * result_ij < _NOTHING_LEFT * scatter * weight_ij / weight_j[0])
    carried_j = (fixed_ij * weight_ij * (mean_ij - mean) ** 2).sum(axis=0)
    return (carried_j > 0) & (carried_j.sum() > _MOST_FIXED * scatter)


def logistic_fits(rows: ModelRows, response: Expr, starts: Sequence[LeastSquares]) -> list[ModelFit]:
    """Fit the chance of a `response`, which is a share of each row's people."""
    searches = [_Newton(design, start.fit, start.moment_j) for design, start in zip(rows.designs, starts)]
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


class _Newton:
    """Newton's method for one model, which halves any step that makes the loss worse."""

    def __init__(self, design: Design, linear: ModelFit, moment_j: FloatArray) -> None:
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
        self.fit = replace(linear, coefficient_j=self._best_j + self._shortened(step_j), settled=False)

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
        self.fit = ModelFit(coefficient_j + self._shortened(step_j), gram_jk, inverse_jk, rank, settled)
