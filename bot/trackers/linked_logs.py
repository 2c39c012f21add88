"""Finds the failing tests of an issue whose log is an attachment, or a link to an Actions run."""

import re
from collections.abc import Iterator
from itertools import islice

from bot.forge.actions import FILE_BYTES, RunFile, WorkflowRun
from bot.forge.client import Forge
from bot.forge.errors import Refused
from bot.forge.records import Issue
from bot.tickets.logs import excerpt
from bot.tickets.read import read_ticket
from bot.tickets.remarks import is_review
from bot.tickets.ticket import Ticket
from fixers.errors import BadInput

MOST_LINKS = 5
"""Of each kind."""


class LinkedLogs:
    """What cannot be read is named in `unread`: a waiver or a model may still find the test."""

    def __init__(self, forge: Forge, issue: Issue) -> None:
        self.unread: list[str] = []
        self._forge, self._issue = forge, issue

    def added_to(self, ticket: Ticket) -> Ticket:
        """A ticket that names no test gets those of the first log in which some fail."""
        if ticket.tests or is_review(ticket.text) or not (log := self._best()):
            return ticket
        self.unread.clear()
        found = {
            "tests": log.tests,
            "folder": log.folder,
            "error": log.error or ticket.error,
            "gpu": ticket.gpu or log.gpu,
            "text": excerpt(f"{ticket.text}\n\n{log.text}"),
            "remark": None,
            "warnings": log.warnings,
        }
        return ticket.model_copy(update=found)

    def _best(self) -> Ticket | None:
        """A log that shows an error goes before one that only mentions tests."""
        best = None
        for file in self._files():
            try:
                log = read_ticket(file.data, file.name)
            except BadInput as error:
                self.unread.append(str(error))
                continue
            if log.tests and log.error:
                return log
            best = best or (log if log.tests else None)
        return best

    def _files(self) -> Iterator[RunFile]:
        for name, download in islice(self._forge.attachments(self._issue), MOST_LINKS):
            try:
                yield RunFile(name, download(FILE_BYTES))
            except Refused as error:
                why = "The forge keeps it private." if error.status == 404 else error
                self.unread.append(f"{name}: {why}")
        # Only this repository's runs: the token may see others, which the issue's readers may not.
        runs = re.escape(f"{self._forge.api.options.web_url}/{self._forge.name}/actions/runs/")
        link = rf"{runs}(\d{{1,19}})(?:/attempts/(\d{{1,9}}))?(?:/job/(\d{{1,19}}))?"
        links = dict.fromkeys(re.findall(link, self._issue.body, re.IGNORECASE))
        for id, attempt, job in islice(links, MOST_LINKS):
            run = WorkflowRun(self._forge, int(id))
            try:
                yield from run.failed_logs(int(attempt or 0), int(job or 0))
                yield from run.artifact_files()
            except Refused as error:
                self.unread.append(f"Run {id}: {error}")
            self.unread += run.skipped
