"""One change of meaning, and the words for it."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, get_args

from fairspec.diagnostics import Span

Effect = Literal["looser", "unranked", "stricter", "neutral"]
Note = tuple[Effect, str]
"""A change's effect and message, before it is known what it is about."""


@dataclass(frozen=True)
class Change:
    """`span` is in the new policy, or in the old one if the subject is gone."""

    effect: Effect
    subject: str
    message: str
    span: Span | None = None
    policy: str | None = None
    """Which policy changed, if several are compared."""

    @property
    def loosens(self) -> bool:
        return self.effect in ("looser", "unranked")


def worst_first(changes: Iterable[Change]) -> list[Change]:
    return sorted(changes, key=lambda change: get_args(Effect).index(change.effect))


def ranked(looser: bool) -> Effect:
    return "looser" if looser else "stricter"


def from_to(before: object, after: object) -> str:
    return f"was {before} and is now {after}"
