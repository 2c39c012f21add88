"""How jobs stand, beyond their own rows: what they lack, and what became of their pull requests."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import select

from bot.service.inbox import arrivals
from bot.service.tables import groups
from bot.web.dashboard.labels import DRAFT
from workers.queue.job import LIVE, Job, State
from workers.queue.leases import RUNNING_ON
from workers.queue.listing import Brief
from workers.queue.reader import MAX_ID, Reader
from workers.queue.stalls import stalls

_PULL = re.compile(r"https?://\S+/([^/]+/[^/]+)/pulls?/(\d{1,10})")


class ShownPull(NamedTuple):
    url: str
    number: int
    state: str | None
    """A group's state; `no longer open` if it is not known how it ended; None if not known."""
    branch: str | None


class Standing(NamedTuple):
    word: str
    stall: str | None
    pull: ShownPull | None


def standings(reader: Reader, jobs: Sequence[Job | Brief]) -> dict[int, Standing]:
    stalled = stalls(reader, [job.id for job in jobs if job.state in LIVE])
    pulls = _pulls(reader, {job.product for job in jobs if job.product})
    return {
        job.id: Standing(
            "no worker" if job.id in stalled else word_of(job),
            stalled.get(job.id),
            pulls.get(job.product or ""),
        )
        for job in jobs
    }


def word_of(job: Job | Brief) -> str:
    return DRAFT if job.is_draft else job.outcome or job.state


def news_of(job: Job | Brief) -> str:
    """A job that went back to its queue still has the news of its last start."""
    if job.state == State.QUEUED and (job.news or RUNNING_ON).startswith(RUNNING_ON):
        return "Waiting for a free worker."
    return job.news or ""


def _pulls(reader: Reader, products: set[str]) -> dict[str, ShownPull]:
    named = {url: found for url in products if (found := _PULL.fullmatch(url))}
    if not named:
        return {}
    query = select(groups.c.pull_url, groups.c.state, groups.c.branch).order_by(groups.c.id)
    rows = reader.db.execute(query.where(groups.c.pull_url.in_(named)))
    own = {url: (state, branch) for url, state, branch in rows}
    return {
        url: ShownPull(url, int(found[2]), *own.get(url) or (_seen_state(reader, found), None))
        for url, found in named.items()
    }


def _seen_state(reader: Reader, pull: re.Match[str]) -> str | None:
    """Of a pull request that has no group, such as a waiver's. Events do not say `merged`."""
    seen = arrivals(reader, pull[1].lower(), min(int(pull[2]), MAX_ID))
    kinds = [event.kind for event in seen if event.kind in ("pull_head", "pull_closed")]
    return "no longer open" if kinds[-1:] == ["pull_closed"] else None
