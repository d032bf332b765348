"""Numbers as a report words them."""

from fairspec.core.wording import figure, named, number, people, percent, roughly

__all__ = ["figure", "named", "number", "people", "percent", "roughly"]
