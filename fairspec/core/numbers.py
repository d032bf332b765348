"""Numbers that are stored as text: decimal commas, thousands separators and per cent signs.

Most spellings say what they are: `0,5`, `1,234.5`. One like `1,234` does not, so a column takes its decimal
mark from the other numbers in its own first rows, and is refused if they do not settle it. With no mark, such a
spelling is no number.
"""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress

from fairspec.core.text import PADDING
from fairspec.diagnostics import error

SAMPLED_ROWS = 5_000
OTHER_MARK = {".": ",", ",": "."}
SPACES = "'’\u00a0\u202f"  # each can set off thousands
AMBIGUOUS = "^[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}$"
_AMBIGUOUS = re.compile(AMBIGUOUS)
_PLAINER = str.maketrans(f"{SPACES}−", f"{' ' * len(SPACES)}-")


def pattern(mark: str) -> str:
    whole = f"([0-9]*|[1-9][0-9]{{0,2}}([{OTHER_MARK[mark]} ][0-9]{{3}})+)"
    return f"^[-+]?{whole}([{mark}][0-9]+)?([eE][-+]?[0-9]+)?( ?%)?$"


def parse(text: str, mark: str | None) -> float | None:
    """Return a text's value. `sources.sql` spells the same steps in SQL."""
    if text.isascii() and (mark == "." or "." not in text):
        with suppress(ValueError):
            return float(text.replace(",", ".") if mark == "," else text)
    text = text.translate(_PLAINER).strip(PADDING)
    if mark is None and _AMBIGUOUS.fullmatch(text):
        return None
    for tried in mark or ".,":
        if re.fullmatch(pattern(tried), text):
            digits = text.replace(OTHER_MARK[tried], "").replace(" ", "")
            with suppress(ValueError):
                return float(digits.replace(",", ".").replace("%", "e-2"))
    return None


def decimal_mark(values: Sequence[str], counts_people: bool, separator: str, where: str) -> str | None:
    """Return the decimal mark of a column's first values, or None if none of them needs one."""
    if evident := evident_mark(values):
        return evident
    doubtful = [value for value in values if _AMBIGUOUS.fullmatch(value)]
    pointed = any("." in value for value in doubtful)
    if separator == "," and not (counts_people and pointed):
        return "."
    if not doubtful:
        return None
    if counts_people and separator != "," and not all(value.endswith("000") for value in doubtful):
        return "," if pointed else "."  # people are whole, so these are thousands
    message = f"{where}: the mark in `{doubtful[0]}` could set off decimals or thousands"
    raise error("ambiguous-number", message, hint="""add `decimal = "."` or `decimal = ","` to the policy's `data`""")


def evident_mark(values: Iterable[str]) -> str | None:
    """Return the decimal mark of the first value that can be read in one way only."""
    for value in values:
        if not value.isdigit():
            marks = [mark for mark in OTHER_MARK if re.fullmatch(pattern(mark), value)]
            if len(marks) == 1:
                return marks[0]
    return None
