"""Many small jobs in several processes. Most of a small check is Python, which threads would not hasten."""

import os
import signal
import tempfile
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from fairspec.core.streams import Item, Result

_PROCESSES = min(4, os.cpu_count() or 1)
_JOBS_FOR_A_PROCESS = 20  # starting one takes as long as about ten small checks
_SMALL_BYTES = 4_000_000
_CHUNK = 4


def spread(job: Callable[[Item], Result], items: Sequence[Item], inputs: Iterable[Path]) -> list[Result] | None:
    """Return the job's result for each item, in order; or None if the jobs are better done here, one at a time.

    They are if some of their `inputs` is large, and so takes every core and much memory; or is a pipe, which only one
    process can read.
    """
    processes = min(_PROCESSES, len(items) // _JOBS_FOR_A_PROCESS)
    if processes < 2 or not all(map(_is_small_file, inputs)):
        return None
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import get_context

    with tempfile.TemporaryDirectory(prefix="fairspec-") as scratch:
        try:  # DuckDB's threads would not survive a fork
            pool = ProcessPoolExecutor(processes, get_context("spawn"), _start_worker, (scratch,))
        except (OSError, NotImplementedError):  # some sandboxes have no semaphores
            return None
        with pool:
            return list(pool.map(job, items, chunksize=_CHUNK))


def _start_worker(scratch: str) -> None:
    """The parent alone answers Ctrl-C. It also removes `scratch`, since a worker that is killed cannot."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    tempfile.tempdir = scratch


def _is_small_file(path: Path) -> bool:
    if path.name == "-" or path.is_relative_to("/dev") or path.is_relative_to("/proc"):  # this process's own
        return False
    try:
        return path.is_file() and path.stat().st_size < _SMALL_BYTES
    except OSError:
        return False
