"""A query's tally beside its source, so that a refusal can point at rows. Suffix c is the cell."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from fairspec import guards
from fairspec.core.expressions import ONE, Column, Expr
from fairspec.core.queries import Source
from fairspec.core.tables import BoolArray, FloatArray, IntArray
from fairspec.core.tallies import Coded, Tally
from fairspec.diagnostics import InputError, error, listing

_ROWS_NAMED = 5


@dataclass(frozen=True)
class Cells:
    """`people` is the sum that counts people. `accepted` are the guards that the policy has switched off."""

    source: Source
    tally: Tally
    people: Expr = ONE
    accepted: Collection[str] = ()

    def __len__(self) -> int:
        return len(self.tally)

    def __getitem__(self, key: Expr) -> Coded:
        return self.tally.axes[key]

    def codes(self, key: Expr) -> IntArray:
        """Return the values of a key that is a number."""
        return self[key].each(self[key].values)

    def sum(self, term: Expr) -> FloatArray:
        return self.tally.sums[term]

    @property
    def rows_c(self) -> FloatArray:
        return self.sum(ONE)

    @property
    def all_c(self) -> BoolArray:
        return np.ones(len(self), bool)

    def refuse(self, bad_c: BoolArray, code: str, column: Column | None, problem: str, hint: str | None = None) -> None:
        """If any cell is bad, raise an error that names the file, the column and the first rows at fault."""
        if bad_c.any():
            raise error(code, self.fault(bad_c, column, problem), hint=hint)

    def object_to(
        self, bad_c: BoolArray, guard: guards.Guard, column: Column | None, problem: str, fix: str | None = None
    ) -> None:
        """Like `refuse`, on behalf of a guard, which the policy may have accepted."""
        if bad_c.any() and guard.is_on(self.accepted):
            raise InputError(guard.found(self.fault(bad_c, column, problem), fix).diagnostic)

    def fault(self, bad_c: BoolArray, column: Column | None, problem: str) -> str:
        """Return a message that says which rows have a problem."""
        first = self.source.examples(self.tally.take(bad_c), column, _ROWS_NAMED)
        rows = int(self.rows_c[bad_c].sum())
        noun = "row" if rows == 1 else "rows"
        place = f"{rows:,} {noun}"
        if (people := self.tally.sums.get(self.people, self.rows_c)[bad_c].sum()) > rows:
            place = f"{people:,.0f} people in {place}"
        if self.source.ordered:
            numbers = [str(number) for number, _ in first]
            if rows > len(first):
                numbers.append("…")
            place += f": data {noun} {', '.join(numbers)}"
        values = dict.fromkeys(value[:40] for _, value in first if value and value.strip())
        found = f"; found {listing(values)}" if values else ""
        subject = "" if column is None else f"column `{column.name}` "
        return f"{self.source.name}: {subject}{problem} ({place}{found})"
