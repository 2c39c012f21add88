"""A branch's waivers: over time, by age and by bug."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple
from urllib.parse import urlencode

from fastapi import APIRouter, Request, Response
from sqlalchemy import Row, select

from bot.waivers.decisions import WaiverDecision
from bot.waivers.history import age_days
from bot.waivers.service.records import of_branch
from bot.waivers.service.tables import waiver_counts, waivers
from bot.web.dashboard.pages import Reading, render

router = APIRouter()

SHOWN = 200
_AGES = {
    "Under a week": 7,
    "1 to 4 weeks": 28,
    "1 to 3 months": 91,
    "3 to 12 months": 365,
    "Over a year": float("inf"),
}


class SweptBranch(NamedTuple):
    repository: str
    branch: str
    """Empty for the default one."""

    @property
    def name(self) -> str:
        return f"{self.repository} ({self.branch})" if self.branch else self.repository

    def link(self, **more: str) -> str:
        return "?" + urlencode({k: v for k, v in (self._asdict() | more).items() if v})


class WaiverRow(NamedTuple):
    test: str
    platform: str | None
    bug: str | None
    bug_closed: bool
    days: int
    ruling: WaiverDecision | None


class Trend(NamedTuple):
    path: str
    """An SVG step line in a box of 100 by 100."""
    start: float
    first: int
    most: int


@router.get("/waivers")
def page(
    request: Request,
    reader: Reading,
    repository: str | None = None,
    bug: str | None = None,
    branch: str = "",
) -> Response:
    known = reader.db.execute(select(waiver_counts.c.repository, waiver_counts.c.branch).distinct())
    places = sorted(SweptBranch(row.repository, row.branch or "") for row in known)
    asked = SweptBranch(repository or "", branch)
    place = asked if asked in places else next(iter(places), SweptBranch("", ""))
    scope = (place.repository, place.branch or None)
    rows = reader.db.execute(select(waivers).where(of_branch(waivers, *scope)))
    entries = sorted((_entry(row, reader.now) for row in rows), key=lambda entry: -entry.days)
    counts = select(waiver_counts).where(of_branch(waiver_counts, *scope))
    history = [(row.at, row.total) for row in reader.db.execute(counts.order_by("id"))]
    ages = Counter(next(k for k, limit in _AGES.items() if e.days < limit) for e in entries)
    return render(
        request,
        "waivers.html",
        places=places,
        place=place,
        entries=entries,
        trend=_trend(history, reader.now) if history else None,
        ages={label: ages[label] for label in _AGES},
        bugs=Counter(entry.bug for entry in entries if entry.bug).most_common(),
        bug=bug,
        chosen=[entry for entry in entries if bug in (None, entry.bug)],
        shown=SHOWN,
    )


def _entry(row: Row[Any], now: float) -> WaiverRow:
    days = age_days(row.written_at or now, now)
    ruling = WaiverDecision.model_validate(row.ruling) if row.ruling else None
    return WaiverRow(row.test, row.platform, row.bug, row.bug_closed, days, ruling)


def _trend(history: Sequence[tuple[float, int]], now: float) -> Trend:
    (start, first), most = history[0], max(total for _, total in history)
    steps = (
        f"H{100 * (at - start) / max(now - start, 1):.2f}V{100 - 100 * total / max(most, 1):.2f}"
        for at, total in history
    )
    return Trend("".join(steps) + "H100", start, first, most)
