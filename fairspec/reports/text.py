"""Tables for a terminal."""

from fairspec.documents.text import columns

__all__ = ["columns"]
