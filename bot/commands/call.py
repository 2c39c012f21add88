"""One authorised `/bot` command, with all that its function needs to start a job."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from bot.commands import pinning, records
from bot.commands.grammar import Verb
from bot.commands.parser import Command
from bot.commands.records import CommandRecord
from bot.commands.replies import reply_job
from bot.forge.events import ForgeEvent
from bot.forge.records import Comment, Issue, Pull
from bot.service import inbox
from bot.service.served import Base, ServedRepository, Service
from fixers.errors import BadInput
from workers.git.commits import tree_and_parents
from workers.queue.handler import Retry, Work
from workers.queue.job import NewJob
from workers.queue.reader import Reader
from workers.queue.transaction import Transaction
from workers.runner.trial import Project


@dataclass(frozen=True)
class Head:
    """The commit that a command is pinned to."""

    commit: str
    tree: str
    fork_point: str
    """The newest commit that it shares with the base branch."""


@dataclass(frozen=True)
class CommandCall:
    service: Service
    work: Work
    served: ServedRepository
    arrival: inbox.Arrival
    comment: Comment
    issue: Issue
    pull: Pull | None
    base: Base
    """Settings and stages come from here, and never from the pull request."""
    command: Command
    verbs: Collection[Verb]
    """All the commands that there are."""

    @property
    def key(self) -> str:
        return str(self.arrival.identity)

    @property
    def run_status_name(self) -> str:
        return self.base.settings.commands.status_name

    @cached_property
    def head(self) -> Head:
        pull = self.pull
        if pull is None or pull.state != "open":
            raise BadInput(f"`{self.command.verb.name}` works only on an open pull request.")
        self._require_seen(pull)
        if self.served.mirror.pull_heads([pull.number]).get(pull.number) != pull.head:
            raise Retry("the pull request's head is changing.")
        return self._head_at(pull.head)

    def _head_at(self, commit: str) -> Head:
        repository = self.served.repository
        if not (fork_point := repository.merge_base(self.base.commit, commit)):
            raise BadInput("The pull request shares no history with its base.")
        return Head(commit, tree_and_parents(repository, commit)[0], fork_point)

    def _require_seen(self, pull: Pull) -> None:
        with self.work.transaction() as tx:
            history = inbox.arrivals(tx, self.served.name, pull.number)
            seen_before = pinning.head_records(history, pull.head)
            if not seen_before:
                # Its webhook is late or lost. Record the head, so that the next command works.
                place = {"repository": self.served.name, "number": pull.number}
                seen = ForgeEvent(kind="pull_head", commit=pull.head, caught_up=True, **place)
                inbox.record(tx, {f"{self.key}:head:{pull.head}": seen})
        if not any(pinning.came_before(record, self.arrival) for record in seen_before):
            raise BadInput(
                f"The head is now {pull.head[:12]}, and it may have been pushed after your "
                "comment. Look at that commit, and give the command again."
            )

    def project(self, gpu: str | None = None) -> Project:
        options = self.base.settings.runner
        return Project(repo=self.served.forge.clone_url, gpu=gpu, untrusted=True, options=options)

    def earlier(self, reader: Reader) -> list[CommandRecord]:
        """The earlier commands on this issue or pull request, newest first."""
        return records.on(reader, self.served.name, self.issue.number)

    def job_fields(self) -> dict[str, Any]:
        """The `NewJob` fields that every command's job has."""
        title = f"{self.command.verb.name} on #{self.issue.number}: {self.issue.title}"
        return {
            "title": title,
            "link": self.comment.url,
            "asked": True,
            "then": reply_job(self.key),
        }

    def start(
        self, tx: Transaction, job: NewJob, head: Head | None = None, status_name: str | None = None
    ) -> None:
        """Submit the command's job and its first reply, and record the command.

        The job decides the head's status of that name, if one is given.
        """
        tx.submit(reply_job(self.key))
        entry = CommandRecord(
            key=self.key,
            job_id=tx.submit(job).id,
            repository=self.served.name,
            number=self.issue.number,
            verb=self.command.verb.name,
            author=self.comment.author,
            said_at=self.comment.created_at.timestamp(),
            base=self.base.branch,
            commit=head.commit if head else None,
            tree=head.tree if head else None,
            status_name=status_name,
        )
        records.add(tx, entry)
