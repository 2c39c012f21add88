"""The two commands that `action.yml` runs. They are private: the action's inputs are public."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()
steps = typer.Typer()
app.add_typer(steps, name="action", hidden=True)


@steps.command()
def repair(
    junit: Annotated[str | None, typer.Option(envvar="INPUT_JUNIT")] = None,
    python: Annotated[str | None, typer.Option(envvar="INPUT_PYTHON")] = None,
    pythonpath: Annotated[list[str] | None, typer.Option(envvar="INPUT_PYTHONPATH")] = None,
    suite: Annotated[str | None, typer.Option(envvar="INPUT_SUITE")] = None,
    env: Annotated[list[str] | None, typer.Option(envvar="INPUT_ENV")] = None,
    budget: Annotated[float | None, typer.Option(envvar="INPUT_BUDGET")] = None,
) -> None:
    """Repair what failed in this job, and write the job's summary."""
    from bot.action.job import errors_in_summary
    from bot.action.steps import repair_step
    from bot.local.checkout import Checkout

    with errors_in_summary():
        repair_step(partial(Checkout.open, Path(), python, pythonpath, suite, budget), junit, env)


@steps.command()
def publish(offer: Annotated[Path, typer.Option(envvar="INPUT_OFFER")]) -> None:
    """Open the pull request that `repair` has prepared."""
    from bot.action.job import errors_in_summary
    from bot.action.steps import publish_step

    with errors_in_summary():
        publish_step(offer)
