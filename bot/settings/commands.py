"""How the bot takes commands: the `[commands]` table of a repository's settings."""

import re

from pydantic import Field, PositiveInt, ValidationInfo, field_validator

from fixers.frozen import Frozen

PREFIX = r"/[a-z][a-z-]{0,30}"
"""Every such word is made harmless in the text that the bot quotes."""


class CommandOptions(Frozen):
    prefix: str = "/bot"
    """What a command starts with. Change it where the team's own CI answers `/bot`."""
    status_name: str = Field("repair-bot", min_length=1, max_length=100)
    """The name of the commit status, for branch protection to require."""
    multi_gpu_on_request: bool = False
    """Leave multi-GPU stages out of a full run, unless `--add-multi-gpu-test` is given."""
    post_merge_label: str | None = None
    """If set, post-merge stages need this label on the pull request, or a listed person."""
    post_merge_people: tuple[str, ...] | None = None
    """If set, post-merge stages need one of these logins, or the label."""
    high_priority_label: str | None = None
    """If set, `--high-priority` needs this label on the pull request, or a listed person."""
    high_priority_people: tuple[str, ...] | None = None
    """If set, `--high-priority` needs one of these logins, or the label."""
    review_test_files: PositiveInt = 50
    """The most test files that a review runs, nearest to the change first."""
    review_status_name: str | None = Field(None, min_length=1, max_length=100)
    """If set, a review sets a commit status of this name, which fails for `insufficient`."""

    @field_validator("prefix")
    @classmethod
    def _is_a_slash_and_a_word(cls, prefix: str) -> str:
        if not re.fullmatch(PREFIX, prefix.lower()):
            raise ValueError("write it as a slash and a word, as in /repair")
        return prefix.lower()

    @field_validator("review_status_name")
    @classmethod
    def _is_not_the_runs(cls, name: str | None, info: ValidationInfo) -> str | None:
        # Forges ignore letter case in it.
        if name and name.lower() == info.data.get("status_name", "").lower():
            raise ValueError("must differ from status_name, or a review would pass for a run")
        return name
