"""The waiver lines that concern a request, and which of them are lifted for its runs."""

import shlex
from collections.abc import Iterable, Sequence

from fixers.node_ids import holds
from fixers.source import Source
from workers.git import Change
from workers.trials.request import BaseRequest
from workers.waivers.file import WaiverFile
from workers.waivers.waiver import Waiver


class Waivers:
    def __init__(self, source: Source, request: BaseRequest) -> None:
        self.file = file = WaiverFile.find(source, request.waivers)
        self.of_bug = self.file.of_bug(request.bug) if self.file and request.bug else []
        others = [w for bug in request.other_bugs for w in file.of_bug(bug)] if file else []
        self.cited = [*self.of_bug, *others]
        self.concerned = {waiver.line: waiver for waiver in self.cited}

    def lift_for(self, tests: Sequence[str]) -> None:
        """Lift the lines that switch `tests` off, or one of a named test's parameters."""
        if not self.file:
            return
        named = [test for test in tests if "::" in test]
        found = [waiver for test in tests for waiver in self.file.covering(test)]
        found += [w for w in self.file.waivers if w.switches_off and self._lies_in(w, named)]
        self.concerned |= {waiver.line: waiver for waiver in found}

    @property
    def lifted(self) -> tuple[Change, ...]:
        return self.without(self.concerned)

    def lifting(self, command: str) -> str:
        """A shell line that takes the lifted lines out of the file while `command` runs."""
        if not (self.file and self.concerned and command):
            return command
        path = shlex.quote(f"./{self.file.path}")
        restore = shlex.quote(f'cat "$kept" > {path}; rm "$kept"')
        lines = " ".join(f"-e {shlex.quote(w.text.strip())}" for w in self.concerned.values())
        return (
            f'(kept=$(mktemp) && cat {path} > "$kept" || exit; trap {restore} EXIT; trap exit INT; '
            f'grep -avF {lines} "$kept" > {path}; {command})'
        )

    def without(self, lines: Iterable[int]) -> tuple[Change, ...]:
        gone = set(lines)
        if not (self.file and gone):
            return ()
        return (Change(path=self.file.path, content=self.file.without(gone)),)

    def _lies_in(self, waiver: Waiver, selectors: Sequence[str]) -> bool:
        tests = self.file.selection(waiver).tests if self.file and selectors else ()
        return any(holds(selector, test) for test in tests for selector in selectors)
