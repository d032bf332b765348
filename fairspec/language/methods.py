"""The repair method of a policy. Loading one takes time, so only a method that the policy names is checked."""

from __future__ import annotations

from typing import TYPE_CHECKING

from fairspec import registry
from fairspec.diagnostics import Diagnostic, InputError, error
from fairspec.language.schema import validate
from fairspec.language.settings import RepairSettings
from fairspec.language.words import span_of

if TYPE_CHECKING:
    from fairspec.methods.postprocessors import Arguments, PostProcessor


def load_method(settings: RepairSettings) -> tuple[type[PostProcessor], Arguments]:
    """Return the post-processor and its arguments, or raise `InputError` if it cannot take these settings."""
    name = settings.method
    kind: type[PostProcessor] = registry.find("postprocessors", name)()
    if settings.sees is not None and not kind.any_inputs:
        message = f"the method `{name}` decides by the audited groups, so it goes with no `sees`"
        raise error("bad-value", message, span_of(name), "leave `method` out, to get a table of points")
    return kind, validate(kind.parameters, settings.arguments, f"the method `{name}`", span_of(name))


def method_faults(settings: RepairSettings) -> tuple[Diagnostic, ...]:
    if "method" in settings.model_fields_set and settings.method in registry.supplied("postprocessors"):
        try:
            load_method(settings)
        except InputError as fault:
            return fault.diagnostics
    return ()
