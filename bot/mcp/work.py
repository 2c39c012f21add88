"""Does a tool's work on the working tree: on this machine, or on a server's runners."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from bot.local.checkout import Checkout
from bot.tickets.read import read_ticket
from bot.tickets.ticket import Ticket
from bot.verify.client import Server
from bot.verify.command import order_for, request_for
from bot.verify.patch import GivenPatch, read_patch
from bot.verify.tool_order import Tool, ToolOrder
from fixers.errors import BadInput
from workers.git.patches import binary_diff, uncommitted_tree
from workers.git.remotes import newest_pushed
from workers.host import Host
from workers.repair.repair import repair
from workers.repair.report import Intent, Report
from workers.runner.runner import run_tests
from workers.runner.trial import RunRequest, Runs
from workers.verify.evidence import Evidence
from workers.verify.verify import verify

_MOST_WORDS = 4000


@dataclass(frozen=True)
class WorkingTree:
    open: Callable[..., Checkout]
    """Each call opens the checkout anew, as its files and its HEAD move on."""
    gpu: str | None
    server: Server | None
    server_repo: str | None
    variables: Mapping[str, str] = field(default_factory=dict, repr=False)
    """Those of `--env`."""

    def verify(self, host: Host, base: str, tests: list[str], gpu: str | None) -> Evidence:
        patch = read_patch(self.open().repository, base, file=None, head=None, staged=False)
        checkout = self.open(revision=patch.base)
        ticket = self._ticket(checkout, tests, "", gpu)
        if self.server is None:
            return verify(request_for(patch, checkout, ticket), self._here(host))
        order = order_for(patch, checkout, ticket, self.server_repo)
        diff = binary_diff(checkout.repository, patch.base, patch.tree)
        return self.server.ask("verify", order, diff, host, Evidence)

    def use(
        self,
        host: Host,
        tool: Tool,
        tests: list[str],
        text: str = "",
        gpu: str | None = None,
        intent: Intent | None = None,
    ) -> Any:
        """A `Runs` for `run_tests`, and else a `Report`."""
        checkout = self.open()
        repository, ticket = checkout.repository, self._ticket(checkout, tests, text, gpu)
        if not (ticket.tests or ticket.text or tool == "run_tests"):
            raise BadInput("Name a failing test in `tests`, or give a `ticket`.")
        # A server can fetch only what is pushed, so later commits travel with the edits.
        base = newest_pushed(repository, checkout.head) if self.server else checkout.head
        tree = uncommitted_tree(repository)
        patch = GivenPatch(base, tree, repository.changes(base, tree), ())
        fields = order_for(patch, checkout, ticket, self.server_repo).model_dump()
        order = ToolOrder(**fields, tool=tool, ticket=ticket.text[:_MOST_WORDS], intent=intent)
        if self.server:
            diff, shape = (
                binary_diff(repository, base, tree),
                Runs if tool == "run_tests" else Report,
            )
            return self.server.ask("tools", order, diff, host, shape)
        request, host = order.converted(request_for(patch, checkout, ticket)), self._here(host)
        return (
            run_tests(request, host) if isinstance(request, RunRequest) else repair(request, host)
        )

    def _here(self, host: Host) -> Host:
        return replace(host, variables=self.variables, shell=frozenset(os.environ))

    def _ticket(self, checkout: Checkout, tests: list[str], text: str, gpu: str | None) -> Ticket:
        named = checkout.ticket(tests, None)
        ticket = read_ticket(text.encode(errors="replace"), "the ticket") if text.strip() else named
        given = {"tests": named.tests, "folder": None} if tests else {}
        return ticket.model_copy(update=given | {"gpu": gpu or self.gpu or ticket.gpu})
