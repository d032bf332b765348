"""Conditions, and the ways in which a label is derived from columns. `str` gives policy text."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal

from fairspec.language.words import Word

ORDERINGS = ("<", "<=", ">", ">=")
Transform = Literal["log", "square"]


@dataclass(frozen=True)
class Comparison:
    """`column` against one value, or against several with `in`."""

    column: Word
    operator: str
    values: tuple[Word, ...]

    def __str__(self) -> str:
        values = ", ".join(value.source for value in self.values)
        return f"{self.column.source} {self.operator} {f'[{values}]' if self.operator == 'in' else values}"


@dataclass(frozen=True)
class Logic:
    operator: Literal["and", "or", "not"]
    parts: tuple["Condition", ...]

    def __str__(self) -> str:
        parts = [f"({part})" if self._brackets(part) else str(part) for part in self.parts]
        return f"not {parts[0]}" if self.operator == "not" else f" {self.operator} ".join(parts)

    def _brackets(self, part: "Condition") -> bool:
        return isinstance(part, Logic) and part.operator != "not" and (self.operator, part.operator) != ("or", "and")


Condition = Comparison | Logic


@dataclass(frozen=True)
class Chain:
    """`a if … else b if … else c`: the label of the first condition that holds, or else the last label."""

    labels: tuple[Word, ...]
    conditions: tuple[Condition, ...]

    def __str__(self) -> str:
        steps = [f"{label.source} if {test} else " for label, test in zip(self.labels, self.conditions)]
        return "".join(steps) + self.labels[-1].source


@dataclass(frozen=True)
class Argmax:
    """The label with the highest score; of equal scores, the first."""

    def __str__(self) -> str:
        return "argmax(scores)"


@dataclass(frozen=True)
class MethodCall:
    """A name with arguments, as in `reject_option(width = 0.2)`."""

    name: Word
    arguments: dict[Word, Any]


@dataclass(frozen=True)
class Control:
    """One term of `adjusting for`: a column or a group, or a column's logarithm or square."""

    column: Word
    transform: Transform | None = None

    def __str__(self) -> str:
        return f"{self.transform}({self.column.source})" if self.transform else self.column.source


def comparisons(condition: Condition) -> Iterator[Comparison]:
    if isinstance(condition, Comparison):
        yield condition
    else:
        for part in condition.parts:
            yield from comparisons(part)


def rewrite(condition: Condition, change: Callable[[Comparison], Condition]) -> Condition:
    if isinstance(condition, Comparison):
        return change(condition)
    return replace(condition, parts=tuple(rewrite(part, change) for part in condition.parts))
