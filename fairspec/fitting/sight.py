"""What a repair may see: the columns of `sees` or, without it, whatever its rules tell people apart by."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from fairspec.audit.plan import Question
from fairspec.core import limits
from fairspec.core.expressions import Expr
from fairspec.core.tables import BoolArray
from fairspec.core.text import fold
from fairspec.data.binder import Binder, names_in
from fairspec.data.cells import Cells
from fairspec.data.conditions import columns_of
from fairspec.data.intersections import refuse_too_many
from fairspec.data.variables import Chained, Variable
from fairspec.diagnostics import error
from fairspec.fitting.bins import numeric_columns
from fairspec.fitting.obstacles import split
from fairspec.language.policy import Policy
from fairspec.language.syntax import parse_condition
from fairspec.language.words import Word, span_of
from fairspec.repair.inputs import GroupEntry, GroupsInput, Recoding, Terms
from fairspec.repair.readers import Crossing, bind, keys_of, settled


@dataclass(frozen=True)
class Facet:
    """Some groups and conditions that a decision reads together."""

    groups: tuple[str, ...]
    conditions: tuple[str, ...] = ()

    @classmethod
    def of(cls, question: Question) -> Self:
        rule = question.rule
        _, rest = split(question.policy, question.where.condition if question.where else None)
        names = [*question.grouping, *rule.given, *question.split_by]
        return cls(_distinct(names), (str(rest),) if rest else ())

    @classmethod
    def crossed(cls, facets: Sequence[Self]) -> Self:
        conditions = dict.fromkeys(text for facet in facets for text in facet.conditions)
        return cls(_distinct(name for facet in facets for name in facet.groups), tuple(conditions))

    @property
    def parts(self) -> frozenset[str]:
        return frozenset([*map(fold, self.groups), *self.conditions])


def _distinct(names: Iterable[str]) -> tuple[str, ...]:
    return tuple({fold(name): str(name) for name in names}.values())


def _refuse_sums(policy: Policy, names: Iterable[str]) -> None:
    """A repair file names the data's own columns, and has no way to add some up."""
    for name in names:
        group = policy.group(name)
        for column in [group.column, *names_in(group.recode)] if group else [name]:
            if (terms := policy.column(column)) and terms.sum:
                message = f"a decision would have to read `{column}`, which is a `sum` and not a column of the data"
                hint = "add the total to the data as a column, or list other columns in `repair { sees = [...] }`"
                raise error("bad-value", message, span_of(column), hint)
            if terms and terms.blank_means is not None:
                message = f"a decision would have to read `{column}`, and a repair does not keep its `blank_means`"
                raise error("bad-value", message, span_of(column), "fill in the blanks in the data")


