"""Reads a ticket at a URL, but only from the forge and the trackers that are set."""

import structlog

from bot.forge.account import Account
from bot.forge.address import issue_at
from bot.forge.client import Forge
from bot.forge.credentials import Credentials
from bot.forge.errors import Unavailable
from bot.forge.records import Issue
from bot.logs import keep_logs_off_stdout
from bot.settings.service import ServiceSettings
from bot.tickets.fields import ticket_from_fields
from bot.tickets.ticket import Ticket
from bot.trackers.jira import tracker_for
from bot.trackers.linked_logs import LinkedLogs
from fixers.errors import BadInput

log = structlog.get_logger()


def ticket_of(issue: Issue) -> Ticket:
    fields = {"number": issue.number, "url": issue.url, "title": issue.title, "body": issue.body}
    return ticket_from_fields(fields)


def fetch_ticket(url: str, settings: ServiceSettings) -> Ticket:
    """For a command at a terminal. A public issue needs no token."""
    keep_logs_off_stdout()
    credentials = Credentials.of_user()
    try:
        if place := issue_at(url, settings.forge):
            account = Account(settings.forge, credentials if credentials.are_set else None)
            return _issue_ticket(account.forge(place[0]), place[1])
        for options in settings.intake.trackers:
            if ticket := tracker_for(options, credentials, settings.forge).ticket_at(url):
                return ticket
    except Unavailable as error:
        raise BadInput(f"{error} Try again, or save the ticket as a file.") from None
    raise BadInput(
        "that URL is neither an issue on the forge that is set nor a ticket of a tracker: "
        "set REPAIR_BOT_FORGE_URL or `intake.trackers`, or save the ticket as a file."
    )


def _issue_ticket(forge: Forge, number: int) -> Ticket:
    issue = forge.issue(number)
    logs = LinkedLogs(forge, issue)
    ticket = logs.added_to(ticket_of(issue))
    if logs.unread:
        log.warning("logs that cannot be read", why=logs.unread)
    return ticket
