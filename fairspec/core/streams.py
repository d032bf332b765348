"""Rows in pieces, for the work that needs more than sums."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from typing import Generic, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


class Stream(ABC, Generic[Item]):
    """Pieces of a table, which stay where the engine has them."""

    @abstractmethod
    def expand(self, change: Callable[[Item], Iterable[Result]]) -> Stream[Result]:
        """Replace each piece by any number of others, when they are next read."""

    @abstractmethod
    def gather(self, summarise: Callable[[Item], Result]) -> Iterable[Result]:
        """Make one pass, and bring back a small summary of each piece."""

    def brought_here(self) -> Stream[Item]:
        """Return the same pieces, to be made in this process. That is quicker if all of them must come here anyway."""
        return self
