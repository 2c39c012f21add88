"""Signed webhooks and `/healthz` against a real `repair-bot serve`, over the same connections.

Exits with 1 if a webhook is lost, or their 99th percentile is over 5 times that of `/healthz`.
"""

import argparse
import hmac
import json
import secrets
import statistics
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path

from harness import serving
from sqlalchemy import func, select

from bot.service.tables import deliveries
from bot.settings.service import ServiceSettings

ALLOWED = 5
REPOSITORY = "acme/project"
Request = tuple[str, str, bytes | None, dict[str, str]]
HEALTHZ: Request = ("GET", "/healthz", None, {})


def webhook(number: int, secret: str) -> Request:
    """A labelled issue of about 12 kB, the size of GitHub's own samples."""
    issue = {"number": number + 1, "labels": [{"name": "repair-bot"}], "body": "x" * 4000}
    links = {f"link_{n}_url": f"https://example.com/{REPOSITORY}/{'x' * 60}" for n in range(70)}
    payload = {"action": "labeled", "issue": issue, "repository": {"full_name": REPOSITORY} | links}
    body = json.dumps(payload).encode()
    headers = {
        "X-GitHub-Event": "issues",
        "X-GitHub-Delivery": secrets.token_hex(16),
        "X-Hub-Signature-256": "sha256=" + hmac.new(secret.encode(), body, "sha256").hexdigest(),
    }
    return "POST", "/webhook", body, headers


def percentiles(port: int, requests: list[Request], connections: int) -> tuple[float, float]:
    """The median and the 99th, in milliseconds."""
    ready = threading.Barrier(connections)

    def send(share: list[Request]) -> list[float]:
        took = []
        with closing(HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
            connection.connect()
            ready.wait()
            for request in share:
                start = time.perf_counter()
                connection.request(*request)
                reply = connection.getresponse()
                text = reply.read()
                took.append(1000 * (time.perf_counter() - start))
                if reply.status >= 300:
                    raise SystemExit(f"{request[1]} answered {reply.status}: {text!r}")
        return took

    with ThreadPoolExecutor(connections) as pool:
        shares = pool.map(send, (requests[n::connections] for n in range(connections)))
        cuts = statistics.quantiles((took for share in shares for took in share), n=100)
    return cuts[49], cuts[98]


def measure(home: Path, count: int, connections: int, database_url: str | None) -> bool:
    secret = secrets.token_hex(16)
    given = {"webhook_secret": secret, "forge_repositories": REPOSITORY}
    with serving(home, database_url=database_url or "", **given) as port:
        percentiles(port, [HEALTHZ, webhook(count, secret)] * connections, connections)
        healthz = percentiles(port, [HEALTHZ] * count, connections)
        hooks = percentiles(port, [webhook(n, secret) for n in range(count)], connections)
    settings = ServiceSettings.model_validate({"home": home, "database_url": database_url})
    with closing(settings.open_store()) as store, store.reading() as reader:
        distinct = select(func.count(deliveries.c.number.distinct()))
        stored = reader.db.scalar(distinct.where(deliveries.c.number <= count))
    ratio = hooks[1] / healthz[1]
    print(f"/healthz  median {healthz[0]:6.1f} ms  99th percentile {healthz[1]:6.1f} ms")
    print(f"/webhook  median {hooks[0]:6.1f} ms  99th percentile {hooks[1]:6.1f} ms")
    print(f"{stored} of {count} stored; 99th percentile {ratio:.2f} times that of /healthz")
    return stored == count and ratio <= ALLOWED


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument("--connections", type=int, default=20)
    parser.add_argument("--database-url", help="An empty PostgreSQL database; by default SQLite.")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="repair-bot-benchmark-") as home:
        sys.exit(not measure(Path(home), given.count, given.connections, given.database_url))


if __name__ == "__main__":
    main()
