import pytest

from fixers.registry import installed, is_built_in
from scripts.fixer_pages import PAGES, page


@pytest.mark.parametrize("entry", list(filter(is_built_in, installed())), ids=lambda e: e.name)
def test_the_fixers_page_is_current(entry):
    written = (PAGES / f"{entry.name}.md").read_text("utf-8")
    assert written == page(entry), f"run: python scripts/fixer_pages.py {entry.name}"
