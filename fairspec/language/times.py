"""Dates, time zones and time formats, as a policy writes them. Each reader raises `ValueError`."""

import re
from datetime import date

from fairspec.language.values import word
from fairspec.language.words import Word


def day(value: object) -> date:
    if not isinstance(value, Word) or value.kind != "date":
        raise ValueError("expected a date such as 2027-06-30, without quotes")
    return date.fromisoformat(value)


def time_format(value: object) -> str:
    pattern = str(word(value))
    if not re.search("%[YyF]", pattern):
        raise ValueError('expected a format with the codes of `strptime` and a year, such as "%d/%m/%Y"')
    return pattern


def zone(value: object) -> str:
    from zoneinfo import ZoneInfo

    name = str(word(value))
    try:
        return name if name == "UTC" else ZoneInfo(name).key
    except (KeyError, ValueError, OSError):
        raise ValueError(f"no time zone is named `{name}`; {_zone_meant(name)}") from None


def _zone_meant(name: str) -> str:
    """A zone whose name is merely like this one can be hours away, so only a place is matched loosely."""
    from difflib import get_close_matches
    from zoneinfo import available_timezones

    by_place = 'name a place, such as "America/New_York"'
    if offset := re.fullmatch(r"(?:UTC|GMT)? ?([+-]) ?0?(\d\d?)(?::?00)?", name, re.IGNORECASE):
        fixed = f"Etc/GMT{'+' if offset[1] == '-' else '-'}{offset[2]}"
        if fixed in available_timezones():
            return f"{by_place}, which follows summer time; or write `{fixed}`, whose sign is reversed"
    places = {
        zone.rpartition("/")[2].lower(): zone for zone in sorted(available_timezones()) if "/" in zone or zone == "UTC"
    }
    place = name.rpartition("/")[2].lower().replace(" ", "_")
    close = [] if re.search(r"\d", name) else get_close_matches(place[:100], places, n=1, cutoff=0.85)
    return f"did you mean `{places[close[0]]}`?" if close else by_place
