"""`repair-bot worker` and `repair-bot beat`."""

from typing import Annotated, NoReturn

import typer

app = typer.Typer()


@app.command()
def worker(
    forge: Annotated[
        bool, typer.Option("--forge", help="Serve the forge's queue, with the write token.")
    ] = False,
    slots: Annotated[
        int | None,
        typer.Option(min=1, max=256, help="Jobs at once: one, or one for each GPU, unless set."),
    ] = None,
    check: Annotated[
        bool, typer.Option("--check", help="Only check that a worker on this host is alive.")
    ] = False,
) -> None:
    """Run queued jobs until stopped. On SIGTERM or Ctrl-C, hand the current ones back."""
    from bot.logs import configure_logs
    from bot.settings.service import load_settings
    from workers.queue.job import FORGE_QUEUE
    from workers.queue.worker import is_alive_here, run_worker

    settings = load_settings()
    if check:
        _report(
            None if is_alive_here(settings.open_store()) else "No worker on this host is alive."
        )
    configure_logs(settings.log_level, settings.secrets)
    host = settings.host()
    if forge:
        from bot.forge_worker.features import handlers

        table, queues = handlers(settings), {FORGE_QUEUE: 0}
    else:
        from bot.repair.local.job import FIX, handle_fix
        from workers.queue.kinds import RUNNER_HANDLERS, runner_queues
        from workers.runner.gpus import discover

        table = {**RUNNER_HANDLERS, FIX: handle_fix}
        queues = runner_queues(discover(host.machine), host.machine.gpu_aliases)
    broker = settings.open_broker()
    slots = slots or max(1, *queues.values())
    raise typer.Exit(run_worker(settings.open_store(broker), broker, table, host, queues, slots))


@app.command()
def beat(
    check: Annotated[
        bool, typer.Option("--check", help="Only check that the broker is in reach.")
    ] = False,
) -> None:
    """Queue the periodic jobs: polls of the forge and of trackers, and waiver sweeps."""
    from kombu.exceptions import OperationalError

    from bot.forge_worker.features import schedules
    from bot.logs import configure_logs
    from bot.settings.service import load_settings
    from workers.queue.beat import run_beat

    settings = load_settings()
    if check:
        try:
            settings.open_broker().check()
        except OperationalError as error:
            _report(f"The broker is out of reach: {error}")
        _report(None)
    configure_logs(settings.log_level, settings.secrets)
    run_beat(settings.open_broker(), schedules(settings))


def _report(fault: str | None) -> NoReturn:
    print(fault or "Healthy.")
    raise typer.Exit(1 if fault else 0)
