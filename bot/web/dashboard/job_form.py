"""Turns the form's fields into a job. None of them is a path or an interpreter."""

from pathlib import PurePosixPath
from typing import Literal

from pydantic import BaseModel

from bot.local.checkout import Checkout
from bot.repair.local.job import checkout_job
from bot.repair.local.submitted import submitted_checkout
from bot.service.orders import TicketOrder, ticket_job
from bot.settings.service import ServiceSettings
from bot.tickets.limits import MAX_TESTS
from bot.tickets.names import checked_test
from bot.tickets.read import is_xml, text_of
from bot.tickets.ticket import Ticket
from bot.verify.job import checkout_verify_job, posted_job
from bot.verify.order import VerifyOrder
from bot.web.uploads import JobRequest, Upload, job_for_upload, uploaded_ticket
from fixers.errors import BadInput
from fixers.node_ids import file_of
from workers.queue.job import NewJob
from workers.queue.store import Store

What = Literal["test", "log", "patch"]


class JobForm(BaseModel):
    what: What = "test"
    repository: str = ""
    """A served `owner/name`, or the folder name of a checkout that `submit` was run in."""
    tests: str = ""
    text: str = ""
    branch: str = ""
    base: str = ""
    gpu: str = ""
    nonce: str = ""

    def job(self, settings: ServiceSettings, store: Store, upload: Upload | None) -> NewJob:
        given = {name: getattr(self, name).strip() for name in ("repository", "branch", "gpu")}
        to = JobRequest.model_validate({name: value for name, value in given.items() if value})
        served = settings.forge.served(to.repository or "")
        if self.what == "patch":
            order, diff = self._order(to), self._content(upload).data
            if served:
                return posted_job(settings, store, order, diff)
            return checkout_verify_job(_checkout(store, to), order, diff)
        log = self._content(upload) if self.what == "log" else None
        if served and log and is_xml(text_of(*log)):
            return job_for_upload(settings, to, [log])
        ticket = _logged_ticket(log, to) if log else self._ticket(to)
        if served:
            return ticket_job(TicketOrder(repository=served, ticket=ticket))
        return checkout_job(settings, ticket, _checkout(store, to), to.gpu)

    def _ticket(self, to: JobRequest) -> Ticket:
        if not (tests := self._tests()):
            raise BadInput("Name a failing test, as in `tests/test_cart.py::test_total`.")
        return Ticket(title=f"{tests[0]} fails", tests=tests, branch=to.branch, gpu=to.gpu)

    def _order(self, to: JobRequest) -> VerifyOrder:
        place = to.model_dump(include={"repository", "branch", "gpu"})
        return VerifyOrder(**place, base=self.base.strip() or None, test=self._tests())

    def _tests(self) -> tuple[str, ...]:
        tests = tuple(checked_test(line) for line in self.tests.split("\n") if line.strip())
        if len(tests) > MAX_TESTS:
            raise BadInput(f"Name at most {MAX_TESTS} tests, or their file or folder.")
        for path in (PurePosixPath(file_of(test)) for test in tests):
            if path.is_absolute() or ".." in path.parts:
                raise BadInput(f"`{path}` is outside the repository: name tests from its root.")
        return tests

    def _content(self, upload: Upload | None) -> Upload:
        name = "patch" if self.what == "patch" else "log"
        if upload and not upload.data.strip():
            raise BadInput(f"{upload.name} is empty: choose the file with the {name}.")
        if bool(upload) == bool(self.text.strip()):
            raise BadInput(f"Paste the {name} or choose its file{', not both' * bool(upload)}.")
        # A browser sends every line end of a text box as CRLF.
        pasted = self.text.replace("\r\n", "\n").encode(errors="replace")
        return upload or Upload(pasted, f"The {name}")


def _checkout(store: Store, to: JobRequest) -> Checkout:
    with store.reading() as reader:
        return submitted_checkout(reader, to.repository or "", to.branch)


def _logged_ticket(log: Upload, to: JobRequest) -> Ticket:
    ticket = uploaded_ticket(log, to)
    if not (ticket.tests or ticket.id or (ticket.remark and ticket.remark.path)):
        raise BadInput(f"{log.name} names no failing test: give the output of a red run.")
    return ticket
