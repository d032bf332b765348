"""A column's `group` or `column` statement, with the values that were seen, so that a later change is noticed."""

import math
from collections.abc import Iterable, Iterator

from fairspec.core.text import fold
from fairspec.data.names import is_total, skeleton
from fairspec.diagnostics import error, listing, printable
from fairspec.language.vocabulary import NOT_TOLD, mentions
from fairspec.language.words import spell
from fairspec.starter.survey import Contents


def column_lines(column: Contents, holds_labels: bool) -> Iterator[str]:
    entries = {}
    # To list both spellings of one decision would make them two decisions.
    if twins := _twins(column.values):
        yield f"# `check` will stop at {listing(twins[0])} in `{column.name}`: spell them alike in the data."
    elif holds_labels and _are_writable(column.values):
        entries["values"] = as_list(sorted(column.values))
    if unknown := _writable(column.markers):
        entries["unknown"] = as_list(unknown)
    if entries:
        yield f"column {spell(column.name)} {_block(entries)}"


def group_line(group: Contents) -> str:
    unknown = unknown_groups(group)
    known = [value for value in group.counts if value not in unknown]
    entries = {}
    if group.thirds and (edges := _edges(group)):
        entries["bins"] = f"[{', '.join(edges)}]"
    elif group.thirds or (group.counts and len(known) < 2) or group.blanks == group.rows:
        message = f"`{group.name}` has fewer than two known values, so there is nobody to compare"
        raise error("one-group", message, hint="name another column with `--group`")
    elif known and _are_writable(known):
        twins = _twins(known)
        other_spellings = {spelling for _, *others in twins for spelling in others}
        entries["values"] = as_list(sorted(set(known) - other_spellings))
        if merged := {spell(spellings[0]): f"{spell(group.name)} in {as_list(spellings)}" for spellings in twins}:
            entries["recode"] = _block(merged)
    if unknown := _writable(unknown):
        entries["unknown"] = as_list(unknown)
    return f"group {spell(group.name)} {_block(entries) if entries else ''}"


def unknown_groups(group: Contents) -> list[str]:
    """Return the values that say that a person's group is not known."""
    untold = [value for value in group.values if mentions(value, NOT_TOLD)]
    # Among codes such as `EU` and `US`, `NA` is North America or Namibia.
    are_codes = all(value.isupper() and len(value) == 2 for value in group.values) and not group.thirds
    return [*(marker for marker in group.markers if not (are_codes and marker == "NA")), *untold]


def totals(group: Contents) -> list[str]:
    return _writable(filter(is_total, group.values))


def as_list(values: Iterable[str]) -> str:
    return f"[{', '.join(map(as_value, values))}]"


def as_value(text: str) -> str:
    return text if text.isascii() and text.removeprefix("-").isdigit() and fold(text) == text else spell(text)


def _edges(group: Contents) -> list[str]:
    """Cut the rows into thirds, at round numbers that leave somebody on each side."""
    least, *cuts, greatest = group.thirds
    edges = set()
    for cut in cuts:
        cut = cut if cut > least else math.floor(least) + 1
        edges.add(next((edge for edge in (float(f"{cut:.2g}"), cut) if least < edge <= greatest), greatest))
    return [f"{edge:.15g}" for edge in sorted(edges) if edge > least]


def _twins(values: Iterable[str]) -> list[list[str]]:
    """Return the values that are spelled in several ways, each with its spellings in the order given."""
    alike: dict[str, list[str]] = {}
    for value in _writable(values):
        alike.setdefault(skeleton(value), []).append(value)
    return [spellings for spellings in alike.values() if spellings[1:]]


def _block(entries: dict[str, str]) -> str:
    return f"{{ {', '.join(f'{key} = {value}' for key, value in entries.items())} }}"


def _writable(values: Iterable[str]) -> list[str]:
    return [value for value in values if printable(value) == value]


def _are_writable(values: list[str]) -> bool:
    return _writable(values) == values
