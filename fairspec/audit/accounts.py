"""The account of rows: how many were read, how many were used, and why the others were left out."""

from collections.abc import Sequence

import numpy as np

from fairspec.audit.report import Account, LeftOut
from fairspec.core.tables import BoolArray
from fairspec.data.binder import Binder
from fairspec.data.cells import Cells

Step = tuple[str, BoolArray]
"""A reason for leaving rows out, and the cells that are left after it."""


def count_people(binder: Binder, cells: Cells, some_c: BoolArray) -> float:
    """Return how many people some cells hold. Rows with one id are one person."""
    if (persons := cells.tally.persons) is None:
        return float(binder.amounts.people_c(cells)[some_c].sum())
    return float(persons.heads(np.where(some_c, 0, -1), 1)[0])


def account(binder: Binder, cells: Cells, steps: Sequence[Step]) -> Account:
    """A person is left out by the step that takes their last row, so that people add up as rows do."""
    rows = read = int(cells.rows_c.sum())
    people = count_people(binder, cells, cells.all_c)
    left_out = []
    for reason, left_c in steps:
        if (rows_left := int(cells.rows_c[left_c].sum())) < rows:
            people_left = count_people(binder, cells, left_c)
            left_out.append(LeftOut(reason, rows - rows_left, people - people_left))
            rows = rows_left
            people = people_left
    return Account(read, rows, people, tuple(left_out))


def kept_step(binder: Binder, cells: Cells) -> Step:
    return f"not `{binder.kept and binder.kept.condition}`", binder.kept_c(cells)
