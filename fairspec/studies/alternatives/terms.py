"""What an option must keep to if it is to be compared with the current model at all. Suffix b is the block."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Literal, Self

from fairspec.core.tables import BoolArray
from fairspec.core.text import fold
from fairspec.diagnostics import error
from fairspec.language.policy import Policy
from fairspec.studies.alternatives.trials import Sums

Breach = Literal["other-share", "one-label", "low-utility"]

_SAME_SHARE = 0.01  # shares this close are the same
_SAME_PART = 0.05  # or this part of the smaller side, where that is less
_SHARE_ERRORS = 2.5  # a share that was matched on half of the people is off by this many errors once in 80 times
_LEAST_PART = 0.25  # of those who now get another decision than the commonest must still get one
_KEPT_EDGE = 0.5  # of what the current model gains over deciding by lot


@dataclass(frozen=True)
class SearchTerms:
    """`labels` are those whose share is followed: the favourable ones, or else either of two."""

    labels: tuple[str, ...]
    share: Literal["current", "any"] | Fraction
    min_utility: float | None

    @classmethod
    def of(cls, policy: Policy, decisions: Sequence[str]) -> Self:
        favourable = set(map(fold, policy.favourable))
        labels = [label for label in decisions if fold(label) in favourable]
        share, least = policy.alternatives.favourable_share, policy.repair.min_utility
        if not labels and isinstance(share, Fraction):
            hint = "name the decision that a person would want, such as `favourable = approve`"
            raise error("bad-value", "`favourable_share` needs a `favourable` decision", hint=hint)
        if not labels and len(decisions) == 2:
            labels = [max(decisions, key=fold)]
        return cls(tuple(labels), share if labels else "any", None if least is None else float(least))

    def target(self, current: Sums, some_b: BoolArray) -> float | None:
        """Return the share of some blocks' people who are to get the `labels`, or None if any share will do."""
        if self.share == "any":
            return None
        return current.share(self.labels, some_b) if self.share == "current" else float(self.share)

    def floor(self, current: Sums, some_b: BoolArray) -> float | None:
        """Return the least utility of an alternative. Deciding by lot meets every parity rule, and is of no use."""
        by_lot, now = current.by_lot(some_b), current.utility(some_b)
        if self.min_utility is not None or by_lot is None:
            return self.min_utility
        return min(now, by_lot + _KEPT_EDGE * (now - by_lot))

    def breaches(self, option: Sums, current: Sums, counted_b: BoolArray, some_b: BoolArray) -> Iterator[Breach]:
        """The share is that of the blocks `counted_b`, and all else is judged on `some_b`."""
        if (target := self.target(current, counted_b)) is not None:
            near = min(_SAME_SHARE, _SAME_PART * min(target, 1 - target))
            moved = option.changed(counted_b) if self.share == "current" else target * (1 - target)
            noise = _SHARE_ERRORS * math.sqrt(moved / option.people_b[counted_b].sum())
            if abs(option.share(self.labels, counted_b) - target) > max(near, noise):
                yield "other-share"
        elif option.uncommon(some_b) < _LEAST_PART * current.uncommon(some_b):
            yield "one-label"
        if (floor := self.floor(current, some_b)) is not None and option.utility(some_b) < floor:
            yield "low-utility"
