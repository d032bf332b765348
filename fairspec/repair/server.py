"""One person's decision, with no table engine. Axes: j is an input, k a score column and m a column of reason codes.

A row goes through the same bound repair as a table. What that makes of each combination of keys is remembered, so
that most calls only evaluate the keys.
"""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from fairspec.core.expressions import Number, leaves
from fairspec.core.queries import Query
from fairspec.core.rows import Row, RowSource, evaluator
from fairspec.core.text import fold
from fairspec.data.cells import Cells
from fairspec.methods.deciders import Inputs
from fairspec.repair import choice, draws
from fairspec.repair.bound import BoundRepair
from fairspec.repair.file import RepairFile
from fairspec.repair.readers import SeenColumn, columns_read
from fairspec.repair.reasons import NONE, Reasons, reason_code

_NAME = "the row"
_MOST_REMEMBERED = 100_000
_MOST_SHAPES = 256

Evaluator = Callable[[Row], Any]


@dataclass(frozen=True)
class _Shape:
    """How to read the rows that have the same columns, with values of the same types."""

    bound: BoundRepair
    vetted: dict[tuple[Any, ...], list[int]] = field(default_factory=dict)

    @cached_property
    def _keys(self) -> list[Evaluator]:
        return list(map(evaluator, self.bound.keys))

    @cached_property
    def _scores(self) -> list[Evaluator]:
        return list(map(evaluator, self.bound.reading.scores.numbers))

    @cached_property
    def _columns(self) -> list[tuple[int, SeenColumn, Evaluator]]:
        inputs = enumerate(self.bound.reading.inputs)
        return [(j, seen, evaluator(seen.value)) for j, seen in inputs if isinstance(seen, SeenColumn)]

    @cached_property
    def _person(self) -> Evaluator | None:
        return evaluator(ids.person) if (ids := self.bound.drawn_from) else None

    @cached_property
    def codes(self) -> list[Evaluator]:
        return list(map(evaluator, self.bound.reason_codes))

    @cached_property
    def _spelled(self) -> list[int]:
        """The columns whose numbers are text, and so have a decimal mark."""
        reading = self.bound.reading
        read = [*reading.keys, *(seen.value for seen in reading.columns)]
        numbers = [leaf for expr in read for leaf in leaves(expr) if isinstance(leaf, Number)]
        return sorted({number.column.index for number in numbers if number.column.kind == "text"})

    def has_comma(self, row: Row) -> bool:
        return any("," in (row[at] or "") for at in self._spelled)

    def inputs(self, row: Row) -> Inputs:
        cell = tuple([key(row) for key in self._keys])
        if (bin_j := self.vetted.get(cell)) is None:
            bin_j = self._vet(row)
            if len(self.vetted) < _MOST_REMEMBERED:
                self.vetted[cell] = bin_j
        bin_j = bin_j.copy()
        for j, seen, value in self._columns:
            bin_j[j] = seen.entry.bin_of(value(row))
        score_k1 = np.array([[score(row)] for score in self._scores])
        return self.bound.file.scorer(score_k1, np.array(bin_j, np.intp, ndmin=2).T)

    def _vet(self, row: Row) -> list[int]:
        source = RowSource(_NAME, self.bound.binder.source.columns, [row])
        source.ordered = False
        cells = Cells(source, source.run([Query.of(self.bound.keys)])[0])
        return [0 if bin_c is None else int(bin_c[0]) for bin_c in self.bound.vet(cells, cells.all_c)]

    def decision(self, row: Row, inputs: Inputs) -> int:
        file, draw = self.bound.file, choice.NO_DRAW
        if self._person:
            draw = draws.draw(self._person(row) % 2**64, file.seed, draws.Use.DECISION)
        return choice.choose(file.decider.restored.probabilities(inputs)[:, 0].tolist(), draw)


class Server:
    """Several threads may call it at once: all that it remembers is the same, whoever works it out."""

    def __init__(self, file: RepairFile) -> None:
        self.file = file
        self._labels = choice.written(file.labels)
        self._wanted = set(map(fold, [*columns_read(file), *filter(None, [file.id]), *file.reasons]))
        self._columns = lru_cache(_MOST_SHAPES)(self._columns_among)
        self._shapes: dict[object, _Shape] = {}

    @cached_property
    def _reasons(self) -> Reasons:
        return Reasons.of(self.file)

    def _columns_among(self, names: tuple[Any, ...]) -> tuple[str, ...]:
        return tuple(name for name in names if isinstance(name, str) and fold(name) in self._wanted)

    def _read(self, person: Mapping[str, Any], accepted: Collection[str]) -> tuple[_Shape, Row]:
        columns = self._columns(tuple(person.keys()))
        row = [person[name] for name in columns]
        key = columns, tuple(map(type, row)), tuple(accepted)
        shape = self._shapes.get(key)
        if shape is None or shape.has_comma(row):  # a comma may be either mark, so such a row is bound anew
            shape = _Shape(BoundRepair.of(self.file, RowSource(_NAME, columns, [row]), tuple(accepted)))
            shape.bound.require_ids()
            if len(self._shapes) < _MOST_SHAPES and not shape.has_comma(row):
                self._shapes[key] = shape
        return shape, row

    def decide(self, person: Mapping[str, Any], accepted: Collection[str]) -> str | int:
        shape, row = self._read(person, accepted)
        return self._labels[shape.decision(row, shape.inputs(row))]

    def reasons(self, person: Mapping[str, Any], accepted: Collection[str]) -> list[str]:
        reasons = self._reasons
        shape, row = self._read(person, accepted)
        inputs, codes = shape.inputs(row), [reason_code(code(row)) for code in shape.codes]
        has_code_m1 = np.array([code is not None for code in codes], bool)[:, None]
        found = reasons(inputs, np.array([shape.decision(row, inputs)]), has_code_m1)[:, 0].tolist()
        texts = [*reasons.phrases, *codes]
        return [str(texts[at]) for at in found if at != NONE]
