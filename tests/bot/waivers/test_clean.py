import pytest

from tests.bot.waivers.example import WAIVES, files, run
from tests.repos import commit, git, make_repo
from workers.git import Repository

TESTS = """
    import random

    import pytest

    def test_passes(): pass
    def test_fails(): assert 1 == 2, "@someone <b>"
    def test_flaky(): assert random.random() < 0.5
    def test_set_order(): assert list({"ant", "bee"}) == sorted({"ant", "bee"})
    @pytest.mark.skipif(True, reason="needs eight GPUs")
    def test_skips(): pass
    def test_twice(): pass
    def test_also_on_b200(): pass
    def test_listed_for_h100(): pass
"""
LINES = [
    "# Waived until their bugs close.",
    "test_a.py::test_passes SKIP (https://bugs/1)",
    "test_a.py::test_fails SKIP (https://bugs/2)",
    "test_a.py::test_flaky SKIP (https://bugs/3)",
    "test_a.py::test_set_order SKIP (https://bugs/3)",
    "",
    "test_a.py::test_skips SKIP (https://bugs/4)",
    "test_a.py::test_renamed SKIP (https://bugs/5)",
    "test_deleted.py::test_x SKIP",
    "test_a.py::test_twice SKIP (https://bugs/6)",
    "test_a.py::test_twice   SKIP (https://bugs/7)",
    "full:B200/test_a.py::test_also_on_b200 SKIP (https://bugs/8)",
    "test_a.py::test_also_on_b200 SKIP (https://bugs/9)",
    "test_a.py::test_listed_for_h100 SKIP (https://bugs/10)",
    "test_a.py::test_passes TIMEOUT (5)",
    "test_broken.py::test_x SKIP",
    "this is no waiver (",
]
TEST_DB = """
    h100:
    - condition: {wildcards: {gpu: ['*h100*']}}
      tests: [test_a.py::test_listed_for_h100]
"""
FEW = {".repair-bot.toml": "[sweep]\npasses = 1\n"}


def by_line(rows):
    return {row["line"]: row["why"] for row in rows}


def waives(*names):
    return "".join(f"test_a.py::test_{name} SKIP (https://bugs/1)\n" for name in names)


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    more = {"qa/test-db/a.yml": TEST_DB, "qa/e2e/test_broken.py": "import no_such_module"}
    data = "\r\n".join(LINES).encode()
    repo = make_repo(tmp_path_factory.mktemp("my répo"), files(TESTS, data, **more))
    return repo, run("clean", repo)


def test_exactly_the_right_lines_go_in_one_commit(swept):
    repo, result = swept
    gone = [2, 10, 11, 13]
    assert list(by_line(result["removed"])) == gone
    left = "\r\n".join(line for number, line in enumerate(LINES, 1) if number not in gone)
    assert Repository(repo).read(result["branch"], WAIVES) == left.encode()
    assert git(repo, "rev-parse", f"{result['commit']}^") == git(repo, "rev-parse", "main")
    assert git(repo, "diff", "--name-only", "main", result["commit"]) == WAIVES
    assert git(repo, "status", "--porcelain", "--branch") == "## main"


@pytest.mark.parametrize(
    ("line", "why"),
    [
        (3, "still fails on CPU, in 10 of 10 runs"),
        (4, "of 10 runs failed, a rate of"),
        (5, "flaky"),
        (7, "a skip is no pass"),
        (8, "no longer exists"),
        (9, "no longer exists"),
        (12, "B200, and there is no runner"),
        (14, "H100, and there is no runner"),
        (15, "only sets a time limit"),
        (16, "as its file is imported"),
    ],
)
def test_the_pull_request_says_why_each_other_line_stays(swept, line, why):
    _, result = swept
    assert why in by_line(result["kept"])[line]
    (row,) = [row for row in result["body"].splitlines() if f"`waives.txt:{line}`" in row]
    assert why in row


def test_the_pull_request_has_the_evidence_and_names_a_sibling(swept):
    body = swept[1]["body"]
    assert "| `test_a.py::test_passes` | CPU | 10 of 10" in body
    assert "Line 12 still waives the same test on B200." in body
    assert "Line 17 cannot be read" in body
    assert swept[1]["title"] == "[test] Remove 4 waivers"


def test_no_test_is_given_back_for_what_another_did_or_if_it_breaks_another(tmp_path):
    tests = """
        state = set()
        def test_prepares(): state.add("ready")
        def test_leans(): assert "ready" in state
        def test_spoils(): state.add("dirt")
        def test_never_waived(): assert "dirt" not in state
        def test_broken_anyway(): assert False
    """
    repo = make_repo(tmp_path, files(tests, waives("prepares", "leans", "spoils"), **FEW))
    result = run("clean", repo)
    assert list(by_line(result["removed"])) == [1]
    kept = by_line(result["kept"])
    assert "still fails" in kept[2]
    assert "test_never_waived` failed" in kept[3]


