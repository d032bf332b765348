"""A column's dates, however people write them."""

import re
from collections.abc import Collection, Sequence
from datetime import date, datetime

from fairspec.data.cells import Cells
from fairspec.data.fields import Field, Flaw
from fairspec.data.names import meaning
from fairspec.diagnostics import error

EXPECTED = "a date such as 2027-06-30, or one in the policy's `time_format`"

# In these formats a hyphen stands for any separator. A month alone is read as its first day.
_PLAIN_FORMATS = (
    *("%Y-%m-%d", "%Y-%m", "%m-%Y", "%Y-%b-%d", "%d%b%Y", "%d%b%y", "%b%Y"),
    *("%d-%b-%Y", "%d-%B-%Y", "%d-%b-%y", "%b-%d-%Y", "%B-%d-%Y", "%b-%Y", "%B-%Y"),
)
_RIVAL_FORMATS = ("%d-%m-%Y", "%m-%d-%Y", "%d-%m-%y", "%m-%d-%y", "%y-%m-%d")
"""A value may fit several of these, so the whole column must settle on one."""
_SEPARATORS = re.compile(r"[-/., ]+")
_TIME_OF_DAY = re.compile(r"(?<=\d)[ t:]\d\d?:.*|(?<=-\d\d)t\d+\w*$")
_TIME_DIRECTIVES = re.compile(r"[ T:]*%[HI].*")


def days_of(values: Sequence[object], field: Field, time_format: str | None, cells: Cells) -> list[date | Flaw]:
    """Return the day of each of a column's distinct values, or else its flaw."""
    days = [_plain_day(value, field, time_format, cells.accepted) for value in values]
    if time_format:
        return days
    unread = {at: _date_part(value) for at, value in enumerate(values) if days[at] is Flaw.MALFORMED}
    settled = dict(zip(unread, _settled(list(unread.values()), field, cells.source.name)))
    return [settled.get(at) or day for at, day in enumerate(days)]


def _plain_day(value: object, field: Field, time_format: str | None, accepted: Collection[str]) -> date | Flaw:
    """Read a value that needs no other to be understood."""
    if isinstance(value, date) and not field.unknown:
        return value
    if (flaw := field.flaw(meaning(value), accepted)) in (Flaw.BLANK, Flaw.MARKER):
        return flaw
    text = _date_part(value)
    if time_format and (day := _parsed(text, _TIME_DIRECTIVES.sub("", time_format))):
        return day
    if digits := re.fullmatch(r"(\d{4})(\d\d)(\d\d)", meaning(value)):
        text = "-".join(digits.groups())
    days = (_parsed(text, plain) for plain in _PLAIN_FORMATS)
    return next(filter(None, days), Flaw.MALFORMED)


def _settled(texts: Sequence[str], field: Field, source_name: str) -> list[date | None]:
    """Read some texts in the format that fits the most of them. Two such formats that disagree are an error."""
    readings = {rival: [_parsed(text, rival) for text in texts] for rival in _RIVAL_FORMATS}
    most = max(sum(map(bool, days)) for days in readings.values())
    best, *rivals = (rival for rival, days in readings.items() if sum(map(bool, days)) == most)
    if other := next((rival for rival in rivals if readings[rival] != readings[best]), None):
        message = f"{source_name}: the dates in column `{field.column.name}` do not show the order of day and month"
        formats = [f'`time_format = "{rival.replace("-", "/")}"`' for rival in (best, other)]
        raise error("ambiguous-date", message, hint=f"add {' or '.join(formats)} to `data`")
    return readings[best]


def _date_part(value: object) -> str:
    return _TIME_OF_DAY.sub("", str(value).strip().casefold())


def _dashed(text: str) -> str:
    return _SEPARATORS.sub("-", text).strip("-")


def _parsed(text: str, date_format: str) -> date | None:
    try:
        return datetime.strptime(_dashed(text), _dashed(date_format)).date()
    except (ValueError, re.error):
        return None
