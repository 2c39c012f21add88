"""How tickets reach the service: its `[intake]` table."""

from typing import Literal

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from bot.forge.events import EndedRun
from bot.settings.jira import with_preset
from fixers.frozen import Frozen

_URL = r"^https?://\S+$"


class TicketFields(Frozen):
    """Where a tracker keeps each part of a ticket, as dotted paths such as `fields.summary`."""

    id: str = "id"
    title: str = "title"
    text: str = "description"
    tests: str | None = None
    gpu: str | None = None
    commit: str | None = None
    branch: str | None = None
    revision: str | None = None
    """A ticket is taken again when this value changes, such as a count of reopenings."""


class TrackerOptions(Frozen):
    """A tracker that lists its tickets as JSON."""

    url: str = Field(pattern=_URL)
    """Lists the tickets to repair."""
    closed_url: str | None = Field(None, pattern=_URL)
    """Lists the tickets that were closed lately, in the same form. Their waivers are retested."""
    repository: str | None = None
    """Needed where several are served."""
    items: str = ""
    """The path of the list in a reply; empty if the reply is the list."""
    fields: TicketFields = TicketFields()
    next: str | None = None
    """The path of the next page's URL or cursor. A `Link` header needs no setting."""
    cursor_parameter: str | None = None
    """The query parameter that takes that cursor."""
    offset_parameter: str | None = None
    """The query parameter that takes the number of tickets already read."""
    page_parameter: str | None = None
    """The query parameter that takes a page number, from 1."""
    link: str | None = Field(None, pattern=_URL)
    """A ticket's page for people, with `{id}` in it."""
    ticket_url: str | None = Field(None, pattern=_URL)
    """One ticket's JSON, with `{id}` in it."""
    comments_url: str | None = Field(None, pattern=_URL)
    """A ticket's comments, with `{id}` in it. Without it, the bot does not write there."""
    comments: str = ""
    """The path of the list in that URL's reply."""
    comment_field: str = "body"
    auth_scheme: str = "Bearer"
    user: str | None = None
    """Sign in with Basic authentication, as this user with the token."""
    branches: dict[str, str] | None = None
    """The branch for each value at `fields.branch`, such as a version. Others name no branch."""
    preset: Literal["jira-cloud", "jira-data-center"] | None = None
    """Sets the URLs, the paging and the fields, from `site` and the queries."""
    site: str | None = Field(None, pattern=_URL)
    jql: str | None = None
    closed_jql: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _with_preset(cls, given: object) -> object:
        return with_preset(given) if isinstance(given, dict) else given


class IntakeOptions(Frozen):
    label: str = "repair-bot"
    """The label that hands an issue to the bot."""
    poll_seconds: PositiveFloat = 300
    """Between looks at trackers, at open pull requests, and for what webhooks missed."""
    recheck_seconds: PositiveFloat = 6 * 3600
    """Between runs that ask whether an open pull request is still needed. A commit that touches
    its files, the failure's or the culprit's brings the run forward."""
    jobs_per_minute: PositiveInt = 120
    """Tickets that the API accepts in a minute."""
    trackers: tuple[TrackerOptions, ...] = ()
    workflows: tuple[str, ...] = ()
    """The GitHub Actions workflows whose failed runs are repaired, by name or by file name."""
    branches: tuple[str, ...] = ()
    """Where those runs are watched. By default, on the default branch."""

    def watches(self, run: EndedRun) -> bool:
        names = {name.removeprefix(".github/workflows/") for name in self.workflows}
        is_watched = run.branch in self.branches if self.branches else run.is_on_default_branch
        return is_watched and not names.isdisjoint((run.workflow, run.file))
