"""`adjusting for`: each group's actual figure beside the one that its members would have in the reference group.

Axes: r is a series, g a group, e an estimate and p a pair. The estimates are three blocks of shape (r, g): the crude
figures, which are listed; the same with the error that is left once the controls are known; and the expected ones.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import special

from fairspec.core.tables import BoolArray, FloatArray, IntArray
from fairspec.diagnostics import listing
from fairspec.guards import Concern
from fairspec.guards.table import COPIED_RESULT
from fairspec.measure.adjustments import Adjustment
from fairspec.measure.contenders import Listed
from fairspec.measure.estimates import Estimates, skewness_of_rows
from fairspec.measure.group_rates import intervals, where, worst_series
from fairspec.measure.intervals import number_reaches
from fairspec.measure.measurement import FittedRegression, GroupEffect
from fairspec.measure.series import Series, quotient
from fairspec.measure.significance import Tests
from fairspec.measure.spreads import Spreads
from fairspec.measure.uncertainty import Uncertainty

_CRUDE, _ACTUAL, _EXPECTED = range(3)
_INFINITE = 12  # log odds past this come from a group in which everyone has one result
_LARGEST_SHARE = 2  # past this the parts mostly cancel, and their shares of what is left say nothing
_LACKS = {
    "copy": "the controls tell {} from the reference, so their effects cannot be told apart; drop the control that "
    "copies the group, or merge its rare values",
    "overlap": "most people in {} have too few counterparts with like controls in the reference; drop the control "
    "that parts them, or keep to the range that they share with `where`",
    "separation": "the controls fix the result for most people in {}; drop the control that follows from the result",
}


class Regressed(Adjustment):
    adjusts = True

    def __init__(
        self, every: Sequence[Series], min_size: int, reference: int | None, regressions: Mapping[str, FittedRegression]
    ) -> None:
        super().__init__(every, min_size, reference)
        assert reference is not None
        self._regressions = [regressions.get(series.name, FittedRegression()) for series in every]
        self._effects = [
            regression.effects.get(group, GroupEffect())
            for regression in self._regressions
            for group in every[0].groups
        ]
        is_other_g = np.arange(self.shape[1]) != reference
        self.set_aside((self._each("lack") == "overlap").reshape(self.shape), "no-counterpart")
        self.set_aside(np.isnan(self._each("gap")).reshape(self.shape) & is_other_g, "no-estimate")
        self._base_e = np.repeat(np.arange(self.shape[0]) * self.shape[1] + reference, self.shape[1])
        self._people_e = np.maximum(np.minimum(self.crude.people, self.crude.people[self._base_e]), 1)
        self._variance_e = np.nan_to_num(self._each("variance"))
        self.estimates = Estimates.join([self.crude, *self._actual_and_expected()])

    def _each(self, field: str) -> np.ndarray:
        """Return a field of the effect of each group in each series."""
        return np.array([getattr(effect, field) for effect in self._effects])

    @property
    def _logarithmic(self) -> bool:
        return any(regression.logarithmic for regression in self._regressions)

    def _actual_and_expected(self) -> tuple[Estimates, Estimates]:
        crude = self.crude
        gap_e = np.nan_to_num(self._each("gap"))
        expected_e = crude.value * np.exp(-gap_e) if self._logarithmic else crude.value - gap_e
        among_e = crude.among * ~np.isnan(self._each("gap"))
        expected = replace(crude.take(self._base_e), total=expected_e * among_e, among=among_e)
        if not self.is_rate:  # the whole error is the coefficient's, and is put on the actual figure
            rows_e = np.minimum(crude.rows, crude.rows[self._base_e])
            skewness_e = skewness_of_rows(self._each("skewness"), rows_e)
            actual = replace(crude, variance=self._variance_e, skewness=skewness_e, people=self._people_e)
            return actual, replace(expected, skewness=np.zeros(len(gap_e)))
        own_e, other_e = self._each("variances").T
        unbounded_e = np.full(len(gap_e), np.inf)  # the controls can make a rate surer than its rows alone would
        return (
            replace(crude, variance=own_e, rows=unbounded_e),
            replace(expected, total=expected.total.clip(0, among_e), variance=other_e, rows=unbounded_e),
        )

    def _block(self, block: int, r: int | IntArray, group: int | IntArray) -> IntArray:
        return np.asarray((block * self.shape[0] + r) * self.shape[1] + group)

    def index(self, r: int | IntArray, group: int | IntArray, partner: int | IntArray) -> IntArray:
        return np.where(group == self.reference, self._block(_EXPECTED, r, partner), self._block(_ACTUAL, r, group))

    def shown(self, r: IntArray, group: IntArray, partner: IntArray) -> IntArray:
        return self._block(_CRUDE, r, group)

    def _signed(self, pairs: Listed) -> tuple[IntArray, BoolArray]:
        """Return each pair's effect, and whether its group is the `high` one."""
        block_p, effect_p = np.divmod(pairs.high_p, len(self._effects))
        return effect_p, block_p == _ACTUAL

    def _reaches(self, skewness_e: FloatArray, uncertainty: Uncertainty) -> tuple[FloatArray, FloatArray]:
        """Return how far the bounds of each coefficient lie below and above it."""
        return number_reaches(self._variance_e, skewness_e, self._people_e, uncertainty.deviates(self._people_e))

    def reaches(self, pairs: Listed, relative: bool, uncertainty: Uncertainty) -> tuple[FloatArray, FloatArray] | None:
        if self.is_rate:
            return None
        below_e, above_e = self._reaches(self.estimates.skewness.reshape(3, -1)[_ACTUAL], uncertainty)
        effect_p, is_high_p = self._signed(pairs)
        below_p, above_p = below_e[effect_p], above_e[effect_p]
        return np.where(is_high_p, below_p, above_p), np.where(is_high_p, above_p, below_p)

    def test(self, pairs: Listed) -> Tests:
        """Wald's test of the coefficient, with the degrees of freedom of the smaller group."""
        effect_p, is_high_p = self._signed(pairs)
        coefficient_p = self._coefficient_e[effect_p] * np.where(is_high_p, 1, -1)
        variance_p, people_p = self._variance_e[effect_p], self._people_e[effect_p]
        known_p = (variance_p > 0) & (people_p >= 2)
        deviations_p = np.where(known_p, coefficient_p, np.nan) / np.sqrt(np.where(known_p, variance_p, 1))
        return Tests(deviations_p, 2 * special.stdtr(people_p - 1, -np.abs(deviations_p) * np.sqrt(1 - 1 / people_p)))

    @property
    def _coefficient_e(self) -> FloatArray:
        coefficient_e = self._each("coefficient")
        return np.where(self.is_rate & (np.abs(coefficient_e) > _INFINITE), np.nan, coefficient_e)

    def columns(self, spreads: Spreads, r: IntArray, group: IntArray, compared: BoolArray) -> dict[str, list[Any]]:
        columns = {"expected": where(compared, self.estimates.value[self._block(_EXPECTED, r, group)])}
        if self.is_rate:
            own = self._block(_CRUDE, r, group)
            log_odds = self._coefficient_e[own]
            below, above = (reach_e[own] for reach_e in self._reaches(0 * self._people_e, spreads.uncertainty))
            ends = np.exp(log_odds - below), np.exp(np.minimum(log_odds + above, 2 * _INFINITE))
            columns["odds_ratio"] = where(compared, np.exp(log_odds))
            columns["odds_ratio_interval"] = intervals(compared & (not spreads.context.census), *ends)
        return columns

    def remarks(self) -> Iterator[str]:
        regression = self._regressions[0]
        model = "linear regression of the logarithm" if self._logarithmic else "linear regression"
        model, what = ("logistic regression", "chance of the decision") if self.is_rate else (model, "amount")
        sentences = [
            f"The expected figures come from a formula, fitted to this data, that predicts each person's {what} from "
            f"the factors (a {model})."
        ]
        if numbers := regression.numbers:
            changed = "odds of the decision" if self.is_rate else "amount"
            step = "percentage" if self.is_rate or self._logarithmic else "number"
            sentences.append(
                f"It assumes a steady effect of {listing(numbers, len(numbers))}: that each extra unit changes the "
                f"{changed} by the same {step}, at low levels as at high ones. If that is far from true, "
                "the expected figures may be off."
            )
        if categories := regression.categories:
            sentences.append(f"Each value of {listing(categories, len(categories))} has an effect of its own.")
        if numbers or categories:
            yield " ".join(sentences)

    def lacks(self) -> Iterator[str]:
        if not any(regression.expected for regression in self._regressions) and self.measured_rg.any():
            yield "a regression needs each row's own decision, and these decisions are known only as totals"
        lack_rg = self._each("lack").reshape(self.shape)
        large_rg = ~np.isin(self.why_not_rg, ["nobody", "too-few"])
        for lack, phrase in _LACKS.items():
            lacking_g = ((lack_rg == lack) & large_rg).any(axis=0)
            if lacking_g.any():
                yield phrase.format(listing(self.every[0].groups[g] for g in np.flatnonzero(lacking_g).tolist()))

    def concerns(self, spreads: Spreads) -> Iterator[Concern]:
        if copies := dict.fromkeys(name for regression in self._regressions for name in regression.copies):
            yield COPIED_RESULT.found(f"the result is fixed, wholly or for many, by the controls {listing(copies)}")

    def details(self, spreads: Spreads) -> dict[str, Any]:
        r = worst_series(spreads)
        assert self.reference is not None
        hidden_g = self.crude.hidden(spreads.context.hide_below).reshape(self.shape)[r]
        shown_g = self.comparable(r, np.arange(self.shape[1]), self.reference) & ~hidden_g & ~hidden_g[self.reference]
        shown = {self.every[r].groups[g]: r * self.shape[1] + g for g in np.flatnonzero(shown_g).tolist()}
        coefficients = {
            group: {"value": self._effects[e].coefficient, "standard_error": self._effects[e].variance ** 0.5}
            for group, e in shown.items()
        }
        rows = [[group, *row] for group, e in shown.items() for row in self._account(e)]
        return {"coefficients": coefficients, "tables": [self._table(rows)] if rows else []}

    def _account(self, e: int) -> Iterator[tuple[str, float, float | None]]:
        """Yield the parts of a group's crude gap, each with its share of it, and last the whole."""
        effect = self._effects[e]
        part_k = np.array(list(effect.explained.values()))
        if self.is_rate:  # chances are not linear in the controls, so each takes a share of what that leaves over
            left_over = self.crude.value[e] - self.crude.value[self._base_e[e]] - effect.gap - part_k.sum()
            part_k += left_over * quotient(np.abs(part_k), np.abs(part_k).sum())
        whole = float(part_k.sum() + effect.gap)
        parts = sorted(zip(effect.explained, part_k.tolist()), key=lambda part: -round(abs(part[1]), 9))
        parts += [("Left unexplained", effect.gap), ("Whole gap", whole)]
        has_shares = all(abs(part) < _LARGEST_SHARE * abs(whole) for _, part in parts)
        for name, part in parts:
            yield name, part, part / whole if has_shares else None

    def _table(self, rows: list[list[Any]]) -> dict[str, Any]:
        whole = "The whole gap is a group's actual figure minus the reference group's."
        if self._logarithmic:
            whole = (
                "The whole gap here is in the mean logarithm of the amounts, where -0.01 is about 1% lower than the "
                "reference group. That weighs high amounts less than their plain mean does, so it differs from the gap "
                "before adjusting."
            )
        note = (
            f"{whole} A factor's part is how much of that comes from the two groups' differing in the factor, and a "
            "negative share works against the gap. What is left unexplained is the gap after adjusting."
        )
        units = {"Group": "text", "Factor": "text", "Part of the gap": "points" if self.is_rate else "number"}
        columns = [{"name": name, "unit": unit} for name, unit in {**units, "Share of the whole gap": "share"}.items()]
        return {"title": "What accounts for the gap before adjusting", "note": note, "columns": columns, "rows": rows}
