"""The branch that a ticket's fix is for, and the repair request for that branch."""

from dataclasses import replace
from functools import cached_property

from bot.forge.records import Pull
from bot.service.orders import TicketOrder
from bot.service.served import Base, ServedRepository
from bot.tickets.request import repair_request
from fixers.errors import BadInput
from workers.repair.report import Patch, RepairRequest


class RepairTarget:
    """It reads the forge once, when first asked."""

    def __init__(
        self, served: ServedRepository, order: TicketOrder, branch: str | None = None
    ) -> None:
        self._served = served
        self._order = order
        self._branch = branch or order.ticket.branch

    @cached_property
    def _pull(self) -> Pull | None:
        return self._served.forge.pull(self._order.pull.number) if self._order.pull else None

    @cached_property
    def base(self) -> Base:
        if not (self._order.pull and self._pull):
            return self._served.base(self._branch)
        if self._pull.state != "open":
            raise BadInput("The pull request that was to be repaired is no longer open.")
        self._served.mirror.pull_heads([self._pull.number])
        # Settings never come from a pull request, and commits pushed since were not asked for.
        trusted = self._served.base(self._pull.base)
        branch = f"refs/pull/{self._pull.number}/head" if self.is_foreign else self._pull.branch
        return replace(trusted, branch=branch, commit=self._order.pull.commit)

    @property
    def is_foreign(self) -> bool:
        """Whether the branch is in someone's fork, where the bot cannot offer anything."""
        return self._pull is not None and self._pull.head_repository != self._served.name

    def request(self, patch: Patch | None = None, reproduce_only: bool = False) -> RepairRequest:
        order = self._order
        given = {"runner": order.runner, "repair": order.repair}
        settings = self.base.settings.model_copy(update={k: v for k, v in given.items() if v})
        request = repair_request(
            order.ticket,
            settings,
            repo=self._served.forge.clone_url,
            commit=self.base.commit,
            python=order.python,
            intent=order.intent,
        )
        project = request.project.model_copy(update={"untrusted": order.pull is not None})
        asked = {"patch": patch, "reproduce_only": reproduce_only, "one_patch": True}
        return request.model_copy(update={"project": project, **asked})
