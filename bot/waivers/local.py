"""`waivers clean` and `add`, with their tests run on this machine."""

from collections import Counter
from pathlib import Path

from bot.local.checkout import Checkout
from bot.tickets.ticket import Ticket
from bot.waivers.addition import Addition, waiver_file
from bot.waivers.choice import WaiverFilter
from bot.waivers.plan import Machines
from bot.waivers.removal import Removal
from bot.waivers.sweep import Sweep
from bot.waivers.work_tree import find_file
from fixers.errors import BadInput
from workers.host import Host
from workers.retest.platforms import is_platform_of
from workers.retest.retest import retest
from workers.runner.gpus import discover
from workers.runner.runner import Runner

SECONDS_FOR_EACH = 20
"""Unless a budget is given, each waiver adds this much to the repair's."""


def sweep_of(
    checkout: Checkout, file: Path | None, marks: bool = True, runs: int | None = None
) -> Sweep:
    root, settings = checkout.repository.path, checkout.settings
    if file:
        path = find_file(file, root)
        if not path.is_relative_to(root):
            raise BadInput(f"{file} is not in {root}: name its checkout with --repo.")
        waivers = settings.waivers.model_copy(update={"file": path.relative_to(root).as_posix()})
        settings = settings.model_copy(update={"waivers": waivers})
    options = settings.sweep.model_copy(update={"marks": settings.sweep.marks and marks})
    if runs:
        options = options.model_copy(update={"passes": runs, "slow_passes": runs})
    return Sweep(checkout.repository, checkout.head, settings.model_copy(update={"sweep": options}))


def clean(
    sweep: Sweep,
    checkout: Checkout,
    choice: WaiverFilter,
    gpu: str | None,
    budget: float | None,
    host: Host,
    suite: tuple[str, ...] = (),
) -> Removal:
    """With `gpu`, only this machine's GPUs of that type are used."""
    if not (sweep.inventory.waivers or sweep.inventory.left):
        waiver_file(sweep)
    waivers = list(filter(choice.takes, sweep.inventory.waivers))
    plan = sweep.plan(waivers, _machines(host, gpu))
    total = budget or sweep.settings.repair.budget + SECONDS_FOR_EACH * len(waivers)
    requests = [
        sweep.request(checkout.project(type), candidates, total / len(plan.candidates))
        for type, candidates in plan.candidates.items()
    ]
    requests = [request.model_copy(update={"suite": suite}) for request in requests]
    answers = [(request, retest(request, host)) for request in requests]
    left = choice.left_marks(sweep.inventory)
    return Removal(sweep, sweep.judge(waivers, plan, answers), left=left)


def add(sweep: Sweep, checkout: Checkout, ticket: Ticket, host: Host) -> Addition:
    from workers.repair.repair import repair

    waiver_file(sweep)
    only = {"reproduce_only": True, "waivers": sweep.settings.waivers}
    request = checkout.request(ticket).model_copy(update=only)
    addition = Addition(sweep, repair(request, host), ticket)
    answers = []
    if trials := addition.trials():
        with Runner(request.project, host) as runner:
            answers = runner.run_all(trials)
    addition.decide(answers)
    return addition


def _machines(host: Host, gpu: str | None) -> Machines:
    types = (found.type for found in discover(host.machine))
    counts = Counter(type for type in types if gpu is None or is_platform_of(gpu, type))
    return dict([(None, 0), *counts.items()])
