"""A repair, bound to one source. `apply`, `check --repair` and `decide` all read and guard their rows through it.

Axes: c is the cell and j an input.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from fairspec import guards
from fairspec.core.expressions import Expr, Text
from fairspec.core.queries import Source
from fairspec.core.tables import BoolArray, IntArray
from fairspec.data.binder import Binder
from fairspec.data.cells import Cells
from fairspec.diagnostics import error
from fairspec.guards import Concern
from fairspec.guards.table import MISSING_CODE, OTHER_INPUTS, OTHER_SCORES, SHARED_IDS
from fairspec.repair.drift import MixGuard, ValueGuard
from fairspec.repair.file import RepairFile
from fairspec.repair.ids import Ids
from fairspec.repair.readers import Reading, bind

REPAIR_GUARDS = tuple(guard.name for guard in (OTHER_SCORES, OTHER_INPUTS, MISSING_CODE, SHARED_IDS))


@dataclass(frozen=True)
class BoundRepair:
    """`binder` reads the source as the repair's file says. `audit` is the binder of a policy that is checked."""

    file: RepairFile
    binder: Binder
    reading: Reading
    accepted: Collection[str]
    audit: Binder | None = None

    @classmethod
    def of(cls, file: RepairFile, source: Source, accepted: Collection[str], audit: Binder | None = None) -> Self:
        binder = bind(source, file.columns, file.groups, file.decimal, file.zone)
        if file.count and binder.has(file.count):
            binder = replace(binder, data=binder.data.model_copy(update={"count": file.count}))
        return cls(file, binder, Reading.of(file, binder), accepted, audit)

    @cached_property
    def ids(self) -> Ids | None:
        name = self.file.id
        return Ids.of(self.binder, name) if name and self.binder.has(name) else None

    @property
    def drawn_from(self) -> Ids | None:
        """The ids, if any decision is left to chance."""
        return self.ids if self.file.decider.restored.randomised else None

    @property
    def can_decide(self) -> bool:
        """Without ids, a repair that leaves some decisions to chance can give only their probabilities."""
        return self.ids is not None or not self.file.decider.restored.randomised

    def require_ids(self) -> None:
        if not self.can_decide:
            name = self.file.id
            lack = f"{self.binder.source.name} has no column `{name}`" if name else "its policy's `data` names no `id`"
            message = f"this repair draws some decisions by chance from each person's id, and {lack}"
            raise error("no-id", message, hint="give each person an id, or ask for the probabilities alone")

    @property
    def reason_codes(self) -> list[Expr]:
        self.binder.require(self.file.reasons)
        return [Text(self.binder.column(name)) for name in self.file.reasons]

    @cached_property
    def _values(self) -> ValueGuard:
        return ValueGuard(self.file, self.reading)

    @cached_property
    def mix(self) -> MixGuard:
        return MixGuard(self.file, self.reading, self.audit or self.binder)

    @cached_property
    def keys(self) -> tuple[Expr, ...]:
        """The keys of the cells that `vet` takes."""
        return *self.reading.keys, *self._values.keys, *(self.drawn_from.keys if self.drawn_from else ())

    def vet(self, cells: Cells, among_c: BoolArray, mixes: Sequence[Cells] = ()) -> list[IntArray | None]:
        """Refuse what cannot be decided among some cells. For each input that is made of groups, return their bins.

        `mixes` answer the queries of `mix`. One person is no mix, and needs none.
        """
        bins = self.reading.read(cells, among_c)
        if self.drawn_from:
            self.drawn_from.refuse_blanks(cells, among_c)
        self._refuse(self._concerns(cells, among_c, mixes))
        return bins

    def _concerns(self, cells: Cells, among_c: BoolArray, mixes: Sequence[Cells]) -> Iterator[Concern]:
        yield from self._values.concerns(cells, among_c)
        if self.drawn_from:
            yield from self.drawn_from.concerns(cells, among_c)
        if mixes:
            yield from self.mix.concerns(mixes)

    def _refuse(self, concerns: Iterable[Concern]) -> None:
        """Stop at the first concern, since it often causes the others. Only a check has a policy to accept it in."""
        for concern in guards.standing(concerns, self.accepted):
            guard = concern.guard
            way_past = f'add `--accept {guard.name}` to the command, or `accept=["{guard.name}"]` in Python'
            hint = concern.hint if self.audit else f"{concern.fix or guard.hint}; if it is meant, {way_past}"
            raise error(guard.name, concern.message, hint=hint)
