"""Streams whose pieces are on this machine, worked on by a few threads."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from typing import Any

from fairspec.core.streams import Item, Result, Stream

_THREADS = min(4, os.cpu_count() or 1)  # more would only queue for the interpreter's lock
# Threads pay only on a pass over this many rows, in pieces of this many.
_WORTH_THREADS, _ROWS_FOR_A_THREAD = 200_000, 10_000


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(_THREADS)


def threaded(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Like `map`, in order, and reading only a few items ahead."""
    pending: deque[Future[Result]] = deque()
    for item in items:
        pending.append(_pool(os.getpid()).submit(work, item))
        if len(pending) > _THREADS:
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()


@dataclass(frozen=True)
class LocalStream(Stream[Item]):
    """`sources` yields raw items, and `pieces` turns one of them into the stream's pieces."""

    sources: Callable[[], Iterable[Any]]
    pieces: Callable[[Any], Iterable[Item]] = lambda source: [source]
    parallel: bool = True

    def expand(self, change: Callable[[Item], Iterable[Result]]) -> Stream[Result]:
        return LocalStream(
            self.sources, lambda source: (new for old in self.pieces(source) for new in change(old)), self.parallel
        )

    def gather(self, summarise: Callable[[Item], Result]) -> Iterable[Result]:
        mapper: Any = threaded if self.parallel else map
        for results in mapper(lambda source: list(map(summarise, self.pieces(source))), self.sources()):
            yield from results


def hold(pieces: list[Any]) -> Stream[Any]:
    """Return a stream of pieces that are in memory. Each has a length: its number of rows."""
    rows = sum(map(len, pieces))
    return LocalStream(lambda: pieces, parallel=rows >= _WORTH_THREADS and rows >= _ROWS_FOR_A_THREAD * len(pieces))
