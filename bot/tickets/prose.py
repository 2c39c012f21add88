"""Reads a ticket of Markdown, plain text or a pasted log."""

from bot.tickets import facts
from bot.tickets.limits import MAX_TESTS, too_many
from bot.tickets.log_failures import read_failures
from bot.tickets.logs import clean, excerpt
from bot.tickets.names import mentioned_tests, working_folder
from bot.tickets.quoted_code import without_sessions, without_tracebacks
from bot.tickets.remarks import is_review, remark_in
from bot.tickets.run import FailedCase
from bot.tickets.ticket import Ticket
from workers.failures.error_lines import quoted_error


def ticket_from_text(text: str, title: str = "") -> Ticket:
    whole, title = clean(text), facts.title_in(clean(title))
    body = excerpt(whole)
    words = f"{title}\n\n{body}".strip("\n")
    failures, warnings = read_failures(whole)
    tests, error = _tests_and_error(failures, whole, words)
    heading = title or facts.title_in(body)
    around, about_the_run = without_sessions(body), f"{title}\n\n{without_tracebacks(body)}"
    bug = facts.bug_in(heading, around)
    if not title:
        is_log = tests and "test session starts" in whole and not facts.starts_with_a_title(body)
        title = f"{tests[0]} fails"[:300] if is_log else heading
    return Ticket(
        id=bug.id,
        url=bug.url,
        title=title,
        text=body,
        tests=tuple(tests[:MAX_TESTS]),
        folder=working_folder(body),
        error=error,
        gpu=facts.gpu_in(about_the_run),
        commit=facts.commit_in(about_the_run),
        branch=facts.branch_in(f"{title}\n\n{around}"),
        remark=None if tests else remark_in(words),
        warnings=warnings + too_many(len(tests)),
    )


def _tests_and_error(
    failures: list[FailedCase], whole: str, words: str
) -> tuple[list[str], str | None]:
    if failures:
        # In a whole log, an error outside pytest's own report is some other program's.
        is_log = "test session starts" in whole or len(whole) > len(words)
        error = failures[0].error or (None if is_log else quoted_error(words))
        return [failure.test for failure in failures], error
    return ([], None) if is_review(words) else (mentioned_tests(words), quoted_error(words))