@dataclass(frozen=True)
class Sight:
    """`columns` are those of `sees` that are no group. `binder` is the policy's."""

    policy: Policy
    binder: Binder
    facets: tuple[Facet, ...]
    columns: tuple[str, ...] = ()

    @classmethod
    def of(cls, policy: Policy, binder: Binder, enforced: Sequence[Question]) -> Self:
        if (sees := policy.repair.sees) is None:
            if question := next((question for question in enforced if question.inferred), None):
                message = f"`{question.rule.name}` compares groups given by probabilities, which no decision can read"
                hint = "name the columns that a decision may read, such as `repair { sees = [income] }`"
                raise error("bad-value", message, question.rule.span, hint)
            facets = {facet.parts: facet for facet in map(Facet.of, enforced)}
            widest = [facet for parts, facet in facets.items() if not any(parts < other for other in facets)]
            every = Facet.crossed(widest)
            tested = [name for text in every.conditions for name in names_in(parse_condition(text))]
            _refuse_sums(policy, [*every.groups, *tested])
            return cls(policy, binder, tuple(widest))
        _refuse_sums(policy, sees)
        outcome = set(map(fold, names_in(binder.data.outcome)))
        for name in sees:
            if outcome & set(policy.columns_behind(name, binder.source.columns)):
                raise error("bad-value", f"`{name}` gives the outcome, which is not known when deciding", span_of(name))
            if (group := policy.group(name)) and group.probabilities:
                raise error(
                    "bad-value", f"`{name}` is known only by probabilities, so no decision can read it", span_of(name)
                )
        columns = [name for name in sees if not policy.group(name)]
        binder.require(columns)
        return cls(policy, binder, tuple(Facet((str(name),)) for name in sees if policy.group(name)), tuple(columns))

    @cached_property
    def groups(self) -> dict[str, GroupEntry]:
        """The groups that are read, and the columns that are read as groups, with their conditions made plain."""
        every = Facet.crossed(self.facets)
        tested = [name for text in every.conditions for name in names_in(parse_condition(text))]
        recoded = [name for name in tested if (group := self.policy.group(name)) and group.recode]
        names = [name for facet in self.facets for name in facet.groups]
        return {str(name): self._entry(name) for name in [*names, *recoded]}

    def _entry(self, name: str) -> GroupEntry:
        if (group := self.policy.group(name)) is None:
            return GroupEntry(column=self.binder.column(name).name, values=None, unknown=[], bins=[], recode=[])
        if group.quantiles:
            message = f"the bands of `{name}` move with the data, so a repair cannot read them to decide"
            hint = "give the group fixed `bins`, or name what a decision may read in `repair { sees = [...] }`"
            raise error("bad-value", message, span_of(name), hint)
        variable = self.binder.group(name)
        steps = zip(variable.names, variable.tests) if isinstance(variable, Chained) else ()
        return GroupEntry(
            column=str(group.column),
            values=None if group.values is None else list(map(str, group.values)),
            unknown=list(map(str, group.unknown)),
            bins=list(map(float, group.bins)),
            recode=[Recoding(value=str(value), where=str(test.condition)) for value, test in steps],
        )

    @cached_property
    def read(self) -> list[str]:
        """Every column that a decision reads, beside the scores."""
        every = Facet.crossed(self.facets)
        tests = (self.binder.test(parse_condition(text)) for text in every.conditions)
        keys = keys_of(*map(self.binder.control, every.groups), *tests)
        columns = [*map(self.binder.column, self.columns), *columns_of(keys)]
        return sorted({column.name for column in columns})

    @cached_property
    def terms(self) -> dict[str, Terms]:
        fields = (self.binder.field(name) for name in self.read)
        return {
            field.column.name: Terms(
                values=list(map(str, field.values)) if field.values else None, unknown=sorted(field.unknown)
            )
            for field in fields
            if field.values or field.unknown
        }

    @cached_property
    def own(self) -> Binder:
        """The binder that the repair will have when it is applied."""
        return bind(self.binder.source, self.terms, self.groups, self.binder.data.decimal, self.binder.data.zone)

    @cached_property
    def numeric(self) -> list[str]:
        return numeric_columns(self.binder, self.columns)

    @property
    def keys(self) -> Iterator[Expr]:
        every = Facet.crossed(self.facets)
        yield from Crossing.of(self.own, every.groups, every.conditions).keys
        for name in self.numeric:
            yield from self.own.numbers(name).keys
            yield from self.binder.numbers(name).keys

    def refuse_codes(self, cells: Cells, among_c: BoolArray) -> None:
        """A code for a missing value, such as -999, must not be given points as if it were a number."""
        for name in self.numeric:
            self.binder.numbers(name).refuse_codes(cells, among_c)

    def inputs(self, cells: Cells, among_c: BoolArray, crossed: bool) -> list[GroupsInput]:
        """Return the inputs that are made of groups.

        Audited groupings are crossed into one input, if that is asked for or leaves no combination unseen. Otherwise
        each is an input of its own, so that a new combination of known values can be decided.
        """
        facets: Sequence[Facet] = self.facets
        if self.policy.repair.sees is None and facets[1:]:
            every = Facet.crossed(facets)
            found = Crossing.of(self.own, every.groups, ()).read(settled(cells), among_c)[1]
            complete = len(found) == math.prod(len(set(values)) for values in zip(*(one.values for one in found)))
            if crossed or complete or all(len(facet.groups) == len(every.groups) for facet in facets):
                facets = [every]
        return [self._input(facet, cells, among_c) for facet in facets]

    def _input(self, facet: Facet, cells: Cells, among_c: BoolArray) -> GroupsInput:
        found = Crossing.of(self.own, facet.groups, facet.conditions).read(settled(cells), among_c)[1]
        refuse_too_many(len(found), limits.REPAIR_GROUPS, facet.groups, "groups to repair")
        return GroupsInput(groups=list(facet.groups), conditions=list(facet.conditions), bins=found)

    @cached_property
    def watched(self) -> dict[Word, Variable]:
        """The protected groups that the data has, and that no input may give away."""
        known = [
            name for name in self.policy.protected if (group := self.policy.group(name)) and not group.probabilities
        ]
        return {name: self.binder.group(name) for name in known}
