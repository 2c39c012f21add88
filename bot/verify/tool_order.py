"""What an agent asks to have done on its working tree, apart from a verdict."""

from typing import Literal

from pydantic import Field

from bot.tickets.remarks import is_review, remark_in
from bot.verify.order import VerifyOrder
from workers.repair.report import Intent, RepairRequest
from workers.runner.trial import RunRequest
from workers.trials.request import BaseRequest
from workers.verify.evidence import VerifyRequest

Tool = Literal["reproduce", "explain", "fix", "run_tests"]


class ToolOrder(VerifyOrder, frozen=True):
    """The query of `POST /api/tools`. The diff is the working tree's, and may be empty."""

    tool: Tool
    ticket: str = Field("", max_length=4000, pattern=r"^[^\x00]*$")
    intent: Intent | None = None

    @property
    def title(self) -> str:
        return f"{self.tool} for an agent: {next(iter(self.test), 'no test is named')}"

    def converted(self, patched: VerifyRequest) -> RepairRequest | RunRequest:
        """The request for the tool, on the tree that `patched` would have judged."""
        if self.tool == "run_tests":
            return RunRequest(
                project=patched.project,
                commit=patched.commit,
                changes=patched.changes,
                tests=patched.tests,
                args=() if patched.tests else patched.options.suite,
                timeout=patched.options.budget,
            )
        shared = {name: getattr(patched, name) for name in BaseRequest.model_fields}
        if self.tool == "explain":
            shared["options"] = patched.options.model_copy(update={"fixers": ()})
        return RepairRequest(
            **shared | {"uncommitted": patched.changes},
            remark=remark_in(self.ticket) if self.ticket and not self.test else None,
            description="" if is_review(self.ticket) else self.ticket,
            reproduce_only=self.tool == "reproduce",
            intent=self.intent,
        )
