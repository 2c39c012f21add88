"""Turns a ticket into what the workers understand."""

import posixpath
from collections.abc import Mapping
from typing import get_args

from bot.settings.repository import RepositorySettings
from bot.tickets.remarks import is_review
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
    suite_from: str | None = None,
) -> RepairRequest:
    """`gpu` takes the place of the type that the ticket names."""
    if not (ticket.tests or ticket.id or ticket.remark or suite_from):
        raise BadInput("there is nothing to repair: name a failing test, or give --ticket.")
    return RepairRequest(
        project=Project(repo=repo, python=python, gpu=gpu or ticket.gpu, options=settings.runner),
        commit=commit,
        tests=tests_of(ticket),
        error=ticket.error,
        bug=ticket.id,
        remark=None if ticket.tests else ticket.remark,
        description=_description(ticket),
        options=settings.repair,
        waivers=settings.waivers,
        intent=intent,
        suite_from=suite_from,
    )


def intent_of(flags: Mapping[str, object]) -> Intent | None:
    """The choice that a command's flags pick. They are given by name, without dashes."""
    said: list[Intent] = [intent for intent in get_args(Intent) if flags.get(intent)]
    if len(said) > 1:
        raise BadInput(f"`--{said[0]}` and `--{said[1]}` pick different choices: give one of them.")
    return next(iter(said), None)


def tests_of(ticket: Ticket) -> tuple[str, ...]:
    """The ticket's tests, as the repository's root names them."""
    return tuple(_within(ticket.folder, test) for test in ticket.tests)


def _description(ticket: Ticket) -> str:
    if not ticket.text or (not ticket.tests and is_review(ticket.text)):
        return ""
    return ticket.text if ticket.title in ticket.text else f"{ticket.title}\n\n{ticket.text}"


def _within(folder: str | None, test: str) -> str:
    path, separator, names = test.partition("::")
    is_path = path.endswith(".py") or "/" in path.partition("[")[0]
    if not folder or not is_path or path.startswith(f"{folder}/"):
        return test
    return posixpath.normpath(posixpath.join(folder, path)) + separator + names
