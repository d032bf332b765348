"""Each request of the protocol, answered from a document's analysis."""

import threading
from importlib.metadata import version
from typing import Any

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from fairspec.diagnostics import Diagnostic, InputError, Span, printable
from fairspec.language.analysis import Symbol
from fairspec.language.formatter import format_policy
from fairspec.lsp.completion import complete
from fairspec.lsp.descriptions import describe
from fairspec.lsp.documents import OpenPolicy
from fairspec.lsp.fixes import fixes

# pygls applies partial changes by Python's lines, which also end at a form feed; the protocol's do not.
server = LanguageServer("fairspec", version("fairspec-dsl"), types.TextDocumentSyncKind.Full)

_COMPLETION_KINDS = {
    "keyword": types.CompletionItemKind.Keyword,
    "key": types.CompletionItemKind.Property,
    "criterion": types.CompletionItemKind.Function,
    "group": types.CompletionItemKind.Class,
    "column": types.CompletionItemKind.Field,
    "file": types.CompletionItemKind.File,
}
_SYMBOL_KINDS = {"rule": types.SymbolKind.Function, "group": types.SymbolKind.Class, "column": types.SymbolKind.Field}


def serve() -> bool:
    """Answer on standard input and output until the editor leaves. Return whether it asked for a shutdown first."""
    asked = threading.Event()
    server.feature(types.SHUTDOWN)(lambda _: asked.set())
    server.start_io()
    return asked.is_set()


@server.feature(types.TEXT_DOCUMENT_DID_OPEN)
@server.feature(types.TEXT_DOCUMENT_DID_CHANGE)
@server.feature(types.TEXT_DOCUMENT_DID_SAVE)
@server.feature(types.WORKSPACE_DID_CHANGE_WATCHED_FILES)
def _publish(_: Any) -> None:
    """A change to one file can break or mend each file that imports it."""
    for opened in list(server.workspace.text_documents.values()):
        document = OpenPolicy(server.workspace, opened.uri)
        found = [_shown(document, fault) for fault in document.analysis.remarks]
        server.text_document_publish_diagnostics(types.PublishDiagnosticsParams(opened.uri, found, opened.version))


@server.feature(types.TEXT_DOCUMENT_DID_CLOSE)
def _close(params: types.DidCloseTextDocumentParams) -> None:
    server.text_document_publish_diagnostics(types.PublishDiagnosticsParams(params.text_document.uri, []))
    _publish(params)


def _shown(document: OpenPolicy, fault: Diagnostic) -> types.Diagnostic:
    """A fault in an imported file is shown at the import."""
    span, message, related = fault.span, fault.message, None
    if span and span.file != document.name:
        location = document.location(span)
        related = [types.DiagnosticRelatedInformation(location, printable(message))] if location else None
        span, message = document.analysis.entry_of(span.file), f"{span}: {message}"
    # A file of shared declarations needs no rule, and only its importers show that it is one.
    is_mild = fault.code == "no-rule" or fault in document.analysis.warnings
    return types.Diagnostic(
        range=document.range(span or Span(document.name, 1, 1, 0)),
        message="\n".join(map(printable, [message, f"hint: {fault.hint}"] if fault.hint else [message])),
        severity=types.DiagnosticSeverity.Warning if is_mild else types.DiagnosticSeverity.Error,
        code=fault.code,
        source="fairspec",
        related_information=related,
    )


@server.feature(types.TEXT_DOCUMENT_COMPLETION, types.CompletionOptions(trigger_characters=[":", "=", '"', "[", "("]))
@server.thread()  # reading a header can take a while
def _complete(params: types.CompletionParams) -> list[types.CompletionItem]:
    document = OpenPolicy(server.workspace, params.text_document.uri)
    span, choices = complete(document.analysis, document.text, *document.place(params.position))
    return [
        types.CompletionItem(
            label=printable(choice.name),
            kind=_COMPLETION_KINDS.get(choice.kind, types.CompletionItemKind.Value),
            detail=choice.detail or choice.kind,
            filter_text=choice.text if span.text[span.column - 1 :].startswith('"') else choice.name,
            text_edit=types.TextEdit(document.range(span), choice.text),
        )
        for choice in choices
    ]


def _symbol_at(document: OpenPolicy, position: types.Position) -> tuple[Span, Symbol] | None:
    return document.analysis.symbol_at(document.name, *document.place(position))


@server.feature(types.TEXT_DOCUMENT_HOVER)
def _hover(params: types.HoverParams) -> types.Hover | None:
    document = OpenPolicy(server.workspace, params.text_document.uri)
    if (found := _symbol_at(document, params.position)) and (text := describe(found[1])):
        return types.Hover(types.MarkupContent(types.MarkupKind.Markdown, text), document.range(found[0]))
    return None


@server.feature(types.TEXT_DOCUMENT_DEFINITION)
def _define(params: types.DefinitionParams) -> types.Location | None:
    document = OpenPolicy(server.workspace, params.text_document.uri)
    found = _symbol_at(document, params.position)
    return document.location(found[1].span) if found and found[1].span else None


@server.feature(types.TEXT_DOCUMENT_DOCUMENT_SYMBOL)
def _outline(params: types.DocumentSymbolParams) -> list[types.DocumentSymbol]:
    document = OpenPolicy(server.workspace, params.text_document.uri)
    return [
        types.DocumentSymbol(
            name=printable(symbol.name),
            detail=symbol.kind,
            kind=_SYMBOL_KINDS.get(symbol.kind, types.SymbolKind.Constant),
            range=document.range(symbol.span),
            selection_range=document.range(symbol.span),
        )
        for symbol in document.analysis.symbols
        if symbol.span and symbol.span.file == document.name and symbol.name.strip()
    ]


@server.feature(types.TEXT_DOCUMENT_CODE_ACTION, types.CodeActionOptions([types.CodeActionKind.QuickFix]))
def _fix(params: types.CodeActionParams) -> list[types.CodeAction]:
    document = OpenPolicy(server.workspace, params.text_document.uri)
    lines = range(params.range.start.line + 1, params.range.end.line + 2)
    return [
        types.CodeAction(
            title=printable(fix.title),
            kind=types.CodeActionKind.QuickFix,
            diagnostics=[_shown(document, fault)],
            edit=types.WorkspaceEdit({document.uri: [types.TextEdit(document.range(fix.span), fix.text)]}),
        )
        for fault in document.analysis.remarks
        if fault.span and fault.span.file == document.name and fault.span.line in lines
        for fix in fixes(fault, document.analysis, document.text, document.analyse)
    ]


@server.feature(types.TEXT_DOCUMENT_FORMATTING)
def _format(params: types.DocumentFormattingParams) -> list[types.TextEdit]:
    """A text with a mistake of syntax is left as it is; its diagnostics say why."""
    document = OpenPolicy(server.workspace, params.text_document.uri)
    try:
        formatted = format_policy(document.text, document.name)
    except InputError:
        return []
    return [] if formatted == document.text else [types.TextEdit(document.whole(), formatted)]
