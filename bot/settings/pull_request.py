"""How pull requests are named and signed: the `[pull_request]` table of a repository's settings."""

import re

from pydantic import field_validator

from fixers.frozen import Frozen


class PullRequestOptions(Frozen):
    branch_prefix: str = "repair-bot-"
    """What the names of the bot's branches start with."""
    author: str = "repair-bot <repair-bot@localhost>"
    """Who makes and signs off the commits."""
    bug_url: str | None = None
    """The link to a bug that is known only by its number, with `{id}` in the number's place."""
    no_ticket: str = ""
    """What a title has in its first brackets when there is no ticket; by default it has none."""
    wip_after_brackets: bool = False
    """Where GitHub cannot make a draft, put `WIP:` after the title's brackets and not before."""
    update_expectations: bool = False
    """Open a draft that changes what a test expects without `--intended`, on clear evidence."""

    @field_validator("branch_prefix")
    @classmethod
    def _starts_a_branch_name(cls, prefix: str) -> str:
        if not re.fullmatch(r"\w[\w/-]*", prefix) or "//" in prefix:
            raise ValueError("use letters, digits, - and /, as in bot/fix-")
        return prefix

    @field_validator("author")
    @classmethod
    def _has_name_and_address(cls, author: str) -> str:
        if not re.fullmatch(r"[^<>\s][^<>\n]* <[^<>\s]+>", author):
            raise ValueError("write it as Name <address>")
        return author

    @field_validator("bug_url")
    @classmethod
    def _has_a_place_for_the_id(cls, url: str | None) -> str | None:
        if url and not re.fullmatch(r"https?://\S*\{id\}\S*", url):
            raise ValueError("write it as https://bugs.example.com/{id}")
        return url
