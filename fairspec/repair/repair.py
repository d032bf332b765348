"""A fitted repair."""

import hashlib
import json
import os
from collections.abc import Collection, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from fairspec.core import limits
from fairspec.core.files import refuse_overwrite, replacing
from fairspec.diagnostics import error, suggest
from fairspec.documents.results import Result
from fairspec.repair.bound import REPAIR_GUARDS
from fairspec.repair.file import RepairFile, dumps, loads
from fairspec.repair.readers import columns_read
from fairspec.repair.reasons import Reasons
from fairspec.repair.server import Server
from fairspec.sources import open_source
from fairspec.sources.engine import SqlSource

if TYPE_CHECKING:
    from fairspec.documents.model import Document

PathLike = str | os.PathLike[str]
_PAGES = {".html": ".html", ".htm": ".html", ".md": ".md"}


class Repair(Result):
    """Turns scores, and its other inputs, into decisions. Get one from `fairspec.fit` or `Repair.load`."""

    def __init__(self, file: RepairFile, stored: bytes | None = None) -> None:
        self.file = file
        self._stored = stored

    @property
    def summary(self) -> dict[str, Any]:
        """What `fairspec fit --format json` prints."""
        return self.file.summary

    @property
    def utility(self) -> float:
        """The expected utility for each person, on the fitted rows."""
        return self.summary["utility"]

    @property
    def utility_bound(self) -> float | None:
        """No repair that meets the rules does better. None where nothing certifies that."""
        return self.summary["utility_bound"]

    @property
    def unmet(self) -> list[str]:
        """The `require` rules that it does not meet on the fitted rows."""
        return self.summary.get("unmet", [])

    @cached_property
    def _content(self) -> bytes:
        return self._stored or dumps(self.file).encode()

    @cached_property
    def sha256(self) -> str:
        """That of its file, as `sha256sum` prints it."""
        return hashlib.sha256(self._content).hexdigest()

    def save(self, path: PathLike) -> None:
        """Write the repair's file or, to a name that ends in .html or .md, a page about it.

        A repair that was loaded is written back byte for byte.
        """
        page = _PAGES.get(Path(path).suffix.lower())
        with replacing(Path(path)) as scratch:
            scratch.write_bytes(self._as(page).encode() if page else self._content)

    def to_dict(self) -> dict[str, Any]:
        """Return the content of its file."""
        return dict(json.loads(self._content))

    def document(self) -> "Document":
        from fairspec.repair.page import repair_page

        return repair_page(self.file, self.sha256)

    def records(self) -> list[dict[str, Any]]:
        """Return a row for each rule and grouping, with its value before and after the repair."""
        return [
            {
                "rule": rule["rule"],
                "criterion": rule["criterion"],
                "across": " × ".join(rule["across"]),
                "per": rule.get("per"),
                "limit": rule["limit"],
                "met": rule.get("met"),
                **{when: (rule["fitted"] or {}).get(when) for when in ("before", "after")},
                **{f"held_out_{when}": (rule["held_out"] or {}).get(when) for when in ("before", "after")},
            }
            for rule in self.summary["rules"]
        ]

    @classmethod
    def load(cls, path: PathLike) -> Self:
        try:
            with Path(path).open("rb") as file:
                content = file.read(limits.REPAIR_BYTES + 1)
        except OSError as fault:
            raise error("unreadable", f"cannot read {path}: {fault.strerror}") from None
        if len(content) > limits.REPAIR_BYTES:
            raise error("too-large", f"{path}: a repair file may be {limits.REPAIR_BYTES:,} bytes at most")
        return cls(loads(content, str(path)), content)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.file, self._stored)

    @cached_property
    def _server(self) -> Server:
        return Server(self.file)

    def decide(self, row: Mapping[str, Any], *, accept: Collection[str] = ()) -> str | int:
        """Return one person's decision, the same as `apply` gives. It is thread-safe, and loads no table engine."""
        return self._server.decide(row, accept and _guards(accept))

    def reasons(self, row: Mapping[str, Any], *, accept: Collection[str] = ()) -> list[str]:
        """Return up to four reasons for one person's decision, strongest first: the same as `apply` gives."""
        return self._server.reasons(row, accept and _guards(accept))

    def apply(
        self,
        data: Any,
        *,
        column: str = "decision",
        probabilities: bool = False,
        calibrated: bool = False,
        reasons: bool = False,
        accept: Collection[str] = (),
    ) -> Any:
        """Return a frame with a decision for each row, as the same kind of frame; for a path, as an Arrow table.

        For each label, `probabilities` adds the chance of that decision as `<column>_p_<label>`, and `calibrated` adds
        the calibrated score as `<column>_calibrated_<label>`. `reasons` adds `<column>_reasons`. `accept` names the
        guards to switch off: `other-scores`, `other-inputs`, `missing-code` or `shared-ids`.
        """
        from fairspec.repair.added_columns import Wanted, extended

        wanted = Wanted(column, probabilities, calibrated, reasons)
        decided = extended(self.file, self._open(data), wanted, _guards(accept))
        return decided.read_all() if isinstance(data, str | os.PathLike) else decided

    def apply_to_file(
        self,
        data: PathLike,
        output: PathLike,
        *,
        column: str = "decision",
        probabilities: bool = False,
        calibrated: bool = False,
        reasons: bool = False,
        accept: Collection[str] = (),
    ) -> None:
        """Like `apply`, from a file or folder to a new file, a batch at a time."""
        from fairspec.repair.added_columns import Wanted, extended
        from fairspec.sources.outputs import refuse_bad_target, write_rows

        phrases = Reasons.of(self.file).phrases if reasons else []
        refuse_bad_target(Path(output), [column, *self.file.labels, *phrases])
        source = self._open(data)
        refuse_overwrite(Path(output), [Path(data), *source.files])
        decided = extended(self.file, source, Wanted(column, probabilities, calibrated, reasons), _guards(accept))
        write_rows(decided, Path(output), source)

    def _open(self, data: Any) -> SqlSource:
        return open_source(
            data, [*columns_read(self.file), *filter(None, [self.file.id])], self.file.sheet, self.file.header
        )


def _guards(accept: Collection[str]) -> Collection[str]:
    names = [accept] if isinstance(accept, str) else accept
    for name in names:
        if name not in REPAIR_GUARDS:
            raise error("bad-value", f"a repair has no guard named `{name}`", hint=suggest(name, REPAIR_GUARDS))
    return names
