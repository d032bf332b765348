"""JSON Lines. Text stays text, whatever it looks like, and a long number keeps its digits.

Values are looked up by JSON pointer, because DuckDB's own columns rename a key that is empty or that differs from
another only in letter case.
"""

import codecs
import json
import shutil
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from fairspec.core.files import ScratchFile
from fairspec.diagnostics import error
from fairspec.sdk.sources import Request
from fairspec.sources.duck import DuckSource, connect, exactly, literal, reading

_SCALARS = {"BOOLEAN": "BOOLEAN", "DOUBLE": "DOUBLE", "VARCHAR": "VARCHAR", "NULL": "VARCHAR"}
_SCALARS |= dict.fromkeys(["BIGINT", "UBIGINT", "HUGEINT"], "BIGINT")
_FIRST_INEXACT = {"DOUBLE": 2**53, "BIGINT": 2**63}


class JsonLinesSource(DuckSource):
    """`structures` gives each key's type, in the form that `from_json` takes."""

    def __init__(self, request: Request, path: Path, structures: Mapping[str, Any]) -> None:
        super().__init__(request, list(structures), connect())
        self.path = path
        self.structures = list(structures.values())

    def bound(self, sql: str, columns: Collection[int]) -> str:
        used = sorted(columns) or [0]  # one at least, so that there are rows
        pointers = ", ".join(literal(_pointer(self.header[at])) for at in used)
        texts = f"SELECT json_extract_string(json, [{pointers}]) AS texts FROM {_lines(self.path)}"
        values = [f"{_typed(f'texts[{place}]', self.structures[at])} AS c{at}" for place, at in enumerate(used, 1)]
        return f"WITH source AS NOT MATERIALIZED (SELECT {', '.join(values)} FROM ({texts})) {sql}"


def open_json_lines(request: Request) -> JsonLinesSource:
    copy = _unmarked(request.data)
    path = copy.path if copy else request.data
    if path.stat().st_size == 0:  # it has no rows, and so lacks no column
        if not request.wanted:
            raise error("no-rows", f"{request.name} is empty")
        return JsonLinesSource(request, path, dict.fromkeys(request.wanted, "VARCHAR"))
    structures = {key: _kept(found) or "VARCHAR" for key, found in _structure(path, request.name).items()}
    as_text = dict.fromkeys(_too_long(request, path, structures), "VARCHAR")
    source = JsonLinesSource(request, path, structures | as_text)
    source.copies = (copy,) if copy else ()
    return source


def _lines(path: Path) -> str:
    return f"read_ndjson_objects({exactly(path)}, hive_partitioning = false)"


def _pointer(key: str) -> str:
    return "/" + key.replace("~", "~0").replace("/", "~1")


def _typed(text: str, structure: Any) -> str:
    if isinstance(structure, str):
        return f"CAST({text} AS {structure})"
    return f"from_json({text}, {literal(json.dumps(structure))})"


def _structure(path: Path, name: str) -> dict[str, Any]:
    """Return the keys and types of all the lines together. The keys are in the order of the fullest line."""
    sql = f"""
        SELECT
            json_structure(to_json(list(example ORDER BY length(shape) DESC, shape)))->0,
            bool_or(list_unique(keys) < len(keys))
        FROM (
            SELECT json_structure(json) AS shape, json_keys(json) AS keys, any_value(json) AS example
            FROM {_lines(path)} GROUP BY shape, keys
        )"""
    with reading(name):
        ((text, repeats_a_key),) = connect().execute(sql).fetchall()
    if repeats_a_key:
        raise error("unreadable", f"cannot read {name}: one of its objects has the same key twice")
    structure = json.loads(text or "null")
    if not (structure and isinstance(structure, dict)):
        raise error("unreadable", f"cannot read {name}: it does not have one JSON object on each line")
    return structure


def _unmarked(path: Path) -> ScratchFile | None:
    """Return a copy in plain UTF-8 of a file that starts with a byte-order mark."""
    with path.open("rb") as file:
        start = file.read(3)
    if not start.startswith((codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return None
    copy, encoding = ScratchFile(".jsonl"), "utf_8_sig" if start == codecs.BOM_UTF8 else "utf_16"
    with path.open(encoding=encoding) as old, copy.path.open("w", encoding="utf_8") as new:
        shutil.copyfileobj(old, new)
    return copy


def _kept(structure: Any) -> Any:
    """Return a structure that changes no value of this one; or None, if only the JSON itself keeps them all."""
    if isinstance(structure, list):
        item = _kept(structure[0])
        return item and [item]
    if isinstance(structure, dict):
        fields = {key: _kept(value) for key, value in structure.items()}
        distinct_keys = {key.lower() for key in fields if key}
        return fields if fields and all(fields.values()) and len(distinct_keys) == len(fields) else None
    return _SCALARS.get(structure)


def _too_long(request: Request, path: Path, structures: Mapping[str, Any]) -> list[str]:
    """Return the keys of numbers among which some whole number is too long for their type."""
    limits = {key: _FIRST_INEXACT[kind] for key, kind in structures.items() if kind in ("DOUBLE", "BIGINT")}
    if not limits:
        return []
    tests = [f"bool_or(isfinite(c{at}) AND abs(c{at}) >= {limit})" for at, limit in enumerate(limits.values())]
    as_floats = JsonLinesSource(request, path, dict.fromkeys(limits, "DOUBLE"))
    (found,) = as_floats.fetch(f"SELECT {', '.join(tests)} FROM source", as_floats.every)
    return [key for key, is_long in zip(limits, found) if is_long]
