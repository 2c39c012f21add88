"""`action.yml`, step by step, against the stand-in for GitHub."""

import os
import shutil
import subprocess

import pytest

from bot.action.failures import failed_ticket
from bot.action.job import ActionsJob, annotate
from bot.local.checkout import Checkout
from tests.forges.actions_runner import ACTION, ROOT, Job
from tests.forges.bugs import FILES, MENDED
from tests.repos import commit, git
from tests.tools import program

TEST = "test_library.py::test_maps[0]"
BREAK = {"maps.py": FILES["maps.py"]}


@pytest.fixture
def repo(on_github):
    return on_github(FILES | MENDED)


def steps_with_the_token(job, repo):
    return [name for name, env in job.variables.items() if repo.token in str(env)]


def test_the_example_and_the_action_pass_actionlint(tmp_path):
    actionlint = program("actionlint", "micromamba install --channel conda-forge actionlint")
    # It checks an action only where a workflow of the same repository uses it.
    git(tmp_path, "init")
    shutil.copy(ROOT / "action.yml", tmp_path)
    example = (ROOT / "examples/github-actions/repair.yml").read_text()
    (workflows := tmp_path / ".github/workflows").mkdir(parents=True)
    (workflows / "ci.yml").write_text(example.replace("OWNER/repair-bot@COMMIT", "./"))
    done = subprocess.run([actionlint], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "")


def test_a_red_default_branch_gets_a_pull_request(repo, tmp_path):
    culprit = repo.push(BREAK, "Shorten an import")
    repo.github.fail("users/get-authenticated", 403, "Resource not accessible by integration")
    job = Job(repo, tmp_path)
    job.pytest(TEST)

    outputs = job.action()

    [pull] = repo.pulls()
    assert outputs == {"outcome": "fixed", "verdict": "", "pull-request": pull["html_url"]}
    assert "\n+from collections.abc import Mapping" in repo.diff(pull["number"])
    assert culprit[:7] in pull["body"] and "/actions/runs/77" in pull["body"]
    assert "+from collections.abc" in job.summary and pull["html_url"] in job.summary
    assert steps_with_the_token(job, repo) == ["Open the pull request"]


@pytest.mark.full
def test_a_pull_request_gets_a_verdict_and_a_suggestion_with_no_token(repo, tmp_path):
    repo.push(BREAK, "Shorten an import", "topic")
    git(repo.path, "checkout", "--detach", repo.push({"README": "Later."}))
    git(repo.path, "merge", "--no-ff", "topic")
    git(repo.path, "push", "origin", "HEAD:refs/pull/1/merge")
    job = Job(repo, tmp_path, "pull_request", "refs/pull/1/merge")
    job.pytest(TEST, "-p", "no:cacheprovider", "--junitxml=junit.xml")

    outputs = job.action(junit="junit.xml")

    assert outputs == {"outcome": "fixed", "verdict": "insufficient", "pull-request": ""}
    assert "Verdict on this pull request: insufficient" in job.summary
    assert "## Suggested change" in job.summary
    place = "::notice title=repair-bot suggests,file=maps.py,line=1,endLine=1::"
    assert f"{place}-from collections import Mapping%0A+from" in job.log
    assert (steps_with_the_token(job, repo), repo.github.calls) == ([], [])


@pytest.mark.full
def test_with_no_fix_the_summary_has_the_diagnosis(repo, tmp_path):
    job = Job(repo, tmp_path)
    job.pytest("test_library.py::test_arithmetic")
    assert job.action(budget="100")["outcome"] == "no_fix"
    assert "## No fix for" in job.summary and "assert 1 + 1 == 3" in job.summary
    assert (steps_with_the_token(job, repo), repo.pulls()) == ([], [])


@pytest.mark.full
def test_a_failure_that_needs_the_jobs_variables_gets_them_but_no_token(repo, tmp_path):
    test = """
        import os


        def test_strict():
            if os.environ.get("SHOP_MODE") == "strict":
                import maps
    """
    repo.push(BREAK | {"test_mode.py": test})
    job = Job(repo, tmp_path)
    job.env["SHOP_MODE"] = "strict"
    job.pytest("test_mode.py")
    variables = {"SHOP_MODE": "strict", "GH_TOKEN": repo.token}
    assert job.action(job_env=variables)["outcome"] == "fixed"
    assert "Repair" not in steps_with_the_token(job, repo)


