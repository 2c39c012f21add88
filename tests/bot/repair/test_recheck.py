import pytest

from bot.repair.service.recheck import rebase_job
from tests.forges.bugs import FILES, MENDED, report_of
from tests.repos import git


@pytest.fixture
def opened(on_github, in_process):
    """A service whose one ticket has an open pull request."""
    repo = on_github(FILES)
    service = in_process(repo)
    repo.open_issue(*report_of("test_maps[0]"))
    service.poll()
    return repo, service, repo.pulls()[0]


def rebase(service, pull):
    job = service.store.submit(rebase_job(service.repo.name.lower(), pull["number"]))
    service.work()
    return service.store.job(job.id)


@pytest.mark.full
def test_a_pull_request_is_left_rebased_or_closed_as_its_base_moves(opened):
    repo, service, pull = opened
    branch = pull["head"]["ref"]
    first, runs = repo.head(branch), len(service.jobs("repair"))
    repo.push({"README": "Far from the failure\n"})
    service.poll()
    assert (repo.head(branch), len(service.jobs("repair"))) == (first, runs)

    in_the_way = FILES["maps.py"].replace("import Mapping", "import Mapping  # for holds")
    base = repo.push({"maps.py": in_the_way})
    service.poll()
    assert git(repo.bare, "rev-parse", f"{branch}^") == base
    assert "+from collections.abc import Mapping  # for holds" in repo.diff(pull["number"])

    repo.push({"maps.py": "def holds(value):\n    return hasattr(value, 'keys')\n"})
    service.poll()
    assert [pull["state"] for pull in repo.pulls()] == ["closed"]
    [why] = repo.bot_comments(pull["number"])
    assert "fixed some other way" in why
    assert "The bot closed its pull request" in repo.bot_comments(1)[0]

    repo.api_pulls_update(None, {"state": "open"}, pull["number"])
    repo.push({"maps.py": MENDED["maps.py"] + "# Moved on\n"})
    assert "A person reopened" in rebase(service, pull).result["why"]
    assert len(repo.pulls("open")) == 1


@pytest.mark.full
def test_a_rebase_that_was_asked_for_never_overwrites_a_persons_commit(opened):
    repo, service, pull = opened
    branch = pull["head"]["ref"]
    base = repo.push({"README": "Far from the failure\n"})
    assert rebase(service, pull).outcome == "rebased"
    assert git(repo.bare, "rev-parse", f"{branch}^") == base

    theirs = repo.push({"NOTES": "Mine\n"}, branch=branch)
    repo.push(MENDED)
    job = rebase(service, pull)
    assert (job.outcome, repo.head(branch)) == ("left", theirs)
    assert "A person has committed" in job.result["why"]


@pytest.mark.full
def test_a_fix_elsewhere_closes_it_but_another_error_in_front_does_not(opened):
    repo, service, _ = opened
    hidden = FILES["test_library.py"].replace("    from maps", "    raise OSError\n    from maps")
    repo.push({"test_library.py": hidden})
    service.poll()
    assert len(repo.pulls("open")) == 1

    shim = "import collections.abc\n\ncollections.Mapping = collections.abc.Mapping\n"
    repo.push({"test_library.py": shim + FILES["test_library.py"]})
    service.poll()
    assert repo.pulls("open") == []
