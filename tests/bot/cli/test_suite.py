"""`fix` on a red suite, on tests with several causes, and on uncommitted work."""

import os
import shlex
import sys

import pytest

from bot.repair.local import working_tree
from tests.repos import commit, git, make_repo

SETTINGS = """
    [runner]
    env = { PYTEST_DISABLE_PLUGIN_AUTOLOAD = "1" }
    [repair]
    max_repeats = 3
"""
PRICES = "def total(prices):\n    return sum(prices)\n"
NAMES = "def shout(name):\n    return name.upper()\n"
GREEN = {
    ".repair-bot.toml": SETTINGS,
    "prices.py": PRICES,
    "names.py": NAMES,
    "tests/test_shop.py": """
        import names
        import prices


        def test_total():
            assert prices.total([1, 2]) == 3


        def test_shout():
            assert names.shout("a") == "A"


        def test_import():
            assert names.shout
    """,
}
TYPOS = {
    "prices.py": PRICES.replace("sum(prices)", "sum(pricse)"),
    "names.py": NAMES.replace("name.upper", "nmae.upper"),
}
UNWRITTEN = {
    "tax.py": "def tax(price):\n    raise NotImplementedError\n",
    "tests/test_tax.py": "import tax\n\n\ndef test_tax():\n    assert tax.tax(100) == 19\n",
}
TOTAL, SHOUT = "tests/test_shop.py::test_total", "tests/test_shop.py::test_shout"


