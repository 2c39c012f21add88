import pytest

from bot.waivers.new_lines import LineWriter
from fixers.errors import BadInput
from tests.bot.waivers.example import WAIVES, files, invoke, run
from tests.repos import make_repo
from workers.git import Repository
from workers.waivers.file import WaiverFile

TESTS = """
    import pytest

    @pytest.mark.parametrize("n", [1, 2, 3, 4, 5, "#"])
    def test_x(n): assert n == 1
"""
OLD = (
    "test_a.py::test_x[3] SKIP (https://bugs/1)\r\n"
    "full:NVIDIA_H100/test_a.py::test_y SKIP (https://bugs/2)\r\n"
    "full:B200/test_a.py::test_x[4] SKIP\r\n"
    'test_a.py -k "5" SKIP'
)


def test_waives_exactly_the_failing_tests_in_the_files_own_form(tmp_path):
    repo = make_repo(tmp_path, files(TESTS, OLD.encode()))
    result = run("add", repo, "test_a.py::test_x", "--bug", "#77", "--gpu", "h100")
    added = [f"full:NVIDIA_H100/test_a.py::test_x[{n}] SKIP (https://bugs/77)" for n in (2, 4)]
    assert Repository(repo).read(result["commit"], WAIVES).decode() == "\r\n".join(
        [OLD, *added, ""]
    )
    assert [(row["test"][-3:], row["why"][-4:]) for row in result["left_out"]] == [
        ("[3]", ":1`."),
        ("[#]", "ode."),
        ("[5]", ":4`."),
    ]
    assert result["branch"] == "repair-bot-waive-bug77"
    assert "assert 2 == 1" in result["body"]
    assert "No run showed that these lines take effect" in result["body"]


def test_a_file_that_cannot_be_imported_gets_no_line(tmp_path):
    repo = make_repo(tmp_path, files("raise ValueError", ""))
    result = run("add", repo, "qa/e2e/test_a.py", "--bug", "1")
    assert result["commit"] is None
    assert "cannot be imported" in result["body"]


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["--bug", "1"], "name a failing test"),
        (["t.py"], "must cite a bug"),
        (["t.py", "--bug", "1)\nother.py SKIP (2"], "is not a bug"),
        (["t.py", "--bug", "soon"], "is not a bug"),
        (["t.py", "--bug", "1"], "no waiver file"),
    ],
)
def test_says_what_is_missing(tmp_path, args, cause):
    with pytest.raises(BadInput, match=cause):
        invoke("add", *args, "--repo", make_repo(tmp_path, {"t.py": ""}))


@pytest.mark.parametrize("test", ["t.py::a[#1]", "t.py::a[1]\nt.py::b[2]", "my tests/t.py::a"])
def test_an_id_that_the_format_cannot_hold_gets_no_line(test):
    assert LineWriter(WaiverFile("waives.txt", b"")).line(test, None, "1", None) is None
