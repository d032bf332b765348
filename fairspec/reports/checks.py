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
from fairspec.reports import sentences
from fairspec.reports.opening import opening
from fairspec.reports.terms import Json, Terms, joined
from fairspec.reports.views import View, ends

WORST_FIRST: tuple[Status, ...] = get_args(Status)
UNMET: tuple[Status, ...] = ("fail", "undecided", "warning")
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
        """Yield what must be read with the lead: how sure it is, what else keeps a pass back, and the other parts."""
        yield from filter(None, [sentences.how_sure(self.worst)])
        yield from sentences.also_affected(self.worst)
        if self.is_split and self.status != "report":
            yield self.spread()
        failing = [part for part in self.parts if _fails(part)]
        unsure = [part for part in failing if part.interval and not all(map(part.misses, ends(part.interval)))]
        if failing[1:] and unsure:
            yield f"Of the {len(failing):,} results that failed, {len(unsure):,} could pass in another sample."
        if (waiver := self.worst.finding["waiver"]) and waiver["expired"] and self.status in UNMET:
            yield f"A waiver for this rule expired after {waiver['until']}."

    def spread(self) -> str:
        """Say how many parts fail, which, and since when."""
        finding, terms = self.worst.finding, self.worst.terms
        kind = joined([terms.column(name) for name in finding["per_name"].split(" × ")])
        sentence = f"By {kind}: {counted(part.status for part in self.parts)}."
        failing = [part.finding["per"] for part in self.parts if _fails(part)]
        if self.worst.is_stage:
            return " ".join(filter(None, [self._stages(kind), self._chief_stage()]))
        if not self.is_over_time:
            worst_first = [part.finding["per"] for part in self.ranked if _fails(part)]
            return f"{sentence} Past the limit: {joined(list(map(named, worst_first)))}." if failing[1:] else sentence
        settled = [part for part in self.parts if part.finding["observed"]]
        run = list(takewhile(lambda part: part.finding["observed"] == "fail", reversed(settled)))
        since = [part.finding["per"] for part in run if _fails(part)]
        if since:
            earlier = f", and it first failed in {failing[0]}" if failing[0] != since[-1] else ""
            return f"{sentence} It has been failing since {since[-1]}{earlier}."
        return f"{sentence} It first failed in {failing[0]}, and last in {failing[-1]}." if failing[1:] else sentence

    def _stages(self, kind: str) -> str:
        """Count the stages apart from the overall result, and say who fails at each, since that can differ."""
        stages = [part for part in self.parts if not part.finding["decision"]["overall"]]
        overall = [part for part in self.parts if part.finding["decision"]["overall"]]
        sentences = [f"By {kind}: {counted(part.status for part in stages)}."]
        failing = [
            f"{part.who(part.finding['pair']['group'])} at {named(part.finding['per'])}"
            for part in stages
            if _fails(part) and part.finding["pair"]
        ]
        if failing[1:]:
            sentences.append(f"Past the limit: {joined(failing, most=4)}.")
        return " ".join([*sentences, f"Over all the stages: {counted(part.status for part in overall)}."])

    def _chief_stage(self) -> str:
        """Name the stage that does most to the worst group of the worst funnel."""
        worst = self.worst.finding
        group = (worst["pair"] or {}).get("group")
        shares = {
            part.finding["decision"]["name"]: part.finding["decision"]["shares"].get(group)
            for part in self.parts
            if other_parts(part) == other_parts(self.worst) and not part.finding["decision"]["overall"]
        }
        if None in shares.values() or not shares:
            return ""
        stage = max(shares, key=lambda name: shares[name])
        if shares[stage] > 1:
            return f"The {named(stage)} stage causes all of that group's overall gap, and other stages narrow it."
        return f"The {named(stage)} stage causes {shares[stage]:.0%} of that group's overall gap."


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


def counted(statuses: Iterable[Status]) -> str:
    """Such as "1 failed, 2 passed"."""
    counts = Counter(statuses)
    return ", ".join(f"{counts[status]:,} {word}" for status, word in _COUNTED_AS.items() if counts[status])


def as_written(finding: Json, bound: str = "") -> str:
    """Return a finding's rule in the policy's syntax, without its name. `bound` is its operator and limit."""
    given = {"label": finding["label"], **finding.get("arguments", {})}
    arguments = ", ".join(f"{key} = {value}" for key, value in given.items() if value is not None)
    call = f"{finding['criterion']}({arguments})" if arguments else finding["criterion"]
    return " ".join(filter(None, [call + bound, _clauses(finding), finding["where"] and f"where {finding['where']}"]))


def identity(finding: Json) -> str:
    """Such as "parity across sex per month (2026-03)": no other finding of the report has it."""
    return " ".join(filter(None, [finding["rule"], _clauses(finding), finding["per"] and f"({finding['per']})"]))


def _clauses(finding: Json) -> str:
    names = finding["across"]
    across = f"any {finding['depth']} of [{', '.join(names)}]" if finding.get("depth") else " * ".join(names)
    clauses = [
        across and f"across {across}",
        finding.get("reference") and f"{finding.get('side') or 'against'} reference",
        finding.get("given") and f"given {', '.join(finding['given'])}",
        finding.get("adjusting") and f"adjusting for {', '.join(finding['adjusting'])}",
        finding.get("paired_by") and f"paired by {finding['paired_by']}",
        finding.get("per_name") and f"per {finding['per_name'].replace(' × ', ', ')}",
    ]
    return " ".join(filter(None, clauses))
