"""The spellings in a column -> the groups or labels that they mean."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from fairspec.core.expressions import BLANK_SPELLINGS
from fairspec.core.tables import BoolArray, FloatArray, IntArray
from fairspec.core.tallies import Coded
from fairspec.core.text import fold, tidy
from fairspec.diagnostics import error, listing
from fairspec.language.words import span_of

BLANK = -1
MARKERS = frozenset(["na", "n/a", "n.a.", "#n/a", "#na", "<na>", "nat", "null", "\\n", "?", "-", "--", ".", "missing"])
MARKERS |= {"#value!", "#div/0!", "#ref!", "#name?", "#num!", "#null!", "(blank)", "(null)", "<null>", "undefined"}
"""What other programs write for a missing value. Each could also be a real name, so a policy must say which."""
YES_AND_NO = {**dict.fromkeys(["1", "true", "yes", "y"], "1"), **dict.fromkeys(["0", "false", "no", "n"], "0")}
_TOTAL = re.compile(
    r"\W{0,3}(?:(?:grand |sub-? ?)?totals?|total\W.*|.* total|all|all groups|overall|sum"
    r"|gesamt|insgesamt|summe|totaal|totale)\W{0,3}"
)
_MARKUP = re.compile(r"\x1b\[[0-9;]*m|</?[a-z]+>|&nbsp;|[\x00-\x1f]")
_MARKS = r"""[\s.,;:_'"`’‘“”!?*/()]"""
# Signs and marks between digits carry meaning (`A-`, `<25`, `1.5`), so they stay.
_IDLE_MARKS = re.compile(rf"(?<![0-9]){_MARKS}|{_MARKS}(?![0-9])|(?<=[^\W0-9])\s*-(?=\s*\w)")


@dataclass(frozen=True)
class Named:
    """The group or label of each cell: an index into `names`, or `BLANK`."""

    code_c: IntArray
    names: tuple[str, ...]

    def having(self, chosen: Iterable[bool]) -> BoolArray:
        """Return the cells whose name is chosen."""
        return np.array([*chosen, False])[self.code_c]

    def among(self, some_c: BoolArray) -> tuple[str, ...]:
        return tuple(self.names[code] for code in distinct(self.code_c[some_c]) if code != BLANK)

    def recoded(self, names: Sequence[str]) -> IntArray:
        """Return each cell's index into other names, or `BLANK`."""
        codes = {fold(name): code for code, name in enumerate(names)}
        return np.array([*(codes.get(fold(name), BLANK) for name in self.names), BLANK])[self.code_c]


def distinct(code_n: IntArray) -> list[int]:
    """Return the codes that occur, in order."""
    return (np.flatnonzero(np.bincount(code_n - BLANK)) + BLANK).tolist()


def unique(names: Iterable[str]) -> tuple[str, ...]:
    """Keep the first spelling of each name."""
    found: dict[str, str] = {}
    for name in names:
        found.setdefault(fold(name), str(name))
    return tuple(found.values())


def meaning(value: object) -> str:
    """Return a cell's folded text, which is empty for a blank."""
    return "" if value is None or tidy(str(value)) in BLANK_SPELLINGS else fold(str(value))


def index_of(label: str, labels: Sequence[str]) -> int:
    """Find a label that the policy names."""
    if fold(label) not in (known := [fold(name) for name in labels]):
        hint = f"the labels are {listing(labels)}; declare `labels` if one can be missing from the data"
        raise error("unknown-label", f"no label is named `{label}`", span_of(label), hint)
    return known.index(fold(label))


def is_total(name: str) -> bool:
    return bool(_TOTAL.fullmatch(fold(name)))


def is_numeral(name: str) -> bool:
    return bool(re.fullmatch(r"-?[0-9]{0,15}[.,]?[0-9]+(e[-+]?[0-9]+)?", fold(name)))


def name_cells(coded: Coded, rows_c: FloatArray, declared: Sequence[str] = (), unknown: Iterable[str] = ()) -> Named:
    """Merge spellings. Declared names come first; any other is shown as it is most often spelled."""
    meanings = [meaning(value) for value in coded.values]
    uses = np.bincount(coded.code_c, rows_c, len(meanings))
    spelling = {meanings[at]: tidy(str(coded.values[at])) for at in np.argsort(uses, kind="stable")}
    names = {fold(name): str(name) for name in declared}
    for key in sorted(spelling.keys() - names.keys() - {"", *map(fold, unknown)}, key=_natural):
        names[key] = key if re.fullmatch(r"-?[0-9.]+[.,]0+", spelling[key]) else spelling[key]
    codes = {key: code for code, key in enumerate(names)}
    return Named(coded.each([codes.get(key, BLANK) for key in meanings]).astype(np.intp), tuple(names.values()))


def skeleton(name: str) -> str:
    """Return what is left without punctuation, spacing, accents or markup. `Female` and `Female.` are twins."""
    letters = fold(name)
    if not (letters.isascii() and letters.isalnum()):
        letters = "".join(c for c in unicodedata.normalize("NFKD", letters) if not "\u0300" <= c <= "\u036f")
        letters = re.sub("[‐-―]", "-", _MARKUP.sub("", letters))
        letters = _IDLE_MARKS.sub("", letters) or letters
    return YES_AND_NO.get(letters, letters)


def _natural(key: str) -> tuple[float, str]:
    return (float(key) if re.fullmatch(r"-?[0-9]{1,15}(\.[0-9]+)?", key) else np.inf), key
