"""What measuring a criterion is given, and what it returns."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal

from fairspec.core.brackets import Direction, Number

if TYPE_CHECKING:
    from fairspec.core.expressions import Expr
    from fairspec.core.linear_programs import Backend
    from fairspec.guards import Concern

Unit = Literal["share", "number"]
Side = Literal["above", "below"]
WhyNot = Literal["nobody", "too-few", "no-counterpart", "no-estimate", "excluded"]


@dataclass(frozen=True)
class GroupEffect:
    """What a regression says of one group beside the reference. If something is lacking, the figures are NaN."""

    lack: Literal["copy", "overlap", "separation"] | None = None
    coefficient: float = math.nan
    variance: float = math.nan
    skewness: float = math.nan
    """That of the coefficient's own error."""
    gap: float = math.nan
    """The group's figure minus the one that is expected of it; of their logarithms, in a `logarithmic` regression."""
    explained: Mapping[str, float] = field(default_factory=dict)
    """How much of the crude gap each control accounts for."""
    variances: tuple[float, float] = (0, 0)
    """For a rate, those of the actual figure and of the expected one."""


@dataclass(frozen=True)
class FittedRegression:
    """One series of a finding under `adjusting for`."""

    effects: Mapping[str, GroupEffect] = field(default_factory=dict)
    logarithmic: bool = False
    copies: tuple[str, ...] = ()
    """The controls that seem to follow from the result, as they fix it or much of it."""
    numbers: tuple[str, ...] = ()
    categories: tuple[str, ...] = ()
    expected: Expr | None = None
    """Each row's expected amount or chance, had it been of the reference."""


@dataclass(frozen=True)
class Context:
    """What a measurement may depend on, besides its table and the criterion's own arguments."""

    backend: Callable[[], type[Backend]]
    """Returns the chosen LP backend. Calling it loads the solver."""
    confidence: float = 0.95
    """The level of `Measurement.interval`."""
    min_size: int = 10
    """A rate among fewer effective people than this is not measured: it widens the bracket."""
    brief: bool = False
    """Only `lower` and `upper` will be read, to about three decimals, so costly extras may be skipped."""
    progress: Callable[[str], None] = lambda message: None
    """Tells the user how a long search is going."""
    hide_below: int = 0
    """No figure of fewer people than this may be shown, in a sentence or in the details."""
    reference: str | None = None
    """Under `against reference`, the group that each other is compared with. The tally has people in it."""
    sequential: bool = False
    """Whether the interval must hold at every look at growing data."""
    direction: Direction | None = None
    """That of the rule's limit. A level across groups is the worst group's in this direction."""
    limit: Number | None = None
    """The limit in force. It chooses the pair that `noise_floor` speaks of, and never the value."""
    accepted: frozenset[str] = frozenset()
    """The guards that the policy lifts with `accept`."""
    side: Side | None = None
    """Under `above reference` or `below reference`, the side on which a group counts."""
    favourable: tuple[str, ...] = ()
    """The policy's favourable labels. Where two labels give the same value, a finding speaks of this one."""
    census: bool = False
    """Whether the data is everyone, and so has no sampling error."""
    paired: bool = False
    """Under `paired by`, the tally's `persons` are the cases."""
    regressions: Mapping[str, FittedRegression] | None = None
    """Under `adjusting for`, what was fitted for each series, by its name."""


@dataclass(frozen=True)
class GroupRate:
    """One group's figure. A rate is `count` of `among` people; a mean or an AUC has no `count`.

    `rate` is None if there is nobody to measure. The ends of `interval` may be infinite.
    """

    group: str
    of: str
    count: float | None
    among: float | None
    rate: float | None
    interval: tuple[float, float] | None
    compared: bool = True
    """Whether this figure counts towards the value. `why_not` says why it does not."""
    ratio: float | None = None
    """The figure over that of the group `against`."""
    unit: Unit = "share"
    against: str | None = None
    """The reference, or else the highest group."""
    p_value: float | None = None
    """Two-sided, for this one pair alone."""
    deviations: float | None = None
    """How many standard deviations the figure lies above that of the group `against`; negative if below."""
    shortfall: float | None = None
    """How many more of the group would count at the rate of the group `against`; negative if fewer."""
    crude: float | None = None
    """Under `given`, the figure before adjusting, which `count` and `among` are of."""
    hidden: bool = False
    """Whether the people are so few that every figure is left out."""
    difference: float | None = None
    """In a gap, the figure minus that of the group `against`; for `smd`, in standard deviations of everyone."""
    against_rate: float | None = None
    """The figure that `ratio` or `difference` is taken against. Under `given`, each group has its own."""
    comparison_interval: tuple[float, float] | None = None
    """The interval of `ratio` or `difference`, for this one pair alone."""
    label: str | None = None
    """The label that the figure is of, if any."""
    people: float | None = None
    """How many distinct people the figure rests on, whatever their weights and rows."""
    why_not: WhyNot | None = None
    """Why the group is not `compared`."""
    expected: float | None = None
    """Under `adjusting for`, the figure that the group's members would have in the reference group."""
    odds_ratio: float | None = None
    """Under `adjusting for`, the group's odds over the reference's, for people with the same controls."""
    odds_ratio_interval: tuple[float, float] | None = None
    rounded_to: float | None = None
    """The step to which a report has rounded the figures, so that they give no hidden one away."""


@dataclass(frozen=True)
class Pair:
    """What sets the value, among the groups that were measured. A level has nobody to be `against`."""

    of: str
    group: str
    against: str | None
    value: float
    interval: tuple[float, float] | None = None
    """That of the value among those groups. For a gap on one side it is signed: under 0 is the other side."""


@dataclass(frozen=True)
class Measurement:
    """A bracket that surely holds the criterion's value on this data. An end that is left out is unknown."""

    lower: Number = -math.inf
    upper: Number = math.inf
    interval: tuple[float, float] = (-math.inf, math.inf)
    """Holds the population's value with probability `Context.confidence`, and holds the bracket."""
    explanation: tuple[str, ...] = ()
    """Sentences for a risk officer: what causes the value, and why the bracket is open if it is."""
    noise_floor: float | None = None
    """What sampling noise alone gives a fair classifier. A value within it cannot fail a rule."""
    rates: tuple[GroupRate, ...] = ()
    details: Mapping[str, Any] = field(default_factory=dict)
    """Plain JSON values, shown under the finding's `details`."""
    p_value: float | None = None
    """That of the surest pair, times the number of pairs and labels (Bonferroni). It agrees with `interval`."""
    within_noise: bool | None = None
    """Whether noise could account for breaking the limit, if that takes more than comparing with `noise_floor`."""
    pair: Pair | None = None
    unmeasured: tuple[str, ...] = ()
    """The groups that leave the bracket open."""
    concerns: tuple[Concern, ...] = ()
    """What the guards of the measurement itself found. Any that the policy does not accept keeps a pass back."""

    def within(self, least: float, most: float) -> Measurement:
        """Close each open end at that of the criterion's range."""

        def closed(lower: Any, upper: Any) -> tuple[Any, Any]:
            return least if lower == -math.inf else lower, most if upper == math.inf else upper

        (lower, upper), (low, high) = closed(self.lower, self.upper), closed(*self.interval)
        return replace(self, lower=lower, upper=upper, interval=(float(low), float(high)))
