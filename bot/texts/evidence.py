"""Arranges the gate's evidence for a reader, so that each thing is said once."""

import re
from collections.abc import Iterable

from fixers.wording import count, quoted
from workers.verify.evidence import Evidence, Example, Finding

_LONGEST_CALL = 400


def example_line(example: Example) -> str:
    return f"{quoted(example.call, _LONGEST_CALL)} {example.before}, now {example.after}"


def own_example(finding: Finding) -> str | None:
    """The finding's example, unless its text gives that already."""
    example = finding.example
    return example_line(example) if example and example.call not in finding.text else None


def unsaid_examples(examples: Iterable[Example], said: Iterable[str]) -> list[str]:
    text = "\n".join(said)
    return [example_line(e) for e in examples if quoted(e.call, _LONGEST_CALL) not in text]


class EvidenceFacts:
    def __init__(self, evidence: Evidence) -> None:
        self._evidence = evidence
        self._said = [f"{f.text} {own_example(f) or ''}" for f in evidence.findings]

    def names(self, test: str) -> bool:
        """Whether a finding names the test."""
        return any(f"`{test}`" in text for text in self._said)

    @property
    def examples(self) -> list[str]:
        return unsaid_examples(self._evidence.examples, self._said)

    @property
    def broken(self) -> list[str]:
        return [test for test in self._evidence.broken if not self.names(test)]

    @property
    def notes(self) -> list[str]:
        evidence = self._evidence
        notes = [*(note for check in evidence.checks for note in check.notes), *evidence.notes]
        notes += evidence.environment.notes if evidence.environment else ()
        return [note for note in dict.fromkeys(notes) if not self._is_said(note)]

    def summary_of(self, name: str) -> str | None:
        summaries = (check.summary for check in self._evidence.checks if check.name == name)
        return next((one for one in summaries if not any(one in s for s in self._said)), None)

    @property
    def headline(self) -> str:
        """The verdict, and the first thing to read."""
        evidence = self._evidence
        verdict = evidence.verdict.capitalize()
        if findings := evidence.findings:
            return f"{verdict}, with {count(len(findings), 'finding')}. {findings[0].sentence}"
        return f"{verdict}. {evidence.support or ''}".strip()

    def _is_said(self, sentence: str) -> bool:
        """Whether the findings hold the sentence, or all the tests and names that it gives."""
        said = "\n".join(self._said)
        return all(part in said for part in re.findall("`[^`]+`", sentence) or [sentence])
