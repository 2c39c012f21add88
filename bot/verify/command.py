"""Judges a checkout's patch: on this machine, or on a server."""

from typing import TYPE_CHECKING

from pydantic import ValidationError

from bot.forge.address import remote_addresses
from bot.local.checkout import Checkout
from bot.local.session import local_host
from bot.settings.repository import read_settings
from bot.settings.service import load_settings
from bot.tickets.request import tests_of
from bot.tickets.ticket import Ticket
from bot.verify.order import VerifyOrder
from bot.verify.patch import GivenPatch
from fixers.errors import BadInput
from workers.git.patches import binary_diff
from workers.verify.evidence import Evidence, VerifyRequest

if TYPE_CHECKING:
    from bot.verify.client import Server


def verify_here(
    patch: GivenPatch, checkout: Checkout, ticket: Ticket, env: list[str] | None = None
) -> Evidence:
    from workers.verify.verify import verify

    with local_host(env=env) as host:
        return verify(request_for(patch, checkout, ticket), host)


def request_for(patch: GivenPatch, checkout: Checkout, ticket: Ticket) -> VerifyRequest:
    return VerifyRequest(
        project=checkout.project(ticket.gpu),
        commit=patch.base,
        changes=patch.changes,
        submodules=patch.submodules,
        tests=tests_of(ticket),
        error=ticket.error,
        bug=ticket.id,
        options=checkout.settings.repair,
        waivers=checkout.settings.waivers,
    )


def verify_on_server(
    patch: GivenPatch, checkout: Checkout, ticket: Ticket, url: str, name: str | None
) -> Evidence:
    server, order = open_server(url), order_for(patch, checkout, ticket, name)
    diff = binary_diff(checkout.repository, patch.base, patch.tree)
    with local_host() as host:
        return server.ask("verify", order, diff, host, Evidence)


def open_server(url: str) -> "Server":
    from bot.verify.client import Server

    token = load_settings().api_token
    return Server(url, token.get_secret_value() if token else None)


def order_for(
    patch: GivenPatch, checkout: Checkout, ticket: Ticket, name: str | None
) -> VerifyOrder:
    """The server has its own copy of the settings, so only what the options changed is sent."""
    repository, given = checkout.repository, checkout.settings
    stored = read_settings(repository, checkout.head)
    roots, suite, budget = given.runner.pythonpath, given.repair.suite, given.repair.budget
    remotes = (remote for _, remote in remote_addresses(repository))
    try:
        return VerifyOrder(
            repository=name or next(remotes, repository.path.name),
            branch=ticket.branch,
            base=patch.base,
            gpu=ticket.gpu,
            test=tests_of(ticket),
            error=ticket.error,
            bug=ticket.id,
            pythonpath=roots if roots != stored.runner.pythonpath else (),
            suite=suite if suite != stored.repair.suite else (),
            budget=budget if budget != stored.repair.budget else None,
        )
    except ValidationError as error:
        first = error.errors()[0]
        raise BadInput(f"a server does not take this {first['loc'][0]}: {first['msg']}.") from None
