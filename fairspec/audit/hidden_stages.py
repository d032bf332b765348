"""Makes a group that is hidden at one stage look the same at the later ones, whether or not anyone of it is left.

Otherwise the stage at which it turns up empty is the one that removed its last person. Suffix g is the group.
"""

import itertools
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import NoReturn

import numpy as np

from fairspec.audit import coverage
from fairspec.audit.report import Finding, Note
from fairspec.audit.rounding import sentences_without
from fairspec.audit.scopes import MOST_EMPTY_LISTED, Scope
from fairspec.audit.stages import funnels_of
from fairspec.core.tables import BoolArray, FloatArray
from fairspec.core.text import fold
from fairspec.data.intersections import joint_name
from fairspec.diagnostics import listing
from fairspec.guards.table import FILTERED_GROUP
from fairspec.measure.criteria import Context
from fairspec.measure.measurement import GroupRate

_OF_GROUPS = ("excluded", "empty", "exclusion-not-applied")
_OF_A_CLOSED_BRACKET = ("interval", "at-limit")


@dataclass(frozen=True, eq=False)
class _ShownScope(Scope):
    """A stage's groups as its finding lists them. It serves only to word the finding's notes."""

    weights: Mapping[str, float] = field(default_factory=dict)
    excluded: Collection[str] = ()

    @cached_property
    def groups(self) -> tuple[str, ...]:
        return tuple(self.weights)

    @cached_property
    def weight_g(self) -> FloatArray:
        return np.array(list(self.weights.values()))

    @cached_property
    def included_g(self) -> BoolArray:
        return np.array([group not in self.excluded for group in self.groups])

    @property
    def empty(self) -> list[str]:
        """A value that only hidden groups have is combined with the others, whether or not anyone is left."""
        values = zip(*map(self._values_of, [*self.groups, *super().empty]))
        every = map(joint_name, itertools.product(*(dict.fromkeys(own) for own in values)))
        return list(itertools.islice((group for group in every if group not in self.weights), MOST_EMPTY_LISTED))

    @cached_property
    def absent(self) -> list[str]:
        return [value for value in super().absent if not self.lists(value)]

    def lists(self, value: str) -> bool:
        """Whether some group has this value, alone or in an intersection."""
        return any(fold(value) in map(fold, self._values_of(group)) for group in self.groups)

    def _values_of(self, group: str) -> list[str]:
        return group.split(" × ", len(self.named) - 1)


def stage_scopes(findings: Sequence[Finding], scopes: Sequence[Scope]) -> Iterator[list[tuple[int, Scope]]]:
    """Yield each funnel's stages in order, as the place of the finding and its scope. The overall one is left out."""
    by_key = {
        (scope.question.rule.name, scope.question.grouping, *scope.values.values()): scope
        for scope in scopes
        if (stage := scope.question.stage) and not (stage.note.overall or scope.question.inferred or scope.searched)
    }
    for places in funnels_of(findings):
        keys = {at: (findings[at].rule, findings[at].across, *findings[at].parts.values()) for at in places}
        yield [(at, by_key[key]) for at, key in keys.items() if key in by_key]


def kept_hidden(findings: Sequence[Finding], scopes: Sequence[Scope]) -> list[Finding]:
    """Return the findings with each hidden rate at every later stage too."""
    found = list(findings)
    for stages in stage_scopes(findings, scopes):
        earlier: Sequence[GroupRate] = ()
        hidden_weights: dict[str, float] = {}
        for at, whole_scope in stages:
            if not (found[at].rates and (hidden_weights or any(rate.hidden for rate in found[at].rates))):
                continue
            scope = whole_scope.alone()
            weights = dict(zip(scope.groups, scope.weight_g.tolist()))
            if hidden_weights:
                found[at] = _with_hidden(found[at], scope, earlier, weights | hidden_weights)
            earlier = found[at].rates
            hidden = {rate.group for rate in earlier if rate.hidden}
            hidden_weights = {group: weights[group] for group in hidden & weights.keys()} | hidden_weights
    return found


def overall_places(findings: Sequence[Finding]) -> Iterator[tuple[int, int]]:
    """Yield the overall rates of the groups that a stage hides: their count is that of the last stage."""
    for *stages, overall in funnels_of(findings):
        hidden = {(rate.of, rate.group) for at in stages for rate in findings[at].rates if rate.hidden}
        for rate_n, rate in enumerate(findings[overall].rates):
            if (rate.of, rate.group) in hidden and not rate.hidden:
                yield overall, rate_n


