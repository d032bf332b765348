"""A repair's decision for each row of a table. Axes: y and z are labels, r is a reason and i the row."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fairspec.core.expressions import Signature
from fairspec.core.queries import Query
from fairspec.core.tables import FloatArray, IntArray
from fairspec.data.cells import Cells
from fairspec.diagnostics import error, listing
from fairspec.repair import choice, draws
from fairspec.repair.batches import RowReader, Splitter
from fairspec.repair.bound import BoundRepair
from fairspec.repair.file import RepairFile
from fairspec.repair.readers import SeenGroups
from fairspec.repair.reasons import MOST_REASONS, NONE, Reasons, reason_code
from fairspec.sources.engine import SqlSource


@dataclass(frozen=True)
class Wanted:
    """The columns to add. `column` holds the decision, and starts the others' names."""

    column: str
    probabilities: bool
    calibrated: bool
    reasons: bool

    def schema(self, file: RepairFile, decides: bool) -> pa.Schema:
        fields = []
        if decides:
            fields.append((self.column, pa.array(choice.written(file.labels)).type))
        if self.probabilities:
            fields += [(f"{self.column}_p_{label}", pa.float64()) for label in file.labels]
        if self.calibrated:
            fields += [(f"{self.column}_calibrated_{label}", pa.float64()) for label in file.labels]
        if self.reasons:
            fields.append((f"{self.column}_reasons", pa.string()))
        return pa.schema(fields)


def extended(file: RepairFile, source: SqlSource, wanted: Wanted, accepted: Collection[str]) -> Any:
    """Return the table with its decisions: a frame for a frame, and a stream of batches for a file."""
    bound = BoundRepair.of(file, source, accepted)
    if wanted.reasons or not (wanted.probabilities or wanted.calibrated):
        bound.require_ids()
    if wanted.calibrated and file.calibration is None:
        hint = "name an `outcome` in the policy's `data`, leave `calibration` at `auto`, and fit again"
        raise error("no-calibration", "this repair takes the scores as they are, and calibrates none", hint=hint)
    reasons = Reasons.of(file) if wanted.reasons else None
    codes = bound.reason_codes if wanted.reasons else []
    schema = wanted.schema(file, bound.can_decide)
    if clashes := list(filter(bound.binder.has, schema.names)):
        hint = "choose another name for the decision's `column`"
        raise error("column-clash", f"{source.name} already has {listing(clashes)}", hint=hint)

    # Every row is wanted, so a row need only find some cell with its own groups.
    groups = [key for seen in bound.reading.inputs if isinstance(seen, SeenGroups) for key in seen.keys]
    tallies = source.run([Query.of([*bound.keys, Signature(tuple(dict.fromkeys(groups)))]), *bound.mix.queries])
    cells, *mixes = (Cells(source, tally) for tally in tallies)
    bins = bound.vet(cells, cells.all_c, mixes)
    person = bound.drawn_from.person if bound.drawn_from else None
    reader = RowReader.located(bound.reading, cells, cells.all_c, bins, person=person)
    fields = {**reader.fields, **{f"code{m}": code for m, code in enumerate(codes)}}
    return source.extended(fields, _Extension(file, reader.splitter, wanted, reasons, schema), schema)


@dataclass(frozen=True)
class _Extension:
    """A batch of rows -> the added columns. It travels to Spark's workers."""

    file: RepairFile
    splitter: Splitter
    wanted: Wanted
    reasons: Reasons | None
    schema: pa.Schema

    def __call__(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        file, wanted, size = self.file, self.wanted, len(batch)
        codes = [_codes(batch[f"code{m}"]) for m in range(len(file.reasons) if self.reasons else 0)]
        has_code_mi = np.array([code.is_valid().to_numpy(zero_copy_only=False) for code in codes], bool)
        decision_i = np.zeros(size, np.uint8)
        share_zi = np.empty((len(file.labels) if wanted.probabilities else 0, size))
        calibrated_yi = np.empty((len(file.labels) if wanted.calibrated else 0, size))
        reason_ri = np.full((MOST_REASONS if self.reasons else 0, size), NONE)
        for rows in self.splitter(batch):
            inputs = file.scorer(rows.score_ki, rows.bin_ji)
            own_zi = file.decider.restored.probabilities(inputs)
            draw_i: FloatArray | float = choice.NO_DRAW
            if rows.person_i is not None:
                draw_i = draws.draws(rows.person_i, file.seed, draws.Use.DECISION)
            decision_i[rows.place_i] = own_i = choice.choose_each(own_zi, draw_i)
            if wanted.probabilities:
                share_zi[:, rows.place_i] = own_zi.clip(max=1)
            if wanted.calibrated:
                calibrated_yi[:, rows.place_i] = inputs.score_yi
            if self.reasons:
                own_ri = self.reasons(inputs, own_i, has_code_mi.reshape(len(codes), size)[:, rows.place_i])
                reason_ri[: len(own_ri), rows.place_i] = own_ri
        columns = [*map(pa.array, share_zi), *map(pa.array, calibrated_yi)]
        if wanted.column in self.schema.names:
            columns.insert(0, pa.array(choice.written(file.labels)).take(pa.array(decision_i)))
        if self.reasons:
            columns.append(_joined(self.reasons.phrases, codes, reason_ri))
        return pa.RecordBatch.from_arrays(columns, schema=self.schema)


def _codes(values: pa.Array) -> pa.Array:
    coded = values.dictionary_encode()
    return pa.array(map(reason_code, coded.dictionary.to_pylist()), pa.string()).take(coded.indices)


def _joined(phrases: list[str], codes: list[pa.Array], reason_ri: IntArray) -> pa.Array:
    """Return each row's reasons as one text."""
    size = reason_ri.shape[1]
    texts = pa.concat_arrays([pa.array(phrases), *codes])
    code_ri = reason_ri - len(phrases)
    text_ri = np.where(code_ri < 0, reason_ri, len(phrases) + code_ri * size + np.arange(size))
    first, *others = (texts.take(pa.array(text_i, mask=text_i == NONE)) for text_i in text_ri)
    # Arrow drops a row in which every part is null.
    return pc.binary_join_element_wise(first.fill_null(""), *others, "; ", null_handling="skip")
