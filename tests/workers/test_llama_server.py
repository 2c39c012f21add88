"""The protocol, against a real server. The model is made here, so nothing is downloaded."""

import subprocess
import threading
from contextlib import suppress

import pytest
import requests

from tests.fixtures.servers import free_port
from tests.tools import program
from tests.waiting import wait_for
from tests.workers.tiny_model import write_model
from workers.model_client import ModelClient, NoReply
from workers.model_options import ModelOptions
from workers.model_usage import Meter

pytestmark = pytest.mark.full
KEY = "key-of-the-server"


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    how = "micromamba install --prefix .tools/conda --channel conda-forge 'llama.cpp=*=cpu*'"
    binary, port = program("llama-server", how), free_port()
    model = write_model(tmp_path_factory.mktemp("llama") / "tiny.gguf")
    options = f"--host 127.0.0.1 --port {port} --api-key {KEY} --alias tiny --threads 1"
    options += " --parallel 1 --ctx-size 512 --chat-template chatml --offline"

    def is_ready():
        assert server.poll() is None, "llama-server ended"
        with suppress(requests.ConnectionError):
            return requests.get(f"http://127.0.0.1:{port}/health", timeout=10).ok

    with subprocess.Popen([binary, "--model", model, *options.split()]) as server:
        try:
            wait_for(is_ready)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()


def ask(url, folder, text="Well?", **options):
    meter, options = Meter("model", folder), ModelOptions(**{"url": url, "api_key": KEY, **options})
    messages = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": text}]
    return ModelClient(options, meter, threading.Event()).ask(messages, 120), meter


def test_a_reply_and_its_cost(url, tmp_path):
    reply, meter = ask(url, tmp_path)
    assert (reply.content, meter.model) == ("OK", "tiny")
    assert meter.tokens > 0


@pytest.mark.parametrize(
    ("options", "note"),
    [
        ({"reply_tokens": 1, "attempts": 1}, "cut off"),
        ({"api_key": "another"}, "check the API key"),
        ({"text": "long " * 500}, "exceeds the available context"),
    ],
)
def test_a_refusal_is_named(url, tmp_path, options, note):
    with pytest.raises(NoReply, match=note):
        ask(url, tmp_path, **options)
