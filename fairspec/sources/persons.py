"""Each person's sums, grouped in the engine into the profiles of `Persons`.

The rows are summed by person and cell, and each person's cells are hashed into a profile. The people of a profile are
then summed, for each of its cells and for each pair of them. Suffixes: r is a row of the result, and n an entry.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

from fairspec.core.expressions import ONE, Expr
from fairspec.core.tallies import Links, Persons, Tally
from fairspec.diagnostics import error
from fairspec.sources.group_by import Values
from fairspec.sources.sql import Statement

# A profile's links grow with the square of its cells. People in more share one only if their sums are equal too.
_LINKED_CELLS = 8


@dataclass(frozen=True)
class Census:
    """What a count of the ids found."""

    repeats: bool
    nameless: bool
    """Whether some row has no id."""

    @staticmethod
    def sql(sql: Statement, person: Expr) -> str:
        ids = f"SELECT {sql.identity(person)} AS p FROM {sql.rows()}"
        return f"SELECT count(p) > count(DISTINCT p), count(*) > count(p) FROM ({ids}) AS ids"


@dataclass(frozen=True)
class Profiles:
    """The statement for the persons of a tally, and the reading of its columns."""

    person: Expr
    census: Census
    tally: Tally
    terms: Sequence[Expr]

    @cached_property
    def expressions(self) -> list[Expr]:
        """A row's person, the number of its cell, and its terms."""
        return [self.person, self.tally.lookup(np.arange(len(self.tally))), *self.terms]

    @property
    def _pairs(self) -> list[tuple[int, int]]:
        return list(product(range(len(self.terms)), range(len(self.terms))))

    @property
    def width(self) -> int:
        """The columns are a profile, two of its cells, its people, their rows, their sums and the products of those."""
        return 5 + len(self.terms) + len(self._pairs)

    def sql(self, sql: Statement) -> str:
        sums = [f"sum(a.s{at})" for at in range(len(self.terms))]

        def totals(other: str) -> str:
            products = [f"sum(a.s{first} * {other}.s{second})" for first, second in self._pairs]
            fields = ["a.profile", "a.cell", f"{other}.cell", "count(*)", "min(a.n)", *sums, *products]
            return ", ".join(f"{field} AS f{at}" for at, field in enumerate(fields))

        people = f"SELECT person, count(*) AS cells, {self._profile(sql)} AS profile FROM entries GROUP BY person"
        shared = f"""
            SELECT profile FROM people WHERE cells BETWEEN 2 AND {_LINKED_CELLS} GROUP BY profile HAVING count(*) > 1"""
        links = f"""
            UNION ALL SELECT {totals("b")}
            FROM profiled AS a JOIN entries AS b ON a.person = b.person AND a.cell < b.cell
            WHERE a.profile IN ({shared}) GROUP BY a.profile, a.cell, b.cell"""
        return f"""SELECT * FROM (
            WITH entries AS ({self._entries(sql)}),
                people AS ({people}),
                profiled AS (SELECT * FROM entries JOIN people USING (person))
            SELECT {totals("a")} FROM profiled AS a GROUP BY a.profile, a.cell {links if self.terms else ""}
        ) AS found"""

    def _profile(self, sql: Statement) -> str:
        # A hash of several values may be linear in them, which XOR would undo. So each hash here is of one value.
        signature = sql.dialect.signature
        entry = f"n * {len(self.tally)} + cell"
        by_rows = f"bit_xor({signature([entry])})"
        if not self.terms or len(self.tally) <= _LINKED_CELLS:
            return by_rows
        with_sums = signature([entry, *(f"s{at}" for at in range(len(self.terms)))])
        return f"CASE WHEN count(*) > {_LINKED_CELLS} THEN bit_xor({signature([with_sums])}) ELSE {by_rows} END"

    def _entries(self, sql: Statement) -> str:
        dialect, person = sql.dialect, sql.identity(self.person)
        if self.census.nameless:  # such a row is a person of its own
            person = f"coalesce({person}, {dialect.row_number} - {2**63 - 1})"
        fields = [f"{person} AS person", f"{sql(self.expressions[1])} AS cell"]
        fields += [f"CAST({sql(term)} AS {dialect.real_type}) AS t{at}" for at, term in enumerate(self.terms)]
        totals = ["count(*) AS n", *(f"coalesce(sum(t{at}), 0) AS s{at}" for at in range(len(self.terms)))]
        keyed = f"SELECT {', '.join(fields)} FROM {sql.rows()}"
        return f"SELECT person, cell, {', '.join(totals)} FROM ({keyed}) AS keyed GROUP BY person, cell"

    def read(self, found: Sequence[Values]) -> Persons:
        if not found[1].known_r.all():
            raise error("changed", "the data changed while it was being read")
        profile_r = np.unique(found[0].value_r.astype(np.int64), return_inverse=True)[1]
        first_r, second_r = (column.value_r.astype(np.intp) for column in found[1:3])
        cells = len(self.tally)
        own = np.flatnonzero(first_r == second_r)
        own = own[np.argsort(profile_r[own] * cells + first_r[own])]
        people_n, rows_n, *sums = (column.numbers(own) for column in found[3 : 5 + len(self.terms)])
        means = [sum_n / people_n for sum_n in sums]

        linked = np.flatnonzero(found[3].value_r > 1) if self.terms else own[:0]  # one person has no scatter
        place_n = profile_r[own] * cells + first_r[own]
        first_l = np.searchsorted(place_n, profile_r[linked] * cells + first_r[linked])
        second_l = np.searchsorted(place_n, profile_r[linked] * cells + second_r[linked])
        scatter = {
            (a, b): column.numbers(linked) - people_n[first_l] * means[a][first_l] * means[b][second_l]
            for (a, b), column in zip(self._pairs, found[5 + len(self.terms) :])
        }
        apart_l = first_l != second_l
        links = Links(
            np.append(first_l, second_l[apart_l]),
            np.append(second_l, first_l[apart_l]),
            {(self.terms[a], self.terms[b]): np.append(scatter[a, b], scatter[b, a][apart_l]) for a, b in scatter},
        )
        return Persons(
            first_r[own], profile_r[own], {ONE: rows_n, **dict(zip(self.terms, means))}, people_n, rows_n, links
        )
