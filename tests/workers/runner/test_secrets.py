from tests.repos import make_repo, project
from workers.runner.options import RunnerOptions
from workers.runner.runner import run_tests
from workers.runner.trial import RunRequest

TEST = """
import os

def test_it():
    held = os.environ["HUB_TOKEN"]
    print(held)
    raise ValueError(f"{held} is refused at {os.environ['HUB_FOLDER']}")
"""


def test_a_secret_that_is_passed_to_the_tests_does_not_leave_the_runner(tmp_path, monkeypatch):
    monkeypatch.setenv("HUB_TOKEN", "plain-words-only")
    monkeypatch.setenv("HUB_FOLDER", "/srv/models")
    options = RunnerOptions(pass_env=("HUB_TOKEN", "HUB_FOLDER"))
    repo = make_repo(tmp_path, {"test_it.py": TEST})
    (run,) = run_tests(RunRequest(project=project(repo, options=options), commit="HEAD")).runs

    assert run.failures[0].cause.message == "[redacted] is refused at /srv/models"
    assert "plain-words-only" not in run.model_dump_json()
