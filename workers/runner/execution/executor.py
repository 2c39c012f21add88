"""Gives each session its GPUs and a warm or cold start, and collects notes for the report."""

import math
import shlex
from collections.abc import Sequence

from workers.failures.faults import is_out_of_gpu_memory
from workers.runner.checkout.git_folder import GitFolder
from workers.runner.checkout.trees import ScratchTrees
from workers.runner.errors import Declined
from workers.runner.execution.launcher import Launcher
from workers.runner.execution.sessions import Session, run_session
from workers.runner.execution.supervise import NotStarted
from workers.runner.execution.warm import ForkServers
from workers.runner.gpus import Gpu
from workers.runner.gpus.lease import Lease
from workers.runner.results import obstacles
from workers.runner.results.outcome import SessionOutcome

# The interpreter reads these as it starts, and a server starts without a tree.
_START_VARIABLES = ("PYTHONPATH", "PYTHONSTARTUP", "LD_PRELOAD", "LD_LIBRARY_PATH")


class Executor:
    def __init__(
        self,
        launcher: Launcher,
        trees: ScratchTrees,
        git_folder: GitFolder,
        servers: ForkServers | None,
        lease: Lease,
        default_gpus: int,
    ) -> None:
        self._launcher, self._trees, self._servers = launcher, trees, servers
        self._lease, self._default_gpus = lease, default_gpus
        self._git_folder = git_folder
        self.notes: dict[str, None] = {}

    def stop_forking(self, reason: str) -> None:
        if self._servers:
            self._servers.are_unsafe = True
            self.notes[f"Trials ran in new interpreters, not warm forks: {reason}."] = None
        self._servers = None

    def execute(self, session: Session) -> SessionOutcome:
        plan = session.plan
        if plan.nodes > 1:
            raise Declined(
                f"The tests need {plan.nodes} machines, and a runner is one: run them in CI."
            )
        interpreter, checkout = self._launcher.interpreter, self._launcher.sandbox.checkout
        had_git = self._git_folder.is_needed
        with self._lease.using(self._default_gpus if plan.gpus is None else plan.gpus) as gpus:
            shared = bool(gpus) and self._lease.is_shared
            outcome = self._warm(session, gpus) or run_session(
                session, self._launcher, self._trees, gpus, None, self._git_folder
            )
            exhausted = any(map(is_out_of_gpu_memory, outcome.messages))
            outcome.obstacle = obstacles.installed_copy(
                outcome.records, session.version.own_names, interpreter, checkout
            ) or obstacles.gpu_fault(outcome.messages, gpus)
            if gpus:
                # What a child takes of the GPU is not measured.
                unknown = exhausted or len(outcome.records.processes) > 1
                self._lease.note_use(math.inf if unknown else outcome.peak_gpu_memory)
        if not had_git and outcome.wants_git:
            self._git_folder.is_needed = True
            return self.execute(session)
        if shared and exhausted:
            return self.execute(session)
        for event in outcome.records.of("dropped"):
            options = shlex.join(event["options"])
            self.notes[f"Left out of `addopts`, as no plugin in use takes it: `{options}`."] = None
        return outcome

    def _warm(self, session: Session, gpus: Sequence[Gpu]) -> SessionOutcome | None:
        servers, plan = self._servers, session.plan
        has_own_paths = session.trial.releases or any(name in plan.env for name in _START_VARIABLES)
        needs_start = plan.launcher or has_own_paths
        if servers is None or session.trial.cold or needs_start or not servers.suit(session):
            return None
        try:
            with servers.serving(session) as server:
                outcome = run_session(
                    session, self._launcher, self._trees, gpus, server, self._git_folder
                )
        except NotStarted as reason:
            self.stop_forking(str(reason))
            return None
        for event in outcome.records.of("unsafe"):
            self.stop_forking(event["reason"])
            return None
        servers.learn(session, outcome.records)
        return outcome
