"""The dashboard's job list at 100 jobs and at 100,000, from two real servers, asked in turn.

Exits with 1 if the list, a filtered view of it or a search takes over 3 times as long.
"""

import argparse
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import requests
from harness import serving, timed
from sqlalchemy import insert

from bot.settings.service import ServiceSettings
from workers.queue.search import names_of, words_in
from workers.queue.tables import job_words, jobs

FEW = 100
ALLOWED = 3
LIVE = 10
VIEWS = (
    *("/", "/?before=90", "/?internal=on", "/?state=done", "/?outcome=fixed"),
    *("/?internal=on&state=done", "/?q=ticket", "/?q=fails+decode[77]", "/?q=nothing+matches"),
)


def row(number: int, is_live: bool) -> dict[str, object]:
    is_fixed = number % 3 > 0
    ending = {"outcome": "fixed" if is_fixed else "no_fix", "ended_at": time.time()}
    return {
        "id": number + 1,
        "kind": "repair",
        "queue": "cpu",
        "gpus": 0,
        "priority": 0,
        "asked": number % 5 > 0,
        "title": f"Ticket {number}: `test_decode[{number}]` fails",
        "state": "queued" if is_live else "done",
        **(dict.fromkeys(ending) if is_live else ending),
        "created_at": time.time(),
        "context": {},
        "request": {"tests": ["tests/test_decode.py"]},
        "result": None if is_live else {"evidence": "x" * 4000},
    }


def words_row(job: dict[str, object]) -> dict[str, object]:
    return {"job_id": job["id"], "words": " ".join(words_in(names_of(job)))}


@contextmanager
def dashboard_of(count: int) -> Iterator[str]:
    with tempfile.TemporaryDirectory(prefix="repair-bot-benchmark-") as home:
        with closing(ServiceSettings(home=Path(home)).open_store()) as store:
            for start in range(0, count, 5000):
                numbers = range(start, min(start + 5000, count))
                with store.transaction() as tx:
                    rows = [row(n, n >= count - LIVE) for n in numbers]
                    tx.db.execute(insert(jobs), rows)
                    tx.db.execute(insert(job_words), list(map(words_row, rows)))
        with serving(Path(home)) as port:
            yield f"http://127.0.0.1:{port}"


def median_milliseconds(urls: list[str], rounds: int) -> list[float]:
    with requests.Session() as session:

        def once(url: str) -> float:
            seconds, reply = timed(session.get, url)
            reply.raise_for_status()
            return seconds * 1000

        samples = [[once(url) for url in urls] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*samples, strict=True)]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=100_000)
    parser.add_argument("--rounds", type=int, default=30)
    options = parser.parse_args()
    ratios = {}
    print(f"{'View':28}{FEW:>9,} jobs{options.jobs:>9,} jobs   Ratio")
    with dashboard_of(FEW) as small, dashboard_of(options.jobs) as large:
        for view in VIEWS:
            few, many = median_milliseconds([small + view, large + view], options.rounds)
            ratios[view] = many / few
            print(f"{view:28}{few:11.1f} ms{many:11.1f} ms{ratios[view]:8.2f}")
    return int(max(ratios.values()) > ALLOWED)


if __name__ == "__main__":
    sys.exit(main())
