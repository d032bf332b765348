"""Alternatives against the current model, on the people who measure. Suffix k is a sample: all of them, and then
all but each block in turn.

Both sides of a difference lose the same block, so its jackknife error is that of a paired comparison. Blocks hold
whole people, so it also allows for a person's several rows, and for weights.

The widest gap among many groups is inflated by chance, and one model's luck can look like a gain over another's. So
a gap counts as narrowed only if the current model's is more than chance would give.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import stdtrit

from fairspec.audit.report import Finding
from fairspec.audit.suppression import suppress
from fairspec.core.brackets import ROUNDING, Verdict, worst
from fairspec.core.tables import FloatArray
from fairspec.studies.alternatives.first_half import Gauge, Key, frontier, key_of
from fairspec.studies.alternatives.groups import SHARES, group_shares
from fairspec.studies.alternatives.panel import BLOCKS
from fairspec.studies.alternatives.record import Alternative, Change, Compared, GroupShare, Shortcoming, Standing
from fairspec.studies.alternatives.terms import SearchTerms
from fairspec.studies.alternatives.trials import EVERY_B, MEASURING_B, CountedOption

RISK = 0.05
"""The chance that a search names an alternative that is not fairer at all."""
_SAMPLES = [MEASURING_B, *(MEASURING_B & (np.arange(2 * BLOCKS) != block) for block in range(BLOCKS, 2 * BLOCKS))]


@dataclass(frozen=True)
class Measured:
    """`readings` are as the gauges give them, and NaN in a sample that has none.

    `shown` and `shown_groups` are what the record may hold of the `findings` and the `groups`.
    """

    trial: CountedOption
    findings: Mapping[Key, Finding]
    readings: Mapping[Key, FloatArray]
    groups: Sequence[GroupShare]
    shown: Mapping[Key, Finding]
    shown_groups: Sequence[GroupShare]

    @classmethod
    def of(cls, trial: CountedOption, gauges: Mapping[Key, Gauge]) -> Self:
        trial.context.progress(f"measuring {trial.option.name}")
        rules = {rule for rule, _, _ in gauges}
        samples = [trial.findings(some_b, rules, brief=k > 0) for k, some_b in enumerate(_SAMPLES)]
        readings = {key: np.full(len(samples), np.nan) for key in gauges}
        for k, findings in enumerate(samples):
            for finding in findings:
                if (key := key_of(finding)) in gauges:
                    readings[key][k] = gauges[key].reading(finding)
        ruled, shares = samples[0], trial.findings(MEASURING_B, [SHARES])
        shown = suppress([*ruled, *shares], trial.option.panel.policy, trial.scopes(MEASURING_B, {*rules, SHARES}))
        return cls(
            trial,
            findings={key_of(finding): finding for finding in ruled},
            readings=readings,
            groups=group_shares(shares),
            shown={key_of(finding): finding for finding in shown[: len(ruled)]},
            shown_groups=group_shares(shown[len(ruled) :]),
        )

    @property
    def utility_k(self) -> FloatArray:
        return np.array(list(map(self.trial.sums.utility, _SAMPLES)))

    @property
    def required(self) -> list[Finding]:
        return [finding for finding in self.findings.values() if finding.severity == "require" and finding.verdict]

    @property
    def verdict(self) -> Verdict:
        return worst(finding.verdict for finding in self.required if finding.verdict)

    @property
    def grade(self) -> int:
        """2 for a pass; 1 if all that was measured meets the required rules; and otherwise 0."""
        if self.verdict == "undecided" and all(finding.observed != "fail" for finding in self.required):
            return 1
        return 2 if self.verdict == "pass" else 0


def _reach(difference_k: FloatArray, risk: float) -> float:
    """Return how far the true difference can be from the first, on one side, but for this risk."""
    error = np.sqrt((BLOCKS - 1) * np.var(difference_k[1:]))
    return float(stdtrit(BLOCKS - 1, 1 - risk) * error)


def _change(difference_k: FloatArray) -> Change | None:
    if not np.isfinite(difference_k).all():
        return None
    value, reach = float(difference_k[0]), _reach(difference_k, RISK / 2)
    return Change(value, (value - reach, value + reach))


def by_chance(finding: Finding) -> bool:
    """Whether groups that are all treated alike could well show this much of a disparity."""
    if finding.p_value is not None:
        return finding.p_value > RISK
    return finding.noise_floor is not None and finding.lower <= finding.noise_floor


@dataclass(frozen=True)
class Comparer:
    """`sought` are the findings that the search is about. In those of `chance`, the current model may have no gap."""

    current: Measured
    gauges: Mapping[Key, Gauge]
    sought: Collection[Key]
    chance: Collection[Key]
    terms: SearchTerms
    favourable: bool
    """Whether the groups' shares are of a decision that people want."""

    def entry(self, measured: Measured, risk: float) -> Alternative:
        """`risk` is this entry's share of `RISK`."""
        option, sums, is_current = measured.trial.option, measured.trial.sums, measured is self.current
        tests = sum(self.gauges[key].compares and key not in self.chance for key in self.sought)
        findings = tuple(self._compared(measured, key, risk / max(1, tests)) for key in measured.findings)
        utility_change = None if is_current else _change(measured.utility_k - self.current.utility_k)
        shortcomings = () if is_current else tuple(self._shortcomings(measured, findings, utility_change))
        return Alternative(
            name=option.name,
            kind=option.kind,
            decision=option.decision,
            utility=sums.utility(MEASURING_B),
            verdict=measured.verdict,
            utility_change=utility_change,
            changed=sums.changed(MEASURING_B) if sums.labels and not is_current else None,
            findings=findings,
            less_discriminatory=not (is_current or shortcomings),
            shortcomings=shortcomings,
            share=sums.share(self.terms.labels, MEASURING_B) if self.terms.labels else None,
            share_of_everyone=sums.share(self.terms.labels, EVERY_B) if self.terms.labels else None,
            groups=tuple(measured.shown_groups),
        )

    def _compared(self, measured: Measured, key: Key, risk: float) -> Compared:
        finding = measured.shown[key]
        if measured is self.current or key not in self.gauges:
            return Compared(finding, None, None)
        gauge, difference_k = self.gauges[key], measured.readings[key] - self.current.readings[key]
        change = _change(gauge.sign * difference_k)
        standing = self._standing(measured, key, difference_k, risk) if change and gauge.compares else None
        is_exact = all(one.shown[key].value == one.findings[key].value for one in (measured, self.current))
        return Compared(finding, change if is_exact else None, standing)

    def _standing(self, measured: Measured, key: Key, difference_k: FloatArray, risk: float) -> Standing:
        gauge, before, after = self.gauges[key], self.current.findings[key], measured.findings[key]
        if difference_k[0] - _reach(difference_k, RISK / 2) > ROUNDING:
            return "worse"
        narrower = difference_k[0] + _reach(difference_k, risk) < -ROUNDING
        if not narrower or key in self.chance or gauge.is_open(after) > gauge.is_open(before):
            return "unclear"
        return "fairer" if _worse_off_gains(before, after) and self._some_group_gains(measured, key) else "levels-down"

    def _some_group_gains(self, measured: Measured, key: Key) -> bool:
        """Whether more of any group get the favourable decision, if that is known and the decisions differ at all."""
        before = {(one.across, one.group): one.share for one in self.current.groups if one.across in key[1]}
        changes = [
            one.share - share
            for one in measured.groups
            if one.share is not None and (share := before.get((one.across, one.group))) is not None
        ]
        return not (self.favourable and any(changes)) or max(changes) > 0

    def _shortcomings(
        self, measured: Measured, findings: Sequence[Compared], utility_change: Change | None
    ) -> Iterator[Shortcoming]:
        current = self.current
        yield from self.terms.breaches(measured.trial.sums, current.trial.sums, EVERY_B, MEASURING_B)
        sought = [one for one in findings if key_of(one.finding) in self.sought]
        standings = {one.standing for one in sought}
        if "fairer" not in standings:
            yield "levels-down" if "levels-down" in standings else "not-clearly-fairer"
        passed = {key for key, finding in current.findings.items() if finding.verdict == "pass"}
        unmet = [one for one in sought if one.finding.verdict != "pass"]
        if any(one.standing == "worse" or key_of(one.finding) in passed for one in unmet):
            yield "breaks-a-rule"
        if not (utility_change and utility_change.interval[1] >= 0) and measured.grade <= current.grade:
            yield "costs-utility"


def _worse_off_gains(before: Finding, after: Finding) -> bool:
    """Whether the group that was worse off has moved towards the other, and not only the other towards it."""
    if (pair := before.pair) is None or pair.against is None:
        return True
    then, now = ({rate.group: rate.rate for rate in one.rates if rate.of == pair.of} for one in (before, after))
    start, goal, end = then.get(pair.group), then.get(pair.against), now.get(pair.group)
    return start is None or goal is None or end is None or (end - start) * (goal - start) > 0


def with_frontiers(entries: Sequence[Alternative], gauges: Mapping[Key, Gauge]) -> list[Alternative]:
    best: set[tuple[int, Key]] = set()
    for key, gauge in gauges.items():
        points = {
            at: (entry.utility, gauge.reading(one.finding))
            for at, entry in enumerate(entries)
            for one in entry.findings
            if gauge.compares and key_of(one.finding) == key
        }
        best |= {(list(points)[place], key) for place in frontier(list(points.values()))}
    return [
        replace(
            entry, findings=tuple(replace(one, on_frontier=(at, key_of(one.finding)) in best) for one in entry.findings)
        )
        for at, entry in enumerate(entries)
    ]
