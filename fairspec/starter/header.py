"""Whether a file's first row names its columns; and names for them if it does not."""

import re
from collections.abc import Callable, Sequence

from fairspec.core.expressions import Column, Text
from fairspec.core.queries import Source
from fairspec.data.names import MARKERS, is_numeral, meaning
from fairspec.language.vocabulary import mentions
from fairspec.sources.header import SAMPLED_ROWS, Sample
from fairspec.starter.guesses import GROUP

Opener = Callable[[Sequence[str], Sequence[str] | None], Source]
"""Opens a table, given the names to look for in its header, and the columns' names if it has no header."""


def open_with_names(opener: Opener, wanted: Sequence[str]) -> tuple[Source, list[str] | None]:
    """Return the table, and the names that were made up for it if it has no header."""
    in_header = [name for name in wanted if not re.fullmatch(r"column_\d+", name)]
    source = opener(in_header, None)
    if in_header or not source.files or not _starts_with_data(source):
        return source, None
    names = [f"column_{at + 1}" for at in range(len(source.columns))]
    return opener((), names), names


def _starts_with_data(source: Source) -> bool:
    """The first row is data if it is like the others, and none of its cells is plainly a name."""
    first = list(map(meaning, source.columns))
    if first == list(map(str, range(len(first)))):  # as pandas numbers columns that have no names
        return False
    texts = [Text(Column(at, name, source.kind(at))) for at, name in enumerate(source.columns)]
    below = Sample([[meaning(cell) for cell in row] for row in source.head(texts, SAMPLED_ROWS)])
    for at, cell in enumerate(first):
        is_new_word = bool(cell) and not (is_numeral(cell) or cell in MARKERS or below.has(at, cell))
        if is_new_word and (below.is_numeric(at) or mentions(cell, rf"^(?:{GROUP})$")):
            return False
    return below.resembles(first)
