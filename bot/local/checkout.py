"""The user's checkout, with the command line's options laid over its settings."""

import math
import os
import shlex
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from bot.local.folder import Folder
from bot.settings.repository import RepositorySettings, read_settings
from bot.settings.service import load_settings
from bot.tickets.names import checked_test
from bot.tickets.request import repair_request
from bot.tickets.ticket import Ticket
from fixers.errors import BadInput
from workers.git import Repository
from workers.repair.report import Intent, RepairRequest
from workers.runner.trial import Project

if TYPE_CHECKING:
    from bot.publish.local import LocalPublisher


@dataclass(frozen=True)
class Checkout:
    repository: Repository
    head: str
    settings: RepositorySettings
    python: str | None
    folder: Folder = Folder()  # noqa: RUF009 It is frozen.

    @classmethod
    def open(
        cls,
        repo: Path,
        python: str | None = None,
        pythonpath: Sequence[str] | None = None,
        suite: str | None = None,
        budget: float | None = None,
        revision: str = "HEAD",
        runs: int | None = None,
    ) -> "Checkout":
        repository = repository_at(repo)
        if budget is not None and not 0 < budget < math.inf:
            raise BadInput(f"--budget is {budget:g}: give a number of seconds above 0.")
        head = repository.resolve(revision)
        settings = read_settings(repository, head)
        root, folder = repository.path, Folder.of(repository, repo)
        roots = tuple(_import_root(root, folder.from_root(one, root)) for one in pythonpath or ())
        runner = settings.runner.model_copy(update={"pythonpath": roots} if roots else {})
        if folder.project != ".":
            runner = folder.runner(runner, list(repository.entries(head)))
        given = {"suite": folder.arguments(_arguments(suite), root), "budget": budget, "runs": runs}
        repair = settings.repair.model_copy(update={k: v for k, v in given.items() if v})
        settings = settings.model_copy(update={"runner": runner, "repair": repair})
        python = _interpreter(python) if python else folder.python(root)
        return cls(repository, head, settings, python, folder)

    def project(self, gpu: str | None = None) -> Project:
        repo = str(self.repository.path)
        return Project(repo=repo, python=self.python, gpu=gpu, options=self.settings.runner)

    def request(
        self,
        ticket: Ticket,
        gpu: str | None = None,
        intent: Intent | None = None,
        *,
        whole_suite: bool = False,
    ) -> RepairRequest:
        repo, python = str(self.repository.path), self.python
        return repair_request(
            ticket,
            self.settings,
            repo=repo,
            commit=self.head,
            python=python,
            gpu=gpu,
            intent=intent,
            suite_from=self.folder.current if whole_suite else None,
        )

    def ticket(self, tests: Sequence[str] | None, source: str | None) -> Ticket:
        """The ticket at `source`. Tests from the command line take the place of its own."""
        named = tuple(self._from_root(checked_test(test)) for test in tests or ())
        if source is None:
            return Ticket(title=f"{named[0]} fails" if named else "", tests=named)
        ticket = _ticket_at(source)
        if named:
            return ticket.model_copy(update={"tests": named, "folder": None, "remark": None})
        own = (self.folder.from_root(test, self.repository.path) for test in ticket.tests)
        return ticket if ticket.folder else ticket.model_copy(update={"tests": tuple(own)})

    def publisher(self) -> "LocalPublisher":
        """Ask for it before the work, so that a missing token or remote is found at once."""
        from bot.publish.local import LocalPublisher

        return LocalPublisher(self.repository, load_settings().forge)

    def _from_root(self, test: str) -> str:
        """A test that was named from the current folder, as the repository's root names it."""
        path, separator, names = test.partition("::")
        here = Path(os.path.realpath(path))
        if not (os.path.exists(here) and here.is_relative_to(self.repository.path)):
            return self.folder.from_root(test, self.repository.path)
        return here.relative_to(self.repository.path).as_posix() + separator + names


def repository_at(folder: Path) -> Repository:
    require_git()
    folder = folder.expanduser()
    if not folder.is_dir():
        raise BadInput(f"there is no folder {folder}: name a git checkout with --repo.")
    return Repository.around(folder)


def require_git() -> None:
    if not shutil.which("git"):
        raise BadInput("git is not installed: install it with your package manager.")


def _ticket_at(source: str) -> Ticket:
    if source.lower().startswith(("http://", "https://")):
        from bot.trackers.fetch import fetch_ticket

        return fetch_ticket(source, load_settings())
    from bot.tickets.read import load_ticket

    return load_ticket(source)


def _interpreter(python: str) -> str:
    path = Path(python).expanduser()
    found = shutil.which(path / "bin/python" if path.is_dir() else os.path.expanduser(python))
    if found is None:
        raise BadInput(f"there is no interpreter {python}: give --python the path of one.")
    # Following the link would lead out of a virtual environment.
    return os.path.abspath(found)


def _import_root(root: Path, entry: str) -> str:
    for folder in (root / entry, Path(entry)):
        if folder.is_dir() and folder.resolve().is_relative_to(root):
            return folder.resolve().relative_to(root).as_posix()
    raise BadInput(f"--pythonpath {entry} is not a folder of {root}: name one inside it.")


def _arguments(suite: str | None) -> tuple[str, ...]:
    try:
        return tuple(shlex.split(suite or ""))
    except ValueError as error:
        raise BadInput(f"--suite cannot be read as pytest arguments: {error}.") from None
