"""The data's `time`, as days and as calendar periods."""

from dataclasses import dataclass
from datetime import date

import numpy as np

from fairspec.core.expressions import NOTHING, Day, Expr
from fairspec.core.tables import BoolArray, IntArray
from fairspec.data import dates
from fairspec.data.cells import Cells
from fairspec.data.fields import Field, Flaw
from fairspec.language.policy import Period

_MONTHS = {"month": 1, "quarter": 3, "year": 12}
_DAYS = {"day": 1, "week": 7}


@dataclass(frozen=True)
class Time:
    field: Field
    zone: str
    time_format: str | None = None

    @property
    def keys(self) -> tuple[Expr, ...]:
        return (Day(self.field.column, self.zone),)

    def read(self, cells: Cells, among_c: BoolArray) -> IntArray:
        """Return each cell's day as an ordinal, or its flaw."""
        coded = cells[self.keys[0]]
        days = dates.days_of(coded.values, self.field, self.time_format, cells)
        day_c = coded.each([day if isinstance(day, Flaw) else day.toordinal() for day in days])
        self.field.refuse(cells, day_c, among_c, dates.EXPECTED)
        return day_c

    def coarsened(self, cells: Cells, calendar: "Calendar") -> "Time":
        """Return a time that gives each row the earliest day of its period. `cells` have only this time's keys."""
        day_c = self.read(cells, ~cells.all_c)
        dated_n = np.flatnonzero(day_c > 0)
        dated_n = dated_n[np.argsort(day_c[dated_n])]
        _, first_p, period_n = np.unique(calendar.numbers(day_c[dated_n]), return_index=True, return_inverse=True)
        day_c[dated_n] = day_c[dated_n][first_p][period_n]
        return _LookedUpTime(self.field, self.zone, self.time_format, cells.tally.lookup(day_c))


@dataclass(frozen=True)
class _LookedUpTime(Time):
    """`day` is already an ordinal, or a flaw."""

    day: Expr = NOTHING

    @property
    def keys(self) -> tuple[Expr, ...]:
        return (self.day,)

    def read(self, cells: Cells, among_c: BoolArray) -> IntArray:
        day_c = cells.codes(self.day)
        self.field.refuse(cells, day_c, among_c, dates.EXPECTED)
        return day_c


@dataclass(frozen=True)
class Calendar:
    """Periods of one length, numbered in order. A week starts on Monday, and is named as in ISO 8601."""

    period: Period

    def numbers(self, day_c: IntArray) -> IntArray:
        """Return the period of each ordinal day."""
        if self.period in _DAYS:
            return (day_c - 1) // _DAYS[self.period]  # day 1 was a Monday
        month_c = (np.datetime64("0001-01-01") + (day_c - 1)).astype("datetime64[M]") - np.datetime64("0001-01")
        return month_c.astype(np.intp) // _MONTHS[self.period]

    def last_finished(self, today: date) -> int:
        """Return the latest period whose last day is no later than `today`."""
        return int(self.numbers(np.array([today.toordinal() + 1]))[0]) - 1

    def name(self, number: int) -> str:
        if self.period in _DAYS:
            first = date.fromordinal(1 + number * _DAYS[self.period])
            return str(first) if self.period == "day" else "{}-W{:02}".format(*first.isocalendar())
        years, month = divmod(number * _MONTHS[self.period], 12)
        return str(years + 1) + {"month": f"-{month + 1:02}", "quarter": f"-Q{month // 3 + 1}", "year": ""}[self.period]
