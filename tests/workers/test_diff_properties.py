"""The readers of diffs, held to real git on generated files."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.web.dashboard.diff import diff_files
from fixers.source import Source
from tests.repos import make_repo
from workers.git import Change, Repository
from workers.git.hunks import changed_hunks
from workers.git.patches import binary_diff, patched_tree
from workers.verify.diff import Diff

# Each looks like a part of a diff, or ends a line for some readers.
LINES = [
    *(b"a\n", b"b\n", b"\n", b"c\r\n", b"d\re\n", b"\x0c\n", b"\xe2\x80\xa8\n", b"\xe9\n"),
    *(b"-- a/x\n", b"++ b/x\n", b"@@ -1 +1 @@\n", b"diff --git a/x b/x\n", b"\\ No newline\n"),
]
CONTENTS = st.builds(
    lambda lines, end: b"".join(lines) + end,
    st.lists(st.sampled_from(LINES), max_size=6),
    st.sampled_from([b"", b"z"]),
)
PATHS = st.sampled_from(["x.txt", "a/x.txt", "my b/x y.txt", "é.txt", 'q"t.txt'])
TREES = st.dictionaries(PATHS, CONTENTS, max_size=2)


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    return Repository(make_repo(tmp_path_factory.mktemp("diffs"), {"kept.txt": "kept\n"}))


def tree_of(repository, files):
    changes = [Change(path=path, content=content) for path, content in files.items()]
    return repository.write_tree(repository.resolve("HEAD"), changes)


def lines_of(data):
    return [
        line for line in data.decode(errors="replace").replace("\n", "\n\0").split("\0") if line
    ]


@settings(max_examples=40)
@given(old=TREES, new=TREES)
def test_a_diff_of_git_gives_its_tree_back(repository, old, new):
    before, after = tree_of(repository, old), tree_of(repository, new)
    if diff := binary_diff(repository, before, after):
        assert patched_tree(repository, before, diff) == after


@settings(max_examples=40)
@given(path=PATHS, old=CONTENTS, new=CONTENTS)
def test_hunks_turn_the_old_file_into_the_new(repository, path, old, new):
    before, after = tree_of(repository, {path: old}), tree_of(repository, {path: new})
    lines = [line.removesuffix("\n") for line in lines_of(old)]
    for hunks in changed_hunks(repository, before, after).values():
        for hunk in reversed(hunks):
            start = hunk.source_start - bool(hunk.source_length)
            added = [line.value.removesuffix("\n") for line in hunk if line.is_added]
            lines[start : start + hunk.source_length] = added
    assert lines == [line.removesuffix("\n") for line in lines_of(new)]

    for file in diff_files(binary_diff(repository, before, after).decode(errors="replace")):
        assert file.path == path
        for line in file.lines:
            for number, side in ((line.old, old), (line.new, new)):
                assert not number or lines_of(side)[number - 1].removesuffix("\n") == line.text[1:]


@given(old=CONTENTS, new=CONTENTS)
def test_a_line_outside_the_gates_hunks_is_found_again_unchanged(old, new):
    source = Source(["x.txt"], lambda _: old)
    (file,) = Diff(source, [Change(path="x.txt", content=new)]).files
    assert file.added - file.removed == len(file.new.lines) - len(file.old.lines)
    for number, line in enumerate(file.old.lines, 1):
        if not any(number in hunk.old for hunk in file.hunks):
            assert file.new.lines[file.new_line(number) - 1] == line
