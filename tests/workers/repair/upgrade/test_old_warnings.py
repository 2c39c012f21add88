"""Only the older release's warnings lead to these successors."""

import pytest

from tests.fixtures.package_index import LEAN, PackageIndex
from tests.repos import make_repo

NEW = """
def enclose(text, *, fill="", edge=""):
    return f"[{text}{fill}]"
class Box:
    def total(self, *, start=0):
        return start + 1
    def other(self): pass
"""
OLD = """
from warnings import warn
def pad(text, *, filler="", cache=None):
    warn("pad() is deprecated. Use enclose() instead.", DeprecationWarning, stacklevel=2)
    warn("Pass fill in place of filler", FutureWarning)
    warn("The cache argument has no effect.", DeprecationWarning)
    return f"[{text}{filler}]"
class Box:
    def size(self, *, base=0):
        warn("Deprecated; use `Box.total`", DeprecationWarning, stacklevel=2)
        warn("'base' was renamed to 'start'", DeprecationWarning)
        return base + 1
"""
SHOP = """
import padlib

def label(name):
    text = padlib.pad(name, filler=".", cache=True)
    return text * padlib.Box().size(base=1)
"""
TEST = "from shop import label\n\ndef test_label():\n    assert label('a') == '[a.][a.]'\n"


@pytest.mark.full
def test_a_function_a_method_and_keywords_follow_the_warnings(repair_bot, tmp_path, monkeypatch):
    index = PackageIndex(tmp_path, monkeypatch)
    index.publish("padlib", "1.0", OLD)
    index.publish("padlib", "2.0", NEW, install=True)
    hidden = "[pytest]\nfilterwarnings = ignore\n"
    files = {"shop.py": SHOP, "test_shop.py": TEST, "pytest.ini": hidden}
    repo = make_repo(tmp_path / "shop", files | {".repair-bot.toml": LEAN})
    given = ("test_shop.py", "--repo", repo, "--python", index.python, "--json")
    result = repair_bot("fix", *given, "--try-versions").json
    assert result["outcome"] == "fixed", result["body"]
    assert result["culprit_package"] == {"name": "padlib", "good": "1.0", "bad": "2.0"}
    assert 'padlib.enclose(name, fill=".")' in result["diff"]
    assert "padlib.Box().total(start=1)" in result["diff"]
    assert any("no longer passes on `padlib` 1.0" in doubt for doubt in result["doubts"])
