import json
import subprocess
import sys

PROGRAM = """
import logging, structlog
from bot.logs import configure_logs

configure_logs("info", ["from-the-file"])
with structlog.contextvars.bound_contextvars(job=7):
    logging.getLogger("celery").warning("cannot reach %s", "redis://:hunter2@broker")
    try:
        raise ValueError("from-the-file")
    except ValueError:
        structlog.get_logger().exception("crashed", sent={"token": "from-the-environment"})
"""


def test_every_line_is_json_with_the_job_and_without_secrets(monkeypatch):
    monkeypatch.setenv("REPAIR_BOT_TOKEN", "from-the-environment")
    log = subprocess.run([sys.executable, "-c", PROGRAM], capture_output=True, text=True).stderr
    library, own = map(json.loads, log.splitlines())
    assert (library["job"], own["job"]) == (7, 7)
    assert "ValueError: [redacted]" in own["exception"]
    assert "hunter2" not in log and "from-the" not in log
