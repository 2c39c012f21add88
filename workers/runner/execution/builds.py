"""Runs a repository's `setup` command, once for each state of its inputs."""

import json
import shutil
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from workers.host import Host
from workers.runner.checkout import built
from workers.runner.checkout.cache import Cache
from workers.runner.checkout.trees import Listing, ScratchTrees
from workers.runner.checkout.versions import SETUP_PACKAGES
from workers.runner.errors import Declined
from workers.runner.execution.launcher import Launch, Launcher
from workers.runner.trial import Project
from workers.scratch import remove


class Builds:
    def __init__(
        self,
        project: Project,
        host: Host,
        launcher: Launcher,
        trees: ScratchTrees,
        stack: ExitStack,
        before_building: Callable[[], None],
    ) -> None:
        self._project, self._options, self._host = project, project.options, host
        self._launcher, self._trees, self._stack = launcher, trees, stack
        self._before_building = before_building
        # What unmerged code builds must not reach another job.
        private = {"cache": launcher.scratch / "builds"} if project.untrusted else {}
        self._cache = Cache(host.machine.model_copy(update=private))
        self._outputs: dict[str, Listing | Declined] = {}

    def outputs(self, tracked: Listing) -> Listing:
        options, interpreter = self._options, self._launcher.interpreter
        inputs = built.matching(tracked, [*options.setup_inputs, *options.native_sources])
        python = [str(interpreter.executable), interpreter.version, interpreter.packages]
        mounts = list(map(str, self._launcher.sandbox.access.mounts))
        state = [self._project.repo, python, options.setup, options.env, mounts, inputs]
        key = json.dumps(state, sort_keys=True)
        if key not in self._outputs:
            try:
                self._outputs[key] = self._cached(key, tracked)
            except Declined as failure:
                self._outputs[key] = failure
        if isinstance(outputs := self._outputs[key], Declined):
            raise outputs
        return outputs

    def _cached(self, key: str, tracked: Listing) -> Listing:
        entry = self._stack.enter_context(self._cache.using("build", key))
        with self._cache.changing(entry):
            if not (entry / "done").exists():
                remove(entry)
                (entry / "files").mkdir(parents=True)
                self._build(tracked, entry / "files")
                (entry / "done").touch()
        return built.stored(entry / "files")

    def _build(self, tracked: Listing, store: Path) -> None:
        options, launcher = self._options, self._launcher
        self._before_building()
        self._host.announce("prepare", f"Running the setup command: {options.setup}")
        with self._trees.holding(tracked) as tree, launcher.workspace(tree.path, ()) as workspace:
            # The interpreter is read-only, so packages go into the tree.
            packages = str(launcher.sandbox.view(workspace).root / SETUP_PACKAGES)
            env = {"PIP_TARGET": packages, "PYTHONPATH": packages, **options.env}
            argv = ["/bin/sh", "-ec", options.setup or ""]
            exit = launcher.run(workspace, Launch(argv, ".", env, options.setup_timeout))
            if exit.ending.status != 0:
                last_line = exit.output.strip().rpartition("\n")[2][-300:]
                limit = exit.ending.exceeded and f"it passed its limit on {exit.ending.exceeded}"
                why = limit or last_line or f"status {exit.ending.status}"
                raise Declined(f"The setup command failed ({why}): mend `runner.setup`.")
            for path in tree.changed_files():
                if (file := tree.path / path).is_symlink() or file.is_file():
                    (store / path).parent.mkdir(parents=True, exist_ok=True)
                    shutil.copy(file, store / path, follow_symlinks=False)
