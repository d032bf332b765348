"""An open document with its analysis, and its places as the protocol counts them."""

from functools import cached_property
from pathlib import Path

from lsprotocol import types
from pygls.uris import to_fs_path
from pygls.workspace import Workspace

from fairspec.diagnostics import Span
from fairspec.language.analysis import Analysis
from fairspec.language.files import read_file
from fairspec.language.loader import analyse
from fairspec.language.parser import lines_of


class OpenPolicy:
    """The texts that the editor holds stand in for the files on disk, imports included."""

    def __init__(self, workspace: Workspace, uri: str) -> None:
        self.uri = uri
        self.codec = workspace.position_codec
        self.path = _path(uri, workspace)
        self.name = str(self.path)
        self.text = workspace.get_text_document(uri).source
        self.open = {_path(other.uri, workspace): other.source for other in list(workspace.text_documents.values())}

    @cached_property
    def analysis(self) -> Analysis:
        return self.analyse(self.text)

    def analyse(self, text: str) -> Analysis:
        """Analyse the document as if it held this text."""
        texts = self.open | {self.path: text}
        return analyse(
            self.path, lambda path: texts[path].encode(errors="replace") if path in texts else read_file(path)
        )

    def place(self, position: types.Position) -> tuple[int, int]:
        """Return a line and a column as a `Span` counts them: from 1, and in whole characters."""
        lines = lines_of(self.text)
        number = min(position.line, len(lines) - 1)
        # A position past the end of a line means its end.
        units = min(position.character, self.codec.client_num_units(lines[number]))
        found = self.codec.position_from_client_units([lines[number]], types.Position(0, units))
        return number + 1, found.character + 1

    def range(self, span: Span) -> types.Range:
        start = span.column - 1
        first, last = (self.codec.client_num_units(span.text[:end]) for end in (start, start + span.length))
        return types.Range(types.Position(span.line - 1, first), types.Position(span.line - 1, last))

    def whole(self) -> types.Range:
        lines = lines_of(self.text)
        end = types.Position(len(lines) - 1, self.codec.client_num_units(lines[-1]))
        return types.Range(types.Position(0, 0), end)

    def location(self, span: Span) -> types.Location | None:
        """Return None for a file that could not be read."""
        paths = {file.name: file.path for file in self.analysis.policy.files}
        if span.file not in paths:
            return None
        uri = self.uri if span.file == self.name else paths[span.file].absolute().as_uri()
        return types.Location(uri, self.range(span))


def _path(uri: str, workspace: Workspace) -> Path:
    """A text that was never saved lies in the workspace's folder, so that its imports and its data are found."""
    if uri.startswith("file:") and (path := to_fs_path(uri)):
        return Path(path)
    return Path(workspace.root_path or Path.cwd()) / f"<{uri.rpartition('/')[2]}>"
