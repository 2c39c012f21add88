"""Builds the `Offer` that the publisher takes, and defines the publisher's result."""

import re
from typing import Any, Literal

from bot.forge.records import Pull
from bot.publish.commits import commit_tree
from bot.publish.expectations import changes_expectation
from bot.settings.repository import RepositorySettings
from bot.texts.write_up import WriteUp
from fixers.frozen import Frozen
from workers.git import Repository, changes_of
from workers.repair.report import Patch, Report
from workers.snapshot import source_at


class Offer(Frozen):
    """One commit, to be proposed on `branch`."""

    branch: str
    base: str | None = None
    """The branch to merge into; by default the repository's default."""
    commit: str
    title: str
    body: str
    draft: bool = False
    wip_at: int = 0
    """Where in the title `WIP:` goes, if only the title can say that it is a draft."""
    only_update: bool = False
    """Never open a pull request: if the branch's has been closed meanwhile, do nothing."""
    required_tree: str | None = None
    """The tree with only the edits that the failing tests need, where that is known."""

    parent: str | None = None
    """Where the work starts, if `commit` is the last of several."""

    @property
    def start(self) -> str:
        return self.parent or f"{self.commit}^"

    @property
    def required_change(self) -> str:
        """What is compared to find the same patch in another pull request, open or closed."""
        return self.required_tree or self.commit


class Published(Frozen):
    state: Literal[
        "opened", "updated", "merged", "rejected", "duplicate", "taken", "full", "held", "dry_run"
    ]
    why: str
    """In a sentence of plain text."""
    pull: Pull | None = None
    """The bot's own, or the one that kept it from opening one."""

    @property
    def url(self) -> str | None:
        return self.pull.url if self.pull else None

    @property
    def is_offered(self) -> bool:
        """Whether `pull` holds the commit."""
        return self.state in ("opened", "updated", "merged")


def make_offer(
    repository: Repository,
    settings: RepositorySettings,
    parent: str,
    tree: str,
    text: WriteUp,
    **fields: Any,
) -> Offer:
    """Commit `tree` on top of `parent`. `fields` are the `Offer`'s branch, base and the like."""
    author = settings.pull_request.author
    commit = commit_tree(repository, tree, parent, text.commit_message, author)
    brackets = re.match(r"(?:\[[^\]]*\] *)+", text.title)
    wip_at = brackets.end() if brackets and settings.pull_request.wip_after_brackets else 0
    return Offer(commit=commit, title=text.title, body=text.body, wip_at=wip_at, **fields)


def repair_offer(
    repository: Repository,
    settings: RepositorySettings,
    report: Report,
    text: WriteUp,
    **fields: Any,
) -> Offer:
    """The report's patch, whose tree must be in the repository. Any doubt makes it a draft."""
    patch = report.patch
    assert patch
    is_draft = bool(report.doubts) or changes_expectation(repository, report)
    fields |= {"draft": is_draft, "required_tree": _required_tree(repository, patch)}
    return make_offer(repository, settings, patch.base, patch.tree, text, **fields)


def _required_tree(repository: Repository, patch: Patch) -> str:
    if not (required := [edit for edit in patch.edits if edit.role == "cure"]):
        return patch.tree
    contents = source_at(repository, patch.base).patched(required)
    return repository.write_tree(patch.base, changes_of(contents))
