"""A finding as its reader meets it: its status, the names of its figures, and the digits that they are shown to."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

from fairspec import registry
from fairspec.core.text import fold
from fairspec.core.wording import as_written, capital, figure, named
from fairspec.documents.model import Range, Status
from fairspec.reports.terms import Json, Terms, joined

_LEAST_P_SHOWN = 0.001
_MOST_DECIMALS = 6
_TINY = 1e-8  # rounding leaves this much of 0
_RATE = re.compile(r"rate of (?P<of>.*?)(?: among people with (?P<among>.*))?", re.DOTALL)
_STATISTICS = {"impact_ratio": "selection_rate", "selection_gap": "selection_rate", "smd": "mean"}
_FORM_NAMES = {"impact_ratio": "impact ratio", "smd": "standardised mean difference"}
_POSITIVE_LABELS = ("yes", "true", "1")
_SIDES = {"above": "higher", "below": "lower"}
_BOUNDS = {("<=", False): "at most", ("<=", True): "less than", (">=", False): "at least", (">=", True): "more than"}


def ends(pair: Sequence[float | None]) -> Range:
    """JSON has null for an end that is infinite."""
    return -math.inf if pair[0] is None else pair[0], math.inf if pair[1] is None else pair[1]


def p_value(chance: float | None) -> str:
    return "" if chance is None else f"<{_LEAST_P_SHOWN}" if chance < _LEAST_P_SHOWN else f"{chance:.3f}"


def status_of(finding: Json) -> Status:
    """A `require` rule's verdict, "warning" for a `warn` rule that did not pass, or else why there is no verdict."""
    if not finding["applies"]:
        return "not applicable"
    if finding["severity"] == "report":
        return "report"
    return "warning" if finding["severity"] == "warn" and finding["verdict"] != "pass" else finding["verdict"]


