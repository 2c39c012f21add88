"""Reads webhook payloads, GitHub's and Gitea's, into the few events that the bot acts on."""

from typing import Literal

from pydantic import Field

from bot.forge.records import Comment, Json, login_of
from fixers.frozen import Frozen

EventKind = Literal[
    "labelled",
    "issue_closed",
    "comment",
    "review",
    "pull_head",
    "pull_closed",
    "push",
    "workflow_run",
]

_ON_MERGED_CODE = ("push", "schedule", "workflow_dispatch", "repository_dispatch")
_HAS_FAILED = {"failure": True, "timed_out": True, "success": False}


class EndedRun(Frozen):
    """A run of GitHub Actions on one of the repository's own branches."""

    id: int
    attempt: int
    workflow: str
    file: str
    """The workflow's, without its folder."""
    branch: str
    is_on_default_branch: bool
    url: str
    has_failed: bool

    @classmethod
    def read(cls, payload: Json) -> "EndedRun | None":
        run, repository = payload["workflow_run"], payload["repository"]
        # A fork's branch can have any name, `main` too.
        source = (run.get("head_repository") or {}).get("full_name") or ""
        is_own = source.lower() == repository["full_name"].lower() and run["head_branch"]
        if not (is_own and run["event"] in _ON_MERGED_CODE and run["conclusion"] in _HAS_FAILED):
            return None
        workflow = payload.get("workflow") or run
        return cls(
            id=run["id"],
            attempt=run.get("run_attempt") or 1,
            workflow=workflow.get("name") or "",
            file=workflow.get("path", "").partition("@")[0].rpartition("/")[2],
            branch=run["head_branch"],
            is_on_default_branch=run["head_branch"] == repository.get("default_branch"),
            url=run["html_url"],
            has_failed=_HAS_FAILED[run["conclusion"]],
        )


class ForgeEvent(Frozen):
    kind: EventKind
    """`comment` covers review comments too. Gitea sends none of those, only a `review`."""
    repository: str
    """In lower case."""
    number: int | None = Field(None, gt=0, lt=2**31)
    """Of the issue or pull request."""
    actor: str = ""
    comment: Comment | None = None
    commit: str | None = None
    """The new head, of a `pull_head` or a `push`."""
    branch: str | None = None
    run: EndedRun | None = None
    caught_up: bool = False
    """Found by polling and not by a webhook, so its order among the others is unknown."""

    @property
    def identity(self) -> str | None:
        """A comment's or a run's unique key, the same whether a webhook or polling found it."""
        if self.run:
            return f"{self.repository}:run:{self.run.id}:{self.run.attempt}"
        if not self.comment:
            return None
        return (
            f"{self.repository}:{'review-' if self.comment.path else ''}comment:{self.comment.id}"
        )


_KINDS: dict[tuple[str, str], EventKind] = {
    ("issues", "labeled"): "labelled",
    ("issues", "label_updated"): "labelled",
    ("issues", "opened"): "labelled",
    ("issues", "closed"): "issue_closed",
    ("issue_comment", "created"): "comment",
    ("pull_request_review_comment", "created"): "comment",
    ("pull_request_comment", "reviewed"): "review",
    ("pull_request_approved", "reviewed"): "review",
    ("pull_request_rejected", "reviewed"): "review",
    ("pull_request", "opened"): "pull_head",
    ("pull_request", "reopened"): "pull_head",
    ("pull_request", "synchronize"): "pull_head",
    ("pull_request", "synchronized"): "pull_head",
    ("pull_request", "closed"): "pull_closed",
    ("push", ""): "push",
    ("workflow_run", "completed"): "workflow_run",
    ("merge_group", "checks_requested"): "push",
}


def read_event(name: str, payload: Json) -> ForgeEvent | None:
    """None for an event that the bot has no use for."""
    if not (kind := _KINDS.get((name, payload.get("action") or ""))):
        return None
    event = ForgeEvent(
        kind=kind,
        repository=payload["repository"]["full_name"].lower(),
        actor=login_of(payload.get("sender")),
    )
    if kind == "workflow_run":
        run = EndedRun.read(payload)
        return event.model_copy(update={"run": run}) if run else None
    if kind == "push":
        group = payload.get("merge_group")
        ref, commit = (
            (group["head_ref"], group["head_sha"]) if group else (payload["ref"], payload["after"])
        )
        if not ref.startswith("refs/heads/") or not commit.strip("0"):
            return None
        details = {"branch": ref.removeprefix("refs/heads/"), "commit": commit}
    else:
        subject = payload.get("issue") or payload["pull_request"]
        if kind == "labelled" and not subject.get("labels"):
            return None
        details = {"number": subject["number"]}
        if kind == "comment":
            details["comment"] = Comment.read(payload["comment"])
        if kind in ("pull_head", "pull_closed"):
            details |= {"commit": subject["head"]["sha"], "branch": subject["head"]["ref"]}
    return ForgeEvent.model_validate(dict(event) | details)
