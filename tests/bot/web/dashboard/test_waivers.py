import re
import time
from html import unescape

from bot.settings.repository import RepositorySettings
from bot.waivers.service.records import WaiverRecords
from bot.waivers.sweep import Sweep
from tests.bot.web.dashboard.server import visitor
from tests.repos import commit, make_repo
from workers.git import Repository

OLD = "a.py::test_x[<b>] SKIP (bug 1)\n"


def sync(store, repo, branch=None):
    repository = Repository(repo)
    sweep = Sweep(repository, repository.resolve("HEAD"), RepositorySettings())
    records = WaiverRecords("acme/project", sweep, branch)
    with store.transaction() as tx:
        records.sync(tx)


def test_shows_waivers_over_time_by_age_and_by_bug(each_store, tmp_path, monkeypatch):
    web = visitor(each_store)
    assert "No waivers so far" in web.get("/waivers").text
    with monkeypatch.context() as past:
        past.setenv("GIT_AUTHOR_DATE", f"{int(time.time()) - 400 * 86_400} +0000")
        repo = make_repo(tmp_path / "repo", {"waives.txt": OLD})
    sync(each_store, repo)
    commit(repo, {"waives.txt": OLD + "b.py SKIP (bug 2)\nc.py SKIP (bug 2)\n"})
    sync(each_store, repo)
    commit(repo, {"waives.txt": "old.py SKIP (bug 3)\n"})
    sync(each_store, repo, "release/1")

    page = web.get("/waivers").text
    assert "From 1 waivers to 3 now" in page
    bars = {
        label: n for n, label in re.findall(r'value="(\d+)" max="\d+" aria-label="(.*?)"', page)
    }
    assert [bars[label] for label in ("Under a week", "Over a year", "Bug 2")] == ["2", "1", "2"]
    assert "test_x[&lt;b&gt;]" in page
    assert "test_x" not in web.get("/waivers?bug=2").text
    (link,) = re.findall(r'href="([^"]*)"[^>]*>acme/project \(release/1\)', page)
    release = web.get(f"/waivers{unescape(link)}").text
    assert ("old.py" in page, "old.py" in release, "test_x" in release) == (False, True, False)
