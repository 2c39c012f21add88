"""Waives the tests that a report shows to fail, and writes the pull request for it."""

import re
from collections.abc import Sequence

from markupsafe import Markup

from bot.texts.naming import branch_name, label_of, title_of, url_of
from bot.texts.renderer import Renderer
from bot.texts.write_up import WriteUp, write_up
from bot.tickets.ticket import Ticket
from bot.waivers.new_lines import LineWriter
from bot.waivers.sweep import Sweep
from fixers.errors import BadInput
from fixers.wording import count
from workers.git import changes_of
from workers.repair.report import Outcome, Report
from workers.retest.platforms import is_platform_of
from workers.runner.gpus import normalise
from workers.runner.trial import Runs, Trial
from workers.waivers.bugs import bug_id, cited_bugs
from workers.waivers.ci_ids import stage_platform
from workers.waivers.file import NAME, WaiverFile
from workers.waivers.waiver import CPU, Waiver

_SKIP_SECONDS = 120
"""A test that takes longer with its waiver in place was not skipped."""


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
        raise BadInput(
            f"there is no waiver file: commit a {NAME}, or set `waivers.file` in .repair-bot.toml."
        )
    return sweep.inventory.file


class Addition:
    """`report` is of a reproduction on the sweep's commit.

    Run `trials` on that commit, and pass their results to `decide`.
    """

    def __init__(self, sweep: Sweep, report: Report, ticket: Ticket) -> None:
        self._sweep, self._report, self._ticket = sweep, report, ticket
        self._file = waiver_file(sweep)
        self._writer = LineWriter(self._file)
        ran_on = report.environment.gpu if report.environment else None
        listed = (
            p for p in self._file.options.platforms if p.lower() == (ticket.gpu or "").lower()
        )
        self._seen = next(listed, None) or stage_platform(" ".join([*ticket.tests, ticket.text]))
        named = ticket.gpu or self._seen
        gpu = normalise(named) if named else ran_on
        self.gpu = None if gpu == CPU else gpu
        self.lines: dict[str, str] = {}
        """By test."""
        self.left_out: dict[str, str] = {}
        """Why each other test gets no line."""
        self._partial: dict[Waiver, None] = {}
        self._takes_effect = False
        for test in report.tests:
            self._consider(test)

    def _consider(self, test: str) -> None:
        report, inventory = self._report, self._sweep.inventory
        waivers = [w for w in inventory.covering(test) if w.applies_to(self.gpu, is_platform_of)]
        if certain := [waiver for waiver in waivers if not inventory.is_partial(waiver)]:
            self._leave_out([test], certain[0])
        elif report.outcome not in (Outcome.NO_FIX, Outcome.FLAKY) or not report.failure:
            self.left_out[test] = report.summary
        elif report.failure.phase == "collect":
            self.left_out[test] = "Its file cannot be imported, and no waiver skips that."
        elif line := self._line(test):
            self.lines[test] = line
            self._partial |= dict.fromkeys(waivers)
        else:
            self.left_out[test] = "No line of the file can hold its id: mark it in the code."

    def _line(self, test: str) -> str | None:
        url = url_of(self._ticket, self._sweep.settings.pull_request)
        return self._writer.line(test, self.gpu, self._ticket.id or "", url, self._seen)

    def trials(self) -> list[Trial]:
        """Only pytest knows whether new lines take effect, and what a `-k` or `-m` line covers."""
        if not self.lines:
            return []
        inventory, commit = self._sweep.inventory, self._sweep.commit
        waived = changes_of({self._file.path: self._file.extended(self.lines.values())})
        listings = (
            Trial(
                commit=commit,
                changes=changes_of(inventory.lifted() | inventory.tagged(waiver)),
                tests=inventory.selection(waiver).tests,
                args=inventory.selection(waiver).args,
                collect_only=True,
            )
            for waiver in self._partial
        )
        effect = Trial(
            commit=commit, changes=waived, tests=tuple(self.lines), timeout=_SKIP_SECONDS
        )
        return [effect, *listings]

    def decide(self, answers: Sequence[Runs]) -> None:
        if not answers:
            return
        effect, *listings = (answer.runs[0] for answer in answers)
        for waiver, listed in zip(self._partial, listings, strict=True):
            self._leave_out([test for test in self.lines if test in listed.collected], waiver)
        self._takes_effect = not (effect.failures or effect.obstacle or effect.timed_out)

    def _leave_out(self, tests: Sequence[str], waiver: Waiver) -> None:
        for test in tests:
            self.lines.pop(test, None)
            self.left_out[test] = f"It is waived already, at `{waiver.path}:{waiver.line}`."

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
            "takes_effect": self._takes_effect,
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
