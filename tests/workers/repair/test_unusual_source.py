"""Whole repairs of source that the bot's own Python, or a plain path, does not reach."""

import sys

import pytest

from tests.repos import commit, make_repo, project
from tests.tools import newest_python
from workers.repair.repair import repair
from workers.repair.report import RepairRequest
from workers.trials.options import RepairOptions

NEWER = """\
import collections

type Row[T = str] = dict[str, T]


class Table[T]:
    def title[U](self, row: Row[U]):
        try:
            label = t"{row}"
            return f"{row["é"]}: {isinstance(row, collections.Mapping)}", len(label.values)
        except KeyError, IndexError:
            return None
"""
TEST = """
    from table import Table


    def test_title():
        assert Table().title({"é": "a"}) == ("a: True", 1)
"""


def repaired(repo, python=sys.executable, **options):
    where = project(repo).model_copy(update={"python": python})
    options = RepairOptions(max_repeats=3, **options)
    return repair(RepairRequest(project=where, tests=("test_it.py",), options=options))


@pytest.mark.parametrize(
    ("slip", "right"),
    [
        ("collections.Mapping", "collections.abc.Mapping"),
        pytest.param("lable.values", "label.values", marks=pytest.mark.full),
    ],
)
def test_a_bug_among_newer_syntax_is_repaired(tmp_path, slip, right):
    mended = NEWER.replace("collections.Mapping", "collections.abc.Mapping")
    files = {"table.py": mended.replace(right, slip), "test_it.py": TEST}
    report = repaired(make_repo(tmp_path, files), newest_python())

    assert report.outcome == "fixed", report.summary
    (change,) = report.patch.changes
    assert change.content.decode().partition("\n")[2] == mended.partition("\n")[2]


def test_a_file_that_does_not_parse_is_named(tmp_path):
    files = {"table.py": "x = = 1\n", "test_it.py": TEST}
    report = repaired(make_repo(tmp_path, files), fixers=())

    assert report.outcome == "no_fix"
    assert "`table.py` cannot be parsed: invalid syntax (line 1)." in " ".join(report.notes)


LINKED = {
    "pkg/__init__.py": "",
    "test_it.py": "from pkg.shapes import area\n\n\ndef test_area():\n    assert area(2) == 4\n",
}
DRIFTED = "import collections\n\n\ndef area(n):\n    return collections.Mapping and 2 * n\n"


def with_link(repo, files, link, target):
    make_repo(repo, files)
    (repo / link).symlink_to(target)
    commit(repo, {})
    return repo


@pytest.mark.parametrize(
    ("link", "target", "real"),
    [
        ("pkg/shapes.py", "../vendor/impl.py", "vendor/impl.py"),
        pytest.param("pkg/shapes", "../vendor", "vendor/__init__.py", marks=pytest.mark.full),
    ],
)
def test_a_linked_module_is_repaired_at_its_real_file(tmp_path, link, target, real):
    repo = with_link(tmp_path, {**LINKED, real: DRIFTED}, link, target)
    report = repaired(repo)

    assert report.outcome == "fixed", report.summary
    assert [change.path for change in report.patch.changes] == [real]


@pytest.mark.full
def test_a_file_outside_the_repository_is_left_alone(tmp_path):
    (outside := tmp_path / "impl.py").write_text(DRIFTED)
    report = repaired(with_link(tmp_path / "repo", LINKED, "pkg/shapes.py", outside))

    assert report.patch is None
    assert outside.read_text() == DRIFTED
