"""What every result has in Python: it prints, displays in a notebook, becomes a frame and saves itself."""

import json
import os
from abc import ABC, abstractmethod
from pathlib import Path
from textwrap import shorten
from typing import TYPE_CHECKING, Any

from fairspec.core.files import save_text
from fairspec.diagnostics import error, listing, printable

if TYPE_CHECKING:
    import pandas as pd

    from fairspec.documents.model import Document

_SUFFIXES = (".html", ".md", ".txt", ".json")
_LONGEST_REPR = 240  # pytest cuts the middle out of a longer one


class Result(ABC):
    """`print` shows a result as the command does, and a notebook shows it as a page."""

    @abstractmethod
    def document(self) -> "Document":
        """Return the result's page, before it is given a format."""

    @abstractmethod
    def records(self) -> list[dict[str, Any]]:
        """Return the rows of `to_frame`, as plain values."""

    @abstractmethod
    def to_dict(self) -> dict[str, Any]:
        """Return the result in JSON's own types."""

    def to_frame(self) -> "pd.DataFrame":
        """Return the result's main table as a pandas frame. For another library, use `records`."""
        import pandas as pd

        return pd.DataFrame(self.records())

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the result in the format that the path's suffix names: .html, .md, .txt or .json."""
        save_text(Path(path), self._as(Path(path).suffix.lower()))

    def _as(self, suffix: str) -> str:
        from fairspec.documents import html, markdown, text

        match suffix:
            case ".html":
                return html.render(self.document())
            case ".md":
                return markdown.render(self.document())
            case ".txt":
                return text.render(self.document(), whole=True)
            case ".json":
                return json.dumps(self.to_dict(), indent=2, allow_nan=False) + "\n"
        raise error("usage", "the file's suffix names no format", hint=f"the suffixes are {listing(_SUFFIXES)}")

    def __str__(self) -> str:
        from fairspec.documents import text

        return text.render(self.document()).rstrip("\n")

    def __repr__(self) -> str:
        """One line, which is what pytest shows of a failing `assert`."""
        document = self.document()
        status = f" {document.status.upper()}" if document.status else ""
        opening = document.opening[0].text if document.summary else document.title
        line = printable(f"{type(self).__name__}{status}: {opening}")
        return f"<{shorten(line, _LONGEST_REPR - len('<>'), placeholder=' …')}>"

    def _repr_html_(self) -> str:
        from fairspec.documents import html

        return html.fragment(self.document())
