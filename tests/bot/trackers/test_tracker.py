"""A tracker in Jira's shape, on loopback."""

import socket
import threading

import pytest
import uvicorn
from fastapi import FastAPI, Request, Response
from pydantic import SecretStr

from bot.forge.credentials import Credentials
from bot.forge.errors import Unavailable
from bot.forge.options import ForgeOptions
from bot.settings.intake import TrackerOptions
from bot.settings.service import ServiceSettings
from bot.trackers.client import Tracker
from bot.trackers.fetch import fetch_ticket
from fixers.errors import BadInput
from tests.forges.bugs import FILES, report_of
from workers.queue.job import FORGE_QUEUE

FIELDS = {"id": "key", "title": "fields.summary", "text": "fields.description"}
KEYS = Credentials(tracker_token=SecretStr("tracker-token"))


def bug(number):
    title, text = report_of(f"test_maps[{number}]")
    fields = {"summary": title, "description": text, "versions": [{"name": "main"}], "reopened": 0}
    return {"key": f"CORE-{number}", "fields": fields}


@pytest.fixture
def tracker():
    app, listener = FastAPI(), socket.create_server(("127.0.0.1", 0))
    state = app.state
    state.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
    state.bugs, state.comments = [bug(number) for number in range(5)], {}

    @app.get("/search")
    def search(request: Request, response: Response, startAt: int = 0, page: int = 0):
        if request.headers.get("authorization") != "Bearer tracker-token":
            return Response(status_code=401)
        start = 2 * (page - 1) if page else startAt
        more = start + 2 < len(state.bugs)
        following = f"/search?startAt={start + 2}"
        response.headers.update({"Link": f'<{following}>; rel="next"'} if more else {})
        paging = {"url": following, "cursor": start + 2} if more else {}
        elsewhere = state.url.replace("127.0.0.1", "localhost") + following
        return {"issues": state.bugs[start : start + 2], "next": paging, "elsewhere": elsewhere}

    @app.get("/busy")
    def busy():
        return Response(status_code=429, headers={"Retry-After": "30"})

    @app.get("/page")
    def page():
        return Response("<html>")

    @app.get("/issue/{key}")
    def one(key: str):
        return next(bug for bug in state.bugs if bug["key"] == key)

    @app.get("/issue/{key}/comment")
    def comments(key: str):
        return {"comments": state.comments.get(key, [])}

    @app.post("/issue/{key}/comment")
    def add(key: str, comment: dict):
        comments = state.comments.setdefault(key, [])
        # Another worker's may land at the same moment.
        for _ in range(1 + (key == "RACE-1")):
            comments.append(comment | {"id": str(len(comments))})

    @app.delete("/issue/{key}/comment/{id}")
    def delete(key: str, id: int):
        del state.comments[key][id]

    @app.put("/issue/{key}/comment/{id}")
    def edit(key: str, id: int, comment: dict):
        state.comments[key][id] |= comment

    server = uvicorn.Server(uvicorn.Config(app, log_config=None, lifespan="off"))
    thread = threading.Thread(target=server.run, args=([listener],))
    thread.start()
    yield state
    server.should_exit = True
    thread.join()


def options(tracker, path="/search?jql=open", **fields):
    return TrackerOptions(
        **{"url": tracker.url + path, "items": "issues", "fields": FIELDS} | fields
    )


@pytest.mark.parametrize(
    "paging",
    [
        {},
        {"offset_parameter": "startAt"},
        {"page_parameter": "page"},
        {"next": "next.url"},
        {"next": "next.cursor", "cursor_parameter": "startAt"},
    ],
)
def test_every_page_is_read(tracker, paging):
    assert list(Tracker(options(tracker, **paging), KEYS, ForgeOptions()).records()) == tracker.bugs


def test_paging_that_the_tracker_ignores_comes_to_an_end(tracker):
    ignored = options(tracker, page_parameter="unknown")
    assert len(list(Tracker(ignored, KEYS, ForgeOptions()).records())) == 2


@pytest.mark.parametrize(
    ("wrong", "cause"),
    [
        ({"items": "bugs"}, "`items`"),
        ({"fields": {}}, "`fields.id`"),
        ({"next": "elsewhere"}, "another host"),
        ({"path": "/page"}, "JSON"),
        ({"path": "/nothing"}, "404"),
    ],
)
def test_wrong_settings_are_named(tracker, wrong, cause):
    with pytest.raises(BadInput, match=cause):
        list(Tracker(options(tracker, **wrong), KEYS, ForgeOptions()).records())


def test_a_rate_limit_is_passed_on(tracker):
    with pytest.raises(Unavailable) as raised:
        list(Tracker(options(tracker, "/busy"), KEYS, ForgeOptions()).records())
    assert raised.value.retry_after == 30


def test_each_ticket_is_taken_once_and_has_one_comment(tracker, on_github, in_process):
    repo = on_github(FILES)
    settings = options(
        tracker,
        fields=FIELDS | {"branch": "fields.versions.0.name", "revision": "fields.reopened"},
        link="https://bugs.example.com/{id}",
        comments_url=tracker.url + "/issue/{id}/comment",
        comments="comments",
    )
    credentials = KEYS.model_copy(update={"token": SecretStr(repo.token)})
    service = in_process(repo, credentials=credentials, intake={"trackers": [settings]})
    del tracker.bugs[2:]
    for _ in "12":
        service.poll("poll_trackers", queues=[FORGE_QUEUE])
    first, _ = service.jobs()
    assert (first.link, first.request["ticket"]["branch"]) == (
        settings.link[:-4] + "CORE-0",
        "main",
    )

    with service.store.transaction() as tx:
        tx.cancel(first.id, "Not now.")
    service.work([FORGE_QUEUE])
    [comment] = tracker.comments["CORE-0"]
    assert "was cancelled. Not now." in comment["body"]
    tracker.bugs[0]["fields"]["reopened"] = 1
    service.poll("poll_trackers", queues=[FORGE_QUEUE])
    assert len(service.jobs()) == 3


def test_a_url_is_fetched_only_from_the_forge_or_a_tracker(tracker, on_github, monkeypatch):
    repo = on_github(FILES)
    monkeypatch.setenv("REPAIR_BOT_TOKEN", repo.token)
    link = "https://bugs.example.com/browse/{id}"
    known = options(tracker, link=link, ticket_url=tracker.url + "/issue/{id}")
    settings = ServiceSettings(forge=repo.options(), intake={"trackers": [known]})
    issue = repo.issues[repo.open_issue(*report_of("test_maps[9]"))]
    assert fetch_ticket(issue["html_url"], settings).tests == ("test_library.py::test_maps[9]",)
    assert fetch_ticket(link.format(id="CORE-3"), settings).title == "test_maps[3] fails"
    with pytest.raises(BadInput, match="neither an issue"):
        fetch_ticket(f"{tracker.url}/page", settings)


def test_of_two_comments_that_were_posted_at_once_one_stays(tracker):
    url = tracker.url + "/issue/{id}/comment"
    settings = options(tracker, comments_url=url, comments="comments")
    Tracker(settings, KEYS, ForgeOptions()).commenter("RACE-1")("At work.")
    [comment] = tracker.comments["RACE-1"]
    assert comment["body"].startswith("At work.")
