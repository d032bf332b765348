"""The columns of a policy's data, also while its `data` block is half written."""

import contextlib
from dataclasses import replace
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
        entries = {key: str(value) for key, value in data if isinstance(value, str)}
        joined = [str(join.table) for join in data.join]
    else:
        entries, joined = _entries(text), []
        policy = replace(policy, folder=policy.files[0].path.parent.absolute())
    if data and data.columns:
        return data.columns
    if "path" not in entries or "connection" in entries:
        return ()
    path = policy.locate(entries["path"])
    if "table" in entries:
        places: list[tuple[Path, str | None]] = [(path, table) for table in (entries["table"], *joined)]
    else:
        places = [(path, None), *((policy.locate(file), None) for file in joined)]
    try:
        headers = [_header(file.absolute(), table, entries.get("sheet"), _changed_ns(file)) for file, table in places]
    except InputError:
        return ()
    return tuple(name for header in headers for name in header)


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
def _header(path: Path, table: str | None, sheet: str | None, changed_ns: int | None) -> tuple[str, ...]:
    # The table engine loads only once a column is asked for.
    from fairspec.sdk.sources import Request
    from fairspec.sources import open_source
    from fairspec.sources.tables import open_file_tables

    source = open_file_tables(Request(path, str(path)), table, []) if table else open_source(path, sheet=sheet)
    with contextlib.closing(source):
        return tuple(name for name in source.columns if name.strip())
