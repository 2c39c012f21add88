"""Root causes: each with its tickets and its one pull request."""

from collections import defaultdict
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from sqlalchemy import select

from bot.service.tables import groups, tickets
from bot.web.dashboard.job_list import PAGE_SIZE
from bot.web.dashboard.pages import Reading, render
from workers.queue.reader import MAX_ID

router = APIRouter()


@router.get("/groups")
def group_list(
    request: Request, reader: Reading, before: Annotated[int, Query(gt=0, le=MAX_ID)] = MAX_ID
) -> Response:
    brief = select(*(column for column in groups.c if column is not groups.c.report))
    page = brief.where(groups.c.id < before).order_by(groups.c.id.desc()).limit(PAGE_SIZE + 1)
    found = reader.db.execute(page).all()
    shown = found[:PAGE_SIZE]
    members = defaultdict[int, list[int]](list)
    joined = select(tickets).where(tickets.c.group_id.in_([group.id for group in shown]))
    for ticket in reader.db.execute(joined.order_by(tickets.c.job_id)):
        members[ticket.group_id].append(ticket.job_id)
    older = shown[-1].id if len(found) > PAGE_SIZE else None
    return render(request, "groups.html", groups=shown, members=members, older=older)
