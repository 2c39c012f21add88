"""Runs the agent's session, pytest or a snippet, once on a tree."""

import os
from collections.abc import Sequence
from typing import Any, NamedTuple

from workers.runner.checkout.trees import Trees
from workers.runner.checkout.versions import SETUP_PACKAGES, Subject
from workers.runner.errors import Declined
from workers.runner.execution.launcher import Launch, Launcher, Server
from workers.runner.execution.plans import Plan
from workers.runner.execution.seeds import hash_seed
from workers.runner.gpus import Gpu
from workers.runner.guest import TRIAL_VARIABLE
from workers.runner.results.outcome import Outcome
from workers.runner.sandbox.interpreter import AGENT
from workers.runner.trial import Trial


class Session(NamedTuple):
    subject: Subject
    trial: Trial
    plan: Plan
    seed: int
    code: str | None = None
    """A snippet to run in place of pytest."""


def run_session(
    session: Session, launcher: Launcher, trees: Trees, gpus: Sequence[Gpu], server: Server | None
) -> Outcome:
    subject, trial, plan, seed, _ = session
    sandbox = launcher.sandbox
    # A link there would move the interpreter's mount to wherever it points.
    for folder in (path.relative_to(sandbox.root) for path in sandbox.installed):
        if taken := next((p for p in (folder, *folder.parents) if str(p) in subject.listing), None):
            raise Declined(f"The commit has a file `{taken}` in the interpreter's place: move one.")
    with trees.holding(subject.listing) as tree, launcher.cell(tree.path, gpus) as cell:
        view = sandbox.view(cell)
        roots = [os.path.normpath(view.root / root) for root in subject.roots]
        if (tree.path / SETUP_PACKAGES).is_dir():
            roots.append(str(view.root / SETUP_PACKAGES))
        installed = [*sandbox.installed, view.root / SETUP_PACKAGES]
        path = [str(view.agent), *roots, *filter(None, [plan.env.get("PYTHONPATH")])]
        env = {
            **plan.env,
            "PYTHONPATH": os.pathsep.join(path),
            "PYTHONHASHSEED": str(hash_seed(seed)),
            TRIAL_VARIABLE: str(view.trial),
        }
        watch = {
            "root": str(view.root),
            "installed": list(map(str, installed)),
            "own_names": list(subject.own_names),
            "unscratched": [f"{sandbox.checkout}/"] if sandbox.checkout else [],
            "trace": trial.trace,
            "trace_paths": trial.trace_paths,
            "probes": [probe.model_dump() for probe in trial.probes],
        }
        argv = [*plan.launcher, str(launcher.interpreter.executable), "-m", AGENT, "session"]
        files = {"watch.json": watch, "session.json": _orders(session)}
        exit = launcher.run(cell, Launch(argv, plan.cwd, env, plan.timeout, files), server)
    return Outcome(exit, plan.tests, view.root, installed)


def _orders(session: Session) -> dict[str, Any]:
    if session.code is not None:
        return {"seed": session.seed, "code": session.code}
    plan, trial = session.plan, session.trial
    return {
        "seed": session.seed,
        "tests": plan.tests,
        "done": plan.done,
        "args": [*plan.args, *(["--collect-only", "-qq"] if trial.collect_only else [])],
        "fail_fast": trial.fail_fast,
    }
