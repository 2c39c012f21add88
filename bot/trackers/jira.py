"""Where Jira differs from a plain tracker: its markup, its limit, and how it takes a bad token."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

from bot.forge.credentials import Credentials
from bot.forge.options import ForgeOptions
from bot.settings.intake import TrackerOptions
from bot.trackers.client import Tracker
from bot.trackers.wiki import from_wiki, to_wiki

COMMENT_LIMIT = 32_767


class Jira(Tracker):
    mark = "The repair bot keeps this comment up to date."
    """In plain words: Jira shows an HTML comment, and Cloud rewrites markup."""

    def records(self) -> Iterator[Any]:
        # To a bad token, a search answers with what anyone may see: as a rule, nothing.
        if self._has_token:
            _ = self._account
        return super().records()

    @cached_property
    def _account(self) -> str:
        site = str(self.options.site).rstrip("/")
        return _account_of(self._request("GET", f"{site}/rest/api/2/myself")[1])

    def _text_of(self, description: Any) -> Any:
        return from_wiki(description) if isinstance(description, str) else description

    def _comment_of(self, markdown: str) -> str:
        return f"{to_wiki(markdown, COMMENT_LIMIT - len(self.mark) - 2)}\n\n{self.mark}"

    def _is_own(self, comment: Any) -> bool:
        return super()._is_own(comment) and _account_of(comment.get("author")) == self._account


def tracker_for(options: TrackerOptions, keys: Credentials, forge: ForgeOptions) -> Tracker:
    return (Jira if options.preset else Tracker)(options, keys, forge)


def _account_of(user: Any) -> str:
    """Cloud knows people by an id, and Data Center by a name."""
    return str(user.get("accountId") or user.get("name")) if isinstance(user, dict) else ""
