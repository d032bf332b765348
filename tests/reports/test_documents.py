"""The document model and its renderers."""

import html
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from fairspec.diagnostics import named
from fairspec.documents import html as html_renderer
from fairspec.documents import markdown
from fairspec.documents.model import Cell, Document, Paragraph, Section, Table, pieces


@given(st.lists(st.text("a `", min_size=1, max_size=6), min_size=1, max_size=3))
def test_any_name_comes_back_whole_from_a_sentence(names):
    sentence = f"Between {' and '.join(map(named, names))}."
    assert [piece for piece, is_name in pieces(sentence) if is_name] == names


@pytest.mark.parametrize("text", ["@octocat", "#12", "https://example.org/a", "www.example.org", ":smile:"])
def test_markdown_gives_github_nothing_to_make_a_mention_or_a_link_of(text):
    page = MarkdownIt().render(markdown.render(Document("Title", [Paragraph(f"Ask {text} today")])))
    assert f"<code>{text}</code>" in html.unescape(page)


def test_a_cut_table_keeps_its_failures_in_their_order():
    statuses = ["pass", "fail", "pass", "undecided", "fail", "pass"]
    table = Table("", ["Row", "Verdict"], [[str(at), Cell(status=status)] for at, status in enumerate(statuses)])
    assert [row[0] for row in table.cut(3).rows] == ["1", "3", "4"]
    assert "3 of 6 rows" in table.cut(3).note


def test_a_printed_table_repeats_the_title_of_its_section_on_each_page():
    section = Section("Impact ratio by race", [Table("By month", ["Month"], [["2026-01"]])])
    head = re.search("<thead>.*</thead>", html_renderer.render(Document("Title", [section])), re.DOTALL)[0]
    assert "Impact ratio by race" in head
    assert "By month" in head
