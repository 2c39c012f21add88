"""Renders a report: as a pull request if it has a patch, and else as choices or a diagnosis."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from bot.markdown import plain
from bot.settings.pull_request import PullRequestOptions
from bot.settings.repository import RepositorySettings
from bot.texts.facts import ReportFacts
from bot.texts.naming import TITLE_LIMIT, label_of, title_of, url_of
from bot.texts.question import Question
from bot.texts.renderer import Renderer
from bot.tickets.ticket import Ticket
from fixers.errors import BadInput
from fixers.frozen import Frozen
from fixers.wording import count, shorten
from workers.repair.report import Outcome, Report

_HEADLINES = {
    Outcome.NO_FIX: "No fix for {}",
    Outcome.NOT_REPRODUCED: "Not reproduced: {}",
    Outcome.FLAKY: "Flaky: {}",
    Outcome.ENVIRONMENT: "Cannot run here: {}",
    Outcome.DUPLICATE: "Already being fixed: {}",
}


class WriteUp(Frozen):
    title: str
    body: str
    commit_message: str = ""
    """Not yet signed off. Empty for a diagnosis."""


class Link(NamedTuple):
    label: str
    url: str | None
    title: str


def write_up(
    report: Report,
    tickets: Sequence[Ticket],
    settings: RepositorySettings,
    question: Question | None = None,
    *,
    is_served: bool = False,
) -> WriteUp:
    """The first of `tickets` names the pull request. Only a service answers `/bot` commands."""
    question = question or Question()
    try:
        return _rendered(report, tickets, settings, question, is_served)
    except BadInput as error:
        # A proved patch is still offered when a repository's template is broken.
        notes = (*report.notes, f"The built-in templates were used, as {error}")
        built_in = settings.model_copy(update={"templates": {}})
        noted = report.model_copy(update={"notes": notes})
        return _rendered(noted, tickets, built_in, question, is_served)


def _rendered(
    report: Report,
    tickets: Sequence[Ticket],
    settings: RepositorySettings,
    question: Question,
    is_served: bool,
) -> WriteUp:
    renderer, evidence = Renderer(settings.templates), ReportFacts(report)
    options = settings.pull_request
    links = [_link(ticket, options) for ticket in tickets if ticket.id or ticket.url]
    context = {"report": report, "evidence": evidence, "tickets": tickets, "links": links}
    choices = question.choices(report)
    asking = {"question": question, "choices": choices, **context}
    if any(choice.is_about_culprit for choice in choices):
        title = "Was this change meant?"
        return WriteUp(title=title, body=renderer.render("choices.md.j2", title=title, **asking))
    if report.patch is None:
        title = shorten(plain(_HEADLINES[report.outcome].format(evidence.subject)), TITLE_LIMIT)
        return WriteUp(title=title, body=renderer.render("diagnosis.md.j2", title=title, **asking))
    steps, fallback = report.patch.steps, f"Repair {evidence.subject}"
    summary = _summary([step.title for step in steps]) if steps else fallback
    kind = "test" if all(map(report.patch.is_test, report.patch.files)) else "fix"
    if evidence.is_stopgap:
        kind, summary = "chore", f"Stopgap: {summary}"
    title = title_of(summary, tickets[0] if tickets else None, options, kind, renderer, fallback)
    body = renderer.render(
        "pull_request.md.j2", command=settings.commands.prefix, is_served=is_served, **context
    )
    message = renderer.render("commit.txt.j2", **context)
    return WriteUp(title=title, body=body, commit_message=f"{title}\n\n{message}")


def _link(ticket: Ticket, options: PullRequestOptions) -> Link:
    if not ticket.id:
        return Link("", ticket.url, ticket.title)
    repeated_id = rf"^[\[(]?(?:\w+ |\S*/)?#?{re.escape(ticket.id)}\b[\]):\s-]*"
    title = re.sub(repeated_id, "", ticket.title)
    return Link(label_of(ticket, options), url_of(ticket, options), title)


def _summary(titles: list[str]) -> str:
    first, *others = dict.fromkeys(titles)
    return f"{first}, and {count(len(others), 'more change')}" if others else first
