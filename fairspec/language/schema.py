"""What every block is made of, and pydantic's errors as diagnostics."""

from collections.abc import Mapping
from fractions import Fraction
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, ConfigDict, PlainValidator, ValidationError

from fairspec.diagnostics import Diagnostic, InputError, Span, suggest
from fairspec.language.values import boolean, share, texts, whole, word, words
from fairspec.language.words import Word, span_of

Model = TypeVar("Model", bound=BaseModel)
_LONGEST_DAYS = 36_500

Name = Annotated[Word, PlainValidator(word)]
Names = Annotated[tuple[Word, ...], PlainValidator(words)]
Share = Annotated[Fraction, PlainValidator(share)]
Flag = Annotated[bool, PlainValidator(boolean)]
Texts = Annotated[dict[Word, Word], PlainValidator(texts)]
Days = Annotated[int, PlainValidator(whole(1, _LONGEST_DAYS))]


class Block(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True, arbitrary_types_allowed=True)


def validate(model: type[Model], entries: Mapping[Any, Any], what: str, span: Span | None) -> Model:
    """Build `model`, or raise an `InputError` that points at each faulty entry."""
    try:
        return model.model_validate({str(key): value for key, value in entries.items()})
    except ValidationError as fault:
        keys = {str(key): key for key in entries}
        found = []
        for detail in fault.errors():
            key = str(detail["loc"][0]) if detail["loc"] else ""
            at_key = span_of(keys.get(key)) or span
            if detail["type"] == "extra_forbidden":
                hint = suggest(key, model.model_fields)
                found.append(Diagnostic("unknown-key", f"{what} has no `{key}`", at_key, hint))
            elif detail["type"] == "missing":
                found.append(Diagnostic("missing-key", f"{what} needs `{key}`", span))
            elif detail["type"] != "default_factory_not_called":
                message = detail["msg"].removeprefix("Value error, ").replace("Input should", "this should")
                at_value = span_of(entries.get(key)) or at_key
                found.append(Diagnostic("bad-value", f"`{key}`: {message}" if key else message, at_value))
        raise InputError(*found) from None
