import signal
import subprocess

import pytest
from fastapi.testclient import TestClient

from bot.settings.service import load_settings
from bot.web.app import create_app
from tests.bot.verify.shop import BREAKING, CURED, FILES, RIGHT
from tests.forges.service import API_TOKEN, SIGNED_IN
from tests.repos import commit, git, make_repo
from tests.waiting import wait_for
from workers.queue.job import FORGE_QUEUE
from workers.verify.evidence import VerifyRequest


def diff_to(checkout, shop):
    (checkout / "shop.py").write_text(shop)
    return subprocess.check_output(["git", "diff"], cwd=checkout)


def post(web, diff, **query):
    return web.post("/api/verify", params=query, content=diff, headers=SIGNED_IN)


@pytest.mark.full
def test_a_laptop_gets_its_answer_from_a_runner(on_github, cluster, spawn, repair_bot, monkeypatch):
    repo = on_github(FILES)
    service = cluster(repo)
    monkeypatch.setenv("REPAIR_BOT_API_TOKEN", API_TOKEN)
    (repo.path / "shop.py").write_text(BREAKING)
    command = ("verify", "--repo", repo.path, "--server", service.url, "--server-repo", repo.name)
    ended = repair_bot(*command)
    assert (ended.status, ended.out.splitlines()[0]) == (1, "Verdict  insufficient")
    assert f"Cures    {CURED}\n" in ended.out
    assert "Running the tests on the base" in ended.err
    assert repair_bot("jobs", "show", service.api("GET", "/jobs")[0]["id"]).out.startswith(
        ended.out
    )

    waiting = spawn("bot", *command, "--gpu", "H100")
    job = wait_for(lambda: [j for j in service.api("GET", "/jobs") if not j["ended_at"]])[0]
    timeline = f"/jobs/{job['id']}/events"
    wait_for(lambda: any("H100" in event["text"] for event in service.api("GET", timeline)))
    waiting.send_signal(signal.SIGINT)
    assert waiting.wait(60) == 130
    assert service.api("GET", f"/jobs/{job['id']}")["state"] == "cancelled"

    monkeypatch.setenv("REPAIR_BOT_API_TOKEN", "another")
    ended = repair_bot(*command)
    assert (ended.status, "answered 401" in ended.err) == (2, True)


def test_a_posted_patch_is_unmerged_code_under_the_settings_of_the_branch(on_github, in_process):
    repo = on_github(FILES)
    service = in_process(repo)
    pull = repo.open_pull("topic", {".repair-bot.toml": "[repair]\nbudget = 5\n"})
    git(repo.path, "checkout", "main")
    query = {"base": pull["head"]["sha"], "gpu": "h100", "test": [CURED]}
    assert post(service.web, diff_to(repo.path, RIGHT), **query).status_code == 202
    service.work([FORGE_QUEUE])
    (job,) = service.jobs("verify")
    request = VerifyRequest.model_validate(job.request)
    assert (job.queue, request.commit, request.tests) == ("H100", query["base"], (CURED,))
    assert (request.project.untrusted, request.options.budget) == (True, 240)
    assert [change.content for change in request.changes] == [RIGHT.encode()]


def test_what_a_server_refuses(on_github, in_process):
    repo = on_github(FILES)
    service, diff = in_process(repo), diff_to(repo.path, RIGHT)
    assert service.web.post("/api/verify", content=diff).status_code == 401
    for query, said in (
        ({"repository": str(repo.path)}, "Name one of these"),
        ({"python": "python3"}, "`python`"),
        ({"pythonpath": "../other"}, "`pythonpath`"),
        ({"base": "main"}, "`base`"),
    ):
        reply = post(service.web, diff, **query)
        assert (reply.status_code, said in reply.json()["detail"]) == (400, True)
    assert "holds no patch" in post(service.web, b"").json()["detail"]
    post(service.web, diff, base=commit(repo.path, {}, "Not pushed"))
    post(service.web, diff.replace(b"// 5", b"// 6"))
    unpushed, unfit = service.work()
    assert "cannot fetch commit" in unpushed.error
    assert "does not apply" in unfit.error


def test_with_no_forge_only_a_checkout_that_has_had_a_job_is_known(tmp_path, repair_bot):
    checkout = make_repo(tmp_path / "shop", FILES)
    settings = load_settings()
    store, diff = settings.open_store(), diff_to(checkout, RIGHT)
    web = TestClient(create_app(store, type(settings)(home=settings.home, api_token=API_TOKEN)))
    assert "knows no repository" in post(web, diff, repository=str(checkout)).json()["detail"]
    repair_bot("submit", "--repo", checkout, CURED)
    job = store.job(post(web, diff, repository="shop").json()["id"])
    project = job.request["project"]
    assert (job.kind, project["repo"], project["untrusted"]) == ("verify", str(checkout), True)
    assert "cannot fetch" in post(web, diff, repository="shop", base="1" * 40).json()["detail"]
    store.close()
