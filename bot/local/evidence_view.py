"""Shows the gate's evidence at the terminal, on one screen."""

import shutil
import sys
import textwrap
from collections.abc import Sequence

from bot.local.terminal import print_fields
from bot.texts.evidence import EvidenceFacts, own_example
from fixers.wording import shorten
from workers.verify.evidence import Evidence, Finding

_MOST_FINDINGS = 6
_MOST_OTHERS = 3
_LONGEST_LINE = 500
_NAME_COLUMN = len("Verdict  ")


def show_evidence(evidence: Evidence) -> None:
    facts, shown = EvidenceFacts(evidence), evidence.findings[:_MOST_FINDINGS]
    hidden = len(evidence.findings) - len(shown)
    machine = evidence.environment
    fields: dict[str, Sequence[str | None]] = {
        "Verdict": [evidence.verdict],
        "Blocks": _lines([finding for finding in shown if finding.level == "blocks"]),
        "Doubts": _lines([finding for finding in shown if finding.level == "doubt"]),
        "More": [f"{hidden} more: --json lists every finding." if hidden else None],
        "Support": [evidence.support],
        "Changes": facts.examples,
        "Cures": _first(evidence.cured),
        "Breaks": _first(facts.broken),
        "Tests": [facts.summary_of("unbroken")],
        "Replay": [facts.summary_of("replayed")],
        "Notes": _first(facts.notes),
        "Ran on": [f"{machine.device}, with base {evidence.base[:12]}" if machine else None],
    }
    print_fields(
        {name: [_fitted(x) for x in lines if x] for name, lines in fields.items() if any(lines)}
    )


def _lines(findings: Sequence[Finding]) -> list[str]:
    lines = []
    for finding in findings:
        # With no backticks around it, a terminal makes the place a link.
        place = ":".join(str(part) for part in (finding.path, finding.line) if part)
        lines.append(f"{place}: {finding.text}" if place else finding.text)
        if example := own_example(finding):
            lines.append(f"  {example}")
    return lines


def _first(items: Sequence[str]) -> Sequence[str]:
    rest = len(items) - _MOST_OTHERS
    return [*items[:_MOST_OTHERS], f"and {rest} more"] if rest > 1 else items


def _fitted(line: str) -> str:
    """Into a pipe, each thing stays on one line."""
    line = shorten(line, _LONGEST_LINE)
    if not sys.stdout.isatty():
        return line
    width = max(shutil.get_terminal_size().columns - _NAME_COLUMN, 20)
    return textwrap.fill(
        line, width, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False
    )
