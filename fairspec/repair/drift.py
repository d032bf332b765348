"""Whether some people's scores and inputs are like those that a repair was fitted on.

Every value has a bin, so each row could be decided. But the decision would mean nothing for a score on another scale,
or for an input that was recoded. `ValueGuard` judges each row alone, and `MixGuard` the people in each bin.

Axes: c is the cell, b a bin of an input and e a range of the scores.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from fairspec.core.expressions import Expr, bin_of, case, first_of
from fairspec.core.queries import Query
from fairspec.core.tables import BoolArray, FloatArray, sums_by
from fairspec.core.wording import named, percent
from fairspec.data.binder import Binder
from fairspec.data.cells import Cells
from fairspec.guards import Concern
from fairspec.guards.table import MISSING_CODE, OTHER_INPUTS, OTHER_SCORES
from fairspec.repair.file import RepairFile
from fairspec.repair.inputs import NumberInput
from fairspec.repair.readers import Reading, SeenColumn, SeenGroups, settled

_NO_PROBABILITY = 1.5  # a median score above this is clearly on another scale
_WIDE_SPREAD = 3  # and so are scores, such as log odds, whose middle nine tenths span more than this
_LEAST_RESCALED_ROWS = 20
_RESCALED_SHARE = 0.8  # of the rows lie strictly between 0 and 1
_CROWDING = 0.5  # of the people, beyond a bin's fitted share
_FEW = 20  # a small batch may be of one kind of people, so n people may crowd by this over n as well
_MANY_RANGES = 8  # with fewer, as for a year or a flag, an outer range is an ordinary value


@dataclass(frozen=True)
class ValueGuard:
    """Finds the rows whose own values give them away. Each of its keys is 0 for such a row."""

    file: RepairFile
    reading: Reading

    @cached_property
    def _outside(self) -> Expr | None:
        if self.file.scale is None or self.file.profile is None:
            return None
        low, high = self.file.profile.plausible
        score = self.reading.scores.numbers[0]
        return first_of((score < low) | (score > high))

    @cached_property
    def _fractional(self) -> Expr | None:
        scale = self.file.scale
        if scale is None or (scale.centre <= _NO_PROBABILITY and scale.spread <= _WIDE_SPREAD):
            return None
        score = self.reading.scores.numbers[0]
        return first_of((score > 0) & (score < 1))

    @cached_property
    def _coded(self) -> list[tuple[SeenColumn, Expr]]:
        return [
            (seen, first_of(seen.value.equals(*map(seen.column.rounded, seen.entry.codes))))
            for seen in self.reading.columns
            if isinstance(seen.entry, NumberInput) and seen.entry.codes
        ]

    @property
    def keys(self) -> list[Expr]:
        return [*filter(None, [self._outside, self._fractional]), *(key for _, key in self._coded)]

    def concerns(self, cells: Cells, among_c: BoolArray) -> Iterator[Concern]:
        column, profile, scale = self.reading.scores.columns[0], self.file.profile, self.file.scale
        if self._outside and profile and (outside_c := among_c & (cells.codes(self._outside) == 0)).any():
            fitted = f"{profile.lowest:g} to {profile.highest:g}"
            problem = f"has scores far outside the {fitted} that the repair was fitted on"
            yield OTHER_SCORES.found(cells.fault(outside_c, column, problem))
        if self._fractional and scale:
            inside_c = among_c & (cells.codes(self._fractional) == 0)
            if cells.rows_c[inside_c].sum() >= max(_LEAST_RESCALED_ROWS, _RESCALED_SHARE * cells.rows_c[among_c].sum()):
                problem = f"holds probabilities, and the repair was fitted on scores around {scale.centre:g}"
                yield OTHER_SCORES.found(cells.fault(inside_c, column, problem))
        for seen, key in self._coded:
            if (coded_c := among_c & (cells.codes(key) == 0)).any():
                problem = "has a number that seems to be a code for a missing value"
                fix = "write a blank in its place, or list it in the column's `unknown` and fit again"
                yield MISSING_CODE.found(cells.fault(coded_c, seen.column, problem), fix)


@dataclass(frozen=True)
class MixGuard:
    """Counts the people in each bin of each column, and in each range of the scores. `binder` says who counts."""

    file: RepairFile
    reading: Reading
    binder: Binder

    @cached_property
    def _within(self) -> SeenGroups | None:
        """The input within whose bins the scores were profiled."""
        return next((seen for seen in self.reading.inputs[:1] if isinstance(seen, SeenGroups)), None)

    @cached_property
    def _range(self) -> Expr | None:
        scores, profile = self.reading.scores, self.file.profile
        return bin_of(scores.numbers[scores.labels.index(profile.label)], profile.edges) if profile else None

    @property
    def queries(self) -> list[Query]:
        """One for each column, and then one for the scores."""
        key_sets: list[Sequence[Expr]] = [[_span_key(seen)] for seen in self.reading.columns]
        if self._range:
            key_sets.append([self._range, *(self._within.keys if self._within else ())])
        kept = self.binder.kept.keys if self.binder.kept else ()
        return [Query.of([*keys, *kept], [self.binder.amounts.people]) for keys in key_sets]

    def _people_c(self, cells: Cells) -> FloatArray:
        return cells.sum(self.binder.amounts.people) * self.binder.kept_c(cells)

    def by_score(self, answers: Sequence[Cells]) -> FloatArray | None:
        """Return the people as the repair's profile counts them, shape (b, e). `answers` are those of `queries`."""
        if not (self._range and (profile := self.file.profile)):
            return None
        cells = answers[-1]
        people_c = self._people_c(cells)
        bin_c = self._within.peek(settled(cells), people_c > 0) if self._within else np.zeros(len(cells), np.intp)
        people_be = np.zeros((len(profile.people) + 1, len(profile.edges) + 1))  # the last bin is for nobody's
        np.add.at(people_be, (bin_c, cells.codes(self._range).astype(np.intp)), people_c)
        return people_be[:-1]

    def concerns(self, answers: Sequence[Cells]) -> Iterator[Concern]:
        source, moved = self.binder.source.name, 0.0
        for seen, cells in zip(self.reading.columns, answers):
            found = cells[_span_key(seen)]
            start_c = found.each(list(map(int if seen.numbers else seen.entry.bin_of, found.values)))
            people_b = sums_by(start_c, self._people_c(cells), len(seen.entry.shares))
            if not people_b.any():
                return
            if crowding := _crowding(seen, people_b):
                problem = f"column {named(seen.column.name)} is unlike the one that the repair was fitted on"
                yield OTHER_INPUTS.found(f"{source}: {problem}: {crowding}")
            change_b = people_b / people_b.sum() - seen.entry.shares
            moved = max(moved, np.abs(np.add.reduceat(change_b, _span_starts(seen))).sum() / 2)
        profile, people_be = self.file.profile, self.by_score(answers)
        if profile and people_be is not None and (shift := profile.shift(people_be, moved)):
            whom = named(self._within.entry.input.bins[shift.bin]) if self._within else "people"
            message = (
                f"{source}: column {named(self.file.scores[profile.label])} is unlike the scores that the repair was "
                f"fitted on: {percent(shift.now)} of {whom} are below {shift.edge:.3g}, and {percent(shift.then)} were"
            )
            fix = "fit again if the model has changed; a choice of people, such as one branch's, can look the same"
            yield OTHER_SCORES.found(message, fix)


