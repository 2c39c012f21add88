import ssl

from tests.fixtures.servers import free_port
from workers.queue.broker import Broker, route


def test_a_half_written_message_is_skipped(tmp_path):
    broker = Broker(None, tmp_path)
    (tmp_path / f"0_0.{route('H100').name}.msg").touch()
    broker.ring(7, "H100")
    with broker.app.connection_for_read() as connection:
        read = [connection.default_channel.basic_get(route("H100").name) for _ in range(2)]
    assert read[0] is None
    assert read[1].decode()[0] == [7]


def test_a_queues_name_cannot_lead_out_of_the_folder(tmp_path):
    Broker(None, tmp_path / "messages").ring(7, "../../x y")
    assert [path.parent.name for path in tmp_path.rglob("*.msg")] == ["messages"]


def test_a_broker_that_is_down_costs_a_warning_and_leaves_stdout_alone(tmp_path, caplog, capsys):
    Broker(f"redis://127.0.0.1:{free_port()}", tmp_path).ring(7, "cpu")
    assert "Job 7 is stored" in caplog.text
    assert capsys.readouterr().out == ""


def test_the_certificate_of_redis_is_checked(tmp_path):
    connection = Broker("rediss://127.0.0.1:1/0", tmp_path).app.connection_for_write()
    assert connection.ssl == {"ssl_cert_reqs": ssl.CERT_REQUIRED}
