"""Checks all that the bot needs, and says how to mend what is missing."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple

from bot.local.checkout import Checkout, require_git
from bot.local.variables import given_variables
from bot.settings.repository import FILE, parse_settings
from bot.settings.service import ServiceSettings, load_settings
from fixers.errors import BadInput
from fixers.registry import describe, installed
from fixers.wording import count, listing, quoted
from workers.failures.faults import pass_variables
from workers.failures.machine import environment_fault
from workers.git import Repository
from workers.host import Host
from workers.runner import gpus
from workers.runner.runner import Runner, run_tests
from workers.runner.sandbox.levels import can_size_tmpfs, choose_level, trouble_with
from workers.runner.trial import Project, RunRequest
from workers.snapshot import source_at

State = Literal["ok", "warning", "failed", "skipped"]
Seen = tuple[State, str]
_OLDEST_GIT = (2, 31)
_SECONDS_TO_COLLECT = 120


class Checkup(NamedTuple):
    check: str
    state: State
    text: str


class _Unmet(Exception):
    """A check depends on one that has failed."""


class Doctor:
    """Each check returns what it saw, or raises `BadInput`."""

    def __init__(self, repo: Path, python: str | None, env: Sequence[str] | None = None) -> None:
        self._repo, self._python, self._variables = repo, python, given_variables(env)
        self._working: tuple[Checkout, Project] | None = None
        """Set once the interpreter is known to work."""

    def findings(self) -> Iterator[Checkup]:
        checks: dict[str, Callable[[], Seen]] = {
            "git": self._git,
            "service settings": self._service_settings,
            "repository": self._repository,
            "interpreter": self._interpreter,
            "tests": self._tests,
            "sandbox": self._sandbox,
            "GPUs": self._gpus,
            "fixers": self._fixers,
            "broker": self._broker,
            "job store": self._store,
            "forge": self._forge,
        }
        for name, check in checks.items():
            try:
                yield Checkup(name, *check())
            except BadInput as error:
                yield Checkup(name, "failed", str(error))
            except _Unmet as error:
                yield Checkup(name, "skipped", f"Mend {error} first.")

    @cached_property
    def _settings(self) -> ServiceSettings:
        try:
            return load_settings()
        except BadInput:
            raise _Unmet("the service settings") from None

    def _git(self) -> Seen:
        require_git()
        version = Repository(Path()).git_version()
        if tuple(map(int, re.findall(r"\d+", version)[:2])) < _OLDEST_GIT:
            raise BadInput(f"{version} is too old: install 2.31 or later.")
        return "ok", version

    def _service_settings(self) -> Seen:
        return "ok", f"Data is kept in {load_settings().home}."

    def _repository(self) -> Seen:
        checkout = Checkout.open(self._repo)
        repository, file = checkout.repository, checkout.repository.path / FILE
        committed = repository.read(checkout.head, FILE)
        if file.is_file() and parse_settings(file.read_bytes()) != parse_settings(committed):
            return "warning", f"{FILE} is read from HEAD, which lacks your changes: commit them."
        if repository.is_shallow():
            return "warning", "A shallow clone hides culprits: run `git fetch --unshallow`."
        settings = FILE if committed is not None else "no settings (`repair-bot init` writes some)"
        return "ok", f"{repository.path}, with {settings}."

    def _interpreter(self) -> Seen:
        try:
            checkout = Checkout.open(self._repo)
        except BadInput:
            raise _Unmet("the repository") from None
        project = checkout.project().model_copy(update={"python": self._python})
        with Runner(project, Host(machine=self._settings.machine)) as runner:
            ran = runner.evaluate(checkout.head, (), "import sys, pytest; result = sys.executable")
            if ran.error:
                raise BadInput(f"It cannot import pytest in the sandbox: {ran.error} Try --python.")
            found = runner.environment.versions
            if "torch" in found and (
                error := runner.evaluate(checkout.head, (), "import torch; result = 1").error
            ):
                raise BadInput(
                    f"It cannot import torch in the sandbox: {error} If it can outside, "
                    "add the folder that it lacks to `runner.mounts`."
                )
            versions = ", ".join(map(" ".join, found.items()))
        self._working = checkout, project
        return "ok", f"{ran.value}: {versions}."

    def _tests(self) -> Seen:
        if self._working is None:
            raise _Unmet("the interpreter")
        checkout, project = self._working
        request = RunRequest(
            project=project,
            commit=checkout.head,
            args=checkout.settings.repair.suite,
            collect_only=True,
            timeout=_SECONDS_TO_COLLECT,
        )
        shell = frozenset(os.environ)
        host = Host(machine=self._settings.machine, variables=self._variables, shell=shell)
        (run,) = run_tests(request, host).runs
        found = count(len(run.collected), "test")
        if run.obstacle:
            raise BadInput(run.obstacle)
        if run.timed_out:
            return "warning", f"pytest was still collecting after {_SECONDS_TO_COLLECT} s."
        for failure in run.failures[:1]:
            names = run.lacking.get(failure.test)
            lack = environment_fault(failure, source_at(checkout.repository, checkout.head))
            why = pass_variables(names) if names else lack or f"{quoted(failure.headline)}."
            files = listing((failure.test for failure in run.failures), 3)
            raise BadInput(f"pytest collects {found}, and cannot import {files}. {why}")
        if not run.collected:
            return "warning", f"pytest collects no test: set `repair.suite` in {FILE}."
        return "ok", f"pytest collects {found}."

    def _sandbox(self) -> Seen:
        level = choose_level(self._settings.machine, untrusted=False)
        if level == "bubblewrap":
            limit = "" if can_size_tmpfs() else " Before 0.7 it cannot limit the size of /dev/shm."
            return "ok", f"bubblewrap.{limit}"
        why = trouble_with("bubblewrap") or "Unset `machine.sandbox`."
        return "warning", (
            f"Only `{level}`, so tests can write outside their tree, and pull requests are not "
            f"run. {why}"
        )

    def _gpus(self) -> Seen:
        if found := gpus.discover(self._settings.machine):
            types = ", ".join(gpu.type + " (MIG)" * gpu.is_mig for gpu in found)
            return "ok", f"{types}; driver {found[0].driver}."
        if Path("/dev/nvidiactl").exists():
            return "warning", (
                "There is a driver, but no GPU to use: see what `nvidia-smi` says, "
                "and check CUDA_VISIBLE_DEVICES."
            )
        return "ok", "None, so tests run on the CPU."

    def _fixers(self) -> Seen:
        fixers = [describe(entry) for entry in installed()]
        if not fixers:
            raise BadInput("None is registered: install repair-bot with pip.")
        for fixer in fixers:
            if fixer["error"]:
                why = f"{fixer['name']} does not load ({fixer['error']})"
                return "warning", f"{why}: install {fixer['package']} again, or remove it."
        return "ok", f"{len(fixers)} are installed."

    def _broker(self) -> Seen:
        from kombu.exceptions import OperationalError

        try:
            self._settings.open_broker().check()
        except (OperationalError, OSError) as error:
            way = "start Redis, or mend REPAIR_BOT_BROKER_URL"
            way = way if self._settings.broker_url else "set REPAIR_BOT_HOME to a writable folder"
            raise BadInput(f"It cannot be reached ({error}): {way}.") from None
        return "ok", "Redis answers." if self._settings.broker_url else "Files, on this machine."

    def _store(self) -> Seen:
        from sqlalchemy.exc import DBAPIError

        try:
            with self._settings.open_store().reading() as reader:
                runners = len(reader.workers())
        except DBAPIError as error:
            cause = str(error.orig).partition("\n")[0]
            raise BadInput(f"{cause}: start it, or mend REPAIR_BOT_DATABASE_URL.") from None
        if not runners and self._settings.forge.repositories:
            return "warning", "No runner is alive: start `repair-bot worker`."
        return "ok", f"It answers. Live runners: {runners}."

    def _forge(self) -> Seen:
        from bot.forge.rights import advice, problems

        forge = self._settings.forge
        if not forge.repositories:
            return "skipped", "None is set. The service needs REPAIR_BOT_FORGE_REPOSITORIES."
        if found := problems(forge):
            raise BadInput(" ".join(found))
        if found := advice(forge):
            return "warning", " ".join(found)
        return "ok", f"The token has its rights on {', '.join(forge.repositories)}."
