"""A report's causes as people and the JSON get them: a row each, with its next step."""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.texts.question import Question, ShownChoice
from fixers.node_ids import function_name, without_parameters
from fixers.wording import shorten
from workers.repair.report import CauseReport, Outcome, Report

_TESTS_IN_A_COMMAND = 5


@dataclass(frozen=True)
class CauseRow:
    cause: CauseReport
    commit: str | None
    question: Question

    @property
    def error(self) -> str:
        return shorten(self.cause.failure.headline, 80)

    @property
    def tests(self) -> str:
        first, *others = self.cause.tests
        name = shorten(function_name(first).rpartition("/")[2] or first, 40)
        return f"{name} and {len(others):,} more" if others else name

    @property
    def choices(self) -> tuple[ShownChoice, ...]:
        return self.question.choices(self.cause.report) if self.cause.report else ()

    @property
    def next_step(self) -> str:
        cause, report = self.cause, self.cause.report
        if cause.outcome == Outcome.FIXED:
            return f"Review {self.commit[:10] if self.commit else 'the patch'}"
        if self.choices:
            flags = " or ".join(f"--{choice.intent}" for choice in self.choices)
            return f"Choose: add {flags} to `{self.question.command}`"
        if cause.ran_out:
            return "Time ran out: run `fix` on its tests alone"
        if cause.outcome == Outcome.FLAKY:
            return "Make it fail or pass every time: see above"
        if cause.outcome == Outcome.ENVIRONMENT:
            return cause.summary.rpartition(". ")[2].rstrip(".")
        places = (report and report.suspects) or cause.failure.frames
        return "Mend it by hand" + (
            f": start at {places[0].path}:{places[0].line}" if places else ""
        )

    def cells(self) -> tuple[str, ...]:
        return self.error, self.tests, self.cause.outcome, self.next_step

    def fields(self) -> dict[str, object]:
        cause, report = self.cause, self.cause.report
        return {
            "tests": cause.tests,
            "outcome": cause.outcome,
            "commit": self.commit,
            "summary": cause.summary,
            "error": cause.failure.headline,
            "culprit": report.culprit.commit.id if report and report.culprit else None,
            "choices": [choice.model_dump(mode="json") for choice in self.choices],
            "next_step": self.next_step,
        }


def causes_of(report: Report) -> tuple[CauseReport, ...]:
    """A report of one failure is its own one cause."""
    if report.causes or not report.failure or report.outcome == Outcome.NOT_REPRODUCED:
        return report.causes
    summary = " ".join(report.repairs) or report.summary
    own = CauseReport.of([report.failure], report.outcome, summary)
    return (own.model_copy(update={"tests": report.tests or own.tests, "report": report}),)


def cause_rows(
    report: Report, commits: Sequence[str], question: Question, *, is_suite: bool
) -> list[CauseRow]:
    """`commits` has one for each repaired cause, or one for them all."""
    causes, rows = causes_of(report), []
    asking = sum(bool(cause.report and cause.report.choices) for cause in causes)
    for at, cause in enumerate(causes):
        is_committed = commits and cause.outcome == Outcome.FIXED
        commit = commits[min(at, len(commits) - 1)] if is_committed else None
        # An answer must not reach another cause that asks, and a hidden one needs those before it.
        is_alone = len(causes) == 1 or cause.was_hidden or (asking == 1 and is_suite)
        rows.append(CauseRow(cause, commit, question if is_alone else question.about(_few(cause))))
    return rows


def _few(cause: CauseReport) -> tuple[str, ...]:
    """The cause's tests, or if they are many their functions."""
    functions = tuple(dict.fromkeys(without_parameters(test) for test in cause.tests))
    return cause.tests if len(cause.tests) <= _TESTS_IN_A_COMMAND else functions
