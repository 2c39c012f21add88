import pytest
from pydantic import ValidationError

from fixers.lab import Message
from workers.model_client import MAX_REPLY_BYTES, ModelClient
from workers.model_options import ModelOptions

QUESTION = [Message(role="user", content="Why?")]


def client(server, **options):
    return ModelClient(ModelOptions(url=server.url, retry_wait=0, **options))


def stall(handler):
    handler.server.closing.wait(60)


def trickle(handler):
    handler.answer(200, headers={"Content-Length": 10**6})
    while not handler.server.closing.wait(0.02):
        handler.wfile.write(b" ")


def test_without_a_url_nothing_is_asked():
    model = ModelClient(ModelOptions())
    assert model.ask(QUESTION, 60) is None
    assert model.notes == []


def test_a_url_needs_its_scheme():
    with pytest.raises(ValidationError, match="https"):
        ModelOptions(url="localhost:8000/v1")


def test_a_question_follows_the_protocol(model_server):
    model_server.script = ["Because."]
    model = client(model_server, api_key="key-of-the-server\n")

    assert model.ask(QUESTION, 60) == "Because."

    (asked,) = model_server.asked
    assert asked["path"] == "/v1/chat/completions"
    assert asked["headers"]["Authorization"] == "Bearer key-of-the-server"
    assert asked["model"] == "listed-model"
    assert asked["messages"] == [{"role": "user", "content": "Why?"}]
    assert model.notes == ["Model `listed-model`: 1 round(s), 100 tokens."]


@pytest.mark.parametrize(
    ("fault", "note"),
    [
        (lambda h: h.answer(429, headers={"Retry-After": "0"}), "answered 429"),
        (lambda h: h.answer(503, "loading", {"Retry-After": "soon"}), "answered 503 loading"),
        (lambda h: h.answer(200, "<html>"), "OpenAI format"),
        (lambda h: h.answer(200, '{"choices": []}'), "OpenAI format"),
        (lambda h: h.answer(200, '{"cho', {"Content-Length": 99}), "connection failed"),
        (lambda h: None, "connection failed"),
        (lambda h: h.complete(None), "empty"),
        (lambda h: h.complete("Bec", "length"), "cut off"),
    ],
)
def test_a_passing_fault_is_retried_and_a_lasting_one_is_named(model_server, fault, note):
    model_server.script = [fault, "Because.", fault, fault, fault]
    model = client(model_server)

    assert model.ask(QUESTION, 60) == "Because."
    assert model.ask(QUESTION, 60) is None
    assert model.ask(QUESTION, 60) is None
    assert len(model_server.asked) == 5
    assert note in model.notes[-1]


@pytest.mark.parametrize("fault", [stall, trickle])
def test_a_slow_server_times_out(model_server, fault):
    model_server.script = [fault]
    model = client(model_server, name="any", timeout=0.3, attempts=1)
    assert model.ask(QUESTION, 60) is None
    assert "did not answer in 0.3 s" in model.notes[-1]


@pytest.mark.parametrize(
    ("fault", "note"),
    [
        (lambda h: h.answer(401, "bad key key-of-the-server"), "bad key [redacted] (check the API"),
        (lambda h: h.answer(400, "context too long"), "400 context too long"),
        (lambda h: h.answer(307, headers={"Location": "/v1/elsewhere"}), "answered 307"),
        (lambda h: h.answer(429, headers={"Retry-After": "3600"}), "no time is left"),
        (lambda h: h.answer(200, " " * (MAX_REPLY_BYTES + 1)), "larger than 4 MB"),
    ],
)
def test_a_refusal_is_not_retried(model_server, fault, note):
    model_server.script = [fault]
    model = client(model_server, api_key="key-of-the-server")
    assert model.ask(QUESTION, 60) is None
    assert len(model_server.asked) == 1
    assert note in model.notes[-1]


def test_a_cut_off_reply_gets_more_room(model_server):
    model_server.script = [lambda h: h.complete("Bec", "length"), "Because."]
    client(model_server, reply_tokens=100).ask(QUESTION, 60)
    assert [asked["max_tokens"] for asked in model_server.asked] == [100, 200]


@pytest.mark.parametrize(
    ("options", "seconds", "replies", "note"),
    [
        ({"rounds": 2}, 60, 2, "2 round(s) are spent"),
        ({"tokens": 250}, 60, 2, "250 tokens allowed"),
        ({}, 0, 0, "time is spent"),
    ],
)
def test_budgets_hold(model_server, options, seconds, replies, note):
    model = client(model_server, **options)
    answers = [model.ask(QUESTION, seconds) for _ in range(4)]
    assert len(list(filter(None, answers))) == len(model_server.asked) == replies
    assert note in model.notes[-1]


def test_tokens_are_estimated_where_the_server_counts_none(model_server):
    model_server.script = [lambda h: h.complete("x" * 3000, tokens=None)]
    model = client(model_server, tokens=1000)
    assert model.ask(QUESTION, 60)
    assert model.ask(QUESTION, 60) is None


def test_secrets_are_not_sent(model_server, monkeypatch, tmp_path):
    (tmp_path / "netrc").write_text("machine 127.0.0.1 login me password mine")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    monkeypatch.setenv("REPAIR_BOT_WEBHOOK_SECRET", "swordfish-42")

    client(model_server).ask([Message(role="user", content="got swordfish-42")], 60)

    (asked,) = model_server.asked
    assert asked["messages"][0]["content"] == "got [redacted]"
    assert "Authorization" not in asked["headers"]
