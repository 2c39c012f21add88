"""Where a patch needs a person's word: who is asked, and how they pick a choice."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace

from fixers.frozen import Frozen
from workers.repair.report import Intent, Report

HEADINGS: dict[Intent, str] = {
    "intended": "If it was meant",
    "unintended": "If it was an accident",
    "pin": "To stay on the older release",
    "loosen": "If that much noise is acceptable",
    "restore": "To clean up",
}


class ShownChoice(Frozen):
    """A `Choice` as people and the JSON get it."""

    intent: Intent
    title: str
    summary: str
    diff: str
    files: tuple[str, ...]
    doubts: tuple[str, ...]
    stopgap: bool
    command: str | None
    """The command that picks it, where one is known."""

    @property
    def heading(self) -> str:
        return HEADINGS[self.intent]

    @property
    def is_about_culprit(self) -> bool:
        return self.intent in ("intended", "unintended")


@dataclass(frozen=True)
class Question:
    command: str | None = None
    """Asks for the same repair again. The flag of an answer goes after it."""
    how: str = ""
    """Who can give that command and where, in a sentence."""
    login: str | None = None
    """The account of the culprit's author, to mention."""
    options: str | None = None
    """The command's words without its tests and its ticket, to ask about other tests."""

    def about(self, tests: Sequence[str]) -> "Question":
        return replace(self, command=f"{fix_command(tests)} {self.options or ''}".rstrip(), how="")

    def choices(self, report: Report) -> tuple[ShownChoice, ...]:
        return tuple(
            ShownChoice(
                intent=choice.intent,
                title=choice.title,
                summary=choice.summary,
                diff=choice.patch.diff,
                files=tuple(choice.patch.files),
                doubts=tuple(dict.fromkeys(choice.doubts)),
                stopgap=choice.is_stopgap,
                command=self.command and f"{self.command} --{choice.intent}",
            )
            for choice in report.choices
        )


def fix_command(words: Sequence[str]) -> str:
    return shlex.join(("repair-bot", "fix", *words))
