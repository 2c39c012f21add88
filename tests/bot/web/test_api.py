import pytest
from fastapi.testclient import TestClient

from bot.settings.service import ServiceSettings
from bot.web.app import create_app
from tests.forges.service import API_TOKEN, SIGNED_IN
from workers.queue.job import FORGE_QUEUE

TICKET = {"id": "CORE-7", "title": "Maps are broken", "tests": ["test_library.py::test_maps[0]"]}


def junit(*failures):
    cases = "".join(
        f'<testcase classname="test_library" name="{name}" time="{seconds}">'
        f'<failure message="{error}">E   {error}</failure></testcase>'
        for name, seconds, error in failures
    )
    return f'<?xml version="1.0"?><testsuite>{cases}</testsuite>'.encode()


NIGHTLY = junit(
    ("test_maps[0]", 9, "ImportError: cannot import name Mapping"),
    ("test_maps[1]", 1, "ImportError: cannot import name Mapping"),
    ("test_arithmetic", 1, "KeyError: sum"),
    ("test_unrelated", 1, "OSError: No space left on device"),
)


def post(service, path="/api/jobs", headers=(), **request):
    return service.web.post(path, headers=SIGNED_IN | dict(headers), **request)


@pytest.mark.parametrize("header", ["", "Bearer", "Bearer wrong", f"Basic {API_TOKEN}"])
def test_a_bad_token_gets_401(service, header):
    for verb, path in [("POST", "jobs"), ("GET", "jobs"), ("GET", "jobs/1"), ("POST", "triage")]:
        reply = service.web.request(verb, f"/api/{path}", headers={"Authorization": header})
        assert reply.status_code == 401


def test_with_no_secrets_set_nothing_gets_in(store):
    web = TestClient(create_app(store, ServiceSettings()))
    assert web.post("/api/jobs", headers={"Authorization": "Bearer "}).status_code == 401
    assert web.post("/webhook", headers={"X-Hub-Signature-256": "sha256="}).status_code == 401


def test_a_ticket_is_queued_once_for_a_key_and_can_be_followed_and_cancelled(service):
    query = {"branch": "release/1.0", "gpu": "H100"}
    first, again = (
        post(service, json=TICKET, params=query, headers={"Idempotency-Key": "run-7"}) for _ in "12"
    )
    assert (first.status_code, first.json()["id"]) == (202, again.json()["id"])
    [job] = service.jobs()
    assert query.items() <= job.request["ticket"].items()
    listed = service.web.get("/api/jobs?state=queued", headers=SIGNED_IN).json()
    assert [(job["title"], job["outcome"]) for job in listed] == [("Maps are broken", None)]
    metrics = service.web.get("/metrics").text
    assert 'repair_bot_queue_jobs{queue="forge",state="queued"} 1.0' in metrics
    post(service, f"{first.headers['Location']}/cancel")
    shown = service.web.get(first.headers["Location"], headers=SIGNED_IN).json()
    assert shown["state"] == "cancelled"
    assert service.web.get(f"/api/jobs/{10**30}", headers=SIGNED_IN).status_code == 404


@pytest.mark.parametrize(
    ("sent", "cause"),
    [
        ({"content": b""}, "is empty"),
        ({"content": b'{"title": '}, "not valid JSON"),
        ({"content": b"<testsuite><testcase"}, "XML"),
        ({"json": {"tests": ["--rootdir=/"]}}, "--rootdir"),
        ({"json": TICKET, "params": {"repository": "someone/else"}}, "Codertocat/Hello-World"),
        ({"json": TICKET, "params": {"brnach": "main"}}, "brnach"),
        ({"json": TICKET, "params": {"branch": "a b"}}, "branch"),
        ({"files": [("a", b"FAILED a.py::b"), ("b", b"FAILED a.py::c")]}, "one ticket at a time"),
    ],
)
def test_bad_input_gets_400_and_its_cause(service, sent, cause):
    reply = post(service, **sent)
    assert (reply.status_code, service.jobs()) == (400, [])
    assert cause in reply.json()["detail"]


def test_jobs_in_a_minute_are_limited(repo, in_process):
    service = in_process(repo, intake={"jobs_per_minute": 2})
    keys = ({"Idempotency-Key": key} for key in "abca")
    replies = [post(service, json=TICKET, headers=key) for key in keys]
    assert [reply.status_code for reply in replies] == [202, 202, 429, 202]
    assert 0 < int(replies[2].headers["Retry-After"]) <= 60


def test_a_ci_run_queues_the_fastest_test_of_each_cause_that_is_not_open_yet(repo, service):
    repo.push({"waives.txt": "test_library.py::test_arithmetic SKIP (known)\n"})
    first = post(service, content=NIGHTLY.decode().encode("utf-16"))
    service.work([FORGE_QUEUE])
    result = service.web.get(first.headers["Location"], headers=SIGNED_IN).json()["result"]
    assert [group["state"] for group in result["groups"]] == ["new", "infrastructure", "waived"]
    [job] = service.jobs()
    assert result["jobs"] == [job.id]
    assert job.request["ticket"]["tests"] == ["test_library.py::test_maps[1]"]


def test_triage_takes_several_reports_and_queues_nothing_unasked(service):
    log = b"FAILED test_library.py::test_script[sets] - ValueError: no sets\n"
    files = [("report", ("nightly.xml", NIGHTLY)), ("report", ("nightly.log", log))]
    job = post(service, "/api/triage", files=files).json()
    service.work([FORGE_QUEUE])
    result = service.store.job(job["id"]).result
    assert (result["failures"], service.jobs()) == (5, [])
    assert "test_library.py::test_script[sets] SKIP" in result["digest"]


def test_with_no_forge_a_ticket_is_for_a_checkout(store, repo):
    web = TestClient(create_app(store, ServiceSettings(api_token=API_TOKEN)), headers=SIGNED_IN)
    assert "?repository=" in web.post("/api/jobs", json=TICKET).json()["detail"]
    job = web.post("/api/jobs", json=TICKET, params={"repository": str(repo.path)}).json()
    assert (job["kind"], job["state"]) == ("fix", "queued")


def test_the_intent_reaches_the_job(service):
    job = post(service, "/api/jobs?intent=intended", json=TICKET).json()["id"]
    assert service.store.job(job).request["intent"] == "intended"
    for query in ("intent=perhaps", "intent=intended&intent=unintended"):
        assert post(service, f"/api/jobs?{query}", json=TICKET).status_code == 400
    assert "one failure" in post(service, "/api/jobs?intent=intended", content=NIGHTLY).text
