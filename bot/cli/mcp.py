"""`repair-bot mcp`."""

from pathlib import Path

import typer

from bot.cli import options
from bot.cli.verify import Server, ServerRepo, check_server_options
from fixers.errors import BadInput

app = typer.Typer()


@app.command()
def mcp(
    repo: options.Repo = Path(),
    python: options.Python = None,
    pythonpath: options.PythonPath = None,
    suite: options.Suite = None,
    gpu: options.Gpu = None,
    budget: options.Budget = None,
    env: options.Env = None,
    server: Server = None,
    server_repo: ServerRepo = None,
) -> None:
    """Give an agent in an editor the bot's tools, over the Model Context Protocol on stdio.

    Each call works on a copy of the working tree, and changes no file.
    """
    from functools import partial

    from bot.local.checkout import Checkout
    from bot.local.variables import given_variables
    from bot.mcp.server import build_server
    from bot.mcp.work import WorkingTree
    from bot.verify.command import open_server

    check_server_options(server, server_repo, python)
    if server is not None and env:
        raise BadInput("a server does not take --env: commit the variables as settings.")
    checkout = partial(Checkout.open, repo, python, pythonpath, suite, budget)
    checkout()
    fleet = None if server is None else open_server(server)
    build_server(WorkingTree(checkout, gpu, fleet, server_repo, given_variables(env))).run()
