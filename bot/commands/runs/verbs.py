"""`run`, `kill`, `skip` and `reuse-pipeline`. Each takes the place of the one before it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from bot.commands import grammar as flags
from bot.commands import records
from bot.commands.call import CommandCall
from bot.commands.records import commands
from bot.commands.replies import SUCCESS
from bot.commands.runs.judging import judge
from bot.commands.runs.parts import passed_before, requests_of, subject_of
from bot.commands.runs.pipeline import FAIL_FAST, RUN, PlannedPart, RunOrder, part_key
from bot.commands.runs.selection import chosen_stages
from bot.commands.runs.waived import waivers_in, with_waivers
from bot.service.inbox import Arrival
from bot.service.served import Service
from bot.settings.service import ServiceSettings
from bot.stages.stage import Stage
from fixers.errors import BadInput
from workers.queue.handler import Done, Work
from workers.queue.job import Job, NewJob, Priority, State
from workers.queue.kinds import run_tests_job
from workers.queue.reader import Reader
from workers.queue.transaction import Transaction
from workers.snapshot import source_at
from workers.waivers.file import WaiverFile

DECISION = "decision"
_SUPERSEDING = ("run", "kill", "skip", "reuse-pipeline")


def run(call: CommandCall) -> None:
    head, command, repository = call.head, call.command, call.served.repository
    base, changed = (source_at(repository, commit) for commit in (call.base.commit, head.commit))
    stages = chosen_stages(command, call.base.settings, base, changed)
    # A test that is asked for by name runs, waived or not.
    waivers = None if command.tests else waivers_in(changed, call.base.settings.waivers)
    _check_limits(call, stages)
    priority = Priority.HIGH if flags.HIGH_PRIORITY in command else Priority.NORMAL
    parts, children = _plan(call, stages, waivers, priority)
    order = RunOrder(
        repository=call.served.name,
        base=call.base.branch,
        fork_point=head.fork_point,
        parts=tuple(parts),
        is_partial=command.is_partial,
        each_must_pass=bool(command.tests),
    )
    job = NewJob(
        kind=RUN,
        request=order.model_dump(mode="json"),
        key=call.key,
        priority=priority,
        children=tuple(children),
        **call.job_fields(),
    )
    with _superseding(call) as tx:
        call.start(tx, job, head, None if command.is_partial else call.run_status_name)


def _plan(
    call: CommandCall, stages: Sequence[Stage], waivers: WaiverFile | None, priority: Priority
) -> tuple[list[PlannedPart], list[NewJob]]:
    parts: list[PlannedPart] = []
    children, project, commit = [], call.project(), call.head.commit
    then = NewJob(kind=FAIL_FAST, title="Stop a run if a stage failed", priority=Priority.HIGH)
    fields = {"priority": priority, "then": None if flags.NO_FAIL_FAST in call.command else then}
    may_reuse = flags.NO_REUSE not in call.command
    with call.work.store.reading() as reader:
        runners = reader.workers()
        for stage in stages:
            for plain in requests_of(stage, project, commit, runners):
                request = with_waivers(plain, waivers)
                earlier = passed_before(reader, stage.name, request) if may_reuse else None
                if earlier is None:
                    own = {"key": part_key(call.key, len(parts)), "subject": subject_of(request)}
                    children.append(run_tests_job(request, title=stage.name, **own, **fields))
                parts.append(PlannedPart(stage=stage.name, reused=earlier.id if earlier else None))
    return parts, children


def _check_limits(call: CommandCall, stages: Sequence[Stage]) -> None:
    options = call.base.settings.commands
    # Naming a post-merge stage costs as much as the flag does.
    if any(stage.post_merge for stage in stages):
        _require(call, "A post-merge stage", options.post_merge_label, options.post_merge_people)
    if flags.HIGH_PRIORITY in call.command:
        what = f"`{flags.HIGH_PRIORITY.name}`"
        _require(call, what, options.high_priority_label, options.high_priority_people)


def _require(call: CommandCall, what: str, label: str | None, people: Sequence[str] | None) -> None:
    logins = [login.removeprefix("@") for login in people or ()]
    has_label = label and call.pull and label.lower() in map(str.lower, call.pull.labels)
    is_listed = call.comment.author.lower() in map(str.lower, logins)
    if has_label or is_listed or (label is None and people is None):
        return
    ways = [f"the label `{label}`"] if label else []
    ways += [f"a command from one of {', '.join(logins)}"] if logins else []
    needs = " or ".join(ways) or "a person who is listed under `[commands]` in .repair-bot.toml"
    raise BadInput(f"{what} needs {needs}.")


def kill(call: CommandCall) -> None:
    with call.work.transaction() as tx:
        _require_newest(call, tx)
        earlier = [entry for entry in call.earlier(tx) if tx.job(entry.job_id).kind != DECISION]
        stopped = records.stop(tx, earlier, f"Killed by {call.comment.author}.")
        numbers = ", ".join(f"job {job_id}" for job_id in stopped)
        summary = f"Stopped {numbers}." if stopped else "Nothing was running."
        call.start(tx, _decision(call, summary))


def skip(call: CommandCall) -> None:
    reason = call.command.value(flags.COMMENT)
    if reason is None:
        raise BadInput('`skip` needs its reason, as in `skip --comment "Only the manual changed"`.')
    head, summary = call.head, f"Skipped by {call.comment.author}, not tested: {reason}"
    with _superseding(call) as tx:
        call.start(tx, _decision(call, summary), head, call.run_status_name)


def reuse_pipeline(call: CommandCall) -> None:
    head = call.head
    with _superseding(call) as tx:
        job, commit = _reusable_run(call, tx)
        summary = f"Job {job.id} tested an identical tree, at {commit[:12]}."
        summary += f" {(job.result or {})['summary']}"
        call.start(tx, _decision(call, summary), head, call.run_status_name)


def _reusable_run(call: CommandCall, reader: Reader) -> tuple[Job, str]:
    """The newest full run of this tree that has a result. If it failed, no older pass counts."""
    same = (
        commands.c.repository == call.served.name,
        commands.c.base == call.base.branch,
        commands.c.tree == call.head.tree,
    )
    full_runs = (commands.c.verb == "run", commands.c.status_name.is_not(None))
    for entry in records.find(reader, *same, *full_runs):
        job = reader.job(entry.job_id)
        if job.outcome == SUCCESS:
            return job, entry.commit or ""
        # A run that was stopped has no verdict, but one of its stages may have failed by then.
        done = (part for part in reader.children(job.id) if part.state is State.DONE)
        if job.state is State.DONE or not all(judge(part.title, part).is_clean for part in done):
            raise BadInput(f"The newest full run of this tree, job {job.id}, failed: use `run`.")
    raise BadInput("No full run has passed on an identical tree: use `run`.")


@contextmanager
def _superseding(call: CommandCall) -> Iterator[Transaction]:
    """Cancels the pull request's earlier run, unless the command is refused after all."""
    with call.work.transaction() as tx:
        _require_newest(call, tx)
        runs = [entry for entry in call.earlier(tx) if entry.verb == "run"]
        why = f"A newer `{call.command.verb.name}` by {call.comment.author} took its place."
        records.stop(tx, runs, why)
        yield tx


def _require_newest(call: CommandCall, reader: Reader) -> None:
    """A webhook that comes late must not undo what was asked after it."""
    said_at = call.comment.created_at.timestamp()
    for entry in call.earlier(reader):
        if entry.verb in _SUPERSEDING and entry.said_at > said_at:
            raise BadInput(f"It arrived after a newer `{entry.verb}`, which stands.")


def _decision(call: CommandCall, summary: str) -> NewJob:
    return NewJob(kind=DECISION, request={"summary": summary}, **call.job_fields())


def handle_decision(_service: Service, work: Work) -> Done:
    """There is nothing left to do: the job gives the decision a number, a page and replies."""
    return Done(work.job.request, SUCCESS)


def on_close(_settings: ServiceSettings, tx: Transaction, event: Arrival) -> None:
    entries = records.on(tx, event.repository, event.number or 0)
    tests = [entry for entry in entries if entry.verb in ("run", "review")]
    records.stop(tx, tests, "Its pull request was closed.")
