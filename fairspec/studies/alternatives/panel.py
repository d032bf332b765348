"""The data, held in memory so that columns can be added to it. Suffixes: i is the row, and b the block.

Each person is in one block, as `fitting.holdout` deals them. Half of the blocks choose, and half measure.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, is_dataclass, replace
from functools import cached_property
from typing import Literal, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BaseModel

from fairspec.audit.plan import bind
from fairspec.core import limits
from fairspec.core.expressions import Column, Expr, Number, Person, Signature, call, case
from fairspec.core.queries import Query, Source
from fairspec.core.tables import BoolArray, FloatArray
from fairspec.core.text import fold
from fairspec.data.binder import Binder
from fairspec.data.cells import Cells
from fairspec.diagnostics import error
from fairspec.fitting import holdout
from fairspec.language.conditions import Argmax, Chain
from fairspec.language.policy import Policy
from fairspec.language.words import Word
from fairspec.repair.repair import Repair
from fairspec.repair.rows import Bits
from fairspec.sources import open_source

BLOCKS = 20
"""In each half. Leaving one out at a time gives standard errors that are right to about a sixth."""
BLOCK = Word("fairspec block")
_BATCH_ROWS = 1 << 18
_EXACT_IN_32_BITS = 1 << 24

Kind = Literal["current", "candidate", "cut-off", "blend", "repair"]
Prediction = Word | Chain | Argmax


@dataclass(frozen=True)
class Panel:
    """`table` has the columns that the policy reads, and `BLOCK`. A row of counts is dealt out among the blocks."""

    policy: Policy
    table: pa.Table
    where: str | None
    name: str

    @classmethod
    def of(cls, policy: Policy, binder: Binder, where: str | None) -> Self:
        if (rows := int(binder.cells([Query.of([])])[0].rows_c.sum())) > limits.ALTERNATIVE_ROWS:
            message = f"{binder.source.name} has {rows:,} rows, and a search holds {limits.ALTERNATIVE_ROWS:,} at most"
            raise error("too-large", message, hint="give it a random sample of the people")
        table = open_source(binder.source).held(_columns_read([policy, binder.where], binder.source.columns))
        whole = cls(policy, table, where, binder.source.name)
        seed, person_i = policy.repair.seed, whole._persons()
        if isinstance(count := binder.data.count, str):
            (people_i,) = values(whole.binder.source, [whole.binder.amounts.people])
            people_ib = holdout.shared_out(people_i.astype(float), person_i, seed, 2 * BLOCKS)
            row_n, block_n = np.nonzero(people_ib)
            place = whole.binder.column(count).index
            counts = pa.array(people_ib[row_n, block_n].astype(np.int64))
            whole = replace(whole, table=table.take(row_n).set_column(place, table.column_names[place], counts))
        else:
            block_n = holdout.blocks(person_i, seed, 2 * BLOCKS)
        return whole.adding({BLOCK: pa.array(block_n.astype(np.int8))})

    def _persons(self) -> Bits:
        """Return who each row is about: a case of `paired by`, or the `id`, or else a stand-in made of its values."""
        binder = self.binder
        cases = [Person(binder.column(rule.paired_by)) for rule in self.policy.rules if rule.paired_by]
        named_i, person_i = np.zeros(len(self.table), bool), np.zeros(len(self.table), np.uint64)
        if person := next(iter(cases), binder.person):
            id_i, nameless_i = values(binder.source, [person.otherwise(0), person.missing])
            named_i, person_i = ~nameless_i.astype(bool), id_i.astype(np.uint64)
        if not named_i.all():
            content_i = holdout.content(map(_as_numbers, self.table.columns))
            person_i[~named_i] = holdout.persons(content_i[~named_i])
        return person_i

    @cached_property
    def binder(self) -> Binder:
        binder = bind(self.policy, open_source(self.table), self.where)
        binder.source.name = self.name
        return binder

    def reading(self, **data: object) -> Self:
        """Return the panel with some keys of the policy's `data` changed."""
        assert self.policy.data
        return replace(self, policy=replace(self.policy, data=self.policy.data.model_copy(update=data)))

    def adding(self, columns: Mapping[Word, object]) -> Self:
        table = self.table
        for name, column in columns.items():
            table = table.append_column(name, column)
        return replace(self, table=table)

    def source_of(self, some_b: BoolArray) -> Source:
        """Return the rows of some blocks, in the same columns."""
        return open_source(self.table.filter(some_b[self.table[BLOCK].to_numpy()]))

    @property
    def choosing_i(self) -> BoolArray:
        return self.table[BLOCK].to_numpy() < BLOCKS

    @cached_property
    def kept_i(self) -> BoolArray:
        """The rows that `where` keeps."""
        kept = self.binder.kept
        return self.by_row(kept.keys, self.binder.kept_c) if kept else np.ones(len(self.table), bool)

    def by_row(self, keys: Sequence[Expr], choose: Callable[[Cells], BoolArray]) -> BoolArray:
        """Return the rows of the cells that are chosen from a tally by some keys."""
        signature = Signature(tuple(dict.fromkeys(keys)))
        (cells,) = self.binder.cells([Query.of([*keys, signature])])
        return np.isin(values(self.binder.source, [signature])[0], cells.codes(signature)[choose(cells)])


@dataclass(frozen=True, eq=False)
class Option:
    """A way of deciding: a `prediction` on some panel, whose scores are those that a rule on scores judges."""

    name: str
    kind: Kind
    decision: str
    """How it decides, in words."""
    panel: Panel
    prediction: Prediction
    repair: Repair | None = None


def values(source: Source, fields: Iterable[Expr]) -> list[FloatArray]:
    """Return some expressions on every row. A missing number is NaN."""
    stream = source.stream({f"f{at}": field for at, field in enumerate(fields)}, _BATCH_ROWS)
    batches = stream.gather(lambda batch: [column.to_numpy(zero_copy_only=False) for column in batch.columns])
    return list(map(np.concatenate, zip(*batches)))


def _as_numbers(column: pa.ChunkedArray) -> FloatArray:
    """Return each row's number, or else a hash of its text. Neither depends on what kind of file or frame holds it."""
    if pa.types.is_floating(column.type) or pa.types.is_integer(column.type):
        return np.nan_to_num(column.to_numpy().astype(float))
    text = pc.utf8_lower(column.cast(pa.string()))
    distinct = pc.unique(text)  # each is parsed and hashed once
    own = Column(0, "text", "text")
    number, hashed = Number(own, None), call("%", Person(own).otherwise(0), _EXACT_IN_32_BITS)
    (number_v,) = values(open_source(pa.table({"text": distinct})), [case([(number.missing, hashed)], number)])
    return number_v[pc.index_in(text, distinct).to_numpy()]


def _columns_read(parts: object, header: Sequence[str]) -> list[int]:
    """Return the columns that any word of a policy names, or matches as `p_{label}` does, in the policy's order."""
    by_name = sorted((fold(name), at) for at, name in enumerate(header))
    found = []
    for word in dict.fromkeys(map(fold, _words(parts))):
        pattern = re.compile(".+".join(map(re.escape, re.split(r"\{label\}|\{value\}", word))))
        found += [at for name, at in by_name if pattern.fullmatch(name)]
    return list(dict.fromkeys(found))


def _words(part: object) -> Iterator[str]:
    if isinstance(part, str):
        yield part
    elif isinstance(part, BaseModel) or is_dataclass(part):
        yield from _words(list(vars(part).values()))
    elif isinstance(part, dict | list | tuple):
        for item in part.items() if isinstance(part, dict) else part:
            yield from _words(item)
