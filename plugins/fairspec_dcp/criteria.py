"""The two criteria and their arguments. The mathematics is imported late, so that validating is quick."""

from __future__ import annotations

from typing import TYPE_CHECKING, ClassVar, Literal

from pydantic import Field

from fairspec.sdk.criteria import Context, Criterion, Measurement

if TYPE_CHECKING:
    from fairspec.sdk.expected import Expected
    from fairspec.sdk.tables import Counts, Tally, Totals

Method = Literal["exact", "average", "greedy", "average_lm", "greedy_lm"]

# The default tolerance and budget. Totals are the harder problem.
_ON_COUNTS = 1e-6, 10_000
_ON_TOTALS = 1e-4, 70_000
# A bracket is widened by `ROUNDING` at each end, so it cannot be asked to close much further than this.
_FINEST_TOLERANCE = 1e-8
# A brief measurement is read to about three decimals, and is often one of many.
_BRIEF_TOLERANCE = 1e-3
_BRIEF_BUDGET = 0.25


class _Searched(Criterion):
    """A search closes the bracket to `tolerance`, within a `budget` of small linear programs."""

    tolerance: float | None = Field(default=None, ge=_FINEST_TOLERANCE, le=1)
    budget: int | None = Field(default=None, ge=0, le=10**9)

    @property
    def shares_labels(self) -> bool:
        return False

    def measure_tally(self, tally: Tally, context: Context) -> Measurement:
        from fairspec_dcp.heavy import allowing_for_missed

        return allowing_for_missed(super().measure_tally(tally, context), tally, context)

    def _effort(self, usual: tuple[float, int], context: Context) -> tuple[float, float]:
        """Return the tolerance and the budget."""
        tolerance = usual[0] if self.tolerance is None else self.tolerance
        budget = usual[1] if self.budget is None else self.budget
        if context.brief:
            return max(tolerance, _BRIEF_TOLERANCE), budget * _BRIEF_BUDGET
        return tolerance, budget


class Dcp(_Searched):
    """The least share of people treated differently from a baseline that all groups have in common."""

    words: ClassVar[str] = "share of people who are treated differently (DCP)"
    how_to_read: ClassVar[str] = (
        "DCP is disparate conditional prediction. A baseline says how often people with each outcome get each "
        "decision. Where a group's decisions follow another pattern, better or worse, some share of that group must "
        "have been treated in another way. The baseline is chosen to make those people as few as it can, so their "
        "number is an estimate and names nobody. It is 0 if all groups have the same pattern."
    )
    iterative: ClassVar[bool] = True

    method: Method = "exact"

    def measure(self, counts: Counts, context: Context) -> Measurement:
        from fairspec_dcp.measure import measure

        return measure(counts, self.method, *self._effort(_ON_COUNTS, context), context)

    def measure_totals(self, totals: Totals, context: Context) -> Measurement:
        from fairspec_dcp.totals.measure import as_lower_bound

        best_case = BestCaseDcp(tolerance=self.tolerance, budget=self.budget)
        return as_lower_bound(best_case.measure_totals(totals, context))

    def constrain(self, expected: Expected) -> None:
        from fairspec_dcp.constraints import constrain

        constrain(expected)


class BestCaseDcp(_Searched):
    """The least DCP of any classifier with each group's outcome totals and prediction totals."""

    words: ClassVar[str] = "least share of people who can have been treated differently (best-case DCP)"

    def measure(self, counts: Counts, context: Context) -> Measurement:
        from fairspec_dcp.totals.measure import measure
        from fairspec_dcp.totals.sample import TotalsSample

        return measure(TotalsSample.of_counts(counts), *self._effort(_ON_TOTALS, context), context)

    def measure_totals(self, totals: Totals, context: Context) -> Measurement:
        from fairspec_dcp.totals.measure import measure
        from fairspec_dcp.totals.sample import TotalsSample

        return measure(TotalsSample.of_totals(totals), *self._effort(_ON_TOTALS, context), context)
