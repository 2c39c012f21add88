"""One failure, with the lines that it ran and the changes that its culprit made."""

import ast
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from fixers.lab import Lab
from fixers.node_ids import file_of
from fixers.problem import Failure
from fixers.proposal import OPTIONAL, REQUIRED, Edit, Proposal, Role
from fixers.source import Source, SourceFile, is_test_path
from fixers.syntax.history import Revision, scope_at, scope_path, version
from fixers.syntax.names import Definition, Function, function_of_test, last_name
from fixers.syntax.words import title

NAME = "interface-drift"


@dataclass(frozen=True)
class FailureContext:
    failure: Failure
    source: Source
    lab: Lab

    @cached_property
    def nodes(self) -> list[Definition]:
        """The nodes on the traceback's lines, nearest to the cause first."""
        found = []
        for frame in self.failure.frames:
            if frame.path in self.source:
                file = self.source[frame.path]
                nodes = (node for node in file.parents if _spans(node, frame.line))
                found += [Definition(file, node) for node in nodes]
        # `@patch` fails before the test's own frame exists.
        if test := function_of_test(self.source, self.failure.test):
            around = (test.node, *test.file.ancestors(test.node))
            scopes = (node for node in around if isinstance(node, Function | ast.ClassDef))
            marks = (mark for scope in scopes for mark in scope.decorator_list)
            found += [Definition(test.file, node) for mark in marks for node in ast.walk(mark)]
        return found

    @cached_property
    def test_files(self) -> list[SourceFile]:
        """The failing test's file, and the other test code that it ran."""
        frames = (frame.path for frame in self.failure.frames)
        paths = dict.fromkeys([file_of(self.failure.test), *frames, *self.failure.executed])
        return [self.source[p] for p in paths if p in self.source and self.source.is_test(p)]

    @cached_property
    def changes(self) -> list[tuple[Definition, Revision]]:
        """Each module, class and function of the culprit's product files, before and after it."""
        culprit, found = self.lab.culprit(), []
        if culprit is None:
            return []
        for path in culprit.paths:
            if path not in self.source or self.source.is_test(path) or not path.endswith(".py"):
                continue
            file, commit = self.source[path], culprit.commit
            sides = [version(self.lab, side, path) for side in (commit.parent, commit.id)]
            for scope in (file.tree, *file.parents):
                if isinstance(scope, ast.Module | ast.ClassDef | Function):
                    names = scope_path(file, scope)
                    before, after = (side and scope_at(side, names) for side in sides)
                    if before and after:
                        found.append((Definition(file, scope), Revision(commit, before, after)))
        return found

    def ran(self, file: SourceFile, node: ast.AST) -> bool:
        statements = (n for n in (node, *file.ancestors(node)) if isinstance(n, ast.stmt))
        lines = [getattr(one, "lineno", 0) for one in (node, next(statements, None))]
        return not set(lines).isdisjoint(self.failure.executed.get(file.path, ()))

    def role(self, file: SourceFile, node: ast.AST) -> Role:
        is_required = self.ran(file, node) or Definition(file, node) in self.nodes
        return REQUIRED if is_required else OPTIONAL

    def attribute_uses(self, name: str) -> list[ast.Attribute]:
        """The uses of an attribute on the traceback's lines."""
        return [n for _, n in self.nodes if isinstance(n, ast.Attribute) and n.attr == name]

    def product(self, *words: str) -> Iterator[SourceFile]:
        return (file for file in self.source.mentioning(*words) if not file.is_test)


def _spans(node: ast.AST, line: int) -> bool:
    if not isinstance(node, ast.expr | ast.Import | ast.ImportFrom):
        return False
    return node.lineno <= line <= (node.end_lineno or 0)


def expects_error(file: SourceFile, node: ast.AST) -> bool:
    """Whether a test wants this code to fail, as one that uses an old name on purpose does."""
    items = (item for n in file.ancestors(node) if isinstance(n, ast.With) for item in n.items)
    return any("raises" in (last_name(item.context_expr) or "").lower() for item in items)


def is_asserted(file: SourceFile, node: ast.AST) -> bool:
    """Whether a node is part of what a test asserts. A called name there does not count."""
    if not file.is_test or getattr(file.parents[node], "func", None) is node:
        return False
    return any(
        isinstance(outer, ast.Assert) or (last_name(outer) or "").startswith("assert")
        for outer in file.ancestors(node)
        if isinstance(outer, ast.Assert | ast.Call)
    )


def proposal(
    summary: str, root_cause: str, fix: str, edits: Iterable[Edit], doubts: Iterable[str] = ()
) -> Iterator[Proposal]:
    """The proposal, if the failing test runs any of its edits."""
    unique = tuple({(e.path, e.start, e.end, e.text): e for e in edits}.values())
    if any(edit.is_required for edit in unique):
        in_tests = any(is_test_path(edit.path) for edit in unique)
        yield Proposal(
            fixer=NAME,
            title=title(summary, "Follow a change of interface"),
            root_cause=root_cause,
            fix=fix,
            edits=unique,
            doubts=tuple(doubts),
            notes=("Test code follows the real interface; what it asserts is unchanged.",)
            * in_tests,
        )
