"""Groups that are given by probabilities need each decision summed with products of those. Axis t is a term."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from fairspec.audit.decisions import Shared
from fairspec.audit.moments import Moment
from fairspec.audit.plan import Question
from fairspec.core.expressions import Expr
from fairspec.core.tables import FloatArray
from fairspec.core.tallies import Sum
from fairspec.repair.batches import CellSums, sum_by_cell
from fairspec.repair.rows import Rows


@dataclass(frozen=True)
class Chances:
    """`fields` are the probabilities, in the order of a row's `chance_vi`. The moments of `terms` index them."""

    fields: tuple[Expr, ...]
    terms: dict[Expr, Moment]

    @classmethod
    def of(cls, questions: Sequence[Question]) -> Self:
        inferred = [(q, q.inferred.shares) for q in questions if q.inferred and q.rule.criterion.needs.decision]
        fields = tuple(dict.fromkeys(share for _, shares in inferred for share in shares))
        terms = {
            term: Moment(name.of, tuple(fields.index(shares[g]) for g in name.groups))
            for question, shares in inferred
            for name, term in question.terms.items()
            if isinstance(name, Moment)
        }
        return cls(fields, terms)

    @property
    def size(self) -> int:
        """How many sums there are of each amount: its weight comes first."""
        return 1 + len(self.terms)

    def sums(self, rows: Rows, amounts: Sequence[Any]) -> CellSums:
        """Sum some amounts by cell: by weight, and then with each term."""

        def products() -> Iterator[Any]:
            yield from amounts
            for moment in self.terms.values():
                assert rows.chance_vi is not None
                factor_i = rows.chance_vi[list(moment.groups)].prod(axis=0)
                factor_i *= rows.weight_i if moment.of == Sum.SQUARE and rows.weight_i is not None else 1
                yield from (amount_i * factor_i for amount_i in amounts)

        return sum_by_cell(rows, products())

    def shared(self, labels: Sequence[str], total_ctz: FloatArray) -> Shared:
        return Shared(tuple(labels), total_ctz[:, 0], dict(zip(self.terms, np.moveaxis(total_ctz, 1, 0)[1:])))
