"""The bins of the columns that a repair sees, from a sample of the fitted rows. Axes: v is a value and i the row."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from fairspec.applying.reading import SeenNumbers
from fairspec.applying.splitting import Locator
from fairspec.binding.binder import Binder
from fairspec.binding.cells import Cells
from fairspec.binding.names import MARKERS, meaning
from fairspec.core import numbers
from fairspec.core.expressions import Text
from fairspec.core.tables import BoolArray, FloatArray
from fairspec.core.text import tidy
from fairspec.decide import hashing
from fairspec.decide.inputs import CategoryInput, ColumnInput, NumberInput

MOST_RANGES, MOST_CATEGORIES = 16, 48
LEAST_PEOPLE = 20  # in a bin of its own: fewer say little, and a rare value could name someone
_LEAST_SHARE = 0.01  # of everyone, in a range
_SAMPLE_ROWS, _BATCH_ROWS = 50_000, 250_000
_MOSTLY = 0.9


def is_numeric(binder: Binder, name: str) -> bool:
    """A column is cut into ranges if it holds numbers, and neither lists its `values` nor pads them as codes are."""
    field = binder.field(name)
    if field.values is not None or field.column.kind != "text":
        return field.values is None and field.column.kind in ("integer", "float32", "float64")
    texts = [text for (text,) in binder.source.head([field.text], numbers.SAMPLED_ROWS)]
    texts = [
        text.strip()
        for text, rows in Counter(texts).items()
        if meaning(text) not in {"", *field.unknown, *MARKERS}
        for _ in range(rows)
    ]
    parsed = sum(numbers.parse(text, ".") is not None or numbers.parse(text, ",") is not None for text in texts)
    return parsed >= _MOSTLY * len(texts) and not any(re.fullmatch("0[0-9]+", text) for text in texts)


def column_inputs(
    binder: Binder, columns: Sequence[str], numeric: Sequence[str], cells: Cells, among_c: BoolArray, seed: int
) -> list[ColumnInput]:
    if not columns:
        return []
    locator, signature = Locator.of(cells)
    values = [
        SeenNumbers.of(binder.numbers(name)).value if name in numeric else Text(binder.column(name)) for name in columns
    ]
    fields = {"cell": signature, "people": binder.amounts.people, **{f"x{j}": value for j, value in enumerate(values)}}
    fields |= {"person": binder.person.otherwise(0)} if binder.person else {}
    chance = _SAMPLE_ROWS / cells.rows_c[among_c].sum()

    def sample(batch: pa.RecordBatch) -> pa.RecordBatch:
        who_i = batch["person"].to_numpy() if "person" in batch.schema.names else np.arange(len(batch))
        return batch.filter(
            among_c[locator(batch)] & (hashing.draws(who_i.view(np.uint64), seed, hashing.Use.SAMPLE) < chance)
        )

    table = pa.Table.from_batches(binder.source.stream(fields, _BATCH_ROWS).gather(sample))
    found: list[ColumnInput] = []
    for j, name in enumerate(columns):
        spread = table.group_by(f"x{j}").aggregate([("people", "sum")])
        value_v, people_v, field = spread[f"x{j}"], spread["people_sum"].to_numpy(), binder.field(name)
        entry: ColumnInput
        if name in numeric:
            number_v = value_v.to_numpy().astype(float)
            entry = NumberInput(column=field.column.name, edges=_edges(number_v, people_v), shares=[])
            bin_v = np.searchsorted(SeenNumbers.of(binder.numbers(name), entry.edges).edges, number_v, "right")
            bin_v += np.isnan(number_v)  # NaN sorts last, and a blank's bin follows the last range
        else:
            common = _common(value_v.to_pylist(), people_v, field.unknown)
            entry = CategoryInput(column=field.column.name, values=common, unknown=sorted(field.unknown), shares=[])
            bin_v = np.array(list(map(entry.bin_of, value_v.to_pylist())))
        share_b = np.bincount(bin_v, people_v, len(entry.input.bins)) / people_v.sum()
        found.append(entry.model_copy(update={"shares": share_b.round(2).tolist()}))
    return found


def _edges(value_v: FloatArray, people_v: FloatArray) -> list[float]:
    """Each range takes an equal share of the people who are left, so a crowd on one value wastes no bins."""
    known_v = ~np.isnan(value_v)
    value_v, same_v = np.unique(value_v[known_v] + 0.0, return_inverse=True)  # −0 is 0
    below_v = np.r_[0, np.cumsum(np.bincount(same_v, people_v[known_v]))]
    least, edges, start = max(LEAST_PEOPLE, _LEAST_SHARE * below_v[-1]), [], 0
    for left in range(MOST_RANGES, 1, -1):
        share = least if len(value_v) - start <= left else max(least, (below_v[-1] - below_v[start]) / left)
        end = int(np.searchsorted(below_v, below_v[start] + share))
        if end >= len(value_v) or below_v[-1] - below_v[end] < least:
            break
        # The shortest numeral that moves few people across.
        for edge in (float(f"{value_v[end]:.{digits}g}") for digits in range(1, 18)):
            if abs(below_v[np.searchsorted(value_v, edge)] - below_v[end]) <= share / 5:
                break
        edges.append(edge)
        start = int(np.searchsorted(value_v, edge))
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
