"""`wording { ... }`: the words that a report uses in place of a policy's names. They change no verdict."""

from collections.abc import Mapping
from typing import Self

from pydantic import Field, model_validator

from fairspec.core.text import fold
from fairspec.language.schema import Block, Flag, Name, Texts
from fairspec.language.words import Word

_SINGULAR_AND_PLURAL = ("person", "people"), ("row", "rows"), ("event", "events")


class Wording(Block):
    """What is None, or is in no map, is left to the report."""

    title: Name | None = None
    person: Name | None = None
    people: Name | None = None
    row: Name | None = None
    rows: Name | None = None
    event: Name | None = None
    events: Name | None = None
    rules: Texts = Field(default_factory=dict)
    statistics: Texts = Field(default_factory=dict)
    labels: Texts = Field(default_factory=dict)
    columns: Texts = Field(default_factory=dict)
    units: Texts = Field(default_factory=dict)
    ratios_as_gaps: Flag = False

    @model_validator(mode="after")
    def _has_each_noun_in_both_numbers(self) -> Self:
        for singular, plural in _SINGULAR_AND_PLURAL:
            if (getattr(self, singular) is None) != (getattr(self, plural) is None):
                raise ValueError(f"`{singular}` and `{plural}` go together: give the singular and the plural")
        return self

    def rule(self, name: str) -> str | None:
        return _words_for(name, self.rules)

    def statistic(self, criterion_name: str) -> str | None:
        return _words_for(criterion_name, self.statistics)

    def label(self, name: str) -> str | None:
        return _words_for(name, self.labels)

    def column(self, name: str) -> str | None:
        """The words for a column or a group."""
        return _words_for(name, self.columns)

    def over(self, imported: Self) -> Self:
        """Return the imported wording, with each of these entries in place of its own."""
        entries = {key: getattr(self, key) for key in self.model_fields_set}
        for key, own in entries.items():
            if isinstance(own, dict):
                kept = {name: text for name, text in getattr(imported, key).items() if not _words_for(name, own)}
                entries[key] = kept | own
        return imported.model_copy(update=entries)


def _words_for(name: str, texts: Mapping[Word, Word]) -> str | None:
    return next((str(text) for known, text in texts.items() if fold(known) == fold(name)), None)
