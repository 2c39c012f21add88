"""A command's two replies and its commit's status, always written from the jobs' present state."""

from contextlib import suppress
from dataclasses import dataclass

from bot.commands import records
from bot.commands.records import CommandRecord
from bot.forge.errors import Refused
from bot.forge.records import StatusState
from bot.service.served import ServedRepository, Service
from bot.service.writes import keep_current
from bot.texts.renderer import Renderer
from fixers.errors import BadInput
from workers.queue.handler import Done, Work
from workers.queue.job import LIVE, Job, NewJob, State
from workers.queue.reader import Reader

REPLY = "command_reply"
SUCCESS = "success"

_SUCCESSFUL_OUTCOMES = {
    *(SUCCESS, "fixed", "duplicate", "sufficient", "needs follow-up"),
    *("rebased", "current", "withdrawn", "waived", "removed"),
}


@dataclass(frozen=True)
class Progress:
    entry: CommandRecord
    job: Job
    url: str | None
    parts: list[Job]
    """Those that have not ended."""

    @property
    def state(self) -> str:
        if self.job.state in LIVE:
            return "RUNNING"
        if self.job.state is State.CANCELLED:
            return "ABORTED"
        return "SUCCESS" if self.job.outcome in _SUCCESSFUL_OUTCOMES else "FAILURE"

    @property
    def summary(self) -> str:
        result = self.job.result or {}
        return str(self.job.error or result.get("summary") or result.get("why") or "")

    @property
    def waits(self) -> list[str]:
        """What holds queued parts up, such as a GPU type that has no runner."""
        queued = (part for part in self.parts if part.state is State.QUEUED)
        return list(dict.fromkeys(part.news for part in queued if part.news))

    @property
    def status(self) -> tuple[StatusState, str]:
        """The commit status and its description, for a job that sets one."""
        if self.job.state in LIVE:
            return "pending", f"Job {self.job.id} is running."
        if self.job.state is not State.DONE:
            return "error", f"Not tested: job {self.job.id} did not finish. {self.summary}"
        description = (self.job.result or {}).get("headline") or self.summary
        return "success" if self.state == "SUCCESS" else "failure", description


def progress_of(service: Service, reader: Reader, entry: CommandRecord) -> Progress:
    job = reader.job(entry.job_id)
    parts = [part for part in reader.children(job.id) if part.state in LIVE]
    return Progress(entry, job, service.job_url(job.id), parts)


def reply_job(key: str) -> NewJob:
    return NewJob(kind=REPLY, request={"key": key}, title="Answer a command")


def handle_reply(service: Service, work: Work) -> Done:
    with work.store.reading() as reader:
        entry = records.by_key(reader, work.job.request["key"])
        assert entry
        progress = progress_of(service, reader, entry)
    served = service.served(entry.repository)
    refusal = None
    try:
        _post_status(service, work, entry)
    except Refused as error:
        refusal = str(error)
    # On an issue, the ticket's own comment is the first reply, and holds the diagnosis.
    is_followed = bool(progress.job.request.get("issue"))
    if not is_followed:
        text = render(served, entry.base, "command_started.md.j2", progress=progress)
        served.forge.say(entry.number, entry.key, text)
    if progress.job.state not in LIVE:
        result = progress.job.result or {}
        facts = {
            "details": "" if is_followed else result.get("details"),
            "pull_request": result.get("pull_request"),
            "status_refusal": refusal,
        }
        text = render(served, entry.base, "command_ended.md.j2", progress=progress, **facts)
        served.forge.say(entry.number, f"{entry.key}:end", text)
    return Done()


def _post_status(service: Service, work: Work, entry: CommandRecord) -> None:
    """The only writer of commit statuses. It posts that of the commit's newest job."""
    commit, name, forge = entry.commit, entry.status_name, service.served(entry.repository).forge
    if not (commit and name):
        return

    def read() -> tuple[StatusState, str, str | None]:
        with work.store.reading() as reader:
            newest = records.decider(reader, entry.repository, commit, name) or entry
            progress = progress_of(service, reader, newest)
        return *progress.status, progress.url

    keep_current(read, lambda status: forge.set_status(commit, name, *status))


def render(served: ServedRepository, branch: str | None, name: str, /, **facts: object) -> str:
    """Uses the built-in template if the repository's settings or templates are broken."""
    with suppress(BadInput):
        return Renderer(served.templates(branch)).render(name, **facts)
    return Renderer().render(name, **facts)
