"""Runs the guest's session, pytest or a snippet, once on a tree."""

import math
import os
from collections.abc import Sequence
from typing import Any, NamedTuple

from workers.runner.checkout.git_folder import IDENTITY, GitFolder
from workers.runner.checkout.releases import folder_of
from workers.runner.checkout.trees import ScratchTrees
from workers.runner.checkout.versions import SETUP_PACKAGES, CodeVersion
from workers.runner.errors import Declined
from workers.runner.execution.launcher import Forker, Launch, Launcher
from workers.runner.execution.plans import SessionPlan
from workers.runner.execution.seeds import hash_seed
from workers.runner.gpus import Gpu
from workers.runner.guest import TRIAL_VARIABLE
from workers.runner.results.outcome import SessionOutcome
from workers.runner.sandbox.interpreter import GUEST
from workers.runner.trial import Trial

_LEAST_SECONDS = 3


class Session(NamedTuple):
    version: CodeVersion
    trial: Trial
    plan: SessionPlan
    seed: int
    code: str | None = None
    """A snippet to run in place of pytest."""
    screen: dict[str, Any] | None = None
    """Candidates to run the tests with, one after another: see `guest/screen.py`."""


def run_session(
    session: Session,
    launcher: Launcher,
    trees: ScratchTrees,
    gpus: Sequence[Gpu],
    server: Forker | None,
    git_folder: GitFolder,
) -> SessionOutcome:
    version, trial, plan, seed, *_ = session
    sandbox = launcher.sandbox
    # A link there would move the interpreter's mount to wherever it points.
    for folder in (path.relative_to(sandbox.root) for path in sandbox.installed):
        if taken := next((p for p in (folder, *folder.parents) if str(p) in version.listing), None):
            raise Declined(f"The commit has a file `{taken}` in the interpreter's place: move one.")
    listing = {**version.listing, **git_folder.files(trial.commit, trial.changes)}
    with trees.holding(listing) as tree, launcher.workspace(tree.path, gpus) as workspace:
        view = sandbox.view(workspace)
        if git_folder.is_needed:
            (workspace.folder / "tmp/home/.gitconfig").write_text(IDENTITY)
        roots = [os.path.normpath(view.root / root) for root in version.roots]
        if (tree.path / SETUP_PACKAGES).is_dir():
            roots.append(str(view.root / SETUP_PACKAGES))
        roots += [str(folder_of(release, view.releases)) for release in trial.releases]
        installed = [*sandbox.installed, view.root / SETUP_PACKAGES]
        path = [str(view.guest), *roots, *filter(None, [plan.env.get("PYTHONPATH")])]
        env = {
            # torch names a build after the extension alone, and trusts the times of its files.
            "TORCH_EXTENSIONS_DIR": str(view.caches / "torch-extensions" / version.native_key),
            **plan.env,
            "PYTHONPATH": os.pathsep.join(path),
            "PYTHONHASHSEED": str(hash_seed(seed)),
            TRIAL_VARIABLE: str(view.trial),
        }
        watch = {
            "root": str(view.root),
            "installed": list(map(str, installed)),
            "own_names": list(version.own_names),
            "checkout": [f"{sandbox.checkout}/"] if sandbox.checkout else [],
            "rewritten": str(view.caches / "rewritten"),
            "trace": trial.trace,
            "trace_paths": trial.trace_paths,
            "probes": [probe.model_dump() for probe in trial.probes],
        }
        argv = [*plan.launcher, str(launcher.interpreter.executable), "-m", GUEST, "session"]
        files = {"watch.json": watch, "session.json": _spec(session)}
        exit = launcher.run(workspace, Launch(argv, plan.cwd, env, plan.timeout, files), server)
    return SessionOutcome(exit, plan.tests, view.root, installed)


def _spec(session: Session) -> dict[str, Any]:
    if session.code is not None:
        return {"seed": session.seed, "code": session.code}
    plan, trial = session.plan, session.trial
    return {
        "seed": session.seed,
        "tests": plan.tests,
        "done": plan.done,
        "args": [*plan.args, *(["--collect-only", "-qq"] if trial.collect_only else [])],
        "fail_fast": trial.fail_fast,
        "prelude": trial.prelude,
        "screen": session.screen,
        "limits": _test_limits(trial, plan),
    }


def _test_limits(trial: Trial, plan: SessionPlan) -> dict[str, int]:
    if trial.test_timeout is None:
        return {}
    long = math.ceil(trial.test_timeout)
    short = min(long, max(_LEAST_SECONDS, long // 10))
    return {"": short if plan.has_hung else long, **dict.fromkeys(trial.hanging, short)}
