import socket

import pytest
from sqlalchemy.exc import OperationalError

from bot.settings.service import ServiceSettings
from bot.web.server import run_server
from fixers.errors import BadInput
from workers.queue.store import Store


def test_a_port_that_is_taken_is_one_clear_line(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as other, pytest.raises(BadInput) as raised:
        run_server(ServiceSettings(home=tmp_path), "127.0.0.1", other.getsockname()[1])
    assert str(raised.value).endswith("Address already in use. Choose another --port or --host.")


def test_a_store_that_is_full_at_the_start_is_one_clear_line(tmp_path, monkeypatch):
    def full(_store):
        raise OperationalError("INSERT", None, Exception("database or disk is full"))

    monkeypatch.setattr(Store, "transaction", full)
    with pytest.raises(BadInput, match="cannot write to the job store"):
        run_server(ServiceSettings(home=tmp_path), "127.0.0.1", 0)
