"""Waives the tests that a report shows to fail, and writes the pull request for it."""

import re
from collections.abc import Sequence

from markupsafe import Markup

from bot.review.markdown import count
from bot.review.naming import branch_name, label_of, title_of, url_of
from bot.review.renderer import Renderer
from bot.review.write_up import WriteUp, write_up
from bot.tickets.ticket import Ticket
from bot.waivers.new_lines import new_line
from bot.waivers.sweep import Sweep
from fixers.errors import BadInput
from fixers.waivers.bugs import bug_id, cited_bugs
from fixers.waivers.file import NAME, WaiverFile
from fixers.waivers.waiver import Waiver
from workers.git import changes_of
from workers.repair.report import Outcome, Report
from workers.retest.platforms import is_platform_of
from workers.runner.gpus import normalise
from workers.runner.trial import Runs, Trial


def under_bug(ticket: Ticket, bug: str | None, gpu: str | None = None) -> Ticket:
    """The ticket with the bug, as an id or a link, and the GPU type that a person has given."""
    if not ticket.tests:
        raise BadInput("there is nothing to waive: name a failing test.")
    if not (bug or ticket.id):
        raise BadInput("a waiver must cite a bug: give its id or its link with --bug.")
    given = {"gpu": gpu or ticket.gpu}
    if bug := (bug or "").strip():
        if not cited_bugs(f"bug/{bug_id(bug)}") or not re.fullmatch(r"#?[\w:/.?=&%~-]+", bug):
            raise BadInput(f"{bug!r} is not a bug: give its id or its link, as in 123 or KEY-123.")
        url = ticket.url if ticket.id == bug_id(bug) else None
        given |= {"id": bug_id(bug), "url": bug if "://" in bug else url}
    return ticket.model_copy(update=given)


def waiver_file(sweep: Sweep) -> WaiverFile:
    if sweep.inventory.file is None:
        raise BadInput(f"there is no waiver file: commit a {NAME}, or set `waivers.file`.")
    return sweep.inventory.file


class Addition:
    """`report` is of a reproduction on the sweep's commit.

    Run `questions` on that commit, and give the answers to `decide`.
    """

    def __init__(self, sweep: Sweep, report: Report, ticket: Ticket) -> None:
        self._sweep, self._report, self._ticket = sweep, report, ticket
        self._file = waiver_file(sweep)
        ran_on = report.environment.gpu if report.environment else None
        self.gpu = normalise(ticket.gpu) if ticket.gpu else ran_on
        is_red = report.outcome in (Outcome.NO_FIX, Outcome.FLAKY) and report.failure
        self._covering = {test: self._waivers_of(test) for test in report.tests if is_red}
        found = (waiver for waivers in self._covering.values() for waiver in waivers)
        self._partial = list(dict.fromkeys(filter(sweep.inventory.is_partial, found)))
        self.lines: dict[str, str] = {}
        """By test."""
        self.left_out = {test: report.summary for test in report.tests if not is_red}
        """Why each other test gets no line."""

    def questions(self) -> list[Trial]:
        """Only pytest knows what a line with `-k` or `-m` covers."""
        inventory = self._sweep.inventory
        return [
            Trial(
                commit=self._sweep.commit,
                changes=changes_of(inventory.lifted() | inventory.tagged(waiver)),
                tests=inventory.selection(waiver).tests,
                args=inventory.selection(waiver).args,
                collect_only=True,
            )
            for waiver in self._partial
        ]

    def decide(self, answers: Sequence[Runs]) -> None:
        covers = {w: a.runs[0].collected for w, a in zip(self._partial, answers, strict=True)}
        url = url_of(self._ticket, self._sweep.settings.pull_request)
        for test, waivers in self._covering.items():
            if found := [waiver for waiver in waivers if test in covers.get(waiver, [test])]:
                place = f"{found[0].path}:{found[0].line}"
                self.left_out[test] = f"It is waived already, at `{place}`."
            elif self._report.failure and self._report.failure.phase == "collect":
                self.left_out[test] = "Its file cannot be imported, and no waiver skips that."
            else:
                self.lines[test] = new_line(self._file, test, self.gpu, self._ticket.id or "", url)

    @property
    def branch(self) -> str:
        options = self._sweep.settings.pull_request
        prefix = {"branch_prefix": f"{options.branch_prefix}waive-"}
        return branch_name(self._ticket, options.model_copy(update=prefix))

    @property
    def files(self) -> dict[str, bytes]:
        return {self._file.path: self._file.extended(self.lines.values())} if self.lines else {}

    def fields(self) -> dict[str, object]:
        added = [{"test": test, "text": text} for test, text in self.lines.items()]
        left_out = [{"test": test, "why": why} for test, why in self.left_out.items()]
        return {"added": added, "left_out": left_out, "platform": self.gpu}

    def write_up(self, diagnosis: Report | None = None) -> WriteUp:
        """`diagnosis` is the report of the repair that found no fix, if there was one."""
        settings, ticket = self._sweep.settings, self._ticket
        renderer, options = Renderer(settings.templates), settings.pull_request
        summary = f"Waive {count(len(self.lines), 'test')}" + f" on {self.gpu}" * bool(self.gpu)
        title = title_of(summary if self.lines else "No waiver", ticket, options, "test", renderer)
        context = {
            "lines": self.lines,
            "left_out": self.left_out,
            "path": self._file.path,
            "gpu": self.gpu,
            "report": self._report,
            "evidence": next((c.summary for c in self._report.checks), self._report.summary),
            "label": label_of(ticket, options),
            "url": url_of(ticket, options),
            "diagnosis": Markup(write_up(diagnosis or self._report, [ticket], settings).body),
        }
        return WriteUp(
            title=title,
            body=renderer.render("waive.md.j2", **context),
            commit_message=f"{title}\n\n{renderer.render('waive.txt.j2', **context)}",
        )

    def _waivers_of(self, test: str) -> list[Waiver]:
        covering = self._sweep.inventory.covering(test)
        return [waiver for waiver in covering if waiver.applies_to(self.gpu, is_platform_of)]
