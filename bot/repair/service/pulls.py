"""A group's pull request: its commit, its text, and what the forge says has become of it."""

from bot.forge.records import Pull
from bot.publish.change import ChangeSet
from bot.publish.expectations import NEEDS_CONSENT, lacks_consent
from bot.publish.offer import Offer, repair_offer
from bot.publish.publisher import rewrite, was_withdrawn
from bot.repair.service import groups
from bot.repair.service.groups import GroupState, TicketGroup
from bot.service.served import ServedRepository
from bot.service.writes import keep_current
from bot.settings.repository import RepositorySettings
from bot.texts.write_up import WriteUp, write_up
from fixers.errors import BadInput
from workers.queue.handler import Work
from workers.repair.offer import violations
from workers.repair.report import Outcome, Report


def text_of(
    work: Work, group: TicketGroup, report: Report, settings: RepositorySettings
) -> WriteUp:
    with work.store.reading() as reader:
        tickets = [order.ticket for order in groups.members(reader, group)]
    return write_up(report, tickets, settings, is_served=True)


def check_patch(served: ServedRepository, report: Report) -> None:
    """A runner has run the repository's code, so what it sends back is checked again here."""
    patch = report.patch
    if patch is None or report.outcome is not Outcome.FIXED:
        raise BadInput("The runner's report holds no proved patch.")
    if served.repository.resolve(patch.base) != report.base:
        raise BadInput("The runner's patch does not stand on the commit that it tested.")
    if broken := violations(served.repository, patch, report.culprit):
        raise BadInput(f"The patch breaks the policy, so it is not published: {' '.join(broken)}")
    if served.repository.write_tree(patch.base, patch.changes) != patch.tree:
        raise BadInput("The patch does not give the tree that was proved, so it is not published.")


def offer_of(
    served: ServedRepository,
    work: Work,
    group: TicketGroup,
    branch: str,
    report: Report,
    settings: RepositorySettings,
) -> Offer:
    check_patch(served, report)
    with work.store.reading() as reader:
        intent = groups.intent_of(reader, group)
    if lacks_consent(served.repository, report, settings, intent):
        raise BadInput(NEEDS_CONSENT)
    text = text_of(work, group, report, settings)
    return repair_offer(served.repository, settings, report, text, branch=branch, base=group.base)


def columns_of(served: ServedRepository, offer: Offer, report: Report) -> dict[str, object]:
    """What a group keeps of the patch that it offers."""
    change = ChangeSet(served.repository, report.base, offer.required_change)
    return {
        "branch": offer.branch,
        "commit": offer.commit,
        "fingerprint": change.fingerprint,
        "fixers": ", ".join(report.patch.fixers) if report.patch else None,
        "title": offer.title,
        "is_draft": offer.draft,
        "checked_commit": report.base,
        "report": report.model_dump(mode="json"),
    }


def link_tickets(
    served: ServedRepository, work: Work, group: TicketGroup, settings: RepositorySettings
) -> None:
    """Make the pull request's body list every ticket that has joined."""

    def body() -> str:
        with work.store.reading() as reader:
            report = groups.get(reader, group.id).report
        return text_of(work, group, report, settings).body if report else ""

    if number := group.pull:
        keep_current(body, lambda text: rewrite(served.forge, served.forge.pull(number), text))


def state_of(pull: Pull) -> GroupState:
    return "withdrawn" if pull.state == "closed" and was_withdrawn(pull) else pull.state


def refresh(served: ServedRepository, work: Work, group: TicketGroup) -> Pull | None:
    """Bring a group's state up to date, since webhooks get lost. Gives its pull request if open."""
    if group.pull is None:
        return None
    pull = served.forge.pull(group.pull)
    if state_of(pull) != group.state:
        with work.transaction() as tx:
            # A reopened pull request must not take the signature from a newer group.
            unsigned = {"signature": None} if pull.state == "open" else {}
            groups.move(tx, group, state_of(pull), **unsigned)
    return pull if pull.state == "open" else None
