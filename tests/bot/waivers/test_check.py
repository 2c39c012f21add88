from tests.bot.waivers.example import WAIVES, files, invoke, run
from tests.repos import make_repo

TESTS = """
    import pytest

    @pytest.mark.parametrize("n", [1])
    def test_x(n): pass

    @pytest.mark.slow
    def test_deselected(): pass
"""


def test_finds_duplicates_malformed_lines_and_missing_tests(tmp_path):
    lines = {
        "test_a.py::test_x[1] SKIP (https://bugs/1)": None,
        "test_a.py::test_x[1]  SKIP (https://other/bug/1)": "duplicate",
        "test_a.py::test_x[1] SKIP (https://bugs/2)": "note",
        "test_a.py::test_x[2] SKIP": "missing",
        "full:B200/test_a.py::test_x[2] SKIP": None,
        "full:B200/test_a.py::test_y SKIP": "missing",
        "test_a.py::test_deselected SKIP": None,
        "test_gone.py::test_x SKIP": "missing",
        "test_broken.py::test_x SKIP": "note",
        "test_skipped.py::test_made_at_import SKIP": "note",
        "test_a.py::test_x SKIP (": "malformed",
    }
    more = {
        "pytest.ini": "[pytest]\naddopts = -m 'not slow'\n",
        "qa/e2e/test_broken.py": "import no_such_module",
        "qa/e2e/test_skipped.py": "import pytest\npytest.importorskip('no_such_module')",
    }
    repo = make_repo(tmp_path, files(TESTS, "\n".join(lines), **more))
    expected = {number: kind for number, kind in enumerate(lines.values(), 1) if kind}
    assert {found["line"]: found["kind"] for found in run("check", repo)} == expected


def test_judges_what_is_about_to_be_committed(tmp_path):
    repo = make_repo(tmp_path, files("def test_old(): pass", "test_a.py::test_old SKIP\n"))
    (repo / "qa/e2e/test_a.py").write_text("def test_new(): pass")
    (repo / WAIVES).write_text("test_a.py::test_old SKIP\ntest_a.py::test_new SKIP\n")
    assert [(found["line"], found["kind"]) for found in run("check", repo)] == [(1, "missing")]


def test_only_a_problem_fails_the_hook(tmp_path):
    file = tmp_path / "waives.txt"
    file.write_text("a.py SKIP (#1)\na.py SKIP (#2)\n")
    assert invoke("check", file).exit_code == 0
    file.write_text("a.py SKIP\na.py SKIP\n")
    done = invoke("check", file)
    assert (done.exit_code, done.stdout) == (1, "waives.txt:2: duplicate: it repeats line 1\n")
