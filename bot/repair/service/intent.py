"""Was the culprit's change meant? Asks its author, and keeps the answer with the patch."""

import re
from contextlib import suppress

from bot.forge.client import Forge
from bot.forge.errors import Refused
from bot.service.orders import TicketOrder
from bot.texts.question import Question, fix_command
from workers.repair.report import Intent, Report

# An app's account, such as `dependabot[bot]`, cannot answer.
_PERSON = re.compile(r"[A-Za-z0-9][\w.-]*")


def question_for(forge: Forge, order: TicketOrder, report: Report, prefix: str) -> Question:
    if not (order.issue or order.pull):
        how = "Run the command in a checkout, or post the ticket to the API again with `intent`."
        return Question(fix_command(report.tests), how)
    login, how = None, "Anyone with write access can answer, in a comment here."
    with suppress(Refused):
        author = forge.author_of(report.culprit.commit.id) if report.culprit else None
        login = author if author and _PERSON.fullmatch(author) else None
        if login and not forge.can_write(login):
            how = "Please say which it is. Someone with write access must then post the command."
    return Question(f"{prefix} fix {order.words}".strip(), how, login)


def contradicts(report: Report, intent: Intent | None) -> bool:
    """Whether the report's patch gives the other answer."""
    if intent not in ("intended", "unintended") or not (patch := report.patch):
        return False
    if patch.changes_expectation or all(patch.is_test(edit.path) for edit in patch.edits):
        return intent == "unintended"
    return intent == "intended" and report.reason is not None


def with_answer_of(earlier: Report, report: Report) -> Report:
    """A patch that is only proved again comes back without what the search made of the culprit."""
    is_same = earlier.patch and report.patch and earlier.patch.steps == report.patch.steps
    if report.reason or not is_same:
        return report
    return report.model_copy(update={"reason": earlier.reason, "is_stopgap": earlier.is_stopgap})
