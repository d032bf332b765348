"""The audited strata, and each rule as a requirement on them. Axes: p is a partition, c a cell and s a stratum.

Each partition divides all the fitted people. One serves for all the rules if a decider can treat its strata one by
one. Otherwise each grouping has its own, so that the program grows with their sum and not with their product.
"""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np

from fairspec.audit.criteria import with_label
from fairspec.audit.decisions import Shared
from fairspec.audit.parts import read_whole
from fairspec.audit.plan import Question
from fairspec.audit.scopes import Scope
from fairspec.audit.tables import tally_of
from fairspec.core.tables import BoolArray, FloatArray, IntArray, sums_by
from fairspec.core.tallies import Axis
from fairspec.data.intersections import intersect
from fairspec.data.names import index_of
from fairspec.diagnostics import Diagnostic, InputError
from fairspec.fitting.inferred import Compared, Division, inferred_groups
from fairspec.fitting.judge import Judge
from fairspec.fitting.lp.model import Requirement
from fairspec.language.consistency import no_favourable
from fairspec.measure.cells import members
from fairspec.repair.chances import Chances
from fairspec.repair.rows import Rows

_MOST_GAPS_NAMED = 5


@dataclass(frozen=True)
class Strata:
    """`stratum_pc` numbers the strata of all partitions in one run, and is −1 for a cell that is not fitted.

    An inferred group makes a partition for each of its values, of which each person has a share.
    """

    stratum_pc: IntArray
    stratified: bool
    """Whether there is one partition, whose strata are the bins of the decider's one input."""
    divisions: tuple[tuple[int, Division], ...] = ()
    """Each with its first partition."""
    starts: Mapping[Question, int] = field(default_factory=dict)
    """The first partition of each question about an inferred group."""

    @classmethod
    def of(cls, scopes: Sequence[Scope], among_c: BoolArray, known_c: BoolArray, chances: Chances) -> Self:
        """Return the partitions that some rules need. People with no outcome are kept apart from the others."""
        asked = {q: list(own) for q, own in itertools.groupby(scopes, lambda scope: scope.question)}
        codes = {q: intersect([known_c.astype(np.intp), *map(_places, own)], among_c)[0] for q, own in asked.items()}
        partitions: list[IntArray] = []
        for question in sorted(codes, key=lambda question: -codes[question].max()):
            if not question.inferred and not any(_refines(other_c, codes[question]) for other_c in partitions):
                partitions.append(codes[question])
        divisions: dict[object, tuple[int, Division]] = {}
        starts = {}
        for question, own in asked.items():
            if inferred := question.inferred:
                alike = inferred.shares, codes[question].tobytes(), own[0].counted_c.tobytes()
                if alike not in divisions:
                    divisions[alike] = len(partitions), Division.of(own, chances)
                    partitions += [codes[question]] * len(inferred.shares)
                starts[question] = divisions[alike][0]
        firsts = np.cumsum([0, *(code_c.max() + 1 for code_c in partitions)])
        stratum_pc = np.array([np.where(among_c, code_c + first, -1) for code_c, first in zip(partitions, firsts)])
        return cls(stratum_pc, False, tuple(divisions.values()), starts)

    @cached_property
    def size(self) -> int:
        return int(self.stratum_pc.max()) + 1

    @property
    def among_c(self) -> BoolArray:
        return self.stratum_pc[0] >= 0

    def sums(self, amount_c: FloatArray, power: int = 0) -> FloatArray:
        """Sum an amount by stratum. With a power of 1 or 2, each person has their share of a weight or its square."""
        amount_pc = np.tile(amount_c.astype(float), (len(self.stratum_pc), 1))
        for first, division in self.divisions if power else ():
            amount_pc[first : first + len(division.places)] *= division.mean_kvc[power - 1]
        return sums_by(self.stratum_pc[:, self.among_c].ravel(), amount_pc[:, self.among_c].ravel(), self.size)

    def shares(self, rows: Rows) -> FloatArray | None:
        """Return how much of each row is in its stratum of each partition, or None if all of it is."""
        if not self.divisions:
            return None
        share_pi = np.ones((len(self.stratum_pc), len(rows)))
        for first, division in self.divisions:
            share_pi[first : first + len(division.places)] = division.shares(rows)
        return share_pi

    def requirement(self, scope: Scope, judge: Judge, labels: tuple[str, ...]) -> Requirement:
        question = scope.question
        rule, limit = question.rule, judge.limit_of(scope)
        assert rule.direction
        assert limit is not None
        if question.label is None and rule.criterion.favourable_by_default:
            raise InputError(no_favourable(rule, labels))
        for label in members(question.label):
            index_of(label, labels)
        if question.inferred:
            groups, layers = inferred_groups(scope), self.stratum_pc[self.starts[question] :]
        else:
            place_g = np.where(scope.included_g, np.cumsum(scope.included_g) - 1, -1)
            groups = Compared(tuple(itertools.compress(scope.groups, scope.included_g)), place_g[None])
            whole = self.stratum_pc[: min(self.starts.values(), default=None)]
            layers = np.array([next(stratum_c for stratum_c in whole if _refines(stratum_c, _places(scope)))])
        group_s, control_s = np.full((2, self.size), -1)
        for stratum_c, place_g in zip(layers, groups.place_vg):
            group_s[stratum_c[scope.counted_c]] = place_g[scope.group_c[scope.counted_c]]
            control_s[stratum_c[scope.counted_c]] = _controls(scope)[scope.counted_c]
        name = f"{rule.name} across {' * '.join(question.grouping)}" if rule.groupings[1:] else str(rule.name)
        return Requirement(
            f"{name} for {scope.part.name}" if scope.part.name else name,
            with_label(rule.criterion, question.label, labels),
            rule.direction,
            limit,
            groups.names,
            group_s,
            judge.context_of(scope),
            control_s if question.controls else None,
        )


def _controls(scope: Scope) -> IntArray:
    codes = [read_whole(control, scope.cells, scope.counted_c).code_c for control in scope.question.controls]
    return intersect(codes, scope.counted_c)[0]


def _places(scope: Scope) -> IntArray:
    """Number what a rule tells apart among the people whom it counts."""
    return intersect([scope.group_c, _controls(scope)], scope.counted_c)[0]


def _refines(fine_c: IntArray, coarse_c: IntArray) -> bool:
    among_c = fine_c >= 0
    coarse_s = np.empty(fine_c.max() + 1, np.intp)
    coarse_s[fine_c[among_c]] = coarse_c[among_c]
    return bool((coarse_s[fine_c[among_c]] == coarse_c[among_c]).all())


def refuse_undefined(scope: Scope, labels: tuple[str, ...]) -> None:
    """No repair can be shown to hold a rate among nobody."""
    rule, label = scope.question.rule, scope.question.label
    counts = tally_of(scope, Shared.even(labels, scope.weight_c)).select(Axis.GROUP, scope.included_g).counts()
    if gaps := list(with_label(rule.criterion, label, counts.predictions).undefined(counts))[:_MOST_GAPS_NAMED]:
        narrower = " give the rule a `label`," if label is None and "label" in type(rule.criterion).model_fields else ""
        hint = f"add data, merge groups,{narrower} or leave small groups out with `evidence {{ exclude_below = 1% }}`"
        raise InputError(
            *(Diagnostic("empty-cell", f"cannot fit `{rule.name}`: {gap}", rule.span, hint) for gap in gaps)
        )
