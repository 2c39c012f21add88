"""Decides where each waiver must be retested, and how often."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from bot.settings.sweep import SweepOptions
from bot.stages.stage import Stage, StageTest
from fixers.node_ids import holds
from workers.retest.platforms import is_platform_of
from workers.retest.request import WaiverToRetest
from workers.waivers.inventory import Inventory
from workers.waivers.waiver import CPU, Waiver

Machines = Mapping[str | None, int]
"""The GPUs that a runner of each type has. None is a runner without any."""


class Need(NamedTuple):
    platforms: tuple[str, ...]
    """As written. Any one of them will do; with none, any machine."""
    gpus: int | None = None
    minutes: float | None = None

    def __str__(self) -> str:
        name = " or ".join(self.platforms) or ("GPU" if self.gpus else "some machine")
        return f"{self.gpus} x {name}" if self.gpus and self.gpus > 1 else name


@dataclass
class RetestPlan:
    candidates: dict[str | None, list[WaiverToRetest]] = field(default_factory=dict)
    """By GPU type."""
    lacking: dict[Waiver, list[str]] = field(default_factory=dict)
    """For each waiver that cannot be retested, the machines that are missing."""


def plan_retests(
    waivers: Sequence[Waiver],
    inventory: Inventory,
    stages: Sequence[Stage],
    machines: Machines,
    doubted: Collection[Waiver],
    options: SweepOptions,
) -> RetestPlan:
    plan = RetestPlan()
    for waiver in waivers:
        tests = inventory.selection(waiver).tests
        if not tests or not waiver.switches_off:
            continue
        places = {need: _fitting(need, machines) for need in needs_of(waiver, tests, stages)}
        if lacking := [str(need) for need, fitting in places.items() if not fitting]:
            plan.lacking[waiver] = lacking
            continue
        factor = options.relapse_factor if waiver in doubted else 1
        for need, fitting in places.items():
            minutes = waiver.minutes or need.minutes
            candidate = WaiverToRetest(
                waiver=waiver,
                passes=options.passes * factor,
                slow_passes=min(options.passes, options.slow_passes) * factor,
                gpus=need.gpus,
                timeout=minutes and 60 * minutes,
            )
            if candidate not in (there := plan.candidates.setdefault(fitting[0], [])):
                there.append(candidate)
    return plan


def needs_of(waiver: Waiver, tests: Sequence[str], stages: Sequence[Stage]) -> list[Need]:
    """The platform that the line names, or else a GPU type of each stage that lists it."""
    listings = list(_listings(tests, stages))
    if platform := waiver.platform:
        if is_platform_of(platform, CPU):
            return [_need((platform,), listings)._replace(gpus=0)]
        there = [
            (stage, test)
            for stage, test in listings
            if any(is_platform_of(gpu, platform) for gpu in stage.gpu_types)
        ]
        return [_need((platform,), there or listings)]
    by_types: dict[tuple[str, ...], list[tuple[Stage, StageTest]]] = {}
    for stage, test in listings:
        by_types.setdefault(tuple(map(str.upper, stage.gpu_types)), []).append((stage, test))
    return [_need(types, own) for types, own in by_types.items() if types] or [_need((), listings)]


def _listings(tests: Sequence[str], stages: Sequence[Stage]) -> Iterator[tuple[Stage, StageTest]]:
    for stage in stages:
        for entry in stage.tests:
            if any(holds(a, b) or holds(b, a) for a in tests for b in entry.selection.tests):
                yield stage, entry


def _need(platforms: tuple[str, ...], listings: Sequence[tuple[Stage, StageTest]]) -> Need:
    """Each listed test needs its smallest stage's GPUs, and the waiver the most of those."""
    counts: dict[str, list[int]] = {}
    for stage, test in listings:
        counts.setdefault(test.text, []).append(stage.gpus or 0)
    gpus = max(map(min, counts.values()), default=0)
    minutes = max((test.minutes for _, test in listings if test.minutes), default=None)
    return Need(platforms, gpus or None, minutes)


def _fitting(need: Need, machines: Machines) -> list[str | None]:
    """GPU types first: a test that may run anywhere is likely to skip itself without a GPU."""
    return [
        gpu
        for gpu in sorted(machines, key=lambda gpu: (gpu is None, gpu))
        if machines[gpu] >= (need.gpus or 0)
        and (not need.platforms or any(is_platform_of(one, gpu or CPU) for one in need.platforms))
    ]
