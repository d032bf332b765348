"""A report's findings as checks: one for each rule and grouping, however many findings `per` makes of it."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from typing import get_args

from fairspec.core.wording import named
from fairspec.documents.model import Status
from fairspec.reports import digits, names, sentences
from fairspec.reports.adjustments import explained_away
from fairspec.reports.certainty import sureness
from fairspec.reports.opening import event, opening
from fairspec.reports.terms import Json, Terms, joined
from fairspec.reports.views import View

WORST_FIRST: tuple[Status, ...] = get_args(Status)
UNMET: tuple[Status, ...] = ("fail", "undecided", "warning")
_MOST_STAGES_TOLD = 3
_OUTCOMES = {"fail": "fails", "pass": "passes", "undecided": "is undecided"}
_COUNTED_AS: dict[Status, str] = {
    "not checked": "not checked",
    "fail": "failed",
    "undecided": "undecided",
    "warning": "with a warning",
    "pass": "passed",
    "report": "with no limit",
    "not applicable": "not applicable",
}


@dataclass(frozen=True, eq=False)
class Check:
    """One rule across one grouping. `parts` has a view for each value or period of `per`, or else just one."""

    parts: Sequence[View]

    @property
    def is_split(self) -> bool:
        return self.parts[0].finding["per"] is not None

    @property
    def is_over_time(self) -> bool:
        return self.is_split and bool(self.parts[0].finding["per_period"])

    @cached_property
    def ranked(self) -> list[View]:
        """The worst verdict first. Among equals, the latest period, or else the worst value."""
        if self.is_over_time:
            order = self.parts[::-1]
        else:
            order = self.parts if self.parts[0].only_lists else sorted(self.parts, key=badness, reverse=True)
        return sorted(order, key=_need)

    @property
    def worst(self) -> View:
        return self.ranked[0]

    @property
    def status(self) -> Status:
        return self.worst.status

    @property
    def unmet(self) -> list[View]:
        return [part for part in self.ranked if part.status in UNMET]

    @property
    def waived(self) -> View | None:
        """A part that a waiver changes, if there is one."""
        return next((part for part in self.parts if part.is_waived), None)

    @property
    def name(self) -> str:
        return str(self.worst.finding["rule"])

    @property
    def lead(self) -> str:
        return opening(self.worst)

    def standing(self) -> Iterator[str]:
        """Yield what must be read with the lead: how sure it is, who else is affected, and the other parts."""
        yield from filter(None, [sentences.how_sure(self.worst)])
        yield from sentences.also_affected(self.worst)
        yield from explained_away(self.worst)
        if self.is_split and self.status != "report":
            yield from self._stages() if self.worst.is_stage else self._spread()
        if (waiver := self.worst.finding["waiver"]) and waiver["expired"] and self.status in UNMET:
            yield f"A waiver for this rule expired after {waiver['until']}."

    @property
    def advice(self) -> str:
        start = ""
        if shares := self._stage_shares():
            start = f"the {named(max(shares, key=shares.__getitem__))} stage"
        elif since := self._failing_since():
            start = f"what changed in {since}" if since != self.parts[0].finding["per"] else ""
        return sentences.advice(self.worst, start)

    @property
    def kind(self) -> str:
        """What a part is, such as "month"."""
        return joined([self.worst.terms.column(name) for name in self.worst.finding["per_name"].split(" × ")])

    def _spread(self) -> Iterator[str]:
        """Say how many parts fail, which, and how surely."""
        last = self.is_over_time and self.worst.finding["last"]
        each = f"Each of the last {last:,} {self.kind}s" if last and last > 1 else f"Each {self.kind}"
        yield f"{each} is judged on its own: {counted(part.status for part in self.parts)}."
        yield from self.history()
        failing = [part for part in self.ranked if _fails(part)]
        if not failing[1:]:
            return
        worst = max(failing, key=badness)
        if not self.is_over_time:
            yield f"Past the limit: {joined([named(part.finding['per']) for part in failing])}."
        elif worst is not self.worst:
            place = f"{worst.finding['per']} ({digits.shown_value(worst)})"
            yield f"The latest failure is in {self.worst.finding['per']}, and the worst was in {place}."
        if unsure := sum(sureness(part) == "uncertain" for part in failing):
            yield f"Of the {len(failing):,} failures, {unsure:,} {'is' if unsure == 1 else 'are'} uncertain."

    def history(self) -> Iterator[str]:
        """Say since when a check over time has been failing, or else when it did."""
        failed = [part.finding["per"] for part in self.parts if _fails(part) and self.is_over_time]
        if since := self._failing_since():
            earlier = f", and it first failed in {failed[0]}" if failed[0] != since else ""
            yield f"The check has been failing since {since}{earlier}."
        elif failed[1:]:
            yield f"The check first failed in {failed[0]}, and last in {failed[-1]}."

    def _failing_since(self) -> str | None:
        """Return the first period of the run of failures that the latest period ends, if it fails."""
        settled = [part for part in self.parts if part.finding["observed"] and self.is_over_time]
        run = takewhile(lambda part: part.finding["observed"] == "fail", reversed(settled))
        since = [part.finding["per"] for part in run if _fails(part)]
        return since[-1] if since else None

    def _stages(self) -> Iterator[str]:
        """Count the stages apart from the overall result, and say who fails at each, since that can differ."""
        stages = [part for part in self.parts if not part.is_overall]
        overall = [part for part in self.parts if part.is_overall]
        yield f"Each {self.kind} is judged on its own: {counted(part.status for part in stages)}."
        others = [part for part in self.ranked if _fails(part) and not part.is_overall and part is not self.worst]
        yield from map(event, others[:_MOST_STAGES_TOLD])
        if overall[1:]:
            yield f"All the stages together: {counted(part.status for part in overall)}."
        elif overall and overall[0] is not self.worst:
            yield f"{event(overall[0])} That result {_OUTCOMES.get(overall[0].finding['verdict'], 'has no verdict')}."
        yield from self._share_of_chief_stage()

    def _share_of_chief_stage(self) -> Iterator[str]:
        shares = self._stage_shares()
        if not shares:
            return
        stage, view = max(shares, key=shares.__getitem__), self.worst
        groups = view.finding["pair"]["group"], view.finding["decision"]["against"]
        gap = f"the overall gap between {' and '.join(map(view.who, groups))}"
        if shares[stage] <= 1:
            yield f"The {named(stage)} stage accounts for {shares[stage]:.0%} of {gap}."
        else:
            narrowing = joined([named(name) for name, share in shares.items() if share < 0])
            yield f"The {named(stage)} stage does most to widen {gap}, which is narrowed at {narrowing}."

    def _stage_shares(self) -> dict[str, float]:
        """Return each stage's share of the overall gap of the worst group, in the worst funnel; if all have one."""
        group = (self.worst.finding["pair"] or {}).get("group")
        shares = {
            part.finding["decision"]["name"]: part.finding["decision"]["shares"].get(group)
            for part in self.parts
            if part.is_stage and other_parts(part) == other_parts(self.worst) and not part.is_overall
        }
        return {} if None in shares.values() else shares


