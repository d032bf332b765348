"""Who is held out: people dealt into blocks, such as the folds of a fit. Axes: b is a block and i the row.

A person's block depends on the seed and on who they are, and so not on the order of the rows.
"""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from fairspec.core.tables import FloatArray, IntArray
from fairspec.repair import draws
from fairspec.repair.rows import Bits, Rows


def content(columns: Iterable[np.ndarray]) -> Bits:
    """Hash each row's numbers, as a container of 32-bit floats would hold them."""
    with np.errstate(over="ignore"):
        first_i, *others = ((column_i + 0.0).astype(np.float32).view(np.uint32) for column_i in columns)
    content_i = first_i.astype(np.uint64)
    for bits_i in others:
        content_i *= np.uint64(draws.GOLDEN)
        content_i += bits_i
    return draws.mix(content_i)


def persons(content_i: Bits, kind_i: IntArray | None = None) -> Bits:
    """Return stand-ins for the ids of all the rows of a table that has none.

    Rows with the same content are numbered, so that they fall in different blocks as different people would. They
    are numbered in the order of `kind_i`, which is anything else that tells them apart.
    """
    rising_i = np.sort(content_i)
    new_i = np.r_[True, rising_i[1:] != rising_i[:-1]]
    if new_i.all():
        return content_i
    place_i = np.arange(len(content_i))
    repeat_i = place_i - np.maximum.accumulate(place_i * new_i)
    person_i = np.empty_like(content_i)
    order = np.argsort(content_i) if kind_i is None else np.lexsort([kind_i, content_i])
    person_i[order] = rising_i + repeat_i.astype(np.uint64)
    return person_i


def blocks(person_i: Bits, seed: int, count: int) -> IntArray:
    """Return each row's block, out of `count`. All of a person's rows are in one."""
    return (draws.draws(person_i, seed, draws.Use.FOLD) * count).astype(np.int8)


def shared_out(people_i: FloatArray, person_i: Bits, seed: int, count: int) -> FloatArray:
    """Deal out the people of rows that each stand for many, shape (i, b). Give it all such rows at once."""
    order = np.argsort(person_i)
    people_ib = np.empty((len(order), count))
    dealer = np.random.default_rng([seed, count, int(person_i[order[0]])])
    people_ib[order] = dealer.multinomial(people_i[order].astype(np.int64), [1 / count] * count)
    return people_ib


def dealt(rows: Rows, seed: int, count: int) -> Rows:
    """Give each row its block as its `fold_i`, and sort by that. A row for many people becomes one for each block."""
    assert rows.person_i is not None
    if rows.count_i is None:
        fold_i = blocks(rows.person_i, seed, count)
        return replace(rows, fold_i=fold_i).take(np.argsort(fold_i, kind="stable"))
    people_ib = shared_out(rows.count_i, rows.person_i, seed, count)
    fold_n, row_n = np.nonzero(people_ib.T)
    return replace(rows.take(row_n), count_i=people_ib[row_n, fold_n], fold_i=fold_n.astype(np.int8))