@dataclass(frozen=True, eq=False)
class View:
    """`finding` is in its JSON form. A "figure" is one group's own; the "value" is what the rule limits."""

    finding: Json
    terms: Terms

    @property
    def status(self) -> Status:
        return status_of(self.finding)

    @property
    def form(self) -> str | None:
        form: str | None = self.finding["comparison"]
        return form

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
    def is_rounded(self) -> bool:
        """Whether the value comes from figures that were rounded to protect a hidden one."""
        pair = self.finding["pair"] or {}
        return any(
            rate["rounded_to"] for rate in self.rates if rate["group"] in (pair.get("group"), pair.get("against"))
        )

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

    # Names

    def term(self, rate: Json | None = None) -> str:
        """What each group's figure is called, such as "approval rate" or "true positive rate of `high`"."""
        finding = self.finding
        statistic = self._statistic
        label = rate["label"] if rate else finding["label"]
        if statistic == "selection_rate" and label is not None and not self._is_wanted(label):
            return f"{named(label)} rate"
        term = self.terms.own("statistics", statistic) or finding["term"]
        if column := finding["arguments"].get("of"):
            words = self.terms.own("columns", column) or named(column)
            return re.sub(r"^(mean|median) of ", r"\1 ", term).replace(named(column), words) or statistic
        if rate is None:
            return term or statistic.replace("_", " ")
        if self.is_stage and self.is_selection(rate):
            return "pass rate"
        if not term or sum(rates[0]["label"] == label for rates in self.series) > 1:
            return self.defined(rate) or str(rate["of"])
        is_understood = label is None or self._is_wanted(label) or fold(label) in _POSITIVE_LABELS
        return term if is_understood else f"{term} of {named(label)}"

    def _is_wanted(self, label: str) -> bool:
        """Whether to get this label is to be selected. With no `favourable`, a label such as `yes` is taken to be."""
        if "favourable" in self.terms.derivation:
            return self.is_stage or self.terms.is_favourable(label)
        return self.is_stage or fold(label) in _POSITIVE_LABELS

    @property
    def meaning(self) -> str:
        """What the statistic means, in the words of its author. A rate, a mean or a median needs no such words."""
        found = registry.supplied("criteria").get(self._statistic)
        if found is None or "of" in self.finding["arguments"] or (self.rates and self.counts(self.rates[0])):
            return ""
        return re.sub(r": for everyone.*", ".", (found[1].__doc__ or "").partition("\n")[0])

    @property
    def _statistic(self) -> str:
        """The name of the criterion's statistic, without its form."""
        criterion = self.finding["criterion"]
        return _STATISTICS.get(criterion) or re.sub(r"_(gap|ratio)$", "", criterion)

    def counts(self, rate: Json) -> tuple[str, str] | None:
        """Return whom a rate counts and among whom, such as "with decision `yes`". The second is empty for all."""
        if not (found := _RATE.fullmatch(rate["of"])):
            return None
        return self._having(found["of"], rate), self._having(found["among"], rate) if found["among"] else ""

    def defined(self, rate: Json) -> str:
        """Return a rate's definition, such as "share approved among applicants with outcome `repaid`"."""
        if not (counts := self.counts(rate)):
            return ""
        return f"share {counts[0]} among {self.terms.noun('person')} {counts[1]}".rstrip()

    def is_selection(self, rate: Json) -> bool:
        return rate["label"] is not None and bool(re.fullmatch(r"rate of prediction `[^`]+`( or `[^`]+`)*", rate["of"]))

    def _having(self, words: str, rate: Json) -> str:
        label = named(rate["label"])
        verb = self.terms.verb(rate["label"])
        event = self.terms.wording.get("event") if fold(rate["label"] or "") in _POSITIVE_LABELS else None
        an_event = f"{'an' if str(event)[0] in 'aeiou' else 'a'} {event}"
        plainer = {
            f"prediction {label}": "who passed" if self.is_stage else verb,
            f"prediction other than {label}": verb and f"not {verb}",
            f"outcome {label}": event and f"with {an_event}",
            f"outcome other than {label}": event and f"without {an_event}",
        }
        if words.startswith("prediction") and not verb and not self.is_stage:
            return words.replace("prediction other than", "not given").replace("prediction", "given")
        return plainer.get(words) or f"with {words.replace('prediction', 'decision')}"

    @property
    def is_stage(self) -> bool:
        return bool(self.finding["decision"]) and self.finding["decision"]["kind"] == "stage"

    @property
    def form_name(self) -> str:
        """What a group's gap or ratio is called, such as "impact ratio"."""
        criterion = self.finding["criterion"]
        own = self.terms.own("statistics", criterion) if self.form in ("gap", "ratio") else None
        return own or _FORM_NAMES.get(criterion) or ("gap" if self.is_relative_gap else self.form or "value")

    @property
    def measure(self) -> str:
        """What the value is called, such as "impact ratio" or "gap in sensitivity"."""
        term = self.term(self.rates[0] if self.rates and self.finding["label"] else None)
        if self.form not in ("gap", "ratio"):
            return term
        if self.form_name == "ratio" and term.endswith(" rate"):
            return f"{term} ratio"
        if self.form_name in ("gap", "ratio"):
            return f"{self.form_name} {'in' if self.form_name == 'gap' else 'of'} {term}"
        column = self.finding["arguments"].get("of")
        return f"{self.form_name} in {self.terms.own('columns', column) or named(column)}" if column else self.form_name

    @property
    def controls(self) -> str:
        """The columns that are held equal, with no word of how they enter."""
        names = [re.sub(r"^(?:log|square)\((.*)\)$", r"\1", name).strip('"') for name in self.finding["adjusting"]]
        return joined([self.terms.column(name) for name in dict.fromkeys([*self.finding["given"], *names])], most=12)

    @property
    def restriction(self) -> str:
        """The rule's `where` in words. One that only leaves out blanks is told of with the rows that were left out."""
        where = self.finding["where"]
        return "" if not where or re.fullmatch(r"\S+ != blank", where) else self.terms.condition(where)

    def title(self, *, has_other_groupings: bool) -> str:
        """Name the rule and its grouping, such as "Impact ratio by race, for each month"."""
        finding = self.finding
        own = self.terms.own("rules", finding["rule"])
        groups = joined([self.terms.column(name) for name in finding["across"]])
        by = f" in subgroups of {groups}" if finding["depth"] else f" by {groups}"
        clauses = [(own or capital(self.measure)) + (by if groups and (has_other_groupings or not own) else "")]
        if self.is_adjusted and not own:
            clauses.append(f"adjusted for {self.controls}")
        if finding["per_name"] and not own:
            clauses.append(f"for each {joined([self.terms.column(name) for name in finding['per_name'].split(' × ')])}")
        if self.restriction and not own:
            clauses.append(f"where {self.restriction}")
        return ", ".join(clauses)

    # Numbers

    @cached_property
    def _decimals(self) -> int:
        """Enough that the two figures which set the value give it again, as a reader would work it out."""
        rate = self.worst or next((rate for rate in self.rates if rate["rate"] is not None), None)
        if rate is None:
            return 1 if self.finding["unit"] == "share" else 3
        is_share = rate["unit"] == "share"
        factor = 100 if is_share else 1
        figures = [factor * own for own in (rate["rate"], rate["against_rate"]) if own]
        needed = [int(is_share)]
        if self.form == "ratio" or not is_share:
            needed += [_decimals_for(own, 3) for own in figures] or [2]
        if self.form == "gap" and not is_share and len(figures) == 2:
            needed.append(min(_decimals_for(figures[0] - figures[1], 3), max(needed) + 1))
        return min(max(needed), _MOST_DECIMALS)

    def figure(self, amount: float, unit: str) -> str:
        if abs(amount) >= _TINY and round(amount * (100 if unit == "share" else 1), self._decimals) == 0:
            return figure(amount, unit)
        return f"{amount:z,.{self._decimals}%}" if unit == "share" else f"{amount:z,.{self._decimals}f}"

    def own_figure(self, rate: Json) -> str:
        if rate["rate"] is None:
            return "hidden" if rate["hidden"] else "none"
        if rate["rounded_to"]:
            return f"about {as_written(rate['rate'], rate['unit'])}"
        return self.figure(rate["rate"], rate["unit"])

    def value(self, amount: float) -> str:
        """Word a value of the rule, with as many digits as tell it from the limit. A gap in shares is in points."""
        limit, unit = self.finding["limit"], self.finding["unit"]
        if self.is_relative_gap:
            return figure(1 - amount, unit, None if limit is None else 1 - limit)
        text = figure(amount, unit, limit)
        if self.form in ("gap", "level") and self.rates:
            worded = _in_deviations if self.is_standardised else partial(self.figure, unit=unit)
            looks_like_limit = limit is not None and worded(amount) == worded(limit)
            text = max(text, worded(amount), key=len) if looks_like_limit else worded(amount)
        return text.removesuffix("%") if self.form == "gap" else text

    def value_unit(self, *, short: bool = False) -> str:
        """The words that follow a value."""
        if self.is_standardised:
            return " SD" if short else " standard deviations"
        if self.form == "gap" and self.finding["unit"] == "share":
            return " points" if short else " percentage points"
        return ""

    def value_span(self, pair: Sequence[float | None]) -> str:
        low, high = (None if end is None else self.value(end) for end in pair)
        return _span(high, low) if self.is_relative_gap else _span(low, high)

    def figure_span(self, rate: Json) -> str:
        if not rate["interval"]:
            return ""
        return _span(*(None if end is None else self.figure(end, rate["unit"]) for end in rate["interval"]))

    @property
    def shown_value(self) -> str:
        """Such as "72.7%" or "8.4 points": the value among the groups that could be measured."""
        finding = self.finding
        if finding["value"] is None:
            return "hidden" if self.is_hidden else "not known"
        return f"{'about ' if self.is_rounded else ''}{self.value(finding['value'])}{self.value_unit(short=True)}"

    @property
    def is_hidden(self) -> bool:
        """Whether the value is kept back, as it would give a hidden figure away."""
        return any(note["code"] == "hidden-value" for note in self.finding["remarks"])

    @property
    def interval(self) -> Sequence[float | None] | None:
        """That of `shown_value`. There is none for a census, or where it holds every value."""
        finding = self.finding
        pair = (finding["pair"] or {}).get("interval")
        interval: Sequence[float | None] = pair if pair and not finding["estimates"] else finding["interval"]
        return None if finding["census"] or finding["value"] is None or list(interval) == [None, None] else interval

    @property
    def interval_name(self) -> str:
        kind = "sequential interval" if self.finding["sequential"] else "interval"
        return f"{as_written(self.finding['interval_level'], 'share')} {kind}"

    def written(self, limit: float, *, short: bool = False) -> str:
        """Word a limit, with no more digits than it has."""
        text = as_written(abs(1 - limit) if self.is_relative_gap else limit, self.finding["unit"])
        unit = self.value_unit(short=short)
        text = text.removesuffix("%") if unit else text
        return text + (unit.removesuffix("s") if text == "1" else unit)

    def bound(self, *, short: bool = False) -> str:
        """Such as "at least 80%"; empty if there is no limit."""
        finding = self.finding
        if finding["limit"] is None:
            return ""
        direction = "<=" if self.is_relative_gap else finding["direction"]
        bound = f"{_BOUNDS[direction, finding['strict']]} {self.written(finding['limit'], short=short)}"
        if self.is_relative_gap:
            return f"{bound} {'lower' if finding['direction'] == '>=' else 'higher'}"
        return f"{bound} {_SIDES[finding['side']]}" if self.form == "gap" and finding["side"] else bound

    def misses(self, amount: float) -> bool:
        """Whether a value is past the limit."""
        finding = self.finding
        if finding["limit"] is None:
            return False
        excess = amount - finding["limit"] if finding["direction"] == "<=" else finding["limit"] - amount
        return bool(excess > -_TINY if finding["strict"] else excess > _TINY)


def _in_deviations(amount: float) -> str:
    return f"{amount:z.2f}"


def _decimals_for(amount: float, significant: int) -> int:
    return 0 if abs(amount) < _TINY else significant - 1 - math.floor(math.log10(abs(amount)))


def _span(low: str | None, high: str | None) -> str:
    if low and high:
        return f"{low} to {high}"
    return f"{low} or more" if low else f"{high} or less" if high else "no bounds"
