"""`repair-bot mcp`, through the SDK's own client."""

import asyncio
import os
import subprocess
import sys
import time

import pytest
from mcp import Client, StdioServerParameters

from tests.bot.cli.test_fix import FILES, TEST
from tests.forges.service import API_TOKEN
from tests.repos import commit, git, make_repo
from tests.waiting import wait_for

SETTINGS = '[runner]\nenv = { PYTEST_DISABLE_PLUGIN_AUTOLOAD = "1" }\n[repair]\nmax_repeats = 3\n'
GREEN = FILES | {
    ".repair-bot.toml": SETTINGS,
    "shop.py": "import collections\n\n\ndef is_cart(value):\n    return isinstance(value, dict)\n",
}
RED = GREEN["shop.py"].replace("dict", "collections.Mapping")
SLEEPY = {"tests/test_nap.py": "import time\n\n\ndef test_nap():\n    time.sleep(600)\n"}


def session(work, *options, **variables):
    async def run():
        arguments = ["-m", "bot", "mcp", *map(str, options)]
        server = StdioServerParameters(
            command=sys.executable, args=arguments, env={**os.environ, **variables}
        )
        async with Client(server) as client:
            await work(client)

    asyncio.run(run())


async def answer(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result.content
    assert len(result.content[0].text) < 4000
    return result.structured_content


async def mend_an_uncommitted_edit(client, repo):
    (repo / "shop.py").write_text(RED)
    ran = await answer(client, "run_tests")
    assert (ran["passed"], ran["failed"], ran["failures"][0]["test"]) == (1, 1, TEST)
    explained = await answer(client, "explain", ticket=f"FAILED {TEST}")
    assert explained["outcome"] == "reproduced"
    assert explained["culprit"]["subject"] == "Uncommitted changes"
    assert (explained["suspects"][0]["path"], explained["suspects"][0]["line"]) == ("shop.py", 5)
    fixed = await answer(client, "fix", tests=[TEST])
    assert (fixed["outcome"], (repo / "shop.py").read_text()) == ("fixed", RED)
    subprocess.run(["git", "apply"], input=fixed["diff"].encode(), cwd=repo, check=True)
    assert (await answer(client, "reproduce", tests=[TEST]))["outcome"] == "not_reproduced"
    (repo / "shop.py").write_text(RED)
    judged = await answer(client, "verify")
    assert (judged["verdict"], judged["broken"]) == ("insufficient", [TEST])


@pytest.mark.full
def test_the_tools_work_on_the_working_tree(tmp_path):
    repo = make_repo(tmp_path / "shop", GREEN)

    async def work(client):
        names = {tool.name for tool in (await client.list_tools()).tools}
        assert names == {"reproduce", "explain", "fix", "run_tests", "verify"}
        for tool, arguments, why in (
            ("verify", {}, "no uncommitted changes"),
            ("fix", {}, "Name a failing test"),
            ("reproduce", {"tests": ["test_nothing"]}, "test_nothing"),
        ):
            refused = await client.call_tool(tool, arguments)
            assert refused.is_error and why in refused.content[0].text
        await mend_an_uncommitted_edit(client, repo)

    session(work, "--repo", repo, "--python", sys.executable)
    assert git(repo, "branch", "--format=%(refname:short)") == "main"


async def cancel_when(client, is_due, **arguments):
    news = []

    async def note(progress, total, message):
        news.append(message)

    call = asyncio.create_task(client.call_tool("reproduce", arguments, progress_callback=note))
    limit = time.monotonic() + 120
    while not is_due(" ".join(news)):
        assert time.monotonic() < limit and not call.done()
        await asyncio.sleep(0.05)
    call.cancel()


@pytest.mark.full
def test_the_tests_get_the_variables_of_env(tmp_path):
    test = "import os\n\n\ndef test_mode():\n    assert os.environ['SHOP_MODE'] == 'on'\n"
    repo = make_repo(tmp_path / "shop", GREEN | {"tests/test_mode.py": test})

    async def work(client):
        assert (await answer(client, "run_tests", tests=["tests/test_mode.py"]))["passed"] == 1

    session(work, "--repo", repo, "--python", sys.executable, "--env", "SHOP_MODE=on")


def test_a_long_call_reports_progress_and_can_be_cancelled(tmp_path):
    repo = make_repo(tmp_path / "shop", GREEN | SLEEPY)
    (scratch := tmp_path / "scratch").mkdir()

    async def work(client):
        await cancel_when(client, lambda news: "Reproducing" in news, tests=["test_nap"])
        assert list(scratch.iterdir())
        await asyncio.to_thread(wait_for, lambda: not list(scratch.iterdir()))
        assert (await answer(client, "run_tests", tests=[TEST]))["passed"] == 1

    session(work, "--repo", repo, "--python", sys.executable, TMPDIR=str(scratch))


@pytest.mark.full
def test_with_a_server_the_runners_do_the_work(on_github, cluster):
    repo = on_github(GREEN)
    service = cluster(repo)
    git(repo.path, "update-ref", "refs/remotes/origin/main", "HEAD")

    async def work(client):
        await mend_an_uncommitted_edit(client, repo.path)
        commit(repo.path, {}, "Not pushed")
        assert (await answer(client, "run_tests", tests=[TEST]))["failed"] == 1
        await cancel_when(client, lambda news: "H100" in news, tests=[TEST], gpu="H100")
        await asyncio.to_thread(
            wait_for, lambda: service.api("GET", "/jobs")[0]["state"] == "cancelled"
        )

    options = ("--repo", repo.path, "--server", service.url, "--server-repo", repo.name)
    session(work, *options, REPAIR_BOT_API_TOKEN=API_TOKEN)
    assert len(service.api("GET", "/jobs")) == 7
    assert repo.pulls() == []
