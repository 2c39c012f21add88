import asyncio
import json
from collections import Counter
from urllib.parse import urlencode

import pytest
from sqlalchemy import text

from bot.forge.events import ForgeEvent
from bot.service import inbox
from bot.web import webhook
from bot.web.batch import BatchWriter
from tests.forges.bugs import report_of
from tests.forges.hosted import STRANGER
from tests.forges.openapi import webhook_sample, webhook_samples
from tests.forges.service import webhook_headers
from workers.queue.job import FORGE_QUEUE


def stored(service):
    with service.store.transaction() as tx:
        return inbox.take(tx)


def test_every_sample_payload_of_github_is_stored_or_ignored(service):
    for name, samples in webhook_samples().items():
        for sample in samples:
            assert service.deliver(name, sample).is_success, (name, sample.get("action"))
    events = stored(service)
    kinds = Counter(event.kind for event in events)
    assert kinds.keys() >= {"labelled", "comment", "pull_head", "pull_closed", "push"}
    assert {event.repository for event in events} == {"codertocat/hello-world"}
    remark = next(event.comment for event in events if event.comment and event.comment.path)
    assert (remark.number, remark.path, remark.quote) == (2, "README.md", "# Hello-World")


def test_a_label_starts_one_job_and_only_from_someone_with_write_access(repo, service):
    issue, payload = (
        repo.open_issue(*report_of("test_maps[0]"), False),
        webhook_sample("issues", "labeled"),
    )
    repo.label(issue, user=STRANGER)
    assert service.deliver("issues", payload).status_code == 202
    service.work([FORGE_QUEUE])
    assert (service.jobs(), repo.bot_comments(issue)) == ([], [])
    repo.label(issue)
    for _ in "12":
        service.deliver("issues", payload)
    service.poll(queues=[FORGE_QUEUE])
    [job] = service.jobs()
    assert (job.title, job.asked) == ("test_maps[0] fails", True)
    assert "Reproducing the failure" in repo.bot_comments(issue)[0]


def test_repeats_and_other_repositories_are_answered_but_not_stored(service):
    payload = webhook_sample("issues", "labeled")
    other = payload | {"repository": {"full_name": "someone/else"}}
    replies = [service.deliver("issues", sent, "one-id") for sent in (payload, payload, other)]
    assert [(reply.status_code, reply.json()["result"]) for reply in replies] == [
        (202, "stored"),
        (200, "repeated"),
        (200, "ignored"),
    ]
    assert len(stored(service)) == 1
    assert 'repair_bot_webhooks_total{result="repeated"} 1.0' in service.web.get("/metrics").text


@pytest.mark.parametrize("signature", [None, b"", b"sha256=00", "sha256=é".encode("latin-1")])
def test_a_bad_signature_gets_401(service, signature):
    headers = {"X-GitHub-Event": "issues"} | (
        {"X-Hub-Signature-256": signature} if signature else {}
    )
    reply = service.web.post("/webhook", json=webhook_sample("issues", "labeled"), headers=headers)
    assert (reply.status_code, stored(service)) == (401, [])


def test_a_form_encoded_webhook_is_read(service):
    body = urlencode({"payload": json.dumps(webhook_sample("issues", "labeled"))}).encode()
    reply = service.web.post("/webhook", content=body, headers=webhook_headers("issues", body))
    assert reply.status_code == 202


@pytest.mark.parametrize(
    "body",
    [
        b"",
        b"\xff",
        b"[]",
        b"[" * 100_000,
        b'{"action": "closed", "repository": {"full_name": "codertocat/hello-world"}}',
        b'{"action": "closed", "issue": {"number": 1e30}, '
        b'"repository": {"full_name": "codertocat/hello-world"}}',
        b'{"action": "closed", "issue": {"number": 99999999999999999999}, '
        b'"repository": {"full_name": "codertocat/hello-world"}}',
    ],
    ids=range(7),
)
def test_a_signed_body_that_makes_no_sense_gets_400(service, body):
    reply = service.web.post("/webhook", content=body, headers=webhook_headers("issues", body))
    assert reply.status_code == 400


def test_too_large_a_body_gets_413_with_or_without_a_stated_length(service, monkeypatch):
    monkeypatch.setattr(webhook, "MAX_BYTES", 10)
    body = b"x" * 11
    for content in (body, iter([body])):
        reply = service.web.post("/webhook", content=content, headers=webhook_headers("push", body))
        assert reply.status_code == 413


def test_a_burst_is_stored_whole_in_order_and_once(each_store):
    async def burst():
        writer = BatchWriter(each_store)
        events = [
            ForgeEvent(kind="issue_closed", repository="a/b", number=n % 50 + 1) for n in range(99)
        ]
        return await asyncio.gather(*(writer.store(str(event.number), event) for event in events))

    assert asyncio.run(burst()) == [True] * 50 + [False] * 49
    with each_store.transaction() as tx:
        assert [event.number for event in inbox.take(tx)] == list(range(1, 51))


def test_a_broken_store_is_never_answered_with_success(service):
    assert service.web.get("/healthz").json() == {"status": "ok"}
    with service.store.transaction() as tx:
        tx.db.execute(text("ALTER TABLE jobs RENAME TO elsewhere"))
    assert service.deliver("issues", webhook_sample("issues", "labeled")).status_code == 503
    assert service.web.get("/healthz").status_code == 503
