"""The language server, through a real client. `‸` marks the cursor in a text."""

import json
import subprocess
import sys

import pytest
import pytest_asyncio
from lsprotocol import types
from pytest_lsp import ClientServerConfig, client_capabilities

from support import run, write

pytestmark = pytest.mark.asyncio(loop_scope="module")

COMPANY = "fairspec 1\ngroup sex { values = [f, m] }  # `as` recorded\nrequire parity: selection_gap <= 5% across sex\n"
MODEL = 'fairspec 1\nimport "company.fair"\ndata { path = "d.csv", prediction = z }\n'


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def client():
    client = await ClientServerConfig([sys.executable, "-m", "fairspec", "lsp"]).start()
    await client.initialize_session(types.InitializeParams(client_capabilities("visual-studio-code")))
    yield client
    await client.shutdown_session()
    await client.stop()


class Editor:
    def __init__(self, client):
        self.client, self.texts = client, {}

    async def open(self, text, name="a model.fair", uri=None):
        """Open or change a document, with nothing on disk, and return its diagnostics."""
        lines = text.partition("‸")[0].split("\n")
        self.position = types.Position(len(lines) - 1, len(lines[-1].encode("utf-16-le")) // 2)
        self.uri = uri or write("_", "").absolute().with_name(name).as_uri()
        self.id, self.text = types.TextDocumentIdentifier(self.uri), text.replace("‸", "")
        if self.uri in self.texts:
            document = types.VersionedTextDocumentIdentifier(2, self.uri)
            change = types.TextDocumentContentChangeWholeDocument(self.text)
            self.client.text_document_did_change(types.DidChangeTextDocumentParams(document, [change]))
        else:
            document = types.TextDocumentItem(self.uri, "fair", 1, self.text)
            self.client.text_document_did_open(types.DidOpenTextDocumentParams(document))
        self.texts[self.uri] = self.text
        await self.outline()  # answered after the diagnostics are published
        return self.client.diagnostics[self.uri]

    async def outline(self):
        return await self.client.text_document_document_symbol_async(types.DocumentSymbolParams(self.id))

    async def hover(self):
        return await self.client.text_document_hover_async(types.HoverParams(self.id, self.position))

    async def definition(self):
        return await self.client.text_document_definition_async(types.DefinitionParams(self.id, self.position))

    async def completions(self):
        items = await self.client.text_document_completion_async(types.CompletionParams(self.id, self.position))
        return {item.label: item.text_edit for item in items}

    async def fixes(self):
        here = types.Range(self.position, self.position)
        params = types.CodeActionParams(self.id, here, types.CodeActionContext([]))
        actions = await self.client.text_document_code_action_async(params)
        return [self.edited(*action.edit.changes[self.uri]) for action in actions]

    async def formatting(self):
        params = types.DocumentFormattingParams(self.id, types.FormattingOptions(2, True))
        return await self.client.text_document_formatting_async(params)

    def _around(self, stretch):
        """Split the text at a range, counting in UTF-16 as an editor does."""
        lines = [f"{line}\n".encode("utf-16-le") for line in self.text.split("\n")]
        start, end = (len(b"".join(lines[: at.line])) + 2 * at.character for at in (stretch.start, stretch.end))
        units = self.text.encode("utf-16-le")
        return [part.decode("utf-16-le") for part in (units[:start], units[start:end], units[end:])]

    def at(self, stretch):
        return self._around(stretch)[1]

    def edited(self, edit):
        before, _, after = self._around(edit.range)
        return before + edit.new_text + after

    def close(self, uri):
        del self.texts[uri]
        self.client.text_document_did_close(types.DidCloseTextDocumentParams(types.TextDocumentIdentifier(uri)))


@pytest_asyncio.fixture(loop_scope="module")
async def editor(client):
    write("company.fair", COMPANY)
    write("d.csv", "sex,z,home region\nf,1,north\n")
    editor = Editor(client)
    yield editor
    for uri in list(editor.texts):
        editor.close(uri)
    assert not client.messages  # where the server reports a fault of its own


async def test_diagnostics_follow_the_typing_and_count_in_utf_16(editor):
    rule = 'warn w: selection_gap(label = "🙂é𝒳") <= 5% across sexx'
    (found,) = await editor.open(f"{MODEL}# a form feed \f is no line break\n{rule}")
    assert (found.code, editor.at(found.range)) == ("unknown-group", "sexx")
    assert found.message == "no group is named `sexx`\nhint: did you mean `sex`?"
    assert not await editor.open(MODEL + rule[:-1])


async def test_an_unsaved_mistake_in_an_import_is_shown_at_the_import_until_it_is_closed(editor):
    await editor.open(COMPANY.replace("_gap", "_gp"), "company.fair")
    company = editor.uri
    (found,) = await editor.open(MODEL)
    assert (editor.at(found.range), found.related_information[0].location.uri) == ('"company.fair"', company)
    editor.close(company)
    await editor.outline()
    assert not editor.client.diagnostics[editor.uri]


@pytest.mark.parametrize(
    ("text", "code"), [("", "no-rule"), ("fairspec 1\nrequire", "syntax"), ("#" * 300_000, "too-large")], ids=len
)
async def test_every_request_is_answered_for_any_text(editor, text, code):
    assert [found.code for found in await editor.open(text + "‸", uri="untitled:Untitled-1")] == [code]
    editor.position = types.Position(99, 99)
    assert (await editor.hover(), await editor.definition(), await editor.fixes()) == (None, None, [])
    assert "sex" not in await editor.completions()


async def test_a_column_is_completed_from_the_header_and_quoted(editor):
    await editor.open(MODEL + 'warn w: selection_gap(label = "🙂") <= 5% across sex where ho‸')
    assert editor.edited((await editor.completions())["home region"]).endswith('sex where "home region"')
    write("d.csv", "sex,z,town\nf,1,north\n")
    assert {"town", "home region"} & set(await editor.completions()) == {"town"}


async def test_hover_gives_a_criterions_meaning_even_in_a_faulty_rule(editor):
    await editor.open(MODEL + "require r: d‸cp <= 5")
    hover = await editor.hover()
    assert editor.at(hover.range) == "dcp"
    assert all(words in hover.contents.value for words in ("treated differently", "`<=`", "`tolerance`"))


async def test_hover_gives_a_groups_declaration_as_code(editor):
    await editor.open(MODEL + "protect Se‸x")
    assert (await editor.hover()).contents.value == f"````fair\n{COMPANY.splitlines()[1]}\n````"


@pytest.mark.parametrize(
    ("text", "file", "place"),
    [
        ('warn w: selection_gap(label = "🙂🙂🙂🙂") <= 5% across ‸sex', "company.fair", (1, 6)),
        ("report w: selection_gap across age where sex‸ == f\ngroup age", "company.fair", (1, 6)),
        ("waiver par‸ity { limit = 9% }", "company.fair", (2, 8)),
        ('import "./comp‸any.fair"', "company.fair", (0, 0)),
        ('import "pack:us-four‸-fifths-1978"', "us-four-fifths-1978.fair", (0, 0)),
        ('labels = ["🙂", yes]\nfavourable = y‸es', "a%20model.fair", (3, 16)),
    ],
)
async def test_a_name_leads_to_its_declaration(editor, text, file, place):
    await editor.open(MODEL + text)
    found = await editor.definition()
    assert (found.uri.rpartition("/")[2], (found.range.start.line, found.range.start.character)) == (file, place)


@pytest.mark.parametrize(
    ("text", "mended"),
    [
        ("warn w: selection_gp‸ <= 5% across sex", ["warn w: selection_gap <= 5% across sex"]),
        ("warn w: selection_gap <= 5‸ across sex", ["warn w: selection_gap <= 5% across sex"]),
        ("warn w: selection_gap <= 1‸ across sex", [f"warn w: selection_gap <= {n}% across sex" for n in (1, 100)]),
        ("report w: selection_gap acros‸ sex", ["report w: selection_gap across sex"]),
        ("report w: selection_gap\n  across race‸", ["group race\nreport w: selection_gap\n  across race"]),
        ('labels = ["🙂", "on hold"]\nfavourable = onhold‸', ['labels = ["🙂", "on hold"]\nfavourable = "on hold"']),
        ("group g {\n  column = home region‸\n}", ['group g {\n  column = "home region"\n}']),
        ('import "pack:us-four-fifths"‸', ['import "pack:us-four-fifths-1978"']),
        ("repair { bakend = highs }‸", ["repair { backend = highs }"]),
        ("repair { seed = 1, sed = 2 }‸", []),
        ("warn w: selection_gap across sex‸", []),
    ],
)
async def test_a_hint_becomes_a_fix_only_if_it_mends(editor, text, mended):
    assert await editor.open(MODEL + text)
    assert await editor.fixes() == [MODEL + text for text in mended]


async def test_formatting_is_that_of_fmt_and_spares_a_broken_text(editor):
    messy = "fairspec   1\ngroup g{values=[ '🙂',b ]}  # 🙂"
    run("fmt", path := write("p.fair", messy))
    await editor.open(messy)
    assert editor.edited(*await editor.formatting()) == path.read_text("utf-8") != messy
    await editor.open(messy + "\nrequire :")
    assert not await editor.formatting()


async def test_the_outline_has_the_files_own_declarations(editor):
    await editor.open(MODEL + "group age\nreport r: selection_gap across age")
    assert [(symbol.name, symbol.detail) for symbol in await editor.outline()] == [("age", "group"), ("r", "rule")]


async def test_hovering_over_a_guard_says_what_sets_it_off(editor):
    await editor.open("fairspec 1\ndata { prediction = z, accept = [one-‸decision] }\n")
    assert "the same decision" in (await editor.hover()).contents.value


@pytest.mark.parametrize(("methods", "code"), [(["initialize", "shutdown"], 0), (["initialize"], 1)])
async def test_the_exit_code_says_whether_a_shutdown_came_first(methods, code):
    requests = [{"id": at, "method": method, "params": None} for at, method in enumerate(methods)]
    requests[0]["params"] = {"capabilities": {}}
    bodies = [json.dumps({"jsonrpc": "2.0"} | message) for message in [*requests, {"method": "exit"}]]
    sent = "".join(f"Content-Length: {len(body)}\r\n\r\n{body}" for body in bodies).encode()
    assert subprocess.run([sys.executable, "-m", "fairspec", "lsp"], input=sent, capture_output=True).returncode == code
