import socket

import pytest

from bot.settings.service import ServiceSettings
from bot.web.server import run_server
from fixers.errors import BadInput


def test_a_port_that_is_taken_is_one_clear_line(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as other, pytest.raises(BadInput) as raised:
        run_server(ServiceSettings(home=tmp_path), "127.0.0.1", other.getsockname()[1])
    assert str(raised.value).endswith("Address already in use. Choose another --port or --host.")
