"""Batches from a table engine -> `Rows`. Axes: c is the cell, z the decision, x any amount, and i the row."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from fairspec.core.expressions import Expr, Signature
from fairspec.core.queries import Query
from fairspec.core.streams import Stream
from fairspec.core.tables import BoolArray, FloatArray, IntArray, sums_by
from fairspec.data.cells import Cells
from fairspec.diagnostics import error
from fairspec.repair.inputs import CategoryInput, ColumnInput
from fairspec.repair.readers import Reading, SeenColumn
from fairspec.repair.rows import Rows

if TYPE_CHECKING:
    import pyarrow as pa

_BATCH_VALUES = 2_500_000  # numbers in one batch: 20 MB

CellSums = tuple[IntArray, FloatArray]


def signed(query: Query) -> Query:
    """Add the key by which a row finds its cell."""
    return replace(query, by=(*query.by, Signature(query.by)))


def as_numpy(values: pa.Array) -> np.ndarray:
    """Return a column of numbers with no nulls. Arrow's own `to_numpy` would spend a while importing pandas."""
    kind = np.dtype(str(values.type).replace("float", "single"))
    return np.frombuffer(values.buffers()[1], kind, len(values), values.offset * kind.itemsize)


@dataclass(frozen=True)
class Locator:
    """Finds each row's cell, by the field `cell`. Most are found in `cell_h`, by their signature's last bits."""

    signature_c: IntArray
    cell_h: NDArray[np.int32]

    @classmethod
    def of(cls, cells: Cells) -> tuple[Self, Expr]:
        """Return it, and the field. The cells are those of a `signed` query."""
        key = [key for key in cells.tally.axes if isinstance(key, Signature)][-1]
        signature_c = np.array(cells[key].values, np.int64)[cells[key].code_c]
        cell_h = np.zeros(1 << min(22, len(cells).bit_length() + 7), np.int32)
        cell_h[signature_c & (len(cell_h) - 1)] = np.arange(len(cells))
        return cls(signature_c, cell_h), key

    @cached_property
    def _order(self) -> IntArray:
        return np.argsort(self.signature_c)

    def __call__(self, batch: pa.RecordBatch) -> IntArray:
        signature_i = as_numpy(batch["cell"])
        cell_i: Any = self.cell_h.take(signature_i & (len(self.cell_h) - 1))
        if len(others := np.flatnonzero(self.signature_c.take(cell_i) != signature_i)):
            places = np.searchsorted(self.signature_c, signature_i[others], sorter=self._order)
            cell_i[others] = self._order.take(places, mode="clip")
            if (self.signature_c[cell_i[others]] != signature_i[others]).any():
                raise error("changed", "the data changed while it was being read")
        return cell_i


def bins_of(values: pa.Array, entry: ColumnInput) -> IntArray:
    """Return the bin of each value of a column, as `entry.bin_of` would."""
    if isinstance(entry, CategoryInput):
        coded = values.dictionary_encode(null_encoding="encode")
        return np.array(list(map(entry.bin_of, coded.dictionary.to_pylist())))[coded.indices.to_numpy()]
    number_i = values.to_numpy(zero_copy_only=False).astype(float, copy=False)
    bin_i: Any = np.zeros(len(number_i), np.int16)
    for edge in entry.edges:  # with so few, several times quicker than a search
        bin_i += number_i >= edge
    bin_i[np.isnan(number_i)] = entry.bin_of(None)
    return bin_i


