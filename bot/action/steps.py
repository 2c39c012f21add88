"""The step that runs tests and has no token, and the step that has the token and runs no test."""

from collections.abc import Callable
from pathlib import Path

from bot.action.failures import failed_ticket
from bot.action.job import ActionsJob, add_to_summary, annotate, set_output
from bot.files import read_file
from bot.local.checkout import Checkout, repository_at
from bot.local.session import local_host
from bot.markdown import link, prose
from bot.publish.expectations import NEEDS_CONSENT
from bot.publish.local import LocalPublisher
from bot.publish.offer import Offer
from bot.repair.local.result import LocalRepair
from bot.settings.service import load_settings
from bot.texts.evidence import EvidenceFacts
from bot.texts.question import Question, fix_command
from bot.texts.renderer import Renderer
from bot.tickets.ticket import Ticket
from bot.verify.command import verify_here
from bot.verify.patch import read_patch
from fixers.errors import BadInput
from fixers.frozen import Frozen
from workers.git.hunks import changed_hunks
from workers.repair.repair import repair
from workers.repair.report import Outcome

_MOST_ANNOTATIONS = 8
"""GitHub shows ten of each level for a step."""


class PendingPull(Frozen):
    """What the first step leaves for the second."""

    offer: Offer
    local_branch: str
    culprit: str | None


def repair_step(open_at: Callable[..., Checkout], junit: str | None, env: list[str] | None) -> None:
    job, checkout = ActionsJob(), open_at()
    job.refuse_unmerged_code(checkout.head)
    ticket = failed_ticket(checkout, junit)
    result = _repair(checkout, ticket, job.url, env)
    # Not from the start: a result hides their values, and a fixer may need those words.
    if result.outcome in (Outcome.ENVIRONMENT, Outcome.NOT_REPRODUCED) and job.variables:
        env = [*job.variables, *(env or ())]
        result = _repair(checkout, ticket, job.url, env)
    if base := job.pull_base(checkout.head):
        _judge(open_at, checkout, base, env)
    _show(result, job)


def publish_step(file: Path) -> None:
    pending = PendingPull.model_validate_json(read_file(file))
    publisher = LocalPublisher(repository_at(Path()), load_settings().forge)
    published = publisher.publish(pending.offer, pending.local_branch, pending.culprit)
    add_to_summary(f"**{link('Pull request', published.url)}:** {prose(published.why)}")
    annotate("notice", f"{published.why} {published.url or ''}")
    set_output("pull-request", published.url or "")
    if published.state == "duplicate":
        set_output("outcome", Outcome.DUPLICATE)


def _repair(checkout: Checkout, ticket: Ticket, url: str, env: list[str] | None) -> LocalRepair:
    # What a report says of a branch is about the run, and only the default one gets a fix.
    ticket, is_suite = ticket.model_copy(update={"url": url, "branch": None}), not ticket.tests
    with local_host(env=env) as host:
        report = repair(checkout.request(ticket, whole_suite=is_suite), host)
    question = Question(fix_command(report.tests), "Run it in a checkout of this commit.")
    return LocalRepair(report, ticket, checkout, question, is_suite).save()


def _judge(
    open_at: Callable[..., Checkout], checkout: Checkout, base: str, env: list[str] | None
) -> None:
    """The gate's verdict on the pull request. The repair is shown even without one."""
    try:
        patch = read_patch(checkout.repository, base, file=None, head="HEAD", staged=False)
        at_base = open_at(revision=patch.base)
        evidence = verify_here(patch, at_base, Ticket(), env)
    except BadInput as error:
        annotate("warning", f"There is no verdict: {error}")
        return
    facts, renderer = EvidenceFacts(evidence), Renderer(at_base.settings.templates)
    add_to_summary(renderer.render("action_verdict.md.j2", evidence=evidence, facts=facts))
    annotate("notice", facts.headline, "repair-bot's verdict")
    for finding in evidence.findings[:_MOST_ANNOTATIONS]:
        level = "error" if finding.level == "blocks" else "warning"
        annotate(level, finding.text, file=finding.path, line=finding.line)
    set_output("verdict", evidence.verdict)


def _show(result: LocalRepair, job: ActionsJob) -> None:
    checkout, fields, mended = result.checkout, result.fields(), result.report.mended
    is_merged = job.is_merged(checkout.head)
    is_offered = is_merged and not result.is_held
    add_to_summary(
        Renderer(checkout.settings.templates).render(
            "action_repair.md.j2",
            report=result.report,
            patch=mended and mended.patch,
            is_offered=is_offered,
            why_held=NEEDS_CONSENT if result.is_held and is_merged else None,
        )
    )
    add_to_summary(str(fields["body"]))
    annotate("notice", result.report.summary)
    set_output("outcome", result.outcome)
    if result.offer and is_offered:
        pending = PendingPull.model_validate(
            {"offer": result.offer, "local_branch": result.branch, "culprit": fields["culprit"]}
        )
        (file := job.folder / "repair-bot-offer.json").write_text(
            pending.model_dump_json(), "utf-8"
        )
        set_output("offer", file)
    elif result.offer:
        _suggest(checkout, result.offer)


def _suggest(checkout: Checkout, offer: Offer) -> None:
    """Shows each change at its lines, which takes no token."""
    repository = checkout.repository
    changes = [
        (path, hunk)
        for path in repository.changed_paths(offer.start, offer.commit)
        for hunks in changed_hunks(repository, offer.start, offer.commit, path).values()
        for hunk in hunks
    ]
    for path, hunk in changes[:_MOST_ANNOTATIONS]:
        first, lines = max(hunk.source_start, 1), "".join(map(str, hunk)).rstrip("\n")
        place = {"file": path, "line": first, "endLine": first + max(hunk.source_length - 1, 0)}
        annotate("notice", lines, "repair-bot suggests", **place)
