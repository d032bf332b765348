"""A finding as its reader meets it: its status, its groups' figures, and the group that sets its value."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from fairspec import registry
from fairspec.documents.model import Range, Status
from fairspec.reports.terms import Json, Terms

TINY = 1e-8  # rounding leaves this much of 0
_SAME = 1e-9
_BEST_IN_THE_MIDDLE = ("mean_error", "observed_expected")
_STATISTICS = {"impact_ratio": "selection_rate", "selection_gap": "selection_rate", "smd": "mean"}


def ends(pair: Sequence[float | None]) -> Range:
    """JSON has null for an end that is infinite."""
    return -math.inf if pair[0] is None else pair[0], math.inf if pair[1] is None else pair[1]


@dataclass(frozen=True, eq=False)
class View:
    """`finding` is in its JSON form. A "figure" is one group's own; the "value" is what the rule limits."""

    finding: Json
    terms: Terms

    @property
    def status(self) -> Status:
        """The verdict, but "warning" for a `warn` rule that did not pass; or else why there is no verdict."""
        finding = self.finding
        if not finding["applies"]:
            return "not applicable"
        if finding["severity"] == "report":
            return "report"
        return "warning" if finding["severity"] == "warn" and finding["verdict"] != "pass" else finding["verdict"]

    @property
    def form(self) -> str | None:
        form: str | None = self.finding["comparison"]
        return form

    @property
    def value_key(self) -> str:
        """Where each of the `rates` has its own gap or ratio; for a level, its figure."""
        return {"gap": "difference", "ratio": "ratio"}.get(self.form or "", "rate")

    @property
    def statistic(self) -> str:
        """The name of the criterion's statistic, without its form."""
        criterion = self.finding["criterion"]
        return _STATISTICS.get(criterion) or re.sub(r"_(gap|ratio)$", "", criterion)

    @property
    def statistic_class(self) -> type | None:
        """What the statistic's author says of it is on its class."""
        found = registry.supplied("criteria").get(self.statistic)
        return found[1] if found else None

    @property
    def is_waived(self) -> bool:
        """Whether a waiver is in force and changes something here."""
        waiver = self.finding["waiver"]
        if not waiver or waiver["expired"]:
            return False
        only_excludes = waiver["applies"] and waiver["limit"] == waiver["rule_limit"] and not waiver.get("max_unknown")
        return bool(self.finding["excluded"]) or not (only_excludes and waiver["exclude_below"])

    @property
    def counting(self) -> Terms:
        """The terms in which heads are counted. Under `paired by`, a head is a case."""
        wording = {**self.terms.wording, "person": "case", "people": "cases"}
        return Terms(wording, self.terms.derivation) if self.finding["paired_by"] else self.terms

    @property
    def is_adjusted(self) -> bool:
        return bool(self.finding["given"] or self.finding["adjusting"])

    @property
    def is_standardised(self) -> bool:
        return "deviation" in self.finding["details"] or self.finding["criterion"] == "smd"

    @property
    def is_relative_gap(self) -> bool:
        """Whether a ratio of 92% is worded as a gap of 8%, as is usual for pay."""
        finding = self.finding
        is_amount = "of" in finding["arguments"]
        return bool(self.terms.wording.get("ratios_as_gaps") and self.form == "ratio" and is_amount)

    @cached_property
    def series(self) -> list[list[Json]]:
        """The groups' figures, by what they are of. The first are those that set the value."""
        found: dict[str, list[Json]] = {}
        for rate in self.finding["rates"]:
            found.setdefault(rate["of"], []).append(rate)
        return list(found.values())

    @property
    def rates(self) -> list[Json]:
        return self.series[0] if self.series else []

    @cached_property
    def worst(self) -> Json | None:
        """The figures of the group that sets the value."""
        pair = self.finding["pair"]
        return pair and next((rate for rate in self.rates if rate["group"] == pair["group"]), None)

    @cached_property
    def named(self) -> Json | None:
        """The worst group's figures, if they alone give the value, so that a sentence can be about that group."""
        finding, rate = self.finding, self.worst
        if rate is None or rate["rate"] is None or finding["value"] is None or finding["details"].get("sets_value"):
            return None
        is_compared = self.form == "level" or (rate["against_rate"] is not None and rate["against"] is not None)
        return rate if is_compared and abs(finding["pair"]["value"] - finding["value"]) <= _SAME else None

    @cached_property
    def higher_is_worse(self) -> bool | None:
        """True for a rate of refusals or of errors, False for one of approvals, and None if nothing says."""
        rate = self.named
        if rate is None or "of" in self.finding["arguments"]:
            return None
        counts_decisions = rate["of"].startswith("rate of prediction ") and rate["label"] is not None
        if counts_decisions and "favourable" in self.terms.derivation and not self.is_stage:
            is_negated = rate["of"].startswith("rate of prediction other than ")
            return self.terms.is_favourable(rate["label"]) == is_negated
        is_error = getattr(self.statistic_class, "worst", None) == "<=" and self.statistic not in _BEST_IN_THE_MIDDLE
        return True if is_error else None

    @property
    def harms_the_highest(self) -> bool:
        """Whether each group is compared with the highest, and that one is the worst off."""
        return bool(self.higher_is_worse) and self.form != "level" and not self.finding["reference"]

    @property
    def is_turned(self) -> bool:
        """Whether a gap is told from the side of the highest group. A ratio cannot be, as that is another number."""
        return self.form == "gap" and self.harms_the_highest

    @cached_property
    def is_rounded(self) -> bool:
        """Whether the value comes from figures that were rounded to protect a hidden one."""
        pair = self.finding["pair"] or {}
        return any(
            rate["rounded_to"] for rate in self.rates if rate["group"] in (pair.get("group"), pair.get("against"))
        )

    @cached_property
    def _steps(self) -> dict[tuple[str, str], float]:
        """The step that each figure is rounded to, by what it is of and its group. That of an exact one is 0."""
        return {(rate["of"], rate["group"]): rate["rounded_to"] or 0 for rate in self.finding["rates"]}

    def margin(self, rate: Json) -> float:
        """How far the rounding of two figures can have moved a group's own gap or ratio."""
        if not rate["against"] or rate["against_rate"] is None:
            return 0
        own, theirs = (self._steps[rate["of"], group] / 2 for group in (rate["group"], rate["against"]))
        if self.form == "gap":
            return (own + theirs) / (self.finding["details"].get("deviation") or 1)
        return (own + theirs * abs(rate["ratio"] or 0)) / max(abs(rate["against_rate"]) - theirs, TINY)

    @property
    def rounds_across_limit(self) -> bool:
        """Whether the rounded value is on one side of the limit, and the exact one on the other."""
        observed = self.finding["observed"]
        return self.is_rounded and bool(observed) and self.misses(self.finding["value"]) != (observed == "fail")

    @property
    def is_binary(self) -> bool:
        """Whether the second of two labels has nothing to show but the complement of the first's figures."""
        if len(self.series) != 2 or self.form != "gap":
            return False
        return all(self.is_selection(rates[0]) for rates in self.series)

    @property
    def better(self) -> int:
        """1 if a higher value is the better, and -1 if a lower one is."""
        finding = self.finding
        if finding["direction"]:
            return 1 if finding["direction"] == ">=" else -1
        if self.form == "level" and self.worst and self.worst["rate"] is not None:
            others = (rate["rate"] for rate in self.rates if rate["compared"] and rate["rate"] is not None)
            return -1 if any(other < self.worst["rate"] for other in others) else 1
        return 1 if self.form == "ratio" and finding["side"] != "above" else -1

    @property
    def only_lists(self) -> bool:
        """Whether the rule is there for each group's own figure, so that none of them is the worst."""
        return self.form == "level" and self.finding["severity"] == "report" and bool(self.finding["across"])

    def who(self, group: str) -> str:
        return self.terms.who(group, self.finding["across"])

    def is_selection(self, rate: Json) -> bool:
        return rate["label"] is not None and bool(re.fullmatch(r"rate of prediction `[^`]+`( or `[^`]+`)*", rate["of"]))

    @property
    def is_stage(self) -> bool:
        return bool(self.finding["decision"]) and self.finding["decision"]["kind"] == "stage"

    @property
    def is_overall(self) -> bool:
        """Whether the finding is of all the stages together."""
        return self.is_stage and bool(self.finding["decision"]["overall"])

    @property
    def is_hidden(self) -> bool:
        """Whether the value is kept back, as it would give a hidden figure away."""
        return any(note["code"] == "hidden-value" for note in self.finding["remarks"])

    @property
    def is_on_the_other_side(self) -> bool:
        """Whether a gap on one side of the reference is 0 because every group is surely on the other."""
        _, high = (self.finding["pair"] or {}).get("interval") or (None, None)
        return bool(self.finding["side"]) and high is not None and high < 0

    @property
    def interval(self) -> Sequence[float | None] | None:
        """That of the value, whichever group is truly the worst. There is none for a census, or if it has no ends."""
        if self.is_on_the_other_side:
            return None
        finding = self.finding
        pair = (finding["pair"] or {}).get("interval")
        interval: Sequence[float | None] = pair if pair and not finding["estimates"] else finding["interval"]
        return None if finding["census"] or finding["value"] is None or list(interval) == [None, None] else interval

    def misses(self, amount: float) -> bool:
        """Whether a value is past the limit."""
        finding = self.finding
        if finding["limit"] is None:
            return False
        excess = amount - finding["limit"] if finding["direction"] == "<=" else finding["limit"] - amount
        return bool(excess > -TINY if finding["strict"] else excess > TINY)