@dataclass(frozen=True)
class Splitter:
    """Drops the rows that are not wanted, and splits the others by their first input. It travels to Spark's workers.

    `piece_c` is −1 for a cell that is not wanted. Each of `inputs` is a bin for each cell, or else a column's entry.
    """

    locator: Locator
    piece_c: NDArray[np.int16]
    scores: int
    inputs: Sequence[IntArray | ColumnInput]
    chances: int

    def __call__(self, batch: pa.RecordBatch) -> Iterator[Rows]:
        cell_i = self.locator(batch)
        piece_i = self.piece_c.take(cell_i)
        order = np.argsort(piece_i, kind="stable")
        cell_i = cell_i.take(order)
        bin_ji: Any = np.empty((len(self.inputs), len(order)), np.int16)
        for j, how in enumerate(self.inputs):
            bin_ji[j] = how.take(cell_i) if isinstance(how, np.ndarray) else bins_of(batch[f"x{j}"], how)[order]
        person, count, weight = (
            as_numpy(batch[name]).take(order) if name in batch.schema.names else None
            for name in ("person", "people", "weight")
        )
        rows = Rows(
            order.astype(np.int32),
            cell_i,
            _matrix(batch, "s", self.scores, order),
            bin_ji,
            None if person is None else person.view(np.uint64),
            None if count is None else count.astype(float),
            None if weight is None else weight.astype(float),
            _matrix(batch, "v", self.chances, order) if self.chances else None,
        )
        ends = np.searchsorted(piece_i.take(order), np.arange(self.piece_c.max() + 2, dtype=np.int16))
        for piece in np.flatnonzero(np.diff(ends)):
            yield rows.take(slice(ends[piece], ends[piece + 1]))


def _matrix(batch: pa.RecordBatch, prefix: str, columns: int, order: IntArray) -> FloatArray:
    value_ki = np.empty((columns, len(order)))
    for at, value_i in enumerate(value_ki):
        as_numpy(batch[f"{prefix}{at}"]).astype(float, copy=False).take(order, out=value_i, mode="clip")
    return value_ki


@dataclass(frozen=True)
class RowReader:
    """The fields to select, and what turns a batch of them into rows."""

    fields: Mapping[str, Expr]
    splitter: Splitter

    @classmethod
    def of(
        cls, reading: Reading, cells: Cells, among_c: BoolArray, chances: Sequence[Expr] = (), **amounts: Expr | None
    ) -> Self:
        """Refuse what cannot be decided among some cells, and read those. `amounts`: `person`, `people`, `weight`."""
        return cls.located(reading, cells, among_c, reading.read(cells, among_c), chances, **amounts)

    @classmethod
    def located(
        cls,
        reading: Reading,
        cells: Cells,
        among_c: BoolArray,
        bins: Sequence[IntArray | None],
        chances: Sequence[Expr] = (),
        **amounts: Expr | None,
    ) -> Self:
        """Like `of`, for cells that have been vetted. `bins` are those of the inputs that are made of groups."""
        locator, signature = Locator.of(cells)
        numbers: dict[str, Expr] = {f"s{at}": number for at, number in enumerate(reading.scores.numbers)}
        numbers |= {f"v{at}": chance for at, chance in enumerate(chances)} | {n: e for n, e in amounts.items() if e}
        fields = {"cell": signature, **{name: number.otherwise(0) for name, number in numbers.items()}}
        fields |= {f"x{j}": seen.value for j, seen in enumerate(reading.inputs) if isinstance(seen, SeenColumn)}
        piece_c = np.where(among_c, bins[0] if bins and bins[0] is not None else 0, -1).astype(np.int16)
        inputs: list[Any] = [
            seen.entry if isinstance(seen, SeenColumn) else np.asarray(bin_c, np.int16)
            for seen, bin_c in zip(reading.inputs, bins)
        ]
        return cls(fields, Splitter(locator, piece_c, len(reading.scores.numbers), inputs, len(chances)))

    def stream(self, source: Any) -> Stream[Rows]:
        return source.stream(self.fields, _BATCH_VALUES // max(2, len(self.fields) - 2)).expand(self.splitter)


def sum_by_cell(rows: Rows, shares: Iterable[Any]) -> CellSums:
    """Return the cells that the rows are in, and the weighted sums of some shares in each."""
    cell_i, mass_i = rows.cell_i.astype(np.intp), rows.mass_i
    cells = np.flatnonzero(np.bincount(cell_i))
    return cells, np.array(
        [sums_by(cell_i, share_i if mass_i is None else share_i * mass_i)[cells] for share_i in shares]
    ).T


def add_up(parts: Iterable[CellSums], shape: tuple[int, int]) -> FloatArray:
    total_cx = np.zeros(shape)
    for cells, sums in parts:
        np.add.at(total_cx, cells, sums)
    return total_cx
