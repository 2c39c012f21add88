"""The list of jobs. It pages by job number, so its cost does not grow with the history."""

from typing import Annotated, Literal
from urllib.parse import urlencode

from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel, Field
from sqlalchemy import ColumnElement, or_

from bot.web.dashboard.pages import Reading, render
from workers.queue.job import State
from workers.queue.listing import loads, newest
from workers.queue.reader import MAX_ID
from workers.queue.tables import jobs
from workers.repair.report import Outcome

router = APIRouter()

PAGE_SIZE = 50


class Filters(BaseModel):
    q: str = Field("", max_length=200)
    state: State | Literal[""] = ""
    outcome: str = Field("", pattern=r"^\w*$")
    queue: str = Field("", max_length=200)
    internal: bool = False
    before: int | None = Field(None, gt=0, le=MAX_ID)

    def conditions(self) -> list[ColumnElement[bool]]:
        equal = {"state": self.state, "outcome": self.outcome, "queue": self.queue}
        found = [jobs.c[name] == value for name, value in equal.items() if value]
        if not self.internal:
            found.append(jobs.c.asked)
        if self.before:
            found.append(jobs.c.id < self.before)
        if words := self.q.strip():
            found.append(_matching(words))
        return found

    def link(self, **changes: object) -> str:
        chosen = self.model_dump(mode="json") | {"before": None} | changes
        return "/?" + urlencode({name: value for name, value in chosen.items() if value})


def _matching(words: str) -> ColumnElement[bool]:
    texts = (jobs.c.title, jobs.c.subject, jobs.c.fixer)
    matches = [column.icontains(words, autoescape=True) for column in texts]
    number = words.removeprefix("#")
    if number.isdecimal() and int(number) <= MAX_ID:
        matches.append(jobs.c.id == int(number))
    return or_(*matches)


@router.get("/")
def job_list(request: Request, reader: Reading, filters: Annotated[Filters, Query()]) -> Response:
    found = newest(reader, *filters.conditions(), limit=PAGE_SIZE + 1)
    older = filters.link(before=found[PAGE_SIZE - 1].id) if len(found) > PAGE_SIZE else None
    return render(
        request,
        "jobs.html",
        jobs=found[:PAGE_SIZE],
        older=older,
        filters=filters,
        is_filtered=filters != Filters(),
        states=list(State),
        outcomes=list(Outcome),
        loads=loads(reader).values(),
        workers=reader.workers(),
    )
