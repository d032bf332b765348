"""The bins of the columns that a repair sees, from all the fitted rows. Axes: v is a value and i the row."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from fairspec.core import numbers
from fairspec.core.expressions import ONE, Blank, Expr, Number, Person, Text, call, case
from fairspec.core.queries import Query
from fairspec.core.tables import BoolArray, FloatArray
from fairspec.core.text import tidy
from fairspec.data.binder import Binder
from fairspec.data.cells import Cells
from fairspec.data.fields import Field
from fairspec.data.names import MARKERS, meaning
from fairspec.guards import codes
from fairspec.guards.table import MISSING_CODE
from fairspec.repair.batches import Locator
from fairspec.repair.inputs import CategoryInput, ColumnInput, NumberInput

MOST_RANGES, MOST_CATEGORIES = 16, 48
LEAST_PEOPLE = 20  # in a bin of its own: fewer say little, and a rare value could name someone
_LEAST_SHARE = 0.01  # of everyone, in a range
_BATCH_ROWS = 250_000
_MOSTLY = 0.9
_LARGEST = 1e38  # that 32 bits hold


def numeric_columns(binder: Binder, names: Sequence[str]) -> list[str]:
    """A column is cut into ranges if it holds numbers, and neither lists its `values` nor pads them as codes are."""
    fields = {name: field for name in names if (field := binder.field(name)).values is None}
    texts = [name for name, field in fields.items() if field.column.kind == "text"]
    queries = [Query.of([_unless_plain_number(fields[name]), Blank(fields[name].column)]) for name in texts]
    found = {name for name, field in fields.items() if field.column.kind in ("integer", "float32", "float64")}
    for name, tally in zip(texts, binder.source.run(queries) if queries else ()):
        numerals = words = 0.0
        is_padded = False
        for (text, is_blank), rows in zip(tally.combinations(), tally.sums[ONE]):
            if is_blank or (text is not None and meaning(text) in {*fields[name].unknown, *MARKERS}):
                continue
            if text is None or numbers.parse(text.strip(), ".") is not None:
                numerals += rows
            else:
                words += rows
            is_padded |= bool(text and re.fullmatch("0[0-9]+", text.strip()))
        if numerals >= _MOSTLY * (numerals + words) and not is_padded:
            found.add(name)
    return [name for name in names if name in found]


def _unless_plain_number(field: Field) -> Expr:
    """A column's text, but for numbers that are written as usual, which may be too many to list."""
    number = Number(field.column, ".")
    # An id is its own number only if nothing pads it.
    padded = case([(Person(field.column).equals(number), None)], field.text)
    word = case([(Number(field.column, ",").missing, field.text)])
    return case([(number.missing, word), (number.equals(call("floor", number)), padded)])


def column_inputs(
    binder: Binder, columns: Sequence[str], numeric: Sequence[str], cells: Cells, among_c: BoolArray
) -> list[ColumnInput]:
    if not columns:
        return []
    locator, signature = Locator.of(cells)
    fields = {"cell": signature, "people": binder.amounts.people}
    for j, name in enumerate(columns):
        fields[f"x{j}"] = binder.numbers(name).known if name in numeric else Text(binder.column(name))
    stream = binder.source.stream(fields, _BATCH_ROWS)
    table = pa.Table.from_batches(stream.gather(lambda batch: batch.filter(among_c[locator(batch)])))
    people_i = table["people"].to_numpy() if binder.amounts.count else None
    found: list[ColumnInput] = []
    for j, name in enumerate(columns):
        if name in numeric:
            found.append(_ranges(binder, binder.field(name), table[f"x{j}"].to_numpy(), people_i))
        else:
            spread = table.group_by(f"x{j}").aggregate([("people", "sum")])
            found.append(_categories(binder.field(name), spread[f"x{j}"].to_pylist(), spread["people_sum"].to_numpy()))
    return found


def _ranges(binder: Binder, field: Field, number_i: FloatArray, people_i: FloatArray | None) -> NumberInput:
    """Numbers are taken in 32 bits, so that the bins are the same however a table holds them."""
    known_i = ~np.isnan(number_i)
    single_i = number_i[known_i].clip(-_LARGEST, _LARGEST).astype(np.float32) + np.float32(0)  # −0 is 0
    if people_i is None:
        value_v, people_v = np.unique(single_i, return_counts=True)
    else:
        value_v, same_i = np.unique(single_i, return_inverse=True)
        people_v = np.bincount(same_i, people_i[known_i])
    below_v = np.r_[0, np.cumsum(people_v)]
    edges = _edges(value_v, below_v)
    everyone = len(number_i) if people_i is None else people_i.sum()
    ends_b = np.r_[0, below_v[np.searchsorted(value_v, np.array(edges, np.float32))], below_v[-1], everyone]
    shares = (np.diff(ends_b) / everyone).round(2).tolist()
    suspects = []
    if len(value_v) and MISSING_CODE.is_on(binder.data.accept):
        for code in (*codes.NEGATIVE, *codes.POSITIVE):
            is_known = str(code) in field.unknown | field.declared or np.float32(code) in value_v
            if not is_known and codes.is_code(code, float(value_v[0]), float(value_v[-1])):
                suspects.append(float(code))
    return NumberInput(column=field.column.name, edges=edges, shares=shares, codes=suspects)


def _categories(field: Field, value_v: Sequence[object], people_v: FloatArray) -> CategoryInput:
    common = _common(value_v, people_v, field.unknown)
    entry = CategoryInput(column=field.column.name, values=common, unknown=sorted(field.unknown), shares=[])
    people_b = np.bincount(list(map(entry.bin_of, value_v)), people_v, len(entry.input.bins))
    return entry.model_copy(update={"shares": (people_b / people_v.sum()).round(2).tolist()})


def _edges(value_v: NDArray[np.float32], below_v: FloatArray) -> list[float]:
    """Each range takes an equal share of the people who are left, so a crowd on one value wastes no bins."""
    least, edges, start = max(LEAST_PEOPLE, _LEAST_SHARE * below_v[-1]), [], 0
    for left in range(MOST_RANGES, 1, -1):
        share = least if len(value_v) - start <= left else max(least, (below_v[-1] - below_v[start]) / left)
        end = int(np.searchsorted(below_v, below_v[start] + share))
        if end >= len(value_v) or below_v[-1] - below_v[end] < least:
            break
        # The shortest numeral that moves few people across.
        for edge in (float(f"{value_v[end]:.{digits}g}") for digits in range(1, 18)):
            if abs(below_v[np.searchsorted(value_v, np.float32(edge))] - below_v[end]) <= share / 5:
                break
        edges.append(edge)
        start = int(np.searchsorted(value_v, np.float32(edge)))
    return edges


def _common(value_v: Sequence[object], people_v: FloatArray, unknown: frozenset[str]) -> list[str]:
    people: Counter[str] = Counter()
    spelling = {}
    for count, text in sorted((count, tidy(str(v))) for count, v in zip(people_v.tolist(), value_v) if v is not None):
        people[meaning(text)] += count
        spelling[meaning(text)] = text
    ranked = sorted(
        (-count, key) for key, count in people.items() if key and key not in unknown and count >= LEAST_PEOPLE
    )
    return sorted(spelling[key] for _, key in ranked[:MOST_CATEGORIES])
