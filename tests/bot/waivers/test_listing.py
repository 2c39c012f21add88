import json
import time

import pytest

from fixers.errors import BadInput
from tests.bot.waivers.example import WAIVES, files, invoke
from tests.repos import commit, make_repo

OLD = "test_a.py::test_old SKIP (https://bugs/1)\n"
NEW = "full:sm90/test_a.py::test_new XFAIL (too slow)\n"
MARKED = 'import pytest\n@pytest.mark.skip("KEY-12")\ndef test_marked(): pass\n'


@pytest.fixture
def repo(tmp_path, monkeypatch):
    with monkeypatch.context() as past:
        past.setenv("GIT_AUTHOR_DATE", f"{int(time.time()) - 40 * 86_400 - 60} +0000")
        repo = make_repo(tmp_path, files(MARKED, OLD))
    commit(repo, {WAIVES: (NEW + OLD + "junk (\n").replace("\n", "\r\n").encode()})
    return repo


def listed(*args):
    return json.loads(invoke("list", *args, "--json").stdout)


def test_lists_a_files_waivers_with_their_age_and_reports_the_rest(repo):
    done = invoke("list", repo / WAIVES, "--json")
    new, old = json.loads(done.stdout)
    assert new == {
        "path": WAIVES,
        "line": 1,
        "test": "test_a.py::test_new",
        "platform": "sm90",
        "action": "XFAIL",
        "reason": "too slow",
        "bug": None,
        "age_days": 0,
    }
    assert (old["bug"], old["age_days"]) == ("1", 40)
    assert done.exit_code == 0
    assert "line 3" in done.stderr


@pytest.mark.parametrize(
    ("filters", "tests"),
    [
        ([], ["new", "old", "marked"]),
        (["--bug", "key-12"], ["marked"]),
        (["--platform", "H100"], ["new"]),
        (["--test", "qa/e2e/test_a.py::test_old", "--test", "new"], ["new", "old"]),
        (["--older-than", "30"], ["old", "marked"]),
    ],
)
def test_filters(repo, filters, tests):
    assert [row["test"].rpartition("_")[2] for row in listed("--repo", repo, *filters)] == tests


def test_the_table_has_a_row_for_each(repo):
    header, _, old, _ = map(str.split, invoke("list", "--repo", repo).stdout.splitlines())
    assert header == ["LINE", "DAYS", "BUG", "PLATFORM", "ACTION", "TEST"]
    assert old == ["2", "40", "1", "-", "SKIP", "test_a.py::test_old"]


def test_a_file_needs_no_repository_and_a_missing_one_is_named(tmp_path):
    (tmp_path / "off.txt").write_text(OLD, "utf-16")
    assert [(row["bug"], row["age_days"]) for row in listed(tmp_path / "off.txt")] == [("1", None)]
    with pytest.raises(BadInput, match="there is no file"):
        listed(tmp_path / "other.txt")
