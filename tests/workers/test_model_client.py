import threading

import pytest
from pydantic import ValidationError

from workers.host import Cancelled
from workers.model_client import MAX_REPLY_BYTES, ModelClient, NoReply
from workers.model_options import ModelOptions
from workers.model_usage import Meter

QUESTION = [{"role": "user", "content": "Why?"}]
TOOLS = [{"type": "function", "function": {"name": "read"}}]


@pytest.fixture
def client(model_server, tmp_path):
    def make(cancelled=None, **options):
        options = ModelOptions(url=model_server.url, retry_wait=0, **options)
        return ModelClient(options, Meter("model", tmp_path), cancelled or threading.Event())

    return make


def refusal(model, seconds=60):
    with pytest.raises(NoReply) as why:
        model.ask(QUESTION, seconds)
    return str(why.value)


def stall(handler):
    handler.server.closing.wait(60)


def trickle(handler):
    handler.answer(200, headers={"Content-Length": 10**6})
    while not handler.server.closing.wait(0.02):
        handler.wfile.write(b" ")


def test_a_url_needs_its_scheme():
    with pytest.raises(ValidationError, match="https"):
        ModelOptions(url="localhost:8000/v1")


def test_a_question_follows_the_protocol(model_server, client):
    model_server.script = ["Because."]

    assert client(api_key="key-of-the-server\n").ask(QUESTION, 60).content == "Because."

    (asked,) = model_server.asked
    assert asked["path"] == "/v1/chat/completions"
    assert asked["headers"]["Authorization"] == "Bearer key-of-the-server"
    assert (asked["model"], asked["messages"]) == ("listed-model", QUESTION)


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
def test_a_passing_fault_is_retried_and_a_lasting_one_is_named(model_server, client, fault, note):
    model_server.script = [fault, "Because.", fault, fault, fault]
    model = client(name="any")

    assert model.ask(QUESTION, 60).content == "Because."
    assert note in refusal(model)
    assert len(model_server.asked) == 5


@pytest.mark.parametrize("fault", [stall, trickle])
def test_a_slow_server_times_out(model_server, client, fault):
    model_server.script = [fault]
    assert "did not answer in 0.3 s" in refusal(client(name="any", timeout=0.3, attempts=1))


def test_a_request_can_be_cancelled(model_server, client):
    cancelled = threading.Event()
    model_server.script = [lambda handler: (cancelled.set(), stall(handler))]
    with pytest.raises(Cancelled):
        client(cancelled, name="any").ask(QUESTION, 60)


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
def test_a_refusal_is_not_retried(model_server, client, fault, note):
    model_server.script = [fault]
    assert note in refusal(client(name="any", api_key="key-of-the-server"))
    assert len(model_server.asked) == 1


def test_parameters_that_a_server_refuses_are_left_out_from_then_on(model_server, client):
    complaints = (
        "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.",
        "Unsupported value: 'temperature' does not support 0.2 with this model.",
        '"auto" tool choice requires --enable-auto-tool-choice',
    )
    model_server.script = [lambda h, text=text: h.answer(400, text) for text in complaints]
    model = client(name="any", attempts=1)

    assert model.ask(QUESTION, 60, TOOLS) and model.ask(QUESTION, 60, TOOLS)

    first, *_, last = model_server.asked
    assert first.keys() - last.keys() == {"max_tokens", "temperature", "tools"}
    assert (len(model_server.asked), last["max_completion_tokens"]) == (5, 4000)


def test_a_cut_off_reply_gets_more_room(model_server, client):
    model_server.script = [lambda h: h.complete("Bec", "length"), "Because."]
    client(reply_tokens=100).ask(QUESTION, 60)
    assert [asked["max_tokens"] for asked in model_server.asked] == [100, 200]


@pytest.mark.parametrize(("read", "is_cut_short"), [(4096, True), (9000, False)])
def test_a_context_that_is_too_small_is_noticed(model_server, client, read, is_cut_short):
    model_server.script = [lambda h: h.complete("Because.", read=read)]
    model = client(name="any")
    model.ask([{"role": "user", "content": "word " * 8000}], 60)
    assert model.is_cut_short == is_cut_short


def test_the_tokens_of_a_repair_and_of_the_day_are_capped(model_server, client):
    first, second = (client(name="any", tokens=250, daily_tokens=350) for _ in range(2))
    assert first.ask(QUESTION, 60) and first.ask(QUESTION, 60)
    assert "250 tokens allowed (`tokens`)" in refusal(first)
    assert "time is spent" in refusal(second, seconds=0)
    assert second.ask(QUESTION, 60)
    assert "350 tokens allowed (`daily_tokens`)" in refusal(second)
    assert len(model_server.asked) == 3


def test_tokens_are_estimated_where_the_server_counts_none(model_server, client):
    model_server.script = [lambda h: h.complete("x" * 3000, tokens=None)]
    model = client(tokens=1000)
    assert model.ask(QUESTION, 60)
    assert "1000 tokens" in refusal(model)


def test_credentials_for_other_servers_are_not_sent(model_server, client, monkeypatch, tmp_path):
    (tmp_path / "netrc").write_text("machine 127.0.0.1 login me password mine")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", "for-another-server")

    client().ask(QUESTION, 60)

    (asked,) = model_server.asked
    assert "for-another-server" not in str(asked["headers"])
    assert asked["headers"]["Authorization"] == "Bearer none"
