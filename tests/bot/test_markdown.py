import re
from html.parser import HTMLParser

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from bot import markdown

PIECES = [
    *("@bob", "fixes #1", "Closes o/r#2", "resolve https://h/o/r/issues/3", "GH-4", "/bot run"),
    *("<b>", "<!--", "&amp;", "![a](http://h)", "[a]: b", "# ", "- ", "**", "_", "~~", "|", "\\"),
    *("`", "```", "~~~", "\n", "\r", "\n\n", " ", "    ", "a", "\x1b[2J", "\u202e", "1. ", "> "),
]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=14).map("".join)


class Page(HTMLParser):
    """What a reader of some Markdown gets: its tags, its code and its other words."""

    def __init__(self, document):
        super().__init__()
        self.tags, self.words, self.code, self._in_code = [], "", "", False
        self.feed(MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(document))

    def handle_starttag(self, tag, _attributes):
        self.tags.append(tag)
        self._in_code = tag == "code"

    def handle_endtag(self, _tag):
        self._in_code = False

    def handle_data(self, data):
        if self._in_code:
            self.code += data
        else:
            self.words += data


def assert_inert(document):
    assert not re.search(r"(?<![a-zA-Z0-9])@\w|#\d|\bGH-\d|/issues/\d", Page(document).words)
    assert not re.search(r"(?im)\b(fixes #1|closes o/r#2|resolve https:)|^\s*/bot\s", document)
    assert not re.search("[\x1b\r\u202e]", document)


@given(TEXTS)
def test_text_shows_as_it_is_written(value):
    document = f"Start {markdown.text(value)} end"
    page = Page(document)
    assert page.tags == ["p"]
    shown = page.words.replace("\u200b", "").split()
    assert shown == ["Start", *markdown.printable(value).split(), "end"]
    assert_inert(document)


@given(TEXTS)
def test_prose_gives_only_text_and_code_even_at_the_start_of_a_line(value):
    document = f"{markdown.prose(value)} end"
    assert set(Page(document).tags) <= {"p", "code"}
    assert_inert(document)


@given(TEXTS)
def test_code_stays_in_its_span(value):
    document = f"Start {markdown.code(value)} end"
    assert (Page(document).tags, Page(document).words.split()) == (["p", "code"], ["Start", "end"])
    assert_inert(document)


@given(TEXTS)
def test_nothing_leaves_a_fence(value):
    document = f"{markdown.fence(value)}\n\nend"
    assert (Page(document).tags, Page(document).words.strip()) == (["pre", "code", "p"], "end")
    assert_inert(document)


@given(TEXTS, st.sampled_from([markdown.cell, markdown.code_cell]))
def test_nothing_leaves_a_cell(value, escape):
    document = f"| a | b |\n|-|-|\n| {escape(value)} | end |"
    assert Page(document).words.split()[-1] == "end"
    assert set(Page(document).tags) <= {"table", "thead", "tbody", "tr", "th", "td", "code"}
    assert_inert(document)


@given(st.lists(TEXTS, max_size=8), st.integers(60, 300))
def test_a_cut_document_fits_and_leaves_no_fence_open(values, limit):
    document = markdown.fit("\n\n".join(map(markdown.fence, values)), limit)
    assert len(document.encode()) <= limit
    assert Page(f"{document}\n\nend").words.strip().endswith("end")


def test_code_that_is_harmless_can_be_copied_exactly():
    line = "@cache\n/usr/bin/python -m pytest 'a.py::t[#1]'"
    assert Page(markdown.fence(line)).code == f"{line}\n"


@pytest.mark.parametrize("escape", [markdown.plain, markdown.prose, markdown.code, markdown.fence])
def test_secrets_are_taken_out(escape, monkeypatch):
    monkeypatch.setenv("HUB_TOKEN", "s3cr*t_value")
    assert "s3cr" not in escape("refused: s3cr*t_value")


def test_only_web_addresses_become_links():
    assert markdown.link("a", "javascript:alert(1)") == "a"
    assert markdown.link("a]", "https://h/a) <b>") == r"[a\]](https://h/a%29%20%3Cb%3E)"
