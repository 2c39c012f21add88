"""Reads an issue as a ticket, with the logs that it links to."""

from bot.forge.client import Forge
from bot.forge.records import Issue
from bot.texts.renderer import Renderer
from bot.tickets.ticket import Ticket
from bot.trackers.fetch import ticket_of
from bot.trackers.linked_logs import LinkedLogs


def ticket_with_logs(forge: Forge, issue: Issue) -> Ticket:
    """Says on the issue which logs could not be read, if no other named a test."""
    logs = LinkedLogs(forge, issue)
    ticket = logs.added_to(ticket_of(issue))
    if logs.unread:
        forge.say(issue.number, "logs", Renderer().render("logs_unread.md.j2", unread=logs.unread))
    return ticket
