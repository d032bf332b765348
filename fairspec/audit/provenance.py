"""The hashes and versions that tie a report to what it judged."""

import hashlib
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from fairspec import registry
from fairspec.core.files import Stamps
from fairspec.core.tables import Totals
from fairspec.core.tallies import THIRD, Sum, Tally
from fairspec.language.policy import Policy

_CHUNK_BYTES = 1 << 20
_LARGE_SUM = 2**24  # from here on, six decimals are more than a sum of floats keeps
_LARGE_COUNT = 2**40  # below this, a sum is whole because it counts, and not for lack of digits
_UNHASHED = {*THIRD, Sum.VALUE_CUBED, Sum.VALUE_FOURTH}  # these only shape an interval


def policy_record(policy: Policy) -> dict[str, Any]:
    own, *imports = ({"name": file.name, "sha256": file.sha256} for file in policy.files)
    return own | {"imports": imports}


@contextmanager
def hashing(files: Sequence[Path]) -> Iterator[Future[str | None]]:
    """Hash files on another thread, which gives up if the block ends first.

    The result is a file's hash; for several, the hash of their hashes in order of name; for none, None.
    Query the source within the block: each query proves that the files are still those that it opened.
    """
    ended = threading.Event()
    stamps = Stamps.of(files)

    def sha256(path: Path) -> str:
        digest = hashlib.sha256()
        chunk = memoryview(bytearray(_CHUNK_BYTES))
        with path.open("rb", buffering=0) as file:
            while not ended.is_set() and (size := file.readinto(chunk)):
                digest.update(chunk[:size])
        return digest.hexdigest()

    def of_all() -> str | None:
        try:
            hashes = list(map(sha256, files))
        finally:
            stamps.verify()
        return hashlib.sha256("".join(hashes).encode()).hexdigest() if hashes[1:] else next(iter(hashes), None)

    with ThreadPoolExecutor(1) as thread:
        try:
            yield thread.submit(of_all)
        finally:
            ended.set()


def add_table(digest: "hashlib._Hash", table: Tally | Totals) -> None:
    """Hash what a criterion saw. It is the same for a file and for any frame with the same rows."""
    arrays: list[np.ndarray]
    if isinstance(table, Totals):
        names = [table.groups, table.labels]
        arrays = [table.outcome_gy, table.prediction_gz]
    else:
        names = [tuple(axis.values) for axis in table.axes.values()]
        arrays = [
            *(axis.code_c for axis in table.axes.values()),
            *(table.sums[name] for name in table.sums if name not in _UNHASHED),
        ]
    digest.update(repr(names).encode())
    for array in arrays:  # rounded, because an engine may sum weights in any order
        is_kept = np.abs(array) < np.where(array % 1 == 0, _LARGE_COUNT, _LARGE_SUM)
        rounded = np.where(is_kept, array.round(6), array.astype(np.float32))
        digest.update(rounded.astype("<f8").tobytes())


def versions() -> dict[str, Any]:
    plugins = dict(registry.versions())  # `formats` is fairspec's own
    return {"fairspec": plugins.get("formats") or version("fairspec-dsl"), "plugins": plugins}
