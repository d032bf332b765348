"""One comparison, judged on cells: true, false, or the flaw that leaves it in doubt.

Numbers are compared in the engine; text and dates on their distinct values. A value that the comparison names is
taken as it stands, so `status != NA` is never in doubt about `NA`.
"""

import operator
from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property

import numpy as np

from fairspec import guards
from fairspec.core.expressions import Blank, Day, Expr, call, case, first_of
from fairspec.core.tables import IntArray
from fairspec.core.text import fold, tidy
from fairspec.data import dates
from fairspec.data.cells import Cells
from fairspec.data.fields import Field, Flaw, Numbers
from fairspec.data.names import YES_AND_NO, meaning, skeleton, unique
from fairspec.diagnostics import suggest
from fairspec.guards.table import ABSENT_VALUE, NEAR_TWINS
from fairspec.language.conditions import ORDERINGS, Comparison
from fairspec.language.words import Word, spell

FALSE, TRUE = 0, 1
_COMPARE = dict(zip(ORDERINGS, [operator.lt, operator.le, operator.gt, operator.ge]))
_MOST_VALUES_LISTED = 12


@dataclass(frozen=True)
class Judge(ABC):
    test: Comparison
    field: Field

    expected = "a number"

    @property
    @abstractmethod
    def keys(self) -> tuple[Expr, ...]: ...

    @abstractmethod
    def _matches(self, cells: Cells) -> IntArray:
        """Judge the comparison as if it did not name `blank`, and as if `!=` were `==`."""

    @cached_property
    def values(self) -> list[Word]:
        return [value for value in self.test.values if not value.is_keyword("blank")]

    def verdicts(self, cells: Cells) -> IntArray:
        verdict_c = self._matches(cells)
        if len(self.values) < len(self.test.values):
            verdict_c = np.where(verdict_c == Flaw.BLANK, TRUE, verdict_c)
        return np.where(verdict_c >= 0, TRUE - verdict_c, verdict_c) if self.test.operator == "!=" else verdict_c

    def _require_met(self, cells: Cells, met: Sequence[bool], found: Collection[str]) -> None:
        """Stop at a value that is neither in the column nor declared: a comparison with it could never hold."""
        for value, is_met in zip(self.values, met):
            if not (is_met or fold(value) in self.field.declared):
                message = f"{cells.source.name}: column `{self.field.column.name}` never has the value `{value}`"
                concern = ABSENT_VALUE.found(message, self._fix(value, unique(found)), value.span)
                guards.refuse([concern], cells.accepted)

    def _fix(self, value: str, found: Sequence[str]) -> str:
        if twin := next((other for other in found if skeleton(other) == skeleton(value)), None):
            return f"write `{spell(twin)}`, as the data spells it"
        if not found:
            return "correct the value"
        suggestion = suggest(value, found)
        if len(found) >= _MOST_VALUES_LISTED:
            return suggestion
        stop = "" if suggestion.endswith("?") else "."
        return f"{suggestion}{stop} If it may be absent, declare `{self.field.declaration([*found, value])}`"


@dataclass(frozen=True)
class OfText(Judge):
    @property
    def keys(self) -> tuple[Expr, ...]:
        return (self.field.text,)

    def _matches(self, cells: Cells) -> IntArray:
        coded = cells[self.field.text]
        wanted = set(map(fold, self.values))
        texts = list(map(meaning, coded.values))
        if not wanted <= (found := set(texts)):
            spelled = [tidy(str(value)) for value, text in zip(coded.values, texts) if text]
            self._require_met(cells, [fold(value) in found for value in self.values], spelled)
        twins = set(map(skeleton, wanted))

        def verdict(text: str) -> int:
            if text in wanted:
                return TRUE
            is_twin = skeleton(text) in twins and text not in self.field.declared and NEAR_TWINS.is_on(cells.accepted)
            return self.field.flaw(text, cells.accepted) or (Flaw.TWIN if is_twin else FALSE)

        return coded.each(list(map(verdict, texts)))


@dataclass(frozen=True)
class OfBlank(Judge):
    """A comparison with `blank` alone. It needs only the values that the policy calls unknown."""

    @cached_property
    def keys(self) -> tuple[Expr, ...]:
        return (self.field.text if self.field.unknown else Blank(self.field.column),)

    def _matches(self, cells: Cells) -> IntArray:
        coded = cells[self.keys[0]]
        blank = [meaning(v) in {"", *self.field.unknown} for v in coded.values] if self.field.unknown else coded.values
        return coded.each([Flaw.BLANK if is_blank else FALSE for is_blank in blank])


@dataclass(frozen=True)
class OfNumber(Judge):
    numbers: Numbers

    @cached_property
    def _key(self) -> Expr:
        """The position of the value that matches; an ordering is position 0."""
        number = self.numbers.number
        bounds = [self.field.column.rounded(value.number) for value in self.values]
        if self.test.operator in ORDERINGS:
            return first_of(call(self.test.operator, number, bounds[0]))  # type: ignore[arg-type]
        if not bounds:
            return first_of()
        return case([(number.equals(*bounds), first_of(*map(number.equals, bounds)))], len(bounds))

    @property
    def keys(self) -> tuple[Expr, ...]:
        return self._key, *self.numbers.keys

    def _matches(self, cells: Cells) -> IntArray:
        flaw_c = self.numbers.flaws(cells)
        holds_c = cells.codes(self._key) < len(self.values)
        if self.test.operator in ORDERINGS:
            return np.where(flaw_c < 0, flaw_c, holds_c)
        words = cells[self.numbers.word] if self.numbers.word else None
        found = [tidy(word) for word in words.values if meaning(word)] if words else []
        self._require_met(cells, [at in cells[self._key].values for at in range(len(self.values))], found)
        # A word is not the number, unless it is how another program writes 1 or 0.
        twin_c = words.each([meaning(word) in YES_AND_NO for word in words.values]) if words else False
        other_c = np.where(twin_c & bool(self.values and NEAR_TWINS.is_on(cells.accepted)), Flaw.TWIN, FALSE)
        flaw_c = np.where(flaw_c == Flaw.MALFORMED, other_c, flaw_c)
        return np.where(holds_c, TRUE, flaw_c if self.values else np.where(flaw_c == Flaw.BLANK, flaw_c, FALSE))


@dataclass(frozen=True)
class OfDate(Judge):
    zone: str
    time_format: str | None

    expected = dates.EXPECTED

    @property
    def keys(self) -> tuple[Expr, ...]:
        return (Day(self.field.column, self.zone),)

    def _matches(self, cells: Cells) -> IntArray:
        coded = cells[self.keys[0]]
        wanted = list(map(date.fromisoformat, self.values))
        days = dates.days_of(coded.values, self.field, self.time_format, cells)
        if not (compare := _COMPARE.get(self.test.operator)):
            self._require_met(cells, [day in days for day in wanted], ())

        def verdict(day: date | Flaw) -> int:
            if isinstance(day, Flaw):
                return day
            return compare(day, wanted[0]) if compare else day in wanted

        return coded.each(list(map(verdict, days))).astype(np.intp)
