"""`repair-bot serve`."""

from typing import Annotated

import typer

app = typer.Typer()


@app.command()
def serve(
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")] = 8000,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    everything: Annotated[
        bool, typer.Option("--all", help="Also run beat, a runner and the forge worker.")
    ] = False,
) -> None:
    """Serve webhooks, the API and the dashboard until stopped."""
    from bot.settings.service import load_settings

    if everything:
        from bot.supervisor.supervise import serve_all

        raise typer.Exit(serve_all(load_settings(), host, port))
    from bot.web.server import run_server

    run_server(load_settings(), host, port)
