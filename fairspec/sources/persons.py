"""Each person's sums, grouped in the engine into the profiles of `Persons`.

The rows are summed by person and cell. A window over each person then hashes their cells into a profile, and sets each
of their sums beside those of their later cells. Last, the people of a profile are summed. Suffix: n is an entry.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from fairspec.core.expressions import ONE, Expr
from fairspec.core.tables import FloatArray
from fairspec.core.tallies import Coded, Links, Persons
from fairspec.diagnostics import error
from fairspec.sources.grouping import KeySet, Values
from fairspec.sources.sql import Statement

# The links of a profile grow with the square of its cells. Someone who is in more has a profile of their own.
_LINKED_CELLS = 8


@dataclass(frozen=True)
class Census:
    """What a count of the ids found."""

    repeats: int
    """The rows that are not their person's first."""
    nameless: bool
    """Whether some row has no id."""

    @staticmethod
    def sql(sql: Statement, person: Expr) -> str:
        ids = f"SELECT {sql.identity(person)} AS p FROM {sql.rows()}"
        return f"SELECT count(p) - count(DISTINCT p), count(*) > count(p) FROM ({ids}) AS ids"


@dataclass(frozen=True)
class Profiles:
    """The statement for the persons of a tally by `keys`, and the reading of its columns."""

    person: Expr
    census: Census
    keys: KeySet
    terms: Sequence[Expr]
    signatures: Coded
    """Of the tally's cells."""

    @property
    def expressions(self) -> list[Expr]:
        return [self.person, *self.keys, *self.terms]

    @property
    def width(self) -> int:
        return 4 + len(self.terms) + len(self._products)

    @property
    def _reach(self) -> int:
        """How many cells of a profile are linked."""
        return min(_LINKED_CELLS, 1 + self.census.repeats, len(self.signatures.values))

    @property
    def _products(self) -> list[tuple[int, int, int]]:
        """Each as (how many cells later, the first term, the later cell's term)."""
        return list(product(range(self._reach), range(len(self.terms)), range(len(self.terms))))

    def sql(self, sql: Statement) -> str:
        sums = [f"sum(s{at}_0)" for at in range(len(self.terms))]
        products = [f"sum(s{a}_0 * s{b}_{step})" for step, a, b in self._products]
        totals = [f"{total} AS f{at}" for at, total in enumerate(["count(*)", "min(n)", *sums, *products])]
        # A rank replaces the profile's hash, which could be that of an id.
        return f"""
            SELECT dense_rank() OVER (ORDER BY profile) AS place, cell, {", ".join(totals)}
            FROM ({self._profiled(sql)}) AS profiled GROUP BY profile, cell"""

    def _entries(self, sql: Statement) -> str:
        dialect, person = sql.dialect, sql.identity(self.person)
        if self.census.nameless:  # such a row is a person of its own
            person = f"coalesce({person}, {dialect.row_number} - {2**63 - 1})"
        names = [f"k{at}" for at in range(len(self.keys))]
        fields = [f"{person} AS person", *(f"{sql(key)} AS {name}" for key, name in zip(self.keys, names))]
        fields += [f"CAST({sql(term)} AS {dialect.real_type}) AS t{at}" for at, term in enumerate(self.terms)]
        outputs = ["person", f"{dialect.signature(names or ['0'])} AS cell", "count(*) AS n"]
        outputs += [f"coalesce(sum(t{at}), 0) AS s{at}_0" for at in range(len(self.terms))]
        keyed = f"SELECT {', '.join(fields)} FROM {sql.rows()}"
        return f"SELECT {', '.join(outputs)} FROM ({keyed}) AS keyed GROUP BY {', '.join(['person', *names])}"

    def _profiled(self, sql: Statement) -> str:
        signature = sql.dialect.signature
        in_order = "PARTITION BY person ORDER BY cell"
        whole = "PARTITION BY person"
        if self.terms:  # one sort then serves every window
            whole = f"{in_order} ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING"
        # An engine's hash of two values may be linear in them, so it is hashed again before XOR.
        profile = f"bit_xor({signature([signature(['cell', 'n'])])}) OVER ({whole})"
        if self.terms and self._reach == _LINKED_CELLS:
            profile = f"CASE WHEN count(*) OVER ({whole}) > {_LINKED_CELLS} THEN person ELSE {profile} END"
        later = [
            f"lead(s{at}_0, {step}) OVER ({in_order}) AS s{at}_{step}"
            for step in range(1, self._reach)
            for at in range(len(self.terms))
        ]
        return f"SELECT {', '.join(['*', f'{profile} AS profile', *later])} FROM ({self._entries(sql)}) AS entries"

    def read(self, found: Sequence[Values]) -> Persons:
        profile_n, signature_n = (column.value_r.astype(np.int64) for column in found[:2])
        order = np.lexsort([signature_n, profile_n])
        people_n, rows_n, *totals = (column.numbers(order) for column in found[2:])
        means = [total_n / people_n for total_n in totals[: len(self.terms)]]
        return Persons(
            self._cells(signature_n[order]),
            profile_n[order] - 1,
            {ONE: rows_n, **dict(zip(self.terms, means))},
            people_n,
            rows_n,
            self._links(profile_n[order], people_n, means, dict(zip(self._products, totals[len(self.terms) :]))),
        )

    def _cells(self, signature_n: np.ndarray) -> np.ndarray:
        known = np.array(self.signatures.values, np.int64)
        place_n = np.searchsorted(known, signature_n).clip(max=len(known) - 1)
        if (known[place_n] != signature_n).any():
            raise error("changed", "the data changed while it was being read")
        return np.argsort(self.signatures.code_c)[place_n]

    def _links(
        self,
        profile_n: np.ndarray,
        people_n: FloatArray,
        means: Sequence[FloatArray],
        totals: dict[tuple[int, int, int], FloatArray],
    ) -> Links:
        if not self.terms:
            return Links()
        firsts, seconds = [], []
        pairs = list(product(range(len(self.terms)), repeat=2))
        products: dict[tuple[int, int], list[FloatArray]] = {pair: [] for pair in pairs}
        several = np.flatnonzero(people_n > 1)  # one person has no scatter
        for step in range(self._reach):
            first = several[several + step < len(profile_n)]
            first = first[profile_n[first + step] == profile_n[first]]
            second = first + step
            scatter = {
                (a, b): totals[step, a, b][first] - people_n[first] * means[a][first] * means[b][second]
                for a, b in pairs
            }
            firsts.append(first)
            seconds.append(second)
            for a, b in pairs:
                products[a, b].append(scatter[a, b])
            if step:
                firsts.append(second)
                seconds.append(first)
                for a, b in pairs:
                    products[a, b].append(scatter[b, a])
        named = {(self.terms[a], self.terms[b]): np.concatenate(products[a, b]) for a, b in pairs}
        return Links(np.concatenate(firsts), np.concatenate(seconds), named)
