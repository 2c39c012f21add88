"""Where Gitea's API differs from GitHub's."""

from collections.abc import Iterator
from datetime import datetime
from functools import partial
from itertools import count, takewhile
from typing import Any

from bot.forge.api import Api
from bot.forge.client import DRAFT_TITLE, Attachment, Forge
from bot.forge.records import Comment, Issue, Json, Pull, login_of
from bot.forge.text import TITLE_LIMIT, clip


class GiteaApi(Api):
    limits_writes = False

    def pages(self, path: str, key: str = "", /, **query: str | int) -> Iterator[Any]:
        """Some of Gitea's lists have no `Link` header, and some ignore the page asked for."""
        seen: set[int] = set()
        for page in count(1):
            reply = self.get(path, **query, limit=50, page=page)
            items = (reply[key] if key else reply) or ()
            if not (fresh := [item for item in items if item["id"] not in seen]):
                return
            seen.update(item["id"] for item in fresh)
            yield from fresh


class Gitea(Forge):
    api_class = GiteaApi
    only_admins_see_access = True

    def author_of(self, commit: str) -> str | None:
        author = self.api.get(f"{self.path}/git/commits/{commit}", stat="false").get("author")
        return login_of(author) if author else None

    def attachments(self, issue: Issue) -> Iterator[Attachment]:
        for file in self.api.get(f"{self.path}/issues/{issue.number}/assets") or ():
            url = f"{self.api.options.web_url}/attachments/{file['uuid']}"
            yield file["name"], partial(self.api.download, url)

    def queued_commits(self) -> dict[str, str]:
        return {}

    def sync(self, branch: str) -> None:
        """Gitea takes any push to a fork that is behind."""

    def _labellings(self, number: int) -> Iterator[Json]:
        events = self.api.pages(f"{self.path}/issues/{number}/timeline")
        # The body is "1" where the label was put on, and empty where it was taken off.
        return (e for e in events if e["type"] == "label" and e["body"] == "1" and e["label"])

    def review_comments(self, number: int) -> list[Comment]:
        path = f"{self.path}/pulls/{number}/reviews"
        return [
            _submitted(data, _updated(review))
            for review in self.api.pages(path)
            if review["state"] != "PENDING" and review["comments_count"]
            for data in self.api.get(f"{path}/{review['id']}/comments")
        ]

    def _review_comments_since(self, since: datetime) -> Iterator[Comment]:
        pulls = self.api.pages(f"{self.path}/pulls", state="open", sort="recentupdate")
        for pull in takewhile(lambda pull: _updated(pull) >= since, pulls):
            yield from self.review_comments(pull["number"])

    def _heading(self, title: str, draft: bool) -> Json:
        return {"title": clip(f"{DRAFT_TITLE}{title}" if draft else title, TITLE_LIMIT)}

    def retitle(self, pull: Pull, title: str, draft: bool, wip_at: int = 0) -> None:
        """Here a draft is nothing but a title, which must start with it."""
        super().retitle(pull.model_copy(update={"draft": False}), title, draft)


def _submitted(data: Json, at: datetime) -> Comment:
    """A comment is private until its review is submitted, and counts from then."""
    edited = _updated(data) > at
    return Comment.read(data).model_copy(update={"created_at": at, "edited": edited})


def _updated(data: Json) -> datetime:
    return datetime.fromisoformat(data["updated_at"])
