"""The list of jobs. It pages by job number, so its cost does not grow with the history."""

import re
from collections.abc import Sequence
from typing import Annotated
from urllib.parse import urlencode

from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel, Field, field_validator
from sqlalchemy import ColumnElement

from bot.web.dashboard.labels import DRAFT, OUTCOMES, label
from bot.web.dashboard.pages import Reading, render
from bot.web.dashboard.standing import standings
from workers.queue.job import State
from workers.queue.listing import loads, matching, newest
from workers.queue.reader import MAX_ID
from workers.queue.tables import jobs
from workers.repair.report import Outcome

router = APIRouter()

PAGE_SIZE = 50


class Filters(BaseModel):
    q: str = Field("", max_length=200)
    state: str = ""
    outcome: str = Field("", max_length=200)
    queue: str = Field("", max_length=200)
    internal: bool = False
    before: int | None = Field(None, gt=0, le=MAX_ID)

    @field_validator("state")
    @classmethod
    def _known_state(cls, state: str) -> str:
        return _one_of(state, list(State))

    @field_validator("outcome")
    @classmethod
    def _plain_outcome(cls, outcome: str) -> str:
        """The bot's own jobs have more outcomes than the menu lists."""
        listed = [one for group in OUTCOMES.values() for one in group]
        return outcome if re.fullmatch(r"[\w -]*", outcome) else _one_of(outcome, listed)

    def conditions(self) -> list[ColumnElement[bool]]:
        outcome = Outcome.FIXED if self.outcome == DRAFT else self.outcome
        equal = {"state": self.state, "outcome": outcome, "queue": self.queue}
        found = [jobs.c[name] == value for name, value in equal.items() if value]
        if self.outcome == DRAFT:
            found.append(jobs.c.is_draft)
        if not self.internal:
            found.append(jobs.c.asked)
        if self.before:
            found.append(jobs.c.id < self.before)
        return found

    def link(self, **changes: object) -> str:
        chosen = self.model_dump(mode="json") | {"before": None} | changes
        return "/?" + urlencode({name: value for name, value in chosen.items() if value})


def _one_of(given: str, known: Sequence[str]) -> str:
    if given and given not in known:
        raise ValueError(f"pick one from the menu ({', '.join(map(label, known))})")
    return given


@router.get("/")
def job_list(request: Request, reader: Reading, filters: Annotated[Filters, Query()]) -> Response:
    if filters.q.strip():
        found = matching(reader, filters.q, *filters.conditions(), limit=PAGE_SIZE + 1)
    else:
        found = newest(reader, *filters.conditions(), limit=PAGE_SIZE + 1)
    older = filters.link(before=found[PAGE_SIZE - 1].id) if len(found) > PAGE_SIZE else None
    return render(
        request,
        "jobs.html",
        jobs=found[:PAGE_SIZE],
        standing=standings(reader, found),
        older=older,
        filters=filters,
        is_filtered=filters != Filters(),
        states=list(State),
        outcomes=OUTCOMES,
        loads=loads(reader).values(),
        workers=reader.workers(),
    )
