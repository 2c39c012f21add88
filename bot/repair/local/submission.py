"""Lets a command at a terminal hand a ticket to the service, so that it ends in a pull request."""

from bot.forge.address import remote_repository
from bot.local.checkout import Checkout
from bot.service.orders import TicketOrder, ticket_job
from bot.settings.repository import read_settings
from bot.settings.service import ServiceSettings
from bot.tickets.ticket import Ticket
from workers.queue.job import NewJob


def served_name(settings: ServiceSettings, checkout: Checkout) -> str | None:
    """The served repository that a checkout is a clone of."""
    if not settings.forge.repositories:
        return None
    name = remote_repository(checkout.repository, settings.forge)
    return name and settings.forge.served(name)


def service_job(
    settings: ServiceSettings, ticket: Ticket, checkout: Checkout, gpu: str | None = None
) -> NewJob | None:
    """None if the repository is not served. The repair starts from the forge's branch."""
    if not (repository := served_name(settings, checkout)):
        return None
    checkout.request(ticket, gpu)  # Refuses a ticket with nothing to repair, here and now.
    given, stored = checkout.settings, read_settings(checkout.repository, checkout.head)
    order = TicketOrder(
        repository=repository,
        ticket=ticket.model_copy(update={"gpu": gpu or ticket.gpu}),
        python=checkout.python,
        runner=given.runner if given.runner != stored.runner else None,
        repair=given.repair if given.repair != stored.repair else None,
    )
    return ticket_job(order)