def test_marks_in_code_go_by_the_same_rule(tmp_path):
    tests = """
        import pytest

        @pytest.mark.skip(reason="https://bugs/1")
        def test_mended(): pass

        @pytest.mark.xfail(reason="https://bugs/2")
        def test_broken(): assert False

        @pytest.mark.skipif(2 > 1, reason="https://bugs/3")
        def test_needs_hardware(): pass

        @pytest.mark.parametrize("n", [
            pytest.param(
                1,
                marks=pytest.mark.skip("bug 4"),
            ),
            pytest.param(2, marks=pytest.mark.skip("bug 4")),
            pytest.param(3, marks=pytest.mark.skip("bug 4")),
        ])
        def test_odd(n): assert n % 2
    """
    repo = make_repo(tmp_path, {"test_a.py": tests, **FEW})
    result = run("clean", repo)
    assert list(by_line(result["removed"])) == [3, 15, 18]
    assert git(repo, "diff", "--numstat", "main", result["commit"]) == "1\t3\ttest_a.py"
    kept = by_line(result["kept"])
    assert list(kept) == [6, 17]
    assert "still fails" in kept[17]
    assert [left["test"] for left in result["left"]] == ["test_a.py::test_needs_hardware"]


def test_a_test_that_was_given_back_before_needs_more_passes(tmp_path):
    tests = "def test_again(): pass\ndef test_once(): pass\n"
    settings = {".repair-bot.toml": "[sweep]\npasses = 1\nrelapse_factor = 3\n"}
    repo = make_repo(tmp_path, files(tests, waives("again", "once"), **settings))
    commit(repo, {WAIVES: waives("once")})
    commit(repo, {WAIVES: waives("again") + "test_a.py::test_once SKIP (reworded)\n"})
    again, once = run("clean", repo)["removed"]
    assert "passed 3 of 3" in again["why"]
    assert "given back once and waived again" in again["why"]
    assert once["why"] == "It passed 1 of 1 run on CPU."


def test_a_slow_test_gets_fewer_runs_and_the_pull_request_says_so(tmp_path):
    settings = {".repair-bot.toml": "[sweep]\nslow_seconds = 0.001\nslow_passes = 2\n"}
    repo = make_repo(tmp_path, files("def test_x(): pass", waives("x"), **settings))
    body = run("clean", repo)["body"]
    assert "2 of 2 (slow)" in body
    assert "got only 2" in body


def test_a_filter_leaves_the_other_bugs_line_and_says_so(tmp_path):
    lines = waives("x") + "test_a.py::test_x SKIP (https://bugs/2)\n"
    repo = make_repo(tmp_path, files("def test_x(): pass", lines, **FEW))
    (removed,) = run("clean", repo, repo / WAIVES, "--bug", "2")["removed"]
    assert removed["why"].endswith("Line 1 still waives the same test.")


@pytest.mark.full
def test_a_test_that_hangs_is_cut_short_and_nothing_is_committed(tmp_path):
    tests = "import time\ndef test_hangs(): time.sleep(600)\n"
    repo = make_repo(tmp_path, files(tests, waives("hangs")))
    result = run("clean", repo, "--budget", "15")
    assert "hangs" in result["kept"][0]["why"]
    assert (result["branch"], result["commit"]) == (None, None)


@pytest.mark.full
def test_vanished_tests_lose_their_lines_only_by_setting(tmp_path):
    settings = {
        ".repair-bot.toml": "[sweep]\nremove_vanished = true\n",
        "pytest.ini": "[pytest]\naddopts = -m 'not slow'\n",
        "qa/e2e/test_b.py": "import no_such_module",
    }
    tests = "import pytest\n@pytest.mark.slow\ndef test_deselected(): assert False\n"
    lines = waives("gone", "deselected") + "test_b.py::test_x SKIP\n"
    result = run("clean", make_repo(tmp_path, files(tests, lines, **settings)))
    assert list(by_line(result["removed"])) == [1]


def test_open_pr_offers_the_commit(on_github, monkeypatch):
    repo = on_github(files("def test_x(): pass", waives("x"), **FEW))
    git(repo.path, "remote", "set-url", "origin", repo.clone_url)
    for name, value in (repo.environment() | {"REPAIR_BOT_TOKEN": repo.token}).items():
        monkeypatch.setenv(name, value)
    result = run("clean", repo.path, "--open-pr")
    (pull,) = repo.pulls()
    assert (pull["html_url"], pull["head"]["sha"]) == (result["pull_request"], result["commit"])


def test_with_a_suite_a_waiver_stays_if_its_test_breaks_another_file(tmp_path):
    tests = """
        import os

        def test_leaks(): os.environ["LEAK"] = "1"
        def test_fine(): pass
    """
    later = {"qa/e2e/test_b.py": "import os\ndef test_clean(): assert 'LEAK' not in os.environ"}
    repo = make_repo(tmp_path, files(tests, waives("leaks", "fine"), **later, **FEW))
    result = run("clean", repo, "--suite", "qa/e2e -m 'not slow'")
    assert [row["line"] for row in result["removed"]] == [2]
    assert "test_b.py::test_clean" in by_line(result["kept"])[1]
    result = run("clean", repo, "--suite", "qa/e2e -k nothing", "--test", "fine")
    assert "`--suite` did not run" in by_line(result["kept"])[2]
