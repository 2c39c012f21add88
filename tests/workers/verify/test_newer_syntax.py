import pytest

from fixers.source import SourceFile
from tests.repos import make_repo
from tests.workers.verify.judging import judged, kinds, read
from workers.verify.replay.changes import CodeChange

BOX = """\
type Key = int


class Box[T: int]:
    def first[U](self, items, other: U):
        try:
            return t"{items[0]}", f"{other["a"]}"
        except KeyError, IndexError:
            raise ValueError from None
"""


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Key = int", "Key = str"),
        ("T: int", "T: str"),
        ("first[U]", "first[U = int]"),
        ("items[0]", "items[1]"),
        ('t"', 'f"'),
        ('"a"', '"b"'),
        ("KeyError, ", "OSError, "),
    ],
)
def test_a_change_within_newer_syntax_is_a_change(old, new):
    before, after = (SourceFile("box.py", text.encode()) for text in (BOX, BOX.replace(old, new)))
    assert not CodeChange.of(before, after).is_empty


@pytest.mark.parametrize(
    ("old", "new", "found"),
    [
        ("items, other", "items: list[T] | Key, other", set()),
        ("items[0]", "T, U", set()),
        ("items[0]", "itmes[0]", {("unresolved", "blocks")}),
        ("first[U]", "first[V]", {("unresolved", "blocks")}),
        ("T: int", "T: Missing", {("unresolved", "blocks")}),
        ("raise ValueError from None", "break", {("syntax", "blocks")}),
    ],
)
def test_names_and_syntax_are_checked(old, new, found):
    findings = kinds(read({"box.py": BOX}, {"box.py": BOX.replace(old, new)}))
    assert {one for one in findings if one[0] in ("unresolved", "syntax", "unparsed")} == found


def test_a_file_that_does_not_parse_is_named():
    (finding,) = read({"old.py": "print 'a'\n"}, {"old.py": "print 'b'\n"})
    assert (finding.check, finding.path) == ("unparsed", "old.py")
    assert "line 1" in finding.text


@pytest.mark.skipif("sys.version_info >= (3, 14)")
def test_syntax_that_the_tests_interpreter_lacks_blocks_even_if_no_test_imports_it(tmp_path):
    repo = make_repo(tmp_path, {"tool.py": "A = 'a'\n", "test_it.py": "def test_it(): pass\n"})
    evidence = judged(repo, {"tool.py": "A = t'a'\n"})

    assert evidence.verdict == "insufficient"
    assert ("syntax", "blocks") in kinds(evidence.findings)
