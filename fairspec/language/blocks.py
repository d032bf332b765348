"""The keys that each statement's block takes."""

from dataclasses import replace

from pydantic import BaseModel

from fairspec.diagnostics import Diagnostic
from fairspec.language import settings
from fairspec.language.wording import Wording

BLOCKS: dict[str, type[BaseModel]] = {
    "data": settings.Data,
    "evidence": settings.Evidence,
    "repair": settings.RepairSettings,
    "alternatives": settings.AlternativesSettings,
    "waivers": settings.WaiverLimits,
    "group": settings.Group,
    "column": settings.ColumnEntry,
    "candidate": settings.Candidate,
    "waiver": settings.WaiverTerms,
    "wording": Wording,
}
_SETTINGS = ("labels", "favourable", "utility")
_NAMED = ("group", "column", "candidate", "waiver")


def keys_of(model: type[BaseModel]) -> list[str]:
    """Return the fields of a block, a criterion or a method's parameters that a policy can write."""
    fields = model.model_fields.items()
    return [key for key, field in fields if field.annotation is not type(None) and key != "arguments"]


def home_of(key: str) -> str | None:
    """Return how a statement opens whose block takes this key."""
    block = next((block for block, model in BLOCKS.items() if key in keys_of(model)), None)
    return f"{block} NAME" if block in _NAMED else block


def with_home(fault: Diagnostic) -> Diagnostic:
    """If the fault is a key that belongs somewhere else, say where."""
    if fault.code != "unknown-key" or not (span := fault.span):
        return fault
    key = span.text[span.column - 1 :][: span.length]
    if key in _SETTINGS:
        return replace(fault, hint=f"`{key}` is a statement of its own, outside any block")
    is_typo = (fault.hint or "").startswith("did")
    return replace(fault, hint=f"`{key}` belongs in `{home}`") if not is_typo and (home := home_of(key)) else fault
