from types import SimpleNamespace

import pytest

from bot.repair.service.intent import question_for
from bot.service.orders import TicketOrder
from bot.settings.repository import RepositorySettings
from bot.texts.question import Question
from bot.texts.write_up import write_up
from bot.tickets.ticket import Ticket
from fixers.lab import UNCOMMITTED
from tests import reports
from workers.repair.report import Choice, Outcome, Rejection


def asking(author="A", login=None, can_write=True, subject="Fixes #9, says @all <b>", **order):
    culprit = reports.culprit(subject)
    commit = culprit.commit.model_copy(update={"author": author})
    report = reports.report(
        outcome=Outcome.NO_FIX,
        patch=None,
        culprit=culprit.model_copy(update={"commit": commit}),
        choices=(Choice(intent="unintended", title="Undo", summary="", patch=reports.patch()),),
        rejected=(
            Rejection(fixer="revert", why="The same patch.", diff=reports.DIFF),
            Rejection(fixer="small-bug", why="Another patch.", diff="+x"),
        ),
    )
    forge = SimpleNamespace(author_of=lambda _: login, can_write=lambda _: can_write)
    order = TicketOrder(repository="o/r", ticket=Ticket(), **order)
    return write_up(
        report, [], RepositorySettings(), question_for(forge, order, report, "/bot")
    ).body


@pytest.mark.parametrize("login", [None, "dependabot[bot]"])
def test_an_author_with_no_account_to_mention_stays_text(login):
    text = asking("@everyone <img> [a](b)", login, issue=1)
    assert "@\u200beveryone &lt;img&gt; \\[a\\](b), did you mean" in text
    assert "Fixes #9" not in text


def test_uncommitted_work_has_no_author_or_id_to_name():
    assert "\nDid you mean your uncommitted work to change" in asking(subject=UNCOMMITTED)


def test_an_author_without_write_access_is_told_who_can_answer():
    text = asking(login="guest", can_write=False, issue=1, words="a.py::test_b")
    assert "@guest, did you mean" in text and "Someone with write access must" in text
    assert "`/bot fix a.py::test_b --unintended`" in text


def test_a_ticket_with_no_issue_gets_a_command_for_a_checkout():
    text = asking(login="someone")
    assert f"`repair-bot fix '{reports.TEST}' --unintended`" in text
    assert "/bot" not in text and "@someone" not in text


def test_a_choice_is_not_also_among_what_was_tried():
    text = asking()
    assert "Another patch." in text and "The same patch." not in text


def test_a_broken_template_gives_way_and_the_text_says_so():
    choice = Choice(intent="intended", title="Expect 2", summary="", patch=reports.patch())
    report = reports.report(outcome=Outcome.NO_FIX, patch=None, choices=(choice,))
    text = write_up(report, [], RepositorySettings(templates={"choices.md.j2": "{{ x }}"})).body
    assert "Expect 2" in text and "The built-in templates were used" in text


def test_a_choice_that_is_not_about_a_commit_is_part_of_the_diagnosis():
    choice = Choice(
        intent="pin", title="Cap it", summary="", patch=reports.patch(), is_stopgap=True
    )
    report = reports.report(outcome=Outcome.NO_FIX, patch=None, choices=(choice,))
    text = write_up(report, [], RepositorySettings(), Question("/bot fix"))
    assert text.title.startswith("No fix for")
    assert "### To stay on the older release (a stopgap): Cap it" in text.body
    assert "`/bot fix --pin`" in text.body and "the commit is lost" not in text.body
