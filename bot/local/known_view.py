"""Shows at the terminal what a repair knows before it ends."""

from collections.abc import Sequence

from bot.local.terminal import print_fields
from fixers.lab import Commit
from fixers.wording import shorten
from workers.known import KnownFailure


def known_lines(known: KnownFailure) -> dict[str, list[str]]:
    culprit = known.culprit
    return {
        "Error": [f"{known.error} (in {known.test})"],
        "Culprit": [_named(culprit)] if culprit else [],
        "Suspects": [
            f"{one.path}:{one.line}: {shorten(one.code, 200)}" + f"  ({one.why})" * bool(one.why)
            for one in known.suspects
        ],
    }


def show_known(known: Sequence[KnownFailure]) -> None:
    for one in known:
        print_fields({name: lines for name, lines in known_lines(one).items() if lines})
        print()


def _named(commit: Commit) -> str:
    if commit.is_uncommitted:
        return commit.label
    return f"{commit.id[:12]} {shorten(commit.subject, 120)}"
