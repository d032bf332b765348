"""What a repair reads, bound to a source's columns. Suffix c is the cell.

Fitting and applying both read through the entries of the repair file, so they cannot put a person in different bins.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Protocol, Self

import numpy as np

from fairspec.core.expressions import Column, Expr, Text
from fairspec.core.queries import Source
from fairspec.core.tables import BoolArray, IntArray
from fairspec.core.tallies import combine
from fairspec.data.binder import Binder, names_in
from fairspec.data.cells import Cells
from fairspec.data.conditions import Test
from fairspec.data.fields import Flaw, Numbers
from fairspec.data.names import BLANK, meaning
from fairspec.data.scores import Scores
from fairspec.data.variables import Variable
from fairspec.diagnostics import listing
from fairspec.guards.table import ABSENT_VALUE, MISSING_CODE, MISSING_MARKER, NEAR_TWINS
from fairspec.language.settings import ColumnTerms, Data, Group
from fairspec.language.syntax import parse_condition
from fairspec.language.words import Word
from fairspec.repair.file import RepairFile
from fairspec.repair.inputs import CategoryInput, ColumnInput, Combination, GroupEntry, GroupsInput, InputEntry, Terms

# These guards judge a value by the other rows or by its looks. They ran when the repair was fitted; afterwards a
# person's decision must not depend on who else is in the batch.
_SETTLED = tuple(Word(guard.name) for guard in (ABSENT_VALUE, MISSING_CODE, MISSING_MARKER, NEAR_TWINS))


class Reader(Protocol):
    @property
    def keys(self) -> tuple[Expr, ...]: ...


def keys_of(*readers: Reader | None) -> tuple[Expr, ...]:
    return tuple(key for reader in readers if reader for key in reader.keys)


def bind(
    source: Source,
    columns: Mapping[str, Terms],
    groups: Mapping[str, GroupEntry],
    decimal: str | None,
    zone: str | None,
) -> Binder:
    data = Data.model_construct(decimal=decimal, zone=zone, accept=_SETTLED)
    terms = {Word(name): ColumnTerms.model_construct(None, **_terms(entry)) for name, entry in columns.items()}
    return Binder(source, data, {Word(name): _group(entry) for name, entry in groups.items()}, terms)


def _terms(entry: Terms) -> dict[str, object]:
    values = None if entry.values is None else tuple(map(Word, entry.values))
    return {"values": values, "unknown": tuple(map(Word, entry.unknown))}


def _group(entry: GroupEntry) -> Group:
    recode = {Word(step.value): parse_condition(step.where, "the repair") for step in entry.recode}
    bins = tuple(map(Fraction, entry.bins))
    return Group.model_construct(None, column=Word(entry.column), bins=bins, recode=recode, **_terms(entry))


@dataclass(frozen=True)
class Crossing:
    """Some groups and conditions, read together."""

    groups: tuple[Variable, ...]
    tests: tuple[Test, ...]

    @classmethod
    def of(cls, binder: Binder, groups: Iterable[str], conditions: Iterable[str], as_written: bool = False) -> Self:
        tester = replace(binder, groups={}) if as_written else binder
        tests = (tester.test(parse_condition(text, "the repair")) for text in conditions)
        return cls(tuple(map(binder.group, groups)), tuple(tests))

    @property
    def keys(self) -> tuple[Expr, ...]:
        return keys_of(*self.groups, *self.tests)

    def read(self, cells: Cells, among_c: BoolArray, strict: bool = True) -> tuple[IntArray, list[Combination]]:
        """Return each cell's index into the combinations that occur among some cells, or −1; and those."""
        named = [group.read(cells, among_c) if strict else group.peek(cells) for group in self.groups]
        truths = [test.read(cells, among_c) if strict else test.bounds(cells)[0] for test in self.tests]
        chosen, code_c = np.flatnonzero(among_c), np.full(len(cells), -1)
        codes = [*(part.code_c for part in named), *(holds_c.astype(np.intp) for holds_c in truths)]
        code_c[chosen], first = combine([part_c[chosen] for part_c in codes], len(chosen))
        return code_c, [
            Combination(
                values=[None if part.code_c[c] == BLANK else str(part.names[part.code_c[c]]) for part in named],
                where=[bool(holds_c[c]) for holds_c in truths],
            )
            for c in chosen[first]
        ]


