"""A group's pull request: its commit, its text, and what the forge says has become of it."""

from collections.abc import Callable
from typing import TypeVar

from bot.commits import commit_tree
from bot.forge.records import Pull
from bot.publish.change import ChangeSet
from bot.publish.offer import Offer, cure_of
from bot.publish.publisher import rewrite, was_withdrawn
from bot.review.write_up import WriteUp, write_up
from bot.service import groups
from bot.service.groups import Group, GroupState
from bot.service.site import Site
from bot.settings.repository import RepositorySettings
from fixers.errors import BadInput
from workers.queue.handler import Work
from workers.repair.policy import violations
from workers.repair.report import Outcome, Patch, Report

Value = TypeVar("Value")


def keep_current(read: Callable[[], Value], write: Callable[[Value], object]) -> None:
    """Write until what was written is still true, so that the slower of two writers cannot win."""
    written = read()
    write(written)
    while (wanted := read()) != written:
        write(written := wanted)


def text_of(work: Work, group: Group, report: Report, settings: RepositorySettings) -> WriteUp:
    with work.store.reading() as reader:
        tickets = [order.ticket for order in groups.members(reader, group)]
    return write_up(report, tickets, settings)


def proved_patch(site: Site, report: Report) -> Patch:
    """A runner has run the repository's code, so what it sends back is checked again here."""
    patch = report.patch
    if patch is None or report.outcome is not Outcome.FIXED:
        raise BadInput("The runner's report holds no proved patch.")
    if site.repository.resolve(patch.base) != report.base:
        raise BadInput("The runner's patch does not stand on the commit that it tested.")
    if broken := violations(site.repository, patch):
        raise BadInput(f"The patch breaks the policy, so it is not published: {' '.join(broken)}")
    if site.repository.write_tree(patch.base, patch.changes) != patch.tree:
        raise BadInput("The patch does not give the tree that was proved, so it is not published.")
    return patch


def offer_of(
    site: Site, work: Work, group: Group, branch: str, report: Report, settings: RepositorySettings
) -> Offer:
    patch, text = proved_patch(site, report), text_of(work, group, report, settings)
    author = settings.pull_request.author
    return Offer(
        branch=branch,
        base=group.base,
        commit=commit_tree(site.repository, patch.tree, patch.base, text.commit_message, author),
        title=text.title,
        body=text.body,
        draft=bool(report.doubts),
        cure=cure_of(site.repository, patch),
    )


def columns_of(site: Site, offer: Offer, report: Report) -> dict[str, object]:
    """What a group keeps of the patch that it offers."""
    change = ChangeSet(site.repository, report.base, offer.cure or offer.commit)
    return {
        "branch": offer.branch,
        "commit": offer.commit,
        "fingerprint": change.fingerprint,
        "fixers": ", ".join(report.patch.fixers) if report.patch else None,
        "title": offer.title,
        "checked_commit": report.base,
        "report": report.model_dump(mode="json"),
    }


def link_tickets(site: Site, work: Work, group: Group, settings: RepositorySettings) -> None:
    """Make the pull request's body list every ticket that has joined."""

    def body() -> str:
        with work.store.reading() as reader:
            report = groups.get(reader, group.id).report
        return text_of(work, group, report, settings).body if report else ""

    if number := group.pull:
        keep_current(body, lambda text: rewrite(site.forge, site.forge.pull(number), text))


def state_of(pull: Pull) -> GroupState:
    return "withdrawn" if pull.state == "closed" and was_withdrawn(pull) else pull.state


def refresh(site: Site, work: Work, group: Group) -> Pull | None:
    """Bring a group's state up to date, since webhooks get lost. Gives its pull request if open."""
    if group.pull is None:
        return None
    pull = site.forge.pull(group.pull)
    if state_of(pull) != group.state:
        with work.transaction() as tx:
            # A reopened pull request must not take the signature from a newer group.
            unsigned = {"signature": None} if pull.state == "open" else {}
            groups.move(tx, group, state_of(pull), **unsigned)
    return pull if pull.state == "open" else None
