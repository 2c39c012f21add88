"""One repository on GitHub or GitHub Enterprise."""

import re
import threading
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime
from functools import cached_property, partial
from itertools import takewhile
from urllib.parse import quote, unquote

from bot.forge.api import Api
from bot.forge.errors import Refused
from bot.forge.records import Comment, Issue, Json, Labelling, Pull, StatusState, login_of
from bot.forge.text import TITLE_LIMIT, clip, marked, marker, status_description

DRAFT_TITLE = "WIP: "
MERGE_QUEUE = "gh-readonly-queue"
"""The folder of a merge queue's branches."""
Attachment = tuple[str, Callable[[int], bytes]]
"""A file's name, and what downloads it up to a size."""


class Forge:
    """For another kind of forge, subclass this and `Api`, and add it to `account.client_class`."""

    api_class = Api
    only_admins_see_access = False
    """Whether the bot must be an administrator to ask who may write."""

    def __init__(self, api: Api, name: str, whoami: Callable[[], str]) -> None:
        self.api = api
        self.name = name.lower()
        self.path = f"/repos/{self.name}"
        self._whoami = whoami
        self._comment_lock = threading.Lock()

    @cached_property
    def login(self) -> str:
        """The bot's own account."""
        return self._whoami()

    @cached_property
    def _address(self) -> Json:
        return self.describe()

    @property
    def clone_url(self) -> str:
        return str(self._address["clone_url"])

    @property
    def full_name(self) -> str:
        """As the forge spells it."""
        return str(self._address["full_name"])

    def describe(self) -> Json:
        found = dict(self.api.get(self.path))
        # Reads follow a renaming, but writes, webhooks and lists of pull requests would not.
        if found["full_name"].lower() != self.name:
            raise Refused(f"{self.name} has become {found['full_name']}: use that name.")
        return found

    def default_branch(self) -> str:
        return str(self.describe()["default_branch"])

    def can_write(self, login: str) -> bool:
        try:
            found = self.api.get(f"{self.path}/collaborators/{quote(login, safe='')}/permission")
        except Refused as error:
            if error.status == 404:
                return False
            raise
        return found["permission"] in ("write", "admin", "owner")

    def author_of(self, commit: str) -> str | None:
        """The account behind a commit, if its address belongs to one."""
        author = self.api.get(f"{self.path}/commits/{commit}").get("author")
        return login_of(author) if author else None

    def issue(self, number: int) -> Issue:
        return Issue.read(self.api.get(f"{self.path}/issues/{number}"))

    def attachments(self, issue: Issue) -> Iterator[Attachment]:
        """A link may be to any repository's file, so it is read only if it is public."""
        home = re.escape(self.api.options.web_url)
        link = rf"{home}/(?:user-attachments|{re.escape(self.name)})/files/\d+/\w[\w.%+-]*(?<!\.)"
        for url in dict.fromkeys(re.findall(link, issue.body, re.IGNORECASE)):
            yield unquote(url.rpartition("/")[2]), partial(self.api.download, url, signed_in=False)

    def labelled_issues(self, label: str) -> list[Issue]:
        """The open issues that bear `label`."""
        found = self.api.pages(f"{self.path}/issues", state="open", labels=label)
        # Gitea lists every issue where the label does not exist.
        return [
            issue
            for issue in map(Issue.read, found)
            if not issue.is_pull and label.lower() in map(str.lower, issue.labels)
        ]

    def closed_issues(self, since: datetime) -> list[Issue]:
        found = self.api.pages(f"{self.path}/issues", state="closed", since=timestamp(since))
        issues = (issue for issue in map(Issue.read, found) if not issue.is_pull)
        return [issue for issue in issues if issue.closed_at and issue.closed_at >= since]

    def labelling(self, number: int, label: str) -> Labelling | None:
        found = [
            Labelling(id=event["id"], actor=login_of(event.get("actor") or event.get("user")))
            for event in self._labellings(number)
            if event["label"]["name"].lower() == label.lower()
        ]
        return max(found, key=lambda labelling: labelling.id, default=None)

    def _labellings(self, number: int) -> Iterator[Json]:
        events = self.api.pages(f"{self.path}/issues/{number}/events")
        return (event for event in events if event["event"] == "labeled")

    def comments(self, number: int) -> list[Comment]:
        return list(map(Comment.read, self.api.pages(f"{self.path}/issues/{number}/comments")))

    def review_comments(self, number: int) -> list[Comment]:
        return list(map(Comment.read, self.api.pages(f"{self.path}/pulls/{number}/comments")))

    def comments_since(self, since: datetime) -> list[Comment]:
        """The whole repository's new comments of both kinds, oldest first."""
        plain = self.api.pages(f"{self.path}/issues/comments", since=timestamp(since))
        found = [*map(Comment.read, plain), *self._review_comments_since(since)]
        return sorted((c for c in found if c.created_at >= since), key=lambda c: c.created_at)

    def _review_comments_since(self, since: datetime) -> Iterator[Comment]:
        found = self.api.pages(f"{self.path}/pulls/comments", since=timestamp(since))
        return map(Comment.read, found)

    def say(self, number: int, key: str, text: str) -> None:
        """Post the bot's comment under `key`, or edit it if it exists. Safe to repeat."""
        mark = marker(key)
        body = marked(text, mark)
        with self._comment_lock:
            if not (own := self._own_comments(number, mark)):
                self.api.send("POST", f"{self.path}/issues/{number}/comments", {"body": body})
                # Another worker may have found none at the same moment.
                own = self._own_comments(number, mark)
            if own and own[0].body != body:
                self.api.send("PATCH", f"{self.path}/issues/comments/{own[0].id}", {"body": body})
            # A request that timed out can still land after the one that repeated it.
            for duplicate in own[1:]:
                self._delete_comment(duplicate)

    def _own_comments(self, number: int, mark: str) -> list[Comment]:
        return [
            comment
            for comment in self.comments(number)
            if comment.body.rstrip().endswith(mark) and comment.author.lower() == self.login.lower()
        ]

    def _delete_comment(self, comment: Comment) -> None:
        try:
            self.api.send("DELETE", f"{self.path}/issues/comments/{comment.id}")
        except Refused as error:
            if error.status != 404:  # Another worker was quicker.
                raise

    def set_status(
        self, commit: str, context: str, state: StatusState, description: str, url: str | None
    ) -> None:
        body = {"state": state, "context": context, "description": status_description(description)}
        link = {"target_url": url} if url else {}
        self.api.send("POST", f"{self.path}/statuses/{commit}", body | link)

    def pull(self, number: int) -> Pull:
        return Pull.read(self.api.get(f"{self.path}/pulls/{number}"))

    def open_pulls(self, after: int = 0) -> list[Pull]:
        """Newest first, down to the number `after`."""
        found = map(Pull.read, self.api.pages(f"{self.path}/pulls", state="open"))
        return list(takewhile(lambda pull: pull.number > after, found))

    def queued_commits(self) -> dict[str, str]:
        """The commit of each branch that a merge queue has made."""
        found = self.api.get(f"{self.path}/git/matching-refs/heads/{MERGE_QUEUE}")
        return {ref["ref"].removeprefix("refs/heads/"): ref["object"]["sha"] for ref in found}

    def sync(self, branch: str) -> None:
        """Of a fork: bring a branch up to its upstream's."""
        self.api.send("POST", f"{self.path}/merge-upstream", {"branch": branch})

    def pulls_from(self, repository: str, branch: str) -> list[Pull]:
        """The pull requests of a branch in all states, newest first. Search would lag."""
        head = f"{repository.partition('/')[0]}:{branch}"
        found = map(Pull.read, self.api.pages(f"{self.path}/pulls", state="all", head=head))
        homes = (repository.lower(), None)
        own = (pull for pull in found if pull.branch == branch and pull.head_repository in homes)
        return sorted(own, key=lambda pull: -pull.number)

    def create_pull(
        self, head: str, base: str, title: str, body: str, draft: bool, wip_at: int = 0
    ) -> Pull:
        """`head` is a branch, or `owner:branch` in a fork. `wip_at` is a place in the title."""
        fields = {"head": head, "base": base, "body": body}
        try:
            made = self._post_pull(fields | self._heading(title, draft))
        except Refused as error:
            if not (draft and error.status == 422 and "draft" in str(error).lower()):
                raise
            # Some plans have no drafts. The title must still say that a person should look.
            return self.create_pull(head, base, _with_wip(title, wip_at), body, draft=False)
        return Pull.read(made)

    def _post_pull(self, fields: Json) -> Json:
        try:
            return dict(self.api.send("POST", f"{self.path}/pulls", fields))
        except Refused as error:
            if "fork_collab" not in str(error):
                raise
        # Maintainers may edit a fork's branch by default, which an organisation cannot allow.
        closed = {"maintainer_can_modify": False}
        return dict(self.api.send("POST", f"{self.path}/pulls", fields | closed))

    def _heading(self, title: str, draft: bool) -> Json:
        return {"title": clip(title, TITLE_LIMIT), "draft": draft}

    def edit_pull(self, pull: Pull, **fields: str) -> None:
        """Change `title`, `body` or `state`."""
        self.api.send("PATCH", f"{self.path}/pulls/{pull.number}", fields)

    def retitle(self, pull: Pull, title: str, draft: bool, wip_at: int = 0) -> None:
        """GitHub's REST API cannot turn a pull request into a draft, so its title says it."""
        wanted = clip(_with_wip(title, wip_at) if draft and not pull.draft else title, TITLE_LIMIT)
        if wanted != pull.title:
            self.edit_pull(pull, title=wanted)

    def request_reviews(self, number: int, reviewers: Sequence[str]) -> list[str]:
        """Ask logins and `org/team`s. Returns those whom the forge would not ask."""
        refused = []
        for reviewer in reviewers:
            field = "team_reviewers" if "/" in reviewer else "reviewers"
            path = f"{self.path}/pulls/{number}/requested_reviewers"
            try:
                # One at a time: a single name without access would spoil a joint request.
                self.api.send("POST", path, {field: [reviewer.rpartition("/")[2]]})
            except Refused:
                refused.append(reviewer)
        return refused


def _with_wip(title: str, at: int) -> str:
    return title[:at] + DRAFT_TITLE + title[at:]


def timestamp(moment: datetime) -> str:
    return moment.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