@dataclass(frozen=True)
class SeenGroups:
    entry: GroupsInput
    crossing: Crossing

    @property
    def keys(self) -> tuple[Expr, ...]:
        return self.crossing.keys

    def _placed(self, found: Sequence[Combination]) -> IntArray:
        known = {one.folded: at for at, one in enumerate(self.entry.bins)}
        return np.array([*(known.get(one.folded, -1) for one in found), -1])

    def peek(self, cells: Cells, among_c: BoolArray) -> IntArray:
        """Return each cell's bin, or −1, and refuse none."""
        found_c, found = self.crossing.read(cells, among_c, strict=False)
        return self._placed(found)[found_c]

    def bins(self, cells: Cells, among_c: BoolArray) -> IntArray:
        """Return each cell's bin. People whom the repair was not fitted for get no default decision."""
        found_c, found = self.crossing.read(cells, among_c)
        bin_c = (places := self._placed(found))[found_c]
        if unseen := [one.describe(self.entry.conditions) for one, place in zip(found, places) if place < 0]:
            column = self.crossing.groups[0].column if len(self.crossing.groups) == 1 else None
            problem = f"{'has' if column else 'it has'} people whom the repair was not fitted for: {listing(unseen)}"
            cells.refuse(among_c & (bin_c < 0), "unseen-group", column, problem, "fit again on data that has them")
        return bin_c


def number_keys(numbers: Numbers) -> tuple[Expr, ...]:
    """Return the keys that show the text of what is no number."""
    return () if numbers.word is None else (numbers.word,)


@dataclass(frozen=True)
class SeenColumn:
    """`entry` finds the bin of each `value`. `numbers` is None for a column of names."""

    entry: ColumnInput
    column: Column
    value: Expr
    numbers: Numbers | None = None

    @classmethod
    def of(cls, binder: Binder, entry: ColumnInput) -> Self:
        column = binder.column(entry.column)
        if isinstance(entry, CategoryInput):
            return cls(entry, column, Text(column))
        numbers = binder.numbers(entry.column)
        as_held = entry.model_copy(update={"edges": list(map(column.rounded, entry.edges))})  # perhaps in 32 bits
        return cls(as_held, column, numbers.known, numbers)

    @property
    def keys(self) -> tuple[Expr, ...]:
        return number_keys(self.numbers) if self.numbers else ()

    def validate(self, cells: Cells, among_c: BoolArray) -> None:
        """In a column of numbers, text that is neither a number nor a blank is an error."""
        if self.numbers and self.numbers.word is not None:
            words, field = cells[self.numbers.word], self.numbers.field
            sound_c = words.each([field.flaw(meaning(word), ()) == Flaw.BLANK for word in words.values])
            field.refuse(cells, np.where(sound_c, Flaw.NONE, Flaw.MALFORMED), among_c)


Seen = SeenGroups | SeenColumn


def see(binder: Binder, entry: InputEntry) -> Seen:
    if isinstance(entry, GroupsInput):
        return SeenGroups(entry, Crossing.of(binder, entry.groups, entry.conditions, entry.as_written))
    return SeenColumn.of(binder, entry)


@dataclass(frozen=True)
class Reading:
    """A repair's scores and inputs. `probabilities` is False for a risk score on a scale of its own."""

    scores: Scores
    inputs: tuple[Seen, ...]
    probabilities: bool

    @classmethod
    def of(cls, file: RepairFile, binder: Binder) -> Self:
        binder.require(columns_read(file))
        labels = tuple(label for label in file.labels if label in file.scores)
        scores = Scores(labels, tuple(binder.number(file.scores[label]) for label in labels))
        return cls(scores, tuple(see(binder, entry) for entry in file.inputs), file.scale is None)

    @property
    def keys(self) -> tuple[Expr, ...]:
        return keys_of(self.scores, *self.inputs)

    @property
    def columns(self) -> list[SeenColumn]:
        return [seen for seen in self.inputs if isinstance(seen, SeenColumn)]

    def read(self, cells: Cells, among_c: BoolArray) -> list[IntArray | None]:
        """Refuse what cannot be decided. For each input that is made of groups, return each cell's bin."""
        self.scores.validate(cells, among_c, self.probabilities)
        for seen in self.columns:
            seen.validate(cells, among_c)
        cells = settled(cells)
        return [seen.bins(cells, among_c) if isinstance(seen, SeenGroups) else None for seen in self.inputs]


def settled(cells: Cells) -> Cells:
    return replace(cells, accepted=_SETTLED)


def columns_read(file: RepairFile) -> list[str]:
    """Return the columns that a decision needs, its id aside. A condition may also name a group."""
    tests = [text for entry in file.inputs if isinstance(entry, GroupsInput) for text in entry.conditions]
    tests += [step.where for group in file.groups.values() for step in group.recode]
    return [
        *file.scores.values(),
        *(group.column for group in file.groups.values()),
        *(entry.column for entry in file.inputs if not isinstance(entry, GroupsInput)),
        *(name for text in tests for name in names_in(parse_condition(text, "the repair"))),
    ]
