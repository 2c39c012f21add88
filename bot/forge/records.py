"""Issues, pull requests and comments, read from GitHub's or Gitea's JSON."""

from datetime import datetime
from typing import Any, Literal, Self

from fixers.frozen import Frozen

Json = dict[str, Any]
StatusState = Literal["pending", "success", "failure", "error"]


def login_of(user: Json | None) -> str:
    """A deleted account is null."""
    return str(user["login"]) if user else "ghost"


def _labels(data: Json) -> tuple[str, ...]:
    return tuple(label["name"] for label in data.get("labels") or ())


class Issue(Frozen):
    number: int
    url: str
    title: str
    body: str
    author: str
    is_open: bool
    is_pull: bool
    labels: tuple[str, ...]
    updated_at: datetime
    closed_at: datetime | None

    @classmethod
    def read(cls, data: Json) -> Self:
        return cls(
            number=data["number"],
            url=data["html_url"],
            title=data["title"],
            body=data.get("body") or "",
            author=login_of(data.get("user")),
            is_open=data.get("state") == "open",
            is_pull=bool(data.get("pull_request")),
            labels=_labels(data),
            updated_at=data["updated_at"],
            closed_at=data.get("closed_at"),
        )


class Labelling(Frozen):
    """The last time that a label was put on an issue."""

    id: int
    actor: str


class Pull(Frozen):
    number: int
    url: str
    title: str
    body: str
    author: str
    state: Literal["open", "closed", "merged"]
    draft: bool
    base: str
    """The target branch."""
    branch: str
    head: str
    """The commit at the tip of `branch`."""
    head_repository: str | None
    """In lower case; None once a fork is deleted."""
    labels: tuple[str, ...]

    @classmethod
    def read(cls, data: Json) -> Self:
        head = data["head"]
        # Once a branch is deleted, Gitea keeps its name only in the label.
        deleted = head["ref"].startswith("refs/pull/")
        return cls(
            number=data["number"],
            url=data["html_url"],
            title=data["title"],
            body=data.get("body") or "",
            author=login_of(data.get("user")),
            state="merged" if data.get("merged_at") else data["state"],
            draft=bool(data.get("draft")),
            base=data["base"]["ref"],
            branch=head["label"] if deleted else head["ref"],
            head=head["sha"],
            head_repository=head["repo"]["full_name"].lower() if head.get("repo") else None,
            labels=_labels(data),
        )


class Comment(Frozen):
    """A comment on an issue or a pull request; with a `path`, one on a line of a review."""

    id: int
    number: int
    """Of its issue or pull request."""
    url: str
    body: str
    author: str
    by_bot: bool
    """Gitea marks no account as a bot: compare `author` with the bot's own login too."""
    created_at: datetime
    edited: bool
    path: str | None = None
    line: int | None = None
    quote: str | None = None
    """The line's text."""
    commit: str | None = None
    """The commit in which `line` counts."""

    @classmethod
    def read(cls, data: Json) -> Self:
        parent = data.get("issue_url") or data["pull_request_url"]
        hunk = (data.get("diff_hunk") or "").splitlines()
        # GitHub's `position` counts lines of the diff; Gitea's, lines of the file.
        line = data.get("original_line") if "node_id" in data else data.get("position")
        return cls(
            id=data["id"],
            number=int(parent.rpartition("/")[2]),
            url=data["html_url"],
            body=data.get("body") or "",
            author=login_of(data.get("user")),
            by_bot=(data.get("user") or {}).get("type") == "Bot",
            created_at=data["created_at"],
            edited=data["updated_at"] != data["created_at"],
            path=data.get("path"),
            line=line if line and data.get("side") != "LEFT" else None,
            quote=hunk[-1][1:] if len(hunk) > 1 else None,
            commit=data.get("original_commit_id") or data.get("commit_id"),
        )
