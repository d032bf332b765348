"""What a table's columns hold, over all its rows. The first rows only say which way to count a column."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

from fairspec.core import limits, numbers
from fairspec.core.expressions import ONE, Column, Expr, Number, Text, case
from fairspec.core.quantiles import Quantiles
from fairspec.core.queries import Query, Source
from fairspec.core.text import fold, tidy
from fairspec.data.names import MARKERS, is_numeral, meaning
from fairspec.diagnostics import InputError, error, listing, printable, suggest
from fairspec.guards import codes

MOST_VALUES = 2 * limits.LABELS  # a column with more is an id, a measurement or free text
MOST_NUMERIC_CATEGORIES = 12
_PREVIEWED_ROWS = 1_000
_SHARES = 0, Fraction(1, 3), Fraction(2, 3), 1


@dataclass(frozen=True)
class Contents:
    """One column. It holds categories, or measurements, or else text with too many values to count."""

    name: str
    rows: int
    blanks: int
    counts: Mapping[str, int] = field(default_factory=dict)
    """The rows that have each value, the commonest first. Of measurements, only the words and codes among them."""
    thirds: tuple[float, ...] = ()
    """Of measurements: the least, the two that cut the rows into thirds, and the greatest."""

    @property
    def is_category(self) -> bool:
        return bool(self.counts) and not self.thirds

    @property
    def markers(self) -> list[str]:
        """The spellings that stand for a missing value."""
        return [value for value in self.counts if self.thirds or fold(value) in MARKERS or fold(value) == "unknown"]

    @property
    def values(self) -> list[str]:
        return [value for value in self.counts if value not in self.markers]

    @property
    def numbers(self) -> Sequence[float]:
        """Some of its numbers, the least and the greatest among them; none if it holds words."""
        are_whole = all(value.removeprefix("-").isdecimal() for value in self.values)
        return self.thirds or (list(map(float, self.values)) if are_whole else [])

    def value(self, spelling: str) -> str | None:
        return next((value for value in self.values if fold(value) == fold(spelling)), None)

    def __str__(self) -> str:
        if self.thirds:
            return f"numbers from {self.thirds[0]:,.6g} to {self.thirds[-1]:,.6g}"
        return printable(listing(self.counts, 6)) if self.counts else "many values"


class Survey:
    """A table whose columns are counted when they are first asked for."""

    def __init__(self, source: Source, columns: Sequence[Column], preview: Mapping[str, Sequence[str]]) -> None:
        self.source = source
        self._columns = {column.name: column for column in columns}
        self._preview = preview
        self._counted: dict[str, Contents] = {}

    @classmethod
    def of(cls, source: Source) -> "Survey":
        uses = Counter(map(fold, source.columns))
        columns = [
            Column(at, name, source.kind(at))
            for at, name in enumerate(map(tidy, source.columns))
            if name and uses[fold(name)] == 1 and printable(name) == name
        ]
        rows = source.head([ONE, *map(Text, columns)], _PREVIEWED_ROWS)
        if not rows:
            raise error("no-rows", f"{source.name} has no rows")
        texts = [[text for text in map(meaning, set(cells)) if text] for cells in zip(*rows)][1:]
        return cls(source, columns, {column.name: found for column, found in zip(columns, texts)})

    @property
    def names(self) -> list[str]:
        """Those that a policy can write."""
        return list(self._columns)

    def name(self, written: str) -> str:
        """Return a column's name as the table spells it."""
        for name in self.names:
            if fold(name) == fold(written):
                return name
        if fold(written) in map(fold, self.source.columns):
            message = f"{self.source.name} has several columns named `{written}`"
            raise error("unknown-column", message, hint="give each column its own name")
        hints = [suggest(written, self.names)]
        if self.source.record:
            hints.append(
                "if it is in another table, draft from a view that joins them, and then write `join` in `data`"
            )
        hint = "; ".join(filter(None, hints))
        raise error("unknown-column", f"{self.source.name} has no column `{written}`", hint=hint)

    def may_be_category(self, name: str) -> bool:
        """Judged by the first rows, which can only rule it out."""
        return len(self._preview[name]) <= MOST_VALUES and not _are_measurements(self._preview[name])

    def column(self, name: str) -> Contents:
        return self.columns([name])[0]

    def columns(self, written: Iterable[str]) -> list[Contents]:
        names = list(map(self.name, written))
        self._count_categories([name for name in names if name not in self._counted and self.may_be_category(name)])
        self._count_measurements([name for name in names if name not in self._counted])
        return [self._counted[name] for name in names]

    def _count_categories(self, names: Sequence[str]) -> None:
        texts = [Text(self._columns[name]) for name in names]
        try:
            tallied = self._rows_by(texts)
        except InputError as fault:
            if fault.diagnostics[0].code != "too-large":
                raise
            # The first rows of a sorted table hid that a column has millions of values.
            sizes = self.source.distinct([[text] for text in texts])
            texts = [text for text, size in zip(texts, sizes) if size <= MOST_VALUES]
            tallied = self._rows_by(texts)
        for text, counted in zip(texts, tallied):
            counts = _by_spelling(counted) if len(counted) <= MOST_VALUES else None
            if counts is not None and not _are_measurements(map(fold, counts)):
                rows = sum(counted.values())
                self._counted[text.column.name] = Contents(text.column.name, rows, rows - sum(counts.values()), counts)

    def _count_measurements(self, names: Sequence[str]) -> None:
        """A column that is mostly words is left uncounted."""
        for name in names:
            column, preview = self._columns[name], self._preview[name]
            number = Number(column, numbers.evident_mark(preview) or ".")
            if 2 * sum(numbers.parse(text, number.mark) is not None for text in preview) < len(preview):
                (blank,) = self._rows_by([Text(column).missing])
                self._counted[name] = Contents(name, sum(blank.values()), blank.get(True, 0))
                continue
            may_be_code = number.equals(*codes.POSITIVE, *codes.NEGATIVE)
            odd = case([(number.missing, Text(column))]), case([(may_be_code, number)]), number.missing
            words, suspects, missing = self._rows_by(odd)
            (found,) = self.source.quantiles([Quantiles(case([(~may_be_code, number)]), _SHARES)])
            thirds = [quantile.high for quantile in found.get((), [])]
            counts = _by_spelling(words)
            blanks = missing.get(True, 0) - sum(counts.values())
            for value in filter(None, suspects) if thirds else ():
                if codes.is_code(value, thirds[0], thirds[-1]):
                    counts[f"{value:.0f}"] = suspects[value]
                else:
                    thirds[0], thirds[-1] = min(thirds[0], value), max(thirds[-1], value)
            self._counted[name] = Contents(name, sum(missing.values()), blanks, counts, tuple(thirds))

    def _rows_by(self, keys: Sequence[Expr]) -> list[dict[Any, int]]:
        """Return, for each key, how many rows have each of its values."""
        tallies = self.source.run([Query.of([key]) for key in keys]) if keys else []
        return [
            {tally.axes[key].values[code]: int(rows) for code, rows in zip(tally.axes[key].code_c, tally.sums[ONE])}
            for key, tally in zip(keys, tallies)
        ]


def _are_measurements(values: Iterable[str]) -> bool:
    """Whether these are mostly numbers, and either many of them or not all whole."""
    values = set(values)
    numerals = set(filter(is_numeral, values))
    is_whole = all(numeral.removeprefix("-").isdigit() for numeral in numerals)
    return 2 * len(numerals) > len(values) and (len(numerals) > MOST_NUMERIC_CATEGORIES or not is_whole)


def _by_spelling(counted: Mapping[Any, int]) -> dict[str, int]:
    """Merge the spellings of each value under the commonest, and leave out the blanks."""
    spellings: dict[str, str] = {}
    counts: Counter[str] = Counter()
    for value in sorted(counted, key=lambda value: (-counted[value], str(value))):
        if key := meaning(value):
            counts[spellings.setdefault(key, key if is_numeral(key) else tidy(str(value)))] += counted[value]
    return dict(counts.most_common())
