"""The columns of a policy's data, also while its `data` block is half written."""

import contextlib
from functools import lru_cache
from pathlib import Path

from lark import UnexpectedInput

from fairspec.diagnostics import InputError
from fairspec.language.analysis import Analysis
from fairspec.language.parser import lark, passages
from fairspec.language.words import unquote


def columns(analysis: Analysis, text: str) -> tuple[str, ...]:
    """Return none if the data cannot be read: a check says why. An editor opens no connection."""
    policy = analysis.policy
    if data := policy.data:
        if data.columns or data.connection or not data.path:
            return data.columns or ()
        path, sheet = policy.locate(data.path), data.sheet and str(data.sheet)
    else:
        entries = _entries(text)
        if "path" not in entries or "connection" in entries:
            return ()
        path, sheet = policy.files[0].path.parent / entries["path"].replace("\\", "/"), entries.get("sheet")
    try:
        return _header(path.absolute(), sheet, _changed_ns(path))
    except InputError:
        return ()


def _entries(text: str) -> dict[str, str]:
    """Return each `key = word` in the `data` block, whatever stands around them."""
    tokens = []
    for passage in passages(text, ""):
        if passage.lines[0].lstrip().startswith("data"):
            for line in passage.lines:
                with contextlib.suppress(UnexpectedInput):
                    for token in lark().lex(line):
                        tokens.append(token)  # those before a mistake are kept
    return {
        str(key): unquote(value) if value.type == "STRING" else str(value)
        for key, sign, value in zip(tokens, tokens[1:], tokens[2:])
        if sign == "="
    }


def _changed_ns(path: Path) -> int | None:
    """A pattern of files has no time of its own."""
    with contextlib.suppress(OSError, ValueError):
        return path.stat().st_mtime_ns
    return None


@lru_cache(maxsize=32)
def _header(path: Path, sheet: str | None, changed_ns: int | None) -> tuple[str, ...]:
    from fairspec.sources import open_source  # the table engine loads only once a column is asked for

    return tuple(name for name in open_source(path, sheet=sheet).columns if name.strip())
