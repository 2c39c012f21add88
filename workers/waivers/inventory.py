"""All the waivers of one tree: the lines of its waiver file and the marks in its code."""

import ast
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property

from fixers.node_ids import holds, without_parameters
from fixers.proposal import Edit
from fixers.source import Source
from fixers.syntax.names import Function
from fixers.waivers.options import WaiverOptions
from workers.waivers.file import WaiverFile
from workers.waivers.marks import TAG, Mark, find_marks
from workers.waivers.roots import Selection
from workers.waivers.waiver import Waiver


class Inventory:
    def __init__(self, source: Source, options: WaiverOptions, marks: bool = True) -> None:
        self.source = source
        self.file = WaiverFile.find(source, options)
        found, self.left = find_marks(source) if marks else ([], [])
        self.marks: dict[Waiver, Mark] = {mark.waiver: mark for mark in found}
        self.waivers = [*(self.file.waivers if self.file else ()), *self.marks]

    def selection(self, waiver: Waiver) -> Selection:
        """The waiver's tests, on the tree that `lifted` gives for it."""
        if mark := self.marks.get(waiver):
            return Selection(tests=waiver.targets, args=("-m", TAG) if mark.tag else ())
        assert self.file
        return self.file.selection(waiver)

    def covering(self, node_id: str) -> list[Waiver]:
        """The waivers that switch a root-relative id off, or may: see `is_partial`."""
        lines = self.file.covering(node_id) if self.file else []
        return [*lines, *(w for w in self.marks if any(holds(t, node_id) for t in w.targets))]

    def overlapping(self, waiver: Waiver) -> list[Waiver]:
        """The other waivers, on any platform, of all of this one's tests or of some."""
        tests = self.selection(waiver).tests
        wider = (other for test in tests for other in self.covering(test))
        narrower = (o for o, inner in self._tests if any(holds(test, inner) for test in tests))
        return [other for other in dict.fromkeys([*wider, *narrower]) if other != waiver]

    def defines(self, node_id: str) -> bool:
        """Whether the test's function is written in its file: pytest may only be deselecting it."""
        path, *names = without_parameters(node_id).split("::")
        scope: ast.AST | None = self.source[path].tree if path in self.source else None
        for name in names:
            scope = next((node for node in _definitions(scope) if node.name == name), None)
        return scope is not None

    def is_partial(self, waiver: Waiver) -> bool:
        """Whether only pytest can tell which of the tests under its ids the waiver covers."""
        return bool(self.selection(waiver).args)

    def is_removable(self, waiver: Waiver) -> bool:
        return waiver not in self.marks or self.marks[waiver].removal is not None

    def lifted(self) -> dict[str, bytes]:
        """The files with every waiver off, so that no sibling keeps a test from running."""
        lines = [waiver for waiver in self.waivers if waiver.switches_off]
        return self._edited(lines, [mark.lift for mark in self.marks.values()])

    def tagged(self, waiver: Waiver) -> dict[str, bytes]:
        """What a mark on some parameters needs on top of `lifted`; nothing for other waivers."""
        mark = self.marks.get(waiver)
        if mark is None or mark.tag is None:
            return {}
        others = (m.lift for m in self.marks.values() if m != mark and m.lift.path == waiver.path)
        return self.source.patched([mark.tag, *others])

    def without(self, waivers: Collection[Waiver]) -> dict[str, bytes]:
        """The files that change when the lines of these waivers go."""
        removals = (self.marks[waiver].removal for waiver in waivers if waiver in self.marks)
        return self._edited(waivers, [edit for edit in removals if edit])

    def _edited(self, waivers: Iterable[Waiver], edits: list[Edit]) -> dict[str, bytes]:
        files = self.source.patched(edits)
        if self.file and (lines := [w.line for w in waivers if w not in self.marks]):
            files[self.file.path] = self.file.without(lines)
        return files

    @cached_property
    def _tests(self) -> list[tuple[Waiver, str]]:
        active = (waiver for waiver in self.waivers if waiver.switches_off)
        return [(waiver, test) for waiver in active for test in self.selection(waiver).tests]


def _definitions(
    scope: ast.AST | None,
) -> Iterator[ast.ClassDef | Function]:
    for node in ast.iter_child_nodes(scope) if scope else ():
        if isinstance(node, ast.ClassDef | Function):
            yield node
        else:
            yield from _definitions(node)
