"""For each fixer: its patches, merged pull requests and GPU minutes."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from sqlalchemy import ColumnElement, Table, func, select

from bot.repair.local.job import FIX
from bot.service.tables import groups
from bot.web.dashboard.pages import Reading, render
from workers.queue.kinds import REPAIR
from workers.queue.reader import Reader
from workers.queue.tables import attempts, jobs
from workers.repair.report import Outcome

router = APIRouter()

_DAY = 24 * 3600
_NO_PATCH = "Repairs with no patch"
_TEST_RUNS = "Test runs and sweeps"


@dataclass
class Score:
    patches: int = 0
    open: int = 0
    merged: int = 0
    closed: int = 0
    """By a person. What the bot withdraws says nothing about the patch."""
    gpu_seconds: float = 0

    @property
    def merge_rate(self) -> float | None:
        decided = self.merged + self.closed
        return self.merged / decided if decided else None


@router.get("/results")
def results(
    request: Request, reader: Reading, days: Annotated[int, Query(gt=0, le=36500)] = 30
) -> Response:
    """A patch by several fixers counts for each, and they share its GPU time."""
    total, scores = Score(), defaultdict[str, Score](Score)
    since = reader.now - days * _DAY
    for fixers, measure, amount in (*_counts(reader, since), *_gpu_time(reader, since)):
        names = [name.strip() for name in fixers.split(",")]
        share = amount / len(names) if measure == "gpu_seconds" else amount
        vars(total)[measure] += amount
        for name in names:
            vars(scores[name])[measure] += share
    ranked = sorted(scores.items(), key=lambda item: (-item[1].patches, item[0]))
    return render(request, "results.html", total=total, scores=ranked, days=days)


def _counts(reader: Reader, since: float) -> Iterator[tuple[str, str, float]]:
    # A job that was fixed before a retry still made its patch. Made again, it counts once.
    now = select(jobs.c.id, jobs.c.fixer).where(jobs.c.asked, _is_fixed(jobs, since))
    before = select(attempts.c.job_id, attempts.c.fixer).join(jobs)
    fixed = now.union(before.where(jobs.c.asked, _is_fixed(attempts, since))).subquery()
    for fixers, count in reader.db.execute(select(fixed.c.fixer, func.count()).group_by("fixer")):
        yield fixers, "patches", count
    pulls = select(groups.c.fixers, groups.c.state, func.count()).where(
        groups.c.state.in_(("open", "merged", "closed")),
        groups.c.fixers != "",
        groups.c.created_at >= since,
    )
    for fixers, state, count in reader.db.execute(pulls.group_by(groups.c.fixers, groups.c.state)):
        yield fixers, state, count


def _is_fixed(table: Table, since: float) -> ColumnElement[bool]:
    return (table.c.outcome == Outcome.FIXED) & (table.c.fixer != "") & (table.c.ended_at >= since)


def _gpu_time(reader: Reader, since: float) -> Iterator[tuple[str, str, float]]:
    """Reproducing a ticket is charged to the fixer that then repaired it."""
    parent = jobs.alias()
    fixer = func.coalesce(jobs.c.fixer, parent.c.fixer)
    spent = (
        select(fixer, jobs.c.kind, func.sum(jobs.c.gpu_seconds))
        .outerjoin_from(jobs, parent, parent.c.id == jobs.c.parent_id)
        .where(jobs.c.gpu_seconds > 0, jobs.c.ended_at >= since)
    )
    for fixers, kind, seconds in reader.db.execute(spent.group_by(fixer, jobs.c.kind)):
        yield fixers or (_NO_PATCH if kind in (REPAIR, FIX) else _TEST_RUNS), "gpu_seconds", seconds
