"""What a repair reads beside the scores, as its file holds it, and how a value finds its bin."""

from bisect import bisect_right
from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from fairspec.core import limits
from fairspec.core.expressions import BLANK_SPELLINGS
from fairspec.core.text import fold
from fairspec.methods.deciders import Input, Stored

BLANK_BIN, OTHER_BIN, UNKNOWN = "(blank)", "(other)", "(unknown)"

Name = Annotated[str, Field(min_length=1)]
Shares = list[Annotated[float, Field(ge=0, le=1)]]
"""Of the fitted people, in each bin of a column. They change no decision."""


class Terms(Stored):
    """A `column` of the policy: the values that it may have, and those that count as blank."""

    values: list[str] | None
    unknown: list[str]


class Recoding(Stored):
    value: Name
    where: str


class GroupEntry(Terms):
    """A `group` of the policy, or a column that a rule compares within."""

    column: Name
    bins: Annotated[list[float], Field(max_length=limits.LABELS)]
    recode: list[Recoding]


class Combination(Stored):
    """The people with these values (null for unknown) of some groups, for whom some conditions hold as in `where`."""

    values: list[str | None]
    where: list[bool]

    @property
    def folded(self) -> tuple[object, ...]:
        return *(value and fold(value) for value in self.values), *self.where

    def describe(self, conditions: Sequence[str]) -> str:
        tests = [text if holds else f"not ({text})" for text, holds in zip(conditions, self.where)]
        values = " × ".join(value or UNKNOWN for value in self.values)
        return ", ".join([values, *tests] if values else tests) or "everyone"


class GroupsInput(Stored):
    """Some groups and conditions, crossed. A combination that has no bin is an error."""

    kind: Literal["groups"] = "groups"
    groups: list[Name]
    conditions: list[str]
    as_written: bool = False
    """Whether the conditions take a group's `unknown` values as they stand, and not as blanks."""
    bins: Annotated[list[Combination], Field(min_length=1, max_length=limits.REPAIR_GROUPS)]

    @model_validator(mode="after")
    def _bins_match(self) -> Self:
        if any((len(one.values), len(one.where)) != (len(self.groups), len(self.conditions)) for one in self.bins):
            raise ValueError("a bin does not match its groups and conditions")
        return self

    @property
    def input(self) -> Input:
        name = ", ".join(filter(None, [" × ".join(self.groups), *self.conditions])) or "everyone"
        return Input(name, tuple(one.describe(self.conditions) for one in self.bins))


class NumberInput(Stored):
    """A column of numbers. An edge belongs to the bin above it, and a blank to a last bin of its own."""

    kind: Literal["number"] = "number"
    column: Name
    edges: list[float]
    shares: Shares
    codes: list[float] = Field(default_factory=list)
    """The numbers, such as -999, that could only be codes for a missing value beside the fitted ones."""

    @model_validator(mode="after")
    def _edges_rise(self) -> Self:
        if any(low >= high for low, high in pairwise(self.edges)):
            raise ValueError("the edges of some bins do not rise")
        return self

    @property
    def input(self) -> Input:
        edges = [f"{edge:.12g}" for edge in self.edges]
        ranges = [f"<{edges[0]}", *map(" to <".join, pairwise(edges)), f"{edges[-1]}+"] if edges else ["any"]
        return Input(self.column, (*ranges, BLANK_BIN), len(ranges))

    def bin_of(self, number: float | None) -> int:
        return len(self.edges) + 1 if number is None else bisect_right(self.edges, number)


class CategoryInput(Stored):
    """A column of names. After a bin for each of `values` comes one for all others, and one for blanks."""

    kind: Literal["category"] = "category"
    column: Name
    values: list[str]
    unknown: list[str]
    shares: Shares

    @property
    def input(self) -> Input:
        return Input(self.column, (*self.values, OTHER_BIN, BLANK_BIN))

    @cached_property
    def places(self) -> dict[str, int]:
        blanks = dict.fromkeys(map(fold, [*BLANK_SPELLINGS, *self.unknown]), len(self.values) + 1)
        return blanks | {fold(value): at for at, value in enumerate(self.values)}

    def bin_of(self, value: object) -> int:
        return self.places.get(fold("" if value is None else str(value)), len(self.values))


ColumnInput = NumberInput | CategoryInput
InputEntry = Annotated[GroupsInput | ColumnInput, Field(discriminator="kind")]
