"""One sweep of one commit's waivers: what to retest, and which waivers can go.

`waivers clean` and the service differ only in where the retests run.
"""

import time
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

from bot.publish.offer import Offer, make_offer
from bot.settings.repository import RepositorySettings
from bot.stages.catalog import read_stages
from bot.texts.write_up import WriteUp
from bot.waivers.decisions import WaiverDecision, decide, reason_not_to_run
from bot.waivers.history import age_days, origins, relapses
from bot.waivers.plan import Machines, RetestPlan, plan_retests
from workers.git import Repository, changes_of
from workers.git.file_history import LineOrigin
from workers.retest.request import RetestRequest, Retests, Tally, WaiverToRetest
from workers.runner.trial import Project
from workers.snapshot import source_at
from workers.waivers.inventory import Inventory
from workers.waivers.waiver import Waiver


class Sweep:
    def __init__(self, repository: Repository, commit: str, settings: RepositorySettings) -> None:
        self.repository, self.commit, self.settings = repository, commit, settings
        source = source_at(repository, commit)
        self.inventory = Inventory(source, settings.waivers, settings.sweep.marks)

    @cached_property
    def origins(self) -> dict[Waiver, LineOrigin]:
        return origins(self.repository, self.commit, self.inventory.waivers)

    def age_days(self, waiver: Waiver) -> int | None:
        origin = self.origins.get(waiver)
        return origin and age_days(origin.time, time.time())

    def plan(
        self, waivers: Sequence[Waiver], machines: Machines, flaky: Collection[Waiver] = ()
    ) -> RetestPlan:
        """Those that were `flaky` last time need as many passes as one that came back."""
        settings = self.settings
        stages = read_stages(self.inventory.source, settings.stages, settings.waivers.roots)
        return plan_retests(
            waivers, self.inventory, stages, machines, {*self._relapsed, *flaky}, settings.sweep
        )

    def request(
        self,
        project: Project,
        candidates: Sequence[WaiverToRetest],
        budget: float,
        spent: float = 0,
    ) -> RetestRequest:
        return RetestRequest(
            project=project,
            commit=self.commit,
            options=self.settings.waivers,
            marks=self.settings.sweep.marks,
            candidates=tuple(candidates),
            slow_seconds=self.settings.sweep.slow_seconds,
            budget=budget,
            spent=spent,
        )

    def judge(
        self,
        waivers: Sequence[Waiver],
        plan: RetestPlan,
        answers: Iterable[tuple[RetestRequest, Retests]],
    ) -> list[WaiverDecision]:
        """`answers` must hold a tally for every candidate of the plan."""
        tallies: dict[Waiver, list[Tally]] = {}
        for request, answer in answers:
            for candidate, tally in zip(request.candidates, answer.tallies, strict=True):
                tallies.setdefault(candidate.waiver, []).append(tally)
        return [self._decide(waiver, plan, tallies.get(waiver, ())) for waiver in waivers]

    def offer(self, files: Mapping[str, bytes], text: WriteUp, **fields: Any) -> Offer:
        """A commit of `files` on top of the sweep's. `fields` are the `Offer`'s."""
        tree = self.repository.write_tree(self.commit, changes_of(files))
        return make_offer(self.repository, self.settings, self.commit, tree, text, **fields)

    def _decide(self, waiver: Waiver, plan: RetestPlan, tallies: Sequence[Tally]) -> WaiverDecision:
        if reason := reason_not_to_run(waiver, plan.lacking.get(waiver, ())):
            return WaiverDecision(waiver=waiver, commit=self.commit, finding=reason)
        relapsed = waiver in self._relapsed
        return decide(waiver, self.commit, self.inventory, tallies, relapsed, self.settings.sweep)

    @cached_property
    def _relapsed(self) -> set[Waiver]:
        return relapses(self.repository, self.commit, self.inventory, self.inventory.waivers)
