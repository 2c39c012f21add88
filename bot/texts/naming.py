"""Names a ticket, its branch and its pull request."""

import hashlib
import re

from markupsafe import Markup

from bot.settings.pull_request import PullRequestOptions
from bot.texts.renderer import Renderer
from bot.tickets.ticket import Ticket
from fixers.node_ids import function_name

TITLE_LIMIT = 100
_LONGEST_LABEL = 30


def branch_name(ticket: Ticket, options: PullRequestOptions) -> str:
    """The same for every run of one ticket, so that a second run updates the first one's PR."""
    if ticket.id:
        name = f"bug{_slug(ticket.id)}"
    else:
        about = "\n".join(sorted(ticket.tests)) or ticket.text
        subject = function_name(ticket.tests[0]) if ticket.tests else "review"
        stem = subject.rstrip("/").rpartition("/")[2].removesuffix(".py")
        name = f"{_slug(stem)}-{hashlib.sha256(about.encode(errors='replace')).hexdigest()[:6]}"
    return options.branch_prefix + name + branch_suffix(ticket.branch)


def branch_suffix(base: str | None) -> str:
    """Keeps apart the bot's branches for one change to several bases."""
    return f"-{_slug(base)}" if base else ""


def url_of(ticket: Ticket, options: PullRequestOptions) -> str | None:
    if not ticket.url and options.bug_url and ticket.id and ticket.id.isdecimal():
        return options.bug_url.replace("{id}", ticket.id)
    return ticket.url


def label_of(ticket: Ticket | None, options: PullRequestOptions) -> str:
    """`None`, `KEY-123`, `#123` for an issue, or a bug's link if that is short."""
    if ticket is None or not ticket.id:
        return "None"
    id = _slug(ticket.id)[:_LONGEST_LABEL]
    if not id.isdecimal():
        return id
    if ticket.url and re.search(rf"/(?:issues|pulls?)/{id}\b", ticket.url):
        return f"#{id}"
    url = options.bug_url.replace("{id}", id) if options.bug_url else ticket.url or ""
    return url if len(url) <= _LONGEST_LABEL and re.fullmatch(r"[\w:/.-]+", url) else id


def title_of(
    summary: str,
    ticket: Ticket | None,
    options: PullRequestOptions,
    type: str = "fix",
    renderer: Renderer | None = None,
    fallback: str = "Repair a failure",
) -> str:
    """A whole phrase within the limit: `summary`, its first clause, or else `fallback`."""
    name, renderer = Markup(label_of(ticket, options)), renderer or Renderer()
    names = {"ticket": name, "label": name if ticket and ticket.id else options.no_ticket}
    clause = re.split(r"[,;:] | \(| (?:so that|because|when) ", summary)[0]
    phrases = [summary, clause if clause.count("`") % 2 == 0 else summary, fallback]
    for phrase in (*phrases, "Repair a failure"):
        title = renderer.render("title.txt.j2", type=type, summary=phrase.rstrip("."), **names)
        if len(title := " ".join(title.split())) <= TITLE_LIMIT:
            break
    return title[:TITLE_LIMIT]


def _slug(words: str) -> str:
    return re.sub(r"[^A-Za-z0-9_]+", "-", words)[:60].strip("-") or "x"
