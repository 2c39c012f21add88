import pytest

from fixers.waivers.options import WaiverOptions
from tests.repos import git, make_repo, project
from workers.host import Host
from workers.retest.request import RetestRequest, WaiverToRetest
from workers.retest.retest import retest
from workers.retest.series import Series
from workers.runner.trial import Run, Trial
from workers.waivers.file import WaiverFile

LINE = "test_a.py SKIP\n"
(WAIVER,) = WaiverFile("waives.txt", LINE.encode()).waivers
CANDIDATE = WaiverToRetest(waiver=WAIVER, passes=50, slow_passes=3)


@pytest.mark.parametrize(("gpu", "spent", "finding"), [("X1", 0, "blocked"), (None, 60, "untried")])
def test_nothing_runs_on_the_wrong_gpu_or_beyond_the_budget(tmp_path, gpu, spent, finding):
    repo = make_repo(tmp_path, {"test_a.py": "def test_x(): pass", "waives.txt": LINE})
    request = RetestRequest(
        project=project(repo, gpu=gpu),
        commit=git(repo, "rev-parse", "HEAD"),
        options=WaiverOptions(),
        marks=False,
        candidates=[CANDIDATE],
        slow_seconds=600,
        budget=60,
        spent=spent,
    )
    (tally,) = retest(request, Host()).tallies
    assert (tally.finding, tally.runs) == (finding, 0)


def test_progress_counts_rounds_apart_from_waivers(tmp_path):
    repo = make_repo(tmp_path, {"test_a.py": "def test_x(): pass", "waives.txt": LINE})
    request = RetestRequest(
        project=project(repo),
        commit=git(repo, "rev-parse", "HEAD"),
        options=WaiverOptions(),
        marks=False,
        candidates=[CANDIDATE.model_copy(update={"passes": 2})],
        slow_seconds=600,
        budget=60,
    )
    said = []
    retest(request, Host(announce=lambda _stage, text: said.append(text)))
    assert "Retesting 1 waiver: round 2." in said


@pytest.mark.parametrize(
    ("seconds", "run", "runs_left"),
    [
        (1, {}, 49),
        (700, {}, 2),
        (1, {"timed_out": True}, 9),
        (100, {"timed_out": True}, 0),
        (1, {"collected": ["a", "never_reached"]}, 0),
    ],
)
def test_the_first_run_decides_how_many_follow(seconds, run, runs_left):
    first = Run(
        seed=0, cold=False, seconds=seconds, results=[{"test": "a", "status": "passed"}], **run
    )
    assert (
        Series(CANDIDATE, Trial(commit="HEAD", tests=["a"]), 600, None, [first]).runs_left
        == runs_left
    )
