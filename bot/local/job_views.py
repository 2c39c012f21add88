"""Shows jobs at the terminal, as text or JSON."""

from datetime import datetime

from bot.local.evidence_view import show_evidence
from bot.local.known_view import show_known
from bot.local.terminal import print_fields, print_json, print_markdown, print_table
from bot.markdown import printable
from workers.queue.history import as_of, earlier_attempts
from workers.queue.job import Job, State
from workers.queue.kinds import evidence_of
from workers.queue.listing import Brief, newest
from workers.queue.reader import Reader
from workers.queue.stalls import stalls
from workers.queue.store import Store
from workers.queue.tables import jobs

_TABLE_ROWS = 50
_FIELDS = (
    *("id", "kind", "state", "outcome", "title", "link", "queue", "fixer", "news", "error"),
    *("product", "worker", "gpu_seconds", "created_at", "started_at", "ended_at"),
    *("attempt", "is_draft"),
)


def show_submitted(store: Store, job: Job, as_json: bool) -> None:
    if as_json:
        print_json(job_fields(job))
        return
    print(f"Job {job.id} is {job.state}. Follow it with `repair-bot jobs show {job.id}`.")
    with store.reading() as reader:
        if not reader.workers():
            print("No worker is alive: start one with `repair-bot worker`.")
        elif news := job.news or stalls(reader, [job.id]).get(job.id):
            print(printable(news))


def show_list(store: Store, everything: bool, limit: int | None, as_json: bool) -> None:
    """Oldest first, so that the newest stands next to the prompt."""
    conditions = [] if everything else [jobs.c.asked]
    limit = limit or (None if as_json else _TABLE_ROWS)
    with store.reading() as reader:
        found = newest(reader, *conditions, limit=limit)[::-1]
        stalled = stalls(reader, [job.id for job in found[-_TABLE_ROWS:]])
    if as_json:
        print_json([job_fields(job) for job in found])
    elif found:
        rows = (_row(job, stalled.get(job.id)) for job in found)
        print_table(("Job", "State", "Outcome", "Title", "Details"), rows)
    else:
        print("There are no jobs. Queue one with `repair-bot submit`.")


def show_job(store: Store, job_id: int, as_json: bool) -> None:
    with store.reading() as reader:
        job, events = reader.job(job_id), reader.events(job_id)
        details = job_details(reader, job)
    result = job.result or {}
    if as_json:
        timeline = [event.model_dump(exclude={"id"}) for event in events]
        print_json(details | {"events": timeline})
        return
    if text := result.get("body") or result.get("digest"):
        print_markdown(text)
    if not job.result:
        show_known(job.known)
    if evidence := evidence_of(job):
        show_evidence(evidence)
        print()
    facts = {"Job": job.id, "Title": job.title, "State": job.state, "Outcome": job.outcome}
    facts |= {"Result": job.product, "Stalled": details["stalled"]}
    lines = [f"{datetime.fromtimestamp(e.at):%H:%M:%S}  {e.stage:10}{e.text}" for e in events]
    print_fields({name: value for name, value in facts.items() if value} | {"Timeline": lines})


def job_fields(job: Job | Brief) -> dict[str, object]:
    return {name: getattr(job, name) for name in _FIELDS}


def job_details(reader: Reader, job: Job) -> dict[str, object]:
    """With its result, why it cannot go on, and the attempts that were retried."""
    earlier = [as_of(reader, job.id, one.retried_at) for one in earlier_attempts(reader, job.id)]
    return job_fields(job) | {
        **job.model_dump(mode="json", include={"known", "result"}),
        "stalled": stalls(reader, [job.id]).get(job.id),
        "earlier_attempts": [job_fields(one) | {"result": one.result} for one in earlier],
    }


def _row(job: Brief, stall: str | None) -> tuple[object, ...]:
    details = job.product if job.state == State.DONE else stall or job.error or job.news
    return job.id, job.state, job.outcome, job.title or job.kind, details