@pytest.fixture
def enter(tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("VIRTUAL_ENV", sys.prefix)

    def make(files):
        monkeypatch.chdir(repo := make_repo(tmp_path / "repo", files))
        return repo

    return make


def outcomes(result):
    return {test: cause["outcome"] for cause in result["causes"] for test in cause["tests"]}


def added_commits(repo, result):
    return git(repo, "rev-list", "--reverse", f"HEAD..{result['branch']}").split()


def test_three_causes_give_two_commits_and_a_remainder(enter, repair_bot):
    repo = enter(GREEN | TYPOS | UNWRITTEN)
    ended = repair_bot("fix", "--json")
    result = ended.json
    assert (ended.status, result["outcome"]) == (1, "no_fix")
    assert outcomes(result) == {
        TOTAL: "fixed",
        SHOUT: "fixed",
        "tests/test_tax.py::test_tax": "no_fix",
    }
    assert [cause["commit"] for cause in result["causes"]] == [*added_commits(repo, result), None]
    assert git(repo, "diff", "--name-only", "HEAD", result["commit"]).split() == result["files"]
    assert git(repo, "show", f"{result['branch']}:names.py") == NAMES.strip()
    assert "tax.py:2" in result["causes"][2]["next_step"]
    assert "| `NotImplementedError` |" in result["body"]


@pytest.mark.parametrize(
    "how", [[TOTAL, SHOUT], pytest.param(["--ticket", "../ci.log"], marks=pytest.mark.full)]
)
@pytest.mark.full
def test_named_tests_with_two_causes_get_one_commit(enter, repair_bot, how):
    repo = enter(GREEN | TYPOS)
    (repo.parent / "ci.log").write_text(
        f"FAILED {TOTAL} - NameError: name 'pricse' is not defined\n"
        f"FAILED {SHOUT} - NameError: name 'nmae' is not defined\n"
    )
    result = repair_bot("fix", *how, "--json").json
    assert (result["outcome"], result["files"]) == ("fixed", ["names.py", "prices.py"])
    assert [cause["commit"] for cause in result["causes"]] == added_commits(repo, result) * 2
    assert not any("fail" in doubt for doubt in result["doubts"])


@pytest.mark.full
def test_a_cause_behind_an_import_error_is_taken_up_with_its_own_culprit(enter, repair_bot):
    repo = enter(GREEN)
    commit(repo, {"names.py": f"from collections import Mapping\n\nKIND = Mapping\n\n\n{NAMES}"})
    slip = commit(repo, {"prices.py": TYPOS["prices.py"]})
    result = repair_bot("fix", "--json").json
    assert result["outcome"] == "fixed"
    assert [cause["tests"] for cause in result["causes"]] == [["tests/test_shop.py"], [TOTAL]]
    assert (result["causes"][1]["culprit"], len(added_commits(repo, result))) == (slip, 2)


@pytest.mark.full
def test_the_command_of_a_choice_answers_only_the_cause_that_asks(enter, repair_bot):
    repo = enter(GREEN)
    commit(repo, {"prices.py": TYPOS["prices.py"]})
    commit(repo, {"names.py": NAMES.replace("upper()", 'upper() + "!"')})
    asking = repair_bot("fix", "--json").json["causes"][1]
    assert "--intended" in asking["next_step"]
    (command,) = (one["command"] for one in asking["choices"] if one["intent"] == "intended")
    result = repair_bot(*shlex.split(command)[1:]).json
    assert (result["outcome"], result["files"]) == ("fixed", ["prices.py", "tests/test_shop.py"])


def test_a_green_suite_takes_one_line_and_a_dirty_tree_one_more(enter, repair_bot):
    repo = enter(GREEN)
    ended = repair_bot("fix")
    head = git(repo, "rev-parse", "HEAD")[:10]
    assert (ended.status, ended.out) == (1, f"No test fails at `{head}`: 3 passed.\n")
    (repo / "names.py").write_text(TYPOS["names.py"])
    warning, _ = repair_bot("fix").out.splitlines()
    assert "HEAD was tested" in warning
    assert "--working-tree" in warning


@pytest.mark.full
def test_apply_writes_the_patch_and_keeps_the_rest_of_the_work(enter, repair_bot):
    repo = enter(GREEN)
    work = "\n\ndef whisper(name):\n    return name.lower()\n"
    (repo / "names.py").write_text(TYPOS["names.py"] + work)
    ended = repair_bot("fix", "--working-tree", "--apply")
    assert ended.status == 0
    assert (repo / "names.py").read_text() == NAMES + work
    assert "+    return name.upper()" in ended.out
    assert ended.out.splitlines()[-2].split() == ["Cause", "Tests", "Outcome", "Next", "step"]
    assert (git(repo, "branch"), git(repo, "diff", "--cached")) == ("* main", "")


def test_apply_refuses_if_a_file_has_changed_meanwhile(enter, repair_bot, monkeypatch):
    repo, apply = enter(GREEN), working_tree.apply
    (repo / "names.py").write_text(TYPOS["names.py"])
    edited = f"# Mine.\n{TYPOS['names.py']}"

    def apply_after_an_edit(*arguments):
        (repo / "names.py").write_text(edited)
        apply(*arguments)

    monkeypatch.setattr(working_tree, "apply", apply_after_an_edit)
    ended = repair_bot("fix", SHOUT, "--apply", "--json")
    assert (ended.status, (repo / "names.py").read_text()) == (2, edited)
    assert "`names.py` changed during the repair" in ended.err
    assert (ended.json["branch"], ended.json["files"]) == (None, ["names.py"])


@pytest.mark.full
def test_in_a_monorepo_tests_run_in_the_folder_of_the_command(enter, repair_bot, monkeypatch):
    service = {
        "pytest.ini": "[pytest]\ntestpaths = tests\n",
        "name.txt": "a",
        "src/names.py": TYPOS["names.py"],
        "tests/test_it.py": """
            import names

            NAME = open("name.txt").read()


            def test_read():
                assert NAME == "a"


            def test_shout():
                assert names.shout(NAME) == "A"
        """,
        "other/test_not_in_testpaths.py": "def test_it():\n    assert False\n",
    }
    files = {f"svc/a/{name}": text for name, text in service.items()}
    repo = enter(files | {".repair-bot.toml": SETTINGS, "svc/b/test_b.py": "import absent\n"})
    monkeypatch.chdir(repo / "svc/a")
    result = repair_bot("fix", "--json").json
    assert outcomes(result) == {"svc/a/tests/test_it.py::test_shout": "fixed"}
    judged = repair_bot("verify", "--head", result["branch"], "--suite=tests", "--json").json
    assert judged["cured"] == ["svc/a/tests/test_it.py::test_shout"]
