"""The five tools. Each one's docstring and signature are what the agent is told."""

import asyncio
import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from importlib.metadata import version
from typing import Annotated, Any

from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from pydantic import Field

from bot.mcp import replies
from bot.mcp.replies import Reply
from bot.mcp.work import WorkingTree
from bot.settings.service import load_settings
from fixers.errors import BadInput
from workers.host import Host
from workers.repair.report import Intent

Tests = Annotated[list[str], Field(default_factory=list, description="pytest node ids or files.")]
TicketText = Annotated[str, Field(description="The text of a bug report or a CI log.")]
GpuType = Annotated[str | None, Field(description="A GPU type, such as H100.")]

_INSTRUCTIONS = (
    "Reproduces, explains and repairs failing pytest tests, and judges patches. Each tool works "
    "in a sandbox, on a copy of the working tree with its uncommitted edits, and changes no file. "
    "Call verify before you say that a change is done."
)
# Clients give up on a call that has been silent for long.
_LONGEST_SILENCE = 10


def build_server(tree: WorkingTree) -> MCPServer[Any]:
    server = MCPServer[Any](
        "repair-bot", instructions=_INSTRUCTIONS, version=version("repair-bot"), log_level="WARNING"
    )

    @server.tool()
    async def reproduce(
        context: Context, tests: Tests, ticket: TicketText = "", gpu: GpuType = None
    ) -> Reply:
        """Run failing tests several times: is the failure steady, flaky, or the machine's?"""
        report = await _follow(context, lambda h: tree.use(h, "reproduce", tests, ticket, gpu))
        return replies.of_reproduction(report)

    @server.tool()
    async def explain(
        context: Context, tests: Tests, ticket: TicketText = "", gpu: GpuType = None
    ) -> Reply:
        """Find the commit or upgrade that broke a test, and the likeliest lines."""
        report = await _follow(context, lambda h: tree.use(h, "explain", tests, ticket, gpu))
        return replies.of_explanation(report)

    @server.tool()
    async def fix(
        context: Context,
        tests: Tests,
        ticket: TicketText = "",
        gpu: GpuType = None,
        intent: Annotated[Intent | None, Field(description="Picks one of the choices.")] = None,
    ) -> Reply:
        """Search for a proved patch. It comes as a diff of the working tree, for `git apply`."""
        report = await _follow(context, lambda h: tree.use(h, "fix", tests, ticket, gpu, intent))
        return replies.of_repair(report)

    @server.tool()
    async def run_tests(context: Context, tests: Tests, gpu: GpuType = None) -> Reply:
        """Run some tests once, or with none named, all of them."""
        runs = await _follow(context, lambda h: tree.use(h, "run_tests", tests, gpu=gpu))
        return replies.of_runs(runs)

    @server.tool()
    async def verify(
        context: Context,
        tests: Tests,
        base: Annotated[str, Field(description="The commit that the changes are for.")] = "HEAD",
        gpu: GpuType = None,
    ) -> Reply:
        """Judge the uncommitted changes by running them. `tests` are those they should cure."""
        return replies.of_evidence(
            await _follow(context, lambda h: tree.verify(h, base, tests, gpu))
        )

    return server


async def _follow(context: Context, work: Callable[[Host], Any]) -> Any:
    """Do the work in a thread, report its progress, and stop it if the call is cancelled."""
    news, cancelled, start = deque[str](), threading.Event(), time.monotonic()

    def run() -> Any:
        host = load_settings().own_host()
        return work(replace(host, announce=lambda _, text: news.append(text), cancelled=cancelled))

    running = asyncio.ensure_future(asyncio.to_thread(run))
    text, last = "Starting", start
    try:
        while not running.done():
            await asyncio.wait([running], timeout=0.2)
            while news or time.monotonic() > last + _LONGEST_SILENCE:
                text, last = news.popleft() if news else text, time.monotonic()
                await context.report_progress(last - start, message=text)
        return running.result()
    except BadInput as error:
        raise ToolError(str(error)) from None
    finally:
        cancelled.set()
        running.cancel()