def _span_starts(seen: SeenColumn) -> list[int]:
    """Return the first bin of each span that is counted. A number's inner ranges make two, which is much quicker."""
    if not isinstance(seen.entry, NumberInput):
        return list(range(len(seen.entry.shares)))
    last = len(seen.entry.edges)
    return sorted({0, 1, (last + 1) // 2, last, last + 1})


def _span_key(seen: SeenColumn) -> Expr:
    """Return a name's text, or the first bin of a number's span."""
    if not isinstance(seen.entry, NumberInput):
        return seen.value
    *starts, blank = _span_starts(seen)
    below = [(seen.value < seen.entry.edges[end - 1], start) for start, end in pairwise(starts)]
    return case([*below, (seen.value.missing, blank)], starts[-1])


def _crowding(seen: SeenColumn, people_b: FloatArray) -> str | None:
    """Say which of the bins that catch stray values is crowded: `(other)`, `(blank)` or an outer range."""
    described, everyone = seen.entry.input, people_b.sum()
    strays = list(range(described.rising or len(people_b) - 2, len(people_b)))
    if described.rising >= _MANY_RANGES:
        strays += [0, described.rising - 1]
    for b in strays:
        now, then = people_b[b] / everyone, seen.entry.shares[b]
        if now - then > _CROWDING + _FEW / everyone:
            return f"{percent(now)} of people are in its line {named(described.bins[b])}, and {percent(then)} were"
    return None if described.rising else _renamed(seen, people_b)


def _renamed(seen: SeenColumn, people_b: FloatArray) -> str | None:
    """Say which name has gone, while about as many more people have turned up in `(other)`."""
    names, shares, everyone = seen.entry.input.bins, seen.entry.shares, people_b.sum()
    other = len(names) - 2
    newcomers = people_b[other] - shares[other] * everyone
    for b in np.flatnonzero(people_b[:other] == 0):
        expected = shares[b] * everyone
        if expected >= _FEW and newcomers >= max(_FEW, expected / 2):
            gone = f"nobody has {named(names[b])}, which {percent(shares[b])} of people had"
            return f"{gone}, and {percent(people_b[other] / everyone)} have a value with no line of its own"
    return None