def _with_hidden(finding: Finding, scope: Scope, earlier: Sequence[GroupRate], weights: Mapping[str, float]) -> Finding:
    """`weights` has a hidden group's weight at the stage that first hid it."""
    rates = _rates_with_hidden(finding.rates, earlier)
    order = {group: at for at, group in enumerate(dict.fromkeys(rate.group for rate in earlier))}
    groups = sorted(weights, key=lambda group: order.get(group, len(order)))
    left_out = {rate.group for rate in rates if rate.why_not == "excluded"}
    excluded = tuple(group for group in groups if group in left_out)
    own = {one.name: getattr(scope, one.name) for one in fields(Scope)}
    shown = _ShownScope(**own, weights={group: weights[group] for group in groups}, excluded=excluded)
    finding = replace(finding, rates=rates, excluded=excluded, empty=tuple(shown.empty))
    if not finding.applies:
        return finding
    if finding.verdict != "pass" and any(rate.hidden and rate.why_not == "too-few" for rate in rates):
        finding = _opened(finding, scope)
    concerns = finding.concerns if finding.verdict == "pass" else tuple(_concerns(finding, scope, shown))
    return _with_notes(finding, concerns, tuple(_remarks(finding, shown)))


def _rates_with_hidden(rates: Sequence[GroupRate], earlier: Sequence[GroupRate]) -> tuple[GroupRate, ...]:
    series = {of: at for at, of in enumerate(dict.fromkeys(rate.of for rate in rates))}
    order = {(rate.of, rate.group): at for at, rate in enumerate(earlier)}
    found = {(rate.of, rate.group): rate for rate in rates}
    for rate in earlier:
        own = found.get((rate.of, rate.group))
        if rate.hidden and rate.of in series:
            found[rate.of, rate.group] = replace(own if own and own.hidden else rate, against_rate=None)

    def place(rate: GroupRate) -> tuple[int, bool, int]:
        return series[rate.of], rate.why_not == "excluded", order.get((rate.of, rate.group), len(order))

    return tuple(sorted(found.values(), key=place))


def _opened(finding: Finding, scope: Scope) -> Finding:
    """Open the bracket on the side to which a group that is too small to measure could move the value."""
    least, most = scope.question.rule.criterion.range_under(finding.reference is not None)
    direction = finding.direction or {"ratio": ">=", "gap": "<="}.get(finding.comparison or "")
    if direction != "<=":
        finding = replace(finding, lower=float(least), interval=(float(least), finding.interval[1]))
    if direction != ">=":
        finding = replace(finding, upper=float(most), interval=(finding.interval[0], float(most)))
    if finding.observed != "pass":
        return finding
    concerns = tuple(note for note in finding.concerns if note.code not in _OF_A_CLOSED_BRACKET)
    return replace(_with_notes(finding, concerns, finding.remarks), more_people=None)


def _concerns(finding: Finding, scope: Scope, shown: _ShownScope) -> Iterator[Note]:
    hidden = {rate.group for rate in finding.rates if rate.hidden}
    small = {rate.group for rate in finding.rates if rate.why_not == "too-few"}
    if (small_g := np.array([group in small for group in shown.groups]) & shown.included_g).any():
        yield coverage.small_groups(shown, small_g, Context(_no_solver, min_size=finding.min_size))
    for note in finding.concerns:
        if note.code == "not-measured":
            yield from _naming(note, note.groups, [group for group in note.groups if group not in hidden & small])
        elif note.code == "absent-group":
            yield from _naming(note, note.groups, shown.absent)
        elif note.code == FILTERED_GROUP.name and listing(scope.filtered) in note.message and hidden & small:
            yield from _naming(note, scope.filtered, [value for value in scope.filtered if not shown.lists(value)])
        elif note.code != "small-group":
            yield note


def _no_solver() -> NoReturn:
    raise AssertionError("to word a note takes no solver")


def _naming(note: Note, names: Sequence[str], kept: Sequence[str]) -> Iterator[Note]:
    """Yield the note about only some of the groups that it names, unless none is kept."""
    if kept:
        message = note.message.replace(listing(names), listing(kept))
        yield replace(note, message=message, groups=tuple(group for group in note.groups if group in kept))


def _remarks(finding: Finding, shown: _ShownScope) -> Iterator[Note]:
    for note in coverage.remarks(shown):
        if note.code == "excluded":  # their share of everyone, which follows their names, would count them
            opening, names, _ = note.message.partition(listing(note.groups))
            yield replace(note, message=f"{opening}{names}.")
        elif note.code in _OF_GROUPS:
            yield note
    yield from (note for note in finding.remarks if note.code not in _OF_GROUPS)


def _with_notes(finding: Finding, concerns: tuple[Note, ...], remarks: tuple[Note, ...]) -> Finding:
    """Replace the notes. The criterion's own sentences on who was not measured go, as they name only those left."""
    unmeasured = {rate.group for rate in finding.rates if rate.hidden or not rate.compared}
    noted = set(coverage.sentences([*finding.remarks, *finding.concerns]))
    own = [text for text in sentences_without(finding, unmeasured) if text not in noted]
    explanation = tuple(dict.fromkeys([*own, *coverage.sentences([*remarks, *concerns])]))
    return replace(finding, concerns=concerns, remarks=remarks, explanation=explanation)
