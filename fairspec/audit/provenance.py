"""The hashes and versions that tie a report to what it judged."""

import hashlib
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

from fairspec import registry
from fairspec.language.policy import Policy
from fairspec.sdk.tables import Counts, Totals


def policy_record(policy: Policy) -> dict[str, Any]:
    own, *imports = ({"name": file.name, "sha256": file.sha256} for file in policy.files)
    return own | {"imports": imports}


def files_sha256(files: Sequence[Path]) -> str | None:
    """Return a file's hash; for several, the hash of their hashes in order of name; for a frame, None."""
    hashes = []
    for path in files:
        with path.open("rb") as file:
            hashes.append(hashlib.file_digest(file, "sha256").hexdigest())
    return hashlib.sha256("".join(hashes).encode()).hexdigest() if hashes[1:] else next(iter(hashes), None)


def tables_sha256(tables: Sequence[Counts | Totals | None]) -> str:
    """Hash what the criteria saw. It is the same for a file and for any frame with the same rows."""
    digest = hashlib.sha256()
    for table in filter(None, tables):
        for part in vars(table).values():
            # Rounded, because an engine may sum weights in any order.
            digest.update(repr(part).encode() if isinstance(part, tuple) else part.round(6).astype("<f8").tobytes())
    return digest.hexdigest()


def versions() -> dict[str, Any]:
    return {"fairspec": version("fairspec-dsl"), "plugins": registry.versions()}