@pytest.mark.full
def test_the_action_installs_itself_and_a_refusal_keeps_the_patch(repo, tmp_path):
    repo.push(BREAK)
    why = "GitHub Actions is not permitted to create or approve pull requests."
    repo.github.fail("pulls/create", 403, why)
    job = Job(repo, tmp_path)
    job.env |= {name: value for name, value in os.environ.items() if name.startswith("PIP_")}
    job.env["HOME"] = os.environ["HOME"]
    # pip builds in the action's folder, which Actions downloads afresh.
    job.env["GITHUB_ACTION_PATH"] = str(tmp_path / "action")
    git(ROOT, "checkout-index", "--all", f"--prefix={tmp_path}/action/")
    job.pytest(TEST)
    assert job.action(installed=False) is None
    assert "+from collections.abc" in job.summary and why in job.summary


def test_only_the_default_branchs_own_events_reach_the_token(repo, tmp_path, monkeypatch):
    job, condition = Job(repo, tmp_path), ACTION["runs"]["steps"][-1]["if"]
    job.context["steps"] = {"repair": {"outputs": {"offer": "forged"}}}
    events = "push schedule workflow_dispatch pull_request pull_request_target workflow_run"
    by_yaml, by_bot = [], []
    for event in (*events.split(), "issue_comment", "merge_group"):
        for ref in [
            "refs/heads/main",
            *["refs/heads/topic", "refs/tags/main"] * (event != "schedule"),
        ]:
            job.context["github"] |= {"event_name": event, "ref": ref}
            for name, value in (job.env | {"GITHUB_EVENT_NAME": event, "GITHUB_REF": ref}).items():
                monkeypatch.setenv(name, value)
            by_yaml += [(event, ref)] * bool(job.value(condition))
            by_bot += [(event, ref)] * ActionsJob().is_merged(job.github["sha"])
            assert not ActionsJob().is_merged("another commit")
    assert by_yaml == by_bot == [(event, "refs/heads/main") for event in events.split()[:3]]


def test_unmerged_code_is_refused_where_the_token_can_write(
    repo, tmp_path, monkeypatch, repair_bot
):
    job = Job(repo, tmp_path, "pull_request_target")
    commit(job.workspace, BREAK)
    for name, value in (job.env | {"GITHUB_STEP_SUMMARY": str(tmp_path / "summary")}).items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(job.workspace)
    assert repair_bot("action", "repair").status == 2
    assert "run the tests on `pull_request`" in (tmp_path / "summary").read_text()


def test_the_jobs_secrets_and_paths_are_not_for_the_tests(repo, tmp_path, monkeypatch):
    own = {"SHOP_MODE": "strict", "PYTHONWARNINGS": "error", "PYTHONPATH": "src", "a-b": "c"}
    own |= {"PAT": "ghp_" + "a" * 36, "DB": "postgres://me:word@db/x", "API_KEY": "k"}
    for name, value in (Job(repo, tmp_path).env | own | {"JOB_VARIABLES": " ".join(own)}).items():
        monkeypatch.setenv(name, value)
    assert ActionsJob().variables == ["SHOP_MODE", "PYTHONWARNINGS"]


def test_the_cache_of_a_rootdir_below_names_its_tests_from_the_top(repo):
    commit(repo.path, {"tests/unit/test_a.py": ""})
    (cache := repo.path / "tests/unit/.pytest_cache/v/cache").mkdir(parents=True)
    (cache / "lastfailed").write_text('{"test_a.py::test_b[x/y]": true, "test_gone.py": true}')
    tests = failed_ticket(Checkout.open(repo.path), None).tests
    assert tests == ("tests/unit/test_a.py::test_b[x/y]",)


def test_an_annotation_cannot_carry_a_second_command(capsys):
    annotate("error", "100%\r\n::add-mask::x", file="a,line=9::b.py", line=None)
    assert capsys.readouterr().out == (
        "::error title=repair-bot,file=a%2Cline=9%3A%3Ab.py::100%25%0A::add-mask::x\n"
    )
