"""Turns a ticket into what the workers understand."""

import posixpath

from bot.settings.repository import RepositorySettings
from bot.tickets.ticket import Ticket
from fixers.errors import BadInput
from workers.repair.report import Intent, RepairRequest
from workers.runner.trial import Project


def repair_request(
    ticket: Ticket,
    settings: RepositorySettings,
    *,
    repo: str,
    commit: str = "HEAD",
    python: str | None = None,
    gpu: str | None = None,
    intent: Intent | None = None,
) -> RepairRequest:
    """`gpu` takes the place of the type that the ticket names."""
    if not (ticket.tests or ticket.id or ticket.remark):
        raise BadInput("there is nothing to repair: name a failing test, or give --ticket.")
    return RepairRequest(
        project=Project(repo=repo, python=python, gpu=gpu or ticket.gpu, options=settings.runner),
        commit=commit,
        tests=tests_of(ticket),
        error=ticket.error,
        bug=ticket.id,
        remark=None if ticket.tests else ticket.remark,
        options=settings.repair,
        waivers=settings.waivers,
        intent=intent,
    )


def intent_of(intended: bool, unintended: bool) -> Intent | None:
    """What the flags `--intended` and `--unintended` say."""
    if intended and unintended:
        raise BadInput("A change is either `--intended` or `--unintended`: give one of them.")
    return "intended" if intended else "unintended" if unintended else None


def tests_of(ticket: Ticket) -> tuple[str, ...]:
    """The ticket's tests, as the repository's root names them."""
    return tuple(_within(ticket.folder, test) for test in ticket.tests)


def _within(folder: str | None, test: str) -> str:
    path, separator, names = test.partition("::")
    is_path = path.endswith(".py") or "/" in path.partition("[")[0]
    if not folder or not is_path or path.startswith(f"{folder}/"):
        return test
    return posixpath.normpath(posixpath.join(folder, path)) + separator + names
