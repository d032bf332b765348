"""Numbers that are stored as text: decimal commas, thousands separators and per cent signs.

Most spellings say what they are: `0,5`, `1,234.5`. One like `1,234` does not, so a column takes its decimal
mark from the other numbers in its first rows, and is refused if they do not settle it.
"""

import re
from collections.abc import Iterable, Sequence

from fairspec.diagnostics import error

SAMPLED_ROWS = 5_000
_OTHER = {".": ",", ",": "."}
_SPACES = "’\u00a0\u202f"
_AMBIGUOUS = "^[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}$"


def _pattern(mark: str) -> str:
    whole = f"([0-9]*|[1-9][0-9]{{0,2}}([{_OTHER[mark]} ][0-9]{{3}})+)"
    return f"^[-+]?{whole}([{mark}][0-9]+)?([eE][-+]?[0-9]+)?( ?%)?$"


def evident_mark(values: Iterable[str]) -> str | None:
    """Return the decimal mark of the first value that can be read in one way only."""
    for value in values:
        marks = [mark for mark in _OTHER if re.match(_pattern(mark), value)]
        if len(marks) == 1:
            return marks[0]
    return None


def likely_mark(values: Sequence[str], counts_people: bool, separator: str, where: str) -> str | None:
    """Return the decimal mark when no value shows it, or None if none of the values needs one."""
    doubtful = [value for value in values if re.match(_AMBIGUOUS, value)]
    pointed = any("." in value for value in doubtful)
    if separator == "," and not (counts_people and pointed):
        return "."
    if not doubtful:
        return None
    if counts_people and separator != "," and not all(value.endswith("000") for value in doubtful):
        return "," if pointed else "."  # people are whole, so these are thousands
    message = f"{where}: the mark in `{doubtful[0]}` could set off decimals or thousands"
    raise error("ambiguous-number", message, hint="""add `decimal = "."` or `decimal = ","` to the policy's `data`""")


def number_sql(column: str, mark: str | None) -> str:
    """Return SQL for a text column's value: NULL where it is no number, or is ambiguous with no mark."""
    text = f"trim(translate({column}, concat(chr(39), '{_SPACES}−'), '{' ' * (1 + len(_SPACES))}-'))"
    if mark is None:
        unclear = f"regexp_extract({text}, '{_AMBIGUOUS}', 0) <> ''"
        spelled = f"CASE WHEN NOT {unclear} THEN coalesce({_spelled(text, '.')}, {_spelled(text, ',')}) END"
    else:
        spelled = _spelled(text, mark)
    # Most values are plain. Only a CASE keeps an engine from running the patterns on those too.
    pointed = {
        ".": column,
        ",": f"replace(replace({column}, '.', '?'), ',', '.')",
        None: f"replace({column}, '.', '?')",
    }
    plain = f"TRY_CAST({pointed[mark]} AS DOUBLE)"
    return f"CASE WHEN {plain} IS NOT NULL THEN {plain} ELSE {spelled} END"


def _spelled(text: str, mark: str) -> str:
    # `45%` becomes `45e-2`, which rounds as `0.45` does.
    plain = f"replace(replace(translate({text}, '{_OTHER[mark]} ', ''), ',', '.'), '%', 'e-2')"
    return f"CASE WHEN regexp_extract({text}, '{_pattern(mark)}', 0) <> '' THEN TRY_CAST({plain} AS DOUBLE) END"
