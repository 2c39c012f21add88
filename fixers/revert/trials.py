"""Runs the failing test with parts of the culprit undone, once for each resulting text."""

from fixers.lab import Findings, Lab
from fixers.revert.parts import CulpritParts, PartSet


class Trials:
    def __init__(self, undo: CulpritParts, lab: Lab) -> None:
        self.undo, self._lab = undo, lab
        self._findings: dict[frozenset[tuple[str, bytes]], Findings] = {}

    def run(self, choices: list[PartSet]) -> dict[PartSet, Findings]:
        """By completed choice. Of those that give the same text, only the first."""
        results: dict[frozenset[tuple[str, bytes]], PartSet] = {}
        for whole in filter(None, map(self.undo.completed, choices)):
            results.setdefault(self.undo.result(whole), whole)
        if untried := [result for result in results if result not in self._findings]:
            findings = self._lab.trials([self.undo.edits(results[result]) for result in untried])
            self._findings.update(zip(untried, findings, strict=True))
        return {choice: self._findings[result] for result, choice in results.items()}

    def passing(self, choices: list[PartSet]) -> list[PartSet]:
        return [choice for choice, findings in self.run(choices).items() if findings.passed]

    def narrowed(self, choice: PartSet) -> PartSet:
        """Leave out ever smaller runs of parts while the test still passes."""
        size = len(choice)
        while size > 1 and len(choice) > 1:
            size, parts = min((size + 1) // 2, len(choice) - 1), sorted(choice)
            for at in range(0, len(parts), size):
                rest = self.undo.completed(choice.difference(parts[at : at + size]))
                if rest and rest < choice and self.passing([rest]):
                    choice = rest
        return choice
