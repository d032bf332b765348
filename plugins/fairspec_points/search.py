"""Newton's method for the place of a table. Axes: s is the stratum, y the outcome, z the decision, d a direction,
r a row of the program, and i a row of the data.

Slopes come from a kernel, but the counts that they correct are those of the real, whole decisions. So a table that
is reported to meet the program does.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from fairspec.sdk.deciders import certain
from fairspec.sdk.postprocessor import Examples, Plan
from fairspec.sdk.tables import FloatArray, IntArray
from fairspec_points.boundary import local_model
from fairspec_points.family import Family
from fairspec_points.steps import HELD_PENALTY, Stepper
from fairspec_points.table import Table

_MOST_STEPS = 25
_LEAST_GAIN = 3e-5  # in utility: less than a data set of any size could confirm
_ROUGH_GAIN = 5e-4
_MOST_CHANGED = 0.1  # of the decisions in one step, beyond which the slopes say little
_MOST_REACH = 3.0
_NEAR_REACH = 0.3
_USEFUL_SHARE = 0.05  # of what the scores add to giving everyone one label
_SHORTENINGS = 30


@dataclass(frozen=True)
class Trial:
    """A table, and how it does. `expected` is its utility by the scores, which no outcome's luck can flatter."""

    table: Table
    plan: Plan
    miss: float
    held_miss: float
    expected: float
    useful: bool
    """Whether it does more than give nearly everyone one label."""
    held_syz: FloatArray
    family: Family
    place_d: FloatArray

    @property
    def total_zi(self) -> FloatArray:
        return self.family.held_totals(self.place_d)

    def under(self, stepper: Stepper) -> "Trial":
        """Return it with the misses that it has under another program. Its plan is still that of its own."""
        held_miss, miss, _ = stepper.misses(self.held_syz, self.plan.count_syz)
        return replace(self, miss=miss, held_miss=held_miss)

    @property
    def sound(self) -> bool:
        return self.useful and not self.miss

    def rank(self) -> tuple[float, ...]:
        """The lowest is the best."""
        return self.miss, not self.useful, self.held_miss > 0, -self.expected + HELD_PENALTY * self.held_miss


@dataclass(frozen=True)
class Search:
    """`tally` gives the counts by which a table is judged, or None to judge it on the examples alone.

    Unless it is `careful`, the search steers by the fitted counts only.
    """

    family: Family
    stepper: Stepper
    examples: Examples
    tally: Callable[[Table], FloatArray] | None
    careful: bool

    def trials(self, place_d: FloatArray, rough: bool) -> Iterator[Trial]:
        family, stepper, examples = self.family, self.stepper, self.examples
        weight_i, counting_ic = examples.weight_i / examples.weight_i.sum(), examples.counting.T.tocsr()
        # Each step changes whole decisions, and so lands a little off its aim. The inset grows until it covers that.
        inset_r, pace, last_d = stepper.grain_r / 2, 1.0, np.zeros_like(place_d)
        total_zi = family.held_totals(place_d)
        constant = (family.utility_zi @ weight_i).max()
        floor = constant + _USEFUL_SHARE * (family.utility_zi.max(axis=0) @ weight_i - constant)
        for at in range(_MOST_STEPS):
            table, decision_i = family.table(place_d), total_zi.argmax(axis=0)
            share_zi = table.probabilities(examples.inputs)
            held_syz, fitted_syz = self._counts(table, share_zi, decision_i)
            local = local_model(total_zi, family, place_d, weight_i, counting_ic)
            step = stepper.step(
                [held_syz if self.careful else fitted_syz, fitted_syz], local.slope_ce, local.start_e, inset_r
            )
            held_miss, miss, helpers = stepper.misses(held_syz, fitted_syz)
            utility = float(np.vdot(stepper.program.utility_syz, fitted_syz))
            met = not (miss or held_miss)  # if not, the duals are those of the penalties
            plan = Plan(fitted_syz, helpers, step.duals_r if met else None, utility, np.inf, met)
            expected = (family.utility_zi * share_zi).sum(axis=0) @ weight_i
            yield Trial(table, plan, miss, held_miss, float(expected), expected >= floor, held_syz, family, place_d)

            arrived = met if self.careful else not miss
            if (arrived and step.gain < _LEAST_GAIN + 2 * step.grain_price) or (rough and abs(step.gain) < _ROUGH_GAIN):
                return
            turned = np.linalg.lstsq(local.direction_de, last_d, rcond=None)[0] @ step.move_e < 0
            pace = max(0.6 * pace, 0.1) if turned else min(1.3 * pace, 1.0)
            reach = np.linalg.norm(step.move_e) / local.reach
            if not arrived and at > 2 and reach < _NEAR_REACH:
                inset_r = 1.5 * inset_r
            last_d = local.direction_de @ step.move_e * (pace / max(1, reach / _MOST_REACH))
            last_d, total_zi = self._shortened(place_d, last_d, decision_i, weight_i)
            place_d = place_d + last_d

    def _counts(self, table: Table, share_zi: FloatArray, held_i: IntArray) -> tuple[FloatArray, FloatArray]:
        """Return the counts that new people can be expected to give, and those of the fitted ones."""
        examples = self.examples
        fitted_syz = self.tally(table) if self.tally else examples.count(share_zi)
        # Only the rows in the sample can have been overfitted.
        overfit_zi = (share_zi - certain(held_i, len(share_zi))) * examples.chance_i
        return fitted_syz - examples.count(overfit_zi), fitted_syz

    def _shortened(
        self, place_d: FloatArray, move_d: FloatArray, decision_i: IntArray, weight_i: FloatArray
    ) -> tuple[FloatArray, FloatArray]:
        """Return as much of a move as changes few enough decisions, and the totals that it gives.

        A crowd with one total can only change together, so a move that would change nobody is not taken instead.
        """
        total_zi = self.family.held_totals(place_d + move_d)
        changed = (total_zi.argmax(axis=0) != decision_i) @ weight_i
        for _ in range(_SHORTENINGS):
            if changed <= _MOST_CHANGED:
                break
            shorter_zi = self.family.held_totals(place_d + 0.7 * move_d)
            if not (changed := (shorter_zi.argmax(axis=0) != decision_i) @ weight_i):
                break
            move_d, total_zi = 0.7 * move_d, shorter_zi
        return move_d, total_zi