def other_parts(view: View) -> tuple[str, ...]:
    """Return a stage's values for the other names after `per`, which say which funnel it is in."""
    return tuple(value for name, value in view.finding["parts"].items() if name.lower() != "stage")


def _fails(view: View) -> bool:
    return bool(view.finding["verdict"] == "fail")


def _need(view: View) -> tuple[int, bool, bool]:
    return WORST_FIRST.index(view.status), not _fails(view), view.finding["value"] is None


def badness(view: View) -> float:
    value = view.finding["value"]
    return -math.inf if value is None else float(-view.better * value)


def checks_of(report: Json) -> list[Check]:
    """Return the report's checks, failures first, and otherwise in the policy's order."""
    terms = Terms.of(report)
    found: dict[tuple[str, ...], list[View]] = {}
    for finding in report["findings"]:
        found.setdefault((finding["rule"], *finding["across"]), []).append(View(finding, terms))
    return sorted(map(Check, found.values()), key=lambda check: WORST_FIRST.index(check.status))


def titles(found: Sequence[Check]) -> list[str]:
    """Where two rules would have one title, their names tell them apart."""
    groupings = Counter(check.name for check in found)
    plain = [names.title(check.worst, has_other_groupings=groupings[check.name] > 1) for check in found]
    uses = Counter(plain)
    return [title if uses[title] == 1 else f"{title} ({named(check.name)})" for title, check in zip(plain, found)]


def whole_of_periods(check: Check, found: Sequence[Check]) -> Check | None:
    """Return a check that measures for each period what this one measures once, if there is such."""

    def subject(one: Check) -> tuple[object, ...]:
        return tuple(one.worst.finding[key] for key in ("criterion", "across", "where"))

    alike = (other for other in found if other.is_over_time and subject(other) == subject(check))
    return None if check.is_split else next(alike, None)


def counted(statuses: Iterable[Status]) -> str:
    """Such as "1 failed, 2 passed"."""
    counts = Counter(statuses)
    return ", ".join(f"{counts[status]:,} {word}" for status, word in _COUNTED_AS.items() if counts[status])
