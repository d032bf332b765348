"""Several variables crossed into one."""

from collections.abc import Sequence

import numpy as np

from fairspec.core.tables import BoolArray, IntArray
from fairspec.core.tallies import combine
from fairspec.data.names import BLANK
from fairspec.diagnostics import error, listing
from fairspec.language.words import quote


def intersect(parts: Sequence[IntArray], among_c: BoolArray) -> tuple[IntArray, list[tuple[int, ...]]]:
    """Return each cell's index into the sorted combinations that occur among `among_c`, or `BLANK`."""
    chosen = np.flatnonzero(among_c)
    code_c = np.full(len(among_c), BLANK)
    code_c[chosen], first = combine([part[chosen] for part in parts], len(chosen))
    return code_c, list(zip(*(part[chosen[first]].tolist() for part in parts))) if parts else [()] * len(first)


def joint_name(names: Sequence[str]) -> str:
    """Name an intersection so that no two can be confused."""
    if len(names) == 1:
        return names[0]
    return " × ".join(quote(name) if "×" in name or '"' in name else name for name in names) or "everyone"


def refuse_too_many(count: int, most: int, names: Sequence[str], what: str) -> None:
    if count > most:
        message = f"{listing(names)} make {count:,} {what}, and the limit is {most:,}"
        raise error("too-large", message, hint="use fewer or coarser groups")
