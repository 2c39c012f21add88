"""Triage at a terminal: reports on disk, the waivers of a checkout, and this machine's jobs."""

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from bot.local.checkout import Checkout
from bot.local.variables import passing
from bot.markdown import printable
from bot.settings.service import load_settings
from bot.tickets.read import load
from bot.triage.digest import Digest, OpenWork, triage
from bot.triage.reports import read_run
from bot.triage.waived import TriageWaivers
from fixers.errors import BadInput
from workers.git import Repository
from workers.git.refusals import NoCheckout
from workers.snapshot import source_at

_REPORT_SUFFIXES = (".xml", ".log")


class LocalTriage:
    def __init__(self, repo: Path | None, python: str | None, needs_checkout: bool) -> None:
        wanted = repo or needs_checkout or _is_in_a_checkout()
        self.checkout = Checkout.open(repo or Path(), python) if wanted else None
        self._settings = load_settings()

    def digest(self, reports: Sequence[str], bug: str | None, gpu: str | None) -> Digest:
        runs = [read_run(*load(file)) for report in reports for file in _files(report)]
        if self.checkout is None:
            return triage(runs, TriageWaivers(bug=bug), gpu=gpu)
        source = source_at(self.checkout.repository, self.checkout.head)
        waivers = TriageWaivers(source, self.checkout.settings, bug)
        return triage(runs, waivers, self._open_work(self.checkout), gpu)

    def queue(self, digest: Digest, env: Sequence[str] | None = None) -> list[int]:
        from bot.repair.local.job import checkout_job

        assert self.checkout
        checkout = passing(self.checkout, env)
        store, tickets = self._settings.open_store(), (group.ticket for group in digest.remaining)
        return [store.submit(checkout_job(self._settings, t, checkout)).id for t in tickets]

    def _open_work(self, checkout: Checkout) -> list[OpenWork]:
        if not (self._settings.database_url or self._settings.home.joinpath("jobs.db").exists()):
            return []
        from bot.repair.local.job import served_name
        from bot.triage.job import open_work

        name = served_name(self._settings, checkout)
        with self._settings.open_store().reading() as reader:
            jobs = reader.live(checkout.repository.path.name)
            own = [OpenWork(where=f"job {j.id}", tests=j.request.get("tests", ())) for j in jobs]
            return own + (open_work(reader, name) if name else [])


def _is_in_a_checkout() -> bool:
    try:
        Repository.around(Path()).resolve("HEAD")
    except BadInput as error:
        if not isinstance(error, NoCheckout):
            print(printable(f"No waivers are read, as {error}"), file=sys.stderr)
        return False
    return True


def _files(report: str) -> Iterator[str]:
    if not Path(report).is_dir():
        yield report
        return
    found = sorted(p for p in Path(report).rglob("*") if p.suffix.lower() in _REPORT_SUFFIXES)
    if not found:
        raise BadInput(f"{report} holds no .xml or .log file: name the reports themselves.")
    yield from map(str, found)
